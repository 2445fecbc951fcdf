// The script editor: a plain text area, with a coloured copy of its text behind it.

import { find, make } from "./dom.js";

const area = find("script", HTMLTextAreaElement);
const painted = find("painted", HTMLElement);

const kinds = {
  comment: /(?<!\S)#.*/,
  text: /'[^']*'?|"(?:\\[^]|[^"\\])*"?/,
  variable: /\$(?:\w+|\{[^}\n]*\})/,
  tool: /(?<=^\s*|[|;&(]\s*|\b(?:each(?: -P ?\d+)?|do|then|if|xargs) )[a-z][\w-]*\.[\w-]+/,
  keyword: /(?<![\w.-])(?:if|then|elif|else|fi|for|in|while|until|do|done|case|esac|each|tools)(?![\w.-])/,
  flag: /(?<!\S)--?[a-z][\w.-]*/,
  operator: /[|&;<>]+/,
  plain: /\\[^]|\w+|[^]/,
};
const token = new RegExp(Object.values(kinds).map((kind) => `(${kind.source})`).join("|"), "gim");
const longestToColour = 20_000;

/**
 * Splits a script into pieces, each with its kind.
 * @param {string} script
 */
function pieces(script) {
  if (script.length > longestToColour) return [["plain", script]];
  return [...script.matchAll(token)].map((match) => [Object.keys(kinds)[match.indexOf(match[0], 1) - 1], match[0]]);
}

function paint() {
  let line = make("div", "");
  painted.replaceChildren(line);
  for (const [kind, text] of pieces(area.value)) {
    for (const [i, part] of text.split("\n").entries()) {
      if (i > 0) painted.append((line = make("div", "")));
      line.append(kind === "plain" ? part : make("span", kind, part));
    }
  }
}
area.addEventListener("input", paint);

export const script = () => area.value;

/** @param {string} text */
export function setScript(text) {
  area.value = text;
  paint();
  area.parentElement?.scrollTo(0, 0);
}

/** @param {() => void} listener */
export const onEdit = (listener) => area.addEventListener("input", listener);

export const focus = () => area.focus();

/** @param {string} text */
export function addLine(text) {
  area.value += (/(^|\n)$/.test(area.value) ? "" : "\n") + text;
  area.dispatchEvent(new Event("input"));
  area.focus();
}
