import { devNull } from "node:os";
import { join } from "node:path";
import type { PushOutcome, RemoteLink, RemoteTarget } from "../../engine/ports/git.ts";
import type { OutsideRemote } from "../../git/lfs/outside.ts";
import { exitOf, spawnGit } from "../../git/run.ts";
import { type Setting, settingsEnvironment } from "../../git/settings.ts";
import { checkOid, checkRef } from "../../git-objects/ids.ts";
import { conflict, type Refusal } from "../../protocol/refusal.ts";
import { type Remote, TRANSPORTS } from "../../protocol/rules/mirror-address.ts";
import { withoutCredentials } from "../../protocol/text.ts";
import { shellWord } from "../../protocol/words/plain.ts";
import { killOnExit } from "../../sandbox/process-tree.ts";
import { HARMLESS_FAULTS } from "./pack.ts";
import { INCOMING_PREFIX } from "./upkeep.ts";

const LISTING_SECONDS = 60;
const TRANSFER_SECONDS = 600;
const LFS_SECONDS = 3_600;
const OUTPUT_CHARACTERS = 1_000_000;
const MIRRORED = ["heads", "tags", "notes", "zz/changesets", "zz/lanes"];
const LINES_QUOTED = 12;
const LINE_CHARACTERS = 300;

function basic({ username, password }: NonNullable<Remote["credentials"]>): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}

function credentialSettings({ url, credentials }: Remote): Setting[] {
  if (!credentials) return [];
  if (credentials.password) {
    return [
      ["credential.helper", ""],
      // Git would send the header to any host that it is redirected to.
      [`http.${url}.followRedirects`, "false"],
      [`http.${url}.extraHeader`, `Authorization: Basic ${basic(credentials)}`],
    ];
  }
  // A name with no password is looked up in the user's credential helpers. If they have nothing, it is sent as a token.
  const scope = `credential.${new URL(url).origin}`;
  return [
    [`${scope}.username`, credentials.username],
    [`${scope}.helper`, "!f() { echo password=; }; f"],
  ];
}

/** An LFS server sets its own headers for each object, so the password is supplied by a helper scoped to its host. */
function lfsCredentialSettings(remote: Remote): Setting[] {
  const { url, credentials } = remote;
  if (!credentials?.password) return credentialSettings(remote);
  const helper = `credential.${new URL(url).origin}.helper`;
  const answer = `printf 'username=%s\\npassword=%s\\n' ${shellWord(credentials.username)} "$ZZ_LFS_PASSWORD"`;
  return [
    [helper, ""],
    [helper, `!f() { ${answer}; }; f`],
  ];
}

/** Settings are passed in the environment, so that credentials are not stored and don't show in other users' `ps`. */
function environmentWith(more: Setting[]): Record<string, string> {
  const settings: Setting[] = [
    ["core.fsync", "committed,reference"],
    ["core.hooksPath", devNull],
    ["fetch.fsckObjects", "true"],
    ...HARMLESS_FAULTS.map((fault): Setting => [`fetch.fsck.${fault}`, "ignore"]),
    ...more,
  ];
  return {
    LC_ALL: "C",
    GIT_ALLOW_PROTOCOL: TRANSPORTS.join(":"),
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    SSH_ASKPASS_REQUIRE: "never",
    GCM_INTERACTIVE: "never",
    ...settingsEnvironment(settings),
  };
}

/**
 * Returns the end of git's output, indented, with credentials masked. A remote may echo the password that it was sent.
 */
function quoted(report: string, { credentials }: Remote): string {
  const secret = credentials?.password || credentials?.username || "";
  const spellings = credentials ? [basic(credentials), encodeURIComponent(secret), secret] : [];
  return spellings
    .reduce((text, spelling) => text.replaceAll(spelling, "***"), withoutCredentials(report))
    .split(/[\r\n]/)
    .filter((line) => line.trim() !== "")
    .slice(-LINES_QUOTED)
    .map((line) => `    ${line.trimEnd().slice(0, LINE_CHARACTERS)}`)
    .join("\n");
}

/** The parts of `RemoteLink` that git itself does, and how to reach the remote's LFS objects. */
type GitRemote = Omit<RemoteLink, "fetchLargeFiles" | "sendLargeFiles" | "sign"> & { lfs: OutsideRemote };

