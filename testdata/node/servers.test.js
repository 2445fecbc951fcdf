import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execute, installed, newClient, newMachine, overStdio } from "./harness.js";

test("one script each, over the reference servers", async (t) => {
  const { home, env } = newMachine(t, (home) => ({
    mcpServers: {
      fs: { command: installed("mcp-server-filesystem"), args: [join(home, "files")] },
      memory: { command: installed("mcp-server-memory"), env: { MEMORY_FILE_PATH: join(home, "memory.jsonl") } },
      everything: { command: installed("mcp-server-everything") },
      broken: { command: "no-such-program" },
    },
    policy: { allow: ["fs.move_file", "memory.*", "everything.*"] },
  }));
  const files = join(home, "files");
  const numbers = Array.from({ length: 17 }, (_, i) => i + 10);
  mkdirSync(files);
  for (const n of numbers) writeFileSync(join(files, `scan ${n}.txt`), `page ${n}\nTODO: check ${n}\nend\n`);
  const client = newClient();
  await client.connect(overStdio(env));
  t.after(() => client.close());

  await t.test("lists and renames 17 files", async () => {
    const script = `
      fs.list_directory --path '${files}' | sed -n 's/^\\[FILE\\] //p' |
        while read -r name; do
          fs.move_file --source "${files}/$name" --destination "${files}/page-\${name#scan }"
        done | wc -l`;
    assert.equal(await execute(client, script), "17\n");
    assert.deepEqual(readdirSync(files).sort(), numbers.map((n) => `page-${n}.txt`));
  });

  await t.test("greps a file that a tool read", async () => {
    assert.equal(await execute(client, `fs.read_text_file --path '${files}/page-12.txt' | grep -n TODO`), "2:TODO: check 12\n");
  });

  await t.test("stores a nested object and reads it back", async () => {
    const entity = { name: "shop", entityType: "service", observations: ['has "quotes"', "日本語"] };
    const script = `
      memory.create_entities --entities '${JSON.stringify([entity])}' > /dev/null
      memory.open_nodes --names shop | jq -c '.entities[0]'`;
    assert.deepEqual(JSON.parse(await execute(client, script)), entity);
  });

  await t.test("joins a third server, and shows its image", async () => {
    assert.match(await execute(client, "everything.get_sum --a 2 --b 40"), /42/);
    const result = await client.callTool({ name: "execute", arguments: { script: 'show "$(everything.get-tiny-image | grep ^/calls)"' } });
    assert.equal(/** @type {{mimeType?: string}[]} */ (result.content).at(-1)?.mimeType, "image/png");
  });

  await t.test("runs a tool that is only a task", async () => {
    assert.match(await execute(client, "everything.simulate-research-query --topic tides"), /Research Report: tides/);
  });

  await t.test("finds a tool, and says why a server is down", async () => {
    const found = await client.callTool({ name: "search", arguments: { query: "rename a file", detail: "names", limit: 1 } });
    assert.match(JSON.stringify(found.content), /fs\.move_file/);
    assert.match(await execute(client, "broken.anything"), /no-such-program/);
  });
});
