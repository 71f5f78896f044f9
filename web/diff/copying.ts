const CODE = ".code-text";

function isOnTheRight(code: Element): boolean {
  return !!code.closest(".diff-cell")?.previousElementSibling;
}

function selectedIn(code: Element, selected: Range): string {
  const part = new Range();
  part.selectNodeContents(code);
  if (code.contains(selected.startContainer)) part.setStart(selected.startContainer, selected.startOffset);
  if (code.contains(selected.endContainer)) part.setEnd(selected.endContainer, selected.endOffset);
  const contents = part.cloneContents();
  // A mark stands for an invisible character, or for nothing that is in the file.
  for (const mark of contents.querySelectorAll<HTMLElement>("[data-text]"))
    mark.replaceWith(mark.dataset.text as string);
  return contents.textContent;
}

/**
 * The code that is selected within `holder`, exactly as the file has it. A browser's own copy would drop empty lines, and mix
 * the two sides of a split diff. Undefined if the selection is not all within `holder`, or has no code.
 */
export function selectedCode(holder: Element): string | undefined {
  const selection = getSelection();
  if (!selection || selection.isCollapsed) return undefined;
  // Firefox splits a selection around each line number.
  const [first, last] = [selection.getRangeAt(0), selection.getRangeAt(selection.rangeCount - 1)];
  const selected = first.cloneRange();
  selected.setEnd(last.endContainer, last.endOffset);
  if (!holder.contains(selected.commonAncestorContainer)) return undefined;
  const touched = [...holder.querySelectorAll(CODE)].filter((code) => selected.intersectsNode(code));
  if (!touched[0]) return undefined;
  const side = isOnTheRight(touched[0]);
  return touched
    .filter((code) => isOnTheRight(code) === side)
    .map((code) => selectedIn(code, selected))
    .join("\n");
}
