/**
 * The tests of the `cloudflare` project that can't run on that host. Under each reason, a file has the words of those tests'
 * names, or `true` for all of its tests.
 */
export const EXCEPTIONS = {
  "It needs the server to run checks by itself. On Cloudflare only runners do, as in runners.test.ts.": {
    "behaviour/checks": [
      "a batch is bisected",
      "of two changes that each pass alone",
      "a check that fails once is run again",
      "a red head blames nobody",
      "a red head is forgotten once a push",
      "a head that was red for an outside reason",
      "a Changeset can't alter the checks",
      "a check gets a clean environment",
      "by default a check sees nothing",
      "both land where checks can confirm",
      "the Policy says so",
    ],
    "behaviour/digest": ["a digest says what landed"],
    "behaviour/removal": ["a server runs the checks of the admin's repos"],
    "behaviour/runners": ["a host that may run two at once"],
  },
  "It opens the same data in local mode, which only a home allows.": {
    "behaviour/claims": ["of many local processes"],
    "behaviour/end-of-lane": ["zz work and zz repo submit build on"],
    "behaviour/mirror": [
      "it fast-forwards either side",
      "a protected branch gets a hint",
      "an upstream that was rewritten",
      "over rounds of squashes",
      "a squash of an older tip",
      "a rebase is recognised",
      "comes in only with the squash",
      "publishing goes on after upstream",
      "is one task, which starts from upstream's",
      "may be resolved by keeping",
      "is not posted again once cancelled",
    ],
    "server/batch": ["inside an agent's run only a batch's reads"],
  },
  "It reads or changes a home's files or database, which this host doesn't have.": {
    "behaviour/cascades": ["a patch's new file becomes a pointer"],
    "behaviour/checks": ["the shard of a finished task is removed after a day"],
    "behaviour/ladder-history": ["a restart catches up with what landed"],
    "behaviour/large-files": ["the doctor finds objects that are missing"],
    "behaviour/mirror-credentials": ["credentials are in neither the database"],
    "behaviour/restore": [
      "catches up from the branch",
      "refuses to write once the two have diverged",
      "with no database at all",
    ],
    "behaviour/targets": ["a backup has each target"],
    "server/lfs": ["check hashes, and follow no link", "path"],
  },
  "It plants what an earlier release stored. That reaches Cloudflare only by a restore.": {
    "behaviour/check-paths": ["that an older zz stored"],
    "behaviour/mirror-credentials": ["credentials that an earlier zz stored"],
    "behaviour/old-grants": true,
  },
  "It watches or breaks the engine's functions, which needs the engine in the test's own process.": {
    "behaviour/after-commit": true,
    "behaviour/cascades": ["a cascade that a crash cut short"],
    "behaviour/digest": ["a digest reads only its period's entries"],
    "behaviour/large-backlog": [
      "leave a backlog's rows alone",
      "a worker that can take none of a backlog",
      "timers that fall due together",
    ],
    "behaviour/pages": ["streams read a little at a time"],
    "behaviour/search": ["a task's likely files are only files"],
    "server/api": [
      "a fault in the server is logged",
      "a wait whose connection drops",
      "an idle swarm costs no requests",
      "/healthz fails once writes would",
    ],
    "server/batch": ["the writes of a batch share one commit"],
    "server/sign-in": ["an address that the provider gives to someone else", "ends quiet streams at every server"],
  },
  "It is about Node's server: its processes, open files, pings and /metrics. Cloudflare has its own.": {
    "behaviour/removal": ["loses every token, link, wait and claim on every server"],
    "server/api": ["connections past what the open files allow"],
    "server/batch": ["is in the log and the metrics"],
    "server/events": ["a listener is pinged"],
    "server/git": ["leaves no git process behind"],
  },
  "It needs several addresses, or one with a path. A Worker has one address, without a path.": {
    "server/api": ["clone URLs follow the request's Host"],
    "server/sign-in": ["behind a TLS proxy"],
  },
  "Cloudflare keeps old versions for 30 days, so `purge` is refused there.": { "behaviour/purge": true },
};
