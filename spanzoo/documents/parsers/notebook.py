"""Parses Jupyter notebooks in format 4: Markdown cells, code cells, and the text outputs of code cells."""

import json
import re
from pathlib import Path
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.data.text.surrogates import replace_surrogates
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.html import convert_html
from spanzoo.documents.parsers.markdown import convert_markdown
from spanzoo.documents.parsers.text import ANSI_ESCAPE, decode_text

_OBJECT_REPR = re.compile(r"\[?<[^\n]*>\]?")  # Matches a repr such as "<Figure size 640x480 with 1 Axes>".


def parse_notebook(content: bytes, path: Path) -> Document:
    text = decode_text(content, path)
    document = Document([])
    try:
        notebook = json.loads(text)
        if "worksheets" in notebook:
            raise InputError(f"{path} is a notebook in format 3. Save it again with a current version of Jupyter.")
        for cell in notebook["cells"]:
            _add_cell(cell, document, path)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}, isn't valid JSON: {error.msg}. Save it again.") from error
    except (AttributeError, KeyError, RecursionError, TypeError) as error:
        raise InputError(f"{path} doesn't have the structure of a Jupyter notebook ({error!r}).") from error
    document.omissions = list(dict.fromkeys(document.omissions))
    return document


def _join_lines(value: str | list[str]) -> str:
    """Joins a notebook's multi-line string. Lone surrogates, which JSON allows, are replaced."""
    return replace_surrogates("".join(value))


def _add_cell(cell: dict[str, Any], document: Document, path: Path) -> None:
    source = _join_lines(cell.get("source", ""))
    if cell["cell_type"] == "markdown":
        _add_fragment(convert_markdown(source, path), document)
    else:
        _add_code(source, document)
    for output in cell.get("outputs", []):
        _add_output(output, document, path)


def _add_output(output: dict[str, Any], document: Document, path: Path) -> None:
    data = output.get("data", {})
    if output["output_type"] == "stream":
        _add_code(_join_lines(output["text"]), document)
    elif output["output_type"] == "error":
        _add_code(_join_lines([output["ename"], ": ", output["evalue"]]), document)
    elif "text/markdown" in data:
        _add_fragment(convert_markdown(_join_lines(data["text/markdown"]), path), document)
    elif "text/html" in data:
        _add_fragment(convert_html(_join_lines(data["text/html"]), path, is_fragment=True), document)
    elif any(media_type.startswith(("image/", "application/")) for media_type in data):
        document.omissions.append("outputs that are images or widgets were omitted")
    elif not _OBJECT_REPR.fullmatch(text := _join_lines(data.get("text/plain", ""))):
        _add_code(text, document)


def _add_fragment(fragment: Document, document: Document) -> None:
    document.blocks.extend(fragment.blocks)
    if fragment.blocks:
        document.omissions.extend(fragment.omissions)


def _add_code(text: str, document: Document) -> None:
    # Keeps only the text after the last carriage return of each line. Progress bars use a carriage return to overwrite
    # the line.
    lines = (line.rstrip().rpartition("\r")[2] for line in ANSI_ESCAPE.sub("", text).split("\n"))
    if code := "\n".join(lines).strip("\n"):
        document.blocks.append(Block(BlockType.CODE, code))
