import { mkdir, mkdtemp, rename, rm, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { syncFolder, writeSynced } from "../../git/files.ts";
import { OWNER } from "../../git/liveness.ts";
import { foldersAbove } from "../../git-objects/folders-above.ts";
import { checkRef } from "../../git-objects/ids.ts";
import { branchRef } from "../../protocol/names.ts";
import { HARMLESS_FAULTS } from "./pack.ts";

/** Git's settings by section. An array repeats the key, once for each value. */
export type GitConfig = Record<string, Record<string, string | string[]>>;

export interface BareLayout {
  defaultBranch: string;
  config: GitConfig;
  /** Contents by path from the repo's folder. Those under `hooks/` are executable. */
  files: Record<string, string | Buffer>;
  /** Symbolic links in the repo's folder, with their targets. */
  links?: Record<string, string>;
}

const COMMON_CONFIG: GitConfig = {
  core: {
    repositoryFormatVersion: "0",
    bare: "true",
    fsync: "committed,reference",
    logAllRefUpdates: "false",
    // In local mode the pusher's own config applies too, and its hooksPath would switch zz's hook off.
    hooksPath: "hooks",
  },
  // Includes the home's settings, so that they also apply to a push to a local path. Git skips a missing file.
  include: { path: "../../../state/git-config" },
  // Git-lfs writes a path remote's objects itself, and would otherwise put them where the pusher keeps their own.
  lfs: { storage: "lfs" },
  gc: { auto: "0" },
  maintenance: { auto: "false" },
  receive: { autoGc: "false", fsckObjects: "true", unpackLimit: "1" },
  'receive "fsck"': Object.fromEntries(HARMLESS_FAULTS.map((fault) => [fault, "ignore"])),
  uploadPack: { allowFilter: "true", allowAnySHA1InWant: "true" },
};

function formatConfig(config: GitConfig): string {
  const lines = Object.entries(config).flatMap(([section, settings]) => [
    `[${section}]`,
    ...Object.entries(settings).flatMap(([key, values]) =>
      [values].flat().map((value) => `\t${key} = "${value.replace(/["\\]/g, "\\$&")}"`),
    ),
  ]);
  return `${lines.join("\n")}\n`;
}

/**
 * Writes a bare repo's files without running git, so no template or newer default format applies. The repo appears
 * atomically, and never replaces a folder that is not empty.
 */
export async function writeBareRepo(dir: string, layout: BareLayout): Promise<void> {
  const { defaultBranch, config, files, links = {} } = layout;
  const contents = Object.entries({
    HEAD: `ref: ${checkRef(branchRef(defaultBranch))}\n`,
    config: formatConfig(COMMON_CONFIG) + formatConfig(config),
    ...files,
  });
  const folders = foldersAbove(["objects/pack/", "refs/heads/", ...Object.keys(files)]);

  await mkdir(dirname(dir), { recursive: true, mode: 0o700 });
  const draft = await mkdtemp(`${dir}.new-${OWNER}-`);
  try {
    for (const folder of folders) await mkdir(join(draft, folder));
    for (const [name, target] of Object.entries(links)) await symlink(target, join(draft, name));
    await Promise.all(
      contents.map(([path, content]) =>
        writeSynced(join(draft, path), content, path.startsWith("hooks/") ? 0o755 : 0o644),
      ),
    );
    await Promise.all([".", ...folders].map((folder) => syncFolder(join(draft, folder))));
    await rename(draft, dir);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    throw error;
  }
  await syncFolder(dirname(dir));
}
