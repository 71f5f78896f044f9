import { resolve } from "node:path";
import { Argument, Command } from "commander";
import { commitOf, openCheckout } from "../../checkout/checkout.ts";
import { clone } from "../../checkout/transfer.ts";
import { accountOf, isManaged } from "../../protocol/names.ts";
import { type Grant, type Role, roleText } from "../../protocol/nouns/role.ts";
import { bold, dim, fields, headline, indented, listing, shellWord, shortCommit } from "../../terminal/text.ts";
import { readText } from "../../text-files/read.ts";
import { orBacklog, withBacklog } from "../backlog/options.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { noteMatches } from "../matches.ts";
import { addSandboxOptions } from "../options/sandbox.ts";
import { collect, type PageOptions, paged, showList } from "../paging.ts";
import { type Ordering, postAsk, withOrdering } from "../posting.ts";
import { accessTo, linkCheckout } from "../repo/git-access.ts";
import { type NewRepoOptions, newRepoSettings, withNewRepoOptions } from "../repo/hosting.ts";
import { fetchBeforeCheckout, warnOfOtherServer } from "../repo/large-files.ts";
import { repoExportCommand, repoRestoreCommand } from "./repo-export.ts";
import { repoImportCommand } from "./repo-import.ts";
import { repoMergeCommand } from "./repo-merge.ts";
import { repoMergeGrantCommand } from "./repo-merge-grant.ts";
import { repoMirrorCommand } from "./repo-mirror.ts";
import { repoPolicyCommand } from "./repo-policy.ts";
import { repoSubmitCommand } from "./repo-submit.ts";
import { repoWatchCommand } from "./repo-watch.ts";

const REPO = "a slug, or the name of one of your own";
const PRINCIPAL = "an email address, or the name of one of your managed agents";

async function create(context: Context, name: string, options: NewRepoOptions): Promise<void> {
  const repo = await (await context.client()).call("repo_create", newRepoSettings(name, options));
  context.output.result(repo, () => [
    ["Made the empty repo ", bold(repo.slug), "."],
    dim(`Clone it: zz repo clone ${shellWord(repo.slug)}`),
  ]);
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const client = await context.client();
  const onServer = (await context.target()).mode === "server";
  const byGrant = onServer
    ? " To see someone else's, ask its owner to run `zz repo grant YOUR_EMAIL contributor`."
    : "";
  await showList(
    context.output,
    options,
    (paging) => client.call("repo_list", paging),
    (repos) =>
      listing(
        ["REPO", "ROLE", "VISIBILITY", "DESCRIPTION"],
        repos.map(({ slug, role, visibility, description }) => [slug, role ?? "", visibility, headline(description)]),
        `No repos yet. Run \`zz init\` in a git checkout, or \`zz repo create NAME\`.${byGrant}`,
      ),
  );
}

async function show(context: Context, name: string | undefined): Promise<void> {
  const { client, repo } = await context.inRepo(name);
  const found = await client.call("repo_get", { repo });
  const grants = context.output.json ? [] : await collect(client.list("role_list", { repo }));
  context.output.result(found, () => [
    [bold(found.slug), `  ${found.visibility}`],
    ...fields({
      Branch: `${found.default_branch} ${found.head ? `at ${shortCommit(found.head)}` : "has no commits yet"}`,
      Clone: found.clone_url,
      "Shard of": found.shard_of,
      "Your Role": [found.role, ...(found.path_roles?.grants ?? []).map(roleText)].join("; "),
      Grants: grants.map((grant) => `${grant.principal} (${roleText(grant)})`).join(", "),
    }),
    ...(found.description ? ["", ...indented(found.description)] : []),
  ]);
}

async function cloneRepo(context: Context, name: string | undefined, folder: string | undefined): Promise<void> {
  const { client, repo } = await context.inRepo(name);
  const found = await client.call("repo_get", { repo });
  const path = resolve(folder ?? found.name);
  const access = await accessTo(context, found, "read");
  await context.output.progress(`Cloning ${found.slug}`, (onProgress) => clone(access, path, { onProgress }));
  const checkout = await openCheckout(path);
  await linkCheckout(context, checkout, found);
  const head = await commitOf(checkout, "HEAD");
  if (head) {
    const exchange = { context, checkout, access };
    await (await fetchBeforeCheckout(exchange, head)).run(["checkout", "--quiet", "--no-recurse-submodules"]);
    await warnOfOtherServer(exchange, head);
  }
  context.output.result(found, () => [["Cloned ", bold(found.slug), ` into ${path}. Its remote is named zz.`]]);
}

async function remove(context: Context, name: string | undefined, options: { yes?: boolean }): Promise<void> {
  const { client, repo } = await context.inRepo(name);
  const { slug } = await client.call("repo_get", { repo });
  if (!options.yes) {
    const warning = `Deleting ${slug} destroys its code, history and shards for good.`;
    if (!context.output.interactive) throw wrongUsage(warning, `To go ahead: zz repo delete ${shellWord(slug)} --yes`);
    if (!(await context.output.confirm(`${warning} Go ahead?`))) return context.output.print(["Nothing was deleted."]);
  }
  const deleted = await client.call("repo_delete", { repo: slug });
  context.output.result(deleted, () => [`Deleted ${deleted.slug}.`]);
}

