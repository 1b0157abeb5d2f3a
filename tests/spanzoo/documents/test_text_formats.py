import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import InputError
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.parsers.asciidoc import parse_asciidoc
from spanzoo.documents.parsers.epub import parse_epub
from spanzoo.documents.parsers.html import parse_html
from spanzoo.documents.parsers.mail import parse_email
from spanzoo.documents.parsers.markdown import parse_markdown, parse_mdx
from spanzoo.documents.parsers.notebook import parse_notebook
from spanzoo.documents.parsers.restructuredtext import parse_restructuredtext
from spanzoo.documents.parsers.text import convert_text, parse_text
from spanzoo.documents.wrapping import dehyphenate_text, unwrap_text
from tests.spanzoo.documents import text_files
from tests.spanzoo.documents.text_files import build_epub, get_passage_texts, get_passages

PATH = Path("sample")


@pytest.mark.parametrize(
    "text, expected",
    [
        ("a water-\nwheel, and another water-wheel", "a water-wheel, and another water-wheel"),
        ("well-\nknown, as is well and truly known", "well-known, as is well and truly known"),
        ("the self-\nemployed are self-\nish", "the self-employed are selfish"),
        ("Franco-\nPrussian, in 1870-\n71", "Franco-Prussian, in 1870-71"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("Bring:\n- boots\n- a map of\n  the hills", "Bring:\n- boots\n- a map of the hills"),
    ],
)
def test_unwrapping_preserves_compound_hyphens_and_list_items(text, expected):
    assert unwrap_text(dehyphenate_text(text)) == expected


@given(st.text("ab-=\n\r \u00adé", max_size=60))
def test_plain_text_preserves_letter_offsets(text):
    def mask_non_letters(characters):
        return [character if character.isalpha() else "" for character in characters]

    assert mask_non_letters(convert_text(text).source_text) == mask_non_letters(text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_plain_text_structure_is_parsed(line_end):
    text = """\
Mills
=====

1.1. Is it free?
1.2. Options

1.1. Is it free?

Yes. Start it with:

    mill --start
      --fast

1.2. Options

--speed N
    Turns a minute.

    The default is 4.

1. Open the sluice and wait.

12 Mill Lane
"""
    assert get_passages(parse_text, text.replace("\n", line_end)) == [
        (("Mills", "1.1. Is it free?"), "Yes. Start it with:\n\nmill --start\n  --fast"),
        (("Mills", "1.2. Options"), "--speed N\n\nTurns a minute.\n\nThe default is 4."),
        (("Mills", "1.2. Options"), "1. Open the sluice and wait.\n\n12 Mill Lane"),
    ]


def test_restructuredtext_structure_is_parsed():
    settings = ("Mills", "Settings")
    assert get_passages(parse_restructuredtext, text_files.RESTRUCTUREDTEXT) == [
        (("Mills",), "See the guide and mill.start(), rated for 10^6 turns. Run:\n\nmill --start\n  --fast"),
        (settings, "SPEED\n\nTurns a minute.\n\nNote: Stop the wheel first."),
        (settings, "Name: Mill; Built: 1802"),
        (settings, "Name: Well; Depth: 38 m"),
        (settings, "Name: Ferry; Leaves: six"),
        (("Mills", "Steps"), "1. Open the sluice.\n2. Wait."),
    ]


def test_asciidoc_structure_is_parsed():
    assert get_passages(parse_asciidoc, text_files.ASCIIDOC) == [
        (("Mills",), "Built by Ada Renn, see the map. Run:\n\nmill --start\n  --fast"),
        (("Mills", "Settings"), "speed\n\nTurns a minute.\n\nThe default is 4."),
        (("Mills", "Settings"), "Name: Mill; Built: 1802"),
        (("Mills", "Steps"), "1. Open the sluice.\n2. Wait."),
    ]


@pytest.mark.parametrize(
    "parse, source", [(parse_restructuredtext, text_files.RESTRUCTUREDTEXT), (parse_asciidoc, text_files.ASCIIDOC)]
)
def test_include_directive_is_reported_as_omission(parse, source):
    (omission,) = parse(source.encode(), PATH).omissions
    assert "include" in omission


@pytest.mark.parametrize(
    "text, expected",
    [
        (
            "| Name | Built |\n|-|-|\n| Mill | 1802 |\n\n```sh\ncd mill\nmake\n```",
            "Name: Mill; Built: 1802\n\ncd mill\nmake",
        ),
        ("```\n\x1b[32mok\n```", "ok"),
        ("| a | b |\n|-|-|\n| Mill\x01 | 1802 |", "a: Mill; b: 1802"),
        ("<p>Ada<script>x</script>\x08 Renn</p>", "Ada Renn"),
        ("<aside>Mind the step.</aside>", "Mind the step."),
        ("Pass <name> or <kbd>Esc</kbd>.", "Pass <name> or Esc."),
        ("<script> is a tag.\n\n<!-- is not closed.", "<script> is a tag.\n\n<!-- is not closed."),
        ("Free[^1].\n\n[^1]: Sundays", "Free.\n\nSundays"),
        ('!!! warning "Hot"\n    Wait.\n\n> [!NOTE]\n> Oil it.', "Hot: Wait.\n\nNote: Oil it."),
        ('+++\nauthor = "Ada"\nweight = 3\n+++\nMills.', "author: Ada\n\nMills."),
        ("---\nJust a line.\n\n---\nMills.", "Just a line.\n\nMills."),
    ],
)
def test_markdown_gives_rendered_text(text, expected):
    assert "\n\n".join(get_passage_texts(parse_markdown, text)) == expected


def test_markdown_headings_get_anchors():
    document = parse_markdown(b"# The `mill`!\na\n# The mill\nb\n# Wheel {#custom}\nc", PATH)
    assert [passage.anchor for passage in chunk_document(document)] == ["the-mill", "the-mill-1", "custom"]


def test_markdown_over_the_nesting_limit_is_rejected():
    assert get_passage_texts(parse_markdown, "- " * 49 + "Mills.") == ["Mills."]
    with pytest.raises(InputError, match="limit of 49"):
        parse_markdown(b"- " * 50 + b"Mills.", PATH)


def test_mdx_keeps_only_text_and_code():
    expected = "Linux:\n\nRun <Mill> first.\n\nTip:\n\nOil the wheel.\n\nimport mill from 'mill'"
    assert get_passages(parse_mdx, text_files.MDX) == [(("Mills",), expected)]


def test_epub_follows_its_spine_and_reports_a_missing_chapter():
    book = build_epub(["<title/><h1>One</h1><p>First.</p>", None, "<h1>Two</h1><p>Second.</p>"])
    assert get_passages(parse_epub, book) == [(("Mills", "One"), "First."), (("Mills", "Two"), "Second.")]
    assert "c 1.xhtml" in parse_epub(book, PATH).omissions[0]


def test_epub_with_drm_is_rejected():
    encryption = '<encryption><CipherReference URI="book/c%200.xhtml"/></encryption>'
    with pytest.raises(InputError, match="DRM"):
        parse_epub(build_epub(["x"], {"META-INF/encryption.xml": encryption}), PATH)


def test_epub_does_not_resolve_external_entities(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    declaration = f'<!DOCTYPE p [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    book = build_epub([], {"book/package.opf": f"{declaration}<package><title>A&e;</title></package>"})
    assert parse_epub(book, PATH).title == "A"


def test_email_has_headers_body_and_forwarded_message():
    content = text_files.build_email()
    passages = get_passages(parse_email, content)
    assert {heading_path for heading_path, _ in passages} == {("Café hours",)}
    assert "\n\n".join(text for _, text in passages) == (
        "From: Zoë <zoe@example.org>\nSubject: Café hours\n\nThe café opens at nine.\n\n"
        "From: ada@example.org\n\nThe key is under the mat."
    )
    assert parse_email(content, PATH).omissions == ["the attachment 'menu.pdf' was not read"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r", b" \t\r\n"])
def test_email_soft_line_break_joins_lines(line_end):
    content = line_end.join([b"Content-Transfer-Encoding: quoted-printable", b"\rThe caf=C3=A9 op=", b"ens at nine."])
    assert get_passages(parse_email, content) == [((), "The café opens at nine.")]


def test_notebook_has_cells_and_text_outputs():
    content = text_files.build_notebook()
    expected = "Load the readings:\n\nload()\n\n100%\ndone\n\nMay; rain: 40"
    assert get_passages(parse_notebook, content) == [(("Rainfall",), expected)]
    assert "images" in parse_notebook(content, PATH).omissions[0]


FUZZ_SAMPLES = {
    parse_asciidoc: text_files.ASCIIDOC.encode(),
    parse_email: text_files.build_email(),
    parse_epub: build_epub(["<h1>One</h1><p>First.</p>"]),
    parse_html: (Path(__file__).parent / "cases/docbook-navigation.html").read_bytes(),
    parse_markdown: text_files.MDX.encode(),
    parse_mdx: text_files.MDX.encode(),
    parse_notebook: text_files.build_notebook(),
    parse_restructuredtext: text_files.RESTRUCTUREDTEXT.encode(),
    parse_text: text_files.RESTRUCTUREDTEXT.encode(),
}


def corrupt_bytes(content, generator):
    """Returns `content` with a few slices deleted, duplicated or overwritten."""
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(content) + 1)
        source = generator.randrange(len(content) + 1)
        replacement = generator.choice([b"", content[source : source + 20], generator.randbytes(1), b"\n"])
        length = generator.choice([0, len(replacement), generator.randint(1, 30)])
        content = content[:start] + replacement + content[start + length :]
    return content


@pytest.mark.parametrize("parse", FUZZ_SAMPLES, ids=lambda parse: parse.__name__)
def test_corrupted_file_is_parsed_or_raises_input_error(parse):
    generator = random.Random(0)
    for _ in range(100):
        try:
            document = parse(corrupt_bytes(FUZZ_SAMPLES[parse], generator), PATH)
        except InputError as error:
            assert str(PATH) in str(error)
            continue
        for passage in chunk_document(document):
            assert "".join([*passage.heading_path, passage.text]).encode()  # A lone surrogate would raise.
