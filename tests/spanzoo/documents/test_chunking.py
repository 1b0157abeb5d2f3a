import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.documents.chunking import MAX_BLOCK_LENGTH, chunk_document
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.headings import strip_section_number

SENTENCE = "The wheel turns when the sluice is open. "
LONG_PARAGRAPH = (SENTENCE * 10).strip()


def get_texts(*blocks):
    return [passage.text for passage in chunk_document(Document(list(blocks)))]


@pytest.mark.parametrize(
    "heading, expected",
    [
        ("2.1. Is it free?", "Is it free?"),
        ("3.2 Wheels", "Wheels"),
        ("Chapter 3: Jobs", "Jobs"),
        ("A.1 Licence", "Licence"),
        ("IV. Stones", "Stones"),
        ("(9)", ""),
        ("Version 3.1.0", "Version 3.1.0"),
        ("3.1.0 (May)", "3.1.0 (May)"),
        ("1802 in review", "1802 in review"),
        ("A mill", "A mill"),
    ],
)
def test_strip_section_number(heading, expected):
    assert strip_section_number(heading) == expected


def test_headings_are_in_heading_path_and_not_in_passage_text():
    blocks = [
        Block(BlockType.HEADING, "1. Denver", 1),
        Block(BlockType.HEADING, "1.1. Leave", 2, anchor="leave"),
        Block(BlockType.PARAGRAPH, "15 days."),
        Block(BlockType.HEADING, "2. Osaka is closed", 1),
    ]
    first, second = chunk_document(Document(blocks, "Handbook"))
    assert (first.heading_path, first.text, first.anchor) == (
        ("Handbook", "1. Denver", "1.1. Leave"),
        "15 days.",
        "leave",
    )
    assert second.text == "Osaka is closed"


def test_term_starts_each_passage_of_its_definition():
    paragraph = Block(BlockType.PARAGRAPH, LONG_PARAGRAPH, 1)
    texts = get_texts(
        Block(BlockType.PARAGRAPH, "The options are:"),
        Block(BlockType.DEFINITION_TERM, "speed"),
        paragraph,
        Block(BlockType.PARAGRAPH, LONG_PARAGRAPH, 1),
        Block(BlockType.PARAGRAPH, "The default is 4.", 1),
        Block(BlockType.PARAGRAPH, "That is all."),
    )
    assert texts == [
        "The options are:\n\nspeed",
        f"speed\n\n{LONG_PARAGRAPH}",
        f"speed\n\n{LONG_PARAGRAPH}\n\nThe default is 4.",
        "That is all.",
    ]


@pytest.mark.parametrize(
    "blocks",
    [
        [Block(BlockType.CODE, "mill --start\n" * 400)],
        [Block(BlockType.LIST_ITEM, LONG_PARAGRAPH, 1) for _ in range(4)],
    ],
)
def test_each_chunk_of_code_or_list_repeats_the_lead_in(blocks):
    lead_in = "To start the mill in winter, do as follows:"
    texts = get_texts(Block(BlockType.PARAGRAPH, f"{LONG_PARAGRAPH} {lead_in}"), *blocks)
    assert len(texts) > 2
    assert all(f"{lead_in}\n\n" in text for text in texts)


def test_table_rows_are_separate_passages():
    assert get_texts(Block(BlockType.TABLE_ROW, "a: 1"), Block(BlockType.TABLE_ROW, "b: 2")) == ["a: 1", "b: 2"]


BLOCK_SHAPES = st.tuples(
    st.sampled_from([BlockType.PARAGRAPH, BlockType.LIST_ITEM, BlockType.TABLE_ROW, BlockType.CODE]),
    st.sampled_from([1, 20, 100, 700]),
    st.integers(0, 2),
    st.booleans(),
)


@given(st.lists(BLOCK_SHAPES, max_size=6))
def test_chunking_preserves_words_and_pages_within_length_limit(shapes):
    blocks = [
        Block(block_type, " ".join(f"p{page}w{index}" for index in range(word_count)), level, page, None, continues)
        for page, (block_type, word_count, level, continues) in enumerate(shapes, 1)
    ]
    located_words = set()
    for passage in chunk_document(Document(blocks)):
        assert len(passage.text) <= MAX_BLOCK_LENGTH + 500
        located_words |= {(word[0], passage.get_page(word.start())) for word in re.finditer(r"\w+", passage.text)}
    assert located_words >= {(word, block.page) for block in blocks for word in block.text.split()}
