// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt
var ge,Dl,Xp,wn,zs,Er,zl,Sr,Hl,Fs,Hs,ef,jo=Symbol.for("pv"),Pr={},Ar=[],tf=/^m(i|n|o|s|text|space)$/,Fl=Array.isArray,Il=Ar.slice,Fn=Object.assign;function Hn(e){e&&e.parentNode&&e.remove()}function Mr(e,t,n,o,r){var s={type:e,props:t,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:jo,__v:r||++Dl,__i:-1,__u:0};return!r&&ge.vnode&&ge.vnode(s),s}function xe(e){return e.children}function Tr(e,t){this.props=e,this.context=t,this.__g=0}function In(e,t){if(t!=null){for(var n;t<e.__k.length;t++)if((n=e.__k[t])&&n.__e)return n.__e;if(typeof e.type!="function"||e.props.__P)return null}return e.__&&In(e.__,e.__i+1)}function $l(e){(8&e.__g||(e.__g|=8,wn.push(e),Er++))&&zs==ge.debounceRendering||((zs=ge.debounceRendering)||queueMicrotask)(Wl)}function Wl(){try{for(var e,t,n,o,r,s,i,l=1;wn.length;)if(ge.__k&&ge.__k(),wn.length>l&&wn.sort(zl),e=wn.shift(),l=wn.length,e&&8&e.__g&&(r=e.__P)&&(o=(t=e.__v).__e,s=[],i=[],(n=Fn({constructor:jo},t)).__v=t.__v+1,ge.vnode&&ge.vnode(n),Is(r,n,t,e.__n,r.namespaceURI,32&t.__u?[o]:null,s,o||In(t),32&t.__u,i),n.__v=t.__v,n.__.__k[n.__i]=n,Ul(s,n,i),t.__=t.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.some(function(u){return u&&(n.__e=u.__e)})}finally{(Er=wn.length)&&(zs||queueMicrotask)(Wl)}}function Vl(e,t,n,o,r,s,i,l,u,p,h){var d,g,m,_,S,k,C,w=o.__k||Ar;for(Fl(t)||(t=[t]),u=nf(n,t,w,u,k=t.length),d=0;d<k;d++)(m=n.__k[d])!=null&&(g=~m.__i&&w[m.__i]||Pr,m.__i=d,C=Is(e,m,g,r,s,i,l,u,p,h),_=m.__e,(g.ref!=m.ref||8&g.__u)&&(g.ref&&Ws(g.ref,null,m,g),m.ref&&h.push(m.ref,m.__c||_,m)),S=S||_,!(4&m.__u)||m.__v&&u&&u==g.__e&&typeof m.type=="function"?typeof m.type=="function"&&C!==void 0?u=C:_&&(u=_.nextSibling):u=Gl(m,u,e,!g.__v),g.__&&(g.__=g.__e=null),m.__u&=-21);return n.__e=S,u}function nf(e,t,n,o,r){var s,i,l,u,p,h,d,g,m,_=n.length,S=_,k=0,C=0,w=e.__k=Array(r);for(s=0;s<r;s++)(i=t[s])!=null&&typeof i!="boolean"&&typeof i!="function"?(typeof i!="object"||i.constructor===String?i=w[s]=Mr(null,i):Fl(i)?i=w[s]=Mr(xe,{children:i}):i.constructor===jo&&i.__b?i=w[s]=Mr(i.type,i.props,i.key,i.ref,i.__v):w[s]=i,u=s+k,i.__=e,i.__b=e.__b+1,l=null,~(p=i.__i=of(i,n,u,S))&&(S--,(l=n[p])&&(l.__u|=2)),l&&l.__v?(i.__u|=16,p==u-1?k--:p==u+1?k++:p!=u&&(p>u?k--:k++,C=1)):(~p||(r>_?k--:r<_&&k++),typeof i.type!="function"&&(i.__u|=4))):w[s]=null;if(C){for(h=[],d=[],s=0;s<r;s++)if((i=w[s])&&16&i.__u){for(k=0,g=h.length;k<g;)h[m=k+g>>1]<i.__i?k=m+1:g=m;h[k]=i.__i,d[s]=k+1}for(k=h.length;s--;)d[s]&&(d[s]==k?k--:w[s].__u|=4)}if(S)for(s=0;s<_;s++)!(l=n[s])||2&l.__u||(l.__e==o&&(o=In(l)),Vs(l,l));return o}function Gl(e,t,n,o){var r,s,i,l,u;if(typeof e.type=="function"){if(e.props.__P)return t;if(r=e.__k)for(s=0;s<r.length;s++)(i=r[s])&&(i.__=e,t=Gl(i,t,n,!1));return t}for(t&&!t.parentNode&&(t=In(e))&&!t.parentNode&&(t=null),l=e.__e,u=t;u&&u.nodeType==8;)u=u.nextSibling;for(l!=u&&(!o&&n.moveBefore&&l.parentNode?n.moveBefore(l,t):n.insertBefore(l,t||null)),t=l;(t=t&&t.nextSibling)&&t.nodeType==8&&!t.data.startsWith("$s"););return t}function of(e,t,n,o){var r,s=e.key,i=e.type,l=t[n],u=l&&!(2&l.__u);if(l===null&&s==null||u&&s==l.key&&i==l.type)return n;if(o>(u?1:0)){for(r=n-1;r>=0;r--)if((l=t[r])&&!(2&l.__u)&&s==l.key&&i==l.type)return r;for(r=n+1;r<t.length;r++)if((l=t[r])&&!(2&l.__u)&&s==l.key&&i==l.type)return r}return-1}function Nl(e,t,n){n==null&&(n=""),t[0]=="-"?e.setProperty(t,n):e[t]=n}function kr(e,t,n,o,r){var s,i;if(t=="style")if(typeof n=="string")e.style.cssText=n;else{if(typeof o=="string"&&(e.style.cssText=o=""),o)for(t in o)n&&t in n||Nl(e.style,t);if(n)for(t in n)o&&n[t]===o[t]||Nl(e.style,t,n[t])}else if(t[0]=="o"&&t[1]=="n")typeof n!="function"&&(n=null),(e.__e||(e.__e={}))[t]=n,n&&typeof o=="function"||(i=Hs[t]||(Hs[t]=rf(t)),(e.__a||(e.__a={}))[t]=Fs,s=t!=(t=t.replace(Hl,"$1")),(t=t.slice(2))[0]<"a"&&(t=t.toLowerCase()),n?e.addEventListener(t,i,s):e.removeEventListener(t,i,s));else{if(r=="http://www.w3.org/2000/svg")t=t.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(t!="width"&&t!="height"&&t!="href"&&t!="list"&&t!="form"&&t!="tabIndex"&&t!="download"&&t!="rowSpan"&&t!="colSpan"&&t!="role"&&t!="popover"&&t in e)try{return void(e[t]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&t[4]!="-"?e.removeAttribute(t):e.setAttribute(t,t=="popover"&&n==1?"":n)}}function rf(e){return function(t){var n=this.__e;if(n){if(n=n[e],t[Sr]==null)t[Sr]=Fs++;else if(t[Sr]<this.__a[e])return;return n(ge.event?ge.event(t):t)}}}function Is(e,t,n,o,r,s,i,l,u,p){var h,d,g,m,_,S,k,C,w,P,v,N,T,O,E,D,H,R,q=t.type;if(t.constructor!==jo)return null;128&n.__u&&(u=32&n.__u,h=n.__c.__z)&&(t.__u|=u,d=s=[],h.nodeType==8?l=Cr(h,s):s.push(h),l=s[0]||l),(h=ge.__b)&&h(t);e:if(typeof q=="function"){g=i.length;try{if(C=t.props,w=(h=q.prototype)&&h.render,P=(h=q.contextType)&&o[h.__c],v=h?P?P.props.value:h.__:o,(m=n.__c)?(t.__c=m,2&m.__g&&(m.__g|=1)):(w?t.__c=m=new q(C,v):(t.__c=m=new Tr(C,v),m.constructor=q,m.render=lf),P&&P.sub(m),m.state||(m.state={}),m.__n=o,m.__g|=8,m.__h=[],m.__k=[]),w&&(m.__s||(m.__s=m.state),q.getDerivedStateFromProps&&(m.__s==m.state&&(m.__s=Fn({},m.__s)),Fn(m.__s,q.getDerivedStateFromProps(C,m.__s)))),_=m.props,S=m.state,m.__v=t,n.__c){if(C!==_&&w&&!q.getDerivedStateFromProps&&m.componentWillReceiveProps&&m.componentWillReceiveProps(C,v),t.__v==n.__v&&!(8&m.__g)||!(4&m.__g)&&m.shouldComponentUpdate&&m.shouldComponentUpdate(C,m.__s,v)===!1){t.__v!=n.__v&&(m.props=C,m.state=m.__s,m.__g&=-9),t.__e=n.__e,t.__k=n.__k,t.__k.some(function(F){F&&(F.__=t)}),Ar.push.apply(m.__h,m.__k),m.__k=[],m.__h.length&&i.push(m),l=In(n);break e}m.componentWillUpdate&&m.componentWillUpdate(C,m.__s,v),w&&m.componentDidUpdate&&m.__h.push(function(){m.componentDidUpdate(_,S,k)})}else w&&!q.getDerivedStateFromProps&&m.componentWillMount&&m.componentWillMount(),w&&m.componentDidMount&&m.__h.push(m.componentDidMount);m.context=v,m.props=C,m.__P=e,m.__g&=-5,N=ge.__r,T=w?1:25;do m.__g&=-9,N&&N(t),h=m.render(m.props,m.state=m.__s,m.context);while(8&m.__g&&--T);w&&(Ar.push.apply(m.__h,m.__k),m.__k=[]),m.state=m.__s,m.getChildContext&&(o=Fn({},o,m.getChildContext())),w&&n.__c&&m.getSnapshotBeforeUpdate&&(k=m.getSnapshotBeforeUpdate(_,S)),O=h&&h.type===xe&&h.key==null?h.props.children:h,C.__P&&(h=l,r=(e=C.__P).namespaceURI,u=s=null,n.props&&n.props.__P!=e&&(n.__k.some(function(F){F&&Vs(F,F)}),n.__k=null),l=n.__k&&In(n,0)),l=Vl(e,O,t,n,o,r,s,i,l,u,p),C.__P&&(t.__e=null,l=h),t.__u&=-161,d&&d.some(Hn),m.__h.length&&i.push(m),1&m.__g&&(m.__g&=-4)}catch(F){if(i.length=g,t.__v=null,u||s)if(F&&F.then){if(t.__u|=128|u,s){for(~(H=s.indexOf(l||void 0))||(H=s.length);(R=s[H-1])&&R.nodeType==8;)H--;for(;H<s.length;H++)if(R=s[H])if(s[H]=null,E){if(R==D)break}else{if(R.nodeType!=8)break;R.data.startsWith("$s")&&(D=Cr(E=R))}}if(!E){for(;l&&l.nodeType==8&&l.nextSibling;)l=l.nextSibling;E=l}(h=Cr(E=t.__c.__z||(t.__c.__z=E)))?(t.__e=E,l=h):t.__e=l,l=l&&l.nextSibling}else s&&s.some(Hn);else t.__e=n.__e;t.__k||(t.__k=n.__k||[]),t.__k.some(function(Y){Y&&(Y.__=t)}),F&&F.then||Bl(t),(h=n.__c)&&h.__v!=t&&((t.__c=h).__v=t),ge.__e(F,t,n)}}else l=t.__e=sf(n.__e,t,n,o,r,s,i,u,p,e);return(h=ge.diffed)&&h(t),l}function Cr(e,t){if(e&&e.nodeType==8&&e.data.startsWith("$s"))for(var n=1;e=e.nextSibling;){if(e.nodeType==8){if(e.data.startsWith("$s"))n++;else if(e.data.startsWith("/$s")&&!--n)return e}t&&t.push(e)}}function Bl(e){e&&(e.__c&&(e.__c.__g|=4),e.__k&&e.__k.some(Bl))}function Ul(e,t,n){for(var o=0;o<n.length;)Ws(n[o++],n[o++],n[o++]);ge.__c&&ge.__c(t,e),e.some(function(r){try{e=r.__h,r.__h=[],e.some(function(s){s.call(r)})}catch(s){ge.__e(s,r.__v)}})}function sf(e,t,n,o,r,s,i,l,u,p){var h,d,g,m,_,S,k,C,w=n.props||Pr,P=t.props,v=t.type;if(v=="svg"?r="http://www.w3.org/2000/svg":v=="math"?r="http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),s){for(h=0;h<s.length;h++)if((_=s[h])&&(v?_.localName==v:_.nodeType==3)){e=_,s[h]=null;break}}if(!e){if(C=p.ownerDocument||document,!v)return C.createTextNode(P);e=C.createElementNS(r,v,P.is?P:p),l&&(ge.__m&&ge.__m(t,s),l=!1),s=null}if(v){if(p=v=="template"&&e.content||e,s=v=="textarea"&&P.defaultValue!=null?null:s&&Il.call(p.childNodes),!l&&s)for(w={},h=0;h<e.attributes.length;h++)w[(_=e.attributes[h]).name]=_.value;for(h in w)_=w[h],h=="dangerouslySetInnerHTML"?g=_:h=="children"||h in P||h=="value"&&"defaultValue"in P||h=="checked"&&"defaultChecked"in P||kr(e,h,null,_,r);for(h in P)_=P[h],h=="children"?m=_:h=="dangerouslySetInnerHTML"?d=_:h=="value"?S=_:h=="checked"?k=_:l&&typeof _!="function"||w[h]===_||kr(e,h,_,w[h],r);d?(l||g&&(d.__html==g.__html||d.__html==e.innerHTML)||(e.innerHTML=d.__html),t.__k=[]):(g&&(e.textContent=""),(v=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&tf.test(v))&&(r="http://www.w3.org/1999/xhtml"),Vl(p,m,t,n,o,r,s,i,s?s[0]:n.__k&&In(n,0),l,u),s&&s.some(Hn)),l&&v!="textarea"||(h="value",v=="progress"&&S==null?e.removeAttribute(h):S==null||S===e[h]&&(v!="progress"||S)||kr(e,h,S,w[h],r),h="checked",k!=null&&k!=e[h]&&kr(e,h,k,w[h],r))}else w===P||l&&e.data==P||(e.data=P);return e}function Ws(e,t,n,o){try{typeof e=="function"?t?t.__x=e(t)||1:o&&(o=o.__c||o.__e)&&(t=o.__x)&&(o.__x=null,typeof t=="function"?t():e(null)):e.current=t}catch(r){ge.__e(r,n)}}function Vs(e,t,n){var o,r,s,i;if(ge.unmount&&ge.unmount(e),!(o=e.ref)||o.current&&o.current!=e.__e||Ws(o,null,t,e),o=e.__c){if(o.componentWillUnmount)try{o.componentWillUnmount()}catch(l){ge.__e(l,t)}o.__P=o.__n=null}if(o=e.__k)for(i=0;i<o.length;i++)o[i]&&Vs(o[i],t,typeof e.type!="function"||n&&!e.props.__P);n||((o=e.__c)&&(o=o.__z)&&(r=Cr(o,s=[]))&&(o==e.__e&&s.some(Hn),Hn(r),Hn(o)),Hn(e.__e)),e.__e=e.__c=e.__=null}function lf(e,t,n){return this.constructor(e,n)}function jl(e,t){var n,o,r,s;ge.__&&ge.__(e,t),t.nodeType==9&&(t=t.documentElement),o=(n=e&&32&e.__u)?null:t.__k,t.__k=Mr(xe,{children:[e]}),r=[],s=[],Is(t,t.__k,o||Pr,Pr,t.namespaceURI,o?null:t.firstChild?Il.call(t.childNodes):null,r,o?o.__e:t.firstChild,n,s),Ul(r,t.__k,s),t.__k.props.children=null}ge={__e:function(e,t,n,o){for(var r,s,i;t=t.__;)if((r=t.__c)&&(t=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((i=(s=r.constructor)&&s.getDerivedStateFromError)&&r.setState(s.getDerivedStateFromError(e)),r.componentDidCatch&&(r.componentDidCatch(e,o||{}),i=1),i&&8&r.__g)return void(r.__g|=2)}catch(l){e=l}}throw Er=0,e}},Dl=0,Xp=function(e){return e!=null&&e.constructor===jo},Tr.prototype.setState=function(e,t){var n=this.__s;n&&n!=this.state||(n=this.__s=Fn({},this.state)),typeof e=="function"&&(e=e(Fn({},n),this.props)),e&&(Fn(n,e),this.__v&&(t&&this.__k.push(t),$l(this)))},Tr.prototype.forceUpdate=function(e){this.__v&&(this.__g|=4,e&&this.__h.push(e),$l(this))},Tr.prototype.render=xe,wn=[],Er=0,zl=function(e,t){return e.__v.__b-t.__v.__b},Sr=Symbol(),Hl=/(PointerCapture)$|Capture$/i,Fs=0,Hs={},ef=0;var Kl='.uplot, .uplot *, .uplot *::before, .uplot *::after {box-sizing: border-box;}.uplot {font-family: system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji";line-height: 1.5;width: min-content;}.u-title {text-align: center;font-size: 18px;font-weight: bold;}.u-wrap {position: relative;user-select: none;}.u-over, .u-under {position: absolute;}.u-under {overflow: hidden;}.uplot canvas {display: block;position: relative;width: 100%;height: 100%;}.u-axis {position: absolute;}.u-legend {font-size: 14px;margin: auto;text-align: center;}.u-inline {display: block;}.u-inline * {display: inline-block;}.u-inline tr {margin-right: 16px;}.u-legend th {font-weight: 600;}.u-legend th > * {vertical-align: middle;display: inline-block;}.u-legend .u-marker {width: 1em;height: 1em;margin-right: 4px;background-clip: padding-box !important;}.u-inline.u-live th::after {content: ":";vertical-align: middle;}.u-inline:not(.u-live) .u-value {display: none;}.u-series > * {padding: 4px;}.u-series th {cursor: pointer;}.u-legend .u-off > * {opacity: 0.3;}.u-select {background: rgba(0,0,0,0.07);position: absolute;pointer-events: none;}.u-cursor-x, .u-cursor-y {position: absolute;left: 0;top: 0;pointer-events: none;will-change: transform;}.u-hz .u-cursor-x, .u-vt .u-cursor-y {height: 100%;border-right: 1px dashed #607D8B;}.u-hz .u-cursor-y, .u-vt .u-cursor-x {width: 100%;border-bottom: 1px dashed #607D8B;}.u-cursor-pt {position: absolute;top: 0;left: 0;border-radius: 50%;border: 0 solid;pointer-events: none;will-change: transform;/*this has to be !important since we set inline "background" shorthand */background-clip: padding-box !important;}.u-axis.u-off, .u-select.u-off, .u-cursor-x.u-off, .u-cursor-y.u-off, .u-cursor-pt.u-off {display: none;}';var ta,wt,ql,Gs=Object.is,qo=0,na=[],Rr=[],tt=ge,Yl=tt.__r,Jl=tt.diffed,Zl=tt.__c,Ql=tt.unmount;function Lr(e){var t=ta++;tt.__h&&tt.__h(wt,t,qo||e),qo=0;var n=wt.__H||(wt.__H={__:[],__h:[]});return n.__[t]||(n.__[t]={})}function Q(e){return qo=1,cf(sa,e)}function cf(e,t,n){var o,r=Lr(2);return r.t=e,r.__c||(r.__=[n?n(t):sa(void 0,t),function(s){var i=(r.__N||r.__)[0],l=r.t(i,s);Gs(i,l)||(r.__N=[l,r.__[1]],r.__c.setState({}))}],r.__c=wt,wt.__f||(wt.__f=!0,wt.shouldComponentUpdate=(o=wt.shouldComponentUpdate,function(s,i,l){var u=this.__H;if(!u)return!0;var p=!1,h=this.props!=s;if(u.__.some(function(g){g.__N&&(p=!0,Gs(g.__[0],g.__N[0])||(h=!0))}),o){var d=o.call(this,s,i,l);return p?d||h:d}return!p||h}))),r.__}function de(e,t){var n=Lr(3);!tt.__s&&Us(n.__H,t)&&(n.__P=!0,n.__=e,n.u=t,wt.__H.__h.push(n))}function $t(e,t){var n=Lr(4);!tt.__s&&Us(n.__H,t)&&(n.__P=!1,n.__=e,n.u=t,wt.__h.push(n))}function Fe(e){return qo=5,pe(function(){return{current:e}},[])}function pe(e,t){var n=Lr(7);return Us(n.__H,t)&&(n.__=e(),n.__H=t),n.__}function oa(e,t){return qo=8,pe(function(){return e},t)}function ra(e){for(var t,n=[],o=function(){try{Ko(t)}catch(r){e?tt.__e(r,{__:(t=t.__P)&&t.__v}):(t.__c=function(){throw r},n.push(t))}};t=Rr.shift();)o();Rr=n}function uf(){var e;do for(ra(1);e=na.shift();){var t=e.__H;if(e.__P&&t)try{t.__h.some(Ko),t.__h.some(Bs),t.__h=[]}catch(n){t.__h=[],tt.__e(n,e.__v)}}while(Rr.length)}tt.__k=ra,tt.__r=function(e){Yl&&Yl(e);var t=e.__c,n=t.__H;n&&(wt==t?t.__h=[]:(n.__h.some(Ko),n.__h.some(Bs)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),wt=t,ta=0},tt.diffed=function(e){Jl&&Jl(e);var t=e.__c;t&&t.__H&&(t.__H.__h.length&&ea(na.push(t)),t.__H.__.some(function(n){n.u&&(n.__H=n.u)})),wt=null},tt.__c=function(e,t){t.some(function(n){try{n.__h.some(Ko),n.__h=n.__h.filter(function(o){return!o.__||Bs(o)})}catch(o){n.__h=[function(){throw o}]}}),Zl&&Zl(e,t)},tt.unmount=function(e){Ql&&Ql(e);var t,n,o=e.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=e.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,ea(Rr.push(r))}else Ko(r)}catch(s){t=s}}),o.__H=void 0,t&&tt.__e(t,o.__v))};var Xl=typeof requestAnimationFrame=="function";function pf(e){var t=function(){clearTimeout(n),Xl&&cancelAnimationFrame(o),setTimeout(e)},n=setTimeout(t,35),o=Xl&&requestAnimationFrame(t)}function ea(e){e!=1&&ql==tt.requestAnimationFrame||((ql=tt.requestAnimationFrame)||pf)(uf)}function Ko(e){var t=e.__c;typeof t=="function"&&(e.__c=void 0,t())}function Bs(e){e.__c=e.__()}function Us(e,t){return!e||e.length!=t.length||t.some(function(n,o){return!Gs(n,e[o])})}function sa(e,t){return typeof t=="function"?t(e):t}var Or=["#1a6fd4","#b8650a","#12873f","#d43fb0","#30343b","#1fb5c9","#a3b00a","#5f1f8f"],ff=["#5fa8ff","#eb9b45","#45c972","#ff85d0","#eceff3","#3fe3e8","#e0e04a","#a66bff"],Wn=Or.length,xo=(e,t)=>(t?ff:Or)[e%Or.length],Yo=new Map;function ia(e){return Yo=new Map([...Yo].filter(([t])=>e.includes(t))),e.map(t=>{let n=[...Yo.values()],o=Yo.get(t)??Or.findIndex((r,s)=>!n.includes(s));return Yo.set(t,o),o})}var je=e=>getComputedStyle(document.documentElement).getPropertyValue(`--${e}`);function aa(e){let{port1:t,port2:n}=new MessageChannel;return t.onmessage=o=>{let{type:r,id:s,isReply:i}=JSON.parse(o.data);i||(t.postMessage(JSON.stringify({type:r,id:s,payload:null,error:null,isReply:!0})),r==="experimental.DataReloaded"&&e())},parent.postMessage("experimental.bootstrap",location.origin,[n]),()=>t.close()}function la(){let e=parent.document.body.classList.contains("dark-mode");return document.documentElement.classList.toggle("dark",e),e}function ca(){let[e,t]=Q(la);return de(()=>{let n=new MutationObserver(()=>t(la()));return n.observe(parent.document.body,{attributeFilter:["class"]}),()=>n.disconnect()},[]),e}var js=new Map,Ks=new Set;function Nt(e,t){t?js.set(e,t):js.delete(e);for(let n of Ks)n()}function ua(){let[,e]=Q(0);de(()=>{let n=()=>e(o=>o+1);return Ks.add(n),n(),()=>{Ks.delete(n)}},[]);let t=[...js.values()];return{busy:t.includes("busy"),error:t.find(n=>n!=="busy")}}function Ut(e,t){let n=new URLSearchParams;for(let[o,r]of Object.entries(t))for(let s of[r??[]].flat())n.append(o,String(s));return`./${e}?${n}`}var Jo=class extends Error{};async function on(e,t){let n=await fetch(e,{signal:t}).catch(()=>{throw new Jo("TensorBoard does not answer. Is it still running?")});if(n.ok)return n.json();let o=(await n.text()).slice(0,300);throw new Error(`TensorBoard answered ${n.status}: ${o}`)}var df=200,qs=new Set;function pa(){for(let e of qs)e()}function vo(e,t){let n=Fe(new Map).current,[,o]=Q(0),[r,s]=Q(0),i=t.map(([u,p])=>p&&{run:u,asked:p,address:Ut(e,{run:u.name,...p})}),l=JSON.stringify([r,i]);return de(()=>{let u=new AbortController,{signal:p}=u,h=()=>s(g=>g+1);for(let g of n.keys())i.some(m=>m?.run.name===g)||n.delete(g);async function d(g,m,_){function S(w,P){p.aborted||(n.set(g.name,{address:_,asked:m,stamp:g.stamp,reply:w,final:P}),o(v=>v+1))}let k=n.get(g.name),C=k?.address===_;if(!(C&&k.stamp===g.stamp&&k.final))try{if(!C){let w=await on(_,p);if(S(w,!w.coarse),!w.coarse)return;await new Promise(P=>setTimeout(P,df))}S(await on(`${_}&thorough=1`,p),!0)}catch(w){throw n.get(g.name)?.address!==_&&S(void 0,!1),w}}return Nt(u,"busy"),Promise.all(i.map(g=>g&&d(g.run,g.asked,g.address))).then(()=>Nt(u),g=>{p.aborted||(Nt(u,g),qs.add(h))}),()=>{u.abort(),qs.delete(h),Nt(u)}},[l]),i.map(u=>{if(!u)return{load:"ready"};let{address:p,reply:h,asked:d}=n.get(u.run.name)??{};return{load:p!==u.address?"loading":h?"ready":"failed",reply:h,asked:d}})}var kt=(e,t,n)=>vo(e,[[t,n]])[0],rn={loading:"Loading\u2026",failed:"Could not be loaded"};var mf=(e,t)=>e.runs.length<t.runs.length;function fa(){let[e,t]=Q(),n=pe(()=>{let o={},r;return async()=>{r?.abort(),r=new AbortController;let{signal:s}=r;Nt(o,"busy");try{let i=await on(Ut("runs",{reload:1}),s);for(;i.loading;i=await on(Ut("runs",{}),s)){let l=i;t(u=>u&&mf(l,u)?{...u,loading:l.loading}:l)}t(i),Nt(o,i.error?new Error(i.error):void 0),pa()}catch(i){s.aborted||Nt(o,i)}}},[]);return de(()=>(n(),aa(n)),[n]),[e,n]}var $r="p.numerics.",hf=/^-?\d{1,15}$/;function da(){let e=new URLSearchParams(parent.location.hash.slice(1)),t=l=>e.get($r+l)??void 0,n=(l="")=>hf.test(l)?Number(l):void 0,[o,r]=(t("zoom")??"").split(":").map(l=>n(l)),i=o!==void 0&&r!==void 0&&o<=r?[o,r]:void 0;return{training:t("training"),run:t("run"),compare:t("compare")?.split(`
`),step:n(t("step")),restart:n(t("restart")),failure:n(t("failure")),zoom:t("zoom")==="all"?"all":i,tensor:t("tensor")}}function gf(e){let t={...e,compare:e.compare?.join(`
`),zoom:[e.zoom].flat().join(":")},n=Object.entries(t).filter(([,s])=>s!==void 0&&s!=="").map(([s,i])=>`${$r}${s}=${encodeURIComponent(String(i))}`),o=new URL(parent.location.href),r=o.hash.slice(1).split("&");o.hash=[...r.filter(s=>!s.startsWith($r)),...n].join("&"),parent.history.replaceState(parent.history.state,"",o)}function ma(){let[e,t]=Q(da),[n,o]=Q({});return de(()=>{let[r,s]=[e.run??n.run,e.restart??n.restart],i=setTimeout(()=>gf({...e,run:r,restart:s}),100);return()=>clearTimeout(i)},[e,n]),de(()=>{let r=()=>parent.location.hash.includes($r)&&t(da());return parent.addEventListener("hashchange",r),()=>parent.removeEventListener("hashchange",r)},[]),[e,oa(r=>t(s=>({...s,...r})),[]),o]}var Zo=["NaN","+Inf","\u2212Inf"];function se(e,t=4){if(e==null)return"\u2013";let n=Math.abs(e);return n!==0&&(n>=1e6||n<.001)?Ys(e,Math.min(t,3)):(n>=10**t?Math.round(e):Number(e.toPrecision(t))).toLocaleString("en-US",{maximumSignificantDigits:15}).replace("-","\u2212")}var Ys=(e,t=3)=>e.toExponential(t-1).replace(/\.?0*e\+?/,"e").replaceAll("-","\u2212"),at=e=>`${e}px`,$e=e=>e.toLocaleString("en-US"),Vn=(e,t)=>`${$e(e)} ${t}${e===1?"":"s"}`;function Js(e){return e>0&&e<.001?"<0.1%":e<1&&e>.999?">99.9%":`${Number((100*e).toFixed(1))}%`}var Ie=e=>Math.abs(e)<1e4?String(e):$e(e),dn=e=>e.replace(/(?<=\bstep )\d+/gi,t=>Ie(Number(t))),wo=(e,t)=>e===t?`Step ${Ie(e)}`:`Steps ${Ie(e)} to ${Ie(t)}`;function st({first_epoch:e},t,n=t){return e===null?wo(t,n):wo(t+e,n+e).replace("Step","Epoch")}function Gn(e,t=!1){return e.map((o,r)=>o&&`${t&&o<2?"":`${bf(o)} `}${Zo[r]}`).filter(Boolean).join(", ")}function bf(e){return Number.isInteger(e)?$e(e):e<2?"some":`at least ${$e(Math.floor(e))}`}function St(e){return e.phase??"other"}function Me(e,t){let n=(e.role==="backflow"?"\u2202 ":"")+(e.called??e.name);return t?`${n} \xB7 replica ${e.replica}`:n}function ba(e,t){let n=e.length>t?` and ${$e(e.length-t)} more`:"";return e.slice(0,t).join(", ")+n}var ha=/(\d+(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?)/,ga=new Intl.Collator("en").compare;function Nr(e,t){let[n,o]=[e.split(ha),t.split(ha)];for(let r=0;r<Math.min(n.length,o.length);r++){let s=r%2?Number(n[r])-Number(o[r]):ga(n[r],o[r]);if(s)return s}return n.length-o.length||ga(e,t)}function kn(e){try{let t=new RegExp(e,"i");return{test:n=>t.test(n),valid:!0}}catch{return{test:t=>t.toLowerCase().includes(e.toLowerCase()),valid:!1}}}var yf=Symbol.for("pv"),_f=0;function c(e,t,n,o,r,s){t||(t={});var i,l,u=t;if("ref"in u&&typeof e!="function")for(l in u={},t)l=="ref"?i=t[l]:u[l]=t[l];var p={type:e,props:u,key:n,ref:i,__k:null,__:null,__b:0,__e:null,__c:null,constructor:yf,__v:--_f,__i:-1,__u:0};return(r||s)&&(p.__source=r,p.__self=s),ge.vnode&&ge.vnode(p),p}var xf=2e3,ya=e=>$e(Math.round(e/1e6));function _a({loading:e,retry:t}){let{busy:n,error:o}=ua(),r=o instanceof Jo;return de(()=>{if(!r)return;let s=setInterval(t,xf);return()=>clearInterval(s)},[r,t]),c("div",{class:"activity","aria-busy":n,children:[o&&c("p",{class:"notice error",role:"alert",children:[c("span",{children:o.message}),c("button",{type:"button",class:"button",onClick:t,children:"Try again"})]}),e&&!o&&c("p",{class:"notice",role:"status",children:[c("span",{children:["Reading the logs",e.total>=1e6&&`: ${ya(e.done)} of ${ya(e.total)} MB`]}),e.total?c("progress",{value:e.done,max:e.total}):c("progress",{})]})]})}var xa=e=>e.split(/(?<=[/_.:, ])/),va=(e,t)=>e.map((n,o)=>o===t?"\0":n).join("");function Dt(e){let t=new Map,n=new Map;function o(){for(let r of[...new Set(e)].map(xa))r.forEach((s,i)=>{let[l,u]=[va(r,i),r.slice(0,i).join("")];t.set(l,(t.get(l)??0)+1),n.set(u,(n.get(u)??new Set).add(s))})}return(r,s)=>{if(s(r))return r;t.size||o();let i=xa(r),l=i.map((h,d)=>{let g=(t.get(va(i,d))??0)>1,m=(n.get(i.slice(0,d).join(""))?.size??0)>1;return 8*+(/\d/.test(i[d])&&m)+4*+g+2*+m+ +(d===i.length-1)}),u=[...i.keys()].sort((h,d)=>l[h]-l[d]),p=r;for(let h of u.slice(0,-1))if(i[h]="\u2026",p=i.join("").replace(/…+/g,"\u2026"),s(p))break;return p}}var wa=document.createElement("canvas").getContext("2d");function sn({text:e,cut:t}){let n=Fe(null),[o,r]=Q(e);return $t(()=>{let s=n.current,i=new ResizeObserver(([{contentRect:l}])=>{let{fontWeight:u,fontSize:p,fontFamily:h}=getComputedStyle(s);wa.font=`${u} ${p} ${h}`,r(t(e,d=>wa.measureText(d).width<=l.width+.5))});return i.observe(s),()=>i.disconnect()},[e,t]),c("span",{class:"cut",ref:n,"data-whole":e,children:c("span",{children:c("bdi",{children:o})})})}function ln(e){return c("fieldset",{class:"toggle","aria-label":e.label,children:e.options.map((t,n)=>c("button",{type:"button","aria-pressed":n===e.chosen,onClick:()=>e.onChoose(n),children:t},t))})}function ko(e){let{valid:t}=kn(e.text);return c("input",{type:"search","aria-label":e.label,placeholder:"Filter (regex)",title:t?void 0:"Not a regular expression, so it is matched as plain text","aria-invalid":!t,spellcheck:!1,value:e.text,onInput:n=>e.onChange(n.currentTarget.value)})}var vf=32;function Bn(e){let t=Dt(e.options.map(([,n])=>n));return e.options.length<2?c("span",{class:"subject",children:e.options.at(0)?.[1]}):c("select",{"aria-label":e.label,value:e.chosen,onChange:n=>e.onChoose(n.currentTarget.value),children:e.options.map(([n,o])=>c("option",{value:n,title:o,children:t(o,r=>r.length<=vf)},n))})}function Dr(e){let t=[...new Set([...e.phases,e.chosen])].filter(Boolean);if(t.length<2)return null;let n=["",...t].map(o=>[o,o||"All phases"]);return c(Bn,{label:"Phase",options:n,chosen:e.chosen,onChoose:e.onChoose})}var wf=/(\b(?:(?:tf|keras|torch|nn|F|jax|jnp|optax|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/,Un=e=>e.split(wf).map((t,n)=>n%2?c("code",{children:t}):t),Zs="M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z",ka={failing:["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z","M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],incomplete:["M1 1h14v14H1z","M5.8 6a2.2 2.2 0 113.4 1.8Q8 8.5 8 9.3m0 2.8v.1"],recovered:[Zs,"M4.3 7a3.9 3.9 0 111.2 3.9M4 4v3.2h3.2"],interrupted:[Zs,"M6 5v6m4-6v6"],warning:["M8 .3L16 15H0z","M8 6v3.5m0 2.8v.1"],healthy:[Zs,"M4.7 8.3l2.3 2.3 4.3-4.8"]};function an({state:e,label:t}){return c("svg",{class:`icon ${e}`,viewBox:"0 0 16 16",role:"img","aria-label":t??e,children:[c("path",{d:ka[e][0]}),c("path",{d:ka[e][1]})]})}async function kf(e){try{return await navigator.clipboard.writeText(e),!0}catch{let t=o=>{o.clipboardData?.setData("text/plain",e),o.preventDefault()};addEventListener("copy",t);let n=document.execCommand("copy");return removeEventListener("copy",t),n}}function jn({label:e,text:t}){let[n,o]=Q();async function r(){o(await kf(t())?"Copied":"Not copied"),setTimeout(()=>o(void 0),1500)}return c("button",{type:"button",class:"button copy",onClick:r,children:[c("span",{style:{visibility:n&&"hidden"},children:e}),c("span",{"aria-live":"polite",children:n})]})}var Sf=e=>/^[\w./:@-]+$/.test(e)?e:`'${e.replaceAll("'","'\\''")}'`,Mf=(e,t)=>({"With no edit, for PyTorch or Keras":`tb-numerics run --logdir ${Sf(e)} train.py`,"In a PyTorch loop":`from tb_nan_plugin.torch import Monitor

with Monitor(${t}):
    train()  # your loop, unchanged`,"With Lightning":`import lightning
from tb_nan_plugin.torch.lightning import NumericsCallback

trainer = lightning.Trainer(callbacks=[NumericsCallback(${t})])`,"With the Hugging Face Trainer":`from tb_nan_plugin.torch.transformers import NumericsCallback

trainer.add_callback(NumericsCallback(${t}))`,"With JAX":`from tb_nan_plugin.jax import Monitor

with Monitor(${t}) as monitor:
    step = monitor.jit(train_step)  # in place of jax.jit, nnx.jit or eqx.filter_jit
    for batch in data:
        state, loss = step(state, batch)`,"With Keras":`import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback(${t})])`,"In a TensorFlow loop":`import tensorflow as tf
import tb_nan_plugin

with tb_nan_plugin.Monitor(${t}, model, optimizer) as monitor:

    @monitor.function  # in place of @tf.function
    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = loss_fn(y, model(x, training=True))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

    for x, y in data:
        train_step(x, y)`,"For single tensors, like tf.summary.scalar":`import tensorflow as tf
from tb_nan_plugin import summary

with tf.summary.create_file_writer(${t}).as_default():
    for step, (x, y) in enumerate(data):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = loss_fn(y, logits)
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))

        summary.logits("logits", logits, step)
        summary.tensor("loss", loss, step, phase="loss")
        summary.gradients("gradients", gradients, step=step)`});function Sa({logdir:e}){let t=JSON.stringify(`${e.replace(/\/$/,"")}/run`);return c("section",{class:"empty",children:[c("h2",{children:["Nothing has been recorded in ",c("code",{children:e})," yet"]}),c("p",{children:"This tab says when, where and why a run went NaN. Record your training in one of these ways, and press TensorBoard's reload button."}),Object.entries(Mf(e,t)).map(([n,o])=>c("div",{class:"card",children:[c("header",{children:[c("h3",{children:n}),c(jn,{label:"Copy",text:()=>o})]}),c("pre",{children:o})]},n)),c("p",{children:"Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch."})]})}var Qo=["failing","incomplete","recovered","interrupted","warning","healthy"],We={size:0,nan:1,posinf:2,neginf:3,zeros:4,ones:5,zeroRows:6,min:7,max:8,norm:9,gap:10};var Kn={step:void 0,restart:void 0,failure:void 0,zoom:void 0,tensor:void 0},zr=({main:e},t)=>e.overview.open.spike_list.find(({step:n,last_step:o})=>n<=t&&t<=o),zt=({main:e,shown:t})=>t.length>1?`${e.name}: `:"",Ma=100,Ta=10;function Hr(e,t,n){let o=Math.max(1,Math.round(t));if(o>n[1]-n[0])return"all";let r=Math.round(e-(o-1)/2),s=Math.max(n[0],Math.min(r,n[1]-o+1));return[s,s+o-1]}function Fr({main:e,whole:t},n){let o=e.overview.open.warnings.filter(({step:s})=>s<n&&s>=n-4*Ma).at(-1),r=Math.min(n-Ma,(o?.step??n)-Ta);return[Math.min(n,Math.max(t[0],r)),Math.max(n,Math.min(t[1],n+Ta))]}function Ca({range:e,whole:t},n){return n<e[0]||n>e[1]?{zoom:Hr(n,e[1]-e[0]+1,t)}:{}}function Ve(e,t,n){let o=n!==void 0&&n!==e.main.overview.open.restart;e.go({step:t,...Ca(e,t),...o&&{restart:n,failure:void 0}})}function So(e,t){let{step:n,restart:o}=e.main.overview.failures[t],r=o!==e.main.overview.open.restart;e.go({failure:t,step:void 0,...Ca(e,n),...r&&{restart:o}})}function Ea(e){let t=new Map(e?.runs.map(o=>[o.name,o])),n=new Map;for(let o of e?.trainings??[])o.runs.forEach((r,s)=>{let l={run:t.get(r),training:o,name:s?r:o.name};n.set(r,l),t.has(l.name)||n.set(l.name,l)});return n}var Pa=(e,t)=>t&&e.get(t.runs[0]),Qs=(e,t)=>Nr(e.name,t.name),Xo={Status:(e,t)=>Qo.indexOf(e.state)-Qo.indexOf(t.state)||Qs(e,t),Name:Qs,Recent:(e,t)=>t.updated-e.updated||Qs(e,t)};var Aa=({state:e})=>e==="failing"||e==="recovered",Tf=({step:e,epoch:t})=>t===null?e!==null&&Ie(e):`epoch ${Ie(t)}`;function Ra({trainings:e,shown:t,dark:n,go:o}){let[r,s]=Q(""),[i,l]=Q(!1),[u,p]=Q(0),[h,d]=Q(),g=Fe(null),m=pe(()=>{let{test:T}=kn(r);return e.filter(({name:O})=>T(O)).sort(Object.values(Xo)[u])},[e,r,u]),_=i?m.filter(Aa):m,S=t.at(0)?.training,k=_.find(T=>T===S)??_.at(0),C=T=>T.map(({name:O})=>O),w=T=>t.filter(O=>O.training!==T);de(()=>{g.current?.querySelector("[aria-current=true]")?.scrollIntoView({block:"nearest"})},[S?.name]);function P(T,O){let E={training:T.name,run:void 0};if(O>0){let{step:D,restart:H,failure:R}=Kn;o({...E,compare:C(w(T)),step:D,restart:H,failure:R})}else o({...E,...Kn})}function v(T,O){let E=C(w(T)).slice(1);o({compare:O<0?[...E,T.name]:E})}function N(T){let O={ArrowDown:1,ArrowUp:-1}[T.key];if(!O)return;let E=T.target instanceof HTMLInputElement?"input:enabled":"button",D=[...g.current?.querySelectorAll(E)??[]];D[D.indexOf(T.target)+O]?.focus(),T.preventDefault()}return c("nav",{class:"runs","aria-label":"Trainings",children:[c("header",{children:[c("h2",{children:"Trainings"}),c("button",{type:"button",class:"button tally",title:"Show only failures","aria-pressed":i,onClick:()=>l(!i),children:[$e(m.filter(Aa).length).replace(/^0$/,"none")," of"," ",$e(m.length)," failed"]})]}),c(ln,{label:"Sort by",options:Object.keys(Xo),chosen:u,onChoose:p}),c(ko,{label:"Filter trainings",text:r,onChange:s}),c("ul",{ref:g,onKeyDown:N,children:_.map(T=>{let{name:O,state:E}=T,D=t.findIndex(R=>R.training===T),H=T===k||O===h?0:-1;return c("li",{class:D?"":"current",onFocusIn:()=>d(O),children:[c("button",{type:"button","aria-current":!D,title:O,tabIndex:H,onClick:()=>P(T,D),children:[c(an,{state:E}),c("span",{class:"name",children:Ef(O)}),c("span",{class:`step ${E}`,title:T.about,children:Tf(T)})]}),c("input",{type:"checkbox","aria-label":`Overlay ${O}`,title:D?`Overlay on the charts, up to ${Wn} trainings`:void 0,tabIndex:H,style:D<0?void 0:{"--run":xo(t[D].slot,n)},checked:D>=0,disabled:D===0||D<0&&(!S||t.length>=Wn),onChange:()=>v(T,D)})]},O)})}),!_.length&&c("p",{class:"muted",children:"No training matches."}),c(Cf,{trainings:m})]})}function Cf({trainings:e}){return c("footer",{children:Qo.map(t=>{let n=e.filter(o=>o.state===t).length;return n>0&&c("span",{children:[c(an,{state:t}),$e(n)," ",t==="warning"?"warned":t]},t)})})}var Ef=e=>e.split(/(?<=[/_,])/).map(t=>[t,c("wbr",{})]);var Mt={losses:e=>e.phase==="loss",accuracy:e=>e.role==="accuracy",lossScale:e=>e.role==="loss_scale",logits:e=>e.role==="logits"||e.role==="attention",gradients:e=>e.phase==="gradient"&&e.role==="total"};function qn({open:{failure:e},tensors:t}){return t.find(n=>n.name===e?.tensor&&n.phase===e.phase&&n.replica===e.replica)}function La(e,t){let{failure:n,warnings:o,harmed:r}=e.open,[s,i]=[qn(e),new Set(r)],l=e.tensors.filter(d=>o.some(({tensor:g})=>g===d.name)),u=(d,g)=>d===g||!!d.group&&d.group===g?.group,p=d=>[d===s,u(d,s),i.has(d.id),l.includes(d),l.some(g=>u(d,g)),d.role!=="attention"&&d.group!=="batch_gradients",d.replica===(n?.replica??0)],h=new Map(t.map(d=>[d,p(d).reduce((g,m)=>2*g+ +m,0)]));return[...t].sort((d,g)=>(h.get(g)??0)-(h.get(d)??0))}function Xs(e,t){function n(o){let r=e.find(({tensors:i})=>i.some(Mt[o])),s=r?La(r,r.tensors.filter(Mt[o])):[];return(s.find(({id:i})=>i===t[o])??s.at(0))?.id}return{logits:n("logits"),gradients:n("gradients")}}function ei(e,t,n){let{tensors:o}=e,r=qn(e),s=u=>o.find(p=>p.id===u);function i(u){let p=o.filter(u),h=p.filter(d=>d===r||!d.traits.includes("epoch"));return La(e,h.length?h:p).slice(0,8)}let l=s(t.gradients);return{losses:i(Mt.losses),accuracy:i(Mt.accuracy),lossScale:i(Mt.lossScale),logits:s(t.logits),gradients:l,clipped:s(l?.clipped),thresholds:i(u=>u.role==="threshold"&&u.group===l?.group&&u.replica===l.replica),opened:s(n)}}function ti(e){let t=Object.values(e).flatMap(n=>n??[]);return[...new Set(t.map(({id:n})=>n))]}function Oa(e){let t=e.open.warnings.at(0)?.tensor,n=qn(e)??e.tensors.find(r=>r.name===t),o=ti(ei(e,Xs([e],{})));return o.length?n&&!o.includes(n.id)?n.id:void 0:(n??e.tensors.at(0))?.id}var er=.05,$a=.3,Pf=.1,Af=100;function Da(e){let t=10**Math.floor(Math.log10(e));return t*([1,2,2.5,5].find(n=>n*t>=e)??10)}function tr(e,t){let n=Da(t/7-e/7),o=Math.ceil(e/n);return Array.from({length:9},(s,i)=>Number(((o+i)*n).toPrecision(12))).filter(s=>s<=t)}function Rf(e,t){let[n,o]=[Math.log10(e),Math.log10(t)],r=o-n>5?Math.ceil(Da((o-n)/5)):1,s=o-n>3?[1]:o-n>2?[1,3]:[1,2,5],i=[];for(let l=Math.floor(n/r)*r;l<=o;l+=r)i.push(...s.map(u=>+`${u}e${l}`));return i.filter(l=>l>=e&&l<=t)}function Lf(e){let t=e.some(o=>se(o).includes("e")),n=e.map(o=>t&&Math.abs(o)>=1e3?Ys(o):se(o));return new Set(n).size<e.length?e.map(o=>o.toPrecision(6)):n}var Of=e=>e>-1/0?Math.max(-1,Math.min(e,2)):0;function Ir(e,t,n,o,r=er){let[s,i]=[e(t)/2,e(n)/2],l=p=>Of(r+(1-er-r)*(e(p)/2-s)/(i-s)),u=Lf(o);return{place:l,ticks:o.map((p,h)=>({at:l(p),text:u[h]}))}}function Na(e){let[t,n]=[1/0,-1/0];for(let r of e)[t,n]=[Math.min(t,r),Math.max(n,r)];if(t>n)return[0,1];if(n-t>Math.abs(n)*1e-9)return[t,n];let o=Math.abs(t)/10;return o?[t-o,Math.min(n+o,Number.MAX_VALUE)]:[0,1]}var za=e=>Float64Array.from(e.filter(Boolean),Math.abs).sort();function Ha(e){let t=za(e);return t[t.length-1]>Af*t[t.length>>2]}function Mo(e,t){let[n,o]=Na(e);if(!t||!e.some(Boolean))return Ir(_=>_,n,o,tr(n,o));let[r,s]=Na(e.filter(Boolean).map(Math.abs));if(n>=0){let _=s/r<8?tr(r,s):Rf(r,s);if(n>0)return Ir(Math.log10,r,s,_);let S=Ir(Math.log10,r,s,_,$a);return{place:k=>k?S.place(k):er,ticks:[{at:er,text:"0"},...S.ticks],broken:(er+$a)/2}}let i=za(e),l=Math.max(i[Math.floor(i.length/10)]/3,s*1e-300),u=_=>Math.asinh(_/l),p=_=>u(_)>Pf*(u(o)-u(n)),h=Math.floor(Math.log10(s)),d=Math.max(1,Math.ceil(Math.log10(s/l)/3)),g=[2,1,0].map(_=>+`1e${h-_*d}`).filter(p),m=[...g.map(_=>-_),0,...g].filter(_=>_>=n&&_<=o);return Ir(u,n,o,m.length>1?m:tr(n,o))}var[Wr,To,ni,oi,ri]=[200,52,12,16,22],$f=1e8;function Fa({scene:e,lines:t,chosen:n,limited:o}){let r=Fe(null),[s,i]=Q(300);$t(()=>{let T=new ResizeObserver(([{contentRect:O}])=>i(O.width||300));return T.observe(r.current),()=>T.disconnect()},[]);let l=t.flatMap(T=>T.points),u=l.flatMap(({size:T})=>T??[]),p=[...new Set(l.map(({depth:T})=>T))],[h,d]=[Math.min(...p),Math.max(...p)],{dtype:g}=n.oddest.tensor,m=o?e.main.overview.largest[g]:void 0,_=m&&u.some(T=>T*$f>m)?m:void 0,S=Mo(_?[...u,_]:u,!0),k=T=>To+(s-To-ni)*(T-h+.5)/(d-h+1),C=T=>oi+(Wr-oi-ri)*(1-T),w=T=>C(S.place(T)),P=({points:T})=>T.map(({depth:O,size:E},D)=>E===null?"":`${D&&T[D-1].size!==null?"L":"M"}${k(O)} ${w(E)}`).join(""),v=Math.max(1.5,Math.min(3,(k(1)-k(0))/3));function N(T){let{tensor:O,depth:E,size:D,harmed:H}=T,R=(k(1)-k(0))/2,q=[H&&"non-finite",D!==null&&se(D)].filter(Boolean);return c("g",{class:T===n.oddest?"point oddest":"point",onClick:()=>e.go({tensor:O.id}),children:[c("title",{children:`${Me(O,!1)}: ${q.join(", and otherwise ")}`}),c("rect",{x:k(E)-R,width:2*R,height:Wr-ri}),D!==null&&c("circle",{cx:k(E),cy:w(D),r:T===n.oddest?4.5:v}),H&&c("path",{class:"cross",d:`M${k(E)-2.5} 5l5 5m0 -5l-5 5`})]},O.id)}return c("div",{ref:r,children:c("svg",{width:s,height:Wr,role:"img","aria-label":`${n.name}, by depth`,children:[S.ticks.map(T=>c("g",{class:"tick",children:[c("path",{d:`M${To} ${C(T.at)}H${s-ni}`}),c("text",{x:To-6,y:C(T.at),"text-anchor":"end",children:T.text})]},T.at)),tr(h,d).filter(Number.isInteger).map(T=>c("text",{x:k(T),y:Wr-ri/2,"text-anchor":"middle",children:T},T)),c("path",{class:"others",d:t.map(P).join("")}),c("path",{class:"chosen",d:P(n)}),m&&c("g",{class:_?"limit":"",children:[_&&c("path",{d:`M${To} ${w(_)}H${s-ni}`}),c("text",{x:To+4,y:_?w(_)+9:oi/2,children:`${g} ends at ${se(m)}${_?"":", far above"}`})]}),n.points.map(N)]})})}var Nf=4,Ia=/(?<![#\d])\d+/g,Df=e=>e[We.max]===null?null:Math.max(e[We.max]??0,-(e[We.min]??0)),si=[{name:"Outputs",about:"largest absolute value",size:Df,has:e=>e.phase==="activation"},{name:"Gradients",about:"norm",size:e=>e[We.norm],has:e=>e.phase==="gradient"},{name:"Weights",about:"norm",size:e=>e[We.norm],has:e=>e.phase==="weight"}];function zf(e){let t=[...e.matchAll(Ia)].map(({0:n,index:o})=>({pattern:`${e.slice(0,o)}*${e.slice(o+n.length)}`,depth:Number(n)}));return t.length>1?[...t,{...t[0],pattern:e.replace(Ia,"*")}]:t}function Wa(e,t){let n=new Map,o=e.map(({name:s,phase:i,role:l,replica:u})=>zf(s).map(({pattern:p,depth:h})=>{let d=`${l==="backflow"?"\u2202 ":""}${p}${t?` \xB7 replica ${u}`:""}`,g=`${i} ${d}`;return n.set(g,(n.get(g)??new Set).add(h)),{family:g,line:d,depth:h}})),r=({family:s})=>(n.get(s)?.size??0)>=Nf;return new Map(e.flatMap(({id:s},i)=>{let l=o[i].find(r);return l?[[s,l]]:[]}))}function Va(e,t,n,o){let r=new Map;e.ids.forEach((l,u)=>{let[p,h]=[t.get(l),n.get(l)];if(!p||!h||!o.has(p))return;let[d,g]=[e.states[u],o.size(e.values[u])],m=d==="origin"||d==="victim";(r.get(h.line)??r.set(h.line,[]).get(h.line))?.push({tensor:p,depth:h.depth,size:m&&!g?null:g,harmed:m,order:u})});let s=({oddest:l})=>l.harmed?l.order:e.ids.length,i=({factor:l})=>Math.round(4*Math.log(l));return[...r].map(([l,u])=>{let p=[...u].sort((d,g)=>(g.size??0)-(d.size??0)),h=p.flatMap(({size:d})=>d||[]);return{name:l,oddest:u.find(({harmed:d})=>d)??p[0],factor:h.length?h[0]/h[h.length>>1]:1,points:u.sort((d,g)=>d.depth-g.depth)}}).sort((l,u)=>s(l)-s(u)||i(u)-i(l))}var Hf=60,Ff=3;function Ba({scene:e,table:t}){let{run:n,overview:o,replicas:r}=e.main,[s,i]=Q(),[l,u]=Q(),p=t.reply?.layers_at??null,h=kt("step",n,p===null?null:{step:p,restart:o.open.restart}),d=t.reply?.tensors,g=pe(()=>new Map((d??o.tensors).map(E=>[E.id,E])),[d,o]),m=pe(()=>Wa([...g.values()].filter(E=>!E.traits.includes("plain")),r),[g]),_=pe(()=>si.filter(({has:E})=>[...g.values()].some(D=>m.has(D.id)&&E(D))),[m]),S=g.get(t.reply?.ids[t.reply.states.indexOf("origin")]??""),k=_.find(({name:E})=>E===s)??_.find(({has:E})=>S&&E(S))??_.at(0),C=p!==null&&!!k&&!t.reply?.ids.some(E=>{let D=g.get(E);return D&&m.has(E)&&k.has(D)}),{reply:w,load:P}=C?h:t,v=pe(()=>w&&k?Va(w,g,m,k):[],[w,m,k]),N=v.slice(0,Hf),T=pe(()=>Dt(v.map(({name:E})=>E)),[v]);if(!k)return null;let O=N.find(({name:E})=>E===l)??N.at(0);return c("section",{class:"card depth","aria-label":"By depth","aria-busy":P==="loading",children:[c("header",{children:[c("h3",{children:"By depth"}),c("span",{class:"subject whole",children:[zt(e),k.about,w&&!C&&` ${d?"in the failing batch after":"at"} step ${Ie(w.step)}`,w&&C&&c(xe,{children:[" at ",c("button",{type:"button",class:"link",onClick:()=>Ve(e,w.step),children:["step ",Ie(w.step)]}),", the nearest with layer rows"]})]}),c(ln,{label:"Tensors",options:_.map(({name:E})=>E),chosen:_.indexOf(k),onChoose:E=>i(_[E].name)})]}),O?c("div",{class:"parts",children:[c("div",{children:[c("p",{class:"finding",children:Ga(O,r)}),c(Fa,{scene:e,lines:N,chosen:O,limited:k===si[0]})]}),c("ol",{"aria-label":"Sublayers",children:[N.map(E=>c("li",{children:c("button",{type:"button",title:`${E.name}: ${Ga(E,r)}`,"aria-pressed":E===O,onClick:()=>u(E.name),children:[c(sn,{text:E.name,cut:T}),c("span",{class:"muted",children:E.oddest.depth}),c("b",{class:E.oddest.harmed?"bad":"",children:E.oddest.harmed?"\u2715":`${se(E.factor,2)}\xD7`})]})},E.name)),v.length>N.length&&c("li",{class:"muted",children:["And ",v.length-N.length," more."]})]})]}):c("p",{class:"muted",children:P==="ready"?"Not recorded in this step":rn[P]})]})}function Ga({oddest:{tensor:e,harmed:t,size:n},factor:o},r){let s=Me(e,r);return t?`${s} is the first of its line that is non-finite.`:o<Ff?`No block stands out. The largest is ${s}, at ${se(n,3)}.`:`${s} is at ${se(n,3)}, ${se(o,2)} times the median of its line.`}function ii({x:e},t,n){let o=[];return t.first.forEach((r,s)=>{let[i,l]=[e(r-.5),e(t.last[s]+.5)],u=Math.max(0,n-(l-i))/2,p=o.at(-1);p&&i-u<=p[1]+.5?p[1]=Math.max(p[1],l+u):o.push([i-u,l+u])}),o}function Ua({pen:e,x:t,height:n},o,r,s=[]){e.strokeStyle=je(r),e.lineWidth=1,e.setLineDash(s),e.beginPath(),e.moveTo(Math.floor(t(o))+.5,0),e.lineTo(Math.floor(t(o))+.5,n),e.stroke(),e.setLineDash([])}function Ka(e,{main:t}){let n=t.trouble.reply?.failing;e.pen.fillStyle=je("bad-wash");for(let[o,r]of n?ii(e,n,2):[])e.pen.fillRect(o,0,r-o,e.height)}var ja="M0 -7l2.3 4.7l4.7 2.3l-4.7 2.3l-2.3 4.7l-2.3 -4.7l-4.7 -2.3l4.7 -2.3z",Sn={failure:{name:"Failure",ink:"bad",line:[]},validation:{name:"Validation failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},prediction:{name:"Prediction failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},elsewhere:{name:"Failure of another attempt",ink:"bad-faded",line:[]},undone:{name:"Step skipped",ink:"bad",sign:"M0 -5l5 5l-5 5l-5 -5zM0 -2.5l-2.5 2.5l2.5 2.5l2.5 -2.5z"},spike:{name:"Spike",ink:"warn-mark",sign:ja},skippedSpike:{name:"Spike skipped",ink:"skip",sign:`${ja}M0 -2.6l-2.6 2.6l2.6 2.6l2.6 -2.6z`},warning:{name:"Warning",ink:"warn-mark",sign:"M0 -5l5 9h-10z"},skipped:{name:"Update skipped",ink:"skip",sign:"M0 -4l4 4l-4 4l-4 -4z"},restart:{name:"Restart",ink:"muted",line:[5,4]}};function Vr({main:e}){let{open:t,attempts:n,failures:o}=e.overview,{undone:r,skipped:s}=e.trouble.reply??{},i=(d,g=[])=>g.map(m=>({kind:d,step:m})),l=o.map(({step:d,restart:g,during:m},_)=>{let S=m==="training"?"failure":m;return{kind:g===t.restart?S:"elsewhere",step:d,failure:_}}),u=t.spike_list.map(({step:d,skipped:g})=>({kind:g?"skippedSpike":"spike",step:d})),p=t.warnings.filter(({kind:d,step:g})=>d!=="spike"||!u.some(m=>m.step===g)).map(({step:d})=>d),h=n.slice(1).flatMap(({span:d})=>d?.[0]??[]);return[...l.filter(({kind:d})=>d!=="elsewhere"),...i("undone",r?.first),...u,...i("warning",p),...i("skipped",s?.first),...l.filter(({kind:d})=>d==="elsewhere"),...i("restart",[...new Set(h)])]}function Gr(e,t,{failures:n=!0}={}){let{pen:o,x:r,height:s}=e;for(let{kind:i,step:l}of Vr(t).reverse()){let{ink:u,line:p,sign:h}=Sn[i];p&&(n||i!=="failure")&&Ua(e,l,u,p),h&&(o.save(),o.translate(r(l),s),o.fillStyle=je(u),o.fill(new Path2D(h)),o.restore())}t.step!==t.main.overview.open.failure?.step&&Ua(e,t.step,"text",[1,2])}function Br(e,{step:t,reach:n}){let o=s=>Math.abs(s.step-t),r=new Map;for(let s of Vr(e)){let i=r.get(s.kind);(i?o(s)<o(i):o(s)<=n)&&r.set(s.kind,s)}return[...r.values()]}var If=.12,Wf=4,Vf={value:["min","max"],range:["min","max"],norm:["norm_low","norm"],gap:["gap","gap"]},li=({first:e,last:t},n,o)=>[...e.keys()].filter(r=>e[r]-o<=n&&n<=t[r]+o),ai=(e,t,{step:n,reach:o})=>li(e,n,o).find(r=>t(r)&&!(r&&t(r-1)));function ci(e,t,n,{step:o,reach:r}){let s=li(e,o,Wf*r).flatMap(l=>t(l)??[]),i=s.sort((l,u)=>l-u)[s.length-1>>1];return li(e,o,r).map(l=>({bin:l,rise:(t(l)??i)-i})).sort((l,u)=>u.rise-l.rise).find(({rise:l})=>l>n)}function qa(e,t,n){let o=[];for(let{traces:r,source:s,shape:i}of e){let[l,u]=Vf[s?.measure??"value"],p=({first:h,last:d,restart:g},m,_,S)=>{let k=s&&{run:s.run,id:s.tensor.id,restart:g,extreme:S};o.push([_,{first:h[m],last:d[m],source:k}])};for(let h of i==="stems"?[]:r.filter(({faded:d})=>!d)){let d=ai(h,g=>h.bad[g],n);d!==void 0&&p(h,d,Number.MAX_VALUE,"non_finite");for(let[g,m,_]of[[h.high,1,u],[h.low,-1,l]]){let k=ci(h,C=>g[C]===null?null:m*t(g[C]),If,n);k&&p(h,k.bin,k.rise,_)}}}return o.sort(([r],[s])=>s-r).at(0)?.[1]}var Gf=["failure","validation","prediction","undone","spike","skippedSpike"];function Ur(e,t,n){let o=Br(e,t).at(0),r=o&&{first:o.step,last:o.step,mark:o};return o&&Gf.includes(o.kind)?r:n??r}function nr({first:e,last:t,source:n},o=[]){let r=[...new Set([n?.id??[],o].flat())];return{first:e,last:t,tensor:r,restart:n?.restart,extreme:n?.extreme}}async function jr(e,t){if(t.mark?.failure!==void 0)return So(e,t.mark.failure);if(!t.source||t.first===t.last)return Ve(e,t.first);Nt(t,"busy");let n=Ut("pinpoint",{run:t.source.run.name,...nr(t)}),{step:o}=await on(n).catch(()=>({step:t.first}));Ve(e,o),Nt(t)}function Kr(e,t,n,o){let r=n!=="value"&&(t.phase==="activation"||t.phase==="input");return e.filter(s=>s.id===t.id).map(s=>{let{first:i,last:l,restart:u,nan:p,posinf:h,neginf:d}=s,g=i.map((w,P)=>p[P]+h[P]+(r?0:d[P])>0),m=i.map((w,P)=>p[P]+h[P]||g[P]?Gn([p[P],h[P],d[P]],!0):""),_=w=>w.map((P,v)=>g[v]&&!P?null:P),[S,k]=n==="norm"?[_(s.norm_low),_(s.norm)]:n==="gap"?[_(s.gap),_(s.gap)]:[s.min,s.max];return{first:i,last:l,restart:u,faded:o!==void 0&&u!==o,alone:g,bad:m,high:k,low:S.map((w,P)=>w??k[P])}})}function Ja({low:e,high:t},n){if(t[n]===null)return"";let[o,r]=[se(e[n]),se(t[n])];return o===r?r:`${o} to ${r}`}function qr({first:e,last:t},n){let o={bin:-1,away:1/0};for(let r=0;r<e.length;r++){let s=Math.max(e[r]-n,n-t[r],0);s<o.away&&(o={bin:r,away:s})}return o}var ui=.3,Bf=5,Uf=({first:e,last:t},n,{x:o})=>n>0&&e[n]>t[n-1]+1&&o(e[n])-o(t[n-1])>Bf;function Ya(e,t,n,o=!1){let{x:r}=t,s=[[]];return e.high.forEach((i,l)=>{let u=o&&Uf(e,l,t);if((i===null||e.alone[l]||u)&&s.push([]),i===null)return;let p=r((e.first[l]+e.last[l])/2);s[s.length-1].push([p,n(e.low[l]??i),n(i)]),e.alone[l]&&s.push([])}),s.filter(i=>i.length)}function Za(e,t,n){let{pen:o,height:r}=e;o.save(),o.strokeStyle=o.fillStyle=t.colour,o.lineJoin="round",o.lineWidth=t.shape?1:1.4;for(let s of t.traces){let i=s.faded?ui:1,u=e.x(s.last.at(-1)??0)-e.x(s.first[0])>12*(s.first.length-1);if(t.sampled)for(let p of Ya(s,e,n))jf(o,p,i);for(let p of Ya(s,e,n,t.sampled)){let h=p.length===1;if(t.shape==="stems"){o.globalAlpha=.3*i;for(let[d,,g]of p)o.fillRect(d-.5,g,1,r-g)}else h?(o.globalAlpha=.6*i,o.fillRect(p[0][0]-.7,p[0][2],1.4,p[0][1]-p[0][2])):Kf(o,p,t,i);if(o.globalAlpha=i,h||u||t.shape==="stems"){o.beginPath();for(let[d,...g]of p)for(let m of g)o.moveTo(d,m),o.arc(d,m,2.2,0,2*Math.PI);o.fill()}}}o.restore()}function jf(e,t,n){e.save(),e.globalAlpha=.4*n,e.lineWidth=1,e.setLineDash([2,3]);for(let o of[1,2]){e.beginPath();for(let r of t)e.lineTo(r[0],r[o]);if(e.stroke(),t.every(([,r,s])=>r===s))break}e.restore()}function Kf(e,t,n,o){let[r,s,i]=[new Path2D,new Path2D,new Path2D];for(let[l,u,p]of t)r.lineTo(l,u),s.lineTo(l,p),i.lineTo(l,p);for(let[l,u]of[...t].reverse())i.lineTo(l,u);e.globalAlpha=o*(n.shape==="band"?.14:.4),e.fill(i),e.globalAlpha=o*(n.shape==="band"?.65:1),e.setLineDash(n.dash??[]),t.some(([,l,u])=>l!==u)&&(e.lineWidth=1,e.stroke(r)),e.stroke(s)}var qf="uplot",Yf="u-hz",Jf="u-vt",Zf="u-title",Qf="u-wrap",Xf="u-under",ed="u-over",td="u-axis",Zn="u-off",nd="u-select",od="u-cursor-x",rd="u-cursor-y",sd="u-cursor-pt",id="u-legend",ld="u-live",ad="u-inline",cd="u-series",ud="u-marker",Qa="u-label",pd="u-value",rr="width",sr="height";var Xa="bottom",Co="left",pi="right",Ei="#000",ec=Ei+"0",fi="mousemove",tc="mousedown",di="mouseup",nc="mouseenter",oc="mouseleave",rc="dblclick",fd="resize",dd="scroll",sc="change",Xr="dppxchange",Pi="--",$o=typeof window<"u",yi=$o?document:null,Po=$o?window:null,md=$o?navigator:null,be,Yr;function _i(){let e=devicePixelRatio;be!=e&&(be=e,Yr&&vi(sc,Yr,_i),Yr=matchMedia(`(min-resolution: ${be-.001}dppx) and (max-resolution: ${be+.001}dppx)`),Qn(sc,Yr,_i),Po.dispatchEvent(new CustomEvent(Xr)))}function Tt(e,t){if(t!=null){let n=e.classList;!n.contains(t)&&n.add(t)}}function xi(e,t){let n=e.classList;n.contains(t)&&n.remove(t)}function Re(e,t,n){e.style[t]=n+"px"}function jt(e,t,n,o){let r=yi.createElement(e);return t!=null&&Tt(r,t),n?.insertBefore(r,o),r}function Ht(e,t){return jt("div",e,t)}var ic=new WeakMap;function cn(e,t,n,o,r){let s="translate("+t+"px,"+n+"px)",i=ic.get(e);s!=i&&(e.style.transform=s,ic.set(e,s),t<0||n<0||t>o||n>r?Tt(e,Zn):xi(e,Zn))}var lc=new WeakMap;function ac(e,t,n){let o=t+n,r=lc.get(e);o!=r&&(lc.set(e,o),e.style.background=t,e.style.borderColor=n)}var cc=new WeakMap;function uc(e,t,n,o){let r=t+""+n,s=cc.get(e);r!=s&&(cc.set(e,r),e.style.height=n+"px",e.style.width=t+"px",e.style.marginLeft=o?-t/2+"px":0,e.style.marginTop=o?-n/2+"px":0)}var Ai={passive:!0},hd={...Ai,capture:!0};function Qn(e,t,n,o){t.addEventListener(e,n,o?hd:Ai)}function vi(e,t,n,o){t.removeEventListener(e,n,Ai)}$o&&_i();function Kt(e,t,n,o){let r;n=n||0,o=o||t.length-1;let s=o<=2147483647;for(;o-n>1;)r=s?n+o>>1:Ct((n+o)/2),t[r]<e?n=r:o=r;return e-t[n]<=t[o]-e?n:o}function Hc(e){return(n,o,r)=>{let s=-1,i=-1;for(let l=o;l<=r;l++)if(e(n[l])){s=l;break}for(let l=r;l>=o;l--)if(e(n[l])){i=l;break}return[s,i]}}var Fc=e=>e!=null,Ic=e=>e!=null&&e>0,ns=Hc(Fc),gd=Hc(Ic);function bd(e,t,n,o=0,r=!1){let s=r?gd:ns,i=r?Ic:Fc;[t,n]=s(e,t,n);let l=e[t],u=e[t];if(t>-1)if(o==1)l=e[t],u=e[n];else if(o==-1)l=e[n],u=e[t];else for(let p=t;p<=n;p++){let h=e[p];i(h)&&(h<l?l=h:h>u&&(u=h))}return[l??we,u??-we]}function os(e,t,n,o){let r=dc(e),s=dc(t);e==t&&(r==-1?(e*=n,t/=n):(e/=n,t*=n));let i=n==10?mn:Wc,l=r==1?Ct:Ft,u=s==1?Ft:Ct,p=l(i(qe(e))),h=u(i(qe(t))),d=Ao(n,p),g=Ao(n,h);return n==10&&(p<0&&(d=ke(d,-p)),h<0&&(g=ke(g,-h))),o||n==2?(e=d*r,t=g*s):(e=Uc(e,d),t=rs(t,g)),[e,t]}function Ri(e,t,n,o){let r=os(e,t,n,o);return e==0&&(r[0]=0),t==0&&(r[1]=0),r}var Li=.1,pc={mode:3,pad:Li},lr={pad:0,soft:null,mode:0},yd={min:lr,max:lr};function es(e,t,n,o){return ss(n)?fc(e,t,n):(lr.pad=n,lr.soft=o?0:null,lr.mode=o?3:0,fc(e,t,yd))}function me(e,t){return e??t}function _d(e,t,n){for(t=me(t,0),n=me(n,e.length-1);t<=n;){if(e[t]!=null)return!0;t++}return!1}function fc(e,t,n){let o=n.min,r=n.max,s=me(o.pad,0),i=me(r.pad,0),l=me(o.hard,-we),u=me(r.hard,we),p=me(o.soft,we),h=me(r.soft,-we),d=me(o.mode,0),g=me(r.mode,0),m=t-e,_=mn(m),S=dt(qe(e),qe(t)),k=mn(S),C=qe(k-_);(m<1e-24||C>10)&&(m=0,(e==0||t==0)&&(m=1e-24,d==2&&p!=we&&(s=0),g==2&&h!=-we&&(i=0)));let w=m||S||1e3,P=mn(w),v=Ao(10,Ct(P)),N=w*(m==0?e==0?.1:1:s),T=ke(Uc(e-N,v/10),24),O=e>=p&&(d==1||d==3&&T<=p||d==2&&T>=p)?p:we,E=dt(l,T<O&&e>=O?O:qt(O,T)),D=w*(m==0?t==0?.1:1:i),H=ke(rs(t+D,v/10),24),R=t<=h&&(g==1||g==3&&H>=h||g==2&&H<=h)?h:-we,q=qt(u,H>R&&t<=R?R:dt(R,H));return E==q&&E==0&&(q=100),[E,q]}var xd=new Intl.NumberFormat($o?md.language:"en-US"),Oi=e=>xd.format(e),Et=Math,Qr=Et.PI,qe=Et.abs,Ct=Et.floor,Ke=Et.round,Ft=Et.ceil,qt=Et.min,dt=Et.max,Ao=Et.pow,dc=Et.sign,mn=Et.log10,Wc=Et.log2,vd=(e,t=1)=>Et.sinh(e)*t,mi=(e,t=1)=>Et.asinh(e/t),we=1/0;function mc(e){return(mn((e^e>>31)-(e>>31))|0)+1}function wi(e,t,n){return qt(dt(e,t),n)}function Vc(e){return typeof e=="function"}function ce(e){return Vc(e)?e:()=>e}var wd=()=>{},Gc=e=>e,Bc=(e,t)=>t,kd=e=>null,hc=e=>!0,gc=(e,t)=>e==t,Sd=/\.\d*?(?=9{6,}|0{6,})/gm,Xn=e=>{if(Kc(e)||Tn.has(e))return e;let t=`${e}`,n=t.match(Sd);if(n==null)return e;let o=n[0].length-1;if(t.indexOf("e-")!=-1){let[r,s]=t.split("e");return+`${Xn(r)}e${s}`}return ke(e,o)};function Yn(e,t){return Xn(ke(Xn(e/t))*t)}function rs(e,t){return Xn(Ft(Xn(e/t))*t)}function Uc(e,t){return Xn(Ct(Xn(e/t))*t)}function ke(e,t=0){if(Kc(e))return e;let n=10**t,o=e*n*(1+Number.EPSILON);return Ke(o)/n}var Tn=new Map;function jc(e){return((""+e).split(".")[1]||"").length}function cr(e,t,n,o){let r=[],s=o.map(jc);for(let i=t;i<n;i++){let l=qe(i),u=ke(Ao(e,i),l);for(let p=0;p<o.length;p++){let h=e==10?+`${o[p]}e${i}`:o[p]*u,d=(i>=0?0:l)+(i>=s[p]?0:s[p]),g=e==10?h:ke(h,d);r.push(g),Tn.set(g,d)}}return r}var ar={},$i=[],Ro=[null,null],Mn=Array.isArray,Kc=Number.isInteger,Md=e=>e===void 0;function bc(e){return typeof e=="string"}function ss(e){let t=!1;if(e!=null){let n=e.constructor;t=n==null||n==Object}return t}function Td(e){return e!=null&&typeof e=="object"}var Cd=Object.getPrototypeOf(Uint8Array),qc="__proto__";function Lo(e,t=ss){let n;if(Mn(e)){let o=e.find(r=>r!=null);if(Mn(o)||t(o)){n=Array(e.length);for(let r=0;r<e.length;r++)n[r]=Lo(e[r],t)}else n=e.slice()}else if(e instanceof Cd)n=e.slice();else if(t(e)){n={};for(let o in e)o!=qc&&(n[o]=Lo(e[o],t))}else n=e;return n}function Be(e){let t=arguments;for(let n=1;n<t.length;n++){let o=t[n];for(let r in o)r!=qc&&(ss(e[r])?Be(e[r],Lo(o[r])):e[r]=Lo(o[r]))}return e}var Ed=0,Pd=1,Ad=2;function Rd(e,t,n){for(let o=0,r,s=-1;o<t.length;o++){let i=t[o];if(i>s){for(r=i-1;r>=0&&e[r]==null;)e[r--]=null;for(r=i+1;r<n&&e[r]==null;)e[s=r++]=null}}}function Ld(e,t){if(Nd(e)){let i=e[0].slice();for(let l=1;l<e.length;l++)i.push(...e[l].slice(1));return Dd(i[0])||(i=$d(i)),i}let n=new Set;for(let i=0;i<e.length;i++){let u=e[i][0],p=u.length;for(let h=0;h<p;h++)n.add(u[h])}let o=[Array.from(n).sort((i,l)=>i-l)],r=o[0].length,s=new Map;for(let i=0;i<r;i++)s.set(o[0][i],i);for(let i=0;i<e.length;i++){let l=e[i],u=l[0];for(let p=1;p<l.length;p++){let h=l[p],d=Array(r).fill(void 0),g=t?t[i][p]:Pd,m=[];for(let _=0;_<h.length;_++){let S=h[_],k=s.get(u[_]);S===null?g!=Ed&&(d[k]=S,g==Ad&&m.push(k)):d[k]=S}Rd(d,m,r),o.push(d)}}return o}var Od=typeof queueMicrotask>"u"?e=>Promise.resolve().then(e):queueMicrotask;function $d(e){let t=e[0],n=t.length,o=Array(n);for(let s=0;s<o.length;s++)o[s]=s;o.sort((s,i)=>t[s]-t[i]);let r=[];for(let s=0;s<e.length;s++){let i=e[s],l=Array(n);for(let u=0;u<n;u++)l[u]=i[o[u]];r.push(l)}return r}function Nd(e){let t=e[0][0],n=t.length;for(let o=1;o<e.length;o++){let r=e[o][0];if(r.length!=n)return!1;if(r!=t){for(let s=0;s<n;s++)if(r[s]!=t[s])return!1}}return!0}function Dd(e,t=100){let n=e.length;if(n<=1)return!0;let o=0,r=n-1;for(;o<=r&&e[o]==null;)o++;for(;r>=o&&e[r]==null;)r--;if(r<=o)return!0;let s=dt(1,Ct((r-o+1)/t));for(let i=e[o],l=o+s;l<=r;l+=s){let u=e[l];if(u!=null){if(u<=i)return!1;i=u}}return!0}var Yc=["January","February","March","April","May","June","July","August","September","October","November","December"],Jc=["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"];function Zc(e){return e.slice(0,3)}var zd=Jc.map(Zc),Hd=Yc.map(Zc),Fd={MMMM:Yc,MMM:Hd,WWWW:Jc,WWW:zd};function or(e){return(e<10?"0":"")+e}function Id(e){return(e<10?"00":e<100?"0":"")+e}var Wd={YYYY:e=>e.getFullYear(),YY:e=>(e.getFullYear()+"").slice(2),MMMM:(e,t)=>t.MMMM[e.getMonth()],MMM:(e,t)=>t.MMM[e.getMonth()],MM:e=>or(e.getMonth()+1),M:e=>e.getMonth()+1,DD:e=>or(e.getDate()),D:e=>e.getDate(),WWWW:(e,t)=>t.WWWW[e.getDay()],WWW:(e,t)=>t.WWW[e.getDay()],HH:e=>or(e.getHours()),H:e=>e.getHours(),h:e=>{let t=e.getHours();return t==0?12:t>12?t-12:t},AA:e=>e.getHours()>=12?"PM":"AM",aa:e=>e.getHours()>=12?"pm":"am",a:e=>e.getHours()>=12?"p":"a",mm:e=>or(e.getMinutes()),m:e=>e.getMinutes(),ss:e=>or(e.getSeconds()),s:e=>e.getSeconds(),fff:e=>Id(e.getMilliseconds())};function Ni(e,t){t=t||Fd;let n=[],o=/\{([a-z]+)\}|[^{]+/gi,r;for(;r=o.exec(e);)n.push(r[0][0]=="{"?Wd[r[1]]:r[0]);return s=>{let i="";for(let l=0;l<n.length;l++)i+=typeof n[l]=="string"?n[l]:n[l](s,t);return i}}var Vd=new Intl.DateTimeFormat().resolvedOptions().timeZone;function Gd(e,t){let n;return t=="UTC"||t=="Etc/UTC"?n=new Date(+e+e.getTimezoneOffset()*6e4):t==Vd?n=e:(n=new Date(e.toLocaleString("en-US",{timeZone:t})),n.setMilliseconds(e.getMilliseconds())),n}var Qc=e=>e%1==0,ts=[1,2,2.5,5],Bd=cr(10,-32,0,ts),Xc=cr(10,0,32,ts),Ud=Xc.filter(Qc),Jn=Bd.concat(Xc),Di=`
`,eu="{YYYY}",yc=Di+eu,tu="{M}/{D}",ir=Di+tu,Jr=ir+"/{YY}",nu="{aa}",jd="{h}:{mm}",Eo=jd+nu,_c=Di+Eo,xc=":{ss}",ye=null;function ou(e){let t=e*1e3,n=t*60,o=n*60,r=o*24,s=r*30,i=r*365,u=(e==1?cr(10,0,3,ts).filter(Qc):cr(10,-3,0,ts)).concat([t,t*5,t*10,t*15,t*30,n,n*5,n*10,n*15,n*30,o,o*2,o*3,o*4,o*6,o*8,o*12,r,r*2,r*3,r*4,r*5,r*6,r*7,r*8,r*9,r*10,r*15,s,s*2,s*3,s*4,s*6,i,i*2,i*5,i*10,i*25,i*50,i*100]),p=[[i,eu,ye,ye,ye,ye,ye,ye,1],[r*28,"{MMM}",yc,ye,ye,ye,ye,ye,1],[r,tu,yc,ye,ye,ye,ye,ye,1],[o,"{h}"+nu,Jr,ye,ir,ye,ye,ye,1],[n,Eo,Jr,ye,ir,ye,ye,ye,1],[t,xc,Jr+" "+Eo,ye,ir+" "+Eo,ye,_c,ye,1],[e,xc+".{fff}",Jr+" "+Eo,ye,ir+" "+Eo,ye,_c,ye,1]];function h(d){return(g,m,_,S,k,C)=>{let w=[],P=k>=i,v=k>=s&&k<i,N=d(_),T=ke(N*e,3),O=hi(N.getFullYear(),P?0:N.getMonth(),v||P?1:N.getDate()),E=ke(O*e,3);if(v||P){let D=v?k/s:0,H=P?k/i:0,R=T==E?T:ke(hi(O.getFullYear()+H,O.getMonth()+D,1)*e,3),q=new Date(Ke(R/e)),F=q.getFullYear(),Y=q.getMonth();for(let I=0;R<=S;I++){let ee=hi(F+H*I,Y+D*I,1),K=ee-d(ke(ee*e,3));R=ke((+ee+K)*e,3),R<=S&&w.push(R)}}else{let D=k>=r?r:k,H=Ct(_)-Ct(T),R=E+H+rs(T-E,D);w.push(R);let q=d(R),F=q.getHours()+q.getMinutes()/n+q.getSeconds()/o,Y=k/o,I=g.axes[m]._space,ee=C/I;for(;R=ke(R+k,e==1?0:3),!(R>S);)if(Y>1){let K=Ct(ke(F+Y,6))%24,ne=d(R).getHours()-K;ne>1&&(ne=-1),R-=ne*o,F=(F+Y)%24;let oe=w[w.length-1];ke((R-oe)/k,3)*ee>=.7&&w.push(R)}else w.push(R)}return w}}return[u,p,h]}var[Kd,qd,Yd]=ou(1),[Jd,Zd,Qd]=ou(.001);cr(2,-53,53,[1]);function vc(e,t){return e.map(n=>n.map((o,r)=>r==0||r==8||o==null?o:t(r==1||n[8]==0?o:n[1]+o)))}function wc(e,t){return(n,o,r,s,i)=>{let l=t.find(_=>i>=_[0])||t[t.length-1],u,p,h,d,g,m;return o.map(_=>{let S=e(_),k=S.getFullYear(),C=S.getMonth(),w=S.getDate(),P=S.getHours(),v=S.getMinutes(),N=S.getSeconds(),T=k!=u&&l[2]||C!=p&&l[3]||w!=h&&l[4]||P!=d&&l[5]||v!=g&&l[6]||N!=m&&l[7]||l[1];return u=k,p=C,h=w,d=P,g=v,m=N,T(S)})}}function Xd(e,t){let n=Ni(t);return(o,r,s,i,l)=>r.map(u=>n(e(u)))}function hi(e,t,n){return new Date(e,t,n)}function kc(e,t){return t(e)}var em="{YYYY}-{MM}-{DD} {h}:{mm}{aa}";function Sc(e,t){return(n,o,r,s)=>s==null?Pi:t(e(o))}function tm(e,t){let n=e.series[t];return n.width?n.stroke(e,t):n.points.width?n.points.stroke(e,t):null}function nm(e,t){return e.series[t].fill(e,t)}var om={show:!0,live:!0,isolate:!1,mount:wd,markers:{show:!0,width:2,stroke:tm,fill:nm,dash:"solid"},idx:null,idxs:null,values:[]};function rm(e,t){let n=e.cursor.points,o=Ht(),r=n.size(e,t);Re(o,rr,r),Re(o,sr,r);let s=r/-2;Re(o,"marginLeft",s),Re(o,"marginTop",s);let i=n.width(e,t,r);return i&&Re(o,"borderWidth",i),o}function sm(e,t){let n=e.series[t].points;return n._fill||n._stroke}function im(e,t){let n=e.series[t].points;return n._stroke||n._fill}function lm(e,t){return e.series[t].points.size}var gi=[0,0];function am(e,t,n){return gi[0]=t,gi[1]=n,gi}function Zr(e,t,n,o=!0){return r=>{r.button==0&&(!o||r.target==t)&&n(r)}}function bi(e,t,n,o=!0){return r=>{(!o||r.target==t)&&n(r)}}var cm={show:!0,x:!0,y:!0,lock:!1,move:am,points:{one:!1,show:rm,size:lm,width:0,stroke:im,fill:sm},bind:{mousedown:Zr,mouseup:Zr,click:Zr,dblclick:Zr,mousemove:bi,mouseleave:bi,mouseenter:bi},drag:{setScale:!0,x:!0,y:!1,dist:0,uni:null,click:(e,t)=>{t.stopPropagation(),t.stopImmediatePropagation()},_x:!1,_y:!1},focus:{dist:(e,t,n,o,r)=>o-r,prox:-1,bias:0},hover:{skip:[void 0],prox:null,bias:0},left:-10,top:-10,idx:null,dataIdx:null,idxs:null,event:null},ru={show:!0,stroke:"rgba(0,0,0,0.07)",width:2},zi=Be({},ru,{filter:Bc}),su=Be({},zi,{size:10}),iu=Be({},ru,{show:!1}),Hi='12px system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"',lu="bold "+Hi,au=1.5,Mc={show:!0,scale:"x",stroke:Ei,space:50,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:lu,side:2,grid:zi,ticks:su,border:iu,font:Hi,lineGap:au,rotate:0},um="Value",pm="Time",Tc={show:!0,scale:"x",auto:!1,sorted:1,min:we,max:-we,idxs:[]};function fm(e,t,n,o,r){return t.map(s=>s==null?"":Oi(s))}function dm(e,t,n,o,r,s,i){let l=[],u=Tn.get(r)||0;n=i?n:ke(rs(n,r),u);for(let p=n;p<=o;p=ke(p+r,u))l.push(Object.is(p,-0)?0:p);return l}function ki(e,t,n,o,r,s,i){let l=[],u=e.scales[e.axes[t].scale].log,p=u==10?mn:Wc,h=Ct(p(n));r=Ao(u,h),u==10&&(r=Jn[Kt(r,Jn)]);let d=n,g=r*u;u==10&&(g=Jn[Kt(g,Jn)]);do l.push(d),d=d+r,u==10&&!Tn.has(d)&&(d=ke(d,Tn.get(r))),d>=g&&(r=d,g=r*u,u==10&&(g=Jn[Kt(g,Jn)]));while(d<=o);return l}function mm(e,t,n,o,r,s,i){let u=e.scales[e.axes[t].scale].asinh,p=o>u?ki(e,t,dt(u,n),o,r):[u],h=o>=0&&n<=0?[0]:[];return(n<-u?ki(e,t,dt(u,-o),-n,r):[u]).reverse().map(g=>-g).concat(h,p)}var cu=/./,hm=/[12357]/,gm=/[125]/,Cc=/1/,Si=(e,t,n,o)=>e.map((r,s)=>t==4&&r==0||s%o==0&&n.test(r.toExponential()[r<0?1:0])?r:null);function bm(e,t,n,o,r){let s=e.axes[n],i=s.scale,l=e.scales[i],u=e.valToPos,p=s._space,h=u(10,i),d=u(9,i)-h>=p?cu:u(7,i)-h>=p?hm:u(5,i)-h>=p?gm:Cc;if(d==Cc){let g=qe(u(1,i)-h);if(g<p)return Si(t.slice().reverse(),l.distr,d,Ft(p/g)).reverse()}return Si(t,l.distr,d,1)}function ym(e,t,n,o,r){let s=e.axes[n],i=s.scale,l=s._space,u=e.valToPos,p=qe(u(1,i)-u(2,i));return p<l?Si(t.slice().reverse(),3,cu,Ft(l/p)).reverse():t}function _m(e,t,n,o){return o==null?Pi:t==null?"":Oi(t)}var Ec={show:!0,scale:"y",stroke:Ei,space:30,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:lu,side:3,grid:zi,ticks:su,border:iu,font:Hi,lineGap:au,rotate:0};function xm(e,t){let n=3+(e||1)*2;return ke(n*t,3)}function vm(e,t){let{scale:n,idxs:o}=e.series[0],r=e._data[0],s=e.valToPos(r[o[0]],n,!0),i=e.valToPos(r[o[1]],n,!0),l=qe(i-s),u=e.series[t],p=l/(u.points.space*be);return o[1]-o[0]<=p}var Pc={scale:null,auto:!0,sorted:0,min:we,max:-we},uu=(e,t,n,o,r)=>r,Ac={show:!0,auto:!0,sorted:0,gaps:uu,alpha:1,facets:[Be({},Pc,{scale:"x"}),Be({},Pc,{scale:"y"})]},Rc={scale:"y",auto:!0,sorted:0,show:!0,spanGaps:!1,gaps:uu,alpha:1,points:{show:vm,filter:null},values:null,min:we,max:-we,idxs:[],path:null,clip:null};function wm(e,t,n,o,r){return n/10}var pu={time:!0,auto:!0,distr:1,log:10,asinh:1,min:null,max:null,dir:1,ori:0},km=Be({},pu,{time:!1,ori:1}),Lc={};function fu(e,t){let n=Lc[e];return n||(n={key:e,plots:[],sub(o){n.plots.push(o)},unsub(o){n.plots=n.plots.filter(r=>r!=o)},pub(o,r,s,i,l,u,p){for(let h=0;h<n.plots.length;h++)n.plots[h]!=r&&n.plots[h].pub(o,r,s,i,l,u,p)}},e!=null&&(Lc[e]=n)),n}var Oo=1,Mi=2;function eo(e,t,n){let o=e.mode,r=e.series[t],s=o==2?e._data[t]:e._data,i=e.scales,l=e.bbox,u=s[0],p=o==2?s[1]:s[t],h=o==2?i[r.facets[0].scale]:i[e.series[0].scale],d=o==2?i[r.facets[1].scale]:i[r.scale],g=l.left,m=l.top,_=l.width,S=l.height,k=e.valToPosH,C=e.valToPosV;return h.ori==0?n(r,u,p,h,d,k,C,g,m,_,S,ls,No,cs,mu,gu):n(r,u,p,h,d,C,k,m,g,S,_,as,Do,Wi,hu,bu)}function Fi(e,t){let n=0,o=0,r=me(e.bands,$i);for(let s=0;s<r.length;s++){let i=r[s];i.series[0]==t?n=i.dir:i.series[1]==t&&(i.dir==1?o|=1:o|=2)}return[n,o==1?-1:o==2?1:o==3?2:0]}function Sm(e,t,n,o,r){let s=e.mode,i=e.series[t],l=s==2?i.facets[1].scale:i.scale,u=e.scales[l];return r==-1?u.min:r==1?u.max:u.distr==3?u.dir==1?u.min:u.max:0}function hn(e,t,n,o,r,s){return eo(e,t,(i,l,u,p,h,d,g,m,_,S,k)=>{let C=i.pxRound,w=p.dir*(p.ori==0?1:-1),P=p.ori==0?No:Do,v,N;w==1?(v=n,N=o):(v=o,N=n);let T=C(d(l[v],p,S,m)),O=C(g(u[v],h,k,_)),E=C(d(l[N],p,S,m)),D=C(g(s==1?h.max:h.min,h,k,_)),H=new Path2D(r);return P(H,E,D),P(H,T,D),P(H,T,O),H})}function is(e,t,n,o,r,s){let i=null;if(e.length>0){i=new Path2D;let l=t==0?cs:Wi,u=n;for(let d=0;d<e.length;d++){let g=e[d];if(g[1]>g[0]){let m=g[0]-u;m>0&&l(i,u,o,m,o+s),u=g[1]}}let p=n+r-u,h=10;p>0&&l(i,u,o-h/2,p,o+s+h)}return i}function Mm(e,t,n){let o=e[e.length-1];o&&o[0]==t?o[1]=n:e.push([t,n])}function Ii(e,t,n,o,r,s,i){let l=[],u=e.length;for(let p=r==1?n:o;p>=n&&p<=o;p+=r)if(t[p]===null){let d=p,g=p;if(r==1)for(;++p<=o&&t[p]===null;)g=p;else for(;--p>=n&&t[p]===null;)g=p;let m=s(e[d]),_=g==d?m:s(e[g]),S=d-r;m=i<=0&&S>=0&&S<u?s(e[S]):m;let C=g+r;_=i>=0&&C>=0&&C<u?s(e[C]):_,_>=m&&l.push([m,_])}return l}function Oc(e){return e==0?Gc:e==1?Ke:t=>Yn(t,e)}function du(e){let t=e==0?ls:as,n=e==0?(r,s,i,l,u,p)=>{r.arcTo(s,i,l,u,p)}:(r,s,i,l,u,p)=>{r.arcTo(i,s,u,l,p)},o=e==0?(r,s,i,l,u)=>{r.rect(s,i,l,u)}:(r,s,i,l,u)=>{r.rect(i,s,u,l)};return(r,s,i,l,u,p=0,h=0)=>{p==0&&h==0?o(r,s,i,l,u):(p=qt(p,l/2,u/2),h=qt(h,l/2,u/2),t(r,s+p,i),n(r,s+l,i,s+l,i+u,p),n(r,s+l,i+u,s,i+u,h),n(r,s,i+u,s,i,h),n(r,s,i,s+l,i,p),r.closePath())}}var ls=(e,t,n)=>{e.moveTo(t,n)},as=(e,t,n)=>{e.moveTo(n,t)},No=(e,t,n)=>{e.lineTo(t,n)},Do=(e,t,n)=>{e.lineTo(n,t)},cs=du(0),Wi=du(1),mu=(e,t,n,o,r,s)=>{e.arc(t,n,o,r,s)},hu=(e,t,n,o,r,s)=>{e.arc(n,t,o,r,s)},gu=(e,t,n,o,r,s,i)=>{e.bezierCurveTo(t,n,o,r,s,i)},bu=(e,t,n,o,r,s,i)=>{e.bezierCurveTo(n,t,r,o,i,s)};function yu(e){return(t,n,o,r,s)=>eo(t,n,(i,l,u,p,h,d,g,m,_,S,k)=>{let{pxRound:C,points:w}=i,P,v;p.ori==0?(P=ls,v=mu):(P=as,v=hu);let N=ke(w.width*be,3),T=(w.size-w.width)/2*be,O=ke(T*2,3),E=new Path2D,D=new Path2D,{left:H,top:R,width:q,height:F}=t.bbox;cs(D,H-O,R-O,q+O*2,F+O*2);let Y=I=>{if(u[I]!=null){let ee=C(d(l[I],p,S,m)),K=C(g(u[I],h,k,_));P(E,ee+T,K),v(E,ee,K,T,0,Qr*2)}};if(s)s.forEach(Y);else for(let I=o;I<=r;I++)Y(I);return{stroke:N>0?E:null,fill:E,clip:D,flags:Oo|Mi}})}function _u(e){return(t,n,o,r,s,i)=>{o!=r&&(s!=o&&i!=o&&e(t,n,o),s!=r&&i!=r&&e(t,n,r),e(t,n,i))}}var Tm=_u(No),Cm=_u(Do);function xu(e){let t=me(e?.alignGaps,0);return(n,o,r,s)=>eo(n,o,(i,l,u,p,h,d,g,m,_,S,k)=>{[r,s]=ns(u,r,s);let C=i.pxRound,w=F=>C(d(F,p,S,m)),P=F=>C(g(F,h,k,_)),v,N;p.ori==0?(v=No,N=Tm):(v=Do,N=Cm);let T=p.dir*(p.ori==0?1:-1),O={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Oo},E=O.stroke,D=!1;if(s-r>=S*4){let F=$=>n.posToVal($,p.key,!0),Y=null,I=null,ee,K,Le,V=w(l[T==1?r:s]),ne=w(l[r]),oe=w(l[s]),Z=F(T==1?ne+1:oe-1);for(let $=T==1?r:s;$>=r&&$<=s;$+=T){let le=l[$],ve=(T==1?le<Z:le>Z)?V:w(le),ue=u[$];ve==V?ue!=null?(K=ue,Y==null?(v(E,ve,P(K)),ee=Y=I=K):K<Y?Y=K:K>I&&(I=K)):ue===null&&(D=!0):(Y!=null&&N(E,V,P(Y),P(I),P(ee),P(K)),ue!=null?(K=ue,v(E,ve,P(K)),Y=I=ee=K):(Y=I=null,ue===null&&(D=!0)),V=ve,Z=F(V+T))}Y!=null&&Y!=I&&Le!=V&&N(E,V,P(Y),P(I),P(ee),P(K))}else for(let F=T==1?r:s;F>=r&&F<=s;F+=T){let Y=u[F];Y===null?D=!0:Y!=null&&v(E,w(l[F]),P(Y))}let[R,q]=Fi(n,o);if(i.fill!=null||R!=0){let F=O.fill=new Path2D(E),Y=i.fillTo(n,o,i.min,i.max,R),I=P(Y),ee=w(l[r]),K=w(l[s]);T==-1&&([K,ee]=[ee,K]),v(F,K,I),v(F,ee,I)}if(!i.spanGaps){let F=[];D&&F.push(...Ii(l,u,r,s,T,w,t)),O.gaps=F=i.gaps(n,o,r,s,F),O.clip=is(F,p.ori,m,_,S,k)}return q!=0&&(O.band=q==2?[hn(n,o,r,s,E,-1),hn(n,o,r,s,E,1)]:hn(n,o,r,s,E,q)),O})}function Em(e){let t=me(e.align,1),n=me(e.ascDesc,!1),o=me(e.alignGaps,0),r=me(e.extend,!1);return(s,i,l,u)=>eo(s,i,(p,h,d,g,m,_,S,k,C,w,P)=>{[l,u]=ns(d,l,u);let v=p.pxRound,{left:N,width:T}=s.bbox,O=ne=>v(_(ne,g,w,k)),E=ne=>v(S(ne,m,P,C)),D=g.ori==0?No:Do,H={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Oo},R=H.stroke,q=g.dir*(g.ori==0?1:-1),F=E(d[q==1?l:u]),Y=O(h[q==1?l:u]),I=Y,ee=Y;r&&t==-1&&(ee=N,D(R,ee,F)),D(R,Y,F);for(let ne=q==1?l:u;ne>=l&&ne<=u;ne+=q){let oe=d[ne];if(oe==null)continue;let Z=O(h[ne]),$=E(oe);t==1?D(R,Z,F):D(R,I,$),D(R,Z,$),F=$,I=Z}let K=I;r&&t==1&&(K=N+T,D(R,K,F));let[Le,V]=Fi(s,i);if(p.fill!=null||Le!=0){let ne=H.fill=new Path2D(R),oe=p.fillTo(s,i,p.min,p.max,Le),Z=E(oe);D(ne,K,Z),D(ne,ee,Z)}if(!p.spanGaps){let ne=[];ne.push(...Ii(h,d,l,u,q,O,o));let oe=p.width*be/2,Z=n||t==1?oe:-oe,$=n||t==-1?-oe:oe;ne.forEach(le=>{le[0]+=Z,le[1]+=$}),H.gaps=ne=p.gaps(s,i,l,u,ne),H.clip=is(ne,g.ori,k,C,w,P)}return V!=0&&(H.band=V==2?[hn(s,i,l,u,R,-1),hn(s,i,l,u,R,1)]:hn(s,i,l,u,R,V)),H})}function $c(e,t,n,o,r,s,i=we){if(e.length>1){let l=null;for(let u=0,p=1/0;u<e.length;u++)if(t[u]!==void 0){if(l!=null){let h=qe(e[u]-e[l]);h<p&&(p=h,i=qe(n(e[u],o,r,s)-n(e[l],o,r,s)))}l=u}}return i}function Pm(e){e=e||ar;let t=me(e.size,[.6,we,1]),n=e.align||0,o=e.gap||0,r=e.radius;r=r==null?[0,0]:typeof r=="number"?[r,0]:r;let s=ce(r),i=1-t[0],l=me(t[1],we),u=me(t[2],1),p=me(e.disp,ar),h=me(e.each,m=>{}),{fill:d,stroke:g}=p;return(m,_,S,k)=>eo(m,_,(C,w,P,v,N,T,O,E,D,H,R)=>{let q=C.pxRound,F=n,Y=o*be,I=l*be,ee=u*be,K,Le;v.ori==0?[K,Le]=s(m,_):[Le,K]=s(m,_);let V=v.dir*(v.ori==0?1:-1),ne=v.ori==0?cs:Wi,oe=v.ori==0?h:(U,Se,Ue,oo,An,Zt,Rn)=>{h(U,Se,Ue,An,oo,Rn,Zt)},Z=me(m.bands,$i).find(U=>U.series[0]==_),$=Z!=null?Z.dir:0,le=C.fillTo(m,_,C.min,C.max,$),Te=q(O(le,N,R,D)),ve,ue,bt,ct=H,G=q(C.width*be),ie=!1,Ne=null,Ce=null,it=null,Yt=null;d!=null&&(G==0||g!=null)&&(ie=!0,Ne=d.values(m,_,S,k),Ce=new Map,new Set(Ne).forEach(U=>{U!=null&&Ce.set(U,new Path2D)}),G>0&&(it=g.values(m,_,S,k),Yt=new Map,new Set(it).forEach(U=>{U!=null&&Yt.set(U,new Path2D)})));let{x0:It,size:gn}=p;if(It!=null&&gn!=null){F=1,w=It.values(m,_,S,k),It.unit==2&&(w=w.map(Ue=>m.posToVal(E+Ue*H,v.key,!0)));let U=gn.values(m,_,S,k);gn.unit==2?ue=U[0]*H:ue=T(U[0],v,H,E)-T(0,v,H,E),ct=$c(w,P,T,v,H,E,ct),bt=ct-ue+Y}else ct=$c(w,P,T,v,H,E,ct),bt=ct*i+Y,ue=ct-bt;bt<1&&(bt=0),G>=ue/2&&(G=0),bt<5&&(q=Gc);let to=bt>0,Jt=ct-bt-(to?G:0);ue=q(wi(Jt,ee,I)),ve=(F==0?ue/2:F==V?0:ue)-F*V*((F==0?Y/2:0)+(to?G/2:0));let De={stroke:null,fill:null,clip:null,band:null,gaps:null,flags:0},no=ie?null:new Path2D,pn=null;if(Z!=null)pn=m.data[Z.series[1]];else{let{y0:U,y1:Se}=p;U!=null&&Se!=null&&(P=Se.values(m,_,S,k),pn=U.values(m,_,S,k))}let Pn=K*ue,re=Le*ue;for(let U=V==1?S:k;U>=S&&U<=k;U+=V){let Se=P[U];if(Se==null)continue;if(pn!=null){let mt=pn[U]??0;if(Se-mt==0)continue;Te=O(mt,N,R,D)}let Ue=v.distr!=2||p!=null?w[U]:U,oo=T(Ue,v,H,E),An=O(me(Se,le),N,R,D),Zt=q(oo-ve),Rn=q(dt(An,Te)),yt=q(qt(An,Te)),Pt=Rn-yt;if(Se!=null){let mt=Se<0?re:Pn,Wt=Se<0?Pn:re;ie?(G>0&&it[U]!=null&&ne(Yt.get(it[U]),Zt,yt+Ct(G/2),ue,dt(0,Pt-G),mt,Wt),Ne[U]!=null&&ne(Ce.get(Ne[U]),Zt,yt+Ct(G/2),ue,dt(0,Pt-G),mt,Wt)):ne(no,Zt,yt+Ct(G/2),ue,dt(0,Pt-G),mt,Wt),oe(m,_,U,Zt-G/2,yt,ue+G,Pt)}}return G>0?De.stroke=ie?Yt:no:ie||(De._fill=C.width==0?C._fill:C._stroke??C._fill,De.width=0),De.fill=ie?Ce:no,De})}function Am(e,t){let n=me(t?.alignGaps,0);return(o,r,s,i)=>eo(o,r,(l,u,p,h,d,g,m,_,S,k,C)=>{[s,i]=ns(p,s,i);let w=l.pxRound,P=K=>w(g(K,h,k,_)),v=K=>w(m(K,d,C,S)),N,T,O;h.ori==0?(N=ls,O=No,T=gu):(N=as,O=Do,T=bu);let E=h.dir*(h.ori==0?1:-1),D=P(u[E==1?s:i]),H=D,R=[],q=[];for(let K=E==1?s:i;K>=s&&K<=i;K+=E)if(p[K]!=null){let V=u[K],ne=P(V);R.push(H=ne),q.push(v(p[K]))}let F={stroke:e(R,q,N,O,T,w),fill:null,clip:null,band:null,gaps:null,flags:Oo},Y=F.stroke,[I,ee]=Fi(o,r);if(l.fill!=null||I!=0){let K=F.fill=new Path2D(Y),Le=l.fillTo(o,r,l.min,l.max,I),V=v(Le);O(K,H,V),O(K,D,V)}if(!l.spanGaps){let K=[];K.push(...Ii(u,p,s,i,E,P,n)),F.gaps=K=l.gaps(o,r,s,i,K),F.clip=is(K,h.ori,_,S,k,C)}return ee!=0&&(F.band=ee==2?[hn(o,r,s,i,Y,-1),hn(o,r,s,i,Y,1)]:hn(o,r,s,i,Y,ee)),F})}function Rm(e){return Am(Lm,e)}function Lm(e,t,n,o,r,s){let i=e.length;if(i<2)return null;let l=new Path2D;if(n(l,e[0],t[0]),i==2)o(l,e[1],t[1]);else{let u=Array(i),p=Array(i-1),h=Array(i-1),d=Array(i-1);for(let g=0;g<i-1;g++)h[g]=t[g+1]-t[g],d[g]=e[g+1]-e[g],p[g]=h[g]/d[g];u[0]=p[0];for(let g=1;g<i-1;g++)p[g]===0||p[g-1]===0||p[g-1]>0!=p[g]>0?u[g]=0:(u[g]=3*(d[g-1]+d[g])/((2*d[g]+d[g-1])/p[g-1]+(d[g]+2*d[g-1])/p[g]),isFinite(u[g])||(u[g]=0));u[i-1]=p[i-2];for(let g=0;g<i-1;g++)r(l,e[g]+d[g]/3,t[g]+u[g]*d[g]/3,e[g+1]-d[g]/3,t[g+1]-u[g+1]*d[g]/3,e[g+1],t[g+1])}return l}var Ti=new Set;function Nc(){for(let e of Ti)e.syncRect(!0)}$o&&(Qn(fd,Po,Nc),Qn(dd,Po,Nc,!0),Qn(Xr,Po,()=>{nt.pxRatio=be}));var Om=xu(),$m=yu();function Dc(e,t,n,o){return(o?[e[0],e[1]].concat(e.slice(2)):[e[0]].concat(e.slice(1))).map((s,i)=>Ci(s,i,t,n))}function Nm(e,t){return e.map((n,o)=>o==0?{}:Be({},t,n))}function Ci(e,t,n,o){return Be({},t==0?n:o,e)}function vu(e,t,n){return t==null?Ro:[t,n]}var Dm=vu;function zm(e,t,n){return t==null?Ro:es(t,n,Li,!0)}function wu(e,t,n,o){return t==null?Ro:os(t,n,e.scales[o].log,!1)}var Hm=wu;function ku(e,t,n,o){return t==null?Ro:Ri(t,n,e.scales[o].log,!1)}var Fm=ku;function Im(e,t,n,o,r){let s=dt(mc(e),mc(t)),i=t-e,l=Kt(r/o*i,n);do{let u=n[l],p=o*u/i;if(p>=r&&s+(u<5?Tn.get(u):0)<=17)return[u,p]}while(++l<n.length);return[0,0]}function zc(e){let t,n;return e=e.replace(/(\d+)px/,(o,r)=>(t=Ke((n=+r)*be))+"px"),[e,t,n]}function Wm(e){e.show&&[e.font,e.labelFont].forEach(t=>{let n=ke(t[2]*be,1);t[0]=t[0].replace(/[0-9.]+px/,n+"px"),t[1]=n})}function nt(e,t,n){let o={mode:me(e.mode,1)},r=o.mode;function s(a,f,b,y){let x=f.valToPct(a);return y+b*(f.dir==-1?1-x:x)}function i(a,f,b,y){let x=f.valToPct(a);return y+b*(f.dir==-1?x:1-x)}function l(a,f,b,y){return f.ori==0?s(a,f,b,y):i(a,f,b,y)}o.valToPosH=s,o.valToPosV=i;let u=!1;o.status=0;let p=o.root=Ht(qf);if(e.id!=null&&(p.id=e.id),Tt(p,e.class),e.title){let a=Ht(Zf,p);a.textContent=e.title}let h=jt("canvas"),d=o.ctx=h.getContext("2d"),g=Ht(Qf,p);Qn("click",g,a=>{a.target===_&&(Ee!=ho||Oe!=go)&&rt.click(o,a)},!0);let m=o.under=Ht(Xf,g);g.appendChild(h);let _=o.over=Ht(ed,g);e=Lo(e);let S=+me(e.pxAlign,1),k=Oc(S);(e.plugins||[]).forEach(a=>{a.opts&&(e=a.opts(o,e)||e)});let C=e.ms||.001,w=o.series=r==1?Dc(e.series||[],Tc,Rc,!1):Nm(e.series||[null],Ac),P=o.axes=Dc(e.axes||[],Mc,Ec,!0),v=o.scales={},N=o.bands=e.bands||[];N.forEach(a=>{a.fill=ce(a.fill||null),a.dir=me(a.dir,-1)});let T=r==2?w[1].facets[0].scale:w[0].scale,O={axes:Hp,series:Op},E=(e.drawOrder||["axes","series"]).map(a=>O[a]);function D(a){let f=a.distr==3?b=>mn(b>0?b:a.clamp(o,b,a.min,a.max,a.key)):a.distr==4?b=>mi(b,a.asinh):a.distr==100?b=>a.fwd(b):b=>b;return b=>{let y=f(b),{_min:x,_max:M}=a,A=M-x;return(y-x)/A}}function H(a){let f=v[a];if(f==null){let b=(e.scales||ar)[a]||ar;if(b.from!=null){H(b.from);let y=Be({},v[b.from],b,{key:a});y.valToPct=D(y),v[a]=y}else{f=v[a]=Be({},a==T?pu:km,b),f.key=a;let y=f.time,x=f.range,M=Mn(x);if((a!=T||r==2&&!y)&&(M&&(x[0]==null||x[1]==null)&&(x={min:x[0]==null?pc:{mode:1,hard:x[0],soft:x[0]},max:x[1]==null?pc:{mode:1,hard:x[1],soft:x[1]}},M=!1),!M&&ss(x))){let A=x;x=(L,z,W)=>z==null?Ro:es(z,W,A)}f.range=ce(x||(y?Dm:a==T?f.distr==3?Hm:f.distr==4?Fm:vu:f.distr==3?wu:f.distr==4?ku:zm)),f.auto=ce(M?!1:f.auto),f.clamp=ce(f.clamp||wm),f._min=f._max=null,f.valToPct=D(f)}}}H("x"),H("y"),r==1&&w.forEach(a=>{H(a.scale)}),P.forEach(a=>{H(a.scale)});for(let a in e.scales)H(a);let R=v[T],q=R.distr,F,Y;R.ori==0?(Tt(p,Yf),F=s,Y=i):(Tt(p,Jf),F=i,Y=s);let I={};for(let a in v){let f=v[a];(f.min!=null||f.max!=null)&&(I[a]={min:f.min,max:f.max},f.min=f.max=null)}let ee=e.tzDate||(a=>new Date(Ke(a/C))),K=e.fmtDate||Ni,Le=C==1?Yd(ee):Qd(ee),V=wc(ee,vc(C==1?qd:Zd,K)),ne=Sc(ee,kc(em,K)),oe=[],Z=o.legend=Be({},om,e.legend),$=o.cursor=Be({},cm,{drag:{y:r==2}},e.cursor),le=Z.show,Te=$.show,ve=Z.markers;Z.idxs=oe,ve.width=ce(ve.width),ve.dash=ce(ve.dash),ve.stroke=ce(ve.stroke),ve.fill=ce(ve.fill);let ue,bt,ct,G=[],ie=[],Ne,Ce=!1,it={};if(Z.live){let a=w[1]?w[1].values:null;Ce=a!=null,Ne=Ce?a(o,1,0):{_:0};for(let f in Ne)it[f]=Pi}if(le)if(ue=jt("table",id,p),ct=jt("tbody",null,ue),Z.mount(o,ue),Ce){bt=jt("thead",null,ue,ct);let a=jt("tr",null,bt);jt("th",null,a);for(var Yt in Ne)jt("th",Qa,a).textContent=Yt}else Tt(ue,ad),Z.live&&Tt(ue,ld);let It={show:!0},gn={show:!1};function to(a,f){if(f==0&&(Ce||!Z.live||r==2))return Ro;let b=[],y=jt("tr",cd,ct,ct.childNodes[f]);Tt(y,a.class),a.show||Tt(y,Zn);let x=jt("th",null,y);if(ve.show){let L=Ht(ud,x);if(f>0){let z=ve.width(o,f);z&&(L.style.border=z+"px "+ve.dash(o,f)+" "+ve.stroke(o,f)),L.style.background=ve.fill(o,f)}}let M=Ht(Qa,x);a.label instanceof HTMLElement?M.appendChild(a.label):M.textContent=a.label,f>0&&(ve.show||(M.style.color=a.width>0?ve.stroke(o,f):ve.fill(o,f)),De("click",x,L=>{if($._lock)return;On(L);let z=w.indexOf(a);if((L.ctrlKey||L.metaKey)!=Z.isolate){let W=w.some((B,j)=>j>0&&j!=z&&B.show);w.forEach((B,j)=>{j>0&&Xt(j,W?j==z?It:gn:It,!0,Ge.setSeries)})}else Xt(z,{show:!a.show},!0,Ge.setSeries)},!1),so&&De(nc,x,L=>{$._lock||(On(L),Xt(w.indexOf(a),yo,!0,Ge.setSeries))},!1));for(var A in Ne){let L=jt("td",pd,y);L.textContent="--",b.push(L)}return[y,b]}let Jt=new Map;function De(a,f,b,y=!0){let x=Jt.get(f)||{},M=$.bind[a](o,f,b,y);M&&(Qn(a,f,x[a]=M),Jt.set(f,x))}function no(a,f,b){let y=Jt.get(f)||{};for(let x in y)(a==null||x==a)&&(vi(x,f,y[x]),delete y[x]);a==null&&Jt.delete(f)}let pn=0,Pn=0,re=0,U=0,Se=0,Ue=0,oo=Se,An=Ue,Zt=re,Rn=U,yt=0,Pt=0,mt=0,Wt=0;o.bbox={};let ms=!1,mr=!1,ro=!1,Ln=!1,hr=!1,At=!1;function hs(a,f,b){(b||a!=o.width||f!=o.height)&&rl(a,f),uo(!1),ro=!0,mr=!0,po()}function rl(a,f){o.width=pn=re=a,o.height=Pn=U=f,Se=Ue=0,Tp(),Cp();let b=o.bbox;yt=b.left=Yn(Se*be,.5),Pt=b.top=Yn(Ue*be,.5),mt=b.width=Yn(re*be,.5),Wt=b.height=Yn(U*be,.5)}let kp=3;function Sp(){let a=!1,f=0;for(;!a;){f++;let b=Dp(f),y=zp(f);a=f==kp||b&&y,a||(rl(o.width,o.height),mr=!0)}}function Mp({width:a,height:f}){hs(a,f)}o.setSize=Mp;function Tp(){let a=!1,f=!1,b=!1,y=!1;P.forEach((x,M)=>{if(x.show&&x._show){let{side:A,_size:L}=x,z=A%2,W=x.label!=null?x.labelSize:0,B=L+W;B>0&&(z?(re-=B,A==3?(Se+=B,y=!0):b=!0):(U-=B,A==0?(Ue+=B,a=!0):f=!0))}}),$n[0]=a,$n[1]=b,$n[2]=f,$n[3]=y,re-=bn[1]+bn[3],Se+=bn[3],U-=bn[2]+bn[0],Ue+=bn[0]}function Cp(){let a=Se+re,f=Ue+U,b=Se,y=Ue;function x(M,A){switch(M){case 1:return a+=A,a-A;case 2:return f+=A,f-A;case 3:return b-=A,b+A;case 0:return y-=A,y+A}}P.forEach((M,A)=>{if(M.show&&M._show){let L=M.side;M._pos=x(L,M._size),M.label!=null&&(M._lpos=x(L,M.labelSize))}})}if($.dataIdx==null){let a=$.hover,f=a.skip=new Set(a.skip??[]);f.add(void 0);let b=a.prox=ce(a.prox),y=a.bias??=0;$.dataIdx=(x,M,A,L)=>{if(M==0)return A;let z=A,W=b(x,M,A,L)??we,B=W>=0&&W<we,j=R.ori==0?re:U,te=$.left,he=t[0],fe=t[M];if(f.has(fe[A])){z=null;let ae=null,X=null,J;if(y==0||y==-1)for(J=A;ae==null&&J-- >0;)f.has(fe[J])||(ae=J);if(y==0||y==1)for(J=A;X==null&&J++<fe.length;)f.has(fe[J])||(X=J);if(ae!=null||X!=null)if(B){let Ae=ae==null?-1/0:F(he[ae],R,j,0),ze=X==null?1/0:F(he[X],R,j,0),et=te-Ae,_e=ze-te;et<=_e?et<=W&&(z=ae):_e<=W&&(z=X)}else z=X==null?ae:ae==null?X:A-ae<=X-A?ae:X}else B&&qe(te-F(he[A],R,j,0))>W&&(z=null);return z}}let On=a=>{$.event=a};$.idxs=oe,$._lock=!1;let lt=$.points;lt.show=ce(lt.show),lt.size=ce(lt.size),lt.stroke=ce(lt.stroke),lt.width=ce(lt.width),lt.fill=ce(lt.fill);let Qt=o.focus=Be({},e.focus||{alpha:.3},$.focus),so=Qt.prox>=0,io=so&&lt.one,Rt=[],lo=[],ao=[];function sl(a,f){let b=lt.show(o,f);if(b instanceof HTMLElement)return Tt(b,sd),Tt(b,a.class),cn(b,-10,-10,re,U),_.insertBefore(b,Rt[f]),b}function il(a,f){if(r==1||f>0){let b=r==1&&v[a.scale].time,y=a.value;a.value=b?bc(y)?Sc(ee,kc(y,K)):y||ne:y||_m,a.label=a.label||(b?pm:um)}if(io||f>0){a.width=a.width==null?1:a.width,a.paths=a.paths||Om||kd,a.fillTo=ce(a.fillTo||Sm),a.pxAlign=+me(a.pxAlign,S),a.pxRound=Oc(a.pxAlign),a.stroke=ce(a.stroke||null),a.fill=ce(a.fill||null),a._stroke=a._fill=a._paths=a._focus=null;let b=xm(dt(1,a.width),1),y=a.points=Be({},{size:b,width:dt(1,b*.2),stroke:a.stroke,space:b*2,paths:$m,_stroke:null,_fill:null},a.points);y.show=ce(y.show),y.filter=ce(y.filter),y.fill=ce(y.fill),y.stroke=ce(y.stroke),y.paths=ce(y.paths),y.pxAlign=a.pxAlign}if(le){let b=to(a,f);G.splice(f,0,b[0]),ie.splice(f,0,b[1]),Z.values.push(null)}if(Te){oe.splice(f,0,null);let b=null;io?f==0&&(b=sl(a,f)):f>0&&(b=sl(a,f)),Rt.splice(f,0,b),lo.splice(f,0,0),ao.splice(f,0,0)}Xe("addSeries",f)}function Ep(a,f){f=f??w.length,a=r==1?Ci(a,f,Tc,Rc):Ci(a,f,{},Ac),w.splice(f,0,a),il(w[f],f)}o.addSeries=Ep;function Pp(a){if(w.splice(a,1),le){Z.values.splice(a,1),ie.splice(a,1);let f=G.splice(a,1)[0];no(null,f.firstChild),f.remove()}Te&&(oe.splice(a,1),Rt.splice(a,1)[0].remove(),lo.splice(a,1),ao.splice(a,1)),Xe("delSeries",a)}o.delSeries=Pp;let $n=[!1,!1,!1,!1];function Ap(a,f){if(a._show=a.show,a.show){let b=a.side%2,y=v[a.scale];y==null&&(a.scale=b?w[1].scale:T,y=v[a.scale]);let x=y.time;a.size=ce(a.size),a.space=ce(a.space),a.rotate=ce(a.rotate),Mn(a.incrs)&&a.incrs.forEach(A=>{!Tn.has(A)&&Tn.set(A,jc(A))}),a.incrs=ce(a.incrs||(y.distr==2?Ud:x?C==1?Kd:Jd:Jn)),a.splits=ce(a.splits||(x&&y.distr==1?Le:y.distr==3?ki:y.distr==4?mm:dm)),a.stroke=ce(a.stroke),a.grid.stroke=ce(a.grid.stroke),a.ticks.stroke=ce(a.ticks.stroke),a.border.stroke=ce(a.border.stroke);let M=a.values;a.values=Mn(M)&&!Mn(M[0])?ce(M):x?Mn(M)?wc(ee,vc(M,K)):bc(M)?Xd(ee,M):M||V:M||fm,a.filter=ce(a.filter||(y.distr>=3&&y.log==10?bm:y.distr==3&&y.log==2?ym:Bc)),a.font=zc(a.font),a.labelFont=zc(a.labelFont),a._size=a.size(o,null,f,0),a._space=a._rotate=a._incrs=a._found=a._splits=a._values=null,a._size>0&&($n[f]=!0,a._el=Ht(td,g))}}function Fo(a,f,b,y){let[x,M,A,L]=b,z=f%2,W=0;return z==0&&(L||M)&&(W=f==0&&!x||f==2&&!A?Ke(Mc.size/3):0),z==1&&(x||A)&&(W=f==1&&!M||f==3&&!L?Ke(Ec.size/2):0),W}let ll=o.padding=(e.padding||[Fo,Fo,Fo,Fo]).map(a=>ce(me(a,Fo))),bn=o._padding=ll.map((a,f)=>a(o,f,$n,0)),ot,Ye=null,Je=null,gr=r==1?w[0].idxs:null,Vt=null,Io=!1;function al(a,f){if(t=a??[],o.data=o._data=t,r==2){ot=0;for(let b=1;b<w.length;b++)ot+=t[b][0].length}else{t.length==0&&(o.data=o._data=t=[[]]),Vt=t[0],ot=Vt.length;let b=t;if(q==2){b=t.slice();let y=b[0]=Array(ot);for(let x=0;x<ot;x++)y[x]=x}o._data=t=b}if(uo(!0),Xe("setData"),q==2&&(ro=!0),f!==!1){let b=R;b.auto(o,Io)?gs():_n(T,b.min,b.max),Ln=Ln||$.left>=0,At=!0,po()}}o.setData=al;function gs(){Io=!0;let a,f;r==1&&(ot>0?(Ye=gr[0]=0,Je=gr[1]=ot-1,a=t[0][Ye],f=t[0][Je],q==2?(a=Ye,f=Je):a==f&&(q==3?[a,f]=os(a,a,R.log,!1):q==4?[a,f]=Ri(a,a,R.log,!1):R.time?f=a+Ke(86400/C):[a,f]=es(a,f,Li,!0))):(Ye=gr[0]=a=null,Je=gr[1]=f=null)),_n(T,a,f)}let br,co,bs,ys,_s,xs,vs,ws,ks,ht;function cl(a,f,b,y,x,M){a??=ec,b??=$i,y??="butt",x??=ec,M??="round",a!=br&&(d.strokeStyle=br=a),x!=co&&(d.fillStyle=co=x),f!=bs&&(d.lineWidth=bs=f),M!=_s&&(d.lineJoin=_s=M),y!=xs&&(d.lineCap=xs=y),b!=ys&&d.setLineDash(ys=b)}function ul(a,f,b,y){f!=co&&(d.fillStyle=co=f),a!=vs&&(d.font=vs=a),b!=ws&&(d.textAlign=ws=b),y!=ks&&(d.textBaseline=ks=y)}function Ss(a,f,b,y,x=0){if(y.length>0&&a.auto(o,Io)&&(f==null||f.min==null)){let M=me(Ye,0),A=me(Je,y.length-1),L=b.min==null?bd(y,M,A,x,a.distr==3):[b.min,b.max];a.min=qt(a.min,b.min=L[0]),a.max=dt(a.max,b.max=L[1])}}let pl={min:null,max:null};function Rp(){for(let y in v){let x=v[y];I[y]==null&&(x.min==null||I[T]!=null&&x.auto(o,Io))&&(I[y]=pl)}for(let y in v){let x=v[y];I[y]==null&&x.from!=null&&I[x.from]!=null&&(I[y]=pl)}I[T]!=null&&uo(!0);let a={};for(let y in I){let x=I[y];if(x!=null){let M=a[y]=Lo(v[y],Td);if(x.min!=null)Be(M,x);else if(y!=T||r==2)if(ot==0&&M.from==null){let A=M.range(o,null,null,y);M.min=A[0],M.max=A[1]}else M.min=we,M.max=-we}}if(ot>0){w.forEach((y,x)=>{if(r==1){let M=y.scale,A=I[M];if(A==null)return;let L=a[M];if(x==0){let z=L.range(o,L.min,L.max,M);L.min=z[0],L.max=z[1],Ye=Kt(L.min,t[0]),Je=Kt(L.max,t[0]),Je-Ye>1&&(t[0][Ye]<L.min&&Ye++,t[0][Je]>L.max&&Je--),y.min=Vt[Ye],y.max=Vt[Je]}else y.show&&y.auto&&Ss(L,A,y,t[x],y.sorted);y.idxs[0]=Ye,y.idxs[1]=Je}else if(x>0&&y.show&&y.auto){let[M,A]=y.facets,L=M.scale,z=A.scale,[W,B]=t[x],j=a[L],te=a[z];j!=null&&Ss(j,I[L],M,W,M.sorted),te!=null&&Ss(te,I[z],A,B,A.sorted),y.min=A.min,y.max=A.max}});for(let y in a){let x=a[y],M=I[y];if(x.from==null&&(M==null||M.min==null)){let A=x.range(o,x.min==we?null:x.min,x.max==-we?null:x.max,y);x.min=A[0],x.max=A[1]}}}for(let y in a){let x=a[y];if(x.from!=null){let M=a[x.from];if(M.min==null)x.min=x.max=null;else{let A=x.range(o,M.min,M.max,y);x.min=A[0],x.max=A[1]}}}let f={},b=!1;for(let y in a){let x=a[y],M=v[y];if(M.min!=x.min||M.max!=x.max){M.min=x.min,M.max=x.max;let A=M.distr;M._min=A==3?mn(M.min):A==4?mi(M.min,M.asinh):A==100?M.fwd(M.min):M.min,M._max=A==3?mn(M.max):A==4?mi(M.max,M.asinh):A==100?M.fwd(M.max):M.max,f[y]=b=!0}}if(b){w.forEach((y,x)=>{r==2?x>0&&f.y&&(y._paths=null):f[y.scale]&&(y._paths=null)});for(let y in f)ro=!0,Xe("setScale",y);Te&&$.left>=0&&(Ln=At=!0)}for(let y in I)I[y]=null}function Lp(a){let f=wi(Ye-1,0,ot-1),b=wi(Je+1,0,ot-1);for(;a[f]==null&&f>0;)f--;for(;a[b]==null&&b<ot-1;)b++;return[f,b]}function Op(){if(ot>0){let a=w.some(f=>f._focus)&&ht!=Qt.alpha;a&&(d.globalAlpha=ht=Qt.alpha),w.forEach((f,b)=>{if(b>0&&f.show&&(fl(b,!1),fl(b,!0),f._paths==null)){let y=ht;ht!=f.alpha&&(d.globalAlpha=ht=f.alpha);let x=r==2?[0,t[b][0].length-1]:Lp(t[b]);f._paths=f.paths(o,b,x[0],x[1]),ht!=y&&(d.globalAlpha=ht=y)}}),w.forEach((f,b)=>{if(b>0&&f.show){let y=ht;ht!=f.alpha&&(d.globalAlpha=ht=f.alpha),f._paths!=null&&dl(b,!1);{let x=f._paths!=null?f._paths.gaps:null,M=f.points.show(o,b,Ye,Je,x),A=f.points.filter(o,b,M,x);(M||A)&&(f.points._paths=f.points.paths(o,b,Ye,Je,A),dl(b,!0))}ht!=y&&(d.globalAlpha=ht=y),Xe("drawSeries",b)}}),a&&(d.globalAlpha=ht=1)}}function fl(a,f){let b=f?w[a].points:w[a];b._stroke=b.stroke(o,a),b._fill=b.fill(o,a)}function dl(a,f){let b=f?w[a].points:w[a],{stroke:y,fill:x,clip:M,flags:A,_stroke:L=b._stroke,_fill:z=b._fill,_width:W=b.width}=b._paths;W=ke(W*be,3);let B=null,j=W%2/2;f&&z==null&&(z=W>0?"#fff":L);let te=b.pxAlign==1&&j>0;if(te&&d.translate(j,j),!f){let he=yt-W/2,fe=Pt-W/2,ae=mt+W,X=Wt+W;B=new Path2D,B.rect(he,fe,ae,X)}f?Ms(L,W,b.dash,b.cap,z,y,x,A,M):$p(a,L,W,b.dash,b.cap,z,y,x,A,B,M),te&&d.translate(-j,-j)}function $p(a,f,b,y,x,M,A,L,z,W,B){let j=!1;z!=0&&N.forEach((te,he)=>{if(te.series[0]==a){let fe=w[te.series[1]],ae=t[te.series[1]],X=(fe._paths||ar).band;Mn(X)&&(X=te.dir==1?X[0]:X[1]);let J,Ae=null;fe.show&&X&&_d(ae,Ye,Je)?(Ae=te.fill(o,he)||M,J=fe._paths.clip):X=null,Ms(f,b,y,x,Ae,A,L,z,W,B,J,X),j=!0}}),j||Ms(f,b,y,x,M,A,L,z,W,B)}let ml=Oo|Mi;function Ms(a,f,b,y,x,M,A,L,z,W,B,j){cl(a,f,b,y,x),(z||W||j)&&(d.save(),z&&d.clip(z),W&&d.clip(W)),j?(L&ml)==ml?(d.clip(j),B&&d.clip(B),_r(x,A),yr(a,M,f)):L&Mi?(_r(x,A),d.clip(j),yr(a,M,f)):L&Oo&&(d.save(),d.clip(j),B&&d.clip(B),_r(x,A),d.restore(),yr(a,M,f)):(_r(x,A),yr(a,M,f)),(z||W||j)&&d.restore()}function yr(a,f,b){b>0&&(f instanceof Map?f.forEach((y,x)=>{d.strokeStyle=br=x,d.stroke(y)}):f!=null&&a&&d.stroke(f))}function _r(a,f){f instanceof Map?f.forEach((b,y)=>{d.fillStyle=co=y,d.fill(b)}):f!=null&&a&&d.fill(f)}function Np(a,f,b,y){let x=P[a],M;if(y<=0)M=[0,0];else{let A=x._space=x.space(o,a,f,b,y),L=x._incrs=x.incrs(o,a,f,b,y,A);M=Im(f,b,L,y,A)}return x._found=M}function Ts(a,f,b,y,x,M,A,L,z,W){let B=A%2/2;S==1&&d.translate(B,B),cl(L,A,z,W,L),d.beginPath();let j,te,he,fe,ae=x+(y==0||y==3?-M:M);b==0?(te=x,fe=ae):(j=x,he=ae);for(let X=0;X<a.length;X++)f[X]!=null&&(b==0?j=he=a[X]:te=fe=a[X],d.moveTo(j,te),d.lineTo(he,fe));d.stroke(),S==1&&d.translate(-B,-B)}function Dp(a){let f=!0;return P.forEach((b,y)=>{if(!b.show)return;let x=v[b.scale];if(x.min==null){b._show&&(f=!1,b._show=!1,uo(!1));return}else b._show||(f=!1,b._show=!0,uo(!1));let M=b.side,A=M%2,{min:L,max:z}=x,[W,B]=Np(y,L,z,A==0?re:U);if(B==0)return;let j=x.distr==2,te=b._splits=b.splits(o,y,L,z,W,B,j),he=x.distr==2?te.map(J=>Vt[J]):te,fe=x.distr==2?Vt[te[1]]-Vt[te[0]]:W,ae=b._values=b.values(o,b.filter(o,he,y,B,fe),y,B,fe);b._rotate=M==2?b.rotate(o,ae,y,B):0;let X=b._size;b._size=Ft(b.size(o,ae,y,a)),X!=null&&b._size!=X&&(f=!1)}),f}function zp(a){let f=!0;return ll.forEach((b,y)=>{let x=b(o,y,$n,a);x!=bn[y]&&(f=!1),bn[y]=x}),f}function Hp(){for(let a=0;a<P.length;a++){let f=P[a];if(!f.show||!f._show)continue;let b=f.side,y=b%2,x,M,A=f.stroke(o,a),L=b==0||b==3?-1:1,[z,W]=f._found;if(f.label!=null){let pt=f.labelGap*L,vt=Ke((f._lpos+pt)*be);ul(f.labelFont[0],A,"center",b==2?"top":Xa),d.save(),y==1?(x=M=0,d.translate(vt,Ke(Pt+Wt/2)),d.rotate((b==3?-Qr:Qr)/2)):(x=Ke(yt+mt/2),M=vt);let zn=Vc(f.label)?f.label(o,a,z,W):f.label;d.fillText(zn,x,M),d.restore()}if(W==0)continue;let B=v[f.scale],j=y==0?mt:Wt,te=y==0?yt:Pt,he=f._splits,fe=B.distr==2?he.map(pt=>Vt[pt]):he,ae=B.distr==2?Vt[he[1]]-Vt[he[0]]:z,X=f.ticks,J=f.border,Ae=X.show?X.size:0,ze=Ke(Ae*be),et=Ke((f.alignTo==2?f._size-Ae-f.gap:f.gap)*be),_e=f._rotate*-Qr/180,He=k(f._pos*be),_t=(ze+et)*L,ut=He+_t;M=y==0?ut:0,x=y==1?ut:0;let Lt=f.font[0],Gt=f.align==1?Co:f.align==2?pi:_e>0?Co:_e<0?pi:y==0?"center":b==3?pi:Co,tn=_e||y==1?"middle":b==2?"top":Xa;ul(Lt,A,Gt,tn);let xt=f.font[1]*f.lineGap,Ot=he.map(pt=>k(l(pt,B,j,te))),Bt=f._values;for(let pt=0;pt<Bt.length;pt++){let vt=Bt[pt];if(vt!=null){y==0?x=Ot[pt]:M=Ot[pt],vt=""+vt;let zn=vt.indexOf(`
`)==-1?[vt]:vt.split(/\n/gm);for(let ft=0;ft<zn.length;ft++){let Ol=zn[ft];_e?(d.save(),d.translate(x,M+ft*xt),d.rotate(_e),d.fillText(Ol,0,0),d.restore()):d.fillText(Ol,x,M+ft*xt)}}}X.show&&Ts(Ot,X.filter(o,fe,a,W,ae),y,b,He,ze,ke(X.width*be,3),X.stroke(o,a),X.dash,X.cap);let nn=f.grid;nn.show&&Ts(Ot,nn.filter(o,fe,a,W,ae),y,y==0?2:1,y==0?Pt:yt,y==0?Wt:mt,ke(nn.width*be,3),nn.stroke(o,a),nn.dash,nn.cap),J.show&&Ts([He],[1],y==0?1:0,y==0?1:2,y==1?Pt:yt,y==1?Wt:mt,ke(J.width*be,3),J.stroke(o,a),J.dash,J.cap)}Xe("drawAxes")}function uo(a){w.forEach((f,b)=>{b>0&&(f._paths=null,a&&(r==1?(f.min=null,f.max=null):f.facets.forEach(y=>{y.min=null,y.max=null})))})}let xr=!1,Cs=!1,Wo=[];function Fp(){Cs=!1;for(let a=0;a<Wo.length;a++)Xe(...Wo[a]);Wo.length=0}function po(){xr||(Od(hl),xr=!0)}function Ip(a,f=!1){xr=!0,Cs=f,a(o),hl(),f&&Wo.length>0&&queueMicrotask(Fp)}o.batch=Ip;function hl(){if(ms&&(Rp(),ms=!1),ro&&(Sp(),ro=!1),mr){if(Re(m,Co,Se),Re(m,"top",Ue),Re(m,rr,re),Re(m,sr,U),Re(_,Co,Se),Re(_,"top",Ue),Re(_,rr,re),Re(_,sr,U),Re(g,rr,pn),Re(g,sr,Pn),h.width=Ke(pn*be),h.height=Ke(Pn*be),P.forEach(({_el:a,_show:f,_size:b,_pos:y,side:x})=>{if(a!=null)if(f){let M=x===3||x===0?b:0,A=x%2==1;Re(a,A?"left":"top",y-M),Re(a,A?"width":"height",b),Re(a,A?"top":"left",A?Ue:Se),Re(a,A?"height":"width",A?U:re),xi(a,Zn)}else Tt(a,Zn)}),br=co=bs=_s=xs=vs=ws=ks=ys=null,ht=1,Bo(!0),Se!=oo||Ue!=An||re!=Zt||U!=Rn){uo(!1);let a=re/Zt,f=U/Rn;if(Te&&!Ln&&$.left>=0){$.left*=a,$.top*=f,fo&&cn(fo,Ke($.left),0,re,U),mo&&cn(mo,0,Ke($.top),re,U);for(let b=0;b<Rt.length;b++){let y=Rt[b];y!=null&&(lo[b]*=a,ao[b]*=f,cn(y,Ft(lo[b]),Ft(ao[b]),re,U))}}if(Pe.show&&!hr&&Pe.left>=0&&Pe.width>0){Pe.left*=a,Pe.width*=a,Pe.top*=f,Pe.height*=f;for(let b in Os)Re(bo,b,Pe[b])}oo=Se,An=Ue,Zt=re,Rn=U}Xe("setSize"),mr=!1}pn>0&&Pn>0&&(d.clearRect(0,0,h.width,h.height),Xe("drawClear"),E.forEach(a=>a()),Xe("draw")),Pe.show&&hr&&(vr(Pe),hr=!1),Te&&Ln&&(Dn(null,!0,!1),Ln=!1),Z.show&&Z.live&&At&&(Rs(),At=!1),u||(u=!0,o.status=1,Xe("ready")),Io=!1,xr=!1}o.redraw=(a,f)=>{ro=f||!1,a!==!1?_n(T,R.min,R.max):po()};function Es(a,f){let b=v[a];if(b.from==null){if(ot==0){let y=b.range(o,f.min,f.max,a);f.min=y[0],f.max=y[1]}if(f.min>f.max){let y=f.min;f.min=f.max,f.max=y}if(ot>1&&f.min!=null&&f.max!=null&&f.max-f.min<1e-16)return;a==T&&b.distr==2&&ot>0&&(f.min=Kt(f.min,t[0]),f.max=Kt(f.max,t[0]),f.min==f.max&&f.max++),I[a]=f,ms=!0,po()}}o.setScale=Es;let Ps,As,fo,mo,gl,bl,ho,go,yl,_l,Ee,Oe,yn=!1,rt=$.drag,Ze=rt.x,Qe=rt.y;Te&&($.x&&(Ps=Ht(od,_)),$.y&&(As=Ht(rd,_)),R.ori==0?(fo=Ps,mo=As):(fo=As,mo=Ps),Ee=$.left,Oe=$.top);let Pe=o.select=Be({show:!0,over:!0,left:0,width:0,top:0,height:0},e.select),bo=Pe.show?Ht(nd,Pe.over?_:m):null;function vr(a,f){if(Pe.show){for(let b in a)Pe[b]=a[b],b in Os&&Re(bo,b,a[b]);f!==!1&&Xe("setSelect")}}o.setSelect=vr;function Wp(a){if(w[a].show)le&&xi(G[a],Zn);else if(le&&Tt(G[a],Zn),Te){let b=io?Rt[0]:Rt[a];b!=null&&cn(b,-10,-10,re,U)}}function _n(a,f,b){Es(a,{min:f,max:b})}function Xt(a,f,b,y){f.focus!=null&&jp(a),f.show!=null&&w.forEach((x,M)=>{M>0&&(a==M||a==null)&&(x.show=f.show,Wp(M),r==2?(_n(x.facets[0].scale,null,null),_n(x.facets[1].scale,null,null)):_n(x.scale,null,null),po())}),b!==!1&&Xe("setSeries",a,f),y&&Uo("setSeries",o,a,f)}o.setSeries=Xt;function Vp(a,f){Be(N[a],f)}function Gp(a,f){a.fill=ce(a.fill||null),a.dir=me(a.dir,-1),f=f??N.length,N.splice(f,0,a)}function Bp(a){a==null?N.length=0:N.splice(a,1)}o.addBand=Gp,o.setBand=Vp,o.delBand=Bp;function Up(a,f){w[a].alpha=f,Te&&Rt[a]!=null&&(Rt[a].style.opacity=f),le&&G[a]&&(G[a].style.opacity=f)}let fn,xn,Nn,yo={focus:!0};function jp(a){if(a!=Nn){let f=a==null,b=Qt.alpha!=1;w.forEach((y,x)=>{if(r==1||x>0){let M=f||x==0||x==a;y._focus=f?null:M,b&&Up(x,M?1:Qt.alpha)}}),Nn=a,b&&po()}}le&&so&&De(oc,ue,a=>{$._lock||(On(a),Nn!=null&&Xt(null,yo,!0,Ge.setSeries))});function en(a,f,b){let y=v[f];b&&(a=a/be-(y.ori==1?Ue:Se));let x=re;y.ori==1&&(x=U,a=x-a),y.dir==-1&&(a=x-a);let M=y._min,A=y._max,L=a/x,z=M+(A-M)*L,W=y.distr;return W==3?Ao(10,z):W==4?vd(z,y.asinh):W==100?y.bwd(z):z}function Kp(a,f){let b=en(a,T,f);return Kt(b,t[0],Ye,Je)}o.valToIdx=a=>Kt(a,t[0]),o.posToIdx=Kp,o.posToVal=en,o.valToPos=(a,f,b)=>v[f].ori==0?s(a,v[f],b?mt:re,b?yt:0):i(a,v[f],b?Wt:U,b?Pt:0),o.setCursor=(a,f,b)=>{Ee=a.left,Oe=a.top,Dn(null,f,b)};function xl(a,f){Re(bo,Co,Pe.left=a),Re(bo,rr,Pe.width=f)}function vl(a,f){Re(bo,"top",Pe.top=a),Re(bo,sr,Pe.height=f)}let Vo=R.ori==0?xl:vl,Go=R.ori==1?xl:vl;function qp(){if(le&&Z.live)for(let a=r==2?1:0;a<w.length;a++){if(a==0&&Ce)continue;let f=Z.values[a],b=0;for(let y in f)ie[a][b++].firstChild.nodeValue=f[y]}}function Rs(a,f){if(a!=null&&(a.idxs?a.idxs.forEach((b,y)=>{oe[y]=b}):Md(a.idx)||oe.fill(a.idx),Z.idx=oe[0]),le&&Z.live){for(let b=0;b<w.length;b++)(b>0||r==1&&!Ce)&&Yp(b,oe[b]);qp()}At=!1,f!==!1&&Xe("setLegend")}o.setLegend=Rs;function Yp(a,f){let b=w[a],y=a==0&&q==2?Vt:t[a],x;Ce?x=b.values(o,a,f)??it:(x=b.value(o,f==null?null:y[f],a,f),x=x==null?it:{_:x}),Z.values[a]=x}function Dn(a,f,b){yl=Ee,_l=Oe,[Ee,Oe]=$.move(o,Ee,Oe),$.left=Ee,$.top=Oe,Te&&(fo&&cn(fo,Ke(Ee),0,re,U),mo&&cn(mo,0,Ke(Oe),re,U));let y,x=Ye>Je;fn=we,xn=null;let M=R.ori==0?re:U,A=R.ori==1?re:U;if(Ee<0||ot==0||x){y=$.idx=null;for(let L=0;L<w.length;L++){let z=Rt[L];z!=null&&cn(z,-10,-10,re,U)}so&&Xt(null,yo,!0,a==null&&Ge.setSeries),Z.live&&(oe.fill(y),At=!0)}else{let L,z,W;r==1&&(L=R.ori==0?Ee:Oe,z=en(L,T),y=$.idx=Kt(z,t[0],Ye,Je),W=F(t[0][y],R,M,0));let B=-10,j=-10,te=0,he=0,fe=!0,ae="",X="";for(let J=r==2?1:0;J<w.length;J++){let Ae=w[J],ze=oe[J],et=ze==null?null:r==1?t[J][ze]:t[J][1][ze],_e=$.dataIdx(o,J,y,z),He=_e==null?null:r==1?t[J][_e]:t[J][1][_e];if(At=At||He!=et||_e!=ze,oe[J]=_e,J>0&&Ae.show){let _t=_e==null?-10:_e==y?W:F(r==1?t[0][_e]:t[J][0][_e],R,M,0),ut=He==null?-10:Y(He,r==1?v[Ae.scale]:v[Ae.facets[1].scale],A,0);if(so&&He!=null){let Lt=R.ori==1?Ee:Oe,Gt=qe(Qt.dist(o,J,_e,ut,Lt));if(Gt<fn){let tn=Qt.bias;if(tn!=0){let xt=en(Lt,Ae.scale),Ot=He>=0?1:-1,Bt=xt>=0?1:-1;Bt==Ot&&(Bt==1?tn==1?He>=xt:He<=xt:tn==1?He<=xt:He>=xt)&&(fn=Gt,xn=J)}else fn=Gt,xn=J}}if(At||io){let Lt,Gt;R.ori==0?(Lt=_t,Gt=ut):(Lt=ut,Gt=_t);let tn,xt,Ot,Bt,nn,pt,vt=!0,zn=lt.bbox;if(zn!=null){vt=!1;let ft=zn(o,J);Ot=ft.left,Bt=ft.top,tn=ft.width,xt=ft.height}else Ot=Lt,Bt=Gt,tn=xt=lt.size(o,J);if(pt=lt.fill(o,J),nn=lt.stroke(o,J),io)J==xn&&fn<=Qt.prox&&(B=Ot,j=Bt,te=tn,he=xt,fe=vt,ae=pt,X=nn);else{let ft=Rt[J];ft!=null&&(lo[J]=Ot,ao[J]=Bt,uc(ft,tn,xt,vt),ac(ft,pt,nn),cn(ft,Ft(Ot),Ft(Bt),re,U))}}}}if(io){let J=Qt.prox,Ae=Nn==null?fn<=J:fn>J||xn!=Nn;if(At||Ae){let ze=Rt[0];ze!=null&&(lo[0]=B,ao[0]=j,uc(ze,te,he,fe),ac(ze,ae,X),cn(ze,Ft(B),Ft(j),re,U))}}}if(Pe.show&&yn)if(a!=null){let[L,z]=Ge.scales,[W,B]=Ge.match,[j,te]=a.cursor.sync.scales,he=a.cursor.drag;if(Ze=he._x,Qe=he._y,Ze||Qe){let{left:fe,top:ae,width:X,height:J}=a.select,Ae=a.scales[j].ori,ze=a.posToVal,et,_e,He,_t,ut,Lt=L!=null&&W(L,j),Gt=z!=null&&B(z,te);Lt&&Ze?(Ae==0?(et=fe,_e=X):(et=ae,_e=J),He=v[L],_t=F(ze(et,j),He,M,0),ut=F(ze(et+_e,j),He,M,0),Vo(qt(_t,ut),qe(ut-_t))):Vo(0,M),Gt&&Qe?(Ae==1?(et=fe,_e=X):(et=ae,_e=J),He=v[z],_t=Y(ze(et,te),He,A,0),ut=Y(ze(et+_e,te),He,A,0),Go(qt(_t,ut),qe(ut-_t))):Go(0,A)}else $s()}else{let L=qe(yl-gl),z=qe(_l-bl);if(R.ori==1){let te=L;L=z,z=te}Ze=rt.x&&L>=rt.dist,Qe=rt.y&&z>=rt.dist;let W=rt.uni;W!=null?Ze&&Qe&&(Ze=L>=W,Qe=z>=W,!Ze&&!Qe&&(z>L?Qe=!0:Ze=!0)):rt.x&&rt.y&&(Ze||Qe)&&(Ze=Qe=!0);let B,j;Ze&&(R.ori==0?(B=ho,j=Ee):(B=go,j=Oe),Vo(qt(B,j),qe(j-B)),Qe||Go(0,A)),Qe&&(R.ori==1?(B=ho,j=Ee):(B=go,j=Oe),Go(qt(B,j),qe(j-B)),Ze||Vo(0,M)),!Ze&&!Qe&&(Vo(0,0),Go(0,0))}if(rt._x=Ze,rt._y=Qe,a==null){if(b){if(Ll!=null){let[L,z]=Ge.scales;Ge.values[0]=L!=null?en(R.ori==0?Ee:Oe,L):null,Ge.values[1]=z!=null?en(R.ori==1?Ee:Oe,z):null}Uo(fi,o,Ee,Oe,re,U,y)}if(so){let L=b&&Ge.setSeries,z=Qt.prox;Nn==null?fn<=z&&Xt(xn,yo,!0,L):fn>z?Xt(null,yo,!0,L):xn!=Nn&&Xt(xn,yo,!0,L)}}At&&(Z.idx=y,Rs()),f!==!1&&Xe("setCursor")}let vn=null;Object.defineProperty(o,"rect",{get(){return vn==null&&Bo(!1),vn}});function Bo(a=!1){a?vn=null:(vn=_.getBoundingClientRect(),Xe("syncRect",vn))}function wl(a,f,b,y,x,M,A){$._lock||yn&&a!=null&&a.movementX==0&&a.movementY==0||(Ls(a,f,b,y,x,M,A,!1,a!=null),a!=null?Dn(null,!0,!0):Dn(f,!0,!1))}function Ls(a,f,b,y,x,M,A,L,z){if(vn==null&&Bo(!1),On(a),a!=null)b=a.clientX-vn.left,y=a.clientY-vn.top;else{if(b<0||y<0){Ee=-10,Oe=-10;return}let[W,B]=Ge.scales,j=f.cursor.sync,[te,he]=j.values,[fe,ae]=j.scales,[X,J]=Ge.match,Ae=f.axes[0].side%2==1,ze=R.ori==0?re:U,et=R.ori==1?re:U,_e=Ae?M:x,He=Ae?x:M,_t=Ae?y:b,ut=Ae?b:y;if(fe!=null?b=X(W,fe)?l(te,v[W],ze,0):-10:b=ze*(_t/_e),ae!=null?y=J(B,ae)?l(he,v[B],et,0):-10:y=et*(ut/He),R.ori==1){let Lt=b;b=y,y=Lt}}z&&(f==null||f.cursor.event.type==fi)&&((b<=1||b>=re-1)&&(b=Yn(b,re)),(y<=1||y>=U-1)&&(y=Yn(y,U))),L?(gl=b,bl=y,[ho,go]=$.move(o,b,y)):(Ee=b,Oe=y)}let Os={width:0,height:0,left:0,top:0};function $s(){vr(Os,!1)}let kl,Sl,Ml,Tl;function Cl(a,f,b,y,x,M,A){yn=!0,Ze=Qe=rt._x=rt._y=!1,Ls(a,f,b,y,x,M,A,!0,!1),a!=null&&(De(di,yi,El,!1),Uo(tc,o,ho,go,re,U,null));let{left:L,top:z,width:W,height:B}=Pe;kl=L,Sl=z,Ml=W,Tl=B}function El(a,f,b,y,x,M,A){yn=rt._x=rt._y=!1,Ls(a,f,b,y,x,M,A,!1,!0);let{left:L,top:z,width:W,height:B}=Pe,j=W>0||B>0,te=kl!=L||Sl!=z||Ml!=W||Tl!=B;if(j&&te&&vr(Pe),rt.setScale&&j&&te){let he=L,fe=W,ae=z,X=B;if(R.ori==1&&(he=z,fe=B,ae=L,X=W),Ze&&_n(T,en(he,T),en(he+fe,T)),Qe)for(let J in v){let Ae=v[J];J!=T&&Ae.from==null&&Ae.min!=we&&_n(J,en(ae+X,J),en(ae,J))}$s()}else $.lock&&($._lock=!$._lock,Dn(f,!0,a!=null));a!=null&&(no(di,yi),Uo(di,o,Ee,Oe,re,U,null))}function Jp(a,f,b,y,x,M,A){if($._lock)return;On(a);let L=yn;if(yn){let z=!0,W=!0,B=10,j,te;R.ori==0?(j=Ze,te=Qe):(j=Qe,te=Ze),j&&te&&(z=Ee<=B||Ee>=re-B,W=Oe<=B||Oe>=U-B),j&&z&&(Ee=Ee<ho?0:re),te&&W&&(Oe=Oe<go?0:U),Dn(null,!0,!0),yn=!1}Ee=-10,Oe=-10,oe.fill(null),Dn(null,!0,!0),L&&(yn=L)}function Pl(a,f,b,y,x,M,A){$._lock||(On(a),gs(),$s(),a!=null&&Uo(rc,o,Ee,Oe,re,U,null))}function Al(){P.forEach(Wm),hs(o.width,o.height,!0)}Qn(Xr,Po,Al);let _o={};_o.mousedown=Cl,_o.mousemove=wl,_o.mouseup=El,_o.dblclick=Pl,_o.setSeries=(a,f,b,y)=>{let x=Ge.match[2];b=x(o,f,b),b!=-1&&Xt(b,y,!0,!1)},Te&&(De(tc,_,Cl),De(fi,_,wl),De(nc,_,a=>{On(a),Bo(!1)}),De(oc,_,Jp),De(rc,_,Pl),Ti.add(o),o.syncRect=Bo);let wr=o.hooks=e.hooks||{};function Xe(a,f,b){Cs?Wo.push([a,f,b]):a in wr&&wr[a].forEach(y=>{y.call(null,o,f,b)})}(e.plugins||[]).forEach(a=>{for(let f in a.hooks)wr[f]=(wr[f]||[]).concat(a.hooks[f])});let Rl=(a,f,b)=>b,Ge=Be({key:null,setSeries:!1,filters:{pub:hc,sub:hc},scales:[T,w[1]?w[1].scale:null],match:[gc,gc,Rl],values:[null,null]},$.sync);Ge.match.length==2&&Ge.match.push(Rl),$.sync=Ge;let Ll=Ge.key,Ns=fu(Ll);function Uo(a,f,b,y,x,M,A){Ge.filters.pub(a,f,b,y,x,M,A)&&Ns.pub(a,f,b,y,x,M,A)}Ns.sub(o);function Zp(a,f,b,y,x,M,A){Ge.filters.sub(a,f,b,y,x,M,A)&&_o[a](null,f,b,y,x,M,A)}o.pub=Zp;function Qp(){Ns.unsub(o),Ti.delete(o),Jt.clear(),vi(Xr,Po,Al),p.remove(),ue?.remove(),Xe("destroy")}o.destroy=Qp;function Ds(){Xe("init",e,t),al(t||e.data,!1),I[T]?Es(T,I[T]):gs(),hr=Pe.show&&(Pe.width>0||Pe.height>0),Ln=At=!0,hs(e.width,e.height)}return w.forEach(il),P.forEach(Ap),n?n instanceof HTMLElement?(n.appendChild(p),Ds()):n(o,Ds):Ds(),o}nt.assign=Be;nt.fmtNum=Oi;nt.rangeNum=es;nt.rangeLog=os;nt.rangeAsinh=Ri;nt.orient=eo;nt.pxRatio=be;nt.join=Ld;nt.fmtDate=Ni,nt.tzDate=Gd;nt.sync=fu;{nt.addGap=Mm,nt.clipGaps=is;let e=nt.paths={points:yu};e.linear=xu,e.stepped=Em,e.bars=Pm,e.spline=Rm}var ur=26,Mu="11px Roboto, system-ui, sans-serif",Tu=4,Vm=6,Gm=Array.from({length:19},(e,t)=>[1,2,5].map(n=>n*10**t)).flat();function us(e){let t=Fe(e);t.current=e;let n=Fe(null),o=Fe(null),[r,s]=Q(null);$t(()=>{let l=n.current,u=new nt(Km(t),[[],[]],l);o.current=u,Um(u,t,s);let p=new ResizeObserver(()=>Su(u,l,t.current.height));return p.observe(l),()=>{p.disconnect(),u.destroy()}},[]),$t(()=>{let l=o.current,[u,p]=e.scene.range;l.batch(()=>{Su(l,n.current,e.height),l.setData([[u-.5,p+.5],[0,1]]),l.redraw(!1,!0)})},[e]);let i=r&&o.current&&e.tooltip(Cu(o.current,r,e));return c("div",{class:"plot",style:{height:at(e.height)},children:[c("div",{ref:n,role:"img","aria-label":e.label}),i&&r&&o.current&&c("div",{class:"tooltip",role:"tooltip",style:Bm(o.current,r),children:i})]})}function Su(e,t,n){let o=t.clientWidth;o&&(o!==e.width||n!==e.height)&&e.setSize({width:o,height:n})}function Cu(e,t,{scene:n}){let[o,r]=n.range,s=(r-o+1)/e.over.clientWidth;return{step:Math.max(o,Math.min(r,o+Math.floor(t.left*s))),reach:Vm*s,y:t.top}}function Bm(e,t){let n=e.over.getBoundingClientRect(),[o,r]=[n.left+t.left,n.top+t.top];return{...o>innerWidth*.6?{right:at(innerWidth-o+14)}:{left:at(o+14)},...r>innerHeight*.7?{bottom:at(innerHeight-r+10)}:{top:at(r+10)}}}function Um(e,t,n){let o=r=>{let s=e.over.getBoundingClientRect();return{left:r.clientX-s.left,top:r.clientY-s.top}};e.over.onmousemove=r=>n(r.buttons?null:o(r)),e.over.onmouseleave=()=>n(null),e.over.ondblclick=()=>t.current.scene.go({zoom:"all"}),e.over.onmousedown=r=>{if(r.button)return;let s=i=>{let[l,u]=[r,i].map(p=>Cu(e,o(p),t.current));if(e.setSelect({left:0,top:0,width:0,height:0},!1),Math.abs(i.clientX-r.clientX)>=Tu){let p=[Math.min(l.step,u.step),Math.max(l.step,u.step)];t.current.scene.go({zoom:p})}else i.detail<2&&t.current.onPick(l)};addEventListener("mouseup",s,{once:!0})}}function jm(e){let t=r=>e.length>1&&e.every(s=>s%r===0),[n,o]=t(1e6)?[1e6,"M"]:t(1e3)?[1e3,"k"]:[1,""];return e.map(r=>r?`${Ie(r/n)}${o}`:"0")}function Km(e){let t=()=>e.current.ticks??[],n=()=>e.current.scene.main.overview.first_epoch??0,o={font:Mu,stroke:()=>je("muted"),ticks:{show:!1},grid:{show:!!e.current.ticks,stroke:()=>je("grid"),width:1}};return{width:300,height:e.current.height,padding:[e.current.top,14,0,e.current.ticks?0:8],legend:{show:!1},series:[{},{paths:()=>null,points:{show:!1}}],scales:{x:{time:!1},y:{range:()=>[0,1]}},cursor:{y:!1,points:{show:!1},drag:{setScale:!1,dist:Tu},bind:{dblclick:()=>null},sync:{key:"steps",filters:{pub:r=>/^mouse(move|leave)$/.test(r)}}},axes:[{...o,size:ur,gap:7,incrs:Gm,space:()=>26+7*String(e.current.scene.range[1]).length,values:(r,s)=>jm(s.map(i=>i+n()))},{...o,show:!!e.current.ticks,size:56,splits:()=>t().map(r=>r.at),values:()=>t().map(r=>r.text)}],hooks:{draw:[r=>qm(r,e.current)]}}}function qm({ctx:e,bbox:t},{scene:n,draw:o,top:r}){let s=nt.pxRatio,[i,l]=[t.width/s,t.height/s],[u,p]=n.range;e.save(),e.setTransform(s,0,0,s,t.left,t.top),e.beginPath(),e.rect(-4,-r,i+8,r+l+7),e.clip(),e.font=Mu,e.textBaseline="middle",o({pen:e,width:i,height:l,x:h=>(h-u+.5)/(p-u+1)*i}),e.restore()}var Vi=14;function Eu({scene:e,lines:t,pointer:n,aim:o}){let{overview:r}=e.main,s=o?.source?.run??e.main.run,i=t.flatMap(({source:_})=>_?.run.name===s.name?_.tensor.id:[]),l=e.range[1]-e.range[0]>=e.width||o?.first!==o?.last,u=o&&l&&i.length?nr(o,i):null,p=kt("pinpoint",s,u),h=p.load==="ready"?p.reply:void 0,d=h?.step??o?.first??n.step,g=t.flatMap(_=>{let{source:S}=_,k=h&&S?.run.name===s.name?Kr(h.series,S.tensor,S.measure):[];return _.traces.flatMap(C=>{let w=k.find(({restart:E})=>E===C.restart)??C,{first:P,last:v}=w,{bin:N,away:T}=qr(w,d),O=_.shape!=="stems"&&P[0]<=d&&d<=v[v.length-1];return T>n.reach&&!O?[]:{line:_,trace:w,bin:N,faded:C.faded,span:st(r,P[N],v[N])}})});g.sort((_,S)=>+_.faded-+S.faded);let m=o&&(h||o.first===o.last)?st(r,d):g.at(0)?.span;return c(xe,{children:[c("b",{children:m??st(r,d)}),g.slice(0,Vi).map(({line:_,trace:S,bin:k,span:C},w)=>c("div",{class:"reading",children:[c(Gi,{line:_}),c("span",{children:[_.label,_.traces.some(({faded:P})=>P)&&`, attempt ${S.restart+1}`,C!==m&&` (${C.toLowerCase()})`]}),c("b",{children:Ja(S,k)}),S.bad[k]&&c("b",{class:"bad",children:S.bad[k]})]},`${_.key} ${w}`)),g.length>Vi&&c("div",{class:"muted",children:["and ",g.length-Vi," more"]}),Br(e,n).map(({kind:_,step:S})=>c("div",{class:"muted",children:[Sn[_].name," ",_==="validation"||_==="prediction"?"after":"at"," ",st(r,S).toLowerCase()]},_))]})}function Gi({line:e}){return c("svg",{width:"18",height:"10","aria-hidden":"true",fill:e.colour,stroke:e.colour,children:e.shape==="band"?c("rect",{x:"0.5",y:"0.5",width:"17",height:"9","fill-opacity":"0.16","stroke-opacity":"0.65"}):e.shape==="stems"?c("circle",{cx:"9",cy:"5",r:"3"}):c("path",{d:"M0 5H18","stroke-width":"2","stroke-dasharray":e.dash?.join(" ")})})}var Au=14,Pu=({traces:e})=>e.some(({high:t,bad:n})=>t.some(o=>o!==null)||n.some(Boolean));function Ym(e){let t=Math.min(...e.map(({faded:n,first:o})=>n?1/0:o[0]));return e.flatMap(({faded:n,last:o,low:r,high:s})=>[r,s].flatMap(i=>i.filter((l,u)=>l!==null&&(!n||o[u]<t))))}var Jm=e=>e.flatMap(({faded:t,low:n,high:o})=>t?[]:o.map((r,s)=>Math.max(Math.abs(r??0),Math.abs(n[s]??0))));function un({scene:e,title:t,lines:n,include:o=[],notes:r=[],...s}){let[i,l]=Q(),[u,p]=Q([]),h=i??(s.log||n.some(({traces:v})=>Ha(Jm(v)))),d=n.filter(v=>!u.includes(v.key)),g=(s.limits??[]).filter(({of:v})=>d.some(N=>N.source?.measure===v)),m=Ym(d.flatMap(v=>v.traces)),_=g.filter(v=>v.danger).map(v=>v.value),S=Mo([...m,..._,...o],h),k=v=>Ur(e,v,qa(d,S.place,v));function C(){if(n.some(Pu))return"The lines that have values here are hidden";let v=s.answers??e.shown.map(({series:N})=>N);for(let{load:N}of v)if(N!=="ready")return rn[N];return s.empty??"Not recorded in these steps"}function w(v){let N=E=>v.height*(1-S.place(E));Ka(v,e),Gr(v,e),S.broken&&Zm(v,v.height*(1-S.broken));let T=[...d].reverse().sort((E,D)=>(E.layer??0)-(D.layer??0));for(let E of T)Za(v,E,N);g.forEach((E,D)=>{Qm(v,E,N(E.value),D)});let O=E=>e.shown.length>1?E.colour:je("bad");for(let E of new Set(d.map(O))){let D=d.flatMap(H=>O(H)===E?H.traces:[]);for(let H of[!0,!1])Xm(v,D,E,H)}}function P(v){let N=k(v);N?jr(e,N):Ve(e,v.step)}return c("section",{class:"card chart","aria-label":t,children:[c("header",{children:[c("h3",{children:t}),s.controls,c(ln,{label:"Scale",options:["Linear","Log"],chosen:+h,onChoose:v=>l(!!v)})]}),c("div",{class:"canvas",children:[c(us,{scene:e,label:`${t}, by step`,height:176,top:Au,ticks:m.length?S.ticks:[],draw:w,onPick:P,tooltip:v=>c(Eu,{scene:e,pointer:v,lines:d,aim:k(v)})}),!d.some(Pu)&&c("p",{class:"blank",children:C()})]}),c("div",{class:"legend",children:n.map(v=>{let N=u.filter(O=>O!==v.key),T=d.includes(v);return c("button",{type:"button","aria-pressed":T,onClick:()=>p(T?[...N,v.key]:N),children:[c(Gi,{line:v}),c("span",{children:v.label})]},v.key)})}),r.map(v=>c("p",{class:"left-out",children:v},v))]})}function Zm({pen:e,width:t},n){e.strokeStyle=je("muted"),e.lineWidth=.5,e.stroke(new Path2D(`M0 ${n+1.5}${"l4 -3l4 3".repeat(t/8)}`))}function Qm({pen:e,width:t,height:n},o,r,s){if(r<0||r>=n)return;e.save(),e.strokeStyle=e.fillStyle=je(o.danger?"bad":"muted"),e.lineWidth=1,e.setLineDash([4,3]),e.stroke(new Path2D(`M0 ${Math.floor(r)+.5}H${t}`)),e.setLineDash([]),e.strokeStyle=je("card"),e.lineWidth=3,e.lineJoin="round",e.textAlign="left";let i=r+(r<Au||s&&r<n-16?9:-7);e.strokeText(o.label,4,i),e.fillText(o.label,4,i),e.restore()}function Xm(e,t,n,o){let{pen:r}=e,s=t.filter(l=>l.faded===o).flatMap(({first:l,last:u,bad:p})=>p.flatMap((h,d)=>h?[[l[d],u[d]]]:[])).sort(([l],[u])=>l-u),i={first:s.map(([l])=>l),last:s.map(([,l])=>l)};r.save(),r.strokeStyle=n,r.lineWidth=1.5,r.globalAlpha=o?ui:1;for(let[l,u]of ii(e,i,7)){let p=Math.max(1,Math.floor((u-l)/9));for(let h=.5;h<p;h++)r.stroke(new Path2D(`M${l+h*(u-l)/p-3} -10l6 6m0 -6l-6 6`))}r.restore()}var Ru=[[],[5,3],[1.5,2.5],[8,3,2,3],[3,5],[10,4],[2,7],[12,2,2,2,2,2]];function Cn(e,t){let n=e.shown.length>1;return e.shown.flatMap(o=>{let{run:r,overview:s,series:i}=o,l=0;return t(o).flatMap(({tensor:u,measure:p,name:h,dash:d,sibling:g})=>{if(!u)return[];let m=p==="range",_=m?0:l++,S=h??Me(u,o.replicas),k=n?_:Math.floor(_/Wn),C=g?.series??i.reply?.series??[];return[{key:[r.name,g?.run,u.id,p].join(`
`),label:n?`${o.name}: ${S}`:S,colour:xo(o.slot+(n?0:_),e.dark),dash:d??Ru[k%Ru.length],shape:m?"band":void 0,sampled:s.sampled&&!g,layer:m?-1:_,traces:Kr(C,u,p,s.open.restart),source:g?void 0:{run:r,tensor:u,measure:p}}]})})}var pr=e=>({tensor:e,measure:"value"}),zo=({shown:e},t,n)=>e.filter(({features:o})=>!o[t]).map(({name:o})=>`${o} has no ${n.name}.`);var eh={tensorflow:{global_clipnorm:"global_clipnorm",clipnorm:"clipnorm, for each variable",clipvalue:"clipvalue, for each value"},jax:{global_clipnorm:"clip_by_global_norm",clipvalue:"clip, for each value"},pytorch:{global_clipnorm:"max_norm",clipvalue:"clip_value, for each value"}};function Bi({traits:e,name:t,partial:n},{framework:o}){let r=e.map(s=>eh[o]?.[s]).find(Boolean)??t;return n?`${r}, for part of the model`:r}function th({features:e,overview:t}){let{gradients:n,clipped:o,thresholds:r}=e;return[{tensor:n,measure:"norm",name:o?"before clipping":"norm"},{tensor:o,measure:"norm",name:"after clipping"},...r.map(s=>({tensor:s,measure:"value",name:Bi(s,t),dash:[2,3]}))]}function Lu({scene:e,onChoose:t}){let n=e.shown.find(({features:s})=>s.gradients),o=n?.features.gradients;if(!o)return null;let r=n.overview.tensors.filter(Mt.gradients);return c(un,{scene:e,title:"Gradient norm",log:!0,lines:Cn(e,th),notes:zo(e,"gradients",o),controls:c(Bn,{label:"Which gradients",options:r.map(s=>[s.id,Me(s,n.replicas)]),chosen:o.id,onChoose:t})})}var nh={whole:"Pre-clip norm",part:"Norm of that part",other:"Norm of all gradients"};function Ou({scene:e}){let{run:t,features:n,overview:o}=e.main,[r,{restart:s}]=[n.gradients?.id,o.open],i=r?{...e.view,tensor:r,restart:s}:null,{load:l,reply:u,asked:p}=kt("clipping",t,i);if(!r)return null;let h=p?.tensor===r&&p.restart===s&&u?.steps&&u,d=u?.steps===0?"Not recorded in these steps":"Reading every step\u2026";return c("section",{class:"card clipping","aria-label":"Clipping","aria-busy":l==="loading",children:[c("header",{children:[c("h3",{children:"Clipping"}),c("span",{class:"subject whole",children:[zt(e),n.gradients?.name,", over the steps in view",o.attempts.length>1&&` of attempt ${s+1}`]})]}),h?c("div",{class:"parts",children:[c(oh,{scene:e,known:h}),c(rh,{known:h}),c(sh,{scene:e,known:h})]}):c("p",{class:"muted",children:l==="ready"?d:rn[l]})]})}function oh({scene:e,known:t}){let{clipped:n,compared:o,non_finite:r}=t,s=u=>u.flatMap(({id:p,value:h})=>{let d=e.tensors.get(p);return d?`${se(h)} (${Bi(d,e.main.overview)})`:[]}).join(", "),[i,l]=[t.thresholds,t.earlier_thresholds].map(s);return c("div",{children:[o?c(xe,{children:[c("b",{class:"figure",children:Js(n/o)}),c("p",{children:[$e(n)," of ",Vn(o,"step")," clipped"]})]}):c("p",{children:"No clipping was recorded."}),(i||l)&&c("p",{class:"muted",children:i?`Threshold ${i}`:"No threshold"}),l&&l!==i&&c("p",{class:"muted",children:["At first it was ",l,"."]}),t.of==="other"&&c("p",{class:"muted",children:"It acts on another norm than that of all these gradients, so do not choose it by these percentiles."}),r>0&&c("p",{class:"muted",children:["The gradient is non-finite in ",Vn(r,"step"),"."]})]})}function rh({known:e}){return e.percentiles.length?c("table",{children:[c("thead",{children:c("tr",{children:[c("th",{children:"Percentile"}),c("th",{children:e.compared?nh[e.of]:"Norm"})]})}),c("tbody",{children:e.percentiles.map(([t,n])=>c("tr",{children:[c("td",{children:{50:"median",100:"highest"}[t]??`${t}th`}),c("td",{children:se(n)})]},t))})]}):null}function sh({scene:e,known:t}){let n=`${e.main.features.gradients?.name}/`,o=(s="")=>s.startsWith(n)?s.slice(n.length):s,r=pe(()=>Dt(e.main.overview.tensors.map(({name:s})=>o(s))),[e.main.overview,n]);return t.variables.length?c("table",{class:"variables",children:[c("thead",{children:c("tr",{children:[c("th",{children:"Share of the squared norm"}),t.examples.map(({step:s,restart:i},l)=>c("th",{children:c("button",{type:"button",class:"link",title:`Open step ${s}`,onClick:()=>Ve(e,s,i),children:l?"at its highest":"at its median"})},l?"highest":"median"))]})}),c("tbody",{children:t.variables.map(({id:s,shares:i})=>c("tr",{children:[c("td",{children:c("button",{type:"button",class:"link quiet",title:e.tensors.get(s)?.name,onClick:()=>e.go({tensor:s}),children:c(sn,{text:o(e.tensors.get(s)?.name),cut:r})})}),i.map((l,u)=>c("td",{class:"share",style:{"--share":`${100*(l??0)}%`},children:l===null?"\u2013":Js(Math.min(l,1))},u?"highest":"median"))]},s))})]}):null}function $u(e,t,n,o=[]){let r=o.map(u=>u||null),{first:s=[],last:i=[]}=n??{};return{key:e,label:e,colour:t,shape:"stems",traces:[{first:s,last:i,restart:0,faded:!1,low:r,high:r,bad:[],alone:[]}]}}function Nu({scene:e}){let{attempts:t,open:n,failures:o}=e.main.overview,r=e.main.trouble.reply?.counts,s=e.shown.map(({trouble:p})=>p),i=o.some(({during:p})=>p!=="training"),l=s.some(({reply:p})=>p?.recorded),u=e.shown.length>1?e.shown.map(p=>{let h=p.trouble.reply?.counts,d=h?.nan.map((g,m)=>g+h.posinf[m]+h.neginf[m]);return $u(p.name,xo(p.slot,e.dark),h,d)}):["nan","posinf","neginf"].map((p,h)=>$u(Zo[h],je(p),r,r?.[p]));return c(un,{scene:e,lines:u,answers:s,title:"NaN and Inf counts",log:!0,include:[1,10],controls:c("span",{class:"subject",title:"Where steps share a point, their counts are added up",children:["all tensors",t.length>1&&` of attempt ${n.restart+1}`]}),empty:l?`Every value in these ${i?"training ":""}steps is finite`:void 0})}function Ui(e){if(!e?.limits)return[];let{underflow:t,slope:n,saturation:o}=e.limits,r=!e.traits.includes("stable"),s=e.traits.includes("sigmoid"),i=(u,p)=>({value:u,danger:r,of:s?"range":"gap",label:`${p} ${se(u,3)}${r?"":" (harmless with this loss)"}`});if(s){let u={...i(-t,"and exactly 0 at"),danger:!1};return[i(o,`${e.dtype} sigmoid is exactly 1 at`),u]}let l=n<t?[i(n,"the slope of its log overflows at")]:[];return[i(t,`${e.dtype} softmax underflows at a gap of`),...l]}function ji(e){let t={tensor:e,measure:"range",name:"min to max"};return e?.role==="logits"&&!e.traits.includes("sigmoid")?[{tensor:e,measure:"gap",name:"widest gap"},t]:[t]}function Du({scene:e,onChoose:t}){let n=e.shown.find(({features:s})=>s.logits),o=n?.features.logits;if(!o)return null;let r=n.overview.tensors.filter(Mt.logits);return c(un,{scene:e,title:"Logits",lines:Cn(e,({features:s})=>ji(s.logits)),limits:Ui(o),notes:zo(e,"logits",o),controls:c(Bn,{label:"Which logits",options:r.map(s=>[s.id,Me(s,n.replicas)]),chosen:o.id,onChoose:t})})}var[zu,Hu]=[84,18],ih=12;function Fu({scene:e}){let{run:t,overview:n,replicas:o,features:r}=e.main,{restart:s,failure:i}=n.open,l=kt("moved_first",t,{step:e.step,restart:s}),u=l.asked?.restart===s?l.reply:void 0,p=pe(()=>Dt(n.tensors.map(m=>Me(m,o))),[n]),h=u?.step??e.step,d=u?.movers.some(({id:m})=>(e.tensors.get(m)?.name.length??0)>ih),g=m=>st(n,m).toLowerCase();return c("section",{class:"card moved","aria-label":"What moved first","aria-busy":l.load==="loading",children:[c("header",{children:[c("h3",{children:"What moved first"}),c("span",{class:"subject whole",children:[zt(e),"up to"," ",h===i?.step?`the failure ${dn(i.when)}`:g(h)]})]}),c("ol",{class:d?"parts long":"parts",children:[u?.movers.map(m=>{let _=e.tensors.get(m.id);if(!_)return null;let S=Me(_,o);return c("li",{children:c("button",{type:"button",title:`${S} ${m.steady?"grew steadily":"went"} from about ${se(m.usual,3)} to ${se(m.size,3)}`,"aria-pressed":_===r.opened,onClick:()=>e.go({tensor:m.id}),children:[c("span",{class:"muted",children:[m.steady&&"from ",g(m.step)]}),c(sn,{text:S,cut:p}),c("span",{class:"muted phase",children:St(_)}),c(lh,{mover:m,steps:u.steps}),c("b",{children:[se(m.size/m.usual,2),"\xD7"]})]})},m.id)}),u&&u.count>u.movers.length&&c("li",{class:"muted",children:["And ",$e(u.count-u.movers.length)," more, no earlier."]})]}),!u?.movers.length&&c("p",{class:"blank",children:u?u.judged?`No tensor ${n.sampled?"recorded in this step ":""}leapt out of its usual range`:"Too few steps to know what is usual":rn[l.load==="failed"?"failed":"loading"]})]})}function lh({mover:{sizes:e,step:t},steps:n}){let{place:o}=Mo(e.filter(u=>u!==null),!0),r=Math.max(1,n[n.length-1]-n[0]),s=e.flatMap((u,p)=>u===null?[]:{step:n[p],at:[zu*(n[p]-n[0])/r,Hu*(1-o(u))]}),i=s.map(({at:u},p)=>`${p?"L":"M"}${u}`),l=s.find(u=>u.step>=t)?.at;return c("svg",{class:"sparkline",width:zu,height:Hu,"aria-hidden":"true",children:[c("path",{d:i.join("")}),l&&c("circle",{cx:l[0],cy:l[1],r:"2.5"})]})}var ah=6,Iu=({run:e,tensor:t})=>`${e.split("/").at(-1)}/${t.name}`;function ch({overview:e,features:t,siblings:n,replicas:o},r){let s=e.tensors.filter(d=>Mt[r](d)&&!t[r].includes(d)),i=n?.unplaced.filter(({tensor:d})=>Mt[r](d))??[],l=n?.surplus.map(d=>`further curves of ${d}`)??[],u=(d,g)=>d.length?`Not drawn: ${ba(d,ah)}. ${g}`:[],p=t[r].some(({traits:d})=>d.includes("epoch")),h=e.first_epoch===null?"The steps of this run count epochs, from 0.":"By epoch.";return[p?h:[],u(s.map(d=>Me(d,o)),"Open any tensor from the heat map."),u(i.map(Iu),"Their steps count another unit, of unknown length."),r==="lossScale"?[]:u(l,"Open that run for them.")].flat()}function ps(e){let{scene:t,title:n,which:o}=e,r=Cn(t,({features:l,siblings:u})=>[...l[o].map(pr),...(u?.curves??[]).filter(({tensor:p})=>Mt[o](p)).map(p=>({...pr(p.tensor),name:Iu(p),sibling:p}))]);if(!r.length)return null;let s=t.shown.flatMap(l=>ch(l,o).map(u=>t.shown.length>1?`${l.name}: ${u}`:u)),i=r.some(({traces:l})=>l.some(({low:u})=>u.some(p=>(p??0)<0)));return c(un,{scene:t,title:n,lines:r,notes:s,log:e.log&&!i})}function Wu(e,t,n){let{go:o,range:r,whole:s,step:i,main:l}=e,{open:u,failures:p}=l.overview,h=r[1]-r[0]+1,d=i>=r[0]&&i<=r[1]?i:(r[0]+r[1])/2,g=k=>typeof k=="number"?()=>Ve(e,k):void 0,m=k=>async()=>{try{let C=await on(Ut("next_failure",{run:l.run.name,step:i,backwards:k,restart:u.restart}));C.step===null?n(`No ${k?"earlier":"later"} step fails`):C.failure!==null&&p[C.failure]?So(e,C.failure):Ve(e,C.step,C.restart)}catch(C){n(C.message)}},_=u.failure??u.warnings.at(0),S=e.view.first!==void 0;return{ArrowLeft:g(t?.back),ArrowRight:g(t?.forward),n:p.length?m(0):void 0,p:p.length?m(1):void 0,f:_&&(()=>o({zoom:Fr(e,_.step),step:void 0})),"+":h>1?()=>o({zoom:Hr(d,Math.floor(h/2),s)}):void 0,"-":S?()=>o({zoom:Hr(d,h*2,s)}):void 0,0:S?()=>o({zoom:"all"}):void 0}}function Vu(e,t){let n=Fe([]).current,o=Fe(!1),[,r]=Q(0),s=()=>r(l=>l+1);function i(l){n.push(l),s()}return $t(()=>{let l=t||o.current?void 0:n.shift();l&&(o.current=!0,Promise.resolve(e[l]?.()).then(()=>{o.current=!1,s()}))}),$t(()=>{function l(p){if(p.target.matches?.("input:not([type=checkbox]), select")||p.ctrlKey||p.metaKey||p.altKey)return;let d=p.key==="="?"+":p.key;Object.hasOwn(e,d)&&(p.preventDefault(),(!p.repeat||!n.length)&&i(d))}let u=p=>p.target===parent.document.body&&innerHeight>0&&l(p);return addEventListener("keydown",l),parent!==window&&parent.addEventListener("keydown",u),()=>{removeEventListener("keydown",l),parent.removeEventListener("keydown",u)}},[]),i}function Gu({scene:e,table:t,loading:n}){let[o,r]=Q(""),[s,i]=Q(),l=Wu(e,t,S=>{r(S),setTimeout(()=>r(""),3e3)}),u=Vu(l,n),{run:p,overview:h}=e.main,{failure:d}=h.open,g=h.first_epoch??0,m=(S,k,C=k)=>c("button",{type:"button",class:S==="f"?"button primary":"button","aria-label":k,"aria-keyshortcuts":S,title:`${k} (${S.startsWith("Arrow")?`${S.slice(5).toLowerCase()} arrow`:S})`,disabled:!l[S]&&!n,onClick:()=>u(S),children:C});function _(S){let k=S.replace(/[\s,]/g,"");/^-?\d{1,15}$/.test(k)&&Ve(e,Number(k)-g),i(void 0)}return c(xe,{children:[c("div",{class:"toolbar",children:[l.f&&m("f",d?"Lead-up to the failure":"Lead-up to the warning"),c("div",{class:"joined",children:[m("+","Zoom in","+"),m("-","Zoom out","\u2212"),m("0","Whole run")]}),c("output",{children:[c("span",{class:"range",children:o||st(h,...e.range)}),!o&&e.range[1]<e.whole[1]&&c("span",{class:"roomy",children:[" (the run ends at ",Ie(e.whole[1]+g),")"]})]}),c("div",{class:"joined",children:[m("ArrowLeft","Previous step","\u2039"),c("input",{"aria-label":h.first_epoch===null?"Step":"Epoch",inputMode:"numeric",style:{width:`${Math.max(4,String(e.whole[1]).length)+3}ch`},value:s??e.step+g,onInput:S=>i(S.currentTarget.value),onChange:S=>_(S.currentTarget.value)}),m("ArrowRight","Next step","\u203A")]}),l.n&&m("n","Next failure"),c("a",{class:"button",title:"Download every tensor of this run, for the steps in view",href:Ut("csv",{run:p.name,...e.view}),download:`${p.name.replace(/^\.$/,"run").replace(/[\\/]/g,"_")}.csv`,children:"CSV"})]}),c(uh,{scene:e})]})}function uh({scene:e}){let t=e.main.trouble.reply,n=new Set(Vr(e).map(({kind:r})=>r)),o=n.delete("failure")||!!t?.failing.first.length;return c("ul",{class:"key","aria-label":"Marks",children:[o&&c("li",{class:"failing",children:"failing steps"}),!!t?.counts.first.length&&c("li",{class:"cross",children:"non-finite"}),[...n].map(r=>c("li",{children:[c(Ki,{look:Sn[r]}),Sn[r].name.toLowerCase()]},r)),c("li",{class:"hint",children:"Drag to zoom, click to open a step, double-click to zoom out"})]})}function Ki({look:{ink:e,line:t,sign:n}}){return c("svg",{class:"mark",viewBox:"-7 -7 14 14","aria-hidden":"true",style:{"--ink":`var(--${e})`},children:c("path",{d:n??"M0 -7v14",class:n?"sign":"line","stroke-dasharray":t?.join(" ")})})}function Bu({scene:e}){let t=e.main.overview.open.spike_list,n=zr(e,e.step),o=Fe(null),r=Fe(n?.step);if(de(()=>{n&&n.step!==r.current&&(o.current?.scrollIntoView({block:"nearest"}),o.current?.querySelector("[aria-pressed=true]")?.scrollIntoView({block:"nearest"})),r.current=n?.step},[n?.step]),!t.length)return null;let s=n??t.find(l=>l.harm)??t[0],i=t.filter(l=>l.skipped).length;return c("section",{class:"card spikes","aria-label":"Spikes",ref:o,children:[c("header",{children:[c("h3",{children:"Spikes"}),c("span",{class:"subject whole",children:[zt(e),$e(t.length)," listed, ",i?$e(i):"none"," skipped"]})]}),c("ul",{class:"choices",children:t.map(l=>c("li",{children:c("button",{type:"button",class:"button","aria-pressed":l===s,onClick:()=>Ve(e,l.step),children:[c(Ki,{look:Sn[l.skipped?"skippedSpike":"spike"]}),Ie(l.step)]})},l.step))}),c(ph,{spike:s})]})}function ph({spike:e}){let t=e.skipped?"skipped":"not skipped",n=e.harm===null?[]:[`the run was ${e.harm?"":"no "}worse afterwards`];return c("div",{class:"reason","aria-live":"polite",children:[c("p",{children:[c("b",{children:wo(e.step,e.last_step)}),[t,...n,...e.data].map(o=>` \xB7 ${o}`)]}),c("p",{children:Un(e.reason)})]})}function Uu({scene:e,choose:t}){return c("div",{class:"charts",children:[c(ps,{scene:e,title:"Loss",which:"losses",log:!0}),c(Bu,{scene:e},e.main.run.name),c(Nu,{scene:e}),c(Du,{scene:e,onChoose:n=>t({logits:n})}),c(Lu,{scene:e,onChoose:n=>t({gradients:n})}),c(Fu,{scene:e}),c(ps,{scene:e,title:"Accuracy",which:"accuracy"}),c(ps,{scene:e,title:"Loss scale",which:"lossScale",log:!0}),c(Ou,{scene:e})]})}var ju=6;function fs(e,t,n){let o=Fe(null),[r,s]=Q(0),i=Math.max(0,Math.min(r,e*t-n)),l=o.current?.contains(document.activeElement);return $t(()=>{l&&document.activeElement===document.body&&o.current?.focus({preventScroll:!0})}),{box:o,offset:i,start:Math.max(0,Math.floor(i/t)-ju),stop:Math.min(e,Math.ceil((i+n)/t)+ju),onScroll:()=>s(o.current?.scrollTop??0),reveal(u){let p=o.current;if(!p||u<0)return;let h=u*t;(h<p.scrollTop||h+t>p.scrollTop+n)&&(p.scrollTop=(u-Math.floor(n/t/3))*t)}}}var ds=-32768,Yi=-32767,fh=12,Ji=2,gt=16,Ku=10,qi=e=>{let t=atob(e),n=new Uint8Array(t.length);for(let o=0;o<t.length;o++)n[o]=t.charCodeAt(o);return n};function qu(e,t){let[n,o,r]=[new Int16Array(qi(e.levels).buffer),qi(e.kinds),qi(e.expected)];return e.ids.flatMap((s,i)=>{let l=t.get(s);if(!l)return[];let u=[i*e.first.length,(i+1)*e.first.length],p=n.subarray(...u),h=p.filter(m=>m>Yi).sort(),d=h[h.length>>1]??0,g=h.length?[h[0],h[h.length-1]]:void 0;return{tensor:l,levels:p,kinds:o.subarray(...u),expected:r[i],usual:d,extremes:g}})}function Yu(e){let t=e.flatMap(({extremes:l,usual:u})=>l?[[...l,u]]:[]),n=(l,u)=>Int16Array.from(t,p=>p[l]).sort()[Math.round(u*(t.length-1))]??0,[o,r]=[n(2,.5),50*fh],s=Math.floor(Math.max(n(0,.05),o-r)/100),i=Math.ceil(Math.min(n(1,.98),o+r)/100);return[s,Math.max(i,s+1)]}var Ju=({levels:e},t)=>e[t]>Yi?e[t]:null;function Zu({levels:e,kinds:t,usual:n},o){let r=Zo.filter((u,p)=>t[o]&1<<p).join(", "),s=e[o];if(s===ds)return["not recorded",r];if(s===Yi)return[r?"":"norm 0",r];let[i,l]=[s,s-n].map(u=>se(10**(u/100),2));return[`norm \u2248 ${i}, ${l}\xD7 its median`,r]}function Qu({norm:[e],nan:t,posinf:n,neginf:o}){let r=Gn([t[0],n[0],o[0]],!0);return[r&&!e?"":`norm ${se(e)}`,r]}function Zi(e,t,n,o){let{levels:r,kinds:s,expected:i}=e,l=[...r.keys()],u=l.filter(m=>r[m]!==ds),p=u.slice(1).map((m,_)=>m-u[_]),h=p.sort((m,_)=>m-_)[p.length>>1]??1,d=o?1/0:h+ +t.first.some((m,_)=>m<t.last[_]),g=-1/0;return l.map(m=>(r[m]!==ds&&(g=m),m-g<d&&(n[m]||!(s[g]&~i))?g:m))}var dh={light:[["#f3f8e2","#bfe5c0","#6cc3c1","#2f93bf","#2659a5","#14235f"],["#2166ac","#85b8da","#f1f3f5","#e3bb62","#8a5a08"]],dark:[["#1f2544","#2c4a80","#2c7c9e","#3fae9f","#94d68e","#f2f5b0"],["#7dbcff","#3f6f9f","#33373d","#9c7c30","#ffd772"]]},Xu=(e,t)=>dh[e?"dark":"light"][+t];function mh(e){let t=(n,o)=>Number.parseInt(n.slice(1+2*o,3+2*o),16);return Array.from({length:65},(n,o)=>{let r=o/64*(e.length-1),[s,i,l]=[e[Math.floor(r)],e[Math.ceil(r)],r%1];return`rgb(${[0,1,2].map(u=>Math.round(t(s,u)*(1-l)+t(i,u)*l))})`})}function ep(e,t,n,o,r){let{pen:s,x:i}=e,l=mh(o.ramp),{a:u,e:p}=s.getTransform(),h=m=>(Math.round(m*u+p)-p)/u,d=t.first.map((m,_)=>{let S=Math.max(t.last[_]+1,t.first[_+1]??-1/0),[k,C]=[h(i(m-.5)),h(i(S-.5))];return[k,Math.max(C,h(k+1))]}),g={nan:je("nan"),inf:je("posinf"),calm:je("calm"),on:je("card")};for(let[m,_]of n){let S=[],k=Zi(m,t,r,o.sampled);d.forEach(([C,w],P)=>{let[v,N]=[m.levels[k[P]],m.kinds[k[P]]];if(v===ds)return;let T=Math.max(0,Math.min(1,o.place(v,m)));if(s.fillStyle=l[Math.round(64*T)],o.sampled&&k[P]!==P){s.fillRect(C,_+gt/2-2,w-C,3);return}if(s.fillRect(C,_,w-C,gt-1),!N)return;let O=r[P]?N&~m.expected:0,[E,D,H]=[!!(O&1),O>0,S.at(-1)];H&&H.to>=C&&H.nan===E&&H.fails===D?H.to=w:S.push({from:C,onset:w,to:w,nan:E,fails:D})});for(let{from:C,onset:w,to:P,nan:v,fails:N}of S){if(!N){s.fillStyle=g.calm,s.fillRect(C,_+gt-5,Math.max(P-C,3),4);continue}let T=Math.max(P-C,Ku-2),O=Math.max(1,Math.floor(T/Ku)),[E,D]=[(C+P-T)/2,T/O],H=v?"m-2.5 -2.5l5 5m0 -5l-5 5":"m0 -4.5v9",R=I=>`M${E+(I+.5)*D} ${_+(gt-1)/2}${H}`,q=I=>new Path2D(Array.from({length:I},(ee,K)=>R(K)).join("")),F=v?g.nan:g.inf;s.fillStyle=g.on,s.fillRect(E,_,T,gt-1),s.fillStyle=s.strokeStyle=F,s.lineWidth=1.2,s.globalAlpha=.2,s.fillRect(E,_,T,gt-1),s.globalAlpha=.6,s.stroke(q(O)),s.globalAlpha=1;let Y=Math.max(1,Math.round((w-C)/D));s.fillRect(E,_,Y*D,gt-1),s.strokeStyle=g.on,s.stroke(q(Y))}}}var hh=32,gh=50;function bh(e){return e.flatMap((t,n)=>n&&e[n-1].tensor.phase===t.tensor.phase?[t]:[St(t.tensor),t])}function tp({scene:e}){let{tensors:t}=e,{run:n,replicas:o,overview:r,trouble:s,features:i}=e.main,{sampled:l,open:{restart:u}}=r,[p,h]=Q(""),[d,g]=Q(""),[m,_]=Q(!1),[S,k]=Q(!1),C=kt("heat_map",n,{...e.view,width:e.width,restart:u}),w=C.asked?.restart===u?C.reply:void 0,P=pe(()=>Dt(r.tensors.map(G=>Me(G,o))),[r]),v=pe(()=>w&&qu(w,t),[w,t]),N=pe(()=>{let{test:G}=kn(p),ie=({tensor:Ne,kinds:Ce})=>G(Ne.name)&&(!d||d===St(Ne))&&(!S||Ce.some(Boolean));return v?.filter(ie)??[]},[v,p,d,S]),T=pe(()=>bh(N),[N]),O=pe(()=>Yu(N),[N]),E=gt*Math.max(3,Math.min(T.length,hh)),{box:D,offset:H,start:R,stop:q,onScroll:F,reveal:Y}=fs(T.length,gt,E),I=pe(()=>qn(r),[r]),ee=(i.opened??I)?.id;de(()=>D.current?.scrollTo({top:0}),[p,d,S]),de(()=>{Y(T.findIndex(G=>typeof G!="string"&&G.tensor.id===ee))},[ee,!v]);let K=T.slice(R,q).map((G,ie)=>[G,(R+ie)*gt-H]),[Le,V]=m?[-Ji,Ji]:O,ne=Xu(e.dark,m),oe=pe(()=>{let{first:G=[],last:ie=[]}=s.reply?.failing??{},Ne=(Ce,it)=>G.some((Yt,It)=>Yt<=it&&ie[It]>=Ce);return w?.first.map((Ce,it)=>Ne(Ce,w.last[it]))??[]},[w,s.reply]);function Z(G){if(!w)return;let ie=K.filter(Ce=>typeof Ce[0]!="string"),Ne=(Ce,it)=>((Ce-(m?it.usual:0))/100-Le)/(V-Le);G.pen.save(),G.pen.clip(new Path2D(`M0 0h${G.width}v${G.height}H0z`)),ep(G,w,ie,{ramp:ne,place:Ne,sampled:l},oe),G.pen.restore(),Gr(G,e,{failures:!1})}function $(G){let ie=T[Math.floor((G.y+H)/gt)];if(!w?.first.length||typeof ie!="object")return;let Ne=ai(w,De=>ie.kinds[De]&~ie.expected,G),Ce=Ne??ci(w,De=>Ju(ie,De),gh,G)?.bin,it=Ne===void 0?"norm":"non_finite",Yt={run:n,id:ie.tensor.id,restart:u,extreme:it},It=De=>({first:w.first[De],last:w.last[De]}),gn=Ur(e,G,Ce===void 0?void 0:{...It(Ce),source:Yt}),to=qr(w,gn?.first??G.step).bin,Jt=Zi(ie,w,oe,l)[to];return{row:ie,bin:Jt,aim:gn,...It(Jt)}}function le(G){let ie=$(G);return ie&&c(yh,{scene:e,...ie})}function Te(G){let ie=$(G);if(!ie)return;let Ne=Math.max(ie.first,Math.min(ie.last,G.step));jr(e,ie.aim??{first:Ne,last:Ne}),e.go({tensor:ie.row.tensor.id})}let ve=T[Math.floor(H/gt)],ue=v?.length??0,bt=v?.some(G=>!G.tensor.traits.includes("plain")),ct=v?.map(G=>St(G.tensor))??[];return c("section",{class:"card heat-map","aria-label":"Heat map",children:[c("header",{children:[c("h3",{children:"All tensors"}),c("span",{class:"subject",children:[zt(e),N.length<ue&&`${$e(N.length)} of `,v&&$e(ue),r.attempts.length>1&&` in attempt ${u+1}`,bt&&c("span",{class:"roomy",children:", in execution order"})]}),c("label",{children:[c("input",{type:"checkbox",checked:S,onChange:()=>k(!S)}),"Non-finite only"]}),c(Dr,{phases:ct,chosen:d,onChoose:g}),c(ko,{label:"Filter tensors",text:p,onChange:h}),c(ln,{label:"Colour",options:["Norm","Change"],chosen:+m,onChoose:G=>_(!!G)})]}),c("div",{class:"scroller",tabIndex:-1,ref:D,onScroll:F,style:{height:at(E+ur)},children:c("div",{style:{height:at(Math.max(E,T.length*gt)+ur)},children:c("div",{class:"window",children:[c("div",{class:"labels",style:{height:at(E)},children:[K.map(([G,ie])=>typeof G=="string"?c("h4",{style:{top:at(ie)},children:G},G):c("button",{type:"button",class:G.tensor===I?"bad":"",style:{top:at(ie)},title:`${Me(G.tensor,o)} (${St(G.tensor)})`,tabIndex:-1,"aria-pressed":G.tensor===i.opened,onClick:()=>e.go({tensor:G.tensor.id}),children:c(sn,{text:Me(G.tensor,o),cut:P})},G.tensor.id)),typeof ve=="object"&&c("h4",{class:"pinned",children:St(ve.tensor)})]}),c(us,{scene:e,draw:Z,tooltip:le,label:"The norm of every tensor, by step",height:E+ur,top:0,onPick:Te}),!T.length&&c("p",{class:"blank",children:v?"No tensor matches":rn[C.load==="failed"?"failed":"loading"]})]})})}),c("ul",{class:"key",children:[c("li",{children:[m?"Norm against the tensor's median":"Norm",c("span",{children:[se(10**Le),m&&"\xD7"]}),c("i",{class:"ramp",style:{background:`linear-gradient(90deg, ${ne})`}}),c("span",{children:[se(10**V),m&&"\xD7"]})]}),c("li",{class:"cell nan",children:"NaN"}),c("li",{class:"cell inf",children:"Inf"}),c("li",{class:"calm",children:"non-finite, but expected"}),l&&c("li",{class:"between",children:"between samples"})]})]})}function yh({scene:e,row:t,bin:n,first:o,last:r,aim:s}){let{run:i,replicas:l,overview:u}=e.main,p=s&&o<r?nr(s,[t.tensor.id]):null,{load:h,reply:d}=kt("pinpoint",i,p),g=h==="ready"&&d?.series.find(S=>S.restart===u.open.restart),[m,_]=g?Qu(g):Zu(t,n);return c(xe,{children:[c("b",{children:g?st(u,g.first[0],g.last[0]):st(u,o,r)}),c("div",{children:Me(t.tensor,l)}),c("div",{children:[m," ",c("b",{class:"bad",children:_})]})]})}var _h=["learning_rate","loss_scale","threshold","accuracy"];function np({traits:e,role:t,phase:n}){return e.includes("plain")?!e.includes("histogram"):_h.includes(t)||n==="loss"}function xh({features:{opened:e},series:t}){if(!e)return[];if(np(e))return[pr(e)];if(e.role==="logits")return ji(e);let n={tensor:e,measure:"norm",name:"norm"};return t.reply?.series.some(({id:r,max:s})=>r===e.id&&s.some(i=>i!==null))?[n,{tensor:e,measure:"range",name:"min to max"}]:[n]}var vh=[65504,-65504].map(e=>({value:e,label:`float16 ends at ${se(e)}`,danger:!1,of:"range"})),wh="Sampled: the steps between the dots were not recorded.",kh=({sampled:e,traces:t})=>e&&t.some(({first:n,last:o})=>n.some((r,s)=>r>o[s-1]+1));function op({scene:e,asked:t}){let[n,o]=Q(!1),r=Fe(t);de(()=>{t&&t!==r.current&&document.querySelector("[aria-label=History]")?.scrollIntoView({block:"nearest"}),r.current=t},[t]);let{features:s,replicas:i}=e.main,l=s.opened;if(!l)return null;let u=Cn(e,xh),p=l.dtype==="float16"&&!l.limits&&u.some(m=>m.shape),h=p?u.filter(m=>!m.shape===n):u,d=h.some(m=>m.shape),g=[l.phase,!l.traits.includes("plain")&&l.dtype].filter(Boolean);return c(un,{scene:e,lines:h,title:"History",log:!np(l)&&!d,limits:p?vh:Ui(l),notes:[...zo(e,"opened",l),...h.some(kh)?[wh]:[]],controls:c(xe,{children:[c("span",{class:"subject whole",children:[c("b",{children:Me(l,i)})," ",g.map(m=>` \xB7 ${m}`)]}),p&&c(ln,{label:"Measure",options:["Values","Norm"],chosen:+n,onChoose:m=>o(!!m)})]})})}var Qi=e=>e.slice(We.nan,We.neginf+1),fr=e=>Qi(e).reduce((t,n)=>t+(n??0),0),Ho=e=>fr(e)&&!e[We.norm]?null:e[We.norm];function Sh({now:e,before:t}){let[n,o]=[Ho(e),Ho(t)];return n===null||!o||fr(e)||fr(t)?null:n/o}function Xi({now:e,tensor:t}){let[n,o,r,s]=[We.gap,We.zeros,We.ones,We.zeroRows].map(l=>e[l]);return[n!==null&&!t.traits.includes("sigmoid")&&`gap ${se(n,3)}`,s&&Vn(s,"all-zero row"),o&&Vn(o,"zero"),r&&Vn(r,"one")].filter(Boolean).join(", ")}function En(e,t,n,o=se){return{key:e,title:t,rank:n,text:r=>o(n(r))}}var el=[{key:"phase",title:"Phase",hint:"Execution order",text:e=>St(e.tensor),rank:e=>-e.order},{key:"tensor",title:"Tensor",text:e=>e.tensor.name,rank:e=>e.tensor.name},{key:"replica",title:"Replica",text:e=>String(e.tensor.replica),rank:e=>-e.tensor.replica},En("size","Size",e=>e.now[We.size],e=>$e(e??0))],tl=[{key:"bad",title:"Non-finite",text:e=>Gn(Qi(e.now),e.now[We.size]===1),rank:e=>fr(e.now)},En("min","Min",e=>e.now[We.min]),En("max","Max",e=>e.now[We.max]),En("norm","Norm",e=>Ho(e.now))],rp=En("step-before","Step",e=>e.beforeStep,e=>typeof e=="number"?Ie(e):"\u2013"),nl=[En("min-before","Min",e=>e.before[We.min]),En("max-before","Max",e=>e.before[We.max]),{key:"norm-before",title:"Norm",rank:e=>Ho(e.before),text:({before:e})=>Ho(e)===null&&fr(e)?Gn(Qi(e).map(t=>t&&1),!0):se(Ho(e))},{...En("change","Change",Sh,e=>e===null?"":`${se(e,3)}\xD7`),hint:"This step's norm over the norm in its last record"}];function sp(e,t,n){let o=e.map(r=>({row:r,rank:t.rank(r)}));return o.sort(({rank:r},{rank:s})=>{if(r===null||s===null)return+(r===null)-+(s===null);let i=typeof r=="string"?Nr(r,String(s)):Number(s)-r;return n?-i:i}),o.map(({row:r})=>r)}var dr=26,Mh=2*dr,Th=24,Ch={healthy:"did not fail",skipped:"skipped its update for a non-finite gradient",failed:"failed",undone:"failed, and was left out of training",poisoned:"failed: the weights were non-finite before it"};function ip({scene:e,table:t}){let{replicas:n,features:o,overview:r}=e.main,s=pe(()=>t.tensors?new Map(t.tensors.map(V=>[V.id,V])):e.tensors,[t.tensors,e.tensors]),i=pe(()=>Dt([...s.values()].map(V=>V.called??V.name)),[s]),[l,u]=Q(""),[p,h]=Q(""),[d,g]=Q({column:el[0],reversed:!1}),m=pe(()=>{let{test:V}=kn(l),ne=t.ids.flatMap((oe,Z)=>{let $=s.get(oe);return!$||!V($.name)||p&&p!==St($)?[]:[{order:Z,tensor:$,state:t.states[Z],now:t.values[Z],before:t.before[Z],beforeStep:t.before_steps[Z]}]});return sp(ne,d.column,d.reversed)},[t,s,l,p,d]),_=dr*Th,{box:S,start:k,stop:C,onScroll:w,reveal:P}=fs(m.length,dr,_),v=t.ids[t.states.indexOf("origin")],N=o.opened?.id,T=V=>P(m.findIndex(ne=>ne.tensor.id===V));de(()=>S.current?.scrollTo({top:0}),[l,p,d]),de(()=>T(v),[v]),de(()=>T(N),[N]);let O=el.filter(V=>n||V.key!=="replica"),E=[...new Set(t.before_steps)].filter(V=>V!==null),D=E.length>1?[rp,...nl]:nl,H=[...O,...tl,...D],R=t.during!=="training",q=R?`The failing ${t.during} batch`:st(r,t.step),F=["No record before",st(r,E[0]??0),"Each tensor's last record"],Y=t.status==="healthy"?zr(e,t.step):void 0,I=Y?`spiked${Y.skipped?", and was skipped":""}`:Ch[t.status],{layers_at:ee}=t;function K(V){g({column:V,reversed:V===d.column&&!d.reversed})}let Le=["phase","tensor","replica"].includes(d.column.key)!==d.reversed;return c("section",{class:"card step-table","aria-label":"Step table",children:[c("header",{children:[c("h3",{children:q}),c("span",{class:`subject ${t.status}`,children:[zt(e),R?`after step ${Ie(t.step)}`:I]}),t.restarts.length>1&&c(Bn,{label:"Attempt",options:t.restarts.map(V=>[String(V),`Attempt ${V+1}`]),chosen:String(t.restart),onChoose:V=>Ve(e,t.step,Number(V))}),c(Dr,{phases:[...s.values()].map(St),chosen:p,onChoose:h}),c(ko,{label:"Filter rows",text:l,onChange:u})]}),ee!==null&&c("p",{class:"left-out",children:["Layers were not recorded in this step."," ",c("button",{type:"button",class:"link",onClick:()=>Ve(e,ee),children:["Open step ",Ie(ee),", the nearest that has them"]})]}),c("div",{class:"scroller",tabIndex:-1,ref:S,onScroll:w,style:{maxHeight:at(Mh+_)},children:[c("table",{"aria-rowcount":m.length+2,children:[c("thead",{children:[c("tr",{children:[O.map(({key:V})=>c("td",{class:V},V)),c("th",{colSpan:tl.length,children:q}),c("th",{colSpan:D.length,children:F[Math.min(E.length,2)]})]}),c("tr",{children:H.map(V=>c("th",{class:V.key,"aria-sort":V===d.column?Le?"ascending":"descending":void 0,children:c("button",{type:"button",title:V.hint,onClick:()=>K(V),children:V.title})},V.key))})]}),c("tbody",{children:[c("tr",{class:"spacer",style:{height:at(k*dr)}}),m.slice(k,C).map((V,ne)=>c("tr",{class:`${V.state} ${V.tensor.id===N?"opened":""}`,"aria-rowindex":k+ne+3,children:H.map(oe=>c("td",{class:oe.key,children:oe.key==="tensor"?c(Eh,{row:V,scene:e,cut:i}):oe.key==="bad"?c("div",{title:oe.text(V),children:oe.text(V)}):oe.text(V)},oe.key))},V.tensor.id)),c("tr",{class:"spacer",style:{height:at((m.length-C)*dr)}})]})]}),!m.length&&c("p",{class:"muted",children:"No tensor matches."})]})]})}function Eh({row:e,scene:t,cut:n}){let{tensor:o,state:r}=e,s=o.role==="backflow",i=s?`The gradient that reaches ${o.name}`:o.name;return c("div",{children:[s&&c("span",{title:i,children:"\u2202"}),c("button",{type:"button",class:"link quiet",title:`${i} (${o.dtype})`,disabled:!t.tensors.has(o.id),onClick:()=>t.go({tensor:o.id}),children:c(sn,{text:o.called??o.name,cut:n})}),r!=="finite"&&c("span",{class:"tag",children:r}),c("span",{class:"extras",title:Xi(e),children:Xi(e)})]})}var Ph=e=>e.replace(/\S*[\\/](?=[^\s\\/]+[\\/][^\s\\/]+\.py:\d)/g,"\u2026/");function lp({failure:e}){let{fix:t,trials:n,float32_call:o}=e,r=o&&`import ${o.replace(/\.\w+\(.*/s,"")}

${o}`,s=i=>Un(Ph(o?i.replace(`: ${o}`,""):i));return c("div",{class:"fix",children:[c("header",{children:[c("h3",{children:e.cause==="unknown"?"Next":"Fix"}),c(jn,{label:"Copy",text:()=>t})]}),c("p",{children:s(t)}),r&&c("div",{class:"code",children:[c("pre",{children:o}),c(jn,{label:"Copy code",text:()=>r})]}),n.length>0&&c(xe,{children:[c("h4",{children:"Tried on the failing batch"}),c("ul",{class:"trials","aria-label":"Trials",children:n.map(({change:i,cured:l,result:u})=>c("li",{children:[c(an,{state:l?"healthy":"failing",label:l?"cured":"in vain"}),c("span",{children:[t.includes(i)?"The change above.":s(i)," ",c("b",{children:u})]})]},i))})]})]})}function Ah({kind:e,dtype:t,limit:n,stable:o}){let r=se(n,3),s="No limit: the loss works on logits";return{gap:["Widest logit gap",o?s:`log(softmax) gives out at ${r} in ${t}`],logit:["Largest logit",o?s:`A sigmoid saturates at ${r} in ${t}`],norm:["Highest gradient norm",`Its square overflows at ${r}`],value:["Largest value",`${t} ends at ${r}`]}[e]}function Rh({kind:e,value:t,limit:n}){return e==="gap"||e==="logit"?t/n:Math.log1p(t)/Math.log(n)}function ap({scene:e}){let{tensors:t}=e,{overview:n}=e.main;return n.headroom.length?c("ul",{class:"headroom","aria-label":"Headroom",children:n.headroom.map(o=>{let[r,s]=Ah(o),i=t.get(o.id),l=o.stable?0:Math.min(1,Rh(o));return c("li",{children:[c("span",{class:"muted",children:r}),c("div",{children:[c("b",{children:se(o.value,3)}),c("button",{type:"button",class:"link",onClick:()=>e.go({tensor:o.id}),children:i&&Me(i,!1)})]}),c("div",{class:l>=.8?"meter near":"meter",children:c("div",{style:{width:`${100*l}%`}})}),c("span",{class:"muted",children:s})]},o.kind)})}):null}function cp({scene:e}){let{attempts:t,open:n}=e.main.overview;if(t.length<2)return null;let o=t.map(({span:r,state:s,summary:i},l)=>c("li",{children:c("button",{type:"button",class:"button",title:r?wo(...r):"No training step","aria-pressed":l===n.restart,onClick:()=>e.go({...Kn,restart:l}),children:[c(an,{state:s}),"Attempt ",l+1,": ",dn(i)]})},l));return c("ul",{class:"choices","aria-label":"Attempts",children:o.reverse()})}function up({scene:e}){let{failures:t,open:n}=e.main.overview,o=[...t.entries()].filter(([,{restart:s}])=>s===n.restart);if(o.length<2)return null;let r=o.some(([,{cause:s}])=>s!==o[0][1].cause);return c("ul",{class:"choices","aria-label":"Failures",children:[c("li",{class:"muted",children:"Failures"}),o.map(([s,{step:i,restart:l,when:u,cause:p,message:h}])=>c("li",{children:c("button",{type:"button",class:"button",title:h,"aria-pressed":s===n.place,onClick:()=>e.go({...Kn,restart:l,failure:s,zoom:Fr(e,i)}),children:[dn(u),r&&c("span",{class:"muted",children:p.replaceAll("_"," ")})]})},s))]})}function pp({scene:e}){let{run:t,training:n}=e.main;return n.runs.length<2?null:c("ul",{class:"choices","aria-label":"Runs",children:[c("li",{class:"muted",children:"Runs of this training"}),n.runs.map(o=>c("li",{children:c("button",{type:"button",class:"button","aria-pressed":o===t.name,onClick:()=>e.go({...Kn,run:o}),children:o})},o))]})}var ol=5;function fp({scene:e}){let{overview:t,name:n}=e.main,{attempts:o,gaps:r,lead:s}=t,{failure:i,warnings:l,notes:u,progress:p,state:h,restart:d,leads:g}=t.open,m=o.at(d)?.span;return c("section",{class:"card verdict","aria-label":"Verdict",children:[c("header",{children:[c(an,{state:h}),c("h2",{children:[c("span",{class:"run",children:n}),dn(t.open.headline)]}),c(jn,{label:"Copy as Markdown",text:()=>t.markdown})]}),s&&g&&c("p",{class:i?"lead":"lead message",children:dn(s)}),c(cp,{scene:e}),c(up,{scene:e}),i&&c(Oh,{failure:i,scene:e}),!i&&m&&c("p",{class:s&&g?"":"message",children:[st(t,...m),": no recorded step failed."]}),l.length>0&&c("ul",{class:"warnings","aria-label":"Warnings",children:l.map(_=>c("li",{children:[c(an,{state:"warning"}),c("span",{children:[m&&c("button",{type:"button",class:"link",onClick:()=>Ve(e,_.step),children:[dn(_.at),":"]})," ",Un(_.message)]})]},_.kind))}),p&&c("p",{class:"progress",children:p}),c(ap,{scene:e}),r.length+u.length>0&&c("ul",{class:"notes","aria-label":"Notes",children:[r.slice(0,ol).map(_=>c("li",{children:["Unreadable: ",_,"."]},_)),r.length>ol&&c("li",{children:["And ",r.length-ol," more unreadable stretches."]}),u.map(_=>c("li",{children:Un(_)},_))]}),c(pp,{scene:e})]})}function Lh({failure:e}){let{op:t,producers:n}=e;return c("ol",{class:"producers",children:n.map((o,r)=>{let s=n[r-1]??t,i=o.source&&(o.file!==s?.file||o.line!==s?.line);return c("li",{children:[i&&c("pre",{title:o.file??void 0,children:`${o.line}: ${o.source}`}),o.values]},`${o.line} ${o.values}`)})})}function Oh({failure:e,scene:t}){let{op:n,data:o}=e,r=qn(t.main.overview);function s(){let{place:i}=t.main.overview.open;i!==null&&So(t,i),t.go({tensor:void 0}),document.querySelector(".step-table")?.scrollIntoView({block:"nearest"})}return c(xe,{children:[c("p",{class:"message",children:e.message}),c("div",{class:"columns",children:[c("dl",{children:[c("dt",{children:"Origin"}),c("dd",{children:[c("button",{type:"button",class:"link",onClick:s,children:r?Me(r,!1):e.tensor}),e.whereabouts.map(i=>` \xB7 ${i}`)]}),o.length>0&&c(xe,{children:[c("dt",{children:"Data"}),c("dd",{children:o.join(" \xB7 ")})]}),n&&c(xe,{children:[c("dt",{children:"Op"}),c("dd",{children:[c("b",{children:n.type}),e.made_by&&` in ${e.made_by}`,n.file&&c("span",{title:n.file,children:[e.made_by?", run from ":" at ",n.file.replace(/^.*[\\/](?=.*[\\/])/,"\u2026/"),n.line!==null&&`:${n.line}`]}),n.source&&!e.made_by&&c("pre",{children:n.source})]})]}),e.producers.length>0&&c(xe,{children:[c("dt",{children:"From"}),c("dd",{children:c(Lh,{failure:e})})]}),c("dt",{children:"Evidence"}),c("dd",{children:c("ul",{children:e.evidence.map(i=>c("li",{children:i},i))})}),c("dt",{children:"Outcome"}),c("dd",{children:e.outcome_text})]}),c(lp,{failure:e})]})]})}function $h(){let e=()=>Math.min(1200,Math.max(300,100*Math.round((innerWidth-360)/200))),[t,n]=Q(e);return de(()=>{let o=()=>innerWidth&&n(e());return addEventListener("resize",o),()=>removeEventListener("resize",o)}),t}function dp({picked:e,place:t,imply:n,dark:o,...r}){let{name:s}=e[0].run,i=$=>r.go(($.restart??$.failure)===void 0?$:{run:s,...$}),[l,u]=Q({}),p=$h(),{restart:h,failure:d}=t,g=vo("overview",e.map(({run:$},le)=>[$,le?{}:{restart:h,failure:d}])),m=g[0].reply,_=e.flatMap(($,le)=>{let{reply:Te}=g[le];return m&&Te?{...$,overview:Te}:[]}),S=pe(()=>new Map(m?.tensors.map($=>[$.id,$])),[m]),k=_.flatMap($=>$.overview.attempts.flatMap(({span:le})=>le??[])),C=k.length?[Math.min(...k),Math.max(...k)]:[0,0],w=m&&e.length===1?Nh(m,C,t):void 0,P=t.zoom==="all"?void 0:t.zoom??w,v={first:P?.[0],last:P?.[1]},N=t.tensor??(m&&Oa(m)),T=Xs(_.map($=>$.overview),l),O=_.map($=>({...$,features:ei($.overview,T,N)})),E=vo("series",O.map(({run:$,features:le})=>{let Te=ti(le);return[$,Te.length?{...v,width:p,tensor:Te}:null]})),D=vo("siblings",O.map(({run:$,training:le})=>[$,le.runs.length>1?{...v,width:p}:null])),H=vo("trouble",O.map(({run:$,overview:le})=>[$,{...v,width:p,restart:le.open.restart}])),R=m?.open,q=R&&m.attempts.at(R.restart)?.span,F=t.step??R?.failure?.step??R?.warnings.at(0)?.step??q?.[1]??0,Y=t.step===void 0&&R?.failure?.during||"training",I=kt("step",e[0].run,q||Y!=="training"?{step:F,restart:R?.restart,during:Y}:null),ee=g[0].load==="loading"||I.load==="loading",K=!ee&&I.reply&&I.reply.restart!==R?.restart;de(()=>{K&&i({restart:I.reply?.restart,failure:void 0})},[K]);let Le=g[0].load==="ready"?R:void 0,V=Le?.failure||t.step!==void 0?Le?.restart:void 0,ne=Le?.failure?s:void 0;if(de(()=>(n({run:ne,restart:V}),()=>n({})),[ne,V]),!m)return null;let oe=O.map(($,le)=>({...$,replicas:$.overview.tensors.some(Te=>Te.replica>0),series:E[le],siblings:D[le].reply,trouble:H[le]})),Z={shown:oe,tensors:S,whole:C,view:v,width:p,dark:o,go:i,main:oe[0],range:P??C,step:I.load==="ready"&&I.reply?I.reply.step:F};return c(xe,{children:[c(fp,{scene:Z}),q&&c(xe,{children:[c(Gu,{scene:Z,loading:ee,table:I.reply},`toolbar ${s}`),c(Uu,{scene:Z,choose:$=>u({...l,...$})}),c(Ba,{scene:Z,table:I},`depth ${s}`),c(tp,{scene:Z},`heat ${s}`),c(op,{scene:Z,asked:t.tensor})]}),I.reply&&c(ip,{scene:Z,table:I.reply},`table ${s}`)]})}function Nh({open:e,attempts:t},n,o){let r=t.at(e.restart)?.span;if(!r)return;let s=o.restart===void 0?n[0]:r[0],i=r[1];if(e.failure?.outcome==="poisoned"&&e.failure.during==="training"){let{step:l}=e.failure;i=Math.min(i,l+Math.max(10,Math.round((l-s)/8)))}return s>n[0]||i<n[1]?[s,i]:void 0}function mp(){let e=ca(),[t,n,o]=ma(),[r,s]=fa(),i=pe(()=>[...r?.trainings??[]].sort(Xo.Status),[r]),l=pe(()=>Ea(r),[r]),u=k=>Pa(l,i.find(C=>k===void 0||C.name===k)),p=t.run===void 0?u(t.training):l.get(t.run),h=(t.compare??[]).flatMap(k=>u(k)??l.get(k)??[]),d=p?[...new Set([p,...h])].slice(0,Wn):[],g=ia(d.map(({run:k})=>k.name)),m=d.map((k,C)=>({...k,slot:g[C]})),_=r&&!r.loading,S=_&&t.run===void 0?p?.training.name:void 0;return de(()=>{S!==void 0&&t.training===void 0&&n({training:S})},[S,t.training,n]),c("div",{class:"app",children:[i.length>0&&c(Ra,{trainings:i,shown:m,dark:e,go:n}),c("main",{children:[c(_a,{loading:r?.loading,retry:s}),p&&c(dp,{picked:m,place:t,go:n,imply:o,dark:e}),_&&!i.length&&c(Sa,{logdir:r.logdir}),_&&i.length>0&&!p&&c("p",{class:"notice",children:["There is no run ",c("b",{children:t.run??t.training})," in this log folder. Pick one from the list."]})]})]})}var hp=`:root {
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
`;var gp=`.spikes {
  display: grid;
  align-content: start;
  gap: 6px;
  overflow-wrap: anywhere;
}
.spikes .choices {
  max-height: 54px;
}
.spikes .reason {
  display: grid;
  gap: 4px;
  max-height: 150px;
  overflow-y: auto;
}

.depth .parts {
  display: grid;
  grid-template-columns: minmax(0, 1fr) clamp(250px, 32%, 400px);
  gap: 4px 12px;
}
.depth .finding {
  overflow-wrap: anywhere;
}
.depth svg {
  display: block;
  font-size: 11px;
}
.depth text {
  fill: var(--muted);
  dominant-baseline: central;
}
.depth path {
  fill: none;
  stroke: var(--grid);
  stroke-linejoin: round;
}
.depth .others {
  stroke: var(--muted);
  stroke-opacity: 0.3;
}
.depth .chosen {
  stroke: var(--accent);
  stroke-width: 1.5;
}
.depth .limit path {
  stroke: var(--bad);
  stroke-dasharray: 4 3;
}
.depth .limit text {
  fill: var(--bad);
}
.depth .point {
  fill: var(--accent);
  cursor: pointer;
}
.depth .point rect {
  fill-opacity: 0;
}
.depth .point:hover rect {
  fill-opacity: 0.12;
}
.depth .oddest circle {
  stroke: var(--card);
}
.depth .cross {
  stroke: var(--bad);
  stroke-width: 1.3;
}
.depth ol {
  max-height: 220px;
  margin-top: 2px;
  overflow-y: auto;
  font-size: 12px;
  font-variant-numeric: tabular-nums;
}
.depth li > button {
  display: grid;
  grid-template-columns: minmax(0, 1fr) auto minmax(40px, auto);
  gap: 8px;
  width: 100%;
  padding: 2px 6px;
  border-radius: 4px;
  text-align: left;
}
.depth li > button:hover {
  background: var(--hover);
}
.depth li > button[aria-pressed="true"] {
  background: var(--accent-wash);
}
.depth li b {
  text-align: right;
}
@media (max-width: 860px) {
  .depth .parts {
    grid-template-columns: minmax(0, 1fr);
  }
}
`;var bp=`.toolbar {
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
.mark {
  flex: none;
  width: 14px;
  height: 14px;
}
.mark .sign {
  fill: var(--ink);
}
.mark .line {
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
.key .between::before {
  content: "";
  width: 18px;
  height: 3px;
  background: #3fae9f;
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
`;var yp=`/* On a phone the list is a short strip on top, and everything else has the whole width. */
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
`;var _p=`.runs {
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
`;var xp=`table {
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
  container-type: inline-size;
}
.moved ol {
  height: 206px;
  margin: 2px -6px 0;
  overflow-y: auto;
  font-size: 12px;
  font-variant-numeric: tabular-nums;
}
.moved li > button {
  display: grid;
  grid-template-columns: minmax(56px, auto) minmax(0, 1fr) auto auto 64px;
  align-items: center;
  gap: 10px;
  width: 100%;
  height: 24px;
  padding: 0 6px;
  border-radius: 4px;
  text-align: left;
}
/* Where there is little room, the name gets a line of its own. */
@container (max-width: 620px) {
  .moved .long > li > button {
    grid-template-columns: auto minmax(0, 1fr) auto 64px;
    gap: 0 10px;
    height: auto;
    padding-block: 2px;
  }
  .moved .long .cut {
    grid-area: 1 / 1 / 2 / -1;
    justify-self: start;
    max-width: 100%;
  }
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
  max-width: 100%;
  text-align: center;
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
  .step-table .tensor {
    min-width: 170px;
  }
  .step-table :is(th, td) {
    padding-inline: 4px;
  }
  .step-table .phase {
    padding-left: 12px;
  }
}
`;var vp=`.verdict {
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
.producers {
  margin: 0;
  padding: 0;
  list-style: none;
}
.producers pre {
  margin-bottom: 2px;
}
.fix {
  padding: 6px 8px 10px 12px;
  border-radius: 6px;
  background: var(--accent-wash);
}
.verdict code,
.spikes code {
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
.fix .code {
  display: flex;
  flex-wrap: wrap;
  align-items: start;
  gap: 6px 8px;
  margin-top: 6px;
}
.fix pre {
  flex: 1 1 300px;
  max-height: 120px;
  overflow-y: auto;
  background: var(--card);
}
.fix h4 {
  margin: 8px 0 2px;
  color: var(--muted);
  font-size: 12px;
  font-weight: 400;
}
.warnings,
.notes {
  display: grid;
  gap: 4px;
  padding-top: 8px;
  border-top: 1px solid var(--grid);
}
.trials li,
.warnings li {
  display: flex;
  gap: 8px;
}
.trials .icon,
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
`;var wp=`.button {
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
.icon.interrupted,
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
`;function ux(){let e=document.createElement("style");e.textContent=[Kl,hp,wp,_p,vp,bp,xp,gp,yp].join(`
`),document.head.append(e),document.documentElement.lang="en",jl(c(mp,{}),document.body.appendChild(document.createElement("div")))}export{ux as render};
