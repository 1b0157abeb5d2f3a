"""Groups the lines of a region into paragraphs, headings, list items and code."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers.pdf.page import MIN_HEADING_SCALE, Line, Page, get_dominant_font_size

SENTENCE_END = re.compile(r"[.!?:。][\"”’)⁰¹²³⁴-⁹]*$")
_BULLET = re.compile(r"[•◦▪▫■□●○‣·⋆∗➢✓] ?")
_AMBIGUOUS_MARKER = re.compile(r"([-–—*☐☒]|\(?(\d{1,3}|[a-z]|[ivx]{1,4})[.)]|\[\w{1,8}\]) ")
_FOOTNOTE_NUMBER = re.compile(r"[⁰¹²³⁴-⁹]+ ")
_CATEGORY = re.compile(r"\[[A-Z][A-Za-z ]{2,30}\]")
_NUMBERED_HEADING = re.compile(r"(\d+|[A-Z])(\.\d+)+\.? ")
_MAX_HEADING_LENGTH = 200
_MAX_TERM_LENGTH = 200


@dataclass(frozen=True)
class BodyStyle:
    """The typography of a document's body text.

    Attributes:
        size: The font size of the body text.
        line_spacing: The distance between the baselines of a paragraph, in ems.
        is_monospace: Whether most text is monospaced. If true, a monospaced font doesn't indicate code.
        is_bold: Whether most text is bold. If true, bold type doesn't indicate a heading.
    """

    size: float
    line_spacing: float
    is_monospace: bool
    is_bold: bool


@dataclass
class Paragraph:
    """Consecutive lines of one region that form a block. `text` includes the line breaks."""

    type: BlockType
    lines: list[Line]
    text: str
    page: int
    continues_previous: bool = False

    @property
    def size(self) -> float:
        return get_dominant_font_size(self.lines)


def measure_body_style(pages: list[Page]) -> BodyStyle:
    lines = [line for page in pages for line in page.lines]
    size = get_dominant_font_size(lines)
    steps = sorted(
        (line.baseline - previous.baseline) / size
        for previous, line in itertools.pairwise(lines)
        if line.size == size and line.text[0].islower() and 0.9 * size < line.baseline - previous.baseline < 2.6 * size
    )
    return BodyStyle(
        size=size,
        line_spacing=steps[len(steps) // 4] if steps else 1.25,
        is_monospace=sum(line.is_monospace for line in lines) > 0.9 * len(lines),
        is_bold=sum(line.is_bold for line in lines) > 0.7 * len(lines),
    )


def group_paragraphs(lines: list[Line], page_number: int, body: BodyStyle) -> Iterator[Paragraph]:
    right_margin = sorted(line.right for line in lines)[len(lines) * 9 // 10]
    groups = [[lines[0]]]
    for line in lines[1:]:
        if _starts_paragraph(line, groups[-1], right_margin, body):
            groups.append([line])
        else:
            groups[-1].append(line)
    for group in groups:
        block_type = _classify_lines(group, body)
        text = _format_code(group) if block_type is BlockType.CODE else _format_prose(group)
        if block_type is BlockType.LIST_ITEM and (bullet := _BULLET.match(text)):
            text = text[bullet.end() :]
        if text.strip():
            yield Paragraph(block_type, group, text, page_number)


def is_signature(line: Line) -> bool:
    """Returns whether `line` is a Texinfo API signature, which ends with a separate label such as "[Function]"."""
    return len(line.spans) > 1 and bool(_CATEGORY.fullmatch(line.spans[-1].text))


def _is_code(lines: Iterable[Line], body: BodyStyle) -> bool:
    return not body.is_monospace and all(line.is_monospace and not _BULLET.match(line.text) for line in lines)


def _starts_paragraph(line: Line, group: list[Line], right_margin: float, body: BodyStyle) -> bool:
    previous = group[-1]
    size = max(line.size, previous.size)
    step = (line.baseline - previous.baseline) / size
    has_ended = bool(SENTENCE_END.search(previous.text[-8:]))
    if is_signature(line):
        return True
    if is_signature(group[0]):  # The rest of a signature is indented further than the description.
        return line.left < group[0].left + 4 * size
    is_after_code = _is_code((group[0], previous), body)
    if is_after_code and line.is_monospace:
        return step > 3.2
    if step > _get_max_line_spacing(line, group, body) or _BULLET.match(line.text) or _FOOTNOTE_NUMBER.match(line.text):
        return True
    if size > MIN_HEADING_SCALE * body.size:
        return abs(line.size - previous.size) > 0.1 * size or bool(_NUMBERED_HEADING.match(line.text))

    first_word_width = (line.right - line.left) * len(line.text.partition(" ")[0]) / len(line.text)
    free_width = max(right_margin, line.right) - previous.right - first_word_width
    is_short = free_width > 3 * size
    is_very_short = free_width > 0.3 * (right_margin - previous.left)
    is_indented = line.left > previous.left + 0.7 * size
    is_item = bool(_BULLET.match(group[0].text) or _AMBIGUOUS_MARKER.match(group[0].text))
    if _AMBIGUOUS_MARKER.match(line.text) and (has_ended or is_short or is_item):
        return True
    if is_after_code or line.is_monospace != previous.is_monospace:
        return is_very_short or (has_ended and is_short) or (is_after_code and is_indented)
    if previous.is_bold and group[0].is_bold and not line.is_bold:
        return is_short or not line.text[0].islower()
    is_hanging = len(group) == 1 and (is_item or len(previous.spans) > 1)
    if has_ended:
        is_outdented = len(group) > 1 and line.left < previous.left - 0.7 * size
        return is_short or is_outdented or (is_indented and not is_hanging) or (line.is_bold and not previous.is_bold)
    return is_very_short and (not line.text[0].islower() or (is_indented and not is_hanging))


def _get_max_line_spacing(line: Line, group: list[Line], body: BodyStyle) -> float:
    """Returns the maximum baseline distance, in ems, at which `line` still continues the paragraph `group`."""
    previous = group[-1]
    spacing = max(body.line_spacing, 1.1)
    if line.size == previous.size != body.size:  # An abstract or a footnote has its own line spacing.
        if len(group) > 1:
            spacing = max(spacing, (group[1].baseline - group[0].baseline) / line.size)
        elif previous.right > line.right - 3 * line.size and not SENTENCE_END.search(previous.text[-8:]):
            spacing = max(spacing, 1.5)
    return 1.18 * spacing


def _classify_lines(lines: list[Line], body: BodyStyle) -> BlockType:
    text = " ".join(line.text for line in lines)
    is_title = len(lines) <= 3 and len(text) <= _MAX_HEADING_LENGTH and bool(re.search(r"[^\W\d_]{2}", text))
    is_title = is_title and not (len(text) > _MAX_HEADING_LENGTH / 2 and text.endswith("."))
    if is_signature(lines[0]):
        return BlockType.PARAGRAPH
    # If `is_plain` is true, a heading needs a font scale above 1.3 instead of `MIN_HEADING_SCALE`. Text and code that
    # are pasted into a word processor often have a slightly larger font than the body.
    is_plain = not lines[0].is_bold and (lines[0].is_monospace or text[0].islower() or len(lines) > 1)
    if is_title and lines[0].size > (1.3 if is_plain else MIN_HEADING_SCALE) * body.size:
        return BlockType.HEADING
    if _is_code(lines, body):
        return BlockType.CODE
    if _BULLET.match(text):
        return BlockType.LIST_ITEM
    if is_title and lines[0].size > 0.9 * body.size:
        is_bold = not body.is_bold and all(line.is_bold for line in lines)
        is_numbered = bool(_NUMBERED_HEADING.match(text))
        is_sentence = text.endswith((".", ",", ";", "!")) or (len(lines) > 1 and not text.endswith("?"))
        has_value = bool(re.search(r": .*\d", text))  # As in "Total due: $240".
        if is_bold and (is_numbered or not (is_sentence or has_value)):
            return BlockType.HEADING
        if is_numbered and lines[0].size > 1.05 * body.size:
            return BlockType.HEADING
    return BlockType.LIST_ITEM if _AMBIGUOUS_MARKER.match(text) else BlockType.PARAGRAPH


def _format_prose(lines: list[Line]) -> str:
    texts = [line.text for line in lines]
    # Moves the label, such as "[Function]", to the end, so that the label doesn't interrupt a multi-line signature.
    if is_signature(lines[0]):
        label = lines[0].spans[-1].text
        texts = [texts[0].removesuffix(label), *texts[1:], label]
    return "\n".join(texts)


def _format_code(lines: list[Line]) -> str:
    """Returns the text of monospaced `lines`, with their indentation and the gaps between their spans."""
    margin = min(line.left for line in lines)
    longest = max((span for line in lines for span in line.spans), key=lambda span: len(span.text))
    character_width = max((longest.right - longest.left) / len(longest.text), 2.0)
    texts = []
    for line in lines:
        text = ""
        for span in line.spans:
            column = round(min((span.left - margin) / character_width, 200))
            text = (f"{text} " if text else "").ljust(column) + span.text
        texts.append(text)
    return "\n".join(texts)


def is_definition_term(paragraph: Paragraph, following: Paragraph) -> bool:
    """Returns whether `paragraph` is a short label, with the prose of `following` indented directly below it."""
    if paragraph.type not in (BlockType.PARAGRAPH, BlockType.CODE) or following.type is not BlockType.PARAGRAPH:
        return False
    last, first = paragraph.lines[-1], following.lines[0]
    if is_signature(paragraph.lines[0]) and is_signature(first):  # Consecutive signatures share a description.
        return 0 < first.baseline - last.baseline < 1.5 * first.size
    if len(paragraph.lines) > 4 or len(paragraph.text) > _MAX_TERM_LENGTH or paragraph.continues_previous:
        return False
    is_prose = paragraph.type is BlockType.PARAGRAPH and (len(paragraph.lines) > 1 or SENTENCE_END.search(last.text))
    if (is_prose and not is_signature(paragraph.lines[0])) or " " not in following.text:
        return False
    indent = min(line.left for line in following.lines) - paragraph.lines[0].left
    return first.size < indent < 9 * first.size and 0 < first.baseline - last.baseline < 2.2 * first.size
