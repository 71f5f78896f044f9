import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { shellWord } from "../../src/terminal/text.ts";
import { type RunOptions, type Sandbox, ZZ } from "./cli.ts";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
if (!hasTmux) process.stdout.write("Skipped: the tests in a real terminal, which need tmux.\n");

const PATIENCE = { timeout: 60_000, interval: 100 };
let opened = 0;

/** Runs zz in a terminal of a tmux server of its own. When zz ends, the screen says how, and whether stty is as it was. */
export async function openTerminal(sandbox: Sandbox, args: string[], options: RunOptions = {}) {
  const socket = sandbox.path(`tmux-${opened++}`);
  // Ink draws nothing where CI is set, unless zz sees to it.
  const env = { ...sandbox.env, CI: "true", ...options.env };
  const tmux = async (...words: string[]) =>
    (await promisify(execFile)("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...words], { env })).stdout;
  const zz = [process.execPath, ZZ, ...args].map(shellWord).join(" ");
  const script = `echo before zz; was=$(stty -g); ${zz}; code=$?; [ "$was" = "$(stty -g)" ] && echo "ended $code, restored"; exec cat`;
  const cwd = sandbox.path(options.cwd ?? ".");
  await tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", cwd, "sh", "-c", script);
  const close = () => tmux("kill-server").catch(() => {});
  onTestFinished(async () => void (await close()));

  const screen = () => tmux("capture-pane", "-p");
  const state = async (format: string) => (await tmux("display-message", "-p", format)).trim();
  const press = (...keys: string[]) => tmux("send-keys", ...keys);

  /** Waits until the screen matches, and gives it. */
  async function shows(pattern: RegExp | string) {
    let seen = "";
    await expect.poll(async () => (seen = await screen()), PATIENCE).toMatch(pattern);
    return seen;
  }

  return {
    screen,
    shows,
    state,
    press,
    close,
    async enter(text: string) {
      await press("-l", text);
      await press("Enter");
    },
    async paste(text: string) {
      await tmux("set-buffer", text);
      await tmux("paste-buffer", "-p");
    },
    resize: (columns: number, rows: number) => tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`),
    /** Waits for zz to end well, with the terminal as it found it. */
    async ends() {
      const last = await shows(/ended \d+, restored/);
      expect(last).toContain("ended 0");
      expect(await tmux("capture-pane", "-p", "-S", "-")).toContain("before zz");
      expect(await state("#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1");
      return last;
    },
  };
}
