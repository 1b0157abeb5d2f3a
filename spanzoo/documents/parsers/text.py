"""Parses plain text, and infers headings, lists, definitions and indented code from the layout."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from spanzoo.data.files.compression import open_text
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.headings import strip_section_number
from spanzoo.documents.wrapping import dehyphenate_text, unwrap_text

ANSI_ESCAPE = re.compile(r"\x1b\[[\d;?]*+[A-Za-z]")

_PARAGRAPH = re.compile(r"^[^\S\n]*+\S[^\n]*+(?:\n[^\S\n]*+\S[^\n]*+)*+", re.MULTILINE)
# Matches a title with an underline and an optional overline.
_UNDERLINED_HEADING = re.compile(
    r"^(?P<overline>([=~^*#+-])\2{2,}+[ \t]*+\r?\n[ \t]*+)?(?P<title>[\w\"'(`][^\r\n]{0,150}+)\r?\n"
    r"(?P<rule>[=~^*#+-])(?P=rule){2,}+[ \t]*+\r?$",
    re.MULTILINE,
)
_RULE_LINE = re.compile(r"^([=~^*#+`'\":._-])\1{2,}+(?=[ \t\r]*+$)", re.MULTILINE)
_MARKED_HEADING = re.compile(r"(#{1,6}|={1,6}) +(\w[^\n]{0,150})")
_LIST_MARKER = re.compile(r"^[ \t]*+(?:[-*+•◦▪] ++|(?=(?:\d\d?|[a-z])[.)] ))", re.MULTILINE)
_PRIVATE_KEY = re.compile(r"^(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----|PuTTY-User-Key-File-)", re.MULTILINE)
_MAX_KEY_FILE_LENGTH = 20_000
_MAX_TERM_LENGTH = 50
_NUMBERED_HEADING_LEVEL = 10  # Numbered headings rank below underlined headings.


@dataclass(frozen=True, slots=True)
class _Paragraph:
    text: str
    offset: int
    indent: int


def decode_text(content: bytes, path: Path) -> str:
    """Decodes UTF-8 without changing any offset.

    A lone carriage return becomes a line feed. Each character of an ANSI escape sequence, such as a color code, becomes
    a soft hyphen, which is invisible.
    """
    with open_text(content, path, "Save it as UTF-8.") as stream:
        text = re.sub(r"\r(?!\n)", "\n", stream.read())
    return ANSI_ESCAPE.sub(lambda escape: "\u00ad" * len(escape[0]), text)


def parse_text(content: bytes, path: Path) -> Document:
    text = decode_text(content, path)
    document = convert_text(text)
    document.contains_secrets = len(text) < _MAX_KEY_FILE_LENGTH and bool(_PRIVATE_KEY.search(text))
    return document


def convert_text(text: str) -> Document:
    """Converts plain `text` to a document. The document's `source_text` has no heading rules or line-end hyphens."""
    heading_levels: dict[int, int] = {}  # Keyed by the heading's offset.
    rule_styles: dict[str, int] = {}

    def remove_rules(match: re.Match[str]) -> str:
        if not _is_underlined_heading(match):
            return match[0]
        style = match["rule"] * 2 if match["overline"] else match["rule"]
        heading_levels[match.start("title")] = rule_styles.setdefault(style, len(rule_styles) + 1)
        return (
            "\n" * (match.start("title") - match.start()) + match["title"] + "\n" * (match.end() - match.end("title"))
        )

    source_text = dehyphenate_text(replace_rules_with_newlines(_UNDERLINED_HEADING.sub(remove_rules, text)))
    blocks = list(_find_blocks(source_text, heading_levels))
    text_without_contents = _blank_table_of_contents(source_text, blocks)
    if text_without_contents != source_text:
        source_text = text_without_contents
        blocks = list(_find_blocks(source_text, heading_levels))
    return Document([block for block in blocks if re.search(r"\w", block.text)], source_text=source_text)


def replace_rules_with_newlines(text: str) -> str:
    """Replaces each character of a line such as "=====" with a newline, so that the line separates paragraphs."""
    return _RULE_LINE.sub(lambda rule: "\n" * len(rule[0]), text)


def _is_underlined_heading(match: re.Match[str]) -> bool:
    """Returns whether the "title" group of `match` is a heading, underlined by the "rule" group.

    Otherwise, the title is a sentence or a command, and the rule is a separator line.
    """
    title = match["title"].rstrip()
    rule_length = match.end() - match.start("rule")
    if abs(rule_length - len(title)) <= 2:
        return True
    return not title[0].islower() and not title.endswith((".", ",", ":", ";"))


def _blank_table_of_contents(text: str, blocks: list[Block]) -> str:
    """Replaces each table of contents in `text` with spaces.

    A paragraph counts as a table of contents if most of its lines repeat numbered headings.
    """
    headings = [block.text for block in blocks if block.type is BlockType.HEADING]
    numbered_headings = {heading.rstrip(".") for heading in headings if strip_section_number(heading) != heading}

    def replace_paragraph_with_spaces(match: re.Match[str]) -> str:
        entries = [" ".join(line.split()).rstrip(". 0123456789") for line in match[0].split("\n")]
        is_contents = len(entries) > 1 and sum(entry in numbered_headings for entry in entries) >= 0.6 * len(entries)
        return re.sub(r"\S", " ", match[0]) if is_contents else match[0]

    return _PARAGRAPH.sub(replace_paragraph_with_spaces, text) if len(numbered_headings) > 1 else text


