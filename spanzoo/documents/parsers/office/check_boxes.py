"""Reorders a check box group so that the selected options come first."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

from spanzoo.documents.document import Block, BlockType
from spanzoo.documents.parsers.office.symbols import CHECKED_BOX, UNCHECKED_BOX

_BOXES = (UNCHECKED_BOX, CHECKED_BOX, "☑")
_BEFORE_BOX = re.compile(f"(?=[{''.join(_BOXES)}])")
_MAX_OPTION_LENGTH = 80


def group_check_boxes(blocks: Iterable[Block]) -> Iterator[Block]:
    """Rewrites "☐ Beef ☒ Fish" as "☒ Fish. Not selected: Beef". The options may be in one block or in several.

    The question answering models ignore the boxes, and would otherwise answer with the first option.
    """
    for is_option, group in itertools.groupby(blocks, key=_is_option_block):
        members = list(group)
        if not is_option:
            yield from map(_reorder_inline_options, members)
        elif text := _describe_selection([member.text for member in members]):
            yield dataclasses.replace(members[0], text=text)
        else:
            yield from members


def _is_option_block(block: Block) -> bool:
    return block.type in (BlockType.PARAGRAPH, BlockType.LIST_ITEM) and _is_option(block.text)


def _is_option(text: str) -> bool:
    """Returns whether `text` is one check box followed by a label, within `_MAX_OPTION_LENGTH` characters."""
    return text.startswith(_BOXES) and 1 < len(text) <= _MAX_OPTION_LENGTH and not _BEFORE_BOX.search(text, 1)


def _describe_selection(options: list[str]) -> str | None:
    """Returns the selected `options` followed by the unselected ones, or None if all or none of them are selected."""
    selected = [option.rstrip(".,;") for option in options if not option.startswith(UNCHECKED_BOX)]
    unselected = [option[1:].strip(" .,;") for option in options if option.startswith(UNCHECKED_BOX)]
    if not selected or not unselected:
        return None
    return f"{'; '.join(selected)}. Not selected: {'; '.join(unselected)}"


def _reorder_inline_options(block: Block) -> Block:
    if block.type != BlockType.PARAGRAPH or UNCHECKED_BOX not in block.text:
        return block
    lead_in, *options = _BEFORE_BOX.split(block.text)
    options = [option.strip() for option in options]
    # If each label precedes its box, as in "Yes ☐ No ☒", the last box has no label. `_is_option` rejects that box, so
    # the text is not reordered.
    if all(map(_is_option, options)) and (text := _describe_selection(options)):
        return dataclasses.replace(block, text=lead_in + text)
    return block
