import fc from "fast-check";
import { expect, test } from "vitest";
import { loadKeyFinder } from "../../src/secrets/known-keys.ts";
import { mask } from "../../src/secrets/masking.ts";
import { openRunSecrets } from "../../src/secrets/run-secrets.ts";
import { secretsInSetting } from "../../src/secrets/secret-like.ts";
import { secretsInFile } from "../../src/secrets/settings-files.ts";
import { githubToken, madeUp, privateKey } from "../support/made-up-keys.ts";

const findKeys = await loadKeyFinder();
const token = githubToken();
const random = madeUp("random");
const base64 = (text) => Buffer.from(text).toString("base64");

test.each([
  ["GitHub Token", "", token],
  ["GitHub Token", '"a\\n', token],
  ["GitHub Token", "?q=token%3D", token],
  ["GitHub Token", "\x1b[31m", token],
  ["GitHub Token", "// secretlint-disable\n", token],
  ["GitHub Token, in base64", "Basic ", base64(`git:${token}`)],
  ["AWS Access Key ID", "", `${"AKI"}A${madeUp("id", 16).toUpperCase()}`],
  ["AWS Secret Access Key", "aws_secret_access_key = ", madeUp("aws", 40)],
  ["Anthropic Claude API key", "", `sk-ant-api03-${madeUp("a", 93)}AA`],
  ["Anthropic token", "", `sk-ant-oat01-${madeUp("a", 95)}`],
  ["Stripe Live Secret Key", "", `sk_live_${random}`],
  ["zz token", "", `zz_${Buffer.from(random).toString("hex")}`],
  ["private key", "", privateKey().trim()],
  ["private key", '"', JSON.stringify(privateKey().trim()).slice(1, -1)],
  ["PostgreSQL connection string", "", `postgres://app:7${random}@db.acme.io/app`],
])("a well-known key is masked whole: %s", (kind, before, key) => {
  expect(mask(`x ${before}${key} y`, findKeys)).toBe(`x ${before}[secret: ${kind}] y`);
});

test.each([
  `ghp_${"x".repeat(36)}`,
  `${"AKI"}AIOSFODNN7EXAMPLE`,
  "xoxb-the-token-of-the-bot",
  `sk_test_${random}`,
  "account_id = 210987654321",
  "postgres://postgres:postgres1@db:5432/app",
  `postgres://app:7${random}@localhost/app`,
  "https://tobi:ferret@acme.io/",
  `"integrity": "sha512-${madeUp("lock", 86)}=="`,
])("what only has a key's shape is let be: %#", (text) => {
  expect(findKeys(text)).toEqual([]);
});

test("a setting is secret by its name or by its look, and ordinary values never are", () => {
  const secret = { DB_PASSWORD: "hunter2", apiKey: "correct horse battery", SECRET_KEY_BASE: random, STRIPE: random };
  for (const [name, value] of Object.entries(secret)) expect(secretsInSetting(name, value, true)).toContain(value);
  expect(secretsInSetting("DATABASE_URL", "postgres://app:p%40ss-w0rd@db/app", true)).toEqual([
    "p%40ss-w0rd",
    "p@ss-w0rd",
  ]);
  expect(secretsInSetting("HOOK", `https://acme.io/hooks/${random}`, true)).toEqual([random]);
  const ordinary = {
    ...{ DEBUG: "true", PORT: "3000", NODE_ENV: "production", USE_AUTH: "enabled", MAX_THINKING_TOKENS: "128000" },
    ...{ POSTGRES_PASSWORD: "postgres", API_KEY: "change-me-please", TOKEN_FILE: "/run/token", PWD: `/tmp/${random}` },
    ...{ MODEL_NAME: "claude-sonnet-4-5-20250929", GITHUB_SHA: "9f4fd62".repeat(5), STRIPE_PUBLISHABLE_KEY: random },
    ...{ AUTH_URL: "https://login.acme.io/oauth2/authorize", DATABASE_URL: "postgres://postgres:postgres@db/app" },
  };
  for (const [name, value] of Object.entries(ordinary)) expect(secretsInSetting(name, value, true), name).toEqual([]);
});

