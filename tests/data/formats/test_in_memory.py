import json

import datasets
import numpy as np
import pandas as pd
import pytest

import spanzoo
from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example, Span
from spanzoo.data.formats.load import load_examples

CONTEXT = "The mill was built in 1802 by Ada Renn. See note [7]."
ROWS = [
    {"id": "a", "Query": "Who built it?", "passage": CONTEXT, "answers": {"text": ["Ada Renn"], "answer_start": [28]}},
    {"id": "b", "Query": "Who owns it?", "passage": CONTEXT, "answers": {"text": [], "answer_start": []}},
    {"id": "c", "Query": "Which note?", "passage": CONTEXT, "answers": {"text": ["[7]"], "answer_start": [49]}},
]
CONVERTERS = {
    "list": list,
    "iterator": iter,
    "columns": lambda rows: pd.DataFrame(rows).to_dict("list"),
    "data_frame": pd.DataFrame,
    "data_frame_with_id_index": lambda rows: pd.DataFrame(rows).set_index("id"),
    "data_frame_with_literals": lambda rows: pd.DataFrame(rows).astype(str),
    "data_frame_with_arrays": lambda rows: datasets.Dataset.from_list(rows).to_pandas(),
    "dataset": datasets.Dataset.from_list,
    "formatted_dataset": lambda rows: datasets.Dataset.from_list(rows).with_format("pandas"),
    "iterable_dataset": lambda rows: datasets.Dataset.from_list(rows).to_iterable_dataset(),
}


@pytest.mark.parametrize("converter", CONVERTERS)
def test_python_objects_and_files_yield_equal_examples_and_warnings(converter, tmp_path, caplog):
    path = tmp_path / "rows.json"
    path.write_text(json.dumps(ROWS))
    examples = load_examples(CONVERTERS[converter](ROWS))
    assert examples == load_examples(path)
    assert examples[0] == Example("a", "Who built it?", CONTEXT, (Span("Ada Renn", 30),))
    object_warning, file_warning = caplog.messages
    assert object_warning == file_warning.replace(str(path), "The data")


@pytest.mark.parametrize("converter", CONVERTERS)
def test_python_objects_are_validated_like_files(converter, tmp_path):
    rows = [*ROWS, ROWS[0] | {"id": "d", "passage": "No name."}]
    with pytest.raises(InputError, match=r"question 'd' \(\[3\]\): its answer 'Ada Renn' isn't in its context"):
        load_examples(CONVERTERS[converter](rows))
    assert len(load_examples(CONVERTERS[converter](rows), skip_invalid=True)) == 3


@pytest.mark.parametrize("uses_nullable_types", [False, True])
def test_data_frame_numbers_and_missing_values_are_parsed(uses_nullable_types):
    frame = pd.DataFrame(
        {"question": ["When?", "Why?"], "context": CONTEXT, "answer": [1802, None], "start": [22, None], 0: "unused"}
    )
    examples = load_examples(frame.convert_dtypes() if uses_nullable_types else frame)
    assert [example.answers for example in examples] == [(Span("1802", 22),), ()]


def test_numpy_scalars_tuples_and_bracketed_answers_are_parsed():
    rows = [
        {"id": np.int64(4), "question": np.str_("Which?"), "context": CONTEXT, "answer": answer}
        for answer in (("1802",), "[7]")
    ]
    assert load_examples(rows) == [Example("4", "Which?", CONTEXT, (Span("1802", 22), Span("[7]", 49)))]


def test_examples_are_returned_unchanged(sample):
    assert load_examples(iter(sample)) == sample


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "has no questions"),
        (pd.DataFrame(), "has no questions"),
        (None, "must be a name, a path, a list of dicts"),
        ([("Who?", CONTEXT)], "expected an object"),
        ([{"question": "Who?", "body": CONTEXT, "answer": "Ada"}], "no 'context' field"),
        (pd.DataFrame([["Who?", "Why?"]], columns=["question", "question"]), "several columns named 'question'"),
        (datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS)), "Pass one of its splits: train"),
    ],
)
def test_invalid_objects_are_rejected(data, message):
    with pytest.raises(InputError, match=message):
        load_examples(data)


def test_make_dataset_accepts_a_data_frame(vectors):
    batches = [
        next(spanzoo.make_dataset(data, vectors).as_numpy_iterator())
        for data in (pd.DataFrame(ROWS), load_examples(ROWS))
    ]
    np.testing.assert_equal(*batches)


@pytest.mark.parametrize(
    ("cell", "expected"), [("{}", ["{}"]), ("[1, 2]", ["[1, 2]"]), ('["[]"]', ["[]"]), ("['a', 'b']", ["a", "b"])]
)
def test_bracketed_value_without_a_context_is_text(cell, expected):
    [example] = load_examples([{"question": "What is the default?", "answer": cell}], with_contexts=False)
    assert [answer.text for answer in example.answers] == expected


def test_heading_path_is_inherited_or_parsed_from_a_cell():
    question = {"question": "Who built the mill?", "answer": "Ada Renn"}
    paragraph = {"context": CONTEXT, "heading_path": ["Tarn", "Mill"], "qas": [question]}
    row = question | {"context": CONTEXT, "heading_path": "['Tarn', 'Mill']"}
    assert [load_examples([item])[0].heading_path for item in (paragraph, row)] == [("Tarn", "Mill")] * 2


def test_is_impossible_may_be_a_float():
    [example] = load_examples([{"question": "Who sold it?", "context": CONTEXT, "answer": "", "is_impossible": 1.0}])
    assert example.answers == ()
