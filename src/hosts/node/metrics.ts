import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Forge } from "../forge.ts";
import type { Metrics } from "../http/observer.ts";

const BUCKETS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300];
const EVENT_LOOP_SAMPLE_MS = 100;

export function createMetrics(forge: Forge): Metrics {
  const register = new Registry();
  const named = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `zz_${name}`,
    help,
    registers: [register],
  });
  const depth = new Gauge(named("queue_depth", "Changesets that are ready to land, in all repos"));
  const { bucket, fleet } = forge;
  const cached = bucket && new Gauge(named("cache_bytes", "The size of this server's copies of repos"));
  const leased = fleet && new Gauge(named("leased_repos", "Repos whose requests and jobs go to this server"));
  let isScraped = false;
  const requests = new Counter({
    ...named("requests_total", "Requests answered"),
    labelNames: ["operation", "status"],
  });
  /** Counts by operation and status since the last scrape. prom-client would check and join the labels each time. */
  const unreported = new Map<string, Map<number, number>>();
  return {
    countRequest(operation, status) {
      const counts = unreported.get(operation) ?? new Map<number, number>();
      if (counts.size === 0) unreported.set(operation, counts);
      counts.set(status, (counts.get(status) ?? 0) + 1);
    },
    seconds: new Histogram({
      ...named("request_duration_seconds", "Time to answer a request that did not ask to wait"),
      labelNames: ["operation"],
      buckets: BUCKETS_SECONDS,
    }),
    waits: new Gauge(named("waits", "Open requests that asked to wait")),
    streams: new Gauge(named("event_streams", "Open WebSockets")),
    landings: new Counter(named("landings_total", "Changesets that this server landed")),
    async page() {
      // Sampling wakes an idle server, so it starts only at the first scrape.
      if (!isScraped) collectDefaultMetrics({ register, eventLoopMonitoringPrecision: EVENT_LOOP_SAMPLE_MS });
      isScraped = true;
      // Serve the other metrics even when the database is down, which is when they matter most.
      depth.set(await forge.queueDepth().catch(() => Number.NaN));
      cached?.set(bucket?.cache.bytes ?? 0);
      leased?.set(fleet?.repos ?? 0);
      for (const [operation, counts] of unreported)
        for (const [status, count] of counts) requests.inc({ operation, status }, count);
      unreported.clear();
      return new Response(await register.metrics(), { headers: { "content-type": register.contentType } });
    },
  };
}
