"""Tests parsing of office files that are corrupt, are oversized, or contain external entities."""

import contextlib
import random
import re
from pathlib import Path

import anydoc
import pytest

from spanzoo.data.errors import InputError
from spanzoo.documents import archives
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.parsers.opendocument import parse_opendocument
from spanzoo.documents.parsers.powerpoint import parse_powerpoint
from spanzoo.documents.parsers.spreadsheet import parse_csv, parse_excel
from spanzoo.documents.parsers.word import parse_word
from tests.spanzoo.documents.office_files import build_zip, create_workbook, get_texts, read_parts, serialize_document

CASES_DIRECTORY = Path(__file__).parent / "cases"
PARSER_BY_NAME = {
    "word-table-header.docx": parse_word,
    "slides.pptx": parse_powerpoint,
    "odt.odt": parse_opendocument,
    "fees.xlsx": parse_excel,
}
CONTENT_PART = re.compile(r"word/document\.xml|slides/slide1\.xml|content\.xml|sheet1\.xml")
FUZZ_ITERATIONS = 40


def load_sample(name):
    if name.endswith(".xlsx"):
        return serialize_document(create_workbook([["Fees"], ["Van", "Rate", "Share"], ["Luton", 92, 0.5]]))
    return (CASES_DIRECTORY / name).read_bytes()


def find_content_part(parts):
    return next(name for name in parts if CONTENT_PART.search(name))


def mutate_bytes(content, generator):
    start = generator.randrange(len(content))
    return content[:start] + generator.randbytes(generator.randrange(4)) + content[start + generator.randrange(4) :]


def mutate_markup(markup, generator):
    """Replaces an attribute's value or removes an empty element, which leaves the XML well-formed."""
    match = generator.choice(list(re.finditer(rb'(?<==")[^"]*(?=")|<[^<>?]*/>', markup)))
    replacement = b"" if match[0].startswith(b"<") else generator.choice([b"", b"-1", b"0", b"9" * 20, b"x"])
    return markup[: match.start()] + replacement + markup[match.end() :]


@pytest.mark.parametrize("name", PARSER_BY_NAME)
def test_fuzzed_file_gives_passages_or_input_error(name):
    generator = random.Random(0)
    parts = read_parts(load_sample(name))
    part = find_content_part(parts)
    parsed_count = 0
    for iteration in range(FUZZ_ITERATIONS):
        if iteration % 2:
            content = build_zip(parts | {part: mutate_markup(parts[part], generator)})
        else:
            content = mutate_bytes(build_zip(parts), generator)
        with contextlib.suppress(InputError):
            list(chunk_document(PARSER_BY_NAME[name](content, Path(name))))
            parsed_count += 1
    assert 0 < parsed_count < FUZZ_ITERATIONS


def test_fuzzed_csv_gives_passages_or_input_error():
    generator = random.Random(0)
    tokens = [b",", b";", b"\t", b"\n", b"\n\n", b"\r", b'"', b" ", b"Van", b"92", b"sep=", b"\0", b"\xc3\xa9"]
    parsed_count = 0
    for _ in range(500):
        content = b"".join(generator.choices(tokens, k=generator.randrange(20)))
        with contextlib.suppress(InputError):
            list(chunk_document(parse_csv(content, Path("file.csv"))))
            parsed_count += 1
    assert 0 < parsed_count < 500


@pytest.mark.parametrize("name", PARSER_BY_NAME)
def test_corrupt_xml_part_raises_input_error(name):
    parts = read_parts(load_sample(name))
    with pytest.raises(InputError, match=f"{name} is a damaged"):
        PARSER_BY_NAME[name](build_zip(parts | {find_content_part(parts): "<"}), Path(name))


@pytest.mark.parametrize("name", PARSER_BY_NAME)
def test_size_limit_applies_to_uncompressed_markup(name, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MARKUP_BYTES", 2**20)
    parts = read_parts(load_sample(name))
    parts[find_content_part(parts)] += b" " * 2**20
    with pytest.raises(InputError, match=f"{name}.*1 MiB"):
        PARSER_BY_NAME[name](build_zip(parts), Path(name))


@pytest.mark.parametrize("name", PARSER_BY_NAME)
def test_external_entity_is_not_read(name, tmp_path):
    other_file = tmp_path / "other.txt"
    other_file.write_text("Tulip")
    parts = read_parts(load_sample(name))
    part = find_content_part(parts)
    markup = re.sub(rb"<\?xml[^>]*>", b"", parts[part])
    markup, reference_count = re.subn(rb"(?=</(\w+:)?[tv]>|</text:p>)", b"&other;", markup)
    assert reference_count
    parts[part] = f'<!DOCTYPE root [<!ENTITY other SYSTEM "{other_file.as_uri()}">]>'.encode() + markup
    try:
        output = " ".join(get_texts(PARSER_BY_NAME[name](build_zip(parts), Path(name))))
    except InputError as error:
        output = f"{error} {error.__cause__}"
    assert "Tulip" not in output


def test_rust_panic_is_wrapped_in_input_error(monkeypatch):
    class PanicException(BaseException):
        pass

    def raise_panic(*arguments):
        raise PanicException("index out of bounds")

    monkeypatch.setattr(anydoc, "to_document", raise_panic)
    with pytest.raises(InputError, match="damaged Word document"):
        parse_word(load_sample("word-table-header.docx"), Path("file.docx"))
