/** Roles and their paths, followed through the history for the checker. Nothing here may import zz's rules. */

export const RANK = { viewer: 1, contributor: 2, maintainer: 3, owner: 4 };

/** The simulation's patterns are `**`, plain starts of paths, and exclusions of those. */
function covers(patterns: string[], path: string): boolean {
  const starts = (pattern) => pattern === "**" || path.startsWith(pattern);
  return patterns.some(starts) && !patterns.some((pattern) => pattern.startsWith("!") && starts(pattern.slice(1)));
}

export function followRoles() {
  const grants = new Map();
  const disabled = new Set();
  /** An account has its agents' grants too. An agent with none has its account's, as a contributor at most. */
  function grantsOf(agent: string) {
    const [account] = agent.split("[");
    if (disabled.has(account)) return [];
    if (agent !== account && grants.has(agent)) return [grants.get(agent)];
    const most = agent === account ? RANK.owner : RANK.contributor;
    return [...grants]
      .filter(([name]) => name.split("[")[0] === account)
      .map(([, { rank, paths }]) => ({ rank: Math.min(rank, most), paths }));
  }
  const applies = ({ paths }, path?: string) => !paths || (path !== undefined && covers(paths, path));
  return {
    /** With no path, its rank in the whole repo. */
    rankOf: (agent: string, path?: string): number =>
      Math.max(0, ...grantsOf(agent).map((grant) => (applies(grant, path) ? grant.rank : RANK.viewer))),
    mayChange: (agent: string, path: string) =>
      grantsOf(agent).length === 0 || grantsOf(agent).some((grant) => applies(grant, path)),
    read({ type, principal, role, paths, account, disabled: isDisabled }) {
      if (type === "ROLE" && role) grants.set(principal, { rank: RANK[role], paths });
      if (type === "ROLE" && !role) grants.delete(principal);
      if (type === "ACCOUNT") disabled[isDisabled ? "add" : "delete"](account);
    },
  };
}
