import type { AuditedCommit } from "../../engine/ports/git-log.ts";
import { gitText, runGit } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";
import { HARMLESS_FAULTS } from "./pack.ts";

/** Every commit that `tip` reaches. */
export async function commitsBelow(dir: string, tip: string): Promise<Map<string, AuditedCommit>> {
  const format = "--format=%H %P%x01%(trailers:key=Zz-Changeset,valueonly,unfold,separator=%x01)";
  const log = await gitText(["log", "-z", format, checkOid(tip), "--"], { cwd: dir, gitDir: "." });
  const commits = new Map<string, AuditedCommit>();
  for (const record of log.split("\0").filter(Boolean)) {
    const [ids = "", ...trailers] = record.split("\x01");
    const [oid = "", firstParent] = ids.split(" ");
    commits.set(oid, { firstParent: firstParent || undefined, changeset: trailers.at(-1) || undefined });
  }
  return commits;
}

async function fsck(dir: string): Promise<string | undefined> {
  const args = [...HARMLESS_FAULTS.flatMap((fault) => ["-c", `fsck.${fault}=ignore`]), "fsck", "--no-dangling"];
  const allow = Array.from({ length: 255 }, (_, code) => code + 1);
  const { code, stdout, stderr } = await runGit(args, { cwd: dir, gitDir: ".", allow });
  return code === 0 ? undefined : `${stderr}${stdout}`.trim();
}

/** Returns `git fsck`'s report if the repo is damaged. Harmless faults that a push may bring in are ignored. */
export async function damageIn(dir: string): Promise<string | undefined> {
  // A concurrent repack can make fsck fail, so run it again. Real damage shows both times.
  return (await fsck(dir)) && fsck(dir);
}
