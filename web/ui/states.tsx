import type { ReactNode } from "react";
import { isRefusal } from "../data/client.ts";
import type { ListResult } from "../data/operations.ts";
import { screenWords } from "./screen-words.ts";
import { WithCode } from "./text.tsx";

export function Loading(): ReactNode {
  return (
    <p className="loading" role="status">
      Loading…
    </p>
  );
}

/** Says that there is nothing here, and in its children what would put something here. */
export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <p>{title}</p>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}

export function Problem({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const { message, hint } = screenWords(error);
  return (
    <div className="notice" data-tone="bad" role="alert">
      <p>{message}</p>
      {hint && (
        <p>
          <WithCode text={hint} />
        </p>
      )}
      {retry && (
        <button type="button" onClick={() => retry()}>
          Try again
        </button>
      )}
    </div>
  );
}

interface Read<Data> {
  data: Data | undefined;
  error: Error | null;
  refetch(): unknown;
}

/** Renders a query's data once it has loaded. While the server is unreachable, the last data stays on screen. */
export function Loaded<Data>({ read, children }: { read: Read<Data>; children(data: Data): ReactNode }): ReactNode {
  const { data, error, refetch } = read;
  if (error && (data === undefined || !isRefusal(error, "unavailable")))
    return <Problem error={error} retry={refetch} />;
  return data === undefined ? <Loading /> : children(data);
}

interface RowsProps<Item> {
  list: ListResult<Item>;
  empty: ReactNode;
  /** Returns an `li` with a key. */
  children(item: Item): ReactNode;
}

/** A list, a page at a time. */
export function Rows<Item>({ list, empty, children }: RowsProps<Item>): ReactNode {
  return (
    <Loaded read={list}>
      {(items) => (
        <>
          {items.length > 0 ? <ul className="rows">{items.map(children)}</ul> : empty}
          {list.hasNextPage && (
            <button type="button" className="more" onClick={() => list.fetchNextPage()}>
              Show more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
