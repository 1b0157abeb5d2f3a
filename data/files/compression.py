"""Opens input files, with transparent decompression, a size limit and UTF-8 decoding."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from spanzoo.data.errors import InputError
from spanzoo.data.files.file_types import detect_file_type, detect_zip_type

MAX_BYTES = 2 * 2**30
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

_CHUNK_BYTES = 2**20
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_UTF8_HINT = 'Save it as UTF-8 text (in a spreadsheet, "CSV UTF-8").'


@contextmanager
def open_decompressed(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    """Opens a file, and decompresses it if it starts with the magic bytes of a compression format.

    A zip archive must contain exactly one file, unless `member` names the file to read. A zip-based document, such
    as a .docx file, is not extracted. I/O and decompression errors, including those inside the `with` block, are
    raised as `InputError`.
    """
    try:
        with path.open("rb") as file:
            magic = file.peek(8)
            if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                with zipfile.ZipFile(file) as archive:
                    if detect_zip_type(archive):
                        file.seek(0)
                        yield file
                    else:
                        with _open_member(archive, member, path) as stream:
                            yield stream
            elif decompress := _find_decompressor(magic):
                with decompress(file) as stream:
                    yield stream
            else:
                yield file
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a directory. Pass the path of a file.") from error
    except PermissionError as error:
        raise InputError(f"{path} can't be read. Check its permissions.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} can't be read ({error}). If it is corrupt or truncated, copy or download it again."
        ) from error


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Returns a file's decompressed content.

    Raises `InputError` as soon as the content exceeds `limit` bytes. `limit` defaults to `MAX_BYTES`.
    """
    limit = limit or MAX_BYTES
    content = io.BytesIO()
    with open_decompressed(path) as stream:
        if path.stat().st_size > limit:
            raise make_size_limit_error(path, limit)
        while chunk := stream.read(_CHUNK_BYTES):
            content.write(chunk)
            if content.tell() > limit:
                raise make_size_limit_error(path, limit)
    return content.getvalue()


def make_size_limit_error(path: Path, limit: int) -> InputError:
    size = f"{limit / 2**30:g} GiB" if limit >= 2**30 else f"{limit / 2**20:g} MiB"
    return InputError(f"{path} is larger than {size} uncompressed, which is the limit. Split it into smaller files.")


@contextmanager
def open_text(content: bytes, path: Path, hint: str = _UTF8_HINT) -> Iterator[TextIO]:
    """Opens `content` as UTF-8 text, without newline translation, which would shift character offsets.

    `path` and `hint` are used only in error messages.
    """
    if file_type := detect_file_type(content):
        raise InputError(f"{path} is {file_type}, which can't be read here. {hint}")
    if b"\0" in content[:1024]:
        raise InputError(f"{path} isn't UTF-8 text. {hint}")
    stream = io.BytesIO(content)
    with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
        try:
            yield text
        except UnicodeDecodeError as error:
            position = stream.tell() - len(error.object) + error.start
            line_number = content.count(b"\n", 0, position) + 1
            raise InputError(f"{path}, line {line_number}, isn't UTF-8 text. {hint}") from error


def _find_decompressor(magic: bytes) -> Callable[..., Any] | None:
    for signature, decompress in _DECOMPRESSORS.items():
        if magic.startswith(signature):
            return decompress
    return None


def _open_member(archive: zipfile.ZipFile, member: str | None, path: Path) -> IO[bytes]:
    # The macOS Finder adds hidden files to the archives that it makes.
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store")) and "__MACOSX/" not in name]
    if member and member not in names:
        raise InputError(f"{path} doesn't contain {member}. Download it again.")
    if not member and len(names) != 1:
        raise InputError(f"{path} contains {len(names)} files, not one. Extract it and pass the file to read.")
    try:
        return archive.open(member or names[0])
    except RuntimeError as error:  # The archive is encrypted, or uses an unsupported compression method.
        raise InputError(f"{path} can't be extracted ({error}). Extract it and pass the file to read.") from error
