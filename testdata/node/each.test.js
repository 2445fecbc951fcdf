import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execute, installed, newClient, newMachine, overStdio } from "./harness.js";

const awkwardFiles = {
  empty: "",
  "no final newline": "a",
  "one newline": "\n",
  "many newlines": "\n\ntwo\n\n\n",
  quotes: '"quoted"',
  "quotes and a newline": '"quoted"\n',
  number: "1.10",
  "number and a newline": "1.10\n",
  null: "null",
  json: '{ "b" :1.0,\n\t"a":[ ] }\n',
  crlf: "a\r\nb\r\n",
  bom: "\ufeffa,b\n",
  controls: "\0\x1b\u2028 日本語 😀\\n",
};

test("each loses nothing on the reference servers, with the default limits", async (t) => {
  const { home, env } = newMachine(t, (home) => ({
    mcpServers: {
      fs: { command: installed("mcp-server-filesystem"), args: [home] },
      memory: { command: installed("mcp-server-memory"), env: { MEMORY_FILE_PATH: join(home, "memory.jsonl") } },
    },
    policy: { allow: ["fs.*", "memory.*"] },
  }));
  const client = newClient();
  await client.connect(overStdio(env));
  t.after(() => client.close());
  /** @param {number} count */
  const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);

  await t.test("40 writes store 40 entities", async () => {
    const script = `seq 40 | each memory.create_entities '{entities: [{name: "e\\(.)", entityType: "t", observations: []}]}' | wc -l`;
    assert.equal(await execute(client, script), "40\n");
    const stored = readFileSync(join(home, "memory.jsonl"), "utf8").trim().split("\n");
    assert.deepEqual(stored.map((line) => JSON.parse(line).name), upTo(40).map((n) => `e${n}`));
  });

  await t.test("20 edits of one file are all kept", async () => {
    const file = join(home, "edited.txt");
    writeFileSync(file, upTo(20).map((n) => `old ${n}.\n`).join(""));
    const script = `seq 20 | each fs.edit_file '{edits: [{oldText: "old \\(.).", newText: "new \\(.)."}]}' --path '${file}' | wc -l`;
    assert.equal(await execute(client, script), "20\n");
    assert.equal(readFileSync(file, "utf8"), upTo(20).map((n) => `new ${n}.\n`).join(""));
  });

  mkdirSync(join(home, "from"));
  for (const [name, content] of Object.entries(awkwardFiles)) writeFileSync(join(home, "from", name), content);
  const write = `each fs.write_file '{path: "\\(env.TO)/\\(.in)", content: .out}' > /dev/null`;
  for (const [way, copy] of Object.entries({
    "each --raw": `jq -R . | each --raw fs.read_text_file '{path: "\\(env.FROM)/\\(.)"}' | ${write}`,
    "each with the tool's --raw": `jq -R . | each fs.read_text_file '{path: "\\(env.FROM)/\\(.)"}' --raw | ${write}`,
    "a loop": `while read -r f; do fs.read_text_file --path "$FROM/$f" --raw | fs.write_file --path "$TO/$f" --content-file - > /dev/null; done`,
  })) {
    await t.test(`awkward files copy byte for byte through ${way}`, async () => {
      const to = join(home, way.replace(/\W/g, "_"));
      mkdirSync(to);
      const script = `export FROM='${home}/from' TO='${to}'; fs.list_directory --path "$FROM" | sed 's/^\\[FILE\\] //' | ${copy}`;
      assert.equal(await execute(client, script), "(no output)");
      for (const [name, content] of Object.entries(awkwardFiles)) assert.deepEqual(readFileSync(join(to, name)), Buffer.from(content), name);
    });
  }

  await t.test("head leaves no write unsent without a word", async () => {
    const script = `seq 200 | each fs.create_directory '{path: "${home}/d\\(.)"}' 2> /dev/null | head -1 > /dev/null`;
    assert.match(await execute(client, script), /were not sent: items \d+-200/);
  });

  await t.test("help promises no JSON where a path is printed", async () => {
    assert.match(await execute(client, "fs.read_media_file --help"), /^Result: the path of a file$/m);
  });
});
