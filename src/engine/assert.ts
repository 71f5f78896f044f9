/** Checks an invariant of zz's own code. Bad input from a caller gets a `Refusal` instead. */
export function assert(condition: unknown, expectation: string): asserts condition {
  if (!condition) throw new Error(`zz has a fault: it expected that ${expectation}.`);
}
