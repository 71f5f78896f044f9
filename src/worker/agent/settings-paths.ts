/**
 * Everything in a repo that one of the presets' tools loads as settings, hooks, plugins, MCP servers, environment or
 * instructions, as gitignore patterns. A pattern has no slash, so it matches a file, folder or link at any depth.
 * A change could use these to steer the agent that reviews it, so a reviewer's folder has the base's version of each.
 */
export const AGENT_SETTINGS_PATHS: readonly string[] = [
  // Read by several tools.
  ".agents",
  ".env",
  "AGENTS.md",
  "AGENTS.MD",
  "AGENTS.override.md",
  // Claude Code.
  ".claude",
  ".claude-plugin",
  ".mcp.json",
  "CLAUDE.md",
  "CLAUDE.MD",
  "CLAUDE.local.md",
  // Codex.
  ".codex",
  // Gemini CLI.
  ".gemini",
  ".geminiignore",
  "GEMINI.md",
  // OpenCode.
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  "CONTEXT.md",
  // pi.
  ".pi",
];
