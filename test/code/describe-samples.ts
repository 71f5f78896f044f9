import { isWorthReading } from "../../src/code/describe/unparsed.ts";
import { describeFiles } from "../../src/code/describe.ts";

export function fileOf(path, content, mode = "100644") {
  const bytes = Buffer.from(content);
  const file = { path, mode, size: bytes.length };
  return { ...file, bytes: isWorthReading(file) ? bytes : null };
}

export const factsOf = async (path, content) => (await describeFiles([fileOf(path, content)]))[0];

/** The summary, then a line for each part. */
export async function told(path, ...lines) {
  const { summary, parts } = await factsOf(path, `${lines.join("\n")}\n`);
  const line = (part) => [part.lines.join("-"), part.name, part.signature, part.summary].filter(Boolean).join(" | ");
  return [summary, ...parts.map(line)];
}
