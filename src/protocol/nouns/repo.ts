import * as z from "zod";
import { Visibility } from "./policy.ts";
import { Role } from "./role.ts";

export const Repo = z.object({
  slug: z.string(),
  owner: z.string(),
  name: z.string(),
  description: z.string(),
  visibility: Visibility,
  default_branch: z.string(),
  clone_url: z.string().describe("An HTTP address on a server, and a path in local mode"),
  created_at: z.string(),
  role: Role.nullable().describe("The caller's; null for an anonymous one"),
  shard_of: z.string().optional().describe("On a shard only: its direct parent"),
});
export type Repo = z.infer<typeof Repo>;

export const Shard = z.object({
  slug: z.string(),
  clone_url: z.string(),
  shard_of: z.string(),
  default_branch: z.string(),
  base: z.string().nullable().describe("The commit that it started from; null in an empty repo"),
  target: z.string().describe("The branch that its work is to land on"),
  worker: z.string(),
  ask: z.string(),
  task: z.string(),
  created_at: z.string(),
});
export type Shard = z.infer<typeof Shard>;
