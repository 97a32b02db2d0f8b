import { colour, themed } from "../colours";
import type { Counts } from "../data/types";
import { KINDS } from "../format";
import { Chart } from "../plot/Chart";
import type { Line } from "../plot/lines";
import type { Scene } from "../scene";

function stems(
  label: string,
  colour: string,
  counts: Counts | undefined,
  sums: number[] = [],
): Line {
  const high = sums.map((sum) => sum || null);
  const { first = [], last = [] } = counts ?? {};
  const trace = { first, last, restart: 0, faded: false, low: high, high, bad: [], alone: [] };
  return { key: label, label, colour, shape: "stems", traces: [trace] };
}

export function CountsChart({ scene }: { scene: Scene }) {
  const { attempts, open, failures } = scene.main.overview;
  const counts = scene.main.trouble.reply?.counts;
  const answers = scene.shown.map(({ trouble }) => trouble);
  const evaluated = failures.some(({ during }) => during !== "training");
  const recorded = answers.some(({ reply }) => reply?.recorded);
  const lines =
    scene.shown.length > 1
      ? scene.shown.map((shown) => {
          const own = shown.trouble.reply?.counts;
          const sums = own?.nan.map((nan, bin) => nan + own.posinf[bin] + own.neginf[bin]);
          return stems(shown.name, colour(shown.slot, scene.dark), own, sums);
        })
      : (["nan", "posinf", "neginf"] as const).map((kind, n) =>
          stems(KINDS[n], themed(kind), counts, counts?.[kind]),
        );
  return (
    <Chart
      {...{ scene, lines, answers }}
      title="NaN and Inf counts"
      log
      include={[1, 10]}
      controls={
        <span class="subject" title="Where steps share a point, their counts are added up">
          all tensors{attempts.length > 1 && ` of attempt ${open.restart + 1}`}
        </span>
      }
      empty={
        recorded ? `Every value in these ${evaluated ? "training " : ""}steps is finite` : undefined
      }
    />
  );
}
