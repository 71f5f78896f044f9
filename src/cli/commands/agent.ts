import { Command } from "commander";
import { bold, counted, yellow } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";
import { newTokenLines } from "../views/token.ts";

async function create(context: Context, name: string): Promise<void> {
  const made = await (await context.client()).call("agent_create", { name });
  context.output.result(made, () => newTokenLines("Made the managed agent", made.username, made.token));
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const client = await context.client();
  await showList(
    context.output,
    options,
    (paging) => client.call("agent_list", paging),
    (agents) =>
      agents.length > 0
        ? agents.map(({ username }) => username)
        : ["You have no managed agents. Make one with `zz agent create NAME`."],
  );
}

async function remove(context: Context, agent: string): Promise<void> {
  const gone = await (await context.client()).call("agent_delete", { agent });
  context.output.result(gone, () => [
    ["Deleted ", bold(gone.username), `, with ${counted(gone.tokens_ended, "token")}, its grants and its claims.`],
    ...gone.grants_kept.map((slug) =>
      yellow(`Its grant in ${slug} stays, since it is the last owner or that Role takes a vote.`),
    ),
  ]);
}

export function agentCommand(): Command {
  const agent = new Command("agent").description("Make, list and delete your managed agents");
  agent
    .command("create")
    .summary("Make a managed agent, and print its token")
    .description("Make a managed agent, and print its token. It has your Role in each repo, capped at contributor.")
    .argument("<name>", "such as claude, for ada@example.com[claude]")
    .action(withContext(create));
  paged(agent.command("list").description("List your managed agents")).action(withContext(list));
  agent
    .command("delete")
    .summary("Delete a managed agent, with its tokens, grants and claims")
    .description("Delete a managed agent, with its tokens, grants and claims. What it did stays in the history.")
    .argument("<name>", "one of your managed agents; the admin may name anyone's in full")
    .action(withContext(remove));
  return agent;
}
