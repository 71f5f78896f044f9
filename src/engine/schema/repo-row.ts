import type { Policy } from "../../protocol/nouns/policy.ts";
import { DEFAULT_POLICY } from "../../protocol/nouns/policy.ts";
import type { Upstream } from "../../protocol/nouns/pull-request.ts";
import type { Tripwire } from "../../protocol/nouns/tripwire.ts";
import type { TargetContext } from "../../protocol/rules/targets.ts";

export interface Settings {
  description: string;
  policy: Policy;
  tripwires: Tripwire[];
  /** The Agents under a STOP. They are stored on the repo's row because every write checks them. */
  stopped: string[];
  /** The accounts with rights here that the server's admin has disabled. */
  disabled?: string[];
  upstream?: Upstream | undefined;
  /** The `seq` of the newest purge entry. When it changes, each process drops its caches of git objects. */
  purged?: number;
  /** The `seq` of the newest entry that changed a settings file. */
  seq: number;
}

export interface RepoRow {
  /** Never reused, so a repo made again under the same slug shares nothing with the old one. */
  id: string;
  slug: string;
  /** Relative to the folder of repos. */
  folder: string;
  default_branch: string;
  created_at: string;
  /** The `seq` of the newest entry. */
  seq: number;
  /** The `seq` of the newest entry that is known to be on zz-meta. */
  published_seq: number;
  settings: Settings;
}

export const BLANK_SETTINGS: Settings = { description: "", policy: DEFAULT_POLICY, tripwires: [], stopped: [], seq: 0 };

export function targetsOf({ settings, default_branch }: Pick<RepoRow, "settings" | "default_branch">): TargetContext {
  return { policy: settings.policy, defaultBranch: default_branch, upstream: settings.upstream };
}
