import { hostname } from "node:os";
import type { HomeRepositories } from "../adapters/home/repositories.ts";
import type { Session } from "../engine/ports/storage.ts";
import type { CheckRunner } from "../engine/ports.ts";
import type { RepoRow } from "../engine/schema/repo-row.ts";
import type { MachineSource } from "../folders/machine.ts";
import { accountOf, splitSlug } from "../protocol/names.ts";

/**
 * Checks are someone else's code, so by default a forge never runs them. `when_asked` runs them for `queue_drain`, and
 * before closing. `always` runs them as they come: in every repo for a server, and otherwise in those that it has used.
 */
export type ChecksMode = "never" | "when_asked" | "always";

interface Options {
  mode: ChecksMode;
  /** Set for a server: the slugs and accounts whose checks it runs, besides the admin's. */
  serverRunsFor?: readonly string[];
  machine?: MachineSource;
  parallel?: number;
  repositories: HomeRepositories;
  hasUsed(repoId: string): boolean;
  closing: AbortSignal;
}

/** As the environment and the home's saved allowances say. */
function usualMachine(home: string): MachineSource {
  return async (repo) => {
    const { openMachine } = await import("../folders/machine.ts");
    return (await openMachine({ home, env: process.env }))(repo);
  };
}

/**
 * Any account can make a repo, so a server runs checks only for its admin's and for those that its operator names. That
 * goes by the slug, since anyone can grant the admin a Role.
 */
async function serverMayRun(db: Session, { slug }: RepoRow, named: readonly string[]): Promise<boolean> {
  const account = accountOf(splitSlug(slug).owner);
  if (named.some((name) => [account, slug.toLowerCase()].includes(name.toLowerCase()))) return true;
  const owner = await db.accounts.find(account);
  return owner?.admin === true && !owner.disabled_at;
}

export function checkRunner({ mode, serverRunsFor, repositories, hasUsed, closing, ...options }: Options): CheckRunner {
  const machine = options.machine ?? usualMachine(repositories.home.path);
  return {
    machine: { name: hostname(), parallel: options.parallel ?? 1 },
    mayRun: async (db, repo) => mode !== "never" && (!serverRunsFor || serverMayRun(db, repo, serverRunsFor)),
    runsUnasked: (repoId) => mode === "always" && (serverRunsFor !== undefined || hasUsed(repoId)),
    async run(repo, run, lease) {
      const { runLeasedChecks } = await import("../folders/check-run.ts");
      const access = { url: repositories.pathOf(repo.folder) };
      const check = (): Promise<unknown> =>
        runLeasedChecks(run, lease, { machine, repo: { ...repo, ...splitSlug(repo.slug) }, access, signal: closing });
      const git = repositories.of(repo);
      return git.withLargeObjects(await git.largeFiles.filesIn({ tips: [run.commit], treesOnly: true }), check);
    },
  };
}
