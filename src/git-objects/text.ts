const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Decodes a blob, keeping any byte order mark. Returns undefined if it is not valid UTF-8. */
export function utf8Text(bytes: Uint8Array): string | undefined {
  try {
    return utf8.decode(bytes);
  } catch {
    return undefined;
  }
}
