from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import InputError
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.parsers.html import convert_html, parse_html, tree
from tests.spanzoo.documents.text_files import get_passage_texts, get_passages

PATH = Path("page.html")
LINKS = '<li><a href="a.html">Wheels</a><li><a href="b.html">Sluices</a><li><a href="#c">Stones</a>'


@pytest.mark.parametrize(
    "markup, expected",
    [
        ("2<sup>31</sup>, e<sup>a + b</sup>, the 2<sup>nd</sup>", "2^31, e^(a + b), the 2nd"),
        ("H<sub>2</sub>O and 101<sub>2</sub>", "H2O and 101_2"),
        ('$40<sup><a href="#n">2</a></sup> or $50<a href="#n"><sup>3</sup></a>', "$40 or $50"),
        ("<math><msup><mn>2</mn><mn>31</mn></msup></math>", "2^31"),
        (
            '<ol start="3"><li>Oil<li value="7"><p>Wait</ol><ol type="i" reversed><li>A<li>B',
            "3. Oil\n7. Wait\nii. A\ni. B",
        ),
        ("<pre>a = 1<br>  b = 2<div>c</div><div>d</div></pre>", "a = 1\n  b = 2\nc\nd"),
        ('<div class="note"><h3>Note</h3><p>Mind the step.</div>', "Note: Mind the step."),
        ("It costs <del>$500</del>$650.<p hidden>Or less.", "It costs $650."),
        ('<input type="checkbox" checked>Fish <input type="password" value="x"><input value="Ada">', "☒ Fish Ada"),
        ('<input type="radio" id="__tabbed_1_1" checked><label>Linux</label>', "Linux"),
        ("<details><summary>2. Is it free?</summary>Yes.</details>", "Is it free?\n\nYes."),
        ('<b role="tab" id="t">Linux</b><div role="tabpanel" aria-labelledby="t" hidden>Use apt.', "Linux\n\nUse apt."),
        ('<div class="tab-pane" style="display: none">Use apt.</div>', "Use apt."),
        ('<aside>Adverts</aside><div role="main"><p>Mills.<aside>Built in 1802.</aside>', "Mills.\n\nBuilt in 1802."),
        (f"<p>It has these parts:<ul>{LINKS}</ul>", "It has these parts:\n\nWheels\nSluices\nStones"),
        ('<div id="menu"><p>Soup costs $4.</div>', "Soup costs $4."),
        ('<?xml version="1.0"?><html><head><title/><script src="a"/></head><p>Mills.', "Mills."),
    ],
)
def test_markup_gives_rendered_text(markup, expected):
    assert get_passage_texts(parse_html, markup) == [expected]


@pytest.mark.parametrize(
    "navigation",
    [
        f"<h2>Topics</h2><ul>{LINKS}</ul>",
        '<div id="sidebar"><div role="navigation">Up</div><h3>Last update</h3><p>May</div>',
        '<div class="header"><p>Next: <a href="b" accesskey="n">Wheels</a>, Up: <a href="i" accesskey="u">Top</a>',
        '<div class="toc"><p>Table of Contents<dl><dt><a href="a">1. Wheels and sluices</a></dl></div>',
        '<table class="menu"><tr><td><a href="a">Wheels</a><td>All about the parts that turn.</table>',
        '<table class="indextable"><tr><td><a href="a">wheel</a> (class)</table>',
        '<div><a href="/">Home</a> &gt; <a href="d">Docs</a> &gt; <a href="m">Mills</a></div>',
        '<a href="intro.html"><h2>Village guide</h2></a>',
        "<footer>Built with love</footer>",
    ],
)
def test_navigation_is_omitted(navigation):
    page = f"<title>Mills — Village guide</title><h1>Mills</h1><p>Built in 1802.</p>{navigation}"
    assert get_passages(parse_html, page) == [(("Mills",), "Built in 1802.")]


@pytest.mark.parametrize(
    "markup, expected",
    [
        (f"<h1>Index</h1><ul>{LINKS}</ul>".encode(), "only navigation"),
        (b"<p>A<p hidden>The lowest price that we accept is $5.", "hidden"),
        (b'<p>A<iframe src="b.html"></iframe>', "embedded frame"),
        (b'<frameset><frame src="b.html"></frameset>', "frames"),
        (b"<p>A<svg><text>Wheel</text></svg>", "SVG"),
        (b"<p>caf\xe9", "encoding"),
    ],
)
def test_omission_is_reported(markup, expected):
    (omission,) = parse_html(markup, PATH).omissions
    assert expected in omission


