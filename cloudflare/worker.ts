import { Container } from "@cloudflare/containers";
import { keyFor } from "../src/hosts/internal.ts";
import { type Env, settingsOf, variablesOf } from "../src/hosts/workers/env.ts";
import { worker } from "../src/hosts/workers/worker.ts";

export { DirectoryObject, McpObject, RepoObject } from "../src/hosts/workers/worker.ts";
export default worker;

const PORT = 7430;
/** The variables that the service needs too. The secret itself is not among them. */
const SHARED = /^ZZ_(?:LIMIT_\w+|LOG_LEVEL|PUBLIC_URL)$/;

/** The git service, in the image of the Containerfile. */
export class GitContainer extends Container<Env> {
  override defaultPort = PORT;
  override sleepAfter = "10m";
  override entrypoint = ["tini", "--", "zz", "git-service", "--host", "0.0.0.0", "--port", String(PORT)];

  constructor(...[state, env]: ConstructorParameters<typeof Container<Env>>) {
    super(state, env);
    const shared = Object.entries(variablesOf(env)).filter(([name]) => SHARED.test(name));
    this.envVars = { ...Object.fromEntries(shared), ZZ_SERVICE_KEY: keyFor("git service", settingsOf(env).secret) };
  }
}
