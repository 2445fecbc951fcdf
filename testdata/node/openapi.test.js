import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { execute, newClient, newMachine, overStdio } from "./harness.js";

const spec = join(import.meta.dirname, "node_modules", "@octokit", "openapi", "generated", "api.github.com.json");
const authorization = "Bearer token-for-the-stand-in";

/**
 * Stands in for the API: two pages of issues, and an echo of what is posted.
 * @param {import("node:test").TestContext} t
 */
async function standIn(t) {
  /** @type {string[]} */
  const received = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    received.push([request.method, request.url, request.headers["content-type"], body].filter(Boolean).join(" "));
    response.setHeader("Content-Type", "application/json");
    if (request.headers.authorization !== authorization || !request.url?.includes("/issues")) {
      response.writeHead(404).end('{"message": "Not Found"}');
    } else if (request.method === "POST") {
      response.writeHead(201).end(body);
    } else if (request.url.endsWith("?page=2")) {
      response.end('[{"number": 9007199254740993}]');
    } else {
      response.setHeader("Link", '</repositories/1/issues?page=2>; rel="next"').end('[{"number": 1}]');
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { baseUrl: `http://127.0.0.1:${port}`, received };
}

test("GitHub's description", async (t) => {
  const { baseUrl, received } = await standIn(t);
  const { env } = newMachine(t, () => ({
    openapi: { rest: { spec, baseUrl, headers: { Authorization: authorization } } },
    policy: { allow: ["rest.issues_create"] },
  }));
  const client = newClient();
  const began = performance.now();
  await client.connect(overStdio(env));
  t.after(() => client.close());
  t.diagnostic(`the server answered after ${Math.round(performance.now() - began)} ms`);

  await t.test("becomes over 1,200 commands behind a small surface", async () => {
    assert.ok(Number(await execute(client, "tools rest | wc -l")) > 1200);
    t.diagnostic(`the description was loaded after ${Math.round(performance.now() - began)} ms`);
    const surface = JSON.stringify((await client.listTools()).tools) + (client.getInstructions() ?? "");
    assert.ok(Buffer.byteLength(surface) <= 3000, surface);
  });

  await t.test("can be searched", async () => {
    for (const [query, name] of [
      ["merge a pull request", "rest.pulls_merge"],
      ["list issues of a repository", "rest.issues_list_for_repo"],
      ["create an issue", "rest.issues_create"],
    ]) {
      const found = await client.callTool({ name: "search", arguments: { query, detail: "names", limit: 1 } });
      assert.deepEqual(found.content, [{ type: "text", text: name }]);
    }
  });

  await t.test("gives help with the response's shape", async () => {
    assert.match(await execute(client, "rest.pulls_merge --help"), /--merge_method merge\|squash\|rebase[^]*Result: \{sha: string, merged: boolean/);
  });

  await t.test("lists issues, page by page", async () => {
    const script = "rest.issues_list_for_repo --owner acme --repo 'a/b c' --state open --labels 'bug,ci & cd' --per-page 1 --paginate";
    assert.equal(await execute(client, script), '[{"number":1},{"number":9007199254740993}]\n');
    assert.deepEqual(received.splice(0), [
      "GET /repos/acme/a%2Fb%20c/issues?state=open&labels=bug%2Cci%20%26%20cd&per_page=1",
      "GET /repositories/1/issues?page=2",
    ]);
  });

  await t.test("creates an issue", async () => {
    const script = `printf 'Line "one"\\n日本語\\n' |
      rest.issues_create --owner acme --repo shop --title 1.10 --body-file - --labels ci --labels bug --milestone 3`;
    const body = JSON.stringify({ title: "1.10", body: 'Line "one"\n日本語\n', labels: ["ci", "bug"], milestone: 3 });
    assert.equal(await execute(client, script), body + "\n");
    assert.deepEqual(received.splice(0), [`POST /repos/acme/shop/issues application/json ${body}`]);
  });

  await t.test("reports a status, and sends nothing for bad arguments", async () => {
    assert.match(await execute(client, "rest.repos_get --owner acme --repo none"), /HTTP 404.*Not Found[^]*exit status 1/);
    assert.match(await execute(client, "rest.issues_create --owner acme --repo shop"), /--title is required[^]*exit status 2/);
    assert.deepEqual(received.splice(0), ["GET /repos/acme/none"]);
  });
});
