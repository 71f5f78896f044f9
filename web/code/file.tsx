import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import { lfsFileText } from "../../src/protocol/words/lfs.ts";
import { useFragment, useParameter } from "../data/address.ts";
import { client } from "../data/client.ts";
import type { ItemOf } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { linesIn } from "../paths.ts";
import { CopyButton } from "../ui/copy-button.tsx";
import { Panel } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { visible } from "../ui/visible.tsx";
import { imageOf } from "./images.tsx";
import { MarkdownFile } from "./markdown-file.tsx";
import { nameOf, sizeText } from "./names.ts";
import { Source } from "./source.tsx";

type File = Output<"file_read">;

const MODES: Record<string, string> = { 100755: "Executable", 120000: "Symbolic link", 160000: "Submodule" };
const KEPT_MS = 600_000;

/** An address for the file's bytes. Neither type is one that a browser would run. */
function addressOf({ content, encoding }: File, type: "application/octet-stream" | "text/plain;charset=utf-8"): string {
  const bytes = encoding === "utf8" ? content : Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes], { type }));
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  return href;
}

function download(file: File): void {
  Object.assign(document.createElement("a"), {
    href: addressOf(file, "application/octet-stream"),
    download: nameOf(file.path),
  }).click();
}

function Content({ file, asSource }: { file: File; asSource: boolean }): ReactNode {
  const { path, encoding } = file;
  if (file.lfs) return <Empty title={`${lfsFileText(file.lfs)}.`}>Clone the repo with git-lfs to open it.</Empty>;
  const image = !asSource && imageOf(file);
  if (image) return <img className="file-image" src={image} alt={nameOf(path)} />;
  if (encoding === "base64") return <Empty title="This file is binary, or not UTF-8.">Download it to open it.</Empty>;
  if (asSource || !/\.(?:md|markdown)$/i.test(path)) return <Source file={file} />;
  return <MarkdownFile file={file} />;
}

export function FilePanel({
  item: { path, oid, size },
  commit,
}: {
  item: ItemOf<"tree_list">;
  commit?: string;
}): ReactNode {
  const { repo } = useRepo();
  // The cache key is the blob's id, so that a commit to other files does not reload this one while someone reads it.
  const read = useQuery({
    queryKey: ["file", repo, path, oid],
    queryFn: ({ signal }) => client.call("file_read", { repo, path, commit }, { signal }),
  });
  const [line, [view, setView]] = [linesIn(useFragment()), useParameter("view")];
  const file = read.data;
  const actions = file && (
    <>
      <span className="muted">{[MODES[file.mode], sizeText(file.lfs?.size ?? size)].filter(Boolean).join(" · ")}</span>
      {!line && /\.(?:md|markdown|svg)$/i.test(path) && (
        <button type="button" aria-pressed={!!view} onClick={() => setView(view ? undefined : "source")}>
          Source
        </button>
      )}
      {!file.lfs && file.encoding === "utf8" && (
        <>
          <button type="button" onClick={() => open(addressOf(file, "text/plain;charset=utf-8"))}>
            Raw
          </button>
          <CopyButton text={file.content} />
        </>
      )}
      {!file.lfs && (
        <button type="button" onClick={() => download(file)}>
          Download
        </button>
      )}
    </>
  );
  return (
    <Panel title={visible(nameOf(path))} actions={actions} flush>
      <Loaded read={read}>{(file) => <Content key={path} file={file} asSource={!!(line || view)} />}</Loaded>
    </Panel>
  );
}
