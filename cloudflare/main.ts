import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { zzHome } from "../src/cli/home.ts";
import { FALLBACK_ADMIN, parseAdmin } from "../src/cli/options/admin.ts";
import { type ListenOptions, withListenOptions } from "../src/cli/options/listen.ts";
import { serverUrl } from "../src/cli/target.ts";
import type { OperatorCalls } from "../src/hosts/internal.ts";
import { malformed, Refusal } from "../src/protocol/refusal.ts";
import { operatorAt, prepareLocalHost } from "./local.ts";

// `npm run cloudflare`, once scripts/cloudflare.js has built this into cloudflare/dist.

const DEFAULT_PORT = 7420;

interface AdminOptions {
  admin?: string;
  newToken?: boolean;
  json?: boolean;
}

/** Prints what `zz serve` does when it is ready. */
async function announce(url: string, operator: OperatorCalls, options: AdminOptions): Promise<void> {
  const request = { username: options.admin, fallback: FALLBACK_ADMIN, newToken: options.newToken === true };
  const { link, ...admin } = await operator.ensureAdmin(request);
  const shown = admin.token
    ? [
        `Token    ${admin.token}`,
        `Sign in  ${link}`,
        `These are shown only this once. The link signs one browser in, within an hour. For a terminal: zz login ${url}`,
      ]
    : ["For another admin token and a sign-in link, add --new-token."];
  console.log(
    options.json
      ? JSON.stringify({ url, admin })
      : [`Serving at ${url}`, `Admin    ${admin.username}`, ...shown].join("\n"),
  );
}

async function serve(options: ListenOptions & AdminOptions): Promise<void> {
  const root = fileURLToPath(new URL("../..", import.meta.url));
  const host = await prepareLocalHost({
    ...options,
    root,
    script: join(root, "cloudflare/dist/worker.js"),
    folder: join(zzHome(), "cloudflare"),
    env: process.env,
    onOutput: (output) => output.pipe(process.stderr, { end: false }),
  });
  try {
    const service = await host.startService();
    // At Ctrl-C, Miniflare ends workerd and then this process.
    process.on("exit", () => service.kill());
    await host.startWorker();
    await announce(host.url, host.operator, options);
    await once(service, "exit");
    throw new Error("The git service has ended.");
  } finally {
    await host.close();
  }
}

function setUpAdmin(address: string, options: AdminOptions): Promise<void> {
  const [url, secret] = [serverUrl(address, "The address"), process.env.ZZ_SECRET?.trim()];
  if (secret) return announce(url, operatorAt(url, secret), options);
  throw malformed("no_secret", "ZZ_SECRET is not set.", "Set it to the secret that the Worker has.");
}

const program = withListenOptions(new Command("npm run cloudflare --"), DEFAULT_PORT)
  .description("Run zz's Worker under workerd, with the git service beside it. `build` only bundles the Worker.")
  .option("--admin <email>", "the admin's account (default: the present admin)", parseAdmin)
  .option("--new-token", "make and print another token and sign-in link for the admin")
  .option("--json", "print the ready line as JSON")
  .action(serve);
program
  .command("admin <url>")
  .description("Give a deployed Worker its admin, with ZZ_SECRET as proof")
  .action((url) => setUpAdmin(url, program.opts()));

await program.parseAsync().catch((error: Error) => {
  console.error(error instanceof Refusal ? `${error.message}\n${error.hint}` : error.message);
  process.exitCode = 1;
});
