"""Parses reStructuredText, including Sphinx's directives and roles.

docutils isn't used, because it drops the content of every unregistered directive, and Sphinx projects define custom
directives. This parser reads an unknown directive as a definition or a note.
"""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.text import decode_text, replace_rules_with_newlines
from spanzoo.documents.parsers.text_tables import parse_grid_table, parse_simple_table
from spanzoo.documents.tables import Cell, convert_table
from spanzoo.documents.wrapping import dehyphenate_text, unwrap_text

_MAX_NESTING_DEPTH = 20  # Deeper content is read as a paragraph.

_RULE = re.compile(r"([=~^*#+`'\":._-])\1{2,}")
_DIRECTIVE = re.compile(r"\.\. +([\w:.+-]+?) ?::(?: +(.*))?")
_FOOTNOTE = re.compile(r"\.\. +(?P<shown>\[[^\]]+\]) *")
_FIELD = re.compile(r":(?P<shown>[^:`]{1,80}:)(?: +|$)")
_LIST_MARKER = re.compile(r"(?:[-*+•]|#\.|(?P<shown>\(?(?:\d{1,3}|[a-z])[.)]))(?: +|$)")
_SIMPLE_TABLE_BORDER = re.compile(r"=++(?: ++=++)++")
_INLINE_MARKUP = re.compile(
    r"""``(?P<literal>[^`]{1,500}+)``
    | (?::[\w:+.-]{1,40}:)?`[~!]?(?P<interpreted>[^`]{1,500}+)`_{0,2}
    | (?<![\w*])\*\*?(?P<emphasis>[^*\s][^*]{0,500}+)(?<!\s)\*\*?(?![\w*])
    | \ ?\[(?:\#[\w-]*+|\d++)\]_
    | \\(?P<escaped>[*`_|\\])""",
    re.VERBOSE,
)
_SUPERSCRIPT_ROLE = re.compile(r"(?:\\\s)?:sup(?:erscript)?:(?=`)")

_CODE_DIRECTIVES = {"code", "code-block", "console", "doctest", "math", "parsed-literal", "sourcecode", "testcode"}
_INVISIBLE_DIRECTIVES = {
    *("contents", "currentmodule", "default-domain", "default-role", "highlight", "image", "index", "meta", "module"),
    *("moduleauthor", "role", "sectionauthor", "sectnum", "tabularcolumns", "testcleanup", "testsetup", "toctree"),
}
_UNREADABLE_DIRECTIVE = re.compile(r"(literal)?include|raw|auto\w+|kernel-doc")
_CONTAINER_DIRECTIVES = {"compound", "container", "figure", "glossary", "hlist", "only", "rst-class", "table", "tabs"}
_LABELS = {"versionadded": "New in version", "versionchanged": "Changed in version", "seealso": "See also"}
_ADMONITIONS = {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "todo", "warning"}


@dataclass(frozen=True, slots=True)
class _Line:
    """A stripped line. `indent` is in columns, and `offset` is the character offset of `text` in the file."""

    text: str
    indent: int
    offset: int


def parse_restructuredtext(content: bytes, path: Path) -> Document:
    text = decode_text(content, path)
    lines = []
    offset = 0
    for line in text.split("\n"):
        whitespace = line[: len(line) - len(line.lstrip())]
        lines.append(_Line(line.strip(), len(whitespace.expandtabs()), offset + len(whitespace)))
        offset += len(line) + 1
    parser = _Parser()
    parser.parse_body(lines, level=0, depth=0)
    source_text = dehyphenate_text(replace_rules_with_newlines(text))
    return Document(parser.blocks, omissions=list(parser.omissions), source_text=source_text)


