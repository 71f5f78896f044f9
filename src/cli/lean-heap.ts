const LARGE_HEAP_BYTES = 192 * 1024 * 1024;
/** How far the heap may grow between collections. A small heap would be collected too often at the lower figure. */
const GROWTH_PERCENT = { small: 50, large: 20 };
const LOOK_EVERY_MS = 5_000;

/** Where there is memory to spare, V8 lets the heap reach four times what is in use before it collects. */
export async function withLeanHeap(work: () => Promise<void>): Promise<void> {
  const { getHeapStatistics, setFlagsFromString } = await import("node:v8");
  const setGrowth = (percent: number): void => setFlagsFromString(`--heap-growing-percent=${percent}`);
  const adjust = (): void =>
    setGrowth(GROWTH_PERCENT[getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES ? "large" : "small"]);
  adjust();
  const timer = setInterval(adjust, LOOK_EVERY_MS).unref();
  try {
    await work();
  } finally {
    clearInterval(timer);
    // The code cache is saved at exit, and is valid only under the flags that the next start has.
    setGrowth(0);
  }
}
