"""Tests the report's page on synthetic answers, without running a model."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from spanzoo import Example, Span
from spanzoo.evaluation.grading import GradedAnswer
from spanzoo.inference.answers import Answer
from spanzoo.report.images import Image
from spanzoo.report.inputs import ReportInputs
from spanzoo.report.mistakes import Outcome, find_mistakes
from spanzoo.report.page import render_page

PHONE_WIDTH = 320
MARKUP = "</script><!--<img src=x><b>"
CONTEXT = f"🔦 {MARKUP} The toll was paid by Ada Renn in 1877."
LONG_MODEL_NAME = f"runs/{'long_name_' * 6}{MARKUP}"
IMAGE = Image("plot", "Plot", "A plot.", b"", b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 11 4"/>')

# Returns the numbers in the page's text that span two lines or extend past the viewport.
FIND_BROKEN_NUMBERS = r"""() => {
  const brokenNumbers = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.matches("script")) continue;
    for (const match of walker.currentNode.data.matchAll(/\d([\d.,]*\d)?/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      const rectangles = [...range.getClientRects()];
      if (rectangles.some(({ top, right }) => top !== rectangles[0].top || right > innerWidth)) {
        brokenNumbers.push(match[0]);
      }
    }
  }
  return brokenNumbers;
}"""


def make_example(index=0, reference="Ada Renn", context=CONTEXT):
    references = (Span(reference, context.index(reference)),) if reference else ()
    return Example(f"q{index}.", f"Who paid {MARKUP} toll {index}?", context, references, title=MARKUP)


def make_graded_answer(example, text, score=0.5):
    if text is None:
        return GradedAnswer(example, None)
    start = example.context.index(text)
    return GradedAnswer(example, Answer(text, score, start, start + len(text)))


def render_results(results, **input_options):
    """Returns the page for `results`, with the first example as the selected example."""
    examples = [graded.example for graded in next(iter(results.values()))]
    answers = {name: graded_answers[0].answer for name, graded_answers in results.items()}
    inputs = ReportInputs(examples[0], examples=examples, **input_options)
    return render_page(inputs, answers, results, {"question": [IMAGE], "results": [], "training": []}).decode()


@pytest.fixture
def page():
    """Yields a phone-width Chromium page. Teardown asserts that it had no script error and no network request."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium isn't installed")
    requested_urls, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": PHONE_WIDTH, "height": 700})
        page.on("request", lambda request: requested_urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
    assert [url for url in requested_urls if not url.endswith("/report.html")] == []


@pytest.mark.parametrize(
    "reference, text, expected",
    [
        ("toll", "The toll", []),
        (None, None, []),
        ("Ada Renn", "Ada", [Outcome.PARTIAL_MATCH]),
        ("Ada Renn", "1877", [Outcome.NO_OVERLAP]),
        ("Ada Renn", None, [Outcome.MISSED_ANSWER]),
        (None, "Ada", [Outcome.SPURIOUS_ANSWER]),
    ],
)
def test_find_mistakes_classifies_answers(reference, text, expected):
    mistakes = find_mistakes({"model": [make_graded_answer(make_example(reference=reference), text)]})
    assert [mistake.outcomes[0] for mistake in mistakes] == expected


def test_page_names_dataset_and_threshold():
    graded_answers = [make_graded_answer(make_example(0), "Ada"), make_graded_answer(make_example(1, None), None)]
    html = render_results({"model": graded_answers}, data_source="squad2", min_score=0.25)
    text = " ".join(re.sub(r"<[^>]+>", "", html).replace("&nbsp;", " ").split())
    assert "the SQuAD 2.0 dev set: 2 questions about 1 context, including 1 unanswerable question." in text
    assert "a score below 0.25 counts as no answer" in text
    assert re.findall('data-label="[^"]+">([^<]+)', html) == ["50.0", "83.3", "1", "66.7", "100.0"]


def test_long_context_is_abbreviated_and_stored_once():
    context = "word " * 5000 + CONTEXT + " word" * 5000
    graded_answers = [make_graded_answer(make_example(index, context=context), "Ada") for index in range(3)]
    html = render_results({"model": graded_answers})
    [stored_context] = json.loads(re.search('id="report-data">(.*?)</script>', html)[1])["contexts"]
    assert CONTEXT in stored_context
    assert len(stored_context) < 2100


def test_phone_page_filters_mistakes_and_enlarges_figure(page, tmp_path):
    examples = [make_example(index) for index in range(5000)]
    second_model_texts = ("Ada Renn", "Ada", MARKUP, None)
    results = {
        "first": [make_graded_answer(example, "1877", index / 5000) for index, example in enumerate(examples)],
        LONG_MODEL_NAME: [
            make_graded_answer(example, second_model_texts[index % 4], 0.1) for index, example in enumerate(examples)
        ],
    }
    (tmp_path / "report.html").write_text(render_results(results, data_source=MARKUP))
    page.goto((tmp_path / "report.html").as_uri())
    status = page.get_by_role("status")
    entries = page.locator("#mistake-list article")
    first_question = entries.first.get_by_role("heading")

    expect(status).to_have_text("5,000 of 5,000 questions")
    expect(entries).to_have_count(25)
    expect(first_question).to_have_text(examples[4999].question)
    assert page.evaluate(FIND_BROKEN_NUMBERS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    page.get_by_role("button", name="Next").click()
    expect(first_question).to_have_text(examples[4974].question)
    page.get_by_label("Page", exact=True).select_option("200 of 200")
    expect(entries.last.get_by_role("heading")).to_have_text(examples[0].question)
    expect(page.get_by_role("button", name="Next")).to_be_disabled()

    page.get_by_label("Exact matches").select_option("At least one")
    expect(status).to_have_text("1,250 of 5,000 questions")
    page.get_by_label("Exact matches").select_option("Any number")
    page.get_by_label("Mistake by").select_option(LONG_MODEL_NAME)
    expect(status).to_have_text("3,750 of 5,000 questions")
    page.get_by_label("Mistake type").select_option("No overlap")
    expect(status).to_have_text("1,250 of 5,000 questions")
    page.get_by_label("Search").fill("PAID q42.")
    expect(status).to_have_text("1 of 5,000 questions")
    expect(entries.locator("td.answer")).to_have_text(["1877", MARKUP])
    expect(entries.locator("blockquote")).to_have_text(CONTEXT)
    assert entries.locator("blockquote mark").all_text_contents() == [MARKUP, "Ada Renn", "1877"]
    assert page.locator("b, img:not(figure img)").count() == 0

    page.get_by_role("button", name="Enlarge: Plot").click()
    enlarged_image = page.get_by_role("dialog").get_by_role("img")
    initial_width = enlarged_image.bounding_box()["width"]
    assert initial_width > 3 * PHONE_WIDTH
    page.get_by_role("button", name="Zoom in").click()
    assert enlarged_image.bounding_box()["width"] > initial_width
    page.get_by_role("button", name="Close").click()
    expect(enlarged_image).to_be_hidden()
