import { ASK_FOR_FILTERS, filtersAnswered, pathsToAsk } from "../git/filter-attribute.ts";
import { parseSettings } from "../git/settings.ts";
import { LFS_FILTER } from "../git-objects/lfs-pointers.ts";
import { type RawName, textOf } from "../git-objects/tree.ts";
import { conflict, quote } from "../protocol/refusal.ts";
import { shellWord } from "../protocol/words/plain.ts";
import type { Checkout } from "./checkout.ts";

/** The filters configured in the user's git, and whether each has a clean step, which changes a file as it is added. */
export async function configuredFilters(checkout: Checkout): Promise<Map<string, { cleans: boolean }>> {
  const keys = "^filter\\..*\\.(clean|smudge|process)$";
  const filters = new Map<string, { cleans: boolean }>();
  for (const [key, command] of parseSettings(
    await checkout.text(["config", "-z", "--get-regexp", keys], { allow: [1] }),
  )) {
    const name = key.slice("filter.".length, key.lastIndexOf("."));
    if (command !== "") filters.set(name, { cleans: filters.get(name)?.cleans || !key.endsWith(".smudge") });
  }
  return filters;
}

/**
 * Returns the paths that go through a filter other than LFS. Throws if a path's filter is not configured, because git
 * would silently skip it.
 */
export async function filteredAmong(checkout: Checkout, paths: readonly RawName[]): Promise<string[]> {
  const { stdout } = await checkout.run([...ASK_FOR_FILTERS], { input: pathsToAsk(paths) });
  const named = [...filtersAnswered(paths, stdout)].filter(([, filter]) => filter !== LFS_FILTER);
  const configured = named.length > 0 ? await configuredFilters(checkout) : new Map();
  for (const [path, filter] of named) {
    if (configured.has(filter)) continue;
    throw conflict(
      "filter_not_run",
      `${quote(textOf(path))} must go through the filter ${quote(filter)}, which this checkout's git does not have.`,
      `Set the filter up, and add the file again. To store such files as they are: git config ${shellWord(`filter.${filter}.clean`)} cat`,
    );
  }
  return named.map(([path]) => textOf(path));
}
