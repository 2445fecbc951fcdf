import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { installed, newMachine, serveHTTP, toolpipe } from "./harness.js";

// The suite's other server scenarios need its own fixture tools and prompts, or resources,
// logging and completion, which toolpipe does not offer.
const scenarios = ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"];

test("the MCP conformance suite", async (t) => {
  const { home, env } = newMachine(t);
  const { url, authorization } = await serveHTTP(t, env, "--demo");

  // The suite cannot send a token, so this adds one and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const forwarded = request(url, { method: incoming.method, headers: { ...incoming.headers, authorization } }, (response) => {
      outgoing.writeHead(response.statusCode ?? 502, response.headers).flushHeaders();
      response.pipe(outgoing);
    });
    forwarded.on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded);
  }).listen(0, "127.0.0.1");
  t.after(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (proxy.address());

  for (const scenario of scenarios) {
    await t.test(scenario, async () => {
      const args = ["server", "--url", `http://127.0.0.1:${port}/mcp`, "--scenario", scenario];
      const { stdout } = await promisify(execFile)(installed("conformance"), args, { cwd: home });
      assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/);
    });
  }
});

// With those of login.test.js, these are the suite's scenarios for clients.
for (const scenario of ["initialize", "tools_call", "elicitation-sep1034-client-defaults", "sse-retry"]) {
  test(`the conformance suite's client scenario ${scenario}`, (t) => {
    const { home, env } = newMachine(t);
    const command = `node ${join(import.meta.dirname, "scenario-client.js")} ${toolpipe}`;
    const args = ["client", "--command", command, "--scenario", scenario, "--timeout", "120000"];
    const { status, stdout, stderr } = spawnSync(installed("conformance"), args, { cwd: home, env, encoding: "utf8" });
    assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed/);
    assert.equal(status, 0, stdout + stderr);
  });
}
