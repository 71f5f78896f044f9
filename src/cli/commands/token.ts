import { Command, Option } from "commander";
import { ROLES, type Role } from "../../protocol/nouns/role.ts";
import type { Token } from "../../protocol/operations/identity.ts";
import { limitsText } from "../../protocol/words/token.ts";
import { headline, listing } from "../../terminal/text.ts";
import { parseDuration } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { relativeTime } from "../views/state.ts";
import { newTokenLines } from "../views/token.ts";

interface CreateOptions {
  agent?: string;
  name?: string;
  ttl?: number;
  repos?: string[];
  maxRole?: Role;
}

function addRepos(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

async function create(
  context: Context,
  { agent, name, ttl, repos: named = [], maxRole }: CreateOptions,
): Promise<void> {
  // Whoever types --repo for --repos must not get a token for every repo.
  const names = context.options.repo === undefined ? named : [...named, context.options.repo];
  if (names.includes("")) throw wrongUsage("A repo's name is empty.", "Name each, as in: --repos hello,docs");
  const repos = names.length > 0 ? await Promise.all(names.map((one) => context.repo(one))) : undefined;
  const made = await (await context.client()).call("token_create", {
    agent,
    name,
    ttl_seconds: ttl,
    repos,
    max_role: maxRole,
  });
  context.output.result(made, () => newTokenLines(`Made ${made.id} for`, made.agent, made.token, made));
}

function validity({ revoked_at, expires_at }: Token): string {
  if (revoked_at) return "revoked";
  if (!expires_at) return "active";
  return Date.parse(expires_at) <= Date.now() ? "expired" : `expires ${relativeTime(expires_at)}`;
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const client = await context.client();
  await showList(
    context.output,
    options,
    (paging) => client.call("token_list", paging),
    (tokens) =>
      listing(
        ["ID", "AGENT", "MADE", "STATE", "NAME", "LIMITS"],
        tokens.map((one) => [
          one.id,
          one.agent,
          relativeTime(one.created_at),
          validity(one),
          headline(one.name),
          limitsText(one),
        ]),
        "You have no tokens. Make one with `zz token create`.",
      ),
  );
}

async function revoke(context: Context, id: string): Promise<void> {
  const token = await (await context.client()).call("token_revoke", { id });
  context.output.result(token, () => [`Revoked ${token.id} of ${token.agent}.`]);
}

export function tokenCommand(): Command {
  const token = new Command("token").description("Make, list and revoke tokens");
  token
    .command("create")
    .description("Make a token for yourself or a managed agent, and print it")
    .option("--agent <agent>", "one of your managed agents; the admin may name anyone")
    .option("--name <text>", "a reminder of what it is for")
    .option("--ttl <time>", "how long it works, such as 30d (default: until revoked)", parseDuration)
    .option("--repos <list>", "the only repos that it reaches, with commas between (default: all)", addRepos)
    .addOption(new Option("--max-role <role>", "the highest Role that it has in any repo").choices(ROLES))
    .action(withContext(create));
  paged(token.command("list").description("List your tokens and your managed agents'")).action(withContext(list));
  token
    .command("revoke")
    .description("Make a token stop working")
    .argument("<id>", "its id in `zz token list`")
    .action(withContext(revoke));
  return token;
}
