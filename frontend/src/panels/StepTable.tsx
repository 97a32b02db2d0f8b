// Every tensor of one step, beside its last record.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { StepReply } from "../data/types";
import { label, matcher, moments, phaseOf, px, stepNumber } from "../format";
import { type Cutter, cutter, Name } from "../names";
import { owner, type Scene, spikeAt, visit } from "../scene";
import { useRows } from "../useRows";
import { Filter, PhasePicker, Picker } from "../widgets";
import {
  BEFORE,
  BEFORE_STEP,
  type Column,
  extras,
  IDENTITY,
  NOW,
  type Row,
  sorted,
} from "./stepColumns";

const ROW = 26;
const HEAD = 2 * ROW;
const MOST_ROWS = 24;

const STATUS = {
  healthy: "did not fail",
  skipped: "skipped its update for a non-finite gradient",
  failed: "failed",
  undone: "failed, and was left out of training",
  poisoned: "failed: the weights were non-finite before it",
};

export function StepTable({ scene, table }: { scene: Scene; table: StepReply }) {
  const { replicas, features, overview } = scene.main;
  const tensors = useMemo(
    () => (table.tensors ? new Map(table.tensors.map((t) => [t.id, t])) : scene.tensors),
    [table.tensors, scene.tensors],
  );
  const cut = useMemo(
    () => cutter([...tensors.values()].map((t) => t.called ?? t.name)),
    [tensors],
  );
  const filter = scene.place.row_filter ?? "";
  const [phase, setPhase] = useState("");
  const [sort, setSort] = useState({ column: IDENTITY[0], reversed: false });
  const rows = useMemo(() => {
    const { test } = matcher(filter);
    const all = table.ids.flatMap((id, order): Row[] => {
      const tensor = tensors.get(id);
      if (
        !tensor ||
        !test(tensor.name, label(tensor, replicas)) ||
        (phase && phase !== phaseOf(tensor))
      )
        return [];
      return [
        {
          order,
          tensor,
          state: table.states[order],
          now: table.values[order],
          before: table.before[order],
          beforeStep: table.before_steps[order],
        },
      ];
    });
    return sorted(all, sort.column, sort.reversed);
  }, [table, tensors, filter, phase, sort]);
  const height = ROW * MOST_ROWS;
  const { box, start, stop, onScroll, reveal } = useRows(rows.length, ROW, height);
  const origin = table.ids[table.states.indexOf("origin")];
  const opened = features.opened?.id;

  const revealId = (id?: string) => reveal(rows.findIndex((row) => row.tensor.id === id));
  useEffect(() => box.current?.scrollTo({ top: 0 }), [filter, phase, sort]);
  useEffect(() => revealId(origin), [origin]);
  useEffect(() => revealId(opened), [opened]);

  const identity = IDENTITY.filter((column) => replicas || column.key !== "replica");
  const earlier = [...new Set(table.before_steps)].filter((step) => step !== null);
  const before = earlier.length > 1 ? [BEFORE_STEP, ...BEFORE] : BEFORE;
  const columns = [...identity, ...NOW, ...before];
  const evaluation = table.during !== "training";
  const title = evaluation ? `The failing ${table.during} batch` : moments(overview, table.step);
  const titles = [
    "No record before",
    moments(overview, earlier[0] ?? 0),
    "Each tensor's last record",
  ];
  const spike = table.status === "healthy" ? spikeAt(scene, table.step) : undefined;
  const status = spike ? `spiked${spike.skipped ? ", and was skipped" : ""}` : STATUS[table.status];
  const isTakenBack = overview.open.rollbacks.some(
    ({ to_step, step }) => to_step <= table.step && table.step <= step,
  );
  const { layers_at: layersAt } = table;

  function sortBy(column: Column): void {
    setSort({ column, reversed: column === sort.column && !sort.reversed });
  }

  const ascending = ["phase", "tensor", "replica"].includes(sort.column.key) !== sort.reversed;
  return (
    <section class="card step-table" aria-label="Step table">
      <header>
        <h3>{title}</h3>
        <span class={`subject ${table.status}`}>
          {owner(scene)}
          {evaluation ? `after step ${stepNumber(table.step)}` : status}
          {isTakenBack && !evaluation && "; a rollback took it back"}
        </span>
        {table.restarts.length > 1 && (
          <Picker
            label="Attempt"
            options={table.restarts.map((restart) => [String(restart), `Attempt ${restart + 1}`])}
            chosen={String(table.restart)}
            onChoose={(restart) => visit(scene, table.step, Number(restart))}
          />
        )}
        <PhasePicker
          phases={[...tensors.values()].map(phaseOf)}
          chosen={phase}
          onChoose={setPhase}
        />
        <Filter
          label="Filter rows"
          text={filter}
          onChange={(row_filter) => scene.go({ row_filter })}
        />
      </header>
      {layersAt !== null && (
        <p class="left-out">
          Layers were not recorded in this step.{" "}
          <button type="button" class="link" onClick={() => visit(scene, layersAt)}>
            Open step {stepNumber(layersAt)}, the nearest that has them
          </button>
        </p>
      )}
      <div
        class="scroller"
        tabIndex={-1}
        ref={box}
        onScroll={onScroll}
        style={{ maxHeight: px(HEAD + height) }}
      >
        <table aria-rowcount={rows.length + 2}>
          <thead>
            <tr>
              {identity.map(({ key }) => (
                <td key={key} class={key} />
              ))}
              <th colSpan={NOW.length}>{title}</th>
              <th colSpan={before.length}>{titles[Math.min(earlier.length, 2)]}</th>
            </tr>
            <tr>
              {columns.map((column) => (
                <th
                  key={column.key}
                  class={column.key}
                  aria-sort={
                    column === sort.column ? (ascending ? "ascending" : "descending") : undefined
                  }
                >
                  <button type="button" title={column.hint} onClick={() => sortBy(column)}>
                    {column.key === "replica" && replicas === "rank" ? "Rank" : column.title}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            <tr class="spacer" style={{ height: px(start * ROW) }} />
            {rows.slice(start, stop).map((row, n) => (
              <tr
                key={row.tensor.id}
                class={`${row.state} ${row.tensor.id === opened ? "opened" : ""}`}
                aria-rowindex={start + n + 3}
              >
                {columns.map((column) => (
                  <td key={column.key} class={column.key}>
                    {column.key === "tensor" ? (
                      <Identity {...{ row, scene, cut }} />
                    ) : column.key === "bad" ? (
                      <div title={column.text(row)}>{column.text(row)}</div>
                    ) : (
                      column.text(row)
                    )}
                  </td>
                ))}
              </tr>
            ))}
            <tr class="spacer" style={{ height: px((rows.length - stop) * ROW) }} />
          </tbody>
        </table>
        {!rows.length && <p class="muted">No tensor matches.</p>}
      </div>
    </section>
  );
}

function Identity({ row, scene, cut }: { row: Row; scene: Scene; cut: Cutter }) {
  const { tensor, state } = row;
  const backflow = tensor.role === "backflow";
  const what = backflow ? `The gradient that reaches ${tensor.name}` : tensor.name;
  return (
    <div>
      {backflow && <span title={what}>∂</span>}
      <button
        type="button"
        class="link quiet"
        title={`${what} (${tensor.dtype})`}
        disabled={!scene.tensors.has(tensor.id)}
        onClick={() => scene.go({ tensor: tensor.id })}
      >
        <Name text={tensor.called ?? tensor.name} cut={cut} />
      </button>
      {state !== "finite" && <span class="tag">{state}</span>}
      <span class="extras" title={extras(row)}>
        {extras(row)}
      </span>
    </div>
  );
}
