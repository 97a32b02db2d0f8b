// Built from frontend/ by `npm run build`. Licences: THIRD_PARTY_NOTICES.txt
var fe,Qi,Au,on,il,sr,Xi,or,es,al,sl,Du,To=Symbol.for("pv"),ar={},cr=[],Ou=/^m(i|n|o|s|text|space)$/,ts=Array.isArray,ns=cr.slice,kn=Object.assign;function wn(e){e&&e.parentNode&&e.remove()}function rr(e,t,n,o,r){var l={type:e,props:t,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:To,__v:r||++Qi,__i:-1,__u:0};return!r&&fe.vnode&&fe.vnode(l),l}function De(e){return e.children}function lr(e,t){this.props=e,this.context=t,this.__g=0}function Sn(e,t){if(t!=null){for(var n;t<e.__k.length;t++)if((n=e.__k[t])&&n.__e)return n.__e;if(typeof e.type!="function"||e.props.__P)return null}return e.__&&Sn(e.__,e.__i+1)}function Ji(e){(8&e.__g||(e.__g|=8,on.push(e),sr++))&&il==fe.debounceRendering||((il=fe.debounceRendering)||queueMicrotask)(os)}function os(){try{for(var e,t,n,o,r,l,s,a=1;on.length;)if(fe.__k&&fe.__k(),on.length>a&&on.sort(Xi),e=on.shift(),a=on.length,e&&8&e.__g&&(r=e.__P)&&(o=(t=e.__v).__e,l=[],s=[],(n=kn({constructor:To},t)).__v=t.__v+1,fe.vnode&&fe.vnode(n),cl(r,n,t,e.__n,r.namespaceURI,32&t.__u?[o]:null,l,o||Sn(t),32&t.__u,s),n.__v=t.__v,n.__.__k[n.__i]=n,ss(l,n,s),t.__=t.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.some(function(u){return u&&(n.__e=u.__e)})}finally{(sr=on.length)&&(il||queueMicrotask)(os)}}function rs(e,t,n,o,r,l,s,a,u,p,m){var b,_,g,x,k,C,M,S=o.__k||cr;for(ts(t)||(t=[t]),u=$u(n,t,S,u,C=t.length),b=0;b<C;b++)(g=n.__k[b])!=null&&(_=~g.__i&&S[g.__i]||ar,g.__i=b,M=cl(e,g,_,r,l,s,a,u,p,m),x=g.__e,(_.ref!=g.ref||8&_.__u)&&(_.ref&&ul(_.ref,null,g,_),g.ref&&m.push(g.ref,g.__c||x,g)),k=k||x,!(4&g.__u)||g.__v&&u&&u==_.__e&&typeof g.type=="function"?typeof g.type=="function"&&M!==void 0?u=M:x&&(u=x.nextSibling):u=ls(g,u,e,!_.__v),_.__&&(_.__=_.__e=null),g.__u&=-21);return n.__e=k,u}function $u(e,t,n,o,r){var l,s,a,u,p,m,b,_,g,x=n.length,k=x,C=0,M=0,S=e.__k=Array(r);for(l=0;l<r;l++)(s=t[l])!=null&&typeof s!="boolean"&&typeof s!="function"?(typeof s!="object"||s.constructor===String?s=S[l]=rr(null,s):ts(s)?s=S[l]=rr(De,{children:s}):s.constructor===To&&s.__b?s=S[l]=rr(s.type,s.props,s.key,s.ref,s.__v):S[l]=s,u=l+C,s.__=e,s.__b=e.__b+1,a=null,~(p=s.__i=zu(s,n,u,k))&&(k--,(a=n[p])&&(a.__u|=2)),a&&a.__v?(s.__u|=16,p==u-1?C--:p==u+1?C++:p!=u&&(p>u?C--:C++,M=1)):(~p||(r>x?C--:r<x&&C++),typeof s.type!="function"&&(s.__u|=4))):S[l]=null;if(M){for(m=[],b=[],l=0;l<r;l++)if((s=S[l])&&16&s.__u){for(C=0,_=m.length;C<_;)m[g=C+_>>1]<s.__i?C=g+1:_=g;m[C]=s.__i,b[l]=C+1}for(C=m.length;l--;)b[l]&&(b[l]==C?C--:S[l].__u|=4)}if(k)for(l=0;l<x;l++)!(a=n[l])||2&a.__u||(a.__e==o&&(o=Sn(a)),fl(a,a));return o}function ls(e,t,n,o){var r,l,s,a,u;if(typeof e.type=="function"){if(e.props.__P)return t;if(r=e.__k)for(l=0;l<r.length;l++)(s=r[l])&&(s.__=e,t=ls(s,t,n,!1));return t}for(t&&!t.parentNode&&(t=Sn(e))&&!t.parentNode&&(t=null),a=e.__e,u=t;u&&u.nodeType==8;)u=u.nextSibling;for(a!=u&&(!o&&n.moveBefore&&a.parentNode?n.moveBefore(a,t):n.insertBefore(a,t||null)),t=a;(t=t&&t.nextSibling)&&t.nodeType==8&&!t.data.startsWith("$s"););return t}function zu(e,t,n,o){var r,l=e.key,s=e.type,a=t[n],u=a&&!(2&a.__u);if(a===null&&l==null||u&&l==a.key&&s==a.type)return n;if(o>(u?1:0)){for(r=n-1;r>=0;r--)if((a=t[r])&&!(2&a.__u)&&l==a.key&&s==a.type)return r;for(r=n+1;r<t.length;r++)if((a=t[r])&&!(2&a.__u)&&l==a.key&&s==a.type)return r}return-1}function Zi(e,t,n){n==null&&(n=""),t[0]=="-"?e.setProperty(t,n):e[t]=n}function nr(e,t,n,o,r){var l,s;if(t=="style")if(typeof n=="string")e.style.cssText=n;else{if(typeof o=="string"&&(e.style.cssText=o=""),o)for(t in o)n&&t in n||Zi(e.style,t);if(n)for(t in n)o&&n[t]===o[t]||Zi(e.style,t,n[t])}else if(t[0]=="o"&&t[1]=="n")typeof n!="function"&&(n=null),(e.__e||(e.__e={}))[t]=n,n&&typeof o=="function"||(s=sl[t]||(sl[t]=Nu(t)),(e.__a||(e.__a={}))[t]=al,l=t!=(t=t.replace(es,"$1")),(t=t.slice(2))[0]<"a"&&(t=t.toLowerCase()),n?e.addEventListener(t,s,l):e.removeEventListener(t,s,l));else{if(r=="http://www.w3.org/2000/svg")t=t.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(t!="width"&&t!="height"&&t!="href"&&t!="list"&&t!="form"&&t!="tabIndex"&&t!="download"&&t!="rowSpan"&&t!="colSpan"&&t!="role"&&t!="popover"&&t in e)try{return void(e[t]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&t[4]!="-"?e.removeAttribute(t):e.setAttribute(t,t=="popover"&&n==1?"":n)}}function Nu(e){return function(t){var n=this.__e;if(n){if(n=n[e],t[or]==null)t[or]=al++;else if(t[or]<this.__a[e])return;return n(fe.event?fe.event(t):t)}}}function cl(e,t,n,o,r,l,s,a,u,p){var m,b,_,g,x,k,C,M,S,T,v,O,E,A,W,$,F,R,q=t.type;if(t.constructor!==To)return null;128&n.__u&&(u=32&n.__u,m=n.__c.__z)&&(t.__u|=u,b=l=[],m.nodeType==8?a=ir(m,l):l.push(m),a=l[0]||a),(m=fe.__b)&&m(t);e:if(typeof q=="function"){_=s.length;try{if(M=t.props,S=(m=q.prototype)&&m.render,T=(m=q.contextType)&&o[m.__c],v=m?T?T.props.value:m.__:o,(g=n.__c)?(t.__c=g,2&g.__g&&(g.__g|=1)):(S?t.__c=g=new q(M,v):(t.__c=g=new lr(M,v),g.constructor=q,g.render=Fu),T&&T.sub(g),g.state||(g.state={}),g.__n=o,g.__g|=8,g.__h=[],g.__k=[]),S&&(g.__s||(g.__s=g.state),q.getDerivedStateFromProps&&(g.__s==g.state&&(g.__s=kn({},g.__s)),kn(g.__s,q.getDerivedStateFromProps(M,g.__s)))),x=g.props,k=g.state,g.__v=t,n.__c){if(M!==x&&S&&!q.getDerivedStateFromProps&&g.componentWillReceiveProps&&g.componentWillReceiveProps(M,v),t.__v==n.__v&&!(8&g.__g)||!(4&g.__g)&&g.shouldComponentUpdate&&g.shouldComponentUpdate(M,g.__s,v)===!1){t.__v!=n.__v&&(g.props=M,g.state=g.__s,g.__g&=-9),t.__e=n.__e,t.__k=n.__k,t.__k.some(function(z){z&&(z.__=t)}),cr.push.apply(g.__h,g.__k),g.__k=[],g.__h.length&&s.push(g),a=Sn(n);break e}g.componentWillUpdate&&g.componentWillUpdate(M,g.__s,v),S&&g.componentDidUpdate&&g.__h.push(function(){g.componentDidUpdate(x,k,C)})}else S&&!q.getDerivedStateFromProps&&g.componentWillMount&&g.componentWillMount(),S&&g.componentDidMount&&g.__h.push(g.componentDidMount);g.context=v,g.props=M,g.__P=e,g.__g&=-5,O=fe.__r,E=S?1:25;do g.__g&=-9,O&&O(t),m=g.render(g.props,g.state=g.__s,g.context);while(8&g.__g&&--E);S&&(cr.push.apply(g.__h,g.__k),g.__k=[]),g.state=g.__s,g.getChildContext&&(o=kn({},o,g.getChildContext())),S&&n.__c&&g.getSnapshotBeforeUpdate&&(C=g.getSnapshotBeforeUpdate(x,k)),A=m&&m.type===De&&m.key==null?m.props.children:m,M.__P&&(m=a,r=(e=M.__P).namespaceURI,u=l=null,n.props&&n.props.__P!=e&&(n.__k.some(function(z){z&&fl(z,z)}),n.__k=null),a=n.__k&&Sn(n,0)),a=rs(e,A,t,n,o,r,l,s,a,u,p),M.__P&&(t.__e=null,a=m),t.__u&=-161,b&&b.some(wn),g.__h.length&&s.push(g),1&g.__g&&(g.__g&=-4)}catch(z){if(s.length=_,t.__v=null,u||l)if(z&&z.then){if(t.__u|=128|u,l){for(~(F=l.indexOf(a||void 0))||(F=l.length);(R=l[F-1])&&R.nodeType==8;)F--;for(;F<l.length;F++)if(R=l[F])if(l[F]=null,W){if(R==$)break}else{if(R.nodeType!=8)break;R.data.startsWith("$s")&&($=ir(W=R))}}if(!W){for(;a&&a.nodeType==8&&a.nextSibling;)a=a.nextSibling;W=a}(m=ir(W=t.__c.__z||(t.__c.__z=W)))?(t.__e=W,a=m):t.__e=a,a=a&&a.nextSibling}else l&&l.some(wn);else t.__e=n.__e;t.__k||(t.__k=n.__k||[]),t.__k.some(function(J){J&&(J.__=t)}),z&&z.then||is(t),(m=n.__c)&&m.__v!=t&&((t.__c=m).__v=t),fe.__e(z,t,n)}}else a=t.__e=Hu(n.__e,t,n,o,r,l,s,u,p,e);return(m=fe.diffed)&&m(t),a}function ir(e,t){if(e&&e.nodeType==8&&e.data.startsWith("$s"))for(var n=1;e=e.nextSibling;){if(e.nodeType==8){if(e.data.startsWith("$s"))n++;else if(e.data.startsWith("/$s")&&!--n)return e}t&&t.push(e)}}function is(e){e&&(e.__c&&(e.__c.__g|=4),e.__k&&e.__k.some(is))}function ss(e,t,n){for(var o=0;o<n.length;)ul(n[o++],n[o++],n[o++]);fe.__c&&fe.__c(t,e),e.some(function(r){try{e=r.__h,r.__h=[],e.some(function(l){l.call(r)})}catch(l){fe.__e(l,r.__v)}})}function Hu(e,t,n,o,r,l,s,a,u,p){var m,b,_,g,x,k,C,M,S=n.props||ar,T=t.props,v=t.type;if(v=="svg"?r="http://www.w3.org/2000/svg":v=="math"?r="http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),l){for(m=0;m<l.length;m++)if((x=l[m])&&(v?x.localName==v:x.nodeType==3)){e=x,l[m]=null;break}}if(!e){if(M=p.ownerDocument||document,!v)return M.createTextNode(T);e=M.createElementNS(r,v,T.is?T:p),a&&(fe.__m&&fe.__m(t,l),a=!1),l=null}if(v){if(p=v=="template"&&e.content||e,l=v=="textarea"&&T.defaultValue!=null?null:l&&ns.call(p.childNodes),!a&&l)for(S={},m=0;m<e.attributes.length;m++)S[(x=e.attributes[m]).name]=x.value;for(m in S)x=S[m],m=="dangerouslySetInnerHTML"?_=x:m=="children"||m in T||m=="value"&&"defaultValue"in T||m=="checked"&&"defaultChecked"in T||nr(e,m,null,x,r);for(m in T)x=T[m],m=="children"?g=x:m=="dangerouslySetInnerHTML"?b=x:m=="value"?k=x:m=="checked"?C=x:a&&typeof x!="function"||S[m]===x||nr(e,m,x,S[m],r);b?(a||_&&(b.__html==_.__html||b.__html==e.innerHTML)||(e.innerHTML=b.__html),t.__k=[]):(_&&(e.textContent=""),(v=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&Ou.test(v))&&(r="http://www.w3.org/1999/xhtml"),rs(p,g,t,n,o,r,l,s,l?l[0]:n.__k&&Sn(n,0),a,u),l&&l.some(wn)),a&&v!="textarea"||(m="value",v=="progress"&&k==null?e.removeAttribute(m):k==null||k===e[m]&&(v!="progress"||k)||nr(e,m,k,S[m],r),m="checked",C!=null&&C!=e[m]&&nr(e,m,C,S[m],r))}else S===T||a&&e.data==T||(e.data=T);return e}function ul(e,t,n,o){try{typeof e=="function"?t?t.__x=e(t)||1:o&&(o=o.__c||o.__e)&&(t=o.__x)&&(o.__x=null,typeof t=="function"?t():e(null)):e.current=t}catch(r){fe.__e(r,n)}}function fl(e,t,n){var o,r,l,s;if(fe.unmount&&fe.unmount(e),!(o=e.ref)||o.current&&o.current!=e.__e||ul(o,null,t,e),o=e.__c){if(o.componentWillUnmount)try{o.componentWillUnmount()}catch(a){fe.__e(a,t)}o.__P=o.__n=null}if(o=e.__k)for(s=0;s<o.length;s++)o[s]&&fl(o[s],t,typeof e.type!="function"||n&&!e.props.__P);n||((o=e.__c)&&(o=o.__z)&&(r=ir(o,l=[]))&&(o==e.__e&&l.some(wn),wn(r),wn(o)),wn(e.__e)),e.__e=e.__c=e.__=null}function Fu(e,t,n){return this.constructor(e,n)}function as(e,t){var n,o,r,l;fe.__&&fe.__(e,t),t.nodeType==9&&(t=t.documentElement),o=(n=e&&32&e.__u)?null:t.__k,t.__k=rr(De,{children:[e]}),r=[],l=[],cl(t,t.__k,o||ar,ar,t.namespaceURI,o?null:t.firstChild?ns.call(t.childNodes):null,r,o?o.__e:t.firstChild,n,l),ss(r,t.__k,l),t.__k.props.children=null}fe={__e:function(e,t,n,o){for(var r,l,s;t=t.__;)if((r=t.__c)&&(t=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((s=(l=r.constructor)&&l.getDerivedStateFromError)&&r.setState(l.getDerivedStateFromError(e)),r.componentDidCatch&&(r.componentDidCatch(e,o||{}),s=1),s&&8&r.__g)return void(r.__g|=2)}catch(a){e=a}}throw sr=0,e}},Qi=0,Au=function(e){return e!=null&&e.constructor===To},lr.prototype.setState=function(e,t){var n=this.__s;n&&n!=this.state||(n=this.__s=kn({},this.state)),typeof e=="function"&&(e=e(kn({},n),this.props)),e&&(kn(n,e),this.__v&&(t&&this.__k.push(t),Ji(this)))},lr.prototype.forceUpdate=function(e){this.__v&&(this.__g|=4,e&&this.__h.push(e),Ji(this))},lr.prototype.render=De,on=[],sr=0,Xi=function(e,t){return e.__v.__b-t.__v.__b},or=Symbol(),es=/(PointerCapture)$|Capture$/i,al=0,sl={},Du=0;var cs='.uplot, .uplot *, .uplot *::before, .uplot *::after {box-sizing: border-box;}.uplot {font-family: system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji";line-height: 1.5;width: min-content;}.u-title {text-align: center;font-size: 18px;font-weight: bold;}.u-wrap {position: relative;user-select: none;}.u-over, .u-under {position: absolute;}.u-under {overflow: hidden;}.uplot canvas {display: block;position: relative;width: 100%;height: 100%;}.u-axis {position: absolute;}.u-legend {font-size: 14px;margin: auto;text-align: center;}.u-inline {display: block;}.u-inline * {display: inline-block;}.u-inline tr {margin-right: 16px;}.u-legend th {font-weight: 600;}.u-legend th > * {vertical-align: middle;display: inline-block;}.u-legend .u-marker {width: 1em;height: 1em;margin-right: 4px;background-clip: padding-box !important;}.u-inline.u-live th::after {content: ":";vertical-align: middle;}.u-inline:not(.u-live) .u-value {display: none;}.u-series > * {padding: 4px;}.u-series th {cursor: pointer;}.u-legend .u-off > * {opacity: 0.3;}.u-select {background: rgba(0,0,0,0.07);position: absolute;pointer-events: none;}.u-cursor-x, .u-cursor-y {position: absolute;left: 0;top: 0;pointer-events: none;will-change: transform;}.u-hz .u-cursor-x, .u-vt .u-cursor-y {height: 100%;border-right: 1px dashed #607D8B;}.u-hz .u-cursor-y, .u-vt .u-cursor-x {width: 100%;border-bottom: 1px dashed #607D8B;}.u-cursor-pt {position: absolute;top: 0;left: 0;border-radius: 50%;border: 0 solid;pointer-events: none;will-change: transform;/*this has to be !important since we set inline "background" shorthand */background-clip: padding-box !important;}.u-axis.u-off, .u-select.u-off, .u-cursor-x.u-off, .u-cursor-y.u-off, .u-cursor-pt.u-off {display: none;}';var bs,pt,us,pl=Object.is,Po=0,_s=[],ur=[],Ve=fe,fs=Ve.__r,ps=Ve.diffed,ds=Ve.__c,ms=Ve.unmount;function fr(e){var t=bs++;Ve.__h&&Ve.__h(pt,t,Po||e),Po=0;var n=pt.__H||(pt.__H={__:[],__h:[]});return n.__[t]||(n.__[t]={})}function le(e){return Po=1,Iu(vs,e)}function Iu(e,t,n){var o,r=fr(2);return r.t=e,r.__c||(r.__=[n?n(t):vs(void 0,t),function(l){var s=(r.__N||r.__)[0],a=r.t(s,l);pl(s,a)||(r.__N=[a,r.__[1]],r.__c.setState({}))}],r.__c=pt,pt.__f||(pt.__f=!0,pt.shouldComponentUpdate=(o=pt.shouldComponentUpdate,function(l,s,a){var u=this.__H;if(!u)return!0;var p=!1,m=this.props!=l;if(u.__.some(function(_){_.__N&&(p=!0,pl(_.__[0],_.__N[0])||(m=!0))}),o){var b=o.call(this,l,s,a);return p?b||m:b}return!p||m}))),r.__}function Ee(e,t){var n=fr(3);!Ve.__s&&ml(n.__H,t)&&(n.__P=!0,n.__=e,n.u=t,pt.__H.__h.push(n))}function Eo(e,t){var n=fr(4);!Ve.__s&&ml(n.__H,t)&&(n.__P=!1,n.__=e,n.u=t,pt.__h.push(n))}function Ft(e){return Po=5,wt(function(){return{current:e}},[])}function wt(e,t){var n=fr(7);return ml(n.__H,t)&&(n.__=e(),n.__H=t),n.__}function ys(e,t){return Po=8,wt(function(){return e},t)}function xs(e){for(var t,n=[],o=function(){try{Co(t)}catch(r){e?Ve.__e(r,{__:(t=t.__P)&&t.__v}):(t.__c=function(){throw r},n.push(t))}};t=ur.shift();)o();ur=n}function Vu(){var e;do for(xs(1);e=_s.shift();){var t=e.__H;if(e.__P&&t)try{t.__h.some(Co),t.__h.some(dl),t.__h=[]}catch(n){t.__h=[],Ve.__e(n,e.__v)}}while(ur.length)}Ve.__k=xs,Ve.__r=function(e){fs&&fs(e);var t=e.__c,n=t.__H;n&&(pt==t?t.__h=[]:(n.__h.some(Co),n.__h.some(dl)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),pt=t,bs=0},Ve.diffed=function(e){ps&&ps(e);var t=e.__c;t&&t.__H&&(t.__H.__h.length&&gs(_s.push(t)),t.__H.__.some(function(n){n.u&&(n.__H=n.u)})),pt=null},Ve.__c=function(e,t){t.some(function(n){try{n.__h.some(Co),n.__h=n.__h.filter(function(o){return!o.__||dl(o)})}catch(o){n.__h=[function(){throw o}]}}),ds&&ds(e,t)},Ve.unmount=function(e){ms&&ms(e);var t,n,o=e.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=e.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,gs(ur.push(r))}else Co(r)}catch(l){t=l}}),o.__H=void 0,t&&Ve.__e(t,o.__v))};var hs=typeof requestAnimationFrame=="function";function Gu(e){var t=function(){clearTimeout(n),hs&&cancelAnimationFrame(o),setTimeout(e)},n=setTimeout(t,35),o=hs&&requestAnimationFrame(t)}function gs(e){e!=1&&us==Ve.requestAnimationFrame||((us=Ve.requestAnimationFrame)||Gu)(Vu)}function Co(e){var t=e.__c;typeof t=="function"&&(e.__c=void 0,t())}function dl(e){e.__c=e.__()}function ml(e,t){return!e||e.length!=t.length||t.some(function(n,o){return!pl(n,e[o])})}function vs(e,t){return typeof t=="function"?t(e):t}var hl=["#1a6fd4","#0d9373","#8b50d4","#a8700a","#cf4aa0","#0c93b5","#6b8a12","#5d6b82"],Uu=["#6fb1ff","#43d0a8","#c09bff","#e0b457","#f78fd0","#55d3f0","#b0d157","#aab6ca"],rn=hl.length,eo=(e,t)=>(t?Uu:hl)[e%hl.length],pr=new Map;function ws(e,t){for(let r of e)pr.has(r)||pr.set(r,pr.size%rn);let n=t.map(r=>pr.get(r)??0),o=new Set(n);return n.map((r,l)=>{if(n.indexOf(r)===l)return r;let s=r;for(;o.has(s)&&o.size<rn;)s=(s+1)%rn;return o.add(s),s})}var Ge=e=>getComputedStyle(document.documentElement).getPropertyValue(`--${e}`);function Ss(e){let{port1:t,port2:n}=new MessageChannel;return t.onmessage=o=>{let{type:r,id:l,isReply:s}=JSON.parse(o.data);s||(t.postMessage(JSON.stringify({type:r,id:l,payload:null,error:null,isReply:!0})),r==="experimental.DataReloaded"&&e())},parent.postMessage("experimental.bootstrap",location.origin,[n]),()=>t.close()}function ks(){let e=parent.document.body.classList.contains("dark-mode");return document.documentElement.classList.toggle("dark",e),e}function Ms(){let[e,t]=le(ks);return Ee(()=>{let n=new MutationObserver(()=>t(ks()));return n.observe(parent.document.body,{attributeFilter:["class"]}),()=>n.disconnect()},[]),e}var gl=new Map,bl=new Set;function Kt(e,t){t?gl.set(e,t):gl.delete(e);for(let n of bl)n()}function Ts(){let[,e]=le(0);Ee(()=>{let n=()=>e(o=>o+1);return bl.add(n),n(),()=>{bl.delete(n)}},[]);let t=[...gl.values()];return{busy:t.includes("busy"),error:t.find(n=>n!=="busy")?.message}}function ln(e,t){let n=new URLSearchParams;for(let[o,r]of Object.entries(t))for(let l of[r??[]].flat())n.append(o,String(l));return`./${e}?${n}`}async function Mn(e,t){let n=await fetch(e,{signal:t}).catch(()=>{throw new Error("TensorBoard does not answer. Is it still running?")});if(n.ok)return n.json();let o=(await n.text()).slice(0,300);throw new Error(`TensorBoard answered ${n.status}: ${o}`)}var Bu=200,_l=new Set;function Cs(){for(let e of _l)e()}function Ro(e,t){let n=Ft(new Map),[o,r]=le(new Map),[l,s]=le(0),a=t.map(([p,m])=>({run:p,address:ln(e,{run:p.name,...m})})),u=JSON.stringify([l,a]);return Ee(()=>{let p=new AbortController,{signal:m}=p,b=()=>s(g=>g+1);for(let g of n.current.keys())a.some(({run:x})=>x.name===g)||n.current.delete(g);async function _(g,x){let k=n.current.get(g.name),C=k?.address===x;if(!(C&&k.stamp===g.stamp&&k.final))for(let M of C?[!0]:[!1,!0]){let S=await Mn(x+(M?"&thorough=1":""),m);if(m.aborted)return;let T=M||!S.coarse;if(n.current.set(g.name,{address:x,stamp:g.stamp,reply:S,final:T}),r(new Map([...n.current].map(([v,O])=>[v,O.reply]))),T)return;await new Promise(v=>setTimeout(v,Bu))}}return Kt(p,"busy"),Promise.all(a.map(({run:g,address:x})=>_(g,x))).then(()=>Kt(p),g=>{m.aborted||(Kt(p,g),_l.add(b))}),()=>{p.abort(),_l.delete(b),Kt(p)}},[u]),o}function to(e,t,n){let o=Ro(e,n?[[t,n]]:[]).get(t.name);return n?o:void 0}function Ps(){let[e,t]=le(),n=wt(()=>{let o={},r;return async()=>{r?.abort(),r=new AbortController;let{signal:l}=r;Kt(o,"busy");try{let s=await Mn(ln("runs",{reload:1}),l);for(;s.loading;s=await Mn(ln("runs",{}),l))t(s);t(s),Kt(o,s.error?new Error(s.error):void 0),Cs()}catch(s){l.aborted||Kt(o,s)}}},[]);return Ee(()=>(n(),Ss(n)),[n]),[e,n]}var dr="p.numerics.",ju=/^-?\d{1,15}$/;function Es(){let e=new URLSearchParams(parent.location.hash.slice(1)),t=l=>e.get(dr+l)??void 0,n=(l="")=>ju.test(l)?Number(l):void 0,[o,r]=(t("zoom")??"").split(":").map(l=>n(l));return{run:t("run"),compare:t("compare")?.split(`
`),step:n(t("step")),restart:n(t("restart")),zoom:o!==void 0&&r!==void 0&&o<=r?[o,r]:void 0,tensor:t("tensor")}}function Ku(e){let t={...e,compare:e.compare?.join(`
`),zoom:e.zoom?.join(":")},n=Object.entries(t).filter(([,l])=>l!==void 0&&l!=="").map(([l,s])=>`${dr}${l}=${encodeURIComponent(String(s))}`),o=new URL(parent.location.href),r=o.hash.slice(1).split("&");o.hash=[...r.filter(l=>!l.startsWith(dr)),...n].join("&"),parent.history.replaceState(parent.history.state,"",o)}function Rs(){let[e,t]=le(Es);return Ee(()=>{let n=setTimeout(()=>Ku(e),100);return()=>clearTimeout(n)},[e]),Ee(()=>{let n=()=>parent.location.hash.includes(dr)&&t(Es());return parent.addEventListener("hashchange",n),()=>parent.removeEventListener("hashchange",n)},[]),[e,ys(n=>t(o=>({...o,...n})),[])]}var Lo=["NaN","+Inf","\u2212Inf"];function Te(e,t=4){if(e==null)return"\u2013";let n=Math.abs(e);return(n!==0&&(n>=1e6||n<.001)?e.toExponential(Math.min(t,3)-1).replace(/\.?0*e\+?/,"e"):String(n>=10**t?Math.round(e):Number(e.toPrecision(t)))).replaceAll("-","\u2212")}var Je=e=>`${e}px`,Ue=e=>e.toLocaleString("en-US"),Tn=(e,t)=>`${Ue(e)} ${t}${e===1?"":"s"}`;function yl(e){return e>0&&e<.001?"<0.1%":e<1&&e>.999?">99.9%":`${Number((100*e).toFixed(1))}%`}var sn=(e,t)=>e===t?`Step ${e}`:`Steps ${e} to ${t}`;function Ao(e,t=!1){return e.map((o,r)=>o&&`${t&&o===1?"":`${Ue(o)} `}${Lo[r]}`).filter(Boolean).join(", ")}function Wt(e){return e.phase??"other"}function it(e,t){let n=e.role==="backflow"?`\u2202 ${e.name}`:e.name;return t?`${n} \xB7 replica ${e.replica}`:n}function an(e){try{let t=new RegExp(e,"i");return{test:n=>t.test(n),valid:!0}}catch{return{test:t=>t.toLowerCase().includes(e.toLowerCase()),valid:!1}}}var Yu=Symbol.for("pv"),qu=0;function f(e,t,n,o,r,l){t||(t={});var s,a,u=t;if("ref"in u&&typeof e!="function")for(a in u={},t)a=="ref"?s=t[a]:u[a]=t[a];var p={type:e,props:u,key:n,ref:s,__k:null,__:null,__b:0,__e:null,__c:null,constructor:Yu,__v:--qu,__i:-1,__u:0};return(r||l)&&(p.__source=r,p.__self=l),fe.vnode&&fe.vnode(p),p}var Ls=e=>Ue(Math.round(e/1e6));function As({loading:e,retry:t}){let{busy:n,error:o}=Ts();return f("div",{class:"activity","aria-busy":n,children:[o&&f("p",{class:"notice error",role:"alert",children:[f("span",{children:o}),f("button",{type:"button",class:"button",onClick:t,children:"Try again"})]}),e&&!o&&f("p",{class:"notice",role:"status",children:[f("span",{children:["Reading the logs",e.total>=1e6&&`: ${Ls(e.done)} of ${Ls(e.total)} MB`]}),e.total?f("progress",{value:e.done,max:e.total}):f("progress",{})]})]})}function mr(e){return f("fieldset",{class:"toggle","aria-label":e.label,children:e.options.map((t,n)=>f("button",{type:"button","aria-pressed":n===e.chosen,onClick:()=>e.onChoose(n),children:t},t))})}function no(e){let{valid:t}=an(e.text);return f("input",{type:"search","aria-label":e.label,placeholder:`${e.label} (regex)`,title:t?void 0:"Not a regular expression, so it is matched as plain text","aria-invalid":!t,spellcheck:!1,value:e.text,onInput:n=>e.onChange(n.currentTarget.value)})}function oo(e){return e.options.length<2?f("span",{class:"subject",children:e.options.at(0)?.[1]}):f("select",{"aria-label":e.label,value:e.chosen,onChange:t=>e.onChoose(t.currentTarget.value),children:e.options.map(([t,n])=>f("option",{value:t,children:n},t))})}var Ds={failed:["M5 .5h6L15.5 5v6L11 15.5H5L.5 11V5z","M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4"],warning:["M8 .3L16 15H0z","M8 6v3.5m0 2.8v.1"],healthy:["M8 .5a7.5 7.5 0 100 15 7.5 7.5 0 000-15z","M4.7 8.3l2.3 2.3 4.3-4.8"]};function Do({status:e}){return f("svg",{class:`icon ${e}`,viewBox:"0 0 16 16",role:"img","aria-label":e,children:[f("path",{d:Ds[e][0]}),f("path",{d:Ds[e][1]})]})}async function Ju(e){try{return await navigator.clipboard.writeText(e),!0}catch{let t=o=>{o.clipboardData?.setData("text/plain",e),o.preventDefault()};addEventListener("copy",t);let n=document.execCommand("copy");return removeEventListener("copy",t),n}}function Oo({label:e,text:t}){let[n,o]=le();async function r(){o(await Ju(t())?"Copied":"Not copied"),setTimeout(()=>o(void 0),1500)}return f("button",{type:"button",class:"button copy",onClick:r,children:[f("span",{style:{visibility:n&&"hidden"},children:e}),f("span",{"aria-live":"polite",children:n})]})}var Zu={"With Keras":`import tb_nan_plugin

model.fit(x, y, callbacks=[tb_nan_plugin.NumericsCallback("logs/run")])`,"In a custom loop":`import tb_nan_plugin

with tb_nan_plugin.Monitor("logs/run", model, optimizer) as monitor:
    @monitor.function  # in place of @tf.function
    def train_step(x, y): ...

    for x, y in data:
        train_step(x, y)`,"For single tensors, like tf.summary.scalar":`from tb_nan_plugin import summary

summary.logits("logits", logits, step)
summary.tensor("loss", loss, step, phase="loss")
summary.gradients("gradients", gradients, clipped, step)`};function Os(){return f("section",{class:"empty",children:[f("h2",{children:"Nothing has been recorded here yet"}),f("p",{children:"This tab says when, where and why a run went NaN. Add one of these to your training script, point it at this log folder, and press TensorBoard's reload button."}),Object.entries(Zu).map(([e,t])=>f("div",{class:"card",children:[f("header",{children:[f("h3",{children:e}),f(Oo,{label:"Copy",text:()=>t})]}),f("pre",{children:t})]},e)),f("p",{children:"Ordinary scalars and histograms are read too, from TensorFlow, Keras or PyTorch."})]})}var Qu={step:void 0,restart:void 0,zoom:void 0,tensor:void 0};function $s({runs:e,shown:t,slots:n,dark:o,go:r}){let[l,s]=le(""),a=Ft(null),{test:u}=an(l),p=e.filter(v=>u(v.name)),m=e.filter(v=>v.status==="failed").length,b=t.map(v=>v.name),[_,...g]=b,x=p.find(v=>v.name===_)??p.at(0);Ee(()=>{a.current?.querySelector("[aria-current=true]")?.scrollIntoView({block:"nearest"})},[_]);function k(v){let O=b.filter(E=>E!==v);g.includes(v)?r({run:v,compare:O,step:void 0,restart:void 0}):v!==_&&r({run:v,...Qu})}function C(v){let O=g.filter(E=>E!==v);r({compare:g.includes(v)?O:[...g,v]})}function M(v){let O={ArrowDown:1,ArrowUp:-1}[v.key];if(!O)return;let E=v.target instanceof HTMLInputElement?"input:enabled":"button",A=[...a.current?.querySelectorAll(E)??[]];A[A.indexOf(v.target)+O]?.focus(),v.preventDefault()}let[S,T]=le();return f("nav",{class:"runs","aria-label":"Runs",children:[f("header",{children:[f("h2",{children:"Runs"}),f("span",{class:"muted",children:m?`${Ue(m)} of ${Ue(e.length)} failed`:`none of ${Ue(e.length)} failed`})]}),f(no,{label:"Filter runs",text:l,onChange:s}),f("ul",{ref:a,onKeyDown:M,children:p.map(v=>{let{name:O}=v,E=b.indexOf(O),A=v===x||O===S?0:-1;return f("li",{class:O===_?"current":"",onFocusIn:()=>T(O),children:[f("button",{type:"button","aria-current":O===_,title:O,tabIndex:A,onClick:()=>k(O),children:[f(Do,{status:v.status}),f(Xu,{name:O}),f("span",{class:`step ${v.status}`,children:v.step})]}),f("input",{type:"checkbox","aria-label":`Overlay ${O}`,title:E?`Overlay on the charts, up to ${rn} runs`:void 0,tabIndex:A,style:E<0?void 0:{"--run":eo(n[E],o)},checked:E>=0,disabled:E===0||E<0&&(!_||b.length>=rn),onChange:()=>C(O)})]},O)})}),!p.length&&f("p",{class:"muted",children:"No run matches."})]})}function Xu({name:e}){let t=e.replace(/\/numerics$/,"");return f("span",{class:"name",children:[f("span",{children:t}),f("span",{class:"muted",children:e.slice(t.length)})]})}function Cn({verdict:{failure:e},tensors:t}){return t.find(n=>n.name===e?.tensor&&n.phase===e.phase&&n.replica===e.replica)}function xl(e,t,n){let{tensors:o,verdict:r}=e,l=Cn(e),s=r.failure?.replica??0,a=new Set(r.warnings.map(k=>k.tensor)),u=k=>8*+(k===l)+4*+a.has(k.name)+2*+(k.role!=="attention"&&k.group!=="batch_gradients")+ +(k.replica===s),p=k=>[...k].sort((C,M)=>u(M)-u(C)),m=k=>{let C=o.filter(k),M=C.filter(S=>S===l||!S.traits.includes("epoch"));return p(M.length?M:C).slice(0,6)},b=(k,C)=>k.find(M=>M.id===C)??p(k).at(0),_=o.filter(k=>k.role==="logits"||k.role==="attention"),g=o.filter(k=>k.phase==="gradient"&&k.role==="total"),x=b(g,t.gradients);return{losses:m(k=>k.phase==="loss"),allLogits:_,logits:b(_,t.logits),allGradients:g,gradients:x,clipped:o.find(k=>k.id===x?.clipped),thresholds:m(k=>k.role==="threshold"&&k.group===x?.group&&k.replica===x.replica),accuracy:m(k=>k.role==="accuracy"),lossScale:m(k=>k.role==="loss_scale"),opened:o.find(k=>k.id===n)}}function hr({allLogits:e,allGradients:t,...n}){return[...new Set(Object.values(n).flatMap(o=>[o??[]].flat().map(r=>r.id)))]}function zs(e,t,n){let o=n!=="value"&&(t.phase==="activation"||t.phase==="input");return e.filter(r=>r.id===t.id).map(r=>{let{first:l,last:s,restart:a,nan:u,posinf:p,neginf:m}=r,b=l.map((C,M)=>u[M]+p[M]+(o?0:m[M])>0),_=l.map((C,M)=>u[M]+p[M]||b[M]?Ao([u[M],p[M],m[M]],!0):""),g=C=>C.map((M,S)=>b[S]&&!M?null:M),[x,k]=n==="norm"?[g(r.norm_low),g(r.norm)]:n==="gap"?[g(r.gap),g(r.gap)]:[r.min,r.max];return{first:l,last:s,restart:a,alone:b,bad:_,high:k,low:x.map((C,M)=>C??k[M])}})}function Ns({low:e,high:t},n){if(t[n]===null)return"";let[o,r]=[Te(e[n]),Te(t[n])];return o===r?r:`${o} to ${r}`}function ro({first:e,last:t},n){let o={bin:-1,away:1/0};for(let r=0;r<e.length;r++){let l=Math.max(e[r]-n,n-t[r],0);l<o.away&&(o={bin:r,away:l})}return o}function ef(e,{x:t},n){let o=[[]];return e.high.forEach((r,l)=>{if((r===null||e.alone[l])&&o.push([]),r===null)return;let s=t((e.first[l]+e.last[l])/2);o[o.length-1].push([s,n(e.low[l]??r),n(r)]),e.alone[l]&&o.push([])}),o.filter(r=>r.length)}function Hs(e,t,n){let{pen:o,height:r,width:l}=e;o.save(),o.strokeStyle=o.fillStyle=t.colour,o.lineJoin="round",o.lineWidth=t.shape?1:1.4;for(let s of t.traces){let a=s.first.length<l/12;for(let u of ef(s,e,n)){let p=u.length===1;if(t.shape==="stems"){o.globalAlpha=.3;for(let[m,,b]of u)o.fillRect(m-.5,b,1,r-b)}else p?(o.globalAlpha=.6,o.fillRect(u[0][0]-.7,u[0][2],1.4,u[0][1]-u[0][2])):tf(o,u,t);if(o.globalAlpha=1,p||a||t.shape==="stems"){o.beginPath();for(let[m,...b]of u)for(let _ of b)o.moveTo(m,_),o.arc(m,_,2.2,0,2*Math.PI);o.fill()}}}o.restore()}function tf(e,t,n){let[o,r,l]=[new Path2D,new Path2D,new Path2D];for(let[s,a,u]of t)o.lineTo(s,a),r.lineTo(s,u),l.lineTo(s,u);for(let[s,a]of[...t].reverse())l.lineTo(s,a);e.globalAlpha=n.shape==="band"?.14:.4,e.fill(l),e.globalAlpha=n.shape==="band"?.65:1,e.setLineDash(n.dash??[]),e.stroke(r),t.some(([,s,a])=>s!==a)&&e.stroke(o)}function wl({x:e},t,n){let o=[];return t.first.forEach((r,l)=>{let[s,a]=[e(r-.5),e(t.last[l]+.5)],u=Math.max(0,n-(a-s))/2,p=o.at(-1);p&&s-u<=p[1]+.5?p[1]=Math.max(p[1],a+u):o.push([s-u,a+u])}),o}function vl({pen:e,x:t,height:n},o,r,l=[]){e.strokeStyle=Ge(r),e.lineWidth=1,e.setLineDash(l),e.beginPath(),e.moveTo(Math.floor(t(o))+.5,0),e.lineTo(Math.floor(t(o))+.5,n),e.stroke(),e.setLineDash([])}function Fs(e,{main:t}){e.pen.fillStyle=Ge("bad-wash");for(let[n,o]of t.trouble?wl(e,t.trouble.failing,2):[])e.pen.fillRect(n,0,o-n,e.height)}function gr(e,{main:t,step:n},{failure:o=!0}={}){let{pen:r,x:l,height:s}=e,{verdict:a,attempts:u}=t.overview,p=(m,b,_)=>{r.fillStyle=Ge(m),r.beginPath();for(let[g,x]of _)r.lineTo(b+g,s+x);r.fill()};for(let[m]of u.slice(1))vl(e,m,"muted",[5,4]);t.trouble?.skipped.first.forEach((m,b)=>{let _=(m+(t.trouble?.skipped.last[b]??m))/2;p("skip",l(_),nf)});for(let m of a.warnings)p("warn-mark",l(m.step),of);a.failure&&o&&vl(e,a.failure.step,"bad"),n!==a.failure?.step&&vl(e,n,"text",[1,2])}var nf=[[0,-4],[4,0],[0,4],[-4,0]],of=[[0,-5],[5,4],[-5,4]];function $o({main:e},{step:t,reach:n}){let{verdict:o,attempts:r}=e.overview,l=[...o.failure?[{step:o.failure.step,text:"First failure"}]:[],...o.warnings.map(u=>({step:u.step,text:"Warning"})),...r.slice(1).map(([u])=>({step:u,text:"Restart"}))].filter(u=>Math.abs(u.step-t)<=n),s=e.trouble?.skipped,a=s&&ro(s,t);return s&&a&&a.away<=n&&l.push({step:s.first[a.bin],text:"Update skipped"}),l}var rf="uplot",lf="u-hz",sf="u-vt",af="u-title",cf="u-wrap",uf="u-under",ff="u-over",pf="u-axis",Rn="u-off",df="u-select",mf="u-cursor-x",hf="u-cursor-y",gf="u-cursor-pt",bf="u-legend",_f="u-live",yf="u-inline",xf="u-series",vf="u-marker",Ws="u-label",wf="u-value",No="width",Ho="height";var Is="bottom",lo="left",kl="right",Wl="#000",Vs=Wl+"0",Sl="mousemove",Gs="mousedown",Ml="mouseup",Us="mouseenter",Bs="mouseleave",js="dblclick",kf="resize",Sf="scroll",Ks="change",vr="dppxchange",Il="--",po=typeof window<"u",Rl=po?document:null,so=po?window:null,Mf=po?navigator:null,pe,br;function Ll(){let e=devicePixelRatio;pe!=e&&(pe=e,br&&Dl(Ks,br,Ll),br=matchMedia(`(min-resolution: ${pe-.001}dppx) and (max-resolution: ${pe+.001}dppx)`),Ln(Ks,br,Ll),so.dispatchEvent(new CustomEvent(vr)))}function dt(e,t){if(t!=null){let n=e.classList;!n.contains(t)&&n.add(t)}}function Al(e,t){let n=e.classList;n.contains(t)&&n.remove(t)}function ve(e,t,n){e.style[t]=n+"px"}function Et(e,t,n,o){let r=Rl.createElement(e);return t!=null&&dt(r,t),n?.insertBefore(r,o),r}function kt(e,t){return Et("div",e,t)}var Ys=new WeakMap;function It(e,t,n,o,r){let l="translate("+t+"px,"+n+"px)",s=Ys.get(e);l!=s&&(e.style.transform=l,Ys.set(e,l),t<0||n<0||t>o||n>r?dt(e,Rn):Al(e,Rn))}var qs=new WeakMap;function Js(e,t,n){let o=t+n,r=qs.get(e);o!=r&&(qs.set(e,o),e.style.background=t,e.style.borderColor=n)}var Zs=new WeakMap;function Qs(e,t,n,o){let r=t+""+n,l=Zs.get(e);r!=l&&(Zs.set(e,r),e.style.height=n+"px",e.style.width=t+"px",e.style.marginLeft=o?-t/2+"px":0,e.style.marginTop=o?-n/2+"px":0)}var Vl={passive:!0},Tf={...Vl,capture:!0};function Ln(e,t,n,o){t.addEventListener(e,n,o?Tf:Vl)}function Dl(e,t,n,o){t.removeEventListener(e,n,Vl)}po&&Ll();function Rt(e,t,n,o){let r;n=n||0,o=o||t.length-1;let l=o<=2147483647;for(;o-n>1;)r=l?n+o>>1:mt((n+o)/2),t[r]<e?n=r:o=r;return e-t[n]<=t[o]-e?n:o}function Ta(e){return(n,o,r)=>{let l=-1,s=-1;for(let a=o;a<=r;a++)if(e(n[a])){l=a;break}for(let a=r;a>=o;a--)if(e(n[a])){s=a;break}return[l,s]}}var Ca=e=>e!=null,Pa=e=>e!=null&&e>0,Sr=Ta(Ca),Cf=Ta(Pa);function Pf(e,t,n,o=0,r=!1){let l=r?Cf:Sr,s=r?Pa:Ca;[t,n]=l(e,t,n);let a=e[t],u=e[t];if(t>-1)if(o==1)a=e[t],u=e[n];else if(o==-1)a=e[n],u=e[t];else for(let p=t;p<=n;p++){let m=e[p];s(m)&&(m<a?a=m:m>u&&(u=m))}return[a??he,u??-he]}function Mr(e,t,n,o){let r=ta(e),l=ta(t);e==t&&(r==-1?(e*=n,t/=n):(e/=n,t*=n));let s=n==10?Yt:Ea,a=r==1?mt:St,u=l==1?St:mt,p=a(s($e(e))),m=u(s($e(t))),b=ao(n,p),_=ao(n,m);return n==10&&(p<0&&(b=ge(b,-p)),m<0&&(_=ge(_,-m))),o||n==2?(e=b*r,t=_*l):(e=Da(e,b),t=Tr(t,_)),[e,t]}function Gl(e,t,n,o){let r=Mr(e,t,n,o);return e==0&&(r[0]=0),t==0&&(r[1]=0),r}var Ul=.1,Xs={mode:3,pad:Ul},Wo={pad:0,soft:null,mode:0},Ef={min:Wo,max:Wo};function wr(e,t,n,o){return Cr(n)?ea(e,t,n):(Wo.pad=n,Wo.soft=o?0:null,Wo.mode=o?3:0,ea(e,t,Ef))}function ce(e,t){return e??t}function Rf(e,t,n){for(t=ce(t,0),n=ce(n,e.length-1);t<=n;){if(e[t]!=null)return!0;t++}return!1}function ea(e,t,n){let o=n.min,r=n.max,l=ce(o.pad,0),s=ce(r.pad,0),a=ce(o.hard,-he),u=ce(r.hard,he),p=ce(o.soft,he),m=ce(r.soft,-he),b=ce(o.mode,0),_=ce(r.mode,0),g=t-e,x=Yt(g),k=nt($e(e),$e(t)),C=Yt(k),M=$e(C-x);(g<1e-24||M>10)&&(g=0,(e==0||t==0)&&(g=1e-24,b==2&&p!=he&&(l=0),_==2&&m!=-he&&(s=0)));let S=g||k||1e3,T=Yt(S),v=ao(10,mt(T)),O=S*(g==0?e==0?.1:1:l),E=ge(Da(e-O,v/10),24),A=e>=p&&(b==1||b==3&&E<=p||b==2&&E>=p)?p:he,W=nt(a,E<A&&e>=A?A:Lt(A,E)),$=S*(g==0?t==0?.1:1:s),F=ge(Tr(t+$,v/10),24),R=t<=m&&(_==1||_==3&&F>=m||_==2&&F<=m)?m:-he,q=Lt(u,F>R&&t<=R?R:nt(R,F));return W==q&&W==0&&(q=100),[W,q]}var Lf=new Intl.NumberFormat(po?Mf.language:"en-US"),Bl=e=>Lf.format(e),ht=Math,xr=ht.PI,$e=ht.abs,mt=ht.floor,Oe=ht.round,St=ht.ceil,Lt=ht.min,nt=ht.max,ao=ht.pow,ta=ht.sign,Yt=ht.log10,Ea=ht.log2,Af=(e,t=1)=>ht.sinh(e)*t,Tl=(e,t=1)=>ht.asinh(e/t),he=1/0;function na(e){return(Yt((e^e>>31)-(e>>31))|0)+1}function Ol(e,t,n){return Lt(nt(e,t),n)}function Ra(e){return typeof e=="function"}function ie(e){return Ra(e)?e:()=>e}var Df=()=>{},La=e=>e,Aa=(e,t)=>t,Of=e=>null,oa=e=>!0,ra=(e,t)=>e==t,$f=/\.\d*?(?=9{6,}|0{6,})/gm,An=e=>{if($a(e)||un.has(e))return e;let t=`${e}`,n=t.match($f);if(n==null)return e;let o=n[0].length-1;if(t.indexOf("e-")!=-1){let[r,l]=t.split("e");return+`${An(r)}e${l}`}return ge(e,o)};function Pn(e,t){return An(ge(An(e/t))*t)}function Tr(e,t){return An(St(An(e/t))*t)}function Da(e,t){return An(mt(An(e/t))*t)}function ge(e,t=0){if($a(e))return e;let n=10**t,o=e*n*(1+Number.EPSILON);return Oe(o)/n}var un=new Map;function Oa(e){return((""+e).split(".")[1]||"").length}function Vo(e,t,n,o){let r=[],l=o.map(Oa);for(let s=t;s<n;s++){let a=$e(s),u=ge(ao(e,s),a);for(let p=0;p<o.length;p++){let m=e==10?+`${o[p]}e${s}`:o[p]*u,b=(s>=0?0:a)+(s>=l[p]?0:l[p]),_=e==10?m:ge(m,b);r.push(_),un.set(_,b)}}return r}var Io={},jl=[],co=[null,null],cn=Array.isArray,$a=Number.isInteger,zf=e=>e===void 0;function la(e){return typeof e=="string"}function Cr(e){let t=!1;if(e!=null){let n=e.constructor;t=n==null||n==Object}return t}function Nf(e){return e!=null&&typeof e=="object"}var Hf=Object.getPrototypeOf(Uint8Array),za="__proto__";function uo(e,t=Cr){let n;if(cn(e)){let o=e.find(r=>r!=null);if(cn(o)||t(o)){n=Array(e.length);for(let r=0;r<e.length;r++)n[r]=uo(e[r],t)}else n=e.slice()}else if(e instanceof Hf)n=e.slice();else if(t(e)){n={};for(let o in e)o!=za&&(n[o]=uo(e[o],t))}else n=e;return n}function Le(e){let t=arguments;for(let n=1;n<t.length;n++){let o=t[n];for(let r in o)r!=za&&(Cr(e[r])?Le(e[r],uo(o[r])):e[r]=uo(o[r]))}return e}var Ff=0,Wf=1,If=2;function Vf(e,t,n){for(let o=0,r,l=-1;o<t.length;o++){let s=t[o];if(s>l){for(r=s-1;r>=0&&e[r]==null;)e[r--]=null;for(r=s+1;r<n&&e[r]==null;)e[l=r++]=null}}}function Gf(e,t){if(jf(e)){let s=e[0].slice();for(let a=1;a<e.length;a++)s.push(...e[a].slice(1));return Kf(s[0])||(s=Bf(s)),s}let n=new Set;for(let s=0;s<e.length;s++){let u=e[s][0],p=u.length;for(let m=0;m<p;m++)n.add(u[m])}let o=[Array.from(n).sort((s,a)=>s-a)],r=o[0].length,l=new Map;for(let s=0;s<r;s++)l.set(o[0][s],s);for(let s=0;s<e.length;s++){let a=e[s],u=a[0];for(let p=1;p<a.length;p++){let m=a[p],b=Array(r).fill(void 0),_=t?t[s][p]:Wf,g=[];for(let x=0;x<m.length;x++){let k=m[x],C=l.get(u[x]);k===null?_!=Ff&&(b[C]=k,_==If&&g.push(C)):b[C]=k}Vf(b,g,r),o.push(b)}}return o}var Uf=typeof queueMicrotask>"u"?e=>Promise.resolve().then(e):queueMicrotask;function Bf(e){let t=e[0],n=t.length,o=Array(n);for(let l=0;l<o.length;l++)o[l]=l;o.sort((l,s)=>t[l]-t[s]);let r=[];for(let l=0;l<e.length;l++){let s=e[l],a=Array(n);for(let u=0;u<n;u++)a[u]=s[o[u]];r.push(a)}return r}function jf(e){let t=e[0][0],n=t.length;for(let o=1;o<e.length;o++){let r=e[o][0];if(r.length!=n)return!1;if(r!=t){for(let l=0;l<n;l++)if(r[l]!=t[l])return!1}}return!0}function Kf(e,t=100){let n=e.length;if(n<=1)return!0;let o=0,r=n-1;for(;o<=r&&e[o]==null;)o++;for(;r>=o&&e[r]==null;)r--;if(r<=o)return!0;let l=nt(1,mt((r-o+1)/t));for(let s=e[o],a=o+l;a<=r;a+=l){let u=e[a];if(u!=null){if(u<=s)return!1;s=u}}return!0}var Na=["January","February","March","April","May","June","July","August","September","October","November","December"],Ha=["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"];function Fa(e){return e.slice(0,3)}var Yf=Ha.map(Fa),qf=Na.map(Fa),Jf={MMMM:Na,MMM:qf,WWWW:Ha,WWW:Yf};function zo(e){return(e<10?"0":"")+e}function Zf(e){return(e<10?"00":e<100?"0":"")+e}var Qf={YYYY:e=>e.getFullYear(),YY:e=>(e.getFullYear()+"").slice(2),MMMM:(e,t)=>t.MMMM[e.getMonth()],MMM:(e,t)=>t.MMM[e.getMonth()],MM:e=>zo(e.getMonth()+1),M:e=>e.getMonth()+1,DD:e=>zo(e.getDate()),D:e=>e.getDate(),WWWW:(e,t)=>t.WWWW[e.getDay()],WWW:(e,t)=>t.WWW[e.getDay()],HH:e=>zo(e.getHours()),H:e=>e.getHours(),h:e=>{let t=e.getHours();return t==0?12:t>12?t-12:t},AA:e=>e.getHours()>=12?"PM":"AM",aa:e=>e.getHours()>=12?"pm":"am",a:e=>e.getHours()>=12?"p":"a",mm:e=>zo(e.getMinutes()),m:e=>e.getMinutes(),ss:e=>zo(e.getSeconds()),s:e=>e.getSeconds(),fff:e=>Zf(e.getMilliseconds())};function Kl(e,t){t=t||Jf;let n=[],o=/\{([a-z]+)\}|[^{]+/gi,r;for(;r=o.exec(e);)n.push(r[0][0]=="{"?Qf[r[1]]:r[0]);return l=>{let s="";for(let a=0;a<n.length;a++)s+=typeof n[a]=="string"?n[a]:n[a](l,t);return s}}var Xf=new Intl.DateTimeFormat().resolvedOptions().timeZone;function ep(e,t){let n;return t=="UTC"||t=="Etc/UTC"?n=new Date(+e+e.getTimezoneOffset()*6e4):t==Xf?n=e:(n=new Date(e.toLocaleString("en-US",{timeZone:t})),n.setMilliseconds(e.getMilliseconds())),n}var Wa=e=>e%1==0,kr=[1,2,2.5,5],tp=Vo(10,-32,0,kr),Ia=Vo(10,0,32,kr),np=Ia.filter(Wa),En=tp.concat(Ia),Yl=`
`,Va="{YYYY}",ia=Yl+Va,Ga="{M}/{D}",Fo=Yl+Ga,_r=Fo+"/{YY}",Ua="{aa}",op="{h}:{mm}",io=op+Ua,sa=Yl+io,aa=":{ss}",de=null;function Ba(e){let t=e*1e3,n=t*60,o=n*60,r=o*24,l=r*30,s=r*365,u=(e==1?Vo(10,0,3,kr).filter(Wa):Vo(10,-3,0,kr)).concat([t,t*5,t*10,t*15,t*30,n,n*5,n*10,n*15,n*30,o,o*2,o*3,o*4,o*6,o*8,o*12,r,r*2,r*3,r*4,r*5,r*6,r*7,r*8,r*9,r*10,r*15,l,l*2,l*3,l*4,l*6,s,s*2,s*5,s*10,s*25,s*50,s*100]),p=[[s,Va,de,de,de,de,de,de,1],[r*28,"{MMM}",ia,de,de,de,de,de,1],[r,Ga,ia,de,de,de,de,de,1],[o,"{h}"+Ua,_r,de,Fo,de,de,de,1],[n,io,_r,de,Fo,de,de,de,1],[t,aa,_r+" "+io,de,Fo+" "+io,de,sa,de,1],[e,aa+".{fff}",_r+" "+io,de,Fo+" "+io,de,sa,de,1]];function m(b){return(_,g,x,k,C,M)=>{let S=[],T=C>=s,v=C>=l&&C<s,O=b(x),E=ge(O*e,3),A=Cl(O.getFullYear(),T?0:O.getMonth(),v||T?1:O.getDate()),W=ge(A*e,3);if(v||T){let $=v?C/l:0,F=T?C/s:0,R=E==W?E:ge(Cl(A.getFullYear()+F,A.getMonth()+$,1)*e,3),q=new Date(Oe(R/e)),z=q.getFullYear(),J=q.getMonth();for(let K=0;R<=k;K++){let ne=Cl(z+F*K,J+$*K,1),B=ne-b(ge(ne*e,3));R=ge((+ne+B)*e,3),R<=k&&S.push(R)}}else{let $=C>=r?r:C,F=mt(x)-mt(E),R=W+F+Tr(E-W,$);S.push(R);let q=b(R),z=q.getHours()+q.getMinutes()/n+q.getSeconds()/o,J=C/o,K=_.axes[g]._space,ne=M/K;for(;R=ge(R+C,e==1?0:3),!(R>k);)if(J>1){let B=mt(ge(z+J,6))%24,Y=b(R).getHours()-B;Y>1&&(Y=-1),R-=Y*o,z=(z+J)%24;let te=S[S.length-1];ge((R-te)/C,3)*ne>=.7&&S.push(R)}else S.push(R)}return S}}return[u,p,m]}var[rp,lp,ip]=Ba(1),[sp,ap,cp]=Ba(.001);Vo(2,-53,53,[1]);function ca(e,t){return e.map(n=>n.map((o,r)=>r==0||r==8||o==null?o:t(r==1||n[8]==0?o:n[1]+o)))}function ua(e,t){return(n,o,r,l,s)=>{let a=t.find(x=>s>=x[0])||t[t.length-1],u,p,m,b,_,g;return o.map(x=>{let k=e(x),C=k.getFullYear(),M=k.getMonth(),S=k.getDate(),T=k.getHours(),v=k.getMinutes(),O=k.getSeconds(),E=C!=u&&a[2]||M!=p&&a[3]||S!=m&&a[4]||T!=b&&a[5]||v!=_&&a[6]||O!=g&&a[7]||a[1];return u=C,p=M,m=S,b=T,_=v,g=O,E(k)})}}function up(e,t){let n=Kl(t);return(o,r,l,s,a)=>r.map(u=>n(e(u)))}function Cl(e,t,n){return new Date(e,t,n)}function fa(e,t){return t(e)}var fp="{YYYY}-{MM}-{DD} {h}:{mm}{aa}";function pa(e,t){return(n,o,r,l)=>l==null?Il:t(e(o))}function pp(e,t){let n=e.series[t];return n.width?n.stroke(e,t):n.points.width?n.points.stroke(e,t):null}function dp(e,t){return e.series[t].fill(e,t)}var mp={show:!0,live:!0,isolate:!1,mount:Df,markers:{show:!0,width:2,stroke:pp,fill:dp,dash:"solid"},idx:null,idxs:null,values:[]};function hp(e,t){let n=e.cursor.points,o=kt(),r=n.size(e,t);ve(o,No,r),ve(o,Ho,r);let l=r/-2;ve(o,"marginLeft",l),ve(o,"marginTop",l);let s=n.width(e,t,r);return s&&ve(o,"borderWidth",s),o}function gp(e,t){let n=e.series[t].points;return n._fill||n._stroke}function bp(e,t){let n=e.series[t].points;return n._stroke||n._fill}function _p(e,t){return e.series[t].points.size}var Pl=[0,0];function yp(e,t,n){return Pl[0]=t,Pl[1]=n,Pl}function yr(e,t,n,o=!0){return r=>{r.button==0&&(!o||r.target==t)&&n(r)}}function El(e,t,n,o=!0){return r=>{(!o||r.target==t)&&n(r)}}var xp={show:!0,x:!0,y:!0,lock:!1,move:yp,points:{one:!1,show:hp,size:_p,width:0,stroke:bp,fill:gp},bind:{mousedown:yr,mouseup:yr,click:yr,dblclick:yr,mousemove:El,mouseleave:El,mouseenter:El},drag:{setScale:!0,x:!0,y:!1,dist:0,uni:null,click:(e,t)=>{t.stopPropagation(),t.stopImmediatePropagation()},_x:!1,_y:!1},focus:{dist:(e,t,n,o,r)=>o-r,prox:-1,bias:0},hover:{skip:[void 0],prox:null,bias:0},left:-10,top:-10,idx:null,dataIdx:null,idxs:null,event:null},ja={show:!0,stroke:"rgba(0,0,0,0.07)",width:2},ql=Le({},ja,{filter:Aa}),Ka=Le({},ql,{size:10}),Ya=Le({},ja,{show:!1}),Jl='12px system-ui, -apple-system, "Segoe UI", Roboto, "Helvetica Neue", Arial, "Noto Sans", sans-serif, "Apple Color Emoji", "Segoe UI Emoji", "Segoe UI Symbol", "Noto Color Emoji"',qa="bold "+Jl,Ja=1.5,da={show:!0,scale:"x",stroke:Wl,space:50,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:qa,side:2,grid:ql,ticks:Ka,border:Ya,font:Jl,lineGap:Ja,rotate:0},vp="Value",wp="Time",ma={show:!0,scale:"x",auto:!1,sorted:1,min:he,max:-he,idxs:[]};function kp(e,t,n,o,r){return t.map(l=>l==null?"":Bl(l))}function Sp(e,t,n,o,r,l,s){let a=[],u=un.get(r)||0;n=s?n:ge(Tr(n,r),u);for(let p=n;p<=o;p=ge(p+r,u))a.push(Object.is(p,-0)?0:p);return a}function $l(e,t,n,o,r,l,s){let a=[],u=e.scales[e.axes[t].scale].log,p=u==10?Yt:Ea,m=mt(p(n));r=ao(u,m),u==10&&(r=En[Rt(r,En)]);let b=n,_=r*u;u==10&&(_=En[Rt(_,En)]);do a.push(b),b=b+r,u==10&&!un.has(b)&&(b=ge(b,un.get(r))),b>=_&&(r=b,_=r*u,u==10&&(_=En[Rt(_,En)]));while(b<=o);return a}function Mp(e,t,n,o,r,l,s){let u=e.scales[e.axes[t].scale].asinh,p=o>u?$l(e,t,nt(u,n),o,r):[u],m=o>=0&&n<=0?[0]:[];return(n<-u?$l(e,t,nt(u,-o),-n,r):[u]).reverse().map(_=>-_).concat(m,p)}var Za=/./,Tp=/[12357]/,Cp=/[125]/,ha=/1/,zl=(e,t,n,o)=>e.map((r,l)=>t==4&&r==0||l%o==0&&n.test(r.toExponential()[r<0?1:0])?r:null);function Pp(e,t,n,o,r){let l=e.axes[n],s=l.scale,a=e.scales[s],u=e.valToPos,p=l._space,m=u(10,s),b=u(9,s)-m>=p?Za:u(7,s)-m>=p?Tp:u(5,s)-m>=p?Cp:ha;if(b==ha){let _=$e(u(1,s)-m);if(_<p)return zl(t.slice().reverse(),a.distr,b,St(p/_)).reverse()}return zl(t,a.distr,b,1)}function Ep(e,t,n,o,r){let l=e.axes[n],s=l.scale,a=l._space,u=e.valToPos,p=$e(u(1,s)-u(2,s));return p<a?zl(t.slice().reverse(),3,Za,St(a/p)).reverse():t}function Rp(e,t,n,o){return o==null?Il:t==null?"":Bl(t)}var ga={show:!0,scale:"y",stroke:Wl,space:30,gap:5,alignTo:1,size:50,labelGap:0,labelSize:30,labelFont:qa,side:3,grid:ql,ticks:Ka,border:Ya,font:Jl,lineGap:Ja,rotate:0};function Lp(e,t){let n=3+(e||1)*2;return ge(n*t,3)}function Ap(e,t){let{scale:n,idxs:o}=e.series[0],r=e._data[0],l=e.valToPos(r[o[0]],n,!0),s=e.valToPos(r[o[1]],n,!0),a=$e(s-l),u=e.series[t],p=a/(u.points.space*pe);return o[1]-o[0]<=p}var ba={scale:null,auto:!0,sorted:0,min:he,max:-he},Qa=(e,t,n,o,r)=>r,_a={show:!0,auto:!0,sorted:0,gaps:Qa,alpha:1,facets:[Le({},ba,{scale:"x"}),Le({},ba,{scale:"y"})]},ya={scale:"y",auto:!0,sorted:0,show:!0,spanGaps:!1,gaps:Qa,alpha:1,points:{show:Ap,filter:null},values:null,min:he,max:-he,idxs:[],path:null,clip:null};function Dp(e,t,n,o,r){return n/10}var Xa={time:!0,auto:!0,distr:1,log:10,asinh:1,min:null,max:null,dir:1,ori:0},Op=Le({},Xa,{time:!1,ori:1}),xa={};function ec(e,t){let n=xa[e];return n||(n={key:e,plots:[],sub(o){n.plots.push(o)},unsub(o){n.plots=n.plots.filter(r=>r!=o)},pub(o,r,l,s,a,u,p){for(let m=0;m<n.plots.length;m++)n.plots[m]!=r&&n.plots[m].pub(o,r,l,s,a,u,p)}},e!=null&&(xa[e]=n)),n}var fo=1,Nl=2;function Dn(e,t,n){let o=e.mode,r=e.series[t],l=o==2?e._data[t]:e._data,s=e.scales,a=e.bbox,u=l[0],p=o==2?l[1]:l[t],m=o==2?s[r.facets[0].scale]:s[e.series[0].scale],b=o==2?s[r.facets[1].scale]:s[r.scale],_=a.left,g=a.top,x=a.width,k=a.height,C=e.valToPosH,M=e.valToPosV;return m.ori==0?n(r,u,p,m,b,C,M,_,g,x,k,Er,mo,Lr,nc,rc):n(r,u,p,m,b,M,C,g,_,k,x,Rr,ho,Xl,oc,lc)}function Zl(e,t){let n=0,o=0,r=ce(e.bands,jl);for(let l=0;l<r.length;l++){let s=r[l];s.series[0]==t?n=s.dir:s.series[1]==t&&(s.dir==1?o|=1:o|=2)}return[n,o==1?-1:o==2?1:o==3?2:0]}function $p(e,t,n,o,r){let l=e.mode,s=e.series[t],a=l==2?s.facets[1].scale:s.scale,u=e.scales[a];return r==-1?u.min:r==1?u.max:u.distr==3?u.dir==1?u.min:u.max:0}function qt(e,t,n,o,r,l){return Dn(e,t,(s,a,u,p,m,b,_,g,x,k,C)=>{let M=s.pxRound,S=p.dir*(p.ori==0?1:-1),T=p.ori==0?mo:ho,v,O;S==1?(v=n,O=o):(v=o,O=n);let E=M(b(a[v],p,k,g)),A=M(_(u[v],m,C,x)),W=M(b(a[O],p,k,g)),$=M(_(l==1?m.max:m.min,m,C,x)),F=new Path2D(r);return T(F,W,$),T(F,E,$),T(F,E,A),F})}function Pr(e,t,n,o,r,l){let s=null;if(e.length>0){s=new Path2D;let a=t==0?Lr:Xl,u=n;for(let b=0;b<e.length;b++){let _=e[b];if(_[1]>_[0]){let g=_[0]-u;g>0&&a(s,u,o,g,o+l),u=_[1]}}let p=n+r-u,m=10;p>0&&a(s,u,o-m/2,p,o+l+m)}return s}function zp(e,t,n){let o=e[e.length-1];o&&o[0]==t?o[1]=n:e.push([t,n])}function Ql(e,t,n,o,r,l,s){let a=[],u=e.length;for(let p=r==1?n:o;p>=n&&p<=o;p+=r)if(t[p]===null){let b=p,_=p;if(r==1)for(;++p<=o&&t[p]===null;)_=p;else for(;--p>=n&&t[p]===null;)_=p;let g=l(e[b]),x=_==b?g:l(e[_]),k=b-r;g=s<=0&&k>=0&&k<u?l(e[k]):g;let M=_+r;x=s>=0&&M>=0&&M<u?l(e[M]):x,x>=g&&a.push([g,x])}return a}function va(e){return e==0?La:e==1?Oe:t=>Pn(t,e)}function tc(e){let t=e==0?Er:Rr,n=e==0?(r,l,s,a,u,p)=>{r.arcTo(l,s,a,u,p)}:(r,l,s,a,u,p)=>{r.arcTo(s,l,u,a,p)},o=e==0?(r,l,s,a,u)=>{r.rect(l,s,a,u)}:(r,l,s,a,u)=>{r.rect(s,l,u,a)};return(r,l,s,a,u,p=0,m=0)=>{p==0&&m==0?o(r,l,s,a,u):(p=Lt(p,a/2,u/2),m=Lt(m,a/2,u/2),t(r,l+p,s),n(r,l+a,s,l+a,s+u,p),n(r,l+a,s+u,l,s+u,m),n(r,l,s+u,l,s,m),n(r,l,s,l+a,s,p),r.closePath())}}var Er=(e,t,n)=>{e.moveTo(t,n)},Rr=(e,t,n)=>{e.moveTo(n,t)},mo=(e,t,n)=>{e.lineTo(t,n)},ho=(e,t,n)=>{e.lineTo(n,t)},Lr=tc(0),Xl=tc(1),nc=(e,t,n,o,r,l)=>{e.arc(t,n,o,r,l)},oc=(e,t,n,o,r,l)=>{e.arc(n,t,o,r,l)},rc=(e,t,n,o,r,l,s)=>{e.bezierCurveTo(t,n,o,r,l,s)},lc=(e,t,n,o,r,l,s)=>{e.bezierCurveTo(n,t,r,o,s,l)};function ic(e){return(t,n,o,r,l)=>Dn(t,n,(s,a,u,p,m,b,_,g,x,k,C)=>{let{pxRound:M,points:S}=s,T,v;p.ori==0?(T=Er,v=nc):(T=Rr,v=oc);let O=ge(S.width*pe,3),E=(S.size-S.width)/2*pe,A=ge(E*2,3),W=new Path2D,$=new Path2D,{left:F,top:R,width:q,height:z}=t.bbox;Lr($,F-A,R-A,q+A*2,z+A*2);let J=K=>{if(u[K]!=null){let ne=M(b(a[K],p,k,g)),B=M(_(u[K],m,C,x));T(W,ne+E,B),v(W,ne,B,E,0,xr*2)}};if(l)l.forEach(J);else for(let K=o;K<=r;K++)J(K);return{stroke:O>0?W:null,fill:W,clip:$,flags:fo|Nl}})}function sc(e){return(t,n,o,r,l,s)=>{o!=r&&(l!=o&&s!=o&&e(t,n,o),l!=r&&s!=r&&e(t,n,r),e(t,n,s))}}var Np=sc(mo),Hp=sc(ho);function ac(e){let t=ce(e?.alignGaps,0);return(n,o,r,l)=>Dn(n,o,(s,a,u,p,m,b,_,g,x,k,C)=>{[r,l]=Sr(u,r,l);let M=s.pxRound,S=z=>M(b(z,p,k,g)),T=z=>M(_(z,m,C,x)),v,O;p.ori==0?(v=mo,O=Np):(v=ho,O=Hp);let E=p.dir*(p.ori==0?1:-1),A={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:fo},W=A.stroke,$=!1;if(l-r>=k*4){let z=U=>n.posToVal(U,p.key,!0),J=null,K=null,ne,B,je,G=S(a[E==1?r:l]),Y=S(a[r]),te=S(a[l]),Z=z(E==1?Y+1:te-1);for(let U=E==1?r:l;U>=r&&U<=l;U+=E){let Se=a[U],se=(E==1?Se<Z:Se>Z)?G:S(Se),oe=u[U];se==G?oe!=null?(B=oe,J==null?(v(W,se,T(B)),ne=J=K=B):B<J?J=B:B>K&&(K=B)):oe===null&&($=!0):(J!=null&&O(W,G,T(J),T(K),T(ne),T(B)),oe!=null?(B=oe,v(W,se,T(B)),J=K=ne=B):(J=K=null,oe===null&&($=!0)),G=se,Z=z(G+E))}J!=null&&J!=K&&je!=G&&O(W,G,T(J),T(K),T(ne),T(B))}else for(let z=E==1?r:l;z>=r&&z<=l;z+=E){let J=u[z];J===null?$=!0:J!=null&&v(W,S(a[z]),T(J))}let[R,q]=Zl(n,o);if(s.fill!=null||R!=0){let z=A.fill=new Path2D(W),J=s.fillTo(n,o,s.min,s.max,R),K=T(J),ne=S(a[r]),B=S(a[l]);E==-1&&([B,ne]=[ne,B]),v(z,B,K),v(z,ne,K)}if(!s.spanGaps){let z=[];$&&z.push(...Ql(a,u,r,l,E,S,t)),A.gaps=z=s.gaps(n,o,r,l,z),A.clip=Pr(z,p.ori,g,x,k,C)}return q!=0&&(A.band=q==2?[qt(n,o,r,l,W,-1),qt(n,o,r,l,W,1)]:qt(n,o,r,l,W,q)),A})}function Fp(e){let t=ce(e.align,1),n=ce(e.ascDesc,!1),o=ce(e.alignGaps,0),r=ce(e.extend,!1);return(l,s,a,u)=>Dn(l,s,(p,m,b,_,g,x,k,C,M,S,T)=>{[a,u]=Sr(b,a,u);let v=p.pxRound,{left:O,width:E}=l.bbox,A=Y=>v(x(Y,_,S,C)),W=Y=>v(k(Y,g,T,M)),$=_.ori==0?mo:ho,F={stroke:new Path2D,fill:null,clip:null,band:null,gaps:null,flags:fo},R=F.stroke,q=_.dir*(_.ori==0?1:-1),z=W(b[q==1?a:u]),J=A(m[q==1?a:u]),K=J,ne=J;r&&t==-1&&(ne=O,$(R,ne,z)),$(R,J,z);for(let Y=q==1?a:u;Y>=a&&Y<=u;Y+=q){let te=b[Y];if(te==null)continue;let Z=A(m[Y]),U=W(te);t==1?$(R,Z,z):$(R,K,U),$(R,Z,U),z=U,K=Z}let B=K;r&&t==1&&(B=O+E,$(R,B,z));let[je,G]=Zl(l,s);if(p.fill!=null||je!=0){let Y=F.fill=new Path2D(R),te=p.fillTo(l,s,p.min,p.max,je),Z=W(te);$(Y,B,Z),$(Y,ne,Z)}if(!p.spanGaps){let Y=[];Y.push(...Ql(m,b,a,u,q,A,o));let te=p.width*pe/2,Z=n||t==1?te:-te,U=n||t==-1?-te:te;Y.forEach(Se=>{Se[0]+=Z,Se[1]+=U}),F.gaps=Y=p.gaps(l,s,a,u,Y),F.clip=Pr(Y,_.ori,C,M,S,T)}return G!=0&&(F.band=G==2?[qt(l,s,a,u,R,-1),qt(l,s,a,u,R,1)]:qt(l,s,a,u,R,G)),F})}function wa(e,t,n,o,r,l,s=he){if(e.length>1){let a=null;for(let u=0,p=1/0;u<e.length;u++)if(t[u]!==void 0){if(a!=null){let m=$e(e[u]-e[a]);m<p&&(p=m,s=$e(n(e[u],o,r,l)-n(e[a],o,r,l)))}a=u}}return s}function Wp(e){e=e||Io;let t=ce(e.size,[.6,he,1]),n=e.align||0,o=e.gap||0,r=e.radius;r=r==null?[0,0]:typeof r=="number"?[r,0]:r;let l=ie(r),s=1-t[0],a=ce(t[1],he),u=ce(t[2],1),p=ce(e.disp,Io),m=ce(e.each,g=>{}),{fill:b,stroke:_}=p;return(g,x,k,C)=>Dn(g,x,(M,S,T,v,O,E,A,W,$,F,R)=>{let q=M.pxRound,z=n,J=o*pe,K=a*pe,ne=u*pe,B,je;v.ori==0?[B,je]=l(g,x):[je,B]=l(g,x);let G=v.dir*(v.ori==0?1:-1),Y=v.ori==0?Lr:Xl,te=v.ori==0?m:(I,be,Ae,Hn,mn,Dt,hn)=>{m(I,be,Ae,mn,Hn,hn,Dt)},Z=ce(g.bands,jl).find(I=>I.series[0]==x),U=Z!=null?Z.dir:0,Se=M.fillTo(g,x,M.min,M.max,U),we=q(A(Se,O,R,$)),se,oe,Ze,st=F,Me=q(M.width*pe),At=!1,Ut=null,gt=null,Zt=null,$n=null;b!=null&&(Me==0||_!=null)&&(At=!0,Ut=b.values(g,x,k,C),gt=new Map,new Set(Ut).forEach(I=>{I!=null&&gt.set(I,new Path2D)}),Me>0&&(Zt=_.values(g,x,k,C),$n=new Map,new Set(Zt).forEach(I=>{I!=null&&$n.set(I,new Path2D)})));let{x0:zn,size:_o}=p;if(zn!=null&&_o!=null){z=1,S=zn.values(g,x,k,C),zn.unit==2&&(S=S.map(Ae=>g.posToVal(W+Ae*F,v.key,!0)));let I=_o.values(g,x,k,C);_o.unit==2?oe=I[0]*F:oe=E(I[0],v,F,W)-E(0,v,F,W),st=wa(S,T,E,v,F,W,st),Ze=st-oe+J}else st=wa(S,T,E,v,F,W,st),Ze=st*s+J,oe=st-Ze;Ze<1&&(Ze=0),Me>=oe/2&&(Me=0),Ze<5&&(q=La);let jo=Ze>0,pn=st-Ze-(jo?Me:0);oe=q(Ol(pn,ne,K)),se=(z==0?oe/2:z==G?0:oe)-z*G*((z==0?J/2:0)+(jo?Me/2:0));let Qe={stroke:null,fill:null,clip:null,band:null,gaps:null,flags:0},Nn=At?null:new Path2D,Bt=null;if(Z!=null)Bt=g.data[Z.series[1]];else{let{y0:I,y1:be}=p;I!=null&&be!=null&&(T=be.values(g,x,k,C),Bt=I.values(g,x,k,C))}let dn=B*oe,ee=je*oe;for(let I=G==1?k:C;I>=k&&I<=C;I+=G){let be=T[I];if(be==null)continue;if(Bt!=null){let rt=Bt[I]??0;if(be-rt==0)continue;we=A(rt,O,R,$)}let Ae=v.distr!=2||p!=null?S[I]:I,Hn=E(Ae,v,F,W),mn=A(ce(be,Se),O,R,$),Dt=q(Hn-se),hn=q(nt(mn,we)),at=q(Lt(mn,we)),bt=hn-at;if(be!=null){let rt=be<0?ee:dn,Mt=be<0?dn:ee;At?(Me>0&&Zt[I]!=null&&Y($n.get(Zt[I]),Dt,at+mt(Me/2),oe,nt(0,bt-Me),rt,Mt),Ut[I]!=null&&Y(gt.get(Ut[I]),Dt,at+mt(Me/2),oe,nt(0,bt-Me),rt,Mt)):Y(Nn,Dt,at+mt(Me/2),oe,nt(0,bt-Me),rt,Mt),te(g,x,I,Dt-Me/2,at,oe+Me,bt)}}return Me>0?Qe.stroke=At?$n:Nn:At||(Qe._fill=M.width==0?M._fill:M._stroke??M._fill,Qe.width=0),Qe.fill=At?gt:Nn,Qe})}function Ip(e,t){let n=ce(t?.alignGaps,0);return(o,r,l,s)=>Dn(o,r,(a,u,p,m,b,_,g,x,k,C,M)=>{[l,s]=Sr(p,l,s);let S=a.pxRound,T=B=>S(_(B,m,C,x)),v=B=>S(g(B,b,M,k)),O,E,A;m.ori==0?(O=Er,A=mo,E=rc):(O=Rr,A=ho,E=lc);let W=m.dir*(m.ori==0?1:-1),$=T(u[W==1?l:s]),F=$,R=[],q=[];for(let B=W==1?l:s;B>=l&&B<=s;B+=W)if(p[B]!=null){let G=u[B],Y=T(G);R.push(F=Y),q.push(v(p[B]))}let z={stroke:e(R,q,O,A,E,S),fill:null,clip:null,band:null,gaps:null,flags:fo},J=z.stroke,[K,ne]=Zl(o,r);if(a.fill!=null||K!=0){let B=z.fill=new Path2D(J),je=a.fillTo(o,r,a.min,a.max,K),G=v(je);A(B,F,G),A(B,$,G)}if(!a.spanGaps){let B=[];B.push(...Ql(u,p,l,s,W,T,n)),z.gaps=B=a.gaps(o,r,l,s,B),z.clip=Pr(B,m.ori,x,k,C,M)}return ne!=0&&(z.band=ne==2?[qt(o,r,l,s,J,-1),qt(o,r,l,s,J,1)]:qt(o,r,l,s,J,ne)),z})}function Vp(e){return Ip(Gp,e)}function Gp(e,t,n,o,r,l){let s=e.length;if(s<2)return null;let a=new Path2D;if(n(a,e[0],t[0]),s==2)o(a,e[1],t[1]);else{let u=Array(s),p=Array(s-1),m=Array(s-1),b=Array(s-1);for(let _=0;_<s-1;_++)m[_]=t[_+1]-t[_],b[_]=e[_+1]-e[_],p[_]=m[_]/b[_];u[0]=p[0];for(let _=1;_<s-1;_++)p[_]===0||p[_-1]===0||p[_-1]>0!=p[_]>0?u[_]=0:(u[_]=3*(b[_-1]+b[_])/((2*b[_]+b[_-1])/p[_-1]+(b[_]+2*b[_-1])/p[_]),isFinite(u[_])||(u[_]=0));u[s-1]=p[s-2];for(let _=0;_<s-1;_++)r(a,e[_]+b[_]/3,t[_]+u[_]*b[_]/3,e[_+1]-b[_]/3,t[_+1]-u[_+1]*b[_]/3,e[_+1],t[_+1])}return a}var Hl=new Set;function ka(){for(let e of Hl)e.syncRect(!0)}po&&(Ln(kf,so,ka),Ln(Sf,so,ka,!0),Ln(vr,so,()=>{Be.pxRatio=pe}));var Up=ac(),Bp=ic();function Sa(e,t,n,o){return(o?[e[0],e[1]].concat(e.slice(2)):[e[0]].concat(e.slice(1))).map((l,s)=>Fl(l,s,t,n))}function jp(e,t){return e.map((n,o)=>o==0?{}:Le({},t,n))}function Fl(e,t,n,o){return Le({},t==0?n:o,e)}function cc(e,t,n){return t==null?co:[t,n]}var Kp=cc;function Yp(e,t,n){return t==null?co:wr(t,n,Ul,!0)}function uc(e,t,n,o){return t==null?co:Mr(t,n,e.scales[o].log,!1)}var qp=uc;function fc(e,t,n,o){return t==null?co:Gl(t,n,e.scales[o].log,!1)}var Jp=fc;function Zp(e,t,n,o,r){let l=nt(na(e),na(t)),s=t-e,a=Rt(r/o*s,n);do{let u=n[a],p=o*u/s;if(p>=r&&l+(u<5?un.get(u):0)<=17)return[u,p]}while(++a<n.length);return[0,0]}function Ma(e){let t,n;return e=e.replace(/(\d+)px/,(o,r)=>(t=Oe((n=+r)*pe))+"px"),[e,t,n]}function Qp(e){e.show&&[e.font,e.labelFont].forEach(t=>{let n=ge(t[2]*pe,1);t[0]=t[0].replace(/[0-9.]+px/,n+"px"),t[1]=n})}function Be(e,t,n){let o={mode:ce(e.mode,1)},r=o.mode;function l(i,c,d,h){let y=c.valToPct(i);return h+d*(c.dir==-1?1-y:y)}function s(i,c,d,h){let y=c.valToPct(i);return h+d*(c.dir==-1?y:1-y)}function a(i,c,d,h){return c.ori==0?l(i,c,d,h):s(i,c,d,h)}o.valToPosH=l,o.valToPosV=s;let u=!1;o.status=0;let p=o.root=kt(rf);if(e.id!=null&&(p.id=e.id),dt(p,e.class),e.title){let i=kt(af,p);i.textContent=e.title}let m=Et("canvas"),b=o.ctx=m.getContext("2d"),_=kt(cf,p);Ln("click",_,i=>{i.target===x&&(_e!=qn||ke!=Jn)&&Ye.click(o,i)},!0);let g=o.under=kt(uf,_);_.appendChild(m);let x=o.over=kt(ff,_);e=uo(e);let k=+ce(e.pxAlign,1),C=va(k);(e.plugins||[]).forEach(i=>{i.opts&&(e=i.opts(o,e)||e)});let M=e.ms||.001,S=o.series=r==1?Sa(e.series||[],ma,ya,!1):jp(e.series||[null],_a),T=o.axes=Sa(e.axes||[],da,ga,!0),v=o.scales={},O=o.bands=e.bands||[];O.forEach(i=>{i.fill=ie(i.fill||null),i.dir=ce(i.dir,-1)});let E=r==2?S[1].facets[0].scale:S[0].scale,A={axes:bu,series:pu},W=(e.drawOrder||["axes","series"]).map(i=>A[i]);function $(i){let c=i.distr==3?d=>Yt(d>0?d:i.clamp(o,d,i.min,i.max,i.key)):i.distr==4?d=>Tl(d,i.asinh):i.distr==100?d=>i.fwd(d):d=>d;return d=>{let h=c(d),{_min:y,_max:w}=i,P=w-y;return(h-y)/P}}function F(i){let c=v[i];if(c==null){let d=(e.scales||Io)[i]||Io;if(d.from!=null){F(d.from);let h=Le({},v[d.from],d,{key:i});h.valToPct=$(h),v[i]=h}else{c=v[i]=Le({},i==E?Xa:Op,d),c.key=i;let h=c.time,y=c.range,w=cn(y);if((i!=E||r==2&&!h)&&(w&&(y[0]==null||y[1]==null)&&(y={min:y[0]==null?Xs:{mode:1,hard:y[0],soft:y[0]},max:y[1]==null?Xs:{mode:1,hard:y[1],soft:y[1]}},w=!1),!w&&Cr(y))){let P=y;y=(L,D,N)=>D==null?co:wr(D,N,P)}c.range=ie(y||(h?Kp:i==E?c.distr==3?qp:c.distr==4?Jp:cc:c.distr==3?uc:c.distr==4?fc:Yp)),c.auto=ie(w?!1:c.auto),c.clamp=ie(c.clamp||Dp),c._min=c._max=null,c.valToPct=$(c)}}}F("x"),F("y"),r==1&&S.forEach(i=>{F(i.scale)}),T.forEach(i=>{F(i.scale)});for(let i in e.scales)F(i);let R=v[E],q=R.distr,z,J;R.ori==0?(dt(p,lf),z=l,J=s):(dt(p,sf),z=s,J=l);let K={};for(let i in v){let c=v[i];(c.min!=null||c.max!=null)&&(K[i]={min:c.min,max:c.max},c.min=c.max=null)}let ne=e.tzDate||(i=>new Date(Oe(i/M))),B=e.fmtDate||Kl,je=M==1?ip(ne):cp(ne),G=ua(ne,ca(M==1?lp:ap,B)),Y=pa(ne,fa(fp,B)),te=[],Z=o.legend=Le({},mp,e.legend),U=o.cursor=Le({},xp,{drag:{y:r==2}},e.cursor),Se=Z.show,we=U.show,se=Z.markers;Z.idxs=te,se.width=ie(se.width),se.dash=ie(se.dash),se.stroke=ie(se.stroke),se.fill=ie(se.fill);let oe,Ze,st,Me=[],At=[],Ut,gt=!1,Zt={};if(Z.live){let i=S[1]?S[1].values:null;gt=i!=null,Ut=gt?i(o,1,0):{_:0};for(let c in Ut)Zt[c]=Il}if(Se)if(oe=Et("table",bf,p),st=Et("tbody",null,oe),Z.mount(o,oe),gt){Ze=Et("thead",null,oe,st);let i=Et("tr",null,Ze);Et("th",null,i);for(var $n in Ut)Et("th",Ws,i).textContent=$n}else dt(oe,yf),Z.live&&dt(oe,_f);let zn={show:!0},_o={show:!1};function jo(i,c){if(c==0&&(gt||!Z.live||r==2))return co;let d=[],h=Et("tr",xf,st,st.childNodes[c]);dt(h,i.class),i.show||dt(h,Rn);let y=Et("th",null,h);if(se.show){let L=kt(vf,y);if(c>0){let D=se.width(o,c);D&&(L.style.border=D+"px "+se.dash(o,c)+" "+se.stroke(o,c)),L.style.background=se.fill(o,c)}}let w=kt(Ws,y);i.label instanceof HTMLElement?w.appendChild(i.label):w.textContent=i.label,c>0&&(se.show||(w.style.color=i.width>0?se.stroke(o,c):se.fill(o,c)),Qe("click",y,L=>{if(U._lock)return;bn(L);let D=S.indexOf(i);if((L.ctrlKey||L.metaKey)!=Z.isolate){let N=S.some((H,V)=>V>0&&V!=D&&H.show);S.forEach((H,V)=>{V>0&&$t(V,N?V==D?zn:_o:zn,!0,Re.setSeries)})}else $t(D,{show:!i.show},!0,Re.setSeries)},!1),Wn&&Qe(Us,y,L=>{U._lock||(bn(L),$t(S.indexOf(i),Qn,!0,Re.setSeries))},!1));for(var P in Ut){let L=Et("td",wf,h);L.textContent="--",d.push(L)}return[h,d]}let pn=new Map;function Qe(i,c,d,h=!0){let y=pn.get(c)||{},w=U.bind[i](o,c,d,h);w&&(Ln(i,c,y[i]=w),pn.set(c,y))}function Nn(i,c,d){let h=pn.get(c)||{};for(let y in h)(i==null||y==i)&&(Dl(y,c,h[y]),delete h[y]);i==null&&pn.delete(c)}let Bt=0,dn=0,ee=0,I=0,be=0,Ae=0,Hn=be,mn=Ae,Dt=ee,hn=I,at=0,bt=0,rt=0,Mt=0;o.bbox={};let Nr=!1,Ko=!1,Fn=!1,gn=!1,Yo=!1,_t=!1;function Hr(i,c,d){(d||i!=o.width||c!=o.height)&&xi(i,c),Bn(!1),Fn=!0,Ko=!0,jn()}function xi(i,c){o.width=Bt=ee=i,o.height=dn=I=c,be=Ae=0,lu(),iu();let d=o.bbox;at=d.left=Pn(be*pe,.5),bt=d.top=Pn(Ae*pe,.5),rt=d.width=Pn(ee*pe,.5),Mt=d.height=Pn(I*pe,.5)}let nu=3;function ou(){let i=!1,c=0;for(;!i;){c++;let d=hu(c),h=gu(c);i=c==nu||d&&h,i||(xi(o.width,o.height),Ko=!0)}}function ru({width:i,height:c}){Hr(i,c)}o.setSize=ru;function lu(){let i=!1,c=!1,d=!1,h=!1;T.forEach((y,w)=>{if(y.show&&y._show){let{side:P,_size:L}=y,D=P%2,N=y.label!=null?y.labelSize:0,H=L+N;H>0&&(D?(ee-=H,P==3?(be+=H,h=!0):d=!0):(I-=H,P==0?(Ae+=H,i=!0):c=!0))}}),_n[0]=i,_n[1]=d,_n[2]=c,_n[3]=h,ee-=Qt[1]+Qt[3],be+=Qt[3],I-=Qt[2]+Qt[0],Ae+=Qt[0]}function iu(){let i=be+ee,c=Ae+I,d=be,h=Ae;function y(w,P){switch(w){case 1:return i+=P,i-P;case 2:return c+=P,c-P;case 3:return d-=P,d+P;case 0:return h-=P,h+P}}T.forEach((w,P)=>{if(w.show&&w._show){let L=w.side;w._pos=y(L,w._size),w.label!=null&&(w._lpos=y(L,w.labelSize))}})}if(U.dataIdx==null){let i=U.hover,c=i.skip=new Set(i.skip??[]);c.add(void 0);let d=i.prox=ie(i.prox),h=i.bias??=0;U.dataIdx=(y,w,P,L)=>{if(w==0)return P;let D=P,N=d(y,w,P,L)??he,H=N>=0&&N<he,V=R.ori==0?ee:I,X=U.left,ue=t[0],ae=t[w];if(c.has(ae[P])){D=null;let re=null,Q=null,j;if(h==0||h==-1)for(j=P;re==null&&j-- >0;)c.has(ae[j])||(re=j);if(h==0||h==1)for(j=P;Q==null&&j++<ae.length;)c.has(ae[j])||(Q=j);if(re!=null||Q!=null)if(H){let xe=re==null?-1/0:z(ue[re],R,V,0),Ce=Q==null?1/0:z(ue[Q],R,V,0),Ie=X-xe,me=Ce-X;Ie<=me?Ie<=N&&(D=re):me<=N&&(D=Q)}else D=Q==null?re:re==null?Q:P-re<=Q-P?re:Q}else H&&$e(X-z(ue[P],R,V,0))>N&&(D=null);return D}}let bn=i=>{U.event=i};U.idxs=te,U._lock=!1;let qe=U.points;qe.show=ie(qe.show),qe.size=ie(qe.size),qe.stroke=ie(qe.stroke),qe.width=ie(qe.width),qe.fill=ie(qe.fill);let Ot=o.focus=Le({},e.focus||{alpha:.3},U.focus),Wn=Ot.prox>=0,In=Wn&&qe.one,yt=[],Vn=[],Gn=[];function vi(i,c){let d=qe.show(o,c);if(d instanceof HTMLElement)return dt(d,gf),dt(d,i.class),It(d,-10,-10,ee,I),x.insertBefore(d,yt[c]),d}function wi(i,c){if(r==1||c>0){let d=r==1&&v[i.scale].time,h=i.value;i.value=d?la(h)?pa(ne,fa(h,B)):h||Y:h||Rp,i.label=i.label||(d?wp:vp)}if(In||c>0){i.width=i.width==null?1:i.width,i.paths=i.paths||Up||Of,i.fillTo=ie(i.fillTo||$p),i.pxAlign=+ce(i.pxAlign,k),i.pxRound=va(i.pxAlign),i.stroke=ie(i.stroke||null),i.fill=ie(i.fill||null),i._stroke=i._fill=i._paths=i._focus=null;let d=Lp(nt(1,i.width),1),h=i.points=Le({},{size:d,width:nt(1,d*.2),stroke:i.stroke,space:d*2,paths:Bp,_stroke:null,_fill:null},i.points);h.show=ie(h.show),h.filter=ie(h.filter),h.fill=ie(h.fill),h.stroke=ie(h.stroke),h.paths=ie(h.paths),h.pxAlign=i.pxAlign}if(Se){let d=jo(i,c);Me.splice(c,0,d[0]),At.splice(c,0,d[1]),Z.values.push(null)}if(we){te.splice(c,0,null);let d=null;In?c==0&&(d=vi(i,c)):c>0&&(d=vi(i,c)),yt.splice(c,0,d),Vn.splice(c,0,0),Gn.splice(c,0,0)}We("addSeries",c)}function su(i,c){c=c??S.length,i=r==1?Fl(i,c,ma,ya):Fl(i,c,{},_a),S.splice(c,0,i),wi(S[c],c)}o.addSeries=su;function au(i){if(S.splice(i,1),Se){Z.values.splice(i,1),At.splice(i,1);let c=Me.splice(i,1)[0];Nn(null,c.firstChild),c.remove()}we&&(te.splice(i,1),yt.splice(i,1)[0].remove(),Vn.splice(i,1),Gn.splice(i,1)),We("delSeries",i)}o.delSeries=au;let _n=[!1,!1,!1,!1];function cu(i,c){if(i._show=i.show,i.show){let d=i.side%2,h=v[i.scale];h==null&&(i.scale=d?S[1].scale:E,h=v[i.scale]);let y=h.time;i.size=ie(i.size),i.space=ie(i.space),i.rotate=ie(i.rotate),cn(i.incrs)&&i.incrs.forEach(P=>{!un.has(P)&&un.set(P,Oa(P))}),i.incrs=ie(i.incrs||(h.distr==2?np:y?M==1?rp:sp:En)),i.splits=ie(i.splits||(y&&h.distr==1?je:h.distr==3?$l:h.distr==4?Mp:Sp)),i.stroke=ie(i.stroke),i.grid.stroke=ie(i.grid.stroke),i.ticks.stroke=ie(i.ticks.stroke),i.border.stroke=ie(i.border.stroke);let w=i.values;i.values=cn(w)&&!cn(w[0])?ie(w):y?cn(w)?ua(ne,ca(w,B)):la(w)?up(ne,w):w||G:w||kp,i.filter=ie(i.filter||(h.distr>=3&&h.log==10?Pp:h.distr==3&&h.log==2?Ep:Aa)),i.font=Ma(i.font),i.labelFont=Ma(i.labelFont),i._size=i.size(o,null,c,0),i._space=i._rotate=i._incrs=i._found=i._splits=i._values=null,i._size>0&&(_n[c]=!0,i._el=kt(pf,_))}}function yo(i,c,d,h){let[y,w,P,L]=d,D=c%2,N=0;return D==0&&(L||w)&&(N=c==0&&!y||c==2&&!P?Oe(da.size/3):0),D==1&&(y||P)&&(N=c==1&&!w||c==3&&!L?Oe(ga.size/2):0),N}let ki=o.padding=(e.padding||[yo,yo,yo,yo]).map(i=>ie(ce(i,yo))),Qt=o._padding=ki.map((i,c)=>i(o,c,_n,0)),Ke,ze=null,Ne=null,qo=r==1?S[0].idxs:null,Tt=null,xo=!1;function Si(i,c){if(t=i??[],o.data=o._data=t,r==2){Ke=0;for(let d=1;d<S.length;d++)Ke+=t[d][0].length}else{t.length==0&&(o.data=o._data=t=[[]]),Tt=t[0],Ke=Tt.length;let d=t;if(q==2){d=t.slice();let h=d[0]=Array(Ke);for(let y=0;y<Ke;y++)h[y]=y}o._data=t=d}if(Bn(!0),We("setData"),q==2&&(Fn=!0),c!==!1){let d=R;d.auto(o,xo)?Fr():en(E,d.min,d.max),gn=gn||U.left>=0,_t=!0,jn()}}o.setData=Si;function Fr(){xo=!0;let i,c;r==1&&(Ke>0?(ze=qo[0]=0,Ne=qo[1]=Ke-1,i=t[0][ze],c=t[0][Ne],q==2?(i=ze,c=Ne):i==c&&(q==3?[i,c]=Mr(i,i,R.log,!1):q==4?[i,c]=Gl(i,i,R.log,!1):R.time?c=i+Oe(86400/M):[i,c]=wr(i,c,Ul,!0))):(ze=qo[0]=i=null,Ne=qo[1]=c=null)),en(E,i,c)}let Jo,Un,Wr,Ir,Vr,Gr,Ur,Br,jr,lt;function Mi(i,c,d,h,y,w){i??=Vs,d??=jl,h??="butt",y??=Vs,w??="round",i!=Jo&&(b.strokeStyle=Jo=i),y!=Un&&(b.fillStyle=Un=y),c!=Wr&&(b.lineWidth=Wr=c),w!=Vr&&(b.lineJoin=Vr=w),h!=Gr&&(b.lineCap=Gr=h),d!=Ir&&b.setLineDash(Ir=d)}function Ti(i,c,d,h){c!=Un&&(b.fillStyle=Un=c),i!=Ur&&(b.font=Ur=i),d!=Br&&(b.textAlign=Br=d),h!=jr&&(b.textBaseline=jr=h)}function Kr(i,c,d,h,y=0){if(h.length>0&&i.auto(o,xo)&&(c==null||c.min==null)){let w=ce(ze,0),P=ce(Ne,h.length-1),L=d.min==null?Pf(h,w,P,y,i.distr==3):[d.min,d.max];i.min=Lt(i.min,d.min=L[0]),i.max=nt(i.max,d.max=L[1])}}let Ci={min:null,max:null};function uu(){for(let h in v){let y=v[h];K[h]==null&&(y.min==null||K[E]!=null&&y.auto(o,xo))&&(K[h]=Ci)}for(let h in v){let y=v[h];K[h]==null&&y.from!=null&&K[y.from]!=null&&(K[h]=Ci)}K[E]!=null&&Bn(!0);let i={};for(let h in K){let y=K[h];if(y!=null){let w=i[h]=uo(v[h],Nf);if(y.min!=null)Le(w,y);else if(h!=E||r==2)if(Ke==0&&w.from==null){let P=w.range(o,null,null,h);w.min=P[0],w.max=P[1]}else w.min=he,w.max=-he}}if(Ke>0){S.forEach((h,y)=>{if(r==1){let w=h.scale,P=K[w];if(P==null)return;let L=i[w];if(y==0){let D=L.range(o,L.min,L.max,w);L.min=D[0],L.max=D[1],ze=Rt(L.min,t[0]),Ne=Rt(L.max,t[0]),Ne-ze>1&&(t[0][ze]<L.min&&ze++,t[0][Ne]>L.max&&Ne--),h.min=Tt[ze],h.max=Tt[Ne]}else h.show&&h.auto&&Kr(L,P,h,t[y],h.sorted);h.idxs[0]=ze,h.idxs[1]=Ne}else if(y>0&&h.show&&h.auto){let[w,P]=h.facets,L=w.scale,D=P.scale,[N,H]=t[y],V=i[L],X=i[D];V!=null&&Kr(V,K[L],w,N,w.sorted),X!=null&&Kr(X,K[D],P,H,P.sorted),h.min=P.min,h.max=P.max}});for(let h in i){let y=i[h],w=K[h];if(y.from==null&&(w==null||w.min==null)){let P=y.range(o,y.min==he?null:y.min,y.max==-he?null:y.max,h);y.min=P[0],y.max=P[1]}}}for(let h in i){let y=i[h];if(y.from!=null){let w=i[y.from];if(w.min==null)y.min=y.max=null;else{let P=y.range(o,w.min,w.max,h);y.min=P[0],y.max=P[1]}}}let c={},d=!1;for(let h in i){let y=i[h],w=v[h];if(w.min!=y.min||w.max!=y.max){w.min=y.min,w.max=y.max;let P=w.distr;w._min=P==3?Yt(w.min):P==4?Tl(w.min,w.asinh):P==100?w.fwd(w.min):w.min,w._max=P==3?Yt(w.max):P==4?Tl(w.max,w.asinh):P==100?w.fwd(w.max):w.max,c[h]=d=!0}}if(d){S.forEach((h,y)=>{r==2?y>0&&c.y&&(h._paths=null):c[h.scale]&&(h._paths=null)});for(let h in c)Fn=!0,We("setScale",h);we&&U.left>=0&&(gn=_t=!0)}for(let h in K)K[h]=null}function fu(i){let c=Ol(ze-1,0,Ke-1),d=Ol(Ne+1,0,Ke-1);for(;i[c]==null&&c>0;)c--;for(;i[d]==null&&d<Ke-1;)d++;return[c,d]}function pu(){if(Ke>0){let i=S.some(c=>c._focus)&&lt!=Ot.alpha;i&&(b.globalAlpha=lt=Ot.alpha),S.forEach((c,d)=>{if(d>0&&c.show&&(Pi(d,!1),Pi(d,!0),c._paths==null)){let h=lt;lt!=c.alpha&&(b.globalAlpha=lt=c.alpha);let y=r==2?[0,t[d][0].length-1]:fu(t[d]);c._paths=c.paths(o,d,y[0],y[1]),lt!=h&&(b.globalAlpha=lt=h)}}),S.forEach((c,d)=>{if(d>0&&c.show){let h=lt;lt!=c.alpha&&(b.globalAlpha=lt=c.alpha),c._paths!=null&&Ei(d,!1);{let y=c._paths!=null?c._paths.gaps:null,w=c.points.show(o,d,ze,Ne,y),P=c.points.filter(o,d,w,y);(w||P)&&(c.points._paths=c.points.paths(o,d,ze,Ne,P),Ei(d,!0))}lt!=h&&(b.globalAlpha=lt=h),We("drawSeries",d)}}),i&&(b.globalAlpha=lt=1)}}function Pi(i,c){let d=c?S[i].points:S[i];d._stroke=d.stroke(o,i),d._fill=d.fill(o,i)}function Ei(i,c){let d=c?S[i].points:S[i],{stroke:h,fill:y,clip:w,flags:P,_stroke:L=d._stroke,_fill:D=d._fill,_width:N=d.width}=d._paths;N=ge(N*pe,3);let H=null,V=N%2/2;c&&D==null&&(D=N>0?"#fff":L);let X=d.pxAlign==1&&V>0;if(X&&b.translate(V,V),!c){let ue=at-N/2,ae=bt-N/2,re=rt+N,Q=Mt+N;H=new Path2D,H.rect(ue,ae,re,Q)}c?Yr(L,N,d.dash,d.cap,D,h,y,P,w):du(i,L,N,d.dash,d.cap,D,h,y,P,H,w),X&&b.translate(-V,-V)}function du(i,c,d,h,y,w,P,L,D,N,H){let V=!1;D!=0&&O.forEach((X,ue)=>{if(X.series[0]==i){let ae=S[X.series[1]],re=t[X.series[1]],Q=(ae._paths||Io).band;cn(Q)&&(Q=X.dir==1?Q[0]:Q[1]);let j,xe=null;ae.show&&Q&&Rf(re,ze,Ne)?(xe=X.fill(o,ue)||w,j=ae._paths.clip):Q=null,Yr(c,d,h,y,xe,P,L,D,N,H,j,Q),V=!0}}),V||Yr(c,d,h,y,w,P,L,D,N,H)}let Ri=fo|Nl;function Yr(i,c,d,h,y,w,P,L,D,N,H,V){Mi(i,c,d,h,y),(D||N||V)&&(b.save(),D&&b.clip(D),N&&b.clip(N)),V?(L&Ri)==Ri?(b.clip(V),H&&b.clip(H),Qo(y,P),Zo(i,w,c)):L&Nl?(Qo(y,P),b.clip(V),Zo(i,w,c)):L&fo&&(b.save(),b.clip(V),H&&b.clip(H),Qo(y,P),b.restore(),Zo(i,w,c)):(Qo(y,P),Zo(i,w,c)),(D||N||V)&&b.restore()}function Zo(i,c,d){d>0&&(c instanceof Map?c.forEach((h,y)=>{b.strokeStyle=Jo=y,b.stroke(h)}):c!=null&&i&&b.stroke(c))}function Qo(i,c){c instanceof Map?c.forEach((d,h)=>{b.fillStyle=Un=h,b.fill(d)}):c!=null&&i&&b.fill(c)}function mu(i,c,d,h){let y=T[i],w;if(h<=0)w=[0,0];else{let P=y._space=y.space(o,i,c,d,h),L=y._incrs=y.incrs(o,i,c,d,h,P);w=Zp(c,d,L,h,P)}return y._found=w}function qr(i,c,d,h,y,w,P,L,D,N){let H=P%2/2;k==1&&b.translate(H,H),Mi(L,P,D,N,L),b.beginPath();let V,X,ue,ae,re=y+(h==0||h==3?-w:w);d==0?(X=y,ae=re):(V=y,ue=re);for(let Q=0;Q<i.length;Q++)c[Q]!=null&&(d==0?V=ue=i[Q]:X=ae=i[Q],b.moveTo(V,X),b.lineTo(ue,ae));b.stroke(),k==1&&b.translate(-H,-H)}function hu(i){let c=!0;return T.forEach((d,h)=>{if(!d.show)return;let y=v[d.scale];if(y.min==null){d._show&&(c=!1,d._show=!1,Bn(!1));return}else d._show||(c=!1,d._show=!0,Bn(!1));let w=d.side,P=w%2,{min:L,max:D}=y,[N,H]=mu(h,L,D,P==0?ee:I);if(H==0)return;let V=y.distr==2,X=d._splits=d.splits(o,h,L,D,N,H,V),ue=y.distr==2?X.map(j=>Tt[j]):X,ae=y.distr==2?Tt[X[1]]-Tt[X[0]]:N,re=d._values=d.values(o,d.filter(o,ue,h,H,ae),h,H,ae);d._rotate=w==2?d.rotate(o,re,h,H):0;let Q=d._size;d._size=St(d.size(o,re,h,i)),Q!=null&&d._size!=Q&&(c=!1)}),c}function gu(i){let c=!0;return ki.forEach((d,h)=>{let y=d(o,h,_n,i);y!=Qt[h]&&(c=!1),Qt[h]=y}),c}function bu(){for(let i=0;i<T.length;i++){let c=T[i];if(!c.show||!c._show)continue;let d=c.side,h=d%2,y,w,P=c.stroke(o,i),L=d==0||d==3?-1:1,[D,N]=c._found;if(c.label!=null){let et=c.labelGap*L,ft=Oe((c._lpos+et)*pe);Ti(c.labelFont[0],P,"center",d==2?"top":Is),b.save(),h==1?(y=w=0,b.translate(ft,Oe(bt+Mt/2)),b.rotate((d==3?-xr:xr)/2)):(y=Oe(at+rt/2),w=ft);let vn=Ra(c.label)?c.label(o,i,D,N):c.label;b.fillText(vn,y,w),b.restore()}if(N==0)continue;let H=v[c.scale],V=h==0?rt:Mt,X=h==0?at:bt,ue=c._splits,ae=H.distr==2?ue.map(et=>Tt[et]):ue,re=H.distr==2?Tt[ue[1]]-Tt[ue[0]]:D,Q=c.ticks,j=c.border,xe=Q.show?Q.size:0,Ce=Oe(xe*pe),Ie=Oe((c.alignTo==2?c._size-xe-c.gap:c.gap)*pe),me=c._rotate*-xr/180,Pe=C(c._pos*pe),ct=(Ce+Ie)*L,Xe=Pe+ct;w=h==0?Xe:0,y=h==1?Xe:0;let xt=c.font[0],Ct=c.align==1?lo:c.align==2?kl:me>0?lo:me<0?kl:h==0?"center":d==3?kl:lo,Nt=me||h==1?"middle":d==2?"top":Is;Ti(xt,P,Ct,Nt);let ut=c.font[1]*c.lineGap,vt=ue.map(et=>C(a(et,H,V,X))),Pt=c._values;for(let et=0;et<Pt.length;et++){let ft=Pt[et];if(ft!=null){h==0?y=vt[et]:w=vt[et],ft=""+ft;let vn=ft.indexOf(`
`)==-1?[ft]:ft.split(/\n/gm);for(let tt=0;tt<vn.length;tt++){let qi=vn[tt];me?(b.save(),b.translate(y,w+tt*ut),b.rotate(me),b.fillText(qi,0,0),b.restore()):b.fillText(qi,y,w+tt*ut)}}}Q.show&&qr(vt,Q.filter(o,ae,i,N,re),h,d,Pe,Ce,ge(Q.width*pe,3),Q.stroke(o,i),Q.dash,Q.cap);let Ht=c.grid;Ht.show&&qr(vt,Ht.filter(o,ae,i,N,re),h,h==0?2:1,h==0?bt:at,h==0?Mt:rt,ge(Ht.width*pe,3),Ht.stroke(o,i),Ht.dash,Ht.cap),j.show&&qr([Pe],[1],h==0?1:0,h==0?1:2,h==1?bt:at,h==1?Mt:rt,ge(j.width*pe,3),j.stroke(o,i),j.dash,j.cap)}We("drawAxes")}function Bn(i){S.forEach((c,d)=>{d>0&&(c._paths=null,i&&(r==1?(c.min=null,c.max=null):c.facets.forEach(h=>{h.min=null,h.max=null})))})}let Xo=!1,Jr=!1,vo=[];function _u(){Jr=!1;for(let i=0;i<vo.length;i++)We(...vo[i]);vo.length=0}function jn(){Xo||(Uf(Li),Xo=!0)}function yu(i,c=!1){Xo=!0,Jr=c,i(o),Li(),c&&vo.length>0&&queueMicrotask(_u)}o.batch=yu;function Li(){if(Nr&&(uu(),Nr=!1),Fn&&(ou(),Fn=!1),Ko){if(ve(g,lo,be),ve(g,"top",Ae),ve(g,No,ee),ve(g,Ho,I),ve(x,lo,be),ve(x,"top",Ae),ve(x,No,ee),ve(x,Ho,I),ve(_,No,Bt),ve(_,Ho,dn),m.width=Oe(Bt*pe),m.height=Oe(dn*pe),T.forEach(({_el:i,_show:c,_size:d,_pos:h,side:y})=>{if(i!=null)if(c){let w=y===3||y===0?d:0,P=y%2==1;ve(i,P?"left":"top",h-w),ve(i,P?"width":"height",d),ve(i,P?"top":"left",P?Ae:be),ve(i,P?"height":"width",P?I:ee),Al(i,Rn)}else dt(i,Rn)}),Jo=Un=Wr=Vr=Gr=Ur=Br=jr=Ir=null,lt=1,So(!0),be!=Hn||Ae!=mn||ee!=Dt||I!=hn){Bn(!1);let i=ee/Dt,c=I/hn;if(we&&!gn&&U.left>=0){U.left*=i,U.top*=c,Kn&&It(Kn,Oe(U.left),0,ee,I),Yn&&It(Yn,0,Oe(U.top),ee,I);for(let d=0;d<yt.length;d++){let h=yt[d];h!=null&&(Vn[d]*=i,Gn[d]*=c,It(h,St(Vn[d]),St(Gn[d]),ee,I))}}if(ye.show&&!Yo&&ye.left>=0&&ye.width>0){ye.left*=i,ye.width*=i,ye.top*=c,ye.height*=c;for(let d in nl)ve(Zn,d,ye[d])}Hn=be,mn=Ae,Dt=ee,hn=I}We("setSize"),Ko=!1}Bt>0&&dn>0&&(b.clearRect(0,0,m.width,m.height),We("drawClear"),W.forEach(i=>i()),We("draw")),ye.show&&Yo&&(er(ye),Yo=!1),we&&gn&&(xn(null,!0,!1),gn=!1),Z.show&&Z.live&&_t&&(el(),_t=!1),u||(u=!0,o.status=1,We("ready")),xo=!1,Xo=!1}o.redraw=(i,c)=>{Fn=c||!1,i!==!1?en(E,R.min,R.max):jn()};function Zr(i,c){let d=v[i];if(d.from==null){if(Ke==0){let h=d.range(o,c.min,c.max,i);c.min=h[0],c.max=h[1]}if(c.min>c.max){let h=c.min;c.min=c.max,c.max=h}if(Ke>1&&c.min!=null&&c.max!=null&&c.max-c.min<1e-16)return;i==E&&d.distr==2&&Ke>0&&(c.min=Rt(c.min,t[0]),c.max=Rt(c.max,t[0]),c.min==c.max&&c.max++),K[i]=c,Nr=!0,jn()}}o.setScale=Zr;let Qr,Xr,Kn,Yn,Ai,Di,qn,Jn,Oi,$i,_e,ke,Xt=!1,Ye=U.drag,He=Ye.x,Fe=Ye.y;we&&(U.x&&(Qr=kt(mf,x)),U.y&&(Xr=kt(hf,x)),R.ori==0?(Kn=Qr,Yn=Xr):(Kn=Xr,Yn=Qr),_e=U.left,ke=U.top);let ye=o.select=Le({show:!0,over:!0,left:0,width:0,top:0,height:0},e.select),Zn=ye.show?kt(df,ye.over?x:g):null;function er(i,c){if(ye.show){for(let d in i)ye[d]=i[d],d in nl&&ve(Zn,d,i[d]);c!==!1&&We("setSelect")}}o.setSelect=er;function xu(i){if(S[i].show)Se&&Al(Me[i],Rn);else if(Se&&dt(Me[i],Rn),we){let d=In?yt[0]:yt[i];d!=null&&It(d,-10,-10,ee,I)}}function en(i,c,d){Zr(i,{min:c,max:d})}function $t(i,c,d,h){c.focus!=null&&Mu(i),c.show!=null&&S.forEach((y,w)=>{w>0&&(i==w||i==null)&&(y.show=c.show,xu(w),r==2?(en(y.facets[0].scale,null,null),en(y.facets[1].scale,null,null)):en(y.scale,null,null),jn())}),d!==!1&&We("setSeries",i,c),h&&Mo("setSeries",o,i,c)}o.setSeries=$t;function vu(i,c){Le(O[i],c)}function wu(i,c){i.fill=ie(i.fill||null),i.dir=ce(i.dir,-1),c=c??O.length,O.splice(c,0,i)}function ku(i){i==null?O.length=0:O.splice(i,1)}o.addBand=wu,o.setBand=vu,o.delBand=ku;function Su(i,c){S[i].alpha=c,we&&yt[i]!=null&&(yt[i].style.opacity=c),Se&&Me[i]&&(Me[i].style.opacity=c)}let jt,tn,yn,Qn={focus:!0};function Mu(i){if(i!=yn){let c=i==null,d=Ot.alpha!=1;S.forEach((h,y)=>{if(r==1||y>0){let w=c||y==0||y==i;h._focus=c?null:w,d&&Su(y,w?1:Ot.alpha)}}),yn=i,d&&jn()}}Se&&Wn&&Qe(Bs,oe,i=>{U._lock||(bn(i),yn!=null&&$t(null,Qn,!0,Re.setSeries))});function zt(i,c,d){let h=v[c];d&&(i=i/pe-(h.ori==1?Ae:be));let y=ee;h.ori==1&&(y=I,i=y-i),h.dir==-1&&(i=y-i);let w=h._min,P=h._max,L=i/y,D=w+(P-w)*L,N=h.distr;return N==3?ao(10,D):N==4?Af(D,h.asinh):N==100?h.bwd(D):D}function Tu(i,c){let d=zt(i,E,c);return Rt(d,t[0],ze,Ne)}o.valToIdx=i=>Rt(i,t[0]),o.posToIdx=Tu,o.posToVal=zt,o.valToPos=(i,c,d)=>v[c].ori==0?l(i,v[c],d?rt:ee,d?at:0):s(i,v[c],d?Mt:I,d?bt:0),o.setCursor=(i,c,d)=>{_e=i.left,ke=i.top,xn(null,c,d)};function zi(i,c){ve(Zn,lo,ye.left=i),ve(Zn,No,ye.width=c)}function Ni(i,c){ve(Zn,"top",ye.top=i),ve(Zn,Ho,ye.height=c)}let wo=R.ori==0?zi:Ni,ko=R.ori==1?zi:Ni;function Cu(){if(Se&&Z.live)for(let i=r==2?1:0;i<S.length;i++){if(i==0&&gt)continue;let c=Z.values[i],d=0;for(let h in c)At[i][d++].firstChild.nodeValue=c[h]}}function el(i,c){if(i!=null&&(i.idxs?i.idxs.forEach((d,h)=>{te[h]=d}):zf(i.idx)||te.fill(i.idx),Z.idx=te[0]),Se&&Z.live){for(let d=0;d<S.length;d++)(d>0||r==1&&!gt)&&Pu(d,te[d]);Cu()}_t=!1,c!==!1&&We("setLegend")}o.setLegend=el;function Pu(i,c){let d=S[i],h=i==0&&q==2?Tt:t[i],y;gt?y=d.values(o,i,c)??Zt:(y=d.value(o,c==null?null:h[c],i,c),y=y==null?Zt:{_:y}),Z.values[i]=y}function xn(i,c,d){Oi=_e,$i=ke,[_e,ke]=U.move(o,_e,ke),U.left=_e,U.top=ke,we&&(Kn&&It(Kn,Oe(_e),0,ee,I),Yn&&It(Yn,0,Oe(ke),ee,I));let h,y=ze>Ne;jt=he,tn=null;let w=R.ori==0?ee:I,P=R.ori==1?ee:I;if(_e<0||Ke==0||y){h=U.idx=null;for(let L=0;L<S.length;L++){let D=yt[L];D!=null&&It(D,-10,-10,ee,I)}Wn&&$t(null,Qn,!0,i==null&&Re.setSeries),Z.live&&(te.fill(h),_t=!0)}else{let L,D,N;r==1&&(L=R.ori==0?_e:ke,D=zt(L,E),h=U.idx=Rt(D,t[0],ze,Ne),N=z(t[0][h],R,w,0));let H=-10,V=-10,X=0,ue=0,ae=!0,re="",Q="";for(let j=r==2?1:0;j<S.length;j++){let xe=S[j],Ce=te[j],Ie=Ce==null?null:r==1?t[j][Ce]:t[j][1][Ce],me=U.dataIdx(o,j,h,D),Pe=me==null?null:r==1?t[j][me]:t[j][1][me];if(_t=_t||Pe!=Ie||me!=Ce,te[j]=me,j>0&&xe.show){let ct=me==null?-10:me==h?N:z(r==1?t[0][me]:t[j][0][me],R,w,0),Xe=Pe==null?-10:J(Pe,r==1?v[xe.scale]:v[xe.facets[1].scale],P,0);if(Wn&&Pe!=null){let xt=R.ori==1?_e:ke,Ct=$e(Ot.dist(o,j,me,Xe,xt));if(Ct<jt){let Nt=Ot.bias;if(Nt!=0){let ut=zt(xt,xe.scale),vt=Pe>=0?1:-1,Pt=ut>=0?1:-1;Pt==vt&&(Pt==1?Nt==1?Pe>=ut:Pe<=ut:Nt==1?Pe<=ut:Pe>=ut)&&(jt=Ct,tn=j)}else jt=Ct,tn=j}}if(_t||In){let xt,Ct;R.ori==0?(xt=ct,Ct=Xe):(xt=Xe,Ct=ct);let Nt,ut,vt,Pt,Ht,et,ft=!0,vn=qe.bbox;if(vn!=null){ft=!1;let tt=vn(o,j);vt=tt.left,Pt=tt.top,Nt=tt.width,ut=tt.height}else vt=xt,Pt=Ct,Nt=ut=qe.size(o,j);if(et=qe.fill(o,j),Ht=qe.stroke(o,j),In)j==tn&&jt<=Ot.prox&&(H=vt,V=Pt,X=Nt,ue=ut,ae=ft,re=et,Q=Ht);else{let tt=yt[j];tt!=null&&(Vn[j]=vt,Gn[j]=Pt,Qs(tt,Nt,ut,ft),Js(tt,et,Ht),It(tt,St(vt),St(Pt),ee,I))}}}}if(In){let j=Ot.prox,xe=yn==null?jt<=j:jt>j||tn!=yn;if(_t||xe){let Ce=yt[0];Ce!=null&&(Vn[0]=H,Gn[0]=V,Qs(Ce,X,ue,ae),Js(Ce,re,Q),It(Ce,St(H),St(V),ee,I))}}}if(ye.show&&Xt)if(i!=null){let[L,D]=Re.scales,[N,H]=Re.match,[V,X]=i.cursor.sync.scales,ue=i.cursor.drag;if(He=ue._x,Fe=ue._y,He||Fe){let{left:ae,top:re,width:Q,height:j}=i.select,xe=i.scales[V].ori,Ce=i.posToVal,Ie,me,Pe,ct,Xe,xt=L!=null&&N(L,V),Ct=D!=null&&H(D,X);xt&&He?(xe==0?(Ie=ae,me=Q):(Ie=re,me=j),Pe=v[L],ct=z(Ce(Ie,V),Pe,w,0),Xe=z(Ce(Ie+me,V),Pe,w,0),wo(Lt(ct,Xe),$e(Xe-ct))):wo(0,w),Ct&&Fe?(xe==1?(Ie=ae,me=Q):(Ie=re,me=j),Pe=v[D],ct=J(Ce(Ie,X),Pe,P,0),Xe=J(Ce(Ie+me,X),Pe,P,0),ko(Lt(ct,Xe),$e(Xe-ct))):ko(0,P)}else ol()}else{let L=$e(Oi-Ai),D=$e($i-Di);if(R.ori==1){let X=L;L=D,D=X}He=Ye.x&&L>=Ye.dist,Fe=Ye.y&&D>=Ye.dist;let N=Ye.uni;N!=null?He&&Fe&&(He=L>=N,Fe=D>=N,!He&&!Fe&&(D>L?Fe=!0:He=!0)):Ye.x&&Ye.y&&(He||Fe)&&(He=Fe=!0);let H,V;He&&(R.ori==0?(H=qn,V=_e):(H=Jn,V=ke),wo(Lt(H,V),$e(V-H)),Fe||ko(0,P)),Fe&&(R.ori==1?(H=qn,V=_e):(H=Jn,V=ke),ko(Lt(H,V),$e(V-H)),He||wo(0,w)),!He&&!Fe&&(wo(0,0),ko(0,0))}if(Ye._x=He,Ye._y=Fe,i==null){if(d){if(Yi!=null){let[L,D]=Re.scales;Re.values[0]=L!=null?zt(R.ori==0?_e:ke,L):null,Re.values[1]=D!=null?zt(R.ori==1?_e:ke,D):null}Mo(Sl,o,_e,ke,ee,I,h)}if(Wn){let L=d&&Re.setSeries,D=Ot.prox;yn==null?jt<=D&&$t(tn,Qn,!0,L):jt>D?$t(null,Qn,!0,L):tn!=yn&&$t(tn,Qn,!0,L)}}_t&&(Z.idx=h,el()),c!==!1&&We("setCursor")}let nn=null;Object.defineProperty(o,"rect",{get(){return nn==null&&So(!1),nn}});function So(i=!1){i?nn=null:(nn=x.getBoundingClientRect(),We("syncRect",nn))}function Hi(i,c,d,h,y,w,P){U._lock||Xt&&i!=null&&i.movementX==0&&i.movementY==0||(tl(i,c,d,h,y,w,P,!1,i!=null),i!=null?xn(null,!0,!0):xn(c,!0,!1))}function tl(i,c,d,h,y,w,P,L,D){if(nn==null&&So(!1),bn(i),i!=null)d=i.clientX-nn.left,h=i.clientY-nn.top;else{if(d<0||h<0){_e=-10,ke=-10;return}let[N,H]=Re.scales,V=c.cursor.sync,[X,ue]=V.values,[ae,re]=V.scales,[Q,j]=Re.match,xe=c.axes[0].side%2==1,Ce=R.ori==0?ee:I,Ie=R.ori==1?ee:I,me=xe?w:y,Pe=xe?y:w,ct=xe?h:d,Xe=xe?d:h;if(ae!=null?d=Q(N,ae)?a(X,v[N],Ce,0):-10:d=Ce*(ct/me),re!=null?h=j(H,re)?a(ue,v[H],Ie,0):-10:h=Ie*(Xe/Pe),R.ori==1){let xt=d;d=h,h=xt}}D&&(c==null||c.cursor.event.type==Sl)&&((d<=1||d>=ee-1)&&(d=Pn(d,ee)),(h<=1||h>=I-1)&&(h=Pn(h,I))),L?(Ai=d,Di=h,[qn,Jn]=U.move(o,d,h)):(_e=d,ke=h)}let nl={width:0,height:0,left:0,top:0};function ol(){er(nl,!1)}let Fi,Wi,Ii,Vi;function Gi(i,c,d,h,y,w,P){Xt=!0,He=Fe=Ye._x=Ye._y=!1,tl(i,c,d,h,y,w,P,!0,!1),i!=null&&(Qe(Ml,Rl,Ui,!1),Mo(Gs,o,qn,Jn,ee,I,null));let{left:L,top:D,width:N,height:H}=ye;Fi=L,Wi=D,Ii=N,Vi=H}function Ui(i,c,d,h,y,w,P){Xt=Ye._x=Ye._y=!1,tl(i,c,d,h,y,w,P,!1,!0);let{left:L,top:D,width:N,height:H}=ye,V=N>0||H>0,X=Fi!=L||Wi!=D||Ii!=N||Vi!=H;if(V&&X&&er(ye),Ye.setScale&&V&&X){let ue=L,ae=N,re=D,Q=H;if(R.ori==1&&(ue=D,ae=H,re=L,Q=N),He&&en(E,zt(ue,E),zt(ue+ae,E)),Fe)for(let j in v){let xe=v[j];j!=E&&xe.from==null&&xe.min!=he&&en(j,zt(re+Q,j),zt(re,j))}ol()}else U.lock&&(U._lock=!U._lock,xn(c,!0,i!=null));i!=null&&(Nn(Ml,Rl),Mo(Ml,o,_e,ke,ee,I,null))}function Eu(i,c,d,h,y,w,P){if(U._lock)return;bn(i);let L=Xt;if(Xt){let D=!0,N=!0,H=10,V,X;R.ori==0?(V=He,X=Fe):(V=Fe,X=He),V&&X&&(D=_e<=H||_e>=ee-H,N=ke<=H||ke>=I-H),V&&D&&(_e=_e<qn?0:ee),X&&N&&(ke=ke<Jn?0:I),xn(null,!0,!0),Xt=!1}_e=-10,ke=-10,te.fill(null),xn(null,!0,!0),L&&(Xt=L)}function Bi(i,c,d,h,y,w,P){U._lock||(bn(i),Fr(),ol(),i!=null&&Mo(js,o,_e,ke,ee,I,null))}function ji(){T.forEach(Qp),Hr(o.width,o.height,!0)}Ln(vr,so,ji);let Xn={};Xn.mousedown=Gi,Xn.mousemove=Hi,Xn.mouseup=Ui,Xn.dblclick=Bi,Xn.setSeries=(i,c,d,h)=>{let y=Re.match[2];d=y(o,c,d),d!=-1&&$t(d,h,!0,!1)},we&&(Qe(Gs,x,Gi),Qe(Sl,x,Hi),Qe(Us,x,i=>{bn(i),So(!1)}),Qe(Bs,x,Eu),Qe(js,x,Bi),Hl.add(o),o.syncRect=So);let tr=o.hooks=e.hooks||{};function We(i,c,d){Jr?vo.push([i,c,d]):i in tr&&tr[i].forEach(h=>{h.call(null,o,c,d)})}(e.plugins||[]).forEach(i=>{for(let c in i.hooks)tr[c]=(tr[c]||[]).concat(i.hooks[c])});let Ki=(i,c,d)=>d,Re=Le({key:null,setSeries:!1,filters:{pub:oa,sub:oa},scales:[E,S[1]?S[1].scale:null],match:[ra,ra,Ki],values:[null,null]},U.sync);Re.match.length==2&&Re.match.push(Ki),U.sync=Re;let Yi=Re.key,rl=ec(Yi);function Mo(i,c,d,h,y,w,P){Re.filters.pub(i,c,d,h,y,w,P)&&rl.pub(i,c,d,h,y,w,P)}rl.sub(o);function Ru(i,c,d,h,y,w,P){Re.filters.sub(i,c,d,h,y,w,P)&&Xn[i](null,c,d,h,y,w,P)}o.pub=Ru;function Lu(){rl.unsub(o),Hl.delete(o),pn.clear(),Dl(vr,so,ji),p.remove(),oe?.remove(),We("destroy")}o.destroy=Lu;function ll(){We("init",e,t),Si(t||e.data,!1),K[E]?Zr(E,K[E]):Fr(),Yo=ye.show&&(ye.width>0||ye.height>0),gn=_t=!0,Hr(e.width,e.height)}return S.forEach(wi),T.forEach(cu),n?n instanceof HTMLElement?(n.appendChild(p),ll()):n(o,ll):ll(),o}Be.assign=Le;Be.fmtNum=Bl;Be.rangeNum=wr;Be.rangeLog=Mr;Be.rangeAsinh=Gl;Be.orient=Dn;Be.pxRatio=pe;Be.join=Gf;Be.fmtDate=Kl,Be.tzDate=ep;Be.sync=ec;{Be.addGap=zp,Be.clipGaps=Pr;let e=Be.paths={points:ic};e.linear=ac,e.stepped=Fp,e.bars=Wp,e.spline=Vp}var Go=26,dc="11px Roboto, system-ui, sans-serif",mc=4,Xp=Array.from({length:19},(e,t)=>[1,2,5].map(n=>n*10**t)).flat();function Ar(e){let t=Ft(e);t.current=e;let n=Ft(null),o=Ft(null),[r,l]=le(null);Eo(()=>{let a=n.current,u=new Be(nd(t),[[],[]],a);o.current=u,td(u,t,l);let p=new ResizeObserver(()=>pc(u,a,t.current.height));return p.observe(a),()=>{p.disconnect(),u.destroy()}},[]),Eo(()=>{let a=o.current,[u,p]=e.scene.range;a.batch(()=>{pc(a,n.current,e.height),a.setData([[u-.5,p+.5],[0,1]])})},[e]);let s=r&&o.current&&e.tooltip(hc(o.current,r,e));return f("div",{class:"plot",style:{height:Je(e.height)},children:[f("div",{ref:n,role:"img","aria-label":e.label}),s&&r&&o.current&&f("div",{class:"tooltip",role:"tooltip",style:ed(o.current,r),children:s})]})}function pc(e,t,n){let o=t.clientWidth;o&&(o!==e.width||n!==e.height)&&e.setSize({width:o,height:n})}function hc(e,t,{scene:n}){let[o,r]=n.range,l=(r-o+1)/e.over.clientWidth;return{step:Math.max(o,Math.min(r,o+Math.floor(t.left*l))),reach:4*l,y:t.top}}function ed(e,t){let n=e.over.getBoundingClientRect(),[o,r]=[n.left+t.left,n.top+t.top];return{...o>innerWidth*.6?{right:Je(innerWidth-o+14)}:{left:Je(o+14)},...r>innerHeight*.7?{bottom:Je(innerHeight-r+10)}:{top:Je(r+10)}}}function td(e,t,n){let o=r=>{let l=e.over.getBoundingClientRect();return{left:r.clientX-l.left,top:r.clientY-l.top}};e.over.onmousemove=r=>n(r.buttons?null:o(r)),e.over.onmouseleave=()=>n(null),e.over.ondblclick=()=>t.current.scene.go({zoom:void 0}),e.over.onmousedown=r=>{if(r.button)return;let l=s=>{let[a,u]=[r,s].map(p=>hc(e,o(p),t.current));if(e.setSelect({left:0,top:0,width:0,height:0},!1),Math.abs(s.clientX-r.clientX)>=mc){let p=[Math.min(a.step,u.step),Math.max(a.step,u.step)];t.current.scene.go({zoom:p})}else s.detail<2&&t.current.onPick(a)};addEventListener("mouseup",l,{once:!0})}}function nd(e){let t=()=>e.current.ticks??[],n={font:dc,stroke:()=>Ge("muted"),ticks:{show:!1},grid:{show:!!e.current.ticks,stroke:()=>Ge("grid"),width:1}};return{width:300,height:e.current.height,padding:[e.current.top,14,0,e.current.ticks?0:8],legend:{show:!1},series:[{},{paths:()=>null,points:{show:!1}}],scales:{x:{time:!1},y:{range:()=>[0,1]}},cursor:{y:!1,points:{show:!1},drag:{setScale:!1,dist:mc},bind:{dblclick:()=>null},sync:{key:"steps",filters:{pub:o=>/^mouse(move|leave)$/.test(o)}}},axes:[{...n,size:Go,gap:7,incrs:Xp,space:()=>30+7*String(e.current.scene.range[1]).length,values:(o,r)=>r.map(String)},{...n,show:!!e.current.ticks,size:56,splits:()=>t().map(o=>o.at),values:()=>t().map(o=>o.text)}],hooks:{draw:[o=>od(o,e.current)]}}}function od({ctx:e,bbox:t},{scene:n,draw:o,top:r}){let l=Be.pxRatio,[s,a]=[t.width/l,t.height/l],[u,p]=n.range;e.save(),e.setTransform(l,0,0,l,t.left,t.top),e.beginPath(),e.rect(-4,-r,s+8,r+a+7),e.clip(),e.font=dc,e.textBaseline="middle",o({pen:e,width:s,height:a,x:m=>(m-u+.5)/(p-u+1)*s}),e.restore()}var gc=.05;function yc(e){let t=10**Math.floor(Math.log10(e));return t*([1,2,5].find(n=>n*t>=e)??10)}function ei(e,t){let n=yc(t/5-e/5),o=Math.ceil(e/n);return Array.from({length:7},(l,s)=>Number(((o+s)*n).toPrecision(12))).filter(l=>l<=t)}function bc(e,t,n=5){let[o,r]=[Math.log10(e),Math.log10(t)],l=r-o>n?yc((r-o)/n):1,s=r-o<2&&n>3?[1,2,5]:[1],a=[];for(let u=Math.floor(o/l)*l;u<=r;u+=l)a.push(...s.map(p=>+`${p}e${u}`));return a.filter(u=>u>=e&&u<=t)}function ti(e,t,n,o){let[r,l]=[e(t)/2,e(n)/2],s=p=>Math.max(0,gc+(1-2*gc)*(e(p)/2-r)/(l-r)),a=p=>o.map(m=>Te(m,p)),u=new Set(a(4)).size<o.length?o.map(p=>p.toPrecision(6)):a(4);return{place:s,ticks:o.map((p,m)=>({at:s(p),text:u[m]}))}}function _c(e){let[t,n]=[1/0,-1/0];for(let r of e)[t,n]=[Math.min(t,r),Math.max(n,r)];if(t>n)return[0,1];if(n-t>Math.abs(n)*1e-9)return[t,n];let o=Math.abs(t)/10;return o?[t-o,Math.min(n+o,Number.MAX_VALUE)]:[0,1]}function xc(e,t){let[n,o]=_c(e);if(!t||!e.some(Boolean))return ti(m=>m,n,o,ei(n,o));let[r,l]=_c(e.filter(Boolean).map(Math.abs));if(n>=0){let m=l/r<8?ei(r,l):bc(r,l);return ti(Math.log10,r,l,m)}let s=Math.max(r,l*1e-6),a=bc(s*3,l,2),u=[...a.map(m=>-m),0,...a].filter(m=>m>=n&&m<=o);return ti(m=>Math.asinh(m/s),n,o,u.length>2?u:ei(n,o))}var rd=14,ld=14;function Vt({scene:e,title:t,lines:n,limits:o=[],include:r=[],...l}){let[s,a]=le(),[u,p]=le([]),m=s??l.log??!1,b=n.filter(T=>!u.includes(T.label)),_=b.flatMap(T=>T.traces),g=_.flatMap(T=>[...T.low,...T.high]).filter(T=>T!==null),x=o.filter(T=>T.danger).map(T=>T.value),k=xc([...g,...x,...r],m),C=!g.length&&!_.some(T=>T.bad.some(Boolean));function M(T){let v=E=>T.height*(1-k.place(E));Fs(T,e),gr(T,e);let O=[...b].reverse().sort((E,A)=>(E.layer??0)-(A.layer??0));for(let E of O)Hs(T,E,v);o.forEach((E,A)=>{sd(T,E,v(E.value),A)});for(let E of b)ad(T,E,e.shown.length>1)}function S(T){let v=wc(b,T).find(({trace:A,bin:W})=>A.bad[W]),O=$o(e,T).at(0)?.step,E=v&&Math.max(v.trace.first[v.bin],Math.min(v.trace.last[v.bin],T.step));e.go({step:O??E??T.step,restart:void 0})}return f("section",{class:"card chart","aria-label":t,children:[f("header",{children:[f("h3",{children:t}),l.controls,f(mr,{label:"Scale",options:["Linear","Log"],chosen:+m,onChoose:T=>a(!!T)})]}),f("div",{class:"canvas",children:[f(Ar,{scene:e,label:`${t}, by step`,height:176,top:rd,ticks:g.length?k.ticks:[],draw:M,onPick:S,tooltip:T=>id(e,b,T)}),C&&e.main.trouble&&f("p",{class:"blank",children:l.empty??"Not recorded in these steps"})]}),f("div",{class:"legend",children:n.map(({label:T},v)=>f("button",{type:"button",title:T,"aria-pressed":!u.includes(T),onClick:()=>p(u.includes(T)?u.filter(O=>O!==T):[...u,T]),children:[f(vc,{line:n[v]}),f("span",{children:T})]},T))})]})}function vc({line:e}){return f("svg",{width:"18",height:"10","aria-hidden":"true",fill:e.colour,stroke:e.colour,children:e.shape==="band"?f("rect",{x:"0.5",y:"0.5",width:"17",height:"9","fill-opacity":"0.16","stroke-opacity":"0.65"}):e.shape==="stems"?f("circle",{cx:"9",cy:"5",r:"3"}):f("path",{d:"M0 5H18","stroke-width":"2","stroke-dasharray":e.dash?.join(" ")})})}function wc(e,{step:t,reach:n}){return e.flatMap(o=>o.traces.flatMap(r=>{let{first:l,last:s}=r,a=ro(r,t),u=b=>r.bad[b]&&l[b]-n<=t&&t<=s[b]+n,p=r.bad[a.bin]?-1:l.findIndex((b,_)=>u(_)),m=o.shape!=="stems"&&l[0]<=t&&t<=s[s.length-1];return a.away<=n||m?[{line:o,trace:r,bin:p<0?a.bin:p}]:[]}))}function id(e,t,n){let o=wc(t,n).slice(0,ld),r=o.map(({trace:l,bin:s})=>sn(l.first[s],l.last[s]));return f(De,{children:[f("b",{children:r.at(0)??`Step ${n.step}`}),o.map(({line:l,trace:s,bin:a},u)=>f("div",{class:"reading",children:[f(vc,{line:l}),f("span",{children:[l.label,l.traces.length>1&&`, attempt ${s.restart+1}`,r[u]!==r[0]&&` (${r[u].toLowerCase()})`]}),f("b",{children:Ns(s,a)}),s.bad[a]&&f("b",{class:"bad",children:s.bad[a]})]},`${l.label} ${s.restart}`)),$o(e,n).map(({step:l,text:s})=>f("div",{class:"muted",children:[s," at step ",l]},`${s} ${l}`))]})}function sd({pen:e,width:t,height:n},o,r,l){if(r<0||r>=n)return;e.save(),e.strokeStyle=e.fillStyle=Ge(o.danger?"bad":"muted"),e.lineWidth=1,e.setLineDash([4,3]),e.stroke(new Path2D(`M0 ${Math.floor(r)+.5}H${t}`)),e.setLineDash([]),e.strokeStyle=Ge("card"),e.lineWidth=3,e.lineJoin="round",e.textAlign="left";let s=r+(l&&r<n-16?9:-7);e.strokeText(o.label,4,s),e.fillText(o.label,4,s),e.restore()}function ad(e,t,n){let{pen:o}=e;o.strokeStyle=n?t.colour:Ge("bad"),o.lineWidth=1.5;for(let{first:r,last:l,bad:s}of t.traces){let a={first:r.filter((u,p)=>s[p]),last:l.filter((u,p)=>s[p])};for(let[u,p]of wl(e,a,7)){let m=Math.max(1,Math.floor((p-u)/9));for(let b=.5;b<m;b++)o.stroke(new Path2D(`M${u+b*(p-u)/m-3} -10l6 6m0 -6l-6 6`))}}}function Dr(e,t,n){let o=Math.max(1,Math.round(t));if(o>n[1]-n[0])return;let r=Math.round(e-(o-1)/2),l=Math.max(n[0],Math.min(r,n[1]-o+1));return[l,l+o-1]}function Jt({go:e,range:t,whole:n},o,r){let l=o<t[0]||o>t[1];e({step:o,restart:r,...l&&{zoom:Dr(o,t[1]-t[0]+1,n)}})}var kc=[[],[5,3],[1.5,2.5],[8,3,2,3],[3,5],[10,4]],ni=({run:e})=>e.name.replace(/\/numerics$/,"");function fn(e,t){let n=e.shown.length>1;return e.shown.flatMap(o=>{let r=0;return t(o).flatMap(({tensor:l,measure:s,name:a,dash:u})=>{if(!l)return[];let p=s==="range",m=p?0:r++,b=a??it(l,o.replicas);return[{label:n?`${ni(o)}: ${b}`:b,colour:eo(o.slot+(n?0:m),e.dark),dash:u??(n?kc[m%kc.length]:void 0),shape:p?"band":void 0,layer:p?-1:m,traces:zs(o.series,l,s)}]})})}var Or=e=>({tensor:e,measure:"value"});var Sc={global_clipnorm:"global_clipnorm",clipnorm:"clipnorm, for each variable",clipvalue:"clipvalue, for each value"},oi=({traits:e,name:t})=>Sc[e.find(n=>n in Sc)??""]??t;function cd({gradients:e,clipped:t,thresholds:n}){return[{tensor:e,measure:"norm",name:t?"before clipping":"norm"},{tensor:t,measure:"norm",name:"after clipping"},...n.map(o=>({tensor:o,measure:"value",name:oi(o),dash:[2,3]}))]}function Mc({scene:e,onChoose:t}){let n=e.shown.find(({features:l})=>l.gradients);if(!n)return null;let{gradients:o,allGradients:r}=n.features;return f(Vt,{scene:e,title:"Gradient norm",log:!0,lines:fn(e,({features:l})=>cd(l)),controls:f(oo,{label:"Which gradients",options:r.map(l=>[l.id,it(l,n.replicas)]),chosen:o?.id,onChoose:t})})}function Tc({scene:e}){let{run:t,features:n}=e.main,o=n.gradients?.id,r=to("clipping",t,o?{...e.view,tensor:o}:null);return o?f("section",{class:"card clipping","aria-label":"Clipping",children:[f("header",{children:[f("h3",{children:"Clipping"}),f("span",{class:"subject",children:[n.gradients?.name,", over the steps in view"]})]}),r?.steps?f("div",{class:"parts",children:[f(ud,{scene:e,known:r}),f(fd,{known:r}),f(pd,{scene:e,known:r})]}):f("p",{class:"muted",children:r?.steps===0?"Not recorded in these steps":"Reading every step\u2026"})]}):null}function ud({scene:e,known:t}){let{features:n,series:o}=e.main,{clipped:r,compared:l,non_finite:s}=t;return f("div",{children:[l?f(De,{children:[f("b",{class:"figure",children:yl(r/l)}),f("p",{children:[Ue(r)," of ",Tn(l,"step")," clipped"]})]}):f("p",{children:"No clipping was recorded."}),n.thresholds.map(a=>f("p",{class:"muted",children:["Threshold ",Te(o.find(({id:u})=>u===a.id)?.max.at(-1))," (",oi(a),")"]},a.id)),s>0&&f("p",{class:"muted",children:["The gradient is non-finite in ",Tn(s,"step"),"."]})]})}function fd({known:e}){return e.percentiles.length?f("table",{children:[f("thead",{children:f("tr",{children:[f("th",{children:"Percentile"}),f("th",{children:e.compared?"Pre-clip norm":"Norm"})]})}),f("tbody",{children:e.percentiles.map(([t,n])=>f("tr",{children:[f("td",{children:{50:"median",100:"highest"}[t]??`${t}th`}),f("td",{children:Te(n)})]},t))})]}):null}function pd({scene:e,known:t}){return t.variables.length?f("table",{class:"variables",children:[f("thead",{children:f("tr",{children:[f("th",{children:"Share of the squared norm"}),t.examples.map(({step:n,restart:o},r)=>f("th",{children:f("button",{type:"button",class:"link",title:`Open step ${n}`,onClick:()=>Jt(e,n,o),children:r?"at its highest":"at its median"})},r?"highest":"median"))]})}),f("tbody",{children:t.variables.map(({id:n,shares:o})=>f("tr",{children:[f("td",{children:f("button",{type:"button",class:"link quiet",onClick:()=>e.go({tensor:n}),children:e.main.tensors.get(n)?.name})}),o.map((r,l)=>f("td",{class:"share",style:{"--share":`${100*(r??0)}%`},children:r===null?"\u2013":yl(Math.min(r,1))},l?"highest":"median"))]},n))})]}):null}function Cc(e,t,n,o=[]){let r=o.map(u=>u||null),{first:l=[],last:s=[]}=n??{};return{label:e,colour:t,shape:"stems",traces:[{first:l,last:s,restart:0,low:r,high:r,bad:[],alone:[]}]}}function Pc({scene:e}){let t=e.main.trouble?.counts,n=e.shown.length>1?e.shown.map(o=>{let r=o.trouble?.counts,l=r?.nan.map((s,a)=>s+r.posinf[a]+r.neginf[a]);return Cc(ni(o),eo(o.slot,e.dark),r,l)}):["nan","posinf","neginf"].map((o,r)=>Cc(Lo[r],Ge(o),t,t?.[o]));return f(Vt,{scene:e,lines:n,title:"NaN and Inf counts",log:!0,include:[1,10],controls:f("span",{class:"subject",title:"Where steps share a point, their counts are added up",children:"all tensors"}),empty:"Every value in these steps is finite"})}function ri(e){if(!e?.limits)return[];let{underflow:t,slope:n,saturation:o}=e.limits,r=!e.traits.includes("stable"),l=(a,u)=>({value:a,danger:r,label:`${u} at ${Te(a,3)}${r?"":" (harmless with this loss)"}`});if(e.traits.includes("sigmoid")){let a={...l(-t,"and exactly 0"),danger:!1};return[l(o,`${e.dtype} sigmoid is exactly 1`),a]}let s=n<t?[l(n,"the slope of its log overflows")]:[];return[l(t,`${e.dtype} softmax underflows`),...s]}function li(e){let t={tensor:e,measure:"range",name:"min to max"};return e?.role==="logits"&&!e.traits.includes("sigmoid")?[{tensor:e,measure:"gap",name:"widest gap"},t]:[t]}function Ec({scene:e,onChoose:t}){let n=e.shown.find(({features:l})=>l.logits);if(!n)return null;let{logits:o,allLogits:r}=n.features;return f(Vt,{scene:e,title:"Logits",lines:fn(e,({features:l})=>li(l.logits)),limits:ri(o),controls:f(oo,{label:"Which logits",options:r.map(l=>[l.id,it(l,n.replicas)]),chosen:o?.id,onChoose:t})})}function Rc({scene:e,choose:t}){function n(o,r,l){let s=fn(e,({features:u})=>u[r].map(Or)),a=s.some(u=>u.traces.some(({low:p})=>p.some(m=>(m??0)<0)));return s.length>0&&f(Vt,{scene:e,title:o,lines:s,log:l&&!a})}return f("div",{class:"charts",children:[n("Loss","losses",!0),f(Pc,{scene:e}),f(Ec,{scene:e,onChoose:o=>t({logits:o})}),f(Mc,{scene:e,onChoose:o=>t({gradients:o})}),n("Accuracy","accuracy",!1),n("Loss scale","lossScale",!0),f(Tc,{scene:e})]})}var Lc=6;function $r(e,t,n){let o=Ft(null),[r,l]=le(0),s=Math.max(0,Math.min(r,e*t-n));return{box:o,offset:s,start:Math.max(0,Math.floor(s/t)-Lc),stop:Math.min(e,Math.ceil((s+n)/t)+Lc),onScroll:()=>l(o.current?.scrollTop??0),reveal(a){let u=o.current;if(!u||a<0)return;let p=a*t;(p<u.scrollTop||p+t>u.scrollTop+n)&&(u.scrollTop=(a-Math.floor(n/t/3))*t)}}}var Ac=-32768,Dc=-32767,dd=12,si=2,Gt=16,ii=e=>{let t=atob(e),n=new Uint8Array(t.length);for(let o=0;o<t.length;o++)n[o]=t.charCodeAt(o);return n};function Oc(e,t){let[n,o]=[new Int16Array(ii(e.levels).buffer),ii(e.kinds)],r=ii(e.expected),l=e.first.length,[s,a]=[1/0,-1/0],u=e.ids.flatMap((g,x)=>{let k=t.get(g),C=n.subarray(x*l,(x+1)*l),M=C.filter(T=>T>Dc).sort();M.length&&([s,a]=[Math.min(s,M[0]),Math.max(a,M[M.length-1])]);let S=M[M.length>>1]??0;return k?[{tensor:k,levels:C,kinds:o.subarray(x*l,(x+1)*l),expected:r[x],usual:S}]:[]}),p=Int16Array.from(u,g=>g.usual).sort()[u.length>>1]??0,m=50*dd,b=Math.floor(Math.max(s>a?0:s,p-m)/100),_=Math.ceil(Math.min(s>a?0:a,p+m)/100);return{rows:u,decades:[b,Math.max(_,b+1)]}}function $c({levels:e,kinds:t,usual:n},o){let r=Lo.filter((u,p)=>t[o]&1<<p).join(", "),l=e[o];if(l===Ac)return["not recorded",r];if(l===Dc)return[r?"":"norm 0",r];let[s,a]=[l,l-n].map(u=>Te(10**(u/100),2));return[`norm \u2248 ${s}, ${a}\xD7 its median`,r]}var md={light:[["#f3f8e2","#bfe5c0","#6cc3c1","#2f93bf","#2659a5","#14235f"],["#2166ac","#85b8da","#f1f3f5","#e3bb62","#8a5a08"]],dark:[["#1f2544","#2c4a80","#2c7c9e","#3fae9f","#94d68e","#f2f5b0"],["#7dbcff","#3f6f9f","#33373d","#9c7c30","#ffd772"]]},zc=(e,t)=>md[e?"dark":"light"][+t];function hd(e){let t=(n,o)=>Number.parseInt(n.slice(1+2*o,3+2*o),16);return Array.from({length:65},(n,o)=>{let r=o/64*(e.length-1),[l,s,a]=[e[Math.floor(r)],e[Math.ceil(r)],r%1];return`rgb(${[0,1,2].map(u=>Math.round(t(l,u)*(1-a)+t(s,u)*a))})`})}function Nc(e,t,n,o,r){let{pen:l,x:s}=e,a=hd(o.ramp),u=t.first.map((m,b)=>{let _=Math.max(t.last[b]+1,t.first[b+1]??-1/0),[g,x]=[Math.round(s(m-.5)),Math.round(s(_-.5))];return[g,Math.max(x,g+1)]}),p={nan:Ge("nan"),inf:Ge("posinf"),calm:Ge("calm"),on:Ge("card")};for(let[m,b]of n){let _=[];u.forEach(([g,x],k)=>{if(m.levels[k]===Ac)return;let C=Math.max(0,Math.min(1,o.place(m.levels[k],m)));if(l.fillStyle=a[Math.round(64*C)],l.fillRect(g,b,x-g,Gt-1),!m.kinds[k])return;let M=r[k]?m.kinds[k]&~m.expected:0,[S,T,v]=[!!(M&1),M>0,_.at(-1)];v&&v.to>=g&&v.nan===S&&v.fails===T?v.to=x:_.push({from:g,to:x,nan:S,fails:T})});for(let{from:g,to:x,nan:k,fails:C}of _){if(!C){l.fillStyle=p.calm,l.fillRect(g,b+Gt-5,Math.max(x-g,3),4);continue}let M=Math.max(x-g,7),S=(g+x-M)/2;l.fillStyle=k?p.nan:p.inf,l.fillRect(S,b,M,Gt-1),l.strokeStyle=p.on,l.lineWidth=1.2;let T=Math.max(1,Math.floor(M/10)),v=k?"m-2.5 -2.5l5 5m0 -5l-5 5":"m0 -4.5v9",O=E=>`M${S+(E+.5)*M/T} ${b+(Gt-1)/2}${v}`;l.stroke(new Path2D(Array.from({length:T},(E,A)=>O(A)).join("")))}}}var gd=28;function bd(e){return e.flatMap((t,n)=>n&&e[n-1].tensor.phase===t.tensor.phase?[t]:[Wt(t.tensor),t])}function Hc({scene:e}){let{run:t,tensors:n,replicas:o,overview:r,trouble:l,features:s}=e.main,[a,u]=le(""),[p,m]=le(!1),[b,_]=le(!1),g=to("heat_map",t,{...e.view,width:e.width}),x=wt(()=>g&&Oc(g,n),[g,n]),k=wt(()=>{let{test:G}=an(a),Y=({tensor:te,kinds:Z})=>(G(te.name)||a===Wt(te))&&(!b||Z.some(Boolean));return bd(x?.rows.filter(Y)??[])},[x,a,b]),C=Gt*Math.max(3,Math.min(k.length,gd)),{box:M,offset:S,start:T,stop:v,onScroll:O,reveal:E}=$r(k.length,Gt,C),A=wt(()=>Cn(r),[r]),W=(s.opened??A)?.id;Ee(()=>{E(k.findIndex(G=>typeof G!="string"&&G.tensor.id===W))},[W,!x]);let $=k.slice(T,v).map((G,Y)=>[G,(T+Y)*Gt-S]),[F,R]=p?[-si,si]:x?.decades??[0,1],q=zc(e.dark,p);function z(G){if(!g)return;let{first:Y=[],last:te=[]}=l?.failing??{},Z=g.first.map((we,se)=>Y.some((oe,Ze)=>oe<=g.last[se]&&te[Ze]>=we)),U=$.filter(we=>typeof we[0]!="string"),Se=(we,se)=>((we-(p?se.usual:0))/100-F)/(R-F);G.pen.save(),G.pen.clip(new Path2D(`M0 0h${G.width}v${G.height}H0z`)),Nc(G,g,U,{ramp:q,place:Se},Z),G.pen.restore(),gr(G,e,{failure:!1})}function J({step:G,reach:Y,y:te}){let Z=k[Math.floor((te+S)/Gt)];if(!g?.first.length||typeof Z!="object")return;let{bin:U}=ro(g,G),Se=oe=>g.first[oe]-Y<=G&&G<=g.last[oe]+Y,we=Z.kinds[U]?U:Z.kinds.findIndex((oe,Ze)=>oe>0&&Se(Ze)),se=we<0?U:we;return{row:Z,bin:se,first:g.first[se],last:g.last[se]}}function K(G){let Y=J(G);if(!Y)return null;let[te,Z]=$c(Y.row,Y.bin);return f(De,{children:[f("b",{children:sn(Y.first,Y.last)}),f("div",{children:it(Y.row.tensor,o)}),f("div",{children:[te," ",f("b",{class:"bad",children:Z})]})]})}function ne(G){let Y=J(G);if(!Y)return;let te=Math.max(Y.first,Math.min(Y.last,G.step)),Z=$o(e,G).at(0)?.step??te;e.go({step:Z,restart:void 0,tensor:Y.row.tensor.id})}let B=x?.rows.length??0,je=k.filter(G=>typeof G!="string").length;return f("section",{class:"card heat-map","aria-label":"Heat map",children:[f("header",{children:[f("h3",{children:"All tensors"}),f("span",{class:"subject",children:x&&`${je<B?`${Ue(je)} of `:""}${Ue(B)}, in execution order`}),f("label",{children:[f("input",{type:"checkbox",checked:b,onChange:()=>_(!b)}),"Non-finite only"]}),f(no,{label:"Filter tensors",text:a,onChange:u}),f(mr,{label:"Colour",options:["Norm","Change"],chosen:+p,onChoose:G=>m(!!G)})]}),f("div",{class:"scroller",ref:M,onScroll:O,style:{height:Je(C+Go)},children:f("div",{style:{height:Je(Math.max(C,k.length*Gt)+Go)},children:f("div",{class:"window",children:[f("div",{class:"labels",style:{height:Je(C)},children:$.map(([G,Y])=>typeof G=="string"?f("h4",{style:{top:Je(Y)},children:G},G):f("button",{type:"button",class:G.tensor===A?"bad":"",style:{top:Je(Y)},title:`${it(G.tensor,o)} (${Wt(G.tensor)})`,tabIndex:-1,"aria-pressed":G.tensor===s.opened,onClick:()=>e.go({tensor:G.tensor.id}),children:f("bdi",{children:it(G.tensor,o)})},G.tensor.id))}),f(Ar,{scene:e,draw:z,tooltip:K,label:"The norm of every tensor, by step",height:C+Go,top:0,onPick:ne}),!k.length&&f("p",{class:"blank",children:x?"No tensor matches":"Loading\u2026"})]})})}),f("ul",{class:"key",children:[f("li",{children:[p?"Norm against the tensor's median":"Norm",f("span",{children:[Te(10**F),p&&"\xD7"]}),f("i",{class:"ramp",style:{background:`linear-gradient(90deg, ${q})`}}),f("span",{children:[Te(10**R),p&&"\xD7"]})]}),f("li",{class:"cell nan",children:"NaN"}),f("li",{class:"cell inf",children:"Inf"}),f("li",{class:"calm",children:"non-finite, but expected"})]})]})}var _d=["learning_rate","loss_scale","threshold","accuracy"];function Fc({traits:e,role:t,phase:n}){return e.includes("plain")?!e.includes("histogram"):_d.includes(t)||n==="loss"}function yd({features:{opened:e},series:t}){if(!e)return[];if(Fc(e))return[Or(e)];if(e.role==="logits")return li(e);let n={tensor:e,measure:"norm",name:"norm"};return t.some(({id:r,max:l})=>r===e.id&&l.some(s=>s!==null))?[n,{tensor:e,measure:"range",name:"min to max"}]:[n]}function Wc({scene:e}){let{features:t,replicas:n}=e.main,o=t.opened;if(!o)return null;let r=fn(e,yd),l=[Wt(o),...o.traits.includes("plain")?[]:[o.dtype]];return f(Vt,{scene:e,lines:r,title:"History",log:!Fc(o)&&!r.some(s=>s.shape),limits:ri(o),controls:f("span",{class:"subject",children:[f("b",{children:it(o,n)})," \xB7 ",l.join(" \xB7 ")]})})}var ot={size:0,nan:1,posinf:2,neginf:3,zeros:4,ones:5,zeroRows:6,min:7,max:8,norm:9,gap:10};var ai=e=>e.slice(ot.nan,ot.neginf+1),Uo=e=>ai(e).reduce((t,n)=>t+(n??0),0),go=e=>Uo(e)&&!e[ot.norm]?null:e[ot.norm];function xd({now:e,before:t}){let[n,o]=[go(e),go(t)];return n===null||!o||Uo(e)||Uo(t)?null:n/o}function ci({now:e,tensor:t}){let[n,o,r,l]=[ot.gap,ot.zeros,ot.ones,ot.zeroRows].map(a=>e[a]);return[n!==null&&!t.traits.includes("sigmoid")&&`gap ${Te(n,3)}`,l&&Tn(l,"all-zero row"),o&&Tn(o,"zero"),r&&Tn(r,"one")].filter(Boolean).join(", ")}function On(e,t,n,o=Te){return{key:e,title:t,rank:n,text:r=>o(n(r))}}var ui=[{key:"phase",title:"Phase",hint:"Execution order",text:e=>Wt(e.tensor),rank:e=>-e.order},{key:"tensor",title:"Tensor",text:e=>e.tensor.name,rank:e=>e.tensor.name},{key:"replica",title:"Replica",text:e=>String(e.tensor.replica),rank:e=>-e.tensor.replica},On("size","Size",e=>e.now[ot.size],e=>Ue(e??0))],fi=[{key:"bad",title:"Non-finite",text:e=>Ao(ai(e.now),e.now[ot.size]===1),rank:e=>Uo(e.now)},On("min","Min",e=>e.now[ot.min]),On("max","Max",e=>e.now[ot.max]),On("norm","Norm",e=>go(e.now))],pi=[On("min-before","Min",e=>e.before[ot.min]),On("max-before","Max",e=>e.before[ot.max]),{key:"norm-before",title:"Norm",rank:e=>go(e.before),text:({before:e})=>go(e)===null&&Uo(e)?Ao(ai(e).map(t=>t&&1),!0):Te(go(e))},{...On("change","Change",xd,e=>e===null?"":`${Te(e,3)}\xD7`),hint:"This step's norm over the norm before"}];function Ic(e,t,n){let o=e.map(r=>({row:r,rank:t.rank(r)}));return o.sort(({rank:r},{rank:l})=>{if(r===null||l===null)return+(r===null)-+(l===null);let s=typeof r=="string"?r.localeCompare(String(l)):Number(l)-r;return n?-s:s}),o.map(({row:r})=>r)}var Bo=26,vd=2*Bo,wd=18,kd={healthy:"did not fail",skipped:"skipped its update for a non-finite gradient",failed:"failed",poisoned:"failed: the weights were non-finite before it"};function Vc({scene:e,table:t}){let{tensors:n,replicas:o,features:r}=e.main,[l,s]=le(""),[a,u]=le({column:ui[0],reversed:!1}),p=wt(()=>{let{test:A}=an(l),W=t.ids.flatMap(($,F)=>{let R=n.get($);return!R||!(A(R.name)||l===Wt(R))?[]:[{order:F,tensor:R,state:t.states[F],now:t.values[F],before:t.before[F]}]});return Ic(W,a.column,a.reversed)},[t,n,l,a]),m=Bo*wd,{box:b,start:_,stop:g,onScroll:x,reveal:k}=$r(p.length,Bo,m),C=t.ids[t.states.indexOf("origin")],M=r.opened?.id,S=A=>k(p.findIndex(W=>W.tensor.id===A));Ee(()=>S(C),[C]),Ee(()=>S(M),[M]);let T=ui.filter(A=>o||A.key!=="replica"),v=[...T,...fi,...pi];function O(A){u({column:A,reversed:A===a.column&&!a.reversed}),b.current?.scrollTo({top:0})}let E=["phase","tensor","replica"].includes(a.column.key)!==a.reversed;return f("section",{class:"card step-table","aria-label":"Step table",children:[f("header",{children:[f("h3",{children:["Step ",t.step]}),f("span",{class:`subject ${t.status}`,children:kd[t.status]}),t.restarts.length>1&&f(oo,{label:"Attempt",options:t.restarts.map(A=>[String(A),`Attempt ${A+1}`]),chosen:String(t.restart),onChoose:A=>e.go({step:t.step,restart:Number(A)})}),f(no,{label:"Filter rows",text:l,onChange:s})]}),f("div",{class:"scroller",ref:b,onScroll:x,style:{maxHeight:Je(vd+m)},children:[f("table",{"aria-rowcount":p.length+2,children:[f("thead",{children:[f("tr",{children:[T.map(({key:A})=>f("td",{class:A},A)),f("th",{colSpan:fi.length,children:["Step ",t.step]}),f("th",{colSpan:pi.length,children:t.previous===null?"No step before":`Step ${t.previous}`})]}),f("tr",{children:v.map(A=>f("th",{class:A.key,"aria-sort":A===a.column?E?"ascending":"descending":void 0,children:f("button",{type:"button",title:A.hint,onClick:()=>O(A),children:A.title})},A.key))})]}),f("tbody",{children:[f("tr",{class:"spacer",style:{height:Je(_*Bo)}}),p.slice(_,g).map((A,W)=>f("tr",{class:`${A.state} ${A.tensor.id===M?"opened":""}`,"aria-rowindex":_+W+3,children:v.map($=>f("td",{class:$.key,children:$.key==="tensor"?f(Sd,{row:A,scene:e}):$.text(A)},$.key))},A.tensor.id)),f("tr",{class:"spacer",style:{height:Je((p.length-g)*Bo)}})]})]}),!p.length&&f("p",{class:"muted",children:"No tensor matches."})]})]})}function Sd({row:e,scene:t}){let{tensor:n,state:o}=e,r=it(n,!1),l=n.role==="backflow"?`The gradient that reaches ${n.name}`:r;return f("div",{children:[f("button",{type:"button",class:"link quiet",title:`${l} (${n.dtype})`,onClick:()=>t.go({tensor:n.id}),children:f("bdi",{children:r})}),o!=="finite"&&f("span",{class:"tag",children:o}),f("span",{class:"extras",title:ci(e),children:ci(e)})]})}var Gc=100,Uc=10;function Md(e,t,n){let{go:o,range:r,whole:l,step:s,main:a}=e,{failure:u,warnings:p}=a.overview.verdict,m=r[1]-r[0]+1,b=s>=r[0]&&s<=r[1]?s:(r[0]+r[1])/2,_=C=>typeof C=="number"?()=>Jt(e,C,t?.restart):void 0,g=C=>async()=>{try{let M=await Mn(ln("next_failure",{run:a.run.name,step:s,backwards:C}));M.step===null?n(`No ${C?"earlier":"later"} step fails`):Jt(e,M.step,M.restart)}catch(M){n(M.message)}},x=u??p.at(0);function k(C){let M=p.map(v=>v.step).filter(v=>v<C&&v>=C-4*Gc),S=Math.min(C-Gc,(M.at(-1)??C)-Uc),T=[Math.max(l[0],S),Math.min(l[1],C+Uc)];o({zoom:T,step:C,restart:u?.restart})}return{ArrowLeft:_(t?.back),ArrowRight:_(t?.forward),n:u?g(0):void 0,p:u?g(1):void 0,f:x&&(()=>k(x.step)),"+":m>1?()=>o({zoom:Dr(b,Math.floor(m/2),l)}):void 0,"-":e.view.first===void 0?void 0:()=>o({zoom:Dr(b,m*2,l)}),0:e.view.first===void 0?void 0:()=>o({zoom:void 0})}}function Td(e){Eo(()=>{function t(o){if(o.target.matches?.("input:not([type=checkbox]), select")||o.ctrlKey||o.metaKey||o.altKey)return;let l=e[o.key==="="?"+":o.key];l&&(o.preventDefault(),l())}let n=o=>o.target===parent.document.body&&innerHeight>0&&t(o);return addEventListener("keydown",t),parent!==window&&parent.addEventListener("keydown",n),()=>{removeEventListener("keydown",t),parent.removeEventListener("keydown",n)}})}function Bc({scene:e,table:t}){let[n,o]=le(""),[r,l]=le(),s=Md(e,t,x=>{o(x),setTimeout(()=>o(""),3e3)});Td(s);let{run:a,overview:u,trouble:p}=e.main,{failure:m,warnings:b}=u.verdict,_=(x,k,C=k)=>f("button",{type:"button",class:x==="f"?"button primary":"button","aria-label":k,"aria-keyshortcuts":x,title:`${k} (${x.startsWith("Arrow")?`${x.slice(5).toLowerCase()} arrow`:x})`,disabled:!s[x],onClick:s[x],children:C});function g(x){/^-?\d{1,15}$/.test(x.trim())&&Jt(e,Number(x)),l(void 0)}return f(De,{children:[f("div",{class:"toolbar",children:[s.f&&_("f",m?"Lead-up to the failure":"Lead-up to the warning"),f("div",{class:"joined",children:[_("+","Zoom in","+"),_("-","Zoom out","\u2212"),_("0","Whole run")]}),f("output",{class:"range",children:n||sn(...e.range)}),f("div",{class:"joined",children:[_("ArrowLeft","Previous step","\u2039"),f("input",{"aria-label":"Step",inputMode:"numeric",style:{width:`${Math.max(4,String(e.whole[1]).length)+3}ch`},value:r??e.step,onInput:x=>l(x.currentTarget.value),onChange:x=>g(x.currentTarget.value)}),_("ArrowRight","Next step","\u203A")]}),m&&_("n","Next failure"),f("a",{class:"button",title:"Download every tensor of this run, for the steps in view",href:ln("csv",{run:a.name,...e.view}),download:`${a.name.replace(/^\.$/,"run").replace(/[\\/]/g,"_")}.csv`,children:"CSV"})]}),f("ul",{class:"key","aria-label":"Marks",children:[m&&f("li",{class:"failing",children:"failing steps"}),!!p?.counts.first.length&&f("li",{class:"cross",children:"non-finite"}),b.length>0&&f("li",{class:"warned",children:"warning"}),!!p?.skipped.first.length&&f("li",{class:"skipped",children:"update skipped"}),u.attempts.length>1&&f("li",{class:"restart",children:"restart"}),f("li",{class:"hint",children:"Drag to zoom, click to open a step, double-click to zoom out"})]})]})}function Cd({kind:e,dtype:t,limit:n,stable:o}){let r=Te(n,3),l="The loss works on logits, so no size is a danger";return{gap:["Widest logit gap",o?l:`log(softmax) gives out at ${r} in ${t}`],logit:["Largest logit",o?l:`A sigmoid saturates at ${r} in ${t}`],norm:["Highest gradient norm",`Its square overflows at ${r}`],value:["Largest value",`${t} ends at ${r}`]}[e]}function Pd({kind:e,value:t,limit:n}){return e==="gap"||e==="logit"?t/n:Math.log1p(t)/Math.log(n)}function jc({scene:e}){let{overview:t,tensors:n}=e.main;return t.headroom.length?f("ul",{class:"headroom","aria-label":"Headroom",children:t.headroom.map(o=>{let[r,l]=Cd(o),s=o.stable?0:Math.min(1,Pd(o));return f("li",{children:[f("span",{class:"muted",children:r}),f("div",{children:[f("b",{children:Te(o.value,3)}),f("button",{type:"button",class:"link",onClick:()=>e.go({tensor:o.id}),children:n.get(o.id)?.name})]}),f("div",{class:s>=.8?"meter near":"meter",children:f("div",{style:{width:`${100*s}%`}})}),f("span",{class:"muted",children:l})]},o.kind)})}):null}var di=12,mi={poisoned:"Poisoned: the weights are non-finite",recovered:"Recovered: the run ends on finite values",ongoing:"Ongoing: the last recorded step fails too"};function hi({failure:e,warnings:t,gaps:n,first_step:o}){if(e)return`failed at step ${e.step}`;if(o===null)return"cannot be read";let r=n.length?", as far as it can be read":"";return t.length?`has ${t.length>1?`${t.length} warnings`:"a warning"}${r}`:`is healthy${r}`}function gi(e){let{phase:t,layer:n,worker:o,replica:r,restart:l,rows:s}=e,a=s&&s.length>di?` and ${s.length-di} more`:"";return[t&&`phase ${t}`,n&&`layer ${n}`,o&&`worker ${o}`,r&&`replica ${r}`,l&&`attempt ${l+1}`,s?.length&&`batch row${s.length>1?"s":""} ${s.slice(0,di).join(", ")}${a}`].filter(u=>!!u)}var bi=({file:e,line:t})=>e&&t!==null?`${e}:${t}`:e,zr=({file:e,offset:t,length:n,reason:o})=>e?`${e}, ${Ue(n)} bytes from byte ${Ue(t)}: ${o}`:o,bo=e=>e.replace(/[\\`*_[\]<>&|~$]/g,"\\$&").replace(/\s+/g," ");function Kc(e){let{failure:t,first_step:n,last_step:o}=e,r=(s,a)=>a.length?[`**${s}**`,a.map(u=>`- ${bo(u)}`).join(`
`)]:[],l=[`### ${bo(e.run)} ${hi(e)}`];if(t){let{op:s}=t;l.push(`${bo(t.message)} (\`${t.cause}\`)`,`**Origin:** ${bo([t.tensor,...gi(t)].join(", "))}`),s&&l.push(`**Op:** ${bo([s.type,bi(s)].filter(Boolean).join(" at "))}`),s?.source&&l.push(s.source.replace(/^/gm,"    ")),l.push(...r("Evidence",t.evidence),`**Fix:** ${bo(t.fix)}`,`**Outcome:** ${mi[t.outcome]}`)}return l.push(...r("Warnings",e.warnings.map(s=>`Step ${s.step}: ${s.message}`)),...r("Unreadable",e.gaps.map(zr)),...r("Notes",e.notes)),n!==null&&l.push(`Steps ${n} to ${o} were recorded.`),`${l.join(`

`)}
`}var _i=5;function yi({overview:e,scene:t}){let{verdict:n}=e,{failure:o,warnings:r,gaps:l,notes:s,first_step:a,last_step:u}=n;return f("section",{class:`card verdict ${n.status}`,"aria-label":"Verdict",children:[f("header",{children:[f(Do,{status:n.status}),f("h2",{children:[f("span",{class:"run",children:n.run})," ",hi(n)]}),f(Oo,{label:"Copy as Markdown",text:()=>Kc(n)})]}),o&&t&&f(Ed,{failure:o,scene:t}),!o&&a!==null&&u!==null&&f("p",{class:"message",children:[sn(a,u),": no recorded step failed."]}),r.length>0&&f("ul",{class:"warnings","aria-label":"Warnings",children:r.map(({kind:p,step:m,message:b})=>f("li",{children:[f(Do,{status:"warning"}),f("span",{children:[t&&f("button",{type:"button",class:"link",onClick:()=>Jt(t,m),children:["Step ",m,":"]})," ",b]})]},p))}),t&&f(jc,{scene:t}),l.length+s.length>0&&f("ul",{class:"notes","aria-label":"Notes",children:[l.slice(0,_i).map(p=>f("li",{children:["Unreadable: ",zr(p),"."]},zr(p))),l.length>_i&&f("li",{children:["And ",l.length-_i," more unreadable stretches."]}),s.map(p=>f("li",{children:p},p))]})]})}function Ed({failure:e,scene:t}){let{op:n}=e;function o(){Jt(t,e.step,e.restart),t.go({tensor:Cn(t.main.overview)?.id}),document.querySelector(".step-table")?.scrollIntoView({block:"nearest"})}return f(De,{children:[f("p",{class:"message",children:e.message}),f("div",{class:"columns",children:[f("dl",{children:[f("dt",{children:"Origin"}),f("dd",{children:[f("button",{type:"button",class:"link",onClick:o,children:e.tensor}),gi(e).map(r=>` \xB7 ${r}`)]}),n&&f(De,{children:[f("dt",{children:"Op"}),f("dd",{children:[f("b",{children:n.type}),n.file&&f("span",{title:n.file,children:[" ","at ",bi(n)?.replace(/^.*[\\/](?=.*[\\/])/,"\u2026/")]}),n.source&&f("pre",{children:n.source})]})]}),f("dt",{children:"Evidence"}),f("dd",{children:f("ul",{children:e.evidence.map(r=>f("li",{children:r},r))})}),f("dt",{children:"Outcome"}),f("dd",{children:mi[e.outcome]})]}),f("div",{class:"fix",children:[f("header",{children:[f("h3",{children:e.cause==="unknown"?"Next":"Fix"}),f(Oo,{label:"Copy",text:()=>e.fix})]}),f("p",{children:e.fix})]})]})]})}function Rd(){let e=()=>Math.min(1200,Math.max(300,100*Math.round((innerWidth-360)/200))),[t,n]=le(e);return Ee(()=>{let o=()=>innerWidth&&n(e());return addEventListener("resize",o),()=>removeEventListener("resize",o)}),t}function Yc({runs:e,slots:t,place:n,go:o,dark:r}){let[l,s]=le({}),a=Rd(),u={first:n.zoom?.[0],last:n.zoom?.[1]},p=Ro("overview",e.map($=>[$,{}])),m=wt(()=>new Map([...p].map(([$,F])=>[$,new Map(F.tensors.map(R=>[R.id,R]))])),[p]),b=p.get(e[0].name),{failure:_,warnings:g,last_step:x}=b?.verdict??{},k=n.step??_?.step??g?.at(0)?.step??x??0,C=n.tensor??(b&&Ld(b)),M=e.flatMap(($,F)=>{let R=p.get($.name);return R?.attempts.length?{run:$,slot:t[F],overview:R,features:xl(R,l,C)}:[]}),S=Ro("series",M.filter(({features:$})=>hr($).length).map(({run:$,features:F})=>[$,{...u,width:a,tensor:hr(F)}])),T=Ro("trouble",M.map(({run:$})=>[$,{...u,width:a}])),v=to("step",e[0],b?.attempts.length?{step:k,restart:n.restart}:null);if(!b)return null;if(!b.attempts.length)return f(yi,{overview:b});let O=M.map($=>({...$,tensors:m.get($.run.name)??new Map,replicas:$.overview.tensors.some(F=>F.replica>0),series:S.get($.run.name)?.series??[],trouble:T.get($.run.name)})),E=O.flatMap($=>$.overview.attempts).flat(),A=[Math.min(...E),Math.max(...E)],W={shown:O,whole:A,view:u,width:a,dark:r,go:o,main:O[0],range:n.zoom??A,step:v?.step??k};return f(De,{children:[f(yi,{overview:b,scene:W}),f(Bc,{scene:W,table:v}),f(Rc,{scene:W,choose:$=>s({...l,...$})}),f(Hc,{scene:W},`heat ${e[0].name}`),f(Wc,{scene:W}),v&&f(Vc,{scene:W,table:v},`table ${e[0].name}`)]})}function Ld(e){let t=e.verdict.warnings.at(0)?.tensor,n=Cn(e)??e.tensors.find(r=>r.name===t),o=hr(xl(e,{}));return o.length?n&&!o.includes(n.id)?n.id:void 0:(n??e.tensors.at(0))?.id}var qc={failed:0,warning:1,healthy:2},Ad=new Intl.Collator("en",{numeric:!0}).compare,Dd=(e,t)=>qc[e.status]-qc[t.status]||Ad(e.name,t.name);function Jc(){let e=Ms(),[t,n]=Rs(),[o,r]=Ps(),l=[...o?.runs??[]].sort(Dd),s=x=>l.find(k=>k.name===x),a=t.run!==void 0&&!s(t.run),u=a?void 0:s(t.run)??l.at(0),p=[...new Set(t.compare)].flatMap(x=>s(x)??[]),m=u?[u,...p.filter(x=>x!==u)].slice(0,rn):[],b=x=>x.map(k=>k.name),_=ws(b(l),b(m)),g=o?.loading?void 0:u?.name;return Ee(()=>{g!==void 0&&t.run===void 0&&n({run:g})},[g,t.run,n]),f("div",{class:"app",children:[l.length>0&&f($s,{runs:l,shown:m,slots:_,dark:e,go:n}),f("main",{children:[f(As,{loading:o?.loading,retry:r}),u&&f(Yc,{runs:m,slots:_,place:t,go:n,dark:e}),o&&!o.loading&&!l.length&&f(Os,{}),o&&!o.loading&&l.length>0&&a&&f("p",{class:"notice",children:["There is no run ",f("b",{children:t.run})," in this log folder. Pick one from the list."]})]})]})}var Zc=`:root {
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

.app {
  display: flex;
  height: 100vh;
}
main {
  flex: 1;
  min-width: 0;
  padding: 0 14px 14px;
  overflow-y: auto;
  overflow-anchor: none;
  scroll-padding-top: 48px;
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
`;var Qc=`.toolbar {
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
.range {
  flex: 1;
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
  inset: 0 0 24px;
  display: grid;
  place-items: center;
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
.heat-map label {
  display: flex;
  align-items: center;
  gap: 3px;
  white-space: nowrap;
}
.heat-map .scroller {
  margin-right: -10px;
  overflow: hidden auto;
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
`;var Xc=`.runs {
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
.runs .name .muted {
  display: inline-block;
  font-size: 11px;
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
`;var eu=`table {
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
`;var tu=`.verdict {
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
  grid-template-columns: minmax(0, 5fr) minmax(0, 3fr);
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
`;function g0(){let e=document.createElement("style");e.textContent=[cs,Zc,Xc,tu,Qc,eu].join(`
`),document.head.append(e),document.documentElement.lang="en",as(f(Jc,{}),document.body.appendChild(document.createElement("div")))}export{g0 as render};
