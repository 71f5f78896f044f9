import { type LfsObject, parsePointerText } from "../lfs-pointer.ts";
import type { LfsGap } from "../nouns/lfs.ts";
import { quote } from "../refusal.ts";
import { counted, some } from "../text.ts";

/** What to do when zz lacks objects of commits that it hosts. */
export const SEND_MISSING_HINT = "In a checkout that can get them, run: git lfs fetch --all && zz init";

export function bytesText(bytes: number): string {
  return `${bytes.toLocaleString("en-US")} ${bytes === 1 ? "byte" : "bytes"}`;
}

export function lfsFileText({ size }: LfsObject): string {
  return `An LFS file of ${bytesText(size)}`;
}

/** Such as `2 LFS objects (6,000 bytes) of "logo.png"`. */
export function lfsGapText({ objects, bytes, paths }: LfsGap): string {
  return `${counted(objects, "LFS object")} (${bytesText(bytes)}) of ${some(paths.map(quote))}`;
}

/** Says what a file's diff means, if either side of it is a pointer. Each of `lines` starts with its sign. */
export function lfsChangeText(lines: readonly string[]): string | undefined {
  const [before, after] = ["-", "+"].map((sign) =>
    parsePointerText(
      lines
        .filter((line) => line.startsWith(sign) || line.startsWith(" "))
        .map((line) => line.slice(1))
        .join("\n"),
    ),
  );
  if (after) return `${lfsFileText(after)}${before ? `, which had ${bytesText(before.size)}` : ""}.`;
  return before && `It was an LFS file of ${bytesText(before.size)}.`;
}
