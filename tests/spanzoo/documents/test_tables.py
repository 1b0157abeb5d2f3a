import pytest

from spanzoo.documents.document import BlockType
from spanzoo.documents.tables import Cell, convert_table


def make_rows(*rows):
    """Returns rows of `Cell` objects.

    Each argument is one row: either a list of `Cell` objects, or a string of "|"-separated cell texts. In a string, "*"
    marks a header cell.
    """
    return [
        [Cell(text.lstrip("*"), text.startswith("*")) for text in row.split("|")] if isinstance(row, str) else row
        for row in rows
    ]


@pytest.mark.parametrize(
    "rows, expected",
    [
        (["*Member|*Joining|*Annual", "Student||$95", "||"], ["Member: Student; Annual: $95"]),
        (["Van|Rate", "Luton|$92", "Transit|$65"], ["Van: Luton; Rate: $92", "Van: Transit; Rate: $65"]),
        (["E210|pump blocked", "E213|fan worn"], ["E210: pump blocked", "E213: fan worn"]),
        (["Tea|$2", "Soup|$4", "Pie|$5"], ["Tea: $2", "Soup: $4", "Pie: $5"]),
        (["*Syntax:|Timeout N", "*Default:|60"], ["Syntax: Timeout N\nDefault: 60"]),
        (
            [
                [Cell("Route", True, row_span=2), Cell("Winter", True, column_span=2)],
                "*Adult|*Child",
                [Cell("Holm", row_span=2), Cell("$21"), Cell("$11")],
                [Cell("free", column_span=2)],
            ],
            ["Route: Holm; Winter Adult: $21; Winter Child: $11", "Route: Holm; Winter Adult / Child: free"],
        ),
        (
            ["a|1", [Cell("The first", column_span=2)], "b|2", [Cell("The second", column_span=2)]],
            ["a: 1; The first", "b: 2; The second"],
        ),
    ],
)
def test_values_follow_their_column_names(rows, expected):
    assert [block.text for block in convert_table(make_rows(*rows))] == expected


def test_title_and_group_rows_become_the_caption():
    rows = make_rows([Cell("Fares", True, column_span=2)], "*Route|*Fare", [Cell("Winter", column_span=2)], "Holm|$21")
    (block,) = convert_table(rows)
    assert (block.caption, block.text) == ("Fares: Winter", "Route: Holm; Fare: $21")


def test_single_column_table_becomes_paragraphs():
    blocks = convert_table(make_rows("Welcome.|", "It rains.|"))
    assert [(block.type, block.text) for block in blocks] == [
        (BlockType.PARAGRAPH, "Welcome."),
        (BlockType.PARAGRAPH, "It rains."),
    ]


def test_long_merged_cell_is_truncated_when_repeated():
    rows = make_rows([Cell("a" * 10_000, row_span=100), Cell("1")], *["2"] * 99)
    assert sum(len(block.text) for block in convert_table(rows, 0)) < 40_000
