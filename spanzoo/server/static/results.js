// Renders a question's results: the ranked passages, and a short answer if the answer's score is high enough.
import { fetchJson } from "./api.js";
import { createElement, expandToWords, formatCount, joinParts, markExcerpt, markRanges } from "./elements.js";
import { renderPassages } from "./documents.js";
import { formatUrl } from "./route.js";

const MIN_SHORT_ANSWER_SCORE = 0.7; // docs/serving.md has the measurements behind this value.
const MAX_SENTENCE_COUNT = 10; // The maximum number of results for a pasted text.
const PRECEDING_COUNT = 1; // The number of passages shown before an expanded result.
const FOLLOWING_COUNT = 2; // The number of passages shown after an expanded result.
// The maximum offset of an expanded result from the top of the window, as a fraction of the window's height.
// If the offset is larger, the page scrolls to the result.
const MAX_TARGET_OFFSET = 0.8;
const CONTEXT_LENGTH = 600; // The number of code points shown on each side of an expanded sentence of a pasted text.

/** Loads the results for `route.question`. Returns a `status` message and the DOM `nodes` to show. */
export async function loadResults(route, canAbstain, signal) {
  const isPasted = route.source === "text";
  const request = isPasted
    ? { question: route.question, context: route.text, top_k: MAX_SENTENCE_COUNT }
    : { question: route.question, directory: route.directory || null };
  const response = await fetchJson("answer", signal, { ...request, allow_no_answer: canAbstain });
  let { passages } = response;
  if (isPasted && canAbstain && passages.length === 0) {
    // The passages of a pasted text are the sentences of its answers, so a no-answer response has no passages.
    ({ passages } = await fetchJson("answer", signal, request));
  }
  const answer = response.answers.find(({ score }) => score >= MIN_SHORT_ANSWER_SCORE);
  if (isPasted) passages = passages.filter(({ matches, score }) => matches.length > 0 || score === answer?.score);
  if (passages.length === 0) {
    const hint = route.directory ? "Try other words, or search all directories." : "Try other words.";
    return { status: `Nothing matches. ${hint}`, nodes: [] };
  }

  const renderPassage = isPasted ? renderSentence : renderHit;
  const items = passages.map((passage) => renderPassage(passage, route, signal));
  const count = formatCount(passages.length, "passage");
  return {
    status: answer ? `A short answer, and ${count}.` : `${count}. There is no confident short answer.`,
    nodes: [
      answer && renderAnswer(answer, passages, route),
      createElement("ol", { className: "passages", ariaLabel: "Passages" }, ...items),
    ],
  };
}

function renderAnswer(answer, passages, route) {
  const [sentenceStart, sentenceEnd] = answer.sentence;
  const sentence = Array.from(answer.passage ?? route.text).slice(sentenceStart, sentenceEnd).join("");
  const range = [answer.start - sentenceStart, answer.end - sentenceStart];
  const section = createElement(
    "section",
    { className: "answer", ariaLabel: "Short answer" },
    createElement("p", { className: "note" }, `Short answer · score ${answer.score.toFixed(2)}`),
    createElement("h2", { dir: "auto" }, answer.text),
    createElement("blockquote", { dir: "auto" }, ...markExcerpt(sentence, [range])),
  );
  if (route.source === "index") {
    const { position } = passages.find(({ name, text }) => name === answer.name && text === answer.passage);
    const label = describeLocation(answer, answer.heading_path);
    const link = createElement("a", { href: formatSourceUrl({ ...answer, position }, route) }, ...label);
    section.append(createElement("p", { className: "source" }, link));
  }
  return section;
}

function describeLocation({ name, page }, headings) {
  return joinParts([name, page && `page ${page}`, headings.join(" › ")], " · ");
}

function formatSourceUrl({ url, name, position }, { question, directory }) {
  return url ?? formatUrl({ question, directory, file: name, position });
}

function renderHit(hit, route, signal) {
  const title = hit.heading_path.at(-1) ?? hit.name.split("/").at(-1);
  async function loadContext() {
    const start = Math.max(0, hit.position - PRECEDING_COUNT);
    const count = hit.position - start + 1 + FOLLOWING_COUNT;
    const { passages } = await fetchJson("passages", signal, { name: hit.name, start, count });
    // An update of the index may have moved the passage since the search.
    const isUnchanged = passages.some(({ position, text }) => position === hit.position && text === hit.text);
    return renderPassages(isUnchanged ? passages : [hit], hit, passages[0]?.heading_path.slice(0, -1) ?? []);
  }
  return createElement(
    "li",
    {},
    createElement("h2", { dir: "auto" }, createElement("a", { href: formatSourceUrl(hit, route) }, title)),
    createElement("p", { className: "source" }, ...describeLocation(hit, hit.heading_path.slice(0, -1))),
    ...renderExpandableText(hit, loadContext),
  );
}

function renderSentence(sentence, route) {
  function loadContext() {
    const codePoints = Array.from(route.text);
    const end = sentence.start + Array.from(sentence.text).length;
    const bounds = expandToWords(codePoints, sentence.start - CONTEXT_LENGTH, end + CONTEXT_LENGTH);
    const ranges = sentence.matches.map((range) => range.map((offset) => sentence.start + offset));
    return [createElement("p", { className: "text", dir: "auto" }, ...markRanges(route.text, ranges, ...bounds))];
  }
  return createElement("li", {}, ...renderExpandableText(sentence, loadContext));
}

/** Returns an excerpt of `passage`, and a button that replaces the excerpt with the nodes from `loadContext`. */
function renderExpandableText(passage, loadContext) {
  const excerpt = createElement("p", { className: "text", dir: "auto" }, ...markExcerpt(passage.text, passage.matches));
  const context = createElement("div", { className: "context" });
  const button = createElement("button", { type: "button", className: "link" });
  const message = createElement("span", { className: "note", ariaLive: "polite" });

  function setExpanded(isExpanded) {
    excerpt.hidden = isExpanded;
    context.hidden = !isExpanded;
    button.ariaExpanded = isExpanded;
    button.textContent = isExpanded ? "Hide surrounding text" : "Show surrounding text";
  }

  button.addEventListener("click", async () => {
    if (!context.hidden) {
      setExpanded(false);
      button.scrollIntoView({ block: "nearest" });
      return;
    }
    message.textContent = "Loading…";
    try {
      context.replaceChildren(...(await loadContext()));
      message.textContent = "";
      setExpanded(true);
      const target = context.querySelector(".target");
      if (target?.getBoundingClientRect().top > innerHeight * MAX_TARGET_OFFSET) target.scrollIntoView();
    } catch (error) {
      message.textContent = error.message;
    }
  });
  setExpanded(false);
  return [excerpt, context, button, message];
}
