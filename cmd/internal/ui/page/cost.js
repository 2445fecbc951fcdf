// Bars that set a run beside an agent that makes each call itself.

import { bar, find, make } from "./dom.js";
import { bytes } from "./format.js";

/** @typedef {import("./api.js").Report} Report */

/** @type {{key: keyof import("./api.js").Cost, label: string, format: (n: number) => string}[]} */
const measures = [
  { key: "turns", label: "Model turns", format: String },
  { key: "traffic", label: "Calls and results", format: bytes },
  { key: "definitions", label: "Tool definitions", format: bytes },
];

const ways = /** @type {const} */ ([["oneAtATime", "One call at a time"], ["scripted", "With toolpipe"]]);

/** @param {Report} [report] */
function headline(report) {
  if (!report) return [make("span", "quiet", "Run a script to compare it with an agent that makes each call itself.")];
  if (report.calls.length === 0) {
    return [make("span", "quiet", "This script called no tool. The definitions that toolpipe gives a model stay under 3 kB, however many tools there are.")];
  }
  const [before, after] = ways.map(([way]) => report[way].traffic + report[way].definitions);
  const detail = `${bytes(after)} in place of ${bytes(before)}`;
  if (report.status !== 0) return [make("span", "quiet", "This run failed, so the bars count only what it did until then.")];
  if (after >= before) return [make("strong", "loss", "No saving"), make("span", "quiet", detail)];
  return [make("strong", "", `${Math.floor(100 * (1 - after / before))}% less`), make("span", "quiet", detail)];
}

/**
 * @param {typeof measures[number]} measure
 * @param {Report} [report]
 */
function compare({ key, label, format }, report) {
  const counted = report && (report.calls.length > 0 || key === "definitions") ? report : undefined;
  const longest = Math.max(1, ...ways.map(([way]) => counted?.[way][key] ?? 0));
  return make("div", "measure", make("span", "label", label), ...ways.flatMap(([way, name]) => [
    counted ? bar(way, 0, counted[way][key] / longest) : make("span", "track"),
    make("span", `value ${way}`, make("span", "spoken", `${name}: `), counted ? format(counted[way][key]) : "–"),
  ]));
}

/** @param {Report} [report] */
export function showCost(report) {
  find("cost", HTMLElement).replaceChildren(
    make("p", "headline", ...headline(report)),
    ...measures.map((measure) => compare(measure, report)),
    make("p", "legend", ...ways.map(([way, name]) => make("span", way, name))));
}
