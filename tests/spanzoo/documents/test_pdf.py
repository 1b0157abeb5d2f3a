import io
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas

from spanzoo import InputError
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers import pdf

BODY_STYLE = getSampleStyleSheet()["Normal"]
PROSE = "The mill stands on the left bank of the river, where the road from the coast meets the old track to the hills."
FONTS = {"# ": ("Helvetica", 18), "## ": ("Helvetica", 14), "** ": ("Helvetica-Bold", 11), "` ": ("Courier", 10)}


def draw_lines(canvas, lines, top=740):
    """Draws `lines` on `canvas` from top to bottom.

    A line that starts with a key of `FONTS` is drawn in that key's font. Each tab starts a new column, 120 points to
    the right of the previous column.
    """
    for row, line in enumerate(lines):
        prefix = next((prefix for prefix in FONTS if line.startswith(prefix)), "")
        canvas.setFont(*FONTS.get(prefix, ("Helvetica", 11)))
        for column, text in enumerate(line.removeprefix(prefix).split("\t")):
            canvas.drawString(72 + 120 * column, top - 14 * row, text)


def make_pdf(*pages, draw_page=None, **options):
    """Returns a PDF with the lines of `pages`, and calls `draw_page(canvas, page_number)` on each page."""
    output = io.BytesIO()
    canvas = Canvas(output, invariant=True, **options)
    for number, lines in enumerate(pages, 1):
        draw_lines(canvas, lines)
        if draw_page:
            draw_page(canvas, number)
        canvas.showPage()
    canvas.save()
    return output.getvalue()


def typeset_pdf(*flowables):
    output = io.BytesIO()
    platypus.SimpleDocTemplate(output, invariant=True).build(list(flowables))
    return output.getvalue()


def draw_running_heads(canvas, number):
    canvas.setFont("Helvetica", 9)
    canvas.drawString(72, 800, "Village guide")
    canvas.drawString(280, 40, f"Page {number} of 9")


def parse_pdf_bytes(content):
    return pdf.parse_pdf(content, Path("a.pdf"))


def get_texts(content):
    return [block.text for block in parse_pdf_bytes(content).blocks]


def get_typed_texts(content):
    return [(block.type, block.text) for block in parse_pdf_bytes(content).blocks]


def test_paragraph_is_unwrapped_under_its_heading():
    content = make_pdf(["# The mill", "", "The mill, now a mu-", "seum, was built in 1802", "by Ada Renn."])
    [passage] = chunk_document(parse_pdf_bytes(content))
    assert passage.text == "The mill, now a museum, was built in 1802 by Ada Renn."
    assert passage.heading_path == ("The mill",)
    assert passage.page == 1


@pytest.mark.parametrize(
    "lines, expected",
    [
        (["a water-", "wheel, and another water-wheel"], "a water-wheel, and another water-wheel"),
        (["well-", "known, as is well and truly known"], "well-known, as is well and truly known"),
        (["Franco-", "Prussian, in 1870-", "71"], "Franco-Prussian, in 1870-71"),
        (["pre-", "and post-war"], "pre- and post-war"),
        (["see https://example.org/", "mill/index.html"], "see https://example.org/mill/index.html"),
    ],
)
def test_unwrapping_preserves_compound_hyphens_and_urls(lines, expected):
    assert get_texts(make_pdf(lines)) == [expected]


def test_navigation_is_removed_and_a_sentence_continues_over_a_page_break():
    pages = [["Mills . . . . . . . . . . 2"], ["It rained.", "", "The mill was", "built by"], ["a man from Tarn."]]
    document = parse_pdf_bytes(make_pdf(*pages, draw_page=draw_running_heads))
    [passage] = chunk_document(document)
    assert passage.text == "Village guide\n\nIt rained.\n\nThe mill was built by a man from Tarn."
    assert passage.get_page(passage.text.index("built")) == 2
    assert passage.get_page(passage.text.index("Tarn")) == 3
    assert document.omissions == ["the table of contents on page 1"]


def test_hyphenated_word_is_joined_across_footnote_and_page_break():
    def draw_footnote(canvas, number):
        if number == 1:
            canvas.setFont("Helvetica", 8)
            canvas.drawString(72, 200, "See the parish records.")

    blocks = parse_pdf_bytes(
        make_pdf(["The old mill is now a mu-"], ["seum of farming."], draw_page=draw_footnote)
    ).blocks
    assert [block.text for block in blocks] == [
        "The old mill is now a museum",
        "of farming.",
        "See the parish records.",
    ]
    assert [block.continues_previous for block in blocks] == [False, True, False]


