import { damageIn } from "../../adapters/git/audit.ts";
import { HARMLESS_FAULTS } from "../../adapters/git/pack.ts";
import { type Problem, RESTORE } from "./problem.ts";

const DAMAGE_CHARACTERS = 1_000;

export async function checkObjects(dir: string): Promise<Problem[]> {
  // A concurrent repack can make fsck fail, so run it again. Real damage shows both times.
  const damage = (await damageIn(dir, HARMLESS_FAULTS)) && (await damageIn(dir, HARMLESS_FAULTS));
  if (!damage) return [];
  return [{ code: "git_damaged", message: `git fsck says: ${damage.slice(0, DAMAGE_CHARACTERS)}`, hint: RESTORE }];
}
