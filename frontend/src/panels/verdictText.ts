// The parts of a verdict in words, for the card and for a bug report.
import type { Damage, Failure, Overview, Warning } from "../data/types";
import { count, some } from "../format";

const MOST_ROWS = 12;

export function outcomeText({ outcome, during, ruined }: Failure): string {
  if (ruined && outcome === "recovered") return "Finite again, but the weights are ruined";
  const trains = during === "training";
  return {
    poisoned: "Poisoned: the weights are non-finite",
    recovered: `Recovered: ${trains ? "training was left in a finite state" : "a later pass was finite"}`,
    ongoing: `Ongoing: ${trains ? "the last recorded step fails too" : "no later pass was finite"}`,
  }[outcome];
}

/** What follows a run's name in the heading. */
export function headline({ open, attempts, gaps }: Overview): string {
  const { failure, warnings, state, restart, leads } = open;
  const which = leads ? "" : `, attempt ${restart + 1} of ${attempts.length},`;
  const soFar = open.unclosed && leads ? " so far" : "";
  if (failure) {
    const after = leads && state === "recovered" ? `, and has recovered${soFar}` : "";
    return `${which} failed ${failure.when}${after}`;
  }
  if (!attempts.at(restart)?.span && gaps.length) return `${which} cannot be read`;
  if (state === "incomplete") return `${which} has an incomplete record`;
  if (state === "recovered") return ` has recovered${soFar}`;
  if (!warnings.length) return `${which} is healthy${soFar}`;
  return `${which} has ${warnings.length > 1 ? `${warnings.length} warnings` : "a warning"}`;
}

/** Such as "example 7", "examples 2, 9" or "examples 0 to 15". */
function numbered(noun: string, numbers: number[]): string {
  const unbroken = numbers.length > 2 && numbers.every((one, n) => one === numbers[0] + n);
  const which = unbroken ? `${numbers[0]} to ${numbers.at(-1)}` : some(numbers, MOST_ROWS);
  return `${noun}${numbers.length > 1 ? "s" : ""} ${which}`;
}

const texts = (parts: unknown[]) =>
  parts.filter((part) => typeof part === "string" && part !== "") as string[];

export function whereabouts(failure: Failure): string[] {
  const { phase, layer, worker, replica, rows } = failure;
  return texts([
    phase && phase !== failure.tensor && `phase ${phase}`,
    layer && layer !== failure.tensor && `layer ${layer}`,
    worker && `worker ${worker}`,
    replica && `replica ${replica}`,
    rows?.length && numbered("batch row", rows),
  ]);
}

export function inTheData({ epoch, batch, examples, index }: Failure): string[] {
  const column = index?.length === 2 ? `, which is column ${index[1]}` : "";
  return texts([
    epoch !== null && `epoch ${epoch}`,
    batch !== null && `batch ${batch} (from 0)`,
    examples?.length && `${numbered("example", examples)} of the arrays`,
    index?.length && `first bad value at [${index.join(", ")}] in the batch${column}`,
  ]);
}

/** The rows of a warning are told here only if its message does not. */
export const warningText = ({ message, rows }: Warning) =>
  rows?.length && !/\brows?\b/.test(message)
    ? `${message} See ${numbered("batch row", rows)}.`
    : message;

export const sourceLine = ({ file, line }: NonNullable<Failure["op"]>) =>
  file && line !== null ? `${file}:${line}` : file;

export const damageText = ({ file, offset, length, reason }: Damage) =>
  file ? `${file}, ${count(length)} bytes from byte ${count(offset)}: ${reason}` : reason;

const plain = (text: string) => text.replace(/[\\`*_[\]<>&|~$]/g, "\\$&").replace(/\s+/g, " ");

export function markdown(name: string, overview: Overview): string {
  const { failure, warnings, notes, restart } = overview.open;
  const span = overview.attempts.at(restart)?.span;
  const list = (title: string, lines: string[]) =>
    lines.length ? [`**${title}**`, lines.map((line) => `- ${plain(line)}`).join("\n")] : [];
  const blocks = [`### ${plain(name)}${headline(overview)}`];
  if (overview.lead) blocks.push(plain(overview.lead));
  if (failure) {
    const { op } = failure;
    blocks.push(
      `${plain(failure.message)} (\`${failure.cause}\`)`,
      `**Origin:** ${plain([failure.tensor, ...whereabouts(failure)].join(", "))}`,
    );
    const data = inTheData(failure).join(", ");
    if (data) blocks.push(`**Data:** ${plain(data)}`);
    const place = failure.made_by ? `in ${failure.made_by}` : op?.file && `at ${sourceLine(op)}`;
    if (op) blocks.push(`**Op:** ${plain(texts([op.type, place]).join(" "))}`);
    if (op?.source && !failure.made_by) blocks.push(op.source.replace(/^/gm, "    "));
    blocks.push(
      ...list("Evidence", failure.evidence),
      `**Fix:** ${plain(failure.fix)}`,
      `**Outcome:** ${outcomeText(failure)}`,
    );
  }
  blocks.push(
    ...list(
      "Warnings",
      warnings.map((warning) => `${warning.at}: ${warningText(warning)}`),
    ),
    ...list("Unreadable", overview.gaps.map(damageText)),
    ...list("Notes", notes),
  );
  if (span) blocks.push(`Steps ${span[0]} to ${span[1]} were recorded.`);
  return `${blocks.join("\n\n")}\n`;
}
