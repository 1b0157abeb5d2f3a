from pathlib import Path

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers.powerpoint import parse_powerpoint
from tests.spanzoo.documents.office_files import get_texts, serialize_document

POSITION = (0, 0, 1000, 1000)


@pytest.fixture
def presentation():
    return pptx.Presentation()


def add_slide(presentation, title, text="", layout="Title and Content"):
    slide = presentation.slides.add_slide(presentation.slide_layouts.get_by_name(layout))
    slide.shapes.title.text = title
    slide.placeholders[1].text = text
    return slide


def parse_presentation(presentation):
    return parse_powerpoint(serialize_document(presentation), Path("file.pptx"))


def test_slide_numbers_titles_and_notes_are_extracted(presentation):
    add_slide(presentation, "Depot move", "Autumn", layout="Title Slide")
    add_slide(presentation, "Draft", "Not approved").element.set("show", "0")
    add_slide(presentation, "", "No title")
    slide = add_slide(presentation, "Budget", "It is $86,000.")
    slide.shapes.element.append(slide.shapes.title.element)  # The title is now last in the stacking order.
    slide.notes_slide.notes_text_frame.text = "Ann approved it."
    document = parse_presentation(presentation)
    assert [(block.page, block.type == BlockType.HEADING, block.text) for block in document.blocks] == [
        (1, True, "Depot move"),
        (1, False, "Autumn"),
        (3, True, "Slide 3"),
        (3, False, "No title"),
        (4, True, "Budget"),
        (4, False, "It is $86,000."),
        (4, False, "Ann approved it."),
    ]
    assert document.title == "Depot move"
    assert document.omissions == ["1 hidden slide(s) omitted"]


def test_tables_and_charts_become_rows(presentation):
    slide = add_slide(presentation, "Vans")
    table = slide.shapes.add_table(2, 3, *POSITION).table
    for cell, text in zip(table.iter_cells(), ["Van", "Rate", "Deposit", "Luton", "", "$310"], strict=True):
        cell.text = text
    data = CategoryChartData(number_format="0%")
    data.categories = ["North", "South"]
    data.add_series("Share", [0.45, 0.55])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, *POSITION, data)
    rows = [block for block in parse_presentation(presentation).blocks if block.type == BlockType.TABLE_ROW]
    assert [row.text for row in rows] == ["Van: Luton; Deposit: $310", "North; Share: 45%", "South; Share: 55%"]
    assert {row.page for row in rows} == {1}


def test_grouped_superscript_is_extracted_and_hidden_content_is_omitted(presentation):
    slide = add_slide(presentation, "Limits")
    paragraph = slide.shapes.add_group_shape().shapes.add_textbox(*POSITION).text_frame.paragraphs[0]
    for text, attributes in [("Rated for 10", {}), ("6", {"baseline": "30000"}), (" old", {"strike": "sngStrike"})]:
        run = paragraph.add_run()
        run.text = text
        run._r.get_or_add_rPr().attrib.update(attributes)
    hidden_box = slide.shapes.add_textbox(*POSITION)
    hidden_box.text = "Draft"
    hidden_box.element.nvSpPr.cNvPr.set("hidden", "1")
    document = parse_presentation(presentation)
    assert get_texts(document) == ["Limits", "Rated for 10⁶"]
    assert document.omissions == ["1 hidden shape(s) omitted", "3 character(s) of struck-out text omitted"]


def test_footer_appears_once(presentation):
    for title in ("First", "Second"):
        add_slide(presentation, title, "Version 4").placeholders[1].element.ph.set("type", "ftr")
    assert get_texts(parse_presentation(presentation)) == ["First", "Version 4", "Second"]
