import { ROOT_LANE } from "../../../protocol/names.ts";
import { automatic } from "../../../protocol/rules/context.ts";
import { unionFiles } from "../../../protocol/rules/hot-files.ts";
import { sha1 } from "../../digest.ts";
import type { Indexer } from "../../store/indexer.ts";
import type { Transaction } from "../../store/transaction.ts";

/** Paths are hashed, since one may be too long for a database's index. */
function keyOf(path: string): string {
  return sha1(path);
}

export const unionIndexer: Indexer = {
  UNION_HINT: (state, { path, id }) => state.link("hinted", keyOf(path), id),
};

/** Suggests `merge=union` for a file whose conflicts it would end, once in a repo's life. */
export async function suggestUnion(tx: Transaction): Promise<void> {
  for (const entry of tx.appended.filter((each) => each.type === "ASK" && each.kind === "resolve_conflict")) {
    const hot = await tx.rows("hotFiles").get((await tx.asks.need(entry.id)).target as string);
    for (const { path, additions: conflicts } of hot ? unionFiles(hot) : []) {
      if ((await tx.linked("hinted", keyOf(path))).length > 0) continue;
      await tx.append([automatic({ type: "UNION_HINT", lane: ROOT_LANE, from: tx.context.owner, path, conflicts })]);
    }
  }
}
