// As most users have it: a key and no base URL. So each tool must go through the sandbox's proxy, by TLS, to its maker's
// own host, which the file `hosts` makes the scripted model.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createSandbox } from "../support/cli.ts";
import { GREET, setUp } from "./set-up.ts";
import { KEY } from "./tools.mjs";

/** A certificate for the host, and the file of the authority that has signed it. */
async function certify(host: string) {
  const { run, path } = createSandbox();
  async function make(name: string, ...more: string[]) {
    const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`, "-subj", `/CN=${name}`];
    const { code, stderr } = await run("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...files, ...more]);
    expect(code, stderr).toBe(0);
  }
  await make("authority");
  const extensions = [`subjectAltName=DNS:${host}`, "basicConstraints=critical,CA:FALSE"];
  await make(
    "server",
    "-CA",
    "authority.pem",
    "-CAkey",
    "authority.key",
    ...extensions.flatMap((one) => ["-addext", one]),
  );
  const tls = { key: readFileSync(path("server.key")), cert: readFileSync(path("server.pem")) };
  return { tls, authority: path("authority.pem") };
}

test.each([
  ["claude", "api.anthropic.com", "ANTHROPIC_API_KEY", {}],
  ["claude", "api.anthropic.com", "CLAUDE_CODE_OAUTH_TOKEN", {}],
  // Codex offers its own models other tools than those that the script calls.
  ["codex", "api.openai.com", "CODEX_API_KEY", { ".codex/config.toml": 'model = "scripted"' }],
  ["gemini", "generativelanguage.googleapis.com", "GEMINI_API_KEY", {}],
  ["opencode", "api.anthropic.com", "ANTHROPIC_API_KEY", {}],
  ["pi", "api.anthropic.com", "ANTHROPIC_API_KEY", {}],
])("%s reaches %s with only %s set, and gets no other secret", async (tool, host, keyVariable, files) => {
  const { tls, authority } = await certify(host);
  const env = { NODE_EXTRA_CA_CERTS: authority, SSL_CERT_FILE: authority, GITHUB_TOKEN: "private" };
  const { work, land, model } = await setUp(tool, [GREET, { run: 'echo "seen=[$GITHUB_TOKEN]"' }], {
    listen: { host: "192.0.2.1", port: 443, tls },
    settings: () => ({ env, login: { [keyVariable]: KEY }, files }),
  });
  const { said } = await work(["--once"]);
  await land(said);
  expect(said).not.toContain("--allow-host");
  const { headers, results } = model.requests.at(-1);
  expect([headers.host, results[1]], said).toEqual([host, expect.stringContaining("seen=[]")]);
  expect(JSON.stringify(headers)).toContain(KEY);
});
