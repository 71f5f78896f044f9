import { Command } from "commander";
import { limitsText } from "../../protocol/words/token.ts";
import { bold } from "../../terminal/text.ts";
import { withContext } from "../context.ts";

export function whoamiCommand(): Command {
  return new Command("whoami").description("Say who you are, and where commands go").action(
    withContext(async (context) => {
      const me = await (await context.client()).call("whoami", {});
      const target = await context.target();
      const place =
        target.mode === "local" ? `in local mode (${context.home})` : `on ${target.url}${me.admin ? ", as admin" : ""}`;
      const limits = limitsText(me);
      context.output.result(me, () => [[bold(me.username), ` ${place}`, limits && ` (${limits})`]]);
    }),
  );
}
