"""Converts an HTML tree to blocks in a single traversal."""

import re
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.parsers.html import navigation
from spanzoo.documents.parsers.html.block_buffer import BlockBuffer
from spanzoo.documents.parsers.html.list_numbers import ListCounter, parse_integer
from spanzoo.documents.parsers.html.table_builder import TableBuilder
from spanzoo.documents.parsers.html.visibility import Visibility

_SKIPPED_TAGS = {
    *("-comment", "annotation", "audio", "canvas", "datalist", "embed", "iframe", "noembed", "noframes", "noscript"),
    *("object", "rp", "rt", "script", "select", "style", "svg", "template", "textarea", "title", "video"),
}
_CONTAINER_TAGS = (
    *("address", "article", "aside", "blockquote", "center", "details", "div", "fieldset", "figcaption", "figure"),
    *("footer", "form", "header", "hgroup", "legend", "main", "p", "section"),
)
_ADMONITION_CLASS = re.compile(
    r"(?<![\w-])(admonition|alert|attention|callout|caution|danger|example|hint|important|note|seealso|tip|warning)"
    r"(?![\w-])"
)
_LABEL_CLASS = re.compile(r"(?<![\w-])(admonition-title|markdown-alert-title|rubric)(?![\w-])")
# Matches the class or id of a radio button that switches between tabs.
_TAB_NAME = re.compile(r"(?<![a-z])tab(s|bed)?(?![a-z])")
_EXTERNAL_URL = re.compile(r"//|(?!javascript:)[a-z][a-z+.-]*:", re.IGNORECASE)
_UNMARKED_SUPERSCRIPT = re.compile(r"st|nd|rd|th|TM|SM|\W*|\[.*\]")
_MATH_OPERATORS = {"msup": "^", "msub": "_", "msubsup": "_^", "mfrac": "/"}
_QUESTION_HEADING_LEVEL = 7
_MAX_IMPLICIT_TERM_LENGTH = 250

# A generator function that handles one element. The code before `yield` runs at the start tag, and the code after
# `yield` runs at the end tag. If the handler returns without yielding, the element's children are skipped.
_Handler = Callable[[LexborNode], Iterator[None]]


