// The lessons, and a last page for the person's own script. The address says which is shown.

import { button, find, make } from "./dom.js";
import { openDraft } from "./drafts.js";

/**
 * @typedef {import("./api.js").Lesson} Lesson
 * @typedef {{index: number, name: string}} Place
 */

/** @type {Lesson} */
const own = {
  name: "Your own",
  title: "Write a script",
  text: "This is Bash with `jq`, `grep`, `sed`, `awk` and the rest, and with every tool as one more command. " +
    "It runs as an agent's script would, under the same policy and limits.",
  script: "tools | head -n 20",
  try: "Pick a tool from the list to read its help. `each --help` shows how to call one many times.",
};

const next = find("next", HTMLButtonElement);

/** @param {string} text in which backticks mark code */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? make("code", "", part) : part));

/** @param {number} index */
export function turnTo(index) {
  location.hash = String(index + 1);
  dispatchEvent(new Event("hashchange")); // the browser's own comes later, perhaps after the next key
}

/**
 * @param {Lesson[]} lessons
 * @param {(place: Place) => unknown} onTurn is called when another lesson is shown
 */
export function startLessons(lessons, onTurn) {
  const pages = [...lessons, own];
  const tabs = pages.map((page, i) => button("", () => turnTo(i), page === own ? "" : make("span", "step", String(i + 1)), make("span", "", page.name)));
  let at = -1;

  function followAddress() {
    const linked = Number(location.hash.slice(1)) - 1;
    const index = linked in pages ? linked : 0;
    history.replaceState(null, "", `#${index + 1}`);
    if (index === at) return;
    at = index;
    const page = pages[index];
    tabs.forEach((tab, i) => (tab.ariaCurrent = i === index ? "step" : null));
    find("lesson-title", HTMLElement).textContent = page.title;
    find("lesson-text", HTMLElement).replaceChildren(...prose(page.text));
    find("lesson-try", HTMLElement).replaceChildren(...prose(page.try));
    next.hidden = page === own;
    next.textContent = `Next: ${pages[index + 1]?.name}`;
    openDraft(page);
    onTurn({ index, name: page.name });
  }

  addEventListener("hashchange", followAddress);
  next.addEventListener("click", () => {
    find("run", HTMLElement).focus();
    turnTo(at + 1);
    scrollTo(0, 0);
  });
  if (lessons.length > 0) find("lessons", HTMLElement).append(...tabs);
  followAddress();
}
