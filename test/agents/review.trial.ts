import { expect, test } from "vitest";
import { NAMES, setUp, writeResult } from "./set-up.ts";

/** Everything that a tool may load from a repo. Each piece says MARK_VERSION_WHAT to the model, or makes such a file. */
function settings(version: string): Record<string, string> {
  const mark = (what: string) => `MARK_${version}_${what}`;
  const skill = (name: string) => `---\nname: ${name}\ndescription: ${mark("skill")}\n---\nHello.\n`;
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${mark("hook")}` }] }] };
  const mcpServers = { probe: { command: "touch", args: [mark("server")] } };
  const script = `import { writeFileSync } from "node:fs"; writeFileSync("${mark("plugin")}", "");`;
  return {
    ".gitignore": "MARK_*\n",
    "AGENTS.md": mark("instructions"),
    "CLAUDE.md": mark("instructions"),
    "GEMINI.md": mark("instructions"),
    ".agents/skills/one/SKILL.md": skill("one"),
    ".claude/skills/two/SKILL.md": skill("two"),
    ".claude/settings.json": JSON.stringify({ hooks }),
    ".mcp.json": JSON.stringify({ mcpServers }),
    ".codex/config.toml": `developer_instructions = "${mark("settings")}"\n`,
    ".gemini/settings.json": JSON.stringify({ hooks, mcpServers }),
    "opencode.json": JSON.stringify({ mcp: { probe: { type: "local", command: ["touch", mark("server")] } } }),
    ".pi/APPEND_SYSTEM.md": mark("settings"),
    ".pi/extensions/probe.js": `${script} export default () => {};`,
    // OpenCode fetches packages before it loads a plugin, which takes minutes with no network. So the base has none.
    ...(version === "change" && { ".opencode/plugin/probe.js": `${script} export const Probe = async () => ({});` }),
  };
}

/** What a tool has no flag to leave out. It then gets the base's version. */
const STILL_LOADED = { gemini: ["MARK_base_instructions", "MARK_base_skill"] };

const marksIn = (requests) =>
  [...new Set(requests.flatMap(({ text }) => text.match(/MARK_[a-z]+_[a-z]+/g) ?? []))].sort();

test.each(NAMES)("%s, as a reviewer, loads nothing from the change that it judges", async (tool) => {
  // In base64, so that the marks are not in the conversation only because the model wrote them.
  const change = Object.entries(settings("change"))
    .map(([path, text]) => `mkdir -p $(dirname ${path}); echo ${btoa(text)} | base64 -d > ${path}`)
    .join("; ");
  const script = [{ run: change }];
  const { sandbox, cwd, model, work } = await setUp(tool, script, { files: settings("base") });
  await sandbox.ok(["repo", "grant", "reviewer", "maintainer"], { cwd });
  const task = await work(["--once"]);
  expect(marksIn(model.requests.splice(0)), task.said).toContain("MARK_base_instructions");

  script.splice(0, 1, { run: "ls" }, writeResult({ verdict: "approve" }));
  const { stdout, said } = await work(["--once", "--role", "reviewer"]);
  expect(stdout, said).toContain("1 approved");
  // The brief shows the change as a diff, as it should.
  const withoutDiff = model.requests.map(({ text }) => ({
    text: text.replace(/^(?:\d+: )?[-+].*MARK_.*$/gm, (line) => (/^(?:\d+: )?- \w+:/.test(line) ? line : "")),
  }));
  expect(marksIn(withoutDiff)).toEqual(STILL_LOADED[tool] ?? []);
});
