// Loading and errors, at the top of the tab.
import { useActivity } from "../data/activity";
import type { Listing } from "../data/types";
import { count } from "../format";

const megabytes = (bytes: number) => count(Math.round(bytes / 1e6));

export function Activity({ loading, retry }: { loading?: Listing["loading"]; retry: () => void }) {
  const { busy, error } = useActivity();
  return (
    <div class="activity" aria-busy={busy}>
      {error && (
        <p class="notice error" role="alert">
          <span>{error}</span>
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
