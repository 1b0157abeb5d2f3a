"""Defines the document formats, and detects a format from a file name."""

import enum
import re
from pathlib import PurePath

from spanzoo.data.files.compression import COMPRESSION_SUFFIXES


class DocumentFormat(enum.Enum):
    """A document format. Each member's value is the tuple of its file suffixes."""

    ASCIIDOC = (".adoc", ".asciidoc")
    CSV = (".csv", ".tsv")
    EMAIL = (".eml",)
    EPUB = (".epub",)
    EXCEL = (".xlsx", ".xlsm")
    HTML = (".html", ".htm", ".xhtml")
    MARKDOWN = (".md", ".markdown")
    MDX = (".mdx",)
    NOTEBOOK = (".ipynb",)
    OPENDOCUMENT = (".odt",)
    PDF = (".pdf",)
    POWERPOINT = (".pptx", ".ppsx", ".pptm")
    RESTRUCTUREDTEXT = (".rst",)
    TEXT = (".txt", ".text")
    WORD = (".docx", ".docm", ".dotx")


_FORMATS_BY_SUFFIX = {suffix: member for member in DocumentFormat for suffix in member.value}
_CONVENTIONAL_NAME = re.compile(
    r"(README|(UN)?LICEN[CS]E|COPYING|COPYRIGHT|NOTICE|CHANGELOG|CHANGES|HISTORY|NEWS|INSTALL|FAQ|AUTHORS|CONTRIBUTING"
    r"|[AL]?GPL|GFDL|MPL|EPL|BSD|MIT|ISC|CC0|Apache|Artistic)"
    r"([-_.]?v?\d+(\.\d+)*)?([-_.](MIT|BSD|APACHE|[AL]?GPL|LESSER|LIB|Debian|Clause|only|or-later))?",
    re.IGNORECASE,
)


def get_format_by_name(path: PurePath) -> DocumentFormat | None:
    """Returns the format that the name of `path` indicates, ignoring a compression suffix such as ".gz"."""
    if path.suffix.lower() in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    if path.name.lower().endswith(".rst.txt"):  # Sphinx publishes its source files with the suffix ".rst.txt".
        return DocumentFormat.RESTRUCTUREDTEXT
    if path.suffix.lower() in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[path.suffix.lower()]
    return DocumentFormat.TEXT if _CONVENTIONAL_NAME.fullmatch(path.name) else None
