"""Timings of parsing, indexing and querying documents of each file type. Writing the files needs the `test` extra."""

import html
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import spanzoo
from benchmarks.common import print_row
from benchmarks.everything.timing import INFERENCE_PYTHON, QUESTION, SCALES, time_call, time_command

_PARAGRAPH_COUNT = 800  # about 100,000 words
_SUFFIXES = (".txt", ".md", ".html", ".docx", ".pdf")


def time_documents(directory: Path) -> None:
    """Times `Collection.add` for each file type, and then `index` and `predict` on the same files."""
    paragraphs = list(dict.fromkeys(example.context for example in spanzoo.load_examples("squad")))
    document_directories = [directory / f"documents-{scale}" for scale in SCALES]
    for suffix in _SUFFIXES:
        warmup_path = _write_document(directory / f"warmup{suffix}", paragraphs[:1])
        spanzoo.Collection(directory / f"warmup{suffix}.index").add(warmup_path)  # imports the parser
        cells = []
        for scale, document_directory in zip(SCALES, document_directories, strict=True):
            path = _write_document(document_directory / f"book{suffix}", paragraphs[: scale * _PARAGRAPH_COUNT])
            collection = spanzoo.Collection(directory / f"{scale}{suffix}.index")
            cells.append(time_call(collection.add, path))
        print_row(f"`Collection.add`, 100,000 words in {suffix}", *cells)

    time_index = partial(time_command, "index", python=INFERENCE_PYTHON)
    for label in ("`index`, all five files", "`index`, second run with no changes"):
        print_row(label, *(time_index(str(path), f"--index={path}.index") for path in document_directories))
    time_predict = partial(
        time_command, "predict", "--model=cascade-squad", f"--question={QUESTION}", python=INFERENCE_PYTHON
    )
    for rerank_flag in ("--rerank", "--norerank"):
        cells = [time_predict(f"--index={path}.index", rerank_flag) for path in document_directories]
        print_row(f"`predict --index {rerank_flag}`", *cells)
    cells = [time_predict(f"--context_file={path / 'book.pdf'}") for path in document_directories]
    print_row("`predict --context_file`, the PDF", *cells)


def _write_document(path: Path, paragraphs: Sequence[str]) -> Path:
    """Writes `paragraphs` to `path`, whose suffix selects the file type."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".pdf":
        _write_pdf(path, paragraphs)
    elif path.suffix == ".docx":
        _write_docx(path, paragraphs)
    elif path.suffix == ".html":
        _write_wrapped_text(path, [f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs])
    else:
        _write_wrapped_text(path, paragraphs)
    return path


def _write_pdf(path: Path, paragraphs: Sequence[str]) -> None:
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer

    flowables = []
    for paragraph in paragraphs:
        flowables += [Paragraph(html.escape(paragraph)), Spacer(0, 12)]
    SimpleDocTemplate(str(path)).build(flowables)


def _write_docx(path: Path, paragraphs: Sequence[str]) -> None:
    import docx

    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(str(path))


def _write_wrapped_text(path: Path, paragraphs: Sequence[str]) -> None:
    path.write_text("\n\n".join(map(textwrap.fill, paragraphs)), "utf-8")
