"""Parses front matter: the YAML or TOML metadata at the start of a Markdown file."""

import re
import tomllib
from typing import Any

import yaml

from spanzoo.documents.document import Block, BlockType, Document

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(.{0,20000}?)\n(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL)
# Matches the names of fields that configure a static site generator. Such fields are not displayed on the page.
_SETTING_NAME = re.compile(
    r"title|layout|template|slug|permalink|url|id|uid|weight|order|draft|toc.*|nav.*|sidebar.*|hide.*|redirect.*"
    r"|aliases|menu|image|icon|lang",
    re.IGNORECASE,
)
# A field's value is truncated to this many characters, because YAML aliases can repeat a value many times.
_MAX_VALUE_LENGTH = 2000


def split_front_matter(text: str) -> tuple[Document, str]:
    """Returns a `Document` with the front matter's title and fields, and the text after the front matter.

    Front matter that isn't a valid mapping stays in the text.
    """
    match = _FRONT_MATTER.match(text)
    fields = _load_fields(match[2] + "\n", is_toml=match[1] == "+++") if match else None
    if match is None or not isinstance(fields, dict):
        return Document([]), text
    values = {name: _format_value(value) for name, value in fields.items()}
    lines = [f"{name}: {value}" for name, value in values.items() if value and not _SETTING_NAME.fullmatch(name)]
    blocks = [Block(BlockType.TABLE_ROW, "\n".join(lines))] if lines else []
    return Document(blocks, values.get("title", "")), text[match.end() :]


def _load_fields(source: str, is_toml: bool) -> Any:
    try:
        # BaseLoader leaves every scalar a string, and constructs no objects.
        return tomllib.loads(source) if is_toml else yaml.load(source, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError, RecursionError):
        return None


def _format_value(value: object) -> str:
    """Formats `value` on one line. For a list or mapping, the scalar items are joined with commas."""
    if isinstance(value, dict):
        value = list(value.values())
    items = value if isinstance(value, list) else [value]
    text = ", ".join(str(item)[:_MAX_VALUE_LENGTH] for item in items[:50] if not isinstance(item, dict | list))
    return " ".join(text[:_MAX_VALUE_LENGTH].split())
