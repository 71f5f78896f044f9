export const OWNER = "ada@example.com";
export const REVIEWERS = [OWNER, "bob@example.com", "cy@example.com"];
export const WORKERS = ["dee@example.com", "eve@example.com", `${OWNER}[one]`, `${OWNER}[two]`];
/** A Lane below `_repo`, with a small budget. */
export const SIDE_LANE = "side";
/** Someone whom a verb brings in, and then removes. */
export const isGuest = (agent: string) => agent.startsWith("guest-");
/** A target besides `main`. */
export const RELEASE = "release";
