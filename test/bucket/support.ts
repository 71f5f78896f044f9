import { join } from "node:path";
import { bucketAt } from "../support/bucket.ts";
import { query } from "../support/database.ts";
import { createWorld, REPO } from "../support/world.ts";

/** What a sweep needs of a forge. */
export const storageOf = ({ bucket, repositories }) => ({
  database: repositories.database,
  bucket: bucket.cache.origin.bucket,
});

/** A world whose further servers each have a home of their own. */
export async function createBucketWorld(options?) {
  const world = await createWorld(options);
  const { sandbox, database, storage, ada } = world;
  let homes = 0;

  /** `requests` lists what it asks of the bucket, and `before` runs ahead of each. */
  async function another({ home = sandbox.path(`home-${++homes}`), ...options } = {}) {
    const [requests, hooks] = [[], { before: async (_method, _key) => {}, after: async (_method, _key) => {} }];
    const watched =
      (method, real) =>
      async (key, ...rest) => {
        requests.push(`${method} ${key}`);
        await hooks.before(method, key);
        const result = await real[method](key, ...rest);
        await hooks.after(method, key);
        return result;
      };
    const bucket = (real) => ({
      ...real,
      ...Object.fromEntries(["put", "get", "list", "delete"].map((method) => [method, watched(method, real)])),
    });
    const server = await world.start({ home, intercept: { bucket }, ...options });
    const { repositories } = server.forge;
    return {
      ...server,
      home,
      requests,
      hooks,
      ada: world.member(ada, server.url),
      cache: server.forge.bucket.cache,
      dir: join(repositories.home.repos, REPO),
      /** Runs an operation on this very server, whichever has the repo. */
      here: (name, input = {}) =>
        server.forge.invoke(name, { repo: REPO, ...input }, { actor: { username: ada.username, admin: true } }),
    };
  }

  const rows = (text, ...values) => query(database, text, values);
  return {
    ...world,
    another,
    rows,
    bucket: bucketAt(storage),
    folderId: async () => (await rows("SELECT id FROM git_folders WHERE folder = $1", REPO))[0].id,
    livePacks: async () =>
      (await rows("SELECT key FROM git_files WHERE kind = 'pack' AND retired_ms IS NULL")).map(({ key }) => key),
  };
}
