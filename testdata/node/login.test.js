import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { installed, newMachine, toolpipe } from "./harness.js";

// All of the suite's but cross-app-access-complete-flow, an extension that toolpipe does not have.
const scenarios = `metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd scope-from-www-authenticate
  scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit token-endpoint-auth-basic
  token-endpoint-auth-post token-endpoint-auth-none pre-registration 2025-03-26-oauth-metadata-backcompat
  2025-03-26-oauth-endpoint-fallback resource-mismatch offline-access-scope offline-access-not-supported
  client-credentials-jwt client-credentials-basic`.split(/\s+/);

const skip = process.platform !== "linux" && "only on Linux can a test keep a program from the person's own keyring";

for (const scenario of scenarios) {
  test(`the conformance suite's auth/${scenario}`, { skip }, (t) => {
    const { home, env } = newMachine(t);
    const command = `node ${join(import.meta.dirname, "login-client.js")} ${toolpipe}`;
    const args = ["client", "--command", command, "--scenario", `auth/${scenario}`, "--timeout", "120000"];
    const noKeyring = { ...env, DBUS_SESSION_BUS_ADDRESS: `unix:path=${join(home, "none")}` };
    const { status, stdout, stderr } = spawnSync(installed("conformance"), args, { cwd: home, env: noKeyring, encoding: "utf8" });
    assert.match(stdout + stderr, /Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
    assert.equal(status, 0, stdout + stderr);
  });
}
