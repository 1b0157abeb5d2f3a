"""Reads JSON files, and writes them atomically."""

import json
from pathlib import Path
from typing import Any

from spanzoo.data.files.writing import write_atomically


def save_json(path: Path, value: Any) -> None:
    with write_atomically(path) as file:
        file.write(encode_json(value))


def encode_json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


def load_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path.name} is not valid JSON: {error}") from error
