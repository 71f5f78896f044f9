import type { ReactNode } from "react";
import { useEffect, useMemo } from "react";
import { Link } from "wouter";
import type { Output } from "../../src/client/index.ts";
import { useFragment, useParameter } from "../data/address.ts";
import { useRepo } from "../data/repo.ts";
import { paths } from "../paths.ts";
import type { Surroundings } from "../ui/markdown.tsx";
import { ANCHOR, Markdown } from "../ui/markdown.tsx";
import { RepoImage } from "./images.tsx";
import { decoded, pathFrom } from "./names.ts";

/** A Markdown file, with its links, anchors and images. */
export function MarkdownFile({ file: { path, content, commit } }: { file: Output<"file_read"> }): ReactNode {
  const { repo } = useRepo();
  const [[ref], [shown]] = [useParameter("ref"), useParameter("path")];
  const fragment = useFragment();
  const surroundings = useMemo(
    (): Surroundings => ({
      link(href, children) {
        // An anchor in a folder's README stays on the folder's page.
        const to = href.startsWith("#") ? shown : pathFrom(path, href);
        return <Link href={paths.code(repo, { path: to, ref }) + (/#.*/s.exec(href)?.[0] ?? "")}>{children}</Link>;
      },
      image: ({ href, ...image }) => <RepoImage path={pathFrom(path, href)} commit={commit} {...image} />,
    }),
    [repo, path, ref, shown, commit],
  );

  // Following the same link twice leaves the fragment as it is, so each navigation counts.
  useEffect(() => {
    const scroll = (): void =>
      document.getElementById(ANCHOR + decoded(location.hash.slice(1)).toLowerCase())?.scrollIntoView();
    if (fragment) scroll();
    addEventListener("pushState", scroll);
    return () => removeEventListener("pushState", scroll);
  }, [fragment]);

  return (
    <div className="panel-body">
      <Markdown text={content} file={surroundings} />
    </div>
  );
}
