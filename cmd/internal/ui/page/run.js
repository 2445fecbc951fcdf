// Starts and stops runs, one at a time. Each belongs to the lesson that began it, and shows only there.

import * as api from "./api.js";
import * as approvals from "./approvals.js";
import { refreshChanges } from "./changes.js";
import { find } from "./dom.js";
import * as editor from "./editor.js";
import { refreshFiles } from "./files.js";
import { turnTo } from "./lessons.js";
import { showResult, showStatus } from "./result.js";
import * as timeline from "./timeline.js";

/**
 * @typedef {import("./lessons.js").Place} Place
 * @typedef {{place: Place, id?: string, began: number, calls: Map<string, api.Call>, report?: api.Report}} Run
 */

const runButton = find("run", HTMLButtonElement);
const stopButton = find("stop", HTMLButtonElement);
const elsewhere = find("elsewhere", HTMLElement);

/** @type {Map<number, Run>} the last of each lesson, by its index */
const runs = new Map();
/** @type {Run | undefined} */
let going;
/** @type {Place | undefined} */
let here;

/** @param {Run | undefined} run */
const isHere = (run) => run !== undefined && run.place.index === here?.index;

/**
 * Shows a lesson's last run, which may be from before the page was loaded.
 * @param {Place} place
 */
export async function showRunOf(place) {
  here = place;
  showRun();
  if (isHere(going)) approvals.focus();
  if (runs.has(place.index)) return;
  const report = await api.lastRun(place.index);
  if (!report || runs.has(place.index)) return;
  runs.set(place.index, { place, began: 0, calls: new Map(), report });
  if (place.index === here.index) showRun();
  await refreshWorkspace();
}

function showRun() {
  const run = here && runs.get(here.index);
  showResult(run !== undefined, run?.report);
  timeline.show(run?.report?.calls ?? [...(run?.calls.values() ?? [])], run?.report ? undefined : run?.began);
  showProgress();
}

function showProgress() {
  runButton.ariaDisabled = going ? "true" : null; // a disabled button would drop the keyboard's focus
  stopButton.disabled = !going?.id;
  approvals.hide(!isHere(going));
  elsewhere.hidden = !going || isHere(going);
  if (!going) return;
  find("elsewhere-text", HTMLElement).textContent = `The script of “${going.place.name}” ${approvals.waiting() ? "waits for you" : "is still running"}.`;
  if (!isHere(going)) return;
  if (approvals.waiting()) showStatus("wait", "waiting for you");
  else showStatus("busy", "running");
}

/**
 * @param {Run} run
 * @param {api.RunEvent} event
 */
function follow(run, { started, call, question, settled }) {
  run.id ??= started;
  if (call) {
    run.calls.set(call.id, call);
    if (isHere(run)) timeline.put(call);
    return;
  }
  if (settled) {
    run.calls.delete(settled);
    if (isHere(run)) timeline.remove(settled);
    approvals.settle(settled);
  }
  if (question) approvals.ask(question);
  showProgress();
}

export async function run() {
  if (going || !here) return;
  /** @type {Run} */
  const run = { place: here, began: performance.now(), calls: new Map() };
  going = run;
  runs.set(here.index, run);
  showRun();
  try {
    run.report = await api.run(here.index, editor.script(), find("dry-run", HTMLInputElement).checked, (event) => follow(run, event));
  } catch (error) {
    // A run ends with its connection, and the server knows what it had done by then.
    run.report = (run.id && (await api.lastRun(run.place.index).catch(() => null))) || undefined;
    if (!run.report) throw error;
  } finally {
    end(run);
  }
  await refreshWorkspace();
}

/** @param {Run} run */
function end(run) {
  if (document.activeElement === stopButton) runButton.focus();
  going = undefined;
  approvals.clear();
  showProgress();
  if (!run.report) runs.delete(run.place.index);
  if (!isHere(run)) return;
  showResult(run.report !== undefined, run.report);
  timeline.finish(run.report?.calls ?? [...run.calls.values()]);
}

const refreshWorkspace = () => Promise.all([refreshFiles(), refreshChanges()]);

runButton.addEventListener("click", run);
stopButton.addEventListener("click", () => going?.id && api.stop(going.id));
find("go-there", HTMLElement).addEventListener("click", () => going && turnTo(going.place.index));
addEventListener("beforeunload", (event) => going && event.preventDefault()); // leaving ends the run
