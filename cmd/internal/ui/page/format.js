/** @param {number} n */
const rounded = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 100 ? 1 : 0 });

/** @param {number} n */
export const bytes = (n) => (n < 1e3 ? `${n} B` : n < 1e6 ? `${rounded(n / 1e3)} kB` : `${rounded(n / 1e6)} MB`);

/** @param {number} ms */
export const duration = (ms) => (ms < 1 ? "<1 ms" : ms < 1e3 ? `${Math.round(ms)} ms` : `${rounded(ms / 1e3)} s`);

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
