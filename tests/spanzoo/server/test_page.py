"""Tests the web page in Chromium, against real servers."""

import re
import shutil
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.documents import FERRY, MILL, WELL
from tests.spanzoo.server.helpers import API_KEY, MARKUP, QUESTION, post_question

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium isn't installed")
expect.set_options(timeout=30_000)

PHONE_WIDTH = 340


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Yields a browser page with a phone-width viewport.

    Teardown asserts that no script error occurred, that all requests went to loopback, and that no URL contained the
    API key.
    """
    with browser.new_context(viewport={"width": PHONE_WIDTH, "height": 700}) as context:
        requested_urls, errors = [], []
        context.on("request", lambda request: requested_urls.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert errors == []
    assert [url for url in requested_urls if not url.startswith(("http://127.0.0.1:", "data:"))] == []
    assert [url for url in requested_urls if API_KEY in url] == []


def submit_question(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def get_short_answer(page):
    return page.get_by_label("Short answer").get_by_role("heading")


def get_results(page):
    return page.get_by_label("Passages").get_by_role("listitem")


def assert_fits_width_without_markup(page):
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def test_confident_answer_is_shown_above_marked_passages(page, url):
    page.goto(url)
    submit_question(page, QUESTION)
    expect(get_short_answer(page)).to_have_text("Ada Renn")
    expect(get_results(page).locator("mark")).to_have_text(["mill", "built"])
    expect(get_results(page).get_by_role("link")).to_have_text("The mill")
    expect(get_results(page).locator(".source")).to_contain_text("docs/guide.pdf · page 2")


def test_low_score_hides_short_answer_but_not_passages(page, url):
    body = post_question(url, question=QUESTION).json()
    body["answers"][0]["score"] = 0.69
    page.route("**/answer", lambda route: route.fulfill(json=body), times=1)
    page.goto(url)
    submit_question(page, QUESTION)
    expect(page.get_by_role("status")).to_have_text("1 passage. There is no confident short answer.")
    expect(get_results(page)).to_contain_text(MILL)
    expect(get_short_answer(page)).to_have_count(0)
    submit_question(page, "Why zebras?")
    expect(page.get_by_role("status")).to_contain_text("Nothing matches.")
    expect(get_results(page)).to_have_count(0)


def test_search_result_shows_surrounding_text_and_links_to_document_view(page, url):
    page.goto(f"{url}?q=m300")
    page.get_by_role("button", name="Show surrounding text").click()
    expect(page.locator(".context .text")).to_have_text([f"Motion m{number} passed." for number in range(299, 303)])
    page.get_by_role("link", name="Meeting 300").click()
    for show_again in (lambda: None, page.reload):
        show_again()
        expect(page.locator("article .target")).to_have_text("Motion m300 passed.")
        expect(page.locator("article .target")).to_be_in_viewport()
    page.get_by_role("link", name="Next text").click()
    expect(page.locator("article .text").first).to_have_text("Motion m400 passed.")
    page.get_by_role("link", name="Back to the results").click()
    expect(get_results(page)).to_have_count(1)


def test_question_and_directory_persist_across_reload_history_and_bookmark(page, url):
    page.goto(url)
    submit_question(page, "ferry")
    expect(get_results(page)).to_have_count(2)
    page.get_by_label("Directory").select_option("docs/council")
    expect(get_results(page)).to_have_text([re.compile("repainted")])
    bookmark = page.url
    page.reload()
    expect(get_results(page)).to_have_count(1)
    expect(page.get_by_label("Directory")).to_have_value("docs/council")
    page.go_back()
    expect(get_results(page)).to_have_count(2)
    expect(page.get_by_label("Directory")).to_have_value("")
    page.go_back()
    expect(get_results(page)).to_have_count(0)
    expect(page.get_by_label("Question")).to_have_value("")

    other_tab = page.context.new_page()
    other_tab.goto(bookmark)
    expect(other_tab.get_by_label("Question")).to_have_value("ferry")
    expect(get_results(other_tab)).to_have_count(1)


def test_pasted_text_persists_across_reload_and_history_and_is_not_in_url(page, url):
    page.goto(f"{url}?q=ferry")
    expect(get_results(page)).to_have_count(2)
    page.get_by_label("A text that I paste").check()
    expect(get_results(page)).to_have_count(0)
    text_input = page.get_by_label("Text", exact=True)
    text_input.fill(f"🔦 {FERRY} {MILL}")
    page.reload()
    submit_question(page, QUESTION)
    expect(get_short_answer(page)).to_have_text("Ada Renn")
    page.get_by_role("button", name="Show surrounding text").first.click()
    expect(page.locator(".context").first).to_have_text(f"🔦 {FERRY} {MILL}")
    expect(page.locator(".context mark")).to_have_text(["mill", "built"])

    text_input.fill("The toll was paid by Jon Aske.")
    submit_question(page, "Who paid the toll?")
    page.reload()
    expect(get_short_answer(page)).to_have_text("Jon Aske")
    assert page.url == f"{url}?source=text"
    page.go_back()
    expect(get_short_answer(page)).to_have_text("Ada Renn")
    expect(text_input).to_have_value(f"🔦 {FERRY} {MILL}")
    page.get_by_label("The documents").check()
    expect(get_short_answer(page)).to_have_count(0)

    other_tab = page.context.new_page()
    other_tab.goto(f"{url}?source=text")
    expect(other_tab.get_by_label("Text", exact=True)).to_have_value("")


def test_page_without_index_accepts_pasted_text_and_reports_invalid_input(page, url_without_index):
    page.goto(url_without_index)
    text_input = page.get_by_label("Text", exact=True)
    text_input.fill(" \n")
    expect(page.get_by_label("The documents")).to_be_hidden()
    submit_question(page, QUESTION)
    expect(page.get_by_role("alert")).to_have_text("Paste a text to search in.")
    text_input.fill(f"{FERRY} {WELL}")
    for question, message in [(" ", "Type a question."), ("a " * 501, "The question must have from 1 to 500 words.")]:
        submit_question(page, question)
        expect(page.get_by_role("alert")).to_have_text(message)
    submit_question(page, "Who won the election in Tarn?")
    expect(page.get_by_role("status")).to_have_text("1 passage. There is no confident short answer.")
    expect(get_results(page)).to_contain_text(FERRY)


def test_markup_in_texts_headings_and_file_names_is_escaped(page, url, site_url):
    page.goto(url)
    submit_question(page, "Who paid the toll?")
    expect(page.locator("mark").first).to_have_text("Jon Aske")
    expect(page.locator("blockquote").first).to_have_text(f"🔦 {MARKUP} The toll was paid by Jon Aske.")
    expect(page.locator(".source").first).to_have_text(f"docs/{MARKUP}.txt")
    assert_fits_width_without_markup(page)
    page.locator(".source a").click()
    expect(page.locator("article h2")).to_have_text(f"docs/{MARKUP}.txt")
    assert_fits_width_without_markup(page)

    page.get_by_role("link", name="8 files in the index").click()
    expect(page.get_by_label("Files").get_by_role("link")).to_have_count(8)
    assert_fits_width_without_markup(page)
    page.get_by_role("link", name='"&#?.txt').click()  # The name of the linked file is not valid UTF-8.
    expect(page.locator("article .text")).to_have_text("Coffee is served.")

    submit_question(page, "belfry")
    page.get_by_role("button", name="Show surrounding text").click()
    expect(page.locator(".context h3")).to_have_text(f"Bells {MARKUP}")
    assert_fits_width_without_markup(page)
    get_results(page).get_by_role("link", name=f"Bells {MARKUP}").click()
    expect(page).to_have_title("Another site")
    assert list(map(unquote, page.url.split("#"))) == [f"{site_url}/manual/{MARKUP}#.html", '"><b>']
    assert page.evaluate("document.referrer") == ""
    page.go_back()
    expect(get_results(page).get_by_role("link")).to_be_focused()


def test_page_works_with_the_keyboard_alone(page, url):
    def press_keys(*keys):
        for key in keys:
            page.keyboard.press(key)

    page.goto(url)
    expect(page.get_by_label("Directory")).to_be_visible()
    page.keyboard.type("m7\n")
    expect(get_results(page)).to_have_count(1)
    for _ in range(10):
        if page.evaluate("document.activeElement.textContent") != "Show surrounding text":
            press_keys("Tab")
    press_keys("Enter")
    expect(page.locator(".context")).to_contain_text("m8")
    press_keys("Shift+Tab", "Enter")
    expect(page.locator("article .target")).to_be_focused()
    page.go_back()
    expect(get_results(page).get_by_role("link")).to_be_focused()

    page.goto(url)
    expect(page.get_by_label("The documents")).to_be_visible()
    press_keys("Shift+Tab", "ArrowDown", "Tab")
    page.keyboard.type(MILL)
    press_keys("Tab")
    page.keyboard.type("When was the mill built?\n")
    expect(page.locator("mark").first).to_have_text("1802")


@pytest.mark.parametrize("path", ["health", "documents?count=0", "answer"])
def test_page_recovers_from_a_failed_request(page, url, path):
    page.route(lambda request_url: request_url == url + path, lambda route: route.abort(), times=1)
    page.goto(f"{url}?q={QUESTION}")
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    if path == "health":
        submit_question(page, QUESTION)
    else:
        page.get_by_role("button", name="Try again").click()
    expect(get_short_answer(page)).to_have_text("Ada Renn")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_error_statuses_show_user_facing_messages(page, url):
    page.goto(f"{url}?q=ferry&directory=missing")
    expect(page.get_by_role("alert")).to_contain_text("not in the index")
    for status, message in [(413, "too long"), (429, "busy"), (502, "error 502"), (503, "cannot read its index")]:
        page.route("**/answer", lambda route, _, status=status: route.fulfill(status=status, body="<h1>"), times=1)
        submit_question(page, QUESTION)
        expect(page.get_by_role("alert")).to_contain_text(message)


def test_hanging_request_times_out_or_is_superseded(page, url):
    def submit_hanging_question():
        page.route("**/answer", lambda route: None, times=1)
        with page.expect_request("**/answer"):
            submit_question(page, QUESTION)
        expect(page.get_by_role("status")).to_have_text("Searching…")

    page.clock.install()
    page.goto(url)
    submit_hanging_question()
    page.clock.fast_forward("00:31")
    expect(page.get_by_role("alert")).to_have_text("The server did not respond within 30 seconds.")
    submit_hanging_question()
    with page.expect_event("requestfailed"):
        submit_question(page, "Who paid the toll?")
    expect(get_short_answer(page)).to_have_text("Jon Aske")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_api_key_is_requested_once_and_can_be_cleared(page, protected_url):
    page.goto(f"{protected_url}?q={QUESTION}")
    expect(page.get_by_label("API key")).to_be_focused()
    assert_fits_width_without_markup(page)
    for incorrect_key in ("incorrect", "ключ"):
        with page.expect_response("**/documents?count=0"):
            page.keyboard.type(f"{incorrect_key}\n")
        expect(page.get_by_role("alert")).to_have_text("That key is not correct.")
    page.keyboard.type(f"{API_KEY}\n")
    expect(get_short_answer(page)).to_have_text("Ada Renn")

    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect(get_short_answer(other_tab)).to_have_text("Ada Renn")
    other_tab.get_by_role("button", name="Forget the key").click()
    expect(other_tab.get_by_label("API key")).to_be_visible()
    expect(get_results(other_tab)).to_have_count(0)


def test_allowed_site_can_search_from_its_own_page(page, url, protected_url, site_url):
    script = """([url, key]) => fetch(`${url}search`, {
        method: "POST",
        headers: {"Content-Type": "application/json", Authorization: `Bearer ${key}`},
        body: JSON.stringify({question: "mill"}),
    }).then((response) => response.json()).then((body) => body.passages[0].text, () => "blocked")"""
    page.goto(site_url)
    assert MILL in page.evaluate(script, [protected_url, API_KEY])
    assert page.evaluate(script, [url, API_KEY]) == "blocked"


def test_openapi_page_loads_without_external_resources(page, url):
    page.goto(f"{url}docs")
    expect(page.get_by_text("/answer").first).to_be_visible()
