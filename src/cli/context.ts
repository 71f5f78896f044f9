import type { Command } from "commander";
import { type Checkout, type CheckoutSettings, openCheckout, readSettings } from "../checkout/checkout.ts";
import type { Client } from "../client/client.ts";
import type { MachineSource } from "../folders/machine.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Connection, connect } from "./connection.ts";
import { wrongUsage } from "./failure.ts";
import { launcher, zzHome } from "./home.ts";
import { wasInterrupted } from "./interrupt.ts";
import { openMachineFor, type SandboxOptions } from "./options/sandbox.ts";
import { createOutput, type Output } from "./output.ts";
import { slugOfName, slugOfUrl, suggestRepoWithName } from "./repo/names.ts";
import { checkoutSlug, chooseTarget, isHttp, type Target } from "./target.ts";

export interface GlobalOptions extends SandboxOptions {
  repo?: string;
  lane?: string;
  as?: string;
  local?: boolean;
  json?: boolean;
  parallelChecks?: number;
}

/** Everything that a command needs. Each part is created on first use, so a command loads only what it uses. */
export interface Context {
  readonly options: GlobalOptions;
  readonly home: string;
  /** The command that runs this zz. */
  readonly launcher: string[];
  readonly output: Output;
  /** The value of `--lane`. If it is undefined, operations that write use `_repo`, and lists cover every Lane. */
  readonly lane: string | undefined;
  target(): Promise<Target>;
  /** Acts as the managed agent of `--as`, if there is one. */
  client(): Promise<Client>;
  /** Acts as the caller, whatever `--as` says. */
  ownClient(): Promise<Client>;
  /** Returns the slug for `name`, or else for `-R`, or else for the current checkout. */
  repo(name?: string): Promise<string>;
  /** Returns the client and the repo's slug, which most commands need first. */
  inRepo(name?: string): Promise<{ client: Client; repo: string }>;
  /** Reads git's configuration for the current folder, which need not be a checkout. */
  settings(): Promise<CheckoutSettings>;
  /** The checkout around the current folder. Refuses if there is none. */
  checkout(): Promise<Checkout>;
  /** How this machine runs agents and checks. Where no sandbox works, the first call asks the user, or refuses. */
  machines(): Promise<MachineSource>;
  /** Like `machines`, but returns the set-up for one repo. */
  readonly machine: MachineSource;
  /** Returns the error, with a better hint if the command's arguments suggest one. */
  explain(error: unknown): Promise<unknown>;
  /**
   * A long-running command calls this before anything else. In local mode, it then runs its repo's checks as they come.
   */
  markLongRunning(): void;
  /** In local mode, runs the checks of any changes that the command made ready to land. */
  finish(): Promise<void>;
  close(): Promise<void>;
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

export function createContext(options: GlobalOptions): Context {
  const home = zzHome();
  const output = createOutput({ json: options.json === true });
  const settings = once(() => readSettings(process.cwd()));
  const target = once(() => chooseTarget({ forceLocal: options.local === true, home, settings }));
  const checkout = once(() => openCheckout(process.cwd()));
  const machines = once(() => openMachineFor({ options, home, output, settings, checkout }));
  const machine: MachineSource = async (repo) => (await machines())(repo);
  let resident = false;
  let connection: Connection | undefined;
  const ownClient = once(async () => {
    const { parallelChecks } = options;
    connection = await connect({ target: await target(), home, settings, resident, machine, parallelChecks });
    return connection.client;
  });
  const client = once(async () => (options.as === undefined ? ownClient() : (await ownClient()).as(options.as)));

  let bareName: string | undefined;

  async function repo(name: string | undefined = options.repo): Promise<string> {
    if (name?.includes("/")) return isHttp(name) ? slugOfUrl(await target(), name) : name;
    if (name !== undefined) {
      bareName = name;
      return slugOfName(await client(), name);
    }
    const own = checkoutSlug(await settings());
    if (own) return own;
    throw wrongUsage(
      "No repo is named, and this folder is not a checkout of one.",
      "Name one with `-R NAME` (see `zz repo list`), or run `zz init` in a git checkout.",
    );
  }

  return {
    options,
    home,
    launcher: launcher(),
    output,
    lane: options.lane,
    target,
    client,
    ownClient,
    repo,
    inRepo: async (name) => ({ repo: await repo(name), client: await client() }),
    settings,
    checkout,
    machines,
    machine,
    explain: async (error) =>
      bareName && error instanceof Refusal && error.code === "repo_not_found"
        ? suggestRepoWithName(error, await client(), bareName)
        : error,
    markLongRunning() {
      resident = true;
    },
    finish: () => output.progress("Running the checks", async () => connection?.finish()),
    close: async () => connection?.close(),
  };
}

/** Makes a commander action from a function of the context, the command's arguments, and then its options. */
export function withContext<A extends unknown[]>(
  run: (context: Context, ...args: A) => Promise<void>,
): (this: Command, ...args: unknown[]) => Promise<void> {
  return async function (this: Command, ...args: unknown[]): Promise<void> {
    const context = createContext(this.optsWithGlobals<GlobalOptions>());
    try {
      await run(context, ...(args as A));
      if (!wasInterrupted()) await context.finish();
    } catch (error) {
      throw await context.explain(error);
    } finally {
      await context.close();
    }
  };
}
