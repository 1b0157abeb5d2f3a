"""Rewrites Word's XML so that it contains exactly the visible text, in elements that anydoc reads."""

import re
from contextlib import suppress

from lxml import etree

from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.package import Element
from spanzoo.documents.parsers.office.symbols import CHECKED_BOX, UNCHECKED_BOX, decode_symbol, format_superscript
from spanzoo.documents.parsers.office.word_styles import W, WordStyles, get_property_value, is_enabled

_MARKUP_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_INDEX_STYLE_NAME = re.compile(r"toc (\d|heading)|table of figures|index (\d|heading)")
# The child elements that are kept when a hidden run is emptied. anydoc needs matching start and end markers for each
# field.
_RUN_STRUCTURE_TAGS = (f"{W}rPr", f"{W}fldChar", f"{W}instrText")
_OMISSION_BY_TAG = {
    "{http://schemas.openxmlformats.org/drawingml/2006/picture}pic": "image(s)",
    "{urn:schemas-microsoft-com:vml}imagedata": "image(s)",
    "{urn:schemas-microsoft-com:office:office}OLEObject": "embedded object(s)",
    f"{W}altChunk": "embedded document(s)",
    f"{W}subDoc": "linked document(s)",
    f"{W}commentReference": "comment(s)",
}


def normalize_markup(root: Element, styles: WordStyles, omissions: Omissions) -> None:
    """Removes the invisible content of `root` in place, and records the removed content in `omissions`.

    `root` is the root element of a document's body, header, footer or notes.
    """
    _remove_deletions(root, omissions)
    _unwrap_content_controls(root)
    for element in root.iter(*_OMISSION_BY_TAG):
        if not _is_fallback(element):
            omissions.add(_OMISSION_BY_TAG[element.tag])
    for paragraph in list(root.iter(f"{W}p")):
        _normalize_paragraph(paragraph, styles, omissions)
    for paragraph in reversed(root.findall(f".//{W}p/{W}pPr/{W}rPr/{W}del/../../..")):
        _merge_into_next_paragraph(paragraph)


def extract_text(element: Element) -> str:
    return "".join(text_element.text or "" for text_element in element.iter(f"{W}t"))


def _is_fallback(element: Element) -> bool:
    """Returns whether `element` is in the copy of a drawing that Word stores for older programs."""
    return next(element.iterancestors(f"{_MARKUP_COMPATIBILITY}Fallback"), None) is not None


def _remove_deletions(root: Element, omissions: Omissions) -> None:
    """Accepts the tracked deletions of runs and table rows, and removes the placeholders of empty form fields."""
    for deleted_text in root.iter(f"{W}delText"):
        omissions.add_text("deleted", deleted_text.text or "")
    for marker in list(root.iter(f"{W}del", f"{W}moveFrom")):
        parent = marker.getparent()
        if parent.tag == f"{W}trPr":
            _remove_element(parent.getparent())
        elif parent.tag == f"{W}rPr":
            # A marker inside `w:rPr` means that the paragraph mark was deleted or moved. `normalize_markup` later
            # merges the paragraph into the next paragraph.
            marker.tag = f"{W}del"
        else:
            parent.remove(marker)
    for control in root.findall(f".//{W}sdtPr/{W}showingPlcHdr/../.."):
        if is_enabled(get_property_value(control, f"{W}sdtPr/{W}showingPlcHdr")):
            omissions.add("prompt(s) of empty form fields")
            for text_element in control.iter(f"{W}t"):
                text_element.text = ""


