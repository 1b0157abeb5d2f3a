"""Locates files in the data directory, and downloads them with checksum verification."""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

import platformdirs
import requests
from tqdm import tqdm

from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import COMPRESSION_SUFFIXES
from spanzoo.data.files.home import expand_home
from spanzoo.data.files.writing import write_atomically

_TIMEOUT_SECONDS = 30


def get_cache_directory() -> Path:
    """Returns spanzoo's directory in the user's cache."""
    return platformdirs.user_cache_path("spanzoo")


def find_data_file(name: str) -> Path | None:
    """Returns the path of the data file `name`, with or without a compression suffix, or None if it is missing."""
    for directory in (_get_data_directory(), _get_download_directory()):
        for suffix in ("", *COMPRESSION_SUFFIXES):
            path = directory / f"{name}{suffix}"
            if os.path.isfile(path):
                return path
    return None


def download_file(url: str, name: str, sha256: str) -> Path:
    """Downloads `url` as the data file `name`. The file is created only if its checksum equals `sha256`."""
    path = _get_download_directory() / name
    hint = f"Try again, or copy {name} to {_get_data_directory()} ($SPANZOO_DATA sets that directory)."
    try:
        with write_atomically(path) as file:
            if _stream_to_file(url, file, name) != sha256:
                raise InputError(f"The download of {url} is corrupt: its checksum is wrong. {hint}")
    except requests.RequestException as error:
        raise InputError(f"The download of {url} failed: {_describe_request_error(error)}. {hint}") from error
    except OSError as error:
        raise InputError(
            f"{name} can't be downloaded to {path.parent} ({error.strerror}). "
            "Set $SPANZOO_DATA to a directory that contains the file, or that is writable and has free space."
        ) from error
    return path


def _get_data_directory() -> Path:
    return expand_home(os.environ.get("SPANZOO_DATA") or get_cache_directory())


def _get_download_directory() -> Path:
    directory = _get_data_directory()
    is_read_only = os.path.isdir(directory) and not os.access(directory, os.W_OK)
    return get_cache_directory() if is_read_only else directory


def _stream_to_file(url: str, file: BinaryIO, name: str) -> str:
    """Streams `url` into `file`, and returns the SHA-256 hex digest of the written bytes."""
    digest = hashlib.sha256()
    # Disables HTTP compression, so that Content-Length equals the number of bytes that the progress bar counts.
    headers = {"Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        content_length = response.headers.get("Content-Length", "")
        byte_count = int(content_length) if content_length.isdecimal() else None
        with tqdm(desc=f"Downloading {name}", total=byte_count, unit="B", unit_scale=True) as progress_bar:
            for chunk in response.iter_content(2**18):
                file.write(chunk)
                digest.update(chunk)
                progress_bar.update(len(chunk))
    return digest.hexdigest()


def _describe_request_error(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server returned {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.SSLError):
        return "the TLS connection failed"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke before the end"
    return "the server can't be reached, or doesn't respond"
