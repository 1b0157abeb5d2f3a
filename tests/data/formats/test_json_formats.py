import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spanzoo.data.errors import InputError
from spanzoo.data.formats.load import load_examples

QUESTION = {"id": "a", "question": "Who?", "context": "Ann paid 4.50 to Bo."}


@pytest.fixture
def load_json(tmp_path):
    def write_and_load(content, **options):
        path = tmp_path / "file.json"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return load_examples(path, **options)

    return write_and_load


@pytest.mark.parametrize(
    "fields",
    [
        {"answers": [{"text": "Bo", "answer_start": 17}]},
        {"answers": [{"text": " Bo", "answer_start": 16}]},
        {"answers": [{"text": "Bo", "answer_start": "17"}]},
        {"answers": {"text": ["Bo"], "answer_start": [17.0]}},
        {"answers": {"text": "Bo", "answer_start": float("nan")}},
        {"answers": ["Bo"]},
        {"answers.text": ["Bo"], "answers.answer_start": [17]},
        {"Answer": "Bo", "answerStart": 17},
    ],
)
def test_every_answer_notation_is_parsed(load_json, fields, caplog):
    assert load_json([QUESTION | fields])[0].answers == (("Bo", 17),)
    assert not caplog.records


def test_numeric_answer_keeps_trailing_zeros(load_json):
    assert load_json(json.dumps(QUESTION)[:-1] + ', "answer": 4.50}')[0].answers == (("4.50", 9),)


@pytest.mark.parametrize("answers", [[], None, "", {"text": [], "answer_start": []}])
def test_empty_answers_are_unanswerable_and_counted(load_json, answers, caplog):
    assert load_json([QUESTION | {"answers": answers}])[0].answers == ()
    assert "1 question(s) with an empty answer" in caplog.text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_json_lines_split_only_at_line_ends(load_json, line_end):
    rows = [QUESTION | {"id": index, "context": "Ann\u2028Bo", "answer": "Bo"} for index in range(3)]
    assert len(load_json("\ufeff" + line_end.join(json.dumps(row, ensure_ascii=False) for row in rows))) == 3


def test_list_with_one_question_per_line_is_not_json_lines(load_json):
    first, second = (json.dumps(QUESTION | {"id": index}) for index in range(2))
    assert len(load_json(f"[{first},\n{second}]", labelled=False)) == 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"question": " "}, "question is blank"),
        ({"context": None}, "context is blank"),
        ({"context": ["Bo"]}, "context is .*not text"),
        ({"context": "Bo \ud83d"}, r"surrogate pair, '\\ud83d', at offset 3"),
        ({"answer": "bo"}, "case-sensitive"),
        ({"answer_start": 1.5}, "not an integer"),
        ({"answer_start": [0, 17]}, "1 answer.* 2 offset"),
        ({"answer": "", "answer_start": 17}, "blank, but has the offset"),
        ({"is_impossible": True}, "is_impossible is true"),
        ({"answer": [], "is_impossible": False}, "is_impossible is false"),
    ],
)
def test_error_names_invalid_question(load_json, fields, message):
    rows = [QUESTION | {"answer": "Bo"}, QUESTION | {"id": "b", "answer": "Bo"} | fields]
    with pytest.raises(InputError, match=f"question 'b'.*{message}"):
        load_json(rows)
    assert [example.id for example in load_json(rows, skip_invalid=True)] == ["a"]


def test_missing_answer_field_is_invalid(load_json):
    with pytest.raises(InputError, match=r"'b'.*answer is missing"):
        load_json([QUESTION | {"answer": "Bo"}, QUESTION | {"id": "b"}])
    with pytest.raises(InputError, match=r"has no answers.*predict --data"):
        load_json([QUESTION], skip_invalid=True)


def test_file_without_valid_questions_lists_first_errors(load_json):
    with pytest.raises(InputError, match=r"(?s)9 invalid.*and 4 more"):
        load_json([QUESTION | {"id": index, "answer": "Cy"} for index in range(9)], skip_invalid=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"data": []}', "has no questions"),
        ('{"q1": "Bo"}', "no 'question' field .found: 'q1'"),
        ('{"context": "Bo", "qas": [], "qas": []}', "'qas' twice"),
        ('{}\n{}\n{"id": \n', "line 3,"),
        ("<table>", "line 1, column 1, isn't valid JSON"),
        pytest.param("[" * 1_000_000, "nested too deeply", id="deep"),
        pytest.param("[" + "1" * 5000 + "]", "number too large", id="long number"),
    ],
)
def test_malformed_json_is_rejected(load_json, content, message):
    with pytest.raises(InputError, match=message):
        load_json(content)


KEYS = st.sampled_from(["data", "paragraphs", "qas", "id", "answers", "text", "answer_start", "is_impossible"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "Bo", "\ud83d"]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(fields=st.dictionaries(KEYS, VALUES, max_size=3))
def test_arbitrary_json_gives_aligned_answers_or_input_error(load_json, fields):
    with contextlib.suppress(InputError):
        for example in load_json([QUESTION | {"answer": "Bo"} | fields]):
            assert all(example.context.startswith(text, start) for text, start in example.answers)
