/** A run's conditions with nothing special about them. */
export const PLAIN_CONDITIONS = {
  commit_base: null,
  platform: "linux x64",
  confined: true,
  variables: [],
  withheld: [],
  hosts: [],
  paths: 0,
  copied: [],
  ignored: [],
};

export const failureOf = (check, output = `${check} broke\n`) => ({ check, reason: "exited with code 1", output });

/**
 * Is the queue's runner for as long as it has a commit to check, without running anything: a check fails where `fails`
 * says so, given its name and the names at the top of the commit's tree. Gives the runs that it was handed.
 */
export async function runQueue({ ada }, fails = (_check, _names) => false, conditions = undefined) {
  const runs = [];
  for (let { run } = await ada.call("check_claim"); run; { run } = await ada.call("check_claim")) {
    const names = (await ada.call("tree_list", { commit: run.commit, limit: 1_000 })).items.map(({ path }) => path);
    const checks = run.checks.map(({ name }) => name);
    const failed = checks.find((check) => fails(check, names));
    await ada.call("check_report", { run: run.id, failure: failed ? failureOf(failed) : null, conditions });
    runs.push({ commit: run.commit, base: run.base, checks });
  }
  return runs;
}