def _split_paragraphs(text: str, heading_offsets: dict[int, int]) -> Iterator[_Paragraph]:
    for match in _PARAGRAPH.finditer(text):
        paragraph = match[0].rstrip()
        last_line_start = paragraph.rfind("\n") + 1
        if last_line_start and match.start() + last_line_start in heading_offsets:
            yield _Paragraph(paragraph[:last_line_start].rstrip(), match.start(), _measure_indent(paragraph))
            yield _Paragraph(paragraph[last_line_start:], match.start() + last_line_start, 0)
        else:
            yield _Paragraph(paragraph, match.start(), _measure_indent(paragraph))


def _measure_indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip())].expandtabs())


def _find_blocks(text: str, heading_levels: dict[int, int]) -> Iterator[Block]:
    term_indent = None  # The indent of the open definition's term.
    lead_in_indent = None  # The indent of the paragraph that introduces the current code block.
    for paragraph in _split_paragraphs(text, heading_levels):
        is_code = lead_in_indent is not None and paragraph.indent > lead_in_indent
        if not is_code and (heading := _parse_heading(paragraph, heading_levels)):
            term_indent = lead_in_indent = None
            yield heading
            continue
        if term_indent is not None and paragraph.indent <= term_indent:
            term_indent = None
        level = 0 if term_indent is None else 1
        if _LIST_MARKER.match(paragraph.text):
            for item in _LIST_MARKER.split(paragraph.text):
                yield Block(BlockType.LIST_ITEM, unwrap_text(item), level + 1)
            lead_in_indent = None
            continue
        if is_code and not _is_prose(paragraph.text):
            lines = textwrap.dedent(paragraph.text.replace("\u00ad", "")).splitlines()
            yield Block(BlockType.CODE, "\n".join(lines), level)
            continue
        first_line, _, rest = paragraph.text.partition("\n")
        body, body_indent = paragraph.text, paragraph.indent
        if term_indent is None and _is_term(first_line.strip(), paragraph.indent, rest):
            yield Block(BlockType.DEFINITION_TERM, unwrap_text(first_line).rstrip(":"))
            term_indent, level = paragraph.indent, 1
            body, body_indent = rest, _measure_indent(rest)
        yield Block(BlockType.PARAGRAPH, unwrap_text(body), level)
        lead_in_indent = body_indent if body.endswith(":") else None


def _parse_heading(paragraph: _Paragraph, heading_levels: dict[int, int]) -> Block | None:
    """Returns `paragraph` as a heading block, or None if `paragraph` is not a heading.

    A heading is underlined, starts with "#" or "=", or is a numbered title or question. `heading_levels` maps the
    offset of each underlined heading to its level.
    """
    if len(paragraph.text) > 200:
        return None
    text = paragraph.text.lstrip()
    offset = paragraph.offset + len(paragraph.text) - len(text)
    if paragraph.offset in heading_levels:
        return Block(BlockType.HEADING, unwrap_text(text), heading_levels[paragraph.offset], offset=offset)
    if marked := _MARKED_HEADING.fullmatch(paragraph.text):
        title = unwrap_text(marked[2].rstrip("#= "))
        return Block(BlockType.HEADING, title, len(marked[1]), offset=offset + marked.start(2))
    title = strip_section_number(text)
    number = text.removesuffix(title).strip()
    if not number or not title[:1].isupper() or "  " in title.partition("\n")[0]:
        return None
    depth = len(re.findall(r"\.\d", number))
    words = title.split()
    is_title_case = all(not word[0].islower() for word in words if len(word) > 4)
    is_title = "\n" not in text and len(words) <= 10 and not title.endswith((":", ",", ";"))
    # These conditions prevent a numbered step, or a line such as "12 Mill Lane", from being parsed as a heading.
    if depth:
        is_title &= is_title_case or not title.endswith(".")
    else:
        is_title &= is_title_case and not number.isdigit()
    if title.endswith("?") or is_title:
        return Block(BlockType.HEADING, unwrap_text(text), _NUMBERED_HEADING_LEVEL + depth, offset=offset)
    return None


def _is_term(line: str, indent: int, rest: str) -> bool:
    """Returns whether `line` is a definition term, and the following text `rest` is its definition.

    A term has at most `_MAX_TERM_LENGTH` characters. `rest` must be indented by more than `indent`, the indent of
    `line`.
    """
    if not rest or _measure_indent(rest) <= indent or len(line) > _MAX_TERM_LENGTH:
        return False
    return rest.lstrip()[0].isupper() and not line.endswith((",", ".", "{"))


def _is_prose(text: str) -> bool:
    return text.lstrip()[0].isupper() and text.endswith((".", ":")) and len(text.split(maxsplit=8)) > 8
