import { mayActAs } from "../../src/protocol/names.ts";
import type { AskKind } from "../../src/protocol/nouns/ask.ts";
import { coordinates, isInScope } from "../../src/protocol/rules/context.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";

interface Rights {
  coordinates: boolean;
  mayActAs(agent: string): boolean;
  mayAnswer(kind: AskKind): boolean;
}

const NONE: Rights = { coordinates: false, mayActAs: () => false, mayAnswer: () => false };

/** What to offer the viewer in a Lane. The server still decides. */
export function useRights(lane: string): Rights {
  const { repo, role, is } = useRepo();
  const agent = useMe().data?.username;
  // A maintainer is on every Lane's lists.
  const { data: lists = { coordinators: [], maintainers: [] } } = useRead(
    "lane_get",
    { repo, lane },
    { enabled: !!agent && !is("maintainer") },
  );
  if (!agent || !role) return NONE;
  return {
    coordinates: coordinates({ agent, role }, lists),
    mayActAs: (other) => mayActAs(agent, other),
    mayAnswer: (kind) => isInScope({ agent, role }, kind, lists),
  };
}