def test_running_head_with_changing_text_is_removed():
    def draw_header(canvas, number):
        draw_lines(canvas, [f"Chapter on {'abcd'[number - 1]}\t\t\t{number + 10}"], top=790)

    texts = [f"The {animal} sleeps." for animal in ("cat", "dog", "hen", "cow")]
    assert get_texts(make_pdf(*([text] for text in texts), draw_page=draw_header)) == texts


def test_repeated_lines_of_the_body_are_kept():
    pages = [[f"Invoice {number}", "", "", "Total due: $240.00"] for number in range(1, 5)]
    assert get_texts(make_pdf(*pages)) == [line for page in pages for line in page if line]


@pytest.mark.parametrize("prices", [(1, 1200), (3, 1), (1, 2)])
def test_price_list_is_not_a_table_of_contents(prices):
    entries = [f"Tea . . . . . . . . . . {prices[0]}", f"Bun . . . . . . . . . . {prices[1]}"]
    texts = get_texts(make_pdf(["Prices in pounds.", "", *entries], ["Open daily."], ["No dogs."]))
    assert re.findall(r"(?:Tea|Bun):? (\d+)", " ".join(texts)) == [str(price) for price in prices]


def test_contents_and_index_are_removed_and_reported():
    contents = ["Read this first.", "", "## Contents", "", "Mills\t\t2", "Wells\t\t2"]
    index = ["# Index", "", "mills, 2", "rivers, 1, 2", "wells, 2"]
    document = parse_pdf_bytes(make_pdf(contents, [PROSE], index))
    assert [block.text for block in document.blocks] == ["Read this first.", PROSE]
    assert document.omissions == ["the index on page 3", "the table of contents on page 1"]


def test_heading_levels_follow_size_weight_and_number():
    lines = ["# Guide", "## 1 Mills", "## 1.1 Wheels", "** Repairs", PROSE, "## 2 Wells", PROSE]
    passages = chunk_document(parse_pdf_bytes(make_pdf([text for line in lines for text in (line, "")])))
    assert [passage.heading_path for passage in passages] == [
        ("Guide", "1 Mills", "1.1 Wheels", "Repairs"),
        ("Guide", "2 Wells"),
    ]


def test_author_and_warning_label_are_not_headings():
    cover = ["# Guide", "", "", "## Ada Renn"]
    passages = list(chunk_document(parse_pdf_bytes(make_pdf(cover, ["** Warning", "Mind the wheel."], *[[PROSE]] * 3))))
    assert {passage.heading_path for passage in passages} == {("Guide",)}
    assert "Warning: Mind the wheel." in passages[0].text


def test_list_items_and_code_get_their_block_types():
    lines = ["Bring:", "• boots", "• a map of", "   the hills", "", "1. Run:", "", "` if x:", "`     make", "", PROSE]
    assert get_typed_texts(make_pdf(lines)) == [
        (BlockType.PARAGRAPH, "Bring:"),
        (BlockType.LIST_ITEM, "boots"),
        (BlockType.LIST_ITEM, "a map of the hills"),
        (BlockType.LIST_ITEM, "1. Run:"),
        (BlockType.CODE, "if x:\n    make"),
        (BlockType.PARAGRAPH, PROSE),
    ]


def test_indented_description_belongs_to_its_term():
    indent = " " * 10
    lines = ["` --depth", f"{indent}Sets the depth. The default is 4.", "", "` --width", f"{indent}The default is 9."]
    assert [passage.text for passage in chunk_document(parse_pdf_bytes(make_pdf(lines)))] == [
        "--depth\n\nSets the depth. The default is 4.",
        "--width\n\nThe default is 9.",
    ]


@pytest.mark.parametrize(
    "markup, expected",
    [
        ("The limit is 2<super>31</super> rows.", "The limit is 2³¹ rows."),
        ("It is 10<super>-6</super>, or 2<super>n</super>.", "It is 10⁻⁶, or 2^n."),
        ("On the 2<super>nd</super> day, add H<sub>2</sub>O.", "On the 2nd day, add H2O."),
    ],
)
def test_superscript_is_distinct_from_baseline_digits(markup, expected):
    assert get_texts(typeset_pdf(platypus.Paragraph(markup, BODY_STYLE))) == [expected]


