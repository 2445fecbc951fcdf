import assert from "node:assert/strict";
import { test } from "node:test";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { execute, newClient, newMachine, overStdio, serveHTTP } from "./harness.js";

for (const transport of ["stdio", "http"]) {
  test(`three approvals and a refusal in one run, over ${transport}`, async (t) => {
    const { env } = newMachine(t);
    const client = newClient({ elicitation: { form: {} } });
    /** @type {string[]} */
    const asked = [];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      asked.push(params.message);
      return params.message.includes("unwanted") ? { action: "decline" } : { action: "accept", content: {} };
    });
    if (transport === "stdio") {
      await client.connect(overStdio(env, "--demo"));
    } else {
      const { url, authorization } = await serveHTTP(t, env, "--demo");
      await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization } } }));
    }
    t.after(() => client.close());

    const text = await execute(client, `
      for text in one unwanted two three; do chat.post_message --channel alerts --text $text > /dev/null 2>&1; echo $?; done
      chat.list_messages --channel alerts | jq -c 'map(select(.from == "agent").text)'`);
    assert.ok(text.startsWith('0\n126\n0\n0\n["one","two","three"]\n'), text);
    assert.equal(asked.length, 4);
    assert.match(asked[3], /chat\.post_message[^]*three/);
  });
}
