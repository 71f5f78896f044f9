import { type ReactNode, useState } from "react";

const STEP = 20;

interface Props<Item> {
  items: readonly Item[];
  empty?: ReactNode;
  /** Returns an `li` with a key. */
  children(item: Item, index: number): ReactNode;
}

/** Shows the first rows of a list that is already loaded, with a button for more. */
export function ExpandableList<Item>({ items, empty, children }: Props<Item>): ReactNode {
  const [most, setMost] = useState(STEP);
  if (items.length === 0) return empty;
  return (
    <>
      <ul className="rows">{items.slice(0, most).map(children)}</ul>
      {items.length > most && (
        <button type="button" className="more" onClick={() => setMost(most + 2 * STEP)}>
          Show more ({(items.length - most).toLocaleString()} left)
        </button>
      )}
    </>
  );
}
