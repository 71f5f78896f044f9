import { addToGroup } from "../protocol/groups.ts";

/** One value that a feature has added to a hook. */
export type HookUse = readonly [hook: object, value: unknown];

/**
 * A place where features may add behaviour to code that must not import them. The code that calls a hook declares it,
 * and a feature lists `HOOK.add(value)` among its `hooks`.
 */
export class Hook<Value> {
  add(value: Value): HookUse {
    return [this, value];
  }
}

/** The values that an engine's features have added to each hook. */
export class Hooks {
  readonly #values = new Map<object, unknown[]>();

  constructor(uses: readonly HookUse[]) {
    for (const [hook, value] of uses) addToGroup(this.#values, hook, value);
  }

  /** Returns the values added to a hook, in the order in which the features are listed. */
  of<Value>(hook: Hook<Value>): readonly Value[] {
    return (this.#values.get(hook) ?? []) as Value[];
  }
}
