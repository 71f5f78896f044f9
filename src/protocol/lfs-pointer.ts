/** The content of one Git LFS file, named by its SHA-256 hash. */
export interface LfsObject {
  oid: string;
  size: number;
}

/** Git LFS never treats a file of this size or more as a pointer. */
export const POINTER_BYTES = 1024;

const VERSION = "https://git-lfs.github.com/spec/v1";
const KNOWN_VERSIONS = [VERSION, "https://hawser.github.com/spec/v1", "http://git-media.io/v/2"];
const EXTENSION_LINE = /^ext-\d-\w\S* sha256:[0-9a-f]{64}$/;
const FIELDS = /^version (\S+)\noid sha256:([0-9a-f]{64})\nsize \+?(\d+)$/;

/** The object that this text points to, if it is a pointer. Like git-lfs, it allows blank lines and CRLF. */
export function parsePointerText(text: string): LfsObject | undefined {
  if (text.length >= POINTER_BYTES) return undefined;
  const lines = text.trim().split(/\r?\n/);
  const fields = lines.filter((line) => line !== "" && !EXTENSION_LINE.test(line)).join("\n");
  const [, version = "", oid = "", digits] = FIELDS.exec(fields) ?? [];
  const size = Number(digits);
  return KNOWN_VERSIONS.includes(version) && Number.isSafeInteger(size) ? { oid, size } : undefined;
}

/** The file that git stores in place of the object. */
export function formatPointer({ oid, size }: LfsObject): string {
  return `version ${VERSION}\noid sha256:${oid}\nsize ${size}\n`;
}

export const LFS_MEDIA_TYPE = "application/vnd.git-lfs+json";
