import { useIsFetching, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import { conflictedLines } from "../../src/protocol/words/review.ts";
import { useParameter } from "../data/address.ts";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import { Field, Form } from "../ui/form.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Visible, visible } from "../ui/visible.tsx";
import { type DiffOptions, DiffView } from "./diff-view.tsx";
import { type Diff, parseDiff } from "./parse.ts";

const PAGE_LINES = 100_000;
const DIFFS = ["fixed", "diff"];

type Source = { commit: string; base?: string } | { changeset: string; since?: string };

async function readDiff(
  input: Source & { repo: string; path?: string },
  signal: AbortSignal,
): Promise<Diff & { conflicted: string[] }> {
  let text = "";
  let conflicted: string[] = [];
  for (let offset: number | null = 0; offset !== null; ) {
    const paging = { offset, max_lines: PAGE_LINES };
    const page: Output<"changeset_diff"> = await ("commit" in input
      ? client.call("commit_diff", { ...input, ...paging }, { signal })
      : client.call("changeset_diff", { ...input, ...paging }, { signal }));
    text += page.diff;
    conflicted = page.conflicted ?? [];
    offset = page.next_offset;
  }
  return { ...parseDiff(text), conflicted };
}

export function useIsDiffLoading(): boolean {
  return useIsFetching({ queryKey: DIFFS }) > 0;
}

/** The diff of a commit or a Changeset, with a notice whenever part of it is not shown. */
export function Changes({
  of,
  writeSet = [],
  ...options
}: DiffOptions & { of: Source; writeSet?: string[] }): ReactNode {
  const { repo } = useRepo();
  const [path, setPath] = useParameter("path");
  const input = { repo, path, ...of };
  const read = useQuery({
    queryKey: [...DIFFS, input],
    staleTime: Infinity,
    queryFn: ({ signal }) => readDiff(input, signal),
  });
  return (
    <>
      {path && (
        <div className="notice" data-tone="warn">
          <p>
            Only the changes to{" "}
            <code>
              <Visible text={path} />
            </code>{" "}
            are shown.
          </p>
          <button type="button" onClick={() => setPath()}>
            Show every file
          </button>
        </div>
      )}
      <Loaded read={read}>
        {({ files, isCut, conflicted }) => (
          <>
            {conflictedLines(conflicted.map(visible), writeSet.map(visible)).map((line) => (
              <p key={line} className="notice" data-tone="warn">
                {line}
              </p>
            ))}
            {isCut && (
              <div className="notice" data-tone="bad" role="alert">
                <p>
                  This diff is too large to send. Every file after those below is left out: read them a path at a time,
                  or with git.
                </p>
                <Form action="Show this path" onSubmit={async (values) => setPath(values.path)}>
                  <Field label="File or folder">
                    <input name="path" required />
                  </Field>
                </Form>
              </div>
            )}
            {files.length > 0 ? (
              <DiffView key={JSON.stringify(input)} files={files} {...options} />
            ) : (
              <>
                {!isCut && conflicted.length === 0 && <Empty title="Nothing has changed." />}
                {options.above?.(() => false)}
              </>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
