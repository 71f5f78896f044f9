import { createHash } from "node:crypto";

export async function sha256Of(pieces: AsyncIterable<Buffer>): Promise<string> {
  const digest = createHash("sha256");
  for await (const piece of pieces) digest.update(piece);
  return digest.digest("hex");
}
