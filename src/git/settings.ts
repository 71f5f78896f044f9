/** One of git's settings. */
export type Setting = readonly [key: string, value: string];

/**
 * Returns environment variables that add these settings to any inherited ones. Unlike `-c` arguments, they are hidden
 * from other users' `ps`.
 */
export function settingsEnvironment(settings: readonly Setting[]): Record<string, string> {
  const first = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  const environment: Record<string, string> = { GIT_CONFIG_COUNT: String(first + settings.length) };
  for (const [index, [key, value]] of settings.entries()) {
    environment[`GIT_CONFIG_KEY_${first + index}`] = key;
    environment[`GIT_CONFIG_VALUE_${first + index}`] = value;
  }
  return environment;
}

/** Reads what `git config -z --list` prints. A key with no value is a boolean that is on. */
export function parseSettings(listing: string): Setting[] {
  return listing
    .split("\0")
    .filter((entry) => entry !== "")
    .map((entry) => {
      const end = entry.indexOf("\n");
      return end < 0 ? [entry, "true"] : [entry.slice(0, end), entry.slice(end + 1)];
    });
}
