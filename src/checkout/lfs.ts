import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { OutsideRemote } from "../git/lfs/outside.ts";
import { gitText, runGit } from "../git/run.ts";
import { parseSettings, type Setting, settingsEnvironment } from "../git/settings.ts";
import { withoutCredentials } from "../protocol/text.ts";
import type { Checkout } from "./checkout.ts";
import { lfsEndpointOf } from "./lfs-host.ts";
import type { Access } from "./transfer.ts";

const LINES_QUOTED = 6;
const LINE_CHARACTERS = 300;
const CONNECTION_SETTINGS = /^(?:lfs|credential|http|url|ssh)\.|^core\.(?:sshcommand|askpass)$/;
const LIST_SETTINGS = ["config", "-z", "--list"];

async function settingsOf(checkout: Checkout): Promise<Setting[]> {
  return parseSettings(await checkout.text(LIST_SETTINGS));
}

/** Which LFS pointers git replaces with their content in this checkout: all, those that the user chose, or none. */
export async function fillsIn(checkout: Checkout): Promise<"all" | "chosen" | "never"> {
  const settings = new Map(await settingsOf(checkout));
  const filter = settings.get("filter.lfs.process") || settings.get("filter.lfs.smudge");
  if (!filter) return "never";
  const skips = filter.includes("--skip") || /^(?:1|true|on|yes|t)$/i.test(process.env.GIT_LFS_SKIP_SMUDGE ?? "");
  return skips || settings.get("lfs.fetchinclude") || settings.get("lfs.fetchexclude") ? "chosen" : "all";
}

/**
 * Wraps a checkout so that git-lfs fetches only from zz, whatever `.lfsconfig` says. A file whose object is unavailable
 * stays a pointer, so that a merge is not left half done.
 */
export function askingOnlyZz(checkout: Checkout, access: Access): Checkout {
  const env = settingsEnvironment([
    ["lfs.url", lfsEndpointOf(access)],
    ["lfs.skipdownloaderrors", "true"],
  ]);
  return {
    ...checkout,
    run: (args, options) => checkout.run(args, { ...options, env: { ...env, ...options?.env } }),
    text: (args, options) => checkout.text(args, { ...options, env: { ...env, ...options?.env } }),
  };
}

/** One of a checkout's remotes, reached with the user's own settings for that checkout. */
export async function outsideRemoteOf(checkout: Checkout, name: string, signal?: AbortSignal): Promise<OutsideRemote> {
  const address = await checkout.text(["remote", "get-url", "--", name]);
  const url = /^[^/]+:/.test(address) ? address : resolve(checkout.root, address);
  const chosen = new Map(await settingsOf(checkout));
  return {
    url,
    endpoint: chosen.get("lfs.url") ?? chosen.get(`remote.${name}.lfsurl`),
    scratchPrefix: join(tmpdir(), "zz-lfs-"),
    async run(args, gitDir, settings) {
      const place = { cwd: gitDir, gitDir, asUser: true };
      // Skip global settings, which git reads anyway. Passing one again would send a header twice.
      const everywhere = new Set(parseSettings(await gitText(LIST_SETTINGS, place)).map(String));
      const own = (await settingsOf(checkout)).filter(
        (setting) => CONNECTION_SETTINGS.test(setting[0]) && !everywhere.has(String(setting)),
      );
      const env = settingsEnvironment([...own, ...settings]);
      const { code, stderr } = await runGit(args, { ...place, env, signal, allow: [1, 2, 128] });
      const lines = withoutCredentials(stderr)
        .split(/[\r\n]/)
        .filter((line) => line.trim() !== "");
      return {
        code,
        said: lines
          .slice(-LINES_QUOTED)
          .map((line) => `    ${line.slice(0, LINE_CHARACTERS)}`)
          .join("\n"),
      };
    },
  };
}
