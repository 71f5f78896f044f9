import { expect } from "vitest";
import { largeFile, TRACK_BIN } from "../support/lfs.ts";
import { createWorld, REPO } from "../support/world.ts";
import { openPage, shown, test } from "./browser.ts";

test("a pointer is shown as an LFS file with its size, in a diff and among the code", async () => {
  const world = await createWorld({ files: { ...TRACK_BIN, "logo.bin": largeFile("old").pointer } });
  const { id } = await world.ada.submit({ "logo.bin": largeFile("new", 12_000).bytes });
  const page = await openPage(world, world.ada, { path: `/${REPO}/changes/${id}` });
  await shown(page.getByText("An LFS file of 12,000 bytes, which had 3,000 bytes."));
  await page.goto(`${world.url}/${REPO}/code?path=logo.bin`);
  await shown(page.getByText("An LFS file of 3,000 bytes."));
  expect(await page.getByRole("button", { name: "Download" }).count()).toBe(0);
});
