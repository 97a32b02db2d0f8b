// What the page around our frame tells us: its theme, and when to reload.
import { useEffect, useState } from "preact/hooks";

export function onReload(listener: () => void): () => void {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = (event) => {
    const { type, id, isReply } = JSON.parse(event.data);
    if (isReply) return;
    port1.postMessage(JSON.stringify({ type, id, payload: null, error: null, isReply: true }));
    if (type === "experimental.DataReloaded") listener();
  };
  parent.postMessage("experimental.bootstrap", location.origin, [port2]);
  return () => port1.close();
}

function adoptTheme(): boolean {
  const dark = parent.document.body.classList.contains("dark-mode");
  document.documentElement.classList.toggle("dark", dark);
  return dark;
}

export function useDarkMode(): boolean {
  const [dark, setDark] = useState(adoptTheme);
  useEffect(() => {
    const observer = new MutationObserver(() => setDark(adoptTheme()));
    observer.observe(parent.document.body, { attributeFilter: ["class"] });
    return () => observer.disconnect();
  }, []);
  return dark;
}
