"""Parses EPUB books, whose chapters are XHTML files in a zip container."""

import dataclasses
import lzma
import posixpath
import zipfile
import zlib
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import make_size_limit_error
from spanzoo.documents import archives
from spanzoo.documents.document import Document
from spanzoo.documents.parsers.html import convert_html

_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, NotImplementedError, ValueError)


class _Book:
    """Reads the members of an EPUB container, up to `archives.MAX_MARKUP_BYTES` in total."""

    def __init__(self, content: bytes, path: Path) -> None:
        self._archive = archives.open_archive(content, path)
        self._path = path
        self._remaining_bytes = archives.MAX_MARKUP_BYTES
        self.member_names = set(self._archive.namelist())

    def read_member(self, name: str) -> bytes:
        if name not in self.member_names:
            raise InputError(f"{self._path} is a damaged EPUB book: {name!r} is missing. Copy or download it again.")
        size = self._archive.getinfo(name).file_size
        self._remaining_bytes -= size
        if self._remaining_bytes < 0:
            raise make_size_limit_error(self._path, archives.MAX_MARKUP_BYTES)
        try:
            with self._archive.open(name) as member:
                return member.read(size + 1)
        except _ARCHIVE_ERRORS as error:
            raise InputError(f"{self._path} is a damaged EPUB book ({error}). Copy or download it again.") from error

    def read_xml(self, name: str) -> etree._Element:
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
        try:
            return etree.fromstring(self.read_member(name), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(f"{self._path} is a damaged EPUB book: {name!r} isn't valid XML ({error}).") from error


def parse_epub(content: bytes, path: Path) -> Document:
    """Returns the chapters in reading order, without the table of contents."""
    book = _Book(content, path)
    root_file = book.read_xml("META-INF/container.xml").find(".//{*}rootfile")
    package_name = "" if root_file is None else root_file.get("full-path", "")
    package = book.read_xml(package_name)
    document = Document([], " ".join((package.findtext(".//{*}title") or "").split()))
    encrypted_names = _find_encrypted_members(book)
    for name, media_type in _list_chapters(package, posixpath.dirname(package_name)).items():
        if name in encrypted_names:
            raise InputError(f"{path} is protected by DRM, so its text can't be read. Use a copy without DRM.")
        if name not in book.member_names or "html" not in media_type:
            document.omissions.append(f"the chapter {name!r} is missing or isn't HTML")
            continue
        chapter = convert_html(book.read_member(name), path, is_xhtml=True, is_fragment=True)
        # Anchors are dropped, because an anchor is relative to its chapter, and a URL can't address a chapter inside
        # the book.
        document.blocks.extend(dataclasses.replace(block, anchor=None) for block in chapter.blocks)
        if chapter.blocks:
            document.omissions.extend(chapter.omissions)
    document.omissions = list(dict.fromkeys(document.omissions))
    return document


def _list_chapters(package: etree._Element, directory: str) -> dict[str, str]:
    """Returns a mapping from each chapter's member name to its media type, in reading (spine) order."""
    items = {item.get("id"): item for item in package.iter("{*}item")}
    chapters = {}
    for reference in package.iter("{*}itemref"):
        item = items.get(reference.get("idref"))
        if item is not None and "nav" not in item.get("properties", "").split():
            name = posixpath.normpath(posixpath.join(directory, unquote(item.get("href", ""))))
            chapters[name] = item.get("media-type", "")
    return chapters


def _find_encrypted_members(book: _Book) -> set[str]:
    if "META-INF/encryption.xml" not in book.member_names:
        return set()
    references = book.read_xml("META-INF/encryption.xml").iter("{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}
