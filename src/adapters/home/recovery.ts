import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Ports } from "../../engine/ports.ts";
import { unlessMissing } from "../../git/files.ts";
import { HOST, HOST_FRESH_MS, HOSTS_FOLDER, ownerIn } from "../../git/liveness.ts";
import { clearAbandoned, removeIfAbandoned } from "../git/locks.ts";
import type { Home } from "./home.ts";

/** Every `OWNER/NAME` below the folder of repos, whether the database knows it or not. */
export async function foldersIn(repos: string): Promise<string[]> {
  const folders: string[] = [];
  for (const owner of (await readdir(repos)).filter((name) => name.includes("@"))) {
    for (const name of (await unlessMissing(readdir(join(repos, owner)))) ?? []) folders.push(`${owner}/${name}`);
  }
  return folders;
}

/** Keeps touching a file that tells servers in other containers or on other machines that this folder is shared. */
async function announceHost(home: Home, { closing, onError }: Pick<Ports, "closing" | "onError">): Promise<void> {
  const touch = async (): Promise<void> => {
    await mkdir(join(home.repos, HOSTS_FOLDER), { recursive: true });
    await writeFile(join(home.repos, HOSTS_FOLDER, HOST), "");
  };
  const timer = setInterval(() => touch().catch(onError), HOST_FRESH_MS / 5).unref();
  closing.addEventListener("abort", () => clearInterval(timer));
  await touch().catch(onError);
}

/** Clears the locks and temporary folders of dead processes when a server starts. The scheduler finishes their work. */
export async function recover(home: Home, host: Pick<Ports, "closing" | "onError">): Promise<void> {
  await announceHost(home, host);
  for (const folder of await foldersIn(home.repos)) {
    const dir = join(home.repos, folder);
    try {
      if (folder.includes(".new-") && ownerIn(folder)) removeIfAbandoned(dir, dir);
      else await clearAbandoned(dir);
    } catch (error) {
      host.onError(error);
    }
  }
}
