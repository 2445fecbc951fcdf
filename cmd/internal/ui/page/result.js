// What the agent would get back from a run.

import { showCost } from "./cost.js";
import { find, make } from "./dom.js";
import { bytes, duration } from "./format.js";

/** @typedef {import("./api.js").Report} Report */

const status = find("status", HTMLElement);
const result = find("result", HTMLElement);

/**
 * @param {string} kind
 * @param {string} label
 */
export const showStatus = (kind, label, detail = "") => status.replaceChildren(make("span", "quiet", detail), make("span", `badge ${kind}`, label));

/**
 * Returns what the person needs to know, and the agent's text does not say.
 * @param {Report} report
 */
function notes({ abandoned, calls }) {
  return [
    abandoned && "This run was ended because its page was closed or reloaded, or lost its connection.",
    calls.some((call) => call.decision === "dry-run") && "A dry run answers each write with {}, so any field that the script reads from that answer is null.",
  ].filter(Boolean).join(" ");
}

/**
 * @param {boolean} hasRun
 * @param {Report} [report] if that run has ended
 */
export function showResult(hasRun, report) {
  find("no-result", HTMLElement).hidden = hasRun;
  result.hidden = !hasRun;
  result.textContent = report?.text ?? "";
  result.scrollTo(0, 0);
  find("run-note", HTMLElement).textContent = report ? notes(report) : "";
  find("images", HTMLElement).replaceChildren(...(report?.images ?? []).map((src) => Object.assign(make("img", ""), { src, alt: "An image that the script showed" })));
  status.replaceChildren();
  if (report) {
    showStatus(report.status === 0 ? "good" : "bad", `exit ${report.status}`, `${bytes(new Blob([report.text]).size)} in ${duration(report.durationMs)}`);
  }
  showCost(report);
}
