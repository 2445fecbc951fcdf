// What the overlays hold, as a diff that can be applied or discarded.

import * as api from "./api.js";
import { find, make } from "./dom.js";
import { refreshFiles } from "./files.js";

const card = find("changes", HTMLElement);
const applyButton = find("apply", HTMLButtonElement);
const discardButton = find("discard", HTMLButtonElement);
const outcome = find("changes-outcome", HTMLElement);
let digest = "";
let changedFiles = 0;
let hasOwnOverlay = false;

/** @param {boolean} ownOverlay whether the person has one; the demo's shows only once it is changed */
export function startChanges(ownOverlay) {
  hasOwnOverlay = ownOverlay;
  return refreshChanges();
}

export function hideOutcome() {
  outcome.hidden = true;
  card.hidden = !hasOwnOverlay && changedFiles === 0;
}

/** @param {boolean} waiting for the server */
function showButtons(waiting) {
  applyButton.disabled = discardButton.disabled = waiting || changedFiles === 0;
}

/** @param {string} patch of one file */
function showFile(patch) {
  const [heading = "", ...hunks] = patch.split(/^(?=@@ )/m);
  const [first = "", ...facts] = heading.trimEnd().split("\n");
  const names = first.replace(/^diff --git /, "");
  const title = names.match(/^"?a\/(.*) "?b\/\1$/)?.[1] ?? names;
  const lines = hunks.join("").split("\n").slice(0, -1);
  /** @type {Record<string, string>} */
  const tones = { "+": "good", "-": "bad", "@": "quiet", "\\": "quiet" };
  const counts = ["+", "-"].map((mark) => make("span", `badge ${tones[mark]}`, mark + lines.filter((line) => line[0] === mark).length));
  const body = make("pre", "",
    ...facts.filter((fact) => !/^(index|---|\+\+\+) /.test(fact)).map((fact) => make("div", "quiet", fact)),
    ...lines.map((line) => make("div", tones[line[0] ?? ""] ?? "", line)));
  return Object.assign(make("details", "", make("summary", "row", make("span", "name", title), ...counts), body), { open: lines.length < 500 });
}

export async function refreshChanges() {
  const review = await api.changes();
  digest = review.digest;
  changedFiles = review.files;
  hideOutcome();
  showButtons(false);
  find("changes-origin", HTMLElement).hidden = hasOwnOverlay || changedFiles === 0;
  find("change-count", HTMLElement).textContent = review.files === 0 ? "none" : review.files === 1 ? "1 file" : `${review.files} files`;
  find("patch", HTMLElement).replaceChildren(
    ...review.patch.split(/\n(?=diff --git |# )/).filter(Boolean).map((part) => (part.startsWith("# ") ? make("p", "name", part.slice(2)) : showFile(part.replace(/\n?$/, "\n")))),
    ...(review.cut ? [make("p", "problem", "This is only the start of the changes, and Apply takes them all.")] : []));
}

/**
 * @param {"apply" | "discard"} verdict
 */
async function decide(verdict) {
  if (verdict === "discard" && !confirm("Throw away all these changes? This cannot be undone.")) return;
  showButtons(true);
  try {
    const { text, failed } = await api.decide(verdict, digest);
    await Promise.all([refreshChanges(), refreshFiles()]);
    Object.assign(outcome, { textContent: text, className: failed ? "bad" : "good", hidden: false });
    card.hidden = false;
  } finally {
    showButtons(false);
  }
}

applyButton.addEventListener("click", () => decide("apply"));
discardButton.addEventListener("click", () => decide("discard"));
