"""Opens the zip containers of Office, OpenDocument and EPUB files, and enforces size limits."""

import io
import zipfile
from pathlib import Path, PurePosixPath

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import make_size_limit_error

MAX_MARKUP_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_MEMBER_COUNT = 100_000

_MEDIA_SUFFIXES = {
    *(".bmp", ".emf", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".tif", ".tiff", ".wdp", ".webp", ".wmf"),
    *(".avi", ".m4a", ".mov", ".mp3", ".mp4", ".wav", ".wmv"),
    *(".bin", ".fntdata", ".odttf", ".otf", ".ttf", ".woff", ".woff2"),
}


def open_archive(content: bytes, path: Path, max_markup_bytes: int | None = None) -> zipfile.ZipFile:
    """Opens a zip container after checking the declared sizes of its members.

    The declared sizes are reliable limits, because `zipfile` never reads past a member's declared size.

    Args:
        content: The bytes of the container.
        path: The file's path, for error messages.
        max_markup_bytes: The limit on the total size of the members, excluding images, audio, video and fonts. Defaults
            to `MAX_MARKUP_BYTES`.

    Raises:
        InputError: If the container is damaged, encrypted or over a limit.
    """
    max_markup_bytes = max_markup_bytes or MAX_MARKUP_BYTES
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Save or copy it again.") from error
    members = archive.infolist()
    if len(members) > MAX_MEMBER_COUNT:
        raise InputError(f"{path} contains more than {MAX_MEMBER_COUNT:,} files, which is the limit. Split it.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} is encrypted. Save a copy without a password.")
    if sum(member.file_size for member in members if not _is_media(member)) > max_markup_bytes:
        raise make_size_limit_error(path, max_markup_bytes)
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise make_size_limit_error(path, MAX_UNPACKED_BYTES)
    return archive


def _is_media(member: zipfile.ZipInfo) -> bool:
    return PurePosixPath(member.filename).suffix.lower() in _MEDIA_SUFFIXES
