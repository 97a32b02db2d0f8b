// Loading and errors, at the top of the tab.
import { useEffect } from "preact/hooks";
import { useActivity } from "../data/activity";
import { Unreachable } from "../data/request";
import type { Listing } from "../data/types";
import { count } from "../format";

const RETRY_MS = 2000;

const megabytes = (bytes: number) => count(Math.round(bytes / 1e6));

export function Activity({ loading, retry }: { loading?: Listing["loading"]; retry: () => void }) {
  const { busy, error } = useActivity();
  const unreachable = error instanceof Unreachable;
  useEffect(() => {
    if (!unreachable) return;
    const timer = setInterval(retry, RETRY_MS);
    return () => clearInterval(timer);
  }, [unreachable, retry]);
  return (
    <div class="activity" aria-busy={busy}>
      {error && (
        <p class="notice error" role="alert">
          <span>{error.message}</span>
          <button type="button" class="button" onClick={retry}>
            Try again
          </button>
        </p>
      )}
      {loading && !error && (
        <p class="notice" role="status">
          <span>
            Reading the logs
            {loading.total >= 1e6 &&
              `: ${megabytes(loading.done)} of ${megabytes(loading.total)} MB`}
          </span>
          {loading.total ? <progress value={loading.done} max={loading.total} /> : <progress />}
        </p>
      )}
    </div>
  );
}
