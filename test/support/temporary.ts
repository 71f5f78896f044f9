import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";

export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Node can't remove the read-only and overlong paths that some tests leave.
    execFileSync("sh", ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', folder], { stdio: "ignore" });
  }
}
