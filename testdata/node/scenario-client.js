// The client that the conformance suite drives outside its login scenarios: it has toolpipe call each
// tool of the scenario's server, and plays a person who accepts a form as it stands.
import { writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, url] = process.argv.slice(2);
writeFileSync("config.json", JSON.stringify({ mcpServers: { s: { url } } }));

const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command, args: ["serve", "--config", "config.json", "--allow", "*"], env }));

const flags = process.env.MCP_CONFORMANCE_SCENARIO === "tools_call" ? "--a 2 --b 40" : "";
const script = `set -e; s --help; for tool in $(tools s); do "$tool" ${flags}; done`;
const result = await client.callTool({ name: "execute", arguments: { script } });
console.error(result.content);
await client.close();
process.exit(result.isError ? 1 : 0);
