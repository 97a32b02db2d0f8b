// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt
var fe,es,Nu,nn,il,sr,ts,or,ns,al,sl,Hu,To=Symbol.for("pv"),ar={},cr=[],Fu=/^m(i|n|o|s|text|space)$/,os=Array.isArray,rs=cr.slice,Sn=Object.assign;function kn(e){e&&e.parentNode&&e.remove()}function rr(e,t,n,o,r){var l={type:e,props:t,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:To,__v:r||++es,__i:-1,__u:0};return!r&&fe.vnode&&fe.vnode(l),l}function Ne(e){return e.children}function lr(e,t){this.props=e,this.context=t,this.__g=0}function Mn(e,t){if(t!=null){for(var n;t<e.__k.length;t++)if((n=e.__k[t])&&n.__e)return n.__e;if(typeof e.type!="function"||e.props.__P)return null}return e.__&&Mn(e.__,e.__i+1)}function Qi(e){(8&e.__g||(e.__g|=8,nn.push(e),sr++))&&il==fe.debounceRendering||((il=fe.debounceRendering)||queueMicrotask)(ls)}function ls(){try{for(var e,t,n,o,r,l,i,a=1;nn.length;)if(fe.__k&&fe.__k(),nn.length>a&&nn.sort(ts),e=nn.shift(),a=nn.length,e&&8&e.__g&&(r=e.__P)&&(o=(t=e.__v).__e,l=[],i=[],(n=Sn({constructor:To},t)).__v=t.__v+1,fe.vnode&&fe.vnode(n),cl(r,n,t,e.__n,r.namespaceURI,32&t.__u?[o]:null,l,o||Mn(t),32&t.__u,i),n.__v=t.__v,n.__.__k[n.__i]=n,cs(l,n,i),t.__=t.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.some(function(u){return u&&(n.__e=u.__e)})}finally{(sr=nn.length)&&(il||queueMicrotask)(ls)}}function is(e,t,n,o,r,l,i,a,u,p,m){var b,_,g,y,w,S,T,k=o.__k||cr;for(os(t)||(t=[t]),u=Wu(n,t,k,u,S=t.length),b=0;b<S;b++)(g=n.__k[b])!=null&&(_=~g.__i&&k[g.__i]||ar,g.__i=b,T=cl(e,g,_,r,l,i,a,u,p,m),y=g.__e,(_.ref!=g.ref||8&_.__u)&&(_.ref&&ul(_.ref,null,g,_),g.ref&&m.push(g.ref,g.__c||y,g)),w=w||y,!(4&g.__u)||g.__v&&u&&u==_.__e&&typeof g.type=="function"?typeof g.type=="function"&&T!==void 0?u=T:y&&(u=y.nextSibling):u=ss(g,u,e,!_.__v),_.__&&(_.__=_.__e=null),g.__u&=-21);return n.__e=w,u}function Wu(e,t,n,o,r){var l,i,a,u,p,m,b,_,g,y=n.length,w=y,S=0,T=0,k=e.__k=Array(r);for(l=0;l<r;l++)(i=t[l])!=null&&typeof i!="boolean"&&typeof i!="function"?(typeof i!="object"||i.constructor===String?i=k[l]=rr(null,i):os(i)?i=k[l]=rr(Ne,{children:i}):i.constructor===To&&i.__b?i=k[l]=rr(i.type,i.props,i.key,i.ref,i.__v):k[l]=i,u=l+S,i.__=e,i.__b=e.__b+1,a=null,~(p=i.__i=Iu(i,n,u,w))&&(w--,(a=n[p])&&(a.__u|=2)),a&&a.__v?(i.__u|=16,p==u-1?S--:p==u+1?S++:p!=u&&(p>u?S--:S++,T=1)):(~p||(r>y?S--:r<y&&S++),typeof i.type!="function"&&(i.__u|=4))):k[l]=null;if(T){for(m=[],b=[],l=0;l<r;l++)if((i=k[l])&&16&i.__u){for(S=0,_=m.length;S<_;)m[g=S+_>>1]<i.__i?S=g+1:_=g;m[S]=i.__i,b[l]=S+1}for(S=m.length;l--;)b[l]&&(b[l]==S?S--:k[l].__u|=4)}if(w)for(l=0;l<y;l++)!(a=n[l])||2&a.__u||(a.__e==o&&(o=Mn(a)),fl(a,a));return o}function ss(e,t,n,o){var r,l,i,a,u;if(typeof e.type=="function"){if(e.props.__P)return t;if(r=e.__k)for(l=0;l<r.length;l++)(i=r[l])&&(i.__=e,t=ss(i,t,n,!1));return t}for(t&&!t.parentNode&&(t=Mn(e))&&!t.parentNode&&(t=null),a=e.__e,u=t;u&&u.nodeType==8;)u=u.nextSibling;for(a!=u&&(!o&&n.moveBefore&&a.parentNode?n.moveBefore(a,t):n.insertBefore(a,t||null)),t=a;(t=t&&t.nextSibling)&&t.nodeType==8&&!t.data.startsWith("$s"););return t}function Iu(e,t,n,o){var r,l=e.key,i=e.type,a=t[n],u=a&&!(2&a.__u);if(a===null&&l==null||u&&l==a.key&&i==a.type)return n;if(o>(u?1:0)){for(r=n-1;r>=0;r--)if((a=t[r])&&!(2&a.__u)&&l==a.key&&i==a.type)return r;for(r=n+1;r<t.length;r++)if((a=t[r])&&!(2&a.__u)&&l==a.key&&i==a.type)return r}return-1}function Xi(e,t,n){n==null&&(n=""),t[0]=="-"?e.setProperty(t,n):e[t]=n}function nr(e,t,n,o,r){var l,i;if(t=="style")if(typeof n=="string")e.style.cssText=n;else{if(typeof o=="string"&&(e.style.cssText=o=""),o)for(t in o)n&&t in n||Xi(e.style,t);if(n)for(t in n)o&&n[t]===o[t]||Xi(e.style,t,n[t])}else if(t[0]=="o"&&t[1]=="n")typeof n!="function"&&(n=null),(e.__e||(e.__e={}))[t]=n,n&&typeof o=="function"||(i=sl[t]||(sl[t]=Vu(t)),(e.__a||(e.__a={}))[t]=al,l=t!=(t=t.replace(ns,"$1")),(t=t.slice(2))[0]<"a"&&(t=t.toLowerCase()),n?e.addEventListener(t,i,l):e.removeEventListener(t,i,l));else{if(r=="http://www.w3.org/2000/svg")t=t.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(t!="width"&&t!="height"&&t!="href"&&t!="list"&&t!="form"&&t!="tabIndex"&&t!="download"&&t!="rowSpan"&&t!="colSpan"&&t!="role"&&t!="popover"&&t in e)try{return void(e[t]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&t[4]!="-"?e.removeAttribute(t):e.setAttribute(t,t=="popover"&&n==1?"":n)}}function Vu(e){return function(t){var n=this.__e;if(n){if(n=n[e],t[or]==null)t[or]=al++;else if(t[or]<this.__a[e])return;return n(fe.event?fe.event(t):t)}}}function cl(e,t,n,o,r,l,i,a,u,p){var m,b,_,g,y,w,S,T,k,C,M,D,R,L,z,Y,F,P,V=t.type;if(t.constructor!==To)return null;128&n.__u&&(u=32&n.__u,m=n.__c.__z)&&(t.__u|=u,b=l=[],m.nodeType==8?a=ir(m,l):l.push(m),a=l[0]||a),(m=fe.__b)&&m(t);e:if(typeof V=="function"){_=i.length;try{if(T=t.props,k=(m=V.prototype)&&m.render,C=(m=V.contextType)&&o[m.__c],M=m?C?C.props.value:m.__:o,(g=n.__c)?(t.__c=g,2&g.__g&&(g.__g|=1)):(k?t.__c=g=new V(T,M):(t.__c=g=new lr(T,M),g.constructor=V,g.render=Uu),C&&C.sub(g),g.state||(g.state={}),g.__n=o,g.__g|=8,g.__h=[],g.__k=[]),k&&(g.__s||(g.__s=g.state),V.getDerivedStateFromProps&&(g.__s==g.state&&(g.__s=Sn({},g.__s)),Sn(g.__s,V.getDerivedStateFromProps(T,g.__s)))),y=g.props,w=g.state,g.__v=t,n.__c){if(T!==y&&k&&!V.getDerivedStateFromProps&&g.componentWillReceiveProps&&g.componentWillReceiveProps(T,M),t.__v==n.__v&&!(8&g.__g)||!(4&g.__g)&&g.shouldComponentUpdate&&g.shouldComponentUpdate(T,g.__s,M)===!1){t.__v!=n.__v&&(g.props=T,g.state=g.__s,g.__g&=-9),t.__e=n.__e,t.__k=n.__k,t.__k.some(function(O){O&&(O.__=t)}),cr.push.apply(g.__h,g.__k),g.__k=[],g.__h.length&&i.push(g),a=Mn(n);break e}g.componentWillUpdate&&g.componentWillUpdate(T,g.__s,M),k&&g.componentDidUpdate&&g.__h.push(function(){g.componentDidUpdate(y,w,S)})}else k&&!V.getDerivedStateFromProps&&g.componentWillMount&&g.componentWillMount(),k&&g.componentDidMount&&g.__h.push(g.componentDidMount);g.context=M,g.props=T,g.__P=e,g.__g&=-5,D=fe.__r,R=k?1:25;do g.__g&=-9,D&&D(t),m=g.render(g.props,g.state=g.__s,g.context);while(8&g.__g&&--R);k&&(cr.push.apply(g.__h,g.__k),g.__k=[]),g.state=g.__s,g.getChildContext&&(o=Sn({},o,g.getChildContext())),k&&n.__c&&g.getSnapshotBeforeUpdate&&(S=g.getSnapshotBeforeUpdate(y,w)),L=m&&m.type===Ne&&m.key==null?m.props.children:m,T.__P&&(m=a,r=(e=T.__P).namespaceURI,u=l=null,n.props&&n.props.__P!=e&&(n.__k.some(function(O){O&&fl(O,O)}),n.__k=null),a=n.__k&&Mn(n,0)),a=is(e,L,t,n,o,r,l,i,a,u,p),T.__P&&(t.__e=null,a=m),t.__u&=-161,b&&b.some(kn),g.__h.length&&i.push(g),1&g.__g&&(g.__g&=-4)}catch(O){if(i.length=_,t.__v=null,u||l)if(O&&O.then){if(t.__u|=128|u,l){for(~(F=l.indexOf(a||void 0))||(F=l.length);(P=l[F-1])&&P.nodeType==8;)F--;for(;F<l.length;F++)if(P=l[F])if(l[F]=null,z){if(P==Y)break}else{if(P.nodeType!=8)break;P.data.startsWith("$s")&&(Y=ir(z=P))}}if(!z){for(;a&&a.nodeType==8&&a.nextSibling;)a=a.nextSibling;z=a}(m=ir(z=t.__c.__z||(t.__c.__z=z)))?(t.__e=z,a=m):t.__e=a,a=a&&a.nextSibling}else l&&l.some(kn);else t.__e=n.__e;t.__k||(t.__k=n.__k||[]),t.__k.some(function(q){q&&(q.__=t)}),O&&O.then||as(t),(m=n.__c)&&m.__v!=t&&((t.__c=m).__v=t),fe.__e(O,t,n)}}else a=t.__e=Gu(n.__e,t,n,o,r,l,i,u,p,e);return(m=fe.diffed)&&m(t),a}function ir(e,t){if(e&&e.nodeType==8&&e.data.startsWith("$s"))for(var n=1;e=e.nextSibling;){if(e.nodeType==8){if(e.data.startsWith("$s"))n++;else if(e.data.startsWith("/$s")&&!--n)return e}t&&t.push(e)}}function as(e){e&&(e.__c&&(e.__c.__g|=4),e.__k&&e.__k.some(as))}function cs(e,t,n){for(var o=0;o<n.length;)ul(n[o++],n[o++],n[o++]);fe.__c&&fe.__c(t,e),e.some(function(r){try{e=r.__h,r.__h=[],e.some(function(l){l.call(r)})}catch(l){fe.__e(l,r.__v)}})}function Gu(e,t,n,o,r,l,i,a,u,p){var m,b,_,g,y,w,S,T,k=n.props||ar,C=t.props,M=t.type;if(M=="svg"?r="http://www.w3.org/2000/svg":M=="math"?r="http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),l){for(m=0;m<l.length;m++)if((y=l[m])&&(M?y.localName==M:y.nodeType==3)){e=y,l[m]=null;break}}if(!e){if(T=p.ownerDocument||document,!M)return T.createTextNode(C);e=T.createElementNS(r,M,C.is?C:p),a&&(fe.__m&&fe.__m(t,l),a=!1),l=null}if(M){if(p=M=="template"&&e.content||e,l=M=="textarea"&&C.defaultValue!=null?null:l&&rs.call(p.childNodes),!a&&l)for(k={},m=0;m<e.attributes.length;m++)k[(y=e.attributes[m]).name]=y.value;for(m in k)y=k[m],m=="dangerouslySetInnerHTML"?_=y:m=="children"||m in C||m=="value"&&"defaultValue"in C||m=="checked"&&"defaultChecked"in C||nr(e,m,null,y,r);for(m in C)y=C[m],m=="children"?g=y:m=="dangerouslySetInnerHTML"?b=y:m=="value"?w=y:m=="checked"?S=y:a&&typeof y!="function"||k[m]===y||nr(e,m,y,k[m],r);b?(a||_&&(b.__html==_.__html||b.__html==e.innerHTML)||(e.innerHTML=b.__html),t.__k=[]):(_&&(e.textContent=""),(M=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&Fu.test(M))&&(r="http://www.w3.org/1999/xhtml"),is(p,g,t,n,o,r,l,i,l?l[0]:n.__k&&Mn(n,0),a,u),l&&l.some(kn)),a&&M!="textarea"||(m="value",M=="progress"&&w==null?e.removeAttribute(m):w==null||w===e[m]&&(M!="progress"||w)||nr(e,m,w,k[m],r),m="checked",S!=null&&S!=e[m]&&nr(e,m,S,k[m],r))}else k===C||a&&e.data==C||(e.data=C);return e}function ul(e,t,n,o){try{typeof e=="function"?t?t.__x=e(t)||1:o&&(o=o.__c||o.__e)&&(t=o.__x)&&(o.__x=null,typeof t=="function"?t():e(null)):e.current=t}catch(r){fe.__e(r,n)}}function fl(e,t,n){var o,r,l,i;if(fe.unmount&&fe.unmount(e),!(o=e.ref)||o.current&&o.current!=e.__e||ul(o,null,t,e),o=e.__c){if(o.componentWillUnmount)try{o.componentWillUnmount()}catch(a){fe.__e(a,t)}o.__P=o.__n=null}if(o=e.__k)for(i=0;i<o.length;i++)o[i]&&fl(o[i],t,typeof e.type!="function"||n&&!e.props.__P);n||((o=e.__c)&&(o=o.__z)&&(r=ir(o,l=[]))&&(o==e.__e&&l.some(kn),kn(r),kn(o)),kn(e.__e)),e.__e=e.__c=e.__=null}function Uu(e,t,n){return this.constructor(e,n)}function us(e,t){var n,o,r,l;fe.__&&fe.__(e,t),t.nodeType==9&&(t=t.documentElement),o=(n=e&&32&e.__u)?null:t.__k,t.__k=rr(Ne,{children:[e]}),r=[],l=[],cl(t,t.__k,o||ar,ar,t.namespaceURI,o?null:t.firstChild?rs.call(t.childNodes):null,r,o?o.__e:t.firstChild,n,l),cs(r,t.__k,l),t.__k.props.children=null}fe={__e:function(e,t,n,o){for(var r,l,i;t=t.__;)if((r=t.__c)&&(t=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((i=(l=r.constructor)&&l.getDerivedStateFromError)&&r.setState(l.getDerivedStateFromError(e)),r.componentDidCatch&&(r.componentDidCatch(e,o||{}),i=1),i&&8&r.__g)return void(r.__g|=2)}catch(a){e=a}}throw sr=0,e}},es=0,Nu=function(e){return e!=null&&e.constructor===To},lr.prototype.setState=function(e,t){var n=this.__s;n&&n!=this.state||(n=this.__s=Sn({},this.state)),typeof e=="function"&&(e=e(Sn({},n),this.props)),e&&(Sn(n,e),this.__v&&(t&&this.__k.push(t),Qi(this)))},lr.prototype.forceUpdate=function(e){this.__v&&(this.__g|=4,e&&this.__h.push(e),Qi(this))},lr.prototype.render=Ne,nn=[],sr=0,ts=function(e,t){return e.__v.__b-t.__v.__b},or=Symbol(),ns=/(PointerCapture)$|Capture$/i,al=0,sl={},Hu=0;var fs='.uplot, .uplot *, .uplot *::before, .uplot *::after {box-sizing: border-box;}.uplot {font-family: system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji";line-height: 1.5;width: min-content;}.u-title {text-align: center;font-size: 18px;font-weight: bold;}.u-wrap {position: relative;user-select: none;}.u-over, .u-under {position: absolute;}.u-under {overflow: hidden;}.uplot canvas {display: block;position: relative;width: 100%;height: 100%;}.u-axis {position: absolute;}.u-legend {font-size: 14px;margin: auto;text-align: center;}.u-inline {display: block;}.u-inline * {display: inline-block;}.u-inline tr {margin-right: 16px;}.u-legend th {font-weight: 600;}.u-legend th > * {vertical-align: middle;display: inline-block;}.u-legend .u-marker {width: 1em;height: 1em;margin-right: 4px;background-clip: padding-box !important;}.u-inline.u-live th::after {content: ":";vertical-align: middle;}.u-inline:not(.u-live) .u-value {display: none;}.u-series > * {padding: 4px;}.u-series th {cursor: pointer;}.u-legend .u-off > * {opacity: 0.3;}.u-select {background: rgba(0,0,0,0.07);position: absolute;pointer-events: none;}.u-cursor-x, .u-cursor-y {position: absolute;left: 0;top: 0;pointer-events: none;will-change: transform;}.u-hz .u-cursor-x, .u-vt .u-cursor-y {height: 100%;border-right: 1px dashed #607D8B;}.u-hz .u-cursor-y, .u-vt .u-cursor-x {width: 100%;border-bottom: 1px dashed #607D8B;}.u-cursor-pt {position: absolute;top: 0;left: 0;border-radius: 50%;border: 0 solid;pointer-events: none;will-change: transform;/*this has to be !important since we set inline "background" shorthand */background-clip: padding-box !important;}.u-axis.u-off, .u-select.u-off, .u-cursor-x.u-off, .u-cursor-y.u-off, .u-cursor-pt.u-off {display: none;}';var xs,gt,ps,pl=Object.is,Po=0,ys=[],ur=[],je=fe,ds=je.__r,ms=je.diffed,hs=je.__c,gs=je.unmount;function fr(e){var t=xs++;je.__h&&je.__h(gt,t,Po||e),Po=0;var n=gt.__H||(gt.__H={__:[],__h:[]});return n.__[t]||(n.__[t]={})}function re(e){return Po=1,ju(ks,e)}function ju(e,t,n){var o,r=fr(2);return r.t=e,r.__c||(r.__=[n?n(t):ks(void 0,t),function(l){var i=(r.__N||r.__)[0],a=r.t(i,l);pl(i,a)||(r.__N=[a,r.__[1]],r.__c.setState({}))}],r.__c=gt,gt.__f||(gt.__f=!0,gt.shouldComponentUpdate=(o=gt.shouldComponentUpdate,function(l,i,a){var u=this.__H;if(!u)return!0;var p=!1,m=this.props!=l;if(u.__.some(function(_){_.__N&&(p=!0,pl(_.__[0],_.__N[0])||(m=!0))}),o){var b=o.call(this,l,i,a);return p?b||m:b}return!p||m}))),r.__}function Te(e,t){var n=fr(3);!je.__s&&ml(n.__H,t)&&(n.__P=!0,n.__=e,n.u=t,gt.__H.__h.push(n))}function Eo(e,t){var n=fr(4);!je.__s&&ml(n.__H,t)&&(n.__P=!1,n.__=e,n.u=t,gt.__h.push(n))}function Ct(e){return Po=5,ut(function(){return{current:e}},[])}function ut(e,t){var n=fr(7);return ml(n.__H,t)&&(n.__=e(),n.__H=t),n.__}function vs(e,t){return Po=8,ut(function(){return e},t)}function ws(e){for(var t,n=[],o=function(){try{Co(t)}catch(r){e?je.__e(r,{__:(t=t.__P)&&t.__v}):(t.__c=function(){throw r},n.push(t))}};t=ur.shift();)o();ur=n}function Ku(){var e;do for(ws(1);e=ys.shift();){var t=e.__H;if(e.__P&&t)try{t.__h.some(Co),t.__h.some(dl),t.__h=[]}catch(n){t.__h=[],je.__e(n,e.__v)}}while(ur.length)}je.__k=ws,je.__r=function(e){ds&&ds(e);var t=e.__c,n=t.__H;n&&(gt==t?t.__h=[]:(n.__h.some(Co),n.__h.some(dl)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),gt=t,xs=0},je.diffed=function(e){ms&&ms(e);var t=e.__c;t&&t.__H&&(t.__H.__h.length&&_s(ys.push(t)),t.__H.__.some(function(n){n.u&&(n.__H=n.u)})),gt=null},je.__c=function(e,t){t.some(function(n){try{n.__h.some(Co),n.__h=n.__h.filter(function(o){return!o.__||dl(o)})}catch(o){n.__h=[function(){throw o}]}}),hs&&hs(e,t)},je.unmount=function(e){gs&&gs(e);var t,n,o=e.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=e.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,_s(ur.push(r))}else Co(r)}catch(l){t=l}}),o.__H=void 0,t&&je.__e(t,o.__v))};var bs=typeof requestAnimationFrame=="function";function Yu(e){var t=function(){clearTimeout(n),bs&&cancelAnimationFrame(o),setTimeout(e)},n=setTimeout(t,35),o=bs&&requestAnimationFrame(t)}function _s(e){e!=1&&ps==je.requestAnimationFrame||((ps=je.requestAnimationFrame)||Yu)(Ku)}function Co(e){var t=e.__c;typeof t=="function"&&(e.__c=void 0,t())}function dl(e){e.__c=e.__()}function ml(e,t){return!e||e.length!=t.length||t.some(function(n,o){return!pl(n,e[o])})}function ks(e,t){return typeof t=="function"?t(e):t}var hl=["#1a6fd4","#0d9373","#8b50d4","#0c93b5","#6b8a12","#5d6b82","#a8700a","#cf4aa0"],qu=["#6fb1ff","#43d0a8","#c09bff","#55d3f0","#b0d157","#aab6ca","#e0b457","#f78fd0"],on=hl.length,to=(e,t)=>(t?qu:hl)[e%hl.length],pr=new Map;function Ss(e,t){for(let r of e)pr.has(r)||pr.set(r,pr.size%on);let n=t.map(r=>pr.get(r)??0),o=new Set(n);return n.map((r,l)=>{if(n.indexOf(r)===l)return r;let i=r;for(;o.has(i)&&o.size<on;)i=(i+1)%on;return o.add(i),i})}var Ke=e=>getComputedStyle(document.documentElement).getPropertyValue(`--${e}`);function Ts(e){let{port1:t,port2:n}=new MessageChannel;return t.onmessage=o=>{let{type:r,id:l,isReply:i}=JSON.parse(o.data);i||(t.postMessage(JSON.stringify({type:r,id:l,payload:null,error:null,isReply:!0})),r==="experimental.DataReloaded"&&e())},parent.postMessage("experimental.bootstrap",location.origin,[n]),()=>t.close()}function Ms(){let e=parent.document.body.classList.contains("dark-mode");return document.documentElement.classList.toggle("dark",e),e}function Cs(){let[e,t]=re(Ms);return Te(()=>{let n=new MutationObserver(()=>t(Ms()));return n.observe(parent.document.body,{attributeFilter:["class"]}),()=>n.disconnect()},[]),e}var gl=new Map,bl=new Set;function Kt(e,t){t?gl.set(e,t):gl.delete(e);for(let n of bl)n()}function Ps(){let[,e]=re(0);Te(()=>{let n=()=>e(o=>o+1);return bl.add(n),n(),()=>{bl.delete(n)}},[]);let t=[...gl.values()];return{busy:t.includes("busy"),error:t.find(n=>n!=="busy")?.message}}function rn(e,t){let n=new URLSearchParams;for(let[o,r]of Object.entries(t))for(let l of[r??[]].flat())n.append(o,String(l));return`./${e}?${n}`}async function Tn(e,t){let n=await fetch(e,{signal:t}).catch(()=>{throw new Error("TensorBoard does not answer. Is it still running?")});if(n.ok)return n.json();let o=(await n.text()).slice(0,300);throw new Error(`TensorBoard answered ${n.status}: ${o}`)}var Ju=200,_l=new Set;function Es(){for(let e of _l)e()}function Ro(e,t){let n=Ct(new Map),[o,r]=re(new Map),[l,i]=re(0),a=t.map(([p,m])=>({run:p,address:rn(e,{run:p.name,...m})})),u=JSON.stringify([l,a]);return Te(()=>{let p=new AbortController,{signal:m}=p,b=()=>i(g=>g+1);for(let g of n.current.keys())a.some(({run:y})=>y.name===g)||n.current.delete(g);async function _(g,y){let w=n.current.get(g.name),S=w?.address===y;if(!(S&&w.stamp===g.stamp&&w.final))for(let T of S?[!0]:[!1,!0]){let k=await Tn(y+(T?"&thorough=1":""),m);if(m.aborted)return;let C=T||!k.coarse;if(n.current.set(g.name,{address:y,stamp:g.stamp,reply:k,final:C}),r(new Map([...n.current].map(([M,D])=>[M,D.reply]))),C)return;await new Promise(M=>setTimeout(M,Ju))}}return Kt(p,"busy"),Promise.all(a.map(({run:g,address:y})=>_(g,y))).then(()=>Kt(p),g=>{m.aborted||(Kt(p,g),_l.add(b))}),()=>{p.abort(),_l.delete(b),Kt(p)}},[u]),o}function no(e,t,n){let o=Ro(e,n?[[t,n]]:[]).get(t.name);return n?o:void 0}function Rs(){let[e,t]=re(),n=ut(()=>{let o={},r;return async()=>{r?.abort(),r=new AbortController;let{signal:l}=r;Kt(o,"busy");try{let i=await Tn(rn("runs",{reload:1}),l);for(;i.loading;i=await Tn(rn("runs",{}),l))t(i);t(i),Kt(o,i.error?new Error(i.error):void 0),Es()}catch(i){l.aborted||Kt(o,i)}}},[]);return Te(()=>(n(),Ts(n)),[n]),[e,n]}var dr="p.numerics.",Zu=/^-?\d{1,15}$/;function Ls(){let e=new URLSearchParams(parent.location.hash.slice(1)),t=a=>e.get(dr+a)??void 0,n=(a="")=>Zu.test(a)?Number(a):void 0,[o,r]=(t("zoom")??"").split(":").map(a=>n(a)),i=o!==void 0&&r!==void 0&&o<=r?[o,r]:void 0;return{run:t("run"),compare:t("compare")?.split(`
`),step:n(t("step")),restart:n(t("restart")),zoom:t("zoom")==="all"?"all":i,tensor:t("tensor")}}function Qu(e){let t={...e,compare:e.compare?.join(`
`),zoom:[e.zoom].flat().join(":")},n=Object.entries(t).filter(([,l])=>l!==void 0&&l!=="").map(([l,i])=>`${dr}${l}=${encodeURIComponent(String(i))}`),o=new URL(parent.location.href),r=o.hash.slice(1).split("&");o.hash=[...r.filter(l=>!l.startsWith(dr)),...n].join("&"),parent.history.replaceState(parent.history.state,"",o)}function As(){let[e,t]=re(Ls);return Te(()=>{let n=setTimeout(()=>Qu(e),100);return()=>clearTimeout(n)},[e]),Te(()=>{let n=()=>parent.location.hash.includes(dr)&&t(Ls());return parent.addEventListener("hashchange",n),()=>parent.removeEventListener("hashchange",n)},[]),[e,vs(n=>t(o=>({...o,...n})),[])]}var Lo=["NaN","+Inf","\u2212Inf"];function Ce(e,t=4){if(e==null)return"\u2013";let n=Math.abs(e);if(n!==0&&(n>=1e6||n<.001))return xl(e,Math.min(t,3));let o=n>=10**t?Math.round(e):Number(e.toPrecision(t));return String(o).replace("-","\u2212")}var xl=(e,t=3)=>e.toExponential(t-1).replace(/\.?0*e\+?/,"e").replaceAll("-","\u2212"),tt=e=>`${e}px`,Ye=e=>e.toLocaleString("en-US"),Cn=(e,t)=>`${Ye(e)} ${t}${e===1?"":"s"}`;function yl(e){return e>0&&e<.001?"<0.1%":e<1&&e>.999?">99.9%":`${Number((100*e).toFixed(1))}%`}var ln=(e,t)=>e===t?`Step ${e}`:`Steps ${e} to ${t}`;function Ao(e,t=!1){return e.map((o,r)=>o&&`${t&&o===1?"":`${Ye(o)} `}${Lo[r]}`).filter(Boolean).join(", ")}function sn(e){return e.phase??"other"}function ft(e,t){let n=e.role==="backflow"?`\u2202 ${e.name}`:e.name;return t?`${n} \xB7 replica ${e.replica}`:n}function an(e){try{let t=new RegExp(e,"i");return{test:n=>t.test(n),valid:!0}}catch{return{test:t=>t.toLowerCase().includes(e.toLowerCase()),valid:!1}}}var Xu=Symbol.for("pv"),ef=0;function f(e,t,n,o,r,l){t||(t={});var i,a,u=t;if("ref"in u&&typeof e!="function")for(a in u={},t)a=="ref"?i=t[a]:u[a]=t[a];var p={type:e,props:u,key:n,ref:i,__k:null,__:null,__b:0,__e:null,__c:null,constructor:Xu,__v:--ef,__i:-1,__u:0};return(r||l)&&(p.__source=r,p.__self=l),fe.vnode&&fe.vnode(p),p}var Ds=e=>Ye(Math.round(e/1e6));function $s({loading:e,retry:t}){let{busy:n,error:o}=Ps();return f("div",{class:"activity","aria-busy":n,children:[o&&f("p",{class:"notice error",role:"alert",children:[f("span",{children:o}),f("button",{type:"button",class:"button",onClick:t,children:"Try again"})]}),e&&!o&&f("p",{class:"notice",role:"status",children:[f("span",{children:["Reading the logs",e.total>=1e6&&`: ${Ds(e.done)} of ${Ds(e.total)} MB`]}),e.total?f("progress",{value:e.done,max:e.total}):f("progress",{})]})]})}function mr(e){return f("fieldset",{class:"toggle","aria-label":e.label,children:e.options.map((t,n)=>f("button",{type:"button","aria-pressed":n===e.chosen,onClick:()=>e.onChoose(n),children:t},t))})}function oo(e){let{valid:t}=an(e.text);return f("input",{type:"search","aria-label":e.label,placeholder:"Filter (regex)",title:t?void 0:"Not a regular expression, so it is matched as plain text","aria-invalid":!t,spellcheck:!1,value:e.text,onInput:n=>e.onChange(n.currentTarget.value)})}function cn(e){return e.options.length<2?f("span",{class:"subject",children:e.options.at(0)?.[1]}):f("select",{"aria-label":e.label,value:e.chosen,onChange:t=>e.onChoose(t.currentTarget.value),children:e.options.map(([t,n])=>f("option",{value:t,children:n},t))})}var Os={failed:["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z","M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],warning:["M8 .3L16 15H0z","M8 6v3.5m0 2.8v.1"],healthy:["M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z","M4.7 8.3l2.3 2.3 4.3-4.8"]};function Do({status:e}){return f("svg",{class:`icon ${e}`,viewBox:"0 0 16 16",role:"img","aria-label":e,children:[f("path",{d:Os[e][0]}),f("path",{d:Os[e][1]})]})}async function tf(e){try{return await navigator.clipboard.writeText(e),!0}catch{let t=o=>{o.clipboardData?.setData("text/plain",e),o.preventDefault()};addEventListener("copy",t);let n=document.execCommand("copy");return removeEventListener("copy",t),n}}function $o({label:e,text:t}){let[n,o]=re();async function r(){o(await tf(t())?"Copied":"Not copied"),setTimeout(()=>o(void 0),1500)}return f("button",{type:"button",class:"button copy",onClick:r,children:[f("span",{style:{visibility:n&&"hidden"},children:e}),f("span",{"aria-live":"polite",children:n})]})}var nf={"With Keras":`import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback("logs/run")])`,"In a custom loop":`import tb_nan_plugin

with tb_nan_plugin.Monitor("logs/run", model, optimizer) as monitor:
    @monitor.function  # in place of @tf.function
    def train_step(x, y): ...

    for x, y in data:
        train_step(x, y)`,"For single tensors, like tf.summary.scalar":`from tb_nan_plugin import summary

summary.logits("logits", logits, step)
summary.tensor("loss", loss, step, phase="loss")
summary.gradients("gradients", gradients, clipped, step)`};function zs(){return f("section",{class:"empty",children:[f("h2",{children:"Nothing has been recorded here yet"}),f("p",{children:"This tab says when, where and why a run went NaN. Add one of these to your training script, point it at this log folder, and press TensorBoard's reload button."}),Object.entries(nf).map(([e,t])=>f("div",{class:"card",children:[f("header",{children:[f("h3",{children:e}),f($o,{label:"Copy",text:()=>t})]}),f("pre",{children:t})]},e)),f("p",{children:"Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch."})]})}var of={step:void 0,restart:void 0,zoom:void 0,tensor:void 0};function Ns({runs:e,shown:t,slots:n,dark:o,go:r}){let[l,i]=re(""),[a,u]=re(),p=rf(e),m=Ct(null),{test:b}=an(l),_=e.filter(D=>b(D.name)),g=e.filter(D=>D.status==="failed").length,y=t.map(D=>D.name),[w,...S]=y,T=_.find(D=>D.name===w)??_.at(0);Te(()=>{m.current?.querySelector("[aria-current=true]")?.scrollIntoView({block:"nearest"})},[w]);function k(D){let R=y.filter(L=>L!==D);S.includes(D)?r({run:D,compare:R,step:void 0,restart:void 0}):D!==w&&r({run:D,...of})}function C(D){let R=S.filter(L=>L!==D);r({compare:S.includes(D)?R:[...S,D]})}function M(D){let R={ArrowDown:1,ArrowUp:-1}[D.key];if(!R)return;let L=D.target instanceof HTMLInputElement?"input:enabled":"button",z=[...m.current?.querySelectorAll(L)??[]];z[z.indexOf(D.target)+R]?.focus(),D.preventDefault()}return f("nav",{class:"runs","aria-label":"Runs",children:[f("header",{children:[f("h2",{children:"Runs"}),f("span",{class:"muted",children:g?`${Ye(g)} of ${Ye(e.length)} failed`:`none of ${Ye(e.length)} failed`})]}),f(oo,{label:"Filter runs",text:l,onChange:i}),f("ul",{ref:m,onKeyDown:M,children:_.map(D=>{let{name:R}=D,L=y.indexOf(R),z=D===T||R===a?0:-1;return f("li",{class:R===w?"current":"",onFocusIn:()=>u(R),children:[f("button",{type:"button","aria-current":R===w,title:R,tabIndex:z,onClick:()=>k(R),children:[f(Do,{status:D.status}),f("span",{class:"name",children:lf(p.get(R))}),f("span",{class:`step ${D.status}`,children:D.step})]}),f("input",{type:"checkbox","aria-label":`Overlay ${R}`,title:L?`Overlay on the charts, up to ${on} runs`:void 0,tabIndex:z,style:L<0?void 0:{"--run":to(n[L],o)},checked:L>=0,disabled:L===0||L<0&&(!w||y.length>=on),onChange:()=>C(R)})]},R)})}),!_.length&&f("p",{class:"muted",children:"No run matches."})]})}function rf(e){let t=e.filter(({name:o})=>!o.endsWith("/numerics")),n=new Set(t.flatMap(({name:o})=>[o,o.replace(/\/[^/]*$/,"")]));return new Map(e.map(({name:o})=>{let r=o.replace(/\/numerics$/,"");return[o,n.has(r)?o:r]}))}var lf=(e="")=>e.split(/(?<=[/_])/).map(t=>[t,f("wbr",{})]);function Pn({verdict:{failure:e},tensors:t}){return t.find(n=>n.name===e?.tensor&&n.phase===e.phase&&n.replica===e.replica)}function vl(e,t,n){let{tensors:o,verdict:r}=e,l=Pn(e),i=r.failure?.replica??0,a=new Set(r.warnings.map(w=>w.tensor)),u=w=>8*+(w===l)+4*+a.has(w.name)+2*+(w.role!=="attention"&&w.group!=="batch_gradients")+ +(w.replica===i),p=w=>[...w].sort((S,T)=>u(T)-u(S)),m=w=>{let S=o.filter(w),T=S.filter(k=>k===l||!k.traits.includes("epoch"));return p(T.length?T:S).slice(0,6)},b=(w,S)=>w.find(T=>T.id===S)??p(w).at(0),_=o.filter(w=>w.role==="logits"||w.role==="attention"),g=o.filter(w=>w.phase==="gradient"&&w.role==="total"),y=b(g,t.gradients);return{losses:m(w=>w.phase==="loss"),allLogits:_,logits:b(_,t.logits),allGradients:g,gradients:y,clipped:o.find(w=>w.id===y?.clipped),thresholds:m(w=>w.role==="threshold"&&w.group===y?.group&&w.replica===y.replica),accuracy:m(w=>w.role==="accuracy"),lossScale:m(w=>w.role==="loss_scale"),opened:o.find(w=>w.id===n)}}function hr({allLogits:e,allGradients:t,...n}){return[...new Set(Object.values(n).flatMap(o=>[o??[]].flat().map(r=>r.id)))]}function Hs(e,t,n){let o=n!=="value"&&(t.phase==="activation"||t.phase==="input");return e.filter(r=>r.id===t.id).map(r=>{let{first:l,last:i,restart:a,nan:u,posinf:p,neginf:m}=r,b=l.map((S,T)=>u[T]+p[T]+(o?0:m[T])>0),_=l.map((S,T)=>u[T]+p[T]||b[T]?Ao([u[T],p[T],m[T]],!0):""),g=S=>S.map((T,k)=>b[k]&&!T?null:T),[y,w]=n==="norm"?[g(r.norm_low),g(r.norm)]:n==="gap"?[g(r.gap),g(r.gap)]:[r.min,r.max];return{first:l,last:i,restart:a,alone:b,bad:_,high:w,low:y.map((S,T)=>S??w[T])}})}function Fs({low:e,high:t},n){if(t[n]===null)return"";let[o,r]=[Ce(e[n]),Ce(t[n])];return o===r?r:`${o} to ${r}`}function ro({first:e,last:t},n){let o={bin:-1,away:1/0};for(let r=0;r<e.length;r++){let l=Math.max(e[r]-n,n-t[r],0);l<o.away&&(o={bin:r,away:l})}return o}function sf(e,{x:t},n){let o=[[]];return e.high.forEach((r,l)=>{if((r===null||e.alone[l])&&o.push([]),r===null)return;let i=t((e.first[l]+e.last[l])/2);o[o.length-1].push([i,n(e.low[l]??r),n(r)]),e.alone[l]&&o.push([])}),o.filter(r=>r.length)}function Ws(e,t,n){let{pen:o,height:r}=e;o.save(),o.strokeStyle=o.fillStyle=t.colour,o.lineJoin="round",o.lineWidth=t.shape?1:1.4;for(let l of t.traces){let a=e.x(l.last.at(-1)??0)-e.x(l.first[0])>12*(l.first.length-1);for(let u of sf(l,e,n)){let p=u.length===1;if(t.shape==="stems"){o.globalAlpha=.3;for(let[m,,b]of u)o.fillRect(m-.5,b,1,r-b)}else p?(o.globalAlpha=.6,o.fillRect(u[0][0]-.7,u[0][2],1.4,u[0][1]-u[0][2])):af(o,u,t);if(o.globalAlpha=1,p||a||t.shape==="stems"){o.beginPath();for(let[m,...b]of u)for(let _ of b)o.moveTo(m,_),o.arc(m,_,2.2,0,2*Math.PI);o.fill()}}}o.restore()}function af(e,t,n){let[o,r,l]=[new Path2D,new Path2D,new Path2D];for(let[i,a,u]of t)o.lineTo(i,a),r.lineTo(i,u),l.lineTo(i,u);for(let[i,a]of[...t].reverse())l.lineTo(i,a);e.globalAlpha=n.shape==="band"?.14:.4,e.fill(l),e.globalAlpha=n.shape==="band"?.65:1,e.setLineDash(n.dash??[]),t.some(([,i,a])=>i!==a)&&(e.lineWidth=1,e.stroke(o)),e.stroke(r)}function kl({x:e},t,n){let o=[];return t.first.forEach((r,l)=>{let[i,a]=[e(r-.5),e(t.last[l]+.5)],u=Math.max(0,n-(a-i))/2,p=o.at(-1);p&&i-u<=p[1]+.5?p[1]=Math.max(p[1],a+u):o.push([i-u,a+u])}),o}function wl({pen:e,x:t,height:n},o,r,l=[]){e.strokeStyle=Ke(r),e.lineWidth=1,e.setLineDash(l),e.beginPath(),e.moveTo(Math.floor(t(o))+.5,0),e.lineTo(Math.floor(t(o))+.5,n),e.stroke(),e.setLineDash([])}function Is(e,{main:t}){e.pen.fillStyle=Ke("bad-wash");for(let[n,o]of t.trouble?kl(e,t.trouble.failing,2):[])e.pen.fillRect(n,0,o-n,e.height)}function gr(e,{main:t,step:n},{failure:o=!0}={}){let{pen:r,x:l,height:i}=e,{verdict:a,attempts:u}=t.overview,p=(m,b,_)=>{r.fillStyle=Ke(m),r.beginPath();for(let[g,y]of _)r.lineTo(b+g,i+y);r.fill()};for(let[m]of u.slice(1))wl(e,m,"muted",[5,4]);t.trouble?.skipped.first.forEach((m,b)=>{let _=(m+(t.trouble?.skipped.last[b]??m))/2;p("skip",l(_),cf)});for(let m of a.warnings)p("warn-mark",l(m.step),uf);a.failure&&o&&wl(e,a.failure.step,"bad"),n!==a.failure?.step&&wl(e,n,"text",[1,2])}var cf=[[0,-4],[4,0],[0,4],[-4,0]],uf=[[0,-5],[5,4],[-5,4]];function Oo({main:e},{step:t,reach:n}){let{verdict:o,attempts:r}=e.overview,l=[...o.failure?[{step:o.failure.step,text:"First failure"}]:[],...o.warnings.map(u=>({step:u.step,text:"Warning"})),...r.slice(1).map(([u])=>({step:u,text:"Restart"}))].filter(u=>Math.abs(u.step-t)<=n),i=e.trouble?.skipped,a=i&&ro(i,t);return i&&a&&a.away<=n&&l.push({step:i.first[a.bin],text:"Update skipped"}),l}var ff="uplot",pf="u-hz",df="u-vt",mf="u-title",hf="u-wrap",gf="u-under",bf="u-over",_f="u-axis",Ln="u-off",xf="u-select",yf="u-cursor-x",vf="u-cursor-y",wf="u-cursor-pt",kf="u-legend",Sf="u-live",Mf="u-inline",Tf="u-series",Cf="u-marker",Vs="u-label",Pf="u-value",No="width",Ho="height";var Gs="bottom",lo="left",Sl="right",Il="#000",Us=Il+"0",Ml="mousemove",Bs="mousedown",Tl="mouseup",js="mouseenter",Ks="mouseleave",Ys="dblclick",Ef="resize",Rf="scroll",qs="change",vr="dppxchange",Vl="--",po=typeof window<"u",Ll=po?document:null,so=po?window:null,Lf=po?navigator:null,pe,br;function Al(){let e=devicePixelRatio;pe!=e&&(pe=e,br&&$l(qs,br,Al),br=matchMedia(`(min-resolution: ${pe-.001}dppx) and (max-resolution: ${pe+.001}dppx)`),An(qs,br,Al),so.dispatchEvent(new CustomEvent(vr)))}function bt(e,t){if(t!=null){let n=e.classList;!n.contains(t)&&n.add(t)}}function Dl(e,t){let n=e.classList;n.contains(t)&&n.remove(t)}function ke(e,t,n){e.style[t]=n+"px"}function $t(e,t,n,o){let r=Ll.createElement(e);return t!=null&&bt(r,t),n?.insertBefore(r,o),r}function Pt(e,t){return $t("div",e,t)}var Js=new WeakMap;function Gt(e,t,n,o,r){let l="translate("+t+"px,"+n+"px)",i=Js.get(e);l!=i&&(e.style.transform=l,Js.set(e,l),t<0||n<0||t>o||n>r?bt(e,Ln):Dl(e,Ln))}var Zs=new WeakMap;function Qs(e,t,n){let o=t+n,r=Zs.get(e);o!=r&&(Zs.set(e,o),e.style.background=t,e.style.borderColor=n)}var Xs=new WeakMap;function ea(e,t,n,o){let r=t+""+n,l=Xs.get(e);r!=l&&(Xs.set(e,r),e.style.height=n+"px",e.style.width=t+"px",e.style.marginLeft=o?-t/2+"px":0,e.style.marginTop=o?-n/2+"px":0)}var Gl={passive:!0},Af={...Gl,capture:!0};function An(e,t,n,o){t.addEventListener(e,n,o?Af:Gl)}function $l(e,t,n,o){t.removeEventListener(e,n,Gl)}po&&Al();function Ot(e,t,n,o){let r;n=n||0,o=o||t.length-1;let l=o<=2147483647;for(;o-n>1;)r=l?n+o>>1:_t((n+o)/2),t[r]<e?n=r:o=r;return e-t[n]<=t[o]-e?n:o}function Pa(e){return(n,o,r)=>{let l=-1,i=-1;for(let a=o;a<=r;a++)if(e(n[a])){l=a;break}for(let a=r;a>=o;a--)if(e(n[a])){i=a;break}return[l,i]}}var Ea=e=>e!=null,Ra=e=>e!=null&&e>0,Sr=Pa(Ea),Df=Pa(Ra);function $f(e,t,n,o=0,r=!1){let l=r?Df:Sr,i=r?Ra:Ea;[t,n]=l(e,t,n);let a=e[t],u=e[t];if(t>-1)if(o==1)a=e[t],u=e[n];else if(o==-1)a=e[n],u=e[t];else for(let p=t;p<=n;p++){let m=e[p];i(m)&&(m<a?a=m:m>u&&(u=m))}return[a??ge,u??-ge]}function Mr(e,t,n,o){let r=oa(e),l=oa(t);e==t&&(r==-1?(e*=n,t/=n):(e/=n,t*=n));let i=n==10?Yt:La,a=r==1?_t:Et,u=l==1?Et:_t,p=a(i(Fe(e))),m=u(i(Fe(t))),b=ao(n,p),_=ao(n,m);return n==10&&(p<0&&(b=be(b,-p)),m<0&&(_=be(_,-m))),o||n==2?(e=b*r,t=_*l):(e=Oa(e,b),t=Tr(t,_)),[e,t]}function Ul(e,t,n,o){let r=Mr(e,t,n,o);return e==0&&(r[0]=0),t==0&&(r[1]=0),r}var Bl=.1,ta={mode:3,pad:Bl},Wo={pad:0,soft:null,mode:0},Of={min:Wo,max:Wo};function wr(e,t,n,o){return Cr(n)?na(e,t,n):(Wo.pad=n,Wo.soft=o?0:null,Wo.mode=o?3:0,na(e,t,Of))}function ae(e,t){return e??t}function zf(e,t,n){for(t=ae(t,0),n=ae(n,e.length-1);t<=n;){if(e[t]!=null)return!0;t++}return!1}function na(e,t,n){let o=n.min,r=n.max,l=ae(o.pad,0),i=ae(r.pad,0),a=ae(o.hard,-ge),u=ae(r.hard,ge),p=ae(o.soft,ge),m=ae(r.soft,-ge),b=ae(o.mode,0),_=ae(r.mode,0),g=t-e,y=Yt(g),w=it(Fe(e),Fe(t)),S=Yt(w),T=Fe(S-y);(g<1e-24||T>10)&&(g=0,(e==0||t==0)&&(g=1e-24,b==2&&p!=ge&&(l=0),_==2&&m!=-ge&&(i=0)));let k=g||w||1e3,C=Yt(k),M=ao(10,_t(C)),D=k*(g==0?e==0?.1:1:l),R=be(Oa(e-D,M/10),24),L=e>=p&&(b==1||b==3&&R<=p||b==2&&R>=p)?p:ge,z=it(a,R<L&&e>=L?L:zt(L,R)),Y=k*(g==0?t==0?.1:1:i),F=be(Tr(t+Y,M/10),24),P=t<=m&&(_==1||_==3&&F>=m||_==2&&F<=m)?m:-ge,V=zt(u,F>P&&t<=P?P:it(P,F));return z==V&&z==0&&(V=100),[z,V]}var Nf=new Intl.NumberFormat(po?Lf.language:"en-US"),jl=e=>Nf.format(e),xt=Math,yr=xt.PI,Fe=xt.abs,_t=xt.floor,He=xt.round,Et=xt.ceil,zt=xt.min,it=xt.max,ao=xt.pow,oa=xt.sign,Yt=xt.log10,La=xt.log2,Hf=(e,t=1)=>xt.sinh(e)*t,Cl=(e,t=1)=>xt.asinh(e/t),ge=1/0;function ra(e){return(Yt((e^e>>31)-(e>>31))|0)+1}function Ol(e,t,n){return zt(it(e,t),n)}function Aa(e){return typeof e=="function"}function le(e){return Aa(e)?e:()=>e}var Ff=()=>{},Da=e=>e,$a=(e,t)=>t,Wf=e=>null,la=e=>!0,ia=(e,t)=>e==t,If=/\.\d*?(?=9{6,}|0{6,})/gm,Dn=e=>{if(Na(e)||fn.has(e))return e;let t=`${e}`,n=t.match(If);if(n==null)return e;let o=n[0].length-1;if(t.indexOf("e-")!=-1){let[r,l]=t.split("e");return+`${Dn(r)}e${l}`}return be(e,o)};function En(e,t){return Dn(be(Dn(e/t))*t)}function Tr(e,t){return Dn(Et(Dn(e/t))*t)}function Oa(e,t){return Dn(_t(Dn(e/t))*t)}function be(e,t=0){if(Na(e))return e;let n=10**t,o=e*n*(1+Number.EPSILON);return He(o)/n}var fn=new Map;function za(e){return((""+e).split(".")[1]||"").length}function Vo(e,t,n,o){let r=[],l=o.map(za);for(let i=t;i<n;i++){let a=Fe(i),u=be(ao(e,i),a);for(let p=0;p<o.length;p++){let m=e==10?+`${o[p]}e${i}`:o[p]*u,b=(i>=0?0:a)+(i>=l[p]?0:l[p]),_=e==10?m:be(m,b);r.push(_),fn.set(_,b)}}return r}var Io={},Kl=[],co=[null,null],un=Array.isArray,Na=Number.isInteger,Vf=e=>e===void 0;function sa(e){return typeof e=="string"}function Cr(e){let t=!1;if(e!=null){let n=e.constructor;t=n==null||n==Object}return t}function Gf(e){return e!=null&&typeof e=="object"}var Uf=Object.getPrototypeOf(Uint8Array),Ha="__proto__";function uo(e,t=Cr){let n;if(un(e)){let o=e.find(r=>r!=null);if(un(o)||t(o)){n=Array(e.length);for(let r=0;r<e.length;r++)n[r]=uo(e[r],t)}else n=e.slice()}else if(e instanceof Uf)n=e.slice();else if(t(e)){n={};for(let o in e)o!=Ha&&(n[o]=uo(e[o],t))}else n=e;return n}function Ae(e){let t=arguments;for(let n=1;n<t.length;n++){let o=t[n];for(let r in o)r!=Ha&&(Cr(e[r])?Ae(e[r],uo(o[r])):e[r]=uo(o[r]))}return e}var Bf=0,jf=1,Kf=2;function Yf(e,t,n){for(let o=0,r,l=-1;o<t.length;o++){let i=t[o];if(i>l){for(r=i-1;r>=0&&e[r]==null;)e[r--]=null;for(r=i+1;r<n&&e[r]==null;)e[l=r++]=null}}}function qf(e,t){if(Qf(e)){let i=e[0].slice();for(let a=1;a<e.length;a++)i.push(...e[a].slice(1));return Xf(i[0])||(i=Zf(i)),i}let n=new Set;for(let i=0;i<e.length;i++){let u=e[i][0],p=u.length;for(let m=0;m<p;m++)n.add(u[m])}let o=[Array.from(n).sort((i,a)=>i-a)],r=o[0].length,l=new Map;for(let i=0;i<r;i++)l.set(o[0][i],i);for(let i=0;i<e.length;i++){let a=e[i],u=a[0];for(let p=1;p<a.length;p++){let m=a[p],b=Array(r).fill(void 0),_=t?t[i][p]:jf,g=[];for(let y=0;y<m.length;y++){let w=m[y],S=l.get(u[y]);w===null?_!=Bf&&(b[S]=w,_==Kf&&g.push(S)):b[S]=w}Yf(b,g,r),o.push(b)}}return o}var Jf=typeof queueMicrotask>"u"?e=>Promise.resolve().then(e):queueMicrotask;function Zf(e){let t=e[0],n=t.length,o=Array(n);for(let l=0;l<o.length;l++)o[l]=l;o.sort((l,i)=>t[l]-t[i]);let r=[];for(let l=0;l<e.length;l++){let i=e[l],a=Array(n);for(let u=0;u<n;u++)a[u]=i[o[u]];r.push(a)}return r}function Qf(e){let t=e[0][0],n=t.length;for(let o=1;o<e.length;o++){let r=e[o][0];if(r.length!=n)return!1;if(r!=t){for(let l=0;l<n;l++)if(r[l]!=t[l])return!1}}return!0}function Xf(e,t=100){let n=e.length;if(n<=1)return!0;let o=0,r=n-1;for(;o<=r&&e[o]==null;)o++;for(;r>=o&&e[r]==null;)r--;if(r<=o)return!0;let l=it(1,_t((r-o+1)/t));for(let i=e[o],a=o+l;a<=r;a+=l){let u=e[a];if(u!=null){if(u<=i)return!1;i=u}}return!0}var Fa=["January","February","March","April","May","June","July","August","September","October","November","December"],Wa=["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"];function Ia(e){return e.slice(0,3)}var ep=Wa.map(Ia),tp=Fa.map(Ia),np={MMMM:Fa,MMM:tp,WWWW:Wa,WWW:ep};function zo(e){return(e<10?"0":"")+e}function op(e){return(e<10?"00":e<100?"0":"")+e}var rp={YYYY:e=>e.getFullYear(),YY:e=>(e.getFullYear()+"").slice(2),MMMM:(e,t)=>t.MMMM[e.getMonth()],MMM:(e,t)=>t.MMM[e.getMonth()],MM:e=>zo(e.getMonth()+1),M:e=>e.getMonth()+1,DD:e=>zo(e.getDate()),D:e=>e.getDate(),WWWW:(e,t)=>t.WWWW[e.getDay()],WWW:(e,t)=>t.WWW[e.getDay()],HH:e=>zo(e.getHours()),H:e=>e.getHours(),h:e=>{let t=e.getHours();return t==0?12:t>12?t-12:t},AA:e=>e.getHours()>=12?"PM":"AM",aa:e=>e.getHours()>=12?"pm":"am",a:e=>e.getHours()>=12?"p":"a",mm:e=>zo(e.getMinutes()),m:e=>e.getMinutes(),ss:e=>zo(e.getSeconds()),s:e=>e.getSeconds(),fff:e=>op(e.getMilliseconds())};function Yl(e,t){t=t||np;let n=[],o=/\{([a-z]+)\}|[^{]+/gi,r;for(;r=o.exec(e);)n.push(r[0][0]=="{"?rp[r[1]]:r[0]);return l=>{let i="";for(let a=0;a<n.length;a++)i+=typeof n[a]=="string"?n[a]:n[a](l,t);return i}}var lp=new Intl.DateTimeFormat().resolvedOptions().timeZone;function ip(e,t){let n;return t=="UTC"||t=="Etc/UTC"?n=new Date(+e+e.getTimezoneOffset()*6e4):t==lp?n=e:(n=new Date(e.toLocaleString("en-US",{timeZone:t})),n.setMilliseconds(e.getMilliseconds())),n}var Va=e=>e%1==0,kr=[1,2,2.5,5],sp=Vo(10,-32,0,kr),Ga=Vo(10,0,32,kr),ap=Ga.filter(Va),Rn=sp.concat(Ga),ql=`
`,Ua="{YYYY}",aa=ql+Ua,Ba="{M}/{D}",Fo=ql+Ba,_r=Fo+"/{YY}",ja="{aa}",cp="{h}:{mm}",io=cp+ja,ca=ql+io,ua=":{ss}",de=null;function Ka(e){let t=e*1e3,n=t*60,o=n*60,r=o*24,l=r*30,i=r*365,u=(e==1?Vo(10,0,3,kr).filter(Va):Vo(10,-3,0,kr)).concat([t,t*5,t*10,t*15,t*30,n,n*5,n*10,n*15,n*30,o,o*2,o*3,o*4,o*6,o*8,o*12,r,r*2,r*3,r*4,r*5,r*6,r*7,r*8,r*9,r*10,r*15,l,l*2,l*3,l*4,l*6,i,i*2,i*5,i*10,i*25,i*50,i*100]),p=[[i,Ua,de,de,de,de,de,de,1],[r*28,"{MMM}",aa,de,de,de,de,de,1],[r,Ba,aa,de,de,de,de,de,1],[o,"{h}"+ja,_r,de,Fo,de,de,de,1],[n,io,_r,de,Fo,de,de,de,1],[t,ua,_r+" "+io,de,Fo+" "+io,de,ca,de,1],[e,ua+".{fff}",_r+" "+io,de,Fo+" "+io,de,ca,de,1]];function m(b){return(_,g,y,w,S,T)=>{let k=[],C=S>=i,M=S>=l&&S<i,D=b(y),R=be(D*e,3),L=Pl(D.getFullYear(),C?0:D.getMonth(),M||C?1:D.getDate()),z=be(L*e,3);if(M||C){let Y=M?S/l:0,F=C?S/i:0,P=R==z?R:be(Pl(L.getFullYear()+F,L.getMonth()+Y,1)*e,3),V=new Date(He(P/e)),O=V.getFullYear(),q=V.getMonth();for(let B=0;P<=w;B++){let ne=Pl(O+F*B,q+Y*B,1),j=ne-b(be(ne*e,3));P=be((+ne+j)*e,3),P<=w&&k.push(P)}}else{let Y=S>=r?r:S,F=_t(y)-_t(R),P=z+F+Tr(R-z,Y);k.push(P);let V=b(P),O=V.getHours()+V.getMinutes()/n+V.getSeconds()/o,q=S/o,B=_.axes[g]._space,ne=T/B;for(;P=be(P+S,e==1?0:3),!(P>w);)if(q>1){let j=_t(be(O+q,6))%24,ie=b(P).getHours()-j;ie>1&&(ie=-1),P-=ie*o,O=(O+q)%24;let ce=k[k.length-1];be((P-ce)/S,3)*ne>=.7&&k.push(P)}else k.push(P)}return k}}return[u,p,m]}var[up,fp,pp]=Ka(1),[dp,mp,hp]=Ka(.001);Vo(2,-53,53,[1]);function fa(e,t){return e.map(n=>n.map((o,r)=>r==0||r==8||o==null?o:t(r==1||n[8]==0?o:n[1]+o)))}function pa(e,t){return(n,o,r,l,i)=>{let a=t.find(y=>i>=y[0])||t[t.length-1],u,p,m,b,_,g;return o.map(y=>{let w=e(y),S=w.getFullYear(),T=w.getMonth(),k=w.getDate(),C=w.getHours(),M=w.getMinutes(),D=w.getSeconds(),R=S!=u&&a[2]||T!=p&&a[3]||k!=m&&a[4]||C!=b&&a[5]||M!=_&&a[6]||D!=g&&a[7]||a[1];return u=S,p=T,m=k,b=C,_=M,g=D,R(w)})}}function gp(e,t){let n=Yl(t);return(o,r,l,i,a)=>r.map(u=>n(e(u)))}function Pl(e,t,n){return new Date(e,t,n)}function da(e,t){return t(e)}var bp="{YYYY}-{MM}-{DD} {h}:{mm}{aa}";function ma(e,t){return(n,o,r,l)=>l==null?Vl:t(e(o))}function _p(e,t){let n=e.series[t];return n.width?n.stroke(e,t):n.points.width?n.points.stroke(e,t):null}function xp(e,t){return e.series[t].fill(e,t)}var yp={show:!0,live:!0,isolate:!1,mount:Ff,markers:{show:!0,width:2,stroke:_p,fill:xp,dash:"solid"},idx:null,idxs:null,values:[]};function vp(e,t){let n=e.cursor.points,o=Pt(),r=n.size(e,t);ke(o,No,r),ke(o,Ho,r);let l=r/-2;ke(o,"marginLeft",l),ke(o,"marginTop",l);let i=n.width(e,t,r);return i&&ke(o,"borderWidth",i),o}function wp(e,t){let n=e.series[t].points;return n._fill||n._stroke}function kp(e,t){let n=e.series[t].points;return n._stroke||n._fill}function Sp(e,t){return e.series[t].points.size}var El=[0,0];function Mp(e,t,n){return El[0]=t,El[1]=n,El}function xr(e,t,n,o=!0){return r=>{r.button==0&&(!o||r.target==t)&&n(r)}}function Rl(e,t,n,o=!0){return r=>{(!o||r.target==t)&&n(r)}}var Tp={show:!0,x:!0,y:!0,lock:!1,move:Mp,points:{one:!1,show:vp,size:Sp,width:0,stroke:kp,fill:wp},bind:{mousedown:xr,mouseup:xr,click:xr,dblclick:xr,mousemove:Rl,mouseleave:Rl,mouseenter:Rl},drag:{setScale:!0,x:!0,y:!1,dist:0,uni:null,click:(e,t)=>{t.stopPropagation(),t.stopImmediatePropagation()},_x:!1,_y:!1},focus:{dist:(e,t,n,o,r)=>o-r,prox:-1,bias:0},hover:{skip:[void 0],prox:null,bias:0},left:-10,top:-10,idx:null,dataIdx:null,idxs:null,event:null},Ya={show:!0,stroke:"rgba(0,0,0,0.07)",width:2},Jl=Ae({},Ya,{filter:$a}),qa=Ae({},Jl,{size:10}),Ja=Ae({},Ya,{show:!1}),Zl='12px system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"',Za="bold "+Zl,Qa=1.5,ha={show:!0,scale:"x",stroke:Il,space:50,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Za,side:2,grid:Jl,ticks:qa,border:Ja,font:Zl,lineGap:Qa,rotate:0},Cp="Value",Pp="Time",ga={show:!0,scale:"x",auto:!1,sorted:1,min:ge,max:-ge,idxs:[]};function Ep(e,t,n,o,r){return t.map(l=>l==null?"":jl(l))}function Rp(e,t,n,o,r,l,i){let a=[],u=fn.get(r)||0;n=i?n:be(Tr(n,r),u);for(let p=n;p<=o;p=be(p+r,u))a.push(Object.is(p,-0)?0:p);return a}function zl(e,t,n,o,r,l,i){let a=[],u=e.scales[e.axes[t].scale].log,p=u==10?Yt:La,m=_t(p(n));r=ao(u,m),u==10&&(r=Rn[Ot(r,Rn)]);let b=n,_=r*u;u==10&&(_=Rn[Ot(_,Rn)]);do a.push(b),b=b+r,u==10&&!fn.has(b)&&(b=be(b,fn.get(r))),b>=_&&(r=b,_=r*u,u==10&&(_=Rn[Ot(_,Rn)]));while(b<=o);return a}function Lp(e,t,n,o,r,l,i){let u=e.scales[e.axes[t].scale].asinh,p=o>u?zl(e,t,it(u,n),o,r):[u],m=o>=0&&n<=0?[0]:[];return(n<-u?zl(e,t,it(u,-o),-n,r):[u]).reverse().map(_=>-_).concat(m,p)}var Xa=/./,Ap=/[12357]/,Dp=/[125]/,ba=/1/,Nl=(e,t,n,o)=>e.map((r,l)=>t==4&&r==0||l%o==0&&n.test(r.toExponential()[r<0?1:0])?r:null);function $p(e,t,n,o,r){let l=e.axes[n],i=l.scale,a=e.scales[i],u=e.valToPos,p=l._space,m=u(10,i),b=u(9,i)-m>=p?Xa:u(7,i)-m>=p?Ap:u(5,i)-m>=p?Dp:ba;if(b==ba){let _=Fe(u(1,i)-m);if(_<p)return Nl(t.slice().reverse(),a.distr,b,Et(p/_)).reverse()}return Nl(t,a.distr,b,1)}function Op(e,t,n,o,r){let l=e.axes[n],i=l.scale,a=l._space,u=e.valToPos,p=Fe(u(1,i)-u(2,i));return p<a?Nl(t.slice().reverse(),3,Xa,Et(a/p)).reverse():t}function zp(e,t,n,o){return o==null?Vl:t==null?"":jl(t)}var _a={show:!0,scale:"y",stroke:Il,space:30,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Za,side:3,grid:Jl,ticks:qa,border:Ja,font:Zl,lineGap:Qa,rotate:0};function Np(e,t){let n=3+(e||1)*2;return be(n*t,3)}function Hp(e,t){let{scale:n,idxs:o}=e.series[0],r=e._data[0],l=e.valToPos(r[o[0]],n,!0),i=e.valToPos(r[o[1]],n,!0),a=Fe(i-l),u=e.series[t],p=a/(u.points.space*pe);return o[1]-o[0]<=p}var xa={scale:null,auto:!0,sorted:0,min:ge,max:-ge},ec=(e,t,n,o,r)=>r,ya={show:!0,auto:!0,sorted:0,gaps:ec,alpha:1,facets:[Ae({},xa,{scale:"x"}),Ae({},xa,{scale:"y"})]},va={scale:"y",auto:!0,sorted:0,show:!0,spanGaps:!1,gaps:ec,alpha:1,points:{show:Hp,filter:null},values:null,min:ge,max:-ge,idxs:[],path:null,clip:null};function Fp(e,t,n,o,r){return n/10}var tc={time:!0,auto:!0,distr:1,log:10,asinh:1,min:null,max:null,dir:1,ori:0},Wp=Ae({},tc,{time:!1,ori:1}),wa={};function nc(e,t){let n=wa[e];return n||(n={key:e,plots:[],sub(o){n.plots.push(o)},unsub(o){n.plots=n.plots.filter(r=>r!=o)},pub(o,r,l,i,a,u,p){for(let m=0;m<n.plots.length;m++)n.plots[m]!=r&&n.plots[m].pub(o,r,l,i,a,u,p)}},e!=null&&(wa[e]=n)),n}var fo=1,Hl=2;function $n(e,t,n){let o=e.mode,r=e.series[t],l=o==2?e._data[t]:e._data,i=e.scales,a=e.bbox,u=l[0],p=o==2?l[1]:l[t],m=o==2?i[r.facets[0].scale]:i[e.series[0].scale],b=o==2?i[r.facets[1].scale]:i[r.scale],_=a.left,g=a.top,y=a.width,w=a.height,S=e.valToPosH,T=e.valToPosV;return m.ori==0?n(r,u,p,m,b,S,T,_,g,y,w,Er,mo,Lr,rc,ic):n(r,u,p,m,b,T,S,g,_,w,y,Rr,ho,ei,lc,sc)}function Ql(e,t){let n=0,o=0,r=ae(e.bands,Kl);for(let l=0;l<r.length;l++){let i=r[l];i.series[0]==t?n=i.dir:i.series[1]==t&&(i.dir==1?o|=1:o|=2)}return[n,o==1?-1:o==2?1:o==3?2:0]}function Ip(e,t,n,o,r){let l=e.mode,i=e.series[t],a=l==2?i.facets[1].scale:i.scale,u=e.scales[a];return r==-1?u.min:r==1?u.max:u.distr==3?u.dir==1?u.min:u.max:0}function qt(e,t,n,o,r,l){return $n(e,t,(i,a,u,p,m,b,_,g,y,w,S)=>{let T=i.pxRound,k=p.dir*(p.ori==0?1:-1),C=p.ori==0?mo:ho,M,D;k==1?(M=n,D=o):(M=o,D=n);let R=T(b(a[M],p,w,g)),L=T(_(u[M],m,S,y)),z=T(b(a[D],p,w,g)),Y=T(_(l==1?m.max:m.min,m,S,y)),F=new Path2D(r);return C(F,z,Y),C(F,R,Y),C(F,R,L),F})}function Pr(e,t,n,o,r,l){let i=null;if(e.length>0){i=new Path2D;let a=t==0?Lr:ei,u=n;for(let b=0;b<e.length;b++){let _=e[b];if(_[1]>_[0]){let g=_[0]-u;g>0&&a(i,u,o,g,o+l),u=_[1]}}let p=n+r-u,m=10;p>0&&a(i,u,o-m/2,p,o+l+m)}return i}function Vp(e,t,n){let o=e[e.length-1];o&&o[0]==t?o[1]=n:e.push([t,n])}function Xl(e,t,n,o,r,l,i){let a=[],u=e.length;for(let p=r==1?n:o;p>=n&&p<=o;p+=r)if(t[p]===null){let b=p,_=p;if(r==1)for(;++p<=o&&t[p]===null;)_=p;else for(;--p>=n&&t[p]===null;)_=p;let g=l(e[b]),y=_==b?g:l(e[_]),w=b-r;g=i<=0&&w>=0&&w<u?l(e[w]):g;let T=_+r;y=i>=0&&T>=0&&T<u?l(e[T]):y,y>=g&&a.push([g,y])}return a}function ka(e){return e==0?Da:e==1?He:t=>En(t,e)}function oc(e){let t=e==0?Er:Rr,n=e==0?(r,l,i,a,u,p)=>{r.arcTo(l,i,a,u,p)}:(r,l,i,a,u,p)=>{r.arcTo(i,l,u,a,p)},o=e==0?(r,l,i,a,u)=>{r.rect(l,i,a,u)}:(r,l,i,a,u)=>{r.rect(i,l,u,a)};return(r,l,i,a,u,p=0,m=0)=>{p==0&&m==0?o(r,l,i,a,u):(p=zt(p,a/2,u/2),m=zt(m,a/2,u/2),t(r,l+p,i),n(r,l+a,i,l+a,i+u,p),n(r,l+a,i+u,l,i+u,m),n(r,l,i+u,l,i,m),n(r,l,i,l+a,i,p),r.closePath())}}var Er=(e,t,n)=>{e.moveTo(t,n)},Rr=(e,t,n)=>{e.moveTo(n,t)},mo=(e,t,n)=>{e.lineTo(t,n)},ho=(e,t,n)=>{e.lineTo(n,t)},Lr=oc(0),ei=oc(1),rc=(e,t,n,o,r,l)=>{e.arc(t,n,o,r,l)},lc=(e,t,n,o,r,l)=>{e.arc(n,t,o,r,l)},ic=(e,t,n,o,r,l,i)=>{e.bezierCurveTo(t,n,o,r,l,i)},sc=(e,t,n,o,r,l,i)=>{e.bezierCurveTo(n,t,r,o,i,l)};function ac(e){return(t,n,o,r,l)=>$n(t,n,(i,a,u,p,m,b,_,g,y,w,S)=>{let{pxRound:T,points:k}=i,C,M;p.ori==0?(C=Er,M=rc):(C=Rr,M=lc);let D=be(k.width*pe,3),R=(k.size-k.width)/2*pe,L=be(R*2,3),z=new Path2D,Y=new Path2D,{left:F,top:P,width:V,height:O}=t.bbox;Lr(Y,F-L,P-L,V+L*2,O+L*2);let q=B=>{if(u[B]!=null){let ne=T(b(a[B],p,w,g)),j=T(_(u[B],m,S,y));C(z,ne+R,j),M(z,ne,j,R,0,yr*2)}};if(l)l.forEach(q);else for(let B=o;B<=r;B++)q(B);return{stroke:D>0?z:null,fill:z,clip:Y,flags:fo|Hl}})}function cc(e){return(t,n,o,r,l,i)=>{o!=r&&(l!=o&&i!=o&&e(t,n,o),l!=r&&i!=r&&e(t,n,r),e(t,n,i))}}var Gp=cc(mo),Up=cc(ho);function uc(e){let t=ae(e?.alignGaps,0);return(n,o,r,l)=>$n(n,o,(i,a,u,p,m,b,_,g,y,w,S)=>{[r,l]=Sr(u,r,l);let T=i.pxRound,k=O=>T(b(O,p,w,g)),C=O=>T(_(O,m,S,y)),M,D;p.ori==0?(M=mo,D=Gp):(M=ho,D=Up);let R=p.dir*(p.ori==0?1:-1),L={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:fo},z=L.stroke,Y=!1;if(l-r>=w*4){let O=U=>n.posToVal(U,p.key,!0),q=null,B=null,ne,j,Je,_e=k(a[R==1?r:l]),ie=k(a[r]),ce=k(a[l]),X=O(R==1?ie+1:ce-1);for(let U=R==1?r:l;U>=r&&U<=l;U+=R){let Pe=a[U],Z=(R==1?Pe<X:Pe>X)?_e:k(Pe),ee=u[U];Z==_e?ee!=null?(j=ee,q==null?(M(z,Z,C(j)),ne=q=B=j):j<q?q=j:j>B&&(B=j)):ee===null&&(Y=!0):(q!=null&&D(z,_e,C(q),C(B),C(ne),C(j)),ee!=null?(j=ee,M(z,Z,C(j)),q=B=ne=j):(q=B=null,ee===null&&(Y=!0)),_e=Z,X=O(_e+R))}q!=null&&q!=B&&Je!=_e&&D(z,_e,C(q),C(B),C(ne),C(j))}else for(let O=R==1?r:l;O>=r&&O<=l;O+=R){let q=u[O];q===null?Y=!0:q!=null&&M(z,k(a[O]),C(q))}let[P,V]=Ql(n,o);if(i.fill!=null||P!=0){let O=L.fill=new Path2D(z),q=i.fillTo(n,o,i.min,i.max,P),B=C(q),ne=k(a[r]),j=k(a[l]);R==-1&&([j,ne]=[ne,j]),M(O,j,B),M(O,ne,B)}if(!i.spanGaps){let O=[];Y&&O.push(...Xl(a,u,r,l,R,k,t)),L.gaps=O=i.gaps(n,o,r,l,O),L.clip=Pr(O,p.ori,g,y,w,S)}return V!=0&&(L.band=V==2?[qt(n,o,r,l,z,-1),qt(n,o,r,l,z,1)]:qt(n,o,r,l,z,V)),L})}function Bp(e){let t=ae(e.align,1),n=ae(e.ascDesc,!1),o=ae(e.alignGaps,0),r=ae(e.extend,!1);return(l,i,a,u)=>$n(l,i,(p,m,b,_,g,y,w,S,T,k,C)=>{[a,u]=Sr(b,a,u);let M=p.pxRound,{left:D,width:R}=l.bbox,L=ie=>M(y(ie,_,k,S)),z=ie=>M(w(ie,g,C,T)),Y=_.ori==0?mo:ho,F={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:fo},P=F.stroke,V=_.dir*(_.ori==0?1:-1),O=z(b[V==1?a:u]),q=L(m[V==1?a:u]),B=q,ne=q;r&&t==-1&&(ne=D,Y(P,ne,O)),Y(P,q,O);for(let ie=V==1?a:u;ie>=a&&ie<=u;ie+=V){let ce=b[ie];if(ce==null)continue;let X=L(m[ie]),U=z(ce);t==1?Y(P,X,O):Y(P,B,U),Y(P,X,U),O=U,B=X}let j=B;r&&t==1&&(j=D+R,Y(P,j,O));let[Je,_e]=Ql(l,i);if(p.fill!=null||Je!=0){let ie=F.fill=new Path2D(P),ce=p.fillTo(l,i,p.min,p.max,Je),X=z(ce);Y(ie,j,X),Y(ie,ne,X)}if(!p.spanGaps){let ie=[];ie.push(...Xl(m,b,a,u,V,L,o));let ce=p.width*pe/2,X=n||t==1?ce:-ce,U=n||t==-1?-ce:ce;ie.forEach(Pe=>{Pe[0]+=X,Pe[1]+=U}),F.gaps=ie=p.gaps(l,i,a,u,ie),F.clip=Pr(ie,_.ori,S,T,k,C)}return _e!=0&&(F.band=_e==2?[qt(l,i,a,u,P,-1),qt(l,i,a,u,P,1)]:qt(l,i,a,u,P,_e)),F})}function Sa(e,t,n,o,r,l,i=ge){if(e.length>1){let a=null;for(let u=0,p=1/0;u<e.length;u++)if(t[u]!==void 0){if(a!=null){let m=Fe(e[u]-e[a]);m<p&&(p=m,i=Fe(n(e[u],o,r,l)-n(e[a],o,r,l)))}a=u}}return i}function jp(e){e=e||Io;let t=ae(e.size,[.6,ge,1]),n=e.align||0,o=e.gap||0,r=e.radius;r=r==null?[0,0]:typeof r=="number"?[r,0]:r;let l=le(r),i=1-t[0],a=ae(t[1],ge),u=ae(t[2],1),p=ae(e.disp,Io),m=ae(e.each,g=>{}),{fill:b,stroke:_}=p;return(g,y,w,S)=>$n(g,y,(T,k,C,M,D,R,L,z,Y,F,P)=>{let V=T.pxRound,O=n,q=o*pe,B=a*pe,ne=u*pe,j,Je;M.ori==0?[j,Je]=l(g,y):[Je,j]=l(g,y);let _e=M.dir*(M.ori==0?1:-1),ie=M.ori==0?Lr:ei,ce=M.ori==0?m:(W,xe,ze,Fn,hn,Nt,gn)=>{m(W,xe,ze,hn,Fn,gn,Nt)},X=ae(g.bands,Kl).find(W=>W.series[0]==y),U=X!=null?X.dir:0,Pe=T.fillTo(g,y,T.min,T.max,U),G=V(L(Pe,D,P,Y)),Z,ee,Se,De=F,he=V(T.width*pe),$e=!1,Ze=null,Oe=null,vt=null,zn=null;b!=null&&(he==0||_!=null)&&($e=!0,Ze=b.values(g,y,w,S),Oe=new Map,new Set(Ze).forEach(W=>{W!=null&&Oe.set(W,new Path2D)}),he>0&&(vt=_.values(g,y,w,S),zn=new Map,new Set(vt).forEach(W=>{W!=null&&zn.set(W,new Path2D)})));let{x0:Nn,size:_o}=p;if(Nn!=null&&_o!=null){O=1,k=Nn.values(g,y,w,S),Nn.unit==2&&(k=k.map(ze=>g.posToVal(z+ze*F,M.key,!0)));let W=_o.values(g,y,w,S);_o.unit==2?ee=W[0]*F:ee=R(W[0],M,F,z)-R(0,M,F,z),De=Sa(k,C,R,M,F,z,De),Se=De-ee+q}else De=Sa(k,C,R,M,F,z,De),Se=De*i+q,ee=De-Se;Se<1&&(Se=0),he>=ee/2&&(he=0),Se<5&&(V=Da);let jo=Se>0,dn=De-Se-(jo?he:0);ee=V(Ol(dn,ne,B)),Z=(O==0?ee/2:O==_e?0:ee)-O*_e*((O==0?q/2:0)+(jo?he/2:0));let nt={stroke:null,fill:null,clip:null,band:null,gaps:null,flags:0},Hn=$e?null:new Path2D,Bt=null;if(X!=null)Bt=g.data[X.series[1]];else{let{y0:W,y1:xe}=p;W!=null&&xe!=null&&(C=xe.values(g,y,w,S),Bt=W.values(g,y,w,S))}let mn=j*ee,te=Je*ee;for(let W=_e==1?w:S;W>=w&&W<=S;W+=_e){let xe=C[W];if(xe==null)continue;if(Bt!=null){let at=Bt[W]??0;if(xe-at==0)continue;G=L(at,D,P,Y)}let ze=M.distr!=2||p!=null?k[W]:W,Fn=R(ze,M,F,z),hn=L(ae(xe,Pe),D,P,Y),Nt=V(Fn-Z),gn=V(it(hn,G)),pt=V(zt(hn,G)),wt=gn-pt;if(xe!=null){let at=xe<0?te:mn,Rt=xe<0?mn:te;$e?(he>0&&vt[W]!=null&&ie(zn.get(vt[W]),Nt,pt+_t(he/2),ee,it(0,wt-he),at,Rt),Ze[W]!=null&&ie(Oe.get(Ze[W]),Nt,pt+_t(he/2),ee,it(0,wt-he),at,Rt)):ie(Hn,Nt,pt+_t(he/2),ee,it(0,wt-he),at,Rt),ce(g,y,W,Nt-he/2,pt,ee+he,wt)}}return he>0?nt.stroke=$e?zn:Hn:$e||(nt._fill=T.width==0?T._fill:T._stroke??T._fill,nt.width=0),nt.fill=$e?Oe:Hn,nt})}function Kp(e,t){let n=ae(t?.alignGaps,0);return(o,r,l,i)=>$n(o,r,(a,u,p,m,b,_,g,y,w,S,T)=>{[l,i]=Sr(p,l,i);let k=a.pxRound,C=j=>k(_(j,m,S,y)),M=j=>k(g(j,b,T,w)),D,R,L;m.ori==0?(D=Er,L=mo,R=ic):(D=Rr,L=ho,R=sc);let z=m.dir*(m.ori==0?1:-1),Y=C(u[z==1?l:i]),F=Y,P=[],V=[];for(let j=z==1?l:i;j>=l&&j<=i;j+=z)if(p[j]!=null){let _e=u[j],ie=C(_e);P.push(F=ie),V.push(M(p[j]))}let O={stroke:e(P,V,D,L,R,k),fill:null,clip:null,band:null,gaps:null,flags:fo},q=O.stroke,[B,ne]=Ql(o,r);if(a.fill!=null||B!=0){let j=O.fill=new Path2D(q),Je=a.fillTo(o,r,a.min,a.max,B),_e=M(Je);L(j,F,_e),L(j,Y,_e)}if(!a.spanGaps){let j=[];j.push(...Xl(u,p,l,i,z,C,n)),O.gaps=j=a.gaps(o,r,l,i,j),O.clip=Pr(j,m.ori,y,w,S,T)}return ne!=0&&(O.band=ne==2?[qt(o,r,l,i,q,-1),qt(o,r,l,i,q,1)]:qt(o,r,l,i,q,ne)),O})}function Yp(e){return Kp(qp,e)}function qp(e,t,n,o,r,l){let i=e.length;if(i<2)return null;let a=new Path2D;if(n(a,e[0],t[0]),i==2)o(a,e[1],t[1]);else{let u=Array(i),p=Array(i-1),m=Array(i-1),b=Array(i-1);for(let _=0;_<i-1;_++)m[_]=t[_+1]-t[_],b[_]=e[_+1]-e[_],p[_]=m[_]/b[_];u[0]=p[0];for(let _=1;_<i-1;_++)p[_]===0||p[_-1]===0||p[_-1]>0!=p[_]>0?u[_]=0:(u[_]=3*(b[_-1]+b[_])/((2*b[_]+b[_-1])/p[_-1]+(b[_]+2*b[_-1])/p[_]),isFinite(u[_])||(u[_]=0));u[i-1]=p[i-2];for(let _=0;_<i-1;_++)r(a,e[_]+b[_]/3,t[_]+u[_]*b[_]/3,e[_+1]-b[_]/3,t[_+1]-u[_+1]*b[_]/3,e[_+1],t[_+1])}return a}var Fl=new Set;function Ma(){for(let e of Fl)e.syncRect(!0)}po&&(An(Ef,so,Ma),An(Rf,so,Ma,!0),An(vr,so,()=>{qe.pxRatio=pe}));var Jp=uc(),Zp=ac();function Ta(e,t,n,o){return(o?[e[0],e[1]].concat(e.slice(2)):[e[0]].concat(e.slice(1))).map((l,i)=>Wl(l,i,t,n))}function Qp(e,t){return e.map((n,o)=>o==0?{}:Ae({},t,n))}function Wl(e,t,n,o){return Ae({},t==0?n:o,e)}function fc(e,t,n){return t==null?co:[t,n]}var Xp=fc;function ed(e,t,n){return t==null?co:wr(t,n,Bl,!0)}function pc(e,t,n,o){return t==null?co:Mr(t,n,e.scales[o].log,!1)}var td=pc;function dc(e,t,n,o){return t==null?co:Ul(t,n,e.scales[o].log,!1)}var nd=dc;function od(e,t,n,o,r){let l=it(ra(e),ra(t)),i=t-e,a=Ot(r/o*i,n);do{let u=n[a],p=o*u/i;if(p>=r&&l+(u<5?fn.get(u):0)<=17)return[u,p]}while(++a<n.length);return[0,0]}function Ca(e){let t,n;return e=e.replace(/(\d+)px/,(o,r)=>(t=He((n=+r)*pe))+"px"),[e,t,n]}function rd(e){e.show&&[e.font,e.labelFont].forEach(t=>{let n=be(t[2]*pe,1);t[0]=t[0].replace(/[0-9.]+px/,n+"px"),t[1]=n})}function qe(e,t,n){let o={mode:ae(e.mode,1)},r=o.mode;function l(s,c,d,h){let x=c.valToPct(s);return h+d*(c.dir==-1?1-x:x)}function i(s,c,d,h){let x=c.valToPct(s);return h+d*(c.dir==-1?x:1-x)}function a(s,c,d,h){return c.ori==0?l(s,c,d,h):i(s,c,d,h)}o.valToPosH=l,o.valToPosV=i;let u=!1;o.status=0;let p=o.root=Pt(ff);if(e.id!=null&&(p.id=e.id),bt(p,e.class),e.title){let s=Pt(mf,p);s.textContent=e.title}let m=$t("canvas"),b=o.ctx=m.getContext("2d"),_=Pt(hf,p);An("click",_,s=>{s.target===y&&(ye!=Jn||Me!=Zn)&&Xe.click(o,s)},!0);let g=o.under=Pt(gf,_);_.appendChild(m);let y=o.over=Pt(bf,_);e=uo(e);let w=+ae(e.pxAlign,1),S=ka(w);(e.plugins||[]).forEach(s=>{s.opts&&(e=s.opts(o,e)||e)});let T=e.ms||.001,k=o.series=r==1?Ta(e.series||[],ga,va,!1):Qp(e.series||[null],ya),C=o.axes=Ta(e.axes||[],ha,_a,!0),M=o.scales={},D=o.bands=e.bands||[];D.forEach(s=>{s.fill=le(s.fill||null),s.dir=ae(s.dir,-1)});let R=r==2?k[1].facets[0].scale:k[0].scale,L={axes:wu,series:bu},z=(e.drawOrder||["axes","series"]).map(s=>L[s]);function Y(s){let c=s.distr==3?d=>Yt(d>0?d:s.clamp(o,d,s.min,s.max,s.key)):s.distr==4?d=>Cl(d,s.asinh):s.distr==100?d=>s.fwd(d):d=>d;return d=>{let h=c(d),{_min:x,_max:v}=s,E=v-x;return(h-x)/E}}function F(s){let c=M[s];if(c==null){let d=(e.scales||Io)[s]||Io;if(d.from!=null){F(d.from);let h=Ae({},M[d.from],d,{key:s});h.valToPct=Y(h),M[s]=h}else{c=M[s]=Ae({},s==R?tc:Wp,d),c.key=s;let h=c.time,x=c.range,v=un(x);if((s!=R||r==2&&!h)&&(v&&(x[0]==null||x[1]==null)&&(x={min:x[0]==null?ta:{mode:1,hard:x[0],soft:x[0]},max:x[1]==null?ta:{mode:1,hard:x[1],soft:x[1]}},v=!1),!v&&Cr(x))){let E=x;x=(A,$,N)=>$==null?co:wr($,N,E)}c.range=le(x||(h?Xp:s==R?c.distr==3?td:c.distr==4?nd:fc:c.distr==3?pc:c.distr==4?dc:ed)),c.auto=le(v?!1:c.auto),c.clamp=le(c.clamp||Fp),c._min=c._max=null,c.valToPct=Y(c)}}}F("x"),F("y"),r==1&&k.forEach(s=>{F(s.scale)}),C.forEach(s=>{F(s.scale)});for(let s in e.scales)F(s);let P=M[R],V=P.distr,O,q;P.ori==0?(bt(p,pf),O=l,q=i):(bt(p,df),O=i,q=l);let B={};for(let s in M){let c=M[s];(c.min!=null||c.max!=null)&&(B[s]={min:c.min,max:c.max},c.min=c.max=null)}let ne=e.tzDate||(s=>new Date(He(s/T))),j=e.fmtDate||Yl,Je=T==1?pp(ne):hp(ne),_e=pa(ne,fa(T==1?fp:mp,j)),ie=ma(ne,da(bp,j)),ce=[],X=o.legend=Ae({},yp,e.legend),U=o.cursor=Ae({},Tp,{drag:{y:r==2}},e.cursor),Pe=X.show,G=U.show,Z=X.markers;X.idxs=ce,Z.width=le(Z.width),Z.dash=le(Z.dash),Z.stroke=le(Z.stroke),Z.fill=le(Z.fill);let ee,Se,De,he=[],$e=[],Ze,Oe=!1,vt={};if(X.live){let s=k[1]?k[1].values:null;Oe=s!=null,Ze=Oe?s(o,1,0):{_:0};for(let c in Ze)vt[c]=Vl}if(Pe)if(ee=$t("table",kf,p),De=$t("tbody",null,ee),X.mount(o,ee),Oe){Se=$t("thead",null,ee,De);let s=$t("tr",null,Se);$t("th",null,s);for(var zn in Ze)$t("th",Vs,s).textContent=zn}else bt(ee,Mf),X.live&&bt(ee,Sf);let Nn={show:!0},_o={show:!1};function jo(s,c){if(c==0&&(Oe||!X.live||r==2))return co;let d=[],h=$t("tr",Tf,De,De.childNodes[c]);bt(h,s.class),s.show||bt(h,Ln);let x=$t("th",null,h);if(Z.show){let A=Pt(Cf,x);if(c>0){let $=Z.width(o,c);$&&(A.style.border=$+"px "+Z.dash(o,c)+" "+Z.stroke(o,c)),A.style.background=Z.fill(o,c)}}let v=Pt(Vs,x);s.label instanceof HTMLElement?v.appendChild(s.label):v.textContent=s.label,c>0&&(Z.show||(v.style.color=s.width>0?Z.stroke(o,c):Z.fill(o,c)),nt("click",x,A=>{if(U._lock)return;_n(A);let $=k.indexOf(s);if((A.ctrlKey||A.metaKey)!=X.isolate){let N=k.some((H,I)=>I>0&&I!=$&&H.show);k.forEach((H,I)=>{I>0&&Ft(I,N?I==$?Nn:_o:Nn,!0,Le.setSeries)})}else Ft($,{show:!s.show},!0,Le.setSeries)},!1),In&&nt(js,x,A=>{U._lock||(_n(A),Ft(k.indexOf(s),Xn,!0,Le.setSeries))},!1));for(var E in Ze){let A=$t("td",Pf,h);A.textContent="--",d.push(A)}return[h,d]}let dn=new Map;function nt(s,c,d,h=!0){let x=dn.get(c)||{},v=U.bind[s](o,c,d,h);v&&(An(s,c,x[s]=v),dn.set(c,x))}function Hn(s,c,d){let h=dn.get(c)||{};for(let x in h)(s==null||x==s)&&($l(x,c,h[x]),delete h[x]);s==null&&dn.delete(c)}let Bt=0,mn=0,te=0,W=0,xe=0,ze=0,Fn=xe,hn=ze,Nt=te,gn=W,pt=0,wt=0,at=0,Rt=0;o.bbox={};let Nr=!1,Ko=!1,Wn=!1,bn=!1,Yo=!1,kt=!1;function Hr(s,c,d){(d||s!=o.width||c!=o.height)&&wi(s,c),jn(!1),Wn=!0,Ko=!0,Kn()}function wi(s,c){o.width=Bt=te=s,o.height=mn=W=c,xe=ze=0,uu(),fu();let d=o.bbox;pt=d.left=En(xe*pe,.5),wt=d.top=En(ze*pe,.5),at=d.width=En(te*pe,.5),Rt=d.height=En(W*pe,.5)}let su=3;function au(){let s=!1,c=0;for(;!s;){c++;let d=yu(c),h=vu(c);s=c==su||d&&h,s||(wi(o.width,o.height),Ko=!0)}}function cu({width:s,height:c}){Hr(s,c)}o.setSize=cu;function uu(){let s=!1,c=!1,d=!1,h=!1;C.forEach((x,v)=>{if(x.show&&x._show){let{side:E,_size:A}=x,$=E%2,N=x.label!=null?x.labelSize:0,H=A+N;H>0&&($?(te-=H,E==3?(xe+=H,h=!0):d=!0):(W-=H,E==0?(ze+=H,s=!0):c=!0))}}),xn[0]=s,xn[1]=d,xn[2]=c,xn[3]=h,te-=Zt[1]+Zt[3],xe+=Zt[3],W-=Zt[2]+Zt[0],ze+=Zt[0]}function fu(){let s=xe+te,c=ze+W,d=xe,h=ze;function x(v,E){switch(v){case 1:return s+=E,s-E;case 2:return c+=E,c-E;case 3:return d-=E,d+E;case 0:return h-=E,h+E}}C.forEach((v,E)=>{if(v.show&&v._show){let A=v.side;v._pos=x(A,v._size),v.label!=null&&(v._lpos=x(A,v.labelSize))}})}if(U.dataIdx==null){let s=U.hover,c=s.skip=new Set(s.skip??[]);c.add(void 0);let d=s.prox=le(s.prox),h=s.bias??=0;U.dataIdx=(x,v,E,A)=>{if(v==0)return E;let $=E,N=d(x,v,E,A)??ge,H=N>=0&&N<ge,I=P.ori==0?te:W,Q=U.left,ue=t[0],se=t[v];if(c.has(se[E])){$=null;let oe=null,J=null,K;if(h==0||h==-1)for(K=E;oe==null&&K-- >0;)c.has(se[K])||(oe=K);if(h==0||h==1)for(K=E;J==null&&K++<se.length;)c.has(se[K])||(J=K);if(oe!=null||J!=null)if(H){let we=oe==null?-1/0:O(ue[oe],P,I,0),Ee=J==null?1/0:O(ue[J],P,I,0),Be=Q-we,me=Ee-Q;Be<=me?Be<=N&&($=oe):me<=N&&($=J)}else $=J==null?oe:oe==null?J:E-oe<=J-E?oe:J}else H&&Fe(Q-O(ue[E],P,I,0))>N&&($=null);return $}}let _n=s=>{U.event=s};U.idxs=ce,U._lock=!1;let et=U.points;et.show=le(et.show),et.size=le(et.size),et.stroke=le(et.stroke),et.width=le(et.width),et.fill=le(et.fill);let Ht=o.focus=Ae({},e.focus||{alpha:.3},U.focus),In=Ht.prox>=0,Vn=In&&et.one,St=[],Gn=[],Un=[];function ki(s,c){let d=et.show(o,c);if(d instanceof HTMLElement)return bt(d,wf),bt(d,s.class),Gt(d,-10,-10,te,W),y.insertBefore(d,St[c]),d}function Si(s,c){if(r==1||c>0){let d=r==1&&M[s.scale].time,h=s.value;s.value=d?sa(h)?ma(ne,da(h,j)):h||ie:h||zp,s.label=s.label||(d?Pp:Cp)}if(Vn||c>0){s.width=s.width==null?1:s.width,s.paths=s.paths||Jp||Wf,s.fillTo=le(s.fillTo||Ip),s.pxAlign=+ae(s.pxAlign,w),s.pxRound=ka(s.pxAlign),s.stroke=le(s.stroke||null),s.fill=le(s.fill||null),s._stroke=s._fill=s._paths=s._focus=null;let d=Np(it(1,s.width),1),h=s.points=Ae({},{size:d,width:it(1,d*.2),stroke:s.stroke,space:d*2,paths:Zp,_stroke:null,_fill:null},s.points);h.show=le(h.show),h.filter=le(h.filter),h.fill=le(h.fill),h.stroke=le(h.stroke),h.paths=le(h.paths),h.pxAlign=s.pxAlign}if(Pe){let d=jo(s,c);he.splice(c,0,d[0]),$e.splice(c,0,d[1]),X.values.push(null)}if(G){ce.splice(c,0,null);let d=null;Vn?c==0&&(d=ki(s,c)):c>0&&(d=ki(s,c)),St.splice(c,0,d),Gn.splice(c,0,0),Un.splice(c,0,0)}Ue("addSeries",c)}function pu(s,c){c=c??k.length,s=r==1?Wl(s,c,ga,va):Wl(s,c,{},ya),k.splice(c,0,s),Si(k[c],c)}o.addSeries=pu;function du(s){if(k.splice(s,1),Pe){X.values.splice(s,1),$e.splice(s,1);let c=he.splice(s,1)[0];Hn(null,c.firstChild),c.remove()}G&&(ce.splice(s,1),St.splice(s,1)[0].remove(),Gn.splice(s,1),Un.splice(s,1)),Ue("delSeries",s)}o.delSeries=du;let xn=[!1,!1,!1,!1];function mu(s,c){if(s._show=s.show,s.show){let d=s.side%2,h=M[s.scale];h==null&&(s.scale=d?k[1].scale:R,h=M[s.scale]);let x=h.time;s.size=le(s.size),s.space=le(s.space),s.rotate=le(s.rotate),un(s.incrs)&&s.incrs.forEach(E=>{!fn.has(E)&&fn.set(E,za(E))}),s.incrs=le(s.incrs||(h.distr==2?ap:x?T==1?up:dp:Rn)),s.splits=le(s.splits||(x&&h.distr==1?Je:h.distr==3?zl:h.distr==4?Lp:Rp)),s.stroke=le(s.stroke),s.grid.stroke=le(s.grid.stroke),s.ticks.stroke=le(s.ticks.stroke),s.border.stroke=le(s.border.stroke);let v=s.values;s.values=un(v)&&!un(v[0])?le(v):x?un(v)?pa(ne,fa(v,j)):sa(v)?gp(ne,v):v||_e:v||Ep,s.filter=le(s.filter||(h.distr>=3&&h.log==10?$p:h.distr==3&&h.log==2?Op:$a)),s.font=Ca(s.font),s.labelFont=Ca(s.labelFont),s._size=s.size(o,null,c,0),s._space=s._rotate=s._incrs=s._found=s._splits=s._values=null,s._size>0&&(xn[c]=!0,s._el=Pt(_f,_))}}function xo(s,c,d,h){let[x,v,E,A]=d,$=c%2,N=0;return $==0&&(A||v)&&(N=c==0&&!x||c==2&&!E?He(ha.size/3):0),$==1&&(x||E)&&(N=c==1&&!v||c==3&&!A?He(_a.size/2):0),N}let Mi=o.padding=(e.padding||[xo,xo,xo,xo]).map(s=>le(ae(s,xo))),Zt=o._padding=Mi.map((s,c)=>s(o,c,xn,0)),Qe,We=null,Ie=null,qo=r==1?k[0].idxs:null,Lt=null,yo=!1;function Ti(s,c){if(t=s??[],o.data=o._data=t,r==2){Qe=0;for(let d=1;d<k.length;d++)Qe+=t[d][0].length}else{t.length==0&&(o.data=o._data=t=[[]]),Lt=t[0],Qe=Lt.length;let d=t;if(V==2){d=t.slice();let h=d[0]=Array(Qe);for(let x=0;x<Qe;x++)h[x]=x}o._data=t=d}if(jn(!0),Ue("setData"),V==2&&(Wn=!0),c!==!1){let d=P;d.auto(o,yo)?Fr():Xt(R,d.min,d.max),bn=bn||U.left>=0,kt=!0,Kn()}}o.setData=Ti;function Fr(){yo=!0;let s,c;r==1&&(Qe>0?(We=qo[0]=0,Ie=qo[1]=Qe-1,s=t[0][We],c=t[0][Ie],V==2?(s=We,c=Ie):s==c&&(V==3?[s,c]=Mr(s,s,P.log,!1):V==4?[s,c]=Ul(s,s,P.log,!1):P.time?c=s+He(86400/T):[s,c]=wr(s,c,Bl,!0))):(We=qo[0]=s=null,Ie=qo[1]=c=null)),Xt(R,s,c)}let Jo,Bn,Wr,Ir,Vr,Gr,Ur,Br,jr,ct;function Ci(s,c,d,h,x,v){s??=Us,d??=Kl,h??="butt",x??=Us,v??="round",s!=Jo&&(b.strokeStyle=Jo=s),x!=Bn&&(b.fillStyle=Bn=x),c!=Wr&&(b.lineWidth=Wr=c),v!=Vr&&(b.lineJoin=Vr=v),h!=Gr&&(b.lineCap=Gr=h),d!=Ir&&b.setLineDash(Ir=d)}function Pi(s,c,d,h){c!=Bn&&(b.fillStyle=Bn=c),s!=Ur&&(b.font=Ur=s),d!=Br&&(b.textAlign=Br=d),h!=jr&&(b.textBaseline=jr=h)}function Kr(s,c,d,h,x=0){if(h.length>0&&s.auto(o,yo)&&(c==null||c.min==null)){let v=ae(We,0),E=ae(Ie,h.length-1),A=d.min==null?$f(h,v,E,x,s.distr==3):[d.min,d.max];s.min=zt(s.min,d.min=A[0]),s.max=it(s.max,d.max=A[1])}}let Ei={min:null,max:null};function hu(){for(let h in M){let x=M[h];B[h]==null&&(x.min==null||B[R]!=null&&x.auto(o,yo))&&(B[h]=Ei)}for(let h in M){let x=M[h];B[h]==null&&x.from!=null&&B[x.from]!=null&&(B[h]=Ei)}B[R]!=null&&jn(!0);let s={};for(let h in B){let x=B[h];if(x!=null){let v=s[h]=uo(M[h],Gf);if(x.min!=null)Ae(v,x);else if(h!=R||r==2)if(Qe==0&&v.from==null){let E=v.range(o,null,null,h);v.min=E[0],v.max=E[1]}else v.min=ge,v.max=-ge}}if(Qe>0){k.forEach((h,x)=>{if(r==1){let v=h.scale,E=B[v];if(E==null)return;let A=s[v];if(x==0){let $=A.range(o,A.min,A.max,v);A.min=$[0],A.max=$[1],We=Ot(A.min,t[0]),Ie=Ot(A.max,t[0]),Ie-We>1&&(t[0][We]<A.min&&We++,t[0][Ie]>A.max&&Ie--),h.min=Lt[We],h.max=Lt[Ie]}else h.show&&h.auto&&Kr(A,E,h,t[x],h.sorted);h.idxs[0]=We,h.idxs[1]=Ie}else if(x>0&&h.show&&h.auto){let[v,E]=h.facets,A=v.scale,$=E.scale,[N,H]=t[x],I=s[A],Q=s[$];I!=null&&Kr(I,B[A],v,N,v.sorted),Q!=null&&Kr(Q,B[$],E,H,E.sorted),h.min=E.min,h.max=E.max}});for(let h in s){let x=s[h],v=B[h];if(x.from==null&&(v==null||v.min==null)){let E=x.range(o,x.min==ge?null:x.min,x.max==-ge?null:x.max,h);x.min=E[0],x.max=E[1]}}}for(let h in s){let x=s[h];if(x.from!=null){let v=s[x.from];if(v.min==null)x.min=x.max=null;else{let E=x.range(o,v.min,v.max,h);x.min=E[0],x.max=E[1]}}}let c={},d=!1;for(let h in s){let x=s[h],v=M[h];if(v.min!=x.min||v.max!=x.max){v.min=x.min,v.max=x.max;let E=v.distr;v._min=E==3?Yt(v.min):E==4?Cl(v.min,v.asinh):E==100?v.fwd(v.min):v.min,v._max=E==3?Yt(v.max):E==4?Cl(v.max,v.asinh):E==100?v.fwd(v.max):v.max,c[h]=d=!0}}if(d){k.forEach((h,x)=>{r==2?x>0&&c.y&&(h._paths=null):c[h.scale]&&(h._paths=null)});for(let h in c)Wn=!0,Ue("setScale",h);G&&U.left>=0&&(bn=kt=!0)}for(let h in B)B[h]=null}function gu(s){let c=Ol(We-1,0,Qe-1),d=Ol(Ie+1,0,Qe-1);for(;s[c]==null&&c>0;)c--;for(;s[d]==null&&d<Qe-1;)d++;return[c,d]}function bu(){if(Qe>0){let s=k.some(c=>c._focus)&&ct!=Ht.alpha;s&&(b.globalAlpha=ct=Ht.alpha),k.forEach((c,d)=>{if(d>0&&c.show&&(Ri(d,!1),Ri(d,!0),c._paths==null)){let h=ct;ct!=c.alpha&&(b.globalAlpha=ct=c.alpha);let x=r==2?[0,t[d][0].length-1]:gu(t[d]);c._paths=c.paths(o,d,x[0],x[1]),ct!=h&&(b.globalAlpha=ct=h)}}),k.forEach((c,d)=>{if(d>0&&c.show){let h=ct;ct!=c.alpha&&(b.globalAlpha=ct=c.alpha),c._paths!=null&&Li(d,!1);{let x=c._paths!=null?c._paths.gaps:null,v=c.points.show(o,d,We,Ie,x),E=c.points.filter(o,d,v,x);(v||E)&&(c.points._paths=c.points.paths(o,d,We,Ie,E),Li(d,!0))}ct!=h&&(b.globalAlpha=ct=h),Ue("drawSeries",d)}}),s&&(b.globalAlpha=ct=1)}}function Ri(s,c){let d=c?k[s].points:k[s];d._stroke=d.stroke(o,s),d._fill=d.fill(o,s)}function Li(s,c){let d=c?k[s].points:k[s],{stroke:h,fill:x,clip:v,flags:E,_stroke:A=d._stroke,_fill:$=d._fill,_width:N=d.width}=d._paths;N=be(N*pe,3);let H=null,I=N%2/2;c&&$==null&&($=N>0?"#fff":A);let Q=d.pxAlign==1&&I>0;if(Q&&b.translate(I,I),!c){let ue=pt-N/2,se=wt-N/2,oe=at+N,J=Rt+N;H=new Path2D,H.rect(ue,se,oe,J)}c?Yr(A,N,d.dash,d.cap,$,h,x,E,v):_u(s,A,N,d.dash,d.cap,$,h,x,E,H,v),Q&&b.translate(-I,-I)}function _u(s,c,d,h,x,v,E,A,$,N,H){let I=!1;$!=0&&D.forEach((Q,ue)=>{if(Q.series[0]==s){let se=k[Q.series[1]],oe=t[Q.series[1]],J=(se._paths||Io).band;un(J)&&(J=Q.dir==1?J[0]:J[1]);let K,we=null;se.show&&J&&zf(oe,We,Ie)?(we=Q.fill(o,ue)||v,K=se._paths.clip):J=null,Yr(c,d,h,x,we,E,A,$,N,H,K,J),I=!0}}),I||Yr(c,d,h,x,v,E,A,$,N,H)}let Ai=fo|Hl;function Yr(s,c,d,h,x,v,E,A,$,N,H,I){Ci(s,c,d,h,x),($||N||I)&&(b.save(),$&&b.clip($),N&&b.clip(N)),I?(A&Ai)==Ai?(b.clip(I),H&&b.clip(H),Qo(x,E),Zo(s,v,c)):A&Hl?(Qo(x,E),b.clip(I),Zo(s,v,c)):A&fo&&(b.save(),b.clip(I),H&&b.clip(H),Qo(x,E),b.restore(),Zo(s,v,c)):(Qo(x,E),Zo(s,v,c)),($||N||I)&&b.restore()}function Zo(s,c,d){d>0&&(c instanceof Map?c.forEach((h,x)=>{b.strokeStyle=Jo=x,b.stroke(h)}):c!=null&&s&&b.stroke(c))}function Qo(s,c){c instanceof Map?c.forEach((d,h)=>{b.fillStyle=Bn=h,b.fill(d)}):c!=null&&s&&b.fill(c)}function xu(s,c,d,h){let x=C[s],v;if(h<=0)v=[0,0];else{let E=x._space=x.space(o,s,c,d,h),A=x._incrs=x.incrs(o,s,c,d,h,E);v=od(c,d,A,h,E)}return x._found=v}function qr(s,c,d,h,x,v,E,A,$,N){let H=E%2/2;w==1&&b.translate(H,H),Ci(A,E,$,N,A),b.beginPath();let I,Q,ue,se,oe=x+(h==0||h==3?-v:v);d==0?(Q=x,se=oe):(I=x,ue=oe);for(let J=0;J<s.length;J++)c[J]!=null&&(d==0?I=ue=s[J]:Q=se=s[J],b.moveTo(I,Q),b.lineTo(ue,se));b.stroke(),w==1&&b.translate(-H,-H)}function yu(s){let c=!0;return C.forEach((d,h)=>{if(!d.show)return;let x=M[d.scale];if(x.min==null){d._show&&(c=!1,d._show=!1,jn(!1));return}else d._show||(c=!1,d._show=!0,jn(!1));let v=d.side,E=v%2,{min:A,max:$}=x,[N,H]=xu(h,A,$,E==0?te:W);if(H==0)return;let I=x.distr==2,Q=d._splits=d.splits(o,h,A,$,N,H,I),ue=x.distr==2?Q.map(K=>Lt[K]):Q,se=x.distr==2?Lt[Q[1]]-Lt[Q[0]]:N,oe=d._values=d.values(o,d.filter(o,ue,h,H,se),h,H,se);d._rotate=v==2?d.rotate(o,oe,h,H):0;let J=d._size;d._size=Et(d.size(o,oe,h,s)),J!=null&&d._size!=J&&(c=!1)}),c}function vu(s){let c=!0;return Mi.forEach((d,h)=>{let x=d(o,h,xn,s);x!=Zt[h]&&(c=!1),Zt[h]=x}),c}function wu(){for(let s=0;s<C.length;s++){let c=C[s];if(!c.show||!c._show)continue;let d=c.side,h=d%2,x,v,E=c.stroke(o,s),A=d==0||d==3?-1:1,[$,N]=c._found;if(c.label!=null){let rt=c.labelGap*A,ht=He((c._lpos+rt)*pe);Pi(c.labelFont[0],E,"center",d==2?"top":Gs),b.save(),h==1?(x=v=0,b.translate(ht,He(wt+Rt/2)),b.rotate((d==3?-yr:yr)/2)):(x=He(pt+at/2),v=ht);let wn=Aa(c.label)?c.label(o,s,$,N):c.label;b.fillText(wn,x,v),b.restore()}if(N==0)continue;let H=M[c.scale],I=h==0?at:Rt,Q=h==0?pt:wt,ue=c._splits,se=H.distr==2?ue.map(rt=>Lt[rt]):ue,oe=H.distr==2?Lt[ue[1]]-Lt[ue[0]]:$,J=c.ticks,K=c.border,we=J.show?J.size:0,Ee=He(we*pe),Be=He((c.alignTo==2?c._size-we-c.gap:c.gap)*pe),me=c._rotate*-yr/180,Re=S(c._pos*pe),dt=(Ee+Be)*A,ot=Re+dt;v=h==0?ot:0,x=h==1?ot:0;let Mt=c.font[0],At=c.align==1?lo:c.align==2?Sl:me>0?lo:me<0?Sl:h==0?"center":d==3?Sl:lo,It=me||h==1?"middle":d==2?"top":Gs;Pi(Mt,E,At,It);let mt=c.font[1]*c.lineGap,Tt=ue.map(rt=>S(a(rt,H,I,Q))),Dt=c._values;for(let rt=0;rt<Dt.length;rt++){let ht=Dt[rt];if(ht!=null){h==0?x=Tt[rt]:v=Tt[rt],ht=""+ht;let wn=ht.indexOf(`
`)==-1?[ht]:ht.split(/\n/gm);for(let lt=0;lt<wn.length;lt++){let Zi=wn[lt];me?(b.save(),b.translate(x,v+lt*mt),b.rotate(me),b.fillText(Zi,0,0),b.restore()):b.fillText(Zi,x,v+lt*mt)}}}J.show&&qr(Tt,J.filter(o,se,s,N,oe),h,d,Re,Ee,be(J.width*pe,3),J.stroke(o,s),J.dash,J.cap);let Vt=c.grid;Vt.show&&qr(Tt,Vt.filter(o,se,s,N,oe),h,h==0?2:1,h==0?wt:pt,h==0?Rt:at,be(Vt.width*pe,3),Vt.stroke(o,s),Vt.dash,Vt.cap),K.show&&qr([Re],[1],h==0?1:0,h==0?1:2,h==1?wt:pt,h==1?Rt:at,be(K.width*pe,3),K.stroke(o,s),K.dash,K.cap)}Ue("drawAxes")}function jn(s){k.forEach((c,d)=>{d>0&&(c._paths=null,s&&(r==1?(c.min=null,c.max=null):c.facets.forEach(h=>{h.min=null,h.max=null})))})}let Xo=!1,Jr=!1,vo=[];function ku(){Jr=!1;for(let s=0;s<vo.length;s++)Ue(...vo[s]);vo.length=0}function Kn(){Xo||(Jf(Di),Xo=!0)}function Su(s,c=!1){Xo=!0,Jr=c,s(o),Di(),c&&vo.length>0&&queueMicrotask(ku)}o.batch=Su;function Di(){if(Nr&&(hu(),Nr=!1),Wn&&(au(),Wn=!1),Ko){if(ke(g,lo,xe),ke(g,"top",ze),ke(g,No,te),ke(g,Ho,W),ke(y,lo,xe),ke(y,"top",ze),ke(y,No,te),ke(y,Ho,W),ke(_,No,Bt),ke(_,Ho,mn),m.width=He(Bt*pe),m.height=He(mn*pe),C.forEach(({_el:s,_show:c,_size:d,_pos:h,side:x})=>{if(s!=null)if(c){let v=x===3||x===0?d:0,E=x%2==1;ke(s,E?"left":"top",h-v),ke(s,E?"width":"height",d),ke(s,E?"top":"left",E?ze:xe),ke(s,E?"height":"width",E?W:te),Dl(s,Ln)}else bt(s,Ln)}),Jo=Bn=Wr=Vr=Gr=Ur=Br=jr=Ir=null,ct=1,So(!0),xe!=Fn||ze!=hn||te!=Nt||W!=gn){jn(!1);let s=te/Nt,c=W/gn;if(G&&!bn&&U.left>=0){U.left*=s,U.top*=c,Yn&&Gt(Yn,He(U.left),0,te,W),qn&&Gt(qn,0,He(U.top),te,W);for(let d=0;d<St.length;d++){let h=St[d];h!=null&&(Gn[d]*=s,Un[d]*=c,Gt(h,Et(Gn[d]),Et(Un[d]),te,W))}}if(ve.show&&!Yo&&ve.left>=0&&ve.width>0){ve.left*=s,ve.width*=s,ve.top*=c,ve.height*=c;for(let d in nl)ke(Qn,d,ve[d])}Fn=xe,hn=ze,Nt=te,gn=W}Ue("setSize"),Ko=!1}Bt>0&&mn>0&&(b.clearRect(0,0,m.width,m.height),Ue("drawClear"),z.forEach(s=>s()),Ue("draw")),ve.show&&Yo&&(er(ve),Yo=!1),G&&bn&&(vn(null,!0,!1),bn=!1),X.show&&X.live&&kt&&(el(),kt=!1),u||(u=!0,o.status=1,Ue("ready")),yo=!1,Xo=!1}o.redraw=(s,c)=>{Wn=c||!1,s!==!1?Xt(R,P.min,P.max):Kn()};function Zr(s,c){let d=M[s];if(d.from==null){if(Qe==0){let h=d.range(o,c.min,c.max,s);c.min=h[0],c.max=h[1]}if(c.min>c.max){let h=c.min;c.min=c.max,c.max=h}if(Qe>1&&c.min!=null&&c.max!=null&&c.max-c.min<1e-16)return;s==R&&d.distr==2&&Qe>0&&(c.min=Ot(c.min,t[0]),c.max=Ot(c.max,t[0]),c.min==c.max&&c.max++),B[s]=c,Nr=!0,Kn()}}o.setScale=Zr;let Qr,Xr,Yn,qn,$i,Oi,Jn,Zn,zi,Ni,ye,Me,Qt=!1,Xe=U.drag,Ve=Xe.x,Ge=Xe.y;G&&(U.x&&(Qr=Pt(yf,y)),U.y&&(Xr=Pt(vf,y)),P.ori==0?(Yn=Qr,qn=Xr):(Yn=Xr,qn=Qr),ye=U.left,Me=U.top);let ve=o.select=Ae({show:!0,over:!0,left:0,width:0,top:0,height:0},e.select),Qn=ve.show?Pt(xf,ve.over?y:g):null;function er(s,c){if(ve.show){for(let d in s)ve[d]=s[d],d in nl&&ke(Qn,d,s[d]);c!==!1&&Ue("setSelect")}}o.setSelect=er;function Mu(s){if(k[s].show)Pe&&Dl(he[s],Ln);else if(Pe&&bt(he[s],Ln),G){let d=Vn?St[0]:St[s];d!=null&&Gt(d,-10,-10,te,W)}}function Xt(s,c,d){Zr(s,{min:c,max:d})}function Ft(s,c,d,h){c.focus!=null&&Ru(s),c.show!=null&&k.forEach((x,v)=>{v>0&&(s==v||s==null)&&(x.show=c.show,Mu(v),r==2?(Xt(x.facets[0].scale,null,null),Xt(x.facets[1].scale,null,null)):Xt(x.scale,null,null),Kn())}),d!==!1&&Ue("setSeries",s,c),h&&Mo("setSeries",o,s,c)}o.setSeries=Ft;function Tu(s,c){Ae(D[s],c)}function Cu(s,c){s.fill=le(s.fill||null),s.dir=ae(s.dir,-1),c=c??D.length,D.splice(c,0,s)}function Pu(s){s==null?D.length=0:D.splice(s,1)}o.addBand=Cu,o.setBand=Tu,o.delBand=Pu;function Eu(s,c){k[s].alpha=c,G&&St[s]!=null&&(St[s].style.opacity=c),Pe&&he[s]&&(he[s].style.opacity=c)}let jt,en,yn,Xn={focus:!0};function Ru(s){if(s!=yn){let c=s==null,d=Ht.alpha!=1;k.forEach((h,x)=>{if(r==1||x>0){let v=c||x==0||x==s;h._focus=c?null:v,d&&Eu(x,v?1:Ht.alpha)}}),yn=s,d&&Kn()}}Pe&&In&&nt(Ks,ee,s=>{U._lock||(_n(s),yn!=null&&Ft(null,Xn,!0,Le.setSeries))});function Wt(s,c,d){let h=M[c];d&&(s=s/pe-(h.ori==1?ze:xe));let x=te;h.ori==1&&(x=W,s=x-s),h.dir==-1&&(s=x-s);let v=h._min,E=h._max,A=s/x,$=v+(E-v)*A,N=h.distr;return N==3?ao(10,$):N==4?Hf($,h.asinh):N==100?h.bwd($):$}function Lu(s,c){let d=Wt(s,R,c);return Ot(d,t[0],We,Ie)}o.valToIdx=s=>Ot(s,t[0]),o.posToIdx=Lu,o.posToVal=Wt,o.valToPos=(s,c,d)=>M[c].ori==0?l(s,M[c],d?at:te,d?pt:0):i(s,M[c],d?Rt:W,d?wt:0),o.setCursor=(s,c,d)=>{ye=s.left,Me=s.top,vn(null,c,d)};function Hi(s,c){ke(Qn,lo,ve.left=s),ke(Qn,No,ve.width=c)}function Fi(s,c){ke(Qn,"top",ve.top=s),ke(Qn,Ho,ve.height=c)}let wo=P.ori==0?Hi:Fi,ko=P.ori==1?Hi:Fi;function Au(){if(Pe&&X.live)for(let s=r==2?1:0;s<k.length;s++){if(s==0&&Oe)continue;let c=X.values[s],d=0;for(let h in c)$e[s][d++].firstChild.nodeValue=c[h]}}function el(s,c){if(s!=null&&(s.idxs?s.idxs.forEach((d,h)=>{ce[h]=d}):Vf(s.idx)||ce.fill(s.idx),X.idx=ce[0]),Pe&&X.live){for(let d=0;d<k.length;d++)(d>0||r==1&&!Oe)&&Du(d,ce[d]);Au()}kt=!1,c!==!1&&Ue("setLegend")}o.setLegend=el;function Du(s,c){let d=k[s],h=s==0&&V==2?Lt:t[s],x;Oe?x=d.values(o,s,c)??vt:(x=d.value(o,c==null?null:h[c],s,c),x=x==null?vt:{_:x}),X.values[s]=x}function vn(s,c,d){zi=ye,Ni=Me,[ye,Me]=U.move(o,ye,Me),U.left=ye,U.top=Me,G&&(Yn&&Gt(Yn,He(ye),0,te,W),qn&&Gt(qn,0,He(Me),te,W));let h,x=We>Ie;jt=ge,en=null;let v=P.ori==0?te:W,E=P.ori==1?te:W;if(ye<0||Qe==0||x){h=U.idx=null;for(let A=0;A<k.length;A++){let $=St[A];$!=null&&Gt($,-10,-10,te,W)}In&&Ft(null,Xn,!0,s==null&&Le.setSeries),X.live&&(ce.fill(h),kt=!0)}else{let A,$,N;r==1&&(A=P.ori==0?ye:Me,$=Wt(A,R),h=U.idx=Ot($,t[0],We,Ie),N=O(t[0][h],P,v,0));let H=-10,I=-10,Q=0,ue=0,se=!0,oe="",J="";for(let K=r==2?1:0;K<k.length;K++){let we=k[K],Ee=ce[K],Be=Ee==null?null:r==1?t[K][Ee]:t[K][1][Ee],me=U.dataIdx(o,K,h,$),Re=me==null?null:r==1?t[K][me]:t[K][1][me];if(kt=kt||Re!=Be||me!=Ee,ce[K]=me,K>0&&we.show){let dt=me==null?-10:me==h?N:O(r==1?t[0][me]:t[K][0][me],P,v,0),ot=Re==null?-10:q(Re,r==1?M[we.scale]:M[we.facets[1].scale],E,0);if(In&&Re!=null){let Mt=P.ori==1?ye:Me,At=Fe(Ht.dist(o,K,me,ot,Mt));if(At<jt){let It=Ht.bias;if(It!=0){let mt=Wt(Mt,we.scale),Tt=Re>=0?1:-1,Dt=mt>=0?1:-1;Dt==Tt&&(Dt==1?It==1?Re>=mt:Re<=mt:It==1?Re<=mt:Re>=mt)&&(jt=At,en=K)}else jt=At,en=K}}if(kt||Vn){let Mt,At;P.ori==0?(Mt=dt,At=ot):(Mt=ot,At=dt);let It,mt,Tt,Dt,Vt,rt,ht=!0,wn=et.bbox;if(wn!=null){ht=!1;let lt=wn(o,K);Tt=lt.left,Dt=lt.top,It=lt.width,mt=lt.height}else Tt=Mt,Dt=At,It=mt=et.size(o,K);if(rt=et.fill(o,K),Vt=et.stroke(o,K),Vn)K==en&&jt<=Ht.prox&&(H=Tt,I=Dt,Q=It,ue=mt,se=ht,oe=rt,J=Vt);else{let lt=St[K];lt!=null&&(Gn[K]=Tt,Un[K]=Dt,ea(lt,It,mt,ht),Qs(lt,rt,Vt),Gt(lt,Et(Tt),Et(Dt),te,W))}}}}if(Vn){let K=Ht.prox,we=yn==null?jt<=K:jt>K||en!=yn;if(kt||we){let Ee=St[0];Ee!=null&&(Gn[0]=H,Un[0]=I,ea(Ee,Q,ue,se),Qs(Ee,oe,J),Gt(Ee,Et(H),Et(I),te,W))}}}if(ve.show&&Qt)if(s!=null){let[A,$]=Le.scales,[N,H]=Le.match,[I,Q]=s.cursor.sync.scales,ue=s.cursor.drag;if(Ve=ue._x,Ge=ue._y,Ve||Ge){let{left:se,top:oe,width:J,height:K}=s.select,we=s.scales[I].ori,Ee=s.posToVal,Be,me,Re,dt,ot,Mt=A!=null&&N(A,I),At=$!=null&&H($,Q);Mt&&Ve?(we==0?(Be=se,me=J):(Be=oe,me=K),Re=M[A],dt=O(Ee(Be,I),Re,v,0),ot=O(Ee(Be+me,I),Re,v,0),wo(zt(dt,ot),Fe(ot-dt))):wo(0,v),At&&Ge?(we==1?(Be=se,me=J):(Be=oe,me=K),Re=M[$],dt=q(Ee(Be,Q),Re,E,0),ot=q(Ee(Be+me,Q),Re,E,0),ko(zt(dt,ot),Fe(ot-dt))):ko(0,E)}else ol()}else{let A=Fe(zi-$i),$=Fe(Ni-Oi);if(P.ori==1){let Q=A;A=$,$=Q}Ve=Xe.x&&A>=Xe.dist,Ge=Xe.y&&$>=Xe.dist;let N=Xe.uni;N!=null?Ve&&Ge&&(Ve=A>=N,Ge=$>=N,!Ve&&!Ge&&($>A?Ge=!0:Ve=!0)):Xe.x&&Xe.y&&(Ve||Ge)&&(Ve=Ge=!0);let H,I;Ve&&(P.ori==0?(H=Jn,I=ye):(H=Zn,I=Me),wo(zt(H,I),Fe(I-H)),Ge||ko(0,E)),Ge&&(P.ori==1?(H=Jn,I=ye):(H=Zn,I=Me),ko(zt(H,I),Fe(I-H)),Ve||wo(0,v)),!Ve&&!Ge&&(wo(0,0),ko(0,0))}if(Xe._x=Ve,Xe._y=Ge,s==null){if(d){if(Ji!=null){let[A,$]=Le.scales;Le.values[0]=A!=null?Wt(P.ori==0?ye:Me,A):null,Le.values[1]=$!=null?Wt(P.ori==1?ye:Me,$):null}Mo(Ml,o,ye,Me,te,W,h)}if(In){let A=d&&Le.setSeries,$=Ht.prox;yn==null?jt<=$&&Ft(en,Xn,!0,A):jt>$?Ft(null,Xn,!0,A):en!=yn&&Ft(en,Xn,!0,A)}}kt&&(X.idx=h,el()),c!==!1&&Ue("setCursor")}let tn=null;Object.defineProperty(o,"rect",{get(){return tn==null&&So(!1),tn}});function So(s=!1){s?tn=null:(tn=y.getBoundingClientRect(),Ue("syncRect",tn))}function Wi(s,c,d,h,x,v,E){U._lock||Qt&&s!=null&&s.movementX==0&&s.movementY==0||(tl(s,c,d,h,x,v,E,!1,s!=null),s!=null?vn(null,!0,!0):vn(c,!0,!1))}function tl(s,c,d,h,x,v,E,A,$){if(tn==null&&So(!1),_n(s),s!=null)d=s.clientX-tn.left,h=s.clientY-tn.top;else{if(d<0||h<0){ye=-10,Me=-10;return}let[N,H]=Le.scales,I=c.cursor.sync,[Q,ue]=I.values,[se,oe]=I.scales,[J,K]=Le.match,we=c.axes[0].side%2==1,Ee=P.ori==0?te:W,Be=P.ori==1?te:W,me=we?v:x,Re=we?x:v,dt=we?h:d,ot=we?d:h;if(se!=null?d=J(N,se)?a(Q,M[N],Ee,0):-10:d=Ee*(dt/me),oe!=null?h=K(H,oe)?a(ue,M[H],Be,0):-10:h=Be*(ot/Re),P.ori==1){let Mt=d;d=h,h=Mt}}$&&(c==null||c.cursor.event.type==Ml)&&((d<=1||d>=te-1)&&(d=En(d,te)),(h<=1||h>=W-1)&&(h=En(h,W))),A?($i=d,Oi=h,[Jn,Zn]=U.move(o,d,h)):(ye=d,Me=h)}let nl={width:0,height:0,left:0,top:0};function ol(){er(nl,!1)}let Ii,Vi,Gi,Ui;function Bi(s,c,d,h,x,v,E){Qt=!0,Ve=Ge=Xe._x=Xe._y=!1,tl(s,c,d,h,x,v,E,!0,!1),s!=null&&(nt(Tl,Ll,ji,!1),Mo(Bs,o,Jn,Zn,te,W,null));let{left:A,top:$,width:N,height:H}=ve;Ii=A,Vi=$,Gi=N,Ui=H}function ji(s,c,d,h,x,v,E){Qt=Xe._x=Xe._y=!1,tl(s,c,d,h,x,v,E,!1,!0);let{left:A,top:$,width:N,height:H}=ve,I=N>0||H>0,Q=Ii!=A||Vi!=$||Gi!=N||Ui!=H;if(I&&Q&&er(ve),Xe.setScale&&I&&Q){let ue=A,se=N,oe=$,J=H;if(P.ori==1&&(ue=$,se=H,oe=A,J=N),Ve&&Xt(R,Wt(ue,R),Wt(ue+se,R)),Ge)for(let K in M){let we=M[K];K!=R&&we.from==null&&we.min!=ge&&Xt(K,Wt(oe+J,K),Wt(oe,K))}ol()}else U.lock&&(U._lock=!U._lock,vn(c,!0,s!=null));s!=null&&(Hn(Tl,Ll),Mo(Tl,o,ye,Me,te,W,null))}function $u(s,c,d,h,x,v,E){if(U._lock)return;_n(s);let A=Qt;if(Qt){let $=!0,N=!0,H=10,I,Q;P.ori==0?(I=Ve,Q=Ge):(I=Ge,Q=Ve),I&&Q&&($=ye<=H||ye>=te-H,N=Me<=H||Me>=W-H),I&&$&&(ye=ye<Jn?0:te),Q&&N&&(Me=Me<Zn?0:W),vn(null,!0,!0),Qt=!1}ye=-10,Me=-10,ce.fill(null),vn(null,!0,!0),A&&(Qt=A)}function Ki(s,c,d,h,x,v,E){U._lock||(_n(s),Fr(),ol(),s!=null&&Mo(Ys,o,ye,Me,te,W,null))}function Yi(){C.forEach(rd),Hr(o.width,o.height,!0)}An(vr,so,Yi);let eo={};eo.mousedown=Bi,eo.mousemove=Wi,eo.mouseup=ji,eo.dblclick=Ki,eo.setSeries=(s,c,d,h)=>{let x=Le.match[2];d=x(o,c,d),d!=-1&&Ft(d,h,!0,!1)},G&&(nt(Bs,y,Bi),nt(Ml,y,Wi),nt(js,y,s=>{_n(s),So(!1)}),nt(Ks,y,$u),nt(Ys,y,Ki),Fl.add(o),o.syncRect=So);let tr=o.hooks=e.hooks||{};function Ue(s,c,d){Jr?vo.push([s,c,d]):s in tr&&tr[s].forEach(h=>{h.call(null,o,c,d)})}(e.plugins||[]).forEach(s=>{for(let c in s.hooks)tr[c]=(tr[c]||[]).concat(s.hooks[c])});let qi=(s,c,d)=>d,Le=Ae({key:null,setSeries:!1,filters:{pub:la,sub:la},scales:[R,k[1]?k[1].scale:null],match:[ia,ia,qi],values:[null,null]},U.sync);Le.match.length==2&&Le.match.push(qi),U.sync=Le;let Ji=Le.key,rl=nc(Ji);function Mo(s,c,d,h,x,v,E){Le.filters.pub(s,c,d,h,x,v,E)&&rl.pub(s,c,d,h,x,v,E)}rl.sub(o);function Ou(s,c,d,h,x,v,E){Le.filters.sub(s,c,d,h,x,v,E)&&eo[s](null,c,d,h,x,v,E)}o.pub=Ou;function zu(){rl.unsub(o),Fl.delete(o),dn.clear(),$l(vr,so,Yi),p.remove(),ee?.remove(),Ue("destroy")}o.destroy=zu;function ll(){Ue("init",e,t),Ti(t||e.data,!1),B[R]?Zr(R,B[R]):Fr(),Yo=ve.show&&(ve.width>0||ve.height>0),bn=kt=!0,Hr(e.width,e.height)}return k.forEach(Si),C.forEach(mu),n?n instanceof HTMLElement?(n.appendChild(p),ll()):n(o,ll):ll(),o}qe.assign=Ae;qe.fmtNum=jl;qe.rangeNum=wr;qe.rangeLog=Mr;qe.rangeAsinh=Ul;qe.orient=$n;qe.pxRatio=pe;qe.join=qf;qe.fmtDate=Yl,qe.tzDate=ip;qe.sync=nc;{qe.addGap=Vp,qe.clipGaps=Pr;let e=qe.paths={points:ac};e.linear=uc,e.stepped=Bp,e.bars=jp,e.spline=Yp}var Go=26,hc="11px Roboto, system-ui, sans-serif",gc=4,ld=Array.from({length:19},(e,t)=>[1,2,5].map(n=>n*10**t)).flat();function Ar(e){let t=Ct(e);t.current=e;let n=Ct(null),o=Ct(null),[r,l]=re(null);Eo(()=>{let a=n.current,u=new qe(cd(t),[[],[]],a);o.current=u,sd(u,t,l);let p=new ResizeObserver(()=>mc(u,a,t.current.height));return p.observe(a),()=>{p.disconnect(),u.destroy()}},[]),Eo(()=>{let a=o.current,[u,p]=e.scene.range;a.batch(()=>{mc(a,n.current,e.height),a.setData([[u-.5,p+.5],[0,1]]),a.redraw(!1,!0)})},[e]);let i=r&&o.current&&e.tooltip(bc(o.current,r,e));return f("div",{class:"plot",style:{height:tt(e.height)},children:[f("div",{ref:n,role:"img","aria-label":e.label}),i&&r&&o.current&&f("div",{class:"tooltip",role:"tooltip",style:id(o.current,r),children:i})]})}function mc(e,t,n){let o=t.clientWidth;o&&(o!==e.width||n!==e.height)&&e.setSize({width:o,height:n})}function bc(e,t,{scene:n}){let[o,r]=n.range,l=(r-o+1)/e.over.clientWidth;return{step:Math.max(o,Math.min(r,o+Math.floor(t.left*l))),reach:4*l,y:t.top}}function id(e,t){let n=e.over.getBoundingClientRect(),[o,r]=[n.left+t.left,n.top+t.top];return{...o>innerWidth*.6?{right:tt(innerWidth-o+14)}:{left:tt(o+14)},...r>innerHeight*.7?{bottom:tt(innerHeight-r+10)}:{top:tt(r+10)}}}function sd(e,t,n){let o=r=>{let l=e.over.getBoundingClientRect();return{left:r.clientX-l.left,top:r.clientY-l.top}};e.over.onmousemove=r=>n(r.buttons?null:o(r)),e.over.onmouseleave=()=>n(null),e.over.ondblclick=()=>t.current.scene.go({zoom:"all"}),e.over.onmousedown=r=>{if(r.button)return;let l=i=>{let[a,u]=[r,i].map(p=>bc(e,o(p),t.current));if(e.setSelect({left:0,top:0,width:0,height:0},!1),Math.abs(i.clientX-r.clientX)>=gc){let p=[Math.min(a.step,u.step),Math.max(a.step,u.step)];t.current.scene.go({zoom:p})}else i.detail<2&&t.current.onPick(a)};addEventListener("mouseup",l,{once:!0})}}function ad(e){let t=r=>e.length>1&&e.every(l=>l%r===0),[n,o]=t(1e6)?[1e6,"M"]:t(1e3)?[1e3,"k"]:[1,""];return e.map(r=>r?`${r/n}${o}`:"0")}function cd(e){let t=()=>e.current.ticks??[],n={font:hc,stroke:()=>Ke("muted"),ticks:{show:!1},grid:{show:!!e.current.ticks,stroke:()=>Ke("grid"),width:1}};return{width:300,height:e.current.height,padding:[e.current.top,14,0,e.current.ticks?0:8],legend:{show:!1},series:[{},{paths:()=>null,points:{show:!1}}],scales:{x:{time:!1},y:{range:()=>[0,1]}},cursor:{y:!1,points:{show:!1},drag:{setScale:!1,dist:gc},bind:{dblclick:()=>null},sync:{key:"steps",filters:{pub:o=>/^mouse(move|leave)$/.test(o)}}},axes:[{...n,size:Go,gap:7,incrs:ld,space:()=>26+6*String(e.current.scene.range[1]).length,values:(o,r)=>ad(r)},{...n,show:!!e.current.ticks,size:56,splits:()=>t().map(o=>o.at),values:()=>t().map(o=>o.text)}],hooks:{draw:[o=>ud(o,e.current)]}}}function ud({ctx:e,bbox:t},{scene:n,draw:o,top:r}){let l=qe.pxRatio,[i,a]=[t.width/l,t.height/l],[u,p]=n.range;e.save(),e.setTransform(l,0,0,l,t.left,t.top),e.beginPath(),e.rect(-4,-r,i+8,r+a+7),e.clip(),e.font=hc,e.textBaseline="middle",o({pen:e,width:i,height:a,x:m=>(m-u+.5)/(p-u+1)*i}),e.restore()}var _c=.05;function vc(e){let t=10**Math.floor(Math.log10(e));return t*([1,2,2.5,5].find(n=>n*t>=e)??10)}function ti(e,t){let n=vc(t/7-e/7),o=Math.ceil(e/n);return Array.from({length:9},(l,i)=>Number(((o+i)*n).toPrecision(12))).filter(l=>l<=t)}function xc(e,t,n=5){let[o,r]=[Math.log10(e),Math.log10(t)],l=r-o>n?Math.ceil(vc((r-o)/n)):1,i=n<3||r-o>3?[1]:r-o>2?[1,3]:[1,2,5],a=[];for(let u=Math.floor(o/l)*l;u<=r;u+=l)a.push(...i.map(p=>+`${p}e${u}`));return a.filter(u=>u>=e&&u<=t)}function fd(e){let t=e.some(o=>Ce(o).includes("e")),n=e.map(o=>t&&Math.abs(o)>=1e3?xl(o):Ce(o));return new Set(n).size<e.length?e.map(o=>o.toPrecision(6)):n}function ni(e,t,n,o){let[r,l]=[e(t)/2,e(n)/2],i=u=>Math.max(0,_c+(1-2*_c)*(e(u)/2-r)/(l-r)),a=fd(o);return{place:i,ticks:o.map((u,p)=>({at:i(u),text:a[p]}))}}function yc(e){let[t,n]=[1/0,-1/0];for(let r of e)[t,n]=[Math.min(t,r),Math.max(n,r)];if(t>n)return[0,1];if(n-t>Math.abs(n)*1e-9)return[t,n];let o=Math.abs(t)/10;return o?[t-o,Math.min(n+o,Number.MAX_VALUE)]:[0,1]}function wc(e,t){let[n,o]=yc(e);if(!t||!e.some(Boolean))return ni(m=>m,n,o,ti(n,o));let[r,l]=yc(e.filter(Boolean).map(Math.abs));if(n>=0){let m=l/r<8?ti(r,l):xc(r,l);return ni(Math.log10,r,l,m)}let i=Math.max(r,l*1e-6),a=xc(i*3,l,2),u=[...a.map(m=>-m),0,...a].filter(m=>m>=n&&m<=o);return ni(m=>Math.asinh(m/i),n,o,u.length>2?u:ti(n,o))}var kc=14,pd=14;function Ut({scene:e,title:t,lines:n,limits:o=[],include:r=[],...l}){let[i,a]=re(),[u,p]=re([]),m=i??l.log??!1,b=n.filter(C=>!u.includes(C.label)),_=b.flatMap(C=>C.traces),g=_.flatMap(C=>[...C.low,...C.high]).filter(C=>C!==null),y=o.filter(C=>C.danger).map(C=>C.value),w=wc([...g,...y,...r],m),S=!g.length&&!_.some(C=>C.bad.some(Boolean));function T(C){let M=R=>C.height*(1-w.place(R));Is(C,e),gr(C,e);let D=[...b].reverse().sort((R,L)=>(R.layer??0)-(L.layer??0));for(let R of D)Ws(C,R,M);o.forEach((R,L)=>{md(C,R,M(R.value),L)});for(let R of b)hd(C,R,e.shown.length>1)}function k(C){let M=Mc(b,C).find(({trace:L,bin:z})=>L.bad[z]),D=Oo(e,C).at(0)?.step,R=M&&Math.max(M.trace.first[M.bin],Math.min(M.trace.last[M.bin],C.step));e.go({step:D??R??C.step,restart:void 0})}return f("section",{class:"card chart","aria-label":t,children:[f("header",{children:[f("h3",{children:t}),l.controls,f(mr,{label:"Scale",options:["Linear","Log"],chosen:+m,onChoose:C=>a(!!C)})]}),f("div",{class:"canvas",children:[f(Ar,{scene:e,label:`${t}, by step`,height:176,top:kc,ticks:g.length?w.ticks:[],draw:T,onPick:k,tooltip:C=>dd(e,b,C)}),S&&e.main.trouble&&f("p",{class:"blank",children:l.empty??"Not recorded in these steps"})]}),f("div",{class:"legend",children:n.map(({label:C},M)=>f("button",{type:"button",title:C,"aria-pressed":!u.includes(C),onClick:()=>p(u.includes(C)?u.filter(D=>D!==C):[...u,C]),children:[f(Sc,{line:n[M]}),f("span",{children:C})]},C))})]})}function Sc({line:e}){return f("svg",{width:"18",height:"10","aria-hidden":"true",fill:e.colour,stroke:e.colour,children:e.shape==="band"?f("rect",{x:"0.5",y:"0.5",width:"17",height:"9","fill-opacity":"0.16","stroke-opacity":"0.65"}):e.shape==="stems"?f("circle",{cx:"9",cy:"5",r:"3"}):f("path",{d:"M0 5H18","stroke-width":"2","stroke-dasharray":e.dash?.join(" ")})})}function Mc(e,{step:t,reach:n}){return e.flatMap(o=>o.traces.flatMap(r=>{let{first:l,last:i}=r,a=ro(r,t),u=b=>r.bad[b]&&l[b]-n<=t&&t<=i[b]+n,p=r.bad[a.bin]?-1:l.findIndex((b,_)=>u(_)),m=o.shape!=="stems"&&l[0]<=t&&t<=i[i.length-1];return a.away<=n||m?[{line:o,trace:r,bin:p<0?a.bin:p}]:[]}))}function dd(e,t,n){let o=Mc(t,n).slice(0,pd),r=o.map(({trace:l,bin:i})=>ln(l.first[i],l.last[i]));return f(Ne,{children:[f("b",{children:r.at(0)??`Step ${n.step}`}),o.map(({line:l,trace:i,bin:a},u)=>f("div",{class:"reading",children:[f(Sc,{line:l}),f("span",{children:[l.label,l.traces.length>1&&`, attempt ${i.restart+1}`,r[u]!==r[0]&&` (${r[u].toLowerCase()})`]}),f("b",{children:Fs(i,a)}),i.bad[a]&&f("b",{class:"bad",children:i.bad[a]})]},`${l.label} ${i.restart}`)),Oo(e,n).map(({step:l,text:i})=>f("div",{class:"muted",children:[i," at step ",l]},`${i} ${l}`))]})}function md({pen:e,width:t,height:n},o,r,l){if(r<0||r>=n)return;e.save(),e.strokeStyle=e.fillStyle=Ke(o.danger?"bad":"muted"),e.lineWidth=1,e.setLineDash([4,3]),e.stroke(new Path2D(`M0 ${Math.floor(r)+.5}H${t}`)),e.setLineDash([]),e.strokeStyle=Ke("card"),e.lineWidth=3,e.lineJoin="round",e.textAlign="left";let i=r+(r+kc<14||l&&r<n-16?9:-7);e.strokeText(o.label,4,i),e.fillText(o.label,4,i),e.restore()}function hd(e,t,n){let{pen:o}=e;o.strokeStyle=n?t.colour:Ke("bad"),o.lineWidth=1.5;for(let{first:r,last:l,bad:i}of t.traces){let a={first:r.filter((u,p)=>i[p]),last:l.filter((u,p)=>i[p])};for(let[u,p]of kl(e,a,7)){let m=Math.max(1,Math.floor((p-u)/9));for(let b=.5;b<m;b++)o.stroke(new Path2D(`M${u+b*(p-u)/m-3} -10l6 6m0 -6l-6 6`))}}}function Dr(e,t,n){let o=Math.max(1,Math.round(t));if(o>n[1]-n[0])return"all";let r=Math.round(e-(o-1)/2),l=Math.max(n[0],Math.min(r,n[1]-o+1));return[l,l+o-1]}function Jt({go:e,range:t,whole:n},o,r){let l=o<t[0]||o>t[1];e({step:o,restart:r,...l&&{zoom:Dr(o,t[1]-t[0]+1,n)}})}var Tc=[[],[5,3],[1.5,2.5],[8,3,2,3],[3,5],[10,4]],oi=({run:e})=>e.name.replace(/\/numerics$/,"");function pn(e,t){let n=e.shown.length>1;return e.shown.flatMap(o=>{let r=0;return t(o).flatMap(({tensor:l,measure:i,name:a,dash:u})=>{if(!l)return[];let p=i==="range",m=p?0:r++,b=a??ft(l,o.replicas);return[{label:n?`${oi(o)}: ${b}`:b,colour:to(o.slot+(n?0:m),e.dark),dash:u??(n?Tc[m%Tc.length]:void 0),shape:p?"band":void 0,layer:p?-1:m,traces:Hs(o.series,l,i)}]})})}var $r=e=>({tensor:e,measure:"value"});var Cc={global_clipnorm:"global_clipnorm",clipnorm:"clipnorm, for each variable",clipvalue:"clipvalue, for each value"},ri=({traits:e,name:t})=>Cc[e.find(n=>n in Cc)??""]??t;function gd({gradients:e,clipped:t,thresholds:n}){return[{tensor:e,measure:"norm",name:t?"before clipping":"norm"},{tensor:t,measure:"norm",name:"after clipping"},...n.map(o=>({tensor:o,measure:"value",name:ri(o),dash:[2,3]}))]}function Pc({scene:e,onChoose:t}){let n=e.shown.find(({features:l})=>l.gradients);if(!n)return null;let{gradients:o,allGradients:r}=n.features;return f(Ut,{scene:e,title:"Gradient norm",log:!0,lines:pn(e,({features:l})=>gd(l)),controls:f(cn,{label:"Which gradients",options:r.map(l=>[l.id,ft(l,n.replicas)]),chosen:o?.id,onChoose:t})})}function Ec({scene:e}){let{run:t,features:n}=e.main,o=n.gradients?.id,r=no("clipping",t,o?{...e.view,tensor:o}:null);return o?f("section",{class:"card clipping","aria-label":"Clipping",children:[f("header",{children:[f("h3",{children:"Clipping"}),f("span",{class:"subject",children:[n.gradients?.name,", over the steps in view"]})]}),r?.steps?f("div",{class:"parts",children:[f(bd,{scene:e,known:r}),f(_d,{known:r}),f(xd,{scene:e,known:r})]}):f("p",{class:"muted",children:r?.steps===0?"Not recorded in these steps":"Reading every step\u2026"})]}):null}function bd({scene:e,known:t}){let{features:n,series:o}=e.main,{clipped:r,compared:l,non_finite:i}=t;return f("div",{children:[l?f(Ne,{children:[f("b",{class:"figure",children:yl(r/l)}),f("p",{children:[Ye(r)," of ",Cn(l,"step")," clipped"]})]}):f("p",{children:"No clipping was recorded."}),n.thresholds.map(a=>f("p",{class:"muted",children:["Threshold ",Ce(o.find(({id:u})=>u===a.id)?.max.at(-1))," (",ri(a),")"]},a.id)),i>0&&f("p",{class:"muted",children:["The gradient is non-finite in ",Cn(i,"step"),"."]})]})}function _d({known:e}){return e.percentiles.length?f("table",{children:[f("thead",{children:f("tr",{children:[f("th",{children:"Percentile"}),f("th",{children:e.compared?"Pre-clip norm":"Norm"})]})}),f("tbody",{children:e.percentiles.map(([t,n])=>f("tr",{children:[f("td",{children:{50:"median",100:"highest"}[t]??`${t}th`}),f("td",{children:Ce(n)})]},t))})]}):null}function xd({scene:e,known:t}){if(!t.variables.length)return null;let n=`${e.main.features.gradients?.name}/`,o=(r="")=>r.startsWith(n)?r.slice(n.length):r;return f("table",{class:"variables",children:[f("thead",{children:f("tr",{children:[f("th",{children:"Share of the squared norm"}),t.examples.map(({step:r,restart:l},i)=>f("th",{children:f("button",{type:"button",class:"link",title:`Open step ${r}`,onClick:()=>Jt(e,r,l),children:i?"at its highest":"at its median"})},i?"highest":"median"))]})}),f("tbody",{children:t.variables.map(({id:r,shares:l})=>f("tr",{children:[f("td",{children:f("button",{type:"button",class:"link quiet",title:e.main.tensors.get(r)?.name,onClick:()=>e.go({tensor:r}),children:f("bdi",{children:o(e.main.tensors.get(r)?.name)})})}),l.map((i,a)=>f("td",{class:"share",style:{"--share":`${100*(i??0)}%`},children:i===null?"\u2013":yl(Math.min(i,1))},a?"highest":"median"))]},r))})]})}function Rc(e,t,n,o=[]){let r=o.map(u=>u||null),{first:l=[],last:i=[]}=n??{};return{label:e,colour:t,shape:"stems",traces:[{first:l,last:i,restart:0,low:r,high:r,bad:[],alone:[]}]}}function Lc({scene:e}){let t=e.main.trouble?.counts,n=e.shown.length>1?e.shown.map(o=>{let r=o.trouble?.counts,l=r?.nan.map((i,a)=>i+r.posinf[a]+r.neginf[a]);return Rc(oi(o),to(o.slot,e.dark),r,l)}):["nan","posinf","neginf"].map((o,r)=>Rc(Lo[r],Ke(o),t,t?.[o]));return f(Ut,{scene:e,lines:n,title:"NaN and Inf counts",log:!0,include:[1,10],controls:f("span",{class:"subject",title:"Where steps share a point, their counts are added up",children:"all tensors"}),empty:"Every value in these steps is finite"})}function li(e){if(!e?.limits)return[];let{underflow:t,slope:n,saturation:o}=e.limits,r=!e.traits.includes("stable"),l=(a,u)=>({value:a,danger:r,label:`${u} at ${Ce(a,3)}${r?"":" (harmless with this loss)"}`});if(e.traits.includes("sigmoid")){let a={...l(-t,"and exactly 0"),danger:!1};return[l(o,`${e.dtype} sigmoid is exactly 1`),a]}let i=n<t?[l(n,"the slope of its log overflows")]:[];return[l(t,`${e.dtype} softmax underflows`),...i]}function ii(e){let t={tensor:e,measure:"range",name:"min to max"};return e?.role==="logits"&&!e.traits.includes("sigmoid")?[{tensor:e,measure:"gap",name:"widest gap"},t]:[t]}function Ac({scene:e,onChoose:t}){let n=e.shown.find(({features:l})=>l.logits);if(!n)return null;let{logits:o,allLogits:r}=n.features;return f(Ut,{scene:e,title:"Logits",lines:pn(e,({features:l})=>ii(l.logits)),limits:li(o),controls:f(cn,{label:"Which logits",options:r.map(l=>[l.id,ft(l,n.replicas)]),chosen:o?.id,onChoose:t})})}function Dc({scene:e,choose:t}){function n(o,r,l){let i=pn(e,({features:u})=>u[r].map($r)),a=i.some(u=>u.traces.some(({low:p})=>p.some(m=>(m??0)<0)));return i.length>0&&f(Ut,{scene:e,title:o,lines:i,log:l&&!a})}return f("div",{class:"charts",children:[n("Loss","losses",!0),f(Lc,{scene:e}),f(Ac,{scene:e,onChoose:o=>t({logits:o})}),f(Pc,{scene:e,onChoose:o=>t({gradients:o})}),n("Accuracy","accuracy",!1),n("Loss scale","lossScale",!0),f(Ec,{scene:e})]})}var $c=6;function Or(e,t,n){let o=Ct(null),[r,l]=re(0),i=Math.max(0,Math.min(r,e*t-n));return{box:o,offset:i,start:Math.max(0,Math.floor(i/t)-$c),stop:Math.min(e,Math.ceil((i+n)/t)+$c),onScroll:()=>l(o.current?.scrollTop??0),reveal(a){let u=o.current;if(!u||a<0)return;let p=a*t;(p<u.scrollTop||p+t>u.scrollTop+n)&&(u.scrollTop=(a-Math.floor(n/t/3))*t)}}}var zc=-32768,Nc=-32767,yd=12,ai=2,yt=16,Oc=10,si=e=>{let t=atob(e),n=new Uint8Array(t.length);for(let o=0;o<t.length;o++)n[o]=t.charCodeAt(o);return n};function Hc(e,t){let[n,o,r]=[new Int16Array(si(e.levels).buffer),si(e.kinds),si(e.expected)];return e.ids.flatMap((l,i)=>{let a=t.get(l);if(!a)return[];let u=[i*e.first.length,(i+1)*e.first.length],p=n.subarray(...u),m=p.filter(g=>g>Nc).sort(),b=m[m.length>>1]??0,_=m.length?[m[0],m[m.length-1]]:void 0;return{tensor:a,levels:p,kinds:o.subarray(...u),expected:r[i],usual:b,extremes:_}})}function Fc(e){let t=e.flatMap(({extremes:a,usual:u})=>a?[[...a,u]]:[]),n=(a,u)=>Int16Array.from(t,p=>p[a]).sort()[Math.round(u*(t.length-1))]??0,[o,r]=[n(2,.5),50*yd],l=Math.floor(Math.max(n(0,.05),o-r)/100),i=Math.ceil(Math.min(n(1,.98),o+r)/100);return[l,Math.max(i,l+1)]}function Wc({levels:e,kinds:t,usual:n},o){let r=Lo.filter((u,p)=>t[o]&1<<p).join(", "),l=e[o];if(l===zc)return["not recorded",r];if(l===Nc)return[r?"":"norm 0",r];let[i,a]=[l,l-n].map(u=>Ce(10**(u/100),2));return[`norm \u2248 ${i}, ${a}\xD7 its median`,r]}var vd={light:[["#f3f8e2","#bfe5c0","#6cc3c1","#2f93bf","#2659a5","#14235f"],["#2166ac","#85b8da","#f1f3f5","#e3bb62","#8a5a08"]],dark:[["#1f2544","#2c4a80","#2c7c9e","#3fae9f","#94d68e","#f2f5b0"],["#7dbcff","#3f6f9f","#33373d","#9c7c30","#ffd772"]]},Ic=(e,t)=>vd[e?"dark":"light"][+t];function wd(e){let t=(n,o)=>Number.parseInt(n.slice(1+2*o,3+2*o),16);return Array.from({length:65},(n,o)=>{let r=o/64*(e.length-1),[l,i,a]=[e[Math.floor(r)],e[Math.ceil(r)],r%1];return`rgb(${[0,1,2].map(u=>Math.round(t(l,u)*(1-a)+t(i,u)*a))})`})}function Vc(e,t,n,o,r){let{pen:l,x:i}=e,a=wd(o.ramp),{a:u,e:p}=l.getTransform(),m=g=>(Math.round(g*u+p)-p)/u,b=t.first.map((g,y)=>{let w=Math.max(t.last[y]+1,t.first[y+1]??-1/0),[S,T]=[m(i(g-.5)),m(i(w-.5))];return[S,Math.max(T,m(S+1))]}),_={nan:Ke("nan"),inf:Ke("posinf"),calm:Ke("calm"),on:Ke("card")};for(let[g,y]of n){let w=[];b.forEach(([S,T],k)=>{if(g.levels[k]===zc)return;let C=Math.max(0,Math.min(1,o.place(g.levels[k],g)));if(l.fillStyle=a[Math.round(64*C)],l.fillRect(S,y,T-S,yt-1),!g.kinds[k])return;let M=r[k]?g.kinds[k]&~g.expected:0,[D,R,L]=[!!(M&1),M>0,w.at(-1)];L&&L.to>=S&&L.nan===D&&L.fails===R?L.to=T:w.push({from:S,onset:T,to:T,nan:D,fails:R})});for(let{from:S,onset:T,to:k,nan:C,fails:M}of w){if(!M){l.fillStyle=_.calm,l.fillRect(S,y+yt-5,Math.max(k-S,3),4);continue}let D=Math.max(k-S,Oc-2),R=Math.max(1,Math.floor(D/Oc)),[L,z]=[(S+k-D)/2,D/R],Y=C?"m-2.5 -2.5l5 5m0 -5l-5 5":"m0 -4.5v9",F=q=>`M${L+(q+.5)*z} ${y+(yt-1)/2}${Y}`,P=q=>new Path2D(Array.from({length:q},(B,ne)=>F(ne)).join("")),V=C?_.nan:_.inf;l.fillStyle=_.on,l.fillRect(L,y,D,yt-1),l.fillStyle=l.strokeStyle=V,l.lineWidth=1.2,l.globalAlpha=.2,l.fillRect(L,y,D,yt-1),l.globalAlpha=.6,l.stroke(P(R)),l.globalAlpha=1;let O=Math.max(1,Math.round((T-S)/z));l.fillRect(L,y,O*z,yt-1),l.strokeStyle=_.on,l.stroke(P(O))}}}var kd=32;function Sd(e){return e.flatMap((t,n)=>n&&e[n-1].tensor.phase===t.tensor.phase?[t]:[sn(t.tensor),t])}function Gc({scene:e}){let{run:t,tensors:n,replicas:o,overview:r,trouble:l,features:i}=e.main,[a,u]=re(""),[p,m]=re(""),[b,_]=re(!1),[g,y]=re(!1),w=no("heat_map",t,{...e.view,width:e.width}),S=ut(()=>w&&Hc(w,n),[w,n]),T=ut(()=>{let{test:G}=an(a),Z=({tensor:ee,kinds:Se})=>G(ee.name)&&(!p||p===sn(ee))&&(!g||Se.some(Boolean));return S?.filter(Z)??[]},[S,a,p,g]),k=ut(()=>Sd(T),[T]),C=ut(()=>Fc(T),[T]),M=yt*Math.max(3,Math.min(k.length,kd)),{box:D,offset:R,start:L,stop:z,onScroll:Y,reveal:F}=Or(k.length,yt,M),P=ut(()=>Pn(r),[r]),V=(i.opened??P)?.id;Te(()=>{F(k.findIndex(G=>typeof G!="string"&&G.tensor.id===V))},[V,!S]);let O=k.slice(L,z).map((G,Z)=>[G,(L+Z)*yt-R]),[q,B]=b?[-ai,ai]:C,ne=Ic(e.dark,b);function j(G){if(!w)return;let{first:Z=[],last:ee=[]}=l?.failing??{},Se=w.first.map(($e,Ze)=>Z.some((Oe,vt)=>Oe<=w.last[Ze]&&ee[vt]>=$e)),De=O.filter($e=>typeof $e[0]!="string"),he=($e,Ze)=>(($e-(b?Ze.usual:0))/100-q)/(B-q);G.pen.save(),G.pen.clip(new Path2D(`M0 0h${G.width}v${G.height}H0z`)),Vc(G,w,De,{ramp:ne,place:he},Se),G.pen.restore(),gr(G,e,{failure:!1})}function Je({step:G,reach:Z,y:ee}){let Se=k[Math.floor((ee+R)/yt)];if(!w?.first.length||typeof Se!="object")return;let{bin:De}=ro(w,G),he=Oe=>w.first[Oe]-Z<=G&&G<=w.last[Oe]+Z,$e=Se.kinds[De]?De:Se.kinds.findIndex((Oe,vt)=>Oe>0&&he(vt)),Ze=$e<0?De:$e;return{row:Se,bin:Ze,first:w.first[Ze],last:w.last[Ze]}}function _e(G){let Z=Je(G);if(!Z)return null;let[ee,Se]=Wc(Z.row,Z.bin);return f(Ne,{children:[f("b",{children:ln(Z.first,Z.last)}),f("div",{children:ft(Z.row.tensor,o)}),f("div",{children:[ee," ",f("b",{class:"bad",children:Se})]})]})}function ie(G){let Z=Je(G);if(!Z)return;let ee=Math.max(Z.first,Math.min(Z.last,G.step)),Se=Oo(e,G).at(0)?.step??ee;e.go({step:Se,restart:void 0,tensor:Z.row.tensor.id})}let ce=k[Math.floor(R/yt)],X=S?.length??0,U=S?.some(G=>!G.tensor.traits.includes("plain")),Pe=[...new Set(S?.map(G=>sn(G.tensor)))];return f("section",{class:"card heat-map","aria-label":"Heat map",children:[f("header",{children:[f("h3",{children:"All tensors"}),f("span",{class:"subject",children:[T.length<X&&`${Ye(T.length)} of `,S&&Ye(X),U&&f("span",{class:"roomy",children:", in execution order"})]}),f("label",{children:[f("input",{type:"checkbox",checked:g,onChange:()=>y(!g)}),"Non-finite only"]}),Pe.length>1&&f(cn,{label:"Phase",options:[["","All phases"],...Pe.map(G=>[G,G])],chosen:p,onChoose:m}),f(oo,{label:"Filter tensors",text:a,onChange:u}),f(mr,{label:"Colour",options:["Norm","Change"],chosen:+b,onChoose:G=>_(!!G)})]}),f("div",{class:"scroller",ref:D,onScroll:Y,style:{height:tt(M+Go)},children:f("div",{style:{height:tt(Math.max(M,k.length*yt)+Go)},children:f("div",{class:"window",children:[f("div",{class:"labels",style:{height:tt(M)},children:[O.map(([G,Z])=>typeof G=="string"?f("h4",{style:{top:tt(Z)},children:G},G):f("button",{type:"button",class:G.tensor===P?"bad":"",style:{top:tt(Z)},title:`${ft(G.tensor,o)} (${sn(G.tensor)})`,tabIndex:-1,"aria-pressed":G.tensor===i.opened,onClick:()=>e.go({tensor:G.tensor.id}),children:f("bdi",{children:ft(G.tensor,o)})},G.tensor.id)),typeof ce=="object"&&f("h4",{class:"pinned",children:sn(ce.tensor)})]}),f(Ar,{scene:e,draw:j,tooltip:_e,label:"The norm of every tensor, by step",height:M+Go,top:0,onPick:ie}),!k.length&&f("p",{class:"blank",children:S?"No tensor matches":"Loading\u2026"})]})})}),f("ul",{class:"key",children:[f("li",{children:[b?"Norm against the tensor's median":"Norm",f("span",{children:[Ce(10**q),b&&"\xD7"]}),f("i",{class:"ramp",style:{background:`linear-gradient(90deg, ${ne})`}}),f("span",{children:[Ce(10**B),b&&"\xD7"]})]}),f("li",{class:"cell nan",children:"NaN"}),f("li",{class:"cell inf",children:"Inf"}),f("li",{class:"calm",children:"non-finite, but expected"})]})]})}var Md=["learning_rate","loss_scale","threshold","accuracy"];function Uc({traits:e,role:t,phase:n}){return e.includes("plain")?!e.includes("histogram"):Md.includes(t)||n==="loss"}function Td({features:{opened:e},series:t}){if(!e)return[];if(Uc(e))return[$r(e)];if(e.role==="logits")return ii(e);let n={tensor:e,measure:"norm",name:"norm"};return t.some(({id:r,max:l})=>r===e.id&&l.some(i=>i!==null))?[n,{tensor:e,measure:"range",name:"min to max"}]:[n]}var Cd={value:65504,label:"the largest float16 value, 65504",danger:!1};function Bc({scene:e,asked:t}){let n=Ct(t);Te(()=>{t&&t!==n.current&&document.querySelector("[aria-label=History]")?.scrollIntoView({block:"nearest"}),n.current=t},[t]);let{features:o,replicas:r}=e.main,l=o.opened;if(!l)return null;let i=pn(e,Td),a=i.some(p=>p.shape),u=[l.phase,!l.traits.includes("plain")&&l.dtype].filter(Boolean);return f(Ut,{scene:e,lines:i,title:"History",log:!Uc(l)&&!a,limits:l.dtype==="float16"&&!l.limits&&a?[Cd]:li(l),controls:f("span",{class:"subject",children:[f("b",{children:ft(l,r)})," ",u.map(p=>` \xB7 ${p}`)]})})}var st={size:0,nan:1,posinf:2,neginf:3,zeros:4,ones:5,zeroRows:6,min:7,max:8,norm:9,gap:10};var ci=e=>e.slice(st.nan,st.neginf+1),Uo=e=>ci(e).reduce((t,n)=>t+(n??0),0),go=e=>Uo(e)&&!e[st.norm]?null:e[st.norm];function Pd({now:e,before:t}){let[n,o]=[go(e),go(t)];return n===null||!o||Uo(e)||Uo(t)?null:n/o}function ui({now:e,tensor:t}){let[n,o,r,l]=[st.gap,st.zeros,st.ones,st.zeroRows].map(a=>e[a]);return[n!==null&&!t.traits.includes("sigmoid")&&`gap ${Ce(n,3)}`,l&&Cn(l,"all-zero row"),o&&Cn(o,"zero"),r&&Cn(r,"one")].filter(Boolean).join(", ")}function On(e,t,n,o=Ce){return{key:e,title:t,rank:n,text:r=>o(n(r))}}var fi=[{key:"phase",title:"Phase",hint:"Execution order",text:e=>sn(e.tensor),rank:e=>-e.order},{key:"tensor",title:"Tensor",text:e=>e.tensor.name,rank:e=>e.tensor.name},{key:"replica",title:"Replica",text:e=>String(e.tensor.replica),rank:e=>-e.tensor.replica},On("size","Size",e=>e.now[st.size],e=>Ye(e??0))],pi=[{key:"bad",title:"Non-finite",text:e=>Ao(ci(e.now),e.now[st.size]===1),rank:e=>Uo(e.now)},On("min","Min",e=>e.now[st.min]),On("max","Max",e=>e.now[st.max]),On("norm","Norm",e=>go(e.now))],di=[On("min-before","Min",e=>e.before[st.min]),On("max-before","Max",e=>e.before[st.max]),{key:"norm-before",title:"Norm",rank:e=>go(e.before),text:({before:e})=>go(e)===null&&Uo(e)?Ao(ci(e).map(t=>t&&1),!0):Ce(go(e))},{...On("change","Change",Pd,e=>e===null?"":`${Ce(e,3)}\xD7`),hint:"This step's norm over the norm before"}];function jc(e,t,n){let o=e.map(r=>({row:r,rank:t.rank(r)}));return o.sort(({rank:r},{rank:l})=>{if(r===null||l===null)return+(r===null)-+(l===null);let i=typeof r=="string"?r.localeCompare(String(l)):Number(l)-r;return n?-i:i}),o.map(({row:r})=>r)}var Bo=26,Ed=2*Bo,Rd=24,Ld={healthy:"did not fail",skipped:"skipped its update for a non-finite gradient",failed:"failed",poisoned:"failed: the weights were non-finite before it"};function Kc({scene:e,table:t}){let{tensors:n,replicas:o,features:r}=e.main,[l,i]=re(""),[a,u]=re({column:fi[0],reversed:!1}),p=ut(()=>{let{test:L}=an(l),z=t.ids.flatMap((Y,F)=>{let P=n.get(Y);return!P||!L(P.name)?[]:[{order:F,tensor:P,state:t.states[F],now:t.values[F],before:t.before[F]}]});return jc(z,a.column,a.reversed)},[t,n,l,a]),m=Bo*Rd,{box:b,start:_,stop:g,onScroll:y,reveal:w}=Or(p.length,Bo,m),S=t.ids[t.states.indexOf("origin")],T=r.opened?.id,k=L=>w(p.findIndex(z=>z.tensor.id===L));Te(()=>k(S),[S]),Te(()=>k(T),[T]);let C=fi.filter(L=>o||L.key!=="replica"),M=[...C,...pi,...di];function D(L){u({column:L,reversed:L===a.column&&!a.reversed}),b.current?.scrollTo({top:0})}let R=["phase","tensor","replica"].includes(a.column.key)!==a.reversed;return f("section",{class:"card step-table","aria-label":"Step table",children:[f("header",{children:[f("h3",{children:["Step ",t.step]}),f("span",{class:`subject ${t.status}`,children:Ld[t.status]}),t.restarts.length>1&&f(cn,{label:"Attempt",options:t.restarts.map(L=>[String(L),`Attempt ${L+1}`]),chosen:String(t.restart),onChoose:L=>e.go({step:t.step,restart:Number(L)})}),f(oo,{label:"Filter rows",text:l,onChange:i})]}),f("div",{class:"scroller",ref:b,onScroll:y,style:{maxHeight:tt(Ed+m)},children:[f("table",{"aria-rowcount":p.length+2,children:[f("thead",{children:[f("tr",{children:[C.map(({key:L})=>f("td",{class:L},L)),f("th",{colSpan:pi.length,children:["Step ",t.step]}),f("th",{colSpan:di.length,children:t.previous===null?"No step before":`Step ${t.previous}`})]}),f("tr",{children:M.map(L=>f("th",{class:L.key,"aria-sort":L===a.column?R?"ascending":"descending":void 0,children:f("button",{type:"button",title:L.hint,onClick:()=>D(L),children:L.title})},L.key))})]}),f("tbody",{children:[f("tr",{class:"spacer",style:{height:tt(_*Bo)}}),p.slice(_,g).map((L,z)=>f("tr",{class:`${L.state} ${L.tensor.id===T?"opened":""}`,"aria-rowindex":_+z+3,children:M.map(Y=>f("td",{class:Y.key,children:Y.key==="tensor"?f(Ad,{row:L,scene:e}):Y.key==="bad"?f("div",{title:Y.text(L),children:Y.text(L)}):Y.text(L)},Y.key))},L.tensor.id)),f("tr",{class:"spacer",style:{height:tt((p.length-g)*Bo)}})]})]}),!p.length&&f("p",{class:"muted",children:"No tensor matches."})]})]})}function Ad({row:e,scene:t}){let{tensor:n,state:o}=e,r=n.role==="backflow",l=r?`The gradient that reaches ${n.name}`:n.name;return f("div",{children:[r&&f("span",{title:l,children:"\u2202"}),f("button",{type:"button",class:"link quiet",title:`${l} (${n.dtype})`,onClick:()=>t.go({tensor:n.id}),children:f("bdi",{children:n.name})}),o!=="finite"&&f("span",{class:"tag",children:o}),f("span",{class:"extras",title:ui(e),children:ui(e)})]})}var Yc=100,qc=10;function Dd(e,t,n){let{go:o,range:r,whole:l,step:i,main:a}=e,{failure:u,warnings:p}=a.overview.verdict,m=r[1]-r[0]+1,b=i>=r[0]&&i<=r[1]?i:(r[0]+r[1])/2,_=S=>typeof S=="number"?()=>Jt(e,S,t?.restart):void 0,g=S=>async()=>{try{let T=await Tn(rn("next_failure",{run:a.run.name,step:i,backwards:S}));T.step===null?n(`No ${S?"earlier":"later"} step fails`):Jt(e,T.step,T.restart)}catch(T){n(T.message)}},y=u??p.at(0);function w(S){let T=p.map(M=>M.step).filter(M=>M<S&&M>=S-4*Yc),k=Math.min(S-Yc,(T.at(-1)??S)-qc),C=[Math.max(l[0],k),Math.min(l[1],S+qc)];o({zoom:C,step:S,restart:u?.restart})}return{ArrowLeft:_(t?.back),ArrowRight:_(t?.forward),n:u?g(0):void 0,p:u?g(1):void 0,f:y&&(()=>w(y.step)),"+":m>1?()=>o({zoom:Dr(b,Math.floor(m/2),l)}):void 0,"-":e.view.first===void 0?void 0:()=>o({zoom:Dr(b,m*2,l)}),0:e.view.first===void 0?void 0:()=>o({zoom:"all"})}}function $d(e){Eo(()=>{function t(o){if(o.target.matches?.("input:not([type=checkbox]), select")||o.ctrlKey||o.metaKey||o.altKey)return;let l=e[o.key==="="?"+":o.key];l&&(o.preventDefault(),l())}let n=o=>o.target===parent.document.body&&innerHeight>0&&t(o);return addEventListener("keydown",t),parent!==window&&parent.addEventListener("keydown",n),()=>{removeEventListener("keydown",t),parent.removeEventListener("keydown",n)}})}function Jc({scene:e,table:t}){let[n,o]=re(""),[r,l]=re(),i=Dd(e,t,y=>{o(y),setTimeout(()=>o(""),3e3)});$d(i);let{run:a,overview:u,trouble:p}=e.main,{failure:m,warnings:b}=u.verdict,_=(y,w,S=w)=>f("button",{type:"button",class:y==="f"?"button primary":"button","aria-label":w,"aria-keyshortcuts":y,title:`${w} (${y.startsWith("Arrow")?`${y.slice(5).toLowerCase()} arrow`:y})`,disabled:!i[y],onClick:i[y],children:S});function g(y){/^-?\d{1,15}$/.test(y.trim())&&Jt(e,Number(y)),l(void 0)}return f(Ne,{children:[f("div",{class:"toolbar",children:[i.f&&_("f",m?"Lead-up to the failure":"Lead-up to the warning"),f("div",{class:"joined",children:[_("+","Zoom in","+"),_("-","Zoom out","\u2212"),_("0","Whole run")]}),f("output",{children:[f("span",{class:"range",children:n||ln(...e.range)}),!n&&e.range[1]<e.whole[1]&&f("span",{class:"roomy",children:[" (the run ends at ",e.whole[1],")"]})]}),f("div",{class:"joined",children:[_("ArrowLeft","Previous step","\u2039"),f("input",{"aria-label":"Step",inputMode:"numeric",style:{width:`${Math.max(4,String(e.whole[1]).length)+3}ch`},value:r??e.step,onInput:y=>l(y.currentTarget.value),onChange:y=>g(y.currentTarget.value)}),_("ArrowRight","Next step","\u203A")]}),m&&_("n","Next failure"),f("a",{class:"button",title:"Download every tensor of this run, for the steps in view",href:rn("csv",{run:a.name,...e.view}),download:`${a.name.replace(/^\.$/,"run").replace(/[\\/]/g,"_")}.csv`,children:"CSV"})]}),f("ul",{class:"key","aria-label":"Marks",children:[m&&f("li",{class:"failing",children:"failing steps"}),!!p?.counts.first.length&&f("li",{class:"cross",children:"non-finite"}),b.length>0&&f("li",{class:"warned",children:"warning"}),!!p?.skipped.first.length&&f("li",{class:"skipped",children:"update skipped"}),u.attempts.length>1&&f("li",{class:"restart",children:"restart"}),f("li",{class:"hint",children:"Drag to zoom, click to open a step, double-click to zoom out"})]})]})}function Od({kind:e,dtype:t,limit:n,stable:o}){let r=Ce(n,3),l="No limit: the loss works on logits";return{gap:["Widest logit gap",o?l:`log(softmax) gives out at ${r} in ${t}`],logit:["Largest logit",o?l:`A sigmoid saturates at ${r} in ${t}`],norm:["Highest gradient norm",`Its square overflows at ${r}`],value:["Largest value",`${t} ends at ${r}`]}[e]}function zd({kind:e,value:t,limit:n}){return e==="gap"||e==="logit"?t/n:Math.log1p(t)/Math.log(n)}function Zc({scene:e}){let{overview:t,tensors:n}=e.main;return t.headroom.length?f("ul",{class:"headroom","aria-label":"Headroom",children:t.headroom.map(o=>{let[r,l]=Od(o),i=o.stable?0:Math.min(1,zd(o));return f("li",{children:[f("span",{class:"muted",children:r}),f("div",{children:[f("b",{children:Ce(o.value,3)}),f("button",{type:"button",class:"link",onClick:()=>e.go({tensor:o.id}),children:n.get(o.id)?.name})]}),f("div",{class:i>=.8?"meter near":"meter",children:f("div",{style:{width:`${100*i}%`}})}),f("span",{class:"muted",children:l})]},o.kind)})}):null}var mi=12,hi={poisoned:"Poisoned: the weights are non-finite",recovered:"Recovered: training was left in a finite state",ongoing:"Ongoing: the last recorded step fails too"};function gi({failure:e,warnings:t,gaps:n,first_step:o}){if(e)return`failed at step ${e.step}`;if(o===null)return"cannot be read";let r=n.length?", as far as it can be read":"";return t.length?`has ${t.length>1?`${t.length} warnings`:"a warning"}${r}`:`is healthy${r}`}function Nd(e){if(e.length>2&&e.every((o,r)=>o===e[0]+r))return`batch rows ${e[0]} to ${e.at(-1)}`;let n=e.length>mi?` and ${e.length-mi} more`:"";return`batch row${e.length>1?"s":""} ${e.slice(0,mi).join(", ")}${n}`}function bi(e){let{phase:t,layer:n,worker:o,replica:r,restart:l,rows:i}=e;return[t&&t!==e.tensor&&`phase ${t}`,n&&n!==e.tensor&&`layer ${n}`,o&&`worker ${o}`,r&&`replica ${r}`,l&&`attempt ${l+1}`,i?.length&&Nd(i)].filter(a=>!!a)}var _i=({file:e,line:t})=>e&&t!==null?`${e}:${t}`:e,zr=({file:e,offset:t,length:n,reason:o})=>e?`${e}, ${Ye(n)} bytes from byte ${Ye(t)}: ${o}`:o,bo=e=>e.replace(/[\\`*_[\]<>&|~$]/g,"\\$&").replace(/\s+/g," ");function Qc(e){let{failure:t,first_step:n,last_step:o}=e,r=(i,a)=>a.length?[`**${i}**`,a.map(u=>`- ${bo(u)}`).join(`
`)]:[],l=[`### ${bo(e.run)} ${gi(e)}`];if(t){let{op:i}=t;l.push(`${bo(t.message)} (\`${t.cause}\`)`,`**Origin:** ${bo([t.tensor,...bi(t)].join(", "))}`),i&&l.push(`**Op:** ${bo([i.type,_i(i)].filter(Boolean).join(" at "))}`),i?.source&&l.push(i.source.replace(/^/gm,"    ")),l.push(...r("Evidence",t.evidence),`**Fix:** ${bo(t.fix)}`,`**Outcome:** ${hi[t.outcome]}`)}return l.push(...r("Warnings",e.warnings.map(i=>`Step ${i.step}: ${i.message}`)),...r("Unreadable",e.gaps.map(zr)),...r("Notes",e.notes)),n!==null&&l.push(`Steps ${n} to ${o} were recorded.`),`${l.join(`

`)}
`}var xi=5;function vi({overview:e,scene:t}){let{verdict:n}=e,{failure:o,warnings:r,gaps:l,notes:i,first_step:a,last_step:u}=n;return f("section",{class:`card verdict ${n.status}`,"aria-label":"Verdict",children:[f("header",{children:[f(Do,{status:n.status}),f("h2",{children:[f("span",{class:"run",children:n.run})," ",gi(n)]}),f($o,{label:"Copy as Markdown",text:()=>Qc(n)})]}),o&&t&&f(Fd,{failure:o,scene:t}),!o&&a!==null&&u!==null&&f("p",{class:"message",children:[ln(a,u),": no recorded step failed."]}),r.length>0&&f("ul",{class:"warnings","aria-label":"Warnings",children:r.map(({kind:p,step:m,message:b})=>f("li",{children:[f(Do,{status:"warning"}),f("span",{children:[t&&f("button",{type:"button",class:"link",onClick:()=>Jt(t,m),children:["Step ",m,":"]})," ",yi(b)]})]},p))}),t&&f(Zc,{scene:t}),l.length+i.length>0&&f("ul",{class:"notes","aria-label":"Notes",children:[l.slice(0,xi).map(p=>f("li",{children:["Unreadable: ",zr(p),"."]},zr(p))),l.length>xi&&f("li",{children:["And ",l.length-xi," more unreadable stretches."]}),i.map(p=>f("li",{children:yi(p)},p))]})]})}var Hd=/(\b(?:(?:tf|keras|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/,yi=e=>e.split(Hd).map((t,n)=>n%2?f("code",{children:t}):t);function Fd({failure:e,scene:t}){let{op:n}=e,o=Pn(t.main.overview);function r(){Jt(t,e.step,e.restart),t.go({tensor:void 0}),document.querySelector(".step-table")?.scrollIntoView({block:"nearest"})}return f(Ne,{children:[f("p",{class:"message",children:e.message}),f("div",{class:"columns",children:[f("dl",{children:[f("dt",{children:"Origin"}),f("dd",{children:[f("button",{type:"button",class:"link",onClick:r,children:o?ft(o,!1):e.tensor}),bi(e).map(l=>` \xB7 ${l}`)]}),n&&f(Ne,{children:[f("dt",{children:"Op"}),f("dd",{children:[f("b",{children:n.type}),n.file&&f("span",{title:n.file,children:[" ","at ",_i(n)?.replace(/^.*[\\/](?=.*[\\/])/,"\u2026/")]}),n.source&&f("pre",{children:n.source})]})]}),f("dt",{children:"Evidence"}),f("dd",{children:f("ul",{children:e.evidence.map(l=>f("li",{children:l},l))})}),f("dt",{children:"Outcome"}),f("dd",{children:hi[e.outcome]})]}),f("div",{class:"fix",children:[f("header",{children:[f("h3",{children:e.cause==="unknown"?"Next":"Fix"}),f($o,{label:"Copy",text:()=>e.fix})]}),f("p",{children:yi(e.fix)})]})]})]})}function Wd(){let e=()=>Math.min(1200,Math.max(300,100*Math.round((innerWidth-360)/200))),[t,n]=re(e);return Te(()=>{let o=()=>innerWidth&&n(e());return addEventListener("resize",o),()=>removeEventListener("resize",o)}),t}function Xc({runs:e,slots:t,place:n,go:o,dark:r}){let[l,i]=re({}),a=Wd(),u=Ro("overview",e.map(P=>[P,{}])),p=ut(()=>new Map([...u].map(([P,V])=>[P,new Map(V.tensors.map(O=>[O.id,O]))])),[u]),m=u.get(e[0].name),{failure:b,warnings:_,last_step:g}=m?.verdict??{},y=n.step??b?.step??_?.at(0)?.step??g??0,w=m&&e.length===1?Id(m):void 0,S=n.zoom==="all"?void 0:n.zoom??w,T={first:S?.[0],last:S?.[1]},k=n.tensor??(m&&Vd(m)),C=e.flatMap((P,V)=>{let O=u.get(P.name);return O?.attempts.length?{run:P,slot:t[V],overview:O,features:vl(O,l,k)}:[]}),M=Ro("series",C.filter(({features:P})=>hr(P).length).map(({run:P,features:V})=>[P,{...T,width:a,tensor:hr(V)}])),D=Ro("trouble",C.map(({run:P})=>[P,{...T,width:a}])),R=no("step",e[0],m?.attempts.length?{step:y,restart:n.restart}:null);if(!m)return null;if(!m.attempts.length)return f(vi,{overview:m});let L=C.map(P=>({...P,tensors:p.get(P.run.name)??new Map,replicas:P.overview.tensors.some(V=>V.replica>0),series:M.get(P.run.name)?.series??[],trouble:D.get(P.run.name)})),z=L.flatMap(P=>P.overview.attempts).flat(),Y=[Math.min(...z),Math.max(...z)],F={shown:L,whole:Y,view:T,width:a,dark:r,go:o,main:L[0],range:S??Y,step:R?.step??y};return f(Ne,{children:[f(vi,{overview:m,scene:F}),f(Jc,{scene:F,table:R}),f(Dc,{scene:F,choose:P=>i({...l,...P})}),f(Gc,{scene:F},`heat ${e[0].name}`),f(Bc,{scene:F,asked:n.tensor}),R&&f(Kc,{scene:F,table:R},`table ${e[0].name}`)]})}function Id({verdict:{failure:e},attempts:t}){if(e?.outcome!=="poisoned"||t.length>1)return;let[n,o]=t[0],r=e.step+Math.max(10,Math.round((e.step-n)/8));return r<o?[n,r]:void 0}function Vd(e){let t=e.verdict.warnings.at(0)?.tensor,n=Pn(e)??e.tensors.find(r=>r.name===t),o=hr(vl(e,{}));return o.length?n&&!o.includes(n.id)?n.id:void 0:(n??e.tensors.at(0))?.id}var eu={failed:0,warning:1,healthy:2},Gd=new Intl.Collator("en",{numeric:!0}).compare,Ud=(e,t)=>eu[e.status]-eu[t.status]||Gd(e.name,t.name);function tu(){let e=Cs(),[t,n]=As(),[o,r]=Rs(),l=[...o?.runs??[]].sort(Ud),i=y=>l.find(w=>w.name===y),a=t.run!==void 0&&!i(t.run),u=a?void 0:i(t.run)??l.at(0),p=[...new Set(t.compare)].flatMap(y=>i(y)??[]),m=u?[u,...p.filter(y=>y!==u)].slice(0,on):[],b=y=>y.map(w=>w.name),_=Ss(b(l),b(m)),g=o?.loading?void 0:u?.name;return Te(()=>{g!==void 0&&t.run===void 0&&n({run:g})},[g,t.run,n]),f("div",{class:"app",children:[l.length>0&&f(Ns,{runs:l,shown:m,slots:_,dark:e,go:n}),f("main",{children:[f($s,{loading:o?.loading,retry:r}),u&&f(Xc,{runs:m,slots:_,place:t,go:n,dark:e}),o&&!o.loading&&!l.length&&f(zs,{}),o&&!o.loading&&l.length>0&&a&&f("p",{class:"notice",children:["There is no run ",f("b",{children:t.run})," in this log folder. Pick one from the list."]})]})]})}var nu=`:root {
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
dl,
dd,
pre {
  margin: 0;
  padding: 0;
}
ul {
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
.subject b {
  color: var(--text);
}

.button {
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
.link:hover {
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
.icon.failed {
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
  gap: 12px;
  max-width: 680px;
  margin: 36px auto;
  font-size: 14px;
}
.empty pre {
  margin-top: 8px;
  padding: 10px 12px;
}
`;var ou=`.toolbar {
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
.key .warned::before {
  content: "";
  width: 10px;
  height: 9px;
  background: var(--warn-mark);
  clip-path: polygon(50% 0, 100% 100%, 0 100%);
}
.key .skipped::before {
  content: "";
  width: 6px;
  height: 6px;
  background: var(--skip);
  transform: rotate(45deg);
}
.key .restart::before {
  content: "";
  height: 12px;
  border-left: 1px dashed var(--muted);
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
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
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
/* The end of a long name says the most, so it is the start that is cut. */
.labels button {
  padding: 0 2px;
  direction: rtl;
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
`;var ru=`.runs {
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
  align-items: baseline;
  justify-content: space-between;
}
.runs h2 {
  font-size: 14px;
  font-weight: 600;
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
  font-size: 12px;
  font-variant-numeric: tabular-nums;
}
.runs .step.failed {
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
`;var lu=`table {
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
  overflow: hidden;
  direction: rtl;
  text-overflow: ellipsis;
}
.share {
  border: solid var(--card);
  border-width: 2px 0 0 6px;
  background: linear-gradient(90deg, var(--accent-wash) var(--share), transparent 0);
}

.step-table .subject.failed,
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
  overflow: hidden;
  direction: rtl;
  text-overflow: ellipsis;
}
.step-table .extras {
  flex: 1 1 0;
  overflow: hidden;
  color: var(--muted);
  text-overflow: ellipsis;
}
.step-table :is(.bad, .min-before) {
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
`;var iu=`.verdict {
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
`;function P0(){let e=document.createElement("style");e.textContent=[fs,nu,ru,iu,ou,lu].join(`
`),document.head.append(e),document.documentElement.lang="en",us(f(tu,{}),document.body.appendChild(document.createElement("div")))}export{P0 as render};
