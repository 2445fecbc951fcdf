import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { installed, newMachine, toolpipe } from "./harness.js";

/** @typedef {{functionResponse?: {response: object}}} Part */
/** @typedef {{contents: {parts: Part[]}[], tools?: {functionDeclarations?: {name: string}[]}[]}} Prompt */

/**
 * Stands in for Gemini's API, with a model that runs one script and then stops. As a proxy it lets nothing through.
 * @param {import("node:test").TestContext} t
 * @param {string} script
 */
async function startModel(t, script) {
  const model = { url: "", offered: /** @type {string[]} */ ([]), result: "" };
  const server = createServer(async (request, response) => {
    if (!request.url?.includes(":streamGenerateContent")) return response.writeHead(404).end();
    const prompt = /** @type {Prompt} */ (JSON.parse(await text(request)));
    const answered = prompt.contents.flatMap((turn) => turn.parts).find((part) => part.functionResponse);
    model.offered = (prompt.tools ?? []).flatMap((group) => group.functionDeclarations ?? []).map((tool) => tool.name);
    model.result = JSON.stringify(answered?.functionResponse?.response ?? "");
    const part = answered ? { text: "Finished." } : { functionCall: { name: "mcp_toolpipe_execute", args: { script, wait_for_previous: true } } };
    const reply = { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] };
    return response.writeHead(200, { "Content-Type": "text/event-stream" }).end(`data: ${JSON.stringify(reply)}\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  model.url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  return model;
}

test("the real Gemini CLI works through toolpipe after install, and is as it was after undo", async (t) => {
  const { home, env: base } = newMachine(t);
  const project = join(home, "project");
  const settingsPath = join(home, ".gemini", "settings.json");
  const settings = `// my settings\n${JSON.stringify({
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    tools: { exclude: ["mcp_fs_get_file_info"] },
    mcpServers: {
      everything: { command: installed("mcp-server-everything"), env: { GREETING: "hello-$SHOP_TOKEN" } },
      fs: { command: installed("mcp-server-filesystem"), args: [home] },
    },
  }, null, 2)}\n`;
  for (const folder of [project, join(home, ".gemini")]) mkdirSync(folder);
  writeFileSync(settingsPath, settings);
  const model = await startModel(t, `
    everything.get_env | jq -r '"greeting has \\(.GREETING | startswith("hello-") and . != "hello-")"'
    until fs.list_allowed_directories | grep -q /project; do sleep 0.2; done; echo confined to the roots
    fs.get_file_info --path . 2> /dev/null; echo denied with $?
    fs.write_file --path '${project}/new.txt' --content hi`);
  const env = { ...base, SHOP_TOKEN: "made-up-0123456789", GEMINI_API_KEY: "none", GOOGLE_GEMINI_BASE_URL: model.url,
    HTTPS_PROXY: model.url, NO_PROXY: "127.0.0.1" };
  /** @type {(program: string, ...args: string[]) => Promise<{stdout: string}>} */
  const run = (program, ...args) => {
    const running = promisify(execFile)(program, args, { env, cwd: project, timeout: 300_000 });
    running.child.stdin?.end();
    return running;
  };

  await run(toolpipe, "install", "gemini");
  await run(installed("gemini"), "--model", "gemini-2.5-flash", "--prompt", "go");
  assert.deepEqual(model.offered.filter((name) => name.startsWith("mcp_")).sort(), ["mcp_toolpipe_execute", "mcp_toolpipe_search"]);
  for (const want of [/greeting has true/, /confined to the roots/, /denied with 12[67]/, /toolpipe approve/]) assert.match(model.result, want);
  assert.equal(existsSync(join(project, "new.txt")), false);

  await run(toolpipe, "install", "gemini", "--undo");
  assert.equal(readFileSync(settingsPath, "utf8"), settings);
});
