import { isMainThread } from "node:worker_threads";
import { runCommand } from "./run.ts";

// A server's second thread runs this same script, so that zz is bundled only once.
if (isMainThread) await runCommand();
else await (await import("../hosts/second-thread-main.ts")).serveSecondThread();
