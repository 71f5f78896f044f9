import { once } from "node:events";
import { Command } from "commander";
import { CLOUDFLARE_LIMITS, limitsFrom } from "../../protocol/limits.ts";
import { type Context, withContext } from "../context.ts";
import { wrongUsage } from "../failure.ts";
import { untilInterrupted } from "../interrupt.ts";
import { type ListenOptions, withListenOptions } from "../options/listen.ts";
import { serverUrl } from "../target.ts";

const DEFAULT_PORT = 7430;

async function serve({ home, output }: Context, options: ListenOptions, stop: AbortSignal): Promise<void> {
  const { ZZ_PUBLIC_URL: url, ZZ_SERVICE_KEY: key, ZZ_LOG_LEVEL: level } = process.env;
  if (!url || !key)
    throw wrongUsage(
      "The git service needs ZZ_PUBLIC_URL and ZZ_SERVICE_KEY.",
      "zz's Worker starts it with both. See docs/cloudflare.md.",
    );
  // The gits that it starts must not inherit the key.
  delete process.env.ZZ_SERVICE_KEY;
  const [{ createLog }, { startGitService }] = await Promise.all([
    import("../../hosts/node/log.ts"),
    import("../../hosts/git-service/service.ts"),
  ]);
  const service = await startGitService({
    ...options,
    home,
    key,
    workerUrl: serverUrl(url, "ZZ_PUBLIC_URL"),
    limits: limitsFrom(process.env, CLOUDFLARE_LIMITS),
    log: createLog({ level: level || undefined, to: process.stderr }),
  });
  output.event({ url: service.url }, () => [`Serving git to the Worker at ${service.url}`]);
  if (!stop.aborted) await once(stop, "abort");
  await service.close();
}

export function gitServiceCommand(): Command {
  const command = new Command("git-service").description(
    "Run git for zz's Worker on Cloudflare, which starts this itself",
  );
  return withListenOptions(command, DEFAULT_PORT).action(
    withContext((context, options: ListenOptions) => untilInterrupted((stop) => serve(context, options, stop))),
  );
}
