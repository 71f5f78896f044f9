import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";

export interface Updates {
  read(update: SessionUpdate): void;
  /** Logs a line of its own, even in the middle of a message. */
  line(text: string): void;
  /**
   * Merges an update into what is known of its tool call, and returns the result. An update may hold only the fields
   * that changed.
   */
  toolCall(mention: ToolCallUpdate): ToolCallUpdate;
  /** Undefined unless the agent gave a figure above zero, in US dollars. */
  costUsd(): number | undefined;
}

/** Logs a session as presets are logged: the model's words, and a line for each tool call. */
export function followUpdates(log: (text: string) => void): Updates {
  const calls = new Map<string, ToolCallUpdate>();
  let isMidLine = false;
  let costUsd: number | undefined;

  function write(text: string): void {
    if (text !== "") isMidLine = !text.endsWith("\n");
    log(text);
  }

  const line = (text: string): void => write(`${isMidLine ? "\n" : ""}${text}\n`);

  function toolCall({ toolCallId, title, locations }: ToolCallUpdate): ToolCallUpdate {
    const known = calls.get(toolCallId);
    const call = { toolCallId, title: title ?? known?.title ?? toolCallId, locations: locations ?? known?.locations };
    calls.set(toolCallId, call);
    return call;
  }

  function read(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.type === "text") write(update.content.text);
        break;
      case "tool_call":
      case "tool_call_update": {
        const { title } = toolCall(update);
        if (update.sessionUpdate === "tool_call") line(`> ${title}`);
        if (update.status === "failed") line(`Failed: ${title}`);
        break;
      }
      case "plan":
        for (const { status, content } of update.entries) line(`- [${status === "completed" ? "x" : " "}] ${content}`);
        break;
      case "usage_update":
        // It is the session's total so far.
        if (update.cost?.currency === "USD" && update.cost.amount > 0) costUsd = update.cost.amount;
        break;
    }
  }

  return { read, line, toolCall, costUsd: () => costUsd };
}
