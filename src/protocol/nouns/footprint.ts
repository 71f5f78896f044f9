import * as z from "zod";

/** What a change reads and writes. A path with no symbols listed for it stands for the whole file. */
export const Footprint = z.object({
  read_set: z.array(z.string()),
  write_set: z.array(z.string()),
  read_symbols: z.array(z.string()).describe("As PATH#NAME. A file of read_set with none here is read whole"),
  write_symbols: z.array(z.string()).describe("As PATH#NAME. A file of write_set with none here is written whole"),
  unanalysed: z.string().nullable().describe("Why the sets may be incomplete. Null if they can be trusted"),
});
export type Footprint = z.infer<typeof Footprint>;

/** Returns `PATH#NAME`. Any `#` is removed from the name, so that the last `#` is always the separator. */
export function symbolAt(path: string, name: string): string {
  return `${path}#${name.replaceAll("#", "")}`;
}

export function pathOfSymbol(symbol: string): string {
  return symbol.slice(0, symbol.lastIndexOf("#"));
}

/** The footprint of a change of which only the paths are known. */
export function unanalysedFootprint(write_set: string[], why: string): Footprint {
  return { read_set: [], write_set, read_symbols: [], write_symbols: [], unanalysed: why };
}
