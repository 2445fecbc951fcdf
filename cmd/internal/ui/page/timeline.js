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
  refused: "not sent",
};

/** @type {Call[]} in the order of the rows */
let calls = [];
/** @type {number | undefined} when the run began, if it is still going */
let began;
let nextUpdate = 0;

/**
 * Shows another run's calls.
 * @param {Call[]} all
 * @param {number} [goingSince] by performance.now
 */
export function show(all, goingSince) {
  calls = all.toSorted((a, b) => a.startMs - b.startMs);
  began = goingSince;
  list.replaceChildren(...calls.map(row));
  list.scrollTo(0, 0);
  update();
}

/**
 * Adds a call of the run under way, or shows what has become of it.
 * @param {Call} call
 */
export function put(call) {
  const old = calls.findIndex((other) => other.id === call.id);
  if (JSON.stringify(calls[old]) === JSON.stringify(call)) return;
  const fresh = Object.assign(row(call), { open: list.children[old]?.hasAttribute("open") });
  const hadFocus = list.children[old]?.contains(document.activeElement);
  remove(call.id);
  const index = calls.findLastIndex((other) => other.startMs <= call.startMs) + 1;
  calls.splice(index, 0, call);
  list.insertBefore(fresh, list.children[index] ?? null);
  if (hadFocus) fresh.querySelector("summary")?.focus();
  updateSoon();
}

/** @param {string} id */
export function remove(id) {
  const index = calls.findIndex((call) => call.id === id);
  if (index < 0) return;
  calls.splice(index, 1);
  list.children[index].remove();
  updateSoon();
}

/**
 * Ends the run under way. Rows that were opened stay so.
 * @param {Call[]} all
 */
export function finish(all) {
  began = undefined;
  for (const call of calls.filter(({ awaits }) => awaits === "approval")) remove(call.id);
  for (const call of all.filter(({ awaits }) => awaits !== "approval")) put({ ...call, awaits: "" });
  update();
  if (calls.length === 0) find("call-count", HTMLElement).textContent = "none in this run";
}

function updateSoon() {
  nextUpdate ||= setTimeout(update, 50);
}

function update() {
  clearTimeout(nextUpdate);
  nextUpdate = 0;
  const now = began === undefined ? 0 : performance.now() - began;
  const spans = calls.map((call) => [call.startMs, call.awaits ? Math.max(now, call.startMs) : call.startMs + call.durationMs]);
  const end = spans.reduce((latest, [, to]) => Math.max(latest, to), 1);
  list.style.setProperty("--whole", String(end));
  find("no-calls", HTMLElement).hidden = calls.length > 0;
  find("axis", HTMLElement).hidden = calls.length === 0;
  find("axis-end", HTMLElement).textContent = duration(end);
  const peak = mostAtOnce(spans);
  find("call-count", HTMLElement).textContent =
    calls.length === 0 ? "" : `${count(calls.length, "call")} in ${duration(end)}${peak > 1 ? `, up to ${peak} at once` : ""}`;
  markTabStop();
  if (calls.some((call) => call.awaits)) updateSoon();
}

/** @param {number[][]} spans */
function mostAtOnce(spans) {
  const changes = spans.flatMap(([from, to]) => [[from, 1], [to, -1]]);
  let now = 0;
  return changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]).reduce((most, [, step]) => Math.max(most, (now += step)), 0);
}

/**
 * Returns a call's colour, and a word or two on how it went.
 * @param {Call} call
 */
function outcome(call) {
  if (call.awaits === "approval") return ["wait pending", "waits for you"];
  if (call.awaits) return ["busy pending", "under way"];
  if (call.unanswered) return ["bad", "no answer"];
  if (call.decision === "refused") return ["bad", "not sent"];
  if (call.decision === "deny") return ["bad", "denied"];
  if (call.status !== 0) return ["bad", "failed"];
  return [call.write ? "wait" : "good", call.decision === "allow" ? bytes(call.resultBytes) : call.decision];
}

/** @param {Call} call */
function row(call) {
  const [tone, remark] = outcome(call);
  const details = make("details", tone, make("summary", "",
    Object.assign(make("span", "name", call.tool), { title: call.tool }), bar("", call.startMs, call.durationMs), make("span", "value", remark)));
  details.addEventListener("toggle", () => details.append(describe(call)), { once: true });
  return details;
}

/** @param {Call} call */
function describe(call) {
  /** @type {[string, Node | string][]} */
  const facts = [
    ["Policy", call.awaits === "approval" ? "It asks you about this call" : `A ${call.write ? "write" : "read"}, ${decisions[call.decision] ?? "not decided"}`],
    ["Time", `${call.awaits ? "Not over" : duration(call.durationMs)}, from ${duration(call.startMs)} into the run`],
    ["Arguments", make("pre", "", call.arguments)],
  ];
  if (!call.awaits) {
    const result = make("pre", "", call.error || (call.decision === "dry-run" ? "{}" : "(none was kept)"));
    if (call.resultPath) previewText(encodeURIComponent(call.resultPath), true).then((text) => (result.textContent = text));
    facts.push([call.error ? "Error" : "Result", result]);
    if (call.unanswered && call.write) facts.push(["Effect", "It was sent, so it may have taken effect"]);
  }
  return make("dl", "", ...facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}
