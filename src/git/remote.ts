import { devNull } from "node:os";
import { conflict, type Refusal } from "../protocol/refusal.ts";
import { type Remote, TRANSPORTS } from "../protocol/rules/mirror-address.ts";
import { tieToThisProcess } from "../sandbox/process-tree.ts";
import { withoutCredentials } from "./checkout-transfer.ts";
import { checkOid } from "./objects.ts";
import { HARMLESS_FAULTS } from "./pack.ts";
import { checkRef } from "./refs.ts";
import { exitOf, spawnGit } from "./run.ts";

const LISTING_SECONDS = 60;
const TRANSFER_SECONDS = 600;
const OUTPUT_CHARACTERS = 1_000_000;
const MIRRORED = ["heads", "tags", "notes", "zz/changesets", "zz/lanes"];
const LINES_QUOTED = 12;
const LINE_CHARACTERS = 300;

/** `behind`: the branch there has moved on. `refused` is what the remote said. */
export type PushOutcome = "pushed" | "behind" | { refused: string };

/** An outside remote, reached from one of zz's bare repos with the user's own git configuration. */
export interface RemoteLink {
  /** The commits of those of these refs that it has. */
  tips(refs: string[]): Promise<Map<string, string>>;
  fetch(ref: string, into: string): Promise<void>;
  /** Copies its branches, tags, notes and Changesets into an empty repo. Gives the branch that its HEAD names. */
  fetchAll(): Promise<string | undefined>;
  /** Never by force. */
  push(commit: string, ref: string): Promise<PushOutcome>;
}

function basic({ username, password }: NonNullable<Remote["credentials"]>): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}

function credentialSettings({ url, credentials }: Remote): [string, string][] {
  if (!credentials) return [];
  if (credentials.password) {
    return [
      ["credential.helper", ""],
      // A header would follow a redirect to another host.
      [`http.${url}.followRedirects`, "false"],
      [`http.${url}.extraHeader`, `Authorization: Basic ${basic(credentials)}`],
    ];
  }
  // A name alone is one for the user's helpers to look up or, failing that, a token.
  const scope = `credential.${new URL(url).origin}`;
  return [
    [`${scope}.username`, credentials.username],
    [`${scope}.helper`, "!f() { echo password=; }; f"],
  ];
}

/** Credentials travel in the environment, where no other user's `ps` shows them and nothing stores them. */
function environmentFor(remote: Remote): Record<string, string> {
  const settings: [string, string][] = [
    ["core.fsync", "committed,reference"],
    ["core.hooksPath", devNull],
    ["fetch.fsckObjects", "true"],
    ...HARMLESS_FAULTS.map((fault): [string, string] => [`fetch.fsck.${fault}`, "ignore"]),
    ...credentialSettings(remote),
  ];
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  return {
    LC_ALL: "C",
    GIT_ALLOW_PROTOCOL: TRANSPORTS.join(":"),
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    SSH_ASKPASS_REQUIRE: "never",
    GCM_INTERACTIVE: "never",
    GIT_CONFIG_COUNT: String(first + settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${first + index}`, key],
        [`GIT_CONFIG_VALUE_${first + index}`, value],
      ]),
    ),
  };
}

/** The end of git's report, indented. A remote may well repeat the password that it was sent. */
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

export function openRemote({ dir, remote, signal }: { dir: string; remote: Remote; signal: AbortSignal }): RemoteLink {
  const { url } = remote;

  function failed(doing: string, said: string): Refusal {
    return conflict(
      "mirror_remote_failed",
      `Git could not ${doing} ${url}:\n${quoted(said, remote)}`,
      "Check the address, and that git reaches it with no prompt where zz runs.",
    );
  }

  async function run(args: string[], seconds: number): Promise<{ code: number; stdout: string; stderr: string }> {
    signal.throwIfAborted();
    // In a session of its own, ssh has no terminal to prompt on, and ends together with git.
    const child = spawnGit(args, {
      ...{ cwd: dir, gitDir: ".", asUser: true, detached: true },
      env: environmentFor(remote),
      stdio: ["ignore", "pipe", "pipe"],
    });
    // Only this process keeps the time limit, and a remote may never answer.
    const untie = child.pid === undefined ? undefined : tieToThisProcess(child.pid);
    let stdout = "";
    let late = false;
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      stdout = (stdout + text).slice(-OUTPUT_CHARACTERS);
    });
    function end(): void {
      try {
        if (child.pid) process.kill(-child.pid, "SIGTERM");
      } catch {
        // It has just ended.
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
    const plainly = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc"];
    const { code, stderr } = await run(
      ["fetch", ...plainly, "--recurse-submodules=no", "--", url, ...refspecs],
      TRANSFER_SECONDS,
    );
    // Git only warns when it declines a shallow history.
    if (code !== 0 || stderr.includes("shallow roots")) throw failed("fetch from", stderr);
  }

  return {
    async tips(refs) {
      const { code, stdout, stderr } = await run(["ls-remote", "--", url, ...refs], LISTING_SECONDS);
      if (code !== 0) throw failed("read", stderr);
      const tips = stdout.split("\n").map((line) => line.split("\t").reverse() as [string, string]);
      return new Map(tips.filter(([ref]) => refs.includes(ref)));
    },
    fetch: (ref, into) => fetch([`+${checkRef(ref)}:${checkRef(into)}`]),
    async fetchAll() {
      await fetch(MIRRORED.map((folder) => `+refs/${folder}/*:refs/${folder}/*`));
      const { stdout } = await run(["ls-remote", "--symref", "--", url, "HEAD"], LISTING_SECONDS);
      return /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(stdout)?.[1];
    },
    async push(commit, ref) {
      const plainly = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
      const args = ["push", ...plainly, "--", url, `${checkOid(commit)}:${checkRef(ref)}`];
      const { code, stdout, stderr } = await run(args, TRANSFER_SECONDS);
      if (code === 0) return "pushed";
      const verdict = /^!\t\S+\t(.*)$/m.exec(stdout)?.[1];
      if (!verdict) throw failed("push to", stderr);
      if (verdict.startsWith("[rejected]")) return "behind";
      return { refused: quoted([...(stderr.match(/^remote: .*/gm) ?? []), verdict].join("\n"), remote) };
    },
  };
}
