// Starts the page's parts, and holds what belongs to the page as a whole.

import * as api from "./api.js";
import { focusSearch, refreshTools } from "./catalog.js";
import { hideOutcome, startChanges } from "./changes.js";
import { find } from "./dom.js";
import { startFiles } from "./files.js";
import { prose, startLessons } from "./lessons.js";
import { run, showRunOf } from "./run.js";
import "./trouble.js";
import { isViewing } from "./viewer.js";

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("textarea, input[type=search]");
  const action = event.ctrlKey || event.metaKey ? event.key === "Enter" && run : event.key === "/" && !typing && focusSearch;
  if (!action || isViewing()) return;
  event.preventDefault();
  action();
});

// A reload keeps the script, so it must keep this too.
const dryRun = find("dry-run", HTMLInputElement);
dryRun.checked = sessionStorage.getItem("dry-run") === "true";
dryRun.addEventListener("change", () => sessionStorage.setItem("dry-run", String(dryRun.checked)));

const { style } = document.documentElement;
style.colorScheme = sessionStorage.getItem("theme") ?? "";
find("theme", HTMLElement).addEventListener("click", () => {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  sessionStorage.setItem("theme", style.colorScheme);
});

async function start() {
  const { lessons, latencyMs, folders, problems, overlay } = await api.setup();
  find("problems", HTMLElement).textContent = problems.join("\n");
  find("setup-note", HTMLElement).append(...prose(lessons.length > 0
    ? `github, chat and crm are demo servers with made-up data. They take about ${latencyMs} ms a call, to act like remote ones.`
    : "These are your own servers, and calls to them are real. `toolpipe ui --demo` adds lessons."));
  startLessons(lessons, (place) => {
    hideOutcome();
    return showRunOf(place);
  });
  await Promise.all([refreshTools(), startFiles(folders), startChanges(overlay)]);
}
start();
