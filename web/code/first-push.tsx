import type { ReactNode } from "react";
import { Link } from "wouter";
import { shellWord } from "../../src/protocol/words/plain.ts";
import { BASE_URL } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { paths } from "../paths.ts";
import { Panel } from "../ui/page.tsx";
import "./code.css";

/** How code gets into a repo that has none. */
export function FirstPush(): ReactNode {
  const { clone_url, default_branch, name, owner, is } = useRepo();
  const isOwn = useMe().data?.username === owner;
  if (!is("maintainer")) return <p className="notice">This repo has no code yet. A maintainer can push some.</p>;
  return (
    <Panel title="Push your code">
      {isOwn && (
        <>
          <p>In a git checkout, this brings all its branches and tags:</p>
          <pre className="verbatim command">{`zz login ${shellWord(BASE_URL)}\nzz init --name ${name}`}</pre>
        </>
      )}
      <p>
        {isOwn ? "Or push" : "Push"} one branch with git. Its password is a token from{" "}
        <Link href={paths.account}>your account</Link>.
      </p>
      <pre className="verbatim command">
        git push {shellWord(clone_url)} {shellWord(`HEAD:refs/heads/${default_branch}`)}
      </pre>
      <p className="muted">Or post a task: the first Changeset that lands becomes the first commit.</p>
    </Panel>
  );
}
