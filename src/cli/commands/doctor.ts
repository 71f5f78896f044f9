import { statSync } from "node:fs";
import { Command } from "commander";
import { checkGitVersion } from "../../git/run.ts";
import type { Checkup, Finding } from "../../protocol/operations/doctor.ts";
import { conflict, Refusal } from "../../protocol/refusal.ts";
import { explainStorage } from "../../protocol/storage.ts";
import { findSystemSandbox } from "../../sandbox/choose.ts";
import { bold, counted, dim, fields, green, red, shellWord, type Text } from "../../terminal/text.ts";
import { type Context, withContext } from "../context.ts";

interface DoctorOptions {
  full?: boolean;
  rebuild?: boolean;
}

function checkPrivate(home: string): void {
  if (((statSync(home, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) === 0) return;
  const exposed = ["state", "repos"].filter(
    (part) => ((statSync(`${home}/${part}`, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) !== 0,
  );
  if (exposed.length === 0) return;
  throw conflict("home_exposed", `Other users can read ${home}/${exposed[0]}.`, `Run: chmod 700 ${shellWord(home)}`);
}

/**
 * Checks the repo of `-R`. Without it, checks every repo for the admin, and for anyone else the repos that they own.
 */
async function checkRepos(context: Context, admin: boolean, { full, rebuild }: DoctorOptions): Promise<Checkup[]> {
  const client = await context.client();
  const one = (repo: string): Promise<Checkup> => client.call(rebuild ? "repo_repair" : "repo_check", { repo, full });
  if (context.options.repo !== undefined) return [await one(await context.repo())];
  if (admin) return [await client.call(rebuild ? "home_repair" : "home_check", { full })];
  const checkups: Checkup[] = [];
  for await (const { slug, role } of client.list("repo_list", {})) if (role === "owner") checkups.push(await one(slug));
  return checkups;
}

function described({ repo, message }: Finding): Text {
  return [repo ? [bold(repo), ": "] : "", message];
}

async function doctor(context: Context, options: DoctorOptions): Promise<void> {
  const findings: Finding[] = [];
  async function attempt<T>(check: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (thrown) {
      const error = explainStorage(thrown);
      if (!(error instanceof Refusal)) throw error;
      findings.push({ repo: null, code: error.code, message: error.message, hint: error.hint });
      return undefined;
    }
  }

  await attempt(checkGitVersion);
  await attempt(() => checkPrivate(context.home));
  const target = findings.some(({ code }) => code === "git_missing") ? undefined : await attempt(context.target);
  const me = target && (await attempt(async () => (await context.client()).call("whoami", {})));
  const checkups =
    (me && (await attempt(() => context.output.progress("Checking", () => checkRepos(context, me.admin, options))))) ??
    [];
  findings.push(...checkups.flatMap((each) => each.findings));
  const sandbox = findSystemSandbox(process.env);
  const report = {
    home: context.home,
    mode: target?.mode ?? null,
    server: target?.mode === "server" ? target.url : null,
    username: me?.username ?? null,
    bubblewrap: "name" in sandbox && sandbox.name === "bubblewrap",
    repos: checkups.reduce((sum, { repos }) => sum + repos, 0),
    findings,
    repaired: checkups.flatMap((each) => each.repaired),
  };
  context.output.result(report, () => [
    ...fields({
      Home: report.home,
      Mode: report.mode === "local" ? "local; no server was checked" : report.mode,
      Server: report.server,
      You: report.username,
      Sandbox: "name" in sandbox ? sandbox.name : `none, since ${sandbox.problem}. ${sandbox.fix}`,
      Checked: counted(report.repos, "repo"),
    }),
    ...report.repaired.map((finding) => [green("repaired: "), described(finding)]),
    ...findings.flatMap((finding) => [
      [red("problem: "), described(finding)],
      [dim("hint: "), finding.hint],
    ]),
    findings.length === 0 ? green("No problems found.") : `${counted(findings.length, "problem")} found.`,
  ]);
  if (findings.length > 0) process.exitCode = 1;
}

export function doctorCommand(): Command {
  return new Command("doctor")
    .description("Check the set-up, and compare the database with git")
    .option("--full", "also read and check every git object and LFS object")
    .option("--rebuild", "rebuild the indexes from the history, and repair what is safe to")
    .action(withContext(doctor));
}
