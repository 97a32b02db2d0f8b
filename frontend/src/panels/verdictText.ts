// The parts of a verdict in words, for the card and for a bug report.
import type { Failure, Verdict } from "../data/types";
import { count } from "../format";

const MOST_ROWS = 12;

export const OUTCOMES = {
  poisoned: "Poisoned: the weights are non-finite",
  recovered: "Recovered: training was left in a finite state",
  ongoing: "Ongoing: the last recorded step fails too",
};

export function state({ failure, warnings, gaps, first_step }: Verdict): string {
  if (failure) return `failed at step ${failure.step}`;
  if (first_step === null) return "cannot be read";
  const caveat = gaps.length ? ", as far as it can be read" : "";
  if (!warnings.length) return `is healthy${caveat}`;
  return `has ${warnings.length > 1 ? `${warnings.length} warnings` : "a warning"}${caveat}`;
}

function rowsText(rows: number[]): string {
  const unbroken = rows.length > 2 && rows.every((row, n) => row === rows[0] + n);
  if (unbroken) return `batch rows ${rows[0]} to ${rows.at(-1)}`;
  const more = rows.length > MOST_ROWS ? ` and ${rows.length - MOST_ROWS} more` : "";
  return `batch row${rows.length > 1 ? "s" : ""} ${rows.slice(0, MOST_ROWS).join(", ")}${more}`;
}

export function whereabouts(failure: Failure): string[] {
  const { phase, layer, worker, replica, restart, rows } = failure;
  return [
    phase && phase !== failure.tensor && `phase ${phase}`,
    layer && layer !== failure.tensor && `layer ${layer}`,
    worker && `worker ${worker}`,
    replica && `replica ${replica}`,
    restart && `attempt ${restart + 1}`,
    rows?.length && rowsText(rows),
  ].filter((part): part is string => !!part);
}

export const sourceLine = ({ file, line }: NonNullable<Failure["op"]>) =>
  file && line !== null ? `${file}:${line}` : file;

export const gapText = ({ file, offset, length, reason }: Verdict["gaps"][number]) =>
  file ? `${file}, ${count(length)} bytes from byte ${count(offset)}: ${reason}` : reason;

const plain = (text: string) => text.replace(/[\\`*_[\]<>&|~$]/g, "\\$&").replace(/\s+/g, " ");

export function markdown(verdict: Verdict): string {
  const { failure, first_step, last_step } = verdict;
  const list = (title: string, lines: string[]) =>
    lines.length ? [`**${title}**`, lines.map((line) => `- ${plain(line)}`).join("\n")] : [];
  const blocks = [`### ${plain(verdict.run)} ${state(verdict)}`];
  if (failure) {
    const { op } = failure;
    blocks.push(
      `${plain(failure.message)} (\`${failure.cause}\`)`,
      `**Origin:** ${plain([failure.tensor, ...whereabouts(failure)].join(", "))}`,
    );
    if (op) blocks.push(`**Op:** ${plain([op.type, sourceLine(op)].filter(Boolean).join(" at "))}`);
    if (op?.source) blocks.push(op.source.replace(/^/gm, "    "));
    blocks.push(
      ...list("Evidence", failure.evidence),
      `**Fix:** ${plain(failure.fix)}`,
      `**Outcome:** ${OUTCOMES[failure.outcome]}`,
    );
  }
  blocks.push(
    ...list(
      "Warnings",
      verdict.warnings.map((w) => `Step ${w.step}: ${w.message}`),
    ),
    ...list("Unreadable", verdict.gaps.map(gapText)),
    ...list("Notes", verdict.notes),
  );
  if (first_step !== null) blocks.push(`Steps ${first_step} to ${last_step} were recorded.`);
  return `${blocks.join("\n\n")}\n`;
}
