// Builds DOM nodes. Strings only become text nodes or property values, so they are never parsed as HTML.
const EXCERPT_LENGTH = 400; // All lengths and offsets in this module are in code points.
const EXCERPT_LEAD_LENGTH = 80;
const MAX_WORD_LENGTH = 30;

/** Returns an element with the given `properties`. Falsy `children` are skipped. */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Returns the nodes for `text` from `start` to `end`, with a `mark` element for each of the sorted `ranges`. */
export function markRanges(text, ranges, start = 0, end = Infinity) {
  const codePoints = Array.from(text); // JavaScript strings are indexed by UTF-16 code units.
  const sliceText = (from, to) => codePoints.slice(from, to).join("");
  const nodes = start > 0 ? ["…"] : [];
  let offset = start;
  for (const [rangeStart, rangeEnd] of ranges) {
    if (rangeStart < start || rangeEnd > end) continue;
    nodes.push(sliceText(offset, rangeStart), createElement("mark", {}, sliceText(rangeStart, rangeEnd)));
    offset = rangeEnd;
  }
  nodes.push(sliceText(offset, end), end < codePoints.length ? "…" : "");
  return nodes;
}

/** Like `markRanges`, but shortens a long text to the part that has the most distinct marked words. */
export function markExcerpt(text, ranges) {
  const codePoints = Array.from(text);
  const words = ranges.map((range) => codePoints.slice(...range).join("").toLowerCase());
  let best = { start: 0, end: EXCERPT_LENGTH, wordCount: 0 };
  for (const [rangeStart, rangeEnd] of [[0, 0], ...ranges]) {
    const start = Math.max(0, Math.min(rangeStart - EXCERPT_LEAD_LENGTH, codePoints.length - EXCERPT_LENGTH));
    const end = Math.max(start + EXCERPT_LENGTH, rangeEnd);
    const wordCount = new Set(words.filter((_, index) => ranges[index][0] >= start && ranges[index][1] <= end)).size;
    if (wordCount > best.wordCount) best = { start, end, wordCount };
  }
  const nodes = markRanges(text, ranges, ...expandToWords(codePoints, best.start, best.end));
  return nodes.map((node) => (typeof node === "string" ? node.replace(/\n{2,}/g, "\n") : node));
}

/** Returns `start` and `end`, each moved outward to the nearest space. */
export function expandToWords(codePoints, start, end) {
  const minStart = Math.max(0, start - MAX_WORD_LENGTH);
  const maxEnd = Math.min(codePoints.length, end + MAX_WORD_LENGTH);
  start = Math.max(0, start);
  while (start > minStart && /\S/.test(codePoints[start - 1])) start--;
  while (end < maxEnd && /\S/.test(codePoints[end])) end++;
  return [start, end];
}

/**
 * Returns the nodes for `parts`, joined with `separator`.
 * Each part is wrapped in a `bdi` element, so that right-to-left text can't reorder the parts.
 */
export function joinParts(parts, separator) {
  return parts.filter(Boolean).flatMap((part, index) => [index > 0 ? separator : "", createElement("bdi", {}, part)]);
}
