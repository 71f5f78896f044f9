import { Command } from "commander";
import type { Account } from "../../protocol/operations/identity.ts";
import type { Link } from "../../protocol/operations/sign-in.ts";
import { bold, counted, dim, shellWord, type Text, table, yellow } from "../../terminal/text.ts";
import { parseDuration } from "../arguments.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { newTokenLines } from "../views/token.ts";

async function create(context: Context, username: string): Promise<void> {
  const made = await (await context.client()).call("account_create", { username });
  const target = await context.target();
  context.output.result(made, () => [
    ...newTokenLines("Made the account", made.username, made.token),
    "",
    ...table([
      [
        "They log in with it:",
        dim(`zz login ${target.mode === "server" ? shellWord(target.url) : "SERVER_URL"} --token`),
      ],
      ["You let them into a repo:", dim(`zz repo grant ${shellWord(made.username)} contributor -R REPO`)],
    ]),
  ]);
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const client = await context.client();
  await showList(
    context.output,
    options,
    (paging) => client.call("account_list", paging),
    (accounts) =>
      table(accounts.map((account) => [account.username, dim(account.admin ? "admin" : ""), stateOf(account)])),
  );
}

function stateOf({ disabled_by }: Account): Text {
  if (!disabled_by) return "";
  return yellow(disabled_by === "admin" ? "disabled" : "disabled, since it is off --oidc-allow");
}

async function disable(context: Context, username: string, { successor }: { successor?: string }): Promise<void> {
  const done = await (await context.client()).call("account_disable", { username, successor });
  const name = shellWord(done.username);
  context.output.result(done, () => [
    [
      "Disabled ",
      bold(done.username),
      ` and its agents. That ended ${counted(done.tokens_ended, "token")}, and every claim.`,
    ],
    ...done.handed_over.map((slug) => `${successor} now owns ${slug}.`),
    ...done.ownerless.map((slug) => yellow(`${slug} has no owner who can sign in.`)),
    ...(done.ownerless.length > 0 ? [dim(`Name one with: zz account disable ${name} --successor EMAIL`)] : []),
    dim(`To let them back in: zz account enable ${name}`),
  ]);
}

async function enable(context: Context, username: string): Promise<void> {
  const account = await (await context.client()).call("account_enable", { username });
  context.output.result(account, () => [
    [bold(account.username), " can sign in again, with the Roles that they had."],
    dim(`Their old tokens stay revoked. For a link: zz account invite ${shellWord(account.username)}`),
  ]);
}

function linkLines({ username, url, expires_at }: Link): Text[] {
  return [
    ["This link signs a browser in as ", bold(username), "."],
    "",
    `    ${url}`,
    "",
    dim(`It works once, until ${expires_at}.`),
  ];
}

async function link(context: Context): Promise<void> {
  const made = await (await context.client()).call("sign_in_link_create", {});
  const { mode } = await context.target();
  context.output.result(made, () => [
    ...linkLines(made),
    ...(mode === "local" ? [dim("It needs `zz serve` running.")] : []),
  ]);
}

async function invite(context: Context, username: string, { ttl }: { ttl?: number }): Promise<void> {
  const made = await (await context.client()).call("invitation_create", { username, ttl_seconds: ttl });
  context.output.result(made, () => [
    ...linkLines(made),
    dim(`Let them into a repo with: zz repo grant ${shellWord(made.username)} contributor -R REPO`),
  ]);
}

async function uninvite(context: Context, username: string): Promise<void> {
  const gone = await (await context.client()).call("invitation_revoke", { username });
  context.output.result(gone, () => [["The link for ", bold(gone.username), " no longer works."]]);
}

async function invitations(context: Context, options: PageOptions): Promise<void> {
  const client = await context.client();
  await showList(
    context.output,
    options,
    (paging) => client.call("invitation_list", paging),
    (open) => table(open.map(({ username, expires_at }) => [username, dim(`until ${expires_at}`)])),
  );
}

export function accountCommand(): Command {
  const account = new Command("account").description("Sign your browser in; as the admin, invite and disable people");
  account.command("link").description("Print a one-time link that signs your browser in").action(withContext(link));
  account
    .command("invite")
    .description("Print a one-time link that signs a person in, and makes their account")
    .argument("<email>", "the account's username")
    .option("--ttl <time>", "how long the link works, up to 30d (default: 7d)", parseDuration)
    .action(withContext(invite));
  account
    .command("uninvite")
    .description("Withdraw an invitation")
    .argument("<email>", "who was invited")
    .action(withContext(uninvite));
  paged(account.command("invitations").description("List the invitations that still work")).action(
    withContext(invitations),
  );
  account
    .command("create")
    .description("Make an account for a person, and print its first token")
    .argument("<email>", "the account's username")
    .action(withContext(create));
  paged(account.command("list").description("List the accounts")).action(withContext(list));
  account
    .command("disable")
    .summary("End every token, session and claim of a person and their agents")
    .description(
      "End every token, session and claim of a person and their agents, and keep them out. Their Roles give nothing " +
        "until the account is enabled again.",
    )
    .argument("<email>", "the account's username")
    .option("--successor <email>", "make this person an owner of each repo that would have none")
    .action(withContext(disable));
  account
    .command("enable")
    .description("Let a disabled account sign in again")
    .argument("<email>", "the account's username")
    .action(withContext(enable));
  return account;
}
