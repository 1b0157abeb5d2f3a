"""Defines `Document`, the output of every parser: a sequence of typed blocks."""

import enum
from dataclasses import dataclass, field


class BlockType(enum.Enum):
    PARAGRAPH = enum.auto()
    HEADING = enum.auto()
    LIST_ITEM = enum.auto()
    DEFINITION_TERM = enum.auto()
    TABLE_ROW = enum.auto()
    CODE = enum.auto()


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, list item, definition term, table row or code listing.

    Attributes:
        type: The type of the block.
        text: The visible text, without hard wraps except in code. A list item starts with its number, if it has one.
            A table row includes its column names, as in "Name: Mill; Built: 1802".
        level: For a heading, the rank, where 1 is the highest. For any other block, the number of enclosing lists and
            definitions. The blocks that follow a definition term and have a greater `level` are the term's definition.
        page: The page or slide that the block starts on, counted from 1.
        anchor: The URL fragment that links to the block.
        continues_previous: Whether the block is the rest of the previous paragraph, after a page break.
        caption: For a table row, the caption of its table.
        offset: For a block of a text file, its start offset in `Document.source_text`.
    """

    type: BlockType
    text: str
    level: int = 0
    page: int | None = None
    anchor: str | None = None
    continues_previous: bool = False
    caption: str | None = None
    offset: int | None = None


@dataclass
class Document:
    """A parsed file.

    Attributes:
        blocks: The content, in reading order.
        title: The title that the file declares, or an empty string.
        omissions: Descriptions of the content that could not be extracted, such as "pages 3-5 have no text".
        contains_secrets: Whether the file stores passwords or private keys. A directory scan skips such a file.
        source_text: For a text file, the text with its markup replaced by whitespace. Character offsets are the same
            as in the file.
    """

    blocks: list[Block]
    title: str = ""
    omissions: list[str] = field(default_factory=list)
    contains_secrets: bool = False
    source_text: str | None = None
