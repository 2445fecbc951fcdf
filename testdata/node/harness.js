import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** @typedef {import("node:test").TestContext} TestContext */

const here = import.meta.dirname;

/** The program under test, built from this checkout. */
export const toolpipe = join(here, "node_modules", ".cache", "toolpipe");
execFileSync("go", ["build", "-o", toolpipe, "./cmd/toolpipe"], { cwd: join(here, "..", ".."), stdio: "inherit" });

/**
 * The path of an installed package's program.
 * @param {string} name
 */
export const installed = (name) => join(here, "node_modules", ".bin", name);

/**
 * Makes a home folder for one test, and an environment that points into it.
 * @param {TestContext} t
 * @param {(home: string) => object} [config]
 */
export function newMachine(t, config = () => ({})) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "toolpipe-")));
  t.after(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  mkdirSync(join(home, "toolpipe"));
  writeFileSync(join(home, "toolpipe", "config.json"), JSON.stringify(config(home)));
  const env = { PATH: process.env.PATH ?? "", HOME: home, XDG_CONFIG_HOME: home, XDG_STATE_HOME: join(home, "state"), XDG_CACHE_HOME: join(home, "cache") };
  return { home, env };
}

/**
 * A transport that starts `toolpipe serve`.
 * @param {Record<string, string>} env
 * @param {string[]} flags
 */
export const overStdio = (env, ...flags) => new StdioClientTransport({ command: toolpipe, args: ["serve", ...flags], env, stderr: "ignore" });

/**
 * Starts toolpipe, and waits until it has printed something that matches.
 * @param {TestContext} t
 * @param {Record<string, string>} env
 * @param {string[]} args
 * @param {RegExp} pattern
 * @returns {Promise<RegExpMatchArray>}
 */
export function start(t, env, args, pattern) {
  const child = spawn(toolpipe, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  t.after(() => child.kill());
  return new Promise((resolve, reject) => {
    let printed = "";
    child.on("exit", () => reject(new Error(`toolpipe stopped: ${printed}`)));
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        const match = (printed += line + "\n").match(pattern);
        if (match) resolve(match);
      });
    }
  });
}

/**
 * Starts `toolpipe serve --http` with a token of its own making.
 * @param {TestContext} t
 * @param {Record<string, string>} env
 * @param {string[]} flags
 */
export async function serveHTTP(t, env, ...flags) {
  const [, url, token] = await start(t, env, ["serve", "--http", "127.0.0.1:0", ...flags], /(http:\S+)[^]*Bearer (\S+)/);
  return { url: new URL(url), authorization: `Bearer ${token}` };
}

/** @param {import("@modelcontextprotocol/sdk/types.js").ClientCapabilities} [capabilities] */
export const newClient = (capabilities = {}) => new Client({ name: "test", version: "1" }, { capabilities });

/**
 * Runs a script, and returns what the agent would read.
 * @param {Client} client
 * @param {string} script
 */
export async function execute(client, script) {
  const result = await client.callTool({ name: "execute", arguments: { script } });
  return /** @type {{text: string}[]} */ (result.content)[0].text;
}