def test_character_spacing_separates_words():
    def draw_page(canvas, _):
        text = canvas.beginText(72, 740)
        for part, spacing in (("That is ho", 0), ("wt", 3), ("he mill works.", 0)):
            text.setCharSpace(spacing)
            text.textOut(part)
            if spacing:
                text.setTextOrigin(72 + canvas.stringWidth("That is howt") + spacing, 740)
        canvas.drawText(text)

    assert get_texts(make_pdf([], draw_page=draw_page)) == ["That is how the mill works."]


@pytest.mark.parametrize(
    "rules", [[], [("GRID", (0, 0), (-1, -1), 0.5, "black")], [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")]]
)
def test_multipage_table_with_wrapped_cells_keeps_column_names(rules):
    description = "Lifts water from a deep well or from a flooded cellar"
    rows = [[f"Pump {index}", platypus.Paragraph(description, BODY_STYLE), f"${index}5"] for index in range(40)]
    style = [("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold"), ("VALIGN", (0, 0), (-1, -1), "TOP"), *rules]
    blocks = parse_pdf_bytes(
        typeset_pdf(platypus.Table([["Model", "Use", "Price"], *rows], [80, 170, 60], style=style))
    ).blocks
    assert [block.text for block in blocks] == [
        f"Model: Pump {index}; Use: {description}; Price: ${index}5" for index in range(40)
    ]
    assert blocks[-1].page == 2


def test_repeated_table_header_is_not_removed_as_running_head():
    rows = [["Model", "Price"], *([f"Pump {index}", f"${index}5"] for index in range(150))]
    texts = get_texts(typeset_pdf(platypus.Table(rows, [120, 60], repeatRows=1)))
    assert texts == [f"Model: Pump {index}; Price: ${index}5" for index in range(150)]


def test_empty_cell_does_not_shift_its_row():
    blocks = parse_pdf_bytes(
        make_pdf(["Table 1: Pumps", "", "** Model\tFee\tPrice", "Brook\t\t$340", "River\t$85\t$520"])
    ).blocks
    assert [block.text for block in blocks[1:]] == ["Model: Brook; Price: $340", "Model: River; Fee: $85; Price: $520"]
    assert blocks[1].caption == "Table 1: Pumps"


@pytest.mark.parametrize("column_count", [2, 3])
def test_columns_are_read_in_order(column_count):
    texts = [f"Note {index} says that {PROSE.lower()} It adds that {PROSE.lower()}" for index in range(30)]
    width = 500 / column_count
    frames = [platypus.Frame(50 + index * width, 100, width, 600) for index in range(column_count)]
    output = io.BytesIO()
    template = platypus.BaseDocTemplate(output, pageTemplates=[platypus.PageTemplate(frames=frames)])
    template.build([part for text in texts for part in (platypus.Paragraph(text, BODY_STYLE), platypus.Spacer(0, 9))])
    assert " ".join(get_texts(output.getvalue())) == " ".join(texts)


def test_columns_of_code_are_not_interleaved():
    def draw_page(canvas, _):
        canvas.setFont("Courier", 10)
        for row in range(10):
            canvas.drawString(72, 600 - 12 * row, f"left_{row} = compute(left)")
            canvas.drawString(320, 596 - 12 * row, f"right_{row} = compute(right)")

    text = " ".join(get_texts(make_pdf([PROSE, "", PROSE, "", PROSE], draw_page=draw_page)))
    assert re.findall(r"(left|right)_", text) == ["left"] * 10 + ["right"] * 10


def test_line_spacing_is_estimated_per_font_size():
    def draw_page(canvas, _):
        canvas.setFont("Helvetica", 8)
        for row, text in enumerate(
            ["This abstract is about the mill of", "the village, and about the history of", "its wheel."]
        ):
            canvas.drawString(72, 780 - 13 * row, text)

    texts = get_texts(make_pdf([PROSE], draw_page=draw_page))
    assert texts == ["This abstract is about the mill of the village, and about the history of its wheel.", PROSE]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_rotated_text_gives_the_same_blocks(angle):
    lines = ["# Pumps", "", "They are built in", "the old mill.", "", "** Model\tPrice", "Brook\t$340", "River\t$520"]

    def draw_page(canvas, _):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        canvas.translate(-200, 0)
        draw_lines(canvas, lines, top=100)

    assert get_typed_texts(make_pdf([], draw_page=draw_page)) == get_typed_texts(make_pdf(lines))


def test_form_values_follow_their_labels_and_passwords_are_omitted():
    def draw_page(canvas, _):
        form = canvas.acroForm
        form.textfield(value="Ada Renn", x=170, y=736, height=16)
        form.textfield(value="hunter2", x=170, y=680, height=16, fieldFlags="password")
        form.choice(value="n", options=[("North", "n"), ("South", "s")], x=170, y=624, height=16)
        form.checkbox(checked=True, x=170, y=568, size=16)
        form.checkbox(checked=False, x=170, y=512, size=16)

    labels = ["Name:", "Password:", "Gate:", "Resident:", "Visitor:"]
    content = make_pdf([line for label in labels for line in (label, "", "", "")], draw_page=draw_page)
    assert get_texts(content) == ["Name: Ada Renn", "Password:", "Gate: North", "Resident: ☒", "Visitor: ☐"]


def test_omitted_content_is_reported():
    def draw_page(canvas, number):
        if number == 1:
            canvas.textAnnotation("Check this.", Rect=(10, 10, 30, 30))
            canvas.rotate(45)
            canvas.drawString(400, 0, "DRAFT")

    document = parse_pdf_bytes(make_pdf([PROSE], [], [], [PROSE], [], draw_page=draw_page))
    assert [block.text for block in document.blocks] == [PROSE, PROSE]
    assert document.omissions == ["pages 2-3, 5 have no text", "comments on page 1", "diagonal text on page 1"]


@pytest.mark.parametrize("title, expected", [("Mill guide", "Mill guide"), ("untitled", ""), ("guide.dvi", "")])
def test_title_excludes_placeholders(title, expected):
    assert parse_pdf_bytes(make_pdf([PROSE], draw_page=lambda canvas, _: canvas.setTitle(title))).title == expected


@pytest.mark.parametrize(
    "content, message",
    [
        pytest.param(make_pdf([]), "no text, such as a scan", id="scan"),
        pytest.param(make_pdf([PROSE], encrypt="secret"), "password", id="encrypted"),
        pytest.param(b"%PDF-1.4 cut", "damaged", id="truncated"),
        pytest.param(b"", "damaged", id="empty"),
        pytest.param(make_pdf([PROSE], [PROSE], [PROSE]), "2 pages, which is the limit", id="too long"),
    ],
)
def test_error_names_the_file_and_the_cause(content, message, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    with pytest.raises(InputError, match=rf"a\.pdf.*{message}"):
        parse_pdf_bytes(content)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 5), st.sampled_from([("Helvetica", 11), *FONTS.values()]), st.integers(0, 25)),
        min_size=1,
        max_size=40,
        unique_by=lambda item: (item[0], item[2]),
    )
)
def test_arbitrary_layout_preserves_every_word(items):
    def draw_page(canvas, _):
        for column, font, row in items:
            canvas.setFont(*font)
            canvas.drawString(30 + 90 * column, 740 - 18 * row, f"word{column}x{row}")

    text = " ".join(
        f"{passage.heading_path} {passage.text}"
        for passage in chunk_document(parse_pdf_bytes(make_pdf([], draw_page=draw_page)))
    )
    assert set(re.findall(r"word\dx\d+", text)) == {f"word{column}x{row}" for column, _, row in items}


