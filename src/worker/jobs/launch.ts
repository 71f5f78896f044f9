import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { WorkFolder } from "../../folders/folder.ts";
import { openSession } from "../../folders/session.ts";
import { discard } from "../../folders/trash.ts";
import type { Brief } from "../../protocol/operations/asks.ts";
import type { AgentNeeds } from "../../sandbox/agent-needs.ts";
import { unreachableHostText } from "../../sandbox/hosts.ts";
import type { RunSecrets } from "../../secrets/run-secrets.ts";
import { holdsSettings } from "../../secrets/settings-files.ts";
import { agentVariables } from "../agent/environment.ts";
import type { Run, RunEnd, Runner } from "../agent/runner.ts";

interface Launch extends Omit<Run, "folder" | "brief" | "env" | "wrapper"> {
  folder: WorkFolder;
  runner: Runner;
  brief: Pick<Brief, "text" | "task" | "kind">;
  /** Called with a log message for each host that the sandbox refused. */
  onRefused(text: string): void;
}

async function addLogins(secrets: RunSecrets, needs: AgentNeeds | undefined): Promise<void> {
  if (!needs) return;
  for (const [path, text] of Object.entries(needs.files)) secrets.addFile(path, text);
  await secrets.addFiles(needs.readable.filter(holdsSettings));
  await secrets.addPaths(needs.writable);
}

/** Runs an agent once in a prepared folder. Returns how it ended, and the path where it may have written its result. */
export async function launchAgent({
  folder,
  runner,
  brief,
  onRefused,
  ...run
}: Launch): Promise<{ end: RunEnd; resultFile: string }> {
  const [briefFile, resultFile] = [join(folder.exchange, "brief.md"), join(folder.exchange, "result.json")];
  await discard(folder.machine.root, folder.exchange);
  await mkdir(folder.exchange);
  await writeFile(briefFile, brief.text);
  const { secrets } = folder;
  const refused = (text: string): void => onRefused(secrets.mask(text));
  await addLogins(secrets, runner.needs);
  const session = await openSession(folder, { agent: { needs: runner.needs }, isTrusted: true, onRefused: refused });
  const { sandbox } = folder.machine;
  let unreachable: string | undefined;
  const output = secrets.maskOutput((text) => {
    run.onOutput(text);
    unreachable ??= sandbox && unreachableHostText(text, sandbox.reachable);
  });
  try {
    const { wrapper } = session;
    const env = { ...session.env, ...agentVariables({ brief, briefFile, resultFile }) };
    const ended = await runner
      .run({ ...run, folder: folder.code, brief: brief.text, env, wrapper, onOutput: output.write })
      .finally(output.end);
    const end = { ...ended, model: ended.model ?? runner.model };
    if (unreachable) onRefused(unreachable);
    return { end: "reason" in end ? { ...end, reason: secrets.mask(end.reason) } : end, resultFile };
  } finally {
    await session.close();
    // The agent may have refreshed its login, and the new token must be masked too.
    await addLogins(secrets, runner.needs);
  }
}
