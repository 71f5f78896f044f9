import { InvalidArgumentError } from "commander";
import { Letter } from "../../protocol/nouns/board.ts";
import { wrongUsage } from "../failure.ts";

export function parseLetter(value: string): string {
  const letter = Letter.safeParse(value.trim()).data;
  if (!letter) throw new InvalidArgumentError("It must be a seat's letter, such as B.");
  return letter;
}

/** Returns the seat that `--seat` names, or else the one in ZZ_SEAT. `--no-seat` overrides both. */
export function namedSeat({ seat }: { seat?: string | false }): string | undefined {
  if (seat !== undefined) return seat || undefined;
  const given = process.env.ZZ_SEAT?.trim();
  const letter = Letter.safeParse(given).data;
  if (letter || !given) return letter;
  throw wrongUsage("ZZ_SEAT must be a seat's letter, such as B.", "Set it to yours, or unset it.");
}
