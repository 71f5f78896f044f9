import { readFileSync } from "node:fs";
import { marked } from "marked";
import { expect, test } from "vitest";
import { createSandbox, ZZ } from "../support/cli.ts";
import { BY_DEFAULT, useDisk } from "../support/confinement.ts";

/** What differs from run to run, as the page writes it: an id, a token and the server's address. */
const STAND_IN = /((?<!\w)\d{10}\b|zz_TOKEN|http:\/\/127\.0\.0\.1:7420)/g;

/** The page is one story of some twenty commands, where most tests run a few. */
const PAGE_MS = 360_000;

/** Each `sh` block, with the `text` block after it, if there is one. */
function stepsOf(page) {
  const blocks = marked.lexer(page).filter((token) => token.type === "code");
  return blocks.flatMap(({ lang, text }, index) => {
    const next = blocks[index + 1];
    return lang === "sh" ? [{ commands: text, shown: next?.lang === "text" ? next.text : "..." }] : [];
  });
}

/** A shell whose folder and `ZZ_HOME` last from one block to the next. */
function openTerminal(email) {
  useDisk();
  const sandbox = createSandbox({ email });
  sandbox.write({ state: "" });
  const state = sandbox.path("state");
  return {
    ...sandbox,
    async type(commands) {
      const script = `exec 2>&1; zz() { "$NODE" "$ZZ" "$@"; }; . "$STATE"
${commands}
printf 'cd %q; export ZZ_HOME=%q' "$PWD" "$ZZ_HOME" > "$STATE"`;
      const env = { NODE: process.execPath, ZZ, STATE: state, ...BY_DEFAULT };
      const { code, stdout } = await sandbox.run("bash", ["-e", "-o", "pipefail", "-c", script], { env });
      expect(code, `${commands}\n${stdout}`).toBe(0);
      return stdout;
    },
  };
}

test("the tutorial's commands work, and print what it shows", { timeout: PAGE_MS }, async () => {
  const [ada, bob] = [openTerminal("ada@example.com"), openTerminal("bob@example.com")];
  const real = new Map();
  const filled = (text) => text.replace(STAND_IN, (standIn) => real.get(standIn) ?? standIn);

  /** A stand-in matches anything the first time, and the same thing from then on. */
  function expectShown(output, shown) {
    const literal = (text) => text.replace(/[^\w\s]/g, "\\$&");
    const fresh = [];
    const part = (text, index) => {
      if (index % 2 === 0 || real.has(text)) return literal(filled(text));
      return fresh.includes(text) ? `\\${fresh.indexOf(text) + 1}` : fresh.push(text) && "(\\S+)";
    };
    const lines = shown
      .split("\n")
      .map((line) => (line === "..." ? "(?:.*\n)*?" : `${line.split(STAND_IN).map(part).join("")}\n`));
    const pattern = new RegExp(`^${lines.join("")}$`);
    expect(output).toMatch(pattern);
    for (const [index, standIn] of fresh.entries()) real.set(standIn, pattern.exec(output)?.[index + 1]);
  }

  async function serve() {
    const server = ada.start(["serve", "--port", "0"]);
    await server.waitFor(/\/sign-in\/link#.*\n.*\n/);
    return server.seen.stdout;
  }

  for (const { commands, shown } of stepsOf(readFileSync("docs/tutorial.md", "utf8"))) {
    const terminal = commands.startsWith("# Bob") ? bob : ada;
    expectShown(await (commands === "zz serve" ? serve() : terminal.type(filled(commands))), shown);
  }
  expect(await bob.type("cat NOTES.md")).toBe("# Notes\n- Say hello\n- Say goodbye\n- Say thanks\n");
});
