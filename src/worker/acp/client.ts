import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve, sep } from "node:path";
import {
  type ClientApp,
  client,
  methods,
  type RequestPermissionOutcome,
  type RequestPermissionRequest,
} from "@agentclientprotocol/sdk";
import type { Run } from "../agent/runner.ts";
import type { Updates } from "./updates.ts";

/** Resolves the symlinks in a path whose last parts may not exist yet. Returns undefined for a dangling link. */
async function destinationOf(path: string): Promise<string | undefined> {
  if (await lstat(path).catch(() => undefined)) return realpath(path).catch(() => undefined);
  const parent = await destinationOf(dirname(path));
  return parent && join(parent, basename(path));
}

/** Whether a path leads into the working folder, or to the run's brief or result. */
async function belongsToRun({ folder, env }: Run, path: string): Promise<boolean> {
  const real = await destinationOf(resolve(folder, path));
  if (real === undefined) return false;
  if (`${real}${sep}`.startsWith(`${await realpath(folder)}${sep}`)) return true;
  for (const file of [env.ZZ_RESULT, env.ZZ_BRIEF])
    if (file && real === join(await realpath(dirname(file)), basename(file))) return true;
  return false;
}

/**
 * Answers a permission request, since no person is present. It never answers "always", which the agent would save in
 * the user's own settings.
 */
async function decide(
  run: Run,
  updates: Updates,
  request: RequestPermissionRequest,
): Promise<RequestPermissionOutcome> {
  if (run.signal.aborted) return { outcome: "cancelled" };
  const { title, locations } = updates.toolCall(request.toolCall);
  // In the sandbox, the agent can reach nothing that it shouldn't.
  const paths = run.wrapper ? [] : (locations ?? []).map(({ path }) => path);
  const staysInside = (await Promise.all(paths.map((path) => belongsToRun(run, path)))).every(Boolean);
  const offered = (wanted: string): string | undefined => request.options.find(({ kind }) => kind === wanted)?.optionId;
  const allowing = staysInside ? offered("allow_once") : undefined;
  if (allowing === undefined)
    updates.line(
      `[zz refused ${title}: ${staysInside ? "it can't be allowed just once" : "it is outside the folder"}]`,
    );
  const optionId = allowing ?? offered("reject_once");
  return optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId };
}

/**
 * Answers what an agent asks of its client in one run. zz offers no methods for files, so the agent uses its own tools.
 * Those methods are meant for an editor's unsaved text, and zz would carry them out from outside the sandbox. Gemini CLI
 * also can't create a file through them, since it takes the protocol's "not found" for a failure.
 */
export function clientFor(run: Run, updates: Updates): ClientApp {
  const { session } = methods.client;
  return client({ name: "zz" })
    .onNotification(session.update, ({ params }) => updates.read(params.update))
    .onRequest(session.requestPermission, async ({ params }) => ({ outcome: await decide(run, updates, params) }));
}
