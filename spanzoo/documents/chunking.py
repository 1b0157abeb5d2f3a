"""Splits a document into self-contained passages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.headings import shorten_heading
from spanzoo.documents.passage import Passage
from spanzoo.documents.sections import Section, split_sections

# All lengths are in characters.
MIN_PASSAGE_LENGTH = 300  # A shorter passage is merged with the next block.
# The maximum length of a passage of joined blocks. A block over `MAX_BLOCK_LENGTH` is split into chunks of about this
# length.
MAX_JOINED_LENGTH = 1200
MAX_BLOCK_LENGTH = 2400  # A block up to this length is never split.
_OVERLAP_LENGTH = 200
# The maximum length of a fragment: a paragraph that needs the surrounding text, such as "The default is 4."
_MAX_FRAGMENT_LENGTH = 100
_MAX_LEAD_IN_LENGTH = 250

_LABEL = re.compile(r"[A-Z][\w-]*(?: [\w-]+){0,2}:?")
_ONLY_LABELS = re.compile(r"(?:[\w-]+(?: [\w-]+)?:\s*+)+")
_SENTENCE_END = re.compile(r"[.!?]\s+(?=[A-Z])")


@dataclass
class _Segment:
    """A block together with its continuations on later pages, or one chunk of a long block."""

    block: Block
    text: str
    page: int | None
    page_breaks: list[tuple[int, int]] = field(default_factory=list)


def chunk_document(document: Document) -> Iterator[Passage]:
    """Yields the passages of `document` in reading order.

    A passage never crosses a heading, a definition term or a table row. A passage inside a definition starts with the
    defined term. Each chunk of a list or code block starts with its lead-in, the sentence that introduces it. Headings
    appear only in `heading_path`.
    """
    for section in split_sections(document):
        segments = (part for segment in _join_continuations(section.blocks) for part in _split_segment(segment))
        for group in _group_segments(list(segments)):
            passage = _make_passage(section, group)
            if not _ONLY_LABELS.fullmatch(passage.text):  # Skips a bare label, such as "Diagram:" above an image.
                yield passage


def _join_continuations(blocks: list[Block]) -> Iterator[_Segment]:
    start = 0
    for end in range(1, len(blocks) + 1):
        if end < len(blocks) and blocks[end].continues_previous:
            continue
        first = blocks[start]
        separator = "\n" if first.type is BlockType.CODE else " "
        segment = _Segment(first, separator.join(block.text for block in blocks[start:end]), first.page)
        offset = len(first.text) + 1
        for block in blocks[start + 1 : end]:
            if block.page is not None:
                segment.page_breaks.append((offset, block.page))
            offset += len(block.text) + 1
        yield segment
        start = end


def _split_segment(segment: _Segment) -> Iterator[_Segment]:
    """Splits `segment` at sentence or line ends if its text is longer than `MAX_BLOCK_LENGTH`.

    Except in code, consecutive chunks overlap, so that an answer at a chunk boundary is not split.
    """
    text = segment.text
    if len(text) <= MAX_BLOCK_LENGTH:
        yield segment
        return
    is_code = segment.block.type is BlockType.CODE
    separators = ("\n\n", "\n", " ") if is_code else ("\n", ". ", "; ", " ")
    # Each chunk of a table row repeats the first field, which identifies the row.
    row_key = text[:_MAX_FRAGMENT_LENGTH].partition("; ")[0] if segment.block.type is BlockType.TABLE_ROW else ""
    page = segment.page
    pending_breaks = segment.page_breaks[::-1]
    start = 0
    while True:
        is_last = len(text) - start <= MAX_JOINED_LENGTH + MIN_PASSAGE_LENGTH
        end = len(text) if is_last else _find_boundary(text, start + MAX_JOINED_LENGTH, separators)
        while pending_breaks and pending_breaks[-1][0] <= start:
            page = pending_breaks.pop()[1]
        prefix = f"{row_key}; " if row_key and start else ""
        part = _Segment(segment.block, prefix + text[start:end].rstrip(), page)
        for offset, next_page in reversed(pending_breaks):
            if offset >= end:
                break
            part.page_breaks.append((offset - start + len(prefix), next_page))
        if part.text:
            yield part
        if is_last:
            return
        start = end if is_code else _find_boundary(text, end - _OVERLAP_LENGTH // 2, separators)


def _find_boundary(text: str, limit: int, separators: Iterable[str]) -> int:
    """Returns the offset at which to split `text`: the end of a separator, or `limit` if no separator is found.

    Each of `separators` is tried in order. The search runs backward from `limit` for `MIN_PASSAGE_LENGTH` characters.
    """
    for separator in separators:
        index = text.rfind(separator, limit - MIN_PASSAGE_LENGTH, limit)
        if index >= 0:
            return index + len(separator)
    return limit


def _group_segments(segments: list[_Segment]) -> Iterator[list[_Segment]]:
    """Groups the `segments` of one section into passages, and yields each passage as a list of segments."""
    group: list[_Segment] = []
    length = 0
    lead_ins: list[_Segment] = []  # The segments that the current segment depends on, outermost first.
    for index, segment in enumerate(segments):
        following = segments[index + 1] if index + 1 < len(segments) else None
        while lead_ins and not _depends_on_lead_in(segment, lead_ins[-1]):
            lead_ins.pop()
        if group and not _should_merge_segments(group[-1], length, segment, following):
            yield group
            group = [_shorten_lead_in(lead_ins[-1], segment)] if lead_ins else []
            length = sum(len(member.text) for member in group)
        group.append(segment)
        length += len(segment.text)
        if _is_lead_in(segment, following) or _is_parent_item(segment, following):
            lead_ins.append(segment)
    if group:
        yield group


def _depends_on_lead_in(segment: _Segment, lead_in: _Segment) -> bool:
    """Returns whether `segment` belongs to the list, list item or code block introduced by `lead_in`."""
    block = segment.block
    if block.level != lead_in.block.level:
        return block.level > lead_in.block.level
    if lead_in.block.type is BlockType.LIST_ITEM:
        return block.type is not BlockType.LIST_ITEM and block.level > 0
    return block.type in (BlockType.CODE, BlockType.LIST_ITEM)


def _is_parent_item(segment: _Segment, following: _Segment | None) -> bool:
    """Returns whether `segment` is a short list item that serves as the title of its nested blocks."""
    is_short_item = segment.block.type is BlockType.LIST_ITEM and len(segment.text) <= _MAX_LEAD_IN_LENGTH
    return is_short_item and following is not None and _depends_on_lead_in(following, segment)


def _is_lead_in(segment: _Segment, following: _Segment | None) -> bool:
    """Returns whether `segment` introduces `following`: `segment` ends with a colon, or `following` is code."""
    if following is None or following.block.type is BlockType.TABLE_ROW:
        return False
    if segment.block.type in (BlockType.CODE, BlockType.TABLE_ROW):
        return False
    return following.block.type is BlockType.CODE or segment.text.endswith(":")


def _is_label(segment: _Segment) -> bool:
    """Returns whether `segment` is a short paragraph that acts as a subtitle, such as "Example" or "See also:"."""
    is_paragraph = segment.block.type is BlockType.PARAGRAPH
    return is_paragraph and bool(_LABEL.fullmatch(segment.text))


def _should_merge_segments(previous: _Segment, length: int, segment: _Segment, following: _Segment | None) -> bool:
    """Returns whether to append `segment` to the current passage.

    `previous` is the last segment of the current passage, and `length` is the passage's character count.
    """
    if previous.block.type is BlockType.TABLE_ROW or segment.block is previous.block:
        return False
    # Each table row is a separate passage. The exception is a table's first row, which is merged with a short lead-in.
    if segment.block.type is BlockType.TABLE_ROW:
        return length <= _MAX_FRAGMENT_LENGTH
    joined_length = length + len(segment.text)
    if length <= _MAX_FRAGMENT_LENGTH:
        return True
    if _is_lead_in(previous, segment):
        return joined_length <= MAX_BLOCK_LENGTH
    is_fragment = len(segment.text) <= _MAX_FRAGMENT_LENGTH and segment.block.type is not BlockType.LIST_ITEM
    if is_fragment and (following is None or following.block.type is BlockType.TABLE_ROW):
        return joined_length <= MAX_BLOCK_LENGTH
    if joined_length > MAX_JOINED_LENGTH:
        return False
    if _is_label(segment) and length > MIN_PASSAGE_LENGTH // 2:
        return False
    if length < MIN_PASSAGE_LENGTH or segment.block.type is BlockType.CODE:
        return True
    if _is_parent_item(segment, following):
        return False
    if segment.block.type is BlockType.LIST_ITEM:
        return joined_length <= 2 * MIN_PASSAGE_LENGTH or len(segment.text) <= _MAX_FRAGMENT_LENGTH
    continues_sentence = previous.block.type is BlockType.CODE and segment.text.lstrip("(,")[:1].islower()
    return continues_sentence or (is_fragment and segment.text.endswith("."))


def _shorten_lead_in(lead_in: _Segment, dependent: _Segment) -> _Segment:
    """Returns the last sentence of `lead_in`, with the page and anchor of the segment `dependent`."""
    text = lead_in.text[-_MAX_LEAD_IN_LENGTH:]
    sentence_starts = [match.end() for match in _SENTENCE_END.finditer(text) if len(text) - match.end() > 30]
    if sentence_starts:
        text = text[sentence_starts[-1] :]
    elif len(text) < len(lead_in.text):
        text = text.partition(" ")[2]
    return _Segment(Block(BlockType.PARAGRAPH, text, anchor=dependent.block.anchor), text, dependent.page)


def _make_passage(section: Section, segments: list[_Segment]) -> Passage:
    text = section.term
    page = segments[0].page
    page_breaks: list[tuple[int, int]] = []
    previous_type = None
    for segment in segments:
        if text:
            text += "\n" if previous_type is segment.block.type is BlockType.LIST_ITEM else "\n\n"
        current_page = page_breaks[-1][1] if page_breaks else page
        if segment.page is not None and segment.page != current_page:
            page_breaks.append((len(text), segment.page))
        page_breaks.extend((len(text) + offset, next_page) for offset, next_page in segment.page_breaks)
        text += segment.text
        previous_type = segment.block.type
    caption = segments[-1].block.caption
    heading_path = (*section.heading_path, shorten_heading(caption)) if caption else section.heading_path
    return Passage(text, heading_path, page, segments[0].block.anchor or section.anchor, tuple(page_breaks))
