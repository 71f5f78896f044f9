import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { counted } from "../../src/protocol/text.ts";
import { shortCommit } from "../../src/protocol/words/plain.ts";
import { useParameter } from "../data/address.ts";
import { useRead } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { Changes } from "../diff/changes.tsx";
import { paths } from "../paths.ts";
import { Page, Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { visible } from "../ui/visible.tsx";
import { CommitRows } from "./commits.tsx";
import { RefPicker } from "./refs.tsx";

function Comparison({ base, head, merge_base, ahead, behind }: Output<"ref_compare">): ReactNode {
  const [from, to] = [base, head].map(({ name, kind }) => visible(kind === "commit" ? shortCommit(name) : name));
  if (base.commit === head.commit)
    return <Empty title="Both are the same commit.">Choose another on either side.</Empty>;
  return (
    <>
      <p className="notice">
        {to} has {counted(ahead, "commit")} that {from} lacks, and lacks {counted(behind, "commit")} that it has.{" "}
        {merge_base ? `The diff is what ${to} has changed since they parted.` : "They share no history."}
      </p>
      {ahead > 0 && (
        <>
          <Panel title="Commits" flush>
            <CommitRows commit={head.commit} without={base.commit} limit={10} empty={null} />
          </Panel>
          <Changes of={{ commit: head.commit, base: merge_base ?? base.commit }} head={head.commit} />
        </>
      )}
    </>
  );
}

export function ComparePage(): ReactNode {
  const { repo, default_branch } = useRepo();
  const [[base], [head]] = [useParameter("base"), useParameter("head")];
  const read = useRead("ref_compare", { repo, base: base ?? default_branch, head: head ?? default_branch });
  return (
    <Page title="Compare" width="full">
      <div className="row">
        From <RefPicker label="From" chosen={base} hrefOf={(ref) => paths.compare(repo, { base: ref, head })} />
        to <RefPicker label="To" chosen={head} hrefOf={(ref) => paths.compare(repo, { base, head: ref })} />
        <Link href={paths.compare(repo, { base: head, head: base })}>Swap them</Link>
      </div>
      <Loaded read={read}>{(compared) => <Comparison {...compared} />}</Loaded>
    </Page>
  );
}
