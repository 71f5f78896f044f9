import { useQueries } from "@tanstack/react-query";
import { useMemo } from "react";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import type { FileDiff } from "./parse.ts";
import { inContext, needsContext } from "./parse.ts";

const MOST_READ = 30;

function contentsOf(reads: { data?: string }[]): (string | undefined)[] {
  return reads.map(({ data }) => data);
}

/** The files of a diff. Those whose colours depend on lines that the diff leaves out get them once the file has been read. */
export function useInContext(files: FileDiff[], commit: string): FileDiff[] {
  const { repo } = useRepo();
  const wanted = useMemo(() => files.filter(needsContext).slice(0, MOST_READ), [files]);
  const contents = useQueries({
    queries: wanted.map(({ path }) => ({
      queryKey: ["fixed", "text", repo, commit, path],
      staleTime: Infinity,
      async queryFn({ signal }: { signal: AbortSignal }) {
        const { content, encoding } = await client.call("file_read", { repo, commit, path }, { signal });
        return encoding === "utf8" ? content : "";
      },
    })),
    combine: contentsOf,
  });
  return useMemo(
    () =>
      files.map((file) => {
        const content = contents[wanted.indexOf(file)];
        return content ? inContext(file, content) : file;
      }),
    [files, wanted, contents],
  );
}
