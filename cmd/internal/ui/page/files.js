// The workspace's files, as a tree whose folders are read when they are opened.

import * as api from "./api.js";
import { button, find, make } from "./dom.js";
import { bytes } from "./format.js";
import { view } from "./viewer.js";

/**
 * @typedef {object} Path
 * @property {string} name as it is read
 * @property {string} inUrl as it is asked for
 * @property {string} row its place in the tree, where a folder shows both by itself and under /
 */

/** @type {api.Entry[]} */
let roots = [];
/** @type {Set<string>} */
const opened = new Set();

/** @param {api.Entry[]} folders of which the first starts open */
export function startFiles(folders) {
  roots = folders;
  opened.add(folders[0].inUrl);
  return refreshFiles();
}

export async function refreshFiles() {
  find("files", HTMLElement).replaceChildren(...(await Promise.all(roots.map(({ name, inUrl }) => folder({ name, inUrl, row: inUrl }, name)))));
}

/** @param {unknown} error */
const whyMissing = (error) => (error instanceof api.NotFound ? error.message : Promise.reject(error));

/**
 * @param {Path} path
 * @param {string} name
 */
async function folder(path, name) {
  const content = make("div", "inside");
  const details = make("details", "", make("summary", "row", make("span", "name", name)), content);
  const fill = async () => content.replaceChildren(...(await entries(path)));
  if (opened.has(path.row)) await fill();
  details.open = opened.has(path.row);
  details.addEventListener("toggle", async () => {
    if (!details.open) {
      opened.delete(path.row);
    } else if (!opened.has(path.row)) {
      opened.add(path.row);
      await fill();
    }
  });
  return details;
}

/**
 * @param {Path} path
 * @returns {Promise<HTMLElement[]>}
 */
async function entries(path) {
  const found = await api.folder(path.inUrl).catch(whyMissing);
  if (typeof found === "string") return [make("p", "problem", found)];
  const rows = await Promise.all(found.entries.map(({ name, inUrl, isFolder, size }) => {
    const inside = { name: `${path.name.replace(/\/$/, "")}/${name}`, inUrl: `${path.inUrl}/${inUrl}`, row: `${path.row}/${inUrl}` };
    const open = async () => view(inside.name, await previewText(inside.inUrl));
    return isFolder ? folder(inside, name) : button("row", open, make("span", "name", name), make("span", "quiet", bytes(size)));
  }));
  if (rows.length > 0 && found.more === 0) return rows;
  return [...rows, make("p", "quiet", found.more > 0 ? `and ${found.more} more` : "empty")];
}

/**
 * Returns the start of a file, or else why it cannot be shown.
 * @param {string} pathInUrl
 */
export async function previewText(pathInUrl, indentJSON = false) {
  const file = await api.file(pathInUrl).catch(whyMissing);
  if (typeof file === "string") return `(${file})`;
  if (file.binary) return `(${bytes(file.size)} of binary data)`;
  if (file.cut) return `${file.text}\n(this is the start of ${bytes(file.size)})`;
  return (indentJSON && file.indented) || file.text;
}
