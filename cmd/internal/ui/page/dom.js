// Every string reaches the page as a text node, never as markup.

/**
 * Makes an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {(event: MouseEvent) => unknown} onClick
 * @param {(Node | string)[]} children
 */
export function button(className, onClick, ...children) {
  const element = make("button", className, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * Finds an element of index.html.
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return element;
}

/**
 * Makes a bar that covers a part of its track. Both measures are shares of the track.
 * @param {string} className
 * @param {number} start
 * @param {number} length
 */
export function bar(className, start, length) {
  const element = make("span", `bar ${className}`);
  element.style.setProperty("--start", String(start));
  element.style.setProperty("--length", String(length));
  return make("span", "track", element);
}

/**
 * Lets the arrow keys, Home and End move among a list's items, of which Tab then stops at one.
 * @param {HTMLElement} list
 * @param {string} selector
 * @returns {() => void} what to call when the items have changed
 */
export function arrowKeys(list, selector) {
  const items = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(selector))];
  const markStop = () => {
    const all = items();
    const stop = all.find((item) => item === document.activeElement) ?? all[0];
    for (const item of all) item.tabIndex = item === stop ? 0 : -1;
  };
  list.addEventListener("focusin", ({ target }) => target instanceof Element && target.matches(selector) && markStop());
  list.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.findIndex((item) => item === event.target);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1 }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    all[to]?.focus();
  });
  return markStop;
}
