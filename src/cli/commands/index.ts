import type { Command } from "commander";

/**
 * Every command, under its heading and in its order in `zz --help`. Each is loaded only when it is needed. An entry that
 * provides several commands has all their names in its key, with spaces between them.
 */
export const commands: Record<string, Record<string, () => Promise<Command | Command[]>>> = {
  Everyday: {
    demo: async () => (await import("./demo.ts")).demoCommand(),
    init: async () => (await import("./init.ts")).initCommand(),
    status: async () => (await import("./status.ts")).statusCommand(),
    top: async () => (await import("./top.ts")).topCommand(),
    digest: async () => (await import("./digest.ts")).digestCommand(),
    log: async () => (await import("./log.ts")).logCommand(),
    repo: async () => (await import("./repo.ts")).repoCommand(),
    work: async () => (await import("./work.ts")).workCommand(),
    review: async () => (await import("./review.ts")).reviewCommand(),
    sync: async () => (await import("./sync.ts")).syncCommand(),
    ask: async () => (await import("./ask.ts")).askCommand(),
    notify: async () => (await import("./notify.ts")).notifyCommand(),
    serve: async () => (await import("./serve.ts")).serveCommand(),
  },
  "Larger work": {
    lane: async () => (await import("./lane.ts")).laneCommand(),
    target: async () => (await import("./target.ts")).targetCommand(),
    backport: async () => (await import("./backport.ts")).backportCommand(),
    "board rule": async () => (await import("../board/index.ts")).boardCommands(),
    cascade: async () => (await import("./cascade.ts")).cascadeCommand(),
    ladder: async () => (await import("./ladder.ts")).ladderCommand(),
    insight: async () => (await import("./insight.ts")).insightCommand(),
  },
  Governance: {
    vote: async () => (await import("./vote.ts")).voteCommand(),
    hold: async () => (await import("./hold.ts")).holdCommand(),
    resume: async () => (await import("./hold.ts")).resumeCommand(),
    veto: async () => (await import("./hold.ts")).vetoCommand(),
    revert: async () => (await import("./revert.ts")).revertCommand(),
    report: async () => (await import("./report.ts")).reportCommand(),
    stop: async () => (await import("./incident.ts")).incidentCommand("stop"),
    drop: async () => (await import("./incident.ts")).incidentCommand("drop"),
    roll: async () => (await import("./incident.ts")).incidentCommand("roll"),
    runbook: async () => (await import("./incident.ts")).incidentCommand("runbook"),
    purge: async () => (await import("./purge.ts")).purgeCommand(),
    tripwire: async () => (await import("./tripwire.ts")).tripwireCommand(),
    secret: async () => (await import("./secret.ts")).secretCommand(),
    trust: async () => (await import("./trust.ts")).trustCommand(),
    budget: async () => (await import("./budget.ts")).budgetCommand(),
  },
  Accounts: {
    login: async () => (await import("./login.ts")).loginCommand(),
    logout: async () => (await import("./logout.ts")).logoutCommand(),
    whoami: async () => (await import("./whoami.ts")).whoamiCommand(),
    account: async () => (await import("./account.ts")).accountCommand(),
    agent: async () => (await import("./agent.ts")).agentCommand(),
    token: async () => (await import("./token.ts")).tokenCommand(),
  },
  Upkeep: {
    doctor: async () => (await import("./doctor.ts")).doctorCommand(),
    sandbox: async () => (await import("./sandbox.ts")).sandboxCommand(),
    backup: async () => (await import("./backup.ts")).backupCommand(),
    database: async () => (await import("./database.ts")).databaseCommand(),
    storage: async () => (await import("./storage.ts")).storageCommand(),
  },
  "Other tools": {
    mcp: async () => (await import("./mcp.ts")).mcpCommand(),
    webhook: async () => (await import("./webhook.ts")).webhookCommand(),
    api: async () => (await import("./api.ts")).apiCommand(),
    completion: async () => (await import("./completion.ts")).completionCommand(),
    "git-credential": async () => (await import("./git-credential.ts")).gitCredentialCommand(),
    "git-hook": async () => (await import("./git-hook.ts")).gitHookCommand(),
    "git-service": async () => (await import("./git-service.ts")).gitServiceCommand(),
  },
};
