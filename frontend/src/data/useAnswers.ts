import { useEffect, useRef, useState } from "preact/hooks";
import { report } from "./activity";
import { get, type Parameters, url } from "./request";
import type { Run } from "./types";

const SHARPEN_AFTER_MS = 200; // someone who is still zooming needs no fine detail yet

const failed = new Set<() => void>();

export function retryFailed(): void {
  for (const retry of failed) retry();
}

export type Load = "loading" | "ready" | "failed";

/** While it is loading, `reply` is still the one to the question before, which was `asked`. */
export interface Answer<T> {
  load: Load;
  reply?: T;
  asked?: Parameters;
}

interface Held<T> {
  address: string;
  asked: Parameters;
  stamp: number;
  reply?: T;
  final: boolean;
}

/**
 * One answer for each run. With no parameters, nothing is asked.
 * A coarse reply is shown at once, and then replaced by a thorough one.
 */
export function useAnswers<T>(route: string, asks: [Run, Parameters | null][]): Answer<T>[] {
  const held = useRef(new Map<string, Held<T>>()).current;
  const [, setArrivals] = useState(0);
  const [tries, setTries] = useState(0);
  const wanted = asks.map(
    ([run, asked]) => asked && { run, asked, address: url(route, { run: run.name, ...asked }) },
  );
  const key = JSON.stringify([tries, wanted]);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const retry = () => setTries((count) => count + 1);
    for (const name of held.keys()) {
      if (!wanted.some((one) => one?.run.name === name)) held.delete(name);
    }

    async function load(run: Run, asked: Parameters, address: string): Promise<void> {
      function hold(reply: T | undefined, final: boolean): void {
        if (signal.aborted) return;
        held.set(run.name, { address, asked, stamp: run.stamp, reply, final });
        setArrivals((count) => count + 1);
      }
      const old = held.get(run.name);
      const same = old?.address === address;
      if (same && old.stamp === run.stamp && old.final) return;
      try {
        // After a reload, a coarse reply would only blur what is on the screen.
        if (!same) {
          const quick = await get<T & { coarse?: boolean }>(address, signal);
          hold(quick, !quick.coarse);
          if (!quick.coarse) return;
          await new Promise((resolve) => setTimeout(resolve, SHARPEN_AFTER_MS));
        }
        hold(await get<T>(`${address}&thorough=1`, signal), true);
      } catch (error) {
        // The reply to another question must not stand in for this one.
        if (held.get(run.name)?.address !== address) hold(undefined, false);
        throw error;
      }
    }

    report(controller, "busy");
    Promise.all(wanted.map((one) => one && load(one.run, one.asked, one.address))).then(
      () => report(controller),
      (error) => {
        if (signal.aborted) return;
        report(controller, error);
        failed.add(retry);
      },
    );
    return () => {
      controller.abort();
      failed.delete(retry);
      report(controller);
    };
  }, [key]);

  return wanted.map((one) => {
    if (!one) return { load: "ready" };
    const { address, reply, asked } = held.get(one.run.name) ?? {};
    return { load: address !== one.address ? "loading" : reply ? "ready" : "failed", reply, asked };
  });
}

export const useAnswer = <T>(route: string, run: Run, parameters: Parameters | null) =>
  useAnswers<T>(route, [[run, parameters]])[0];

/** What to say in place of figures that are not there. */
export const MISSING = { loading: "Loading…", failed: "Could not be loaded" };
