"""Parses PDF files. PDFium provides positioned characters and drawn lines, and this package infers the structure."""

import itertools
import re
import threading
from contextlib import closing
from pathlib import Path

import pypdfium2

from spanzoo.data.errors import InputError
from spanzoo.documents.document import Document
from spanzoo.documents.parsers.pdf.blocks import build_blocks
from spanzoo.documents.parsers.pdf.characters import clean_text
from spanzoo.documents.parsers.pdf.extraction import extract_page
from spanzoo.documents.parsers.pdf.navigation import remove_contents_and_index, remove_running_heads
from spanzoo.documents.parsers.pdf.page import Page
from spanzoo.documents.parsers.pdf.paragraphs import measure_body_style

MAX_PAGES = 10_000

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe.
_ENCRYPTION_ERRORS = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_PLACEHOLDER_TITLE = re.compile(
    r"untitled.*|\(anonymous\)|microsoft \w+ - .*|.*\.[a-z]{2,4}|powerpoint .*", re.IGNORECASE
)
_DAMAGED_CONTENT = "damaged content"


def parse_pdf(content: bytes, path: Path) -> Document:
    """Returns the blocks of a PDF. `path` is only used in error messages.

    Raises:
        InputError: If the file is encrypted or damaged, has no text, or has more than `MAX_PAGES` pages.
    """
    with _PDFIUM_LOCK, closing(_open_pdf(content, path)) as pdf:
        if len(pdf) > MAX_PAGES:
            raise InputError(f"{path} has more than {MAX_PAGES:,} pages, which is the limit. Split it.")
        omissions = _describe_unread_parts(pdf)
        title = _read_title(pdf)
        pages = [_read_page(pdf, index) for index in range(len(pdf))]

    if not any(page.lines for page in pages):
        if any(_DAMAGED_CONTENT in page.omissions for page in pages):
            raise _make_damage_error(path)
        raise InputError(f"{path} is a PDF with no text, such as a scan. Run OCR on it first.")

    body = measure_body_style(pages)
    # Running heads are removed before `empty_pages` is computed, because the only text on a scanned page may be its
    # page number.
    remove_running_heads(pages, body.size)
    empty_pages = [page.number for page in pages if not (page.lines or _DAMAGED_CONTENT in page.omissions)]
    if empty_pages:
        omissions.append(f"{_format_pages(empty_pages)} {'has' if len(empty_pages) == 1 else 'have'} no text")
    remove_contents_and_index(pages, body.size)
    for description in sorted({description for page in pages for description in page.omissions}):
        numbers = [page.number for page in pages if description in page.omissions]
        omissions.append(f"{description} on {_format_pages(numbers)}")
    return Document(build_blocks(pages, body), title, omissions)


def _open_pdf(content: bytes, path: Path) -> pypdfium2.PdfDocument:
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTION_ERRORS:
            raise InputError(f"{path} is an encrypted PDF. Save a copy without a password.") from error
        raise _make_damage_error(path) from error
    if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return pdf


def _make_damage_error(path: Path) -> InputError:
    return InputError(f"{path} is a damaged PDF. Copy or export it again.")


def _describe_unread_parts(pdf: pypdfium2.PdfDocument) -> list[str]:
    descriptions = []
    if pdf.count_attachments():
        descriptions.append("attached files")
    if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
        descriptions.append("a dynamic XFA form")
    return descriptions


def _read_title(pdf: pypdfium2.PdfDocument) -> str:
    try:
        title = clean_text(" ".join(pdf.get_metadata_value("Title").split()))
    except UnicodeDecodeError:
        return ""
    return "" if _PLACEHOLDER_TITLE.fullmatch(title) else title


def _read_page(pdf: pypdfium2.PdfDocument, index: int) -> Page:
    try:
        with closing(pdf[index]) as pdf_page:
            return extract_page(pdf_page, index + 1)
    except pypdfium2.PdfiumError:
        return Page(index + 1, omissions={_DAMAGED_CONTENT})


def _format_pages(numbers: list[int]) -> str:
    """Returns ascending page numbers as ranges, such as "pages 1, 3-5"."""
    ranges = []
    for _, group in itertools.groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        ranges.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return f"{'pages' if len(numbers) > 1 else 'page'} {', '.join(ranges)}"
