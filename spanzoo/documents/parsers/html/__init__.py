"""Parses HTML by the HTML5 rules. The Markdown, EPUB, e-mail and notebook parsers also use this package."""

import re
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.headings import strip_section_number
from spanzoo.documents.parsers.html.extraction import BlockExtractor
from spanzoo.documents.parsers.html.tree import build_tree
from spanzoo.documents.parsers.html.visibility import classify_elements

_TITLE_SEPARATOR = re.compile(r" [-–—|·»] | :: ")


def parse_html(content: bytes, path: Path) -> Document:
    """Returns the main content of a web page, decoded in the encoding that it declares."""
    document = convert_html(content, path, is_xhtml=".xhtml" in path.suffixes)
    if not document.blocks and not document.omissions:
        raise InputError(f"{path} has no text of its own. If images or a script show its text, save that as text.")
    return document


def convert_html(markup: bytes | str, path: Path, is_xhtml: bool = False, is_fragment: bool = False) -> Document:
    """Converts HTML to a document, which may be empty.

    Args:
        markup: The HTML. Bytes are decoded in the encoding that they declare, or else as UTF-8.
        path: The path of the file that contains the HTML, for error messages.
        is_xhtml: Whether a tag such as `<title/>` is self-closing.
        is_fragment: Whether all of the HTML is content, as opposed to a page with a site's header and footer.
    """
    tree = build_tree(markup, path, is_xhtml)
    if tree.body is None:
        return Document([], omissions=["its frames were not read"])
    visibility = classify_elements(tree, is_fragment)
    extractor = BlockExtractor(visibility)
    blocks = extractor.extract_blocks()
    omissions = visibility.omissions
    if extractor.has_navigation and not blocks:
        omissions.append("it has only navigation, such as a table of contents or an index")
    if isinstance(markup, bytes) and any("\ufffd" in block.text for block in blocks):
        omissions.append("some characters are invalid in its declared encoding, which is UTF-8 by default")

    title_element = tree.css_first("title:not(svg title)")
    title = _choose_title(" ".join(title_element.text().split()) if title_element else "", blocks)
    if len(blocks) > 1 and blocks[0].type is BlockType.PARAGRAPH and blocks[0].text == title:
        del blocks[0]
    return Document(blocks, title, omissions)


def _choose_title(declared_title: str, blocks: list[Block]) -> str:
    """Returns the page's title without the site name.

    If `declared_title` consists of the first heading and a site name, the result is the first heading. Otherwise the
    result is `declared_title`.
    """
    heading = next((block.text for block in blocks if block.type is BlockType.HEADING), "")
    title_components = _TITLE_SEPARATOR.split(declared_title)
    if heading and len(title_components) > 1:
        unnumbered = strip_section_number(heading)
        if (
            title_components[0].casefold() in heading.casefold()
            or unnumbered in title_components
            or strip_section_number(declared_title).startswith(unnumbered)
        ):
            return heading
    return declared_title
