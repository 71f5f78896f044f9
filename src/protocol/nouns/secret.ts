import * as z from "zod";

export const Fingerprint = z
  .string()
  .regex(/^[\da-f]{16}$/, "must be the 16 digits that the refusal gave, and never the secret itself")
  .describe("As the refusal gave it");

/** A secret that a change would add. None of these fields reveals its value. */
export interface AddedSecret {
  path: string;
  /** Null if it is not in a file. */
  line: number | null;
  kind: string;
  fingerprint: string;
}

/** A value that a maintainer has declared not to be a secret, so changes may add it. */
export const AllowedSecret = z.object({ fingerprint: z.string(), reason: z.string(), by: z.string(), at: z.string() });
export type AllowedSecret = z.infer<typeof AllowedSecret>;
