import { spawn } from "node:child_process";
import { isHttp } from "./target.ts";

function opener(): string | undefined {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  if (BROWSER !== undefined || SSH_CONNECTION) return BROWSER;
  if (process.platform === "darwin") return "open";
  return DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/** Opens a page if there is a desktop. Failures are ignored, because the caller also prints the address. */
export function openInBrowser(url: string): void {
  const program = opener();
  // The address comes from a server. A desktop would also open files and programs, so only HTTP is allowed.
  if (!program || !isHttp(url)) return;
  spawn(program, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