class _Parser:
    """Converts reStructuredText lines to blocks.

    Each `_parse_…` method parses the construct at `lines[start]`, and returns the index of the first line after the
    construct.
    """

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.omissions: dict[str, None] = {}
        self._heading_levels: dict[str, int] = {}
        self._prefix = ""  # The list number or label that the next paragraph starts with.
        self._is_list_item = False

    def parse_body(self, lines: list[_Line], level: int, depth: int) -> None:
        if depth > _MAX_NESTING_DEPTH:
            self._add_text(_join_lines(lines), level)
            return
        indent = min((line.indent for line in lines if line.text), default=0)
        index = 0
        while index < len(lines):
            line = lines[index]
            if not line.text:
                index += 1
            elif line.indent > indent:  # An indented block is a block quote.
                end = _find_indented_end(lines, index, indent)
                self.parse_body(lines[index:end], level, depth + 1)
                index = end
            else:
                index = self._parse_construct(lines, index, level, depth)

    def _parse_construct(self, lines: list[_Line], start: int, level: int, depth: int) -> int:
        line = lines[start]
        if depth == 0 and (heading_end := self._parse_heading(lines, start)):
            return heading_end
        if line.text.startswith(("+-", "+=")) or _SIMPLE_TABLE_BORDER.fullmatch(line.text):
            return self._parse_table(lines, start, level)
        if _RULE.fullmatch(line.text):
            return start + 1
        is_explicit_markup = line.text == ".." or line.text.startswith((".. ", "__ "))
        marker = _FOOTNOTE.match(line.text) or _LIST_MARKER.match(line.text) or _FIELD.match(line.text)
        if not is_explicit_markup and not marker:
            return self._parse_paragraph(lines, start, level, depth)

        end = _find_indented_end(lines, start + 1, line.indent)
        body = lines[start + 1 : end]
        if marker:
            self._is_list_item = True
            self._prefix = marker["shown"] or ""
            self.parse_body(_prepend_line(line.text[marker.end() :], body), level + 1, depth + 1)
            self._prefix, self._is_list_item = "", False
        elif directive := _DIRECTIVE.fullmatch(line.text):
            self._add_directive(directive[1].lower(), directive[2] or "", body, level, depth)
        return end  # Other explicit markup (a comment, a link target or a substitution) produces no block.

    def _parse_heading(self, lines: list[_Line], start: int) -> int | None:
        has_overline = bool(_RULE.fullmatch(lines[start].text))
        title_index = start + 1 if has_overline else start
        if title_index + 1 >= len(lines):
            return None
        title, rule = lines[title_index], lines[title_index + 1]
        if not title.text or rule.indent or not _RULE.fullmatch(rule.text):
            return None
        style = rule.text[:2] if has_overline else rule.text[0]
        level = self._heading_levels.setdefault(style, len(self._heading_levels) + 1)
        self.blocks.append(Block(BlockType.HEADING, _remove_markup(title.text), level, offset=title.offset))
        return title_index + 2

    def _parse_paragraph(self, lines: list[_Line], start: int, level: int, depth: int) -> int:
        line = lines[start]
        end = start + 1
        while end < len(lines) and lines[end].text and lines[end].indent <= line.indent:
            end += 1
        if line.text.startswith(">>>"):
            self._add_code(lines[start:end], level)
            return end
        text = _join_lines(lines[start:end])
        if text.endswith("::"):
            self._add_text(text[:-2] if text[-3:-2].isspace() or text == "::" else text[:-1], level)
            code_end = _find_indented_end(lines, end, line.indent)
            self._add_code(lines[end:code_end], level)
            return code_end
        if end == start + 1 and end < len(lines) and lines[end].text:
            definition_end = _find_indented_end(lines, end, line.indent)
            self._add_text(text, level, BlockType.DEFINITION_TERM)
            self.parse_body(lines[end:definition_end], level + 1, depth + 1)
            return definition_end
        self._add_text(text, level)
        return end

    def _parse_table(self, lines: list[_Line], start: int, level: int) -> int:
        is_grid = lines[start].text.startswith("+")
        end = start + 1
        while end < len(lines) and lines[end].text:
            end += 1
        # A simple table may have blank lines between its rows, and ends with a border.
        while not is_grid and end < len(lines) and (end == start + 1 or not lines[end - 1].text.startswith("=")):
            end += 1
            while end < len(lines) and lines[end].text:
                end += 1
        texts = [_restore_indent(line, lines[start].indent) for line in lines[start:end] if line.text]
        rows, header_row_count = parse_grid_table(texts) if is_grid else parse_simple_table(texts)
        if not rows:
            self._add_code(lines[start:end], level)
        cells = [[Cell(_remove_markup(cell.text), column_span=cell.column_span) for cell in row] for row in rows]
        self.blocks.extend(convert_table(cells, header_row_count, level=level))
        return end

    def _add_directive(self, name: str, argument: str, body: list[_Line], level: int, depth: int) -> None:
        options = list(itertools.takewhile(lambda line: _FIELD.match(line.text), body))
        body = body[len(options) :]
        if name in _INVISIBLE_DIRECTIVES:
            return
        if _UNREADABLE_DIRECTIVE.fullmatch(name):
            self.omissions[f"the content that its `{name}` directives insert was not read"] = None
        elif name in _CODE_DIRECTIVES:
            self._add_code(_prepend_line(argument, body) if name == "math" else body, level)
        elif name == "list-table":
            has_header = any(line.text.startswith(":header-rows:") and not line.text.endswith("0") for line in options)
            rows = _parse_list_table(body)
            self.blocks.extend(convert_table(rows, int(has_header), caption=argument or None, level=level))
        elif name in _CONTAINER_DIRECTIVES or not (argument or name in _ADMONITIONS or name in _LABELS):
            self.parse_body(body, level, depth + 1)
        elif name in _ADMONITIONS or name == "seealso":
            self._prefix = f"{_LABELS.get(name, name.capitalize())}:"
            self.parse_body(_prepend_line(argument, body), level, depth + 1)
            self._prefix = ""
        elif name in _LABELS or name in ("admonition", "deprecated", "rubric", "sidebar", "topic"):
            label = "Deprecated since version" if name == "deprecated" else _LABELS.get(name, "")
            self._add_text(f"{label} {argument}:", level)
            self.parse_body(body, level, depth + 1)
        else:
            self.blocks.append(Block(BlockType.DEFINITION_TERM, argument, level))
            self.parse_body(body, level + 1, depth + 1)

    def _add_text(self, source: str, level: int, block_type: BlockType = BlockType.PARAGRAPH) -> None:
        if text := _remove_markup(source):
            if self._is_list_item and block_type is BlockType.PARAGRAPH:
                block_type = BlockType.LIST_ITEM
            self.blocks.append(Block(block_type, f"{self._prefix} {text}".lstrip(), level))
            self._prefix, self._is_list_item = "", False

    def _add_code(self, lines: list[_Line], level: int) -> None:
        indent = min((line.indent for line in lines if line.text), default=0)
        if code := "\n".join(_restore_indent(line, indent) for line in lines).strip("\n"):
            self.blocks.append(Block(BlockType.CODE, code, level))