export function openRemote(dir: string, { remote, lfs, signal }: RemoteTarget): GitRemote {
  const { url } = remote;

  function failed(doing: string, said: string): Refusal {
    return conflict(
      "mirror_remote_failed",
      `Git could not ${doing} ${url}:\n${quoted(said, remote)}`,
      "Check the address, and that git reaches it with no prompt where zz runs.",
    );
  }

  async function run(
    args: string[],
    seconds: number,
    { cwd, env } = { cwd: dir, env: environmentWith(credentialSettings(remote)) },
  ): Promise<{ code: number; stdout: string; stderr: string }> {
    signal.throwIfAborted();
    // Run git in its own session, so that ssh has no terminal to prompt on, and is killed together with git.
    const child = spawnGit(args, {
      cwd,
      gitDir: ".",
      asUser: true,
      detached: true,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    // Kill git if this process dies, since only this process enforces the timeout, and a remote may never answer.
    const untie = child.pid === undefined ? undefined : killOnExit(child.pid);
    let stdout = "";
    let late = false;
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      stdout = (stdout + text).slice(-OUTPUT_CHARACTERS);
    });
    function end(): void {
      try {
        if (child.pid) process.kill(-child.pid, "SIGTERM");
      } catch {
        // The process has already exited.
      }
      // A helper that left the group may still hold these open.
      child.stdout?.destroy();
      child.stderr?.destroy();
    }
    const timer = setTimeout(() => {
      late = true;
      end();
    }, seconds * 1000);
    signal.addEventListener("abort", end);
    try {
      const { code, stderr } = await exitOf(child, dir);
      signal.throwIfAborted();
      return { code, stdout, stderr: late ? `It had not finished after ${seconds} seconds.` : stderr };
    } finally {
      untie?.();
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
    }
  }

  async function fetch(refspecs: string[]): Promise<void> {
    const flags = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc"];
    const { code, stderr } = await run(
      ["fetch", ...flags, "--recurse-submodules=no", "--", url, ...refspecs],
      TRANSFER_SECONDS,
    );
    // Git only warns when it declines a shallow history.
    if (code !== 0 || stderr.includes("shallow roots")) throw failed("fetch from", stderr);
  }

  async function push(more: string[], refspec: string): Promise<PushOutcome> {
    const flags = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
    const { code, stdout, stderr } = await run(["push", ...flags, ...more, "--", url, refspec], TRANSFER_SECONDS);
    if (code === 0) return "pushed";
    const verdict = /^!\t\S+\t(.*)$/m.exec(stdout)?.[1];
    if (!verdict) throw failed("push to", stderr);
    if (verdict.startsWith("[rejected]")) return "behind";
    return { refused: quoted([...(stderr.match(/^remote: .*/gm) ?? []), verdict].join("\n"), remote) };
  }

  return {
    lfs: {
      url,
      endpoint: lfs?.url,
      scratchPrefix: join(dir, INCOMING_PREFIX),
      async run(args, cwd, settings) {
        const signedIn = lfs?.credentials ? lfs : remote;
        const env = {
          ...environmentWith([...lfsCredentialSettings(signedIn), ...settings]),
          ZZ_LFS_PASSWORD: signedIn.credentials?.password ?? "",
        };
        const { code, stdout, stderr } = await run(args, LFS_SECONDS, { cwd, env });
        return { code, said: quoted(`${stdout}\n${stderr}`, signedIn) };
      },
    },
    async tips(refs) {
      const { code, stdout, stderr } = await run(["ls-remote", "--", url, ...refs], LISTING_SECONDS);
      if (code !== 0) throw failed("read", stderr);
      const tips = stdout.split("\n").map((line) => line.split("\t").reverse() as [string, string]);
      // Git also lists refs that only end in a pattern.
      const isWanted = (ref: string): boolean =>
        refs.some((wanted) => (wanted.endsWith("/*") ? ref.startsWith(wanted.slice(0, -1)) : ref === wanted));
      return new Map(tips.filter(([ref]) => isWanted(ref)));
    },
    fetch: (ref, into) => fetch([`+${checkRef(ref)}:${checkRef(into)}`]),
    async fetchAll(under = "refs/") {
      await fetch(MIRRORED.map((folder) => `+refs/${folder}/*:${under}${folder}/*`));
      const { stdout } = await run(["ls-remote", "--symref", "--", url, "HEAD"], LISTING_SECONDS);
      return /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(stdout)?.[1];
    },
    push: (commit, ref) => push([], `${checkOid(commit)}:${checkRef(ref)}`),
    replace: ({ ref, from, to }) =>
      push([`--force-with-lease=${checkRef(ref)}:${from ? checkOid(from) : ""}`], `${to ? checkOid(to) : ""}:${ref}`),
  };
}
