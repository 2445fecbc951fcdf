import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { execute, newClient, newMachine, overStdio } from "./harness.js";

const python = process.env.MCP_PYTHON ?? "python3";
const script = join(import.meta.dirname, "python-server.py");
const missing = spawnSync(python, ["-c", "import mcp"]).status !== 0;
const skip = missing && !process.env.CI && "set MCP_PYTHON to a Python that has the package mcp";

/** @param {import("node:test").TestContext} t */
async function overHTTP(t) {
  const child = spawn(python, [script, "http"], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const [printed] = await once(child.stdout, "data", { signal: AbortSignal.timeout(120_000) });
  return { url: String(printed).trim() };
}

for (const transport of ["stdio", "http"]) {
  test(`a server on the Python SDK, over ${transport}`, { skip }, async (t) => {
    const books = transport === "http" ? await overHTTP(t) : { command: python, args: [script, "stdio"] };
    const { env } = newMachine(t, () => ({ mcpServers: { books }, policy: { reads: ["books.export"] } }));
    const client = newClient();
    await client.connect(overStdio(env));
    t.after(() => client.close());

    assert.match(await execute(client, "books --help"), /Amounts are in cents/);
    const listed = "books.resources_list | jq -r '.resources[].uri, .resourceTemplates[].uriTemplate'";
    assert.equal(await execute(client, listed), "books://logo\nreport://{quarter}\n");
    const linked = 'books.resources_read --uri "$(books.export --quarter q3 | jq -r .uri)"';
    assert.equal(await execute(client, linked), "quarter,total\nq3,9120\n");
    assert.equal(await execute(client, 'xxd -p "$(books.resources_read --uri books://logo)"'), "89504e47ff\n");
    assert.match(await execute(client, "books.resources_read --uri books://none"), /Unknown resource[^]*exit status 1/);

    assert.deepEqual((await client.listPrompts()).prompts.map((prompt) => prompt.name), ["books.review"]);
    const filled = await client.getPrompt({ name: "books.review", arguments: { quarter: "q3" } });
    assert.deepEqual(filled.messages, [{ role: "user", content: { type: "text", text: "Review q3." } }]);
  });
}
