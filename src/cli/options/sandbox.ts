import { type Command, Option } from "commander";
import type { MachineSource } from "../../folders/machine.ts";
import type { Allowances } from "../../sandbox/allowances.ts";
import { yellow } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { checkoutSlug } from "../target.ts";

export interface SandboxOptions {
  sandbox?: boolean;
  noSandbox?: boolean;
  sandboxRead?: string[];
  sandboxWrite?: string[];
  env?: string[];
  allowHost?: string[];
}

const ALLOWANCE_FLAGS = [
  ["--sandbox-read <path>", "let the sandbox read this"],
  ["--sandbox-write <path>", "let the sandbox read and write this"],
  ["--env <name>", "pass this variable of yours to agents, setup and checks"],
  ["--allow-host <host>", "let the sandbox reach HOST, HOST:PORT or *.DOMAIN"],
] as const;

/** `prefix` goes before each flag's description. */
export function addSandboxOptions(command: Command, prefix = ""): Command {
  const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  for (const [flags, description] of ALLOWANCE_FLAGS)
    command.addOption(new Option(flags, `${prefix}${description} (repeatable)`).argParser(collect));
  return command;
}

export async function allowancesIn(options: SandboxOptions): Promise<Allowances> {
  const { parseAllowances } = await import("../../sandbox/allowances.ts");
  const {
    sandboxRead: readable = [],
    sandboxWrite: writable = [],
    env: variables = [],
    allowHost: hosts = [],
  } = options;
  return parseAllowances({ readable, writable, variables, hosts });
}

/**
 * Returns whether the flags ask for the sandbox, or undefined if they don't say. Allowing a path implies that it is
 * wanted.
 */
export function wantedBy({ noSandbox, sandbox, sandboxRead, sandboxWrite }: SandboxOptions): boolean | undefined {
  if (noSandbox) return false;
  return sandbox || sandboxRead || sandboxWrite ? true : undefined;
}

export async function openMachineFor(
  context: Pick<Context, "options" | "home" | "output" | "settings" | "checkout">,
): Promise<MachineSource> {
  const { options, home, output } = context;
  const [{ openMachine }, allowances, checkout, settings] = await Promise.all([
    import("../../folders/machine.ts"),
    allowancesIn(options),
    context.checkout().catch(() => undefined),
    context.settings(),
  ]);
  return openMachine({
    home,
    env: process.env,
    wanted: wantedBy(options),
    confirm: output.interactive ? output.confirm : undefined,
    onUnconfined: (warning) => output.note(yellow(warning)),
    allowances,
    checkout: checkout && { root: checkout.root, slug: checkoutSlug(settings) },
  });
}
