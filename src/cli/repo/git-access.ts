import { type Checkout, setRemote } from "../../checkout/checkout.ts";
import type { Access } from "../../checkout/transfer.ts";
import { isInsideAgentRun } from "../../hosts/local/agent-run.ts";
import { agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { needsServer } from "../../protocol/rules/needs-server.ts";
import { shellWord } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import type { Target } from "../target.ts";

interface Hosted {
  slug: string;
  clone_url: string;
}

/** A server's own URL may differ from the one that the token was saved for, so the target's URL is used. */
function addressOf(target: Target, repo: Hosted): string {
  if (target.mode === "server") return [target.url, ...repo.clone_url.split("/").slice(-2)].join("/");
  if (!repo.clone_url.startsWith("/")) throw needsServer();
  return repo.clone_url;
}

/** How git reaches a repo or shard, as whoever the command acts as. */
export async function accessTo(context: Context, repo: Hosted, purpose: "read" | "write"): Promise<Access> {
  const target = await context.target();
  const url = addressOf(target, repo);
  if (target.mode === "local") return { url, pusher: (await (await context.client()).call("whoami", {})).username };
  if (purpose === "write" && target.saved && isInsideAgentRun(context.home)) throw agentWriteRefusal();
  return { url, token: target.token, actAs: context.options.as };
}

/** Makes the checkout remember the repo as its remote `zz`. No token is written. */
export async function linkCheckout(context: Context, checkout: Checkout, repo: Hosted): Promise<void> {
  const target = await context.target();
  const helper = [...context.launcher, "git-credential"].map(shellWord).join(" ");
  await setRemote(checkout, {
    url: addressOf(target, repo),
    slug: repo.slug,
    credentials: target.mode === "server" ? { server: target.url, helper } : undefined,
  });
}
