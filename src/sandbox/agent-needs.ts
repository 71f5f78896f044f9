/** What an agent needs in the sandbox, beyond what every sandboxed command gets. `setup` and checks get none of it. */
export interface AgentNeeds {
  readable: string[];
  writable: string[];
  /** Files to make in the private home before each run: absolute path to content. */
  files: Record<string, string>;
  /** Names passed on from the user's environment; a trailing * matches any ending. */
  variables: string[];
  /** HOST, HOST:PORT or *.DOMAIN; a bare host means ports 80 and 443. */
  hosts: string[];
}
