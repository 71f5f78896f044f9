import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Shortlist } from "../../src/protocol/nouns/digest.ts";
import { moreText } from "../../src/protocol/words/digest.ts";

/** Says how many items a list leaves out. `longer` is the address of the digest with longer lists, if there is one. */
export function More({ list, longer }: { list: Shortlist<unknown>; longer?: string }): ReactNode {
  const text = moreText(list);
  return text && <p className="more muted">{longer ? <Link href={longer}>{text}</Link> : text}</p>;
}
