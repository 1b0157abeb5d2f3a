"""Opens an office file as a set of editable XML parts, and converts the edited parts with anydoc."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import anydoc
from lxml import etree

from spanzoo.data.errors import InputError
from spanzoo.documents.archives import open_archive
from spanzoo.documents.parsers.office.errors import wrap_parser_errors

Element = Any  # lxml has no type annotations.

_XML_PART_SUFFIXES = (".xml", ".rels", "mimetype")
_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# Maps the namespaces of Strict Office Open XML to the namespaces of the Transitional variant. The two variants have the
# same elements.
_TRANSITIONAL_BY_STRICT_NAMESPACE = {
    b"http://purl.oclc.org/ooxml/%s/%s" % names: b"http://schemas.openxmlformats.org/%s/2006/%s" % names
    for names in [
        (b"wordprocessingml", b"main"),
        (b"presentationml", b"main"),
        (b"spreadsheetml", b"main"),
        (b"drawingml", b"main"),
        (b"officeDocument", b"relationships"),
    ]
}


class Relationship(NamedTuple):
    """A link from one part to another. `type` is the last component of the type's URI, such as "styles"."""

    type: str
    target: str


class OfficePackage:
    """The XML parts of a zip-based office file. Images and other binary parts are treated as empty.

    Args:
        content: The file's bytes.
        path: The file's path, for error messages.
    """

    def __init__(self, content: bytes, path: Path) -> None:
        self._content_by_name: dict[str, bytes] = {}
        with open_archive(content, path) as archive:
            for member in archive.infolist():
                part_content = archive.read(member) if member.filename.endswith(_XML_PART_SUFFIXES) else b""
                for strict_namespace, transitional_namespace in _TRANSITIONAL_BY_STRICT_NAMESPACE.items():
                    part_content = part_content.replace(strict_namespace, transitional_namespace)
                self._content_by_name[member.filename.replace("\\", "/")] = part_content
        self._root_by_name: dict[str, Element] = {}
        self._relationships_by_name: dict[str, dict[str, Relationship]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._content_by_name

    def iterate_parts(self) -> Iterator[tuple[str, bytes]]:
        """Yields the name and the unedited content of each part."""
        yield from self._content_by_name.items()

    def get_root(self, name: str) -> Element:
        """Returns the root element of the part `name`. Edits to the element are saved by `serialize_archive`."""
        if name not in self._root_by_name:
            if name not in self:
                raise zipfile.BadZipFile(f"the part {name!r} is missing")
            parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
            self._root_by_name[name] = etree.fromstring(self._content_by_name[name], parser)
        return self._root_by_name[name]

    def get_relationships(self, name: str) -> dict[str, Relationship]:
        """Returns the relationships of the part `name`, keyed by id. Pass "" for the package-level relationships."""
        if name not in self._relationships_by_name:
            directory, filename = posixpath.split(name)
            relationships_name = posixpath.join(directory, "_rels", f"{filename}.rels")
            relationships = {}
            for element in self.get_root(relationships_name) if relationships_name in self else []:
                target = posixpath.normpath(posixpath.join("/", directory, unquote(element.get("Target", ""))))
                relationship_type = element.get("Type", "").rpartition("/")[2]
                relationships[element.get("Id")] = Relationship(relationship_type, target.lstrip("/"))
            self._relationships_by_name[name] = relationships
        return self._relationships_by_name[name]

    def find_related_part(self, name: str, relationship_type: str) -> str | None:
        """Returns the name of the first existing part linked from the part `name` with `relationship_type`, or None."""
        for relationship in self.get_relationships(name).values():
            if relationship.type == relationship_type and relationship.target in self:
                return relationship.target
        return None

    def resolve_reference(self, name: str, element: Element) -> str | None:
        """Returns the name of the part referenced by the `r:id` attribute of `element`.

        `name` is the part that contains `element`. Returns None if the referenced part is missing.
        """
        relationship = self.get_relationships(name).get(element.get(_RELATIONSHIP_ID))
        return relationship.target if relationship and relationship.target in self else None

    def convert_with_anydoc(self, file_format: anydoc.Format) -> anydoc.Document:
        """Converts the edited parts with anydoc. The package is empty afterwards."""
        return anydoc.to_document(self.serialize_archive(), file_format)

    def serialize_archive(self) -> bytes:
        """Returns a zip archive of the edited parts, and empties the package to free its memory."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in self._content_by_name.items():
                root = self._root_by_name.get(name)
                archive.writestr(name, content if root is None else etree.tostring(root, encoding="utf-8"))
        self._content_by_name.clear()
        self._root_by_name.clear()
        return buffer.getvalue()


@contextmanager
def open_package(content: bytes, path: Path, type_name: str) -> Iterator[OfficePackage]:
    """Opens `content`, and converts the libraries' errors inside the `with` block to `InputError`.

    Args:
        content: The file's bytes.
        path: The file's path, for error messages.
        type_name: The expected file type, such as "Word document", for error messages.
    """
    with wrap_parser_errors(path, type_name):
        try:
            yield OfficePackage(content, path)
        except anydoc.ResourceLimitError as error:
            raise InputError(f"{path} exceeds a size limit ({error}). Split it into smaller files.") from error
