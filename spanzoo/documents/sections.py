"""Groups a document's blocks into sections by their enclosing headings and definition terms."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.headings import HeadingStack, shorten_heading, strip_question_number, strip_section_number

_MAX_TERM_LENGTH = 400
_MAX_TERMS_IN_PATH = 3
_MAX_TERM_LIST_LENGTH = 600
_MAX_LOOKAHEAD_BLOCKS = 300


@dataclass
class Section:
    """Consecutive blocks that are under the same headings and definition terms.

    Attributes:
        heading_path: The title, the headings, and the terms of all but the innermost enclosing definition.
        term: The term of the innermost enclosing definition, or an empty string.
        anchor: The anchor of `term` or of the nearest heading.
        blocks: The content, which has no headings or terms.
    """

    heading_path: tuple[str, ...]
    term: str
    anchor: str | None
    blocks: list[Block] = field(default_factory=list)


def split_sections(document: Document) -> Iterator[Section]:
    """Yields the sections of `document` that have content."""
    headings = HeadingStack(document.title)
    terms: list[Block] = []
    heading_anchor = None

    def start_section() -> Section:
        outer_terms = [shorten_heading(term.text) for term in terms[-_MAX_TERMS_IN_PATH - 1 : -1]]
        anchor = next((term.anchor for term in reversed(terms) if term.anchor), heading_anchor)
        return Section((*headings.path, *outer_terms), terms[-1].text if terms else "", anchor)

    section = start_section()
    for block in _complete_lead_ins(list(_demote_empty_labels(_merge_synonyms(document.blocks)))):
        # A list item's `level` counts the item's own list. Subtracting 1 gives the level of the list, which determines
        # whether the item is inside the current definition.
        level = block.level - 1 if block.type is BlockType.LIST_ITEM else block.level
        closes_definition = bool(terms) and level <= terms[-1].level and not block.continues_previous
        if block.type not in (BlockType.HEADING, BlockType.DEFINITION_TERM) and not closes_definition:
            section.blocks.append(block)
            continue
        if section.blocks:
            yield section
        if block.type is BlockType.HEADING:
            headings.push_heading(block)
            heading_anchor = block.anchor or heading_anchor
            terms.clear()
        while terms and level <= terms[-1].level:
            terms.pop()
        if block.type is BlockType.DEFINITION_TERM:
            terms.append(dataclasses.replace(block, text=block.text[:_MAX_TERM_LENGTH]))
        section = start_section()
        if block.type is BlockType.DEFINITION_TERM and len(block.text) > _MAX_TERM_LENGTH:
            # The definition's passages repeat only a truncated term, so the full term becomes a separate passage.
            yield dataclasses.replace(section, term="", blocks=[dataclasses.replace(block, type=BlockType.PARAGRAPH)])
        elif block.type not in (BlockType.HEADING, BlockType.DEFINITION_TERM):
            section.blocks.append(block)
    if section.blocks:
        yield section


def _merge_synonyms(blocks: list[Block]) -> list[Block]:
    """Joins consecutive terms that share a definition, such as "-q" and "--quiet", and drops blank blocks."""
    merged: list[Block] = []
    for block in blocks:
        if not block.text.strip():
            continue
        if block.type is BlockType.DEFINITION_TERM:
            block = dataclasses.replace(block, text=strip_question_number(block.text))
        previous = merged[-1] if merged else None
        if (
            previous
            and previous.type is block.type is BlockType.DEFINITION_TERM
            and previous.level == block.level
            and len(previous.text) + len(block.text) < _MAX_TERM_LENGTH
        ):
            text = f"{previous.text}, {block.text}"
            merged[-1] = dataclasses.replace(previous, text=text, anchor=previous.anchor or block.anchor)
        else:
            merged.append(block)
    return merged


def _demote_empty_labels(blocks: list[Block]) -> Iterator[Block]:
    """Emits a heading or term that has no content as a paragraph, so that its words still appear in a passage."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        is_followed_by_heading = following is not None and following.type is BlockType.HEADING
        if block.type is BlockType.HEADING:
            yield block
            is_empty = following is None or (is_followed_by_heading and following.level <= block.level)
            if is_empty and (text := strip_section_number(block.text)):
                yield Block(BlockType.PARAGRAPH, text, 0, block.page, block.anchor)
        elif block.type is BlockType.DEFINITION_TERM and (
            following is None or is_followed_by_heading or following.level <= block.level
        ):
            yield dataclasses.replace(block, type=BlockType.PARAGRAPH)
        else:
            yield block


def _complete_lead_ins(blocks: list[Block]) -> Iterator[Block]:
    """Inserts a list of the defined terms after a lead-in such as "The modes are:", to complete the sentence."""
    for index, block in enumerate(blocks):
        yield block
        if block.type is not BlockType.PARAGRAPH or not block.text.endswith(":") or index + 1 == len(blocks):
            continue
        first_term = blocks[index + 1]
        if first_term.type is not BlockType.DEFINITION_TERM or first_term.level < block.level:
            continue
        terms = []
        for later in blocks[index + 1 : index + _MAX_LOOKAHEAD_BLOCKS]:
            if later.type is BlockType.DEFINITION_TERM and later.level == first_term.level:
                terms.append(later.text)
            elif later.type is BlockType.HEADING or later.level <= first_term.level:
                break
        text = "\n".join(terms)
        if len(text) > _MAX_TERM_LIST_LENGTH:
            text = text[:_MAX_TERM_LIST_LENGTH].rpartition("\n")[0] + "\n…"
        yield Block(BlockType.LIST_ITEM, text, block.level + 1, block.page)
