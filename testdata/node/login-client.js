// The client that the conformance suite drives: it runs a tool through toolpipe, and plays the person at each login.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [toolpipe, url] = process.argv.slice(2);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? "";
/** @type {Record<string, string | undefined>} */
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
  clientId: given.client_id,
  clientSecret: given.client_secret,
  privateKey: given.private_key_pem,
  clientCredentials: scenario.includes("client-credentials"),
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
writeFileSync("config.json", JSON.stringify({ mcpServers: { s: { url, oauth } } }));

async function logIn() {
  const child = spawn(toolpipe, ["login", "s", "--no-browser", "--config", "config.json"], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.trim().startsWith("http")) await fetch(line.trim());
  }
  return (await exited)[0] === 0;
}

// Like a person, it gives up after three logins.
for (let logins = 0; ; logins++) {
  const { status, stderr } = spawnSync(toolpipe, ["run", "--config", "config.json", "--allow", "*", "-c", "s.test-tool"], { encoding: "utf8" });
  console.error(stderr);
  if (status === 0 || logins === 3 || !stderr.includes("toolpipe login s") || !(await logIn())) process.exit(status ?? 1);
}