class BlockExtractor:
    """Converts the visible content of one page to blocks.

    The traversal is iterative, so deep nesting can't overflow the stack.
    """

    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        self._buffer = BlockBuffer()
        self._list_counters: list[ListCounter | None] = []
        self._tables: list[TableBuilder] = []
        self._admonition_start: int | None = None  # The text length at which the innermost admonition began.
        self._is_field_list = False
        self._entry_position: int | None = None  # The text length at the last <hr> or <a name>.
        self._navigation_headings: set[int] = set()
        self.has_navigation = False
        self._handlers: dict[str | None, _Handler] = {
            **dict.fromkeys(_CONTAINER_TAGS, self._visit_container),
            **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), self._visit_heading),
            **dict.fromkeys(("ul", "ol", "menu", "dir"), self._visit_list),
            **dict.fromkeys(("pre", "listing", "xmp", "plaintext"), self._visit_code),
            **dict.fromkeys(("td", "th"), self._visit_cell),
            **dict.fromkeys(("b", "strong"), self._visit_bold),
            **dict.fromkeys(("i", "em", "var"), self._visit_italic),
            **dict.fromkeys(_MATH_OPERATORS, self._visit_math_operation),
            "a": self._visit_link,
            "br": self._visit_line_break,
            "button": self._visit_button,
            "caption": self._visit_caption,
            "dd": self._visit_definition,
            "dl": self._visit_definition_list,
            "dt": self._visit_term,
            "hr": self._visit_horizontal_rule,
            "img": self._visit_image,
            "input": self._visit_input,
            "li": self._visit_list_item,
            "math": self._visit_math,
            "sub": self._visit_subscript,
            "summary": self._visit_summary,
            "sup": self._visit_superscript,
            "table": self._visit_table,
            "tr": self._visit_row,
        }

    def extract_blocks(self) -> list[Block]:
        buffer = self._buffer
        open_elements: list[tuple[LexborNode, Iterator[None] | None]] = []
        node = self._visibility.root.first_child
        while node is not None or open_elements:
            if node is None:
                element, visit = open_elements.pop()
                if visit is not None:
                    next(visit, None)
                node = element.next
                continue
            tag = node.tag
            if tag == "-text":
                buffer.add_text(node.text_content or "")
            elif node.mem_id in self._visibility.navigation:
                buffer.flush_paragraph()
                buffer.counts.navigation_count += 1
                self._discard_navigation(len(buffer.blocks))
            elif tag not in _SKIPPED_TAGS and node.mem_id not in self._visibility.skipped:
                buffer.next_anchor = node.id or buffer.next_anchor
                handler = self._handlers.get(tag)
                visit = handler(node) if handler else None
                if visit is None or next(visit, False) is None:
                    open_elements.append((node, visit))
                    node = node.first_child
                    continue
            node = node.next
        return self._remove_navigation_headings(buffer.finish_page())

    def _discard_navigation(self, first_index: int) -> None:
        """Deletes the blocks from `first_index` on, and marks the heading before them as a navigation heading."""
        blocks = self._buffer.blocks
        del blocks[first_index:]
        self.has_navigation = True
        self._buffer.next_anchor = None
        if blocks and blocks[-1].type is BlockType.HEADING:
            self._navigation_headings.add(id(blocks[-1]))
        elif blocks and navigation.is_navigation_label(blocks[-1]):
            blocks.pop()

    def _remove_navigation_headings(self, blocks: list[Block]) -> list[Block]:
        """Returns `blocks` without the headings whose sections contained only navigation."""
        retained: list[Block] = []
        is_above_removed = False
        for block in reversed(blocks):
            is_empty = not retained or (retained[-1].type is BlockType.HEADING and retained[-1].level <= block.level)
            is_candidate = is_above_removed or id(block) in self._navigation_headings
            is_above_removed = block.type is BlockType.HEADING and is_empty and is_candidate
            if not is_above_removed:
                retained.append(block)
        return retained[::-1]

    def _visit_container(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        buffer.break_block()
        attributes = element.attributes
        classes = attributes.get("class") or ""
        first_index = len(buffer.blocks)
        start_counts = buffer.counts.copy()
        outer_admonition_start = self._admonition_start
        if classes and _ADMONITION_CLASS.search(classes):
            self._admonition_start = start_counts.length
        panel_label = self._visibility.panel_labels.get(element.mem_id)
        has_own_terms = element.tag == "details" or panel_label is not None
        outer_scope = buffer.enter_scope(0) if has_own_terms else None
        if panel_label:
            buffer.add_text(panel_label)
            buffer.flush_implicit_term()
        yield
        counts = buffer.counts.subtract(start_counts)
        is_single_block = len(buffer.blocks) == first_index
        if classes and is_single_block and _LABEL_CLASS.search(classes):
            buffer.flush_label()
        elif element.tag == "p" and is_single_block and self._is_implicit_term(counts):
            buffer.flush_implicit_term()
        else:
            buffer.break_block()
        self._admonition_start = outer_admonition_start
        if outer_scope:
            buffer.leave_scope(outer_scope)
        if len(buffer.blocks) > first_index:
            has_one_block = len(buffer.blocks) == first_index + 1
            is_link_bar = has_one_block and navigation.is_link_bar(buffer.blocks[-1].text, counts)
            if is_link_bar or _is_navigation(element, counts):
                self._discard_navigation(first_index)

    def _is_implicit_term(self, counts: navigation.TextCounts) -> bool:
        """Returns whether the open paragraph, whose text counts are `counts`, acts as a definition term.

        Such a paragraph is bold, is outside any table, and has at most `_MAX_IMPLICIT_TERM_LENGTH` characters. In
        addition, the paragraph must either end with "?" or follow `<hr>` or `<a name>`.
        """
        buffer = self._buffer
        is_bold = counts.bold_length > 0 and counts.emphasized_length >= counts.length
        if not is_bold or counts.length > _MAX_IMPLICIT_TERM_LENGTH or self._tables:
            return False
        start_length = buffer.counts.length - counts.length
        return start_length == self._entry_position or buffer.last_character == "?"

    def _visit_heading(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        level = int((element.tag or "")[1])
        is_admonition_title = level > 1 and self._admonition_start == buffer.counts.length
        if level == 1:
            buffer.counts.title_count += 1
        if is_admonition_title:
            buffer.break_block()
            yield
            buffer.flush_label()
            return
        start_counts = buffer.counts.copy()
        yield from buffer.collect_block(BlockType.HEADING, level)
        counts = buffer.counts.subtract(start_counts)
        is_inside_link = element.parent is not None and "href" in element.parent.attributes
        if buffer.blocks and counts.length and (is_inside_link or counts.length == counts.internal_link_length):
            self._navigation_headings.add(id(buffer.blocks[-1]))

    def _visit_code(self, element: LexborNode) -> Iterator[None]:
        yield from self._buffer.collect_block(BlockType.CODE)

    def _visit_horizontal_rule(self, element: LexborNode) -> Iterator[None]:
        self._buffer.break_block()
        self._buffer.close_implicit_term()
        self._entry_position = self._buffer.counts.length
        yield

    def _visit_list(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        outer_scope = buffer.enter_scope(1)
        first_index = len(buffer.blocks)
        start_counts = buffer.counts.copy()
        self._list_counters.append(ListCounter.from_element(element) if element.tag == "ol" else None)
        yield
        self._list_counters.pop()
        buffer.leave_scope(outer_scope)
        counts = buffer.counts.subtract(start_counts)
        previous = buffer.blocks[first_index - 1] if 0 < first_index <= len(buffer.blocks) else None
        is_outermost = not self._list_counters and not any(table.has_header_cells for table in self._tables[-1:])
        if _is_navigation(element, counts) or (is_outermost and navigation.is_link_list(counts, previous)):
            self._discard_navigation(first_index)

    def _visit_list_item(self, element: LexborNode) -> Iterator[None]:
        self._buffer.break_block()
        self._buffer.close_implicit_term()
        counter = self._list_counters[-1] if self._list_counters else None
        self._buffer.list_marker = counter.generate_marker(element.attributes.get("value")) if counter else ""
        yield
        self._buffer.break_block()
        self._buffer.list_marker = None

    def _visit_definition_list(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        outer_scope = buffer.enter_scope(0)
        first_index = len(buffer.blocks)
        start_counts = buffer.counts.copy()
        was_field_list = self._is_field_list
        self._is_field_list = "field-list" in (element.attributes.get("class") or "")
        yield
        self._is_field_list = was_field_list
        buffer.leave_scope(outer_scope)
        if _is_navigation(element, buffer.counts.subtract(start_counts)):
            self._discard_navigation(first_index)

    def _visit_term(self, element: LexborNode) -> Iterator[None]:
        if self._is_field_list:  # A field such as "Returns" is a part of the enclosing definition.
            self._buffer.break_block()
            yield
            self._buffer.flush_label()
        else:
            yield from self._buffer.collect_block(BlockType.DEFINITION_TERM)

    def _visit_definition(self, element: LexborNode) -> Iterator[None]:
        outer_scope = self._buffer.enter_scope(0 if self._is_field_list else 1)
        yield
        self._buffer.leave_scope(outer_scope)

    def _visit_summary(self, element: LexborNode) -> Iterator[None]:
        self._buffer.break_block()
        yield
        self._buffer.flush_implicit_term()

    def _visit_table(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        buffer.break_block()
        first_index = len(buffer.blocks)
        start_counts = buffer.counts.copy()
        table = TableBuilder(is_layout=element.attributes.get("role") in ("presentation", "none"))
        self._tables.append(table)
        yield
        buffer.break_block()
        self._tables.pop()
        if self._tables:
            outer_table = self._tables[-1]
            outer_table.nested_depth = max(outer_table.nested_depth, table.nested_depth + 1)
            outer_table.is_layout |= outer_table.nested_depth > 1
        counts = buffer.counts.subtract(start_counts)
        is_link_grid = not table.has_header_cells and navigation.is_link_list(counts, None)
        if _is_navigation(element, counts) or (is_link_grid and not counts.title_count):
            self._discard_navigation(first_index)
        elif table.has_data() and len(buffer.blocks) > first_index:
            anchor = buffer.blocks[first_index].anchor
            buffer.blocks[first_index:] = table.make_blocks(buffer.level, anchor)

    def _visit_caption(self, element: LexborNode) -> Iterator[None]:
        first_index = len(self._buffer.blocks)
        yield
        self._buffer.break_block()
        if self._tables:
            self._tables[-1].caption = " ".join(block.text for block in self._buffer.blocks[first_index:])

    def _visit_row(self, element: LexborNode) -> Iterator[None]:
        if self._tables and element.attributes.get("class") == "question":  # DocBook lays out a FAQ as a table.
            self._tables[-1].is_layout = True
            yield from self._buffer.collect_block(BlockType.HEADING, _QUESTION_HEADING_LEVEL)
            return
        if self._tables:
            self._tables[-1].rows.append([])
        yield

    def _visit_cell(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        buffer.break_block()
        first_index = len(buffer.blocks)
        start_counts = buffer.counts.copy()
        yield
        buffer.break_block()
        if not self._tables or self._tables[-1].is_layout:
            return
        table = self._tables[-1]
        counts = buffer.counts.subtract(start_counts)
        row_group = element.parent.parent if element.parent else None
        is_marked_header = element.tag == "th" or (row_group is not None and row_group.tag == "thead")
        table.has_header_cells |= is_marked_header
        table.is_layout |= counts.title_count > 0
        attributes = element.attributes
        table.add_cell(
            buffer.blocks[first_index:],
            is_header=is_marked_header or 0 < counts.length == counts.bold_length,
            # rowspan="0" extends the cell to the end of the table.
            row_span=parse_integer(attributes.get("rowspan"), 1) or 65534,
            column_span=parse_integer(attributes.get("colspan"), 1),
        )

    def _visit_link(self, element: LexborNode) -> Iterator[None]:
        buffer = self._buffer
        counts = buffer.counts
        attributes = element.attributes
        buffer.next_anchor = attributes.get("name") or buffer.next_anchor
        if "href" not in attributes:
            if "name" in attributes and not buffer.has_text:
                self._entry_position = counts.length
            yield
            return
        url = attributes["href"] or ""
        if url.startswith("#") and _is_link_decoration(element):
            return
        start_length = counts.length
        start_link_length = counts.link_length
        yield
        added_length = counts.length - start_length - (counts.link_length - start_link_length)
        counts.link_count += 1
        counts.link_length += added_length
        if not _EXTERNAL_URL.match(url):
            counts.internal_link_length += added_length
        if attributes.get("accesskey") in ("n", "p", "u") or attributes.get("rel") in ("next", "prev", "up"):
            counts.pager_link_count += 1

    def _visit_bold(self, element: LexborNode) -> Iterator[None]:
        counts = self._buffer.counts
        start_counts = counts.copy()
        yield
        counts.bold_length = start_counts.bold_length + counts.length - start_counts.length
        counts.emphasized_length = start_counts.emphasized_length + counts.length - start_counts.length

    def _visit_italic(self, element: LexborNode) -> Iterator[None]:
        counts = self._buffer.counts
        unemphasized_length = counts.length - counts.emphasized_length
        yield
        counts.emphasized_length = counts.length - unemphasized_length

    def _visit_line_break(self, element: LexborNode) -> Iterator[None]:
        self._buffer.break_line()
        yield

    def _visit_button(self, element: LexborNode) -> Iterator[None]:
        """Reads a button's text only if the button labels an accordion or a tab."""
        attributes = element.attributes
        if self._buffer.is_collecting or "aria-expanded" in attributes or attributes.get("role") == "tab":
            yield
            self._buffer.add_text(" ")

    def _visit_input(self, element: LexborNode) -> Iterator[None]:
        self._buffer.next_anchor = None
        attributes = element.attributes
        input_type = (attributes.get("type") or "text").lower()
        is_tab_switch = _TAB_NAME.search(f"{attributes.get('class')} {attributes.get('id')}")
        if input_type in ("checkbox", "radio") and not is_tab_switch:
            self._buffer.add_text("☒ " if "checked" in attributes else "☐ ")
        elif input_type in ("text", "number", "date", "email", "tel", "url") and attributes.get("value"):
            self._buffer.add_text(f" {attributes['value']} ")
        yield

    def _visit_image(self, element: LexborNode) -> Iterator[None]:
        """Adds the `alt` text of an image if the image is a formula, or is an icon that forms a table cell's value."""
        attributes = element.attributes
        text = attributes.get("alt") or ""
        is_cell_value = element.parent is not None and element.parent.tag == "td" and len(text) <= 20
        if is_cell_value or "math" in (attributes.get("class") or ""):
            self._buffer.add_text(f" {text} ")
        yield

    def _visit_math(self, element: LexborNode) -> Iterator[None]:
        if source := element.attributes.get("alttext"):
            self._buffer.add_text(source)
            return
        yield

    def _visit_math_operation(self, element: LexborNode) -> Iterator[None]:
        """Inserts an explicit operator between MathML operands, so that "2³¹" becomes "2^31" rather than "231"."""
        operands = list(element.iter())
        for operand, operator in zip(operands[1:], _MATH_OPERATORS[element.tag or ""], strict=False):
            operand.insert_before(operator)
        yield

    def _visit_superscript(self, element: LexborNode) -> Iterator[None]:
        """Writes an exponent as in "10^6", and omits footnote markers."""
        child = element.first_child
        if child is not None and child.tag == "a" and "#" in (child.attributes.get("href") or ""):
            return
        text = _get_shallow_text(element)
        if text and _UNMARKED_SUPERSCRIPT.fullmatch(text):
            yield
        elif not self._buffer.has_text:
            yield from self._wrap_text("[", "]")
        elif re.fullmatch(r"[-−+]?[\w.]*", text):
            yield from self._wrap_text("^", "")
        else:
            yield from self._wrap_text("^(", ")")

    def _visit_subscript(self, element: LexborNode) -> Iterator[None]:
        yield from self._wrap_text("_" if self._buffer.last_character.isdigit() else "", "")

    def _wrap_text(self, prefix: str, suffix: str) -> Iterator[None]:
        self._buffer.next_prefix = prefix
        yield
        if not self._buffer.next_prefix:
            self._buffer.add_text(suffix)
        self._buffer.next_prefix = ""


def _is_navigation(element: LexborNode, counts: navigation.TextCounts) -> bool:
    if not counts.link_count and not counts.navigation_count:
        return False
    attributes = element.attributes
    names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}".lower()
    return navigation.is_pager(counts) or navigation.is_named_navigation(element.tag or "", names, counts)


def _is_link_decoration(link: LexborNode) -> bool:
    """Returns whether a link within the page is a permalink symbol such as "¶", or a footnote marker."""
    child = link.first_child
    if child is None or child.next is not None:
        return False
    return child.tag == "sup" or (child.text_content or "").strip() in ("#", "¶", "§", "🔗", "↩", "↩︎", "↑", "^")


def _get_shallow_text(element: LexborNode) -> str:
    """Returns the text of the children and grandchildren of `element`.

    Deeper descendants are ignored, because full recursion would take quadratic time on deeply nested markup.
    """
    texts = (child.text_content or child.text(deep=False) for child in element.iter(include_text=True))
    return "".join(texts).strip()
