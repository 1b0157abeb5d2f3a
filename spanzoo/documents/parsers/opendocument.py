"""Parses OpenDocument text files (.odt)."""

from pathlib import Path

from lxml import etree

from spanzoo.data.errors import InputError
from spanzoo.documents.document import Document
from spanzoo.documents.parsers.office.conversion import convert_document
from spanzoo.documents.parsers.office.omissions import Omissions
from spanzoo.documents.parsers.office.package import Element, OfficePackage, open_package
from spanzoo.documents.parsers.office.page_numbers import PAGE_NUMBER
from spanzoo.documents.parsers.office.symbols import CHECKED_BOX, UNCHECKED_BOX, format_superscript

MAX_CELLS = 500_000

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"

_MANIFEST = "META-INF/manifest.xml"
_PARAGRAPH_TAGS = (f"{_TEXT}p", f"{_TEXT}h")
_HEADER_TAGS = [f"{_STYLE}{area}{pages}" for area in ("header", "footer") for pages in ("", "-left", "-first")]
_INDEX_TYPES = ("table-of-content", "alphabetical-index", "illustration-index", "table-index", "object-index")
_OMISSION_BY_TAG = {
    **{f"{_TEXT}{index_type}": "table(s) of contents or index(es)" for index_type in _INDEX_TYPES},
    f"{_OFFICE}annotation": "comment(s)",
    f"{_TEXT}deletion": "tracked deletion(s)",
    f"{_DRAW}image": "image(s)",
    f"{_DRAW}object-ole": "embedded object(s)",
}
_MAX_INHERITANCE_DEPTH = 64
# A temporary tag for elements that are to be replaced with their text. `_normalize_markup` strips all elements with
# this tag in one linear pass.
_REPLACED_TAG = "replaced"


def parse_opendocument(content: bytes, path: Path) -> Document:
    """Parses an OpenDocument text with its tracked changes accepted, and without hidden or struck-out text.

    Each distinct header and footer is included once, before the body. A footnote or endnote follows the block that
    cites the note.

    Raises:
        InputError: If the file is damaged, encrypted, over a size limit, or another type of OpenDocument file.
    """
    omissions = Omissions()
    with open_package(content, path, "OpenDocument file") as package:
        body = _get_body(package, path)
        content_root = package.get_root("content.xml")
        styles_root = package.get_root("styles.xml") if "styles.xml" in package else etree.Element("styles")
        named_styles = styles_root.findall(f"{_OFFICE}styles/{_STYLE}style")
        # content.xml and styles.xml each have automatic styles. The name of an automatic style is unique only within
        # its part.
        body_styles = _Styles(named_styles + content_root.findall(f"{_OFFICE}automatic-styles/{_STYLE}style"))
        header_styles = _Styles(named_styles + styles_root.findall(f"{_OFFICE}automatic-styles/{_STYLE}style"))

        _normalize_markup(body, body_styles, omissions)
        title = _find_title(body, body_styles)
        body[:0] = _extract_headers(styles_root, header_styles, omissions)
        if _count_cells(body) > MAX_CELLS:
            raise InputError(f"{path} has more than {MAX_CELLS:,} table cells, which is the limit. Split it.")
        converted = package.convert_with_anydoc("odt")
    blocks = convert_document(converted, omissions)
    return Document(blocks, title, omissions.format_descriptions())


class _Styles:
    """The paragraph and text styles that one part of the file can use."""

    def __init__(self, styles: list[Element]) -> None:
        self._style_by_key = {(style.get(f"{_STYLE}family"), style.get(f"{_STYLE}name")): style for style in styles}

    def get_ancestry(self, element: Element) -> list[Element]:
        """Returns the style of a paragraph or span, followed by the styles that it inherits from."""
        family = "paragraph" if element.tag in _PARAGRAPH_TAGS else "text"
        name = element.get(f"{_TEXT}style-name")
        ancestry: list[Element] = []
        while (family, name) in self._style_by_key and len(ancestry) < _MAX_INHERITANCE_DEPTH:
            ancestry.append(self._style_by_key[family, name])
            name = ancestry[-1].get(f"{_STYLE}parent-style-name")
        return ancestry

    def get_text_property(self, element: Element, attribute: str) -> str:
        """Returns the value of `attribute` in the style of `element`, or an empty string if it is not set."""
        for style in self.get_ancestry(element):
            for properties in style.iterchildren(f"{_STYLE}text-properties"):
                if attribute in properties.attrib:
                    return str(properties.get(attribute))
        return ""


def _get_body(package: OfficePackage, path: Path) -> Element:
    if _MANIFEST in package and package.get_root(_MANIFEST).find(".//{*}encryption-data") is not None:
        raise InputError(f"{path} is encrypted. Save a copy without a password.")
    body = package.get_root("content.xml").find(f"{_OFFICE}body/{_OFFICE}text")
    if body is None:
        raise InputError(f"{path} isn't an OpenDocument text (.odt). Save it as .xlsx, .pptx or PDF.")
    return body


