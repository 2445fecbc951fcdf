// The server's routes and messages. Paths are relative, so each carries the token.

/**
 * @typedef {{name: string, title: string, text: string, script: string, try: string}} Lesson
 * @typedef {{lessons: Lesson[], latencyMs: number, folders: Entry[], problems: string[], overlay: boolean}} Setup
 * @typedef {{files: number, patch: string, cut: boolean, digest: string}} Review
 * @typedef {{command: string, readOnly: boolean, asks: boolean}} Tool
 * @typedef {{tools: Tool[], total: number, starting: boolean, problems: string[]}} ToolList
 * @typedef {{name: string, inUrl: string, isFolder: boolean, size: number}} Entry
 * @typedef {{entries: Entry[], more: number}} Folder
 * @typedef {{text: string, indented?: string, size: number, cut: boolean, binary: boolean}} Preview
 * @typedef {{turns: number, definitions: number, traffic: number}} Cost
 * @typedef {{id: string, text: string}} Question
 * @typedef {"allow" | "allow-for-run" | "refuse" | "refuse-and-end"} Answer
 * @typedef {{id: string, awaits: "approval" | "answer" | "", tool: string, arguments: string, decision: string, write: boolean,
 *   unanswered: boolean, status: number, error: string, startMs: number, durationMs: number, resultBytes: number, resultPath: string}} Call
 * @typedef {{text: string, images: string[], status: number, abandoned: boolean, durationMs: number, calls: Call[],
 *   oneAtATime: Cost, scripted: Cost}} Report
 * @typedef {{started?: string, call?: Call, question?: Question, settled?: string, report?: Report}} RunEvent
 */

/** A request got no answer, or only a part of one. */
export class Unanswered extends Error {
  message = "toolpipe did not answer. Try again, and if that fails, see whether toolpipe ui is still running.";
}

/** The server turned a request down. */
export class Refused extends Error {
  /**
   * @param {string} message
   * @param {string} kind is the same for all requests that do one job
   */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

/** What was asked for is not there, or no longer. */
export class NotFound extends Refused {}

/** @type {((kind: string) => void)[]} */
const listeners = [];

/** @param {(kind: string) => void} listener is told of each request that worked */
export const onSuccess = (listener) => listeners.push(listener);

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
async function send(route, options) {
  const kind = `${options?.method ?? "GET"} ${route.split(/[/?]/)[0]}`;
  const response = await fetch(`api/${route}`, options).catch(() => Promise.reject(new Unanswered()));
  if (!response.ok) throw new (response.status === 404 ? NotFound : Refused)((await response.text()).trim(), kind);
  for (const listener of listeners) listener(kind);
  return response;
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
/** @type {(pathInUrl: string) => Promise<Folder>} */
export const folder = async (pathInUrl) => (await send(`folder?path=${pathInUrl}`)).json();
/** @type {(pathInUrl: string) => Promise<Preview>} */
export const file = async (pathInUrl) => (await send(`file?path=${pathInUrl}`)).json();
/** @type {(lesson: number) => Promise<Report | null>} */
export const lastRun = (lesson) => get(`runs/${lesson}`);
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
 * @param {number} lesson
 * @param {string} script
 * @param {boolean} dryRun
 * @param {(event: RunEvent) => void} onEvent
 * @returns {Promise<Report>}
 */
export async function run(lesson, script, dryRun, onEvent) {
  const { body } = await send(`runs/${lesson}`, { method: "POST", body: JSON.stringify({ script, dry_run: dryRun }) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    const piece = await reader?.read().catch(() => undefined);
    if (piece?.value === undefined) throw new Unanswered();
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
