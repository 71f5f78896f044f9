import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { forbidden, malformed, quote } from "../protocol/refusal.ts";
import { decodeText } from "../text-files/decode.ts";

const MOST_LINKS = 40;

/** Resolves every symbolic link in a path, even if the file does not exist yet. */
function destination(path: string, links = 0): string {
  if (fs.existsSync(path)) return fs.realpathSync.native(path);
  const folder = destination(dirname(path), links);
  const here = join(folder, basename(path));
  if (!fs.existsSync(folder) || !fs.statSync(folder).isDirectory()) return here;
  if (!fs.lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return here;
  if (links >= MOST_LINKS) throw malformed("link_loop", `${quote(path)} is a loop of links.`, "Remove the link.");
  return destination(resolve(folder, fs.readlinkSync(here)), links + 1);
}

/** Text pasted from a web page has no-break spaces, which YAML does not treat as white space. */
export function plainSpaces(text: string): string {
  return text.replaceAll("\u00a0", " ");
}

/** A checkout's working tree. No path given to it reaches outside, or into `.git`. */
export class Tree {
  readonly root: string;

  constructor(root: string) {
    this.root = fs.realpathSync.native(root);
  }

  /** Returns the reason why zz may not use a path, or undefined if it may. */
  problem(path: string): string | undefined {
    if (isAbsolute(path)) return "must be relative to the top of the checkout";
    const parts = relative(this.root, destination(resolve(this.root, path))).split(sep);
    if (parts[0] === "..") return "leads outside the checkout";
    return parts.some((part) => part.toLowerCase() === ".git") ? "leads into .git" : undefined;
  }

  real(path: string): string {
    const problem = this.problem(path);
    if (problem) throw forbidden("outside_checkout", `${quote(path)} ${problem}.`, "Use a path within the checkout.");
    return destination(resolve(this.root, path));
  }

  has(path: string): boolean {
    return fs.existsSync(this.real(path));
  }

  isFile(path: string): boolean {
    return this.has(path) && fs.statSync(this.real(path)).isFile();
  }

  /** The names in a folder, in order. */
  list(folder: string): string[] {
    return this.has(folder) && !this.isFile(folder) ? fs.readdirSync(this.real(folder)).sort() : [];
  }

  bytes(path: string): Buffer | undefined {
    if (!this.has(path)) return undefined;
    if (!this.isFile(path)) throw malformed("not_a_file", `${quote(path)} is not a file.`, "Name a file.");
    return fs.readFileSync(this.real(path));
  }

  /** Returns a file's text with LF line endings. Use `Lines` to edit a file, as this does not preserve its bytes. */
  text(path: string): string | undefined {
    const bytes = this.bytes(path);
    return bytes && decodeText(bytes).replace(/\r\n?/g, "\n");
  }

  /**
   * Replaces a file atomically, following any link and keeping its mode. Returns false if the content was already the
   * same.
   */
  write(path: string, content: Buffer | string): boolean {
    if (this.bytes(path)?.equals(Buffer.from(content))) return false;
    const real = this.real(path);
    const mode = fs.statSync(real, { throwIfNoEntry: false })?.mode;
    const draft = join(dirname(real), `.zz-${randomUUID()}.tmp`);
    fs.mkdirSync(dirname(real), { recursive: true });
    try {
      fs.writeFileSync(draft, content, { flag: "wx", mode, flush: true });
      if (mode !== undefined) fs.chmodSync(draft, mode);
      fs.renameSync(draft, real);
    } finally {
      fs.rmSync(draft, { force: true });
    }
    return true;
  }
}
