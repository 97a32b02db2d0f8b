import { useEffect, useMemo, useState } from "preact/hooks";
import { onReload } from "../host/tensorboard";
import { report } from "./activity";
import { get, url } from "./request";
import type { Listing } from "./types";
import { retryFailed } from "./useAnswers";

/** A TensorBoard that was restarted reads the logs anew. Until it is done, the old list serves. */
const isBehind = (partial: Listing, old: Listing) => partial.runs.length < old.runs.length;

/** The runs, kept up to date while the server reads, and whenever TensorBoard reloads. */
export function useListing(): [Listing | undefined, () => void] {
  const [listing, setListing] = useState<Listing>();
  const reload = useMemo(() => {
    const owner = {};
    let latest: AbortController | undefined;
    return async () => {
      latest?.abort();
      latest = new AbortController();
      const { signal } = latest;
      report(owner, "busy");
      try {
        // While it is reading, the server takes a moment to answer, which paces this loop.
        let reply = await get<Listing>(url("runs", { reload: 1 }), signal);
        for (; reply.loading; reply = await get<Listing>(url("runs", {}), signal)) {
          const partial = reply;
          setListing((old) =>
            old && isBehind(partial, old) ? { ...old, loading: partial.loading } : partial,
          );
        }
        setListing(reply);
        report(owner, reply.error ? new Error(reply.error) : undefined);
        retryFailed();
      } catch (error) {
        if (!signal.aborted) report(owner, error as Error);
      }
    };
  }, []);
  useEffect(() => {
    reload();
    return onReload(reload);
  }, [reload]);
  return [listing, reload];
}
