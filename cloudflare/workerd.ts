import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { parse } from "jsonc-parser";
import { Miniflare } from "miniflare";

/** The parts of wrangler.jsonc that apply under workerd. */
interface Wrangler {
  compatibility_date: string;
  compatibility_flags: string[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
  containers: { class_name: string }[];
  d1_databases: { binding: string }[];
  r2_buckets: { binding: string }[];
}

export interface WorkerdOptions {
  /** The folder of wrangler.jsonc. */
  project: string;
  /** The bundled Worker. */
  script: string;
  /** Where the objects, D1 and R2 keep their files. */
  state: string;
  /** The git service's host and port. It stands in for the containers. */
  service: string;
  variables: Record<string, string>;
  onOutput(output: Readable): void;
}

/** Runs the Worker in Cloudflare's own runtime, with the bindings that a deployment has. */
export async function startWorkerd({
  project,
  script,
  state,
  service,
  variables,
  onOutput,
}: WorkerdOptions): Promise<Miniflare> {
  const wrangler: Wrangler = parse(readFileSync(join(project, "wrangler.jsonc"), "utf8"));
  const objects = wrangler.durable_objects.bindings.filter(
    (each) => !wrangler.containers.some(({ class_name }) => class_name === each.class_name),
  );
  const miniflare = new Miniflare({
    modules: [{ type: "ESModule", path: script }],
    modulesRoot: dirname(script),
    compatibilityDate: wrangler.compatibility_date,
    compatibilityFlags: wrangler.compatibility_flags,
    durableObjects: Object.fromEntries(
      objects.map(({ name, class_name }) => [name, { className: class_name, useSQLite: true }]),
    ),
    d1Databases: wrangler.d1_databases.map(({ binding }) => binding),
    r2Buckets: wrangler.r2_buckets.map(({ binding }) => binding),
    serviceBindings: { GIT_SERVICE: { external: { address: service, http: {} } } },
    bindings: variables,
    defaultPersistRoot: state,
    // Miniflare's own port leads through a Worker of its own, which would only slow each request.
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    // Otherwise it asks the internet where it is.
    cf: false,
    structuredWorkerdLogs: false,
    handleRuntimeStdio(stdout: Readable, stderr: Readable) {
      onOutput(stdout);
      onOutput(stderr);
    },
  });
  await miniflare.ready.catch(async (error) => {
    await miniflare.dispose().catch(() => {});
    throw error;
  });
  return miniflare;
}
