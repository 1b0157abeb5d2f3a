"""The short SHA-256 checksums in a run's fingerprint."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any


def compute_checksum(chunks: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return f"checksum {digest.hexdigest()[:12]}"


def compute_network_checksum(network: Mapping[str, Any]) -> str:
    """Returns the checksum of a `Blueprint`'s JSON, which does not depend on the order of its arguments."""
    return compute_checksum([json.dumps(network, sort_keys=True).encode()])