def _find_indented_end(lines: list[_Line], start: int, indent: int) -> int:
    """Returns the index of the first non-blank line at or after `start` whose indent is at most `indent`."""
    while start < len(lines) and (not lines[start].text or lines[start].indent > indent):
        start += 1
    return start


def _prepend_line(text: str, body: list[_Line]) -> list[_Line]:
    """Returns `body` with `text` inserted as the first line, at the indent of `body`.

    `text` is the remainder of the line after a list marker or a directive name.
    """
    indent = min((line.indent for line in body if line.text), default=0)
    is_only_child = text.endswith("::") or text.startswith(("- ", "* ", ".. "))
    return [_Line(text, indent - 1 if is_only_child else indent, 0), *body]


def _restore_indent(line: _Line, base_indent: int) -> str:
    return " " * (line.indent - base_indent) + line.text if line.text else ""


def _join_lines(lines: list[_Line]) -> str:
    return "\n".join(line.text for line in lines)


def _parse_list_table(lines: list[_Line]) -> list[list[Cell]]:
    rows: list[list[list[str]]] = []
    cell_indent = None
    for line in lines:
        if line.text.startswith("* -") and (cell_indent is None or line.indent < cell_indent):
            cell_indent = line.indent + 2
            rows.append([[line.text[3:]]])
        elif line.text.startswith("-") and line.indent == cell_indent:
            rows[-1].append([line.text[1:]])
        elif rows:
            rows[-1][-1].append(line.text)
        else:
            rows.append([[line.text]])
    return [[Cell(_remove_markup(" ".join(cell_lines))) for cell_lines in row] for row in rows]


def _remove_markup(source: str) -> str:
    return unwrap_text(_INLINE_MARKUP.sub(_get_rendered_text, _SUPERSCRIPT_ROLE.sub("^", source)))


def _get_rendered_text(match: re.Match[str]) -> str:
    if text := match["interpreted"]:
        label, separator, _ = text.rpartition("<")
        return label.rstrip() if separator and label.strip() and text.endswith(">") else text
    return match["literal"] or match["emphasis"] or match["escaped"] or ""
