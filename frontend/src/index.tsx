import { render as mount } from "preact";
import uplot from "uplot/dist/uPlot.min.css";
import { App } from "./App";
import base from "./styles/base.css";
import cards from "./styles/cards.css";
import charts from "./styles/charts.css";
import phone from "./styles/phone.css";
import runs from "./styles/runs.css";
import tables from "./styles/tables.css";
import verdict from "./styles/verdict.css";
import widgets from "./styles/widgets.css";

/** TensorBoard calls this in an empty frame. */
export function render(): void {
  const style = document.createElement("style");
  style.textContent = [uplot, base, widgets, runs, verdict, charts, tables, cards, phone].join(
    "\n",
  );
  document.head.append(style);
  document.documentElement.lang = "en";
  mount(<App />, document.body.appendChild(document.createElement("div")));
}
