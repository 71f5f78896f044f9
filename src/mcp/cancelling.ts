import { isSpecType, type RequestId } from "@modelcontextprotocol/server";

/** The request that a message cancels, if it is a cancellation. */
export function requestCancelledBy(message: unknown): RequestId | undefined {
  return isSpecType.CancelledNotification(message) ? message.params.requestId : undefined;
}
