const GUIDANCE = {
  Name: "What the others should call this seat.",
  Role: "What it is answerable for, and what it leaves to others.",
  Objective: "What is true once its work is done.",
  Behavior: "How it acts on the board and in the code.",
  Consideration: "The risks and trade-offs that it keeps in mind.",
  "Work Method": "Its steps, and how it verifies its work.",
  Principles: "What it will not give up under pressure.",
};

export const ROLE_SECTIONS: readonly string[] = Object.keys(GUIDANCE);

export interface SectionGap {
  section: string;
  /** The line number of its heading, from 1. Absent if the section is missing. */
  line?: number;
}

/** A role document with every section still to write. */
export function roleOutline({ letter, concern }: { letter: string; concern: string }): string {
  const name = JSON.stringify(concern);
  const front = `---\nname: ${name}\ntype: ROLE\nletter: ${letter}\nconcern: ${name}\nsummary: ""\n---\n`;
  return [front, ...Object.entries(GUIDANCE).map(([section, help]) => `## ${section}\n\n<!-- ${help} -->\n`)].join(
    "\n",
  );
}

function sectionNamed(heading: string): string | undefined {
  const words = heading.replace(/[^a-z]/gi, "").toLowerCase();
  return ROLE_SECTIONS.find((section) => section.replace(" ", "").toLowerCase() === words.replace("iour", "ior"));
}

/** The lines, with front matter and comments blanked, and an underlined heading in its `#` form. */
function visibleLines(text: string): string[] {
  const blank = (hidden: string): string => hidden.replace(/[^\n]/g, "");
  return text
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/^\s*---[ \t]*\n(?:[^\n]*\n)*?---[ \t]*(?=\n|$)/, blank)
    .replace(/<!--[\s\S]*?(?:-->|$)/g, blank)
    .replace(
      /^(\w[^\n]*)\n(?:(=)=+|--+)[ \t]*$/gm,
      (_, title: string, top?: string) => `${top ? "#" : "##"} ${title}\n`,
    )
    .split("\n");
}

/** The sections that are missing or empty. */
export function roleGaps(text: string): SectionGap[] {
  const headings = new Map<string, number>();
  const filled = new Set<string>();
  let current: { section: string; level: number } | undefined;
  let fence: string | undefined;
  for (const [index, line] of visibleLines(text).entries()) {
    const marks = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (marks) fence = fence === undefined ? marks : marks.startsWith(fence) ? undefined : fence;
    const [, hashes, title = ""] = (fence === undefined && /^\s*(#{1,6})\s(.*)/.exec(line)) || [];
    if (!hashes) {
      if (current && !marks && /[\p{L}\p{N}]/u.test(line)) filled.add(current.section);
      continue;
    }
    const section = sectionNamed(title);
    if (section) headings.set(section, index + 1);
    if (section) current = { section, level: hashes.length };
    else if (current && hashes.length <= current.level) current = undefined;
  }
  return ROLE_SECTIONS.filter((section) => !filled.has(section)).map((section) => ({
    section,
    line: headings.get(section),
  }));
}
