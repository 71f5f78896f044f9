import { malformed, missing, quote } from "../protocol/refusal.ts";
import { changeSaved, readSaved } from "./allowances.ts";
import { findBubblewrap } from "./bubblewrap.ts";
import type { Environment } from "./environment.ts";
import { findSeatbelt } from "./seatbelt.ts";
import type { NoSandbox, SystemSandbox } from "./system.ts";

export const SANDBOX_UNAVAILABLE = "sandbox_unavailable";

export interface Choice {
  /** zz's home. */
  home: string;
  env: Environment;
  /** What `--sandbox` or `--no-sandbox` said. It outranks ZZ_SANDBOX. */
  wanted?: boolean;
  /** Asks the person at the terminal a yes-or-no question. Absent if nobody is there. */
  confirm?: (question: string) => Promise<boolean>;
  /** Called when there is no sandbox because the user agreed to that earlier. */
  onUnconfined?: (warning: string) => void;
}

export function findSystemSandbox(env: Environment): SystemSandbox | NoSandbox {
  if (process.platform === "linux") return findBubblewrap(env.PATH ?? "");
  if (process.platform === "darwin") return findSeatbelt();
  return { problem: `zz has none for ${process.platform}`, fix: "Run zz on Linux or macOS." };
}

/** Whether the user has turned the sandbox on or off. Undefined if they have done neither. */
export function isWanted({ env, wanted }: Pick<Choice, "env" | "wanted">): boolean | undefined {
  const setting = env.ZZ_SANDBOX?.trim().toLowerCase();
  if (wanted !== undefined || !setting) return wanted;
  if (setting === "on" || setting === "off") return setting === "on";
  throw malformed("bad_setting", `ZZ_SANDBOX is ${quote(env.ZZ_SANDBOX ?? "")}.`, "Set it to off or on, or unset it.");
}

/** Forgets the user's consent to run without a sandbox, so that they are asked again the next time that none works. */
export function withdrawConsent(home: string): void {
  if (!readSaved(home).unconfined_if_none_works) return;
  changeSaved(home, (saved) => {
    saved.unconfined_if_none_works = false;
  });
}

/** Returns the sandbox for running untrusted code. Undefined only if the user has chosen to run without one. */
export async function chooseSystemSandbox(choice: Choice): Promise<SystemSandbox | undefined> {
  const { home, env, confirm } = choice;
  const wanted = isWanted(choice);
  if (wanted === false) return undefined;
  const found = findSystemSandbox(env);
  if (!("problem" in found)) {
    withdrawConsent(home);
    return found;
  }

  const cause = `zz runs agents and checks in a sandbox, and ${found.problem}.`;
  if (wanted === undefined) {
    if (readSaved(home).unconfined_if_none_works) {
      choice.onUnconfined?.(
        `There is no sandbox, since ${found.problem}. As you agreed, agents and checks have all of your rights. To take that back: zz sandbox forget`,
      );
      return undefined;
    }
    const question = "Run them with all of your rights instead, in every repo, until a sandbox works here?";
    if (await confirm?.(`${cause}\n${found.fix}\n${question}`)) {
      changeSaved(home, (saved) => {
        saved.unconfined_if_none_works = true;
      });
      return undefined;
    }
  }
  throw missing(
    SANDBOX_UNAVAILABLE,
    `${cause} Nothing was run.`,
    `${found.fix} Or run them with all of your rights: add --no-sandbox, or set ZZ_SANDBOX=off.`,
  );
}
