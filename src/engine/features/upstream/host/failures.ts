import type { CheckFailure } from "../../../../protocol/nouns/checks.ts";
import { capped } from "../../../../protocol/nouns/checks.ts";
import { quote } from "../../../../protocol/refusal.ts";
import { some, startOf } from "../../../../protocol/text.ts";
import type { HostStatus } from "../../../ports/code-host.ts";
import type { HostSession } from "./session.ts";

const LOGS_READ = 4;
const OUTPUT_CHARACTERS = 16_000;

/** Describes failed statuses as the failure of one check, with the end of each log. */
export async function failureOf(
  session: HostSession,
  check: string,
  failures: readonly HostStatus[],
): Promise<CheckFailure> {
  const read = failures.slice(0, LOGS_READ);
  const logs: string[] = [];
  for (const { name, log } of read) {
    // Keys are masked first, since cutting one in two would hide it from the search.
    const whole = (await session.engine.secrets.withoutKeys(await log())).trim();
    logs.push(`${name}:\n${whole.slice(-OUTPUT_CHARACTERS / read.length) || "It has no log that zz may read."}`);
  }
  const reason = `failed in CI, as ${some(failures.map(({ name }) => quote(name)))}`;
  return capped({ check: startOf(check, 100), reason: startOf(reason, 200), output: logs.join("\n\n") });
}
