"""Detects a file's type from its content. The type selects the parser, and appears in error messages."""

import contextlib
import io
import re
import zipfile

EPUB = "an EPUB book"
OPENDOCUMENT = "an OpenDocument file"
PARQUET = "a Parquet file"
PDF = "a PDF"
POWERPOINT = "a PowerPoint presentation"
WORD = "a Word document"
WORKBOOK = "an Excel workbook"

_SIGNATURES = {
    b"PAR1": PARQUET,
    b"%PDF-": PDF,
    b"\xd0\xcf\x11\xe0": "an Office file in the old format (.xls, .doc), or one with a password",
    b"{\\rtf": "an RTF document",
    b"SQLite format 3": "an SQLite database",
    b"ARROW1": "an Arrow file",
    b"\xff\xff\xff\xff": "an Arrow file",
    b"\x80\x04": "a Python pickle",
    b"\x80\x05": "a Python pickle",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
}
_ZIP_MEMBERS = {
    "xl/workbook.xml": WORKBOOK,
    "word/document.xml": WORD,
    "ppt/presentation.xml": POWERPOINT,
    "[Content_Types].xml": "an Office workbook or document",
    "META-INF/container.xml": EPUB,
    "content.xml": OPENDOCUMENT,
    "Index/Document.iwa": "an Apple Numbers or Pages file",
}


def detect_file_type(content: bytes) -> str | None:
    """Returns the type of `content` as a phrase such as "a PDF", or None if it may be text."""
    if content.startswith(b"PK\x03\x04"):
        with contextlib.suppress(zipfile.BadZipFile, NotImplementedError, ValueError):
            return detect_zip_type(zipfile.ZipFile(io.BytesIO(content))) or "a zip archive"
    if content[257:263] in (b"ustar\0", b"ustar "):
        return "a tar archive"
    return next((name for signature, name in _SIGNATURES.items() if content.startswith(signature)), None)


def detect_zip_type(archive: zipfile.ZipFile) -> str | None:
    """Returns the type of a zip-based document, such as a .docx file, or None for an ordinary archive."""
    # Word sometimes numbers its main part, as in "word/document2.xml".
    members = {re.sub(r"^word/document\d+", "word/document", member) for member in archive.namelist()}
    return next((name for member, name in _ZIP_MEMBERS.items() if member in members), None)
