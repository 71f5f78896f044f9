import type { Origin } from "../../adapters/bucket/cached-folder.ts";
import type { Catalog } from "../../adapters/bucket/catalog.ts";
import type { GitServiceCalls } from "../../adapters/git-service/calls.ts";
import type { Feature } from "../../engine/runtime/feature.ts";
import { checkFiles } from "../../maintenance/doctor/bucket-files.ts";
import { doctorFeature } from "../../maintenance/doctor/feature.ts";
import { damageProblems, type HostChecks, type Problem } from "../../maintenance/doctor/problem.ts";
import { conflict } from "../../protocol/refusal.ts";

const LOST_FILE_HINT = "Restore the repo from a mirror, with `zz repo restore`.";

interface RepoParts extends Origin {
  catalog: Catalog;
  service: GitServiceCalls;
  rebuildCopies(): Promise<void>;
}

function checksOf(parts: RepoParts): HostChecks {
  const { catalog, service } = parts;
  return {
    exists: (_engine, folder) => catalog.exists(folder),
    // A replay needs a second database. A repair rebuilds the indexes all the same.
    indexes: async () => [],
    async files(_engine, _repo, full) {
      const problems: Problem[] = [];
      for (const { folder } of (await catalog.list()).filter(({ isMade }) => isMade)) {
        const found = await checkFiles(parts, { id: (await catalog.read(folder)).id, folder }, full);
        problems.push(...found.map(({ code, message }) => ({ code, message, hint: LOST_FILE_HINT })));
      }
      return problems;
    },
    objects: async (_engine, { folder }) => damageProblems(await service.damage(folder)),
    repair: parts.rebuildCopies,
  };
}

const noPurge: Feature = {
  operations: {
    async purge() {
      throw conflict(
        "purge_unavailable",
        "Cloudflare keeps every version of a repo's data for 30 days, so zz can't erase anything there.",
        "Restore a mirror on a laptop, purge there, and put that in this repo's place. See docs/cloudflare.md.",
      );
    },
  },
};

/** `zz doctor` and `zz purge`, in a repo's object. */
export function maintenanceFeatures(parts: RepoParts): Feature[] {
  return [doctorFeature(checksOf(parts)), noPurge];
}
