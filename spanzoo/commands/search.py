"""The `spanzoo search` command."""

import json
import sys
import textwrap

from absl import flags

import spanzoo
from spanzoo.commands.common import define_rerank_flag
from spanzoo.data.errors import InputError
from spanzoo.inference.display import sanitize_text
from spanzoo.retrieval.collection import DEFAULT_HIT_COUNT, MAX_HIT_COUNT
from spanzoo.retrieval.hit import Hit

_INDENT = "   "


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("index", None, "The index to search, created by `spanzoo index`.", values)
    flags.DEFINE_string("question", None, "A question, or keywords.", values)
    flags.DEFINE_integer("top_k", DEFAULT_HIT_COUNT, "The number of passages.", 1, MAX_HIT_COUNT, flag_values=values)
    flags.DEFINE_string("directory", None, "Search only the files in this directory, such as docs/api.", values)
    define_rerank_flag(values)
    flags.DEFINE_bool("json", False, "Print one JSON object per passage.", values)


def run(values: flags.FlagValues) -> None:
    if not values.index or values.question is None:
        raise InputError('Name the index and the question, as in `spanzoo search --index=my.index --question="…"`.')
    collection = spanzoo.Collection(values.index, values.rerank)
    hits = collection.search(values.question, values.top_k, values.directory)
    if values.json:
        for hit in hits:
            print(json.dumps(hit.to_dict()))
    elif hits:
        print("\n\n".join(format_hit(hit, rank, sys.stdout.isatty()) for rank, hit in enumerate(hits, start=1)))
    else:
        print("No passage matches.")


def format_hit(hit: Hit, rank: int, use_color: bool) -> str:
    """Formats `hit` for the terminal: a line each for its file, heading path and URL, followed by its text.

    `rank` is the number that precedes the file name. If `use_color` is true, the matching words are highlighted.
    """
    page = f", page {hit.page}" if hit.page else ""
    title = sanitize_text(f"{rank}. {hit.name}{page}")
    location_lines = [sanitize_text(line) for line in (" > ".join(hit.heading_path), hit.url) if line]
    text = _format_text(hit.text, hit.matches if use_color else [])
    body = textwrap.indent("\n".join([*location_lines, text]), _INDENT)
    return f"{title}  (score {hit.score:.1f})\n{body}"


def _format_text(text: str, bold_ranges: list[tuple[int, int]]) -> str:
    segments = []
    previous_end = 0
    for start, end in bold_ranges:
        segments += [_sanitize_lines(text[previous_end:start]), f"\x1b[1m{_sanitize_lines(text[start:end])}\x1b[0m"]
        previous_end = end
    return "".join([*segments, _sanitize_lines(text[previous_end:])])


def _sanitize_lines(text: str) -> str:
    """Removes control characters, but keeps line breaks and the indentation of code."""
    return "".join(character if character == "\n" else sanitize_text(character) for character in text)
