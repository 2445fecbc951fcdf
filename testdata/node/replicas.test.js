import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { newClient, newMachine, start, toolpipe } from "./harness.js";

/** @typedef {import("node:test").TestContext} TestContext */

const versions = "/usr/lib/postgresql";
const [initdb] = existsSync(versions) ? readdirSync(versions).map((version) => join(versions, version, "bin", "initdb")).filter(existsSync) : [];
const nginx = "/usr/sbin/nginx";
const missing = !initdb || !existsSync(nginx);

/** PostgreSQL refuses to run as root. */
const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

/**
 * Runs a server in a folder of its own until the test ends.
 * @param {TestContext} t
 * @param {(folder: string) => string[]} prepare returns the command line
 */
function daemon(t, prepare) {
  const cwd = mkdtempSync(join(tmpdir(), "toolpipe-"));
  if (user) chownSync(cwd, user.uid, user.gid);
  const [program, ...args] = prepare(cwd);
  const child = spawn(program, args, { cwd, stdio: "ignore", ...user });
  const ended = once(child, "exit");
  t.after(async () => {
    child.kill("SIGINT");
    await ended;
    rmSync(cwd, { recursive: true, force: true });
  });
}

/** @param {string} url */
async function awaitReady(url) {
  for (let tries = 0; !(await fetch(url).catch(() => undefined))?.ok; tries++) {
    assert.ok(tries < 600, `${url} never became ready`);
    await setTimeout(100);
  }
}

test("behind nginx, each step of a job is served by another replica", { skip: missing && !process.env.CI && "needs Debian's postgresql and nginx" }, async (t) => {
  const databasePort = await freePort();
  daemon(t, (cwd) => {
    execFileSync(initdb, ["--no-sync", "--auth=trust", "--username=toolpipe", "--encoding=UTF8", "--locale=C", "data"], { cwd, ...user });
    return [join(dirname(initdb), "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", String(databasePort), "-k", ""];
  });
  const config = () => ({ store: `postgres://toolpipe@127.0.0.1:${databasePort}/postgres`, http: { tokens: { ci: "a-token" } } });
  const replicas = await Promise.all(
    [1, 2, 3].map(async () => (await start(t, newMachine(t, config).env, ["serve", "--demo", "--http", "127.0.0.1:0"], /http:\/\/(\S+)\/mcp/))[1]),
  );
  const port = await freePort();
  daemon(t, (folder) => {
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ");
    writeFileSync(
      join(folder, "nginx.conf"),
      `daemon off; pid pid; events {}
      http {
        access_log off; ${temporary}
        upstream toolpipe { ${replicas.map((address) => `server ${address};`).join(" ")} }
        server { listen 127.0.0.1:${port}; location / { proxy_pass http://toolpipe; add_header Served-By $upstream_addr; } }
      }`,
    );
    return [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"];
  });
  for (const address of [...replicas, `127.0.0.1:${port}`]) await awaitReady(`http://${address}/readyz`);

  /** @type {(string | null)[]} */
  const servedBy = [];
  const client = newClient({ elicitation: { form: {} } });
  const transport = new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`), {
    requestInit: { headers: { authorization: "Bearer a-token" } },
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      if (String(init?.body).includes("tools/call")) servedBy.push(response.headers.get("served-by"));
      return response;
    },
  });
  await client.connect(transport);
  t.after(() => client.close());
  /** @param {Record<string, string>} args */
  const step = async (args) => /** @type {{text: string}[]} */ ((await client.callTool({ name: "execute", arguments: args })).content)[0].text;

  await step({ script: "echo shipped > note" });
  const [kept] = (await step({ script: "cat note; seq 30000" })).match(/\/calls\/\S+\/stdout/) ?? [];
  assert.equal(await step({ script: `head -1 ${kept}; wc -l < ${kept}` }), "shipped\n30001\n");
  const paused = await step({ script: `chat.post_message --channel alerts --text "$(cat note)" > /dev/null && echo posted` });
  const [, id] = paused.match(/toolpipe approve (\w+)/) ?? assert.fail(paused);
  const { env } = newMachine(t, config);
  assert.match(execFileSync("script", ["-qec", `${toolpipe} approve ${id}`, "/dev/null"], { env, input: "y\n", encoding: "utf8" }), /Allowed/);
  assert.match(await step({ resume: id }), /^posted\n/);

  assert.match(execFileSync(toolpipe, ["audit"], { env, encoding: "utf8" }), /approved +chat\.post_message .*shipped/);
  assert.equal(servedBy.length, 5);
  assert.equal(new Set(servedBy).size, 3);
  servedBy.slice(1).forEach((replica, i) => assert.notEqual(replica, servedBy[i]));
});
