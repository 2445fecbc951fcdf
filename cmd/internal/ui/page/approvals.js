// The calls that wait for the person.

import * as api from "./api.js";
import { button, find, make } from "./dom.js";

const list = find("approvals", HTMLElement);

/** @type {Map<string, HTMLElement>} */
const cards = new Map();

export const waiting = () => cards.size > 0;

/** @param {boolean} hidden */
export function hide(hidden) {
  list.hidden = hidden;
}

/** Brings the first call into view. The focus goes to its card and not to a button, so that no stray key allows it. */
export function focus() {
  const [first] = cards.values();
  first?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "nearest" });
}

/** @param {api.Question} question */
export function ask({ id, text }) {
  /** @type {(label: string, answer: api.Answer, className?: string) => HTMLElement} */
  const choice = (label, answer, className = "") =>
    // The second half of a double click would land on the next call, unread.
    button(className, (click) => click.detail <= 1 && api.answer(id, answer), label);
  const hint = make("span", "quiet", "The script is paused");
  const call = make("pre", "", text);
  new ResizeObserver(() => {
    const isCut = call.scrollHeight > call.clientHeight;
    hint.textContent = isCut ? "Scroll to read all of it" : "The script is paused";
    call.tabIndex = isCut ? 0 : -1;
  }).observe(call);
  const card = make("div", "card approval",
    make("header", "", make("h2", "", "Send this call?"), hint),
    call,
    make("footer", "", choice("Allow", "allow", "primary"), choice("Allow this tool for the run", "allow-for-run"),
      choice("Refuse", "refuse"), choice("Refuse and end the run", "refuse-and-end")));
  Object.assign(card, { role: "group", ariaLabel: "A call waits for your approval", tabIndex: -1 });
  list.append(card);
  cards.set(id, card);
  if (cards.size === 1) focus();
}

/** @param {string} id */
export function settle(id) {
  const hadFocus = cards.get(id)?.contains(document.activeElement);
  cards.get(id)?.remove();
  cards.delete(id);
  if (hadFocus && waiting()) focus();
  else if (hadFocus) find("run", HTMLElement).focus();
}

export const clear = () => [...cards.keys()].forEach(settle);
