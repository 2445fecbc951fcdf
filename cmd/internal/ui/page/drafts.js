// The person's edits to each lesson's script, and those that Reset has put aside. Both last as long as the tab.

import { find } from "./dom.js";
import * as editor from "./editor.js";

const reset = find("reset", HTMLButtonElement);
const undo = find("undo-reset", HTMLButtonElement);

let lesson = { name: "", script: "" };

const isEdited = () => editor.script() !== lesson.script;

/** @returns {string[]} the latest last */
const aside = () => JSON.parse(sessionStorage.getItem(`aside:${lesson.name}`) ?? "[]");

/** @param {import("./api.js").Lesson} shown */
export function openDraft(shown) {
  lesson = shown;
  editor.setScript(sessionStorage.getItem(lesson.name) ?? lesson.script);
  showButtons();
}

function showButtons() {
  reset.hidden = !isEdited();
  undo.hidden = aside().length === 0;
}

function save() {
  showButtons();
  sessionStorage.setItem(lesson.name, editor.script());
}

/**
 * @param {string} script
 * @param {string[]} others
 */
function change(script, others) {
  sessionStorage.setItem(`aside:${lesson.name}`, JSON.stringify(others));
  editor.setScript(script);
  save();
  editor.focus();
}

editor.onEdit(save);
reset.addEventListener("click", () => change(lesson.script, [...aside(), editor.script()]));
undo.addEventListener("click", () => {
  // What was typed since the reset goes to the far end, so that undoing again reaches it.
  const others = isEdited() ? [editor.script(), ...aside()] : aside();
  change(others.pop() ?? lesson.script, others);
});
