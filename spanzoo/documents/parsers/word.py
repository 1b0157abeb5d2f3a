"""Parses Word documents (.docx)."""

import re
from pathlib import Path

from spanzoo.documents.document import Document
from spanzoo.documents.parsers.office.charts import format_chart_values
from spanzoo.documents.parsers.office.conversion import convert_document
from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.package import Element, OfficePackage, open_package
from spanzoo.documents.parsers.office.page_numbers import PAGE_NUMBER
from spanzoo.documents.parsers.office.word_markup import extract_text, normalize_markup
from spanzoo.documents.parsers.office.word_styles import W, WordStyles, get_property_value, is_enabled

_PAGE_FIELD = re.compile(r"\s*(PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)


def parse_word(content: bytes, path: Path) -> Document:
    """Parses a Word document with its tracked changes accepted, and without hidden or struck-out text.

    Each distinct header and footer is included once, before the body. A footnote or endnote follows the block that
    cites the note.

    Raises:
        InputError: If the file is damaged, encrypted or over a size limit.
    """
    omissions = Omissions()
    with open_package(content, path, "Word document") as package:
        main_part = package.find_related_part("", "officeDocument") or "word/document.xml"
        styles_part = package.find_related_part(main_part, "styles")
        styles = WordStyles(package.get_root(styles_part) if styles_part else None)
        root = package.get_root(main_part)
        header_roots = [package.get_root(part) for part in _find_headers_and_footers(package, main_part)]
        note_parts = [package.find_related_part(main_part, note_type) for note_type in ("footnotes", "endnotes")]
        note_roots = [package.get_root(part) for part in note_parts if part]
        for part_root in [root, *header_roots, *note_roots]:
            normalize_markup(part_root, styles, omissions)
        title = _find_title(root, styles)
        _prepend_headers(root, header_roots)
        format_chart_values(package)
        converted = package.convert_with_anydoc("docx")
    blocks = convert_document(converted, omissions)
    return Document(blocks, title, omissions.format_descriptions())


def _find_headers_and_footers(package: OfficePackage, main_part: str) -> list[str]:
    """Returns the names of the header and footer parts that Word displays.

    A file may also store first-page and even-page variants that are disabled. These variants are excluded.
    """
    settings_part = package.find_related_part(main_part, "settings")
    settings = package.get_root(settings_part) if settings_part else None
    sections = list(package.get_root(main_part).iter(f"{W}sectPr"))
    displayed_types = {"default"}
    if settings is not None and is_enabled(get_property_value(settings, f"{W}evenAndOddHeaders")):
        displayed_types.add("even")
    if any(is_enabled(get_property_value(section, f"{W}titlePg")) for section in sections):
        displayed_types.add("first")
    parts = [
        package.resolve_reference(main_part, reference)
        for section in sections
        for reference in section.iterchildren(f"{W}headerReference", f"{W}footerReference")
        if reference.get(f"{W}type", "default") in displayed_types
    ]
    return [part for part in dict.fromkeys(parts) if part and part != main_part]


def _find_title(root: Element, styles: WordStyles) -> str:
    """Returns the text of the first paragraph in the Title style.

    The title in the file's metadata is not used, because it is often left over from a template.
    """
    for paragraph in root.iter(f"{W}p"):
        is_title = styles.get_name(get_property_value(paragraph, f"{W}pPr/{W}pStyle")) == "title"
        if is_title and (words := extract_text(paragraph).split()):
            return " ".join(words)
    return ""


def _prepend_headers(root: Element, header_roots: list[Element]) -> None:
    """Moves the distinct paragraphs and tables of the headers and footers to the start of the body."""
    element_by_text: dict[str, Element] = {}
    for header_root in header_roots:
        _mark_page_numbers(header_root)
        for element in header_root:
            element_by_text.setdefault(extract_text(element), element)
    if (body := root.find(f"{W}body")) is not None:
        body[:0] = element_by_text.values()


def _mark_page_numbers(root: Element) -> None:
    """Replaces the cached value of each page number field with `PAGE_NUMBER`.

    The cached value is meaningless, because it is the number of an arbitrary page.
    """
    text_elements = []
    is_in_page_field = False
    for element in root.iter(f"{W}fldSimple", f"{W}instrText", f"{W}fldChar", f"{W}t"):
        if element.tag == f"{W}fldSimple" and _PAGE_FIELD.match(element.get(f"{W}instr", "")):
            text_elements += element.iter(f"{W}t")
        elif element.tag == f"{W}instrText" and _PAGE_FIELD.match(element.text or ""):
            is_in_page_field = True
        elif element.tag == f"{W}fldChar" and element.get(f"{W}fldCharType") == "end":
            is_in_page_field = False
        elif element.tag == f"{W}t" and is_in_page_field:
            text_elements.append(element)
    for text_element in text_elements:
        text_element.text = PAGE_NUMBER