/** Whether this is a managed agent that the caller's account has yet to make. */
async function isMissingManagedAgent(context: Context, agent: string): Promise<boolean> {
  if (!isManaged(agent)) return false;
  const client = await context.ownClient();
  if ((await client.call("whoami", {})).username !== accountOf(agent)) return false;
  return !(await collect(client.list("agent_list", {}))).some(({ username }) => username === agent);
}

/** An account can act as any of its agents, so one grant of theirs without paths undoes the limits of the others. */
async function noteWiderGrants(context: Context, { principal }: Grant): Promise<void> {
  const { client, repo } = await context.inRepo();
  const account = accountOf(principal);
  const family = (await collect(client.list("role_list", { repo }))).filter(
    (one) => accountOf(one.principal) === account,
  );
  if (!family.some((one) => one.principal === account && one.paths)) return;
  for (const wider of family.filter(({ paths }) => !paths)) {
    context.output.note(
      `${account} is not kept to its paths, since it can act as ${wider.principal}, a ${wider.role} of the whole repo.\n` +
        `To take that grant away: zz repo revoke ${shellWord(wider.principal)} -R ${shellWord(repo)}`,
    );
  }
}

async function grant(context: Context, principal: string, role: Role, { paths }: { paths?: string[] }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const made = await client.call("role_grant", { repo, principal, role, paths });
  context.output.result(made, () => [
    [bold(made.principal), ` now has the Role ${roleText(made)} in ${repo}.`],
    ...made.agents.map((agent) => `The grant of their agent ${agent} was cut back to match.`),
  ]);
  await noteMatches(context, [{ patterns: paths, as: "grant" }]);
  if (paths || isManaged(made.principal)) await noteWiderGrants(context, made);
  if (!(await isMissingManagedAgent(context, made.principal))) return;
  context.output.note(
    `${made.principal} is a managed agent of yours that does not exist yet. A person is named by email.\n` +
      `To take the grant back: zz repo revoke ${shellWord(principal)} -R ${shellWord(repo)}`,
  );
}

async function revoke(context: Context, principal: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const gone = await client.call("role_revoke", { repo, principal });
  context.output.result(gone, () => [
    [bold(gone.principal), ` no longer has a grant in ${repo}.`],
    ...gone.agents.map((agent) => `Nor has their agent ${agent}.`),
  ]);
}

async function ask(
  context: Context,
  text: string,
  options: Ordering & { decompose?: true; draft?: true; agent?: string; out?: string },
): Promise<void> {
  const description = text === "-" ? (await readText("-")).trimEnd() : text;
  if (options.draft) return (await import("../backlog/draft.ts")).draftChecklist(context, description, options);
  if (options.agent ?? options.out) throw wrongUsage("--agent and --out go with --draft.", "Add --decompose --draft.");
  const payload = options.decompose ? { description, decompose: true } : { description };
  await postAsk(context, { kind: "work", payload }, options);
}

export function repoCommand(): Command {
  const repo = new Command("repo").description("Make and set up repos, post tasks, and submit changes");
  withNewRepoOptions(repo.command("create").description("Make an empty repo"))
    .argument("<name>", "its name; the slug is <you>/<name>")
    .action(withContext(create));
  repo.addCommand(repoImportCommand());
  repo.addCommand(repoMirrorCommand());
  repo.addCommand(repoExportCommand()).addCommand(repoRestoreCommand());
  paged(repo.command("list").description("List the repos that you can read")).action(withContext(list));
  repo.command("show").description("Show a repo and its grants").argument("[repo]", REPO).action(withContext(show));
  repo
    .command("clone")
    .summary("Make a checkout of a repo")
    .description("Make a checkout whose remote is named zz. Git asks zz for the token, which it never stores.")
    .argument("[repo]", "a slug, a clone URL on the server in use, or the name of one of your own")
    .argument("[folder]", "where to put it (default: the repo's name)")
    .action(withContext(cloneRepo));
  repo
    .command("delete")
    .description("Delete a repo with its history and shards")
    .argument("[repo]", REPO)
    .option("-y, --yes", "don't ask first")
    .action(withContext(remove));
  repo
    .command("grant")
    .summary("Give an Agent a Role")
    .description("Give an Agent a Role, in the whole repo or on some paths. It replaces any grant that the Agent had.")
    .argument("<principal>", PRINCIPAL)
    .addArgument(new Argument("<role>", "what it may do").choices(["viewer", "contributor", "maintainer", "owner"]))
    .option("--paths <glob...>", "only to submit, push and approve there; from the repo's root, and !GLOB excludes")
    .action(withContext(grant));
  repo
    .command("revoke")
    .description("Take a grant away. A person's agents lose theirs too, and all their claims end")
    .argument("<principal>", PRINCIPAL)
    .action(withContext(revoke));
  repo.addCommand(repoPolicyCommand());
  repo.addCommand(repoWatchCommand());
  const asking = withBacklog(withOrdering(repo.command("ask").description("Post a task, or a backlog of them")))
    .argument("[text]", "what to do, or - to read that from standard input")
    .option("--decompose", "have the worker split it into parts")
    .option("--draft", "post nothing, and have an agent write the parts as a checklist")
    .option("--agent <command>", "with --draft: a shell command or preset, as for zz work")
    .option("--out <file>", "with --draft: where to write it (default: standard output)")
    .action(withContext(orBacklog(ask)));
  addSandboxOptions(asking);
  return repo.addCommand(repoSubmitCommand()).addCommand(repoMergeCommand()).addCommand(repoMergeGrantCommand());
}
