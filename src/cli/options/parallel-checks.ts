import { InvalidArgumentError, Option } from "commander";
import { MAX_PARALLEL_CHECKS } from "../../protocol/limits.ts";

function parse(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_PARALLEL_CHECKS) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${MAX_PARALLEL_CHECKS}.`);
}

export function parallelChecksOption(): Option {
  const description = "how many of the merge queue's commits this machine checks at once (default: 1)";
  return new Option("--parallel-checks <n>", description).argParser(parse);
}
