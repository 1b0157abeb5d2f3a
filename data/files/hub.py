"""Downloads files from the Hugging Face hub once, and verifies the cached copy on each use.

`huggingface_hub` is imported inside the functions, so that programs that need no hub file avoid its import time.
"""

import contextlib
import hashlib
import logging
import os
from http import HTTPStatus

from spanzoo.data.errors import InputError

logger = logging.getLogger(__name__)

_CONNECTION_TIMEOUT_SECONDS = 10
_ACCESS_DENIED_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class HubFileNotFoundError(InputError):
    """The hub is reachable, but has no such file or repository, or denies access to it."""


def fetch_hub_file(repository: str, revision: str, name: str, sha256: str | None) -> str:
    """Returns the local path of the file `name` in `repository`, at `revision`.

    A cached file is used without network access, unless its checksum differs from `sha256`.

    Raises:
        InputError: The download failed, or the downloaded file has the wrong checksum.
    """
    from huggingface_hub import constants, try_to_load_from_cache

    corrupt_path = None
    cached_path = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached_path, str):
        if _matches_checksum(cached_path, sha256):
            return cached_path
        corrupt_path = cached_path

    # Disables telemetry: by default, `huggingface_hub` reports transfer statistics, and lists installed packages and
    # tools in its User-Agent header. The constant is set directly, because the library reads the equivalent environment
    # variable only on import, and may already be imported.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        _check_connection(repository, revision, name)
        if corrupt_path:
            logger.warning("%s is corrupt or truncated.", corrupt_path)
            # Deletes the file instead of passing `force_download=True`, which would disable the client's retries.
            os.remove(os.path.realpath(corrupt_path))
        logger.info("Downloading %s from %s.", name, repository)
        path = _download_file(repository, revision, name)
    except Exception as error:  # The client raises errors of several HTTP libraries, which have no common base class.
        is_not_found = _get_http_status(error) in (*_ACCESS_DENIED_STATUSES, HTTPStatus.NOT_FOUND)
        cause = f"{corrupt_path} is corrupt or truncated. " if corrupt_path else ""
        raise (HubFileNotFoundError if is_not_found else InputError)(
            f"{cause}Could not download {name} of {repository} from {constants.ENDPOINT} ({type(error).__name__}). "
            "The file is downloaded only once: connect to the network and try again, or copy another machine's "
            f"Hugging Face cache to {constants.HF_HUB_CACHE}."
        ) from error
    if not _matches_checksum(path, sha256):
        raise InputError(f"The download of {name} from {constants.ENDPOINT} has the wrong checksum. Try again.")
    return path


def _check_connection(repository: str, revision: str, name: str) -> None:
    """Raises an error immediately if the hub is unreachable.

    Without this check, `hf_hub_download` would retry a connection error for minutes.
    """
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(repository, name, revision=revision)
    # An HTTP error is ignored here, because a response shows that the hub is reachable. `hf_hub_download` later retries
    # the statuses 429 and 5xx, and raises an error for any other error status.
    with contextlib.suppress(errors.HfHubHTTPError):
        get_hf_file_metadata(url, token=False, timeout=_CONNECTION_TIMEOUT_SECONDS)


def _download_file(repository: str, revision: str, name: str) -> str:
    """Downloads the file `name` from `repository` at `revision`, and returns its local path.

    The first request is anonymous. The user's access token is sent only if the server requires authentication.
    """
    from huggingface_hub import errors, hf_hub_download

    try:
        return hf_hub_download(repository, name, revision=revision, token=False)
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        if _get_http_status(error) not in _ACCESS_DENIED_STATUSES:
            raise
    return hf_hub_download(repository, name, revision=revision)


def _get_http_status(error: Exception) -> int | None:
    """Returns the status of the response that caused `error`, or None if there was no response."""
    from huggingface_hub import errors

    # The client wraps a 403 response in LocalEntryNotFoundError.
    http_error = error if isinstance(error, errors.HfHubHTTPError) else error.__cause__
    return http_error.response.status_code if isinstance(http_error, errors.HfHubHTTPError) else None


def _matches_checksum(path: str, sha256: str | None) -> bool:
    if sha256 is None:
        return True
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
