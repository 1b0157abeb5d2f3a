"""Implements `--context_file`: reads entire files without an index, and finds each answer's page and heading."""

import bisect
import dataclasses
import logging
from dataclasses import dataclass

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.documents.discovery import find_documents
from spanzoo.documents.document import BlockType, Document
from spanzoo.documents.headings import (
    MAX_HEADING_LENGTH,
    HeadingStack,
    shorten_heading,
    strip_question_number,
    strip_section_number,
)
from spanzoo.documents.loading import parse_document
from spanzoo.documents.wrapping import unwrap_text
from spanzoo.inference.answers import Answer, SourcedAnswer
from spanzoo.inference.display import sanitize_text

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SourceLocation:
    """The page and headings that apply from the offset `start` until the next location."""

    start: int
    page: int | None = None
    heading: str | None = None
    heading_path: tuple[str, ...] = ()


@dataclass(frozen=True)
class ContextFile:
    """The text of a file as it is passed to the reader, without the section numbers of its headings.

    Attributes:
        name: The file's path, as the user passed it.
        text: The text to read. For a text file, this is the file's content, and offsets match the original. For any
            other file type, this is the extracted text.
        locations: The source locations, sorted by `start`. The first location starts at offset 0.
    """

    name: str
    text: str
    locations: list[SourceLocation]

    def add_source(self, answer: Answer) -> SourcedAnswer:
        """Returns `answer`, which is a span of `text`, with its file, page, heading and sentence."""
        index = bisect.bisect_right(self.locations, answer.start, key=lambda location: location.start)
        location = self.locations[index - 1]
        sentence_start, sentence_end = answer.sentence
        return SourcedAnswer(
            **vars(dataclasses.replace(answer, text=unwrap_text(answer.text))),
            source=self.name,
            name=self.name,
            page=location.page,
            heading=location.heading,
            heading_path=location.heading_path,
            quote=unwrap_text(self.text[sentence_start:sentence_end]),
        )


def load_context_files(name: str) -> list[ContextFile]:
    """Reads the file `name`, or every document under the directory `name`, and logs any skipped content."""
    path = expand_home(name)
    if not path.is_dir():
        return [load_context_file(name)]
    scan = find_documents(path)
    skipped = list(scan.skipped)
    context_files = []
    for file in scan.files:
        try:
            context_files.append(load_context_file(str(file), skip_secrets=True))
        except InputError as error:
            skipped.append(str(error))
    for message in skipped:
        logger.warning("Skipped: %s", sanitize_text(message))
    if description := scan.describe_other_files():
        logger.info("%s", sanitize_text(f"{name}: {description}"))
    if not context_files:
        raise InputError(f"--context_file={name} contains no document that can be read. Pass a file's own path.")
    return context_files


def load_context_file(name: str, skip_secrets: bool = False) -> ContextFile:
    """Reads the file `name`, and logs any content that the parser omitted.

    If `skip_secrets` is true, raises `InputError` for a file that stores passwords or keys.
    """
    document = parse_document(expand_home(name), skip_secrets)
    if document.omissions:
        logger.warning("%s", sanitize_text(f"{name}: {'; '.join(document.omissions)}."))
    if document.source_text is None:
        return _join_blocks(name, document)
    return _mask_section_numbers(name, document, document.source_text)


def _mask_section_numbers(name: str, document: Document, text: str) -> ContextFile:
    """Replaces each heading's section number in a text file with spaces, so that offsets don't change."""
    headings = HeadingStack(document.title)
    locations = [SourceLocation(0, heading_path=headings.path)]
    text_fragments = []
    position = 0
    for block in document.blocks:
        if block.type is not BlockType.HEADING or block.offset is None:
            continue
        headings.push_heading(block)
        locations.append(SourceLocation(block.offset, None, shorten_heading(block.text), headings.path))
        line = text[block.offset : block.offset + MAX_HEADING_LENGTH].partition("\n")[0]
        number_length = len(line) - len(strip_section_number(line))
        text_fragments += [text[position : block.offset], " " * number_length]
        position = block.offset + number_length
    return ContextFile(name, "".join(text_fragments) + text[position:], locations)


def _join_blocks(name: str, document: Document) -> ContextFile:
    headings = HeadingStack(document.title)
    locations = [SourceLocation(0, heading_path=headings.path)]
    text_fragments: list[str] = []
    length = 0
    caption = None
    for block in document.blocks:
        text = block.text
        heading = locations[-1].heading
        if block.type is BlockType.HEADING:
            headings.push_heading(block)
            heading = shorten_heading(text)
            text = strip_section_number(text)
        elif block.type is BlockType.DEFINITION_TERM:
            text = strip_question_number(text)
        elif block.caption and block.caption != caption:
            text = f"{block.caption}\n\n{text}"
        caption = block.caption
        if text_fragments:
            text_fragments.append(" " if block.continues_previous else "\n\n")
            length += len(text_fragments[-1])
        if block.type is BlockType.HEADING or block.page != locations[-1].page:
            locations.append(SourceLocation(length, block.page, heading, headings.path))
        text_fragments.append(text)
        length += len(text)
    return ContextFile(name, "".join(text_fragments), locations)
