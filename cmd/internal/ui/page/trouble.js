// The banner for a request that failed. It goes when the trouble is over, or is dismissed.

import * as api from "./api.js";
import { find } from "./dom.js";

const banner = find("trouble", HTMLElement);

/** @type {unknown} */
let shown;

addEventListener("unhandledrejection", ({ reason }) => {
  shown = reason;
  find("trouble-text", HTMLElement).textContent = reason instanceof Error ? reason.message : String(reason);
  banner.hidden = false;
});

api.onSuccess((kind) => {
  if (shown instanceof api.Unanswered || (shown instanceof api.Refused && shown.kind === kind)) banner.hidden = true;
});

find("dismiss", HTMLElement).addEventListener("click", () => (banner.hidden = true));
