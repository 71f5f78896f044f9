import type { Page } from "../protocol/operations/define.ts";

export interface PageRequest {
  limit: number;
  cursor: string | null;
}

/** Reads `limit` items, or all that there are. That may take several requests, since a page also stops at a size. */
export async function fullPage<T>(
  { limit, cursor = null }: { limit: number; cursor?: string | null },
  read: (request: PageRequest) => Promise<Page<T>>,
): Promise<Page<T>> {
  let page = await read({ limit, cursor });
  while (page.next_cursor !== null && page.items.length < limit) {
    const next = await read({ limit: limit - page.items.length, cursor: page.next_cursor });
    page = { ...next, items: [...page.items, ...next.items] };
  }
  return page;
}
