// The server's routes and messages. Paths are relative, so each carries the token.

/**
 * @typedef {{name: string, title: string, text: string, script: string, try: string}} Lesson
 * @typedef {{lessons: Lesson[], latencyMs: number, folders: string[], problems: string[], overlay: boolean}} Setup
 * @typedef {{files: number, patch: string, cut: boolean, digest: string}} Review
 * @typedef {{command: string, readOnly: boolean, asks: boolean}} Tool
 * @typedef {{tools: Tool[], total: number, starting: boolean, problems: string[]}} ToolList
 * @typedef {{entries: {name: string, isFolder: boolean, size: number}[], more: number}} Folder
 * @typedef {{text: string, indented?: string, size: number, cut: boolean, binary: boolean}} Preview
 * @typedef {{turns: number, definitions: number, traffic: number}} Cost
 * @typedef {{id: string, text: string}} Question
 * @typedef {"allow" | "allow-for-run" | "refuse" | "refuse-and-end"} Answer
 * @typedef {{tool: string, arguments: string, decision: string, write: boolean, status: number, error: string,
 *   startMs: number, durationMs: number, resultBytes: number, resultPath: string}} Call
 * @typedef {{text: string, images: string[], status: number, durationMs: number, calls: Call[],
 *   oneAtATime: Cost, scripted: Cost}} Report
 * @typedef {{started?: string, call?: Call, question?: Question, settled?: string, report?: Report}} RunEvent
 */

/** The server was reached, and what was asked for is not there, or no longer. */
export class NotFound extends Error {}

const lost = "toolpipe does not answer. Start toolpipe ui again, and open its new link.";

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
async function send(route, options) {
  const response = await fetch(`api/${route}`, options).catch(() => Promise.reject(new Error(lost)));
  if (response.ok) return response;
  throw new (response.status === 404 ? NotFound : Error)((await response.text()).trim());
}

/**
 * @param {string} route
 * @param {Record<string, string>} [query]
 */
const get = async (route, query) => (await send(`${route}?${new URLSearchParams(query)}`)).json();

/**
 * Acts on a run or a question, unless it has just ended.
 * @param {string} route
 */
async function act(route) {
  await send(route, { method: "POST" }).catch((error) => error instanceof NotFound || Promise.reject(error));
}

/** @type {() => Promise<Setup>} */
export const setup = () => get("setup");
/** @type {(query: string) => Promise<ToolList>} */
export const tools = (query) => get("tools", { query });
/** @type {(tool: string) => Promise<string>} */
export const help = (tool) => get("help", { tool });
/** @type {(path: string) => Promise<Folder>} */
export const folder = (path) => get("folder", { path });
/** @type {(path: string) => Promise<Preview>} */
export const file = (path) => get("file", { path });
/** @type {() => Promise<Review>} */
export const changes = () => get("changes");
/** @type {(verdict: "apply" | "discard", digest: string) => Promise<{text: string, failed: boolean}>} */
export const decide = async (verdict, digest) => (await send(`changes/${digest}/${verdict}`, { method: "POST" })).json();
/** @type {(run: string) => Promise<void>} */
export const stop = (run) => act(`runs/${run}/stop`);
/** @type {(question: string, answer: Answer) => Promise<void>} */
export const answer = (question, answer) => act(`questions/${question}/${answer}`);

/**
 * Runs a script, and passes on its events as they come.
 * @param {string} script
 * @param {boolean} dryRun
 * @param {(event: RunEvent) => void} onEvent
 * @returns {Promise<Report>}
 */
export async function run(script, dryRun, onEvent) {
  const { body } = await send("runs", { method: "POST", body: JSON.stringify({ script, dry_run: dryRun }) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    const piece = await reader?.read().catch(() => undefined);
    if (piece?.value === undefined) throw new Error(lost);
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      /** @type {RunEvent} */
      const event = JSON.parse(line);
      if (event.report) return event.report;
      onEvent(event);
    }
  }
}
