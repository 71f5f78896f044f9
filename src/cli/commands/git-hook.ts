import { Command } from "commander";
import { type Context, withContext } from "../context.ts";

async function answer(context: Context): Promise<void> {
  const { answerLocalPush } = await import("../../hosts/local/hook.ts");
  await answerLocalPush({
    home: context.home,
    gitDir: process.cwd(),
    email: process.env.ZZ_PUSHER || (await context.settings()).email,
    input: process.stdin,
    output: process.stdout,
  });
}

export function gitHookCommand(): Command {
  return new Command("git-hook")
    .description("Hold a push in local mode to the repo's rules, as the hook in zz's own copy")
    .action(withContext(answer));
}
