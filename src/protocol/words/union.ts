import { quote } from "../refusal.ts";
import { counted } from "../text.ts";
/** The line of the root's `.gitattributes` that makes git keep both sides' lines in one file. */
export function unionLine(path: string): string {
  const pattern = `/${path.replace(/[*?[\\]/g, "\\$&")}`;
  // Git reads a quoted pattern as a C string.
  const escaped = (text: string): string =>
    /["\\]/.test(text) ? `\\${text}` : `\\${text.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const quoted = `"${pattern.replace(/["\\]|[^ -~\u0080-\uffff]/g, escaped)}"`;
  return `${/[^!#-~\u0080-\uffff]/.test(pattern) ? quoted : pattern} merge=union`;
}

export function unionHintText({ path, conflicts }: { path: string; conflicts: number }): string {
  return `${quote(path)} has conflicted ${counted(conflicts, "time")} with both sides only adding lines. If their order doesn't matter, end that with this line in .gitattributes: ${unionLine(path)}`;
}
