// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt
var ve,Yl,yf,En,Us,Or,Jl,Pr,Zl,Ks,js,xf,qo=Symbol.for("pv"),$r={},Dr=[],_f=/^m(i|n|o|s|text|space)$/,Ql=Array.isArray,Xl=Dr.slice,Un=Object.assign;function Bn(e){e&&e.parentNode&&e.remove()}function Ar(e,t,n,o,r){var s={type:e,props:t,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:qo,__v:r||++Yl,__i:-1,__u:0};return!r&&ve.vnode&&ve.vnode(s),s}function he(e){return e.children}function Rr(e,t){this.props=e,this.context=t,this.__g=0}function jn(e,t){if(t!=null){for(var n;t<e.__k.length;t++)if((n=e.__k[t])&&n.__e)return n.__e;if(typeof e.type!="function"||e.props.__P)return null}return e.__&&jn(e.__,e.__i+1)}function Kl(e){(8&e.__g||(e.__g|=8,En.push(e),Or++))&&Us==ve.debounceRendering||((Us=ve.debounceRendering)||queueMicrotask)(ea)}function ea(){try{for(var e,t,n,o,r,s,i,l=1;En.length;)if(ve.__k&&ve.__k(),En.length>l&&En.sort(Jl),e=En.shift(),l=En.length,e&&8&e.__g&&(r=e.__P)&&(o=(t=e.__v).__e,s=[],i=[],(n=Un({constructor:qo},t)).__v=t.__v+1,ve.vnode&&ve.vnode(n),qs(r,n,t,e.__n,r.namespaceURI,32&t.__u?[o]:null,s,o||jn(t),32&t.__u,i),n.__v=t.__v,n.__.__k[n.__i]=n,ra(s,n,i),t.__=t.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.some(function(u){return u&&(n.__e=u.__e)})}finally{(Or=En.length)&&(Us||queueMicrotask)(ea)}}function ta(e,t,n,o,r,s,i,l,u,p,d){var m,h,g,x,w,S,E,_=o.__k||Dr;for(Ql(t)||(t=[t]),u=vf(n,t,_,u,S=t.length),m=0;m<S;m++)(g=n.__k[m])!=null&&(h=~g.__i&&_[g.__i]||$r,g.__i=m,E=qs(e,g,h,r,s,i,l,u,p,d),x=g.__e,(h.ref!=g.ref||8&h.__u)&&(h.ref&&Ys(h.ref,null,g,h),g.ref&&d.push(g.ref,g.__c||x,g)),w=w||x,!(4&g.__u)||g.__v&&u&&u==h.__e&&typeof g.type=="function"?typeof g.type=="function"&&E!==void 0?u=E:x&&(u=x.nextSibling):u=na(g,u,e,!h.__v),h.__&&(h.__=h.__e=null),g.__u&=-21);return n.__e=w,u}function vf(e,t,n,o,r){var s,i,l,u,p,d,m,h,g,x=n.length,w=x,S=0,E=0,_=e.__k=Array(r);for(s=0;s<r;s++)(i=t[s])!=null&&typeof i!="boolean"&&typeof i!="function"?(typeof i!="object"||i.constructor===String?i=_[s]=Ar(null,i):Ql(i)?i=_[s]=Ar(he,{children:i}):i.constructor===qo&&i.__b?i=_[s]=Ar(i.type,i.props,i.key,i.ref,i.__v):_[s]=i,u=s+S,i.__=e,i.__b=e.__b+1,l=null,~(p=i.__i=wf(i,n,u,w))&&(w--,(l=n[p])&&(l.__u|=2)),l&&l.__v?(i.__u|=16,p==u-1?S--:p==u+1?S++:p!=u&&(p>u?S--:S++,E=1)):(~p||(r>x?S--:r<x&&S++),typeof i.type!="function"&&(i.__u|=4))):_[s]=null;if(E){for(d=[],m=[],s=0;s<r;s++)if((i=_[s])&&16&i.__u){for(S=0,h=d.length;S<h;)d[g=S+h>>1]<i.__i?S=g+1:h=g;d[S]=i.__i,m[s]=S+1}for(S=d.length;s--;)m[s]&&(m[s]==S?S--:_[s].__u|=4)}if(w)for(s=0;s<x;s++)!(l=n[s])||2&l.__u||(l.__e==o&&(o=jn(l)),Js(l,l));return o}function na(e,t,n,o){var r,s,i,l,u;if(typeof e.type=="function"){if(e.props.__P)return t;if(r=e.__k)for(s=0;s<r.length;s++)(i=r[s])&&(i.__=e,t=na(i,t,n,!1));return t}for(t&&!t.parentNode&&(t=jn(e))&&!t.parentNode&&(t=null),l=e.__e,u=t;u&&u.nodeType==8;)u=u.nextSibling;for(l!=u&&(!o&&n.moveBefore&&l.parentNode?n.moveBefore(l,t):n.insertBefore(l,t||null)),t=l;(t=t&&t.nextSibling)&&t.nodeType==8&&!t.data.startsWith("$s"););return t}function wf(e,t,n,o){var r,s=e.key,i=e.type,l=t[n],u=l&&!(2&l.__u);if(l===null&&s==null||u&&s==l.key&&i==l.type)return n;if(o>(u?1:0)){for(r=n-1;r>=0;r--)if((l=t[r])&&!(2&l.__u)&&s==l.key&&i==l.type)return r;for(r=n+1;r<t.length;r++)if((l=t[r])&&!(2&l.__u)&&s==l.key&&i==l.type)return r}return-1}function ql(e,t,n){n==null&&(n=""),t[0]=="-"?e.setProperty(t,n):e[t]=n}function Er(e,t,n,o,r){var s,i;if(t=="style")if(typeof n=="string")e.style.cssText=n;else{if(typeof o=="string"&&(e.style.cssText=o=""),o)for(t in o)n&&t in n||ql(e.style,t);if(n)for(t in n)o&&n[t]===o[t]||ql(e.style,t,n[t])}else if(t[0]=="o"&&t[1]=="n")typeof n!="function"&&(n=null),(e.__e||(e.__e={}))[t]=n,n&&typeof o=="function"||(i=js[t]||(js[t]=kf(t)),(e.__a||(e.__a={}))[t]=Ks,s=t!=(t=t.replace(Zl,"$1")),(t=t.slice(2))[0]<"a"&&(t=t.toLowerCase()),n?e.addEventListener(t,i,s):e.removeEventListener(t,i,s));else{if(r=="http://www.w3.org/2000/svg")t=t.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(t!="width"&&t!="height"&&t!="href"&&t!="list"&&t!="form"&&t!="tabIndex"&&t!="download"&&t!="rowSpan"&&t!="colSpan"&&t!="role"&&t!="popover"&&t in e)try{return void(e[t]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&t[4]!="-"?e.removeAttribute(t):e.setAttribute(t,t=="popover"&&n==1?"":n)}}function kf(e){return function(t){var n=this.__e;if(n){if(n=n[e],t[Pr]==null)t[Pr]=Ks++;else if(t[Pr]<this.__a[e])return;return n(ve.event?ve.event(t):t)}}}function qs(e,t,n,o,r,s,i,l,u,p){var d,m,h,g,x,w,S,E,_,C,k,H,T,O,$,L,N,P,I=t.type;if(t.constructor!==qo)return null;128&n.__u&&(u=32&n.__u,d=n.__c.__z)&&(t.__u|=u,m=s=[],d.nodeType==8?l=Lr(d,s):s.push(d),l=s[0]||l),(d=ve.__b)&&d(t);e:if(typeof I=="function"){h=i.length;try{if(E=t.props,_=(d=I.prototype)&&d.render,C=(d=I.contextType)&&o[d.__c],k=d?C?C.props.value:d.__:o,(g=n.__c)?(t.__c=g,2&g.__g&&(g.__g|=1)):(_?t.__c=g=new I(E,k):(t.__c=g=new Rr(E,k),g.constructor=I,g.render=Mf),C&&C.sub(g),g.state||(g.state={}),g.__n=o,g.__g|=8,g.__h=[],g.__k=[]),_&&(g.__s||(g.__s=g.state),I.getDerivedStateFromProps&&(g.__s==g.state&&(g.__s=Un({},g.__s)),Un(g.__s,I.getDerivedStateFromProps(E,g.__s)))),x=g.props,w=g.state,g.__v=t,n.__c){if(E!==x&&_&&!I.getDerivedStateFromProps&&g.componentWillReceiveProps&&g.componentWillReceiveProps(E,k),t.__v==n.__v&&!(8&g.__g)||!(4&g.__g)&&g.shouldComponentUpdate&&g.shouldComponentUpdate(E,g.__s,k)===!1){t.__v!=n.__v&&(g.props=E,g.state=g.__s,g.__g&=-9),t.__e=n.__e,t.__k=n.__k,t.__k.some(function(z){z&&(z.__=t)}),Dr.push.apply(g.__h,g.__k),g.__k=[],g.__h.length&&i.push(g),l=jn(n);break e}g.componentWillUpdate&&g.componentWillUpdate(E,g.__s,k),_&&g.componentDidUpdate&&g.__h.push(function(){g.componentDidUpdate(x,w,S)})}else _&&!I.getDerivedStateFromProps&&g.componentWillMount&&g.componentWillMount(),_&&g.componentDidMount&&g.__h.push(g.componentDidMount);g.context=k,g.props=E,g.__P=e,g.__g&=-5,H=ve.__r,T=_?1:25;do g.__g&=-9,H&&H(t),d=g.render(g.props,g.state=g.__s,g.context);while(8&g.__g&&--T);_&&(Dr.push.apply(g.__h,g.__k),g.__k=[]),g.state=g.__s,g.getChildContext&&(o=Un({},o,g.getChildContext())),_&&n.__c&&g.getSnapshotBeforeUpdate&&(S=g.getSnapshotBeforeUpdate(x,w)),O=d&&d.type===he&&d.key==null?d.props.children:d,E.__P&&(d=l,r=(e=E.__P).namespaceURI,u=s=null,n.props&&n.props.__P!=e&&(n.__k.some(function(z){z&&Js(z,z)}),n.__k=null),l=n.__k&&jn(n,0)),l=ta(e,O,t,n,o,r,s,i,l,u,p),E.__P&&(t.__e=null,l=d),t.__u&=-161,m&&m.some(Bn),g.__h.length&&i.push(g),1&g.__g&&(g.__g&=-4)}catch(z){if(i.length=h,t.__v=null,u||s)if(z&&z.then){if(t.__u|=128|u,s){for(~(N=s.indexOf(l||void 0))||(N=s.length);(P=s[N-1])&&P.nodeType==8;)N--;for(;N<s.length;N++)if(P=s[N])if(s[N]=null,$){if(P==L)break}else{if(P.nodeType!=8)break;P.data.startsWith("$s")&&(L=Lr($=P))}}if(!$){for(;l&&l.nodeType==8&&l.nextSibling;)l=l.nextSibling;$=l}(d=Lr($=t.__c.__z||(t.__c.__z=$)))?(t.__e=$,l=d):t.__e=l,l=l&&l.nextSibling}else s&&s.some(Bn);else t.__e=n.__e;t.__k||(t.__k=n.__k||[]),t.__k.some(function(B){B&&(B.__=t)}),z&&z.then||oa(t),(d=n.__c)&&d.__v!=t&&((t.__c=d).__v=t),ve.__e(z,t,n)}}else l=t.__e=Sf(n.__e,t,n,o,r,s,i,u,p,e);return(d=ve.diffed)&&d(t),l}function Lr(e,t){if(e&&e.nodeType==8&&e.data.startsWith("$s"))for(var n=1;e=e.nextSibling;){if(e.nodeType==8){if(e.data.startsWith("$s"))n++;else if(e.data.startsWith("/$s")&&!--n)return e}t&&t.push(e)}}function oa(e){e&&(e.__c&&(e.__c.__g|=4),e.__k&&e.__k.some(oa))}function ra(e,t,n){for(var o=0;o<n.length;)Ys(n[o++],n[o++],n[o++]);ve.__c&&ve.__c(t,e),e.some(function(r){try{e=r.__h,r.__h=[],e.some(function(s){s.call(r)})}catch(s){ve.__e(s,r.__v)}})}function Sf(e,t,n,o,r,s,i,l,u,p){var d,m,h,g,x,w,S,E,_=n.props||$r,C=t.props,k=t.type;if(k=="svg"?r="http://www.w3.org/2000/svg":k=="math"?r="http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),s){for(d=0;d<s.length;d++)if((x=s[d])&&(k?x.localName==k:x.nodeType==3)){e=x,s[d]=null;break}}if(!e){if(E=p.ownerDocument||document,!k)return E.createTextNode(C);e=E.createElementNS(r,k,C.is?C:p),l&&(ve.__m&&ve.__m(t,s),l=!1),s=null}if(k){if(p=k=="template"&&e.content||e,s=k=="textarea"&&C.defaultValue!=null?null:s&&Xl.call(p.childNodes),!l&&s)for(_={},d=0;d<e.attributes.length;d++)_[(x=e.attributes[d]).name]=x.value;for(d in _)x=_[d],d=="dangerouslySetInnerHTML"?h=x:d=="children"||d in C||d=="value"&&"defaultValue"in C||d=="checked"&&"defaultChecked"in C||Er(e,d,null,x,r);for(d in C)x=C[d],d=="children"?g=x:d=="dangerouslySetInnerHTML"?m=x:d=="value"?w=x:d=="checked"?S=x:l&&typeof x!="function"||_[d]===x||Er(e,d,x,_[d],r);m?(l||h&&(m.__html==h.__html||m.__html==e.innerHTML)||(e.innerHTML=m.__html),t.__k=[]):(h&&(e.textContent=""),(k=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&_f.test(k))&&(r="http://www.w3.org/1999/xhtml"),ta(p,g,t,n,o,r,s,i,s?s[0]:n.__k&&jn(n,0),l,u),s&&s.some(Bn)),l&&k!="textarea"||(d="value",k=="progress"&&w==null?e.removeAttribute(d):w==null||w===e[d]&&(k!="progress"||w)||Er(e,d,w,_[d],r),d="checked",S!=null&&S!=e[d]&&Er(e,d,S,_[d],r))}else _===C||l&&e.data==C||(e.data=C);return e}function Ys(e,t,n,o){try{typeof e=="function"?t?t.__x=e(t)||1:o&&(o=o.__c||o.__e)&&(t=o.__x)&&(o.__x=null,typeof t=="function"?t():e(null)):e.current=t}catch(r){ve.__e(r,n)}}function Js(e,t,n){var o,r,s,i;if(ve.unmount&&ve.unmount(e),!(o=e.ref)||o.current&&o.current!=e.__e||Ys(o,null,t,e),o=e.__c){if(o.componentWillUnmount)try{o.componentWillUnmount()}catch(l){ve.__e(l,t)}o.__P=o.__n=null}if(o=e.__k)for(i=0;i<o.length;i++)o[i]&&Js(o[i],t,typeof e.type!="function"||n&&!e.props.__P);n||((o=e.__c)&&(o=o.__z)&&(r=Lr(o,s=[]))&&(o==e.__e&&s.some(Bn),Bn(r),Bn(o)),Bn(e.__e)),e.__e=e.__c=e.__=null}function Mf(e,t,n){return this.constructor(e,n)}function sa(e,t){var n,o,r,s;ve.__&&ve.__(e,t),t.nodeType==9&&(t=t.documentElement),o=(n=e&&32&e.__u)?null:t.__k,t.__k=Ar(he,{children:[e]}),r=[],s=[],qs(t,t.__k,o||$r,$r,t.namespaceURI,o?null:t.firstChild?Xl.call(t.childNodes):null,r,o?o.__e:t.firstChild,n,s),ra(r,t.__k,s),t.__k.props.children=null}ve={__e:function(e,t,n,o){for(var r,s,i;t=t.__;)if((r=t.__c)&&(t=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((i=(s=r.constructor)&&s.getDerivedStateFromError)&&r.setState(s.getDerivedStateFromError(e)),r.componentDidCatch&&(r.componentDidCatch(e,o||{}),i=1),i&&8&r.__g)return void(r.__g|=2)}catch(l){e=l}}throw Or=0,e}},Yl=0,yf=function(e){return e!=null&&e.constructor===qo},Rr.prototype.setState=function(e,t){var n=this.__s;n&&n!=this.state||(n=this.__s=Un({},this.state)),typeof e=="function"&&(e=e(Un({},n),this.props)),e&&(Un(n,e),this.__v&&(t&&this.__k.push(t),Kl(this)))},Rr.prototype.forceUpdate=function(e){this.__v&&(this.__g|=4,e&&this.__h.push(e),Kl(this))},Rr.prototype.render=he,En=[],Or=0,Jl=function(e,t){return e.__v.__b-t.__v.__b},Pr=Symbol(),Zl=/(PointerCapture)$|Capture$/i,Ks=0,js={},xf=0;var ia='.uplot, .uplot *, .uplot *::before, .uplot *::after {box-sizing: border-box;}.uplot {font-family: system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji";line-height: 1.5;width: min-content;}.u-title {text-align: center;font-size: 18px;font-weight: bold;}.u-wrap {position: relative;user-select: none;}.u-over, .u-under {position: absolute;}.u-under {overflow: hidden;}.uplot canvas {display: block;position: relative;width: 100%;height: 100%;}.u-axis {position: absolute;}.u-legend {font-size: 14px;margin: auto;text-align: center;}.u-inline {display: block;}.u-inline * {display: inline-block;}.u-inline tr {margin-right: 16px;}.u-legend th {font-weight: 600;}.u-legend th > * {vertical-align: middle;display: inline-block;}.u-legend .u-marker {width: 1em;height: 1em;margin-right: 4px;background-clip: padding-box !important;}.u-inline.u-live th::after {content: ":";vertical-align: middle;}.u-inline:not(.u-live) .u-value {display: none;}.u-series > * {padding: 4px;}.u-series th {cursor: pointer;}.u-legend .u-off > * {opacity: 0.3;}.u-select {background: rgba(0,0,0,0.07);position: absolute;pointer-events: none;}.u-cursor-x, .u-cursor-y {position: absolute;left: 0;top: 0;pointer-events: none;will-change: transform;}.u-hz .u-cursor-x, .u-vt .u-cursor-y {height: 100%;border-right: 1px dashed #607D8B;}.u-hz .u-cursor-y, .u-vt .u-cursor-x {width: 100%;border-bottom: 1px dashed #607D8B;}.u-cursor-pt {position: absolute;top: 0;left: 0;border-radius: 50%;border: 0 solid;pointer-events: none;will-change: transform;/*this has to be !important since we set inline "background" shorthand */background-clip: padding-box !important;}.u-axis.u-off, .u-select.u-off, .u-cursor-x.u-off, .u-cursor-y.u-off, .u-cursor-pt.u-off {display: none;}';var ma,Et,la,Zs=Object.is,Jo=0,ha=[],Nr=[],tt=ve,aa=tt.__r,ca=tt.diffed,ua=tt.__c,pa=tt.unmount;function zr(e){var t=ma++;tt.__h&&tt.__h(Et,t,Jo||e),Jo=0;var n=Et.__H||(Et.__H={__:[],__h:[]});return n.__[t]||(n.__[t]={})}function Q(e){return Jo=1,Cf(ya,e)}function Cf(e,t,n){var o,r=zr(2);return r.t=e,r.__c||(r.__=[n?n(t):ya(void 0,t),function(s){var i=(r.__N||r.__)[0],l=r.t(i,s);Zs(i,l)||(r.__N=[l,r.__[1]],r.__c.setState({}))}],r.__c=Et,Et.__f||(Et.__f=!0,Et.shouldComponentUpdate=(o=Et.shouldComponentUpdate,function(s,i,l){var u=this.__H;if(!u)return!0;var p=!1,d=this.props!=s;if(u.__.some(function(h){h.__N&&(p=!0,Zs(h.__[0],h.__N[0])||(d=!0))}),o){var m=o.call(this,s,i,l);return p?m||d:m}return!p||d}))),r.__}function be(e,t){var n=zr(3);!tt.__s&&Xs(n.__H,t)&&(n.__P=!0,n.__=e,n.u=t,Et.__H.__h.push(n))}function It(e,t){var n=zr(4);!tt.__s&&Xs(n.__H,t)&&(n.__P=!1,n.__=e,n.u=t,Et.__h.push(n))}function Ge(e){return Jo=5,ue(function(){return{current:e}},[])}function ue(e,t){var n=zr(7);return Xs(n.__H,t)&&(n.__=e(),n.__H=t),n.__}function ga(e,t){return Jo=8,ue(function(){return e},t)}function ba(e){for(var t,n=[],o=function(){try{Yo(t)}catch(r){e?tt.__e(r,{__:(t=t.__P)&&t.__v}):(t.__c=function(){throw r},n.push(t))}};t=Nr.shift();)o();Nr=n}function Ef(){var e;do for(ba(1);e=ha.shift();){var t=e.__H;if(e.__P&&t)try{t.__h.some(Yo),t.__h.some(Qs),t.__h=[]}catch(n){t.__h=[],tt.__e(n,e.__v)}}while(Nr.length)}tt.__k=ba,tt.__r=function(e){aa&&aa(e);var t=e.__c,n=t.__H;n&&(Et==t?t.__h=[]:(n.__h.some(Yo),n.__h.some(Qs)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),Et=t,ma=0},tt.diffed=function(e){ca&&ca(e);var t=e.__c;t&&t.__H&&(t.__H.__h.length&&da(ha.push(t)),t.__H.__.some(function(n){n.u&&(n.__H=n.u)})),Et=null},tt.__c=function(e,t){t.some(function(n){try{n.__h.some(Yo),n.__h=n.__h.filter(function(o){return!o.__||Qs(o)})}catch(o){n.__h=[function(){throw o}]}}),ua&&ua(e,t)},tt.unmount=function(e){pa&&pa(e);var t,n,o=e.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=e.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,da(Nr.push(r))}else Yo(r)}catch(s){t=s}}),o.__H=void 0,t&&tt.__e(t,o.__v))};var fa=typeof requestAnimationFrame=="function";function Pf(e){var t=function(){clearTimeout(n),fa&&cancelAnimationFrame(o),setTimeout(e)},n=setTimeout(t,35),o=fa&&requestAnimationFrame(t)}function da(e){e!=1&&la==tt.requestAnimationFrame||((la=tt.requestAnimationFrame)||Pf)(Ef)}function Yo(e){var t=e.__c;typeof t=="function"&&(e.__c=void 0,t())}function Qs(e){e.__c=e.__()}function Xs(e,t){return!e||e.length!=t.length||t.some(function(n,o){return!Zs(n,e[o])})}function ya(e,t){return typeof t=="function"?t(e):t}var Hr=["#1a6fd4","#b8650a","#12873f","#d43fb0","#30343b","#1fb5c9","#a3b00a","#5f1f8f"],Af=["#5fa8ff","#eb9b45","#45c972","#ff85d0","#eceff3","#3fe3e8","#e0e04a","#a66bff"],Kn=Hr.length,Pn=(e,t)=>(t?Af:Hr)[e%Hr.length],Zo=new Map;function xa(e){return Zo=new Map([...Zo].filter(([t])=>e.includes(t))),e.map(t=>{let n=[...Zo.values()],o=Zo.get(t)??Hr.findIndex((r,s)=>!n.includes(s));return Zo.set(t,o),o})}var Ue=e=>getComputedStyle(document.documentElement).getPropertyValue(`--${e}`);function va(e){let{port1:t,port2:n}=new MessageChannel;return t.onmessage=o=>{let{type:r,id:s,isReply:i}=JSON.parse(o.data);i||(t.postMessage(JSON.stringify({type:r,id:s,payload:null,error:null,isReply:!0})),r==="experimental.DataReloaded"&&e())},parent.postMessage("experimental.bootstrap",location.origin,[n]),()=>t.close()}function _a(){let e=parent.document.body.classList.contains("dark-mode");return document.documentElement.classList.toggle("dark",e),e}function wa(){let[e,t]=Q(_a);return be(()=>{let n=new MutationObserver(()=>t(_a()));return n.observe(parent.document.body,{attributeFilter:["class"]}),()=>n.disconnect()},[]),e}var ei=new Map,ti=new Set;function ct(e,t){t?ei.set(e,t):ei.delete(e);for(let n of ti)n()}function ka(){let[,e]=Q(0);be(()=>{let n=()=>e(o=>o+1);return ti.add(n),n(),()=>{ti.delete(n)}},[]);let t=[...ei.values()];return{busy:t.includes("busy"),error:t.find(n=>n!=="busy")}}function Xt(e,t){let n=new URLSearchParams;for(let[o,r]of Object.entries(t))for(let s of[r??[]].flat())n.append(o,String(s));return`./${e}?${n}`}var Qo=class extends Error{};async function un(e,t){let n=await fetch(e,{signal:t}).catch(()=>{throw new Qo("TensorBoard does not answer. Is it still running?")});if(n.ok)return n.json();let o=(await n.text()).slice(0,300);throw new Error(`TensorBoard answered ${n.status}: ${o}`)}var Rf=200,ni=new Set;function Sa(){for(let e of ni)e()}function wo(e,t){let n=Ge(new Map).current,[,o]=Q(0),[r,s]=Q(0),i=t.map(([u,p])=>p&&{run:u,asked:p,address:Xt(e,{run:u.name,...p})}),l=JSON.stringify([r,i]);return be(()=>{let u=new AbortController,{signal:p}=u,d=()=>s(h=>h+1);for(let h of n.keys())i.some(g=>g?.run.name===h)||n.delete(h);async function m(h,g,x){function w(_,C){p.aborted||(n.set(h.name,{address:x,asked:g,stamp:h.stamp,reply:_,final:C}),o(k=>k+1))}let S=n.get(h.name),E=S?.address===x;if(!(E&&S.stamp===h.stamp&&S.final))try{if(!E){let _=await un(x,p);if(w(_,!_.coarse),!_.coarse)return;await new Promise(C=>setTimeout(C,Rf))}w(await un(`${x}&thorough=1`,p),!0)}catch(_){throw n.get(h.name)?.address!==x&&w(void 0,!1),_}}return ct(u,"busy"),Promise.all(i.map(h=>h&&m(h.run,h.asked,h.address))).then(()=>ct(u),h=>{p.aborted||(ct(u,h),ni.add(d))}),()=>{u.abort(),ni.delete(d),ct(u)}},[l]),i.map(u=>{if(!u)return{load:"ready"};let{address:p,reply:d,asked:m}=n.get(u.run.name)??{};return{load:p!==u.address?"loading":d?"ready":"failed",reply:d,asked:m}})}var it=(e,t,n)=>wo(e,[[t,n]])[0],Pt={loading:"Loading\u2026",failed:"Could not be loaded"};var Lf=(e,t)=>e.runs.length<t.runs.length;function Ma(){let[e,t]=Q(),n=ue(()=>{let o={},r;return async()=>{r?.abort(),r=new AbortController;let{signal:s}=r;ct(o,"busy");try{let i=await un(Xt("runs",{reload:1}),s);for(;i.loading;i=await un(Xt("runs",{}),s)){let l=i;t(u=>u&&Lf(l,u)?{...u,loading:l.loading}:l)}t(i),ct(o,i.error?new Error(i.error):void 0),Sa()}catch(i){s.aborted||ct(o,i)}}},[]);return be(()=>(n(),va(n)),[n]),[e,n]}var Fr="p.numerics.",Of=/^-?\d{1,15}$/;function Ta(){let e=new URLSearchParams(parent.location.hash.slice(1)),t=l=>e.get(Fr+l)??void 0,n=(l="")=>Of.test(l)?Number(l):void 0,[o,r]=(t("zoom")??"").split(":").map(l=>n(l)),i=o!==void 0&&r!==void 0&&o<=r?[o,r]:void 0;return{training:t("training"),run:t("run"),compare:t("compare")?.split(`
`),step:n(t("step")),restart:n(t("restart")),failure:n(t("failure")),zoom:t("zoom")==="all"?"all":i,tensor:t("tensor"),filter:t("filter"),heat_filter:t("heat_filter"),row_filter:t("row_filter")}}function $f(e){let t={...e,compare:e.compare?.join(`
`),zoom:[e.zoom].flat().join(":")},n=Object.entries(t).filter(([,s])=>s!==void 0&&s!=="").map(([s,i])=>`${Fr}${s}=${encodeURIComponent(String(i))}`),o=new URL(parent.location.href),r=o.hash.slice(1).split("&");o.hash=[...r.filter(s=>!s.startsWith(Fr)),...n].join("&"),parent.history.replaceState(parent.history.state,"",o)}function Ca(){let[e,t]=Q(Ta),[n,o]=Q({});return be(()=>{let[r,s]=[e.run??n.run,e.restart??n.restart],i=setTimeout(()=>$f({...e,run:r,restart:s}),100);return()=>clearTimeout(i)},[e,n]),be(()=>{let r=()=>parent.location.hash.includes(Fr)&&t(Ta());return parent.addEventListener("hashchange",r),()=>parent.removeEventListener("hashchange",r)},[]),[e,ga(r=>t(s=>({...s,...r})),[]),o]}var Xo=["NaN","+Inf","\u2212Inf"];function ie(e,t=4){if(e==null)return"\u2013";let n=Math.abs(e);return n!==0&&(n>=1e6||n<.001)?oi(e,Math.min(t,3)):(n>=10**t?Math.round(e):Number(e.toPrecision(t))).toLocaleString("en-US",{maximumSignificantDigits:15}).replace("-","\u2212")}var oi=(e,t=3)=>e.toExponential(t-1).replace(/\.?0*e\+?/,"e").replaceAll("-","\u2212"),ut=e=>`${e}px`,He=e=>e.toLocaleString("en-US"),qn=(e,t)=>`${He(e)} ${t}${e===1?"":"s"}`;function ri(e){return e>0&&e<.001?"<0.1%":e<1&&e>.999?">99.9%":`${Number((100*e).toFixed(1))}%`}var ze=e=>Math.abs(e)<1e4?String(e):He(e),Wt=e=>e.replace(/(?<=\bstep )\d+/gi,t=>ze(Number(t))),ko=(e,t)=>e===t?`Step ${ze(e)}`:`Steps ${ze(e)} to ${ze(t)}`;function lt({first_epoch:e},t,n=t){return e===null?ko(t,n):ko(t+e,n+e).replace("Step","Epoch")}function Yn(e,t=!1){return e.map((o,r)=>o&&`${t&&o<2?"":`${Df(o)} `}${Xo[r]}`).filter(Boolean).join(", ")}function Df(e){return Number.isInteger(e)?He(e):e<2?"some":`at least ${He(Math.floor(e))}`}function At(e){return e.phase??"other"}function Aa({tensors:e}){return e.some(({replica:t})=>t>0)?e.every(({replica:t,worker:n})=>t===n)?"rank":"replica":!1}function ye(e,t){let n=(e.role==="backflow"?"\u2202 ":"")+(e.called??e.name);return t?`${n} \xB7 ${t} ${e.replica}`:n}function Ra(e,t){let n=e.length>t?` and ${He(e.length-t)} more`:"";return e.slice(0,t).join(", ")+n}var Ea=/(\d+(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?)/,Pa=new Intl.Collator("en").compare;function Ir(e,t){let[n,o]=[e.split(Ea),t.split(Ea)];for(let r=0;r<Math.min(n.length,o.length);r++){let s=r%2?Number(n[r])-Number(o[r]):Pa(n[r],o[r]);if(s)return s}return n.length-o.length||Pa(e,t)}function An(e){let t;try{t=new RegExp(e,"i")}catch{}let n=o=>o.toLowerCase().includes(e.toLowerCase())||!!t?.test(o);return{test:(...o)=>o.some(n),valid:!!t}}var Nf=Symbol.for("pv"),zf=0;function a(e,t,n,o,r,s){t||(t={});var i,l,u=t;if("ref"in u&&typeof e!="function")for(l in u={},t)l=="ref"?i=t[l]:u[l]=t[l];var p={type:e,props:u,key:n,ref:i,__k:null,__:null,__b:0,__e:null,__c:null,constructor:Nf,__v:--zf,__i:-1,__u:0};return(r||s)&&(p.__source=r,p.__self=s),ve.vnode&&ve.vnode(p),p}var Hf=2e3,La=e=>He(Math.round(e/1e6));function Oa({loading:e,retry:t}){let{busy:n,error:o}=ka(),r=o instanceof Qo;return be(()=>{if(!r)return;let s=setInterval(t,Hf);return()=>clearInterval(s)},[r,t]),a("div",{class:"activity","aria-busy":n,children:[o&&a("p",{class:"notice error",role:"alert",children:[a("span",{children:o.message}),a("button",{type:"button",class:"button",onClick:t,children:"Try again"})]}),e&&!o&&a("p",{class:"notice",role:"status",children:[a("span",{children:["Reading the logs",e.total>=1e6&&`: ${La(e.done)} of ${La(e.total)} MB`]}),e.total?a("progress",{value:e.done,max:e.total}):a("progress",{})]})]})}var $a=e=>e.split(/(?<=[/_.:, ])/),Da=(e,t)=>e.map((n,o)=>o===t?"\0":n).join("");function Gt(e){let t=new Map,n=new Map;function o(){for(let r of[...new Set(e)].map($a))r.forEach((s,i)=>{let[l,u]=[Da(r,i),r.slice(0,i).join("")];t.set(l,(t.get(l)??0)+1),n.set(u,(n.get(u)??new Set).add(s))})}return(r,s)=>{if(s(r))return r;t.size||o();let i=$a(r),l=i.map((d,m)=>{let h=(t.get(Da(i,m))??0)>1,g=(n.get(i.slice(0,m).join(""))?.size??0)>1;return 8*+(/\d/.test(i[m])&&g)+4*+h+2*+g+ +(m===i.length-1)}),u=[...i.keys()].sort((d,m)=>l[d]-l[m]),p=r;for(let d of u.slice(0,-1))if(i[d]="\u2026",p=i.join("").replace(/…+/g,"\u2026"),s(p))break;return p}}var Na=document.createElement("canvas").getContext("2d");function pn({text:e,cut:t}){let n=Ge(null),[o,r]=Q(e);return It(()=>{let s=n.current,i=new ResizeObserver(([{contentRect:l}])=>{let{fontWeight:u,fontSize:p,fontFamily:d}=getComputedStyle(s);Na.font=`${u} ${p} ${d}`,r(t(e,m=>Na.measureText(m).width<=l.width+.5))});return i.observe(s),()=>i.disconnect()},[e,t]),a("span",{class:"cut",ref:n,"data-whole":e,children:a("span",{children:a("bdi",{children:o})})})}function fn(e){return a("fieldset",{class:"toggle","aria-label":e.label,children:e.options.map((t,n)=>a("button",{type:"button","aria-pressed":n===e.chosen,onClick:()=>e.onChoose(n),children:t},t))})}function So(e){let{valid:t}=An(e.text);return a("input",{type:"search","aria-label":e.label,placeholder:"Filter (regex)",title:t?void 0:"Not a regular expression, so it is matched as plain text","aria-invalid":!t,spellcheck:!1,value:e.text,onInput:n=>e.onChange(n.currentTarget.value)})}var Ff=32;function xn(e){let t=Gt(e.options.map(([,n])=>n));return e.options.length<2?a("span",{class:"subject",children:e.options.at(0)?.[1]}):a("select",{"aria-label":e.label,value:e.chosen,onChange:n=>e.onChoose(n.currentTarget.value),children:e.options.map(([n,o])=>a("option",{value:n,title:o,children:t(o,r=>r.length<=Ff)},n))})}function Wr(e){let t=[...new Set([...e.phases,e.chosen])].filter(Boolean);if(t.length<2)return null;let n=["",...t].map(o=>[o,o||"All phases"]);return a(xn,{label:"Phase",options:n,chosen:e.chosen,onChoose:e.onChoose})}var If=/(\b(?:(?:tf|keras|torch|nn|F|jax|jnp|optax|summary|tb_nan_plugin)(?:\.\w+)+(?:\((?:[^()]|\([^()]*\))*\))?|\w+=(?:\[.*?\]|"\w*"|[\w.+-]*\w)))/,Jn=e=>e.split(If).map((t,n)=>n%2?a("code",{children:t}):t),si="M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z",za={failing:["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z","M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],incomplete:["M1 1h14v14H1z","M5.8 6a2.2 2.2 0 113.4 1.8Q8 8.5 8 9.3m0 2.8v.1"],recovered:[si,"M4.3 7a3.9 3.9 0 111.2 3.9M4 4v3.2h3.2"],interrupted:[si,"M6 5v6m4-6v6"],warning:["M8 .3L16 15H0z","M8 6v3.5m0 2.8v.1"],healthy:[si,"M4.7 8.3l2.3 2.3 4.3-4.8"]};function dn({state:e,label:t}){return a("svg",{class:`icon ${e}`,viewBox:"0 0 16 16",role:"img","aria-label":t??e,children:[a("path",{d:za[e][0]}),a("path",{d:za[e][1]})]})}async function Wf(e){try{return await navigator.clipboard.writeText(e),!0}catch{let t=o=>{o.clipboardData?.setData("text/plain",e),o.preventDefault()};addEventListener("copy",t);let n=document.execCommand("copy");return removeEventListener("copy",t),n}}function Zn({label:e,text:t}){let[n,o]=Q();async function r(){o(await Wf(t())?"Copied":"Not copied"),setTimeout(()=>o(void 0),1500)}return a("button",{type:"button",class:"button copy",onClick:r,children:[a("span",{style:{visibility:n&&"hidden"},children:e}),a("span",{"aria-live":"polite",children:n})]})}function mn(e,t="button"){let n={ArrowDown:1,ArrowUp:-1}[e.key];if(!n)return;let o=[...e.currentTarget.querySelectorAll(t)];o[o.indexOf(e.target)+n]?.focus(),e.preventDefault()}var Gf=e=>/^[\w./:@-]+$/.test(e)?e:`'${e.replaceAll("'","'\\''")}'`,Vf=(e,t)=>({"With no edit, for PyTorch or Keras":`tb-numerics run --logdir ${Gf(e)} train.py`,"In a PyTorch loop":`from tb_nan_plugin.torch import Monitor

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
        summary.gradients("gradients", gradients, step=step)`});function Ha({logdir:e}){let t=JSON.stringify(`${e.replace(/\/$/,"")}/run`);return a("section",{class:"empty",children:[a("h2",{children:["Nothing has been recorded in ",a("code",{children:e})," yet"]}),a("p",{children:"This tab says when, where and why a run went NaN. Record your training in one of these ways, and press TensorBoard's reload button."}),Object.entries(Vf(e,t)).map(([n,o])=>a("div",{class:"card",children:[a("header",{children:[a("h3",{children:n}),a(Zn,{label:"Copy",text:()=>o})]}),a("pre",{children:o})]},n)),a("p",{children:"Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch."})]})}var er=["failing","incomplete","recovered","interrupted","warning","healthy"],Ve={size:0,nan:1,posinf:2,neginf:3,zeros:4,ones:5,zeroRows:6,min:7,max:8,norm:9,gap:10};var Qn={step:void 0,restart:void 0,failure:void 0,zoom:void 0,tensor:void 0};function Wa({open:e}){let t="Only the first 100 spikes of an attempt are explained.",n=e.more_spikes.map(([o,r,s])=>({step:o,last_step:r,skipped:s,harm:null,reason:t,data:[]}));return[...e.spike_list,...n].sort((o,r)=>o.step-r.step)}var Gr=({spikes:e},t)=>e.find(({step:n,last_step:o})=>n<=t&&t<=o),Vr=({open:e})=>e.failure??e.spike_list.find(({harm:t})=>t)??e.warnings.at(0),Mo=({main:e},{run:t})=>({other:t.name,stamp:t.stamp,restart:e.overview.open.restart}),Vt=({main:e,shown:t})=>t.length>1?`${e.name}: `:"",Fa=100,Ia=10;function Br(e,t,n){let o=Math.max(1,Math.round(t));if(o>n[1]-n[0])return"all";let r=Math.round(e-(o-1)/2),s=Math.max(n[0],Math.min(r,n[1]-o+1));return[s,s+o-1]}function Ur({main:e,whole:t},n){let o=e.overview.open.warnings.filter(({step:s})=>s<n&&s>=n-4*Fa).at(-1),r=Math.min(n-Fa,(o?.step??n)-Ia);return[Math.min(n,Math.max(t[0],r)),Math.max(n,Math.min(t[1],n+Ia))]}function Ga({range:e,whole:t},n){return n<e[0]||n>e[1]?{zoom:Br(n,e[1]-e[0]+1,t)}:{}}function Oe(e,t,n){let o=n!==void 0&&n!==e.main.overview.open.restart;e.go({step:t,...Ga(e,t),...o&&{restart:n,failure:void 0}})}function To(e,t){let{step:n,restart:o}=e.main.overview.failures[t],r=o!==e.main.overview.open.restart;e.go({failure:t,step:void 0,...Ga(e,n),...r&&{restart:o}})}var jr=(e,t)=>e==="."&&t?.folder||e;function Va(e){let t=new Map(e?.runs.map(o=>[o.name,o])),n=new Map;for(let o of e?.trainings??[])o.runs.forEach((r,s)=>{let i=t.get(r),l=s?r:o.name,u={run:i,training:o,key:l,name:jr(l,e)};n.set(r,u),t.has(l)||n.set(l,u)});return n}var Ba=(e,t)=>t&&e.get(t.runs[0]),ii=(e,t)=>Ir(e.name,t.name),tr={Status:(e,t)=>er.indexOf(e.state)-er.indexOf(t.state)||ii(e,t),Name:ii,Recent:(e,t)=>t.updated-e.updated||ii(e,t)};var Ua=({state:e})=>e==="failing"||e==="recovered",Bf=({step:e,epoch:t})=>t===null?e!==null&&ze(e):`epoch ${ze(t)}`;function ja({trainings:e,listing:t,filter:n,shown:o,dark:r,go:s}){let[i,l]=Q(!1),[u,p]=Q(0),[d,m]=Q(),h=Ge(null),g=ue(()=>{let{test:T}=An(n);return e.filter(({name:O})=>T(jr(O,t))).sort(Object.values(tr)[u])},[e,n,u]),x=i?g.filter(Ua):g,w=o.at(0)?.training,S=x.find(T=>T===w)??x.at(0),E=T=>T.map(({key:O})=>O),_=T=>o.filter(O=>O.training!==T);be(()=>{h.current?.querySelector("[aria-current=true]")?.scrollIntoView({block:"nearest"})},[w?.name]);function C(T,O){let $={training:T.name,run:void 0};if(O>0){let{step:L,restart:N,failure:P}=Qn;s({...$,compare:E(_(T)),step:L,restart:N,failure:P})}else s({...$,...Qn})}function k(T,O){let $=E(_(T)).slice(1);s({compare:O<0?[...$,T.name]:$})}let H=T=>mn(T,T.target instanceof HTMLInputElement?"input:enabled":"button");return a("nav",{class:"runs","aria-label":"Trainings",children:[a("header",{children:[a("h2",{children:"Trainings"}),a("button",{type:"button",class:"button tally",title:"Show only failures","aria-pressed":i,onClick:()=>l(!i),children:[He(g.filter(Ua).length)," of ",He(g.length)," failed"]})]}),a(fn,{label:"Sort by",options:Object.keys(tr),chosen:u,onChoose:p}),a(So,{label:"Filter trainings",text:n,onChange:T=>s({filter:T})}),a("ul",{ref:h,onKeyDown:H,children:x.map(T=>{let[O,{state:$}]=[jr(T.name,t),T],L=o.findIndex(P=>P.training===T),N=T===S||O===d?0:-1;return a("li",{class:L?"":"current",onFocusIn:()=>m(O),children:[a("button",{type:"button","aria-current":!L,title:O,tabIndex:N,onClick:()=>C(T,L),children:[a(dn,{state:$}),a("span",{class:"name",children:jf(O)}),a("span",{class:`step ${$}`,title:T.about,children:Bf(T)})]}),a("input",{type:"checkbox","aria-label":`Overlay ${O}`,title:L?`Overlay on the charts, up to ${Kn} trainings`:void 0,tabIndex:N,style:L<0?void 0:{"--run":Pn(o[L].slot,r)},checked:L>=0,disabled:L===0||L<0&&(!w||o.length>=Kn),onChange:()=>k(T,L)})]},T.name)})}),!x.length&&a("p",{class:"muted",children:"No training matches."}),a(Uf,{trainings:g})]})}function Uf({trainings:e}){return a("footer",{children:er.map(t=>{let n=e.filter(o=>o.state===t).length;return n>0&&a("span",{children:[a(dn,{state:t}),He(n)," ",t==="warning"?"warned":t]},t)})})}var jf=e=>e.split(/(?<=[/_,])/).map(t=>[t,a("wbr",{})]);var Rt={losses:e=>e.phase==="loss",accuracy:e=>e.role==="accuracy",lossScale:e=>e.role==="loss_scale",logits:e=>e.role==="logits"||e.role==="attention",gradients:e=>e.phase==="gradient"&&e.role==="total"};function Xn({open:{failure:e},tensors:t}){return t.find(n=>n.name===e?.tensor&&n.phase===e.phase&&n.replica===e.replica)}function Ka(e,t){let{failure:n,warnings:o,harmed:r}=e.open,[s,i]=[Xn(e),new Set(r)],l=e.tensors.filter(m=>o.some(({tensor:h})=>h===m.name)),u=(m,h)=>m===h||!!m.group&&m.group===h?.group,p=m=>[m===s,u(m,s),i.has(m.id),l.includes(m),l.some(h=>u(m,h)),m.role!=="attention"&&m.group!=="batch_gradients",m.replica===(n?.replica??0)],d=new Map(t.map(m=>[m,p(m).reduce((h,g)=>2*h+ +g,0)]));return[...t].sort((m,h)=>(d.get(h)??0)-(d.get(m)??0))}function li(e,t){function n(o){let r=e.find(({tensors:i})=>i.some(Rt[o])),s=r?Ka(r,r.tensors.filter(Rt[o])):[];return(s.find(({id:i})=>i===t[o])??s.at(0))?.id}return{logits:n("logits"),gradients:n("gradients")}}function ai(e,t,n){let{tensors:o}=e,r=Xn(e),s=u=>o.find(p=>p.id===u);function i(u){let p=o.filter(u),d=p.filter(m=>m===r||!m.traits.includes("epoch"));return Ka(e,d.length?d:p).slice(0,8)}let l=s(t.gradients);return{losses:i(Rt.losses),accuracy:i(Rt.accuracy),lossScale:i(Rt.lossScale),logits:s(t.logits),gradients:l,clipped:s(l?.clipped),thresholds:i(u=>u.role==="threshold"&&!u.part&&u.group===l?.group&&u.replica===l.replica),opened:s(n)}}function ci(e){let t=Object.values(e).flatMap(n=>n??[]);return[...new Set(t.map(({id:n})=>n))]}function qa(e){let t=e.open.warnings.at(0)?.tensor,n=Xn(e)??e.tensors.find(r=>r.name===t),o=ci(ai(e,li([e],{})));return o.length?n&&!o.includes(n.id)?n.id:void 0:(n??e.tensors.at(0))?.id}var nr=.05,Ya=.3,Kf=.1,qf=100;function Za(e){let t=10**Math.floor(Math.log10(e));return t*([1,2,2.5,5].find(n=>n*t>=e)??10)}function or(e,t){let n=Za(t/7-e/7),o=Math.ceil(e/n);return Array.from({length:9},(s,i)=>Number(((o+i)*n).toPrecision(12))).filter(s=>s<=t)}function Yf(e,t){let[n,o]=[Math.log10(e),Math.log10(t)],r=o-n>5?Math.ceil(Za((o-n)/5)):1,s=o-n>3?[1]:o-n>2?[1,3]:[1,2,5],i=[];for(let l=Math.floor(n/r)*r;l<=o;l+=r)i.push(...s.map(u=>+`${u}e${l}`));return i.filter(l=>l>=e&&l<=t)}function Jf(e){let t=e.some(o=>ie(o).includes("e")),n=e.map(o=>t&&Math.abs(o)>=1e3?oi(o):ie(o));return new Set(n).size<e.length?e.map(o=>o.toPrecision(6)):n}var Zf=e=>e>-1/0?Math.max(-1,Math.min(e,2)):0;function Kr(e,t,n,o,r=nr){let[s,i]=[e(t)/2,e(n)/2],l=p=>Zf(r+(1-nr-r)*(e(p)/2-s)/(i-s)),u=Jf(o);return{place:l,ticks:o.map((p,d)=>({at:l(p),text:u[d]}))}}function Ja(e){let[t,n]=[1/0,-1/0];for(let r of e)[t,n]=[Math.min(t,r),Math.max(n,r)];if(t>n)return[0,1];if(n-t>Math.abs(n)*1e-9)return[t,n];let o=Math.abs(t)/10;return o?[t-o,Math.min(n+o,Number.MAX_VALUE)]:[0,1]}var Qa=e=>Float64Array.from(e.filter(Boolean),Math.abs).sort();function Xa(e){let t=Qa(e);return t[t.length-1]>qf*t[t.length>>2]}function Co(e,t){let[n,o]=Ja(e);if(!t||!e.some(Boolean))return Kr(x=>x,n,o,or(n,o));let[r,s]=Ja(e.filter(Boolean).map(Math.abs));if(n>=0){let x=s/r<8?or(r,s):Yf(r,s);if(n>0)return Kr(Math.log10,r,s,x);let w=Kr(Math.log10,r,s,x,Ya);return{place:S=>S?w.place(S):nr,ticks:[{at:nr,text:"0"},...w.ticks],broken:(nr+Ya)/2}}let i=Qa(e),l=Math.max(i[Math.floor(i.length/10)]/3,s*1e-300),u=x=>Math.asinh(x/l),p=x=>u(x)>Kf*(u(o)-u(n)),d=Math.floor(Math.log10(s)),m=Math.max(1,Math.ceil(Math.log10(s/l)/3)),h=[2,1,0].map(x=>+`1e${d-x*m}`).filter(p),g=[...h.map(x=>-x),0,...h].filter(x=>x>=n&&x<=o);return Kr(u,n,o,g.length>1?g:or(n,o))}var[qr,Eo,ui,pi,fi]=[200,52,12,16,22],Qf=1e8;function ec({scene:e,lines:t,chosen:n,limited:o}){let r=Ge(null),[s,i]=Q(300);It(()=>{let T=new ResizeObserver(([{contentRect:O}])=>i(O.width||300));return T.observe(r.current),()=>T.disconnect()},[]);let l=t.flatMap(T=>T.points),u=l.flatMap(({size:T})=>T??[]),p=[...new Set(l.map(({depth:T})=>T))],[d,m]=[Math.min(...p),Math.max(...p)],{dtype:h}=n.oddest.tensor,g=o?e.main.overview.largest[h]:void 0,x=g&&u.some(T=>T*Qf>g)?g:void 0,w=Co(x?[...u,x]:u,!0),S=T=>Eo+(s-Eo-ui)*(T-d+.5)/(m-d+1),E=T=>pi+(qr-pi-fi)*(1-T),_=T=>E(w.place(T)),C=({points:T})=>T.map(({depth:O,size:$},L)=>$===null?"":`${L&&T[L-1].size!==null?"L":"M"}${S(O)} ${_($)}`).join(""),k=Math.max(1.5,Math.min(3,(S(1)-S(0))/3));function H(T){let{tensor:O,depth:$,size:L,harmed:N}=T,P=(S(1)-S(0))/2,I=[N&&"non-finite",L!==null&&ie(L)].filter(Boolean);return a("g",{class:T===n.oddest?"point oddest":"point",onClick:()=>e.go({tensor:O.id}),children:[a("title",{children:`${ye(O,!1)}: ${I.join(", and otherwise ")}`}),a("rect",{x:S($)-P,width:2*P,height:qr-fi}),L!==null&&a("circle",{cx:S($),cy:_(L),r:T===n.oddest?4.5:k}),N&&a("path",{class:"cross",d:`M${S($)-2.5} 5l5 5m0 -5l-5 5`})]},O.id)}return a("div",{ref:r,children:a("svg",{width:s,height:qr,role:"img","aria-label":`${n.name}, by depth`,children:[w.ticks.map(T=>a("g",{class:"tick",children:[a("path",{d:`M${Eo} ${E(T.at)}H${s-ui}`}),a("text",{x:Eo-6,y:E(T.at),"text-anchor":"end",children:T.text})]},T.at)),or(d,m).filter(Number.isInteger).map(T=>a("text",{x:S(T),y:qr-fi/2,"text-anchor":"middle",children:T},T)),a("path",{class:"others",d:t.map(C).join("")}),a("path",{class:"chosen",d:C(n)}),g&&a("g",{class:x?"limit":"",children:[x&&a("path",{d:`M${Eo} ${_(x)}H${s-ui}`}),a("text",{x:Eo+4,y:x?_(x)+9:pi/2,children:`${h} ends at ${ie(g)}${x?"":", far above"}`})]}),n.points.map(H)]})})}var tc=4,di=1e-5,nc=/(?<![#\d])\d+/g,Xf=e=>e[Ve.max]===null?null:Math.max(e[Ve.max]??0,-(e[Ve.min]??0)),mi=[{name:"Outputs",about:"largest absolute value",size:Xf,has:e=>e.phase==="activation"},{name:"Gradients",about:"norm",size:e=>e[Ve.norm],has:e=>e.phase==="gradient"},{name:"Weights",about:"norm",size:e=>e[Ve.norm],has:e=>e.phase==="weight"}];function ed(e){let t=[...e.matchAll(nc)].map(({0:n,index:o})=>({pattern:`${e.slice(0,o)}*${e.slice(o+n.length)}`,depth:Number(n)}));return t.length>1?[...t,{...t[0],pattern:e.replace(nc,"*")}]:t}function oc(e,t){let n=new Map,o=({role:p,replica:d},m)=>`${p==="backflow"?"\u2202 ":""}${m}${t?` \xB7 ${t} ${d}`:""}`;function r(p,d,m){let h=`${p.phase} ${d}`;return n.set(h,(n.get(h)??new Set).add(m)),{family:h,line:d,depth:m}}let s=e.map(p=>ed(p.name).map(({pattern:d,depth:m})=>r(p,o(p,d),m))),i=p=>p.replace(/_(\*|\d+)/g,""),l=new Map(s.flat().flatMap(({family:p,line:d})=>{let m=n.get(p);return d.includes("_*")&&!m.has(0)&&m.size>=tc-1?[[i(p),d]]:[]}));e.forEach((p,d)=>{let m=o(p,p.name),h=l.get(i(`${p.phase} ${m}`)),g=h?.split("_*")[0]??"";h&&m.startsWith(g)&&!/^_\d/.test(m.slice(g.length))&&s[d].push(r(p,h,0))});let u=({family:p})=>(n.get(p)?.size??0)>=tc;return new Map(e.flatMap(({id:p},d)=>{let m=s[d].find(u);return m?[[p,m]]:[]}))}function rc(e,t,n,o,r){let s=new Map;e.ids.forEach((p,d)=>{let[m,h]=[t.get(p),n.get(p)];if(!m||!h||!o.has(m))return;let g=e.states[d],x=r?r.get(p)??null:o.size(e.values[d]),w=!r&&(g==="origin"||g==="victim");(s.get(h.line)??s.set(h.line,[]).get(h.line))?.push({tensor:m,depth:h.depth,size:w&&!x?null:x,harmed:w,order:d})});let i=({harmed:p,size:d})=>r?(d??0)>di:p,l=({oddest:p})=>i(p)?p.order:e.ids.length,u=({factor:p})=>Math.round(4*Math.log(p));return[...s].map(([p,d])=>{let m=[...d].sort((g,x)=>(x.size??0)-(g.size??0)),h=m.flatMap(({size:g})=>g||[]);return{name:p,oddest:d.find(i)??m[0],factor:h.length?h[0]/h[h.length>>1]:1,points:d.sort((g,x)=>g.depth-x.depth)}}).sort((p,d)=>l(p)-l(d)||u(d)-u(p))}var rr=-32768,Yr=-32767,td=12,gi=2,ic=[-6,0],vt=16,sc=10,hi=e=>{let t=atob(e),n=new Uint8Array(t.length);for(let o=0;o<t.length;o++)n[o]=t.charCodeAt(o);return n};function Jr(e,t){let[n,o,r]=[new Int16Array(hi(e.levels).buffer),hi(e.kinds),hi(e.expected)];return e.ids.flatMap((s,i)=>{let l=t.get(s);if(!l)return[];let u=[i*e.first.length,(i+1)*e.first.length],p=n.subarray(...u),d=p.filter(g=>g>Yr).sort(),m=d[d.length>>1]??0,h=d.length?[d[0],d[d.length-1]]:void 0;return{tensor:l,levels:p,kinds:o.subarray(...u),expected:r[i]??0,usual:m,extremes:h}})}function lc(e){let t=e.flatMap(({extremes:l,usual:u})=>l?[[...l,u]]:[]),n=(l,u)=>Int16Array.from(t,p=>p[l]).sort()[Math.round(u*(t.length-1))]??0,[o,r]=[n(2,.5),50*td],s=Math.floor(Math.max(n(0,.05),o-r)/100),i=Math.ceil(Math.min(n(1,.98),o+r)/100);return[s,Math.max(i,s+1)]}var ac=({levels:e},t)=>e[t]>Yr?e[t]:null;function cc({levels:e,kinds:t,usual:n},o){let r=Xo.filter((u,p)=>t[o]&1<<p).join(", "),s=e[o];if(s===rr)return["not recorded",r];if(s===Yr)return[r?"":"norm 0",r];let[i,l]=[s,s-n].map(u=>ie(10**(u/100),2));return[`norm \u2248 ${i}, ${l}\xD7 its median`,r]}var bi=({levels:e},t)=>e[t]===rr?null:e[t]===Yr?0:10**(e[t]/100);function uc(e,t){let n=bi(e,t);return n===null?["not in both runs",""]:[n?`relative difference \u2248 ${ie(n,2)}`:"equal",""]}function pc({norm:[e],nan:t,posinf:n,neginf:o}){let r=Yn([t[0],n[0],o[0]],!0);return[r&&!e?"":`norm ${ie(e)}`,r]}function yi(e,t,n,o){let{levels:r,kinds:s,expected:i}=e,l=[...r.keys()],u=l.filter(x=>r[x]!==rr),p=u.slice(1).map((x,w)=>x-u[w]),d=p.sort((x,w)=>x-w)[p.length>>1]??1,m=o?1/0:d+ +t.first.some((x,w)=>x<t.last[w]),[h,g]=[-1/0,-1/0];return l.map(x=>{if(r[x]!==rr)return h=x,!n[x]&&!(s[x]&~i)&&(g=x),x;let w=n[x]?h:g;return x-w<m?w:x})}var nd={light:[["#f3f8e2","#bfe5c0","#6cc3c1","#2f93bf","#2659a5","#14235f"],["#2166ac","#85b8da","#f1f3f5","#e3bb62","#8a5a08"]],dark:[["#1f2544","#2c4a80","#2c7c9e","#3fae9f","#94d68e","#f2f5b0"],["#7dbcff","#3f6f9f","#33373d","#9c7c30","#ffd772"]]},fc=(e,t)=>nd[e?"dark":"light"][+t];function od(e){let t=(n,o)=>Number.parseInt(n.slice(1+2*o,3+2*o),16);return Array.from({length:65},(n,o)=>{let r=o/64*(e.length-1),[s,i,l]=[e[Math.floor(r)],e[Math.ceil(r)],r%1];return`rgb(${[0,1,2].map(u=>Math.round(t(s,u)*(1-l)+t(i,u)*l))})`})}function dc(e,t,n,o,{failing:r,odd:s}){let{pen:i,x:l}=e,u=od(o.ramp),{a:p,e:d}=i.getTransform(),m=x=>(Math.round(x*p+d)-d)/p,h=t.first.map((x,w)=>{let S=Math.max(t.last[w]+1,t.first[w+1]??-1/0),[E,_]=[m(l(x-.5)),m(l(S-.5))];return[E,Math.max(_,m(E+1))]}),g={nan:Ue("nan"),inf:Ue("posinf"),calm:Ue("calm"),on:Ue("card")};for(let[x,w]of n){let S=[],E=yi(x,t,s,o.sampled);h.forEach(([_,C],k)=>{let[H,T]=[x.levels[E[k]],x.kinds[E[k]]];if(H===rr)return;let O=Math.max(0,Math.min(1,o.place(H,x)));if(i.fillStyle=u[Math.round(64*O)],o.sampled&&E[k]!==k){i.fillRect(_,w+vt/2-2,C-_,3);return}if(i.fillRect(_,w,C-_,vt-1),!T)return;let $=r[k]?T&~x.expected:0,[L,N,P]=[!!($&1),$>0,S.at(-1)];P&&P.to>=_&&P.nan===L&&P.fails===N?P.to=C:S.push({from:_,onset:C,to:C,nan:L,fails:N})});for(let{from:_,onset:C,to:k,nan:H,fails:T}of S){if(!T){i.fillStyle=g.calm,i.fillRect(_,w+vt-5,Math.max(k-_,3),4);continue}let O=Math.max(k-_,sc-2),$=Math.max(1,Math.floor(O/sc)),[L,N]=[(_+k-O)/2,O/$],P=H?"m-2.5 -2.5l5 5m0 -5l-5 5":"m0 -4.5v9",I=Y=>`M${L+(Y+.5)*N} ${w+(vt-1)/2}${P}`,z=Y=>new Path2D(Array.from({length:Y},(q,Te)=>I(Te)).join("")),B=H?g.nan:g.inf;i.fillStyle=g.on,i.fillRect(L,w,O,vt-1),i.fillStyle=i.strokeStyle=B,i.lineWidth=1.2,i.globalAlpha=.2,i.fillRect(L,w,O,vt-1),i.globalAlpha=.6,i.stroke(z($)),i.globalAlpha=1;let R=Math.max(1,Math.round((C-_)/N));i.fillRect(L,w,R*N,vt-1),i.strokeStyle=g.on,i.stroke(z(R))}}}var rd=60,sd=3;function mc({scene:e,table:t}){let{run:n,overview:o,replicas:r}=e.main,[s,i]=Q(),[l,u]=Q(),[p,d]=Q(!1),m=t.reply?.layers_at??null,h=it("step",n,m===null?null:{step:m,restart:o.open.restart}),g=t.reply?.tensors,x=ue(()=>new Map((g??o.tensors).map(R=>[R.id,R])),[g,o]),w=ue(()=>oc([...x.values()].filter(R=>!R.traits.includes("plain")),r),[x]),S=ue(()=>mi.filter(({has:R})=>[...x.values()].some(Y=>w.has(Y.id)&&R(Y))),[w]),E=x.get(t.reply?.ids[t.reply.states.indexOf("origin")]??""),_=S.find(({name:R})=>R===s)??S.find(({has:R})=>E&&R(E))??S.at(0),C=m!==null&&!!_&&!t.reply?.ids.some(R=>{let Y=x.get(R);return Y&&w.has(R)&&_.has(Y)}),{reply:k,load:H}=C?h:t,T=e.shown.at(1),O=p&&!g?T:void 0,$={first:k?.step,last:k?.step},L=it("differences",n,O&&k?{...$,...Mo(e,O)}:null),N=ue(()=>{let R=L.load==="ready"&&L.reply?.first.length?Jr(L.reply,x):[],Y=O&&new Map(R.map(Te=>[Te.tensor.id,bi(Te,0)]));return k&&_&&(!O||R.length)?rc(k,x,w,_,Y):[]},[k,w,_,!O,L.reply,L.load]),P=R=>(O?id:ld)(R,r),I=N.slice(0,rd),z=ue(()=>Gt(N.map(({name:R})=>R)),[N]);if(!_)return null;let B=I.find(({name:R})=>R===l)??I.at(0);return a("section",{class:"card depth","aria-label":"By depth","aria-busy":H==="loading",children:[a("header",{children:[a("h3",{children:"By depth"}),a("span",{class:"subject whole",children:[Vt(e),O?`relative difference from ${O.name}`:_.about,k&&!C&&` ${g?"in the failing batch after":"at"} step ${ze(k.step)}`,k&&C&&a(he,{children:[" at ",a("button",{type:"button",class:"link",onClick:()=>Oe(e,k.step),children:["step ",ze(k.step)]}),", the nearest with layer rows"]})]}),T&&!g&&a("label",{children:[a("input",{type:"checkbox",checked:!!O,onChange:()=>d(!O)}),"Difference"]}),a(fn,{label:"Tensors",options:S.map(({name:R})=>R),chosen:S.indexOf(_),onChoose:R=>i(S[R].name)})]}),B?a("div",{class:"parts",children:[a("div",{children:[a("p",{class:"finding",children:P(B)}),a(ec,{scene:e,lines:I,chosen:B,limited:!O&&_===mi[0]})]}),a("ol",{"aria-label":"Sublayers",onKeyDown:mn,children:[I.map(R=>a("li",{children:a("button",{type:"button",title:`${R.name}: ${P(R)}`,"aria-pressed":R===B,tabIndex:R===B?0:-1,onClick:()=>u(R.name),children:[a(pn,{text:R.name,cut:z}),a("span",{class:"muted",children:R.oddest.depth}),a("b",{class:R.oddest.harmed?"bad":"",children:O?ie(R.oddest.size,2):R.oddest.harmed?"\u2715":`${ie(R.factor,2)}\xD7`})]})},R.name)),N.length>I.length&&a("li",{class:"muted",children:["And ",N.length-I.length," more."]})]})]}):a("p",{class:"muted",children:H!=="ready"?Pt[H]:L.load!=="ready"?Pt[L.load]:`Not recorded in this step${O?" by both runs":""}`})]})}function id({oddest:{tensor:e,size:t}},n){return(t??0)<=di?"No block of this line differs.":`${ye(e,n)} is the first of its line that differs, by ${ie(t,2)}.`}function ld({oddest:{tensor:e,harmed:t,size:n},factor:o},r){let s=ye(e,r);return t?`${s} is the first of its line that is non-finite.`:o<sd?`No block stands out. The largest is ${s}, at ${ie(n,3)}.`:`${s} is at ${ie(n,3)}, ${ie(o,2)} times the median of its line.`}function xi({x:e},t,n){let o=[];return t.first.forEach((r,s)=>{let[i,l]=[e(r-.5),e(t.last[s]+.5)],u=Math.max(0,n-(l-i))/2,p=o.at(-1);p&&i-u<=p[1]+.5?p[1]=Math.max(p[1],l+u):o.push([i-u,l+u])}),o}function hc({pen:e,x:t,height:n},o,r,s=[]){e.strokeStyle=Ue(r),e.lineWidth=1,e.setLineDash(s),e.beginPath(),e.moveTo(Math.floor(t(o))+.5,0),e.lineTo(Math.floor(t(o))+.5,n),e.stroke(),e.setLineDash([])}function bc(e,{main:t}){let n=t.trouble.reply?.failing;e.pen.fillStyle=Ue("bad-wash");for(let[o,r]of n?xi(e,n,2):[])e.pen.fillRect(o,0,r-o,e.height)}function Zr({pen:e,x:t,height:n},{main:o}){e.fillStyle=Ue("veil");for(let{to_step:r,step:s}of o.overview.open.rollbacks)e.fillRect(t(r-.5),0,t(s+.5)-t(r-.5),n)}var gc="M0 -7l2.3 4.7l4.7 2.3l-4.7 2.3l-2.3 4.7l-2.3 -4.7l-4.7 -2.3l4.7 -2.3z",hn={failure:{name:"Failure",ink:"bad",line:[]},validation:{name:"Validation failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},prediction:{name:"Prediction failure",ink:"bad",line:[2,3],sign:"M-4 -4h8v8h-8z"},elsewhere:{name:"Failure of another attempt",ink:"bad-faded",line:[]},undone:{name:"Step skipped",ink:"bad",sign:"M0 -5l5 5l-5 5l-5 -5zM0 -2.5l-2.5 2.5l2.5 2.5l2.5 -2.5z"},harmfulSpike:{name:"Spike that left harm",ink:"harm",line:[],sign:"M0 -7l1.6 3.2l3.4 -1.2l-1.2 3.4l3.2 1.6l-3.2 1.6l1.2 3.4l-3.4 -1.2l-1.6 3.2l-1.6 -3.2l-3.4 1.2l1.2 -3.4l-3.2 -1.6l3.2 -1.6l-1.2 -3.4l3.4 1.2z"},rollback:{name:"Rollback",ink:"accent",line:[2,2],sign:"M-6 0l10 -5.5v11z"},spike:{name:"Spike",ink:"warn-mark",sign:gc},skippedSpike:{name:"Spike skipped",ink:"skip",sign:`${gc}M0 -2.6l-2.6 2.6l2.6 2.6l2.6 -2.6z`},warning:{name:"Warning",ink:"warn-mark",sign:"M0 -5l5 9h-10z"},skipped:{name:"Update skipped",ink:"skip",sign:"M0 -4l4 4l-4 4l-4 -4z"},restart:{name:"Restart",ink:"muted",line:[5,4]}},_i=({harm:e,skipped:t})=>e?"harmfulSpike":t?"skippedSpike":"spike";function Qr({main:e,...t}){let{open:n,attempts:o,failures:r}=e.overview,{undone:s,skipped:i}=e.trouble.reply??{},l=(h,g=[])=>g.map(x=>({kind:h,step:x})),u=r.map(({step:h,restart:g,during:x},w)=>{let S=x==="training"?"failure":x;return{kind:g===n.restart?S:"elsewhere",step:h,failure:w}}),p=t.spikes.map(h=>({kind:_i(h),step:h.step})),d=n.warnings.filter(({kind:h,step:g})=>h!=="spike"||!p.some(x=>x.step===g)).map(({step:h})=>h),m=o.slice(1).flatMap(({span:h})=>h?.[0]??[]);return[...u.filter(({kind:h})=>h!=="elsewhere"),...l("undone",s?.first),...p.filter(({kind:h})=>h==="harmfulSpike"),...p.filter(({kind:h})=>h!=="harmfulSpike"),...l("rollback",n.rollbacks.map(({step:h})=>h)),...l("warning",d),...l("skipped",i?.first),...u.filter(({kind:h})=>h==="elsewhere"),...l("restart",[...new Set(m)])]}function sr(e,t,{failures:n=!0,only:o}={}){let{pen:r,x:s,height:i}=e;for(let{kind:l,step:u}of Qr(t).reverse()){let{ink:p,line:d,sign:m}=hn[l];d&&o!=="signs"&&(n||l!=="failure")&&hc(e,u,p,d),!(!m||o==="lines")&&(r.save(),r.translate(s(u),i),r.fillStyle=Ue(p),r.fill(new Path2D(m)),r.restore())}o!=="signs"&&t.step!==t.main.overview.open.failure?.step&&hc(e,t.step,"text",[1,2])}function Xr(e,{step:t,reach:n}){let o=s=>Math.abs(s.step-t),r=new Map;for(let s of Qr(e)){let i=r.get(s.kind);(i?o(s)<o(i):o(s)<=n)&&r.set(s.kind,s)}return[...r.values()]}var ad=.12,cd=4,ud={value:["min","max"],range:["min","max"],norm:["norm_low","norm"],gap:["gap","gap"]},vi=({first:e,last:t},n,o)=>[...e.keys()].filter(r=>e[r]-o<=n&&n<=t[r]+o),wi=(e,t,{step:n,reach:o})=>vi(e,n,o).find(r=>t(r)&&!(r&&t(r-1)));function ki(e,t,n,{step:o,reach:r}){let s=vi(e,o,cd*r).flatMap(l=>t(l)??[]),i=s.sort((l,u)=>l-u)[s.length-1>>1];return vi(e,o,r).map(l=>({bin:l,rise:(t(l)??i)-i})).sort((l,u)=>u.rise-l.rise).find(({rise:l})=>l>n)}function yc(e,t,n){let o=[];for(let{traces:r,source:s,shape:i}of e){let[l,u]=ud[s?.measure??"value"],p=({first:d,last:m,restart:h},g,x,w)=>{let S=s&&{run:s.run,id:s.tensor.id,restart:h,extreme:w};o.push([x,{first:d[g],last:m[g],source:S}])};for(let d of i==="stems"?[]:r.filter(({faded:m})=>!m)){let m=wi(d,h=>d.bad[h],n);m!==void 0&&p(d,m,Number.MAX_VALUE,"non_finite");for(let[h,g,x]of[[d.high,1,u],[d.low,-1,l]]){let S=ki(d,E=>h[E]===null?null:g*t(h[E]),ad,n);S&&p(d,S.bin,S.rise,x)}}}return o.sort(([r],[s])=>s-r).at(0)?.[1]}var pd=["failure","validation","prediction","undone","harmfulSpike","spike","skippedSpike"];function es(e,t,n){let o=Xr(e,t).at(0),r=o&&{first:o.step,last:o.step,mark:o};return o&&pd.includes(o.kind)?r:n??r}function ir({first:e,last:t,source:n},o=[]){let r=[...new Set([n?.id??[],o].flat())];return{first:e,last:t,tensor:r,restart:n?.restart,extreme:n?.extreme}}async function ts(e,t){if(t.mark?.failure!==void 0)return To(e,t.mark.failure);if(!t.source||t.first===t.last)return Oe(e,t.first);ct(t,"busy");let n=Xt("pinpoint",{run:t.source.run.name,...ir(t)}),{step:o}=await un(n).catch(()=>({step:t.first}));Oe(e,o),ct(t)}function ns(e,t,n,o){let r=n!=="value"&&(t.phase==="activation"||t.phase==="input");return e.filter(s=>s.id===t.id).map(s=>{let{first:i,last:l,restart:u,nan:p,posinf:d,neginf:m}=s,h=i.map((_,C)=>p[C]+d[C]+(r?0:m[C])>0),g=i.map((_,C)=>p[C]+d[C]||h[C]?Yn([p[C],d[C],m[C]],!0):""),x=_=>_.map((C,k)=>h[k]&&!C?null:C),[w,S]=n==="norm"?[x(s.norm_low),x(s.norm)]:n==="gap"?[x(s.gap),x(s.gap)]:[s.min,s.max];return{first:i,last:l,restart:u,faded:o!==void 0&&u!==o,alone:h,bad:g,high:S,low:w.map((_,C)=>_??S[C])}})}function _c({low:e,high:t},n){if(t[n]===null)return"";let[o,r]=[ie(e[n]),ie(t[n])];return o===r?r:`${o} to ${r}`}function os({first:e,last:t},n){let o={bin:-1,away:1/0};for(let r=0;r<e.length;r++){let s=Math.max(e[r]-n,n-t[r],0);s<o.away&&(o={bin:r,away:s})}return o}var Si=.3,fd=5,dd=({first:e,last:t},n,{x:o})=>n>0&&e[n]>t[n-1]+1&&o(e[n])-o(t[n-1])>fd;function xc(e,t,n,o=!1){let{x:r}=t,s=[[]];return e.high.forEach((i,l)=>{let u=o&&dd(e,l,t);if((i===null||e.alone[l]||u)&&s.push([]),i===null)return;let p=r((e.first[l]+e.last[l])/2);s[s.length-1].push([p,n(e.low[l]??i),n(i)]),e.alone[l]&&s.push([])}),s.filter(i=>i.length)}function vc(e,t,n){let{pen:o,height:r}=e;o.save(),o.strokeStyle=o.fillStyle=t.colour,o.lineJoin="round",o.lineWidth=t.shape?1:1.4;for(let s of t.traces){let i=s.faded?Si:1,u=e.x(s.last.at(-1)??0)-e.x(s.first[0])>12*(s.first.length-1);if(t.sampled)for(let p of xc(s,e,n))md(o,p,i);for(let p of xc(s,e,n,t.sampled)){let d=p.length===1;if(t.shape==="stems"){o.globalAlpha=.3*i;for(let[m,,h]of p)o.fillRect(m-.5,h,1,r-h)}else d?(o.globalAlpha=.6*i,o.fillRect(p[0][0]-.7,p[0][2],1.4,p[0][1]-p[0][2])):hd(o,p,t,i);if(o.globalAlpha=i,d||u||t.shape==="stems"){o.beginPath();for(let[m,...h]of p)for(let g of h)o.moveTo(m,g),o.arc(m,g,2.2,0,2*Math.PI);o.fill()}}}o.restore()}function md(e,t,n){e.save(),e.globalAlpha=.4*n,e.lineWidth=1,e.setLineDash([2,3]);for(let o of[1,2]){e.beginPath();for(let r of t)e.lineTo(r[0],r[o]);if(e.stroke(),t.every(([,r,s])=>r===s))break}e.restore()}function hd(e,t,n,o){let[r,s,i]=[new Path2D,new Path2D,new Path2D];for(let[l,u,p]of t)r.lineTo(l,u),s.lineTo(l,p),i.lineTo(l,p);for(let[l,u]of[...t].reverse())i.lineTo(l,u);e.globalAlpha=o*(n.shape==="band"?.14:.4),e.fill(i),e.globalAlpha=o*(n.shape==="band"?.65:1),e.setLineDash(n.dash??[]),t.some(([,l,u])=>l!==u)&&(e.lineWidth=1,e.stroke(r)),e.stroke(s)}var gd="uplot",bd="u-hz",yd="u-vt",xd="u-title",_d="u-wrap",vd="u-under",wd="u-over",kd="u-axis",no="u-off",Sd="u-select",Md="u-cursor-x",Td="u-cursor-y",Cd="u-cursor-pt",Ed="u-legend",Pd="u-live",Ad="u-inline",Rd="u-series",Ld="u-marker",wc="u-label",Od="u-value",ar="width",cr="height";var kc="bottom",Po="left",Mi="right",Gi="#000",Sc=Gi+"0",Ti="mousemove",Mc="mousedown",Ci="mouseup",Tc="mouseenter",Cc="mouseleave",Ec="dblclick",$d="resize",Dd="scroll",Pc="change",as="dppxchange",Vi="--",No=typeof window<"u",Li=No?document:null,Ro=No?window:null,Nd=No?navigator:null,we,rs;function Oi(){let e=devicePixelRatio;we!=e&&(we=e,rs&&Di(Pc,rs,Oi),rs=matchMedia(`(min-resolution: ${we-.001}dppx) and (max-resolution: ${we+.001}dppx)`),oo(Pc,rs,Oi),Ro.dispatchEvent(new CustomEvent(as)))}function Lt(e,t){if(t!=null){let n=e.classList;!n.contains(t)&&n.add(t)}}function $i(e,t){let n=e.classList;n.contains(t)&&n.remove(t)}function $e(e,t,n){e.style[t]=n+"px"}function en(e,t,n,o){let r=Li.createElement(e);return t!=null&&Lt(r,t),n?.insertBefore(r,o),r}function Bt(e,t){return en("div",e,t)}var Ac=new WeakMap;function gn(e,t,n,o,r){let s="translate("+t+"px,"+n+"px)",i=Ac.get(e);s!=i&&(e.style.transform=s,Ac.set(e,s),t<0||n<0||t>o||n>r?Lt(e,no):$i(e,no))}var Rc=new WeakMap;function Lc(e,t,n){let o=t+n,r=Rc.get(e);o!=r&&(Rc.set(e,o),e.style.background=t,e.style.borderColor=n)}var Oc=new WeakMap;function $c(e,t,n,o){let r=t+""+n,s=Oc.get(e);r!=s&&(Oc.set(e,r),e.style.height=n+"px",e.style.width=t+"px",e.style.marginLeft=o?-t/2+"px":0,e.style.marginTop=o?-n/2+"px":0)}var Bi={passive:!0},zd={...Bi,capture:!0};function oo(e,t,n,o){t.addEventListener(e,n,o?zd:Bi)}function Di(e,t,n,o){t.removeEventListener(e,n,Bi)}No&&Oi();function tn(e,t,n,o){let r;n=n||0,o=o||t.length-1;let s=o<=2147483647;for(;o-n>1;)r=s?n+o>>1:Ot((n+o)/2),t[r]<e?n=r:o=r;return e-t[n]<=t[o]-e?n:o}function au(e){return(n,o,r)=>{let s=-1,i=-1;for(let l=o;l<=r;l++)if(e(n[l])){s=l;break}for(let l=r;l>=o;l--)if(e(n[l])){i=l;break}return[s,i]}}var cu=e=>e!=null,uu=e=>e!=null&&e>0,ps=au(cu),Hd=au(uu);function Fd(e,t,n,o=0,r=!1){let s=r?Hd:ps,i=r?uu:cu;[t,n]=s(e,t,n);let l=e[t],u=e[t];if(t>-1)if(o==1)l=e[t],u=e[n];else if(o==-1)l=e[n],u=e[t];else for(let p=t;p<=n;p++){let d=e[p];i(d)&&(d<l?l=d:d>u&&(u=d))}return[l??Ce,u??-Ce]}function fs(e,t,n,o){let r=zc(e),s=zc(t);e==t&&(r==-1?(e*=n,t/=n):(e/=n,t*=n));let i=n==10?_n:pu,l=r==1?Ot:Ut,u=s==1?Ut:Ot,p=l(i(qe(e))),d=u(i(qe(t))),m=Lo(n,p),h=Lo(n,d);return n==10&&(p<0&&(m=Ee(m,-p)),d<0&&(h=Ee(h,-d))),o||n==2?(e=m*r,t=h*s):(e=hu(e,m),t=ds(t,h)),[e,t]}function Ui(e,t,n,o){let r=fs(e,t,n,o);return e==0&&(r[0]=0),t==0&&(r[1]=0),r}var ji=.1,Dc={mode:3,pad:ji},pr={pad:0,soft:null,mode:0},Id={min:pr,max:pr};function cs(e,t,n,o){return ms(n)?Nc(e,t,n):(pr.pad=n,pr.soft=o?0:null,pr.mode=o?3:0,Nc(e,t,Id))}function xe(e,t){return e??t}function Wd(e,t,n){for(t=xe(t,0),n=xe(n,e.length-1);t<=n;){if(e[t]!=null)return!0;t++}return!1}function Nc(e,t,n){let o=n.min,r=n.max,s=xe(o.pad,0),i=xe(r.pad,0),l=xe(o.hard,-Ce),u=xe(r.hard,Ce),p=xe(o.soft,Ce),d=xe(r.soft,-Ce),m=xe(o.mode,0),h=xe(r.mode,0),g=t-e,x=_n(g),w=gt(qe(e),qe(t)),S=_n(w),E=qe(S-x);(g<1e-24||E>10)&&(g=0,(e==0||t==0)&&(g=1e-24,m==2&&p!=Ce&&(s=0),h==2&&d!=-Ce&&(i=0)));let _=g||w||1e3,C=_n(_),k=Lo(10,Ot(C)),H=_*(g==0?e==0?.1:1:s),T=Ee(hu(e-H,k/10),24),O=e>=p&&(m==1||m==3&&T<=p||m==2&&T>=p)?p:Ce,$=gt(l,T<O&&e>=O?O:nn(O,T)),L=_*(g==0?t==0?.1:1:i),N=Ee(ds(t+L,k/10),24),P=t<=d&&(h==1||h==3&&N>=d||h==2&&N<=d)?d:-Ce,I=nn(u,N>P&&t<=P?P:gt(P,N));return $==I&&$==0&&(I=100),[$,I]}var Gd=new Intl.NumberFormat(No?Nd.language:"en-US"),Ki=e=>Gd.format(e),$t=Math,ls=$t.PI,qe=$t.abs,Ot=$t.floor,Ke=$t.round,Ut=$t.ceil,nn=$t.min,gt=$t.max,Lo=$t.pow,zc=$t.sign,_n=$t.log10,pu=$t.log2,Vd=(e,t=1)=>$t.sinh(e)*t,Ei=(e,t=1)=>$t.asinh(e/t),Ce=1/0;function Hc(e){return(_n((e^e>>31)-(e>>31))|0)+1}function Ni(e,t,n){return nn(gt(e,t),n)}function fu(e){return typeof e=="function"}function ce(e){return fu(e)?e:()=>e}var Bd=()=>{},du=e=>e,mu=(e,t)=>t,Ud=e=>null,Fc=e=>!0,Ic=(e,t)=>e==t,jd=/\.\d*?(?=9{6,}|0{6,})/gm,ro=e=>{if(bu(e)||Ln.has(e))return e;let t=`${e}`,n=t.match(jd);if(n==null)return e;let o=n[0].length-1;if(t.indexOf("e-")!=-1){let[r,s]=t.split("e");return+`${ro(r)}e${s}`}return Ee(e,o)};function eo(e,t){return ro(Ee(ro(e/t))*t)}function ds(e,t){return ro(Ut(ro(e/t))*t)}function hu(e,t){return ro(Ot(ro(e/t))*t)}function Ee(e,t=0){if(bu(e))return e;let n=10**t,o=e*n*(1+Number.EPSILON);return Ke(o)/n}var Ln=new Map;function gu(e){return((""+e).split(".")[1]||"").length}function dr(e,t,n,o){let r=[],s=o.map(gu);for(let i=t;i<n;i++){let l=qe(i),u=Ee(Lo(e,i),l);for(let p=0;p<o.length;p++){let d=e==10?+`${o[p]}e${i}`:o[p]*u,m=(i>=0?0:l)+(i>=s[p]?0:s[p]),h=e==10?d:Ee(d,m);r.push(h),Ln.set(h,m)}}return r}var fr={},qi=[],Oo=[null,null],Rn=Array.isArray,bu=Number.isInteger,Kd=e=>e===void 0;function Wc(e){return typeof e=="string"}function ms(e){let t=!1;if(e!=null){let n=e.constructor;t=n==null||n==Object}return t}function qd(e){return e!=null&&typeof e=="object"}var Yd=Object.getPrototypeOf(Uint8Array),yu="__proto__";function $o(e,t=ms){let n;if(Rn(e)){let o=e.find(r=>r!=null);if(Rn(o)||t(o)){n=Array(e.length);for(let r=0;r<e.length;r++)n[r]=$o(e[r],t)}else n=e.slice()}else if(e instanceof Yd)n=e.slice();else if(t(e)){n={};for(let o in e)o!=yu&&(n[o]=$o(e[o],t))}else n=e;return n}function je(e){let t=arguments;for(let n=1;n<t.length;n++){let o=t[n];for(let r in o)r!=yu&&(ms(e[r])?je(e[r],$o(o[r])):e[r]=$o(o[r]))}return e}var Jd=0,Zd=1,Qd=2;function Xd(e,t,n){for(let o=0,r,s=-1;o<t.length;o++){let i=t[o];if(i>s){for(r=i-1;r>=0&&e[r]==null;)e[r--]=null;for(r=i+1;r<n&&e[r]==null;)e[s=r++]=null}}}function em(e,t){if(om(e)){let i=e[0].slice();for(let l=1;l<e.length;l++)i.push(...e[l].slice(1));return rm(i[0])||(i=nm(i)),i}let n=new Set;for(let i=0;i<e.length;i++){let u=e[i][0],p=u.length;for(let d=0;d<p;d++)n.add(u[d])}let o=[Array.from(n).sort((i,l)=>i-l)],r=o[0].length,s=new Map;for(let i=0;i<r;i++)s.set(o[0][i],i);for(let i=0;i<e.length;i++){let l=e[i],u=l[0];for(let p=1;p<l.length;p++){let d=l[p],m=Array(r).fill(void 0),h=t?t[i][p]:Zd,g=[];for(let x=0;x<d.length;x++){let w=d[x],S=s.get(u[x]);w===null?h!=Jd&&(m[S]=w,h==Qd&&g.push(S)):m[S]=w}Xd(m,g,r),o.push(m)}}return o}var tm=typeof queueMicrotask>"u"?e=>Promise.resolve().then(e):queueMicrotask;function nm(e){let t=e[0],n=t.length,o=Array(n);for(let s=0;s<o.length;s++)o[s]=s;o.sort((s,i)=>t[s]-t[i]);let r=[];for(let s=0;s<e.length;s++){let i=e[s],l=Array(n);for(let u=0;u<n;u++)l[u]=i[o[u]];r.push(l)}return r}function om(e){let t=e[0][0],n=t.length;for(let o=1;o<e.length;o++){let r=e[o][0];if(r.length!=n)return!1;if(r!=t){for(let s=0;s<n;s++)if(r[s]!=t[s])return!1}}return!0}function rm(e,t=100){let n=e.length;if(n<=1)return!0;let o=0,r=n-1;for(;o<=r&&e[o]==null;)o++;for(;r>=o&&e[r]==null;)r--;if(r<=o)return!0;let s=gt(1,Ot((r-o+1)/t));for(let i=e[o],l=o+s;l<=r;l+=s){let u=e[l];if(u!=null){if(u<=i)return!1;i=u}}return!0}var xu=["January","February","March","April","May","June","July","August","September","October","November","December"],_u=["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"];function vu(e){return e.slice(0,3)}var sm=_u.map(vu),im=xu.map(vu),lm={MMMM:xu,MMM:im,WWWW:_u,WWW:sm};function lr(e){return(e<10?"0":"")+e}function am(e){return(e<10?"00":e<100?"0":"")+e}var cm={YYYY:e=>e.getFullYear(),YY:e=>(e.getFullYear()+"").slice(2),MMMM:(e,t)=>t.MMMM[e.getMonth()],MMM:(e,t)=>t.MMM[e.getMonth()],MM:e=>lr(e.getMonth()+1),M:e=>e.getMonth()+1,DD:e=>lr(e.getDate()),D:e=>e.getDate(),WWWW:(e,t)=>t.WWWW[e.getDay()],WWW:(e,t)=>t.WWW[e.getDay()],HH:e=>lr(e.getHours()),H:e=>e.getHours(),h:e=>{let t=e.getHours();return t==0?12:t>12?t-12:t},AA:e=>e.getHours()>=12?"PM":"AM",aa:e=>e.getHours()>=12?"pm":"am",a:e=>e.getHours()>=12?"p":"a",mm:e=>lr(e.getMinutes()),m:e=>e.getMinutes(),ss:e=>lr(e.getSeconds()),s:e=>e.getSeconds(),fff:e=>am(e.getMilliseconds())};function Yi(e,t){t=t||lm;let n=[],o=/\{([a-z]+)\}|[^{]+/gi,r;for(;r=o.exec(e);)n.push(r[0][0]=="{"?cm[r[1]]:r[0]);return s=>{let i="";for(let l=0;l<n.length;l++)i+=typeof n[l]=="string"?n[l]:n[l](s,t);return i}}var um=new Intl.DateTimeFormat().resolvedOptions().timeZone;function pm(e,t){let n;return t=="UTC"||t=="Etc/UTC"?n=new Date(+e+e.getTimezoneOffset()*6e4):t==um?n=e:(n=new Date(e.toLocaleString("en-US",{timeZone:t})),n.setMilliseconds(e.getMilliseconds())),n}var wu=e=>e%1==0,us=[1,2,2.5,5],fm=dr(10,-32,0,us),ku=dr(10,0,32,us),dm=ku.filter(wu),to=fm.concat(ku),Ji=`
`,Su="{YYYY}",Gc=Ji+Su,Mu="{M}/{D}",ur=Ji+Mu,ss=ur+"/{YY}",Tu="{aa}",mm="{h}:{mm}",Ao=mm+Tu,Vc=Ji+Ao,Bc=":{ss}",Se=null;function Cu(e){let t=e*1e3,n=t*60,o=n*60,r=o*24,s=r*30,i=r*365,u=(e==1?dr(10,0,3,us).filter(wu):dr(10,-3,0,us)).concat([t,t*5,t*10,t*15,t*30,n,n*5,n*10,n*15,n*30,o,o*2,o*3,o*4,o*6,o*8,o*12,r,r*2,r*3,r*4,r*5,r*6,r*7,r*8,r*9,r*10,r*15,s,s*2,s*3,s*4,s*6,i,i*2,i*5,i*10,i*25,i*50,i*100]),p=[[i,Su,Se,Se,Se,Se,Se,Se,1],[r*28,"{MMM}",Gc,Se,Se,Se,Se,Se,1],[r,Mu,Gc,Se,Se,Se,Se,Se,1],[o,"{h}"+Tu,ss,Se,ur,Se,Se,Se,1],[n,Ao,ss,Se,ur,Se,Se,Se,1],[t,Bc,ss+" "+Ao,Se,ur+" "+Ao,Se,Vc,Se,1],[e,Bc+".{fff}",ss+" "+Ao,Se,ur+" "+Ao,Se,Vc,Se,1]];function d(m){return(h,g,x,w,S,E)=>{let _=[],C=S>=i,k=S>=s&&S<i,H=m(x),T=Ee(H*e,3),O=Pi(H.getFullYear(),C?0:H.getMonth(),k||C?1:H.getDate()),$=Ee(O*e,3);if(k||C){let L=k?S/s:0,N=C?S/i:0,P=T==$?T:Ee(Pi(O.getFullYear()+N,O.getMonth()+L,1)*e,3),I=new Date(Ke(P/e)),z=I.getFullYear(),B=I.getMonth();for(let R=0;P<=w;R++){let Y=Pi(z+N*R,B+L*R,1),q=Y-m(Ee(Y*e,3));P=Ee((+Y+q)*e,3),P<=w&&_.push(P)}}else{let L=S>=r?r:S,N=Ot(x)-Ot(T),P=$+N+ds(T-$,L);_.push(P);let I=m(P),z=I.getHours()+I.getMinutes()/n+I.getSeconds()/o,B=S/o,R=h.axes[g]._space,Y=E/R;for(;P=Ee(P+S,e==1?0:3),!(P>w);)if(B>1){let q=Ot(Ee(z+B,6))%24,oe=m(P).getHours()-q;oe>1&&(oe=-1),P-=oe*o,z=(z+B)%24;let se=_[_.length-1];Ee((P-se)/S,3)*Y>=.7&&_.push(P)}else _.push(P)}return _}}return[u,p,d]}var[hm,gm,bm]=Cu(1),[ym,xm,_m]=Cu(.001);dr(2,-53,53,[1]);function Uc(e,t){return e.map(n=>n.map((o,r)=>r==0||r==8||o==null?o:t(r==1||n[8]==0?o:n[1]+o)))}function jc(e,t){return(n,o,r,s,i)=>{let l=t.find(x=>i>=x[0])||t[t.length-1],u,p,d,m,h,g;return o.map(x=>{let w=e(x),S=w.getFullYear(),E=w.getMonth(),_=w.getDate(),C=w.getHours(),k=w.getMinutes(),H=w.getSeconds(),T=S!=u&&l[2]||E!=p&&l[3]||_!=d&&l[4]||C!=m&&l[5]||k!=h&&l[6]||H!=g&&l[7]||l[1];return u=S,p=E,d=_,m=C,h=k,g=H,T(w)})}}function vm(e,t){let n=Yi(t);return(o,r,s,i,l)=>r.map(u=>n(e(u)))}function Pi(e,t,n){return new Date(e,t,n)}function Kc(e,t){return t(e)}var wm="{YYYY}-{MM}-{DD} {h}:{mm}{aa}";function qc(e,t){return(n,o,r,s)=>s==null?Vi:t(e(o))}function km(e,t){let n=e.series[t];return n.width?n.stroke(e,t):n.points.width?n.points.stroke(e,t):null}function Sm(e,t){return e.series[t].fill(e,t)}var Mm={show:!0,live:!0,isolate:!1,mount:Bd,markers:{show:!0,width:2,stroke:km,fill:Sm,dash:"solid"},idx:null,idxs:null,values:[]};function Tm(e,t){let n=e.cursor.points,o=Bt(),r=n.size(e,t);$e(o,ar,r),$e(o,cr,r);let s=r/-2;$e(o,"marginLeft",s),$e(o,"marginTop",s);let i=n.width(e,t,r);return i&&$e(o,"borderWidth",i),o}function Cm(e,t){let n=e.series[t].points;return n._fill||n._stroke}function Em(e,t){let n=e.series[t].points;return n._stroke||n._fill}function Pm(e,t){return e.series[t].points.size}var Ai=[0,0];function Am(e,t,n){return Ai[0]=t,Ai[1]=n,Ai}function is(e,t,n,o=!0){return r=>{r.button==0&&(!o||r.target==t)&&n(r)}}function Ri(e,t,n,o=!0){return r=>{(!o||r.target==t)&&n(r)}}var Rm={show:!0,x:!0,y:!0,lock:!1,move:Am,points:{one:!1,show:Tm,size:Pm,width:0,stroke:Em,fill:Cm},bind:{mousedown:is,mouseup:is,click:is,dblclick:is,mousemove:Ri,mouseleave:Ri,mouseenter:Ri},drag:{setScale:!0,x:!0,y:!1,dist:0,uni:null,click:(e,t)=>{t.stopPropagation(),t.stopImmediatePropagation()},_x:!1,_y:!1},focus:{dist:(e,t,n,o,r)=>o-r,prox:-1,bias:0},hover:{skip:[void 0],prox:null,bias:0},left:-10,top:-10,idx:null,dataIdx:null,idxs:null,event:null},Eu={show:!0,stroke:"rgba(0,0,0,0.07)",width:2},Zi=je({},Eu,{filter:mu}),Pu=je({},Zi,{size:10}),Au=je({},Eu,{show:!1}),Qi='12px system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"',Ru="bold "+Qi,Lu=1.5,Yc={show:!0,scale:"x",stroke:Gi,space:50,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Ru,side:2,grid:Zi,ticks:Pu,border:Au,font:Qi,lineGap:Lu,rotate:0},Lm="Value",Om="Time",Jc={show:!0,scale:"x",auto:!1,sorted:1,min:Ce,max:-Ce,idxs:[]};function $m(e,t,n,o,r){return t.map(s=>s==null?"":Ki(s))}function Dm(e,t,n,o,r,s,i){let l=[],u=Ln.get(r)||0;n=i?n:Ee(ds(n,r),u);for(let p=n;p<=o;p=Ee(p+r,u))l.push(Object.is(p,-0)?0:p);return l}function zi(e,t,n,o,r,s,i){let l=[],u=e.scales[e.axes[t].scale].log,p=u==10?_n:pu,d=Ot(p(n));r=Lo(u,d),u==10&&(r=to[tn(r,to)]);let m=n,h=r*u;u==10&&(h=to[tn(h,to)]);do l.push(m),m=m+r,u==10&&!Ln.has(m)&&(m=Ee(m,Ln.get(r))),m>=h&&(r=m,h=r*u,u==10&&(h=to[tn(h,to)]));while(m<=o);return l}function Nm(e,t,n,o,r,s,i){let u=e.scales[e.axes[t].scale].asinh,p=o>u?zi(e,t,gt(u,n),o,r):[u],d=o>=0&&n<=0?[0]:[];return(n<-u?zi(e,t,gt(u,-o),-n,r):[u]).reverse().map(h=>-h).concat(d,p)}var Ou=/./,zm=/[12357]/,Hm=/[125]/,Zc=/1/,Hi=(e,t,n,o)=>e.map((r,s)=>t==4&&r==0||s%o==0&&n.test(r.toExponential()[r<0?1:0])?r:null);function Fm(e,t,n,o,r){let s=e.axes[n],i=s.scale,l=e.scales[i],u=e.valToPos,p=s._space,d=u(10,i),m=u(9,i)-d>=p?Ou:u(7,i)-d>=p?zm:u(5,i)-d>=p?Hm:Zc;if(m==Zc){let h=qe(u(1,i)-d);if(h<p)return Hi(t.slice().reverse(),l.distr,m,Ut(p/h)).reverse()}return Hi(t,l.distr,m,1)}function Im(e,t,n,o,r){let s=e.axes[n],i=s.scale,l=s._space,u=e.valToPos,p=qe(u(1,i)-u(2,i));return p<l?Hi(t.slice().reverse(),3,Ou,Ut(l/p)).reverse():t}function Wm(e,t,n,o){return o==null?Vi:t==null?"":Ki(t)}var Qc={show:!0,scale:"y",stroke:Gi,space:30,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:Ru,side:3,grid:Zi,ticks:Pu,border:Au,font:Qi,lineGap:Lu,rotate:0};function Gm(e,t){let n=3+(e||1)*2;return Ee(n*t,3)}function Vm(e,t){let{scale:n,idxs:o}=e.series[0],r=e._data[0],s=e.valToPos(r[o[0]],n,!0),i=e.valToPos(r[o[1]],n,!0),l=qe(i-s),u=e.series[t],p=l/(u.points.space*we);return o[1]-o[0]<=p}var Xc={scale:null,auto:!0,sorted:0,min:Ce,max:-Ce},$u=(e,t,n,o,r)=>r,eu={show:!0,auto:!0,sorted:0,gaps:$u,alpha:1,facets:[je({},Xc,{scale:"x"}),je({},Xc,{scale:"y"})]},tu={scale:"y",auto:!0,sorted:0,show:!0,spanGaps:!1,gaps:$u,alpha:1,points:{show:Vm,filter:null},values:null,min:Ce,max:-Ce,idxs:[],path:null,clip:null};function Bm(e,t,n,o,r){return n/10}var Du={time:!0,auto:!0,distr:1,log:10,asinh:1,min:null,max:null,dir:1,ori:0},Um=je({},Du,{time:!1,ori:1}),nu={};function Nu(e,t){let n=nu[e];return n||(n={key:e,plots:[],sub(o){n.plots.push(o)},unsub(o){n.plots=n.plots.filter(r=>r!=o)},pub(o,r,s,i,l,u,p){for(let d=0;d<n.plots.length;d++)n.plots[d]!=r&&n.plots[d].pub(o,r,s,i,l,u,p)}},e!=null&&(nu[e]=n)),n}var Do=1,Fi=2;function so(e,t,n){let o=e.mode,r=e.series[t],s=o==2?e._data[t]:e._data,i=e.scales,l=e.bbox,u=s[0],p=o==2?s[1]:s[t],d=o==2?i[r.facets[0].scale]:i[e.series[0].scale],m=o==2?i[r.facets[1].scale]:i[r.scale],h=l.left,g=l.top,x=l.width,w=l.height,S=e.valToPosH,E=e.valToPosV;return d.ori==0?n(r,u,p,d,m,S,E,h,g,x,w,gs,zo,ys,Hu,Iu):n(r,u,p,d,m,E,S,g,h,w,x,bs,Ho,tl,Fu,Wu)}function Xi(e,t){let n=0,o=0,r=xe(e.bands,qi);for(let s=0;s<r.length;s++){let i=r[s];i.series[0]==t?n=i.dir:i.series[1]==t&&(i.dir==1?o|=1:o|=2)}return[n,o==1?-1:o==2?1:o==3?2:0]}function jm(e,t,n,o,r){let s=e.mode,i=e.series[t],l=s==2?i.facets[1].scale:i.scale,u=e.scales[l];return r==-1?u.min:r==1?u.max:u.distr==3?u.dir==1?u.min:u.max:0}function vn(e,t,n,o,r,s){return so(e,t,(i,l,u,p,d,m,h,g,x,w,S)=>{let E=i.pxRound,_=p.dir*(p.ori==0?1:-1),C=p.ori==0?zo:Ho,k,H;_==1?(k=n,H=o):(k=o,H=n);let T=E(m(l[k],p,w,g)),O=E(h(u[k],d,S,x)),$=E(m(l[H],p,w,g)),L=E(h(s==1?d.max:d.min,d,S,x)),N=new Path2D(r);return C(N,$,L),C(N,T,L),C(N,T,O),N})}function hs(e,t,n,o,r,s){let i=null;if(e.length>0){i=new Path2D;let l=t==0?ys:tl,u=n;for(let m=0;m<e.length;m++){let h=e[m];if(h[1]>h[0]){let g=h[0]-u;g>0&&l(i,u,o,g,o+s),u=h[1]}}let p=n+r-u,d=10;p>0&&l(i,u,o-d/2,p,o+s+d)}return i}function Km(e,t,n){let o=e[e.length-1];o&&o[0]==t?o[1]=n:e.push([t,n])}function el(e,t,n,o,r,s,i){let l=[],u=e.length;for(let p=r==1?n:o;p>=n&&p<=o;p+=r)if(t[p]===null){let m=p,h=p;if(r==1)for(;++p<=o&&t[p]===null;)h=p;else for(;--p>=n&&t[p]===null;)h=p;let g=s(e[m]),x=h==m?g:s(e[h]),w=m-r;g=i<=0&&w>=0&&w<u?s(e[w]):g;let E=h+r;x=i>=0&&E>=0&&E<u?s(e[E]):x,x>=g&&l.push([g,x])}return l}function ou(e){return e==0?du:e==1?Ke:t=>eo(t,e)}function zu(e){let t=e==0?gs:bs,n=e==0?(r,s,i,l,u,p)=>{r.arcTo(s,i,l,u,p)}:(r,s,i,l,u,p)=>{r.arcTo(i,s,u,l,p)},o=e==0?(r,s,i,l,u)=>{r.rect(s,i,l,u)}:(r,s,i,l,u)=>{r.rect(i,s,u,l)};return(r,s,i,l,u,p=0,d=0)=>{p==0&&d==0?o(r,s,i,l,u):(p=nn(p,l/2,u/2),d=nn(d,l/2,u/2),t(r,s+p,i),n(r,s+l,i,s+l,i+u,p),n(r,s+l,i+u,s,i+u,d),n(r,s,i+u,s,i,d),n(r,s,i,s+l,i,p),r.closePath())}}var gs=(e,t,n)=>{e.moveTo(t,n)},bs=(e,t,n)=>{e.moveTo(n,t)},zo=(e,t,n)=>{e.lineTo(t,n)},Ho=(e,t,n)=>{e.lineTo(n,t)},ys=zu(0),tl=zu(1),Hu=(e,t,n,o,r,s)=>{e.arc(t,n,o,r,s)},Fu=(e,t,n,o,r,s)=>{e.arc(n,t,o,r,s)},Iu=(e,t,n,o,r,s,i)=>{e.bezierCurveTo(t,n,o,r,s,i)},Wu=(e,t,n,o,r,s,i)=>{e.bezierCurveTo(n,t,r,o,i,s)};function Gu(e){return(t,n,o,r,s)=>so(t,n,(i,l,u,p,d,m,h,g,x,w,S)=>{let{pxRound:E,points:_}=i,C,k;p.ori==0?(C=gs,k=Hu):(C=bs,k=Fu);let H=Ee(_.width*we,3),T=(_.size-_.width)/2*we,O=Ee(T*2,3),$=new Path2D,L=new Path2D,{left:N,top:P,width:I,height:z}=t.bbox;ys(L,N-O,P-O,I+O*2,z+O*2);let B=R=>{if(u[R]!=null){let Y=E(m(l[R],p,w,g)),q=E(h(u[R],d,S,x));C($,Y+T,q),k($,Y,q,T,0,ls*2)}};if(s)s.forEach(B);else for(let R=o;R<=r;R++)B(R);return{stroke:H>0?$:null,fill:$,clip:L,flags:Do|Fi}})}function Vu(e){return(t,n,o,r,s,i)=>{o!=r&&(s!=o&&i!=o&&e(t,n,o),s!=r&&i!=r&&e(t,n,r),e(t,n,i))}}var qm=Vu(zo),Ym=Vu(Ho);function Bu(e){let t=xe(e?.alignGaps,0);return(n,o,r,s)=>so(n,o,(i,l,u,p,d,m,h,g,x,w,S)=>{[r,s]=ps(u,r,s);let E=i.pxRound,_=z=>E(m(z,p,w,g)),C=z=>E(h(z,d,S,x)),k,H;p.ori==0?(k=zo,H=qm):(k=Ho,H=Ym);let T=p.dir*(p.ori==0?1:-1),O={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Do},$=O.stroke,L=!1;if(s-r>=w*4){let z=W=>n.posToVal(W,p.key,!0),B=null,R=null,Y,q,Te,G=_(l[T==1?r:s]),oe=_(l[r]),se=_(l[s]),ee=z(T==1?oe+1:se-1);for(let W=T==1?r:s;W>=r&&W<=s;W+=T){let X=l[W],fe=(T==1?X<ee:X>ee)?G:_(X),de=u[W];fe==G?de!=null?(q=de,B==null?(k($,fe,C(q)),Y=B=R=q):q<B?B=q:q>R&&(R=q)):de===null&&(L=!0):(B!=null&&H($,G,C(B),C(R),C(Y),C(q)),de!=null?(q=de,k($,fe,C(q)),B=R=Y=q):(B=R=null,de===null&&(L=!0)),G=fe,ee=z(G+T))}B!=null&&B!=R&&Te!=G&&H($,G,C(B),C(R),C(Y),C(q))}else for(let z=T==1?r:s;z>=r&&z<=s;z+=T){let B=u[z];B===null?L=!0:B!=null&&k($,_(l[z]),C(B))}let[P,I]=Xi(n,o);if(i.fill!=null||P!=0){let z=O.fill=new Path2D($),B=i.fillTo(n,o,i.min,i.max,P),R=C(B),Y=_(l[r]),q=_(l[s]);T==-1&&([q,Y]=[Y,q]),k(z,q,R),k(z,Y,R)}if(!i.spanGaps){let z=[];L&&z.push(...el(l,u,r,s,T,_,t)),O.gaps=z=i.gaps(n,o,r,s,z),O.clip=hs(z,p.ori,g,x,w,S)}return I!=0&&(O.band=I==2?[vn(n,o,r,s,$,-1),vn(n,o,r,s,$,1)]:vn(n,o,r,s,$,I)),O})}function Jm(e){let t=xe(e.align,1),n=xe(e.ascDesc,!1),o=xe(e.alignGaps,0),r=xe(e.extend,!1);return(s,i,l,u)=>so(s,i,(p,d,m,h,g,x,w,S,E,_,C)=>{[l,u]=ps(m,l,u);let k=p.pxRound,{left:H,width:T}=s.bbox,O=oe=>k(x(oe,h,_,S)),$=oe=>k(w(oe,g,C,E)),L=h.ori==0?zo:Ho,N={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:Do},P=N.stroke,I=h.dir*(h.ori==0?1:-1),z=$(m[I==1?l:u]),B=O(d[I==1?l:u]),R=B,Y=B;r&&t==-1&&(Y=H,L(P,Y,z)),L(P,B,z);for(let oe=I==1?l:u;oe>=l&&oe<=u;oe+=I){let se=m[oe];if(se==null)continue;let ee=O(d[oe]),W=$(se);t==1?L(P,ee,z):L(P,R,W),L(P,ee,W),z=W,R=ee}let q=R;r&&t==1&&(q=H+T,L(P,q,z));let[Te,G]=Xi(s,i);if(p.fill!=null||Te!=0){let oe=N.fill=new Path2D(P),se=p.fillTo(s,i,p.min,p.max,Te),ee=$(se);L(oe,q,ee),L(oe,Y,ee)}if(!p.spanGaps){let oe=[];oe.push(...el(d,m,l,u,I,O,o));let se=p.width*we/2,ee=n||t==1?se:-se,W=n||t==-1?-se:se;oe.forEach(X=>{X[0]+=ee,X[1]+=W}),N.gaps=oe=p.gaps(s,i,l,u,oe),N.clip=hs(oe,h.ori,S,E,_,C)}return G!=0&&(N.band=G==2?[vn(s,i,l,u,P,-1),vn(s,i,l,u,P,1)]:vn(s,i,l,u,P,G)),N})}function ru(e,t,n,o,r,s,i=Ce){if(e.length>1){let l=null;for(let u=0,p=1/0;u<e.length;u++)if(t[u]!==void 0){if(l!=null){let d=qe(e[u]-e[l]);d<p&&(p=d,i=qe(n(e[u],o,r,s)-n(e[l],o,r,s)))}l=u}}return i}function Zm(e){e=e||fr;let t=xe(e.size,[.6,Ce,1]),n=e.align||0,o=e.gap||0,r=e.radius;r=r==null?[0,0]:typeof r=="number"?[r,0]:r;let s=ce(r),i=1-t[0],l=xe(t[1],Ce),u=xe(t[2],1),p=xe(e.disp,fr),d=xe(e.each,g=>{}),{fill:m,stroke:h}=p;return(g,x,w,S)=>so(g,x,(E,_,C,k,H,T,O,$,L,N,P)=>{let I=E.pxRound,z=n,B=o*we,R=l*we,Y=u*we,q,Te;k.ori==0?[q,Te]=s(g,x):[Te,q]=s(g,x);let G=k.dir*(k.ori==0?1:-1),oe=k.ori==0?ys:tl,se=k.ori==0?d:(V,ke,De,kt,Nn,on,zn)=>{d(V,ke,De,Nn,kt,zn,on)},ee=xe(g.bands,qi).find(V=>V.series[0]==x),W=ee!=null?ee.dir:0,X=E.fillTo(g,x,E.min,E.max,W),pe=I(O(X,H,P,L)),fe,de,bt,pt=N,Pe=I(E.width*we),wt=!1,Kt=null,yt=null,qt=null,bn=null;m!=null&&(Pe==0||h!=null)&&(wt=!0,Kt=m.values(g,x,w,S),yt=new Map,new Set(Kt).forEach(V=>{V!=null&&yt.set(V,new Path2D)}),Pe>0&&(qt=h.values(g,x,w,S),bn=new Map,new Set(qt).forEach(V=>{V!=null&&bn.set(V,new Path2D)})));let{x0:wn,size:Dn}=p;if(wn!=null&&Dn!=null){z=1,_=wn.values(g,x,w,S),wn.unit==2&&(_=_.map(De=>g.posToVal($+De*N,k.key,!0)));let V=Dn.values(g,x,w,S);Dn.unit==2?de=V[0]*N:de=T(V[0],k,N,$)-T(0,k,N,$),pt=ru(_,C,T,k,N,$,pt),bt=pt-de+B}else pt=ru(_,C,T,k,N,$,pt),bt=pt*i+B,de=pt-bt;bt<1&&(bt=0),Pe>=de/2&&(Pe=0),bt<5&&(I=du);let J=bt>0,le=pt-bt-(J?Pe:0);de=I(Ni(le,Y,R)),fe=(z==0?de/2:z==G?0:de)-z*G*((z==0?B/2:0)+(J?Pe/2:0));let me={stroke:null,fill:null,clip:null,band:null,gaps:null,flags:0},Fe=wt?null:new Path2D,ot=null;if(ee!=null)ot=g.data[ee.series[1]];else{let{y0:V,y1:ke}=p;V!=null&&ke!=null&&(C=ke.values(g,x,w,S),ot=V.values(g,x,w,S))}let ft=q*de,te=Te*de;for(let V=G==1?w:S;V>=w&&V<=S;V+=G){let ke=C[V];if(ke==null)continue;if(ot!=null){let xt=ot[V]??0;if(ke-xt==0)continue;pe=O(xt,H,P,L)}let De=k.distr!=2||p!=null?_[V]:V,kt=T(De,k,N,$),Nn=O(xe(ke,X),H,P,L),on=I(kt-fe),zn=I(gt(Nn,pe)),St=I(nn(Nn,pe)),Dt=zn-St;if(ke!=null){let xt=ke<0?te:ft,Yt=ke<0?ft:te;wt?(Pe>0&&qt[V]!=null&&oe(bn.get(qt[V]),on,St+Ot(Pe/2),de,gt(0,Dt-Pe),xt,Yt),Kt[V]!=null&&oe(yt.get(Kt[V]),on,St+Ot(Pe/2),de,gt(0,Dt-Pe),xt,Yt)):oe(Fe,on,St+Ot(Pe/2),de,gt(0,Dt-Pe),xt,Yt),se(g,x,V,on-Pe/2,St,de+Pe,Dt)}}return Pe>0?me.stroke=wt?bn:Fe:wt||(me._fill=E.width==0?E._fill:E._stroke??E._fill,me.width=0),me.fill=wt?yt:Fe,me})}function Qm(e,t){let n=xe(t?.alignGaps,0);return(o,r,s,i)=>so(o,r,(l,u,p,d,m,h,g,x,w,S,E)=>{[s,i]=ps(p,s,i);let _=l.pxRound,C=q=>_(h(q,d,S,x)),k=q=>_(g(q,m,E,w)),H,T,O;d.ori==0?(H=gs,O=zo,T=Iu):(H=bs,O=Ho,T=Wu);let $=d.dir*(d.ori==0?1:-1),L=C(u[$==1?s:i]),N=L,P=[],I=[];for(let q=$==1?s:i;q>=s&&q<=i;q+=$)if(p[q]!=null){let G=u[q],oe=C(G);P.push(N=oe),I.push(k(p[q]))}let z={stroke:e(P,I,H,O,T,_),fill:null,clip:null,band:null,gaps:null,flags:Do},B=z.stroke,[R,Y]=Xi(o,r);if(l.fill!=null||R!=0){let q=z.fill=new Path2D(B),Te=l.fillTo(o,r,l.min,l.max,R),G=k(Te);O(q,N,G),O(q,L,G)}if(!l.spanGaps){let q=[];q.push(...el(u,p,s,i,$,C,n)),z.gaps=q=l.gaps(o,r,s,i,q),z.clip=hs(q,d.ori,x,w,S,E)}return Y!=0&&(z.band=Y==2?[vn(o,r,s,i,B,-1),vn(o,r,s,i,B,1)]:vn(o,r,s,i,B,Y)),z})}function Xm(e){return Qm(eh,e)}function eh(e,t,n,o,r,s){let i=e.length;if(i<2)return null;let l=new Path2D;if(n(l,e[0],t[0]),i==2)o(l,e[1],t[1]);else{let u=Array(i),p=Array(i-1),d=Array(i-1),m=Array(i-1);for(let h=0;h<i-1;h++)d[h]=t[h+1]-t[h],m[h]=e[h+1]-e[h],p[h]=d[h]/m[h];u[0]=p[0];for(let h=1;h<i-1;h++)p[h]===0||p[h-1]===0||p[h-1]>0!=p[h]>0?u[h]=0:(u[h]=3*(m[h-1]+m[h])/((2*m[h]+m[h-1])/p[h-1]+(m[h]+2*m[h-1])/p[h]),isFinite(u[h])||(u[h]=0));u[i-1]=p[i-2];for(let h=0;h<i-1;h++)r(l,e[h]+m[h]/3,t[h]+u[h]*m[h]/3,e[h+1]-m[h]/3,t[h+1]-u[h+1]*m[h]/3,e[h+1],t[h+1])}return l}var Ii=new Set;function su(){for(let e of Ii)e.syncRect(!0)}No&&(oo($d,Ro,su),oo(Dd,Ro,su,!0),oo(as,Ro,()=>{nt.pxRatio=we}));var th=Bu(),nh=Gu();function iu(e,t,n,o){return(o?[e[0],e[1]].concat(e.slice(2)):[e[0]].concat(e.slice(1))).map((s,i)=>Wi(s,i,t,n))}function oh(e,t){return e.map((n,o)=>o==0?{}:je({},t,n))}function Wi(e,t,n,o){return je({},t==0?n:o,e)}function Uu(e,t,n){return t==null?Oo:[t,n]}var rh=Uu;function sh(e,t,n){return t==null?Oo:cs(t,n,ji,!0)}function ju(e,t,n,o){return t==null?Oo:fs(t,n,e.scales[o].log,!1)}var ih=ju;function Ku(e,t,n,o){return t==null?Oo:Ui(t,n,e.scales[o].log,!1)}var lh=Ku;function ah(e,t,n,o,r){let s=gt(Hc(e),Hc(t)),i=t-e,l=tn(r/o*i,n);do{let u=n[l],p=o*u/i;if(p>=r&&s+(u<5?Ln.get(u):0)<=17)return[u,p]}while(++l<n.length);return[0,0]}function lu(e){let t,n;return e=e.replace(/(\d+)px/,(o,r)=>(t=Ke((n=+r)*we))+"px"),[e,t,n]}function ch(e){e.show&&[e.font,e.labelFont].forEach(t=>{let n=Ee(t[2]*we,1);t[0]=t[0].replace(/[0-9.]+px/,n+"px"),t[1]=n})}function nt(e,t,n){let o={mode:xe(e.mode,1)},r=o.mode;function s(c,f,b,y){let v=f.valToPct(c);return y+b*(f.dir==-1?1-v:v)}function i(c,f,b,y){let v=f.valToPct(c);return y+b*(f.dir==-1?v:1-v)}function l(c,f,b,y){return f.ori==0?s(c,f,b,y):i(c,f,b,y)}o.valToPosH=s,o.valToPosV=i;let u=!1;o.status=0;let p=o.root=Bt(gd);if(e.id!=null&&(p.id=e.id),Lt(p,e.class),e.title){let c=Bt(xd,p);c.textContent=e.title}let d=en("canvas"),m=o.ctx=d.getContext("2d"),h=Bt(_d,p);oo("click",h,c=>{c.target===x&&(Ae!=bo||Ne!=yo)&&st.click(o,c)},!0);let g=o.under=Bt(vd,h);h.appendChild(d);let x=o.over=Bt(wd,h);e=$o(e);let w=+xe(e.pxAlign,1),S=ou(w);(e.plugins||[]).forEach(c=>{c.opts&&(e=c.opts(o,e)||e)});let E=e.ms||.001,_=o.series=r==1?iu(e.series||[],Jc,tu,!1):oh(e.series||[null],eu),C=o.axes=iu(e.axes||[],Yc,Qc,!0),k=o.scales={},H=o.bands=e.bands||[];H.forEach(c=>{c.fill=ce(c.fill||null),c.dir=xe(c.dir,-1)});let T=r==2?_[1].facets[0].scale:_[0].scale,O={axes:nf,series:Zp},$=(e.drawOrder||["axes","series"]).map(c=>O[c]);function L(c){let f=c.distr==3?b=>_n(b>0?b:c.clamp(o,b,c.min,c.max,c.key)):c.distr==4?b=>Ei(b,c.asinh):c.distr==100?b=>c.fwd(b):b=>b;return b=>{let y=f(b),{_min:v,_max:M}=c,A=M-v;return(y-v)/A}}function N(c){let f=k[c];if(f==null){let b=(e.scales||fr)[c]||fr;if(b.from!=null){N(b.from);let y=je({},k[b.from],b,{key:c});y.valToPct=L(y),k[c]=y}else{f=k[c]=je({},c==T?Du:Um,b),f.key=c;let y=f.time,v=f.range,M=Rn(v);if((c!=T||r==2&&!y)&&(M&&(v[0]==null||v[1]==null)&&(v={min:v[0]==null?Dc:{mode:1,hard:v[0],soft:v[0]},max:v[1]==null?Dc:{mode:1,hard:v[1],soft:v[1]}},M=!1),!M&&ms(v))){let A=v;v=(D,F,U)=>F==null?Oo:cs(F,U,A)}f.range=ce(v||(y?rh:c==T?f.distr==3?ih:f.distr==4?lh:Uu:f.distr==3?ju:f.distr==4?Ku:sh)),f.auto=ce(M?!1:f.auto),f.clamp=ce(f.clamp||Bm),f._min=f._max=null,f.valToPct=L(f)}}}N("x"),N("y"),r==1&&_.forEach(c=>{N(c.scale)}),C.forEach(c=>{N(c.scale)});for(let c in e.scales)N(c);let P=k[T],I=P.distr,z,B;P.ori==0?(Lt(p,bd),z=s,B=i):(Lt(p,yd),z=i,B=s);let R={};for(let c in k){let f=k[c];(f.min!=null||f.max!=null)&&(R[c]={min:f.min,max:f.max},f.min=f.max=null)}let Y=e.tzDate||(c=>new Date(Ke(c/E))),q=e.fmtDate||Yi,Te=E==1?bm(Y):_m(Y),G=jc(Y,Uc(E==1?gm:xm,q)),oe=qc(Y,Kc(wm,q)),se=[],ee=o.legend=je({},Mm,e.legend),W=o.cursor=je({},Rm,{drag:{y:r==2}},e.cursor),X=ee.show,pe=W.show,fe=ee.markers;ee.idxs=se,fe.width=ce(fe.width),fe.dash=ce(fe.dash),fe.stroke=ce(fe.stroke),fe.fill=ce(fe.fill);let de,bt,pt,Pe=[],wt=[],Kt,yt=!1,qt={};if(ee.live){let c=_[1]?_[1].values:null;yt=c!=null,Kt=yt?c(o,1,0):{_:0};for(let f in Kt)qt[f]=Vi}if(X)if(de=en("table",Ed,p),pt=en("tbody",null,de),ee.mount(o,de),yt){bt=en("thead",null,de,pt);let c=en("tr",null,bt);en("th",null,c);for(var bn in Kt)en("th",wc,c).textContent=bn}else Lt(de,Ad),ee.live&&Lt(de,Pd);let wn={show:!0},Dn={show:!1};function J(c,f){if(f==0&&(yt||!ee.live||r==2))return Oo;let b=[],y=en("tr",Rd,pt,pt.childNodes[f]);Lt(y,c.class),c.show||Lt(y,no);let v=en("th",null,y);if(fe.show){let D=Bt(Ld,v);if(f>0){let F=fe.width(o,f);F&&(D.style.border=F+"px "+fe.dash(o,f)+" "+fe.stroke(o,f)),D.style.background=fe.fill(o,f)}}let M=Bt(wc,v);c.label instanceof HTMLElement?M.appendChild(c.label):M.textContent=c.label,f>0&&(fe.show||(M.style.color=c.width>0?fe.stroke(o,f):fe.fill(o,f)),me("click",v,D=>{if(W._lock)return;Fn(D);let F=_.indexOf(c);if((D.ctrlKey||D.metaKey)!=ee.isolate){let U=_.some((j,K)=>K>0&&K!=F&&j.show);_.forEach((j,K)=>{K>0&&sn(K,U?K==F?wn:Dn:wn,!0,Be.setSeries)})}else sn(F,{show:!c.show},!0,Be.setSeries)},!1),lo&&me(Tc,v,D=>{W._lock||(Fn(D),sn(_.indexOf(c),_o,!0,Be.setSeries))},!1));for(var A in Kt){let D=en("td",Od,y);D.textContent="--",b.push(D)}return[y,b]}let le=new Map;function me(c,f,b,y=!0){let v=le.get(f)||{},M=W.bind[c](o,f,b,y);M&&(oo(c,f,v[c]=M),le.set(f,v))}function Fe(c,f,b){let y=le.get(f)||{};for(let v in y)(c==null||v==c)&&(Di(v,f,y[v]),delete y[v]);c==null&&le.delete(f)}let ot=0,ft=0,te=0,V=0,ke=0,De=0,kt=ke,Nn=De,on=te,zn=V,St=0,Dt=0,xt=0,Yt=0;o.bbox={};let ws=!1,xr=!1,io=!1,Hn=!1,_r=!1,Nt=!1;function ks(c,f,b){(b||c!=o.width||f!=o.height)&&bl(c,f),fo(!1),io=!0,xr=!0,mo()}function bl(c,f){o.width=ot=te=c,o.height=ft=V=f,ke=De=0,Bp(),Up();let b=o.bbox;St=b.left=eo(ke*we,.5),Dt=b.top=eo(De*we,.5),xt=b.width=eo(te*we,.5),Yt=b.height=eo(V*we,.5)}let Wp=3;function Gp(){let c=!1,f=0;for(;!c;){f++;let b=ef(f),y=tf(f);c=f==Wp||b&&y,c||(bl(o.width,o.height),xr=!0)}}function Vp({width:c,height:f}){ks(c,f)}o.setSize=Vp;function Bp(){let c=!1,f=!1,b=!1,y=!1;C.forEach((v,M)=>{if(v.show&&v._show){let{side:A,_size:D}=v,F=A%2,U=v.label!=null?v.labelSize:0,j=D+U;j>0&&(F?(te-=j,A==3?(ke+=j,y=!0):b=!0):(V-=j,A==0?(De+=j,c=!0):f=!0))}}),In[0]=c,In[1]=b,In[2]=f,In[3]=y,te-=kn[1]+kn[3],ke+=kn[3],V-=kn[2]+kn[0],De+=kn[0]}function Up(){let c=ke+te,f=De+V,b=ke,y=De;function v(M,A){switch(M){case 1:return c+=A,c-A;case 2:return f+=A,f-A;case 3:return b-=A,b+A;case 0:return y-=A,y+A}}C.forEach((M,A)=>{if(M.show&&M._show){let D=M.side;M._pos=v(D,M._size),M.label!=null&&(M._lpos=v(D,M.labelSize))}})}if(W.dataIdx==null){let c=W.hover,f=c.skip=new Set(c.skip??[]);f.add(void 0);let b=c.prox=ce(c.prox),y=c.bias??=0;W.dataIdx=(v,M,A,D)=>{if(M==0)return A;let F=A,U=b(v,M,A,D)??Ce,j=U>=0&&U<Ce,K=P.ori==0?te:V,re=W.left,_e=t[0],ge=t[M];if(f.has(ge[A])){F=null;let ae=null,ne=null,Z;if(y==0||y==-1)for(Z=A;ae==null&&Z-- >0;)f.has(ge[Z])||(ae=Z);if(y==0||y==1)for(Z=A;ne==null&&Z++<ge.length;)f.has(ge[Z])||(ne=Z);if(ae!=null||ne!=null)if(j){let Le=ae==null?-1/0:z(_e[ae],P,K,0),Ie=ne==null?1/0:z(_e[ne],P,K,0),et=re-Le,Me=Ie-re;et<=Me?et<=U&&(F=ae):Me<=U&&(F=ne)}else F=ne==null?ae:ae==null?ne:A-ae<=ne-A?ae:ne}else j&&qe(re-z(_e[A],P,K,0))>U&&(F=null);return F}}let Fn=c=>{W.event=c};W.idxs=se,W._lock=!1;let at=W.points;at.show=ce(at.show),at.size=ce(at.size),at.stroke=ce(at.stroke),at.width=ce(at.width),at.fill=ce(at.fill);let rn=o.focus=je({},e.focus||{alpha:.3},W.focus),lo=rn.prox>=0,ao=lo&&at.one,zt=[],co=[],uo=[];function yl(c,f){let b=at.show(o,f);if(b instanceof HTMLElement)return Lt(b,Cd),Lt(b,c.class),gn(b,-10,-10,te,V),x.insertBefore(b,zt[f]),b}function xl(c,f){if(r==1||f>0){let b=r==1&&k[c.scale].time,y=c.value;c.value=b?Wc(y)?qc(Y,Kc(y,q)):y||oe:y||Wm,c.label=c.label||(b?Om:Lm)}if(ao||f>0){c.width=c.width==null?1:c.width,c.paths=c.paths||th||Ud,c.fillTo=ce(c.fillTo||jm),c.pxAlign=+xe(c.pxAlign,w),c.pxRound=ou(c.pxAlign),c.stroke=ce(c.stroke||null),c.fill=ce(c.fill||null),c._stroke=c._fill=c._paths=c._focus=null;let b=Gm(gt(1,c.width),1),y=c.points=je({},{size:b,width:gt(1,b*.2),stroke:c.stroke,space:b*2,paths:nh,_stroke:null,_fill:null},c.points);y.show=ce(y.show),y.filter=ce(y.filter),y.fill=ce(y.fill),y.stroke=ce(y.stroke),y.paths=ce(y.paths),y.pxAlign=c.pxAlign}if(X){let b=J(c,f);Pe.splice(f,0,b[0]),wt.splice(f,0,b[1]),ee.values.push(null)}if(pe){se.splice(f,0,null);let b=null;ao?f==0&&(b=yl(c,f)):f>0&&(b=yl(c,f)),zt.splice(f,0,b),co.splice(f,0,0),uo.splice(f,0,0)}Xe("addSeries",f)}function jp(c,f){f=f??_.length,c=r==1?Wi(c,f,Jc,tu):Wi(c,f,{},eu),_.splice(f,0,c),xl(_[f],f)}o.addSeries=jp;function Kp(c){if(_.splice(c,1),X){ee.values.splice(c,1),wt.splice(c,1);let f=Pe.splice(c,1)[0];Fe(null,f.firstChild),f.remove()}pe&&(se.splice(c,1),zt.splice(c,1)[0].remove(),co.splice(c,1),uo.splice(c,1)),Xe("delSeries",c)}o.delSeries=Kp;let In=[!1,!1,!1,!1];function qp(c,f){if(c._show=c.show,c.show){let b=c.side%2,y=k[c.scale];y==null&&(c.scale=b?_[1].scale:T,y=k[c.scale]);let v=y.time;c.size=ce(c.size),c.space=ce(c.space),c.rotate=ce(c.rotate),Rn(c.incrs)&&c.incrs.forEach(A=>{!Ln.has(A)&&Ln.set(A,gu(A))}),c.incrs=ce(c.incrs||(y.distr==2?dm:v?E==1?hm:ym:to)),c.splits=ce(c.splits||(v&&y.distr==1?Te:y.distr==3?zi:y.distr==4?Nm:Dm)),c.stroke=ce(c.stroke),c.grid.stroke=ce(c.grid.stroke),c.ticks.stroke=ce(c.ticks.stroke),c.border.stroke=ce(c.border.stroke);let M=c.values;c.values=Rn(M)&&!Rn(M[0])?ce(M):v?Rn(M)?jc(Y,Uc(M,q)):Wc(M)?vm(Y,M):M||G:M||$m,c.filter=ce(c.filter||(y.distr>=3&&y.log==10?Fm:y.distr==3&&y.log==2?Im:mu)),c.font=lu(c.font),c.labelFont=lu(c.labelFont),c._size=c.size(o,null,f,0),c._space=c._rotate=c._incrs=c._found=c._splits=c._values=null,c._size>0&&(In[f]=!0,c._el=Bt(kd,h))}}function Wo(c,f,b,y){let[v,M,A,D]=b,F=f%2,U=0;return F==0&&(D||M)&&(U=f==0&&!v||f==2&&!A?Ke(Yc.size/3):0),F==1&&(v||A)&&(U=f==1&&!M||f==3&&!D?Ke(Qc.size/2):0),U}let _l=o.padding=(e.padding||[Wo,Wo,Wo,Wo]).map(c=>ce(xe(c,Wo))),kn=o._padding=_l.map((c,f)=>c(o,f,In,0)),rt,Ye=null,Je=null,vr=r==1?_[0].idxs:null,Jt=null,Go=!1;function vl(c,f){if(t=c??[],o.data=o._data=t,r==2){rt=0;for(let b=1;b<_.length;b++)rt+=t[b][0].length}else{t.length==0&&(o.data=o._data=t=[[]]),Jt=t[0],rt=Jt.length;let b=t;if(I==2){b=t.slice();let y=b[0]=Array(rt);for(let v=0;v<rt;v++)y[v]=v}o._data=t=b}if(fo(!0),Xe("setData"),I==2&&(io=!0),f!==!1){let b=P;b.auto(o,Go)?Ss():Mn(T,b.min,b.max),Hn=Hn||W.left>=0,Nt=!0,mo()}}o.setData=vl;function Ss(){Go=!0;let c,f;r==1&&(rt>0?(Ye=vr[0]=0,Je=vr[1]=rt-1,c=t[0][Ye],f=t[0][Je],I==2?(c=Ye,f=Je):c==f&&(I==3?[c,f]=fs(c,c,P.log,!1):I==4?[c,f]=Ui(c,c,P.log,!1):P.time?f=c+Ke(86400/E):[c,f]=cs(c,f,ji,!0))):(Ye=vr[0]=c=null,Je=vr[1]=f=null)),Mn(T,c,f)}let wr,po,Ms,Ts,Cs,Es,Ps,As,Rs,_t;function wl(c,f,b,y,v,M){c??=Sc,b??=qi,y??="butt",v??=Sc,M??="round",c!=wr&&(m.strokeStyle=wr=c),v!=po&&(m.fillStyle=po=v),f!=Ms&&(m.lineWidth=Ms=f),M!=Cs&&(m.lineJoin=Cs=M),y!=Es&&(m.lineCap=Es=y),b!=Ts&&m.setLineDash(Ts=b)}function kl(c,f,b,y){f!=po&&(m.fillStyle=po=f),c!=Ps&&(m.font=Ps=c),b!=As&&(m.textAlign=As=b),y!=Rs&&(m.textBaseline=Rs=y)}function Ls(c,f,b,y,v=0){if(y.length>0&&c.auto(o,Go)&&(f==null||f.min==null)){let M=xe(Ye,0),A=xe(Je,y.length-1),D=b.min==null?Fd(y,M,A,v,c.distr==3):[b.min,b.max];c.min=nn(c.min,b.min=D[0]),c.max=gt(c.max,b.max=D[1])}}let Sl={min:null,max:null};function Yp(){for(let y in k){let v=k[y];R[y]==null&&(v.min==null||R[T]!=null&&v.auto(o,Go))&&(R[y]=Sl)}for(let y in k){let v=k[y];R[y]==null&&v.from!=null&&R[v.from]!=null&&(R[y]=Sl)}R[T]!=null&&fo(!0);let c={};for(let y in R){let v=R[y];if(v!=null){let M=c[y]=$o(k[y],qd);if(v.min!=null)je(M,v);else if(y!=T||r==2)if(rt==0&&M.from==null){let A=M.range(o,null,null,y);M.min=A[0],M.max=A[1]}else M.min=Ce,M.max=-Ce}}if(rt>0){_.forEach((y,v)=>{if(r==1){let M=y.scale,A=R[M];if(A==null)return;let D=c[M];if(v==0){let F=D.range(o,D.min,D.max,M);D.min=F[0],D.max=F[1],Ye=tn(D.min,t[0]),Je=tn(D.max,t[0]),Je-Ye>1&&(t[0][Ye]<D.min&&Ye++,t[0][Je]>D.max&&Je--),y.min=Jt[Ye],y.max=Jt[Je]}else y.show&&y.auto&&Ls(D,A,y,t[v],y.sorted);y.idxs[0]=Ye,y.idxs[1]=Je}else if(v>0&&y.show&&y.auto){let[M,A]=y.facets,D=M.scale,F=A.scale,[U,j]=t[v],K=c[D],re=c[F];K!=null&&Ls(K,R[D],M,U,M.sorted),re!=null&&Ls(re,R[F],A,j,A.sorted),y.min=A.min,y.max=A.max}});for(let y in c){let v=c[y],M=R[y];if(v.from==null&&(M==null||M.min==null)){let A=v.range(o,v.min==Ce?null:v.min,v.max==-Ce?null:v.max,y);v.min=A[0],v.max=A[1]}}}for(let y in c){let v=c[y];if(v.from!=null){let M=c[v.from];if(M.min==null)v.min=v.max=null;else{let A=v.range(o,M.min,M.max,y);v.min=A[0],v.max=A[1]}}}let f={},b=!1;for(let y in c){let v=c[y],M=k[y];if(M.min!=v.min||M.max!=v.max){M.min=v.min,M.max=v.max;let A=M.distr;M._min=A==3?_n(M.min):A==4?Ei(M.min,M.asinh):A==100?M.fwd(M.min):M.min,M._max=A==3?_n(M.max):A==4?Ei(M.max,M.asinh):A==100?M.fwd(M.max):M.max,f[y]=b=!0}}if(b){_.forEach((y,v)=>{r==2?v>0&&f.y&&(y._paths=null):f[y.scale]&&(y._paths=null)});for(let y in f)io=!0,Xe("setScale",y);pe&&W.left>=0&&(Hn=Nt=!0)}for(let y in R)R[y]=null}function Jp(c){let f=Ni(Ye-1,0,rt-1),b=Ni(Je+1,0,rt-1);for(;c[f]==null&&f>0;)f--;for(;c[b]==null&&b<rt-1;)b++;return[f,b]}function Zp(){if(rt>0){let c=_.some(f=>f._focus)&&_t!=rn.alpha;c&&(m.globalAlpha=_t=rn.alpha),_.forEach((f,b)=>{if(b>0&&f.show&&(Ml(b,!1),Ml(b,!0),f._paths==null)){let y=_t;_t!=f.alpha&&(m.globalAlpha=_t=f.alpha);let v=r==2?[0,t[b][0].length-1]:Jp(t[b]);f._paths=f.paths(o,b,v[0],v[1]),_t!=y&&(m.globalAlpha=_t=y)}}),_.forEach((f,b)=>{if(b>0&&f.show){let y=_t;_t!=f.alpha&&(m.globalAlpha=_t=f.alpha),f._paths!=null&&Tl(b,!1);{let v=f._paths!=null?f._paths.gaps:null,M=f.points.show(o,b,Ye,Je,v),A=f.points.filter(o,b,M,v);(M||A)&&(f.points._paths=f.points.paths(o,b,Ye,Je,A),Tl(b,!0))}_t!=y&&(m.globalAlpha=_t=y),Xe("drawSeries",b)}}),c&&(m.globalAlpha=_t=1)}}function Ml(c,f){let b=f?_[c].points:_[c];b._stroke=b.stroke(o,c),b._fill=b.fill(o,c)}function Tl(c,f){let b=f?_[c].points:_[c],{stroke:y,fill:v,clip:M,flags:A,_stroke:D=b._stroke,_fill:F=b._fill,_width:U=b.width}=b._paths;U=Ee(U*we,3);let j=null,K=U%2/2;f&&F==null&&(F=U>0?"#fff":D);let re=b.pxAlign==1&&K>0;if(re&&m.translate(K,K),!f){let _e=St-U/2,ge=Dt-U/2,ae=xt+U,ne=Yt+U;j=new Path2D,j.rect(_e,ge,ae,ne)}f?Os(D,U,b.dash,b.cap,F,y,v,A,M):Qp(c,D,U,b.dash,b.cap,F,y,v,A,j,M),re&&m.translate(-K,-K)}function Qp(c,f,b,y,v,M,A,D,F,U,j){let K=!1;F!=0&&H.forEach((re,_e)=>{if(re.series[0]==c){let ge=_[re.series[1]],ae=t[re.series[1]],ne=(ge._paths||fr).band;Rn(ne)&&(ne=re.dir==1?ne[0]:ne[1]);let Z,Le=null;ge.show&&ne&&Wd(ae,Ye,Je)?(Le=re.fill(o,_e)||M,Z=ge._paths.clip):ne=null,Os(f,b,y,v,Le,A,D,F,U,j,Z,ne),K=!0}}),K||Os(f,b,y,v,M,A,D,F,U,j)}let Cl=Do|Fi;function Os(c,f,b,y,v,M,A,D,F,U,j,K){wl(c,f,b,y,v),(F||U||K)&&(m.save(),F&&m.clip(F),U&&m.clip(U)),K?(D&Cl)==Cl?(m.clip(K),j&&m.clip(j),Sr(v,A),kr(c,M,f)):D&Fi?(Sr(v,A),m.clip(K),kr(c,M,f)):D&Do&&(m.save(),m.clip(K),j&&m.clip(j),Sr(v,A),m.restore(),kr(c,M,f)):(Sr(v,A),kr(c,M,f)),(F||U||K)&&m.restore()}function kr(c,f,b){b>0&&(f instanceof Map?f.forEach((y,v)=>{m.strokeStyle=wr=v,m.stroke(y)}):f!=null&&c&&m.stroke(f))}function Sr(c,f){f instanceof Map?f.forEach((b,y)=>{m.fillStyle=po=y,m.fill(b)}):f!=null&&c&&m.fill(f)}function Xp(c,f,b,y){let v=C[c],M;if(y<=0)M=[0,0];else{let A=v._space=v.space(o,c,f,b,y),D=v._incrs=v.incrs(o,c,f,b,y,A);M=ah(f,b,D,y,A)}return v._found=M}function $s(c,f,b,y,v,M,A,D,F,U){let j=A%2/2;w==1&&m.translate(j,j),wl(D,A,F,U,D),m.beginPath();let K,re,_e,ge,ae=v+(y==0||y==3?-M:M);b==0?(re=v,ge=ae):(K=v,_e=ae);for(let ne=0;ne<c.length;ne++)f[ne]!=null&&(b==0?K=_e=c[ne]:re=ge=c[ne],m.moveTo(K,re),m.lineTo(_e,ge));m.stroke(),w==1&&m.translate(-j,-j)}function ef(c){let f=!0;return C.forEach((b,y)=>{if(!b.show)return;let v=k[b.scale];if(v.min==null){b._show&&(f=!1,b._show=!1,fo(!1));return}else b._show||(f=!1,b._show=!0,fo(!1));let M=b.side,A=M%2,{min:D,max:F}=v,[U,j]=Xp(y,D,F,A==0?te:V);if(j==0)return;let K=v.distr==2,re=b._splits=b.splits(o,y,D,F,U,j,K),_e=v.distr==2?re.map(Z=>Jt[Z]):re,ge=v.distr==2?Jt[re[1]]-Jt[re[0]]:U,ae=b._values=b.values(o,b.filter(o,_e,y,j,ge),y,j,ge);b._rotate=M==2?b.rotate(o,ae,y,j):0;let ne=b._size;b._size=Ut(b.size(o,ae,y,c)),ne!=null&&b._size!=ne&&(f=!1)}),f}function tf(c){let f=!0;return _l.forEach((b,y)=>{let v=b(o,y,In,c);v!=kn[y]&&(f=!1),kn[y]=v}),f}function nf(){for(let c=0;c<C.length;c++){let f=C[c];if(!f.show||!f._show)continue;let b=f.side,y=b%2,v,M,A=f.stroke(o,c),D=b==0||b==3?-1:1,[F,U]=f._found;if(f.label!=null){let mt=f.labelGap*D,Ct=Ke((f._lpos+mt)*we);kl(f.labelFont[0],A,"center",b==2?"top":kc),m.save(),y==1?(v=M=0,m.translate(Ct,Ke(Dt+Yt/2)),m.rotate((b==3?-ls:ls)/2)):(v=Ke(St+xt/2),M=Ct);let Vn=fu(f.label)?f.label(o,c,F,U):f.label;m.fillText(Vn,v,M),m.restore()}if(U==0)continue;let j=k[f.scale],K=y==0?xt:Yt,re=y==0?St:Dt,_e=f._splits,ge=j.distr==2?_e.map(mt=>Jt[mt]):_e,ae=j.distr==2?Jt[_e[1]]-Jt[_e[0]]:F,ne=f.ticks,Z=f.border,Le=ne.show?ne.size:0,Ie=Ke(Le*we),et=Ke((f.alignTo==2?f._size-Le-f.gap:f.gap)*we),Me=f._rotate*-ls/180,We=S(f._pos*we),Mt=(Ie+et)*D,dt=We+Mt;M=y==0?dt:0,v=y==1?dt:0;let Ht=f.font[0],Zt=f.align==1?Po:f.align==2?Mi:Me>0?Po:Me<0?Mi:y==0?"center":b==3?Mi:Po,an=Me||y==1?"middle":b==2?"top":kc;kl(Ht,A,Zt,an);let Tt=f.font[1]*f.lineGap,Ft=_e.map(mt=>S(l(mt,j,K,re))),Qt=f._values;for(let mt=0;mt<Qt.length;mt++){let Ct=Qt[mt];if(Ct!=null){y==0?v=Ft[mt]:M=Ft[mt],Ct=""+Ct;let Vn=Ct.indexOf(`
`)==-1?[Ct]:Ct.split(/\n/gm);for(let ht=0;ht<Vn.length;ht++){let jl=Vn[ht];Me?(m.save(),m.translate(v,M+ht*Tt),m.rotate(Me),m.fillText(jl,0,0),m.restore()):m.fillText(jl,v,M+ht*Tt)}}}ne.show&&$s(Ft,ne.filter(o,ge,c,U,ae),y,b,We,Ie,Ee(ne.width*we,3),ne.stroke(o,c),ne.dash,ne.cap);let cn=f.grid;cn.show&&$s(Ft,cn.filter(o,ge,c,U,ae),y,y==0?2:1,y==0?Dt:St,y==0?Yt:xt,Ee(cn.width*we,3),cn.stroke(o,c),cn.dash,cn.cap),Z.show&&$s([We],[1],y==0?1:0,y==0?1:2,y==1?Dt:St,y==1?Yt:xt,Ee(Z.width*we,3),Z.stroke(o,c),Z.dash,Z.cap)}Xe("drawAxes")}function fo(c){_.forEach((f,b)=>{b>0&&(f._paths=null,c&&(r==1?(f.min=null,f.max=null):f.facets.forEach(y=>{y.min=null,y.max=null})))})}let Mr=!1,Ds=!1,Vo=[];function of(){Ds=!1;for(let c=0;c<Vo.length;c++)Xe(...Vo[c]);Vo.length=0}function mo(){Mr||(tm(El),Mr=!0)}function rf(c,f=!1){Mr=!0,Ds=f,c(o),El(),f&&Vo.length>0&&queueMicrotask(of)}o.batch=rf;function El(){if(ws&&(Yp(),ws=!1),io&&(Gp(),io=!1),xr){if($e(g,Po,ke),$e(g,"top",De),$e(g,ar,te),$e(g,cr,V),$e(x,Po,ke),$e(x,"top",De),$e(x,ar,te),$e(x,cr,V),$e(h,ar,ot),$e(h,cr,ft),d.width=Ke(ot*we),d.height=Ke(ft*we),C.forEach(({_el:c,_show:f,_size:b,_pos:y,side:v})=>{if(c!=null)if(f){let M=v===3||v===0?b:0,A=v%2==1;$e(c,A?"left":"top",y-M),$e(c,A?"width":"height",b),$e(c,A?"top":"left",A?De:ke),$e(c,A?"height":"width",A?V:te),$i(c,no)}else Lt(c,no)}),wr=po=Ms=Cs=Es=Ps=As=Rs=Ts=null,_t=1,jo(!0),ke!=kt||De!=Nn||te!=on||V!=zn){fo(!1);let c=te/on,f=V/zn;if(pe&&!Hn&&W.left>=0){W.left*=c,W.top*=f,ho&&gn(ho,Ke(W.left),0,te,V),go&&gn(go,0,Ke(W.top),te,V);for(let b=0;b<zt.length;b++){let y=zt[b];y!=null&&(co[b]*=c,uo[b]*=f,gn(y,Ut(co[b]),Ut(uo[b]),te,V))}}if(Re.show&&!_r&&Re.left>=0&&Re.width>0){Re.left*=c,Re.width*=c,Re.top*=f,Re.height*=f;for(let b in Ws)$e(xo,b,Re[b])}kt=ke,Nn=De,on=te,zn=V}Xe("setSize"),xr=!1}ot>0&&ft>0&&(m.clearRect(0,0,d.width,d.height),Xe("drawClear"),$.forEach(c=>c()),Xe("draw")),Re.show&&_r&&(Tr(Re),_r=!1),pe&&Hn&&(Gn(null,!0,!1),Hn=!1),ee.show&&ee.live&&Nt&&(Fs(),Nt=!1),u||(u=!0,o.status=1,Xe("ready")),Go=!1,Mr=!1}o.redraw=(c,f)=>{io=f||!1,c!==!1?Mn(T,P.min,P.max):mo()};function Ns(c,f){let b=k[c];if(b.from==null){if(rt==0){let y=b.range(o,f.min,f.max,c);f.min=y[0],f.max=y[1]}if(f.min>f.max){let y=f.min;f.min=f.max,f.max=y}if(rt>1&&f.min!=null&&f.max!=null&&f.max-f.min<1e-16)return;c==T&&b.distr==2&&rt>0&&(f.min=tn(f.min,t[0]),f.max=tn(f.max,t[0]),f.min==f.max&&f.max++),R[c]=f,ws=!0,mo()}}o.setScale=Ns;let zs,Hs,ho,go,Pl,Al,bo,yo,Rl,Ll,Ae,Ne,Sn=!1,st=W.drag,Ze=st.x,Qe=st.y;pe&&(W.x&&(zs=Bt(Md,x)),W.y&&(Hs=Bt(Td,x)),P.ori==0?(ho=zs,go=Hs):(ho=Hs,go=zs),Ae=W.left,Ne=W.top);let Re=o.select=je({show:!0,over:!0,left:0,width:0,top:0,height:0},e.select),xo=Re.show?Bt(Sd,Re.over?x:g):null;function Tr(c,f){if(Re.show){for(let b in c)Re[b]=c[b],b in Ws&&$e(xo,b,c[b]);f!==!1&&Xe("setSelect")}}o.setSelect=Tr;function sf(c){if(_[c].show)X&&$i(Pe[c],no);else if(X&&Lt(Pe[c],no),pe){let b=ao?zt[0]:zt[c];b!=null&&gn(b,-10,-10,te,V)}}function Mn(c,f,b){Ns(c,{min:f,max:b})}function sn(c,f,b,y){f.focus!=null&&pf(c),f.show!=null&&_.forEach((v,M)=>{M>0&&(c==M||c==null)&&(v.show=f.show,sf(M),r==2?(Mn(v.facets[0].scale,null,null),Mn(v.facets[1].scale,null,null)):Mn(v.scale,null,null),mo())}),b!==!1&&Xe("setSeries",c,f),y&&Ko("setSeries",o,c,f)}o.setSeries=sn;function lf(c,f){je(H[c],f)}function af(c,f){c.fill=ce(c.fill||null),c.dir=xe(c.dir,-1),f=f??H.length,H.splice(f,0,c)}function cf(c){c==null?H.length=0:H.splice(c,1)}o.addBand=af,o.setBand=lf,o.delBand=cf;function uf(c,f){_[c].alpha=f,pe&&zt[c]!=null&&(zt[c].style.opacity=f),X&&Pe[c]&&(Pe[c].style.opacity=f)}let yn,Tn,Wn,_o={focus:!0};function pf(c){if(c!=Wn){let f=c==null,b=rn.alpha!=1;_.forEach((y,v)=>{if(r==1||v>0){let M=f||v==0||v==c;y._focus=f?null:M,b&&uf(v,M?1:rn.alpha)}}),Wn=c,b&&mo()}}X&&lo&&me(Cc,de,c=>{W._lock||(Fn(c),Wn!=null&&sn(null,_o,!0,Be.setSeries))});function ln(c,f,b){let y=k[f];b&&(c=c/we-(y.ori==1?De:ke));let v=te;y.ori==1&&(v=V,c=v-c),y.dir==-1&&(c=v-c);let M=y._min,A=y._max,D=c/v,F=M+(A-M)*D,U=y.distr;return U==3?Lo(10,F):U==4?Vd(F,y.asinh):U==100?y.bwd(F):F}function ff(c,f){let b=ln(c,T,f);return tn(b,t[0],Ye,Je)}o.valToIdx=c=>tn(c,t[0]),o.posToIdx=ff,o.posToVal=ln,o.valToPos=(c,f,b)=>k[f].ori==0?s(c,k[f],b?xt:te,b?St:0):i(c,k[f],b?Yt:V,b?Dt:0),o.setCursor=(c,f,b)=>{Ae=c.left,Ne=c.top,Gn(null,f,b)};function Ol(c,f){$e(xo,Po,Re.left=c),$e(xo,ar,Re.width=f)}function $l(c,f){$e(xo,"top",Re.top=c),$e(xo,cr,Re.height=f)}let Bo=P.ori==0?Ol:$l,Uo=P.ori==1?Ol:$l;function df(){if(X&&ee.live)for(let c=r==2?1:0;c<_.length;c++){if(c==0&&yt)continue;let f=ee.values[c],b=0;for(let y in f)wt[c][b++].firstChild.nodeValue=f[y]}}function Fs(c,f){if(c!=null&&(c.idxs?c.idxs.forEach((b,y)=>{se[y]=b}):Kd(c.idx)||se.fill(c.idx),ee.idx=se[0]),X&&ee.live){for(let b=0;b<_.length;b++)(b>0||r==1&&!yt)&&mf(b,se[b]);df()}Nt=!1,f!==!1&&Xe("setLegend")}o.setLegend=Fs;function mf(c,f){let b=_[c],y=c==0&&I==2?Jt:t[c],v;yt?v=b.values(o,c,f)??qt:(v=b.value(o,f==null?null:y[f],c,f),v=v==null?qt:{_:v}),ee.values[c]=v}function Gn(c,f,b){Rl=Ae,Ll=Ne,[Ae,Ne]=W.move(o,Ae,Ne),W.left=Ae,W.top=Ne,pe&&(ho&&gn(ho,Ke(Ae),0,te,V),go&&gn(go,0,Ke(Ne),te,V));let y,v=Ye>Je;yn=Ce,Tn=null;let M=P.ori==0?te:V,A=P.ori==1?te:V;if(Ae<0||rt==0||v){y=W.idx=null;for(let D=0;D<_.length;D++){let F=zt[D];F!=null&&gn(F,-10,-10,te,V)}lo&&sn(null,_o,!0,c==null&&Be.setSeries),ee.live&&(se.fill(y),Nt=!0)}else{let D,F,U;r==1&&(D=P.ori==0?Ae:Ne,F=ln(D,T),y=W.idx=tn(F,t[0],Ye,Je),U=z(t[0][y],P,M,0));let j=-10,K=-10,re=0,_e=0,ge=!0,ae="",ne="";for(let Z=r==2?1:0;Z<_.length;Z++){let Le=_[Z],Ie=se[Z],et=Ie==null?null:r==1?t[Z][Ie]:t[Z][1][Ie],Me=W.dataIdx(o,Z,y,F),We=Me==null?null:r==1?t[Z][Me]:t[Z][1][Me];if(Nt=Nt||We!=et||Me!=Ie,se[Z]=Me,Z>0&&Le.show){let Mt=Me==null?-10:Me==y?U:z(r==1?t[0][Me]:t[Z][0][Me],P,M,0),dt=We==null?-10:B(We,r==1?k[Le.scale]:k[Le.facets[1].scale],A,0);if(lo&&We!=null){let Ht=P.ori==1?Ae:Ne,Zt=qe(rn.dist(o,Z,Me,dt,Ht));if(Zt<yn){let an=rn.bias;if(an!=0){let Tt=ln(Ht,Le.scale),Ft=We>=0?1:-1,Qt=Tt>=0?1:-1;Qt==Ft&&(Qt==1?an==1?We>=Tt:We<=Tt:an==1?We<=Tt:We>=Tt)&&(yn=Zt,Tn=Z)}else yn=Zt,Tn=Z}}if(Nt||ao){let Ht,Zt;P.ori==0?(Ht=Mt,Zt=dt):(Ht=dt,Zt=Mt);let an,Tt,Ft,Qt,cn,mt,Ct=!0,Vn=at.bbox;if(Vn!=null){Ct=!1;let ht=Vn(o,Z);Ft=ht.left,Qt=ht.top,an=ht.width,Tt=ht.height}else Ft=Ht,Qt=Zt,an=Tt=at.size(o,Z);if(mt=at.fill(o,Z),cn=at.stroke(o,Z),ao)Z==Tn&&yn<=rn.prox&&(j=Ft,K=Qt,re=an,_e=Tt,ge=Ct,ae=mt,ne=cn);else{let ht=zt[Z];ht!=null&&(co[Z]=Ft,uo[Z]=Qt,$c(ht,an,Tt,Ct),Lc(ht,mt,cn),gn(ht,Ut(Ft),Ut(Qt),te,V))}}}}if(ao){let Z=rn.prox,Le=Wn==null?yn<=Z:yn>Z||Tn!=Wn;if(Nt||Le){let Ie=zt[0];Ie!=null&&(co[0]=j,uo[0]=K,$c(Ie,re,_e,ge),Lc(Ie,ae,ne),gn(Ie,Ut(j),Ut(K),te,V))}}}if(Re.show&&Sn)if(c!=null){let[D,F]=Be.scales,[U,j]=Be.match,[K,re]=c.cursor.sync.scales,_e=c.cursor.drag;if(Ze=_e._x,Qe=_e._y,Ze||Qe){let{left:ge,top:ae,width:ne,height:Z}=c.select,Le=c.scales[K].ori,Ie=c.posToVal,et,Me,We,Mt,dt,Ht=D!=null&&U(D,K),Zt=F!=null&&j(F,re);Ht&&Ze?(Le==0?(et=ge,Me=ne):(et=ae,Me=Z),We=k[D],Mt=z(Ie(et,K),We,M,0),dt=z(Ie(et+Me,K),We,M,0),Bo(nn(Mt,dt),qe(dt-Mt))):Bo(0,M),Zt&&Qe?(Le==1?(et=ge,Me=ne):(et=ae,Me=Z),We=k[F],Mt=B(Ie(et,re),We,A,0),dt=B(Ie(et+Me,re),We,A,0),Uo(nn(Mt,dt),qe(dt-Mt))):Uo(0,A)}else Gs()}else{let D=qe(Rl-Pl),F=qe(Ll-Al);if(P.ori==1){let re=D;D=F,F=re}Ze=st.x&&D>=st.dist,Qe=st.y&&F>=st.dist;let U=st.uni;U!=null?Ze&&Qe&&(Ze=D>=U,Qe=F>=U,!Ze&&!Qe&&(F>D?Qe=!0:Ze=!0)):st.x&&st.y&&(Ze||Qe)&&(Ze=Qe=!0);let j,K;Ze&&(P.ori==0?(j=bo,K=Ae):(j=yo,K=Ne),Bo(nn(j,K),qe(K-j)),Qe||Uo(0,A)),Qe&&(P.ori==1?(j=bo,K=Ae):(j=yo,K=Ne),Uo(nn(j,K),qe(K-j)),Ze||Bo(0,M)),!Ze&&!Qe&&(Bo(0,0),Uo(0,0))}if(st._x=Ze,st._y=Qe,c==null){if(b){if(Ul!=null){let[D,F]=Be.scales;Be.values[0]=D!=null?ln(P.ori==0?Ae:Ne,D):null,Be.values[1]=F!=null?ln(P.ori==1?Ae:Ne,F):null}Ko(Ti,o,Ae,Ne,te,V,y)}if(lo){let D=b&&Be.setSeries,F=rn.prox;Wn==null?yn<=F&&sn(Tn,_o,!0,D):yn>F?sn(null,_o,!0,D):Tn!=Wn&&sn(Tn,_o,!0,D)}}Nt&&(ee.idx=y,Fs()),f!==!1&&Xe("setCursor")}let Cn=null;Object.defineProperty(o,"rect",{get(){return Cn==null&&jo(!1),Cn}});function jo(c=!1){c?Cn=null:(Cn=x.getBoundingClientRect(),Xe("syncRect",Cn))}function Dl(c,f,b,y,v,M,A){W._lock||Sn&&c!=null&&c.movementX==0&&c.movementY==0||(Is(c,f,b,y,v,M,A,!1,c!=null),c!=null?Gn(null,!0,!0):Gn(f,!0,!1))}function Is(c,f,b,y,v,M,A,D,F){if(Cn==null&&jo(!1),Fn(c),c!=null)b=c.clientX-Cn.left,y=c.clientY-Cn.top;else{if(b<0||y<0){Ae=-10,Ne=-10;return}let[U,j]=Be.scales,K=f.cursor.sync,[re,_e]=K.values,[ge,ae]=K.scales,[ne,Z]=Be.match,Le=f.axes[0].side%2==1,Ie=P.ori==0?te:V,et=P.ori==1?te:V,Me=Le?M:v,We=Le?v:M,Mt=Le?y:b,dt=Le?b:y;if(ge!=null?b=ne(U,ge)?l(re,k[U],Ie,0):-10:b=Ie*(Mt/Me),ae!=null?y=Z(j,ae)?l(_e,k[j],et,0):-10:y=et*(dt/We),P.ori==1){let Ht=b;b=y,y=Ht}}F&&(f==null||f.cursor.event.type==Ti)&&((b<=1||b>=te-1)&&(b=eo(b,te)),(y<=1||y>=V-1)&&(y=eo(y,V))),D?(Pl=b,Al=y,[bo,yo]=W.move(o,b,y)):(Ae=b,Ne=y)}let Ws={width:0,height:0,left:0,top:0};function Gs(){Tr(Ws,!1)}let Nl,zl,Hl,Fl;function Il(c,f,b,y,v,M,A){Sn=!0,Ze=Qe=st._x=st._y=!1,Is(c,f,b,y,v,M,A,!0,!1),c!=null&&(me(Ci,Li,Wl,!1),Ko(Mc,o,bo,yo,te,V,null));let{left:D,top:F,width:U,height:j}=Re;Nl=D,zl=F,Hl=U,Fl=j}function Wl(c,f,b,y,v,M,A){Sn=st._x=st._y=!1,Is(c,f,b,y,v,M,A,!1,!0);let{left:D,top:F,width:U,height:j}=Re,K=U>0||j>0,re=Nl!=D||zl!=F||Hl!=U||Fl!=j;if(K&&re&&Tr(Re),st.setScale&&K&&re){let _e=D,ge=U,ae=F,ne=j;if(P.ori==1&&(_e=F,ge=j,ae=D,ne=U),Ze&&Mn(T,ln(_e,T),ln(_e+ge,T)),Qe)for(let Z in k){let Le=k[Z];Z!=T&&Le.from==null&&Le.min!=Ce&&Mn(Z,ln(ae+ne,Z),ln(ae,Z))}Gs()}else W.lock&&(W._lock=!W._lock,Gn(f,!0,c!=null));c!=null&&(Fe(Ci,Li),Ko(Ci,o,Ae,Ne,te,V,null))}function hf(c,f,b,y,v,M,A){if(W._lock)return;Fn(c);let D=Sn;if(Sn){let F=!0,U=!0,j=10,K,re;P.ori==0?(K=Ze,re=Qe):(K=Qe,re=Ze),K&&re&&(F=Ae<=j||Ae>=te-j,U=Ne<=j||Ne>=V-j),K&&F&&(Ae=Ae<bo?0:te),re&&U&&(Ne=Ne<yo?0:V),Gn(null,!0,!0),Sn=!1}Ae=-10,Ne=-10,se.fill(null),Gn(null,!0,!0),D&&(Sn=D)}function Gl(c,f,b,y,v,M,A){W._lock||(Fn(c),Ss(),Gs(),c!=null&&Ko(Ec,o,Ae,Ne,te,V,null))}function Vl(){C.forEach(ch),ks(o.width,o.height,!0)}oo(as,Ro,Vl);let vo={};vo.mousedown=Il,vo.mousemove=Dl,vo.mouseup=Wl,vo.dblclick=Gl,vo.setSeries=(c,f,b,y)=>{let v=Be.match[2];b=v(o,f,b),b!=-1&&sn(b,y,!0,!1)},pe&&(me(Mc,x,Il),me(Ti,x,Dl),me(Tc,x,c=>{Fn(c),jo(!1)}),me(Cc,x,hf),me(Ec,x,Gl),Ii.add(o),o.syncRect=jo);let Cr=o.hooks=e.hooks||{};function Xe(c,f,b){Ds?Vo.push([c,f,b]):c in Cr&&Cr[c].forEach(y=>{y.call(null,o,f,b)})}(e.plugins||[]).forEach(c=>{for(let f in c.hooks)Cr[f]=(Cr[f]||[]).concat(c.hooks[f])});let Bl=(c,f,b)=>b,Be=je({key:null,setSeries:!1,filters:{pub:Fc,sub:Fc},scales:[T,_[1]?_[1].scale:null],match:[Ic,Ic,Bl],values:[null,null]},W.sync);Be.match.length==2&&Be.match.push(Bl),W.sync=Be;let Ul=Be.key,Vs=Nu(Ul);function Ko(c,f,b,y,v,M,A){Be.filters.pub(c,f,b,y,v,M,A)&&Vs.pub(c,f,b,y,v,M,A)}Vs.sub(o);function gf(c,f,b,y,v,M,A){Be.filters.sub(c,f,b,y,v,M,A)&&vo[c](null,f,b,y,v,M,A)}o.pub=gf;function bf(){Vs.unsub(o),Ii.delete(o),le.clear(),Di(as,Ro,Vl),p.remove(),de?.remove(),Xe("destroy")}o.destroy=bf;function Bs(){Xe("init",e,t),vl(t||e.data,!1),R[T]?Ns(T,R[T]):Ss(),_r=Re.show&&(Re.width>0||Re.height>0),Hn=Nt=!0,ks(e.width,e.height)}return _.forEach(xl),C.forEach(qp),n?n instanceof HTMLElement?(n.appendChild(p),Bs()):n(o,Bs):Bs(),o}nt.assign=je;nt.fmtNum=Ki;nt.rangeNum=cs;nt.rangeLog=fs;nt.rangeAsinh=Ui;nt.orient=so;nt.pxRatio=we;nt.join=em;nt.fmtDate=Yi,nt.tzDate=pm;nt.sync=Nu;{nt.addGap=Km,nt.clipGaps=hs;let e=nt.paths={points:Gu};e.linear=Bu,e.stepped=Jm,e.bars=Zm,e.spline=Xm}var mr=26,Yu="11px Roboto, system-ui, sans-serif",uh=220,Ju=4,ph=6,fh=Array.from({length:19},(e,t)=>[1,2,5].map(n=>n*10**t)).flat();function xs(e){let t=Ge(e);t.current=e;let n=Ge(null),o=Ge(null),[r,s]=Q(null);It(()=>{let l=n.current,u=new nt(gh(t),[[],[]],l);o.current=u,mh(u,t,s);let p=new ResizeObserver(()=>qu(u,l,t.current.height));return p.observe(l),()=>{p.disconnect(),u.destroy()}},[]),It(()=>{let l=o.current,[u,p]=e.scene.range;l.batch(()=>{qu(l,n.current,e.height),l.setData([[u-.5,p+.5],[0,1]]),l.redraw(!1,!0)})},[e]);let i=r&&o.current&&e.tooltip(Zu(o.current,r,e));return a("div",{class:"plot",style:{height:ut(e.height)},children:[a("div",{ref:n,role:"img","aria-label":e.label}),i&&r&&o.current&&a("div",{class:"tooltip",role:"tooltip",style:dh(o.current,r),children:i})]})}function qu(e,t,n){let o=t.clientWidth;o&&(o!==e.width||n!==e.height)&&e.setSize({width:o,height:n})}function Zu(e,t,{scene:n}){let[o,r]=n.range,s=(r-o+1)/e.over.clientWidth;return{step:Math.max(o,Math.min(r,o+Math.floor(t.left*s))),reach:ph*s,y:t.top}}function dh(e,t){let n=e.over.getBoundingClientRect(),[o,r]=[n.left+t.left,n.top+t.top];return{...o>innerWidth*.6?{right:ut(innerWidth-o+14)}:{left:ut(o+14)},...r>innerHeight*.7?{bottom:ut(innerHeight-r+10)}:{top:ut(r+10)}}}function mh(e,t,n){let o=l=>{let u=e.over.getBoundingClientRect();return{left:l.clientX-u.left,top:l.clientY-u.top}};e.over.onmousemove=l=>n(l.buttons?null:o(l)),e.over.onmouseleave=()=>n(null);let[r,s]=[0,t.current.scene.place];function i(l){s=t.current.scene.place,ct(e,"busy"),clearTimeout(r),r=window.setTimeout(()=>{t.current.onPick(l),ct(e)},uh)}e.over.ondblclick=()=>{clearTimeout(r),ct(e);let{step:l,restart:u,failure:p,tensor:d}=s;t.current.scene.go({step:l,restart:u,failure:p,tensor:d,zoom:"all"})},e.over.onmousedown=l=>{if(l.button)return;let u=p=>{let[d,m]=[l,p].map(h=>Zu(e,o(h),t.current));if(e.setSelect({left:0,top:0,width:0,height:0},!1),Math.abs(p.clientX-l.clientX)>=Ju){let h=[Math.min(d.step,m.step),Math.max(d.step,m.step)];t.current.scene.go({zoom:h})}else p.detail<2&&i(d)};addEventListener("mouseup",u,{once:!0})}}function hh(e){let t=r=>e.length>1&&e.every(s=>s%r===0),[n,o]=t(1e6)?[1e6,"M"]:t(1e3)?[1e3,"k"]:[1,""];return e.map(r=>r?`${ze(r/n)}${o}`:"0")}function gh(e){let t=()=>e.current.ticks??[],n=()=>e.current.scene.main.overview.first_epoch??0,o={font:Yu,stroke:()=>Ue("muted"),ticks:{show:!1},grid:{show:!!e.current.ticks,stroke:()=>Ue("grid"),width:1}};return{width:300,height:e.current.height,padding:[e.current.top,14,0,e.current.ticks?0:8],legend:{show:!1},series:[{},{paths:()=>null,points:{show:!1}}],scales:{x:{time:!1},y:{range:()=>[0,1]}},cursor:{y:!1,points:{show:!1},drag:{setScale:!1,dist:Ju},bind:{dblclick:()=>null},sync:{key:"steps",filters:{pub:r=>/^mouse(move|leave)$/.test(r)}}},axes:[{...o,size:mr,gap:7,incrs:fh,space:()=>26+7*String(e.current.scene.range[1]).length,values:(r,s)=>hh(s.map(i=>i+n()))},{...o,show:!!e.current.ticks,size:56,splits:()=>t().map(r=>r.at),values:()=>t().map(r=>r.text)}],hooks:{draw:[r=>bh(r,e.current)]}}}function bh({ctx:e,bbox:t},{scene:n,draw:o,top:r}){let s=nt.pxRatio,[i,l]=[t.width/s,t.height/s],[u,p]=n.range;e.save(),e.setTransform(s,0,0,s,t.left,t.top),e.beginPath(),e.rect(-4,-r,i+8,r+l+7),e.clip(),e.font=Yu,e.textBaseline="middle",o({pen:e,width:i,height:l,x:d=>(d-u+.5)/(p-u+1)*i}),e.restore()}var nl=14;function Qu({scene:e,lines:t,pointer:n,aim:o}){let{overview:r}=e.main,s=o?.source?.run??e.main.run,i=t.flatMap(({source:x})=>x?.run.name===s.name?x.tensor.id:[]),l=e.range[1]-e.range[0]>=e.width||o?.first!==o?.last,u=o&&l&&i.length?ir(o,i):null,p=it("pinpoint",s,u),d=p.load==="ready"?p.reply:void 0,m=d?.step??o?.first??n.step,h=t.flatMap(x=>{let{source:w}=x,S=d&&w?.run.name===s.name?ns(d.series,w.tensor,w.measure):[];return x.traces.flatMap(E=>{let _=S.find(({restart:$})=>$===E.restart)??E,{first:C,last:k}=_,{bin:H,away:T}=os(_,m),O=x.shape!=="stems"&&C[0]<=m&&m<=k[k.length-1];return T>n.reach&&!O?[]:{line:x,trace:_,bin:H,faded:E.faded,span:lt(r,C[H],k[H])}})});h.sort((x,w)=>+x.faded-+w.faded);let g=o&&(d||o.first===o.last)?lt(r,m):h.at(0)?.span;return a(he,{children:[a("b",{children:g??lt(r,m)}),h.slice(0,nl).map(({line:x,trace:w,bin:S,span:E},_)=>a("div",{class:"reading",children:[a(ol,{line:x}),a("span",{children:[x.label,x.traces.some(({faded:C})=>C)&&`, attempt ${w.restart+1}`,E!==g&&` (${E.toLowerCase()})`]}),a("b",{children:_c(w,S)}),w.bad[S]&&a("b",{class:"bad",children:w.bad[S]})]},`${x.key} ${_}`)),h.length>nl&&a("div",{class:"muted",children:["and ",h.length-nl," more"]}),Xr(e,n).map(({kind:x,step:w})=>a("div",{class:"muted",children:[hn[x].name," ",x==="validation"||x==="prediction"?"after":"at"," ",lt(r,w).toLowerCase()]},x))]})}function ol({line:e}){return a("svg",{width:"18",height:"10","aria-hidden":"true",fill:e.colour,stroke:e.colour,children:e.shape==="band"?a("rect",{x:"0.5",y:"0.5",width:"17",height:"9","fill-opacity":"0.16","stroke-opacity":"0.65"}):e.shape==="stems"?a("circle",{cx:"9",cy:"5",r:"3"}):a("path",{d:"M0 5H18","stroke-width":"2","stroke-dasharray":e.dash?.join(" ")})})}var ep=14,Xu=({traces:e})=>e.some(({high:t,bad:n})=>t.some(o=>o!==null)||n.some(Boolean));function yh(e){let t=Math.min(...e.map(({faded:n,first:o})=>n?1/0:o[0]));return e.flatMap(({faded:n,last:o,low:r,high:s})=>[r,s].flatMap(i=>i.filter((l,u)=>l!==null&&(!n||o[u]<t))))}var xh=e=>e.flatMap(({faded:t,low:n,high:o})=>t?[]:o.map((r,s)=>Math.max(Math.abs(r??0),Math.abs(n[s]??0))));function jt({scene:e,title:t,lines:n,include:o=[],notes:r=[],...s}){let[i,l]=Q(),[u,p]=Q([]),d=i??(s.log||n.some(({traces:k})=>Xa(xh(k)))),m=n.filter(k=>!u.includes(k.key)),h=(s.limits??[]).filter(({of:k})=>m.some(H=>H.source?.measure===k)),g=yh(m.flatMap(k=>k.traces)),x=h.filter(k=>k.danger).map(k=>k.value),w=Co([...g,...x,...o],d),S=k=>es(e,k,yc(m,w.place,k));function E(){if(n.some(Xu))return"The lines that have values here are hidden";let k=s.answers??e.shown.map(({series:H})=>H);for(let{load:H}of k)if(H!=="ready")return Pt[H];return s.empty??"Not recorded in these steps"}function _(k){let H=$=>k.height*(1-w.place($));bc(k,e),sr(k,e,{only:"lines"}),w.broken&&_h(k,k.height*(1-w.broken));let T=[...m].reverse().sort(($,L)=>($.layer??0)-(L.layer??0));for(let $ of T)vc(k,$,H);Zr(k,e),sr(k,e,{only:"signs"}),h.forEach(($,L)=>{vh(k,$,H($.value),L)});let O=$=>e.shown.length>1?$.colour:Ue("bad");for(let $ of new Set(m.map(O))){let L=m.flatMap(N=>O(N)===$?N.traces:[]);for(let N of[!0,!1])wh(k,L,$,N)}}function C(k){let H=S(k);H?ts(e,H):Oe(e,k.step)}return a("section",{class:"card chart","aria-label":t,children:[a("header",{children:[a("h3",{children:t}),s.controls,a(fn,{label:"Scale",options:["Linear","Log"],chosen:+d,onChoose:k=>l(!!k)})]}),a("div",{class:"canvas",children:[a(xs,{scene:e,label:`${t}, by step`,height:176,top:ep,ticks:g.length?w.ticks:[],draw:_,onPick:C,tooltip:k=>a(Qu,{scene:e,pointer:k,lines:m,aim:S(k)})}),!m.some(Xu)&&a("p",{class:"blank",children:E()})]}),a("div",{class:"legend",children:n.map(k=>{let H=u.filter(O=>O!==k.key),T=m.includes(k);return a("button",{type:"button","aria-pressed":T,onClick:()=>p(T?[...H,k.key]:H),children:[a(ol,{line:k}),a("span",{children:k.label})]},k.key)})}),r.map(k=>a("p",{class:"left-out",children:k},k))]})}function _h({pen:e,width:t},n){e.strokeStyle=Ue("muted"),e.lineWidth=.5,e.stroke(new Path2D(`M0 ${n+1.5}${"l4 -3l4 3".repeat(t/8)}`))}function vh({pen:e,width:t,height:n},o,r,s){if(r<0||r>=n)return;e.save(),e.strokeStyle=e.fillStyle=Ue(o.danger?"bad":"muted"),e.lineWidth=1,e.setLineDash([4,3]),e.stroke(new Path2D(`M0 ${Math.floor(r)+.5}H${t}`)),e.setLineDash([]),e.strokeStyle=Ue("card"),e.lineWidth=3,e.lineJoin="round",e.textAlign="left";let i=r+(r<ep||s&&r<n-16?9:-7);e.strokeText(o.label,4,i,t-4),e.fillText(o.label,4,i,t-4),e.restore()}function wh(e,t,n,o){let{pen:r}=e,s=t.filter(l=>l.faded===o).flatMap(({first:l,last:u,bad:p})=>p.flatMap((d,m)=>d?[[l[m],u[m]]]:[])).sort(([l],[u])=>l-u),i={first:s.map(([l])=>l),last:s.map(([,l])=>l)};r.save(),r.strokeStyle=n,r.lineWidth=1.5,r.globalAlpha=o?Si:1;for(let[l,u]of xi(e,i,7)){let p=Math.max(1,Math.floor((u-l)/9));for(let d=.5;d<p;d++)r.stroke(new Path2D(`M${l+d*(u-l)/p-3} -10l6 6m0 -6l-6 6`))}r.restore()}var tp=[[],[5,3],[1.5,2.5],[8,3,2,3],[3,5],[10,4],[2,7],[12,2,2,2,2,2]];function On(e,t){let n=e.shown.length>1;return e.shown.flatMap(o=>{let{run:r,overview:s,series:i}=o,l=0;return t(o).flatMap(({tensor:u,measure:p,name:d,dash:m,sibling:h})=>{if(!u)return[];let g=p==="range",x=g?0:l++,w=d??ye(u,o.replicas),S=n?x:Math.floor(x/Kn),E=h?.series??i.reply?.series??[];return[{key:[r.name,h?.run,u.id,p].join(`
`),label:n?`${o.name}: ${w}`:w,colour:Pn(o.slot+(n?0:x),e.dark),dash:m??tp[S%tp.length],shape:g?"band":void 0,sampled:s.sampled&&!h,layer:g?-1:x,traces:ns(E,u,p,s.open.restart),source:h?void 0:{run:r,tensor:u,measure:p}}]})})}var hr=e=>({tensor:e,measure:"value"}),Fo=({shown:e},t,n)=>e.filter(({features:o})=>!o[t]).map(({name:o})=>`${o} has no ${n.name}.`);var kh={tensorflow:{global_clipnorm:"global_clipnorm",clipnorm:"clipnorm, for each variable",clipvalue:"clipvalue, for each value"},jax:{global_clipnorm:"clip_by_global_norm",clipvalue:"clip, for each value"},pytorch:{global_clipnorm:"max_norm",clipvalue:"clip_value, for each value"}};function rl({traits:e,name:t,part:n},{framework:o}){let r=e.map(s=>kh[o]?.[s]).find(Boolean)??t;return n?`${r}, for ${n}`:r}function Sh({features:e,overview:t}){let{gradients:n,clipped:o,thresholds:r}=e;return[{tensor:n,measure:"norm",name:o?"before clipping":"norm"},{tensor:o,measure:"norm",name:"after clipping"},...r.map(s=>({tensor:s,measure:"value",name:rl(s,t),dash:[2,3]}))]}function np({scene:e,onChoose:t}){let n=e.shown.find(({features:s})=>s.gradients),o=n?.features.gradients;if(!o)return null;let r=n.overview.tensors.filter(Rt.gradients);return a(jt,{scene:e,title:"Gradient norm",log:!0,lines:On(e,Sh),notes:Fo(e,"gradients",o),controls:a(xn,{label:"Which gradients",options:r.map(s=>[s.id,ye(s,n.replicas)]),chosen:o.id,onChoose:t})})}var Mh=3,op=({part:e})=>e??"all gradients";function il({main:{overview:e,features:t}}){let{group:n,replica:o}=t.gradients??{},r=e.tensors.filter(s=>s.traits.includes("global_clipnorm")&&s.group===n&&s.replica===o);return r.some(({part:s})=>s)?r:[]}function ll({scene:e}){let[t,n]=Q(),o=e.main.features.gradients;if(!o)return null;let r=il(e);if(!r.length)return a(sl,{scene:e,subject:o});if(r.length<=Mh)return a(he,{children:r.map(u=>a(sl,{scene:e,subject:u},u.id))});let s=r.find(({id:u})=>u===t)??r[0],i=r.map(u=>[u.id,op(u)]),l=a(xn,{label:"Which group",options:i,chosen:s.id,onChoose:n});return a(sl,{scene:e,picker:l,subject:s})}var Th={before:"before clipping",after:"after clipping",threshold:"threshold"};function Ch({main:e,dark:t},n){return n.map(({id:o,non_finite:r,...s},i)=>({key:o,label:Th[o],colour:Pn(e.slot+i,t),dash:o==="threshold"?[2,3]:[],layer:i,traces:[{...s,faded:!1,alone:r,bad:r.map(l=>l?"non-finite":"")}]}))}function sl({scene:e,subject:t,picker:n}){let{run:o,overview:r}=e.main,[s,{restart:i}]=[t.id,r.open],l=t.role==="threshold"&&op(t),u=it("clipping",o,{...e.view,width:e.width,tensor:s,restart:i}),{load:p,reply:d,asked:m}=u,h=m?.tensor===s&&m.restart===i&&d?.steps&&d,g=d?.steps===0?"Not recorded in these steps":"Reading every step\u2026";return a(he,{children:[l&&a(jt,{scene:e,title:`Gradient norm of ${l}`,log:!0,lines:h?Ch(e,h.series):[],answers:[u],controls:n}),a("section",{class:"card clipping","aria-label":l?`Clipping of ${l}`:"Clipping","aria-busy":p==="loading",children:[a("header",{children:[a("h3",{children:"Clipping"}),a("span",{class:"subject whole",children:[Vt(e),l||t.name,", over the steps in view",r.attempts.length>1&&` of attempt ${i+1}`]})]}),h?a("div",{class:"parts",children:[a(Eh,{scene:e,known:h}),a(Ph,{known:h}),a(Ah,{scene:e,known:h})]}):a("p",{class:"muted",children:p==="ready"?g:Pt[p]})]})]})}function Eh({scene:e,known:t}){let{clipped:n,compared:o,non_finite:r}=t,s=u=>u.flatMap(({id:p,value:d})=>{let m=e.tensors.get(p);return m?`${ie(d)} (${rl(m,e.main.overview)})`:[]}).join(", "),[i,l]=[t.thresholds,t.earlier_thresholds].map(s);return a("div",{children:[o?a(he,{children:[a("b",{class:"figure",children:ri(n/o)}),a("p",{children:[He(n)," of ",qn(o,"step")," clipped"]})]}):a("p",{children:"No clipping was recorded."}),(i||l)&&a("p",{class:"muted",children:i?`Threshold ${i}`:"No threshold"}),l&&l!==i&&a("p",{class:"muted",children:["At first it was ",l,"."]}),t.of_another_norm&&a("p",{class:"muted",children:"It acts on another norm than that of all these gradients, so do not choose it by these percentiles."}),r>0&&a("p",{class:"muted",children:["The gradient is non-finite in ",qn(r,"step"),"."]})]})}function Ph({known:e}){return e.percentiles.length?a("table",{children:[a("thead",{children:a("tr",{children:[a("th",{children:"Percentile"}),a("th",{children:e.compared?e.of_another_norm?"Norm of all gradients":"Pre-clip norm":"Norm"})]})}),a("tbody",{children:e.percentiles.map(([t,n])=>a("tr",{children:[a("td",{children:{50:"median",100:"highest"}[t]??`${t}th`}),a("td",{children:ie(n)})]},t))})]}):null}function Ah({scene:e,known:t}){let n=`${e.main.features.gradients?.name}/`,o=(s="")=>s.startsWith(n)?s.slice(n.length):s,r=ue(()=>Gt(e.main.overview.tensors.map(({name:s})=>o(s))),[e.main.overview,n]);return t.variables.length?a("table",{class:"variables",children:[a("thead",{children:a("tr",{children:[a("th",{children:"Share of the squared norm"}),t.examples.map(({step:s,restart:i},l)=>a("th",{children:a("button",{type:"button",class:"link",title:`Open step ${s}`,onClick:()=>Oe(e,s,i),children:l?"at its highest":"at its median"})},l?"highest":"median"))]})}),a("tbody",{onKeyDown:mn,children:t.variables.map(({id:s,shares:i},l)=>a("tr",{children:[a("td",{children:a("button",{type:"button",class:"link quiet",tabIndex:l?-1:0,title:e.tensors.get(s)?.name,onClick:()=>e.go({tensor:s}),children:a(pn,{text:o(e.tensors.get(s)?.name),cut:r})})}),i.map((u,p)=>a("td",{class:"share",style:{"--share":`${100*(u??0)}%`},children:u===null?"\u2013":ri(Math.min(u,1))},p?"highest":"median"))]},s))})]}):null}function rp(e,t,n,o=[]){let r=o.map(u=>u||null),{first:s=[],last:i=[]}=n??{};return{key:e,label:e,colour:t,shape:"stems",traces:[{first:s,last:i,restart:0,faded:!1,low:r,high:r,bad:[],alone:[]}]}}function sp({scene:e}){let{attempts:t,open:n,failures:o}=e.main.overview,r=e.main.trouble.reply?.counts,s=e.shown.map(({trouble:p})=>p),i=o.some(({during:p})=>p!=="training"),l=s.some(({reply:p})=>p?.recorded),u=e.shown.length>1?e.shown.map(p=>{let d=p.trouble.reply?.counts,m=d?.nan.map((h,g)=>h+d.posinf[g]+d.neginf[g]);return rp(p.name,Pn(p.slot,e.dark),d,m)}):["nan","posinf","neginf"].map((p,d)=>rp(Xo[d],Ue(p),r,r?.[p]));return a(jt,{scene:e,lines:u,answers:s,title:"NaN and Inf counts",log:!0,include:[1,10],controls:a("span",{class:"subject",title:"Where steps share a point, their counts are added up",children:["all tensors",t.length>1&&` of attempt ${n.restart+1}`]}),empty:l?`Every value in these ${i?"training ":""}steps is finite`:void 0})}function al(e){if(!e?.limits)return[];let{underflow:t,slope:n,saturation:o}=e.limits,r=!e.traits.includes("stable"),s=e.traits.includes("sigmoid"),i=(u,p)=>({value:u,danger:r,of:s?"range":"gap",label:`${p} ${ie(u,3)}${r?"":" (harmless here)"}`});if(s){let u={...i(-t,"and exactly 0 at"),danger:!1};return[i(o,`${e.dtype} sigmoid is exactly 1 at`),u]}let l=n<t?[i(n,"the slope of its log overflows at")]:[];return[i(t,`${e.dtype} underflows at a gap of`),...l]}function cl(e){let t={tensor:e,measure:"range",name:"min to max"};return e?.role==="logits"&&!e.traits.includes("sigmoid")?[{tensor:e,measure:"gap",name:"widest gap"},t]:[t]}function ip({scene:e,onChoose:t}){let n=e.shown.find(({features:s})=>s.logits),o=n?.features.logits;if(!o)return null;let r=n.overview.tensors.filter(Rt.logits);return a(jt,{scene:e,title:"Logits",lines:On(e,({features:s})=>cl(s.logits)),limits:al(o),notes:Fo(e,"logits",o),controls:a(xn,{label:"Which logits",options:r.map(s=>[s.id,ye(s,n.replicas)]),chosen:o.id,onChoose:t})})}var[lp,ap]=[84,18],Rh=12;function cp({scene:e}){let{run:t,overview:n,replicas:o,features:r}=e.main,{restart:s,failure:i}=n.open,l=it("moved_first",t,{step:e.step,restart:s}),u=l.asked?.restart===s?l.reply:void 0,p=ue(()=>Gt(n.tensors.map(g=>ye(g,o))),[n]),d=u?.step??e.step,m=u?.movers.some(({id:g})=>(e.tensors.get(g)?.name.length??0)>Rh),h=g=>lt(n,g).toLowerCase();return a("section",{class:"card moved","aria-label":"What moved first","aria-busy":l.load==="loading",children:[a("header",{children:[a("h3",{children:"What moved first"}),a("span",{class:"subject whole",children:[Vt(e),"up to"," ",d===i?.step?`the failure ${Wt(i.when)}`:h(d)]})]}),a("ol",{class:m?"parts long":"parts",onKeyDown:mn,children:[u?.movers.map((g,x)=>{let w=e.tensors.get(g.id);if(!w)return null;let S=ye(w,o);return a("li",{children:a("button",{type:"button",title:`${S} ${g.steady?"grew steadily":"went"} from about ${ie(g.usual,3)} to ${ie(g.size,3)}`,tabIndex:x?-1:0,"aria-pressed":w===r.opened,onClick:()=>e.go({tensor:g.id}),children:[a("span",{class:"muted",children:[g.steady&&"from ",h(g.step)]}),a(pn,{text:S,cut:p}),a("span",{class:"muted phase",children:At(w)}),a(Lh,{mover:g,steps:u.steps}),a("b",{children:[ie(g.size/g.usual,2),"\xD7"]})]})},g.id)}),u&&u.count>u.movers.length&&a("li",{class:"muted",children:["And ",He(u.count-u.movers.length)," more, no earlier."]})]}),!u?.movers.length&&a("p",{class:"blank",children:u?u.judged?`No tensor ${n.sampled?"recorded in this step ":""}leapt out of its usual range`:"Too few steps to know what is usual":Pt[l.load==="failed"?"failed":"loading"]})]})}function Lh({mover:{sizes:e,step:t},steps:n}){let{place:o}=Co(e.filter(u=>u!==null),!0),r=Math.max(1,n[n.length-1]-n[0]),s=e.flatMap((u,p)=>u===null?[]:{step:n[p],at:[lp*(n[p]-n[0])/r,ap*(1-o(u))]}),i=s.map(({at:u},p)=>`${p?"L":"M"}${u}`),l=s.find(u=>u.step>=t)?.at;return a("svg",{class:"sparkline",width:lp,height:ap,"aria-hidden":"true",children:[a("path",{d:i.join("")}),l&&a("circle",{cx:l[0],cy:l[1],r:"2.5"})]})}var Oh=6,up=({run:e,tensor:t})=>`${e.split("/").at(-1)}/${t.name}`;function $h({overview:e,features:t,siblings:n,replicas:o},r){let s=e.tensors.filter(m=>Rt[r](m)&&!t[r].includes(m)),i=n?.unplaced.filter(({tensor:m})=>Rt[r](m))??[],l=n?.surplus.map(m=>`further curves of ${m}`)??[],u=(m,h)=>m.length?`Not drawn: ${Ra(m,Oh)}. ${h}`:[],p=t[r].some(({traits:m})=>m.includes("epoch")),d=e.first_epoch===null?"The steps of this run count epochs, from 0.":"By epoch.";return[p?d:[],u(s.map(m=>ye(m,o)),"Open any tensor from the heat map."),u(i.map(up),"Their steps count another unit, of unknown length."),r==="lossScale"?[]:u(l,"Open that run for them.")].flat()}function _s(e){let{scene:t,title:n,which:o}=e,r=On(t,({features:l,siblings:u})=>[...l[o].map(hr),...(u?.curves??[]).filter(({tensor:p})=>Rt[o](p)).map(p=>({...hr(p.tensor),name:up(p),sibling:p}))]);if(!r.length)return null;let s=t.shown.flatMap(l=>$h(l,o).map(u=>t.shown.length>1?`${l.name}: ${u}`:u)),i=r.some(({traces:l})=>l.some(({low:u})=>u.some(p=>(p??0)<0)));return a(jt,{scene:t,title:n,lines:r,notes:s,log:e.log&&!i})}function pp(e,t,n){let{go:o,range:r,whole:s,step:i,main:l}=e,{open:u,failures:p}=l.overview,d=r[1]-r[0]+1,m=i>=r[0]&&i<=r[1]?i:(r[0]+r[1])/2,h=_=>typeof _=="number"?()=>Oe(e,_):void 0,g=_=>async()=>{try{let C=await un(Xt("next_failure",{run:l.run.name,step:i,backwards:_,restart:u.restart}));C.step===null?n(`No ${_?"earlier":"later"} step fails`):C.failure!==null&&p[C.failure]?To(e,C.failure):Oe(e,C.step,C.restart)}catch(C){n(C.message)}},x=_=>()=>{let k=e.spikes.filter(H=>_?H.step<i:H.step>i).at(_?-1:0);k?Oe(e,k.step):n(`No ${_?"earlier":"later"} step spikes`)},w=_=>()=>document.querySelector(_)?.focus(),S=Vr(l.overview),E=e.view.first!==void 0;return{ArrowLeft:h(t?.back),ArrowRight:h(t?.forward),n:p.length?g(0):void 0,p:p.length?g(1):void 0,s:e.spikes.length?x(!1):void 0,S:e.spikes.length?x(!0):void 0,d:w(".depth ol [aria-pressed=true]"),h:w(".heat-map .scroller"),f:S&&(()=>o({zoom:Ur(e,S.step),step:void 0})),"+":d>1?()=>o({zoom:Br(m,Math.floor(d/2),s)}):void 0,"-":E?()=>o({zoom:Br(m,d*2,s)}):void 0,0:E?()=>o({zoom:"all"}):void 0}}function fp(e,t){let n=Ge([]).current,o=Ge(!1),[,r]=Q(0),s=()=>r(l=>l+1);function i(l){n.push(l),s()}return It(()=>{let l=t||o.current?void 0:n.shift();l&&(o.current=!0,Promise.resolve(e[l]?.()).then(()=>{o.current=!1,s()}))}),It(()=>{function l(p){if(p.target.matches?.("input:not([type=checkbox]), select")||p.ctrlKey||p.metaKey||p.altKey)return;let m=p.key==="="?"+":p.key;Object.hasOwn(e,m)&&(p.preventDefault(),(!p.repeat||!n.length)&&i(m))}let u=p=>p.target===parent.document.body&&innerHeight>0&&l(p);return addEventListener("keydown",l),parent!==window&&parent.addEventListener("keydown",u),()=>{removeEventListener("keydown",l),parent.removeEventListener("keydown",u)}},[]),i}function dp({scene:e,table:t,loading:n}){let[o,r]=Q(""),[s,i]=Q(),l=pp(e,t,E=>{r(E),setTimeout(()=>r(""),3e3)}),u=fp(l,n),{run:p,overview:d}=e.main,{failure:m,spike_list:h}=d.open,g=h.some(({harm:E})=>E),x=d.first_epoch??0,w=(E,_,C=_)=>a("button",{type:"button",class:E==="f"?"button primary":"button","aria-label":_,"aria-keyshortcuts":E,title:`${_} (${E.startsWith("Arrow")?`${E.slice(5).toLowerCase()} arrow`:E})`,"aria-disabled":!l[E]&&!n,onClick:()=>u(E),children:C});function S(E){let _=E.replace(/[\s,]/g,"");/^-?\d{1,15}$/.test(_)&&Oe(e,Number(_)-x),i(void 0)}return a(he,{children:[a("div",{class:"toolbar",children:[l.f&&w("f",`Lead-up to the ${m?"failure":g?"spike":"warning"}`),a("div",{class:"joined",children:[w("+","Zoom in","+"),w("-","Zoom out","\u2212"),w("0","Whole run")]}),a("output",{children:[a("span",{class:"range",children:o||lt(d,...e.range)}),!o&&e.range[1]<e.whole[1]&&a("span",{class:"roomy",children:[" (the run ends at ",ze(e.whole[1]+x),")"]})]}),a("div",{class:"joined",children:[w("ArrowLeft","Previous step","\u2039"),a("input",{"aria-label":d.first_epoch===null?"Step":"Epoch",inputMode:"numeric",style:{width:`${Math.max(4,String(e.whole[1]).length)+3}ch`},value:s??e.step+x,onInput:E=>i(E.currentTarget.value),onChange:E=>S(E.currentTarget.value)}),w("ArrowRight","Next step","\u203A")]}),l.n&&w("n","Next failure"),l.s&&w("s","Next spike"),a("a",{class:"button",title:"Download every tensor of this run, for the steps in view",href:Xt("csv",{run:p.name,...e.view}),download:`${e.main.name.replace(/[\\/]/g,"_")}.csv`,children:"CSV"})]}),a(Dh,{scene:e})]})}function Dh({scene:e}){let t=e.main.trouble.reply,n=new Set(Qr(e).map(({kind:r})=>r)),o=n.delete("failure")||!!t?.failing.first.length;return a("ul",{class:"key","aria-label":"Marks",children:[o&&a("li",{class:"failing",children:"failing steps"}),!!t?.counts.first.length&&a("li",{class:"cross",children:"non-finite"}),n.has("rollback")&&a("li",{class:"veil",children:"taken back"}),[...n].map(r=>a("li",{children:[a(gr,{look:hn[r]}),hn[r].name.toLowerCase()]},r)),a("li",{class:"hint",children:"Drag to zoom, click to open a step, double-click to zoom out"})]})}function gr({look:{ink:e,line:t,sign:n}}){return a("svg",{class:"mark",viewBox:"-7 -7 14 14","aria-hidden":"true",style:{"--ink":`var(--${e})`},children:a("path",{d:n??"M0 -7v14",class:n?"sign":"line","stroke-dasharray":t?.join(" ")})})}function mp({scene:e}){let{spikes:t}=e,n=e.main.overview.open.spike_list,o=Gr(e,e.step)??n.find(({harm:l})=>l)??n.at(0),r=Ge(null);if(be(()=>{let l=r.current?.querySelector("[aria-pressed=true]");l&&r.current?.scrollTo({top:l.offsetTop})},[o?.step]),!o)return null;let s=n.includes(o)?n:[...n,o],i=t.filter(l=>l.skipped).length;return a("section",{class:"card spikes","aria-label":"Spikes",children:[a("header",{children:[a("h3",{children:"Spikes"}),a("span",{class:"subject whole",children:[Vt(e),He(t.length)," in all, ",i?He(i):"none"," skipped"]})]}),a("ul",{class:"choices",ref:r,onKeyDown:mn,children:s.map(l=>a("li",{children:a("button",{type:"button",class:"button","aria-pressed":l===o,tabIndex:l===o?0:-1,onClick:()=>Oe(e,l.step),children:[a(gr,{look:hn[_i(l)]}),ze(l.step)]})},l.step))}),a(Nh,{spike:o})]})}function Nh({spike:e}){let t=e.skipped?"skipped":"not skipped",n=e.harm===null?[]:[`the run was ${e.harm?"":"no "}worse afterwards`];return a("div",{class:e.harm?"reason harmful":"reason","aria-live":"polite",children:[a("p",{children:[a("b",{children:ko(e.step,e.last_step)}),[t,...n,...e.data].map(o=>` \xB7 ${o}`)]}),a("p",{children:Jn(e.reason)})]})}function hp({scene:e,choose:t}){let n=il(e).length>0;return a(he,{children:[a("div",{class:"charts",children:[a(_s,{scene:e,title:"Loss",which:"losses",log:!0}),a(mp,{scene:e},e.main.run.name),a(sp,{scene:e}),a(ip,{scene:e,onChoose:o=>t({logits:o})}),a(np,{scene:e,onChoose:o=>t({gradients:o})}),a(cp,{scene:e}),a(_s,{scene:e,title:"Accuracy",which:"accuracy"}),a(_s,{scene:e,title:"Loss scale",which:"lossScale",log:!0}),!n&&a(ll,{scene:e})]}),n&&a("div",{class:"charts",children:a(ll,{scene:e})})]})}function gp({scene:e}){return e.shown.length<2?null:a("section",{class:"card compare","aria-label":"Compare",children:e.shown.slice(1).map(t=>a(zh,{scene:e,other:t},`${e.main.run.name}
${t.run.name}`))})}function zh({scene:e,other:t}){let{main:n}=e,{load:o,reply:r,asked:s}=it("parting",n.run,Mo(e,t)),i=s?.restart===n.overview.open.restart?r:void 0,[l,u]=[i?.step??null,e.tensors.get(i?.tensor??"")];function p(){l!==null&&Oe(e,l),e.go({tensor:u?.id})}return a("div",{"aria-busy":o==="loading",children:[a("header",{children:[a("h3",{children:[n.name," against ",t.name]}),l!==null&&u&&a("button",{type:"button",class:"link",onClick:p,children:["Open ",ye(u,n.replicas)," at step ",ze(l)]})]}),a("p",{children:i?Wt(i.sentences.join(" ")):Pt[o==="failed"?"failed":"loading"]}),!!i?.notes.length&&a("p",{class:"muted",children:i.notes.join(" ")})]})}var bp=6;function vs(e,t,n){let o=Ge(null),[r,s]=Q(0),i=Math.max(0,Math.min(r,e*t-n)),l=o.current?.contains(document.activeElement);return It(()=>{l&&document.activeElement===document.body&&o.current?.focus({preventScroll:!0})}),{box:o,offset:i,start:Math.max(0,Math.floor(i/t)-bp),stop:Math.min(e,Math.ceil((i+n)/t)+bp),onScroll:()=>s(o.current?.scrollTop??0),reveal(u){let p=o.current;if(!p||u<0)return;let d=u*t;(d<p.scrollTop||d+t>p.scrollTop+n)&&(p.scrollTop=(u-Math.floor(n/t/3))*t)}}}var ul=32,Hh=50;function Fh(e){return e.flatMap((t,n)=>n&&e[n-1].tensor.phase===t.tensor.phase?[t]:[At(t.tensor),t])}function yp({scene:e}){let{tensors:t}=e,{run:n,replicas:o,overview:r,trouble:s,features:i}=e.main,{sampled:l,open:{restart:u}}=r,p=e.place.heat_filter??"",[d,m]=Q(""),[h,g]=Q(0),x=e.shown.at(1),[w,S]=[h===1,h===2?x:void 0],[E,_]=Q(),[C,k]=Q(!1),H={...e.view,width:e.width,restart:u},T=it("heat_map",n,S?null:H),O=it("differences",n,S?{...H,...Mo(e,S)}:null),$=S?O:T,L=$.asked?.restart===u?$.reply:void 0,N=ue(()=>Gt(r.tensors.map(J=>ye(J,o))),[r]),P=ue(()=>L&&Jr(L,t),[L,t]),I=ue(()=>{let{test:J}=An(p),le=({tensor:me,kinds:Fe})=>J(me.name,ye(me,o))&&(!d||d===At(me))&&(!C||!!S||Fe.some(Boolean));return P?.filter(le)??[]},[P,p,d,C]),z=ue(()=>Fh(I),[I]),B=ue(()=>lc(I),[I]),R=vt*Math.max(3,Math.min(z.length,ul)),{box:Y,offset:q,start:Te,stop:G,onScroll:oe,reveal:se}=vs(z.length,vt,R),ee=ue(()=>Xn(r),[r]),W=(i.opened??ee)?.id;be(()=>Y.current?.scrollTo({top:0}),[p,d,C]),be(()=>{se(z.findIndex(J=>typeof J!="string"&&J.tensor.id===W))},[W,!P]);let X=z.slice(Te,G).map((J,le)=>[J,(Te+le)*vt-q]),[pe,fe]=w?[-gi,gi]:S?ic:B,de=fc(e.dark,w),bt=ue(()=>{let{first:J=[],last:le=[]}=s.reply?.failing??{},me=ft=>L?.first.map((te,V)=>ft.some(([ke,De])=>ke<=L.last[V]&&De>=te))??[],Fe=J.map((ft,te)=>[ft,le[te]]),ot=e.spikes.map(({step:ft,last_step:te})=>[ft,te]);return{failing:me(Fe),odd:me([...Fe,...ot])}},[L,s.reply,e.spikes]);function pt(J){let le=I.findIndex(({tensor:ot})=>ot.id===(E??W)),me={ArrowDown:1,ArrowUp:-1,PageDown:ul,PageUp:-ul}[J.key];J.key==="Enter"&&J.target===Y.current&&le>=0&&e.go({tensor:I[le].tensor.id});let Fe=me&&I[Math.max(0,Math.min(I.length-1,le+me))];Fe&&(J.preventDefault(),_(Fe.tensor.id),se(z.indexOf(Fe)))}function Pe(J){if(!L)return;let le=X.filter(Fe=>typeof Fe[0]!="string"),me=(Fe,ot)=>((Fe-(w?ot.usual:0))/100-pe)/(fe-pe);J.pen.save(),J.pen.clip(new Path2D(`M0 0h${J.width}v${J.height}H0z`)),dc(J,L,le,{ramp:de,place:me,sampled:l},bt),J.pen.restore(),Zr(J,e),sr(J,e,{failures:!1})}function wt(J){let le=z[Math.floor((J.y+q)/vt)];if(!L?.first.length||typeof le!="object")return;let me=wi(L,kt=>le.kinds[kt]&~le.expected,J),Fe=me??ki(L,kt=>ac(le,kt),Hh,J)?.bin,ot=me===void 0?"norm":"non_finite",ft={run:n,id:le.tensor.id,restart:u,extreme:ot},te=kt=>({first:L.first[kt],last:L.last[kt]}),V=es(e,J,Fe===void 0||S?void 0:{...te(Fe),source:ft}),ke=os(L,V?.first??J.step).bin,De=yi(le,L,bt.odd,l)[ke];return{row:le,bin:De,aim:V,...te(De)}}function Kt(J){let le=wt(J);return le&&a(Ih,{scene:e,apart:!!S,...le})}function yt(J){let le=wt(J);if(!le)return;let me=Math.max(le.first,Math.min(le.last,J.step));ts(e,le.aim??{first:me,last:me}),e.go({tensor:le.row.tensor.id})}let qt=z[Math.floor(q/vt)],bn=P?.length??0,wn=P?.some(J=>!J.tensor.traits.includes("plain")),Dn=P?.map(J=>At(J.tensor))??[];return a("section",{class:"card heat-map","aria-label":"Heat map",children:[a("header",{children:[a("h3",{children:"All tensors"}),a("span",{class:"subject",children:[Vt(e),I.length<bn&&`${He(I.length)} of `,P&&He(bn),r.attempts.length>1&&` in attempt ${u+1}`,wn&&a("span",{class:"roomy",children:", in execution order"})]}),a("label",{children:[a("input",{type:"checkbox",checked:C,onChange:()=>k(!C)}),"Non-finite only"]}),a(Wr,{phases:Dn,chosen:d,onChoose:m}),a(So,{label:"Filter tensors",text:p,onChange:J=>e.go({heat_filter:J})}),a(fn,{label:"Colour",options:["Norm","Change",...x?["Difference"]:[]],chosen:S?2:+w,onChoose:g})]}),a("div",{class:"scroller",role:"group","aria-label":"Tensors: the up and down arrows choose one, and Enter opens it",tabIndex:0,onKeyDown:pt,ref:Y,onScroll:oe,style:{height:ut(R+mr)},children:a("div",{style:{height:ut(Math.max(R,z.length*vt)+mr)},children:a("div",{class:"window",children:[a("div",{class:"labels",style:{height:ut(R)},children:[X.map(([J,le])=>typeof J=="string"?a("h4",{style:{top:ut(le)},children:J},J):a("button",{type:"button",class:`${J.tensor===ee?"bad":""} ${J.tensor.id===E?"cursor":""}`,style:{top:ut(le)},title:`${ye(J.tensor,o)} (${At(J.tensor)})`,tabIndex:-1,"aria-pressed":J.tensor===i.opened,onClick:()=>e.go({tensor:J.tensor.id}),children:a(pn,{text:ye(J.tensor,o),cut:N})},J.tensor.id)),typeof qt=="object"&&a("h4",{class:"pinned",children:At(qt.tensor)})]}),a(xs,{scene:e,draw:Pe,tooltip:Kt,label:"The norm of every tensor, by step",height:R+mr,top:0,onPick:yt}),!z.length&&a("p",{class:"blank",children:P?S&&!P.length?"The runs have nothing in common here":"No tensor matches":Pt[$.load==="failed"?"failed":"loading"]})]})})}),a("ul",{class:"key",children:[a("li",{children:[S?`Relative difference from ${S.name}`:w?"Norm against the tensor's median":"Norm",a("span",{children:[ie(10**pe),w&&"\xD7"]}),a("i",{class:"ramp",style:{background:`linear-gradient(90deg, ${de})`}}),a("span",{children:[ie(10**fe),w&&"\xD7"]})]}),!S&&a(he,{children:[a("li",{class:"cell nan",children:"NaN"}),a("li",{class:"cell inf",children:"Inf"}),a("li",{class:"calm",children:"non-finite, but expected"})]}),L?.partial&&a("li",{children:"Only some of these steps are compared. Zoom in for all."}),l&&a("li",{class:"between",children:"between samples"})]})]})}function Ih({scene:e,row:t,bin:n,first:o,last:r,aim:s,apart:i}){let{run:l,replicas:u,overview:p}=e.main,d=s&&o<r&&!i?ir(s,[t.tensor.id]):null,{load:m,reply:h}=it("pinpoint",l,d),g=m==="ready"&&h?.series.find(S=>S.restart===p.open.restart),[x,w]=g?pc(g):(i?uc:cc)(t,n);return a(he,{children:[a("b",{children:g?lt(p,g.first[0],g.last[0]):lt(p,o,r)}),a("div",{children:ye(t.tensor,u)}),a("div",{children:[x," ",a("b",{class:"bad",children:w})]})]})}var Wh=["learning_rate","loss_scale","threshold","accuracy"];function xp({traits:e,role:t,phase:n}){return e.includes("plain")?!e.includes("histogram"):Wh.includes(t)||n==="loss"}function Gh({features:{opened:e},series:t}){if(!e)return[];if(xp(e))return[hr(e)];if(e.role==="logits")return cl(e);let n={tensor:e,measure:"norm",name:"norm"};return t.reply?.series.some(({id:r,max:s})=>r===e.id&&s.some(i=>i!==null))?[n,{tensor:e,measure:"range",name:"min to max"}]:[n]}var Vh=[65504,-65504].map(e=>({value:e,label:`float16 ends at ${ie(e)}`,danger:!1,of:"range"})),Bh="Sampled: the steps between the dots were not recorded.",Uh=({sampled:e,traces:t})=>e&&t.some(({first:n,last:o})=>n.some((r,s)=>r>o[s-1]+1));function _p({scene:e,asked:t}){let[n,o]=Q(!1),r=Ge(t);be(()=>{t&&t!==r.current&&document.querySelector("[aria-label=History]")?.scrollIntoView({block:"nearest"}),r.current=t},[t]);let{features:s,replicas:i}=e.main,l=s.opened;if(!l)return null;let u=On(e,Gh),p=l.dtype==="float16"&&!l.limits&&u.some(g=>g.shape),d=p?u.filter(g=>!g.shape===n):u,m=d.some(g=>g.shape),h=[l.phase,!l.traits.includes("plain")&&l.dtype].filter(Boolean);return a(jt,{scene:e,lines:d,title:"History",log:!xp(l)&&!m,limits:p?Vh:al(l),notes:[...Fo(e,"opened",l),...d.some(Uh)?[Bh]:[]],controls:a(he,{children:[a("span",{class:"subject whole",children:[a("b",{children:ye(l,i)})," ",h.map(g=>` \xB7 ${g}`)]}),p&&a(fn,{label:"Measure",options:["Values","Norm"],chosen:+n,onChoose:g=>o(!!g)})]})})}var pl=e=>e.slice(Ve.nan,Ve.neginf+1),br=e=>pl(e).reduce((t,n)=>t+(n??0),0),Io=e=>br(e)&&!e[Ve.norm]?null:e[Ve.norm];function jh({now:e,before:t}){let[n,o]=[Io(e),Io(t)];return n===null||!o||br(e)||br(t)?null:n/o}function fl({now:e,tensor:t}){let[n,o,r,s]=[Ve.gap,Ve.zeros,Ve.ones,Ve.zeroRows].map(l=>e[l]);return[n!==null&&!t.traits.includes("sigmoid")&&`gap ${ie(n,3)}`,s&&qn(s,"all-zero row"),o&&qn(o,"zero"),r&&qn(r,"one")].filter(Boolean).join(", ")}function $n(e,t,n,o=ie){return{key:e,title:t,rank:n,text:r=>o(n(r))}}var dl=[{key:"phase",title:"Phase",hint:"Execution order",text:e=>At(e.tensor),rank:e=>-e.order},{key:"tensor",title:"Tensor",text:e=>e.tensor.name,rank:e=>e.tensor.name},{key:"replica",title:"Replica",text:e=>String(e.tensor.replica),rank:e=>-e.tensor.replica},$n("size","Size",e=>e.now[Ve.size],e=>He(e??0))],ml=[{key:"bad",title:"Non-finite",text:e=>Yn(pl(e.now),e.now[Ve.size]===1),rank:e=>br(e.now)},$n("min","Min",e=>e.now[Ve.min]),$n("max","Max",e=>e.now[Ve.max]),$n("norm","Norm",e=>Io(e.now))],vp=$n("step-before","Step",e=>e.beforeStep,e=>typeof e=="number"?ze(e):"\u2013"),hl=[$n("min-before","Min",e=>e.before[Ve.min]),$n("max-before","Max",e=>e.before[Ve.max]),{key:"norm-before",title:"Norm",rank:e=>Io(e.before),text:({before:e})=>Io(e)===null&&br(e)?Yn(pl(e).map(t=>t&&1),!0):ie(Io(e))},{...$n("change","Change",jh,e=>e===null?"":`${ie(e,3)}\xD7`),hint:"This step's norm over the norm in its last record"}];function wp(e,t,n){let o=e.map(r=>({row:r,rank:t.rank(r)}));return o.sort(({rank:r},{rank:s})=>{if(r===null||s===null)return+(r===null)-+(s===null);let i=typeof r=="string"?Ir(r,String(s)):Number(s)-r;return n?-i:i}),o.map(({row:r})=>r)}var yr=26,Kh=2*yr,qh=24,Yh={healthy:"did not fail",skipped:"skipped its update for a non-finite gradient",failed:"failed",undone:"failed, and was left out of training",poisoned:"failed: the weights were non-finite before it"};function kp({scene:e,table:t}){let{replicas:n,features:o,overview:r}=e.main,s=ue(()=>t.tensors?new Map(t.tensors.map(G=>[G.id,G])):e.tensors,[t.tensors,e.tensors]),i=ue(()=>Gt([...s.values()].map(G=>G.called??G.name)),[s]),l=e.place.row_filter??"",[u,p]=Q(""),[d,m]=Q({column:dl[0],reversed:!1}),h=ue(()=>{let{test:G}=An(l),oe=t.ids.flatMap((se,ee)=>{let W=s.get(se);return!W||!G(W.name,ye(W,n))||u&&u!==At(W)?[]:[{order:ee,tensor:W,state:t.states[ee],now:t.values[ee],before:t.before[ee],beforeStep:t.before_steps[ee]}]});return wp(oe,d.column,d.reversed)},[t,s,l,u,d]),g=yr*qh,{box:x,start:w,stop:S,onScroll:E,reveal:_}=vs(h.length,yr,g),C=t.ids[t.states.indexOf("origin")],k=o.opened?.id,H=G=>_(h.findIndex(oe=>oe.tensor.id===G));be(()=>x.current?.scrollTo({top:0}),[l,u,d]),be(()=>H(C),[C]),be(()=>H(k),[k]);let T=dl.filter(G=>n||G.key!=="replica"),O=[...new Set(t.before_steps)].filter(G=>G!==null),$=O.length>1?[vp,...hl]:hl,L=[...T,...ml,...$],N=t.during!=="training",P=N?`The failing ${t.during} batch`:lt(r,t.step),I=["No record before",lt(r,O[0]??0),"Each tensor's last record"],z=t.status==="healthy"?Gr(e,t.step):void 0,B=z?`spiked${z.skipped?", and was skipped":""}`:Yh[t.status],R=r.open.rollbacks.some(({to_step:G,step:oe})=>G<=t.step&&t.step<=oe),{layers_at:Y}=t;function q(G){m({column:G,reversed:G===d.column&&!d.reversed})}let Te=["phase","tensor","replica"].includes(d.column.key)!==d.reversed;return a("section",{class:"card step-table","aria-label":"Step table",children:[a("header",{children:[a("h3",{children:P}),a("span",{class:`subject ${t.status}`,children:[Vt(e),N?`after step ${ze(t.step)}`:B,R&&!N&&"; a rollback took it back"]}),t.restarts.length>1&&a(xn,{label:"Attempt",options:t.restarts.map(G=>[String(G),`Attempt ${G+1}`]),chosen:String(t.restart),onChoose:G=>Oe(e,t.step,Number(G))}),a(Wr,{phases:[...s.values()].map(At),chosen:u,onChoose:p}),a(So,{label:"Filter rows",text:l,onChange:G=>e.go({row_filter:G})})]}),Y!==null&&a("p",{class:"left-out",children:["Layers were not recorded in this step."," ",a("button",{type:"button",class:"link",onClick:()=>Oe(e,Y),children:["Open step ",ze(Y),", the nearest that has them"]})]}),a("div",{class:"scroller",tabIndex:-1,ref:x,onScroll:E,style:{maxHeight:ut(Kh+g)},children:[a("table",{"aria-rowcount":h.length+2,children:[a("thead",{children:[a("tr",{children:[T.map(({key:G})=>a("td",{class:G},G)),a("th",{colSpan:ml.length,children:P}),a("th",{colSpan:$.length,children:I[Math.min(O.length,2)]})]}),a("tr",{children:L.map(G=>a("th",{class:G.key,"aria-sort":G===d.column?Te?"ascending":"descending":void 0,children:a("button",{type:"button",title:G.hint,onClick:()=>q(G),children:G.key==="replica"&&n==="rank"?"Rank":G.title})},G.key))})]}),a("tbody",{children:[a("tr",{class:"spacer",style:{height:ut(w*yr)}}),h.slice(w,S).map((G,oe)=>a("tr",{class:`${G.state} ${G.tensor.id===k?"opened":""}`,"aria-rowindex":w+oe+3,children:L.map(se=>a("td",{class:se.key,children:se.key==="tensor"?a(Jh,{row:G,scene:e,cut:i}):se.key==="bad"?a("div",{title:se.text(G),children:se.text(G)}):se.text(G)},se.key))},G.tensor.id)),a("tr",{class:"spacer",style:{height:ut((h.length-S)*yr)}})]})]}),!h.length&&a("p",{class:"muted",children:"No tensor matches."})]})]})}function Jh({row:e,scene:t,cut:n}){let{tensor:o,state:r}=e,s=o.role==="backflow",i=s?`The gradient that reaches ${o.name}`:o.name;return a("div",{children:[s&&a("span",{title:i,children:"\u2202"}),a("button",{type:"button",class:"link quiet",title:`${i} (${o.dtype})`,disabled:!t.tensors.has(o.id),onClick:()=>t.go({tensor:o.id}),children:a(pn,{text:o.called??o.name,cut:n})}),r!=="finite"&&a("span",{class:"tag",children:r}),a("span",{class:"extras",title:fl(e),children:fl(e)})]})}var Zh=e=>e.replace(/\S*[\\/](?=[^\s\\/]+[\\/][^\s\\/]+\.py:\d)/g,"\u2026/");function Sp({failure:e}){let{fix:t,trials:n,float32_call:o}=e,r=o&&`import ${o.replace(/\.\w+\(.*/s,"")}

${o}`,s=i=>Jn(Zh(o?i.replace(`: ${o}`,""):i));return a("div",{class:"fix",children:[a("header",{children:[a("h3",{children:e.cause==="unknown"?"Next":"Fix"}),a(Zn,{label:"Copy",text:()=>t})]}),a("p",{children:s(t)}),r&&a("div",{class:"code",children:[a("pre",{children:o}),a(Zn,{label:"Copy code",text:()=>r})]}),n.length>0&&a(he,{children:[a("h4",{children:"Tried on the failing batch"}),a("ul",{class:"trials","aria-label":"Trials",children:n.map(({change:i,cured:l,result:u})=>a("li",{children:[a(dn,{state:l?"healthy":"failing",label:l?"cured":"in vain"}),a("span",{children:[l&&t.includes(i)?"The recommended fix.":s(i)," ",a("b",{children:u})]})]},i))})]})]})}function Qh({kind:e,dtype:t,limit:n,stable:o}){let r=ie(n,3),s="No limit: the loss works on logits";return{gap:["Widest logit gap",o?s:`log(softmax) gives out at ${r} in ${t}`],logit:["Largest logit",o?s:`A sigmoid saturates at ${r} in ${t}`],norm:["Highest gradient norm",`Its square overflows at ${r}`],value:["Largest value",`${t} ends at ${r}`]}[e]}function Xh({kind:e,value:t,limit:n}){return e==="gap"||e==="logit"?t/n:Math.log1p(t)/Math.log(n)}function Mp({scene:e}){let{tensors:t}=e,{overview:n}=e.main;return n.headroom.length?a("ul",{class:"headroom","aria-label":"Headroom",children:n.headroom.map(o=>{let[r,s]=Qh(o),i=t.get(o.id),l=o.stable?0:Math.min(1,Xh(o));return a("li",{children:[a("span",{class:"muted",children:r}),a("div",{children:[a("b",{children:ie(o.value,3)}),a("button",{type:"button",class:"link",onClick:()=>e.go({tensor:o.id}),children:i&&ye(i,!1)})]}),a("div",{class:l>=.8?"meter near":"meter",children:a("div",{style:{width:`${100*l}%`}})}),a("span",{class:"muted",children:s})]},o.kind)})}):null}function Tp({scene:e}){let{attempts:t,open:n}=e.main.overview;if(t.length<2)return null;let o=t.map(({span:r,state:s,summary:i},l)=>a("li",{children:a("button",{type:"button",class:"button",title:r?ko(...r):"No training step","aria-pressed":l===n.restart,onClick:()=>e.go({...Qn,restart:l}),children:[a(dn,{state:s}),"Attempt ",l+1,": ",Wt(i)]})},l));return a("ul",{class:"choices","aria-label":"Attempts",children:o.reverse()})}function Cp({scene:e}){let{failures:t,open:n}=e.main.overview,o=[...t.entries()].filter(([,{restart:s}])=>s===n.restart);if(o.length<2)return null;let r=o.some(([,{cause:s}])=>s!==o[0][1].cause);return a("ul",{class:"choices","aria-label":"Failures",children:[a("li",{class:"muted",children:"Failures"}),o.map(([s,{step:i,restart:l,when:u,cause:p,message:d}])=>a("li",{children:a("button",{type:"button",class:"button",title:d,"aria-pressed":s===n.place,onClick:()=>e.go({...Qn,restart:l,failure:s,zoom:Ur(e,i)}),children:[Wt(u),r&&a("span",{class:"muted",children:p.replaceAll("_"," ")})]})},s))]})}function Ep({scene:e}){let{run:t,training:n}=e.main;return n.runs.length<2?null:a("ul",{class:"choices","aria-label":"Runs",children:[a("li",{class:"muted",children:"Runs of this training"}),n.runs.map(o=>a("li",{children:a("button",{type:"button",class:"button","aria-pressed":o===t.name,onClick:()=>e.go({...Qn,run:o}),children:o})},o))]})}var gl=5;function Pp({scene:e}){let{overview:t,name:n}=e.main,{attempts:o,gaps:r,lead:s}=t,{failure:i,warnings:l,notes:u,progress:p,rollbacks:d,state:m,restart:h,leads:g}=t.open,x=o.at(h)?.span;return a("section",{class:"card verdict","aria-label":"Verdict",children:[a("header",{children:[a(dn,{state:m}),a("hgroup",{children:[a("h2",{children:[a("span",{class:"run",children:n}),Wt(t.open.headline)]}),p&&a("p",{class:"progress",children:p})]}),a(Zn,{label:"Copy as Markdown",text:()=>t.markdown})]}),s&&g&&a("p",{class:i?"lead":"lead message",children:Wt(s)}),a(Tp,{scene:e}),a(Cp,{scene:e}),i&&a(tg,{failure:i,scene:e}),!i&&x&&a("p",{class:s&&g?"":"message",children:[lt(t,...x),": no recorded step failed."]}),l.length>0&&a("ul",{class:"warnings","aria-label":"Warnings",children:l.map(w=>a("li",{children:[a(dn,{state:"warning"}),a("span",{children:[x&&a("button",{type:"button",class:"link",onClick:()=>Oe(e,w.step),children:[Wt(w.at),":"]})," ",Jn(w.message)]})]},w.kind))}),d.length>0&&a("ul",{class:"warnings","aria-label":"Rollbacks",children:d.map(({step:w,text:S})=>a("li",{children:[a(gr,{look:hn.rollback}),a("button",{type:"button",class:"link quiet",onClick:()=>Oe(e,w),children:Wt(S)})]},w))}),a(Mp,{scene:e}),r.length+u.length>0&&a("ul",{class:"notes","aria-label":"Notes",children:[r.slice(0,gl).map(w=>a("li",{children:["Unreadable: ",w,"."]},w)),r.length>gl&&a("li",{children:["And ",r.length-gl," more unreadable stretches."]}),u.map(w=>a("li",{children:Jn(w)},w))]}),a(Ep,{scene:e})]})}function eg({failure:e}){let{op:t,producers:n}=e;return a("ol",{class:"producers",children:n.map((o,r)=>{let s=n[r-1]??t,i=o.source&&(o.file!==s?.file||o.line!==s?.line);return a("li",{children:[i&&a("pre",{title:o.file??void 0,children:`${o.line}: ${o.source}`}),o.values]},`${o.line} ${o.values}`)})})}function tg({failure:e,scene:t}){let{op:n,data:o}=e,r=Xn(t.main.overview);function s(){let{place:i}=t.main.overview.open;i!==null&&To(t,i),t.go({tensor:void 0}),document.querySelector(".step-table")?.scrollIntoView({block:"nearest"})}return a(he,{children:[a("p",{class:"message",children:e.message}),a("div",{class:"columns",children:[a("dl",{children:[a("dt",{children:"Origin"}),a("dd",{children:[a("button",{type:"button",class:"link",onClick:s,children:r?ye(r,!1):e.tensor}),e.whereabouts.map(i=>` \xB7 ${i}`)]}),o.length>0&&a(he,{children:[a("dt",{children:"Data"}),a("dd",{children:o.join(" \xB7 ")})]}),n&&a(he,{children:[a("dt",{children:"Op"}),a("dd",{children:[a("b",{children:n.type}),e.made_by&&` in ${e.made_by}`,n.file&&a("span",{title:n.file,children:[e.made_by?", run from ":" at ",n.file.replace(/^.*[\\/](?=.*[\\/])/,"\u2026/"),n.line!==null&&`:${n.line}`]}),n.source&&!e.made_by&&a("pre",{children:n.source})]})]}),e.producers.length>0&&a(he,{children:[a("dt",{children:"From"}),a("dd",{children:a(eg,{failure:e})})]}),a("dt",{children:"Evidence"}),a("dd",{children:a("ul",{children:e.evidence.map(i=>a("li",{children:i},i))})}),a("dt",{children:"Outcome"}),a("dd",{children:e.outcome_text})]}),a(Sp,{failure:e})]})]})}function ng(){let e=()=>Math.min(1200,Math.max(300,100*Math.round((innerWidth-360)/200))),[t,n]=Q(e);return be(()=>{let o=()=>innerWidth&&n(e());return addEventListener("resize",o),()=>removeEventListener("resize",o)}),t}function Ap({picked:e,place:t,imply:n,dark:o,...r}){let{name:s}=e[0].run,i=X=>r.go((X.restart??X.failure)===void 0?X:{run:s,...X}),[l,u]=Q({}),p=ng(),{restart:d,failure:m}=t,h=wo("overview",e.map(({run:X},pe)=>[X,pe?{}:{restart:d,failure:m}])),g=h[0].reply,x=e.flatMap((X,pe)=>{let{reply:fe}=h[pe];return g&&fe?{...X,overview:fe}:[]}),w=ue(()=>new Map(g?.tensors.map(X=>[X.id,X])),[g]),S=Rp(x.map(X=>X.overview)),E=g&&og(g,S,t),_=t.zoom==="all"?void 0:t.zoom??E,C={first:_?.[0],last:_?.[1]},k=t.tensor??(g&&qa(g)),H=li(x.map(X=>X.overview),l),T=x.map(X=>({...X,features:ai(X.overview,H,k)})),O=wo("series",T.map(({run:X,features:pe})=>{let fe=ci(pe);return[X,fe.length?{...C,width:p,tensor:fe}:null]})),$=wo("siblings",T.map(({run:X,training:pe})=>[X,pe.runs.length>1?{...C,width:p}:null])),L=wo("trouble",T.map(({run:X,overview:pe})=>[X,{...C,width:p,restart:pe.open.restart}])),N=g?.open,P=N&&g.attempts.at(N.restart)?.span,I=t.step??(g&&Vr(g))?.step??P?.[1]??0,z=t.step===void 0&&N?.failure?.during||"training",B=it("step",e[0].run,P||z!=="training"?{step:I,restart:N?.restart,during:z}:null),R=h[0].load==="loading"||B.load==="loading",Y=!R&&B.reply&&B.reply.restart!==N?.restart;be(()=>{Y&&i({restart:B.reply?.restart,failure:void 0})},[Y]);let Te=(t.step!==void 0||t.failure!==void 0)&&h[0].load==="ready"?N:void 0,[G,oe]=[Te?.restart,Te?.failure?s:void 0];be(()=>(n({run:oe,restart:G}),()=>n({})),[oe,G]);let se=ue(()=>g?Wa(g):[],[g]);if(!g)return null;let ee=T.map((X,pe)=>({...X,replicas:Aa(X.overview),series:O[pe],siblings:$[pe].reply,trouble:L[pe]})),W={shown:ee,tensors:w,whole:S,view:C,width:p,dark:o,place:t,go:i,spikes:se,main:ee[0],range:_??S,step:B.load==="ready"&&B.reply?B.reply.step:I};return a(he,{children:[a(Pp,{scene:W}),a(gp,{scene:W}),P&&a(he,{children:[a(dp,{scene:W,loading:R,table:B.reply},`toolbar ${s}`),a(hp,{scene:W,choose:X=>u({...l,...X})}),a(mc,{scene:W,table:B},`depth ${s}`),a(yp,{scene:W},`heat ${s}`),a(_p,{scene:W,asked:t.tensor})]}),B.reply&&a(kp,{scene:W,table:B.reply},`table ${s}`)]})}function Rp(e){let t=e.flatMap(({attempts:n})=>n.flatMap(({span:o})=>o??[]));return t.length?[Math.min(...t),Math.max(...t)]:[0,0]}function og(e,t,n){let{open:o,attempts:r}=e,s=r.at(o.restart)?.span;if(!s)return;let i=n.restart===void 0?Rp([e])[0]:s[0],l=s[1];if(o.failure?.outcome==="poisoned"&&o.failure.during==="training"){let{step:u}=o.failure;l=Math.min(l,u+Math.max(10,Math.round((u-i)/8)))}return i>t[0]||l<t[1]?[i,l]:void 0}function Lp(){let e=wa(),[t,n,o]=Ca(),[r,s]=Ma(),i=ue(()=>[...r?.trainings??[]].sort(tr.Status),[r]),l=ue(()=>Va(r),[r]),u=S=>Ba(l,i.find(E=>S===void 0||E.name===S)??i.find(({runs:E})=>E.some(_=>`${_}/`.startsWith(`${S}/`)))),p=t.run===void 0?u(t.training):l.get(t.run),d=(t.compare??[]).flatMap(S=>(l.get(S)?.key===S?l.get(S):u(S))??[]),m=p?[...new Set([p,...d])].slice(0,Kn):[],h=xa(m.map(({run:S})=>S.name)),g=m.map((S,E)=>({...S,slot:h[E]})),x=r&&!r.loading,w=x&&t.run===void 0?p?.training.name:void 0;return be(()=>{w!==void 0&&t.training===void 0&&n({training:w})},[w,t.training,n]),a("div",{class:"app",children:[i.length>0&&a(ja,{trainings:i,listing:r,shown:g,dark:e,go:n,filter:t.filter??""}),a("main",{children:[a(Oa,{loading:r?.loading,retry:s}),p&&a(Ap,{picked:g,place:t,go:n,imply:o,dark:e}),x&&!i.length&&a(Ha,{logdir:r.logdir}),x&&i.length>0&&!p&&a("p",{class:"notice",children:["There is no run ",a("b",{children:t.run??t.training})," in this log folder. Pick one from the list."]})]})]})}var Op=`:root {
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
  --harm: #c2410c;
  --veil: #d8d8d8d0;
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
  --harm: #ff9552;
  --veil: #4a4e55d0;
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
`;var $p=`.spikes {
  display: grid;
  align-content: start;
  gap: 6px;
  overflow-wrap: anywhere;
}
.spikes .choices {
  position: relative;
  max-height: 54px;
}
.spikes .reason {
  display: grid;
  gap: 4px;
  max-height: 150px;
  overflow-y: auto;
}
.spikes .harmful {
  padding-left: 8px;
  border-left: 3px solid var(--harm);
}

.compare {
  display: grid;
  gap: 10px;
  overflow-wrap: anywhere;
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
`;var Dp=`.toolbar {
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
.key .veil::before {
  content: "";
  width: 12px;
  height: 12px;
  background: var(--veil);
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
.heat-map .scroller:focus-visible .cursor {
  outline: 2px solid var(--accent);
  outline-offset: -2px;
}
`;var Np=`/* On a phone the list is a short strip on top, and everything else has the whole width. */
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
`;var zp=`.runs {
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
`;var Hp=`table {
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
`;var Fp=`.verdict {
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
.verdict hgroup {
  flex: 1;
  min-width: 0;
}
.verdict .progress {
  color: var(--muted);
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
.warnings .mark,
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
`;var Ip=`.button {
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
.button[aria-disabled="true"] {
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
`;function q_(){let e=document.createElement("style");e.textContent=[ia,Op,Ip,zp,Fp,Dp,Hp,$p,Np].join(`
`),document.head.append(e),document.documentElement.lang="en",sa(a(Lp,{}),document.body.appendChild(document.createElement("div")))}export{q_ as render};
