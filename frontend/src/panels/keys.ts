// What each key does, and the queue in which presses wait while a step loads.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, url } from "../data/request";
import type { Maybe, StepReply } from "../data/types";
import { around, eventOf, leadUp, openFailure, type Scene, visit } from "../scene";

export function actionsOf(scene: Scene, table: StepReply | undefined, say: (text: string) => void) {
  const { go, range, whole, step, main } = scene;
  const { open, failures } = main.overview;
  const length = range[1] - range[0] + 1;
  const centre = step >= range[0] && step <= range[1] ? step : (range[0] + range[1]) / 2;
  const move = (to: Maybe | undefined) =>
    typeof to === "number" ? () => visit(scene, to) : undefined;
  const search = (backwards: number) => async () => {
    try {
      const found = await get<{ step: Maybe; restart: number; failure: Maybe }>(
        url("next_failure", { run: main.run.name, step, backwards, restart: open.restart }),
      );
      if (found.step === null) say(`No ${backwards ? "earlier" : "later"} step fails`);
      else if (found.failure !== null && failures[found.failure]) openFailure(scene, found.failure);
      else visit(scene, found.step, found.restart);
    } catch (error) {
      say((error as Error).message);
    }
  };
  const spike = (backwards: boolean) => () => {
    const beyond = scene.spikes.filter((one) => (backwards ? one.step < step : one.step > step));
    const found = beyond.at(backwards ? -1 : 0);
    if (found) visit(scene, found.step);
    else say(`No ${backwards ? "earlier" : "later"} step spikes`);
  };
  const focus = (selector: string) => () => document.querySelector<HTMLElement>(selector)?.focus();
  const event = eventOf(main.overview);
  const zoomed = scene.view.first !== undefined;
  return {
    ArrowLeft: move(table?.back),
    ArrowRight: move(table?.forward),
    n: failures.length ? search(0) : undefined,
    p: failures.length ? search(1) : undefined,
    s: scene.spikes.length ? spike(false) : undefined,
    S: scene.spikes.length ? spike(true) : undefined,
    d: focus(".depth ol [aria-pressed=true]"),
    h: focus(".heat-map .scroller"),
    f: event && (() => go({ zoom: leadUp(scene, event.step), step: undefined })),
    "+": length > 1 ? () => go({ zoom: around(centre, Math.floor(length / 2), whole) }) : undefined,
    "-": zoomed ? () => go({ zoom: around(centre, length * 2, whole) }) : undefined,
    "0": zoomed ? () => go({ zoom: "all" }) : undefined,
  };
}

export type Actions = ReturnType<typeof actionsOf>;
type Key = keyof Actions;

/** Each press acts on the outcome of the one before it. Returns the way to press a key. */
export function useKeys(actions: Actions, loading: boolean): (key: Key) => void {
  const queue = useRef<Key[]>([]).current;
  const acting = useRef(false);
  const [, setTurns] = useState(0);
  const nextTurn = () => setTurns((count) => count + 1);

  function press(key: Key): void {
    queue.push(key);
    nextTurn();
  }

  useLayoutEffect(() => {
    const key = loading || acting.current ? undefined : queue.shift();
    if (!key) return;
    acting.current = true;
    Promise.resolve(actions[key]?.()).then(() => {
      acting.current = false;
      nextTurn();
    });
  });

  useLayoutEffect(() => {
    function listen(event: KeyboardEvent): void {
      const typing = (event.target as Element).matches?.("input:not([type=checkbox]), select");
      if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
      const key = event.key === "=" ? "+" : event.key;
      if (!Object.hasOwn(actions, key)) return;
      event.preventDefault();
      // A key that is held down stops acting when it is let go.
      if (!event.repeat || !queue.length) press(key as Key);
    }
    // Until the first click in our frame, keys go to TensorBoard's page.
    const outside = (event: KeyboardEvent) =>
      event.target === parent.document.body && innerHeight > 0 && listen(event);
    addEventListener("keydown", listen);
    if (parent !== window) parent.addEventListener("keydown", outside);
    return () => {
      removeEventListener("keydown", listen);
      parent.removeEventListener("keydown", outside);
    };
  }, []);
  return press;
}
