import { RepoObject as Repo, worker } from "../../src/hosts/workers/worker.ts";
import { runContractTest } from "./contract-runner.ts";
import { countBindings, countRows, usage } from "./usage.ts";

// The Worker as it is deployed, with a clock that a test can move, and routes under /test/ that look inside. Under workerd
// the Worker and all its objects share these variables.

export { DirectoryObject, McpObject } from "../../src/hosts/workers/worker.ts";

const realNow = Date.now;
let skewMs = 0;
Date.now = () => realNow() + skewMs;

/** How often an object of a repo has been started. */
let starts = 0;

export class RepoObject extends Repo {
  #state;
  #env;

  constructor(state, env) {
    super(state, env);
    [this.#state, this.#env] = [state, env];
    starts++;
    countBindings(env);
    countRows(state.storage.sql);
    const setAlarm = state.storage.setAlarm.bind(state.storage);
    state.storage.setAlarm = (atMs) => setAlarm(atMs - skewMs);
  }

  async fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname === "/alarm") return Response.json(await this.#state.storage.getAlarm());
    if (pathname === "/ring") return this.alarm().then(() => Response.json(null));
    if (pathname === "/evict") this.#state.abort("evicted by a test");
    if (pathname === "/contract")
      return Response.json(await runContractTest(this.#state, this.#env, await request.text()));
    if (pathname === "/sql") return Response.json(this.#state.storage.sql.exec(await request.text()).toArray());
    usage.objectRequests++;
    return super.fetch(request);
  }

  /** An object that runs a contract has no repo, and its alarm would take its folders for abandoned. */
  async alarm() {
    if (!this.#state.id.name?.startsWith("contract")) await super.alarm();
  }
}

export default {
  async fetch(request, env, context) {
    const [, first, action, name] = new URL(request.url).pathname.split("/");
    countBindings(env);
    usage.workerRequests += Number(first !== "test");
    if (first !== "test") return worker.fetch(request, env, context);
    const ask = (id, path, init?) => env.REPOS.getByName(id).fetch(`http://zz.invalid/${path}`, init);
    if (action === "usage") return Response.json(usage);
    if (action === "starts") return Response.json(starts);
    if (action === "d1") return Response.json((await env.DATABASE.prepare(await request.text()).all()).results);
    if (action === "keys") return Response.json((await env.BUCKET.list()).objects.map(({ key }) => key));
    if (action === "evict") return ask(name, action).catch(() => Response.json(null));
    if (action !== "skew") return ask(name, action, request);
    skewMs = Number(name);
    // An alarm that is set for the old time would go off late.
    const { results } = await env.DATABASE.prepare("SELECT id FROM repos").all();
    for (const { id } of results) context.waitUntil(ask(id, "ring"));
    return Response.json(null);
  },
};
