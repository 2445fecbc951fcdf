// The comparison's stand-in for just-bash. It loads the folder named into memory, then
// answers each script on stdin (a JSON string a line) with a line of JSON.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { Bash } from "just-bash";

const folder = process.argv[2];
/** @type {Record<string, string>} */
const files = {};
for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
  const path = join(entry.parentPath, entry.name);
  if (entry.isFile()) files[`/inputs/${relative(folder, path)}`] = readFileSync(path, "utf8");
}

// Its default limits would stop the long loops.
const raised = ["maxCommandCount", "maxLoopIterations", "maxAwkIterations", "maxSedIterations", "maxJqIterations",
  "maxQueryElements", "maxWorkUnits", "maxArrayElements", "maxStringLength", "maxOutputSize", "maxLiveBytes", "maxInputBytes"];
const bash = new Bash({ files, cwd: "/inputs", executionLimits: Object.fromEntries(raised.map((name) => [name, 2e9])) });

for await (const line of createInterface({ input: process.stdin })) {
  const { stdout, exitCode } = await bash.exec(JSON.parse(line));
  console.log(JSON.stringify({ stdout, exitCode }));
}
