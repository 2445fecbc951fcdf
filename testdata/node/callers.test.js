import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { execute, newClient, newMachine, start } from "./harness.js";

/**
 * Serves on loopback until the test ends, and returns the address.
 * @param {import("node:test").TestContext} t
 * @param {import("node:http").RequestListener} handle
 */
async function listen(t, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/**
 * An issuer at which ann is signed in. A token's audience is the resource that the client asked for.
 * @param {import("node:test").TestContext} t
 */
async function startIssuer(t) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const encode = (/** @type {object} */ part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  let challenge = "";
  /** @type {string} */
  const issuer = await listen(t, async (req, res) => {
    const { pathname, searchParams } = new URL(req.url ?? "", issuer);
    const body = await text(req);
    const reply = (/** @type {object} */ value) => res.setHeader("Content-Type", "application/json").end(JSON.stringify(value));
    const form = new URLSearchParams(body);
    if (pathname === "/.well-known/openid-configuration") {
      reply({
        issuer, authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token`, jwks_uri: `${issuer}/keys`,
        registration_endpoint: `${issuer}/register`, response_types_supported: ["code"], subject_types_supported: ["public"],
        id_token_signing_alg_values_supported: ["RS256"], code_challenge_methods_supported: ["S256"],
      });
    } else if (pathname === "/keys") {
      reply({ keys: [{ ...publicKey.export({ format: "jwk" }), kid: "k" }] });
    } else if (pathname === "/register") {
      reply({ ...JSON.parse(body), client_id: "client" });
    } else if (pathname === "/authorize") {
      challenge = searchParams.get("code_challenge") ?? "";
      res.writeHead(302, { Location: `${searchParams.get("redirect_uri")}?code=granted` }).end();
    } else if (pathname === "/token" && createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url") === challenge) {
      const claims = { iss: issuer, sub: "ann", aud: form.get("resource"), exp: Math.floor(Date.now() / 1000) + 3600 };
      const signed = `${encode({ alg: "RS256", typ: "at+jwt", kid: "k" })}.${encode(claims)}`;
      reply({ token_type: "Bearer", access_token: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}` });
    } else {
      res.writeHead(404).end();
    }
  });
  return issuer;
}

/** A client's memory of its sign-in, with a browser that only follows the issuer's redirect. */
function newSignIn() {
  /** @type {Record<string, any>} */
  const kept = {};
  const redirectUrl = "http://localhost/callback";
  /** @type {import("@modelcontextprotocol/sdk/client/auth.js").OAuthClientProvider} */
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    async redirectToAuthorization(url) {
      const response = await fetch(url, { redirect: "manual" });
      kept.code = new URL(response.headers.get("Location") ?? "").searchParams.get("code");
    },
  };
  return { authProvider, kept };
}

test("the official client finds the issuer, signs in, and runs under its own policy", async (t) => {
  let behind = "";
  const proxy = await listen(t, (req, res) => {
    const forwarded = request(behind + req.url, { method: req.method, headers: req.headers }, (answer) => {
      answer.pipe(res.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    req.pipe(forwarded.on("error", () => res.destroy()));
  });
  const url = new URL(`${proxy}/mcp`);
  const oidc = { issuer: await startIssuer(t), audience: url.href };
  const { env } = newMachine(t, () => ({ http: { oidc, callers: { ann: { policy: { deny: ["chat.*"] } } } } }));
  [, behind] = await start(t, env, ["serve", "--http", "127.0.0.1:0", "--demo"], /(http:\S+)\/mcp/);

  const { authProvider, kept } = newSignIn();
  const first = new StreamableHTTPClientTransport(url, { authProvider });
  await assert.rejects(newClient().connect(first), UnauthorizedError);
  await first.finishAuth(kept.code);

  const client = newClient();
  await client.connect(new StreamableHTTPClientTransport(url, { authProvider }));
  t.after(() => client.close());
  assert.equal(await execute(client, "tools | cut -d. -f1 | uniq"), "crm\ngithub\n");
});
