from pathlib import Path

import pytest

from spanzoo import InputError
from spanzoo.commands.context_files import load_context_file, load_context_files
from spanzoo.inference.answers import Answer
from tests.documents import MILL, write_village


def locate_answer(context_file, text):
    start = context_file.text.index(text)
    return context_file.add_source(Answer(text, 1.0, start, start + len(text), 0, (start, len(context_file.text))))


@pytest.mark.parametrize(
    "name, heading",
    [
        ("a.txt", "2.1. The mill"),
        ("b.txt", "2.1. The mill\r\n-------------"),
        ("a.rst", "2.1. The mill\r\n-------------"),
        ("a.adoc", "== 2.1. The mill"),
    ],
)
def test_text_file_keeps_its_offsets_without_section_numbers(name, heading, tmp_path):
    text = f"Café.\r\n\r\n{heading}\r\n\r\nIt was built by Ada\r\nRenn, of the mu-\r\nseum."
    (tmp_path / name).write_bytes(text.encode())
    context_file = load_context_file(str(tmp_path / name))
    answer = locate_answer(context_file, "Ada\r\nRenn")
    assert "2.1" not in context_file.text
    assert text[answer.start : answer.end] == "Ada\r\nRenn"
    assert (answer.text, answer.heading, answer.quote) == ("Ada Renn", "2.1. The mill", "Ada Renn, of the museum.")
    assert locate_answer(context_file, "Café").heading is None


def test_extracted_text_has_no_section_numbers():
    context_file = load_context_file(str(Path(__file__).parent / "cases/section-number.html"))
    assert "2." not in context_file.text
    assert locate_answer(context_file, "nothing").heading == "2.7. How much does it cost?"


def test_directory_answers_have_pages_and_skipped_content_is_logged(tmp_path, caplog):
    directory = write_village(tmp_path / "docs")
    (directory / "cut.pdf").write_bytes(b"%PDF-1.4")
    (directory / "parts.adoc").write_text("include::other.adoc[]")
    context_files = {Path(file.name).name: file for file in load_context_files(str(directory))}
    answer = locate_answer(context_files["guide.pdf"], MILL)
    assert (answer.page, answer.heading, answer.source) == (2, "The mill", str(directory / "guide.pdf"))
    assert f"Skipped: {directory / 'cut.pdf'}" in caplog.text
    assert "parts.adoc: the files that" in caplog.text


def test_directory_without_documents_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no document"):
        load_context_files(str(tmp_path))