def _remove_element(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def _unwrap_content_controls(root: Element) -> None:
    """Replaces content controls and `w:customXml` elements with their children.

    anydoc skips the table rows and cells inside these wrapper elements.
    """
    etree.strip_elements(root, f"{W}sdtPr", f"{W}sdtEndPr", f"{W}customXmlPr", f"{W}rubyPr", f"{W}rt")
    etree.strip_tags(root, f"{W}sdt", f"{W}sdtContent", f"{W}customXml")
    # A `w:ruby` element is text with a phonetic guide. `strip_elements` has removed the guide (`w:rt`), so only the
    # base text remains.
    for ruby in root.findall(f".//{W}r/{W}ruby"):
        _replace_with_text(ruby, extract_text(ruby))


def _normalize_paragraph(paragraph: Element, styles: WordStyles, omissions: Omissions) -> None:
    style_id = get_property_value(paragraph, f"{W}pPr/{W}pStyle")
    if _INDEX_STYLE_NAME.fullmatch(styles.get_name(style_id)):
        omissions.add("line(s) of a table of contents or an index")
        _remove_element(paragraph)
        return
    for run in list(paragraph.iter(f"{W}r")):
        # The runs in a text box belong to the box's own paragraphs.
        if next(run.iterancestors(f"{W}p"), None) is paragraph:
            _normalize_run(run, styles.resolve_run_properties(run.find(f"{W}rPr"), style_id), omissions)

    mark_properties = styles.resolve_run_properties(paragraph.find(f"{W}pPr/{W}rPr"), style_id)
    if is_enabled(mark_properties.get("vanish")) and not extract_text(paragraph).strip():
        _remove_element(paragraph)  # A hidden paragraph must not consume a list number.


def _normalize_run(run: Element, properties: dict[str, str], omissions: Omissions) -> None:
    is_hidden = is_enabled(properties.get("vanish"))
    if is_hidden or is_enabled(properties.get("strike")) or is_enabled(properties.get("dstrike")):
        omissions.add_text("hidden" if is_hidden else "struck-out", extract_text(run))
        is_whitespace = not is_hidden and extract_text(run).isspace()
        if not is_whitespace:
            run[:] = list(run.iterchildren(_RUN_STRUCTURE_TAGS))
        return
    for child in list(run):
        if child.tag == f"{W}t" and properties.get("vertAlign") == "superscript":
            child.text = format_superscript(child.text or "")
        elif child.tag == f"{W}noBreakHyphen":
            _replace_with_text(child, "-")
        elif child.tag == f"{W}sym":
            _replace_with_text(child, _decode_symbol_element(child, omissions))
        elif child.tag == f"{W}fldChar" and (value := _get_form_field_value(child)):
            text_element = etree.Element(f"{W}t")
            child.addprevious(text_element)
            _replace_with_text(text_element, value)


def _replace_with_text(element: Element, text: str) -> None:
    element.clear()
    element.tag = f"{W}t"
    element.set(_XML_SPACE, "preserve")
    element.text = text


def _decode_symbol_element(symbol: Element, omissions: Omissions) -> str:
    with suppress(ValueError):
        code = int(symbol.get(f"{W}char", "")[-2:], 16)  # Word adds 0xF000 to the font's own code.
        if character := decode_symbol(symbol.get(f"{W}font", ""), code):
            return character
    omissions.add("character(s) in a symbol font")
    return " "


def _get_form_field_value(field_start: Element) -> str | None:
    """Returns the state of a legacy check box or drop-down list, which Word doesn't store as text."""
    if (check_box := field_start.find(f"{W}ffData/{W}checkBox")) is not None:
        state = get_property_value(check_box, f"{W}checked")
        if state is None:
            state = get_property_value(check_box, f"{W}default")
        return CHECKED_BOX if is_enabled(state) else UNCHECKED_BOX
    if (drop_down := field_start.find(f"{W}ffData/{W}ddList")) is not None:
        selected_index = (
            get_property_value(drop_down, f"{W}result") or get_property_value(drop_down, f"{W}default") or "0"
        )
        for index, entry in enumerate(drop_down.iterchildren(f"{W}listEntry")):
            if str(index) == selected_index:
                return str(entry.get(f"{W}val", ""))
    return None


def _merge_into_next_paragraph(paragraph: Element) -> None:
    """Accepts a deleted paragraph mark. As in Word, the merged paragraph has the second paragraph's formatting."""
    next_paragraph = paragraph.getnext()
    while next_paragraph is not None and next_paragraph.tag in (f"{W}bookmarkEnd", f"{W}moveFromRangeEnd"):
        next_paragraph = next_paragraph.getnext()
    content = [child for child in paragraph if child.tag != f"{W}pPr"]
    if next_paragraph is not None and next_paragraph.tag == f"{W}p":
        for child in reversed(content):
            next_paragraph.insert(0, child)
        _remove_element(paragraph)
    elif not extract_text(paragraph):
        _remove_element(paragraph)