def test_corrupted_file_is_parsed_or_raises_input_error():
    def draw_page(canvas, number):
        draw_running_heads(canvas, number)
        canvas.grid([70, 190, 300], [722, 708, 694, 680])
        canvas.acroForm.textfield(value="Ada", x=170, y=500)

    lines = ["# Pumps", "", "** Model\tPrice", "Brook\t$340", "River . . . . . 2", "• a mu-", "seum", "` make", PROSE]
    original = make_pdf(lines, lines, lines, draw_page=draw_page, pageCompression=0)
    numbers = list(re.finditer(rb"(?<= )[\d.]+(?= )", original))
    generator = random.Random(0)
    parsed_count = 0
    for _ in range(150):
        content = bytearray(original)
        for _ in range(generator.randint(0, 20)):
            content[generator.randrange(len(content))] = generator.randrange(256)
        for match in sorted(generator.sample(numbers, 6), key=lambda match: -match.start()):
            content[match.start() : match.end()] = generator.choice([b"0", b"-7", b"9" * 38 + b".0", b".000001"])
        try:
            document = parse_pdf_bytes(bytes(content))
        except InputError:
            continue
        parsed_count += 1
        for passage in chunk_document(document):
            passage.text.encode()  # Raises on a lone surrogate.
    assert parsed_count > 50
