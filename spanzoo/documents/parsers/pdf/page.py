"""Defines the positioned text of a page.

Coordinates are in points. x increases along the text, and y increases downwards.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

# Distances are in ems: multiples of the font size.
MIN_SPAN_GAP = 0.8  # A wider gap may separate table cells or columns.
MIN_WORD_GAP = 0.15
MAX_BASELINE_SHIFT = 0.55  # Superscripts and subscripts are within this distance of their line's baseline.
MIN_HEADING_SCALE = 1.15  # The minimum ratio of a heading's font size to the body text's font size.


@dataclass(slots=True)
class Span:
    """A run of text on one baseline. A gap wider than `MIN_SPAN_GAP` ems starts a new span.

    `is_bold` and `is_monospace` are true only if all words of the span have that style.
    """

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool = False
    is_monospace: bool = False


class Line:
    """The spans that share a baseline, from left to right."""

    def __init__(self, spans: list[Span]) -> None:
        longest = max(spans, key=lambda span: len(span.text))
        self.spans = spans
        self.text = " ".join(span.text for span in spans)
        self.left = spans[0].left
        self.right = max(span.right for span in spans)
        self.baseline = longest.baseline
        self.size = longest.size
        self.is_bold = all(span.is_bold for span in spans)
        self.is_monospace = spans[-1].is_monospace and all(span.is_monospace or span.text.isdecimal() for span in spans)


@dataclass(frozen=True, slots=True, order=True)
class Rule:
    """A horizontal or vertical line that is drawn from `start` to `end`.

    `position` is the y coordinate of a horizontal line, or the x coordinate of a vertical line.
    """

    position: float
    start: float
    end: float


@dataclass(slots=True)
class Page:
    """The extracted content of one page.

    Attributes:
        number: The page number within the file, counted from 1.
        top, bottom: The y coordinates of the page's edges.
        lines: The text in the page's main direction, from top to bottom.
        rotated_lines: One list of lines for each other text direction. Each list uses its direction's coordinates.
        horizontal_rules, vertical_rules: The drawn lines, sorted by position.
        omissions: Descriptions of content that was not extracted, such as "diagonal text".
    """

    number: int
    top: float = 0.0
    bottom: float = 0.0
    lines: list[Line] = field(default_factory=list)
    rotated_lines: list[list[Line]] = field(default_factory=list)
    horizontal_rules: list[Rule] = field(default_factory=list)
    vertical_rules: list[Rule] = field(default_factory=list)
    omissions: set[str] = field(default_factory=set)


def rotate_point(x: float, y: float, direction: int) -> tuple[float, float]:
    """Converts PDF coordinates to the coordinates of text that is rotated counterclockwise by `direction` × 90°."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[direction]


def get_dominant_font_size(lines: Iterable[Line]) -> float:
    """Returns the most common font size among the characters of `lines`.

    A monospaced character counts as 0.1 characters.
    """
    weights: Counter[float] = Counter()
    for line in lines:
        weights[line.size] += len(line.text) * (1 if line.is_monospace else 10)
    return max(weights, key=weights.__getitem__, default=10.0)
