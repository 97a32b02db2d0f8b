import { render as mount } from "preact";
import uplot from "uplot/dist/uPlot.min.css";
import { App } from "./App";
import base from "./styles/base.css";
import charts from "./styles/charts.css";
import runs from "./styles/runs.css";
import tables from "./styles/tables.css";
import verdict from "./styles/verdict.css";

/** TensorBoard calls this in an empty frame. */
export function render(): void {
  const style = document.createElement("style");
  style.textContent = [uplot, base, runs, verdict, charts, tables].join("\n");
  document.head.append(style);
  document.documentElement.lang = "en";
  mount(<App />, document.body.appendChild(document.createElement("div")));
}
