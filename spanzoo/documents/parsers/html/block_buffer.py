"""Accumulates the text of HTML elements into blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.parsers.html.navigation import TextCounts

_LINE_BREAK = "\0"  # A placeholder for <br> until whitespace is collapsed. The HTML parser never emits this character.
_INVISIBLE = re.compile("[\x01-\x08\x0e-\x1f\x7f\u00ad\u200b\u2060\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Scope:
    """The state to restore at the end of a list or definition."""

    level: int
    has_implicit_term: bool


class BlockBuffer:
    """The finished blocks of a page, and the text of the open block.

    Attributes:
        blocks: The finished blocks.
        counts: The character and link counts of the text added so far.
        level: The `Block.level` of the open block.
        list_marker: If the next block starts a list item, the item's number, or "" for a bullet. Otherwise None.
        next_anchor: The most recent element id. The next visible text resets this attribute to None.
        next_prefix: Text to insert before the next visible text.
        last_character: The last visible character of the open block, or "".
    """

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.counts = TextCounts()
        self.level = 0
        self.list_marker: str | None = None
        self.next_anchor: str | None = None
        self.next_prefix = ""
        self.last_character = ""
        self._text_fragments: list[str] = []
        self._anchor: str | None = None
        self._label = ""
        self._collected_type: BlockType | None = None
        self._has_implicit_term = False
        self._is_after_line_break = False

    @property
    def has_text(self) -> bool:
        return bool(self.last_character)

    @property
    def is_collecting(self) -> bool:
        """Whether the open block is a heading, a term or code."""
        return self._collected_type is not None

    def add_text(self, text: str) -> None:
        visible_text = text.strip()
        if visible_text:
            if self.next_anchor:
                if not self.has_text or (self.is_collecting and self._anchor is None):
                    self._anchor = self.next_anchor
                self.next_anchor = None
            if self.next_prefix:
                text = self.next_prefix + text.lstrip()
                self.next_prefix = ""
            self.counts.length += len(visible_text)
            self.last_character = visible_text[-1]
            self._is_after_line_break = False
        self._text_fragments.append(text)

    def break_line(self) -> None:
        """Handles `<br>`. Two consecutive `<br>` elements end a paragraph."""
        if self._is_after_line_break and not self.is_collecting:
            self.flush_paragraph()
        else:
            self._text_fragments.append(_LINE_BREAK)
            self._is_after_line_break = True

    def break_block(self) -> None:
        """Ends the open block at a block element's start or end tag.

        Inside a heading, a term or code, this adds a line break instead.
        """
        if not self.is_collecting:
            self.flush_paragraph()
        elif self.has_text and not self._is_after_line_break:
            self.break_line()

    def flush_paragraph(self) -> None:
        """Ends the open paragraph or list item."""
        if self.is_collecting:
            return
        text = self._pop_text()
        if not text:
            return
        if self.list_marker is None:
            self._append_block(BlockType.PARAGRAPH, text)
        else:
            self._append_block(BlockType.LIST_ITEM, text)

    def flush_label(self) -> None:
        """Stores the buffered text as a label, such as "Note", to be prepended to the next paragraph."""
        if not self.is_collecting and (text := self._pop_text()):
            self._flush_pending_label()
            self._label = text if text.endswith((":", "?", "!", ".")) else f"{text}:"

    def flush_implicit_term(self) -> None:
        """Emits the buffered text as an implicit term: a definition term that is not marked up with `<dt>`.

        The term's definition extends to the next implicit term or to the end of the scope.
        """
        if not self.is_collecting and (text := self._pop_text()):
            self.close_implicit_term()
            self._append_block(BlockType.DEFINITION_TERM, text)
            self.level += 1
            self._has_implicit_term = True

    def close_implicit_term(self) -> None:
        if self._has_implicit_term:
            self.level -= 1
            self._has_implicit_term = False

    def enter_scope(self, level_increment: int) -> Scope:
        """Starts a list or definition, and increases `level` by `level_increment`.

        Returns the enclosing `Scope`. Pass that value to `leave_scope` as `outer_scope` to restore the previous state.
        """
        self.break_block()
        outer_scope = Scope(self.level, self._has_implicit_term)
        self.level += level_increment
        self._has_implicit_term = False
        return outer_scope

    def leave_scope(self, outer_scope: Scope) -> None:
        self.break_block()
        self._flush_pending_label()
        self.level = outer_scope.level
        self._has_implicit_term = outer_scope.has_implicit_term

    def collect_block(self, block_type: BlockType, heading_level: int | None = None) -> Iterator[None]:
        """Collects the text of one element into a single block of type `block_type`.

        The generator yields once. All text that is added while the generator is suspended becomes the block. If
        `is_collecting` is already true, the text is added to the open block instead. `heading_level` is the block's
        `level` if the element is a heading, and None otherwise.
        """
        self.break_block()
        if self.is_collecting:
            yield
            self.break_block()
            return
        self._collected_type = block_type
        yield
        anchor = self._anchor or self.next_anchor
        text = self._pop_text()
        self._collected_type = None
        if heading_level is not None and text:
            self._flush_pending_label()
            self.close_implicit_term()
            self.blocks.append(Block(block_type, " ".join(text.split()), heading_level, anchor=anchor))
            self._anchor = None
        elif text:
            self._append_block(block_type, text)

    def finish_page(self) -> list[Block]:
        """Ends the page, and returns its blocks."""
        self.flush_paragraph()
        self._flush_pending_label()
        return self.blocks

    def _pop_text(self) -> str:
        """Returns the buffered text as a browser would render it, and clears the buffer."""
        text = "".join(self._text_fragments) if self.has_text else ""
        self._text_fragments.clear()
        self.last_character = ""
        self._is_after_line_break = False
        if not text:
            return ""
        text = _INVISIBLE.sub("", text)
        if self._collected_type is BlockType.CODE:
            lines = text.replace(_LINE_BREAK, "\n").replace("\xa0", " ").splitlines()
            return "\n".join(line.rstrip() for line in lines).strip("\n")
        return "\n".join(filter(None, (" ".join(line.split()) for line in text.split(_LINE_BREAK))))

    def _flush_pending_label(self) -> None:
        if self._label:
            self.blocks.append(Block(BlockType.PARAGRAPH, self._label, self.level))
            self._label = ""

    def _append_block(self, block_type: BlockType, text: str) -> None:
        if block_type is not BlockType.PARAGRAPH:
            self._flush_pending_label()
        text = " ".join(filter(None, [self.list_marker, self._label, text]))
        self.blocks.append(Block(block_type, text, self.level, anchor=self._anchor))
        self.list_marker = None
        self._label = ""
        self._anchor = None
