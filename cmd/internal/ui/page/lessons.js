// The lessons, and a last page for the person's own script. Edits last as long as the tab.

import { button, find, make } from "./dom.js";
import * as editor from "./editor.js";

/** @typedef {import("./api.js").Lesson} Lesson */

/** @type {Lesson} */
const own = {
  name: "Your own",
  title: "Write a script",
  text: "This is Bash with `jq`, `grep`, `sed`, `awk` and the rest, and with every tool as one more command. " +
    "It runs as an agent's script would, under the same policy and limits.",
  script: "tools | head -n 20",
  try: "Pick a tool from the list to read its help. `each --help` shows how to call one many times.",
};

const nav = find("lessons", HTMLElement);
const reset = find("reset", HTMLButtonElement);
const next = find("next", HTMLButtonElement);

/** @param {string} text in which backticks mark code */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? make("code", "", part) : part));

/**
 * @param {Lesson[]} lessons
 * @param {() => void} onTurn is called when another lesson is shown
 */
export function startLessons(lessons, onTurn) {
  const pages = [...lessons, own];
  const tabs = pages.map((page, i) => button("", () => show(i), page === own ? "" : make("span", "step", String(i + 1)), make("span", "", page.name)));
  let at = 0;

  /** @param {number} index */
  function show(index) {
    const page = pages[(at = index)];
    history.replaceState(null, "", `#${index + 1}`);
    tabs.forEach((tab, i) => (tab.ariaCurrent = i === index ? "step" : null));
    find("lesson-title", HTMLElement).textContent = page.title;
    find("lesson-text", HTMLElement).replaceChildren(...prose(page.text));
    find("lesson-try", HTMLElement).replaceChildren(...prose(page.try));
    next.hidden = page === own;
    next.textContent = `Next: ${pages[index + 1]?.name}`;
    editor.setScript(sessionStorage.getItem(page.name) ?? page.script);
    reset.hidden = editor.script() === page.script;
    onTurn();
  }

  editor.onEdit(() => {
    reset.hidden = editor.script() === pages[at].script;
    sessionStorage.setItem(pages[at].name, editor.script());
  });
  reset.addEventListener("click", () => {
    sessionStorage.removeItem(pages[at].name);
    show(at);
    editor.focus();
  });
  next.addEventListener("click", () => {
    show(at + 1);
    find("run", HTMLElement).focus();
  });
  if (lessons.length > 0) nav.append(...tabs);
  const linked = Number(location.hash.slice(1)) - 1;
  show(linked in pages ? linked : 0);
}
