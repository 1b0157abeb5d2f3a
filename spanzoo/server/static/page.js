// Connects the forms to the browser's history. Every action changes the route, and `showRoute` then renders it.
import { ApiKeyError, MAX_TEXT_LENGTH, PageError, TEXT_TOO_LONG_MESSAGE } from "./api.js";
import { fetchHealth, fetchJson, hasApiKey, setApiKey } from "./api.js";
import { loadFileList, loadFileText } from "./documents.js";
import { formatCount } from "./elements.js";
import { loadResults } from "./results.js";
import { formatUrl, getCurrentRoute, loadDraft, pushRoute, saveDraft } from "./route.js";

const MAX_DIRECTORY_OPTIONS = 300;

const searchForm = document.querySelector("#search-form");
const questionInput = document.querySelector("#question");
const textInput = document.querySelector("#text");
const directorySelect = document.querySelector("#directory");
const keyForm = document.querySelector("#key-form");
const keyInput = document.querySelector("#api-key");
const statusElement = document.querySelector("#status");
const errorElement = document.querySelector("#error");
const retryButton = document.querySelector("#retry");
const forgetKeyButton = document.querySelector("#forget-key");
const contentElement = document.querySelector("#content");

// The cached responses of /health and /documents. While a value is null, each route change retries its request.
let health = null;
let indexSummary = null;
let currentRequests = new AbortController();

/** Returns the current route. On a server without an index, the route's `source` is always "text". */
function getRoute() {
  const route = getCurrentRoute();
  return health?.index === false && route.source === "index" ? { source: "text", question: "" } : route;
}

async function showRoute() {
  clearView();
  const { signal } = currentRequests;
  statusElement.textContent = getRoute().question && !getRoute().file ? "Searching…" : "Loading…";
  try {
    health ??= await fetchHealth(signal);
    const route = getRoute();
    updateControls(route);
    if (route.source === "index") indexSummary ??= await fetchJson("documents?count=0", signal);
    updateControls(route);
    const { status, nodes } = await loadView(route, signal);
    statusElement.textContent = status;
    contentElement.replaceChildren(...nodes.filter(Boolean));
    restoreFocus();
  } catch (error) {
    if (!signal.aborted) showError(error);
  }
}

function loadView(route, signal) {
  if (route.file) return loadFileText(route, signal);
  if (route.isFileList) return loadFileList(route, signal);
  if (route.question) return loadResults(route, health.can_abstain, signal);
  return { status: "", nodes: [] };
}

/** Clears the view and aborts the pending requests, so that a late response cannot replace a newer view. */
function clearView() {
  currentRequests.abort();
  currentRequests = new AbortController();
  contentElement.replaceChildren();
  errorElement.hidden = true;
  keyForm.hidden = true;
  searchForm.hidden = false;
  forgetKeyButton.hidden = !hasApiKey();
  const route = getRoute();
  document.title = [route.file || (route.source === "index" && route.question), "spanzoo"].filter(Boolean).join(" · ");
  updateControls(route);
}

function showError(error) {
  statusElement.textContent = "";
  errorElement.hidden = !error.message;
  errorElement.querySelector("p").textContent = error.message;
  retryButton.hidden = !error.canRetry;
  if (error instanceof ApiKeyError) {
    setApiKey(null);
    forgetKeyButton.hidden = true;
    searchForm.hidden = true;
    keyForm.hidden = false;
    keyInput.focus();
  }
}

/** Focuses a file's highlighted passage or, after a Back navigation, the link that the user had followed. */
function restoreFocus() {
  const { linkIndex, ...state } = history.state ?? {};
  history.replaceState(state, "");
  const passage = contentElement.querySelector(".target");
  const element = passage ?? contentElement.querySelectorAll("a")[linkIndex];
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: passage ? "start" : "center" });
}

function updateControls(route) {
  searchForm.source.value = route.source;
  document.querySelector("#sources").hidden = !health?.index;
  document.querySelector("#text-field").hidden = route.source !== "text";
  document.querySelector("#scope").hidden = route.source !== "index" || !indexSummary;
  if (route.source !== "index" || !indexSummary) return;

  const { document_count: total, directories } = indexSummary;
  const link = document.querySelector("#file-list-link");
  link.href = formatUrl({ directory: route.directory, isFileList: true });
  const selected = directories.find(({ name }) => name === route.directory);
  const location = selected?.name ?? directories.findLast(({ document_count }) => document_count === total)?.name;
  link.textContent = `${formatCount(selected?.document_count ?? total, "file")} in ${location ?? "the index"}`;

  const largest = directories
    .filter(({ document_count }) => document_count < total)
    .sort((first, second) => second.document_count - first.document_count)
    .slice(0, MAX_DIRECTORY_OPTIONS);
  const shown = directories.filter((directory) => directory === selected || largest.includes(directory));
  const options = shown.map(({ name }) => new Option(name, name, false, name === route.directory));
  directorySelect.replaceChildren(new Option("All directories", ""), ...options);
  directorySelect.hidden = options.length === 0;
}

function navigateTo(route) {
  pushRoute(route);
  showRoute();
}

/** Restores the inputs from the current history entry after a navigation, and renders the entry's route. */
function restoreRoute() {
  const route = getRoute();
  questionInput.value = route.question;
  if (route.text !== undefined) {
    textInput.value = route.text;
    saveDraft(route.text);
  }
  showRoute();
}

function rejectInput(input, message) {
  clearView();
  showError(new PageError(message));
  input.focus();
}

function submitQuestion() {
  const question = questionInput.value.trim();
  const { source } = getRoute();
  const text = textInput.value;
  if (source === "text" && !text.trim()) rejectInput(textInput, "Paste a text to search in.");
  else if (source === "text" && text.length > MAX_TEXT_LENGTH) rejectInput(textInput, TEXT_TOO_LONG_MESSAGE);
  else if (!question) rejectInput(questionInput, "Type a question.");
  else if (source === "text") navigateTo({ source, question, text });
  else navigateTo({ source, question, directory: indexSummary ? directorySelect.value : getRoute().directory });
}

searchForm.addEventListener("submit", (event) => {
  event.preventDefault();
  submitQuestion();
});

document.querySelector("#sources").addEventListener("change", () => {
  navigateTo({ source: searchForm.source.value, question: "" });
});

directorySelect.addEventListener("change", () => {
  const { isFileList } = getRoute();
  const question = isFileList ? "" : questionInput.value.trim();
  navigateTo({ source: "index", question, directory: directorySelect.value, isFileList });
});

textInput.addEventListener("input", () => saveDraft(textInput.value));

keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  setApiKey(keyInput.value.trim());
  keyForm.reset();
  showRoute();
  questionInput.focus();
});

forgetKeyButton.addEventListener("click", () => {
  setApiKey(null);
  location.reload();
});

retryButton.addEventListener("click", () => {
  showRoute();
  questionInput.focus();
});

// Links to other views of this page are followed without a reload.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const linkIndex = Array.from(contentElement.querySelectorAll("a")).indexOf(link);
  history.replaceState({ ...history.state, linkIndex }, "");
  if (link.origin !== location.origin || link.pathname !== location.pathname) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  restoreRoute();
});

addEventListener("popstate", restoreRoute);

history.scrollRestoration = "manual";
questionInput.value = getRoute().question;
textInput.value = loadDraft() ?? getRoute().text ?? "";
showRoute();