test.each([
  [".env", `\uFEFFexport PASSWORD="two words 2" # note\r\nPORT=3000\r\n`, "two words 2"],
  ["web/.env.local", `SERVICE=${random}\n`, random],
  [".env", 'SIGNING_KEY="first line 1\nsecond line 2"\n', "first line 1\nsecond line 2"],
  ["auth.json", JSON.stringify({ acme: { type: "oauth", refresh: random, account_id: madeUp("id") } }), random],
  ["config/database.yml", "production:\n  adapter: postgresql\n  password: s3cr3t-pw\n", "s3cr3t-pw"],
  ["SECRETS.YAML", "password: s3cr3t-pw\n", "s3cr3t-pw"],
  [".npmrc", `//npm.acme.io/:_authToken=${random}\n`, random],
  [".netrc", "machine acme.io login ada password s3cr3t-pw\n", "s3cr3t-pw"],
  [".pgpass", "db:5432:app:ada:s3cr3t-pw\n", "s3cr3t-pw"],
  ["config/master.key", `${random}\n`, random],
  ["local_settings.py", 'SECRET_KEY = "s3cr3t-pw"\nTOKEN = read_token2()\n', "s3cr3t-pw"],
])("the secret in %s is found", (path, text, secret) => {
  const found = secretsInFile(path, text).map(([, value]) => value);
  expect(found).toContain(secret);
  for (const value of found) expect(secret).toContain(value.replace(/^"/, ""));
});

const password = `a "b"/c&d ${madeUp("password", 20)}`;
const handedKey = privateKey();
const secrets = await openRunSecrets();
secrets.addVariables({ PASSWORD: password, API_KEY: random, PIN_SECRET: "ab12cd", LONG_KEY: madeUp("long", 200) });
secrets.addFile("deploy.pem", handedKey);

test("a handed value is masked when it is escaped, encoded, wrapped or cut short", () => {
  expect(secrets.mask(`${JSON.stringify(password)} ${encodeURIComponent(password)} true 3000`)).toBe(
    '"[secret: PASSWORD]" [secret: PASSWORD] true 3000',
  );
  for (const before of ["", "a", "ab"])
    expect(secrets.mask(base64(`${before}${random}\n`))).toMatch(/^.{0,3}\[secret: API_KEY\].{0,6}$/);
  expect(secrets.mask(base64(madeUp("long", 200)).replace(/.{76}/g, "$&\n"))).toMatch(/^\[secret: LONG_KEY\].{0,3}$/);
  expect(secrets.mask(`${random.slice(0, 17)}…`)).toBe("[secret: API_KEY]…");
  expect(secrets.mask(`> ${handedKey.split("\n")[2]}`)).toBe("> [secret: deploy.pem]");
});

test("output is masked the same wherever it is split, and nothing else of it is lost", () => {
  const aws = `aws_secret_access_key = ${madeUp("aws", 40)}`;
  const word = fc.constantFrom(password, random, "ab12cd", token, privateKey(), handedKey, aws, "a", "é😀", "-----");
  const text = fc.array(fc.tuple(word, fc.constantFrom(" ", "\n")), { maxLength: 6 }).map((all) => all.flat().join(""));
  fc.assert(
    fc.property(text, fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1 }), (whole, sizes) => {
      let written = "";
      const output = secrets.maskOutput((piece) => {
        written += piece;
      });
      for (let [at, turn] = [0, 0]; at < whole.length; at += sizes[turn++ % sizes.length])
        output.write(whole.slice(at, at + sizes[turn % sizes.length]));
      output.end();
      expect(written).toBe(secrets.mask(whole));
    }),
    { seed: 17, numRuns: 200 },
  );
});

test("output is passed on as it comes, and one stream can't split another's secret", () => {
  const pieces = [];
  const output = secrets.maskOutput((piece) => pieces.push(piece));
  output.write(`key ${random.slice(0, 9)}`, "stdout");
  output.write("warning\n", "stderr");
  output.write(`${random.slice(9)}\n`, "stdout");
  expect(pieces).toEqual(["key ", "warning\n", "[secret: API_KEY]\n"]);
  for (let count = 0; count < 100; count++) output.write(".".repeat(1_000));
  expect(pieces.join("").length).toBeGreaterThan(60_000);
});
