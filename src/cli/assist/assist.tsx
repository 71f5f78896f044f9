import { openSession, type SessionOptions } from "../../assist/session.ts";
import { createEditor } from "../../terminal/line-editor.ts";
import { interrupt, openScreen, type Screen } from "../../terminal/screen.tsx";
import { dim, type Text } from "../../terminal/text.ts";
import type { Context } from "../context.ts";
import { createAssistHost } from "./host.ts";
import { Assist, costText } from "./view.tsx";

/** Lets a person steer a model until `options.signal` is aborted. Any claim is released before it returns. */
export async function assist(context: Context, options: SessionOptions): Promise<{ error: number }> {
  const { output } = context;
  let screen: Screen | undefined;
  let errors = 0;
  /**
   * The screen's contents vanish when it closes, so the outcome of each claim is collected here and printed afterwards.
   */
  const record: Text[] = [];
  const session = await openSession(await createAssistHost(context), options, {
    onChange: () => screen?.refresh(),
    onReport(event, text) {
      if (event.type === "error") errors++;
      if (event.type !== "started" && event.type !== "retrying") record.push(text);
    },
    quit: interrupt,
  });
  const { io } = session;
  const editor = createEditor(session.enter);
  io.transcript.add(dim("The model drafts and advises, and you decide. /help lists the commands."));
  screen = openScreen({
    view: (size) => <Assist session={session} editor={editor} model={options.settings.model.id} size={size} />,
    onKey(input, key) {
      const step = key.upArrow || key.pageUp ? -1 : 1;
      if (key.escape) io.activity?.stop();
      else if (key.pageUp || key.pageDown) io.transcript.scroll(step, "page");
      else if (!key.upArrow && !key.downArrow) editor.press(input, key);
      else if (session.held) io.transcript.scroll(step, "row");
      else session.choose(step);
    },
  });
  options.signal.addEventListener("abort", () => {
    screen?.close();
    if (session.held) output.note(dim(`Releasing ${session.held.ask}. Ctrl-C again leaves that to its lease.`));
  });
  try {
    await session.run();
  } finally {
    screen.close();
    output.print([...record, `Cost: ${costText(session.spend)}.`]);
  }
  return { error: errors };
}
