import type { DurableObjectState } from "@cloudflare/workers-types";
import { Catalog } from "../../adapters/bucket/catalog.ts";
import { methodsOf } from "../../adapters/calls.ts";
import { Copies } from "../../adapters/cloudflare/copies.ts";
import { openD1 } from "../../adapters/cloudflare/d1.ts";
import { openObjectDatabases } from "../../adapters/cloudflare/object-database.ts";
import { ObjectStorage } from "../../adapters/cloudflare/object-storage.ts";
import { r2Bucket } from "../../adapters/cloudflare/r2.ts";
import { migrate } from "../../adapters/sql/migrations.ts";
import { directoryFeature } from "../../directory/index.ts";
import { assert } from "../../engine/assert.ts";
import { openGit } from "../../engine/features/pushes/admit.ts";
import { openEngine } from "../../engine/open.ts";
import { IDENTITY } from "../../engine/runtime/access-changes.ts";
import { receive } from "../../engine/runtime/messages.ts";
import { SERVER_DUTIES } from "../duties.ts";
import { refusalOf } from "../http/replies.ts";
import { CATALOG_CALLS } from "../internal.ts";
import { ObjectAlarm } from "./alarm.ts";
import { Cancellations } from "./cancellations.ts";
import { DirectoryFollower } from "./directory-follower.ts";
import { type Env, logOf, settingsOf } from "./env.ts";
import { maintenanceFeatures } from "./maintenance.ts";
import { gitService, type Pass, type RepoCalls } from "./objects.ts";
import { objectPorts } from "./ports.ts";
import { type Purpose, Sockets } from "./sockets.ts";
import { sweepObject } from "./sweeping.ts";

/** How long an object that is still at work, or has failed, waits for its next alarm. */
const AGAIN_MS = 30_000;

export interface RepoHost {
  calls: RepoCalls;
  sockets: Sockets;
  accept(purpose: Purpose, pass: Pass | undefined): Promise<Response>;
  /** For the object's alarm. Returns false if the object has been emptied, and must be opened anew. */
  wake(): Promise<boolean>;
}

/** Wires an engine to one repo's Durable Object. */
export async function openRepoHost(state: DurableObjectState, env: Env, repoId: string): Promise<RepoHost> {
  const settings = settingsOf(env);
  const bucket = r2Bucket(env.BUCKET);
  const { engine: database, catalog: catalogDatabase } = openObjectDatabases(state.storage, bucket, repoId);
  const d1 = openD1(env.DATABASE, bucket);
  await migrate(database);
  const catalog = new Catalog(catalogDatabase);
  const copies = new Copies({ repoId, database, stored: state.storage.sql, d1: env.DATABASE });
  const storage: ObjectStorage = new ObjectStorage({
    repoId,
    database,
    d1,
    // A restore makes work due without announcing it, and this scheduler doesn't poll.
    afterCreate: () => copies.copyNewRepo().then(() => scheduler.takeOver(repoId)),
    afterWrite: () => void copies.copySoon().catch(onError),
  });
  const ports = objectPorts(env, settings, { repoId, catalog });
  const { clock, onError } = ports;
  const alarm = new ObjectAlarm(state.storage, catalogDatabase, () => void scheduler.runDue(clock()));
  const { engine, invoke } = openEngine(
    { ...ports, storage, alarm, duties: { ...SERVER_DUTIES, isAlone: true, has: async (_, id) => id === repoId } },
    [
      // The directory's operations run in its own object, and its messages run here.
      { messages: directoryFeature.messages },
      ...maintenanceFeatures({
        catalog,
        bucket,
        service: gitService(env, settings),
        rebuildCopies: () => copies.rebuild(),
      }),
    ],
  );
  const { scheduler, store } = engine;
  const directory = new DirectoryFollower({ repoId, engine, database, d1 });
  const cancellations = new Cancellations();
  const sockets = new Sockets({
    state,
    invoke,
    longestWaitSeconds: settings.limits.wait_seconds,
    beforeResume: (secrets) => directory.readTokens(secrets),
    refusalOf: (error) => refusalOf(error, logOf(env), "socket"),
  });

  store.changes.subscribe(null, () => void sockets.resumeAll());

  let callsUnderWay = 0;
  /** What a call has changed of who may see the repo is in D1 before the call is answered. */
  async function serve<T>(pass: Pass | undefined, work: () => Promise<T>): Promise<T> {
    callsUnderWay++;
    try {
      await Promise.all([directory.admit(pass), sockets.resumeRunners()]);
      const result = await work();
      await copies.copyUrgent();
      return result;
    } finally {
      callsUnderWay--;
    }
  }

  async function hasSlug(slug: string): Promise<boolean> {
    if (store.memories.withId(repoId)?.repo.slug.toLowerCase() === slug) return true;
    return (await storage.read((db) => db.repos.withSlug(slug)))?.repo.id === repoId;
  }

  const calls: RepoCalls = {
    ...methodsOf(catalog, CATALOG_CALLS),
    cancel: (id) => cancellations.cancel(id),
    invoke: ({ operation, input, caller, pass, id }, slug) =>
      cancellations.run(id, (signal) =>
        serve(pass, async () => {
          if (slug !== undefined && !(await hasSlug(slug))) return null;
          if (id !== undefined) await directory.listen(caller.actor?.token?.id);
          const result = await invoke(operation, JSON.parse(input.toString()), { ...caller, signal });
          return Buffer.from(JSON.stringify(result ?? {}));
        }),
      ),
    admitGit: (pass, request) =>
      serve(pass, async () => {
        const { decide, ...access } = await openGit(engine, request);
        return { ...access, isDecided: decide !== undefined };
      }),
    decidePush: (pass, request, ...push) =>
      serve(pass, async () => {
        const { decide } = await openGit(engine, request);
        assert(decide, "only a push that the rules decide is brought to them");
        return decide(...push);
      }),
    receive: (message, input) =>
      serve(undefined, async () => {
        await directory.catchUp();
        return receive(engine, repoId, message, input);
      }),
    async checkTokens() {
      await directory.catchUp();
      store.changes.emit({ repoId: IDENTITY, topics: new Set(["tokens"]) });
      await sockets.resumeAll();
    },
    rebuildCopies: () => copies.rebuild(),
  };

  /** Returns the next time to wake, or null if the object has nothing left to keep. */
  async function doWhatIsDue(): Promise<number | null> {
    await directory.catchUp();
    await scheduler.runDue(clock());
    await copies.copyAll();
    const sweepMs = await sweepObject({ repoId, database: catalogDatabase, bucket }, callsUnderWay === 0);
    if (sweepMs === null) return null;
    const jobMs = await scheduler.runDue(clock());
    const againMs = clock() + AGAIN_MS;
    return Math.min(Math.max(sweepMs, againMs), jobMs, scheduler.isBusy || callsUnderWay > 0 ? againMs : Infinity);
  }

  await scheduler.start();
  scheduler.takeOver(repoId);
  return {
    calls,
    sockets,
    accept: (purpose, pass) =>
      serve(pass, async () => {
        await directory.listen(purpose.actor?.token?.id);
        return sockets.accept(purpose);
      }),
    async wake() {
      alarm.began();
      // Cloudflare gives up on an alarm that throws six times.
      const nextMs = await doWhatIsDue().catch((error) => {
        onError(error);
        return clock() + AGAIN_MS;
      });
      if (nextMs === null && callsUnderWay === 0) return false;
      await alarm.ended(nextMs ?? clock() + AGAIN_MS);
      return true;
    },
  };
}
