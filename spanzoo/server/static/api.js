// Requests to the server, and the error messages that the page shows for failed requests.
const TIMEOUT_SECONDS = 30;
const CHARACTERS_PER_EXTRA_SECOND = 20_000; // The timeout grows by 1 second per this many characters in a request.
const KEY_STORAGE_NAME = "spanzoo-api-key";
const API_KEY_PATTERN = /^[!-~]+$/;
export const MAX_TEXT_LENGTH = 10 * 2 ** 20;
export const TEXT_TOO_LONG_MESSAGE = "The text is too long for the server. Paste a part of it.";

/** A failure whose `message` is meant for the user. */
export class PageError extends Error {
  constructor(message, { canRetry = false } = {}) {
    super(message);
    this.canRetry = canRetry;
  }
}

export class ApiKeyError extends PageError {}

let apiKey = null;
try {
  apiKey = localStorage.getItem(KEY_STORAGE_NAME);
} catch {
  // The browser blocks `localStorage`, so there is no stored key.
}

export function hasApiKey() {
  return apiKey !== null;
}

/** Stores `key`. If `key` is null, deletes the stored key. */
export function setApiKey(key) {
  apiKey = key;
  try {
    if (key === null) localStorage.removeItem(KEY_STORAGE_NAME);
    else localStorage.setItem(KEY_STORAGE_NAME, key);
  } catch {
    // The browser blocks storage, so the key lasts until the page is closed.
  }
}

function makeError(status) {
  switch (status) {
    case 401:
      return new ApiKeyError(hasApiKey() ? "That key is not correct." : "");
    case 404:
      return new PageError("That file or directory is not in the index. It may have been moved or removed.");
    case 413:
      return new PageError(TEXT_TOO_LONG_MESSAGE);
    case 422:
      return new PageError("The question must have from 1 to 500 words.");
    case 429:
      return new PageError("The server is busy.", { canRetry: true });
    case 503:
      return new PageError("The server is restarting, or cannot read its index.", { canRetry: true });
    default:
      return new PageError(`The server failed with error ${status}.`, { canRetry: true });
  }
}

/**
 * Sends a GET request, or a POST request if `body` is given.
 * Returns the response's `status` and its parsed `json`, which is null if the response is not JSON.
 */
async function sendRequest(path, signal, body) {
  const headers = {};
  // A key that doesn't match `API_KEY_PATTERN` is not sent, because `fetch` may throw for its characters.
  // Such a key is never valid, so the server's 401 response is correct.
  if (hasApiKey() && API_KEY_PATTERN.test(apiKey)) headers.Authorization = `Bearer ${apiKey}`;
  const options = { headers };
  if (body) {
    headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  }
  const timeoutSeconds = TIMEOUT_SECONDS + Math.floor((options.body?.length ?? 0) / CHARACTERS_PER_EXTRA_SECOND);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * timeoutSeconds);
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.any([signal, timeout.signal]) });
    const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    return { status: response.status, json: isJson ? await response.json() : null };
  } catch {
    const cause = timeout.signal.aborted ? `did not respond within ${timeoutSeconds} seconds` : "cannot be reached";
    throw new PageError(`The server ${cause}.`, { canRetry: true });
  } finally {
    clearTimeout(timer);
    signal.throwIfAborted();
  }
}

export async function fetchJson(path, signal, body) {
  const { status, json } = await sendRequest(path, signal, body);
  if (status !== 200 || json === null) throw makeError(status);
  return json;
}

/** Returns the health status. An unreadable index is not an error, because a pasted text can still be queried. */
export async function fetchHealth(signal) {
  const { status, json } = await sendRequest("health", signal);
  if (json?.index === undefined) throw makeError(status);
  return json;
}
