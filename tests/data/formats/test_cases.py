"""Tests loading of the model-written files in cases/, which cover common data formats and data errors."""

from dataclasses import replace

import pytest

from spanzoo.data.errors import InputError
from spanzoo.data.formats.load import load_examples
from tests.conftest import CASES

ANSWERS = [("Inés Valcour", 41), ("1904", 121), ("38", 161), ("Harlow", 0), ("€4.50", 53)]


def load_case(name, **options):
    return [replace(example, title="") for example in load_examples(CASES / name, **options)]


def test_reference_file_loads_without_warnings(caplog):
    examples = load_examples(CASES / "squad.json")
    assert [example.id for example in examples] == ["q1", "q2", "q3", "q4", "q5"]
    assert [example.answers for example in examples] == [(answer,) for answer in ANSWERS]
    assert (examples[0].question, examples[0].title) == ("Who built the Orsa lighthouse?", "Examples")
    assert not caplog.records


@pytest.mark.parametrize("name", ["datasets.jsonl", "paragraph-list.json", "table.csv", "excel.csv"])
def test_other_formats_match_reference(name, caplog):
    examples = load_case(name)
    assert examples == load_case("squad.json")
    assert examples[0].context is examples[2].context
    assert not caplog.records


def test_integer_ids_are_converted_to_strings():
    assert load_case("integer-ids.json") == [replace(example, id=example.id[1:]) for example in load_case("squad.json")]


@pytest.mark.parametrize(("name", "repair_count"), [("stripped-shift.json", 5), ("utf16-offsets.json", 2)])
def test_shifted_offsets_are_repaired_and_counted(name, repair_count, caplog):
    assert load_case(name) == load_case("squad.json")
    (message,) = caplog.messages
    assert f"{repair_count} offset(s) missed" in message


def test_offsets_shifted_by_crlf_are_repaired():
    assert [example.answers[0].start for example in load_case("crlf-shift.json")] == [41, 122, 163, 0, 53]


@pytest.mark.parametrize("name", ["no-offsets.csv", "minus-one.json"])
def test_missing_offsets_are_found_by_search(name):
    assert [example.answers[0].start for example in load_case(name)] == [41, 161, 0, 53]


def test_unanswerable_question_has_no_answers():
    *answerable, unanswerable = load_case("unanswerable.json")
    assert answerable == load_case("squad.json")
    assert (unanswerable.id, unanswerable.answers) == ("q6", ())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("answer-absent.json", r"(?s)'q5'.*isn't in its context.*--skip_invalid"),
        ("duplicate-ids.json", "'q1'.*already used"),
        ("cut-short.json", r"cut-short\.json, line 30,.*truncated"),
        ("no-question-column.csv", "no 'question' column.*'context', 'answer'"),
    ],
)
def test_invalid_files_are_rejected(name, message):
    with pytest.raises(InputError, match=message):
        load_case(f"bad/{name}")


def test_skip_invalid_skips_and_counts_invalid_questions(caplog):
    assert load_case("bad/answer-absent.json", skip_invalid=True) == load_case("squad.json")[:4]
    (message,) = caplog.messages
    assert "skipped 1 invalid" in message


def test_unlabelled_loading_ignores_answers():
    assert load_case("bad/answer-absent.json", labelled=False) == [
        replace(example, answers=()) for example in load_case("squad.json")
    ]
