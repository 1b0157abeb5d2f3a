"""Parses PowerPoint presentations (.pptx)."""

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

from lxml import etree

from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.office.charts import format_chart_values
from spanzoo.documents.parsers.office.conversion import convert_document
from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.package import Element, OfficePackage, open_package
from spanzoo.documents.parsers.office.symbols import format_superscript

_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_SHAPE_TAGS = (f"{_P}sp", f"{_P}grpSp", f"{_P}graphicFrame", f"{_P}pic", f"{_P}cxnSp")
_PLACEHOLDER_PATH = f"{_P}nvSpPr/{_P}nvPr/{_P}ph"
# A Unicode noncharacter that marks the start of a slide, because anydoc's output has no slide boundaries. A paragraph
# with this marker and the slide number is inserted into each slide.
_SLIDE_MARKER = "\ufdd1"


def parse_powerpoint(content: bytes, path: Path) -> Document:
    """Parses the visible slides and their speaker notes. A block's `page` is its slide's number.

    Raises:
        InputError: If the file is damaged, encrypted or over a size limit.
    """
    omissions = Omissions()
    with open_package(content, path, "PowerPoint presentation") as package:
        slides = _normalize_slides(package, omissions)
        if not slides:
            return Document([], omissions=omissions.format_descriptions())
        has_title_slide = slides[0].find(f".//{_P}ph[@type='ctrTitle']") is not None
        _keep_distinct_footers(slides)
        format_chart_values(package)
        converted = package.convert_with_anydoc("pptx")
    blocks = list(_assign_slide_numbers(convert_document(converted, omissions)))
    title = blocks[0].text if has_title_slide and blocks and blocks[0].type == BlockType.HEADING else ""
    return Document(blocks, title, omissions.format_descriptions())


def _normalize_slides(package: OfficePackage, omissions: Omissions) -> list[Element]:
    """Removes the hidden slides, normalizes the visible slides, and returns the visible slides' root elements."""
    main_part = package.find_related_part("", "officeDocument") or "ppt/presentation.xml"
    slide_by_part: dict[str, Element] = {}
    for slide_number, reference in enumerate(package.get_root(main_part).findall(f"{_P}sldIdLst/{_P}sldId"), 1):
        part = package.resolve_reference(main_part, reference)
        if part is None or part in slide_by_part:
            omissions.add("damaged slide(s)")
            reference.getparent().remove(reference)
            continue
        slide = package.get_root(part)
        if slide.get("show") in ("0", "false"):
            omissions.add("hidden slide(s)")
            reference.getparent().remove(reference)
            continue
        slide_by_part[part] = slide
        _normalize_shapes(slide, omissions)
        if notes_part := package.find_related_part(part, "notesSlide"):
            _normalize_shapes(package.get_root(notes_part), omissions)
        if comments_part := package.find_related_part(part, "comments"):
            omissions.add("comment(s)", len(package.get_root(comments_part)))
        _insert_slide_marker(slide, slide_number)
    return list(slide_by_part.values())


def _normalize_shapes(slide: Element, omissions: Omissions) -> None:
    """Removes the hidden shapes of a slide or its notes, and rewrites superscripts."""
    for shape in list(slide.iter(*_SHAPE_TAGS)):
        properties = shape.find(f"*/{_P}cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            omissions.add("hidden shape(s)")
            shape.getparent().remove(shape)
    omissions.add("image(s)", len(slide.findall(f".//{_P}pic")))
    omissions.add("embedded object(s)", len(slide.findall(f".//{_A}graphicData//{_P}embed")))
    for run in slide.iter(f"{_A}r"):
        properties = run.find(f"{_A}rPr")
        text_element = run.find(f"{_A}t")
        # The baseline shift is positive for a superscript, and negative for a subscript.
        if properties is not None and text_element is not None and properties.get("baseline", "0")[:1] not in "0-":
            text_element.text = format_superscript(text_element.text or "")


def _keep_distinct_footers(slides: list[Element]) -> None:
    """Converts the first occurrence of each footer and fixed date to an ordinary shape.

    anydoc skips footer and date placeholders, but reads ordinary shapes.
    """
    seen_texts = set()
    for slide in slides:
        for shape in slide.iter(f"{_P}sp"):
            placeholder = shape.find(_PLACEHOLDER_PATH)
            if placeholder is None or placeholder.get("type") not in ("ftr", "dt"):
                continue
            text = "".join(shape.itertext(f"{_A}t"))
            has_automatic_value = shape.find(f".//{_A}fld") is not None
            if text not in seen_texts and not has_automatic_value:
                seen_texts.add(text)
                placeholder.getparent().remove(placeholder)


def _insert_slide_marker(slide: Element, slide_number: int) -> None:
    """Inserts a marker as the first shape of `slide`, and moves the title shape directly after the marker.

    The marker is a shape whose text is `_SLIDE_MARKER` followed by `slide_number`.
    """
    shape_tree = slide.find(f"{_P}cSld/{_P}spTree")
    if shape_tree is None:
        return
    for shape in shape_tree.findall(f"{_P}sp"):
        placeholder = shape.find(_PLACEHOLDER_PATH)
        if placeholder is not None and placeholder.get("type") in ("title", "ctrTitle"):
            shape_tree.insert(0, shape)
            break
    marker = etree.Element(f"{_P}sp")
    element = marker
    for tag in (f"{_P}txBody", f"{_A}p", f"{_A}r", f"{_A}t"):
        element = etree.SubElement(element, tag)
    element.text = f"{_SLIDE_MARKER}{slide_number}"
    shape_tree.insert(0, marker)


def _assign_slide_numbers(blocks: Iterable[Block]) -> Iterator[Block]:
    """Removes the markers that `_insert_slide_marker` added, and sets each block's `page` to its slide number.

    An untitled slide gets a heading such as "Slide 3".
    """
    slide_number = None
    is_slide_start = False
    for block in blocks:
        _, marker, number = block.text.partition(_SLIDE_MARKER)
        if marker and number.isdecimal() and len(number) < 10:
            slide_number = int(number)
            is_slide_start = True
            continue
        if is_slide_start and block.type != BlockType.HEADING:
            # Without a heading, the slide's content would belong to the previous slide's heading.
            yield Block(BlockType.HEADING, f"Slide {slide_number}", 1, slide_number)
        is_slide_start = False
        level = 1 if block.type == BlockType.HEADING else block.level
        yield dataclasses.replace(block, level=level, page=slide_number)
