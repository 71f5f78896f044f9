import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Output } from "../../src/client/index.ts";
import { client } from "../data/client.ts";
import { useRepo } from "../data/repo.ts";
import type { ImageMention } from "../ui/markdown-images.ts";

const IMAGE_TYPES = new Map(
  Object.entries({
    png: "png",
    jpg: "jpeg",
    jpeg: "jpeg",
    gif: "gif",
    webp: "webp",
    avif: "avif",
    ico: "x-icon",
    svg: "svg+xml",
  }),
);

/** Returns a data URL. Use it only in an `img`, where an SVG can't run scripts or load anything. */
export function imageOf({ path, mode, content, encoding, lfs }: Output<"file_read">): string | undefined {
  const type = mode.startsWith("100") && !lfs && IMAGE_TYPES.get(path.replace(/^.*\./s, "").toLowerCase());
  if (!type) return undefined;
  return `data:image/${type}${encoding === "base64" ? `;base64,${content}` : `,${encodeURIComponent(content)}`}`;
}

/** An image that the repo holds, or nothing if it has none at that path. */
export function RepoImage({
  path,
  commit,
  alt,
  ...size
}: { path: string; commit: string } & Omit<ImageMention, "href">): ReactNode {
  const { repo } = useRepo();
  const { data } = useQuery({
    queryKey: ["fixed", "image", repo, commit, path],
    staleTime: Infinity,
    queryFn: async ({ signal }) => imageOf(await client.call("file_read", { repo, path, commit }, { signal })) ?? null,
  });
  return data && <img src={data} alt={alt} {...size} />;
}
