// The dialog that shows a tool's help or a file.

import { find } from "./dom.js";

const dialog = find("viewer", HTMLDialogElement);
const body = find("viewer-text", HTMLElement);
const insert = find("viewer-insert", HTMLButtonElement);

/**
 * @param {string} title
 * @param {string} text
 * @param {() => void} [addToScript]
 */
export function view(title, text, addToScript) {
  find("viewer-title", HTMLElement).textContent = title;
  body.textContent = text;
  insert.hidden = !addToScript;
  insert.onclick = () => {
    dialog.close();
    addToScript?.();
  };
  dialog.showModal();
  body.scrollTo(0, 0); // which does nothing while the dialog is closed
}

export const isViewing = () => dialog.open;

find("viewer-close", HTMLElement).addEventListener("click", () => dialog.close());
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
