// Reads and writes routes. A route is the view state of one history entry, and is stored in the URL.
// A pasted text and its question are stored in `history.state` instead. A route has these fields:
//
//   source      "index" or "text"
//   question    The submitted question
//   directory   The directory that limits the search or the file list
//   file        The name of the file to show
//   position    The passage to highlight in that file
//   isFileList  Whether to list the indexed files
//   start       The first passage or file to show
//   text        The submitted text
const DRAFT_STORAGE_NAME = "spanzoo-text";

// A file name may contain lone surrogates, which a URL cannot encode. JSON's escapes preserve them.
function escapeName(name) {
  return JSON.stringify(name).slice(1, -1);
}

function unescapeName(value) {
  try {
    return JSON.parse(`"${value ?? ""}"`);
  } catch {
    return value;
  }
}

function parseIndex(value) {
  return /^\d{1,9}$/.test(value) ? Number(value) : undefined;
}

export function getCurrentRoute() {
  const parameters = new URLSearchParams(location.search);
  if (parameters.get("source") === "text") {
    return { source: "text", question: history.state?.question ?? "", text: history.state?.text };
  }
  return {
    source: "index",
    question: parameters.get("q") ?? "",
    directory: unescapeName(parameters.get("directory")),
    file: unescapeName(parameters.get("file")),
    position: parseIndex(parameters.get("passage")),
    isFileList: parameters.get("view") === "files",
    start: parseIndex(parameters.get("start")),
  };
}

export function formatUrl(route) {
  if (route.source === "text") return "./?source=text";
  const values = {
    q: route.question,
    directory: escapeName(route.directory ?? ""),
    file: escapeName(route.file ?? ""),
    passage: route.position,
    view: route.isFileList ? "files" : "",
    start: route.start,
  };
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== "")).toString();
  return query ? `./?${query}` : "./";
}

/** Adds a history entry for `route`, unless it is already the current route. */
export function pushRoute(route) {
  const current = getCurrentRoute();
  const url = formatUrl(route);
  const state = route.source === "text" ? { question: route.question, text: route.text } : null;
  const isCurrent = url === formatUrl(current) && route.question === current.question && route.text === current.text;
  if (isCurrent) history.replaceState(state, "", url);
  else history.pushState(state, "", url);
}

/** Saves the text field's content, even if it is not submitted, so that reloading the tab restores the content. */
export function saveDraft(text) {
  try {
    sessionStorage.removeItem(DRAFT_STORAGE_NAME);
    sessionStorage.setItem(DRAFT_STORAGE_NAME, text);
  } catch {
    // The storage is blocked or full. A submitted text is still in its history entry.
  }
}

export function loadDraft() {
  try {
    return sessionStorage.getItem(DRAFT_STORAGE_NAME);
  } catch {
    return null;
  }
}
