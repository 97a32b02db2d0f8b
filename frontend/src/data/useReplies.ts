import { useEffect, useRef, useState } from "preact/hooks";
import { report } from "./activity";
import { get, type Parameters, url } from "./request";
import type { Run } from "./types";

const SHARPEN_AFTER_MS = 200; // someone who is still zooming needs no fine detail yet

const failed = new Set<() => void>();

export function retryFailed(): void {
  for (const retry of failed) retry();
}

interface Held<T> {
  address: string;
  stamp: number;
  reply: T & { coarse?: boolean };
  final: boolean;
}

/**
 * One reply for each run, by its name. A run's old reply stays until the new one is there.
 * A coarse reply is shown at once, and then replaced by a thorough one.
 */
export function useReplies<T>(route: string, asks: [Run, Parameters][]): Map<string, T> {
  const held = useRef(new Map<string, Held<T>>());
  const [replies, setReplies] = useState(new Map<string, T>());
  const [tries, setTries] = useState(0);
  const wanted = asks.map(([run, parameters]) => ({
    run,
    address: url(route, { run: run.name, ...parameters }),
  }));
  const key = JSON.stringify([tries, wanted]);

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const retry = () => setTries((count) => count + 1);
    for (const name of held.current.keys()) {
      if (!wanted.some(({ run }) => run.name === name)) held.current.delete(name);
    }

    async function load(run: Run, address: string): Promise<void> {
      const old = held.current.get(run.name);
      const same = old?.address === address;
      if (same && old.stamp === run.stamp && old.final) return;
      // After a reload, a coarse reply would only blur what is on the screen.
      for (const thorough of same ? [true] : [false, true]) {
        const reply = await get<Held<T>["reply"]>(
          address + (thorough ? "&thorough=1" : ""),
          signal,
        );
        if (signal.aborted) return;
        const final = thorough || !reply.coarse;
        held.current.set(run.name, { address, stamp: run.stamp, reply, final });
        setReplies(new Map([...held.current].map(([name, one]) => [name, one.reply])));
        if (final) return;
        await new Promise((resolve) => setTimeout(resolve, SHARPEN_AFTER_MS));
      }
    }

    report(controller, "busy");
    Promise.all(wanted.map(({ run, address }) => load(run, address))).then(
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
  return replies;
}

export function useReply<T>(route: string, run: Run, parameters: Parameters | null): T | undefined {
  const reply = useReplies<T>(route, parameters ? [[run, parameters]] : []).get(run.name);
  return parameters ? reply : undefined;
}
