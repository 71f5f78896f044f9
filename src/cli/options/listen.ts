import { type Command, InvalidArgumentError } from "commander";

export const HIGHEST_PORT = 65_535;

export interface ListenOptions {
  host: string;
  port: number;
}

export function wholeNumberUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 0 to ${most}.`);
  };
}

/** Node takes an empty host to mean every interface. */
export function parseHost(text: string): string {
  const host = text.trim().replace(/^\[(.*)\]$/, "$1");
  if (host !== "") return host;
  throw new InvalidArgumentError("It must be an address, such as 127.0.0.1 or 0.0.0.0.");
}

export function withListenOptions(command: Command, port: number): Command {
  return command
    .option("--host <address>", "the address to listen on; 0.0.0.0 lets other machines in", parseHost, "127.0.0.1")
    .option("--port <number>", "the port; 0 picks a free one", wholeNumberUpTo(HIGHEST_PORT), port);
}
