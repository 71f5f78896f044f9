import pLimit from "p-limit";
import { runGit } from "../../git/run.ts";
import { checkOid } from "../../git-objects/ids.ts";

const LONGEST_MS = 3_000;

/** A search reads every file, so only a few run at once. */
const limitConcurrency = pLimit(2);

export async function filesWith(dir: string, commit: string, text: string, limit: number): Promise<string[]> {
  if (!text || /[\0\n]/.test(text)) return [];
  const args = ["grep", "--threads=1", "-z", "-l", "-I", "-i", "-F", "-e", text, checkOid(commit), "--"];
  const signal = AbortSignal.timeout(LONGEST_MS);
  try {
    const { stdout } = await limitConcurrency(() => runGit(args, { cwd: dir, gitDir: ".", allow: [1], signal }));
    return stdout
      .toString()
      .split("\0", limit)
      .filter(Boolean)
      .map((name) => name.slice(`${commit}:`.length));
  } catch (error) {
    if (signal.aborted) return [];
    throw error;
  }
}
