import { onTestFinished } from "vitest";
import { startRelay } from "../support/relay.ts";

/** A relay that ends with the test. */
export async function createProxy(address: string) {
  const relay = await startRelay(address);
  onTestFinished(relay.close);
  return relay;
}
