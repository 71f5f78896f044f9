import { type Command, InvalidArgumentError } from "commander";
import type { Price } from "../../worker/model/price.ts";
import { KEY_VARIABLES } from "../../worker/model/providers.ts";
import type { ModelRunnerOptions } from "../../worker/model/runner.ts";
import { parseAmount, parseCount, parsePositiveAmount } from "../arguments.ts";
import { wrongUsage } from "../failure.ts";

const DEFAULT_TURNS = 100;

export interface ModelOptions {
  model?: string;
  price?: Price;
  maxTurns?: number;
  maxRunUsd?: number;
  contextTokens?: number;
}

function parsePrice(value: string): Price {
  const [input, output, cacheRead, cacheWrite, extra] = value.split(",").map((part) => parseAmount(part.trim()));
  if (input !== undefined && output !== undefined && extra === undefined)
    return { input, output, cacheRead, cacheWrite };
  throw new InvalidArgumentError("It must be two to four prices with commas, such as 3,15,0.30.");
}

export function addModelOptions(command: Command): Command {
  return command
    .option(
      "--price <in,out>",
      "with --model: US dollars for a million tokens, as IN,OUT[,CACHE_READ[,CACHE_WRITE]]",
      parsePrice,
    )
    .option("--max-turns <n>", `with --model: the most replies in one run (default: ${DEFAULT_TURNS})`, parseCount)
    .option("--max-run-usd <usd>", "with --model: end a run once it has cost this much", parsePositiveAmount)
    .option("--context-tokens <n>", "with --model: shorten a conversation before it reaches this size", parseCount);
}

/** A limit that nothing would enforce is refused, not ignored. */
export function checkModelOptions({ model, price, maxTurns, maxRunUsd, contextTokens }: ModelOptions): void {
  if (model || !(price ?? maxTurns ?? maxRunUsd ?? contextTokens)) return;
  throw wrongUsage(
    "--price, --max-turns, --max-run-usd and --context-tokens need --model.",
    "Any agent can be limited with --timeout, --max-runs and --max-usd.",
  );
}

/** Also removes the providers' keys from this process's environment, so that setup and checks don't inherit them. */
export async function loadModel(id: string, options: ModelOptions): Promise<ModelRunnerOptions> {
  const { price, maxTurns = DEFAULT_TURNS, maxRunUsd: maxUsd, contextTokens } = options;
  const { resolveModel } = await import("../../worker/model/model.ts");
  const model = resolveModel(id, process.env, price);
  if (maxUsd !== undefined && !price && !model.provider.saysCost)
    throw wrongUsage(
      `--max-run-usd needs the price of ${id}.`,
      "Add --price IN,OUT, in US dollars for a million tokens.",
    );
  for (const name of KEY_VARIABLES) delete process.env[name];
  return { model, maxTurns, maxUsd, contextTokens };
}
