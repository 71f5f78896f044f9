import { AGENT_MARK, agentWriteRefusal } from "../../protocol/agent-mark.ts";
import { RELAY_HOOK_LINE } from "./smart.ts";

/** Git runs a push's hooks in the repo's folder, which is `repos/<owner>/<name>` in the home. */
const FIND_HOME = "home=$(cd ../../.. && pwd -P)";

/** Git hands every ref update to this hook, and moves no ref itself. So if the hook fails, the push fails. */
export const PROC_RECEIVE_HOOK = `#!/bin/sh
${RELAY_HOOK_LINE}
${FIND_HOME}
ZZ_HOME=$home exec "$home/bin/zz" git-hook
`;

/** A server has already checked who may push to a shard. In local mode, this hook refuses only a running agent. */
export const SHARD_HOOK = `#!/bin/sh
${FIND_HOME}
if [ -n "$${AGENT_MARK}" ] && [ "$(cd "$${AGENT_MARK}" 2>/dev/null && pwd -P)" = "$home" ]; then
  cat >&2 <<'REFUSAL'
${agentWriteRefusal().message}
${agentWriteRefusal().hint}
REFUSAL
  exit 1
fi
`;
