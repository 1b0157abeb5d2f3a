// Renders the views of the index's content: the list of files, and the text of one file.
import { fetchJson } from "./api.js";
import { createElement, formatCount, markRanges } from "./elements.js";
import { formatUrl } from "./route.js";

const PAGE_SIZE = 200; // The number of files or passages per page.

/** Loads one page of the file list. Returns a `status` message and the DOM `nodes` to show. */
export async function loadFileList(route, signal) {
  const start = route.start ?? 0;
  const query = new URLSearchParams({ start, count: PAGE_SIZE });
  if (route.directory) query.set("directory", route.directory);
  const { documents, document_count: total } = await fetchJson(`documents?${query}`, signal);
  const items = documents.map(({ name, url }) => {
    const link = createElement("a", { href: url ?? formatUrl({ file: name }), dir: "auto" }, name);
    return createElement("li", {}, link);
  });
  const shownRange = items.length < total ? `, of which these are ${start + 1} to ${start + items.length}` : "";
  const [previousLink, nextLink] = renderPageLinks(route, start, total, "files");
  return {
    status: `${formatCount(total, "file")}${shownRange}.`,
    nodes: [previousLink, createElement("ul", { className: "files", ariaLabel: "Files" }, ...items), nextLink],
  };
}

/** Loads one page of a file's passages. Returns a `status` message and the DOM `nodes` to show. */
export async function loadFileText(route, signal) {
  const start = route.start ?? Math.max(0, (route.position ?? 0) - PAGE_SIZE / 2);
  const request = { name: route.file, start, count: PAGE_SIZE };
  const { passages, passage_count: total } = await fetchJson("passages", signal, request);
  const resultsUrl = formatUrl({ question: route.question, directory: route.directory });
  const header = createElement(
    "header",
    {},
    createElement("h2", { dir: "auto" }, route.file),
    route.question && createElement("a", { href: resultsUrl }, "Back to the results"),
  );
  const [previousLink, nextLink] = renderPageLinks(route, start, total, "text");
  const text = renderPassages(passages, { position: route.position, matches: [] }, []);
  return {
    status: passages.length > 0 ? "This is the file's indexed text, without its formatting." : "There is no text here.",
    nodes: [createElement("article", {}, header, previousLink, ...text, nextLink)],
  };
}

/**
 * Returns the nodes for consecutive passages of a file, with their headings and page numbers.
 * The passage at `target.position` is highlighted. The headings in `omittedPath` are not shown at the start.
 */
export function renderPassages(passages, target, omittedPath) {
  const nodes = [];
  let previous = { heading_path: omittedPath, page: null };
  for (const passage of passages) {
    if (passage.page !== null && passage.page !== previous.page) {
      nodes.push(createElement("p", { className: "note" }, `Page ${passage.page}`));
    }
    const path = passage.heading_path;
    if (JSON.stringify(path) !== JSON.stringify(previous.heading_path)) {
      // `firstNewIndex` is -1 if the passage returns to an outer section. `slice(-1)` then repeats the outer heading.
      const firstNewIndex = path.findIndex((heading, index) => heading !== previous.heading_path[index]);
      nodes.push(...path.slice(firstNewIndex).map((heading) => createElement("h3", { dir: "auto" }, heading)));
    }
    const isTarget = passage.position === target.position;
    const properties = isTarget ? { className: "text target", tabIndex: -1 } : { className: "text" };
    const text = markRanges(passage.text, isTarget ? target.matches : []);
    nodes.push(createElement("p", { ...properties, dir: "auto" }, ...text));
    previous = passage;
  }
  return nodes;
}

function renderPageLinks(route, start, total, noun) {
  function renderLink(label, linkStart) {
    const href = formatUrl({ ...route, position: undefined, start: linkStart });
    return createElement("p", {}, createElement("a", { href }, `${label} ${noun}`));
  }
  return [
    start > 0 && renderLink("Previous", Math.max(0, start - PAGE_SIZE)),
    start + PAGE_SIZE < total && renderLink("Next", start + PAGE_SIZE),
  ];
}
