// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt
var fe,Rl,Np,dn,Ci,xr,Ll,gr,$l,Ei,Pi,zp,Fo=Symbol.for("pv"),vr={},wr=[],Fp=/^m(i|n|o|s|text|space)$/,Ol=Array.isArray,Dl=wr.slice,Fn=Object.assign;function zn(e){e&&e.parentNode&&e.remove()}function br(e,t,n,o,r){var i={type:e,props:t,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:Fo,__v:r||++Rl,__i:-1,__u:0};return!r&&fe.vnode&&fe.vnode(i),i}function Ae(e){return e.children}function _r(e,t){this.props=e,this.context=t,this.__g=0}function Hn(e,t){if(t!=null){for(var n;t<e.__k.length;t++)if((n=e.__k[t])&&n.__e)return n.__e;if(typeof e.type!="function"||e.props.__P)return null}return e.__&&Hn(e.__,e.__i+1)}function El(e){(8&e.__g||(e.__g|=8,dn.push(e),xr++))&&Ci==fe.debounceRendering||((Ci=fe.debounceRendering)||queueMicrotask)(Nl)}function Nl(){try{for(var e,t,n,o,r,i,s,l=1;dn.length;)if(fe.__k&&fe.__k(),dn.length>l&&dn.sort(Ll),e=dn.shift(),l=dn.length,e&&8&e.__g&&(r=e.__P)&&(o=(t=e.__v).__e,i=[],s=[],(n=Fn({constructor:Fo},t)).__v=t.__v+1,fe.vnode&&fe.vnode(n),Ai(r,n,t,e.__n,r.namespaceURI,32&t.__u?[o]:null,i,o||Hn(t),32&t.__u,s),n.__v=t.__v,n.__.__k[n.__i]=n,Il(i,n,s),t.__=t.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.some(function(c){return c&&(n.__e=c.__e)})}finally{(xr=dn.length)&&(Ci||queueMicrotask)(Nl)}}function zl(e,t,n,o,r,i,s,l,c,f,d){var m,b,g,x,C,M,S,k=o.__k||wr;for(Ol(t)||(t=[t]),c=Hp(n,t,k,c,M=t.length),m=0;m<M;m++)(g=n.__k[m])!=null&&(b=~g.__i&&k[g.__i]||vr,g.__i=m,S=Ai(e,g,b,r,i,s,l,c,f,d),x=g.__e,(b.ref!=g.ref||8&b.__u)&&(b.ref&&Ri(b.ref,null,g,b),g.ref&&d.push(g.ref,g.__c||x,g)),C=C||x,!(4&g.__u)||g.__v&&c&&c==b.__e&&typeof g.type=="function"?typeof g.type=="function"&&S!==void 0?c=S:x&&(c=x.nextSibling):c=Fl(g,c,e,!b.__v),b.__&&(b.__=b.__e=null),g.__u&=-21);return n.__e=C,c}function Hp(e,t,n,o,r){var i,s,l,c,f,d,m,b,g,x=n.length,C=x,M=0,S=0,k=e.__k=Array(r);for(i=0;i<r;i++)(s=t[i])!=null&&typeof s!="boolean"&&typeof s!="function"?(typeof s!="object"||s.constructor===String?s=k[i]=br(null,s):Ol(s)?s=k[i]=br(Ae,{children:s}):s.constructor===Fo&&s.__b?s=k[i]=br(s.type,s.props,s.key,s.ref,s.__v):k[i]=s,c=i+M,s.__=e,s.__b=e.__b+1,l=null,~(f=s.__i=Ip(s,n,c,C))&&(C--,(l=n[f])&&(l.__u|=2)),l&&l.__v?(s.__u|=16,f==c-1?M--:f==c+1?M++:f!=c&&(f>c?M--:M++,S=1)):(~f||(r>x?M--:r<x&&M++),typeof s.type!="function"&&(s.__u|=4))):k[i]=null;if(S){for(d=[],m=[],i=0;i<r;i++)if((s=k[i])&&16&s.__u){for(M=0,b=d.length;M<b;)d[g=M+b>>1]<s.__i?M=g+1:b=g;d[M]=s.__i,m[i]=M+1}for(M=d.length;i--;)m[i]&&(m[i]==M?M--:k[i].__u|=4)}if(C)for(i=0;i<x;i++)!(l=n[i])||2&l.__u||(l.__e==o&&(o=Hn(l)),Li(l,l));return o}function Fl(e,t,n,o){var r,i,s,l,c;if(typeof e.type=="function"){if(e.props.__P)return t;if(r=e.__k)for(i=0;i<r.length;i++)(s=r[i])&&(s.__=e,t=Fl(s,t,n,!1));return t}for(t&&!t.parentNode&&(t=Hn(e))&&!t.parentNode&&(t=null),l=e.__e,c=t;c&&c.nodeType==8;)c=c.nextSibling;for(l!=c&&(!o&&n.moveBefore&&l.parentNode?n.moveBefore(l,t):n.insertBefore(l,t||null)),t=l;(t=t&&t.nextSibling)&&t.nodeType==8&&!t.data.startsWith("$s"););return t}function Ip(e,t,n,o){var r,i=e.key,s=e.type,l=t[n],c=l&&!(2&l.__u);if(l===null&&i==null||c&&i==l.key&&s==l.type)return n;if(o>(c?1:0)){for(r=n-1;r>=0;r--)if((l=t[r])&&!(2&l.__u)&&i==l.key&&s==l.type)return r;for(r=n+1;r<t.length;r++)if((l=t[r])&&!(2&l.__u)&&i==l.key&&s==l.type)return r}return-1}function Al(e,t,n){n==null&&(n=""),t[0]=="-"?e.setProperty(t,n):e[t]=n}function hr(e,t,n,o,r){var i,s;if(t=="style")if(typeof n=="string")e.style.cssText=n;else{if(typeof o=="string"&&(e.style.cssText=o=""),o)for(t in o)n&&t in n||Al(e.style,t);if(n)for(t in n)o&&n[t]===o[t]||Al(e.style,t,n[t])}else if(t[0]=="o"&&t[1]=="n")typeof n!="function"&&(n=null),(e.__e||(e.__e={}))[t]=n,n&&typeof o=="function"||(s=Pi[t]||(Pi[t]=Wp(t)),(e.__a||(e.__a={}))[t]=Ei,i=t!=(t=t.replace($l,"$1")),(t=t.slice(2))[0]<"a"&&(t=t.toLowerCase()),n?e.addEventListener(t,s,i):e.removeEventListener(t,s,i));else{if(r=="http://www.w3.org/2000/svg")t=t.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(t!="width"&&t!="height"&&t!="href"&&t!="list"&&t!="form"&&t!="tabIndex"&&t!="download"&&t!="rowSpan"&&t!="colSpan"&&t!="role"&&t!="popover"&&t in e)try{return void(e[t]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&t[4]!="-"?e.removeAttribute(t):e.setAttribute(t,t=="popover"&&n==1?"":n)}}function Wp(e){return function(t){var n=this.__e;if(n){if(n=n[e],t[gr]==null)t[gr]=Ei++;else if(t[gr]<this.__a[e])return;return n(fe.event?fe.event(t):t)}}}function Ai(e,t,n,o,r,i,s,l,c,f){var d,m,b,g,x,C,M,S,k,T,v,N,E,D,$,z,F,R,G=t.type;if(t.constructor!==Fo)return null;128&n.__u&&(c=32&n.__u,d=n.__c.__z)&&(t.__u|=c,m=i=[],d.nodeType==8?l=yr(d,i):i.push(d),l=i[0]||l),(d=fe.__b)&&d(t);e:if(typeof G=="function"){b=s.length;try{if(S=t.props,k=(d=G.prototype)&&d.render,T=(d=G.contextType)&&o[d.__c],v=d?T?T.props.value:d.__:o,(g=n.__c)?(t.__c=g,2&g.__g&&(g.__g|=1)):(k?t.__c=g=new G(S,v):(t.__c=g=new _r(S,v),g.constructor=G,g.render=Gp),T&&T.sub(g),g.state||(g.state={}),g.__n=o,g.__g|=8,g.__h=[],g.__k=[]),k&&(g.__s||(g.__s=g.state),G.getDerivedStateFromProps&&(g.__s==g.state&&(g.__s=Fn({},g.__s)),Fn(g.__s,G.getDerivedStateFromProps(S,g.__s)))),x=g.props,C=g.state,g.__v=t,n.__c){if(S!==x&&k&&!G.getDerivedStateFromProps&&g.componentWillReceiveProps&&g.componentWillReceiveProps(S,v),t.__v==n.__v&&!(8&g.__g)||!(4&g.__g)&&g.shouldComponentUpdate&&g.shouldComponentUpdate(S,g.__s,v)===!1){t.__v!=n.__v&&(g.props=S,g.state=g.__s,g.__g&=-9),t.__e=n.__e,t.__k=n.__k,t.__k.some(function(A){A&&(A.__=t)}),wr.push.apply(g.__h,g.__k),g.__k=[],g.__h.length&&s.push(g),l=Hn(n);break e}g.componentWillUpdate&&g.componentWillUpdate(S,g.__s,v),k&&g.componentDidUpdate&&g.__h.push(function(){g.componentDidUpdate(x,C,M)})}else k&&!G.getDerivedStateFromProps&&g.componentWillMount&&g.componentWillMount(),k&&g.componentDidMount&&g.__h.push(g.componentDidMount);g.context=v,g.props=S,g.__P=e,g.__g&=-5,N=fe.__r,E=k?1:25;do g.__g&=-9,N&&N(t),d=g.render(g.props,g.state=g.__s,g.context);while(8&g.__g&&--E);k&&(wr.push.apply(g.__h,g.__k),g.__k=[]),g.state=g.__s,g.getChildContext&&(o=Fn({},o,g.getChildContext())),k&&n.__c&&g.getSnapshotBeforeUpdate&&(M=g.getSnapshotBeforeUpdate(x,C)),D=d&&d.type===Ae&&d.key==null?d.props.children:d,S.__P&&(d=l,r=(e=S.__P).namespaceURI,c=i=null,n.props&&n.props.__P!=e&&(n.__k.some(function(A){A&&Li(A,A)}),n.__k=null),l=n.__k&&Hn(n,0)),l=zl(e,D,t,n,o,r,i,s,l,c,f),S.__P&&(t.__e=null,l=d),t.__u&=-161,m&&m.some(zn),g.__h.length&&s.push(g),1&g.__g&&(g.__g&=-4)}catch(A){if(s.length=b,t.__v=null,c||i)if(A&&A.then){if(t.__u|=128|c,i){for(~(F=i.indexOf(l||void 0))||(F=i.length);(R=i[F-1])&&R.nodeType==8;)F--;for(;F<i.length;F++)if(R=i[F])if(i[F]=null,$){if(R==z)break}else{if(R.nodeType!=8)break;R.data.startsWith("$s")&&(z=yr($=R))}}if(!$){for(;l&&l.nodeType==8&&l.nextSibling;)l=l.nextSibling;$=l}(d=yr($=t.__c.__z||(t.__c.__z=$)))?(t.__e=$,l=d):t.__e=l,l=l&&l.nextSibling}else i&&i.some(zn);else t.__e=n.__e;t.__k||(t.__k=n.__k||[]),t.__k.some(function(U){U&&(U.__=t)}),A&&A.then||Hl(t),(d=n.__c)&&d.__v!=t&&((t.__c=d).__v=t),fe.__e(A,t,n)}}else l=t.__e=Vp(n.__e,t,n,o,r,i,s,c,f,e);return(d=fe.diffed)&&d(t),l}function yr(e,t){if(e&&e.nodeType==8&&e.data.startsWith("$s"))for(var n=1;e=e.nextSibling;){if(e.nodeType==8){if(e.data.startsWith("$s"))n++;else if(e.data.startsWith("/$s")&&!--n)return e}t&&t.push(e)}}function Hl(e){e&&(e.__c&&(e.__c.__g|=4),e.__k&&e.__k.some(Hl))}function Il(e,t,n){for(var o=0;o<n.length;)Ri(n[o++],n[o++],n[o++]);fe.__c&&fe.__c(t,e),e.some(function(r){try{e=r.__h,r.__h=[],e.some(function(i){i.call(r)})}catch(i){fe.__e(i,r.__v)}})}function Vp(e,t,n,o,r,i,s,l,c,f){var d,m,b,g,x,C,M,S,k=n.props||vr,T=t.props,v=t.type;if(v=="svg"?r="http://www.w3.org/2000/svg":v=="math"?r="http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),i){for(d=0;d<i.length;d++)if((x=i[d])&&(v?x.localName==v:x.nodeType==3)){e=x,i[d]=null;break}}if(!e){if(S=f.ownerDocument||document,!v)return S.createTextNode(T);e=S.createElementNS(r,v,T.is?T:f),l&&(fe.__m&&fe.__m(t,i),l=!1),i=null}if(v){if(f=v=="template"&&e.content||e,i=v=="textarea"&&T.defaultValue!=null?null:i&&Dl.call(f.childNodes),!l&&i)for(k={},d=0;d<e.attributes.length;d++)k[(x=e.attributes[d]).name]=x.value;for(d in k)x=k[d],d=="dangerouslySetInnerHTML"?b=x:d=="children"||d in T||d=="value"&&"defaultValue"in T||d=="checked"&&"defaultChecked"in T||hr(e,d,null,x,r);for(d in T)x=T[d],d=="children"?g=x:d=="dangerouslySetInnerHTML"?m=x:d=="value"?C=x:d=="checked"?M=x:l&&typeof x!="function"||k[d]===x||hr(e,d,x,k[d],r);m?(l||b&&(m.__html==b.__html||m.__html==e.innerHTML)||(e.innerHTML=m.__html),t.__k=[]):(b&&(e.textContent=""),(v=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&Fp.test(v))&&(r="http://www.w3.org/1999/xhtml"),zl(f,g,t,n,o,r,i,s,i?i[0]:n.__k&&Hn(n,0),l,c),i&&i.some(zn)),l&&v!="textarea"||(d="value",v=="progress"&&C==null?e.removeAttribute(d):C==null||C===e[d]&&(v!="progress"||C)||hr(e,d,C,k[d],r),d="checked",M!=null&&M!=e[d]&&hr(e,d,M,k[d],r))}else k===T||l&&e.data==T||(e.data=T);return e}function Ri(e,t,n,o){try{typeof e=="function"?t?t.__x=e(t)||1:o&&(o=o.__c||o.__e)&&(t=o.__x)&&(o.__x=null,typeof t=="function"?t():e(null)):e.current=t}catch(r){fe.__e(r,n)}}function Li(e,t,n){var o,r,i,s;if(fe.unmount&&fe.unmount(e),!(o=e.ref)||o.current&&o.current!=e.__e||Ri(o,null,t,e),o=e.__c){if(o.componentWillUnmount)try{o.componentWillUnmount()}catch(l){fe.__e(l,t)}o.__P=o.__n=null}if(o=e.__k)for(s=0;s<o.length;s++)o[s]&&Li(o[s],t,typeof e.type!="function"||n&&!e.props.__P);n||((o=e.__c)&&(o=o.__z)&&(r=yr(o,i=[]))&&(o==e.__e&&i.some(zn),zn(r),zn(o)),zn(e.__e)),e.__e=e.__c=e.__=null}function Gp(e,t,n){return this.constructor(e,n)}function Wl(e,t){var n,o,r,i;fe.__&&fe.__(e,t),t.nodeType==9&&(t=t.documentElement),o=(n=e&&32&e.__u)?null:t.__k,t.__k=br(Ae,{children:[e]}),r=[],i=[],Ai(t,t.__k,o||vr,vr,t.namespaceURI,o?null:t.firstChild?Dl.call(t.childNodes):null,r,o?o.__e:t.firstChild,n,i),Il(r,t.__k,i),t.__k.props.children=null}fe={__e:function(e,t,n,o){for(var r,i,s;t=t.__;)if((r=t.__c)&&(t=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((s=(i=r.constructor)&&i.getDerivedStateFromError)&&r.setState(i.getDerivedStateFromError(e)),r.componentDidCatch&&(r.componentDidCatch(e,o||{}),s=1),s&&8&r.__g)return void(r.__g|=2)}catch(l){e=l}}throw xr=0,e}},Rl=0,Np=function(e){return e!=null&&e.constructor===Fo},_r.prototype.setState=function(e,t){var n=this.__s;n&&n!=this.state||(n=this.__s=Fn({},this.state)),typeof e=="function"&&(e=e(Fn({},n),this.props)),e&&(Fn(n,e),this.__v&&(t&&this.__k.push(t),El(this)))},_r.prototype.forceUpdate=function(e){this.__v&&(this.__g|=4,e&&this.__h.push(e),El(this))},_r.prototype.render=Ae,dn=[],xr=0,Ll=function(e,t){return e.__v.__b-t.__v.__b},gr=Symbol(),$l=/(PointerCapture)$|Capture$/i,Ei=0,Pi={},zp=0;var Vl='.uplot, .uplot *, .uplot *::before, .uplot *::after {box-sizing: border-box;}.uplot {font-family: system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji";line-height: 1.5;width: min-content;}.u-title {text-align: center;font-size: 18px;font-weight: bold;}.u-wrap {position: relative;user-select: none;}.u-over, .u-under {position: absolute;}.u-under {overflow: hidden;}.uplot canvas {display: block;position: relative;width: 100%;height: 100%;}.u-axis {position: absolute;}.u-legend {font-size: 14px;margin: auto;text-align: center;}.u-inline {display: block;}.u-inline * {display: inline-block;}.u-inline tr {margin-right: 16px;}.u-legend th {font-weight: 600;}.u-legend th > * {vertical-align: middle;display: inline-block;}.u-legend .u-marker {width: 1em;height: 1em;margin-right: 4px;background-clip: padding-box !important;}.u-inline.u-live th::after {content: ":";vertical-align: middle;}.u-inline:not(.u-live) .u-value {display: none;}.u-series > * {padding: 4px;}.u-series th {cursor: pointer;}.u-legend .u-off > * {opacity: 0.3;}.u-select {background: rgba(0,0,0,0.07);position: absolute;pointer-events: none;}.u-cursor-x, .u-cursor-y {position: absolute;left: 0;top: 0;pointer-events: none;will-change: transform;}.u-hz .u-cursor-x, .u-vt .u-cursor-y {height: 100%;border-right: 1px dashed #607D8B;}.u-hz .u-cursor-y, .u-vt .u-cursor-x {width: 100%;border-bottom: 1px dashed #607D8B;}.u-cursor-pt {position: absolute;top: 0;left: 0;border-radius: 50%;border: 0 solid;pointer-events: none;will-change: transform;/*this has to be !important since we set inline "background" shorthand */background-clip: padding-box !important;}.u-axis.u-off, .u-select.u-off, .u-cursor-x.u-off, .u-cursor-y.u-off, .u-cursor-pt.u-off {display: none;}';var Jl,yt,Gl,$i=Object.is,Io=0,Zl=[],kr=[],Je=fe,Bl=Je.__r,jl=Je.diffed,Ul=Je.__c,Kl=Je.unmount;function Sr(e){var t=Jl++;Je.__h&&Je.__h(yt,t,Io||e),Io=0;var n=yt.__H||(yt.__H={__:[],__h:[]});return n.__[t]||(n.__[t]={})}function ee(e){return Io=1,jp(ea,e)}function jp(e,t,n){var o,r=Sr(2);return r.t=e,r.__c||(r.__=[n?n(t):ea(void 0,t),function(i){var s=(r.__N||r.__)[0],l=r.t(s,i);$i(s,l)||(r.__N=[l,r.__[1]],r.__c.setState({}))}],r.__c=yt,yt.__f||(yt.__f=!0,yt.shouldComponentUpdate=(o=yt.shouldComponentUpdate,function(i,s,l){var c=this.__H;if(!c)return!0;var f=!1,d=this.props!=i;if(c.__.some(function(b){b.__N&&(f=!0,$i(b.__[0],b.__N[0])||(d=!0))}),o){var m=o.call(this,i,s,l);return f?m||d:m}return!f||d}))),r.__}function ye(e,t){var n=Sr(3);!Je.__s&&Di(n.__H,t)&&(n.__P=!0,n.__=e,n.u=t,yt.__H.__h.push(n))}function mn(e,t){var n=Sr(4);!Je.__s&&Di(n.__H,t)&&(n.__P=!1,n.__=e,n.u=t,yt.__h.push(n))}function tt(e){return Io=5,xe(function(){return{current:e}},[])}function xe(e,t){var n=Sr(7);return Di(n.__H,t)&&(n.__=e(),n.__H=t),n.__}function Ql(e,t){return Io=8,xe(function(){return e},t)}function Xl(e){for(var t,n=[],o=function(){try{Ho(t)}catch(r){e?Je.__e(r,{__:(t=t.__P)&&t.__v}):(t.__c=function(){throw r},n.push(t))}};t=kr.shift();)o();kr=n}function Up(){var e;do for(Xl(1);e=Zl.shift();){var t=e.__H;if(e.__P&&t)try{t.__h.some(Ho),t.__h.some(Oi),t.__h=[]}catch(n){t.__h=[],Je.__e(n,e.__v)}}while(kr.length)}Je.__k=Xl,Je.__r=function(e){Bl&&Bl(e);var t=e.__c,n=t.__H;n&&(yt==t?t.__h=[]:(n.__h.some(Ho),n.__h.some(Oi)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),yt=t,Jl=0},Je.diffed=function(e){jl&&jl(e);var t=e.__c;t&&t.__H&&(t.__H.__h.length&&ql(Zl.push(t)),t.__H.__.some(function(n){n.u&&(n.__H=n.u)})),yt=null},Je.__c=function(e,t){t.some(function(n){try{n.__h.some(Ho),n.__h=n.__h.filter(function(o){return!o.__||Oi(o)})}catch(o){n.__h=[function(){throw o}]}}),Ul&&Ul(e,t)},Je.unmount=function(e){Kl&&Kl(e);var t,n,o=e.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=e.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,ql(kr.push(r))}else Ho(r)}catch(i){t=i}}),o.__H=void 0,t&&Je.__e(t,o.__v))};var Yl=typeof requestAnimationFrame=="function";function Kp(e){var t=function(){clearTimeout(n),Yl&&cancelAnimationFrame(o),setTimeout(e)},n=setTimeout(t,35),o=Yl&&requestAnimationFrame(t)}function ql(e){e!=1&&Gl==Je.requestAnimationFrame||((Gl=Je.requestAnimationFrame)||Kp)(Up)}function Ho(e){var t=e.__c;typeof t=="function"&&(e.__c=void 0,t())}function Oi(e){e.__c=e.__()}function Di(e,t){return!e||e.length!=t.length||t.some(function(n,o){return!$i(n,e[o])})}function ea(e,t){return typeof t=="function"?t(e):t}var Mr=["#1a6fd4","#b8650a","#12873f","#d43fb0","#30343b","#1fb5c9","#a3b00a","#5f1f8f"],Yp=["#5fa8ff","#eb9b45","#45c972","#ff85d0","#eceff3","#3fe3e8","#e0e04a","#a66bff"],In=Mr.length,ho=(e,t)=>(t?Yp:Mr)[e%Mr.length],Wo=new Map;function ta(e){return Wo=new Map([...Wo].filter(([t])=>e.includes(t))),e.map(t=>{let n=[...Wo.values()],o=Wo.get(t)??Mr.findIndex((r,i)=>!n.includes(i));return Wo.set(t,o),o})}var Ze=e=>getComputedStyle(document.documentElement).getPropertyValue(`--${e}`);function oa(e){let{port1:t,port2:n}=new MessageChannel;return t.onmessage=o=>{let{type:r,id:i,isReply:s}=JSON.parse(o.data);s||(t.postMessage(JSON.stringify({type:r,id:i,payload:null,error:null,isReply:!0})),r==="experimental.DataReloaded"&&e())},parent.postMessage("experimental.bootstrap",location.origin,[n]),()=>t.close()}function na(){let e=parent.document.body.classList.contains("dark-mode");return document.documentElement.classList.toggle("dark",e),e}function ra(){let[e,t]=ee(na);return ye(()=>{let n=new MutationObserver(()=>t(na()));return n.observe(parent.document.body,{attributeFilter:["class"]}),()=>n.disconnect()},[]),e}var Ni=new Map,zi=new Set;function Rt(e,t){t?Ni.set(e,t):Ni.delete(e);for(let n of zi)n()}function ia(){let[,e]=ee(0);ye(()=>{let n=()=>e(o=>o+1);return zi.add(n),n(),()=>{zi.delete(n)}},[]);let t=[...Ni.values()];return{busy:t.includes("busy"),error:t.find(n=>n!=="busy")}}function Ht(e,t){let n=new URLSearchParams;for(let[o,r]of Object.entries(t))for(let i of[r??[]].flat())n.append(o,String(i));return`./${e}?${n}`}var Vo=class extends Error{};async function Zt(e,t){let n=await fetch(e,{signal:t}).catch(()=>{throw new Vo("TensorBoard does not answer. Is it still running?")});if(n.ok)return n.json();let o=(await n.text()).slice(0,300);throw new Error(`TensorBoard answered ${n.status}: ${o}`)}var qp=200,Fi=new Set;function sa(){for(let e of Fi)e()}function go(e,t){let n=tt(new Map).current,[,o]=ee(0),[r,i]=ee(0),s=t.map(([c,f])=>f&&{run:c,asked:f,address:Ht(e,{run:c.name,...f})}),l=JSON.stringify([r,s]);return ye(()=>{let c=new AbortController,{signal:f}=c,d=()=>i(b=>b+1);for(let b of n.keys())s.some(g=>g?.run.name===b)||n.delete(b);async function m(b,g,x){function C(k,T){f.aborted||(n.set(b.name,{address:x,asked:g,stamp:b.stamp,reply:k,final:T}),o(v=>v+1))}let M=n.get(b.name),S=M?.address===x;if(!(S&&M.stamp===b.stamp&&M.final))try{if(!S){let k=await Zt(x,f);if(C(k,!k.coarse),!k.coarse)return;await new Promise(T=>setTimeout(T,qp))}C(await Zt(`${x}&thorough=1`,f),!0)}catch(k){throw n.get(b.name)?.address!==x&&C(void 0,!1),k}}return Rt(c,"busy"),Promise.all(s.map(b=>b&&m(b.run,b.asked,b.address))).then(()=>Rt(c),b=>{f.aborted||(Rt(c,b),Fi.add(d))}),()=>{c.abort(),Fi.delete(d),Rt(c)}},[l]),s.map(c=>{if(!c)return{load:"ready"};let{address:f,reply:d,asked:m}=n.get(c.run.name)??{};return{load:f!==c.address?"loading":d?"ready":"failed",reply:d,asked:m}})}var It=(e,t,n)=>go(e,[[t,n]])[0],hn={loading:"Loading\u2026",failed:"Could not be loaded"};var Jp=(e,t)=>e.runs.length<t.runs.length;function la(){let[e,t]=ee(),n=xe(()=>{let o={},r;return async()=>{r?.abort(),r=new AbortController;let{signal:i}=r;Rt(o,"busy");try{let s=await Zt(Ht("runs",{reload:1}),i);for(;s.loading;s=await Zt(Ht("runs",{}),i)){let l=s;t(c=>c&&Jp(l,c)?{...c,loading:l.loading}:l)}t(s),Rt(o,s.error?new Error(s.error):void 0),sa()}catch(s){i.aborted||Rt(o,s)}}},[]);return ye(()=>(n(),oa(n)),[n]),[e,n]}var Tr="p.numerics.",Zp=/^-?\d{1,15}$/;function aa(){let e=new URLSearchParams(parent.location.hash.slice(1)),t=l=>e.get(Tr+l)??void 0,n=(l="")=>Zp.test(l)?Number(l):void 0,[o,r]=(t("zoom")??"").split(":").map(l=>n(l)),s=o!==void 0&&r!==void 0&&o<=r?[o,r]:void 0;return{run:t("run"),compare:t("compare")?.split(`
`),step:n(t("step")),restart:n(t("restart")),failure:n(t("failure")),zoom:t("zoom")==="all"?"all":s,tensor:t("tensor")}}function Qp(e){let t={...e,compare:e.compare?.join(`
`),zoom:[e.zoom].flat().join(":")},n=Object.entries(t).filter(([,i])=>i!==void 0&&i!=="").map(([i,s])=>`${Tr}${i}=${encodeURIComponent(String(s))}`),o=new URL(parent.location.href),r=o.hash.slice(1).split("&");o.hash=[...r.filter(i=>!i.startsWith(Tr)),...n].join("&"),parent.history.replaceState(parent.history.state,"",o)}function ca(){let[e,t]=ee(aa);return ye(()=>{let n=setTimeout(()=>Qp(e),100);return()=>clearTimeout(n)},[e]),ye(()=>{let n=()=>parent.location.hash.includes(Tr)&&t(aa());return parent.addEventListener("hashchange",n),()=>parent.removeEventListener("hashchange",n)},[]),[e,Ql(n=>t(o=>({...o,...n})),[])]}var Go=["NaN","+Inf","\u2212Inf"];function de(e,t=4){if(e==null)return"\u2013";let n=Math.abs(e);if(n!==0&&(n>=1e6||n<.001))return Hi(e,Math.min(t,3));let o=n>=10**t?Math.round(e):Number(e.toPrecision(t));return String(o).replace("-","\u2212")}var Hi=(e,t=3)=>e.toExponential(t-1).replace(/\.?0*e\+?/,"e").replaceAll("-","\u2212"),ot=e=>`${e}px`,De=e=>e.toLocaleString("en-US"),Wn=(e,t)=>`${De(e)} ${t}${e===1?"":"s"}`;function Ii(e){return e>0&&e<.001?"<0.1%":e<1&&e>.999?">99.9%":`${Number((100*e).toFixed(1))}%`}var Wt=(e,t)=>e===t?`Step ${e}`:`Steps ${e} to ${t}`;function Vn(e,t=!1){return e.map((o,r)=>o&&`${t&&o===1?"":`${De(o)} `}${Go[r]}`).filter(Boolean).join(", ")}function Qt(e){return e.phase??"other"}function Fe(e,t){let n=e.role==="backflow"?`\u2202 ${e.name}`:e.name;return t?`${n} \xB7 replica ${e.replica}`:n}function Cr(e,t){let n=e.length>t?` and ${De(e.length-t)} more`:"";return e.slice(0,t).join(", ")+n}function gn(e){try{let t=new RegExp(e,"i");return{test:n=>t.test(n),valid:!0}}catch{return{test:t=>t.toLowerCase().includes(e.toLowerCase()),valid:!1}}}var Xp=Symbol.for("pv"),ef=0;function u(e,t,n,o,r,i){t||(t={});var s,l,c=t;if("ref"in c&&typeof e!="function")for(l in c={},t)l=="ref"?s=t[l]:c[l]=t[l];var f={type:e,props:c,key:n,ref:s,__k:null,__:null,__b:0,__e:null,__c:null,constructor:Xp,__v:--ef,__i:-1,__u:0};return(r||i)&&(f.__source=r,f.__self=i),fe.vnode&&fe.vnode(f),f}var tf=2e3,ua=e=>De(Math.round(e/1e6));function pa({loading:e,retry:t}){let{busy:n,error:o}=ia(),r=o instanceof Vo;return ye(()=>{if(!r)return;let i=setInterval(t,tf);return()=>clearInterval(i)},[r,t]),u("div",{class:"activity","aria-busy":n,children:[o&&u("p",{class:"notice error",role:"alert",children:[u("span",{children:o.message}),u("button",{type:"button",class:"button",onClick:t,children:"Try again"})]}),e&&!o&&u("p",{class:"notice",role:"status",children:[u("span",{children:["Reading the logs",e.total>=1e6&&`: ${ua(e.done)} of ${ua(e.total)} MB`]}),e.total?u("progress",{value:e.done,max:e.total}):u("progress",{})]})]})}var fa=e=>e.split(/(?<=[/_.:, ])/),da=(e,t)=>e.map((n,o)=>o===t?"\0":n).join("");function Xt(e){let t=new Map,n=new Map;function o(){for(let r of[...new Set(e)].map(fa))r.forEach((i,s)=>{let[l,c]=[da(r,s),r.slice(0,s).join("")];t.set(l,(t.get(l)??0)+1),n.set(c,(n.get(c)??new Set).add(i))})}return(r,i)=>{if(i(r))return r;t.size||o();let s=fa(r),l=s.map((d,m)=>{let b=(t.get(da(s,m))??0)>1,g=(n.get(s.slice(0,m).join(""))?.size??0)>1;return 4*+b+2*+g+ +(m===s.length-1)}),c=[...s.keys()].sort((d,m)=>l[d]-l[m]),f=r;for(let d of c.slice(0,-1))if(s[d]="\u2026",f=s.join("").replace(/…+/g,"\u2026"),i(f))break;return f}}var ma=document.createElement("canvas").getContext("2d");function bn({text:e,cut:t}){let n=tt(null),[o,r]=ee(e);return mn(()=>{let i=n.current,s=new ResizeObserver(([{contentRect:l}])=>{let{fontWeight:c,fontSize:f,fontFamily:d}=getComputedStyle(i);ma.font=`${c} ${f} ${d}`,r(t(e,m=>ma.measureText(m).width<=l.width+.5))});return s.observe(i),()=>s.disconnect()},[e,t]),u("span",{class:"cut",ref:n,"data-whole":e,children:u("span",{children:u("bdi",{children:o})})})}function _n(e){return u("fieldset",{class:"toggle","aria-label":e.label,children:e.options.map((t,n)=>u("button",{type:"button","aria-pressed":n===e.chosen,onClick:()=>e.onChoose(n),children:t},t))})}function bo(e){let{valid:t}=gn(e.text);return u("input",{type:"search","aria-label":e.label,placeholder:"Filter (regex)",title:t?void 0:"Not a regular expression, so it is matched as plain text","aria-invalid":!t,spellcheck:!1,value:e.text,onInput:n=>e.onChange(n.currentTarget.value)})}var nf=32;function yn(e){let t=Xt(e.options.map(([,n])=>n));return e.options.length<2?u("span",{class:"subject",children:e.options.at(0)?.[1]}):u("select",{"aria-label":e.label,value:e.chosen,onChange:n=>e.onChoose(n.currentTarget.value),children:e.options.map(([n,o])=>u("option",{value:n,title:o,children:t(o,r=>r.length<=nf)},n))})}var ha="M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z",ga={failing:["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z","M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],incomplete:["M1 1h14v14H1z","M5.8 6a2.2 2.2 0 113.4 1.8Q8 8.5 8 9.3m0 2.8v.1"],recovered:[ha,"M4.3 7a3.9 3.9 0 111.2 3.9M4 4v3.2h3.2"],warning:["M8 .3L16 15H0z","M8 6v3.5m0 2.8v.1"],healthy:[ha,"M4.7 8.3l2.3 2.3 4.3-4.8"]};function xn({state:e}){return u("svg",{class:`icon ${e}`,viewBox:"0 0 16 16",role:"img","aria-label":e,children:[u("path",{d:ga[e][0]}),u("path",{d:ga[e][1]})]})}async function of(e){try{return await navigator.clipboard.writeText(e),!0}catch{let t=o=>{o.clipboardData?.setData("text/plain",e),o.preventDefault()};addEventListener("copy",t);let n=document.execCommand("copy");return removeEventListener("copy",t),n}}function Bo({label:e,text:t}){let[n,o]=ee();async function r(){o(await of(t())?"Copied":"Not copied"),setTimeout(()=>o(void 0),1500)}return u("button",{type:"button",class:"button copy",onClick:r,children:[u("span",{style:{visibility:n&&"hidden"},children:e}),u("span",{"aria-live":"polite",children:n})]})}var rf=e=>({"With Keras":`import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback(${e})])`,"In a TensorFlow loop":`import tensorflow as tf
import tb_nan_plugin

with tb_nan_plugin.Monitor(${e}, model, optimizer) as monitor:

    @monitor.function  # in place of @tf.function
    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = loss_fn(y, model(x, training=True))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

    for x, y in data:
        train_step(x, y)`,"For single tensors, like tf.summary.scalar":`import tensorflow as tf
from tb_nan_plugin import summary

with tf.summary.create_file_writer(${e}).as_default():
    for step, (x, y) in enumerate(data):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = loss_fn(y, logits)
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

        summary.logits("logits", logits, step)
        summary.tensor("loss", loss, step, phase="loss")
        summary.gradients("gradients", gradients, step=step)`,"In a PyTorch loop":`from tb_nan_plugin.torch import Monitor

with Monitor(${e}, model, optimizer):
    train()  # your loop, unchanged`,"With Lightning":`import lightning
from tb_nan_plugin.torch.lightning import NumericsCallback

trainer = lightning.Trainer(callbacks=[NumericsCallback(${e})])`,"With the Hugging Face Trainer":`from tb_nan_plugin.torch.transformers import NumericsCallback

trainer.add_callback(NumericsCallback(${e}))`});function ba({logdir:e}){let t=JSON.stringify(`${e.replace(/\/$/,"")}/run`);return u("section",{class:"empty",children:[u("h2",{children:["Nothing has been recorded in ",u("code",{children:e})," yet"]}),u("p",{children:"This tab says when, where and why a run went NaN. Add one of these to your training script, and press TensorBoard's reload button."}),Object.entries(rf(t)).map(([n,o])=>u("div",{class:"card",children:[u("header",{children:[u("h3",{children:n}),u(Bo,{label:"Copy",text:()=>o})]}),u("pre",{children:o})]},n)),u("p",{children:"Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch."})]})}var jo=["failing","incomplete","recovered","warning","healthy"],ct={size:0,nan:1,posinf:2,neginf:3,zeros:4,ones:5,zeroRows:6,min:7,max:8,norm:9,gap:10};var Gn={step:void 0,restart:void 0,failure:void 0,zoom:void 0,tensor:void 0},_a=100,ya=10;function Pr(e,t,n){let o=Math.max(1,Math.round(t));if(o>n[1]-n[0])return"all";let r=Math.round(e-(o-1)/2),i=Math.max(n[0],Math.min(r,n[1]-o+1));return[i,i+o-1]}function Er({main:e,whole:t},n){let o=e.overview.open.warnings.filter(({step:i})=>i<n&&i>=n-4*_a).at(-1),r=Math.min(n-_a,(o?.step??n)-ya);return[Math.min(n,Math.max(t[0],r)),Math.max(n,Math.min(t[1],n+ya))]}function xa({range:e,whole:t},n){return n<e[0]||n>e[1]?{zoom:Pr(n,e[1]-e[0]+1,t)}:{}}function rt(e,t,n){let o=n!==void 0&&n!==e.main.overview.open.restart;e.go({step:t,...xa(e,t),...o&&{restart:n,failure:void 0}})}function _o(e,t){let{step:n,restart:o}=e.main.overview.failures[t],r=o!==e.main.overview.open.restart;e.go({failure:t,step:void 0,...xa(e,n),...r&&{restart:o}})}function ka(e){let t=new Map(e?.runs.map(o=>[o.name,o])),n=new Map;for(let o of e?.trainings??[])o.runs.forEach((r,i)=>{let l={run:t.get(r),training:o,name:i?r:o.name};n.set(r,l),t.has(l.name)||n.set(l.name,l)});return n}var va=/(\d+(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?)/,wa=new Intl.Collator("en").compare;function Wi({name:e},{name:t}){let[n,o]=[e.split(va),t.split(va)];for(let r=0;r<Math.min(n.length,o.length);r++){let i=r%2?Number(n[r])-Number(o[r]):wa(n[r],o[r]);if(i)return i}return n.length-o.length||wa(e,t)}var Uo={Status:(e,t)=>jo.indexOf(e.state)-jo.indexOf(t.state)||Wi(e,t),Name:Wi,Recent:(e,t)=>t.updated-e.updated||Wi(e,t)};var Sa=({state:e})=>e==="failing"||e==="recovered";function Ma({trainings:e,shown:t,dark:n,go:o}){let[r,i]=ee(""),[s,l]=ee(!1),[c,f]=ee(0),[d,m]=ee(),b=tt(null),g=xe(()=>{let{test:E}=gn(r);return e.filter(({name:D})=>E(D)).sort(Object.values(Uo)[c])},[e,r,c]),x=s?g.filter(Sa):g,C=t.at(0)?.training,M=x.find(E=>E===C)??x.at(0),S=E=>E.map(({run:D})=>D.name),k=E=>t.filter(D=>D.training!==E);ye(()=>{b.current?.querySelector("[aria-current=true]")?.scrollIntoView({block:"nearest"})},[C?.name]);function T(E,D){let[$]=E.runs;if(D>0){let{step:z,restart:F,failure:R}=Gn;o({run:$,compare:S(k(E)),step:z,restart:F,failure:R})}else $!==t.at(0)?.run.name&&o({run:$,...Gn})}function v(E,D){let $=S(k(E)).slice(1);o({compare:D<0?[...$,E.runs[0]]:$})}function N(E){let D={ArrowDown:1,ArrowUp:-1}[E.key];if(!D)return;let $=E.target instanceof HTMLInputElement?"input:enabled":"button",z=[...b.current?.querySelectorAll($)??[]];z[z.indexOf(E.target)+D]?.focus(),E.preventDefault()}return u("nav",{class:"runs","aria-label":"Trainings",children:[u("header",{children:[u("h2",{children:"Trainings"}),u("button",{type:"button",class:"button tally",title:"Show only failures","aria-pressed":s,onClick:()=>l(!s),children:[De(g.filter(Sa).length).replace(/^0$/,"none")," of"," ",De(g.length)," failed"]})]}),u(_n,{label:"Sort by",options:Object.keys(Uo),chosen:c,onChoose:f}),u(bo,{label:"Filter trainings",text:r,onChange:i}),u("ul",{ref:b,onKeyDown:N,children:x.map(E=>{let{name:D,state:$}=E,z=t.findIndex(R=>R.training===E),F=E===M||D===d?0:-1;return u("li",{class:z?"":"current",onFocusIn:()=>m(D),children:[u("button",{type:"button","aria-current":!z,title:D,tabIndex:F,onClick:()=>T(E,z),children:[u(xn,{state:$}),u("span",{class:"name",children:lf(D)}),u("span",{class:`step ${$}`,title:E.about,children:E.step})]}),u("input",{type:"checkbox","aria-label":`Overlay ${D}`,title:z?`Overlay on the charts, up to ${In} trainings`:void 0,tabIndex:F,style:z<0?void 0:{"--run":ho(t[z].slot,n)},checked:z>=0,disabled:z===0||z<0&&(!C||t.length>=In),onChange:()=>v(E,z)})]},D)})}),!x.length&&u("p",{class:"muted",children:"No training matches."}),u(sf,{trainings:g})]})}function sf({trainings:e}){return u("footer",{children:jo.map(t=>{let n=e.filter(o=>o.state===t).length;return n>0&&u("span",{children:[u(xn,{state:t}),De(n)," ",t==="warning"?"warned":t]},t)})})}var lf=e=>e.split(/(?<=[/_,])/).map(t=>[t,u("wbr",{})]);var xt={losses:e=>e.phase==="loss",accuracy:e=>e.role==="accuracy",lossScale:e=>e.role==="loss_scale",logits:e=>e.role==="logits"||e.role==="attention",gradients:e=>e.phase==="gradient"&&e.role==="total"};function Bn({open:{failure:e},tensors:t}){return t.find(n=>n.name===e?.tensor&&n.phase===e.phase&&n.replica===e.replica)}function Ta(e,t){let{failure:n,warnings:o,harmed:r}=e.open,[i,s]=[Bn(e),new Set(r)],l=e.tensors.filter(m=>o.some(({tensor:b})=>b===m.name)),c=(m,b)=>m===b||!!m.group&&m.group===b?.group,f=m=>[m===i,c(m,i),s.has(m.id),l.includes(m),l.some(b=>c(m,b)),m.role!=="attention"&&m.group!=="batch_gradients",m.replica===(n?.replica??0)],d=new Map(t.map(m=>[m,f(m).reduce((b,g)=>2*b+ +g,0)]));return[...t].sort((m,b)=>(d.get(b)??0)-(d.get(m)??0))}function Vi(e,t){function n(o){let r=e.find(({tensors:s})=>s.some(xt[o])),i=r?Ta(r,r.tensors.filter(xt[o])):[];return(i.find(({id:s})=>s===t[o])??i.at(0))?.id}return{logits:n("logits"),gradients:n("gradients")}}function Gi(e,t,n){let{tensors:o}=e,r=Bn(e),i=c=>o.find(f=>f.id===c);function s(c){let f=o.filter(c),d=f.filter(m=>m===r||!m.traits.includes("epoch"));return Ta(e,d.length?d:f).slice(0,8)}let l=i(t.gradients);return{losses:s(xt.losses),accuracy:s(xt.accuracy),lossScale:s(xt.lossScale),logits:i(t.logits),gradients:l,clipped:i(l?.clipped),thresholds:s(c=>c.role==="threshold"&&c.group===l?.group&&c.replica===l.replica),opened:i(n)}}function Bi(e){let t=Object.values(e).flatMap(n=>n??[]);return[...new Set(t.map(({id:n})=>n))]}function Ca(e){let t=e.open.warnings.at(0)?.tensor,n=Bn(e)??e.tensors.find(r=>r.name===t),o=Bi(Gi(e,Vi([e],{})));return o.length?n&&!o.includes(n.id)?n.id:void 0:(n??e.tensors.at(0))?.id}function ji({x:e},t,n){let o=[];return t.first.forEach((r,i)=>{let[s,l]=[e(r-.5),e(t.last[i]+.5)],c=Math.max(0,n-(l-s))/2,f=o.at(-1);f&&s-c<=f[1]+.5?f[1]=Math.max(f[1],l+c):o.push([s-c,l+c])}),o}function Pa({pen:e,x:t,height:n},o,r,i=[]){e.strokeStyle=Ze(r),e.lineWidth=1,e.setLineDash(i),e.beginPath(),e.moveTo(Math.floor(t(o))+.5,0),e.lineTo(Math.floor(t(o))+.5,n),e.stroke(),e.setLineDash([])}function Ea(e,{main:t}){let n=t.trouble.reply?.failing;e.pen.fillStyle=Ze("bad-wash");for(let[o,r]of n?ji(e,n,2):[])e.pen.fillRect(o,0,r-o,e.height)}var Ko={failure:{name:"Failure",ink:"bad",line:[]},validation:{name:"Validation failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},prediction:{name:"Prediction failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},elsewhere:{name:"Failure of another attempt",ink:"bad-faded",line:[]},undone:{name:"Step skipped",ink:"bad",sign:"M0 -5l5 5l-5 5l-5 -5zM0 -2.5l-2.5 2.5l2.5 2.5l2.5 -2.5z"},spike:{name:"Spike",ink:"warn-mark",sign:"M0 -7l1.7 5.3l5.3 1.7l-5.3 1.7l-1.7 5.3l-1.7 -5.3l-5.3 -1.7l5.3 -1.7z"},warning:{name:"Warning",ink:"warn-mark",sign:"M0 -5l5 9h-10z"},skipped:{name:"Update skipped",ink:"skip",sign:"M0 -4l4 4l-4 4l-4 -4z"},restart:{name:"Restart",ink:"muted",line:[5,4]}};function Ar({main:e}){let{open:t,attempts:n,failures:o}=e.overview,{undone:r,skipped:i}=e.trouble.reply??{},s=(d,m=[])=>m.map(b=>({kind:d,step:b})),l=o.map(({step:d,restart:m,during:b},g)=>{let x=b==="training"?"failure":b;return{kind:m===t.restart?x:"elsewhere",step:d,failure:g}}),c=t.warnings.filter(({kind:d})=>d!=="spike").map(({step:d})=>d),f=n.slice(1).flatMap(({span:d})=>d?.[0]??[]);return[...l.filter(({kind:d})=>d!=="elsewhere"),...s("undone",r?.first),...s("spike",t.spikes),...s("warning",c),...s("skipped",i?.first),...l.filter(({kind:d})=>d==="elsewhere"),...s("restart",[...new Set(f)])]}function Rr(e,t,{failures:n=!0}={}){let{pen:o,x:r,height:i}=e;for(let{kind:s,step:l}of Ar(t).reverse()){let{ink:c,line:f,sign:d}=Ko[s];f&&(n||s!=="failure")&&Pa(e,l,c,f),d&&(o.save(),o.translate(r(l),i),o.fillStyle=Ze(c),o.fill(new Path2D(d)),o.restore())}t.step!==t.main.overview.open.failure?.step&&Pa(e,t.step,"text",[1,2])}function Lr(e,{step:t,reach:n}){let o=i=>Math.abs(i.step-t),r=new Map;for(let i of Ar(e)){let s=r.get(i.kind);(s?o(i)<o(s):o(i)<=n)&&r.set(i.kind,i)}return[...r.values()]}var af=.12,cf=4,uf={value:["min","max"],range:["min","max"],norm:["norm_low","norm"],gap:["gap","gap"]},Ui=({first:e,last:t},n,o)=>[...e.keys()].filter(r=>e[r]-o<=n&&n<=t[r]+o),Ki=(e,t,{step:n,reach:o})=>Ui(e,n,o).find(r=>t(r)&&!(r&&t(r-1)));function Yi(e,t,n,{step:o,reach:r}){let i=Ui(e,o,cf*r).flatMap(l=>t(l)??[]),s=i.sort((l,c)=>l-c)[i.length-1>>1];return Ui(e,o,r).map(l=>({bin:l,rise:(t(l)??s)-s})).sort((l,c)=>c.rise-l.rise).find(({rise:l})=>l>n)}function Aa(e,t,n){let o=[];for(let{traces:r,source:i,shape:s}of e){let[l,c]=uf[i?.measure??"value"],f=({first:d,last:m,restart:b},g,x,C)=>{let M=i&&{run:i.run,id:i.tensor.id,restart:b,extreme:C};o.push([x,{first:d[g],last:m[g],source:M}])};for(let d of s==="stems"?[]:r.filter(({faded:m})=>!m)){let m=Ki(d,b=>d.bad[b],n);m!==void 0&&f(d,m,Number.MAX_VALUE,"non_finite");for(let[b,g,x]of[[d.high,1,c],[d.low,-1,l]]){let M=Yi(d,S=>b[S]===null?null:g*t(b[S]),af,n);M&&f(d,M.bin,M.rise,x)}}}return o.sort(([r],[i])=>i-r).at(0)?.[1]}var pf=["failure","validation","prediction","undone","spike"];function $r(e,t,n){let o=Lr(e,t).at(0),r=o&&{first:o.step,last:o.step,mark:o};return o&&pf.includes(o.kind)?r:n??r}function Yo({first:e,last:t,source:n},o=[]){let r=[...new Set([n?.id??[],o].flat())];return{first:e,last:t,tensor:r,restart:n?.restart,extreme:n?.extreme}}async function Or(e,t){if(t.mark?.failure!==void 0)return _o(e,t.mark.failure);if(!t.source||t.first===t.last)return rt(e,t.first);Rt(t,"busy");let n=Ht("pinpoint",{run:t.source.run.name,...Yo(t)}),{step:o}=await Zt(n).catch(()=>({step:t.first}));rt(e,o),Rt(t)}function Dr(e,t,n,o){let r=n!=="value"&&(t.phase==="activation"||t.phase==="input");return e.filter(i=>i.id===t.id).map(i=>{let{first:s,last:l,restart:c,nan:f,posinf:d,neginf:m}=i,b=s.map((k,T)=>f[T]+d[T]+(r?0:m[T])>0),g=s.map((k,T)=>f[T]+d[T]||b[T]?Vn([f[T],d[T],m[T]],!0):""),x=k=>k.map((T,v)=>b[v]&&!T?null:T),[C,M]=n==="norm"?[x(i.norm_low),x(i.norm)]:n==="gap"?[x(i.gap),x(i.gap)]:[i.min,i.max];return{first:s,last:l,restart:c,faded:o!==void 0&&c!==o,alone:b,bad:g,high:M,low:C.map((k,T)=>k??M[T])}})}function Ra({low:e,high:t},n){if(t[n]===null)return"";let[o,r]=[de(e[n]),de(t[n])];return o===r?r:`${o} to ${r}`}function Nr({first:e,last:t},n){let o={bin:-1,away:1/0};for(let r=0;r<e.length;r++){let i=Math.max(e[r]-n,n-t[r],0);i<o.away&&(o={bin:r,away:i})}return o}var qi=.3;function ff(e,{x:t},n){let o=[[]];return e.high.forEach((r,i)=>{if((r===null||e.alone[i])&&o.push([]),r===null)return;let s=t((e.first[i]+e.last[i])/2);o[o.length-1].push([s,n(e.low[i]??r),n(r)]),e.alone[i]&&o.push([])}),o.filter(r=>r.length)}function La(e,t,n){let{pen:o,height:r}=e;o.save(),o.strokeStyle=o.fillStyle=t.colour,o.lineJoin="round",o.lineWidth=t.shape?1:1.4;for(let i of t.traces){let s=i.faded?qi:1,c=e.x(i.last.at(-1)??0)-e.x(i.first[0])>12*(i.first.length-1);for(let f of ff(i,e,n)){let d=f.length===1;if(t.shape==="stems"){o.globalAlpha=.3*s;for(let[m,,b]of f)o.fillRect(m-.5,b,1,r-b)}else d?(o.globalAlpha=.6*s,o.fillRect(f[0][0]-.7,f[0][2],1.4,f[0][1]-f[0][2])):df(o,f,t,s);if(o.globalAlpha=s,d||c||t.shape==="stems"){o.beginPath();for(let[m,...b]of f)for(let g of b)o.moveTo(m,g),o.arc(m,g,2.2,0,2*Math.PI);o.fill()}}}o.restore()}function df(e,t,n,o){let[r,i,s]=[new Path2D,new Path2D,new Path2D];for(let[l,c,f]of t)r.lineTo(l,c),i.lineTo(l,f),s.lineTo(l,f);for(let[l,c]of[...t].reverse())s.lineTo(l,c);e.globalAlpha=o*(n.shape==="band"?.14:.4),e.fill(s),e.globalAlpha=o*(n.shape==="band"?.65:1),e.setLineDash(n.dash??[]),t.some(([,l,c])=>l!==c)&&(e.lineWidth=1,e.stroke(r)),e.stroke(i)}var mf="uplot",hf="u-hz",gf="u-vt",bf="u-title",_f="u-wrap",yf="u-under",xf="u-over",vf="u-axis",Kn="u-off",wf="u-select",kf="u-cursor-x",Sf="u-cursor-y",Mf="u-cursor-pt",Tf="u-legend",Cf="u-live",Pf="u-inline",Ef="u-series",Af="u-marker",$a="u-label",Rf="u-value",Jo="width",Zo="height";var Oa="bottom",yo="left",Ji="right",ds="#000",Da=ds+"0",Zi="mousemove",Na="mousedown",Qi="mouseup",za="mouseenter",Fa="mouseleave",Ha="dblclick",Lf="resize",$f="scroll",Ia="change",Wr="dppxchange",ms="--",To=typeof window<"u",os=To?document:null,vo=To?window:null,Of=To?navigator:null,me,zr;function rs(){let e=devicePixelRatio;me!=e&&(me=e,zr&&ss(Ia,zr,rs),zr=matchMedia(`(min-resolution: ${me-.001}dppx) and (max-resolution: ${me+.001}dppx)`),Yn(Ia,zr,rs),vo.dispatchEvent(new CustomEvent(Wr)))}function vt(e,t){if(t!=null){let n=e.classList;!n.contains(t)&&n.add(t)}}function is(e,t){let n=e.classList;n.contains(t)&&n.remove(t)}function Ce(e,t,n){e.style[t]=n+"px"}function Vt(e,t,n,o){let r=os.createElement(e);return t!=null&&vt(r,t),n?.insertBefore(r,o),r}function Lt(e,t){return Vt("div",e,t)}var Wa=new WeakMap;function en(e,t,n,o,r){let i="translate("+t+"px,"+n+"px)",s=Wa.get(e);i!=s&&(e.style.transform=i,Wa.set(e,i),t<0||n<0||t>o||n>r?vt(e,Kn):is(e,Kn))}var Va=new WeakMap;function Ga(e,t,n){let o=t+n,r=Va.get(e);o!=r&&(Va.set(e,o),e.style.background=t,e.style.borderColor=n)}var Ba=new WeakMap;function ja(e,t,n,o){let r=t+""+n,i=Ba.get(e);r!=i&&(Ba.set(e,r),e.style.height=n+"px",e.style.width=t+"px",e.style.marginLeft=o?-t/2+"px":0,e.style.marginTop=o?-n/2+"px":0)}var hs={passive:!0},Df={...hs,capture:!0};function Yn(e,t,n,o){t.addEventListener(e,n,o?Df:hs)}function ss(e,t,n,o){t.removeEventListener(e,n,hs)}To&&rs();function Gt(e,t,n,o){let r;n=n||0,o=o||t.length-1;let i=o<=2147483647;for(;o-n>1;)r=i?n+o>>1:wt((n+o)/2),t[r]<e?n=r:o=r;return e-t[n]<=t[o]-e?n:o}function yc(e){return(n,o,r)=>{let i=-1,s=-1;for(let l=o;l<=r;l++)if(e(n[l])){i=l;break}for(let l=r;l>=o;l--)if(e(n[l])){s=l;break}return[i,s]}}var xc=e=>e!=null,vc=e=>e!=null&&e>0,Br=yc(xc),Nf=yc(vc);function zf(e,t,n,o=0,r=!1){let i=r?Nf:Br,s=r?vc:xc;[t,n]=i(e,t,n);let l=e[t],c=e[t];if(t>-1)if(o==1)l=e[t],c=e[n];else if(o==-1)l=e[n],c=e[t];else for(let f=t;f<=n;f++){let d=e[f];s(d)&&(d<l?l=d:d>c&&(c=d))}return[l??ve,c??-ve]}function jr(e,t,n,o){let r=Ya(e),i=Ya(t);e==t&&(r==-1?(e*=n,t/=n):(e/=n,t*=n));let s=n==10?sn:wc,l=r==1?wt:$t,c=i==1?$t:wt,f=l(s(Ve(e))),d=c(s(Ve(t))),m=wo(n,f),b=wo(n,d);return n==10&&(f<0&&(m=we(m,-f)),d<0&&(b=we(b,-d))),o||n==2?(e=m*r,t=b*i):(e=Tc(e,m),t=Ur(t,b)),[e,t]}function gs(e,t,n,o){let r=jr(e,t,n,o);return e==0&&(r[0]=0),t==0&&(r[1]=0),r}var bs=.1,Ua={mode:3,pad:bs},Xo={pad:0,soft:null,mode:0},Ff={min:Xo,max:Xo};function Vr(e,t,n,o){return Kr(n)?Ka(e,t,n):(Xo.pad=n,Xo.soft=o?0:null,Xo.mode=o?3:0,Ka(e,t,Ff))}function ue(e,t){return e??t}function Hf(e,t,n){for(t=ue(t,0),n=ue(n,e.length-1);t<=n;){if(e[t]!=null)return!0;t++}return!1}function Ka(e,t,n){let o=n.min,r=n.max,i=ue(o.pad,0),s=ue(r.pad,0),l=ue(o.hard,-ve),c=ue(r.hard,ve),f=ue(o.soft,ve),d=ue(r.soft,-ve),m=ue(o.mode,0),b=ue(r.mode,0),g=t-e,x=sn(g),C=ut(Ve(e),Ve(t)),M=sn(C),S=Ve(M-x);(g<1e-24||S>10)&&(g=0,(e==0||t==0)&&(g=1e-24,m==2&&f!=ve&&(i=0),b==2&&d!=-ve&&(s=0)));let k=g||C||1e3,T=sn(k),v=wo(10,wt(T)),N=k*(g==0?e==0?.1:1:i),E=we(Tc(e-N,v/10),24),D=e>=f&&(m==1||m==3&&E<=f||m==2&&E>=f)?f:ve,$=ut(l,E<D&&e>=D?D:Bt(D,E)),z=k*(g==0?t==0?.1:1:s),F=we(Ur(t+z,v/10),24),R=t<=d&&(b==1||b==3&&F>=d||b==2&&F<=d)?d:-ve,G=Bt(c,F>R&&t<=R?R:ut(R,F));return $==G&&$==0&&(G=100),[$,G]}var If=new Intl.NumberFormat(To?Of.language:"en-US"),_s=e=>If.format(e),kt=Math,Ir=kt.PI,Ve=kt.abs,wt=kt.floor,We=kt.round,$t=kt.ceil,Bt=kt.min,ut=kt.max,wo=kt.pow,Ya=kt.sign,sn=kt.log10,wc=kt.log2,Wf=(e,t=1)=>kt.sinh(e)*t,Xi=(e,t=1)=>kt.asinh(e/t),ve=1/0;function qa(e){return(sn((e^e>>31)-(e>>31))|0)+1}function ls(e,t,n){return Bt(ut(e,t),n)}function kc(e){return typeof e=="function"}function le(e){return kc(e)?e:()=>e}var Vf=()=>{},Sc=e=>e,Mc=(e,t)=>t,Gf=e=>null,Ja=e=>!0,Za=(e,t)=>e==t,Bf=/\.\d*?(?=9{6,}|0{6,})/gm,qn=e=>{if(Pc(e)||wn.has(e))return e;let t=`${e}`,n=t.match(Bf);if(n==null)return e;let o=n[0].length-1;if(t.indexOf("e-")!=-1){let[r,i]=t.split("e");return+`${qn(r)}e${i}`}return we(e,o)};function jn(e,t){return qn(we(qn(e/t))*t)}function Ur(e,t){return qn($t(qn(e/t))*t)}function Tc(e,t){return qn(wt(qn(e/t))*t)}function we(e,t=0){if(Pc(e))return e;let n=10**t,o=e*n*(1+Number.EPSILON);return We(o)/n}var wn=new Map;function Cc(e){return((""+e).split(".")[1]||"").length}function tr(e,t,n,o){let r=[],i=o.map(Cc);for(let s=t;s<n;s++){let l=Ve(s),c=we(wo(e,s),l);for(let f=0;f<o.length;f++){let d=e==10?+`${o[f]}e${s}`:o[f]*c,m=(s>=0?0:l)+(s>=i[f]?0:i[f]),b=e==10?d:we(d,m);r.push(b),wn.set(b,m)}}return r}var er={},ys=[],ko=[null,null],vn=Array.isArray,Pc=Number.isInteger,jf=e=>e===void 0;function Qa(e){return typeof e=="string"}function Kr(e){let t=!1;if(e!=null){let n=e.constructor;t=n==null||n==Object}return t}function Uf(e){return e!=null&&typeof e=="object"}var Kf=Object.getPrototypeOf(Uint8Array),Ec="__proto__";function So(e,t=Kr){let n;if(vn(e)){let o=e.find(r=>r!=null);if(vn(o)||t(o)){n=Array(e.length);for(let r=0;r<e.length;r++)n[r]=So(e[r],t)}else n=e.slice()}else if(e instanceof Kf)n=e.slice();else if(t(e)){n={};for(let o in e)o!=Ec&&(n[o]=So(e[o],t))}else n=e;return n}function He(e){let t=arguments;for(let n=1;n<t.length;n++){let o=t[n];for(let r in o)r!=Ec&&(Kr(e[r])?He(e[r],So(o[r])):e[r]=So(o[r]))}return e}var Yf=0,qf=1,Jf=2;function Zf(e,t,n){for(let o=0,r,i=-1;o<t.length;o++){let s=t[o];if(s>i){for(r=s-1;r>=0&&e[r]==null;)e[r--]=null;for(r=s+1;r<n&&e[r]==null;)e[i=r++]=null}}}function Qf(e,t){if(td(e)){let s=e[0].slice();for(let l=1;l<e.length;l++)s.push(...e[l].slice(1));return nd(s[0])||(s=ed(s)),s}let n=new Set;for(let s=0;s<e.length;s++){let c=e[s][0],f=c.length;for(let d=0;d<f;d++)n.add(c[d])}let o=[Array.from(n).sort((s,l)=>s-l)],r=o[0].length,i=new Map;for(let s=0;s<r;s++)i.set(o[0][s],s);for(let s=0;s<e.length;s++){let l=e[s],c=l[0];for(let f=1;f<l.length;f++){let d=l[f],m=Array(r).fill(void 0),b=t?t[s][f]:qf,g=[];for(let x=0;x<d.length;x++){let C=d[x],M=i.get(c[x]);C===null?b!=Yf&&(m[M]=C,b==Jf&&g.push(M)):m[M]=C}Zf(m,g,r),o.push(m)}}return o}var Xf=typeof queueMicrotask>"u"?e=>Promise.resolve().then(e):queueMicrotask;function ed(e){let t=e[0],n=t.length,o=Array(n);for(let i=0;i<o.length;i++)o[i]=i;o.sort((i,s)=>t[i]-t[s]);let r=[];for(let i=0;i<e.length;i++){let s=e[i],l=Array(n);for(let c=0;c<n;c++)l[c]=s[o[c]];r.push(l)}return r}function td(e){let t=e[0][0],n=t.length;for(let o=1;o<e.length;o++){let r=e[o][0];if(r.length!=n)return!1;if(r!=t){for(let i=0;i<n;i++)if(r[i]!=t[i])return!1}}return!0}function nd(e,t=100){let n=e.length;if(n<=1)return!0;let o=0,r=n-1;for(;o<=r&&e[o]==null;)o++;for(;r>=o&&e[r]==null;)r--;if(r<=o)return!0;let i=ut(1,wt((r-o+1)/t));for(let s=e[o],l=o+i;l<=r;l+=i){let c=e[l];if(c!=null){if(c<=s)return!1;s=c}}return!0}var Ac=["January","February","March","April","May","June","July","August","September","October","November","December"],Rc=["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"];function Lc(e){return e.slice(0,3)}var od=Rc.map(Lc),rd=Ac.map(Lc),id={MMMM:Ac,MMM:rd,WWWW:Rc,WWW:od};function qo(e){return(e<10?"0":"")+e}function sd(e){return(e<10?"00":e<100?"0":"")+e}var ld={YYYY:e=>e.getFullYear(),YY:e=>(e.getFullYear()+"").slice(2),MMMM:(e,t)=>t.MMMM[e.getMonth()],MMM:(e,t)=>t.MMM[e.getMonth()],MM:e=>qo(e.getMonth()+1),M:e=>e.getMonth()+1,DD:e=>qo(e.getDate()),D:e=>e.getDate(),WWWW:(e,t)=>t.WWWW[e.getDay()],WWW:(e,t)=>t.WWW[e.getDay()],HH:e=>qo(e.getHours()),H:e=>e.getHours(),h:e=>{let t=e.getHours();return t==0?12:t>12?t-12:t},AA:e=>e.getHours()>=12?"PM":"AM",aa:e=>e.getHours()>=12?"pm":"am",a:e=>e.getHours()>=12?"p":"a",mm:e=>qo(e.getMinutes()),m:e=>e.getMinutes(),ss:e=>qo(e.getSeconds()),s:e=>e.getSeconds(),fff:e=>sd(e.getMilliseconds())};function xs(e,t){t=t||id;let n=[],o=/\{([a-z]+)\}|[^{]+/gi,r;for(;r=o.exec(e);)n.push(r[0][0]=="{"?ld[r[1]]:r[0]);return i=>{let s="";for(let l=0;l<n.length;l++)s+=typeof n[l]=="string"?n[l]:n[l](i,t);return s}}var ad=new Intl.DateTimeFormat().resolvedOptions().timeZone;function cd(e,t){let n;return t=="UTC"||t=="Etc/UTC"?n=new Date(+e+e.getTimezoneOffset()*6e4):t==ad?n=e:(n=new Date(e.toLocaleString("en-US",{timeZone:t})),n.setMilliseconds(e.getMilliseconds())),n}var $c=e=>e%1==0,Gr=[1,2,2.5,5],ud=tr(10,-32,0,Gr),Oc=tr(10,0,32,Gr),pd=Oc.filter($c),Un=ud.concat(Oc),vs=`
`,Dc="{YYYY}",Xa=vs+Dc,Nc="{M}/{D}",Qo=vs+Nc,Fr=Qo+"/{YY}",zc="{aa}",fd="{h}:{mm}",xo=fd+zc,ec=vs+xo,tc=":{ss}",ge=null;function Fc(e){let t=e*1e3,n=t*60,o=n*60,r=o*24,i=r*30,s=r*365,c=(e==1?tr(10,0,3,Gr).filter($c):tr(10,-3,0,Gr)).concat([t,t*5,t*10,t*15,t*30,n,n*5,n*10,n*15,n*30,o,o*2,o*3,o*4,o*6,o*8,o*12,r,r*2,r*3,r*4,r*5,r*6,r*7,r*8,r*9,r*10,r*15,i,i*2,i*3,i*4,i*6,s,s*2,s*5,s*10,s*25,s*50,s*100]),f=[[s,Dc,ge,ge,ge,ge,ge,ge,1],[r*28,"{MMM}",Xa,ge,ge,ge,ge,ge,1],[r,Nc,Xa,ge,ge,ge,ge,ge,1],[o,"{h}"+zc,Fr,ge,Qo,ge,ge,ge,1],[n,xo,Fr,ge,Qo,ge,ge,ge,1],[t,tc,Fr+" "+xo,ge,Qo+" "+xo,ge,ec,ge,1],[e,tc+".{fff}",Fr+" "+xo,ge,Qo+" "+xo,ge,ec,ge,1]];function d(m){return(b,g,x,C,M,S)=>{let k=[],T=M>=s,v=M>=i&&M<s,N=m(x),E=we(N*e,3),D=es(N.getFullYear(),T?0:N.getMonth(),v||T?1:N.getDate()),$=we(D*e,3);if(v||T){let z=v?M/i:0,F=T?M/s:0,R=E==$?E:we(es(D.getFullYear()+F,D.getMonth()+z,1)*e,3),G=new Date(We(R/e)),A=G.getFullYear(),U=G.getMonth();for(let H=0;R<=C;H++){let J=es(A+F*H,U+z*H,1),V=J-m(we(J*e,3));R=we((+J+V)*e,3),R<=C&&k.push(R)}}else{let z=M>=r?r:M,F=wt(x)-wt(E),R=$+F+Ur(E-$,z);k.push(R);let G=m(R),A=G.getHours()+G.getMinutes()/n+G.getSeconds()/o,U=M/o,H=b.axes[g]._space,J=S/H;for(;R=we(R+M,e==1?0:3),!(R>C);)if(U>1){let V=wt(we(A+U,6))%24,ne=m(R).getHours()-V;ne>1&&(ne=-1),R-=ne*o,A=(A+U)%24;let he=k[k.length-1];we((R-he)/M,3)*J>=.7&&k.push(R)}else k.push(R)}return k}}return[c,f,d]}var[dd,md,hd]=Fc(1),[gd,bd,_d]=Fc(.001);tr(2,-53,53,[1]);function nc(e,t){return e.map(n=>n.map((o,r)=>r==0||r==8||o==null?o:t(r==1||n[8]==0?o:n[1]+o)))}function oc(e,t){return(n,o,r,i,s)=>{let l=t.find(x=>s>=x[0])||t[t.length-1],c,f,d,m,b,g;return o.map(x=>{let C=e(x),M=C.getFullYear(),S=C.getMonth(),k=C.getDate(),T=C.getHours(),v=C.getMinutes(),N=C.getSeconds(),E=M!=c&&l[2]||S!=f&&l[3]||k!=d&&l[4]||T!=m&&l[5]||v!=b&&l[6]||N!=g&&l[7]||l[1];return c=M,f=S,d=k,m=T,b=v,g=N,E(C)})}}function yd(e,t){let n=xs(t);return(o,r,i,s,l)=>r.map(c=>n(e(c)))}function es(e,t,n){return new Date(e,t,n)}function rc(e,t){return t(e)}var xd="{YYYY}-{MM}-{DD} {h}:{mm}{aa}";function ic(e,t){return(n,o,r,i)=>i==null?ms:t(e(o))}function vd(e,t){let n=e.series[t];return n.width?n.stroke(e,t):n.points.width?n.points.stroke(e,t):null}function wd(e,t){return e.series[t].fill(e,t)}var kd={show:!0,live:!0,isolate:!1,mount:Vf,markers:{show:!0,width:2,stroke:vd,fill:wd,dash:"solid"},idx:null,idxs:null,values:[]};function Sd(e,t){let n=e.cursor.points,o=Lt(),r=n.size(e,t);Ce(o,Jo,r),Ce(o,Zo,r);let i=r/-2;Ce(o,"marginLeft",i),Ce(o,"marginTop",i);let s=n.width(e,t,r);return s&&Ce(o,"borderWidth",s),o}function Md(e,t){let n=e.series[t].points;return n._fill||n._stroke}function Td(e,t){let n=e.series[t].points;return n._stroke||n._fill}function Cd(e,t){return e.series[t].points.size}var ts=[0,0];function Pd(e,t,n){return ts[0]=t,ts[1]=n,ts}function Hr(e,t,n,o=!0){return r=>{r.button==0&&(!o||r.target==t)&&n(r)}}function ns(e,t,n,o=!0){return r=>{(!o||r.target==t)&&n(r)}}var Ed={show:!0,x:!0,y:!0,lock:!1,move:Pd,points:{one:!1,show:Sd,size:Cd,width:0,stroke:Td,fill:Md},bind:{mousedown:Hr,mouseup:Hr,click:Hr,dblclick:Hr,mousemove:ns,mouseleave:ns,mouseenter:ns},drag:{setScale:!0,x:!0,y:!1,dist:0,uni:null,click:(e,t)=>{t.stopPropagation(),t.stopImmediatePropagation()},_x:!1,_y:!1},focus:{dist:(e,t,n,o,r)=>o-r,prox:-1,bias:0},hover:{skip:[void 0],prox:null,bias:0},left:-10,top:-10,idx:null,dataIdx:null,idxs:null,event:null},Hc={show:!0,stroke:"rgba(0,0,0,0.07)",width:2},ws=He({},Hc,{filter:Mc}),Ic=He({},ws,{size:10}),Wc=He({},Hc,{show:!1}),ks='12px system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"',Vc="bold "+ks,Gc=1.5,sc={show:!0,scale:"x",stroke:ds,space:50,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Vc,side:2,grid:ws,ticks:Ic,border:Wc,font:ks,lineGap:Gc,rotate:0},Ad="Value",Rd="Time",lc={show:!0,scale:"x",auto:!1,sorted:1,min:ve,max:-ve,idxs:[]};function Ld(e,t,n,o,r){return t.map(i=>i==null?"":_s(i))}function $d(e,t,n,o,r,i,s){let l=[],c=wn.get(r)||0;n=s?n:we(Ur(n,r),c);for(let f=n;f<=o;f=we(f+r,c))l.push(Object.is(f,-0)?0:f);return l}function as(e,t,n,o,r,i,s){let l=[],c=e.scales[e.axes[t].scale].log,f=c==10?sn:wc,d=wt(f(n));r=wo(c,d),c==10&&(r=Un[Gt(r,Un)]);let m=n,b=r*c;c==10&&(b=Un[Gt(b,Un)]);do l.push(m),m=m+r,c==10&&!wn.has(m)&&(m=we(m,wn.get(r))),m>=b&&(r=m,b=r*c,c==10&&(b=Un[Gt(b,Un)]));while(m<=o);return l}function Od(e,t,n,o,r,i,s){let c=e.scales[e.axes[t].scale].asinh,f=o>c?as(e,t,ut(c,n),o,r):[c],d=o>=0&&n<=0?[0]:[];return(n<-c?as(e,t,ut(c,-o),-n,r):[c]).reverse().map(b=>-b).concat(d,f)}var Bc=/./,Dd=/[12357]/,Nd=/[125]/,ac=/1/,cs=(e,t,n,o)=>e.map((r,i)=>t==4&&r==0||i%o==0&&n.test(r.toExponential()[r<0?1:0])?r:null);function zd(e,t,n,o,r){let i=e.axes[n],s=i.scale,l=e.scales[s],c=e.valToPos,f=i._space,d=c(10,s),m=c(9,s)-d>=f?Bc:c(7,s)-d>=f?Dd:c(5,s)-d>=f?Nd:ac;if(m==ac){let b=Ve(c(1,s)-d);if(b<f)return cs(t.slice().reverse(),l.distr,m,$t(f/b)).reverse()}return cs(t,l.distr,m,1)}function Fd(e,t,n,o,r){let i=e.axes[n],s=i.scale,l=i._space,c=e.valToPos,f=Ve(c(1,s)-c(2,s));return f<l?cs(t.slice().reverse(),3,Bc,$t(l/f)).reverse():t}function Hd(e,t,n,o){return o==null?ms:t==null?"":_s(t)}var cc={show:!0,scale:"y",stroke:ds,space:30,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Vc,side:3,grid:ws,ticks:Ic,border:Wc,font:ks,lineGap:Gc,rotate:0};function Id(e,t){let n=3+(e||1)*2;return we(n*t,3)}function Wd(e,t){let{scale:n,idxs:o}=e.series[0],r=e._data[0],i=e.valToPos(r[o[0]],n,!0),s=e.valToPos(r[o[1]],n,!0),l=Ve(s-i),c=e.series[t],f=l/(c.points.space*me);return o[1]-o[0]<=f}var uc={scale:null,auto:!0,sorted:0,min:ve,max:-ve},jc=(e,t,n,o,r)=>r,pc={show:!0,auto:!0,sorted:0,gaps:jc,alpha:1,facets:[He({},uc,{scale:"x"}),He({},uc,{scale:"y"})]},fc={scale:"y",auto:!0,sorted:0,show:!0,spanGaps:!1,gaps:jc,alpha:1,points:{show:Wd,filter:null},values:null,min:ve,max:-ve,idxs:[],path:null,clip:null};function Vd(e,t,n,o,r){return n/10}var Uc={time:!0,auto:!0,distr:1,log:10,asinh:1,min:null,max:null,dir:1,ori:0},Gd=He({},Uc,{time:!1,ori:1}),dc={};function Kc(e,t){let n=dc[e];return n||(n={key:e,plots:[],sub(o){n.plots.push(o)},unsub(o){n.plots=n.plots.filter(r=>r!=o)},pub(o,r,i,s,l,c,f){for(let d=0;d<n.plots.length;d++)n.plots[d]!=r&&n.plots[d].pub(o,r,i,s,l,c,f)}},e!=null&&(dc[e]=n)),n}var Mo=1,us=2;function Jn(e,t,n){let o=e.mode,r=e.series[t],i=o==2?e._data[t]:e._data,s=e.scales,l=e.bbox,c=i[0],f=o==2?i[1]:i[t],d=o==2?s[r.facets[0].scale]:s[e.series[0].scale],m=o==2?s[r.facets[1].scale]:s[r.scale],b=l.left,g=l.top,x=l.width,C=l.height,M=e.valToPosH,S=e.valToPosV;return d.ori==0?n(r,c,f,d,m,M,S,b,g,x,C,qr,Co,Zr,qc,Zc):n(r,c,f,d,m,S,M,g,b,C,x,Jr,Po,Ts,Jc,Qc)}function Ss(e,t){let n=0,o=0,r=ue(e.bands,ys);for(let i=0;i<r.length;i++){let s=r[i];s.series[0]==t?n=s.dir:s.series[1]==t&&(s.dir==1?o|=1:o|=2)}return[n,o==1?-1:o==2?1:o==3?2:0]}function Bd(e,t,n,o,r){let i=e.mode,s=e.series[t],l=i==2?s.facets[1].scale:s.scale,c=e.scales[l];return r==-1?c.min:r==1?c.max:c.distr==3?c.dir==1?c.min:c.max:0}function ln(e,t,n,o,r,i){return Jn(e,t,(s,l,c,f,d,m,b,g,x,C,M)=>{let S=s.pxRound,k=f.dir*(f.ori==0?1:-1),T=f.ori==0?Co:Po,v,N;k==1?(v=n,N=o):(v=o,N=n);let E=S(m(l[v],f,C,g)),D=S(b(c[v],d,M,x)),$=S(m(l[N],f,C,g)),z=S(b(i==1?d.max:d.min,d,M,x)),F=new Path2D(r);return T(F,$,z),T(F,E,z),T(F,E,D),F})}function Yr(e,t,n,o,r,i){let s=null;if(e.length>0){s=new Path2D;let l=t==0?Zr:Ts,c=n;for(let m=0;m<e.length;m++){let b=e[m];if(b[1]>b[0]){let g=b[0]-c;g>0&&l(s,c,o,g,o+i),c=b[1]}}let f=n+r-c,d=10;f>0&&l(s,c,o-d/2,f,o+i+d)}return s}function jd(e,t,n){let o=e[e.length-1];o&&o[0]==t?o[1]=n:e.push([t,n])}function Ms(e,t,n,o,r,i,s){let l=[],c=e.length;for(let f=r==1?n:o;f>=n&&f<=o;f+=r)if(t[f]===null){let m=f,b=f;if(r==1)for(;++f<=o&&t[f]===null;)b=f;else for(;--f>=n&&t[f]===null;)b=f;let g=i(e[m]),x=b==m?g:i(e[b]),C=m-r;g=s<=0&&C>=0&&C<c?i(e[C]):g;let S=b+r;x=s>=0&&S>=0&&S<c?i(e[S]):x,x>=g&&l.push([g,x])}return l}function mc(e){return e==0?Sc:e==1?We:t=>jn(t,e)}function Yc(e){let t=e==0?qr:Jr,n=e==0?(r,i,s,l,c,f)=>{r.arcTo(i,s,l,c,f)}:(r,i,s,l,c,f)=>{r.arcTo(s,i,c,l,f)},o=e==0?(r,i,s,l,c)=>{r.rect(i,s,l,c)}:(r,i,s,l,c)=>{r.rect(s,i,c,l)};return(r,i,s,l,c,f=0,d=0)=>{f==0&&d==0?o(r,i,s,l,c):(f=Bt(f,l/2,c/2),d=Bt(d,l/2,c/2),t(r,i+f,s),n(r,i+l,s,i+l,s+c,f),n(r,i+l,s+c,i,s+c,d),n(r,i,s+c,i,s,d),n(r,i,s,i+l,s,f),r.closePath())}}var qr=(e,t,n)=>{e.moveTo(t,n)},Jr=(e,t,n)=>{e.moveTo(n,t)},Co=(e,t,n)=>{e.lineTo(t,n)},Po=(e,t,n)=>{e.lineTo(n,t)},Zr=Yc(0),Ts=Yc(1),qc=(e,t,n,o,r,i)=>{e.arc(t,n,o,r,i)},Jc=(e,t,n,o,r,i)=>{e.arc(n,t,o,r,i)},Zc=(e,t,n,o,r,i,s)=>{e.bezierCurveTo(t,n,o,r,i,s)},Qc=(e,t,n,o,r,i,s)=>{e.bezierCurveTo(n,t,r,o,s,i)};function Xc(e){return(t,n,o,r,i)=>Jn(t,n,(s,l,c,f,d,m,b,g,x,C,M)=>{let{pxRound:S,points:k}=s,T,v;f.ori==0?(T=qr,v=qc):(T=Jr,v=Jc);let N=we(k.width*me,3),E=(k.size-k.width)/2*me,D=we(E*2,3),$=new Path2D,z=new Path2D,{left:F,top:R,width:G,height:A}=t.bbox;Zr(z,F-D,R-D,G+D*2,A+D*2);let U=H=>{if(c[H]!=null){let J=S(m(l[H],f,C,g)),V=S(b(c[H],d,M,x));T($,J+E,V),v($,J,V,E,0,Ir*2)}};if(i)i.forEach(U);else for(let H=o;H<=r;H++)U(H);return{stroke:N>0?$:null,fill:$,clip:z,flags:Mo|us}})}function eu(e){return(t,n,o,r,i,s)=>{o!=r&&(i!=o&&s!=o&&e(t,n,o),i!=r&&s!=r&&e(t,n,r),e(t,n,s))}}var Ud=eu(Co),Kd=eu(Po);function tu(e){let t=ue(e?.alignGaps,0);return(n,o,r,i)=>Jn(n,o,(s,l,c,f,d,m,b,g,x,C,M)=>{[r,i]=Br(c,r,i);let S=s.pxRound,k=A=>S(m(A,f,C,g)),T=A=>S(b(A,d,M,x)),v,N;f.ori==0?(v=Co,N=Ud):(v=Po,N=Kd);let E=f.dir*(f.ori==0?1:-1),D={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Mo},$=D.stroke,z=!1;if(i-r>=C*4){let A=Y=>n.posToVal(Y,f.key,!0),U=null,H=null,J,V,oe,te=k(l[E==1?r:i]),ne=k(l[r]),he=k(l[i]),re=A(E==1?ne+1:he-1);for(let Y=E==1?r:i;Y>=r&&Y<=i;Y+=E){let Oe=l[Y],_e=(E==1?Oe<re:Oe>re)?te:k(Oe),ae=c[Y];_e==te?ae!=null?(V=ae,U==null?(v($,_e,T(V)),J=U=H=V):V<U?U=V:V>H&&(H=V)):ae===null&&(z=!0):(U!=null&&N($,te,T(U),T(H),T(J),T(V)),ae!=null?(V=ae,v($,_e,T(V)),U=H=J=V):(U=H=null,ae===null&&(z=!0)),te=_e,re=A(te+E))}U!=null&&U!=H&&oe!=te&&N($,te,T(U),T(H),T(J),T(V))}else for(let A=E==1?r:i;A>=r&&A<=i;A+=E){let U=c[A];U===null?z=!0:U!=null&&v($,k(l[A]),T(U))}let[R,G]=Ss(n,o);if(s.fill!=null||R!=0){let A=D.fill=new Path2D($),U=s.fillTo(n,o,s.min,s.max,R),H=T(U),J=k(l[r]),V=k(l[i]);E==-1&&([V,J]=[J,V]),v(A,V,H),v(A,J,H)}if(!s.spanGaps){let A=[];z&&A.push(...Ms(l,c,r,i,E,k,t)),D.gaps=A=s.gaps(n,o,r,i,A),D.clip=Yr(A,f.ori,g,x,C,M)}return G!=0&&(D.band=G==2?[ln(n,o,r,i,$,-1),ln(n,o,r,i,$,1)]:ln(n,o,r,i,$,G)),D})}function Yd(e){let t=ue(e.align,1),n=ue(e.ascDesc,!1),o=ue(e.alignGaps,0),r=ue(e.extend,!1);return(i,s,l,c)=>Jn(i,s,(f,d,m,b,g,x,C,M,S,k,T)=>{[l,c]=Br(m,l,c);let v=f.pxRound,{left:N,width:E}=i.bbox,D=ne=>v(x(ne,b,k,M)),$=ne=>v(C(ne,g,T,S)),z=b.ori==0?Co:Po,F={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Mo},R=F.stroke,G=b.dir*(b.ori==0?1:-1),A=$(m[G==1?l:c]),U=D(d[G==1?l:c]),H=U,J=U;r&&t==-1&&(J=N,z(R,J,A)),z(R,U,A);for(let ne=G==1?l:c;ne>=l&&ne<=c;ne+=G){let he=m[ne];if(he==null)continue;let re=D(d[ne]),Y=$(he);t==1?z(R,re,A):z(R,H,Y),z(R,re,Y),A=Y,H=re}let V=H;r&&t==1&&(V=N+E,z(R,V,A));let[oe,te]=Ss(i,s);if(f.fill!=null||oe!=0){let ne=F.fill=new Path2D(R),he=f.fillTo(i,s,f.min,f.max,oe),re=$(he);z(ne,V,re),z(ne,J,re)}if(!f.spanGaps){let ne=[];ne.push(...Ms(d,m,l,c,G,D,o));let he=f.width*me/2,re=n||t==1?he:-he,Y=n||t==-1?-he:he;ne.forEach(Oe=>{Oe[0]+=re,Oe[1]+=Y}),F.gaps=ne=f.gaps(i,s,l,c,ne),F.clip=Yr(ne,b.ori,M,S,k,T)}return te!=0&&(F.band=te==2?[ln(i,s,l,c,R,-1),ln(i,s,l,c,R,1)]:ln(i,s,l,c,R,te)),F})}function hc(e,t,n,o,r,i,s=ve){if(e.length>1){let l=null;for(let c=0,f=1/0;c<e.length;c++)if(t[c]!==void 0){if(l!=null){let d=Ve(e[c]-e[l]);d<f&&(f=d,s=Ve(n(e[c],o,r,i)-n(e[l],o,r,i)))}l=c}}return s}function qd(e){e=e||er;let t=ue(e.size,[.6,ve,1]),n=e.align||0,o=e.gap||0,r=e.radius;r=r==null?[0,0]:typeof r=="number"?[r,0]:r;let i=le(r),s=1-t[0],l=ue(t[1],ve),c=ue(t[2],1),f=ue(e.disp,er),d=ue(e.each,g=>{}),{fill:m,stroke:b}=f;return(g,x,C,M)=>Jn(g,x,(S,k,T,v,N,E,D,$,z,F,R)=>{let G=S.pxRound,A=n,U=o*me,H=l*me,J=c*me,V,oe;v.ori==0?[V,oe]=i(g,x):[oe,V]=i(g,x);let te=v.dir*(v.ori==0?1:-1),ne=v.ori==0?Zr:Ts,he=v.ori==0?d:(B,ke,Ie,Qn,En,jt,An)=>{d(B,ke,Ie,En,Qn,An,jt)},re=ue(g.bands,ys).find(B=>B.series[0]==x),Y=re!=null?re.dir:0,Oe=S.fillTo(g,x,S.min,S.max,Y),Ge=G(D(Oe,N,R,z)),_e,ae,pt,K=F,Z=G(S.width*me),Ee=!1,Re=null,Ne=null,Mt=null,Ot=null;m!=null&&(Z==0||b!=null)&&(Ee=!0,Re=m.values(g,x,C,M),Ne=new Map,new Set(Re).forEach(B=>{B!=null&&Ne.set(B,new Path2D)}),Z>0&&(Mt=b.values(g,x,C,M),Ot=new Map,new Set(Mt).forEach(B=>{B!=null&&Ot.set(B,new Path2D)})));let{x0:nn,size:Tn}=f;if(nn!=null&&Tn!=null){A=1,k=nn.values(g,x,C,M),nn.unit==2&&(k=k.map(Ie=>g.posToVal($+Ie*F,v.key,!0)));let B=Tn.values(g,x,C,M);Tn.unit==2?ae=B[0]*F:ae=E(B[0],v,F,$)-E(0,v,F,$),K=hc(k,T,E,v,F,$,K),pt=K-ae+U}else K=hc(k,T,E,v,F,$,K),pt=K*s+U,ae=K-pt;pt<1&&(pt=0),Z>=ae/2&&(Z=0),pt<5&&(G=Sc);let Cn=pt>0,ft=K-pt-(Cn?Z:0);ae=G(ls(ft,J,H)),_e=(A==0?ae/2:A==te?0:ae)-A*te*((A==0?U/2:0)+(Cn?Z/2:0));let it={stroke:null,fill:null,clip:null,band:null,gaps:null,flags:0},Zn=Ee?null:new Path2D,on=null;if(re!=null)on=g.data[re.series[1]];else{let{y0:B,y1:ke}=f;B!=null&&ke!=null&&(T=ke.values(g,x,C,M),on=B.values(g,x,C,M))}let Pn=V*ae,ie=oe*ae;for(let B=te==1?C:M;B>=C&&B<=M;B+=te){let ke=T[B];if(ke==null)continue;if(on!=null){let dt=on[B]??0;if(ke-dt==0)continue;Ge=D(dt,N,R,z)}let Ie=v.distr!=2||f!=null?k[B]:B,Qn=E(Ie,v,F,$),En=D(ue(ke,Oe),N,R,z),jt=G(Qn-_e),An=G(ut(En,Ge)),ht=G(Bt(En,Ge)),Tt=An-ht;if(ke!=null){let dt=ke<0?ie:Pn,Dt=ke<0?Pn:ie;Ee?(Z>0&&Mt[B]!=null&&ne(Ot.get(Mt[B]),jt,ht+wt(Z/2),ae,ut(0,Tt-Z),dt,Dt),Re[B]!=null&&ne(Ne.get(Re[B]),jt,ht+wt(Z/2),ae,ut(0,Tt-Z),dt,Dt)):ne(Zn,jt,ht+wt(Z/2),ae,ut(0,Tt-Z),dt,Dt),he(g,x,B,jt-Z/2,ht,ae+Z,Tt)}}return Z>0?it.stroke=Ee?Ot:Zn:Ee||(it._fill=S.width==0?S._fill:S._stroke??S._fill,it.width=0),it.fill=Ee?Ne:Zn,it})}function Jd(e,t){let n=ue(t?.alignGaps,0);return(o,r,i,s)=>Jn(o,r,(l,c,f,d,m,b,g,x,C,M,S)=>{[i,s]=Br(f,i,s);let k=l.pxRound,T=V=>k(b(V,d,M,x)),v=V=>k(g(V,m,S,C)),N,E,D;d.ori==0?(N=qr,D=Co,E=Zc):(N=Jr,D=Po,E=Qc);let $=d.dir*(d.ori==0?1:-1),z=T(c[$==1?i:s]),F=z,R=[],G=[];for(let V=$==1?i:s;V>=i&&V<=s;V+=$)if(f[V]!=null){let te=c[V],ne=T(te);R.push(F=ne),G.push(v(f[V]))}let A={stroke:e(R,G,N,D,E,k),fill:null,clip:null,band:null,gaps:null,flags:Mo},U=A.stroke,[H,J]=Ss(o,r);if(l.fill!=null||H!=0){let V=A.fill=new Path2D(U),oe=l.fillTo(o,r,l.min,l.max,H),te=v(oe);D(V,F,te),D(V,z,te)}if(!l.spanGaps){let V=[];V.push(...Ms(c,f,i,s,$,T,n)),A.gaps=V=l.gaps(o,r,i,s,V),A.clip=Yr(V,d.ori,x,C,M,S)}return J!=0&&(A.band=J==2?[ln(o,r,i,s,U,-1),ln(o,r,i,s,U,1)]:ln(o,r,i,s,U,J)),A})}function Zd(e){return Jd(Qd,e)}function Qd(e,t,n,o,r,i){let s=e.length;if(s<2)return null;let l=new Path2D;if(n(l,e[0],t[0]),s==2)o(l,e[1],t[1]);else{let c=Array(s),f=Array(s-1),d=Array(s-1),m=Array(s-1);for(let b=0;b<s-1;b++)d[b]=t[b+1]-t[b],m[b]=e[b+1]-e[b],f[b]=d[b]/m[b];c[0]=f[0];for(let b=1;b<s-1;b++)f[b]===0||f[b-1]===0||f[b-1]>0!=f[b]>0?c[b]=0:(c[b]=3*(m[b-1]+m[b])/((2*m[b]+m[b-1])/f[b-1]+(m[b]+2*m[b-1])/f[b]),isFinite(c[b])||(c[b]=0));c[s-1]=f[s-2];for(let b=0;b<s-1;b++)r(l,e[b]+m[b]/3,t[b]+c[b]*m[b]/3,e[b+1]-m[b]/3,t[b+1]-c[b+1]*m[b]/3,e[b+1],t[b+1])}return l}var ps=new Set;function gc(){for(let e of ps)e.syncRect(!0)}To&&(Yn(Lf,vo,gc),Yn($f,vo,gc,!0),Yn(Wr,vo,()=>{Qe.pxRatio=me}));var Xd=tu(),em=Xc();function bc(e,t,n,o){return(o?[e[0],e[1]].concat(e.slice(2)):[e[0]].concat(e.slice(1))).map((i,s)=>fs(i,s,t,n))}function tm(e,t){return e.map((n,o)=>o==0?{}:He({},t,n))}function fs(e,t,n,o){return He({},t==0?n:o,e)}function nu(e,t,n){return t==null?ko:[t,n]}var nm=nu;function om(e,t,n){return t==null?ko:Vr(t,n,bs,!0)}function ou(e,t,n,o){return t==null?ko:jr(t,n,e.scales[o].log,!1)}var rm=ou;function ru(e,t,n,o){return t==null?ko:gs(t,n,e.scales[o].log,!1)}var im=ru;function sm(e,t,n,o,r){let i=ut(qa(e),qa(t)),s=t-e,l=Gt(r/o*s,n);do{let c=n[l],f=o*c/s;if(f>=r&&i+(c<5?wn.get(c):0)<=17)return[c,f]}while(++l<n.length);return[0,0]}function _c(e){let t,n;return e=e.replace(/(\d+)px/,(o,r)=>(t=We((n=+r)*me))+"px"),[e,t,n]}function lm(e){e.show&&[e.font,e.labelFont].forEach(t=>{let n=we(t[2]*me,1);t[0]=t[0].replace(/[0-9.]+px/,n+"px"),t[1]=n})}function Qe(e,t,n){let o={mode:ue(e.mode,1)},r=o.mode;function i(a,p,h,_){let y=p.valToPct(a);return _+h*(p.dir==-1?1-y:y)}function s(a,p,h,_){let y=p.valToPct(a);return _+h*(p.dir==-1?y:1-y)}function l(a,p,h,_){return p.ori==0?i(a,p,h,_):s(a,p,h,_)}o.valToPosH=i,o.valToPosV=s;let c=!1;o.status=0;let f=o.root=Lt(mf);if(e.id!=null&&(f.id=e.id),vt(f,e.class),e.title){let a=Lt(bf,f);a.textContent=e.title}let d=Vt("canvas"),m=o.ctx=d.getContext("2d"),b=Lt(_f,f);Yn("click",b,a=>{a.target===x&&(Se!=co||Pe!=uo)&&et.click(o,a)},!0);let g=o.under=Lt(yf,b);b.appendChild(d);let x=o.over=Lt(xf,b);e=So(e);let C=+ue(e.pxAlign,1),M=mc(C);(e.plugins||[]).forEach(a=>{a.opts&&(e=a.opts(o,e)||e)});let S=e.ms||.001,k=o.series=r==1?bc(e.series||[],lc,fc,!1):tm(e.series||[null],pc),T=o.axes=bc(e.axes||[],sc,cc,!0),v=o.scales={},N=o.bands=e.bands||[];N.forEach(a=>{a.fill=le(a.fill||null),a.dir=ue(a.dir,-1)});let E=r==2?k[1].facets[0].scale:k[0].scale,D={axes:vp,series:gp},$=(e.drawOrder||["axes","series"]).map(a=>D[a]);function z(a){let p=a.distr==3?h=>sn(h>0?h:a.clamp(o,h,a.min,a.max,a.key)):a.distr==4?h=>Xi(h,a.asinh):a.distr==100?h=>a.fwd(h):h=>h;return h=>{let _=p(h),{_min:y,_max:w}=a,P=w-y;return(_-y)/P}}function F(a){let p=v[a];if(p==null){let h=(e.scales||er)[a]||er;if(h.from!=null){F(h.from);let _=He({},v[h.from],h,{key:a});_.valToPct=z(_),v[a]=_}else{p=v[a]=He({},a==E?Uc:Gd,h),p.key=a;let _=p.time,y=p.range,w=vn(y);if((a!=E||r==2&&!_)&&(w&&(y[0]==null||y[1]==null)&&(y={min:y[0]==null?Ua:{mode:1,hard:y[0],soft:y[0]},max:y[1]==null?Ua:{mode:1,hard:y[1],soft:y[1]}},w=!1),!w&&Kr(y))){let P=y;y=(L,O,I)=>O==null?ko:Vr(O,I,P)}p.range=le(y||(_?nm:a==E?p.distr==3?rm:p.distr==4?im:nu:p.distr==3?ou:p.distr==4?ru:om)),p.auto=le(w?!1:p.auto),p.clamp=le(p.clamp||Vd),p._min=p._max=null,p.valToPct=z(p)}}}F("x"),F("y"),r==1&&k.forEach(a=>{F(a.scale)}),T.forEach(a=>{F(a.scale)});for(let a in e.scales)F(a);let R=v[E],G=R.distr,A,U;R.ori==0?(vt(f,hf),A=i,U=s):(vt(f,gf),A=s,U=i);let H={};for(let a in v){let p=v[a];(p.min!=null||p.max!=null)&&(H[a]={min:p.min,max:p.max},p.min=p.max=null)}let J=e.tzDate||(a=>new Date(We(a/S))),V=e.fmtDate||xs,oe=S==1?hd(J):_d(J),te=oc(J,nc(S==1?md:bd,V)),ne=ic(J,rc(xd,V)),he=[],re=o.legend=He({},kd,e.legend),Y=o.cursor=He({},Ed,{drag:{y:r==2}},e.cursor),Oe=re.show,Ge=Y.show,_e=re.markers;re.idxs=he,_e.width=le(_e.width),_e.dash=le(_e.dash),_e.stroke=le(_e.stroke),_e.fill=le(_e.fill);let ae,pt,K,Z=[],Ee=[],Re,Ne=!1,Mt={};if(re.live){let a=k[1]?k[1].values:null;Ne=a!=null,Re=Ne?a(o,1,0):{_:0};for(let p in Re)Mt[p]=ms}if(Oe)if(ae=Vt("table",Tf,f),K=Vt("tbody",null,ae),re.mount(o,ae),Ne){pt=Vt("thead",null,ae,K);let a=Vt("tr",null,pt);Vt("th",null,a);for(var Ot in Re)Vt("th",$a,a).textContent=Ot}else vt(ae,Pf),re.live&&vt(ae,Cf);let nn={show:!0},Tn={show:!1};function Cn(a,p){if(p==0&&(Ne||!re.live||r==2))return ko;let h=[],_=Vt("tr",Ef,K,K.childNodes[p]);vt(_,a.class),a.show||vt(_,Kn);let y=Vt("th",null,_);if(_e.show){let L=Lt(Af,y);if(p>0){let O=_e.width(o,p);O&&(L.style.border=O+"px "+_e.dash(o,p)+" "+_e.stroke(o,p)),L.style.background=_e.fill(o,p)}}let w=Lt($a,y);a.label instanceof HTMLElement?w.appendChild(a.label):w.textContent=a.label,p>0&&(_e.show||(w.style.color=a.width>0?_e.stroke(o,p):_e.fill(o,p)),it("click",y,L=>{if(Y._lock)return;Ln(L);let O=k.indexOf(a);if((L.ctrlKey||L.metaKey)!=re.isolate){let I=k.some((W,j)=>j>0&&j!=O&&W.show);k.forEach((W,j)=>{j>0&&Kt(j,I?j==O?nn:Tn:nn,!0,ze.setSeries)})}else Kt(O,{show:!a.show},!0,ze.setSeries)},!1),eo&&it(za,y,L=>{Y._lock||(Ln(L),Kt(k.indexOf(a),fo,!0,ze.setSeries))},!1));for(var P in Re){let L=Vt("td",Rf,_);L.textContent="--",h.push(L)}return[_,h]}let ft=new Map;function it(a,p,h,_=!0){let y=ft.get(p)||{},w=Y.bind[a](o,p,h,_);w&&(Yn(a,p,y[a]=w),ft.set(p,y))}function Zn(a,p,h){let _=ft.get(p)||{};for(let y in _)(a==null||y==a)&&(ss(y,p,_[y]),delete _[y]);a==null&&ft.delete(p)}let on=0,Pn=0,ie=0,B=0,ke=0,Ie=0,Qn=ke,En=Ie,jt=ie,An=B,ht=0,Tt=0,dt=0,Dt=0;o.bbox={};let ri=!1,sr=!1,Xn=!1,Rn=!1,lr=!1,Ct=!1;function ii(a,p,h){(h||a!=o.width||p!=o.height)&&Xs(a,p),io(!1),Xn=!0,sr=!0,so()}function Xs(a,p){o.width=on=ie=a,o.height=Pn=B=p,ke=Ie=0,cp(),up();let h=o.bbox;ht=h.left=jn(ke*me,.5),Tt=h.top=jn(Ie*me,.5),dt=h.width=jn(ie*me,.5),Dt=h.height=jn(B*me,.5)}let sp=3;function lp(){let a=!1,p=0;for(;!a;){p++;let h=yp(p),_=xp(p);a=p==sp||h&&_,a||(Xs(o.width,o.height),sr=!0)}}function ap({width:a,height:p}){ii(a,p)}o.setSize=ap;function cp(){let a=!1,p=!1,h=!1,_=!1;T.forEach((y,w)=>{if(y.show&&y._show){let{side:P,_size:L}=y,O=P%2,I=y.label!=null?y.labelSize:0,W=L+I;W>0&&(O?(ie-=W,P==3?(ke+=W,_=!0):h=!0):(B-=W,P==0?(Ie+=W,a=!0):p=!0))}}),$n[0]=a,$n[1]=h,$n[2]=p,$n[3]=_,ie-=an[1]+an[3],ke+=an[3],B-=an[2]+an[0],Ie+=an[0]}function up(){let a=ke+ie,p=Ie+B,h=ke,_=Ie;function y(w,P){switch(w){case 1:return a+=P,a-P;case 2:return p+=P,p-P;case 3:return h-=P,h+P;case 0:return _-=P,_+P}}T.forEach((w,P)=>{if(w.show&&w._show){let L=w.side;w._pos=y(L,w._size),w.label!=null&&(w._lpos=y(L,w.labelSize))}})}if(Y.dataIdx==null){let a=Y.hover,p=a.skip=new Set(a.skip??[]);p.add(void 0);let h=a.prox=le(a.prox),_=a.bias??=0;Y.dataIdx=(y,w,P,L)=>{if(w==0)return P;let O=P,I=h(y,w,P,L)??ve,W=I>=0&&I<ve,j=R.ori==0?ie:B,X=Y.left,pe=t[0],ce=t[w];if(p.has(ce[P])){O=null;let se=null,Q=null,q;if(_==0||_==-1)for(q=P;se==null&&q-- >0;)p.has(ce[q])||(se=q);if(_==0||_==1)for(q=P;Q==null&&q++<ce.length;)p.has(ce[q])||(Q=q);if(se!=null||Q!=null)if(W){let Te=se==null?-1/0:A(pe[se],R,j,0),Le=Q==null?1/0:A(pe[Q],R,j,0),qe=X-Te,be=Le-X;qe<=be?qe<=I&&(O=se):be<=I&&(O=Q)}else O=Q==null?se:se==null?Q:P-se<=Q-P?se:Q}else W&&Ve(X-A(pe[P],R,j,0))>I&&(O=null);return O}}let Ln=a=>{Y.event=a};Y.idxs=he,Y._lock=!1;let nt=Y.points;nt.show=le(nt.show),nt.size=le(nt.size),nt.stroke=le(nt.stroke),nt.width=le(nt.width),nt.fill=le(nt.fill);let Ut=o.focus=He({},e.focus||{alpha:.3},Y.focus),eo=Ut.prox>=0,to=eo&&nt.one,Pt=[],no=[],oo=[];function el(a,p){let h=nt.show(o,p);if(h instanceof HTMLElement)return vt(h,Mf),vt(h,a.class),en(h,-10,-10,ie,B),x.insertBefore(h,Pt[p]),h}function tl(a,p){if(r==1||p>0){let h=r==1&&v[a.scale].time,_=a.value;a.value=h?Qa(_)?ic(J,rc(_,V)):_||ne:_||Hd,a.label=a.label||(h?Rd:Ad)}if(to||p>0){a.width=a.width==null?1:a.width,a.paths=a.paths||Xd||Gf,a.fillTo=le(a.fillTo||Bd),a.pxAlign=+ue(a.pxAlign,C),a.pxRound=mc(a.pxAlign),a.stroke=le(a.stroke||null),a.fill=le(a.fill||null),a._stroke=a._fill=a._paths=a._focus=null;let h=Id(ut(1,a.width),1),_=a.points=He({},{size:h,width:ut(1,h*.2),stroke:a.stroke,space:h*2,paths:em,_stroke:null,_fill:null},a.points);_.show=le(_.show),_.filter=le(_.filter),_.fill=le(_.fill),_.stroke=le(_.stroke),_.paths=le(_.paths),_.pxAlign=a.pxAlign}if(Oe){let h=Cn(a,p);Z.splice(p,0,h[0]),Ee.splice(p,0,h[1]),re.values.push(null)}if(Ge){he.splice(p,0,null);let h=null;to?p==0&&(h=el(a,p)):p>0&&(h=el(a,p)),Pt.splice(p,0,h),no.splice(p,0,0),oo.splice(p,0,0)}Ye("addSeries",p)}function pp(a,p){p=p??k.length,a=r==1?fs(a,p,lc,fc):fs(a,p,{},pc),k.splice(p,0,a),tl(k[p],p)}o.addSeries=pp;function fp(a){if(k.splice(a,1),Oe){re.values.splice(a,1),Ee.splice(a,1);let p=Z.splice(a,1)[0];Zn(null,p.firstChild),p.remove()}Ge&&(he.splice(a,1),Pt.splice(a,1)[0].remove(),no.splice(a,1),oo.splice(a,1)),Ye("delSeries",a)}o.delSeries=fp;let $n=[!1,!1,!1,!1];function dp(a,p){if(a._show=a.show,a.show){let h=a.side%2,_=v[a.scale];_==null&&(a.scale=h?k[1].scale:E,_=v[a.scale]);let y=_.time;a.size=le(a.size),a.space=le(a.space),a.rotate=le(a.rotate),vn(a.incrs)&&a.incrs.forEach(P=>{!wn.has(P)&&wn.set(P,Cc(P))}),a.incrs=le(a.incrs||(_.distr==2?pd:y?S==1?dd:gd:Un)),a.splits=le(a.splits||(y&&_.distr==1?oe:_.distr==3?as:_.distr==4?Od:$d)),a.stroke=le(a.stroke),a.grid.stroke=le(a.grid.stroke),a.ticks.stroke=le(a.ticks.stroke),a.border.stroke=le(a.border.stroke);let w=a.values;a.values=vn(w)&&!vn(w[0])?le(w):y?vn(w)?oc(J,nc(w,V)):Qa(w)?yd(J,w):w||te:w||Ld,a.filter=le(a.filter||(_.distr>=3&&_.log==10?zd:_.distr==3&&_.log==2?Fd:Mc)),a.font=_c(a.font),a.labelFont=_c(a.labelFont),a._size=a.size(o,null,p,0),a._space=a._rotate=a._incrs=a._found=a._splits=a._values=null,a._size>0&&($n[p]=!0,a._el=Lt(vf,b))}}function Ro(a,p,h,_){let[y,w,P,L]=h,O=p%2,I=0;return O==0&&(L||w)&&(I=p==0&&!y||p==2&&!P?We(sc.size/3):0),O==1&&(y||P)&&(I=p==1&&!w||p==3&&!L?We(cc.size/2):0),I}let nl=o.padding=(e.padding||[Ro,Ro,Ro,Ro]).map(a=>le(ue(a,Ro))),an=o._padding=nl.map((a,p)=>a(o,p,$n,0)),Xe,Be=null,je=null,ar=r==1?k[0].idxs:null,Nt=null,Lo=!1;function ol(a,p){if(t=a??[],o.data=o._data=t,r==2){Xe=0;for(let h=1;h<k.length;h++)Xe+=t[h][0].length}else{t.length==0&&(o.data=o._data=t=[[]]),Nt=t[0],Xe=Nt.length;let h=t;if(G==2){h=t.slice();let _=h[0]=Array(Xe);for(let y=0;y<Xe;y++)_[y]=y}o._data=t=h}if(io(!0),Ye("setData"),G==2&&(Xn=!0),p!==!1){let h=R;h.auto(o,Lo)?si():un(E,h.min,h.max),Rn=Rn||Y.left>=0,Ct=!0,so()}}o.setData=ol;function si(){Lo=!0;let a,p;r==1&&(Xe>0?(Be=ar[0]=0,je=ar[1]=Xe-1,a=t[0][Be],p=t[0][je],G==2?(a=Be,p=je):a==p&&(G==3?[a,p]=jr(a,a,R.log,!1):G==4?[a,p]=gs(a,a,R.log,!1):R.time?p=a+We(86400/S):[a,p]=Vr(a,p,bs,!0))):(Be=ar[0]=a=null,je=ar[1]=p=null)),un(E,a,p)}let cr,ro,li,ai,ci,ui,pi,fi,di,mt;function rl(a,p,h,_,y,w){a??=Da,h??=ys,_??="butt",y??=Da,w??="round",a!=cr&&(m.strokeStyle=cr=a),y!=ro&&(m.fillStyle=ro=y),p!=li&&(m.lineWidth=li=p),w!=ci&&(m.lineJoin=ci=w),_!=ui&&(m.lineCap=ui=_),h!=ai&&m.setLineDash(ai=h)}function il(a,p,h,_){p!=ro&&(m.fillStyle=ro=p),a!=pi&&(m.font=pi=a),h!=fi&&(m.textAlign=fi=h),_!=di&&(m.textBaseline=di=_)}function mi(a,p,h,_,y=0){if(_.length>0&&a.auto(o,Lo)&&(p==null||p.min==null)){let w=ue(Be,0),P=ue(je,_.length-1),L=h.min==null?zf(_,w,P,y,a.distr==3):[h.min,h.max];a.min=Bt(a.min,h.min=L[0]),a.max=ut(a.max,h.max=L[1])}}let sl={min:null,max:null};function mp(){for(let _ in v){let y=v[_];H[_]==null&&(y.min==null||H[E]!=null&&y.auto(o,Lo))&&(H[_]=sl)}for(let _ in v){let y=v[_];H[_]==null&&y.from!=null&&H[y.from]!=null&&(H[_]=sl)}H[E]!=null&&io(!0);let a={};for(let _ in H){let y=H[_];if(y!=null){let w=a[_]=So(v[_],Uf);if(y.min!=null)He(w,y);else if(_!=E||r==2)if(Xe==0&&w.from==null){let P=w.range(o,null,null,_);w.min=P[0],w.max=P[1]}else w.min=ve,w.max=-ve}}if(Xe>0){k.forEach((_,y)=>{if(r==1){let w=_.scale,P=H[w];if(P==null)return;let L=a[w];if(y==0){let O=L.range(o,L.min,L.max,w);L.min=O[0],L.max=O[1],Be=Gt(L.min,t[0]),je=Gt(L.max,t[0]),je-Be>1&&(t[0][Be]<L.min&&Be++,t[0][je]>L.max&&je--),_.min=Nt[Be],_.max=Nt[je]}else _.show&&_.auto&&mi(L,P,_,t[y],_.sorted);_.idxs[0]=Be,_.idxs[1]=je}else if(y>0&&_.show&&_.auto){let[w,P]=_.facets,L=w.scale,O=P.scale,[I,W]=t[y],j=a[L],X=a[O];j!=null&&mi(j,H[L],w,I,w.sorted),X!=null&&mi(X,H[O],P,W,P.sorted),_.min=P.min,_.max=P.max}});for(let _ in a){let y=a[_],w=H[_];if(y.from==null&&(w==null||w.min==null)){let P=y.range(o,y.min==ve?null:y.min,y.max==-ve?null:y.max,_);y.min=P[0],y.max=P[1]}}}for(let _ in a){let y=a[_];if(y.from!=null){let w=a[y.from];if(w.min==null)y.min=y.max=null;else{let P=y.range(o,w.min,w.max,_);y.min=P[0],y.max=P[1]}}}let p={},h=!1;for(let _ in a){let y=a[_],w=v[_];if(w.min!=y.min||w.max!=y.max){w.min=y.min,w.max=y.max;let P=w.distr;w._min=P==3?sn(w.min):P==4?Xi(w.min,w.asinh):P==100?w.fwd(w.min):w.min,w._max=P==3?sn(w.max):P==4?Xi(w.max,w.asinh):P==100?w.fwd(w.max):w.max,p[_]=h=!0}}if(h){k.forEach((_,y)=>{r==2?y>0&&p.y&&(_._paths=null):p[_.scale]&&(_._paths=null)});for(let _ in p)Xn=!0,Ye("setScale",_);Ge&&Y.left>=0&&(Rn=Ct=!0)}for(let _ in H)H[_]=null}function hp(a){let p=ls(Be-1,0,Xe-1),h=ls(je+1,0,Xe-1);for(;a[p]==null&&p>0;)p--;for(;a[h]==null&&h<Xe-1;)h++;return[p,h]}function gp(){if(Xe>0){let a=k.some(p=>p._focus)&&mt!=Ut.alpha;a&&(m.globalAlpha=mt=Ut.alpha),k.forEach((p,h)=>{if(h>0&&p.show&&(ll(h,!1),ll(h,!0),p._paths==null)){let _=mt;mt!=p.alpha&&(m.globalAlpha=mt=p.alpha);let y=r==2?[0,t[h][0].length-1]:hp(t[h]);p._paths=p.paths(o,h,y[0],y[1]),mt!=_&&(m.globalAlpha=mt=_)}}),k.forEach((p,h)=>{if(h>0&&p.show){let _=mt;mt!=p.alpha&&(m.globalAlpha=mt=p.alpha),p._paths!=null&&al(h,!1);{let y=p._paths!=null?p._paths.gaps:null,w=p.points.show(o,h,Be,je,y),P=p.points.filter(o,h,w,y);(w||P)&&(p.points._paths=p.points.paths(o,h,Be,je,P),al(h,!0))}mt!=_&&(m.globalAlpha=mt=_),Ye("drawSeries",h)}}),a&&(m.globalAlpha=mt=1)}}function ll(a,p){let h=p?k[a].points:k[a];h._stroke=h.stroke(o,a),h._fill=h.fill(o,a)}function al(a,p){let h=p?k[a].points:k[a],{stroke:_,fill:y,clip:w,flags:P,_stroke:L=h._stroke,_fill:O=h._fill,_width:I=h.width}=h._paths;I=we(I*me,3);let W=null,j=I%2/2;p&&O==null&&(O=I>0?"#fff":L);let X=h.pxAlign==1&&j>0;if(X&&m.translate(j,j),!p){let pe=ht-I/2,ce=Tt-I/2,se=dt+I,Q=Dt+I;W=new Path2D,W.rect(pe,ce,se,Q)}p?hi(L,I,h.dash,h.cap,O,_,y,P,w):bp(a,L,I,h.dash,h.cap,O,_,y,P,W,w),X&&m.translate(-j,-j)}function bp(a,p,h,_,y,w,P,L,O,I,W){let j=!1;O!=0&&N.forEach((X,pe)=>{if(X.series[0]==a){let ce=k[X.series[1]],se=t[X.series[1]],Q=(ce._paths||er).band;vn(Q)&&(Q=X.dir==1?Q[0]:Q[1]);let q,Te=null;ce.show&&Q&&Hf(se,Be,je)?(Te=X.fill(o,pe)||w,q=ce._paths.clip):Q=null,hi(p,h,_,y,Te,P,L,O,I,W,q,Q),j=!0}}),j||hi(p,h,_,y,w,P,L,O,I,W)}let cl=Mo|us;function hi(a,p,h,_,y,w,P,L,O,I,W,j){rl(a,p,h,_,y),(O||I||j)&&(m.save(),O&&m.clip(O),I&&m.clip(I)),j?(L&cl)==cl?(m.clip(j),W&&m.clip(W),pr(y,P),ur(a,w,p)):L&us?(pr(y,P),m.clip(j),ur(a,w,p)):L&Mo&&(m.save(),m.clip(j),W&&m.clip(W),pr(y,P),m.restore(),ur(a,w,p)):(pr(y,P),ur(a,w,p)),(O||I||j)&&m.restore()}function ur(a,p,h){h>0&&(p instanceof Map?p.forEach((_,y)=>{m.strokeStyle=cr=y,m.stroke(_)}):p!=null&&a&&m.stroke(p))}function pr(a,p){p instanceof Map?p.forEach((h,_)=>{m.fillStyle=ro=_,m.fill(h)}):p!=null&&a&&m.fill(p)}function _p(a,p,h,_){let y=T[a],w;if(_<=0)w=[0,0];else{let P=y._space=y.space(o,a,p,h,_),L=y._incrs=y.incrs(o,a,p,h,_,P);w=sm(p,h,L,_,P)}return y._found=w}function gi(a,p,h,_,y,w,P,L,O,I){let W=P%2/2;C==1&&m.translate(W,W),rl(L,P,O,I,L),m.beginPath();let j,X,pe,ce,se=y+(_==0||_==3?-w:w);h==0?(X=y,ce=se):(j=y,pe=se);for(let Q=0;Q<a.length;Q++)p[Q]!=null&&(h==0?j=pe=a[Q]:X=ce=a[Q],m.moveTo(j,X),m.lineTo(pe,ce));m.stroke(),C==1&&m.translate(-W,-W)}function yp(a){let p=!0;return T.forEach((h,_)=>{if(!h.show)return;let y=v[h.scale];if(y.min==null){h._show&&(p=!1,h._show=!1,io(!1));return}else h._show||(p=!1,h._show=!0,io(!1));let w=h.side,P=w%2,{min:L,max:O}=y,[I,W]=_p(_,L,O,P==0?ie:B);if(W==0)return;let j=y.distr==2,X=h._splits=h.splits(o,_,L,O,I,W,j),pe=y.distr==2?X.map(q=>Nt[q]):X,ce=y.distr==2?Nt[X[1]]-Nt[X[0]]:I,se=h._values=h.values(o,h.filter(o,pe,_,W,ce),_,W,ce);h._rotate=w==2?h.rotate(o,se,_,W):0;let Q=h._size;h._size=$t(h.size(o,se,_,a)),Q!=null&&h._size!=Q&&(p=!1)}),p}function xp(a){let p=!0;return nl.forEach((h,_)=>{let y=h(o,_,$n,a);y!=an[_]&&(p=!1),an[_]=y}),p}function vp(){for(let a=0;a<T.length;a++){let p=T[a];if(!p.show||!p._show)continue;let h=p.side,_=h%2,y,w,P=p.stroke(o,a),L=h==0||h==3?-1:1,[O,I]=p._found;if(p.label!=null){let lt=p.labelGap*L,_t=We((p._lpos+lt)*me);il(p.labelFont[0],P,"center",h==2?"top":Oa),m.save(),_==1?(y=w=0,m.translate(_t,We(Tt+Dt/2)),m.rotate((h==3?-Ir:Ir)/2)):(y=We(ht+dt/2),w=_t);let Nn=kc(p.label)?p.label(o,a,O,I):p.label;m.fillText(Nn,y,w),m.restore()}if(I==0)continue;let W=v[p.scale],j=_==0?dt:Dt,X=_==0?ht:Tt,pe=p._splits,ce=W.distr==2?pe.map(lt=>Nt[lt]):pe,se=W.distr==2?Nt[pe[1]]-Nt[pe[0]]:O,Q=p.ticks,q=p.border,Te=Q.show?Q.size:0,Le=We(Te*me),qe=We((p.alignTo==2?p._size-Te-p.gap:p.gap)*me),be=p._rotate*-Ir/180,$e=M(p._pos*me),gt=(Le+qe)*L,st=$e+gt;w=_==0?st:0,y=_==1?st:0;let Et=p.font[0],zt=p.align==1?yo:p.align==2?Ji:be>0?yo:be<0?Ji:_==0?"center":h==3?Ji:yo,qt=be||_==1?"middle":h==2?"top":Oa;il(Et,P,zt,qt);let bt=p.font[1]*p.lineGap,At=pe.map(lt=>M(l(lt,W,j,X))),Ft=p._values;for(let lt=0;lt<Ft.length;lt++){let _t=Ft[lt];if(_t!=null){_==0?y=At[lt]:w=At[lt],_t=""+_t;let Nn=_t.indexOf(`
`)==-1?[_t]:_t.split(/\n/gm);for(let at=0;at<Nn.length;at++){let Pl=Nn[at];be?(m.save(),m.translate(y,w+at*bt),m.rotate(be),m.fillText(Pl,0,0),m.restore()):m.fillText(Pl,y,w+at*bt)}}}Q.show&&gi(At,Q.filter(o,ce,a,I,se),_,h,$e,Le,we(Q.width*me,3),Q.stroke(o,a),Q.dash,Q.cap);let Jt=p.grid;Jt.show&&gi(At,Jt.filter(o,ce,a,I,se),_,_==0?2:1,_==0?Tt:ht,_==0?Dt:dt,we(Jt.width*me,3),Jt.stroke(o,a),Jt.dash,Jt.cap),q.show&&gi([$e],[1],_==0?1:0,_==0?1:2,_==1?Tt:ht,_==1?Dt:dt,we(q.width*me,3),q.stroke(o,a),q.dash,q.cap)}Ye("drawAxes")}function io(a){k.forEach((p,h)=>{h>0&&(p._paths=null,a&&(r==1?(p.min=null,p.max=null):p.facets.forEach(_=>{_.min=null,_.max=null})))})}let fr=!1,bi=!1,$o=[];function wp(){bi=!1;for(let a=0;a<$o.length;a++)Ye(...$o[a]);$o.length=0}function so(){fr||(Xf(ul),fr=!0)}function kp(a,p=!1){fr=!0,bi=p,a(o),ul(),p&&$o.length>0&&queueMicrotask(wp)}o.batch=kp;function ul(){if(ri&&(mp(),ri=!1),Xn&&(lp(),Xn=!1),sr){if(Ce(g,yo,ke),Ce(g,"top",Ie),Ce(g,Jo,ie),Ce(g,Zo,B),Ce(x,yo,ke),Ce(x,"top",Ie),Ce(x,Jo,ie),Ce(x,Zo,B),Ce(b,Jo,on),Ce(b,Zo,Pn),d.width=We(on*me),d.height=We(Pn*me),T.forEach(({_el:a,_show:p,_size:h,_pos:_,side:y})=>{if(a!=null)if(p){let w=y===3||y===0?h:0,P=y%2==1;Ce(a,P?"left":"top",_-w),Ce(a,P?"width":"height",h),Ce(a,P?"top":"left",P?Ie:ke),Ce(a,P?"height":"width",P?B:ie),is(a,Kn)}else vt(a,Kn)}),cr=ro=li=ci=ui=pi=fi=di=ai=null,mt=1,No(!0),ke!=Qn||Ie!=En||ie!=jt||B!=An){io(!1);let a=ie/jt,p=B/An;if(Ge&&!Rn&&Y.left>=0){Y.left*=a,Y.top*=p,lo&&en(lo,We(Y.left),0,ie,B),ao&&en(ao,0,We(Y.top),ie,B);for(let h=0;h<Pt.length;h++){let _=Pt[h];_!=null&&(no[h]*=a,oo[h]*=p,en(_,$t(no[h]),$t(oo[h]),ie,B))}}if(Me.show&&!lr&&Me.left>=0&&Me.width>0){Me.left*=a,Me.width*=a,Me.top*=p,Me.height*=p;for(let h in ki)Ce(po,h,Me[h])}Qn=ke,En=Ie,jt=ie,An=B}Ye("setSize"),sr=!1}on>0&&Pn>0&&(m.clearRect(0,0,d.width,d.height),Ye("drawClear"),$.forEach(a=>a()),Ye("draw")),Me.show&&lr&&(dr(Me),lr=!1),Ge&&Rn&&(Dn(null,!0,!1),Rn=!1),re.show&&re.live&&Ct&&(vi(),Ct=!1),c||(c=!0,o.status=1,Ye("ready")),Lo=!1,fr=!1}o.redraw=(a,p)=>{Xn=p||!1,a!==!1?un(E,R.min,R.max):so()};function _i(a,p){let h=v[a];if(h.from==null){if(Xe==0){let _=h.range(o,p.min,p.max,a);p.min=_[0],p.max=_[1]}if(p.min>p.max){let _=p.min;p.min=p.max,p.max=_}if(Xe>1&&p.min!=null&&p.max!=null&&p.max-p.min<1e-16)return;a==E&&h.distr==2&&Xe>0&&(p.min=Gt(p.min,t[0]),p.max=Gt(p.max,t[0]),p.min==p.max&&p.max++),H[a]=p,ri=!0,so()}}o.setScale=_i;let yi,xi,lo,ao,pl,fl,co,uo,dl,ml,Se,Pe,cn=!1,et=Y.drag,Ue=et.x,Ke=et.y;Ge&&(Y.x&&(yi=Lt(kf,x)),Y.y&&(xi=Lt(Sf,x)),R.ori==0?(lo=yi,ao=xi):(lo=xi,ao=yi),Se=Y.left,Pe=Y.top);let Me=o.select=He({show:!0,over:!0,left:0,width:0,top:0,height:0},e.select),po=Me.show?Lt(wf,Me.over?x:g):null;function dr(a,p){if(Me.show){for(let h in a)Me[h]=a[h],h in ki&&Ce(po,h,a[h]);p!==!1&&Ye("setSelect")}}o.setSelect=dr;function Sp(a){if(k[a].show)Oe&&is(Z[a],Kn);else if(Oe&&vt(Z[a],Kn),Ge){let h=to?Pt[0]:Pt[a];h!=null&&en(h,-10,-10,ie,B)}}function un(a,p,h){_i(a,{min:p,max:h})}function Kt(a,p,h,_){p.focus!=null&&Ep(a),p.show!=null&&k.forEach((y,w)=>{w>0&&(a==w||a==null)&&(y.show=p.show,Sp(w),r==2?(un(y.facets[0].scale,null,null),un(y.facets[1].scale,null,null)):un(y.scale,null,null),so())}),h!==!1&&Ye("setSeries",a,p),_&&zo("setSeries",o,a,p)}o.setSeries=Kt;function Mp(a,p){He(N[a],p)}function Tp(a,p){a.fill=le(a.fill||null),a.dir=ue(a.dir,-1),p=p??N.length,N.splice(p,0,a)}function Cp(a){a==null?N.length=0:N.splice(a,1)}o.addBand=Tp,o.setBand=Mp,o.delBand=Cp;function Pp(a,p){k[a].alpha=p,Ge&&Pt[a]!=null&&(Pt[a].style.opacity=p),Oe&&Z[a]&&(Z[a].style.opacity=p)}let rn,pn,On,fo={focus:!0};function Ep(a){if(a!=On){let p=a==null,h=Ut.alpha!=1;k.forEach((_,y)=>{if(r==1||y>0){let w=p||y==0||y==a;_._focus=p?null:w,h&&Pp(y,w?1:Ut.alpha)}}),On=a,h&&so()}}Oe&&eo&&it(Fa,ae,a=>{Y._lock||(Ln(a),On!=null&&Kt(null,fo,!0,ze.setSeries))});function Yt(a,p,h){let _=v[p];h&&(a=a/me-(_.ori==1?Ie:ke));let y=ie;_.ori==1&&(y=B,a=y-a),_.dir==-1&&(a=y-a);let w=_._min,P=_._max,L=a/y,O=w+(P-w)*L,I=_.distr;return I==3?wo(10,O):I==4?Wf(O,_.asinh):I==100?_.bwd(O):O}function Ap(a,p){let h=Yt(a,E,p);return Gt(h,t[0],Be,je)}o.valToIdx=a=>Gt(a,t[0]),o.posToIdx=Ap,o.posToVal=Yt,o.valToPos=(a,p,h)=>v[p].ori==0?i(a,v[p],h?dt:ie,h?ht:0):s(a,v[p],h?Dt:B,h?Tt:0),o.setCursor=(a,p,h)=>{Se=a.left,Pe=a.top,Dn(null,p,h)};function hl(a,p){Ce(po,yo,Me.left=a),Ce(po,Jo,Me.width=p)}function gl(a,p){Ce(po,"top",Me.top=a),Ce(po,Zo,Me.height=p)}let Oo=R.ori==0?hl:gl,Do=R.ori==1?hl:gl;function Rp(){if(Oe&&re.live)for(let a=r==2?1:0;a<k.length;a++){if(a==0&&Ne)continue;let p=re.values[a],h=0;for(let _ in p)Ee[a][h++].firstChild.nodeValue=p[_]}}function vi(a,p){if(a!=null&&(a.idxs?a.idxs.forEach((h,_)=>{he[_]=h}):jf(a.idx)||he.fill(a.idx),re.idx=he[0]),Oe&&re.live){for(let h=0;h<k.length;h++)(h>0||r==1&&!Ne)&&Lp(h,he[h]);Rp()}Ct=!1,p!==!1&&Ye("setLegend")}o.setLegend=vi;function Lp(a,p){let h=k[a],_=a==0&&G==2?Nt:t[a],y;Ne?y=h.values(o,a,p)??Mt:(y=h.value(o,p==null?null:_[p],a,p),y=y==null?Mt:{_:y}),re.values[a]=y}function Dn(a,p,h){dl=Se,ml=Pe,[Se,Pe]=Y.move(o,Se,Pe),Y.left=Se,Y.top=Pe,Ge&&(lo&&en(lo,We(Se),0,ie,B),ao&&en(ao,0,We(Pe),ie,B));let _,y=Be>je;rn=ve,pn=null;let w=R.ori==0?ie:B,P=R.ori==1?ie:B;if(Se<0||Xe==0||y){_=Y.idx=null;for(let L=0;L<k.length;L++){let O=Pt[L];O!=null&&en(O,-10,-10,ie,B)}eo&&Kt(null,fo,!0,a==null&&ze.setSeries),re.live&&(he.fill(_),Ct=!0)}else{let L,O,I;r==1&&(L=R.ori==0?Se:Pe,O=Yt(L,E),_=Y.idx=Gt(O,t[0],Be,je),I=A(t[0][_],R,w,0));let W=-10,j=-10,X=0,pe=0,ce=!0,se="",Q="";for(let q=r==2?1:0;q<k.length;q++){let Te=k[q],Le=he[q],qe=Le==null?null:r==1?t[q][Le]:t[q][1][Le],be=Y.dataIdx(o,q,_,O),$e=be==null?null:r==1?t[q][be]:t[q][1][be];if(Ct=Ct||$e!=qe||be!=Le,he[q]=be,q>0&&Te.show){let gt=be==null?-10:be==_?I:A(r==1?t[0][be]:t[q][0][be],R,w,0),st=$e==null?-10:U($e,r==1?v[Te.scale]:v[Te.facets[1].scale],P,0);if(eo&&$e!=null){let Et=R.ori==1?Se:Pe,zt=Ve(Ut.dist(o,q,be,st,Et));if(zt<rn){let qt=Ut.bias;if(qt!=0){let bt=Yt(Et,Te.scale),At=$e>=0?1:-1,Ft=bt>=0?1:-1;Ft==At&&(Ft==1?qt==1?$e>=bt:$e<=bt:qt==1?$e<=bt:$e>=bt)&&(rn=zt,pn=q)}else rn=zt,pn=q}}if(Ct||to){let Et,zt;R.ori==0?(Et=gt,zt=st):(Et=st,zt=gt);let qt,bt,At,Ft,Jt,lt,_t=!0,Nn=nt.bbox;if(Nn!=null){_t=!1;let at=Nn(o,q);At=at.left,Ft=at.top,qt=at.width,bt=at.height}else At=Et,Ft=zt,qt=bt=nt.size(o,q);if(lt=nt.fill(o,q),Jt=nt.stroke(o,q),to)q==pn&&rn<=Ut.prox&&(W=At,j=Ft,X=qt,pe=bt,ce=_t,se=lt,Q=Jt);else{let at=Pt[q];at!=null&&(no[q]=At,oo[q]=Ft,ja(at,qt,bt,_t),Ga(at,lt,Jt),en(at,$t(At),$t(Ft),ie,B))}}}}if(to){let q=Ut.prox,Te=On==null?rn<=q:rn>q||pn!=On;if(Ct||Te){let Le=Pt[0];Le!=null&&(no[0]=W,oo[0]=j,ja(Le,X,pe,ce),Ga(Le,se,Q),en(Le,$t(W),$t(j),ie,B))}}}if(Me.show&&cn)if(a!=null){let[L,O]=ze.scales,[I,W]=ze.match,[j,X]=a.cursor.sync.scales,pe=a.cursor.drag;if(Ue=pe._x,Ke=pe._y,Ue||Ke){let{left:ce,top:se,width:Q,height:q}=a.select,Te=a.scales[j].ori,Le=a.posToVal,qe,be,$e,gt,st,Et=L!=null&&I(L,j),zt=O!=null&&W(O,X);Et&&Ue?(Te==0?(qe=ce,be=Q):(qe=se,be=q),$e=v[L],gt=A(Le(qe,j),$e,w,0),st=A(Le(qe+be,j),$e,w,0),Oo(Bt(gt,st),Ve(st-gt))):Oo(0,w),zt&&Ke?(Te==1?(qe=ce,be=Q):(qe=se,be=q),$e=v[O],gt=U(Le(qe,X),$e,P,0),st=U(Le(qe+be,X),$e,P,0),Do(Bt(gt,st),Ve(st-gt))):Do(0,P)}else Si()}else{let L=Ve(dl-pl),O=Ve(ml-fl);if(R.ori==1){let X=L;L=O,O=X}Ue=et.x&&L>=et.dist,Ke=et.y&&O>=et.dist;let I=et.uni;I!=null?Ue&&Ke&&(Ue=L>=I,Ke=O>=I,!Ue&&!Ke&&(O>L?Ke=!0:Ue=!0)):et.x&&et.y&&(Ue||Ke)&&(Ue=Ke=!0);let W,j;Ue&&(R.ori==0?(W=co,j=Se):(W=uo,j=Pe),Oo(Bt(W,j),Ve(j-W)),Ke||Do(0,P)),Ke&&(R.ori==1?(W=co,j=Se):(W=uo,j=Pe),Do(Bt(W,j),Ve(j-W)),Ue||Oo(0,w)),!Ue&&!Ke&&(Oo(0,0),Do(0,0))}if(et._x=Ue,et._y=Ke,a==null){if(h){if(Cl!=null){let[L,O]=ze.scales;ze.values[0]=L!=null?Yt(R.ori==0?Se:Pe,L):null,ze.values[1]=O!=null?Yt(R.ori==1?Se:Pe,O):null}zo(Zi,o,Se,Pe,ie,B,_)}if(eo){let L=h&&ze.setSeries,O=Ut.prox;On==null?rn<=O&&Kt(pn,fo,!0,L):rn>O?Kt(null,fo,!0,L):pn!=On&&Kt(pn,fo,!0,L)}}Ct&&(re.idx=_,vi()),p!==!1&&Ye("setCursor")}let fn=null;Object.defineProperty(o,"rect",{get(){return fn==null&&No(!1),fn}});function No(a=!1){a?fn=null:(fn=x.getBoundingClientRect(),Ye("syncRect",fn))}function bl(a,p,h,_,y,w,P){Y._lock||cn&&a!=null&&a.movementX==0&&a.movementY==0||(wi(a,p,h,_,y,w,P,!1,a!=null),a!=null?Dn(null,!0,!0):Dn(p,!0,!1))}function wi(a,p,h,_,y,w,P,L,O){if(fn==null&&No(!1),Ln(a),a!=null)h=a.clientX-fn.left,_=a.clientY-fn.top;else{if(h<0||_<0){Se=-10,Pe=-10;return}let[I,W]=ze.scales,j=p.cursor.sync,[X,pe]=j.values,[ce,se]=j.scales,[Q,q]=ze.match,Te=p.axes[0].side%2==1,Le=R.ori==0?ie:B,qe=R.ori==1?ie:B,be=Te?w:y,$e=Te?y:w,gt=Te?_:h,st=Te?h:_;if(ce!=null?h=Q(I,ce)?l(X,v[I],Le,0):-10:h=Le*(gt/be),se!=null?_=q(W,se)?l(pe,v[W],qe,0):-10:_=qe*(st/$e),R.ori==1){let Et=h;h=_,_=Et}}O&&(p==null||p.cursor.event.type==Zi)&&((h<=1||h>=ie-1)&&(h=jn(h,ie)),(_<=1||_>=B-1)&&(_=jn(_,B))),L?(pl=h,fl=_,[co,uo]=Y.move(o,h,_)):(Se=h,Pe=_)}let ki={width:0,height:0,left:0,top:0};function Si(){dr(ki,!1)}let _l,yl,xl,vl;function wl(a,p,h,_,y,w,P){cn=!0,Ue=Ke=et._x=et._y=!1,wi(a,p,h,_,y,w,P,!0,!1),a!=null&&(it(Qi,os,kl,!1),zo(Na,o,co,uo,ie,B,null));let{left:L,top:O,width:I,height:W}=Me;_l=L,yl=O,xl=I,vl=W}function kl(a,p,h,_,y,w,P){cn=et._x=et._y=!1,wi(a,p,h,_,y,w,P,!1,!0);let{left:L,top:O,width:I,height:W}=Me,j=I>0||W>0,X=_l!=L||yl!=O||xl!=I||vl!=W;if(j&&X&&dr(Me),et.setScale&&j&&X){let pe=L,ce=I,se=O,Q=W;if(R.ori==1&&(pe=O,ce=W,se=L,Q=I),Ue&&un(E,Yt(pe,E),Yt(pe+ce,E)),Ke)for(let q in v){let Te=v[q];q!=E&&Te.from==null&&Te.min!=ve&&un(q,Yt(se+Q,q),Yt(se,q))}Si()}else Y.lock&&(Y._lock=!Y._lock,Dn(p,!0,a!=null));a!=null&&(Zn(Qi,os),zo(Qi,o,Se,Pe,ie,B,null))}function $p(a,p,h,_,y,w,P){if(Y._lock)return;Ln(a);let L=cn;if(cn){let O=!0,I=!0,W=10,j,X;R.ori==0?(j=Ue,X=Ke):(j=Ke,X=Ue),j&&X&&(O=Se<=W||Se>=ie-W,I=Pe<=W||Pe>=B-W),j&&O&&(Se=Se<co?0:ie),X&&I&&(Pe=Pe<uo?0:B),Dn(null,!0,!0),cn=!1}Se=-10,Pe=-10,he.fill(null),Dn(null,!0,!0),L&&(cn=L)}function Sl(a,p,h,_,y,w,P){Y._lock||(Ln(a),si(),Si(),a!=null&&zo(Ha,o,Se,Pe,ie,B,null))}function Ml(){T.forEach(lm),ii(o.width,o.height,!0)}Yn(Wr,vo,Ml);let mo={};mo.mousedown=wl,mo.mousemove=bl,mo.mouseup=kl,mo.dblclick=Sl,mo.setSeries=(a,p,h,_)=>{let y=ze.match[2];h=y(o,p,h),h!=-1&&Kt(h,_,!0,!1)},Ge&&(it(Na,x,wl),it(Zi,x,bl),it(za,x,a=>{Ln(a),No(!1)}),it(Fa,x,$p),it(Ha,x,Sl),ps.add(o),o.syncRect=No);let mr=o.hooks=e.hooks||{};function Ye(a,p,h){bi?$o.push([a,p,h]):a in mr&&mr[a].forEach(_=>{_.call(null,o,p,h)})}(e.plugins||[]).forEach(a=>{for(let p in a.hooks)mr[p]=(mr[p]||[]).concat(a.hooks[p])});let Tl=(a,p,h)=>h,ze=He({key:null,setSeries:!1,filters:{pub:Ja,sub:Ja},scales:[E,k[1]?k[1].scale:null],match:[Za,Za,Tl],values:[null,null]},Y.sync);ze.match.length==2&&ze.match.push(Tl),Y.sync=ze;let Cl=ze.key,Mi=Kc(Cl);function zo(a,p,h,_,y,w,P){ze.filters.pub(a,p,h,_,y,w,P)&&Mi.pub(a,p,h,_,y,w,P)}Mi.sub(o);function Op(a,p,h,_,y,w,P){ze.filters.sub(a,p,h,_,y,w,P)&&mo[a](null,p,h,_,y,w,P)}o.pub=Op;function Dp(){Mi.unsub(o),ps.delete(o),ft.clear(),ss(Wr,vo,Ml),f.remove(),ae?.remove(),Ye("destroy")}o.destroy=Dp;function Ti(){Ye("init",e,t),ol(t||e.data,!1),H[E]?_i(E,H[E]):si(),lr=Me.show&&(Me.width>0||Me.height>0),Rn=Ct=!0,ii(e.width,e.height)}return k.forEach(tl),T.forEach(dp),n?n instanceof HTMLElement?(n.appendChild(f),Ti()):n(o,Ti):Ti(),o}Qe.assign=He;Qe.fmtNum=_s;Qe.rangeNum=Vr;Qe.rangeLog=jr;Qe.rangeAsinh=gs;Qe.orient=Jn;Qe.pxRatio=me;Qe.join=Qf;Qe.fmtDate=xs,Qe.tzDate=cd;Qe.sync=Kc;{Qe.addGap=jd,Qe.clipGaps=Yr;let e=Qe.paths={points:Xc};e.linear=tu,e.stepped=Yd,e.bars=qd,e.spline=Zd}var nr=26,su="11px Roboto, system-ui, sans-serif",lu=4,am=6,cm=Array.from({length:19},(e,t)=>[1,2,5].map(n=>n*10**t)).flat();function Qr(e){let t=tt(e);t.current=e;let n=tt(null),o=tt(null),[r,i]=ee(null);mn(()=>{let l=n.current,c=new Qe(dm(t),[[],[]],l);o.current=c,pm(c,t,i);let f=new ResizeObserver(()=>iu(c,l,t.current.height));return f.observe(l),()=>{f.disconnect(),c.destroy()}},[]),mn(()=>{let l=o.current,[c,f]=e.scene.range;l.batch(()=>{iu(l,n.current,e.height),l.setData([[c-.5,f+.5],[0,1]]),l.redraw(!1,!0)})},[e]);let s=r&&o.current&&e.tooltip(au(o.current,r,e));return u("div",{class:"plot",style:{height:ot(e.height)},children:[u("div",{ref:n,role:"img","aria-label":e.label}),s&&r&&o.current&&u("div",{class:"tooltip",role:"tooltip",style:um(o.current,r),children:s})]})}function iu(e,t,n){let o=t.clientWidth;o&&(o!==e.width||n!==e.height)&&e.setSize({width:o,height:n})}function au(e,t,{scene:n}){let[o,r]=n.range,i=(r-o+1)/e.over.clientWidth;return{step:Math.max(o,Math.min(r,o+Math.floor(t.left*i))),reach:am*i,y:t.top}}function um(e,t){let n=e.over.getBoundingClientRect(),[o,r]=[n.left+t.left,n.top+t.top];return{...o>innerWidth*.6?{right:ot(innerWidth-o+14)}:{left:ot(o+14)},...r>innerHeight*.7?{bottom:ot(innerHeight-r+10)}:{top:ot(r+10)}}}function pm(e,t,n){let o=r=>{let i=e.over.getBoundingClientRect();return{left:r.clientX-i.left,top:r.clientY-i.top}};e.over.onmousemove=r=>n(r.buttons?null:o(r)),e.over.onmouseleave=()=>n(null),e.over.ondblclick=()=>t.current.scene.go({zoom:"all"}),e.over.onmousedown=r=>{if(r.button)return;let i=s=>{let[l,c]=[r,s].map(f=>au(e,o(f),t.current));if(e.setSelect({left:0,top:0,width:0,height:0},!1),Math.abs(s.clientX-r.clientX)>=lu){let f=[Math.min(l.step,c.step),Math.max(l.step,c.step)];t.current.scene.go({zoom:f})}else s.detail<2&&t.current.onPick(l)};addEventListener("mouseup",i,{once:!0})}}function fm(e){let t=r=>e.length>1&&e.every(i=>i%r===0),[n,o]=t(1e6)?[1e6,"M"]:t(1e3)?[1e3,"k"]:[1,""];return e.map(r=>r?`${r/n}${o}`:"0")}function dm(e){let t=()=>e.current.ticks??[],n={font:su,stroke:()=>Ze("muted"),ticks:{show:!1},grid:{show:!!e.current.ticks,stroke:()=>Ze("grid"),width:1}};return{width:300,height:e.current.height,padding:[e.current.top,14,0,e.current.ticks?0:8],legend:{show:!1},series:[{},{paths:()=>null,points:{show:!1}}],scales:{x:{time:!1},y:{range:()=>[0,1]}},cursor:{y:!1,points:{show:!1},drag:{setScale:!1,dist:lu},bind:{dblclick:()=>null},sync:{key:"steps",filters:{pub:o=>/^mouse(move|leave)$/.test(o)}}},axes:[{...n,size:nr,gap:7,incrs:cm,space:()=>26+6*String(e.current.scene.range[1]).length,values:(o,r)=>fm(r)},{...n,show:!!e.current.ticks,size:56,splits:()=>t().map(o=>o.at),values:()=>t().map(o=>o.text)}],hooks:{draw:[o=>mm(o,e.current)]}}}function mm({ctx:e,bbox:t},{scene:n,draw:o,top:r}){let i=Qe.pxRatio,[s,l]=[t.width/i,t.height/i],[c,f]=n.range;e.save(),e.setTransform(i,0,0,i,t.left,t.top),e.beginPath(),e.rect(-4,-r,s+8,r+l+7),e.clip(),e.font=su,e.textBaseline="middle",o({pen:e,width:s,height:l,x:d=>(d-c+.5)/(f-c+1)*s}),e.restore()}var Cs=14;function cu({scene:e,lines:t,pointer:n,aim:o}){let r=o?.source?.run??e.main.run,i=t.flatMap(({source:g})=>g?.run.name===r.name?g.tensor.id:[]),s=e.range[1]-e.range[0]>=e.width||o?.first!==o?.last,l=o&&s&&i.length?Yo(o,i):null,c=It("pinpoint",r,l),f=c.load==="ready"?c.reply:void 0,d=f?.step??o?.first??n.step,m=t.flatMap(g=>{let{source:x}=g,C=f&&x?.run.name===r.name?Dr(f.series,x.tensor,x.measure):[];return g.traces.flatMap(M=>{let S=C.find(({restart:D})=>D===M.restart)??M,{first:k,last:T}=S,{bin:v,away:N}=Nr(S,d),E=g.shape!=="stems"&&k[0]<=d&&d<=T[T.length-1];return N>n.reach&&!E?[]:{line:g,trace:S,bin:v,faded:M.faded,span:Wt(k[v],T[v])}})});m.sort((g,x)=>+g.faded-+x.faded);let b=o&&(f||o.first===o.last)?`Step ${d}`:m.at(0)?.span;return u(Ae,{children:[u("b",{children:b??`Step ${d}`}),m.slice(0,Cs).map(({line:g,trace:x,bin:C,span:M},S)=>u("div",{class:"reading",children:[u(Ps,{line:g}),u("span",{children:[g.label,g.traces.some(({faded:k})=>k)&&`, attempt ${x.restart+1}`,M!==b&&` (${M.toLowerCase()})`]}),u("b",{children:Ra(x,C)}),x.bad[C]&&u("b",{class:"bad",children:x.bad[C]})]},`${g.key} ${S}`)),m.length>Cs&&u("div",{class:"muted",children:["and ",m.length-Cs," more"]}),Lr(e,n).map(({kind:g,step:x})=>u("div",{class:"muted",children:[Ko[g].name," ",g==="validation"||g==="prediction"?"after":"at"," step"," ",x]},g))]})}function Ps({line:e}){return u("svg",{width:"18",height:"10","aria-hidden":"true",fill:e.colour,stroke:e.colour,children:e.shape==="band"?u("rect",{x:"0.5",y:"0.5",width:"17",height:"9","fill-opacity":"0.16","stroke-opacity":"0.65"}):e.shape==="stems"?u("circle",{cx:"9",cy:"5",r:"3"}):u("path",{d:"M0 5H18","stroke-width":"2","stroke-dasharray":e.dash?.join(" ")})})}var uu=.05;function du(e){let t=10**Math.floor(Math.log10(e));return t*([1,2,2.5,5].find(n=>n*t>=e)??10)}function Es(e,t){let n=du(t/7-e/7),o=Math.ceil(e/n);return Array.from({length:9},(i,s)=>Number(((o+s)*n).toPrecision(12))).filter(i=>i<=t)}function pu(e,t,n=5){let[o,r]=[Math.log10(e),Math.log10(t)],i=r-o>n?Math.ceil(du((r-o)/n)):1,s=n<3||r-o>3?[1]:r-o>2?[1,3]:[1,2,5],l=[];for(let c=Math.floor(o/i)*i;c<=r;c+=i)l.push(...s.map(f=>+`${f}e${c}`));return l.filter(c=>c>=e&&c<=t)}function hm(e){let t=e.some(o=>de(o).includes("e")),n=e.map(o=>t&&Math.abs(o)>=1e3?Hi(o):de(o));return new Set(n).size<e.length?e.map(o=>o.toPrecision(6)):n}var gm=e=>e>-1/0?Math.max(-1,Math.min(e,2)):0;function As(e,t,n,o){let[r,i]=[e(t)/2,e(n)/2],s=c=>gm(uu+(1-2*uu)*(e(c)/2-r)/(i-r)),l=hm(o);return{place:s,ticks:o.map((c,f)=>({at:s(c),text:l[f]}))}}function fu(e){let[t,n]=[1/0,-1/0];for(let r of e)[t,n]=[Math.min(t,r),Math.max(n,r)];if(t>n)return[0,1];if(n-t>Math.abs(n)*1e-9)return[t,n];let o=Math.abs(t)/10;return o?[t-o,Math.min(n+o,Number.MAX_VALUE)]:[0,1]}function Xr(e,t){let[n,o]=fu(e);if(!t||!e.some(Boolean))return As(d=>d,n,o,Es(n,o));let[r,i]=fu(e.filter(Boolean).map(Math.abs));if(n>=0){let d=i/r<8?Es(r,i):pu(r,i);return As(Math.log10,r,i,d)}let s=Math.max(r,i*1e-6),l=pu(s*3,i,2),c=[...l.map(d=>-d),0,...l].filter(d=>d>=n&&d<=o);return As(d=>Math.asinh(d/s),n,o,c.length>2?c:Es(n,o))}var hu=14,mu=({traces:e})=>e.some(({high:t,bad:n})=>t.some(o=>o!==null)||n.some(Boolean));function bm(e){let t=Math.min(...e.map(({faded:n,first:o})=>n?1/0:o[0]));return e.flatMap(({faded:n,last:o,low:r,high:i})=>[r,i].flatMap(s=>s.filter((l,c)=>l!==null&&(!n||o[c]<t))))}function tn({scene:e,title:t,lines:n,include:o=[],notes:r=[],...i}){let[s,l]=ee(),[c,f]=ee([]),d=s??i.log??!1,m=n.filter(v=>!c.includes(v.key)),b=(i.limits??[]).filter(({of:v})=>m.some(N=>N.source?.measure===v)),g=bm(m.flatMap(v=>v.traces)),x=b.filter(v=>v.danger).map(v=>v.value),C=Xr([...g,...x,...o],d),M=v=>$r(e,v,Aa(m,C.place,v));function S(){if(n.some(mu))return"The lines that have values here are hidden";let v=i.answers??e.shown.map(({series:N})=>N);for(let{load:N}of v)if(N!=="ready")return hn[N];return i.empty??"Not recorded in these steps"}function k(v){let N=$=>v.height*(1-C.place($));Ea(v,e),Rr(v,e);let E=[...m].reverse().sort(($,z)=>($.layer??0)-(z.layer??0));for(let $ of E)La(v,$,N);b.forEach(($,z)=>{_m(v,$,N($.value),z)});let D=$=>e.shown.length>1?$.colour:Ze("bad");for(let $ of new Set(m.map(D))){let z=m.flatMap(F=>D(F)===$?F.traces:[]);for(let F of[!0,!1])ym(v,z,$,F)}}function T(v){let N=M(v);N?Or(e,N):rt(e,v.step)}return u("section",{class:"card chart","aria-label":t,children:[u("header",{children:[u("h3",{children:t}),i.controls,u(_n,{label:"Scale",options:["Linear","Log"],chosen:+d,onChoose:v=>l(!!v)})]}),u("div",{class:"canvas",children:[u(Qr,{scene:e,label:`${t}, by step`,height:176,top:hu,ticks:g.length?C.ticks:[],draw:k,onPick:T,tooltip:v=>u(cu,{scene:e,pointer:v,lines:m,aim:M(v)})}),!m.some(mu)&&u("p",{class:"blank",children:S()})]}),u("div",{class:"legend",children:n.map(v=>{let N=c.filter(D=>D!==v.key),E=m.includes(v);return u("button",{type:"button","aria-pressed":E,onClick:()=>f(E?[...N,v.key]:N),children:[u(Ps,{line:v}),u("span",{children:v.label})]},v.key)})}),r.map(v=>u("p",{class:"left-out",children:v},v))]})}function _m({pen:e,width:t,height:n},o,r,i){if(r<0||r>=n)return;e.save(),e.strokeStyle=e.fillStyle=Ze(o.danger?"bad":"muted"),e.lineWidth=1,e.setLineDash([4,3]),e.stroke(new Path2D(`M0 ${Math.floor(r)+.5}H${t}`)),e.setLineDash([]),e.strokeStyle=Ze("card"),e.lineWidth=3,e.lineJoin="round",e.textAlign="left";let s=r+(r<hu||i&&r<n-16?9:-7);e.strokeText(o.label,4,s),e.fillText(o.label,4,s),e.restore()}function ym(e,t,n,o){let{pen:r}=e,i=t.filter(l=>l.faded===o).flatMap(({first:l,last:c,bad:f})=>f.flatMap((d,m)=>d?[[l[m],c[m]]]:[])).sort(([l],[c])=>l-c),s={first:i.map(([l])=>l),last:i.map(([,l])=>l)};r.save(),r.strokeStyle=n,r.lineWidth=1.5,r.globalAlpha=o?qi:1;for(let[l,c]of ji(e,s,7)){let f=Math.max(1,Math.floor((c-l)/9));for(let d=.5;d<f;d++)r.stroke(new Path2D(`M${l+d*(c-l)/f-3} -10l6 6m0 -6l-6 6`))}r.restore()}var gu=[[],[5,3],[1.5,2.5],[8,3,2,3],[3,5],[10,4],[2,7],[12,2,2,2,2,2]];function kn(e,t){let n=e.shown.length>1;return e.shown.flatMap(o=>{let{run:r,overview:i,series:s}=o,l=0;return t(o).flatMap(({tensor:c,measure:f,name:d,dash:m,sibling:b})=>{if(!c)return[];let g=f==="range",x=g?0:l++,C=d??Fe(c,o.replicas),M=n?x:Math.floor(x/In),S=b?.series??s.reply?.series??[];return[{key:[r.name,b?.run,c.id,f].join(`
`),label:n?`${o.name}: ${C}`:C,colour:ho(o.slot+(n?0:x),e.dark),dash:m??gu[M%gu.length],shape:g?"band":void 0,layer:g?-1:x,traces:Dr(S,c,f,i.open.restart),source:b?void 0:{run:r,tensor:c,measure:f}}]})})}var or=e=>({tensor:e,measure:"value"}),Eo=({shown:e},t,n)=>e.filter(({features:o})=>!o[t]).map(({name:o})=>`${o} has no ${n.name}.`);var xm={tensorflow:{global_clipnorm:"global_clipnorm",clipnorm:"clipnorm, for each variable",clipvalue:"clipvalue, for each value"},pytorch:{global_clipnorm:"max_norm",clipvalue:"clip_value, for each value"}},Rs=({traits:e,name:t},{framework:n})=>e.map(o=>xm[n]?.[o]).find(Boolean)??t;function vm({features:e,overview:t}){let{gradients:n,clipped:o,thresholds:r}=e;return[{tensor:n,measure:"norm",name:o?"before clipping":"norm"},{tensor:o,measure:"norm",name:"after clipping"},...r.map(i=>({tensor:i,measure:"value",name:Rs(i,t),dash:[2,3]}))]}function bu({scene:e,onChoose:t}){let n=e.shown.find(({features:i})=>i.gradients),o=n?.features.gradients;if(!o)return null;let r=n.overview.tensors.filter(xt.gradients);return u(tn,{scene:e,title:"Gradient norm",log:!0,lines:kn(e,vm),notes:Eo(e,"gradients",o),controls:u(yn,{label:"Which gradients",options:r.map(i=>[i.id,Fe(i,n.replicas)]),chosen:o.id,onChoose:t})})}function _u({scene:e}){let{run:t,features:n,overview:o}=e.main,[r,{restart:i}]=[n.gradients?.id,o.open],s=r?{...e.view,tensor:r,restart:i}:null,{load:l,reply:c,asked:f}=It("clipping",t,s);if(!r)return null;let d=f?.tensor===r&&f.restart===i&&c?.steps&&c,m=c?.steps===0?"Not recorded in these steps":"Reading every step\u2026";return u("section",{class:"card clipping","aria-label":"Clipping","aria-busy":l==="loading",children:[u("header",{children:[u("h3",{children:"Clipping"}),u("span",{class:"subject whole",children:[n.gradients?.name,", over the steps in view",o.attempts.length>1&&` of attempt ${i+1}`]})]}),d?u("div",{class:"parts",children:[u(wm,{scene:e,known:d}),u(km,{known:d}),u(Sm,{scene:e,known:d})]}):u("p",{class:"muted",children:l==="ready"?m:hn[l]})]})}function wm({scene:e,known:t}){let{clipped:n,compared:o,non_finite:r}=t,i=c=>c.flatMap(({id:f,value:d})=>{let m=e.tensors.get(f);return m?`${de(d)} (${Rs(m,e.main.overview)})`:[]}).join(", "),[s,l]=[t.thresholds,t.earlier_thresholds].map(i);return u("div",{children:[o?u(Ae,{children:[u("b",{class:"figure",children:Ii(n/o)}),u("p",{children:[De(n)," of ",Wn(o,"step")," clipped"]})]}):u("p",{children:"No clipping was recorded."}),(s||l)&&u("p",{class:"muted",children:s?`Threshold ${s}`:"No threshold"}),l&&l!==s&&u("p",{class:"muted",children:["At first it was ",l,"."]}),r>0&&u("p",{class:"muted",children:["The gradient is non-finite in ",Wn(r,"step"),"."]})]})}function km({known:e}){return e.percentiles.length?u("table",{children:[u("thead",{children:u("tr",{children:[u("th",{children:"Percentile"}),u("th",{children:e.compared?"Pre-clip norm":"Norm"})]})}),u("tbody",{children:e.percentiles.map(([t,n])=>u("tr",{children:[u("td",{children:{50:"median",100:"highest"}[t]??`${t}th`}),u("td",{children:de(n)})]},t))})]}):null}function Sm({scene:e,known:t}){let n=`${e.main.features.gradients?.name}/`,o=(i="")=>i.startsWith(n)?i.slice(n.length):i,r=xe(()=>Xt(e.main.overview.tensors.map(({name:i})=>o(i))),[e.main.overview,n]);return t.variables.length?u("table",{class:"variables",children:[u("thead",{children:u("tr",{children:[u("th",{children:"Share of the squared norm"}),t.examples.map(({step:i,restart:s},l)=>u("th",{children:u("button",{type:"button",class:"link",title:`Open step ${i}`,onClick:()=>rt(e,i,s),children:l?"at its highest":"at its median"})},l?"highest":"median"))]})}),u("tbody",{children:t.variables.map(({id:i,shares:s})=>u("tr",{children:[u("td",{children:u("button",{type:"button",class:"link quiet",title:e.tensors.get(i)?.name,onClick:()=>e.go({tensor:i}),children:u(bn,{text:o(e.tensors.get(i)?.name),cut:r})})}),s.map((l,c)=>u("td",{class:"share",style:{"--share":`${100*(l??0)}%`},children:l===null?"\u2013":Ii(Math.min(l,1))},c?"highest":"median"))]},i))})]}):null}function yu(e,t,n,o=[]){let r=o.map(c=>c||null),{first:i=[],last:s=[]}=n??{};return{key:e,label:e,colour:t,shape:"stems",traces:[{first:i,last:s,restart:0,faded:!1,low:r,high:r,bad:[],alone:[]}]}}function xu({scene:e}){let{attempts:t,open:n,failures:o}=e.main.overview,r=e.main.trouble.reply?.counts,i=e.shown.map(({trouble:f})=>f),s=o.some(({during:f})=>f!=="training"),l=i.some(({reply:f})=>f?.recorded),c=e.shown.length>1?e.shown.map(f=>{let d=f.trouble.reply?.counts,m=d?.nan.map((b,g)=>b+d.posinf[g]+d.neginf[g]);return yu(f.name,ho(f.slot,e.dark),d,m)}):["nan","posinf","neginf"].map((f,d)=>yu(Go[d],Ze(f),r,r?.[f]));return u(tn,{scene:e,lines:c,answers:i,title:"NaN and Inf counts",log:!0,include:[1,10],controls:u("span",{class:"subject",title:"Where steps share a point, their counts are added up",children:["all tensors",t.length>1&&` of attempt ${n.restart+1}`]}),empty:l?`Every value in these ${s?"training ":""}steps is finite`:void 0})}function Ls(e){if(!e?.limits)return[];let{underflow:t,slope:n,saturation:o}=e.limits,r=!e.traits.includes("stable"),i=e.traits.includes("sigmoid"),s=(c,f)=>({value:c,danger:r,of:i?"range":"gap",label:`${f} ${de(c,3)}${r?"":" (harmless with this loss)"}`});if(i){let c={...s(-t,"and exactly 0 at"),danger:!1};return[s(o,`${e.dtype} sigmoid is exactly 1 at`),c]}let l=n<t?[s(n,"the slope of its log overflows at")]:[];return[s(t,`${e.dtype} softmax underflows at a gap of`),...l]}function $s(e){let t={tensor:e,measure:"range",name:"min to max"};return e?.role==="logits"&&!e.traits.includes("sigmoid")?[{tensor:e,measure:"gap",name:"widest gap"},t]:[t]}function vu({scene:e,onChoose:t}){let n=e.shown.find(({features:i})=>i.logits),o=n?.features.logits;if(!o)return null;let r=n.overview.tensors.filter(xt.logits);return u(tn,{scene:e,title:"Logits",lines:kn(e,({features:i})=>$s(i.logits)),limits:Ls(o),notes:Eo(e,"logits",o),controls:u(yn,{label:"Which logits",options:r.map(i=>[i.id,Fe(i,n.replicas)]),chosen:o.id,onChoose:t})})}var[wu,ku]=[84,18];function Su({scene:e}){let{run:t,overview:n,replicas:o,features:r}=e.main,{restart:i,failure:s}=n.open,l=It("moved_first",t,{step:e.step,restart:i}),c=l.asked?.restart===i?l.reply:void 0,f=xe(()=>Xt(n.tensors.map(m=>Fe(m,o))),[n]),d=c?.step??e.step;return u("section",{class:"card moved","aria-label":"What moved first","aria-busy":l.load==="loading",children:[u("header",{children:[u("h3",{children:"What moved first"}),u("span",{class:"subject whole",children:["up to ",d===s?.step?`the failure ${s.when}`:`step ${d}`]})]}),u("ol",{class:"parts",children:[c?.movers.map(m=>{let b=e.tensors.get(m.id);if(!b)return null;let g=Fe(b,o);return u("li",{children:u("button",{type:"button",title:`${g} went from about ${de(m.usual,3)} to ${de(m.size,3)}`,"aria-pressed":b===r.opened,onClick:()=>e.go({tensor:m.id}),children:[u("span",{class:"muted",children:["step ",m.step]}),u(bn,{text:g,cut:f}),u("span",{class:"muted phase",children:Qt(b)}),u(Mm,{mover:m,steps:c.steps}),u("b",{children:[de(m.size/m.usual,2),"\xD7"]})]})},m.id)}),c&&c.count>c.movers.length&&u("li",{class:"muted",children:["And ",De(c.count-c.movers.length)," more, no earlier."]})]}),!c?.movers.length&&u("p",{class:"blank",children:c?c.judged?"No tensor leapt out of its usual range":"Too few steps to know what is usual":hn[l.load==="failed"?"failed":"loading"]})]})}function Mm({mover:{sizes:e,step:t},steps:n}){let{place:o}=Xr(e.filter(c=>c!==null),!0),r=Math.max(1,n[n.length-1]-n[0]),i=e.map((c,f)=>c!==null&&[wu*(n[f]-n[0])/r,ku*(1-o(c))]),s=i.map((c,f)=>c?`${i[f-1]?"L":"M"}${c}`:""),l=i[n.indexOf(t)];return u("svg",{class:"sparkline",width:wu,height:ku,"aria-hidden":"true",children:[u("path",{d:s.join("")}),l&&u("circle",{cx:l[0],cy:l[1],r:"2.5"})]})}var Tm=6,Mu=({run:e,tensor:t})=>`${e.split("/").at(-1)}/${t.name}`;function Cm({overview:e,features:t,siblings:n,replicas:o},r){let i=e.tensors.filter(d=>xt[r](d)&&!t[r].includes(d)),s=n?.unplaced.filter(({tensor:d})=>xt[r](d))??[],l=n?.surplus.map(d=>`further curves of ${d}`)??[],c=(d,m)=>d.length?`Not drawn: ${Cr(d,Tm)}. ${m}`:[];return[t[r].some(({traits:d})=>d.includes("epoch"))?"The steps of this run count epochs, from 0.":[],c(i.map(d=>Fe(d,o)),"Open any tensor from the heat map."),c(s.map(Mu),"Their steps count another unit, of unknown length."),r==="lossScale"?[]:c(l,"Open that run for them.")].flat()}function ei(e){let{scene:t,title:n,which:o}=e,r=kn(t,({features:l,siblings:c})=>[...l[o].map(or),...(c?.curves??[]).filter(({tensor:f})=>xt[o](f)).map(f=>({...or(f.tensor),name:Mu(f),sibling:f}))]);if(!r.length)return null;let i=t.shown.flatMap(l=>Cm(l,o).map(c=>t.shown.length>1?`${l.name}: ${c}`:c)),s=r.some(({traces:l})=>l.some(({low:c})=>c.some(f=>(f??0)<0)));return u(tn,{scene:t,title:n,lines:r,notes:i,log:e.log&&!s})}function Tu({scene:e,choose:t}){return u("div",{class:"charts",children:[u(ei,{scene:e,title:"Loss",which:"losses",log:!0}),u(xu,{scene:e}),u(vu,{scene:e,onChoose:n=>t({logits:n})}),u(bu,{scene:e,onChoose:n=>t({gradients:n})}),u(Su,{scene:e}),u(ei,{scene:e,title:"Accuracy",which:"accuracy"}),u(ei,{scene:e,title:"Loss scale",which:"lossScale",log:!0}),u(_u,{scene:e})]})}var Cu=6;function ti(e,t,n){let o=tt(null),[r,i]=ee(0),s=Math.max(0,Math.min(r,e*t-n));return{box:o,offset:s,start:Math.max(0,Math.floor(s/t)-Cu),stop:Math.min(e,Math.ceil((s+n)/t)+Cu),onScroll:()=>i(o.current?.scrollTop??0),reveal(l){let c=o.current;if(!c||l<0)return;let f=l*t;(f<c.scrollTop||f+t>c.scrollTop+n)&&(c.scrollTop=(l-Math.floor(n/t/3))*t)}}}var ni=-32768,Ds=-32767,Pm=12,Ns=2,St=16,Pu=10,Os=e=>{let t=atob(e),n=new Uint8Array(t.length);for(let o=0;o<t.length;o++)n[o]=t.charCodeAt(o);return n};function Eu(e,t){let[n,o,r]=[new Int16Array(Os(e.levels).buffer),Os(e.kinds),Os(e.expected)];return e.ids.flatMap((i,s)=>{let l=t.get(i);if(!l)return[];let c=[s*e.first.length,(s+1)*e.first.length],f=n.subarray(...c),d=f.filter(g=>g>Ds).sort(),m=d[d.length>>1]??0,b=d.length?[d[0],d[d.length-1]]:void 0;return{tensor:l,levels:f,kinds:o.subarray(...c),expected:r[s],usual:m,extremes:b}})}function Au(e){let t=e.flatMap(({extremes:l,usual:c})=>l?[[...l,c]]:[]),n=(l,c)=>Int16Array.from(t,f=>f[l]).sort()[Math.round(c*(t.length-1))]??0,[o,r]=[n(2,.5),50*Pm],i=Math.floor(Math.max(n(0,.05),o-r)/100),s=Math.ceil(Math.min(n(1,.98),o+r)/100);return[i,Math.max(s,i+1)]}var Ru=({levels:e},t)=>e[t]>Ds?e[t]:null;function Lu({levels:e,kinds:t,usual:n},o){let r=Go.filter((c,f)=>t[o]&1<<f).join(", "),i=e[o];if(i===ni)return["not recorded",r];if(i===Ds)return[r?"":"norm 0",r];let[s,l]=[i,i-n].map(c=>de(10**(c/100),2));return[`norm \u2248 ${s}, ${l}\xD7 its median`,r]}function $u({norm:[e],nan:t,posinf:n,neginf:o}){let r=Vn([t[0],n[0],o[0]],!0);return[r&&!e?"":`norm ${de(e)}`,r]}function zs({levels:e,kinds:t,expected:n},o,r){let i=[...e.keys()],s=i.filter(m=>e[m]!==ni),l=s.slice(1).map((m,b)=>m-s[b]),f=(l.sort((m,b)=>m-b)[l.length>>1]??1)+ +o.first.some((m,b)=>m<o.last[b]),d=-1/0;return i.map(m=>(e[m]!==ni&&(d=m),m-d<f&&(r[m]||!(t[d]&~n))?d:m))}var Em={light:[["#f3f8e2","#bfe5c0","#6cc3c1","#2f93bf","#2659a5","#14235f"],["#2166ac","#85b8da","#f1f3f5","#e3bb62","#8a5a08"]],dark:[["#1f2544","#2c4a80","#2c7c9e","#3fae9f","#94d68e","#f2f5b0"],["#7dbcff","#3f6f9f","#33373d","#9c7c30","#ffd772"]]},Ou=(e,t)=>Em[e?"dark":"light"][+t];function Am(e){let t=(n,o)=>Number.parseInt(n.slice(1+2*o,3+2*o),16);return Array.from({length:65},(n,o)=>{let r=o/64*(e.length-1),[i,s,l]=[e[Math.floor(r)],e[Math.ceil(r)],r%1];return`rgb(${[0,1,2].map(c=>Math.round(t(i,c)*(1-l)+t(s,c)*l))})`})}function Du(e,t,n,o,r){let{pen:i,x:s}=e,l=Am(o.ramp),{a:c,e:f}=i.getTransform(),d=g=>(Math.round(g*c+f)-f)/c,m=t.first.map((g,x)=>{let C=Math.max(t.last[x]+1,t.first[x+1]??-1/0),[M,S]=[d(s(g-.5)),d(s(C-.5))];return[M,Math.max(S,d(M+1))]}),b={nan:Ze("nan"),inf:Ze("posinf"),calm:Ze("calm"),on:Ze("card")};for(let[g,x]of n){let C=[],M=zs(g,t,r);m.forEach(([S,k],T)=>{let[v,N]=[g.levels[M[T]],g.kinds[M[T]]];if(v===ni)return;let E=Math.max(0,Math.min(1,o.place(v,g)));if(i.fillStyle=l[Math.round(64*E)],i.fillRect(S,x,k-S,St-1),!N)return;let D=r[T]?N&~g.expected:0,[$,z,F]=[!!(D&1),D>0,C.at(-1)];F&&F.to>=S&&F.nan===$&&F.fails===z?F.to=k:C.push({from:S,onset:k,to:k,nan:$,fails:z})});for(let{from:S,onset:k,to:T,nan:v,fails:N}of C){if(!N){i.fillStyle=b.calm,i.fillRect(S,x+St-5,Math.max(T-S,3),4);continue}let E=Math.max(T-S,Pu-2),D=Math.max(1,Math.floor(E/Pu)),[$,z]=[(S+T-E)/2,E/D],F=v?"m-2.5 -2.5l5 5m0 -5l-5 5":"m0 -4.5v9",R=H=>`M${$+(H+.5)*z} ${x+(St-1)/2}${F}`,G=H=>new Path2D(Array.from({length:H},(J,V)=>R(V)).join("")),A=v?b.nan:b.inf;i.fillStyle=b.on,i.fillRect($,x,E,St-1),i.fillStyle=i.strokeStyle=A,i.lineWidth=1.2,i.globalAlpha=.2,i.fillRect($,x,E,St-1),i.globalAlpha=.6,i.stroke(G(D)),i.globalAlpha=1;let U=Math.max(1,Math.round((k-S)/z));i.fillRect($,x,U*z,St-1),i.strokeStyle=b.on,i.stroke(G(U))}}}var Rm=32,Lm=50;function $m(e){return e.flatMap((t,n)=>n&&e[n-1].tensor.phase===t.tensor.phase?[t]:[Qt(t.tensor),t])}function Nu({scene:e}){let{tensors:t}=e,{run:n,replicas:o,overview:r,trouble:i,features:s}=e.main,{restart:l}=r.open,[c,f]=ee(""),[d,m]=ee(""),[b,g]=ee(!1),[x,C]=ee(!1),M=It("heat_map",n,{...e.view,width:e.width,restart:l}),S=M.asked?.restart===l?M.reply:void 0,k=xe(()=>Xt(r.tensors.map(K=>Fe(K,o))),[r]),T=xe(()=>S&&Eu(S,t),[S,t]),v=xe(()=>{let{test:K}=gn(c),Z=({tensor:Ee,kinds:Re})=>K(Ee.name)&&(!d||d===Qt(Ee))&&(!x||Re.some(Boolean));return T?.filter(Z)??[]},[T,c,d,x]),N=xe(()=>$m(v),[v]),E=xe(()=>Au(v),[v]),D=St*Math.max(3,Math.min(N.length,Rm)),{box:$,offset:z,start:F,stop:R,onScroll:G,reveal:A}=ti(N.length,St,D),U=xe(()=>Bn(r),[r]),H=(s.opened??U)?.id;ye(()=>{A(N.findIndex(K=>typeof K!="string"&&K.tensor.id===H))},[H,!T]);let J=N.slice(F,R).map((K,Z)=>[K,(F+Z)*St-z]),[V,oe]=b?[-Ns,Ns]:E,te=Ou(e.dark,b),ne=xe(()=>{let{first:K=[],last:Z=[]}=i.reply?.failing??{},Ee=(Re,Ne)=>K.some((Mt,Ot)=>Mt<=Ne&&Z[Ot]>=Re);return S?.first.map((Re,Ne)=>Ee(Re,S.last[Ne]))??[]},[S,i.reply]);function he(K){if(!S)return;let Z=J.filter(Re=>typeof Re[0]!="string"),Ee=(Re,Ne)=>((Re-(b?Ne.usual:0))/100-V)/(oe-V);K.pen.save(),K.pen.clip(new Path2D(`M0 0h${K.width}v${K.height}H0z`)),Du(K,S,Z,{ramp:te,place:Ee},ne),K.pen.restore(),Rr(K,e,{failures:!1})}function re(K){let Z=N[Math.floor((K.y+z)/St)];if(!S?.first.length||typeof Z!="object")return;let Ee=Ki(S,ft=>Z.kinds[ft]&~Z.expected,K),Re=Ee??Yi(S,ft=>Ru(Z,ft),Lm,K)?.bin,Ne=Ee===void 0?"norm":"non_finite",Mt={run:n,id:Z.tensor.id,restart:l,extreme:Ne},Ot=ft=>({first:S.first[ft],last:S.last[ft]}),nn=$r(e,K,Re===void 0?void 0:{...Ot(Re),source:Mt}),Tn=Nr(S,nn?.first??K.step).bin,Cn=zs(Z,S,ne)[Tn];return{row:Z,bin:Cn,aim:nn,...Ot(Cn)}}function Y(K){let Z=re(K);return Z&&u(Om,{scene:e,...Z})}function Oe(K){let Z=re(K);if(!Z)return;let Ee=Math.max(Z.first,Math.min(Z.last,K.step));Or(e,Z.aim??{first:Ee,last:Ee}),e.go({tensor:Z.row.tensor.id})}let Ge=N[Math.floor(z/St)],_e=T?.length??0,ae=T?.some(K=>!K.tensor.traits.includes("plain")),pt=[...new Set(T?.map(K=>Qt(K.tensor)))];return u("section",{class:"card heat-map","aria-label":"Heat map",children:[u("header",{children:[u("h3",{children:"All tensors"}),u("span",{class:"subject",children:[v.length<_e&&`${De(v.length)} of `,T&&De(_e),r.attempts.length>1&&` in attempt ${l+1}`,ae&&u("span",{class:"roomy",children:", in execution order"})]}),u("label",{children:[u("input",{type:"checkbox",checked:x,onChange:()=>C(!x)}),"Non-finite only"]}),pt.length>1&&u(yn,{label:"Phase",options:[["","All phases"],...pt.map(K=>[K,K])],chosen:d,onChoose:m}),u(bo,{label:"Filter tensors",text:c,onChange:f}),u(_n,{label:"Colour",options:["Norm","Change"],chosen:+b,onChoose:K=>g(!!K)})]}),u("div",{class:"scroller",ref:$,onScroll:G,style:{height:ot(D+nr)},children:u("div",{style:{height:ot(Math.max(D,N.length*St)+nr)},children:u("div",{class:"window",children:[u("div",{class:"labels",style:{height:ot(D)},children:[J.map(([K,Z])=>typeof K=="string"?u("h4",{style:{top:ot(Z)},children:K},K):u("button",{type:"button",class:K.tensor===U?"bad":"",style:{top:ot(Z)},title:`${Fe(K.tensor,o)} (${Qt(K.tensor)})`,tabIndex:-1,"aria-pressed":K.tensor===s.opened,onClick:()=>e.go({tensor:K.tensor.id}),children:u(bn,{text:Fe(K.tensor,o),cut:k})},K.tensor.id)),typeof Ge=="object"&&u("h4",{class:"pinned",children:Qt(Ge.tensor)})]}),u(Qr,{scene:e,draw:he,tooltip:Y,label:"The norm of every tensor, by step",height:D+nr,top:0,onPick:Oe}),!N.length&&u("p",{class:"blank",children:T?"No tensor matches":hn[M.load==="failed"?"failed":"loading"]})]})})}),u("ul",{class:"key",children:[u("li",{children:[b?"Norm against the tensor's median":"Norm",u("span",{children:[de(10**V),b&&"\xD7"]}),u("i",{class:"ramp",style:{background:`linear-gradient(90deg, ${te})`}}),u("span",{children:[de(10**oe),b&&"\xD7"]})]}),u("li",{class:"cell nan",children:"NaN"}),u("li",{class:"cell inf",children:"Inf"}),u("li",{class:"calm",children:"non-finite, but expected"})]})]})}function Om({scene:e,row:t,bin:n,first:o,last:r,aim:i}){let{run:s,replicas:l,overview:c}=e.main,f=i&&o<r?Yo(i,[t.tensor.id]):null,{load:d,reply:m}=It("pinpoint",s,f),b=d==="ready"&&m?.series.find(C=>C.restart===c.open.restart),[g,x]=b?$u(b):Lu(t,n);return u(Ae,{children:[u("b",{children:b?Wt(b.first[0],b.last[0]):Wt(o,r)}),u("div",{children:Fe(t.tensor,l)}),u("div",{children:[g," ",u("b",{class:"bad",children:x})]})]})}var Dm=["learning_rate","loss_scale","threshold","accuracy"];function zu({traits:e,role:t,phase:n}){return e.includes("plain")?!e.includes("histogram"):Dm.includes(t)||n==="loss"}function Nm({features:{opened:e},series:t}){if(!e)return[];if(zu(e))return[or(e)];if(e.role==="logits")return $s(e);let n={tensor:e,measure:"norm",name:"norm"};return t.reply?.series.some(({id:r,max:i})=>r===e.id&&i.some(s=>s!==null))?[n,{tensor:e,measure:"range",name:"min to max"}]:[n]}var zm=[65504,-65504].map(e=>({value:e,label:`float16 ends at ${de(e)}`,danger:!1,of:"range"}));function Fu({scene:e,asked:t}){let[n,o]=ee(!1),r=tt(t);ye(()=>{t&&t!==r.current&&document.querySelector("[aria-label=History]")?.scrollIntoView({block:"nearest"}),r.current=t},[t]);let{features:i,replicas:s}=e.main,l=i.opened;if(!l)return null;let c=kn(e,Nm),f=l.dtype==="float16"&&!l.limits&&c.some(g=>g.shape),d=f?c.filter(g=>!g.shape===n):c,m=d.some(g=>g.shape),b=[l.phase,!l.traits.includes("plain")&&l.dtype].filter(Boolean);return u(tn,{scene:e,lines:d,title:"History",log:!zu(l)&&!m,limits:f?zm:Ls(l),notes:Eo(e,"opened",l),controls:u(Ae,{children:[u("span",{class:"subject whole",children:[u("b",{children:Fe(l,s)})," ",b.map(g=>` \xB7 ${g}`)]}),f&&u(_n,{label:"Measure",options:["Values","Norm"],chosen:+n,onChoose:g=>o(!!g)})]})})}var Fs=e=>e.slice(ct.nan,ct.neginf+1),rr=e=>Fs(e).reduce((t,n)=>t+(n??0),0),Ao=e=>rr(e)&&!e[ct.norm]?null:e[ct.norm];function Fm({now:e,before:t}){let[n,o]=[Ao(e),Ao(t)];return n===null||!o||rr(e)||rr(t)?null:n/o}function Hs({now:e,tensor:t}){let[n,o,r,i]=[ct.gap,ct.zeros,ct.ones,ct.zeroRows].map(l=>e[l]);return[n!==null&&!t.traits.includes("sigmoid")&&`gap ${de(n,3)}`,i&&Wn(i,"all-zero row"),o&&Wn(o,"zero"),r&&Wn(r,"one")].filter(Boolean).join(", ")}function Sn(e,t,n,o=de){return{key:e,title:t,rank:n,text:r=>o(n(r))}}var Is=[{key:"phase",title:"Phase",hint:"Execution order",text:e=>Qt(e.tensor),rank:e=>-e.order},{key:"tensor",title:"Tensor",text:e=>e.tensor.name,rank:e=>e.tensor.name},{key:"replica",title:"Replica",text:e=>String(e.tensor.replica),rank:e=>-e.tensor.replica},Sn("size","Size",e=>e.now[ct.size],e=>De(e??0))],Ws=[{key:"bad",title:"Non-finite",text:e=>Vn(Fs(e.now),e.now[ct.size]===1),rank:e=>rr(e.now)},Sn("min","Min",e=>e.now[ct.min]),Sn("max","Max",e=>e.now[ct.max]),Sn("norm","Norm",e=>Ao(e.now))],Hu=Sn("step-before","Step",e=>e.beforeStep,e=>String(e??"\u2013")),Vs=[Sn("min-before","Min",e=>e.before[ct.min]),Sn("max-before","Max",e=>e.before[ct.max]),{key:"norm-before",title:"Norm",rank:e=>Ao(e.before),text:({before:e})=>Ao(e)===null&&rr(e)?Vn(Fs(e).map(t=>t&&1),!0):de(Ao(e))},{...Sn("change","Change",Fm,e=>e===null?"":`${de(e,3)}\xD7`),hint:"This step's norm over the norm in its last record"}];function Iu(e,t,n){let o=e.map(r=>({row:r,rank:t.rank(r)}));return o.sort(({rank:r},{rank:i})=>{if(r===null||i===null)return+(r===null)-+(i===null);let s=typeof r=="string"?r.localeCompare(String(i)):Number(i)-r;return n?-s:s}),o.map(({row:r})=>r)}var ir=26,Hm=2*ir,Im=24,Wm={healthy:"did not fail",skipped:"skipped its update for a non-finite gradient",failed:"failed",undone:"failed, and was left out of training",poisoned:"failed: the weights were non-finite before it"};function Wu({scene:e,table:t}){let{replicas:n,features:o}=e.main,r=xe(()=>t.tensors?new Map(t.tensors.map(A=>[A.id,A])):e.tensors,[t.tensors,e.tensors]),i=xe(()=>Xt([...r.values()].map(({name:A})=>A)),[r]),[s,l]=ee(""),[c,f]=ee({column:Is[0],reversed:!1}),d=xe(()=>{let{test:A}=gn(s),U=t.ids.flatMap((H,J)=>{let V=r.get(H);return!V||!A(V.name)?[]:[{order:J,tensor:V,state:t.states[J],now:t.values[J],before:t.before[J],beforeStep:t.before_steps[J]}]});return Iu(U,c.column,c.reversed)},[t,r,s,c]),m=ir*Im,{box:b,start:g,stop:x,onScroll:C,reveal:M}=ti(d.length,ir,m),S=t.ids[t.states.indexOf("origin")],k=o.opened?.id,T=A=>M(d.findIndex(U=>U.tensor.id===A));ye(()=>T(S),[S]),ye(()=>T(k),[k]);let v=Is.filter(A=>n||A.key!=="replica"),N=[...new Set(t.before_steps)].filter(A=>A!==null),E=N.length>1?[Hu,...Vs]:Vs,D=[...v,...Ws,...E],$=t.during!=="training",z=$?`The failing ${t.during} batch`:`Step ${t.step}`,F=["No step before",`Step ${N[0]}`,"Each tensor's last record"];function R(A){f({column:A,reversed:A===c.column&&!c.reversed}),b.current?.scrollTo({top:0})}let G=["phase","tensor","replica"].includes(c.column.key)!==c.reversed;return u("section",{class:"card step-table","aria-label":"Step table",children:[u("header",{children:[u("h3",{children:z}),u("span",{class:`subject ${t.status}`,children:$?`after step ${t.step}`:Wm[t.status]}),t.restarts.length>1&&u(yn,{label:"Attempt",options:t.restarts.map(A=>[String(A),`Attempt ${A+1}`]),chosen:String(t.restart),onChoose:A=>rt(e,t.step,Number(A))}),u(bo,{label:"Filter rows",text:s,onChange:l})]}),u("div",{class:"scroller",ref:b,onScroll:C,style:{maxHeight:ot(Hm+m)},children:[u("table",{"aria-rowcount":d.length+2,children:[u("thead",{children:[u("tr",{children:[v.map(({key:A})=>u("td",{class:A},A)),u("th",{colSpan:Ws.length,children:z}),u("th",{colSpan:E.length,children:F[Math.min(N.length,2)]})]}),u("tr",{children:D.map(A=>u("th",{class:A.key,"aria-sort":A===c.column?G?"ascending":"descending":void 0,children:u("button",{type:"button",title:A.hint,onClick:()=>R(A),children:A.title})},A.key))})]}),u("tbody",{children:[u("tr",{class:"spacer",style:{height:ot(g*ir)}}),d.slice(g,x).map((A,U)=>u("tr",{class:`${A.state} ${A.tensor.id===k?"opened":""}`,"aria-rowindex":g+U+3,children:D.map(H=>u("td",{class:H.key,children:H.key==="tensor"?u(Vm,{row:A,scene:e,cut:i}):H.key==="bad"?u("div",{title:H.text(A),children:H.text(A)}):H.text(A)},H.key))},A.tensor.id)),u("tr",{class:"spacer",style:{height:ot((d.length-x)*ir)}})]})]}),!d.length&&u("p",{class:"muted",children:"No tensor matches."})]})]})}function Vm({row:e,scene:t,cut:n}){let{tensor:o,state:r}=e,i=o.role==="backflow",s=i?`The gradient that reaches ${o.name}`:o.name;return u("div",{children:[i&&u("span",{title:s,children:"\u2202"}),u("button",{type:"button",class:"link quiet",title:`${s} (${o.dtype})`,disabled:!t.tensors.has(o.id),onClick:()=>t.go({tensor:o.id}),children:u(bn,{text:o.name,cut:n})}),r!=="finite"&&u("span",{class:"tag",children:r}),u("span",{class:"extras",title:Hs(e),children:Hs(e)})]})}function Vu(e,t,n){let{go:o,range:r,whole:i,step:s,main:l}=e,{open:c,failures:f}=l.overview,d=r[1]-r[0]+1,m=s>=r[0]&&s<=r[1]?s:(r[0]+r[1])/2,b=M=>typeof M=="number"?()=>rt(e,M):void 0,g=M=>async()=>{try{let S=await Zt(Ht("next_failure",{run:l.run.name,step:s,backwards:M,restart:c.restart}));S.step===null?n(`No ${M?"earlier":"later"} step fails`):S.failure!==null&&f[S.failure]?_o(e,S.failure):rt(e,S.step,S.restart)}catch(S){n(S.message)}},x=c.failure??c.warnings.at(0),C=e.view.first!==void 0;return{ArrowLeft:b(t?.back),ArrowRight:b(t?.forward),n:f.length?g(0):void 0,p:f.length?g(1):void 0,f:x&&(()=>o({zoom:Er(e,x.step),step:void 0})),"+":d>1?()=>o({zoom:Pr(m,Math.floor(d/2),i)}):void 0,"-":C?()=>o({zoom:Pr(m,d*2,i)}):void 0,0:C?()=>o({zoom:"all"}):void 0}}function Gu(e,t){let n=tt([]).current,o=tt(!1),[,r]=ee(0),i=()=>r(l=>l+1);function s(l){n.push(l),i()}return mn(()=>{let l=t||o.current?void 0:n.shift();l&&(o.current=!0,Promise.resolve(e[l]?.()).then(()=>{o.current=!1,i()}))}),mn(()=>{function l(f){if(f.target.matches?.("input:not([type=checkbox]), select")||f.ctrlKey||f.metaKey||f.altKey)return;let m=f.key==="="?"+":f.key;Object.hasOwn(e,m)&&(f.preventDefault(),(!f.repeat||!n.length)&&s(m))}let c=f=>f.target===parent.document.body&&innerHeight>0&&l(f);return addEventListener("keydown",l),parent!==window&&parent.addEventListener("keydown",c),()=>{removeEventListener("keydown",l),parent.removeEventListener("keydown",c)}},[]),s}function Bu({scene:e,table:t,loading:n}){let[o,r]=ee(""),[i,s]=ee(),l=Vu(e,t,x=>{r(x),setTimeout(()=>r(""),3e3)}),c=Gu(l,n),{run:f,overview:d}=e.main,{failure:m}=d.open,b=(x,C,M=C)=>u("button",{type:"button",class:x==="f"?"button primary":"button","aria-label":C,"aria-keyshortcuts":x,title:`${C} (${x.startsWith("Arrow")?`${x.slice(5).toLowerCase()} arrow`:x})`,disabled:!l[x]&&!n,onClick:()=>c(x),children:M});function g(x){/^-?\d{1,15}$/.test(x.trim())&&rt(e,Number(x)),s(void 0)}return u(Ae,{children:[u("div",{class:"toolbar",children:[l.f&&b("f",m?"Lead-up to the failure":"Lead-up to the warning"),u("div",{class:"joined",children:[b("+","Zoom in","+"),b("-","Zoom out","\u2212"),b("0","Whole run")]}),u("output",{children:[u("span",{class:"range",children:o||Wt(...e.range)}),!o&&e.range[1]<e.whole[1]&&u("span",{class:"roomy",children:[" (the run ends at ",e.whole[1],")"]})]}),u("div",{class:"joined",children:[b("ArrowLeft","Previous step","\u2039"),u("input",{"aria-label":"Step",inputMode:"numeric",style:{width:`${Math.max(4,String(e.whole[1]).length)+3}ch`},value:i??e.step,onInput:x=>s(x.currentTarget.value),onChange:x=>g(x.currentTarget.value)}),b("ArrowRight","Next step","\u203A")]}),l.n&&b("n","Next failure"),u("a",{class:"button",title:"Download every tensor of this run, for the steps in view",href:Ht("csv",{run:f.name,...e.view}),download:`${f.name.replace(/^\.$/,"run").replace(/[\\/]/g,"_")}.csv`,children:"CSV"})]}),u(Gm,{scene:e})]})}function Gm({scene:e}){let t=e.main.trouble.reply,n=new Set(Ar(e).map(({kind:r})=>r)),o=n.delete("failure")||!!t?.failing.first.length;return u("ul",{class:"key","aria-label":"Marks",children:[o&&u("li",{class:"failing",children:"failing steps"}),!!t?.counts.first.length&&u("li",{class:"cross",children:"non-finite"}),[...n].map(r=>{let{name:i,ink:s,line:l,sign:c}=Ko[r];return u("li",{style:{"--ink":`var(--${s})`},children:[u("svg",{viewBox:"-7 -7 14 14","aria-hidden":"true",children:u("path",{d:c??"M0 -7v14",class:c?"sign":"line","stroke-dasharray":l?.join(" ")})}),i.toLowerCase()]},r)}),u("li",{class:"hint",children:"Drag to zoom, click to open a step, double-click to zoom out"})]})}function Bm({kind:e,dtype:t,limit:n,stable:o}){let r=de(n,3),i="No limit: the loss works on logits";return{gap:["Widest logit gap",o?i:`log(softmax) gives out at ${r} in ${t}`],logit:["Largest logit",o?i:`A sigmoid saturates at ${r} in ${t}`],norm:["Highest gradient norm",`Its square overflows at ${r}`],value:["Largest value",`${t} ends at ${r}`]}[e]}function jm({kind:e,value:t,limit:n}){return e==="gap"||e==="logit"?t/n:Math.log1p(t)/Math.log(n)}function ju({scene:e}){let{tensors:t}=e,{overview:n}=e.main;return n.headroom.length?u("ul",{class:"headroom","aria-label":"Headroom",children:n.headroom.map(o=>{let[r,i]=Bm(o),s=o.stable?0:Math.min(1,jm(o));return u("li",{children:[u("span",{class:"muted",children:r}),u("div",{children:[u("b",{children:de(o.value,3)}),u("button",{type:"button",class:"link",onClick:()=>e.go({tensor:o.id}),children:t.get(o.id)?.name})]}),u("div",{class:s>=.8?"meter near":"meter",children:u("div",{style:{width:`${100*s}%`}})}),u("span",{class:"muted",children:i})]},o.kind)})}):null}function Uu({scene:e}){let{attempts:t,open:n}=e.main.overview;if(t.length<2)return null;let o=t.map(({span:r,state:i,summary:s},l)=>u("li",{children:u("button",{type:"button",class:"button",title:r?Wt(...r):"No training step","aria-pressed":l===n.restart,onClick:()=>e.go({...Gn,restart:l}),children:[u(xn,{state:i}),"Attempt ",l+1,": ",s]})},l));return u("ul",{class:"choices","aria-label":"Attempts",children:o.reverse()})}function Ku({scene:e}){let{failures:t,open:n}=e.main.overview,o=[...t.entries()].filter(([,{restart:r}])=>r===n.restart);return o.length<2?null:u("ul",{class:"choices","aria-label":"Failures",children:[u("li",{class:"muted",children:"Failures"}),o.map(([r,{step:i,restart:s,when:l,message:c}])=>u("li",{children:u("button",{type:"button",class:"button",title:c,"aria-pressed":r===n.place,onClick:()=>e.go({...Gn,restart:s,failure:r,zoom:Er(e,i)}),children:l})},r))]})}function Yu({scene:e}){let{run:t,training:n}=e.main;return n.runs.length<2?null:u("ul",{class:"choices","aria-label":"Runs",children:[u("li",{class:"muted",children:"Runs of this training"}),n.runs.map(o=>u("li",{children:u("button",{type:"button",class:"button","aria-pressed":o===t.name,onClick:()=>e.go({...Gn,run:o}),children:o})},o))]})}var Um=12;function Gs({outcome:e,during:t,ruined:n}){if(n&&e==="recovered")return"Finite again, but the weights are ruined";let o=t==="training";return{poisoned:"Poisoned: the weights are non-finite",recovered:`Recovered: ${o?"training was left in a finite state":"a later pass was finite"}`,ongoing:`Ongoing: ${o?"the last recorded step fails too":"no later pass was finite"}`}[e]}function Bs({open:e,attempts:t,gaps:n}){let{failure:o,warnings:r,state:i,restart:s,leads:l}=e,c=l?"":`, attempt ${s+1} of ${t.length},`,f=e.unclosed&&l?" so far":"";if(o){let d=l&&i==="recovered"?`, and has recovered${f}`:"";return`${c} failed ${o.when}${d}`}return!t.at(s)?.span&&n.length?`${c} cannot be read`:i==="incomplete"?`${c} has an incomplete record`:i==="recovered"?` has recovered${f}`:r.length?`${c} has ${r.length>1?`${r.length} warnings`:"a warning"}`:`${c} is healthy${f}`}function js(e,t){let o=t.length>2&&t.every((r,i)=>r===t[0]+i)?`${t[0]} to ${t.at(-1)}`:Cr(t,Um);return`${e}${t.length>1?"s":""} ${o}`}var Us=e=>e.filter(t=>typeof t=="string"&&t!=="");function Ks(e){let{phase:t,layer:n,worker:o,replica:r,rows:i}=e;return Us([t&&t!==e.tensor&&`phase ${t}`,n&&n!==e.tensor&&`layer ${n}`,o&&`worker ${o}`,r&&`replica ${r}`,i?.length&&js("batch row",i)])}function Ys({epoch:e,batch:t,examples:n,index:o}){let r=o?.length===2?`, which is column ${o[1]}`:"";return Us([e!==null&&`epoch ${e}`,t!==null&&`batch ${t} (from 0)`,n?.length&&`${js("example",n)} of the arrays`,o?.length&&`first bad value at [${o.join(", ")}] in the batch${r}`])}var qs=({message:e,rows:t})=>t?.length&&!/\brows?\b/.test(e)?`${e} See ${js("batch row",t)}.`:e,Js=({file:e,line:t})=>e&&t!==null?`${e}:${t}`:e,oi=({file:e,offset:t,length:n,reason:o})=>e?`${e}, ${De(n)} bytes from byte ${De(t)}: ${o}`:o,Mn=e=>e.replace(/[\\`*_[\]<>&|~$]/g,"\\$&").replace(/\s+/g," ");function qu(e,t){let{failure:n,warnings:o,notes:r,restart:i}=t.open,s=t.attempts.at(i)?.span,l=(f,d)=>d.length?[`**${f}**`,d.map(m=>`- ${Mn(m)}`).join(`
`)]:[],c=[`### ${Mn(e)}${Bs(t)}`];if(t.lead&&c.push(Mn(t.lead)),n){let{op:f}=n;c.push(`${Mn(n.message)} (\`${n.cause}\`)`,`**Origin:** ${Mn([n.tensor,...Ks(n)].join(", "))}`);let d=Ys(n).join(", ");d&&c.push(`**Data:** ${Mn(d)}`);let m=n.made_by?`in ${n.made_by}`:f?.file&&`at ${Js(f)}`;f&&c.push(`**Op:** ${Mn(Us([f.type,m]).join(" "))}`),f?.source&&!n.made_by&&c.push(f.source.replace(/^/gm,"    ")),c.push(...l("Evidence",n.evidence),`**Fix:** ${Mn(n.fix)}`,`**Outcome:** ${Gs(n)}`)}return c.push(...l("Warnings",o.map(f=>`${f.at}: ${qs(f)}`)),...l("Unreadable",t.gaps.map(oi)),...l("Notes",r)),s&&c.push(`Steps ${s[0]} to ${s[1]} were recorded.`),`${c.join(`

`)}
`}var Zs=5;function Ju({scene:e}){let{overview:t,name:n}=e.main,{attempts:o,gaps:r,lead:i}=t,{failure:s,warnings:l,notes:c,state:f,restart:d,leads:m}=t.open,b=o.at(d)?.span;return u("section",{class:"card verdict","aria-label":"Verdict",children:[u("header",{children:[u(xn,{state:f}),u("h2",{children:[u("span",{class:"run",children:n}),Bs(t)]}),u(Bo,{label:"Copy as Markdown",text:()=>qu(n,t)})]}),i&&m&&u("p",{class:s?"lead":"lead message",children:i}),u(Uu,{scene:e}),u(Ku,{scene:e}),s&&u(Ym,{failure:s,scene:e}),!s&&b&&u("p",{class:i&&m?"":"message",children:[Wt(...b),": no recorded step failed."]}),l.length>0&&u("ul",{class:"warnings","aria-label":"Warnings",children:l.map(g=>u("li",{children:[u(xn,{state:"warning"}),u("span",{children:[b&&u("button",{type:"button",class:"link",onClick:()=>rt(e,g.step),children:[g.at,":"]})," ",Qs(qs(g))]})]},g.kind))}),u(ju,{scene:e}),r.length+c.length>0&&u("ul",{class:"notes","aria-label":"Notes",children:[r.slice(0,Zs).map(g=>u("li",{children:["Unreadable: ",oi(g),"."]},oi(g))),r.length>Zs&&u("li",{children:["And ",r.length-Zs," more unreadable stretches."]}),c.map(g=>u("li",{children:Qs(g)},g))]}),u(Yu,{scene:e})]})}var Km=/(\b(?:(?:tf|keras|torch|nn|F|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/,Qs=e=>e.split(Km).map((t,n)=>n%2?u("code",{children:t}):t);function Ym({failure:e,scene:t}){let{op:n}=e,o=Bn(t.main.overview),r=Ys(e);function i(){let{place:s}=t.main.overview.open;s!==null&&_o(t,s),t.go({tensor:void 0}),document.querySelector(".step-table")?.scrollIntoView({block:"nearest"})}return u(Ae,{children:[u("p",{class:"message",children:e.message}),u("div",{class:"columns",children:[u("dl",{children:[u("dt",{children:"Origin"}),u("dd",{children:[u("button",{type:"button",class:"link",onClick:i,children:o?Fe(o,!1):e.tensor}),Ks(e).map(s=>` \xB7 ${s}`)]}),r.length>0&&u(Ae,{children:[u("dt",{children:"Data"}),u("dd",{children:r.join(" \xB7 ")})]}),n&&u(Ae,{children:[u("dt",{children:"Op"}),u("dd",{children:[u("b",{children:n.type}),e.made_by&&` in ${e.made_by}`,n.file&&u("span",{title:n.file,children:[e.made_by?", run from ":" at ",Js(n)?.replace(/^.*[\\/](?=.*[\\/])/,"\u2026/")]}),n.source&&!e.made_by&&u("pre",{children:n.source})]})]}),u("dt",{children:"Evidence"}),u("dd",{children:u("ul",{children:e.evidence.map(s=>u("li",{children:s},s))})}),u("dt",{children:"Outcome"}),u("dd",{children:Gs(e)})]}),u("div",{class:"fix",children:[u("header",{children:[u("h3",{children:e.cause==="unknown"?"Next":"Fix"}),u(Bo,{label:"Copy",text:()=>e.fix})]}),u("p",{children:Qs(e.fix)})]})]})]})}function qm(){let e=()=>Math.min(1200,Math.max(300,100*Math.round((innerWidth-360)/200))),[t,n]=ee(e);return ye(()=>{let o=()=>innerWidth&&n(e());return addEventListener("resize",o),()=>removeEventListener("resize",o)}),t}function Zu({picked:e,place:t,go:n,dark:o}){let[r,i]=ee({}),s=qm(),{restart:l,failure:c}=t,f=go("overview",e.map(({run:oe},te)=>[oe,te?{}:{restart:l,failure:c}])),d=f[0].reply,m=e.flatMap((oe,te)=>{let{reply:ne}=f[te];return d&&ne?{...oe,overview:ne}:[]}),b=xe(()=>new Map(d?.tensors.map(oe=>[oe.id,oe])),[d]),g=m.flatMap(oe=>oe.overview.attempts.flatMap(({span:te})=>te??[])),x=g.length?[Math.min(...g),Math.max(...g)]:[0,0],C=d&&e.length===1?Jm(d,x,t):void 0,M=t.zoom==="all"?void 0:t.zoom??C,S={first:M?.[0],last:M?.[1]},k=t.tensor??(d&&Ca(d)),T=Vi(m.map(oe=>oe.overview),r),v=m.map(oe=>({...oe,features:Gi(oe.overview,T,k)})),N=go("series",v.map(({run:oe,features:te})=>{let ne=Bi(te);return[oe,ne.length?{...S,width:s,tensor:ne}:null]})),E=go("siblings",v.map(({run:oe,training:te})=>[oe,te.runs.length>1?{...S,width:s}:null])),D=go("trouble",v.map(({run:oe,overview:te})=>[oe,{...S,width:s,restart:te.open.restart}])),$=d?.open,z=$&&d.attempts.at($.restart)?.span,F=t.step??$?.failure?.step??$?.warnings.at(0)?.step??z?.[1]??0,R=t.step===void 0&&$?.failure?.during||"training",G=It("step",e[0].run,z||R!=="training"?{step:F,restart:$?.restart,during:R}:null),A=f[0].load==="loading"||G.load==="loading",U=!A&&G.reply&&G.reply.restart!==$?.restart;if(ye(()=>{U&&n({restart:G.reply?.restart,failure:void 0})},[U]),!d)return null;let H=v.map((oe,te)=>({...oe,replicas:oe.overview.tensors.some(ne=>ne.replica>0),series:N[te],siblings:E[te].reply,trouble:D[te]})),J={shown:H,tensors:b,whole:x,view:S,width:s,dark:o,go:n,main:H[0],range:M??x,step:G.load==="ready"&&G.reply?G.reply.step:F},{name:V}=e[0].run;return u(Ae,{children:[u(Ju,{scene:J}),z&&u(Ae,{children:[u(Bu,{scene:J,loading:A,table:G.reply},`toolbar ${V}`),u(Tu,{scene:J,choose:oe=>i({...r,...oe})}),u(Nu,{scene:J},`heat ${V}`),u(Fu,{scene:J,asked:t.tensor})]}),G.reply&&u(Wu,{scene:J,table:G.reply},`table ${V}`)]})}function Jm({open:e,attempts:t},n,o){let r=t.at(e.restart)?.span;if(!r)return;let i=o.restart===void 0?n[0]:r[0],s=r[1];if(e.failure?.outcome==="poisoned"&&e.failure.during==="training"){let{step:l}=e.failure;s=Math.min(s,l+Math.max(10,Math.round((l-i)/8)))}return i>n[0]||s<n[1]?[i,s]:void 0}function Qu(){let e=ra(),[t,n]=ca(),[o,r]=la(),i=xe(()=>[...o?.trainings??[]].sort(Uo.Status),[o]),s=xe(()=>ka(o),[o]),l=s.get(t.run??i.at(0)?.runs[0]??""),c=(t.compare??[]).flatMap(x=>s.get(x)??[]),f=l?[...new Set([l,...c])].slice(0,In):[],d=ta(f.map(({run:x})=>x.name)),m=f.map((x,C)=>({...x,slot:d[C]})),b=o&&!o.loading,g=b?l?.run.name:void 0;return ye(()=>{g!==void 0&&t.run===void 0&&n({run:g})},[g,t.run,n]),u("div",{class:"app",children:[i.length>0&&u(Ma,{trainings:i,shown:m,dark:e,go:n}),u("main",{children:[u(pa,{loading:o?.loading,retry:r}),l&&u(Zu,{picked:m,place:t,go:n,dark:e}),b&&!i.length&&u(ba,{logdir:o.logdir}),b&&i.length>0&&!l&&u("p",{class:"notice",children:["There is no run ",u("b",{children:t.run})," in this log folder. Pick one from the list."]})]})]})}var Xu=`:root {
  color-scheme: light;
  --page: #f4f5f7;
  --card: #ffffff;
  --text: #1f2329;
  --muted: #626a76;
  --line: #dcdfe4;
  --grid: #eceef1;
  --hover: #eef1f5;
  --accent: #1560bd;
  --accent-wash: #e6effb;
  --bad: #cf222e;
  --bad-faded: #cf222e66;
  --bad-wash: #cf222e14;
  --warn: #915c00;
  --warn-mark: #e79a00;
  --good: #1a7f4b;
  --skip: #5d6b82;
  --calm: #30353d;
  --nan: #d92632;
  --posinf: #c027b8;
  --neginf: #2a7de1;
}
:root.dark {
  color-scheme: dark;
  --page: #212327;
  --card: #2c2f34;
  --text: #e8eaed;
  --muted: #a4abb6;
  --line: #454a52;
  --grid: #393d44;
  --hover: #383c43;
  --accent: #8bbfff;
  --accent-wash: #2f3f55;
  --bad: #ff8585;
  --bad-faded: #ff858566;
  --bad-wash: #ff6b6b1c;
  --warn: #f0bd5b;
  --warn-mark: #f0b43c;
  --good: #5fd095;
  --skip: #b8c2d2;
  --calm: #f1f3f5;
  --nan: #ff6b6b;
  --posinf: #f58af0;
  --neginf: #6fb1ff;
}
* {
  box-sizing: border-box;
  scrollbar-width: thin;
}
body {
  margin: 0;
  background: var(--page);
  color: var(--text);
  font:
    13px / 1.45 Roboto,
    system-ui,
    sans-serif;
}
h2,
h3,
h4,
p,
ul,
ol,
dl,
dd,
pre {
  margin: 0;
  padding: 0;
}
ul,
ol {
  list-style: none;
}
h3 {
  font-size: 13px;
  font-weight: 600;
  white-space: nowrap;
}
b {
  font-weight: 600;
}
pre {
  padding: 5px 8px;
  border-radius: 4px;
  background: var(--page);
  font:
    12px / 1.5 ui-monospace,
    "Roboto Mono",
    Menlo,
    Consolas,
    monospace;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}
button,
input,
select {
  color: inherit;
  font: inherit;
}
button {
  padding: 0;
  border: 0;
  background: none;
  cursor: pointer;
}
:focus-visible {
  outline: 2px solid var(--accent);
  outline-offset: -2px;
}
input:not([type="checkbox"]),
select {
  height: 26px;
  padding: 0 8px;
  border: 1px solid var(--line);
  border-radius: 5px;
  background: var(--card);
}
::placeholder {
  color: var(--muted);
}
input[aria-invalid="true"] {
  border-color: var(--warn-mark);
  outline-color: var(--warn-mark);
}
.muted {
  color: var(--muted);
}
.bad {
  color: var(--bad);
}
@media (max-width: 1150px) {
  .roomy {
    display: none;
  }
}

.app {
  display: flex;
  height: 100vh;
}
main {
  flex: 1;
  min-width: 0;
  padding: 0 14px 14px;
  overflow-y: auto;
  scroll-padding: 48px 0 12px;
}
main > .card {
  margin-top: 12px;
}
.card {
  min-width: 0;
  padding: 10px 12px;
  border: 1px solid var(--line);
  border-radius: 8px;
  background: var(--card);
}
.card header {
  display: flex;
  align-items: center;
  gap: 10px;
  min-height: 26px;
}
.card header > :last-child:not(.subject) {
  margin-left: auto;
}
.subject {
  flex: 1;
  min-width: 0;
  overflow: hidden;
  color: var(--muted);
  text-overflow: ellipsis;
  white-space: nowrap;
}
.subject.whole {
  overflow-wrap: anywhere;
  white-space: normal;
}
/* See names.tsx. If even the shortest cut is too long, its end says the most. */
.cut {
  position: relative;
  display: block;
  min-width: 0;
  overflow: hidden;
  white-space: nowrap;
}
.cut::before {
  content: attr(data-whole) / "";
  visibility: hidden;
}
.cut > span {
  position: absolute;
  inset: 0;
  overflow: hidden;
  direction: rtl;
  text-overflow: ellipsis;
}
.card[aria-busy="true"] .parts {
  opacity: 0.5;
  transition: opacity 0s 0.2s;
}
.subject b {
  color: var(--text);
}

/* The bar waits a moment, so that a quick reply does not flash it. */
.activity[aria-busy="true"]::before {
  content: "";
  position: fixed;
  z-index: 5;
  top: 0;
  left: 0;
  width: 30%;
  height: 2px;
  background: var(--accent);
  transform: translateX(-100%);
  animation: busy 1.3s 0.2s linear infinite;
}
@keyframes busy {
  to {
    transform: translateX(340%);
  }
}
.notice {
  margin-top: 12px;
  padding: 8px 12px;
  border: 1px solid var(--line);
  border-radius: 8px;
  background: var(--card);
  overflow-wrap: anywhere;
}
.activity {
  position: fixed;
  z-index: 4;
  right: 24px;
  bottom: 16px;
  max-width: 640px;
}
.activity .notice {
  display: flex;
  align-items: center;
  gap: 12px;
  box-shadow: 0 4px 16px #0003;
  font-variant-numeric: tabular-nums;
}
.activity:only-child {
  position: static;
  margin: 20vh auto 0;
  width: fit-content;
}
.notice.error {
  border-color: var(--bad);
  color: var(--bad);
}
progress {
  accent-color: var(--accent);
}

.empty {
  display: grid;
  overflow-wrap: anywhere;
  gap: 12px;
  max-width: 680px;
  margin: 36px auto;
  font-size: 14px;
}
.empty pre {
  margin-top: 8px;
  padding: 10px 12px;
}
`;var ep=`.toolbar {
  position: sticky;
  z-index: 3;
  top: 0;
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 8px;
  margin: 4px -14px 0;
  padding: 8px 14px;
  background: var(--page);
}
.toolbar output {
  flex: 1 1 0;
  min-width: 90px;
  overflow: hidden;
  text-overflow: ellipsis;
  color: var(--muted);
  white-space: nowrap;
}
.joined {
  display: flex;
}
.toolbar .joined > :not(:first-child) {
  margin-left: -1px;
  border-top-left-radius: 0;
  border-bottom-left-radius: 0;
}
.toolbar .joined > :not(:last-child) {
  border-top-right-radius: 0;
  border-bottom-right-radius: 0;
}
.joined input {
  text-align: center;
}

.key {
  display: flex;
  flex-wrap: wrap;
  gap: 2px 16px;
  color: var(--muted);
  font-size: 12px;
}
.key li {
  display: flex;
  align-items: center;
  gap: 6px;
}
.key .hint {
  margin-left: auto;
}
.key .failing::before {
  content: "";
  width: 12px;
  height: 12px;
  border-left: 1px solid var(--bad);
  background: var(--bad-wash);
}
.key .cross::before {
  content: "\u2715";
  color: var(--bad);
  font-size: 10px;
  font-weight: 700;
}
.key svg {
  width: 14px;
  height: 14px;
}
.key .sign {
  fill: var(--ink);
}
.key .line {
  stroke: var(--ink);
}
.key .cell::before {
  content: "\u2715";
  width: 13px;
  background: var(--nan);
  color: var(--card);
  font-size: 9px;
  line-height: 13px;
  text-align: center;
}
.key .inf::before {
  content: "|";
  background: var(--posinf);
}
.key .calm::before {
  content: "";
  width: 13px;
  height: 4px;
  background: var(--calm);
}
.ramp {
  width: 110px;
  height: 9px;
  border-radius: 2px;
}

.charts {
  display: grid;
  grid-template-columns: repeat(2, minmax(0, 1fr));
  gap: 12px;
  margin-top: 8px;
}
.charts > :last-child:nth-child(odd) {
  grid-column: 1 / -1;
}
@media (max-width: 860px) {
  .charts {
    grid-template-columns: minmax(0, 1fr);
  }
}
.chart {
  padding-bottom: 8px;
}
.chart select {
  min-width: 0;
  height: 24px;
  padding: 0 2px;
  text-overflow: ellipsis;
}
.canvas {
  position: relative;
  margin: 2px -10px 0 -8px;
}
.plot {
  min-width: 0;
  overflow: hidden;
}
.u-over {
  cursor: crosshair;
}
.u-select {
  background: color-mix(in srgb, var(--accent) 20%, transparent);
}
.u-hz .u-cursor-x {
  border-right: 1px solid var(--muted);
}
.blank {
  position: absolute;
  top: calc(50% - 8px);
  left: calc(50% + 21px);
  width: max-content;
  padding: 2px 8px;
  background: var(--card);
  transform: translate(-50%, -50%);
  color: var(--muted);
  pointer-events: none;
}
.legend {
  display: flex;
  flex-wrap: wrap;
  gap: 0 14px;
  font-size: 12px;
}
.legend button {
  display: flex;
  align-items: center;
  gap: 5px;
  max-width: 100%;
}
.legend span,
.reading span {
  min-width: 0;
  overflow-wrap: anywhere;
  text-align: left;
}
.left-out {
  margin-top: 2px;
  color: var(--muted);
  font-size: 12px;
  overflow-wrap: anywhere;
}
.legend svg,
.reading svg {
  flex: none;
}
.legend [aria-pressed="false"] {
  opacity: 0.5;
  text-decoration: line-through;
}
.tooltip {
  position: fixed;
  z-index: 6;
  max-width: 400px;
  padding: 6px 9px;
  border: 1px solid var(--line);
  border-radius: 6px;
  background: var(--card);
  box-shadow: 0 3px 12px #0003;
  font-size: 12px;
  overflow-wrap: anywhere;
  pointer-events: none;
}
.reading {
  display: flex;
  align-items: center;
  gap: 6px;
}
.reading span {
  flex: 1;
  margin-right: 8px;
}
.reading b {
  white-space: nowrap;
}

.heat-map header {
  margin-bottom: 6px;
}
.heat-map [type="search"] {
  width: 140px;
}
.heat-map label {
  display: flex;
  align-items: center;
  gap: 3px;
  white-space: nowrap;
}
.heat-map .scroller {
  margin-right: -10px;
  overflow: hidden auto;
  overflow-anchor: none;
}
.heat-map .window {
  position: sticky;
  z-index: 2;
  top: 0;
  display: grid;
  grid-template-columns: clamp(170px, 22%, 340px) minmax(0, 1fr);
}
.labels {
  position: relative;
  overflow: clip;
  font-size: 11px;
  line-height: 15px;
}
.labels > * {
  position: absolute;
  width: 100%;
  height: 15px;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
}
.labels h4 {
  color: var(--muted);
  font-size: 10px;
  font-weight: 600;
  letter-spacing: 0.06em;
  text-transform: uppercase;
}

.labels .pinned {
  top: 0;
  width: auto;
  padding-right: 8px;
  background: var(--card);
}
.labels button {
  padding: 0 2px;
  text-align: right;
}
.labels button:hover {
  background: var(--hover);
}
.labels .bad {
  font-weight: 600;
}
.labels [aria-pressed="true"] {
  background: var(--accent-wash);
}
`;var tp=`/* On a phone the list is a short strip on top, and everything else has the whole width. */
@media (max-width: 640px) {
  .app {
    display: block;
    overflow-y: auto;
  }
  .runs {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    gap: 6px 0;
    width: auto;
    padding-top: 8px;
    border-right: 0;
    border-bottom: 1px solid var(--line);
  }
  .runs > :is(header, ul, p, footer) {
    grid-column: 1 / -1;
  }
  .runs > input {
    margin-left: 0;
  }
  .runs ul {
    max-height: 105px;
  }
  main {
    overflow: visible;
  }
  .card header {
    flex-wrap: wrap;
  }
  .verdict {
    padding: 10px 12px;
  }
  .verdict h2 {
    flex: 1 1 80%;
  }
  .verdict dl {
    grid-template-columns: minmax(0, 1fr);
    gap: 0;
  }
  .verdict dd + dt {
    margin-top: 6px;
  }
  .headroom {
    grid-template-columns: minmax(0, 1fr);
  }
  .toolbar {
    position: static;
  }
  .heat-map .window {
    grid-template-columns: 40% minmax(0, 1fr);
  }
  .moved ol {
    height: auto;
    min-height: 60px;
    max-height: 194px;
  }
  .moved .phase {
    width: 0;
    visibility: hidden;
  }
  .key .hint {
    display: none;
  }
  .activity {
    left: 24px;
  }
}
`;var np=`.runs {
  display: flex;
  flex: none;
  flex-direction: column;
  gap: 8px;
  width: clamp(210px, 18vw, 320px);
  padding-top: 12px;
  border-right: 1px solid var(--line);
  background: var(--card);
}
.runs > :not(ul) {
  flex: none;
  margin: 0 12px;
}
.runs header {
  display: flex;
  align-items: center;
  justify-content: space-between;
}
.runs h2 {
  font-size: 14px;
  font-weight: 600;
}
.runs .toggle button {
  flex: 1;
}
.runs > footer {
  display: flex;
  flex-wrap: wrap;
  gap: 2px 12px;
  margin: auto 0 0;
  padding: 6px 12px;
  border-top: 1px solid var(--grid);
  color: var(--muted);
  font-size: 12px;
}
.runs footer span {
  display: flex;
  align-items: center;
  gap: 5px;
}
.runs ul {
  overflow-y: auto;
}
.runs li {
  display: flex;
  align-items: center;
  padding-right: 10px;
}
.runs li:hover {
  background: var(--hover);
}
.runs li.current {
  background: var(--accent-wash);
  box-shadow: inset 3px 0 var(--accent);
}
.runs li button {
  display: flex;
  flex: 1;
  align-items: center;
  gap: 7px;
  min-width: 0;
  min-height: 30px;
  padding: 4px 8px 4px 12px;
  text-align: left;
}
.runs .name {
  flex: 1;
  min-width: 0;
  line-height: 1.25;
  overflow-wrap: anywhere;
}

.runs .step {
  color: var(--muted);
  font-size: 12px;
  font-variant-numeric: tabular-nums;
}
.runs .step.failing {
  color: var(--bad);
}
.runs .step.warning {
  color: var(--warn);
}
.runs li input {
  flex: none;
  width: 14px;
  height: 14px;
  margin: 0;
  border: 1.5px solid var(--run, var(--muted));
  border-radius: 4px;
  background: var(--run, none);
  opacity: 0.55;
  appearance: none;
  cursor: pointer;
}
.runs li input:checked,
.runs li input:focus-visible {
  opacity: 1;
  outline-offset: 1px;
}
.runs li input:disabled {
  cursor: default;
}
`;var op=`table {
  border-spacing: 0;
  font-size: 12px;
  font-variant-numeric: tabular-nums;
  white-space: nowrap;
}
th {
  color: var(--muted);
  font-weight: 400;
}
th,
td {
  padding: 0 6px;
  text-align: right;
}

.clipping .parts {
  display: flex;
  flex-wrap: wrap;
  align-items: start;
  gap: 8px 32px;
  margin-top: 4px;
}
.clipping .parts > div {
  flex: 1 1 150px;
  max-width: 280px;
}
.clipping .figure {
  font-size: 22px;
  line-height: 1.2;
}
.clipping tr {
  height: 20px;
}
.clipping th {
  border-bottom: 1px solid var(--grid);
}
.clipping tr > :first-child {
  padding-left: 0;
  text-align: left;
}
.variables {
  flex: 2 1 330px;
  max-width: 640px;
}
.variables td:first-child {
  width: 100%;
  max-width: 0;
}
.variables td button {
  display: block;
  max-width: 100%;
}
.share {
  border: solid var(--card);
  border-width: 2px 0 0 6px;
  background: linear-gradient(90deg, var(--accent-wash) var(--share), transparent 0);
}

.moved {
  position: relative;
}
.moved ol {
  height: 194px;
  margin: 2px -6px 0;
  overflow-y: auto;
  font-size: 12px;
  font-variant-numeric: tabular-nums;
}
.moved li > button {
  display: grid;
  grid-template-columns: minmax(56px, auto) minmax(0, 1fr) auto auto 58px;
  align-items: center;
  gap: 10px;
  width: 100%;
  height: 24px;
  padding: 0 6px;
  border-radius: 4px;
  text-align: left;
}
.moved li > button:hover {
  background: var(--hover);
}
.moved li > [aria-pressed="true"] {
  background: var(--accent-wash);
}
.moved li.muted {
  padding: 4px 6px;
}
.moved b {
  text-align: right;
}
.moved .blank {
  left: 50%;
}
.sparkline {
  overflow: visible;
  fill: var(--warn-mark);
}
.sparkline path {
  fill: none;
  stroke: var(--accent);
  stroke-linejoin: round;
}

.step-table .subject.failed,
.step-table .subject.undone,
.step-table .subject.poisoned {
  color: var(--bad);
}
.step-table .scroller {
  margin: 4px -12px -4px;
  overflow: auto;
  overflow-anchor: none;
}
.step-table .scroller > p {
  padding: 12px;
}
.step-table table {
  width: 100%;
}
.step-table thead {
  position: sticky;
  z-index: 1;
  top: 0;
  background: var(--card);
}
.step-table tr {
  height: 26px;
}
.step-table th[colspan] {
  border-left: 1px solid var(--line);
  color: var(--text);
  font-weight: 600;
  text-align: left;
}
.step-table th[class] {
  border-bottom: 1px solid var(--line);
}
.step-table th[aria-sort] {
  color: var(--text);
}
.step-table [aria-sort="ascending"] button::after {
  content: " \u2191";
}
.step-table [aria-sort="descending"] button::after {
  content: " \u2193";
}
.step-table tbody td {
  border-bottom: 1px solid var(--grid);
}
.step-table :is(.min, .max, .norm, .min-before, .max-before, .norm-before, .change) {
  min-width: clamp(48px, 5.5vw, 96px);
}
.step-table .phase {
  padding-left: 12px;
  color: var(--muted);
  text-align: left;
}
.step-table .change {
  padding-right: 12px;
}
.step-table .tensor {
  width: 100%;
  min-width: 190px;
  max-width: 0;
  text-align: left;
}
.step-table .tensor div {
  display: flex;
  align-items: center;
  gap: 6px;
}
.step-table td.tensor button {
  min-width: 0;
}
.step-table .extras {
  flex: 1 1 0;
  overflow: hidden;
  color: var(--muted);
  text-overflow: ellipsis;
}
.step-table :is(.bad, .norm + *) {
  border-left: 1px solid var(--line);
}
.step-table .bad {
  text-align: left;
}
.step-table .bad div {
  max-width: calc(30vw - 205px);
  min-width: 70px;
  overflow: hidden;
  text-overflow: ellipsis;
}
.step-table :is(th.bad, .expected .bad, td.size, td[class$="-before"]) {
  color: var(--muted);
}
.step-table tbody tr:hover {
  background: var(--hover);
}
.step-table tbody tr.opened {
  background: var(--accent-wash);
}
.step-table tbody tr.origin {
  background: var(--bad-wash);
  font-weight: 600;
}
.origin .phase {
  box-shadow: inset 3px 0 var(--bad);
}
.tag {
  flex: none;
  padding: 0 6px;
  border: 1px solid;
  border-radius: 8px;
  color: var(--bad);
  font-size: 10px;
  line-height: 14px;
}
.origin .tag {
  border-color: var(--bad);
  background: var(--bad);
  color: var(--card);
}
.expected .tag {
  border-style: dashed;
  color: var(--muted);
}
.step-table [type="search"] {
  width: 140px;
}
@media (max-width: 1150px) {
  .step-table .size {
    display: none;
  }

  .step-table :is(th, td) {
    padding-inline: 4px;
  }
  .step-table .phase {
    padding-left: 12px;
  }
}
`;var rp=`.verdict {
  display: grid;
  grid-template-columns: minmax(0, 1fr);
  gap: 8px;
  padding: 12px 16px;
  overflow-wrap: anywhere;
}
.verdict > header .icon {
  width: 20px;
  height: 20px;
}
.verdict h2 {
  font-size: 18px;
  font-weight: 400;
  line-height: 1.25;
}
.verdict .run {
  font-weight: 600;
}
.verdict .message {
  font-size: 15px;
}
.verdict .lead:not(.message) {
  color: var(--muted);
}
.choices {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 4px 6px;
  max-height: 90px;
  overflow-y: auto;
  font-size: 12px;
}
.choices .button {
  display: flex;
  gap: 6px;
  max-width: 100%;
  height: auto;
  min-height: 24px;
  text-align: left;
  white-space: normal;
}
.verdict .columns {
  display: grid;
  grid-template-columns: minmax(0, 4fr) minmax(0, 3fr);
  align-items: start;
  gap: 8px 20px;
}
.verdict dl {
  display: grid;
  grid-template-columns: max-content minmax(0, 1fr);
  gap: 4px 14px;
}
.verdict dt {
  color: var(--muted);
}
.verdict dd pre {
  margin-top: 3px;
}
.verdict dd li + li {
  margin-top: 2px;
}
.fix {
  padding: 6px 8px 10px 12px;
  border-radius: 6px;
  background: var(--accent-wash);
}
.verdict code {
  font:
    12px ui-monospace,
    "Roboto Mono",
    Menlo,
    Consolas,
    monospace;
}
.fix p {
  margin-top: 2px;
  white-space: pre-wrap;
}
.warnings,
.notes {
  display: grid;
  gap: 4px;
  padding-top: 8px;
  border-top: 1px solid var(--grid);
}
.warnings li {
  display: flex;
  gap: 8px;
}
.warnings .icon {
  margin-top: 2px;
}
.notes {
  gap: 2px;
  color: var(--muted);
  font-size: 12px;
}
.headroom {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(180px, 300px));
  gap: 8px 28px;
  margin: 2px 0;
  font-size: 12px;
}
.headroom b {
  margin-right: 8px;
  font-size: 18px;
}
@media (max-width: 1300px) {
  .headroom {
    grid-template-columns: repeat(3, minmax(0, 1fr));
  }
}
.meter {
  height: 4px;
  margin: 2px 0 4px;
  border-radius: 2px;
  background: var(--grid);
}
.meter div {
  height: 100%;
  border-radius: 2px;
  background: var(--good);
}
.meter.near div {
  background: var(--warn-mark);
}
@media (max-width: 900px) {
  .verdict .columns {
    grid-template-columns: minmax(0, 1fr);
  }
}
`;var ip=`.button {
  display: inline-grid;
  flex: none;
  place-items: center;
  min-width: 28px;
  height: 26px;
  padding: 0 9px;
  border: 1px solid var(--line);
  border-radius: 5px;
  background: var(--card);
  color: inherit;
  text-decoration: none;
  white-space: nowrap;
}
.button:hover {
  background: var(--hover);
}
.button[aria-pressed="true"] {
  border-color: var(--accent);
  background: var(--accent-wash);
}
.button:disabled {
  background: var(--card);
  color: color-mix(in srgb, var(--muted) 55%, transparent);
  cursor: default;
}
.button.primary {
  border-color: var(--accent);
  background: var(--accent);
  color: var(--card);
  font-weight: 500;
}
.button.primary:focus-visible {
  outline-offset: 1px;
}
.copy > span {
  grid-area: 1 / 1;
}
.link {
  color: var(--accent);
  text-align: left;
}
.link.quiet {
  color: inherit;
}
.link:disabled {
  cursor: default;
}
.link:enabled:hover {
  text-decoration: underline;
}
.link:focus-visible {
  outline-offset: 0;
}
.toggle {
  display: flex;
  flex: none;
  margin: 0;
  padding: 2px;
  border: 0;
  border-radius: 6px;
  background: var(--page);
  font-size: 12px;
}
.toggle button {
  padding: 1px 8px;
  border-radius: 4px;
  color: var(--muted);
}
.toggle [aria-pressed="true"] {
  background: var(--card);
  box-shadow: 0 0 0 1px var(--line);
  color: var(--text);
}
.icon {
  flex: none;
  width: 14px;
  height: 14px;
  fill: var(--good);
}
.icon.recovered {
  fill: var(--accent);
}
.icon.incomplete {
  fill: var(--skip);
}
.icon.failing {
  fill: var(--bad);
}
.icon.warning {
  fill: var(--warn-mark);
}
.icon path + path {
  fill: none;
  stroke: var(--card);
  stroke-width: 1.8;
  stroke-linecap: round;
  stroke-linejoin: round;
}
`;function j_(){let e=document.createElement("style");e.textContent=[Vl,Xu,ip,np,rp,ep,op,tp].join(`
`),document.head.append(e),document.documentElement.lang="en",Wl(u(Qu,{}),document.body.appendChild(document.createElement("div")))}export{j_ as render};
