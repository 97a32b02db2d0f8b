// A chart's tooltip: what each line is at the step that the pointer means.
import type { Pinpoint } from "../data/types";
import { useAnswer } from "../data/useAnswers";
import { moments } from "../format";
import type { Scene } from "../scene";
import { type Aim, pinpointing } from "./aim";
import { type Line, nearest, reading, tracesOf } from "./lines";
import { MARKS, marksAt } from "./marks";
import type { Pointer } from "./Plot";

const MOST_READINGS = 14;

interface Props {
  scene: Scene;
  lines: Line[];
  pointer: Pointer;
  aim?: Aim;
}

export function Readings({ scene, lines, pointer, aim }: Props) {
  const { overview } = scene.main;
  const run = aim?.source?.run ?? scene.main.run;
  const ids = lines.flatMap(({ source }) =>
    source?.run.name === run.name ? source.tensor.id : [],
  );
  const binned = scene.range[1] - scene.range[0] >= scene.width || aim?.first !== aim?.last;
  const asked = aim && binned && ids.length ? pinpointing(aim, ids) : null;
  const answer = useAnswer<Pinpoint>("pinpoint", run, asked);
  const exact = answer.load === "ready" ? answer.reply : undefined;
  const step = exact?.step ?? aim?.first ?? pointer.step;

  const found = lines.flatMap((line) => {
    const { source } = line;
    const single =
      exact && source?.run.name === run.name
        ? tracesOf(exact.series, source.tensor, source.measure)
        : [];
    return line.traces.flatMap((own) => {
      const trace = single.find(({ restart }) => restart === own.restart) ?? own;
      const { first, last } = trace;
      const { bin, away } = nearest(trace, step);
      const between = line.shape !== "stems" && first[0] <= step && step <= last[last.length - 1];
      if (away > pointer.reach && !between) return [];
      return { line, trace, bin, faded: own.faded, span: moments(overview, first[bin], last[bin]) };
    });
  });
  found.sort((a, b) => +a.faded - +b.faded);
  const heading =
    aim && (exact || aim.first === aim.last) ? moments(overview, step) : found.at(0)?.span;
  return (
    <>
      <b>{heading ?? moments(overview, step)}</b>
      {found.slice(0, MOST_READINGS).map(({ line, trace, bin, span }, n) => (
        <div class="reading" key={`${line.key} ${n}`}>
          <Swatch line={line} />
          <span>
            {line.label}
            {line.traces.some(({ faded }) => faded) && `, attempt ${trace.restart + 1}`}
            {span !== heading && ` (${span.toLowerCase()})`}
          </span>
          <b>{reading(trace, bin)}</b>
          {trace.bad[bin] && <b class="bad">{trace.bad[bin]}</b>}
        </div>
      ))}
      {found.length > MOST_READINGS && (
        <div class="muted">and {found.length - MOST_READINGS} more</div>
      )}
      {marksAt(scene, pointer).map(({ kind, step }) => (
        <div class="muted" key={kind}>
          {MARKS[kind].name} {kind === "validation" || kind === "prediction" ? "after" : "at"}{" "}
          {moments(overview, step).toLowerCase()}
        </div>
      ))}
    </>
  );
}

export function Swatch({ line }: { line: Line }) {
  return (
    <svg width="18" height="10" aria-hidden="true" fill={line.colour} stroke={line.colour}>
      {line.shape === "band" ? (
        <rect x="0.5" y="0.5" width="17" height="9" fill-opacity="0.16" stroke-opacity="0.65" />
      ) : line.shape === "stems" ? (
        <circle cx="9" cy="5" r="3" />
      ) : (
        <path d="M0 5H18" stroke-width="2" stroke-dasharray={line.dash?.join(" ")} />
      )}
    </svg>
  );
}
