// Starts and stops a run, and shows what the agent would get back.

import * as api from "./api.js";
import * as approvals from "./approvals.js";
import { refreshChanges } from "./changes.js";
import { showCost } from "./cost.js";
import { find, make } from "./dom.js";
import * as editor from "./editor.js";
import { refreshFiles } from "./files.js";
import { bytes, duration } from "./format.js";
import * as timeline from "./timeline.js";

const runButton = find("run", HTMLButtonElement);
const stopButton = find("stop", HTMLButtonElement);
const status = find("status", HTMLElement);
const result = find("result", HTMLElement);

/** @type {{id: string} | undefined} */
let current;

/**
 * @param {string} kind
 * @param {string} label
 */
const showStatus = (kind, label, detail = "") => status.replaceChildren(make("span", "quiet", detail), make("span", `badge ${kind}`, label));

/** @param {api.Report} [report] */
function showReport(report) {
  find("no-result", HTMLElement).hidden = Boolean(report ?? current);
  result.hidden = !(report ?? current);
  result.textContent = report?.text ?? "";
  find("images", HTMLElement).replaceChildren(...(report?.images ?? []).map((src) => Object.assign(make("img", ""), { src, alt: "An image that the script showed" })));
  status.replaceChildren();
  if (report) {
    showStatus(report.status === 0 ? "good" : "bad", `exit ${report.status}`, `${bytes(new Blob([report.text]).size)} in ${duration(report.durationMs)}`);
  }
  showCost(report);
  timeline.show(report?.calls);
}

/** Clears the last run from the page, unless it is still going. */
export function clearRun() {
  if (!current) showReport();
}

/** @param {api.RunEvent} event */
function follow({ started, call, question, settled }) {
  if (started && current) {
    current.id = started;
    stopButton.disabled = false;
  }
  if (call) timeline.add(call);
  if (question) approvals.ask(question);
  if (settled) approvals.settle(settled);
  if (question ?? settled) showProgress();
}

const showProgress = () => (approvals.waiting() ? showStatus("wait", "waiting for you") : showStatus("busy", "running"));

export async function run() {
  if (current) return;
  current = { id: "" };
  runButton.ariaDisabled = "true"; // a disabled button would drop the keyboard's focus
  showReport();
  showProgress();
  let report;
  try {
    report = await api.run(editor.script(), find("dry-run", HTMLInputElement).checked, follow);
  } finally {
    if (document.activeElement === stopButton) runButton.focus();
    current = undefined;
    runButton.ariaDisabled = null;
    stopButton.disabled = true;
    approvals.clear();
    showReport(report);
  }
  await Promise.all([refreshFiles(), refreshChanges()]);
}

runButton.addEventListener("click", run);
stopButton.addEventListener("click", () => current && api.stop(current.id));
