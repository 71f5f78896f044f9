import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { zzHome } from "../src/cli/home.ts";
import { interruptible } from "../src/cli/interrupt.ts";
import { FALLBACK_ADMIN, parseAdmin } from "../src/cli/options/admin.ts";
import { type ListenOptions, withListenOptions } from "../src/cli/options/listen.ts";
import { serverUrl } from "../src/cli/target.ts";
import { whileUploaded } from "../src/hosts/git-service/uploads.ts";
import { linkToWorker } from "../src/hosts/git-service/worker-link.ts";
import { keyFor, type OperatorCalls } from "../src/hosts/internal.ts";
import { malformed, Refusal } from "../src/protocol/refusal.ts";
import { operatorAt, prepareLocalHost } from "./local.ts";

// `npm run cloudflare`, once scripts/cloudflare.js has built this into cloudflare/dist.

const DEFAULT_PORT = 7420;
const ROOT = fileURLToPath(new URL("../..", import.meta.url));

interface AdminOptions {
  admin?: string;
  newToken?: boolean;
  json?: boolean;
}

function localFolder(): string {
  return join(zzHome(), "cloudflare");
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
  const host = await prepareLocalHost({
    ...options,
    root: ROOT,
    script: join(ROOT, "cloudflare/dist/worker.js"),
    folder: localFolder(),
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

function deployedSecret(): string {
  const secret = process.env.ZZ_SECRET?.trim();
  if (secret) return secret;
  throw malformed(
    "no_secret",
    "ZZ_SECRET is not set.",
    `Set it to the Worker's secret. A local one's is in ${join(localFolder(), "secret")}.`,
  );
}

function parseAddress(text: string): string {
  return serverUrl(text, "The address");
}

async function restore(url: string, mirror: string, flags: string[]): Promise<void> {
  const { bucket } = linkToWorker(url, keyFor("git service", deployedSecret()));
  // npm runs its scripts in the package's folder.
  await whileUploaded(bucket, resolve(process.env.INIT_CWD ?? "", mirror), async (source) => {
    const args = [join(ROOT, "dist/zz.js"), "repo", "restore", source, ...flags];
    const env = { ...process.env, ZZ_URL: url, ZZ_SECRET: undefined };
    // Ctrl-C ends the restore, and this process then deletes the upload.
    const [code] = await interruptible(() => once(spawn(process.execPath, args, { env, stdio: "inherit" }), "exit"));
    process.exitCode = code ?? 1;
  });
}

const program = withListenOptions(new Command("npm run cloudflare --"), DEFAULT_PORT)
  .description("Run zz's Worker under workerd, with the git service beside it. `build` only bundles the Worker.")
  .option("--admin <email>", "the admin's account (default: the present admin)", parseAdmin)
  .option("--new-token", "make and print another token and sign-in link for the admin")
  .option("--json", "print the ready line as JSON")
  .action(serve);
program
  .command("admin")
  .description("Give a deployed Worker its admin. It needs ZZ_SECRET")
  .argument("<url>", "the Worker's address", parseAddress)
  .action((url) => announce(url, operatorAt(url, deployedSecret()), program.opts()));
program
  .command("restore")
  .description("Send a mirror to a deployed Worker, and run `zz repo restore` on it. It needs ZZ_SECRET")
  .argument("<url>", "the Worker's address", parseAddress)
  .argument("<mirror>", "a folder from `git clone --mirror`")
  .argument("[flags...]", "for `zz repo restore`")
  .allowUnknownOption()
  .action(restore);

await program.parseAsync().catch((error: Error) => {
  console.error(error instanceof Refusal ? `${error.message}\n${error.hint}` : error.message);
  process.exitCode = 1;
});
