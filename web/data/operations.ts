import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { fullPage } from "../../src/client/full-page.ts";
import type { Input, OperationName, Output } from "../../src/client/index.ts";
import type { Page } from "../../src/protocol/operations/define.ts";
import { cache, client } from "./client.ts";
import { writeOnce } from "./write-once.ts";

type ListName = { [N in OperationName]: Output<N> extends Page<unknown> ? N : never }[OperationName];
export type ItemOf<N extends ListName> = Output<N> extends Page<infer T> ? T : never;

/** What the server takes as `limit` when none is given. */
const DEFAULT_PAGE_ITEMS = 50;

interface ReadOptions {
  enabled?: boolean;
  /** The result can never change, as for a file at a commit, so it is fetched only once. */
  fixed?: boolean;
  /** Also poll at this interval, for data that changes without a new entry. */
  everyMs?: number;
  /** While the input is being typed, the last result stays until the next has come. */
  keepsLast?: boolean;
}

/** A repo's reads share a prefix, so that one new entry refreshes them all. */
export function liveKey(repo: unknown): unknown[] {
  return ["live", repo ?? null];
}

function optionsOf(
  name: OperationName,
  input: object,
  { enabled, fixed, everyMs }: ReadOptions,
): { queryKey: unknown[]; enabled?: boolean; staleTime: number; refetchInterval?: number } {
  const prefix = fixed ? ["fixed"] : liveKey((input as { repo?: string }).repo);
  return { queryKey: [...prefix, name, input], enabled, staleTime: fixed ? Infinity : 0, refetchInterval: everyMs };
}

/** Runs a query. A list is read up to its `limit`, even if the server ends a page early because of its size. */
async function read<N extends OperationName>(name: N, input: Input<N>, signal: AbortSignal): Promise<Output<N>> {
  const first = await client.call(name, input, { signal });
  const { items, next_cursor } = first as Partial<Page<unknown>>;
  const lacking = ((input as { limit?: number }).limit ?? DEFAULT_PAGE_ITEMS) - (items?.length ?? 0);
  if (!items || !next_cursor || lacking <= 0) return first;
  const rest = await fullPage(
    { limit: lacking, cursor: next_cursor },
    (page) => client.call(name, { ...input, ...page }, { signal }) as Promise<Page<unknown>>,
  );
  return { ...first, ...rest, items: [...items, ...rest.items] };
}

/** Runs a query, and refetches it whenever its repo has a new entry. */
export function useRead<N extends OperationName>(
  name: N,
  input: Input<N>,
  options: ReadOptions = {},
): UseQueryResult<Output<N>> {
  return useQuery({
    ...optionsOf(name, input, options),
    queryFn: ({ signal }) => read(name, input, signal),
    placeholderData: options.keepsLast ? keepPreviousData : undefined,
  });
}

export type ListResult<Item> = UseInfiniteQueryResult<Item[]>;

/** Like `useRead`, for a paged list. Its data is the items of the pages fetched so far. */
export function useList<N extends ListName>(
  name: N,
  input: Input<N>,
  options: ReadOptions = {},
): ListResult<ItemOf<N>> {
  return useInfiniteQuery({
    ...optionsOf(name, { ...input, paged: true }, options),
    initialPageParam: null as string | null,
    queryFn: ({ pageParam: cursor, signal }) => read(name, { ...input, cursor }, signal) as Promise<Page<ItemOf<N>>>,
    getNextPageParam: ({ next_cursor }) => next_cursor,
    select: itemsOf,
  });
}

function itemsOf<Item>({ pages }: { pages: Page<Item>[] }): Item[] {
  return pages.flatMap(({ items }) => items);
}

/** Runs an operation that writes. The mutation stays pending until the page's queries have been refetched. */
export function useWrite<N extends OperationName>(name: N): UseMutationResult<Output<N>, Error, Input<N>> {
  return useMutation({
    mutationFn: (input: Input<N>) => writeOnce(name, input),
    onSettled: () => cache.invalidateQueries({ queryKey: ["live"] }),
  });
}
