import { once } from "node:events";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Forge } from "../../hosts/forge.ts";
import { limitsFrom } from "../../protocol/limits.ts";
import { Slug, Username } from "../../protocol/names.ts";
import type { Link } from "../../protocol/operations/sign-in.ts";
import { traceOnlyFailures } from "../../protocol/refusal.ts";
import { bold, dim, fields, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";
import { untilInterrupted } from "../interrupt.ts";
import { withLeanHeap } from "../lean-heap.ts";
import { FALLBACK_ADMIN, parseAdmin } from "../options/admin.ts";
import { HIGHEST_PORT, type ListenOptions, parseHost, wholeNumberUpTo, withListenOptions } from "../options/listen.ts";
import { parallelChecksOption } from "../options/parallel-checks.ts";
import { type ProviderOptions, providerSettings, withProviderOptions } from "../options/provider.ts";
import { addSandboxOptions } from "../options/sandbox.ts";
import { serverUrl } from "../target.ts";

const DEFAULT_PORT = 7420;
const LONGEST_STOP_MS = 30_000;
const LOG_FLUSH_MS = 1_000;

interface ServeOptions extends ListenOptions, ProviderOptions {
  admin?: string;
  database?: string;
  storage?: string;
  peerAddress?: { host: string; port: number };
  publicUrl?: string;
  rateLimit?: number;
  newToken?: boolean;
  runChecks?: boolean;
  checksFor?: string[];
  parallelChecks?: number;
}

function addRepoOrAccount(text: string, earlier: string[] = []): string[] {
  const name = Slug.or(Username).safeParse(text);
  if (name.success) return [...earlier, name.data];
  throw new InvalidArgumentError("It must be a slug such as bob@example.com/hello, or an email address.");
}

function parsePeerAddress(text: string): ServeOptions["peerAddress"] {
  const [, host, port] = /^(\[[\da-f:.]+\]|[\w.-]+):(\d+)$/i.exec(text.trim()) ?? [];
  if (host && port) return { host: parseHost(host), port: wholeNumberUpTo(HIGHEST_PORT)(port) };
  throw new InvalidArgumentError("It must be a host and a port, such as 10.0.0.5:7421.");
}

function parsePublicUrl(text: string): string {
  try {
    return serverUrl(text, "It");
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function startupLines(
  url: string,
  { home, database, storage, peer }: { home: string; database: string; storage?: string; peer?: string },
  { runChecks, checksFor = [] }: ServeOptions,
  { username, token }: { username: string; token?: string },
  { link, provider }: { link?: string; provider?: string },
): Text[] {
  return [
    ["Serving at ", bold(url)],
    ...fields({
      Home: home,
      Database: database,
      Storage: storage,
      "For servers": peer,
      Checks: runChecks
        ? `run here, for the repos of ${["the admin", ...checksFor].join(", ")}`
        : "left to `zz repo merge`",
      Provider: provider && `${provider}, which must allow the redirect to ${url}/auth/callback`,
      Admin: username,
      Token: token,
      "Sign in": link,
    }),
    dim(
      token
        ? `These are shown only this once. The link signs one browser in, within an hour. For a terminal: zz login ${url}`
        : "For a link that signs your browser in, run `zz account link`. For another admin token, start with --new-token.",
    ),
  ];
}

async function linkFor(forge: Forge, username: string): Promise<string> {
  return ((await forge.invoke("sign_in_link_create", {}, { actor: { username, admin: true } })) as Link).url;
}

/** Forces an exit if work is stuck, or if nothing reads the log. The next start finishes whatever this interrupts. */
function exitWithin(ms: number, code: number): void {
  setTimeout(() => process.exit(code), ms).unref();
}

async function serve(context: Context, options: ServeOptions, stop: AbortSignal): Promise<void> {
  const { home, launcher, output, settings } = context;
  const limits = limitsFrom(process.env);
  // Loaded here, so that other commands start faster.
  const [{ createLog }, { openForge }, { applyAllowList, startServer }, { providerFrom }, { openFileLimit }] =
    await Promise.all([
      import("../../hosts/node/log.ts"),
      import("../../hosts/forge.ts"),
      import("../../hosts/node/server.ts"),
      import("../../hosts/http/provider.ts"),
      import("../../hosts/node/connection-limit.ts"),
    ]);
  traceOnlyFailures();
  // This comes before any socket is open, since Node's report would look up the name of each peer.
  const openFiles = openFileLimit();
  const oidc = await providerSettings(options);
  const provider = oidc && providerFrom(oidc);
  const log = createLog({ level: process.env.ZZ_LOG_LEVEL || undefined, to: process.stderr });
  const fallback = Username.safeParse((await settings()).email).data ?? FALLBACK_ADMIN;
  const onError = (error: unknown): void => log.error({ err: error }, "background work failed");
  const forge = await openForge({
    home,
    database: options.database ?? (process.env.ZZ_DATABASE || undefined),
    storage: options.storage ?? (process.env.ZZ_STORAGE || undefined),
    daemon: true,
    checks: options.runChecks ? "always" : "never",
    checksFor: options.checksFor,
    parallelChecks: options.parallelChecks,
    machine: options.runChecks ? await context.machines() : undefined,
    launcher,
    threadScript: launcher.at(-1),
    limits,
    onError,
  });
  try {
    const { host, port, publicUrl, peerAddress, rateLimit } = options;
    const server = await startServer({
      forge,
      host,
      port,
      publicUrl,
      peerAddress,
      rateLimit,
      provider,
      log,
      openFiles,
    });
    try {
      // This comes after the port is bound. A token is shown only once, so a start that fails must not create one.
      const admin = await forge.ensureAdmin({ username: options.admin, fallback, newToken: options.newToken === true });
      // The allow-list never disables the last admin. It is applied again here because a new admin may just have been
      // added.
      await applyAllowList({ forge, provider, log });
      const url = publicUrl ?? server.url;
      await forge.sessions.servedAt(url);
      const link = admin.token && !output.json ? await linkFor(forge, admin.username) : undefined;
      const storage = {
        home,
        database: forge.database,
        storage: forge.bucket?.cache.origin.bucket.url,
        peer: server.peerAddress,
      };
      output.event({ url: server.url, admin }, () =>
        startupLines(url, storage, options, admin, { link, provider: provider?.name }),
      );
      log.info({ url: server.url, ...storage, pid: process.pid }, "started");
      if (!stop.aborted) await once(stop, "abort");
      log.info({}, "stopping");
      exitWithin(LONGEST_STOP_MS, 1);
    } finally {
      await server.close();
    }
  } finally {
    await forge.close();
  }
  log.info({}, "stopped");
  exitWithin(LOG_FLUSH_MS, 0);
}

export function serveCommand(): Command {
  const command = withListenOptions(new Command("serve"), DEFAULT_PORT)
    .description("Serve this home's repos over HTTP: the web app, the API, git and MCP")
    .option("--admin <email>", "the admin's account (default: the present admin, else git's user.email)", parseAdmin)
    .option("--database <url>", "a PostgreSQL that servers share (default: ZZ_DATABASE, else what this home last used)")
    .option("--storage <url>", "keep repos in s3://BUCKET/PREFIX (default: ZZ_STORAGE, else where the database says)")
    .option(
      "--peer-address <host:port>",
      "where that bucket's other servers reach this one (default: --host, and a free port)",
      parsePeerAddress,
    )
    .option("--public-url <url>", "the address that clients use, behind a proxy", parsePublicUrl)
    .option("--rate-limit <n>", "requests a second for each token; 0 is off (default: 200)", wholeNumberUpTo(1e9))
    .option("--run-checks", "run checks here, in the sandbox, for the admin's repos")
    .addOption(
      new Option("--checks-for <repo|email>", "also run them for this repo, or for all of this account's (repeatable)")
        .argParser(addRepoOrAccount)
        .implies({ runChecks: true }),
    )
    .addOption(parallelChecksOption().implies({ runChecks: true }))
    .option("--new-token", "make and print another token and sign-in link for the admin");
  return addSandboxOptions(withProviderOptions(command)).action(
    withContext((context, options: ServeOptions) =>
      withLeanHeap(() => untilInterrupted((stop) => serve(context, options, stop))),
    ),
  );
}
