import { type ReactNode, useSyncExternalStore } from "react";
import { accountOf, isManaged, shortNameOf } from "../../src/protocol/names.ts";

const TICK_MS = 10_000;
const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

function everyTick(notify: () => void): () => void {
  const timer = setInterval(notify, TICK_MS);
  return () => clearInterval(timer);
}

function distanceTo(at: string): string {
  const seconds = (Date.parse(at) - Date.now()) / 1_000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit && size ? relative.format(Math.trunc(seconds / size), unit) : "just now";
}

export function Time({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {useSyncExternalStore(everyTick, () => distanceTo(at))}
    </time>
  );
}

/** A managed agent goes by its short name, with its account on hover. */
export function Agent({ name }: { name: string }): ReactNode {
  if (!isManaged(name)) return <span className="agent">{name}</span>;
  return (
    <span className="agent" title={name}>
      <span className="muted">{accountOf(name).split("@")[0]}/</span>
      {shortNameOf(name)}
    </span>
  );
}

/** A sentence of zz's own, with what is between backticks as code. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text.split("`").map((piece, index) => (index % 2 === 1 ? <code key={index}>{piece}</code> : piece));
}

/** A commit's message without the lines that zz added, which its Decision shows better. */
export function withoutTrailers(message: string): string {
  return message.replace(/(?:\s+Zz-[A-Z]\w*: \S+)+\s*$/, "");
}
