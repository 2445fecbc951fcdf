// The searchable list of tools.

import * as api from "./api.js";
import { arrowKeys, button, find, make } from "./dom.js";
import { addLine } from "./editor.js";
import { view } from "./viewer.js";

const search = find("search", HTMLInputElement);
const list = find("tools", HTMLElement);
const markTabStop = arrowKeys(list, "button");

let nextLook = 0;

/** @param {number} ms */
function lookAgainIn(ms) {
  clearTimeout(nextLook);
  nextLook = setTimeout(refreshTools, ms);
}

export async function refreshTools() {
  const query = search.value;
  const { tools, total, starting, problems } = await api.tools(query);
  if (query !== search.value) return;
  const focused = list.contains(document.activeElement) && document.activeElement?.textContent;
  const rows = tools.map(row);
  list.replaceChildren(...problems.map((problem) => make("p", "problem", problem)), ...rows);
  if (tools.length === 0 && query) list.append(make("p", "quiet", "No tool matches."));
  rows.find((item) => item.textContent === focused)?.focus();
  find("tool-count", HTMLElement).textContent = tools.length === total ? String(total) : `${tools.length} of ${total}`;
  markTabStop();
  if (problems.length > 0) lookAgainIn(starting ? 1000 : 5000); // a server that failed is tried again
}

/** @param {api.Tool} tool */
function row({ command, readOnly, asks }) {
  const nameAt = command.indexOf(".") + 1;
  const showHelp = async () => view(`${command} --help`, await api.help(command), () => addLine(`${command} `));
  return button("row", showHelp,
    make("span", "name", make("span", "quiet", command.slice(0, nameAt)), command.slice(nameAt)),
    asks || !readOnly ? make("span", "badge wait", asks ? "asks" : "writes") : "");
}

export const focusSearch = () => search.focus();

search.addEventListener("input", () => lookAgainIn(100));
search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  list.querySelector("button")?.focus();
});
