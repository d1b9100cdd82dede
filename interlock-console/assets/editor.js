// The policy editor: its unsaved drafts, and its line numbers.

/**
 * Unsaved policies by file, each with the version that it began from. They outlive a change of screen.
 * @type {Map<string, { text: string, version: string }>}
 */
const drafts = new Map();

/** @returns {{ area: HTMLTextAreaElement, gutter: Element, file: string, version: HTMLInputElement } | undefined} */
function parts() {
  const form = document.querySelector("#editor");
  const area = form?.querySelector("textarea");
  const gutter = form?.querySelector("#gutter");
  const [file, version] = form?.querySelectorAll("input") ?? [];
  return area && gutter && file && version ? { area, gutter, file: file.value, version } : undefined;
}

/** Notes the draft, and numbers its lines. */
export function keepDraft() {
  const editor = parts();
  if (!editor) return;
  const { area, gutter, file, version } = editor;
  if (area.value === area.defaultValue) drafts.delete(file);
  else drafts.set(file, { text: area.value, version: version.value });
  gutter.textContent = area.value.split("\n").map((_, at) => at + 1).join("\n");
  gutter.scrollTop = area.scrollTop;
}

/** Puts the draft into an editor that has just been shown. */
export function restoreDraft() {
  const editor = parts();
  if (!editor) return;
  const { area, gutter, file, version } = editor;
  const draft = drafts.get(file);
  if (draft) [area.value, version.value] = [draft.text, draft.version];
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  keepDraft();
}

/**
 * @param {string} text What was saved.
 * @param {string} version The file's version now.
 */
export function markSaved(text, version) {
  const editor = parts();
  if (!editor) return;
  editor.version.value = version;
  editor.area.defaultValue = text;
  keepDraft();
}

/** @param {number} line */
export function selectLine(line) {
  const area = parts()?.area;
  if (!area) return;
  const lines = area.value.split("\n");
  const start = lines.slice(0, Math.max(0, line - 1)).reduce((sum, text) => sum + text.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  area.scrollTop = (line - 5) * parseFloat(getComputedStyle(area).lineHeight);
}

addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});
