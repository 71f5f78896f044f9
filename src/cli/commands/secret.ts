import { Command } from "commander";
import { bold, dim, headline, listing } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { type PageOptions, paged, showList } from "../paging.ts";

const FINGERPRINT = ["<fingerprint>", "the 16 digits that the refusal gave"] as const;

async function allow(context: Context, fingerprint: string, { reason }: { reason: string }): Promise<void> {
  const { client, repo } = await context.inRepo();
  const allowed = await client.call("secret_allow", { repo, fingerprint, reason });
  context.output.result(allowed, () => [
    ["Changes may now add ", bold(fingerprint), "."],
    dim("Submit the change again. If its task needs attention: zz ask retry ID"),
  ]);
}

async function disallow(context: Context, fingerprint: string): Promise<void> {
  const { client, repo } = await context.inRepo();
  const was = await client.call("secret_disallow", { repo, fingerprint });
  context.output.result(was, () => [["A change that adds ", bold(fingerprint), " goes back again."]]);
}

async function list(context: Context, options: PageOptions): Promise<void> {
  const { client, repo } = await context.inRepo();
  await showList(
    context.output,
    options,
    (paging) => client.call("secret_list", { repo, ...paging }),
    (items) =>
      listing(
        ["FINGERPRINT", "BY", "REASON"],
        items.map(({ fingerprint, by, reason }) => [fingerprint, by, headline(reason)]),
        "No false alarm is allowed.",
      ),
  );
}

export function secretCommand(): Command {
  const secret = new Command("secret").description("Allow what was taken for a secret, and is none");
  secret
    .command("allow")
    .description("Let changes add a value that was taken for a secret")
    .argument(...FINGERPRINT)
    .requiredOption("--reason <text>", "why it is safe for every reader to see")
    .action(withContext(allow));
  secret
    .command("disallow")
    .description("Refuse an allowed value again")
    .argument(...FINGERPRINT)
    .action(withContext(disallow));
  paged(secret.command("list")).description("List the false alarms that are allowed").action(withContext(list));
  return secret;
}