def _count_cells(body: Element) -> int:
    """Returns the number of table cells. One element may represent any number of identical rows or cells."""
    cell_count = 0
    for row in body.iter(f"{_TABLE}table-row"):
        width = sum(max(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), 1) for cell in row)
        cell_count += width * max(int(row.get(f"{_TABLE}number-rows-repeated", 1)), 1)
    return cell_count


def _normalize_markup(root: Element, styles: _Styles, omissions: Omissions) -> None:
    """Edits `root` so that it contains exactly the visible text, and records what is removed."""
    for element in list(root.iter(*_OMISSION_BY_TAG)):
        omissions.add(_OMISSION_BY_TAG[element.tag])
        _replace_with_text(element, "")
    _replace_form_controls(root)
    for element in list(root.iter(f"{_TEXT}*")):
        if (hidden_element := _find_hidden_element(element, styles)) is not None:
            omissions.add_text("hidden", "".join(hidden_element.itertext()))
            _replace_with_text(hidden_element, "")
        elif element.tag == f"{_TEXT}span" and element.text and _is_superscript(element, styles):
            element.text = format_superscript(element.text)
    etree.strip_tags(root, _REPLACED_TAG)


def _replace_with_text(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag = _REPLACED_TAG
    element.text = text


def _replace_form_controls(root: Element) -> None:
    """Replaces each form control with its value. The values are stored in a list at the start of the document."""
    value_by_id = {}
    for control in root.iter(f"{_FORM}*"):
        if control.tag in (f"{_FORM}checkbox", f"{_FORM}radio"):
            is_checked = control.get(f"{_FORM}current-state") == "checked"
            is_selected = control.get(f"{_FORM}current-selected") == "true"
            box = CHECKED_BOX if is_checked or is_selected else UNCHECKED_BOX
            value = f"{box} {control.get(f'{_FORM}label', '')}"
        elif control.tag == f"{_FORM}listbox":
            options = control.iterfind(f"{_FORM}option[@{_FORM}current-selected='true']")
            value = ", ".join(option.get(f"{_FORM}label", "") for option in options)
        elif control.tag == f"{_FORM}password":
            value = ""
        else:
            value = control.get(f"{_FORM}current-value") or control.get(f"{_FORM}label", "")
        value_by_id[control.get(f"{_FORM}id")] = value
    for shape in list(root.iter(f"{_DRAW}control")):
        _replace_with_text(shape, f" {value_by_id.pop(shape.get(f'{_DRAW}control'), '')} ")


def _find_hidden_element(element: Element, styles: _Styles) -> Element | None:
    """Returns the element to hide, if any: `element` itself, or the paragraph of a hidden-paragraph field."""
    is_hidden = element.get(f"{_TEXT}is-hidden") == "true"
    if element.tag == f"{_TEXT}hidden-paragraph":
        return next(element.iterancestors(*_PARAGRAPH_TAGS), None) if is_hidden else None
    if element.tag in (*_PARAGRAPH_TAGS, f"{_TEXT}span"):
        is_hidden = styles.get_text_property(element, f"{_TEXT}display") == "none"
    return element if is_hidden or element.get(f"{_TEXT}display") == "none" else None


def _is_superscript(span: Element, styles: _Styles) -> bool:
    # The text position is "super", "sub" or a signed percentage, optionally followed by a font size.
    position = styles.get_text_property(span, f"{_STYLE}text-position")
    return position.startswith(("super", *"123456789"))


def _find_title(body: Element, styles: _Styles) -> str:
    """Returns the text of the first paragraph in the Title style.

    The title in the file's metadata is not used, because it is often left over from a template.
    """
    for paragraph in body.iterchildren(*_PARAGRAPH_TAGS):
        is_title = any(style.get(f"{_STYLE}name") == "Title" for style in styles.get_ancestry(paragraph))
        if is_title and (words := "".join(paragraph.itertext()).split()):
            return " ".join(words)
    return ""


def _extract_headers(styles_root: Element, styles: _Styles, omissions: Omissions) -> list[Element]:
    """Returns the distinct paragraphs and tables of the headers and footers under `styles_root`.

    Each page number field and page count field is replaced with `PAGE_NUMBER`.
    """
    element_by_text: dict[str, Element] = {}
    for header in list(styles_root.iter(*_HEADER_TAGS)):
        if header.get(f"{_STYLE}display") == "false":
            continue
        for field in list(header.iter(f"{_TEXT}page-number", f"{_TEXT}page-count")):
            _replace_with_text(field, PAGE_NUMBER)
        _normalize_markup(header, styles, omissions)
        for element in header:
            element_by_text.setdefault("".join(element.itertext()), element)
    return list(element_by_text.values())