@pytest.mark.parametrize(
    "content",
    [
        '<meta charset="koi8-r"><p>Мельница'.encode("koi8-r"),
        '<?xml version="1.0" encoding="windows-1251"?><p>Мельница'.encode("windows-1251"),
        "<p>Мельница".encode("utf-16"),
        '<?xml version="1.0" encoding="utf-8"?><p>Мельница'.encode("utf-8-sig"),
    ],
)
def test_declared_encoding_is_used(content):
    assert get_passage_texts(parse_html, content) == ["Мельница"]


def test_nested_definition_passage_has_term_heading_path_and_anchor():
    page = """<section id="api"><h1>API<a class="headerlink" href="#api">¶</a></h1><p>One class.
        <dl><dt id="Mill">class Mill<dd><dl><dt id="Mill.start">start()<dt>run()<dd><p>Turns the wheel.
        <dl class="field-list"><dt>Returns<dd><p>The speed.</dl></dl></dl><p>That is all."""
    passages = chunk_document(parse_html(page.encode(), PATH))
    assert [(passage.heading_path, passage.text, passage.anchor) for passage in passages] == [
        (("API",), "One class.", "api"),
        (("API", "class Mill"), "start(), run()\n\nTurns the wheel.\n\nReturns: The speed.", "Mill.start"),
        (("API",), "That is all.", "api"),
    ]


def test_bold_line_after_horizontal_rule_is_a_definition_term():
    page = "<hr><p><b>PRAGMA</b> <i>size</i><p>The default is 4.<hr><p>The end."
    assert get_passage_texts(parse_html, page) == ["PRAGMA size\n\nThe default is 4.", "The end."]


def test_docbook_question_is_a_heading():
    page = """<table><tr class="question"><td><p>1.1.<td><p>Is it free?<tr class="answer"><td><td><p>Yes.</table>"""
    assert get_passages(parse_html, page) == [(("1.1. Is it free?",), "Yes.")]


def test_each_entry_of_a_single_column_table_is_a_passage():
    page = """<table><tr><th>Function<tr><td><p>start()<p>Opens the sluice and turns the wheel.
        <tr><td><p>stop()<p>Closes it.</table>"""
    expected = ["start() Opens the sluice and turns the wheel.", "stop() Closes it."]
    assert get_passage_texts(parse_html, page)[1:] == expected


def test_layout_table_preserves_nested_structure():
    page = """<table><tr><td>Welcome.<td><h2>Fares</h2>
        <table><caption>Summer</caption><tr><th>Route<th>Fare<tr><td>Holm<td>$27</table></table>"""
    assert get_passages(parse_html, page) == [((), "Welcome."), (("Fares", "Summer"), "Route: Holm; Fare: $27")]


def test_unclosed_formatting_tags_do_not_multiply_elements():
    paragraph_count = 1000
    page = "".join(f'<p><font color="#{index}">x' for index in range(paragraph_count))
    assert len(tree.build_tree(page, PATH, is_xhtml=False).css("font")) <= 4 * paragraph_count


def test_deep_nesting_is_parsed_up_to_the_limit():
    assert get_passage_texts(parse_html, "<div>" * 3000 + "Mills.") == ["Mills."]
    with pytest.raises(InputError, match="20,000 deep"):
        parse_html(b"<div>" * (tree.MAX_NESTING_DEPTH + 1), PATH)


TAGS = "p table tr td th caption pre code h1 h2 dl dt dd ol ul li details summary sup b hr br div".split()  # noqa: SIM905


@given(st.lists(st.tuples(st.sampled_from(["", "/"]), st.sampled_from(TAGS), st.sampled_from(["", "\0", "&#1;"]))))
def test_arbitrary_markup_preserves_every_word(tags):
    markup = "".join(f"<{slash}{tag}>{control} word{index}x " for index, (slash, tag, control) in enumerate(tags))
    passages = chunk_document(convert_html(markup, PATH))
    text = " ".join(part for passage in passages for part in (*passage.heading_path, passage.text))
    assert "<" not in text
    assert [index for index in range(len(tags)) if f"word{index}x" not in text] == []
