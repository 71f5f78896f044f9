import type { Scenario } from "../scenario.ts";
import { aging } from "./aging.ts";
import { backlog } from "./backlog.ts";
import { batched } from "./batched.ts";
import { bucketClone, bucketCycle, bucketDrain } from "./bucket.ts";
import { cascade } from "./cascade.ts";
import { checkpoint } from "./checkpoint.ts";
import { checks } from "./checks.ts";
import { clone } from "./clone.ts";
import { cloudflareCycle } from "./cloudflare.ts";
import { collisions, separate } from "./collisions.ts";
import { cycle } from "./cycle.ts";
import { drain } from "./drain.ts";
import { flat } from "./flat.ts";
import { folder } from "./folder.ts";
import { idle } from "./idle.ts";
import { large } from "./large.ts";
import { latency } from "./latency.ts";
import { overlap } from "./overlap.ts";
import { relevance } from "./relevance.ts";
import { rungs } from "./rungs.ts";
import { runners } from "./runners.ts";
import { screens } from "./screens.ts";
import { search } from "./search.ts";
import { bystander, failover, spread } from "./servers.ts";
import { stalls } from "./stalls.ts";
import { start } from "./start.ts";
import { stop } from "./stop.ts";
import { swarm } from "./swarm.ts";
import { tripwires } from "./tripwires.ts";
import { wake } from "./wake.ts";
import { writes } from "./writes.ts";

export const scenarios: Scenario[] = [
  drain,
  tripwires,
  cycle,
  batched,
  latency,
  overlap,
  collisions,
  separate,
  checks,
  runners,
  folder,
  large,
  aging,
  backlog,
  rungs,
  search,
  relevance,
  checkpoint,
  cascade,
  wake,
  swarm,
  idle,
  stop,
  writes,
  flat,
  screens,
  stalls,
  start,
  clone,
  bucketCycle,
  bucketDrain,
  bucketClone,
  failover,
  spread,
  bystander,
  cloudflareCycle,
];
