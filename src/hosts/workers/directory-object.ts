import type { DurableObjectState } from "@cloudflare/workers-types";
import { inTurns } from "../../adapters/bucket/in-turns.ts";
import { answerCall } from "../../adapters/calls.ts";
import { migrateD1, openD1 } from "../../adapters/cloudflare/d1.ts";
import { r2Bucket, repoIdsIn } from "../../adapters/cloudflare/r2.ts";
import type { Database } from "../../adapters/sql/database.ts";
import { SqlStorage } from "../../adapters/sql/storage.ts";
import { ensureAgent } from "../../directory/actors.ts";
import { ensureAdmin } from "../../directory/admin.ts";
import { directoryFeature } from "../../directory/index.ts";
import { sessionsOf } from "../../directory/sessions.ts";
import { openEngine } from "../../engine/open.ts";
import type { Duties } from "../../engine/ports.ts";
import { IDENTITY } from "../../engine/runtime/access-changes.ts";
import { doctorFeature } from "../../maintenance/doctor/feature.ts";
import type { Link } from "../../protocol/operations/sign-in.ts";
import { Cancellations } from "./cancellations.ts";
import { type Env, logOf, settingsOf } from "./env.ts";
import { type DirectoryCalls, repoObject } from "./objects.ts";
import { objectPorts } from "./ports.ts";

/** Every job is some repo's. */
const NO_DUTIES: Duties = { isAlone: true, looksFor: () => false, runs: () => false, finishes: () => false };

/** Has each repo in which a revoked token may be waiting end that wait. One that fails is told after the next change. */
async function tellListeners(env: Env, d1: Database, onError: (error: unknown) => void): Promise<void> {
  const ended = "SELECT token, repo_id FROM listeners JOIN tokens ON id = token WHERE revoked_at IS NOT NULL";
  const rows = await d1.read((sql) => sql.all<{ token: string; repo_id: string }>(ended));
  await inTurns(new Set(rows.map(({ repo_id }) => repo_id)), async (repoId) => {
    const tokens = rows.filter(({ repo_id }) => repo_id === repoId).map(({ token }) => token);
    const forget = "DELETE FROM listeners WHERE repo_id = ? AND token IN (SELECT value FROM json_each(?))";
    await repoObject(env, repoId)
      .checkTokens()
      .then(() => d1.write((sql) => sql.run(forget, repoId, JSON.stringify(tokens)), { locksItsRows: true }))
      .catch(onError);
  });
}

async function openDirectory({ storage }: DurableObjectState, env: Env): Promise<DirectoryCalls> {
  const settings = settingsOf(env);
  const d1 = openD1(env.DATABASE, r2Bucket(env.BUCKET));
  await migrateD1(env.DATABASE, d1);
  const ports = { ...objectPorts(env, settings), storage: new SqlStorage(d1), alarm: { set() {} }, duties: NO_DUTIES };
  const { engine, invoke } = openEngine(ports, [directoryFeature, doctorFeature()]);
  const sessions = sessionsOf(engine);
  const cancellations = new Cancellations();
  let telling: Promise<void> | undefined;
  engine.store.changes.subscribe(IDENTITY, () => {
    telling = Promise.resolve(telling).then(() => tellListeners(env, d1, ports.onError).catch(ports.onError));
  });

  async function applyAllowList(): Promise<void> {
    const allowed = settings.provider?.allowed;
    if (!allowed) return;
    const outcome = await sessions.followAllowList(allowed);
    if (Object.values(outcome).flat().length > 0) logOf(env).warn?.({ ...outcome }, "ZZ_OIDC_ALLOW has changed");
    await storage.put("allowed", allowed.join());
  }

  // The object starts far more often than the list changes.
  if ((await storage.get("allowed")) !== settings.provider?.allowed.join()) await applyAllowList();
  return {
    ...sessions,
    ready: async () => {},
    cancel: (id) => cancellations.cancel(id),
    ensureAgent: (username) => ensureAgent(engine, username),
    whileSignedIn: (actor, id) =>
      cancellations.run(id, (signal) => sessions.whileSignedIn(actor, signal as AbortSignal)),
    invoke: ({ operation, input, caller, id }) =>
      cancellations.run(id, async (signal) => {
        // The list of repos is itself a copy, so a repair finds them by their files.
        if (operation === "home_repair" && caller.actor?.admin)
          await inTurns(await repoIdsIn(env.BUCKET), (repoId) => repoObject(env, repoId).rebuildCopies());
        const result = await invoke(operation, JSON.parse(input.toString()), { ...caller, signal });
        await telling;
        return Buffer.from(JSON.stringify(result ?? {}));
      }),
    async ensureAdmin(request) {
      const admin = await ensureAdmin(engine, request);
      // The list never disables the last admin, who may no longer be the last.
      await applyAllowList();
      const caller = { actor: { username: admin.username, admin: true }, baseUrl: settings.publicUrl };
      return admin.token ? { ...admin, link: ((await invoke("sign_in_link_create", {}, caller)) as Link).url } : admin;
    },
  };
}

/**
 * Runs the operations that belong to no one repo. Their data is in D1. There is one such object, so that writes take turns,
 * and whoever waits for a sign-in hears of it.
 */
export class DirectoryObject {
  readonly #open: () => Promise<DirectoryCalls>;
  #opening: Promise<DirectoryCalls> | undefined;

  constructor(state: DurableObjectState, env: Env) {
    this.#open = () => openDirectory(state, env);
  }

  async fetch(request: Request): Promise<Response> {
    this.#opening ??= this.#open().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return answerCall(await this.#opening, request);
  }
}
