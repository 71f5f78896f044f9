import type * as z from "zod";
import { parseYaml } from "../protocol/yaml-text.ts";
import { readText } from "../text-files/read.ts";

/** Reads a YAML file, or standard input for `-`. A fault is refused with its line. */
export async function readYaml<T extends z.ZodType>(
  file: string,
  schema: T,
  subject: string,
  hint: string,
): Promise<z.output<T>> {
  return parseYaml(schema, file === "-" ? "standard input" : file, await readText(file), hint, subject);
}
