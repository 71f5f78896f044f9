import { Command } from "commander";
import { parse } from "../../protocol/parse.ts";
import { bold, dim, listing, pathText } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { withExtraLine } from "../failure.ts";
import { requireWorkspace } from "./find-checkout.ts";
import { recordNorm } from "./rule-norm.ts";

async function capture(context: Context, subject: string, options: { replace?: true }): Promise<void> {
  const [{ writeRule }, { Correction }, { withLock }] = await Promise.all([
    import("../../board-files/capture.ts"),
    import("../../board-files/rules.ts"),
    import("../../board-files/lock.ts"),
  ]);
  const correction = parse(Correction, { ...options, subject }, "the rule", "See `zz rule capture --help`.");
  const workspace = await requireWorkspace(context);
  const captured = await withLock(workspace.tree, () => writeRule(workspace, correction, options.replace === true));
  const norm = await context
    .inRepo()
    .then(({ client, repo }) => recordNorm(client, repo, context.lane ?? workspace.slots.lane, correction))
    .catch((error: unknown) => {
      throw withExtraLine(error, "The rule is in its files. Run the same command again to record its norm.");
    });
  context.output.result({ subject, ...captured, norm }, () => [
    ...captured.copies.map(({ file, line }) => [
      `Confirmed ${pathText(file)}:${line}`,
      captured.written.includes(file) ? "" : dim(" (unchanged)"),
    ]),
    ...captured.skipped.map(dim),
    ["Its norm is ", bold(norm.id), "."],
  ]);
}

async function list(context: Context): Promise<void> {
  const [{ readRule, ruleFiles, statement }, { absentText }] = await Promise.all([
    import("../../board-files/rules.ts"),
    import("../../board-files/slots.ts"),
  ]);
  const workspace = await requireWorkspace(context);
  const items = ruleFiles(workspace).map((file) => ({ ...readRule(workspace, file), file }));
  const rows = items.map((rule) => [rule.subject, rule.axis ?? "", rule.skill ?? "", statement(rule)]);
  const empty = workspace.slots.provider
    ? "No rules. Keep one with `zz rule capture`."
    : absentText("provider", "there are no rule files");
  context.output.result({ items }, () => listing(["SUBJECT", "AXIS", "SKILL", "RULE"], rows, empty));
}

export function ruleCommand(): Command {
  const rule = new Command("rule").description("Turn corrections into standing rules, in the files that agents read");
  rule
    .command("capture")
    .description("Write a rule to its file, an axis document and a skill, confirm each copy, and record a norm")
    .argument("<subject>", "its name, such as no-force-push")
    .requiredOption("--rule <text>", "the rule, in a sentence")
    .requiredOption("--why <text>", "why it holds")
    .requiredOption("--how <text>", "how to apply it")
    .option("--said <text>", "the operator's own words")
    .option("--locked", "it can't be relaxed")
    .option("--axis <name>", "the axis whose document gets its line (default: the only one)")
    .option("--skill <name>", "the skill that gets a check, if it exists (default: the one named as the subject)")
    .option("--check <text>", "the words of that check (default: the rule)")
    .option("--replace", "overwrite a rule that has this subject")
    .action(withContext(capture));
  rule.command("list").description("List the checkout's rules").action(withContext(list));
  return rule;
}
