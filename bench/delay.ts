import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs `work` with the URL of the same database or store behind a proxy, which is a process of its own. */
export async function throughProxy<T>(address: string, delayMs: number, work: (url: string) => Promise<T>): Promise<T> {
  const url = new URL(address);
  const proxy = spawn(process.execPath, ["bench/dist/delay-proxy.js", url.hostname, url.port || "5432", `${delayMs}`]);
  try {
    url.host = `127.0.0.1:${Number(String(await once(proxy.stdout, "data")))}`;
    return await work(url.href);
  } finally {
    proxy.kill();
  }
}
