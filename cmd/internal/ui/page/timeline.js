// A run's tool calls, a row each, with bars on one time axis.

import { arrowKeys, bar, find, make } from "./dom.js";
import { previewText } from "./files.js";
import { bytes, count, duration } from "./format.js";

/** @typedef {import("./api.js").Call} Call */

const list = find("calls", HTMLElement);
const markTabStop = arrowKeys(list, "summary");

/** @type {Record<string, string>} */
const decisions = {
  allow: "allowed by the policy",
  approved: "approved by you; its time includes the wait",
  "dry-run": "not sent, as this was a dry run",
  deny: "denied by the policy",
  refused: "refused",
};

/** @type {Call[]} */
let calls = [];

/**
 * Shows a finished run's calls, or else an empty timeline.
 * @param {Call[]} [finished]
 */
export function show(finished) {
  const opened = new Set(calls.filter((_, i) => list.children[i]?.hasAttribute("open")).map((call) => call.startMs));
  calls = finished ?? [];
  list.replaceChildren(...calls.map((call) => Object.assign(row(call), { open: opened.has(call.startMs) })));
  update();
  if (finished?.length === 0) find("call-count", HTMLElement).textContent = "none in this run";
}

let pendingUpdate = 0;

/**
 * Adds a call of the run under way.
 * @param {Call} call
 */
export function add(call) {
  const index = calls.findLastIndex((other) => other.startMs <= call.startMs) + 1;
  calls.splice(index, 0, call);
  list.insertBefore(row(call), list.children[index] ?? null);
  pendingUpdate ||= requestAnimationFrame(update);
}

function update() {
  cancelAnimationFrame(pendingUpdate);
  pendingUpdate = 0;
  const end = calls.reduce((latest, call) => Math.max(latest, call.startMs + call.durationMs), 1);
  list.style.setProperty("--whole", String(end));
  find("no-calls", HTMLElement).hidden = calls.length > 0;
  find("axis", HTMLElement).hidden = calls.length === 0;
  find("axis-end", HTMLElement).textContent = duration(end);
  const peak = mostAtOnce();
  find("call-count", HTMLElement).textContent =
    calls.length === 0 ? "" : `${count(calls.length, "call")} in ${duration(end)}${peak > 1 ? `, up to ${peak} at once` : ""}`;
  markTabStop();
}

function mostAtOnce() {
  const changes = calls.flatMap((call) => [[call.startMs, 1], [call.startMs + call.durationMs, -1]]);
  let now = 0;
  return changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]).reduce((most, [, step]) => Math.max(most, (now += step)), 0);
}

/** @param {Call} call */
function row(call) {
  const outcome = call.status !== 0 ? "bad" : call.write ? "wait" : "good";
  const remark = call.decision !== "allow" ? call.decision : call.status !== 0 ? "failed" : bytes(call.resultBytes);
  const details = make("details", outcome, make("summary", "",
    Object.assign(make("span", "name", call.tool), { title: call.tool }), bar("", call.startMs, call.durationMs), make("span", "value", remark)));
  details.addEventListener("toggle", () => details.append(describe(call)), { once: true });
  return details;
}

/** @param {Call} call */
function describe(call) {
  const result = make("pre", "", call.error || (call.decision === "dry-run" ? "{}" : "(none was kept)"));
  if (call.resultPath) previewText(call.resultPath, true).then((text) => (result.textContent = text));
  /** @type {[string, Node | string][]} */
  const facts = [
    ["Policy", `A ${call.write ? "write" : "read"}, ${decisions[call.decision] ?? "not decided"}`],
    ["Time", `${duration(call.durationMs)}, from ${duration(call.startMs)} into the run`],
    ["Arguments", make("pre", "", call.arguments)],
    [call.error ? "Error" : "Result", result],
  ];
  return make("dl", "", ...facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}
