"""Reads a file of any supported format into a `Document`."""

import re
from collections.abc import Callable
from pathlib import Path

from spanzoo.data.errors import InputError
from spanzoo.data.files import file_types
from spanzoo.data.files.compression import read_bytes
from spanzoo.documents.document import Document
from spanzoo.documents.formats import DocumentFormat, get_format_by_name

MAX_DOCUMENT_BYTES = 256 * 2**20

_BINARY_FORMATS = {
    file_types.EPUB: DocumentFormat.EPUB,
    file_types.OPENDOCUMENT: DocumentFormat.OPENDOCUMENT,
    file_types.PDF: DocumentFormat.PDF,
    file_types.POWERPOINT: DocumentFormat.POWERPOINT,
    file_types.WORD: DocumentFormat.WORD,
    file_types.WORKBOOK: DocumentFormat.EXCEL,
}
_HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype )?html", re.IGNORECASE)
_CONVERSION_HINT = "Save it as PDF, Word, HTML or text."


def parse_document(path: Path, skip_secrets: bool = False) -> Document:
    """Parses a file, which may be compressed.

    A binary format is detected from the file's content. A text format is detected from the file's name.

    Args:
        path: The file to read. A text file with an unknown suffix is read as plain text.
        skip_secrets: Whether to reject a file that stores passwords or keys. Set it for the files of a directory scan.

    Raises:
        InputError: If the file is unreadable, damaged, of an unsupported type or over a limit.
    """
    content = read_bytes(path, MAX_DOCUMENT_BYTES)
    document_format = _detect_format(content, path)
    document = _import_parser(document_format)(content, path)
    if skip_secrets and document.contains_secrets:
        raise InputError(f"{path} appears to store passwords or keys. To read it, pass its own path.")
    if not document.blocks and not document.omissions and document_format in _BINARY_FORMATS.values():
        raise InputError(f"{path} has no text of its own. If it shows text in images, save that as text.")
    return document


def _detect_format(content: bytes, path: Path) -> DocumentFormat:
    file_type = file_types.detect_file_type(content)
    if file_type in _BINARY_FORMATS:
        return _BINARY_FORMATS[file_type]
    if file_type:
        raise InputError(f"{path} is {file_type}, which can't be read. {_CONVERSION_HINT}")
    document_format = get_format_by_name(path)
    if document_format in _BINARY_FORMATS.values():
        raise InputError(f"{path} is damaged, or isn't of the type that its suffix indicates. {_CONVERSION_HINT}")
    if document_format is None and _HTML_START.match(content):
        return DocumentFormat.HTML
    return document_format or DocumentFormat.TEXT


def _import_parser(document_format: DocumentFormat) -> Callable[[bytes, Path], Document]:
    """Imports the parser for `document_format` on demand, because some parsers' libraries are slow to import."""
    match document_format:
        case DocumentFormat.ASCIIDOC:
            from spanzoo.documents.parsers.asciidoc import parse_asciidoc

            return parse_asciidoc
        case DocumentFormat.CSV:
            from spanzoo.documents.parsers.spreadsheet import parse_csv

            return parse_csv
        case DocumentFormat.EMAIL:
            from spanzoo.documents.parsers.mail import parse_email

            return parse_email
        case DocumentFormat.EPUB:
            from spanzoo.documents.parsers.epub import parse_epub

            return parse_epub
        case DocumentFormat.EXCEL:
            from spanzoo.documents.parsers.spreadsheet import parse_excel

            return parse_excel
        case DocumentFormat.HTML:
            from spanzoo.documents.parsers.html import parse_html

            return parse_html
        case DocumentFormat.MARKDOWN:
            from spanzoo.documents.parsers.markdown import parse_markdown

            return parse_markdown
        case DocumentFormat.MDX:
            from spanzoo.documents.parsers.markdown import parse_mdx

            return parse_mdx
        case DocumentFormat.NOTEBOOK:
            from spanzoo.documents.parsers.notebook import parse_notebook

            return parse_notebook
        case DocumentFormat.OPENDOCUMENT:
            from spanzoo.documents.parsers.opendocument import parse_opendocument

            return parse_opendocument
        case DocumentFormat.PDF:
            from spanzoo.documents.parsers.pdf import parse_pdf

            return parse_pdf
        case DocumentFormat.POWERPOINT:
            from spanzoo.documents.parsers.powerpoint import parse_powerpoint

            return parse_powerpoint
        case DocumentFormat.RESTRUCTUREDTEXT:
            from spanzoo.documents.parsers.restructuredtext import parse_restructuredtext

            return parse_restructuredtext
        case DocumentFormat.TEXT:
            from spanzoo.documents.parsers.text import parse_text

            return parse_text
        case DocumentFormat.WORD:
            from spanzoo.documents.parsers.word import parse_word

            return parse_word
