// What the user is looking at. It lives in TensorBoard's URL, so a link shows the same thing.
import { useCallback, useEffect, useState } from "preact/hooks";
import type { Range } from "../data/types";

export interface Place {
  /** The tab follows whichever run speaks for it, unless a `run` was chosen. */
  training?: string;
  run?: string;
  compare?: string[];
  step?: number;
  /** The open attempt. Without it, the latest. */
  restart?: number;
  /** A place in the run's list of failures. Without it, the open attempt's first. */
  failure?: number;
  /** Without it, the tab chooses. */
  zoom?: Range | "all";
  tensor?: string;
  /** The filters of the list of trainings, of the heat map and of the step table. */
  filter?: string;
  heat_filter?: string;
  row_filter?: string;
}

export type Go = (change: Place) => void;

const PREFIX = "p.numerics.";
const STEP = /^-?\d{1,15}$/;

function read(): Place {
  const keys = new URLSearchParams(parent.location.hash.slice(1));
  const text = (key: string) => keys.get(PREFIX + key) ?? undefined;
  const whole = (value = "") => (STEP.test(value) ? Number(value) : undefined);
  const [first, last] = (text("zoom") ?? "").split(":").map((part) => whole(part));
  const valid = first !== undefined && last !== undefined && first <= last;
  const range = valid ? ([first, last] as const) : undefined;
  return {
    training: text("training"),
    run: text("run"),
    compare: text("compare")?.split("\n"),
    step: whole(text("step")),
    restart: whole(text("restart")),
    failure: whole(text("failure")),
    zoom: text("zoom") === "all" ? "all" : range,
    tensor: text("tensor"),
    filter: text("filter"),
    heat_filter: text("heat_filter"),
    row_filter: text("row_filter"),
  };
}

function write(place: Place): void {
  const values = {
    ...place,
    compare: place.compare?.join("\n"),
    zoom: [place.zoom].flat().join(":"),
  };
  const ours = Object.entries(values)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([key, value]) => `${PREFIX}${key}=${encodeURIComponent(String(value))}`);
  const url = new URL(parent.location.href);
  const others = url.hash.slice(1).split("&");
  url.hash = [...others.filter((part) => !part.startsWith(PREFIX)), ...ours].join("&");
  parent.history.replaceState(parent.history.state, "", url);
}

/** The third result sets what a link needs besides: choices of the tab's that may later change. */
export function usePlace(): [Place, Go, Go] {
  const [place, setPlace] = useState(read);
  const [implied, imply] = useState<Place>({});
  useEffect(() => {
    // Browsers limit how often history may change, and an arrow key repeats faster than that.
    const [run, restart] = [place.run ?? implied.run, place.restart ?? implied.restart];
    const timer = setTimeout(() => write({ ...place, run, restart }), 100);
    return () => clearTimeout(timer);
  }, [place, implied]);
  useEffect(() => {
    const follow = () => parent.location.hash.includes(PREFIX) && setPlace(read());
    parent.addEventListener("hashchange", follow);
    return () => parent.removeEventListener("hashchange", follow);
  }, []);
  return [place, useCallback((change) => setPlace((old) => ({ ...old, ...change })), []), imply];
}
