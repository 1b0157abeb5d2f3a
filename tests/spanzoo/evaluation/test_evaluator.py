import json

import pandas as pd
import pytest

import spanzoo
from spanzoo.evaluation.grading import predict
from tests.spanzoo.retrieval.helpers import build_collection

CONTEXTS = ["The mill was built by Ada Renn in 1802.", "The ferry leaves at six and carries bicycles."]
ROWS = [
    {"title": "Tarn", "question": "Who built the mill?", "context": CONTEXTS[0], "answer": "Ada Renn"},
    {"title": "Tarn", "question": "When does the ferry leave?", "context": CONTEXTS[1], "answer": "leaves at six"},
    {"title": "Tarn", "question": "When was the mill built?", "context": CONTEXTS[1], "answer": ""},
]


@pytest.mark.parametrize("options", [{}, {"whole_articles": True}, {"rewrite": "soft_hyphens", "min_score": 0.99}])
def test_evaluate_matches_the_command_output(options, reader, run_command, tmp_path):
    (tmp_path / "rows.json").write_text(json.dumps(ROWS))
    flags = [f"--{name}={value}" for name, value in options.items()]
    expected = json.loads(run_command("evaluate", "--model=final-squad", "--data=rows.json", *flags))
    assert spanzoo.evaluate(reader, pd.DataFrame(ROWS), **options) == expected


def test_evaluate_loads_a_model_by_name():
    assert spanzoo.evaluate("final-squad", ROWS[:1]) == {"exact_match": 100, "f1": 100, "total": 1}


def test_evaluate_rejects_invalid_arguments(reader):
    with pytest.raises(spanzoo.InputError, match="`rewrite` must be one of"):
        spanzoo.evaluate(reader, ROWS, rewrite="lower")
    with pytest.raises(spanzoo.InputError, match="`reader` must be a Reader"):
        spanzoo.evaluate(ROWS, reader)


def test_examples_with_the_same_id_are_scored_separately(reader):
    examples = [*spanzoo.load_examples(ROWS[:1]), *spanzoo.load_examples(ROWS[1:2])]
    assert examples[0].id == examples[1].id
    assert spanzoo.evaluate(reader, examples) == spanzoo.evaluate(reader, ROWS[:2])
    with pytest.raises(spanzoo.InputError, match="unique id"):
        predict(reader, examples)


def test_answer_next_to_punctuation_counts_as_retrieved(reader, tmp_path):
    collection = build_collection(tmp_path, {"mill.txt": "The mill's settings include owner=Ada."})
    rows = [{"question": "Who owns the mill?", "answer": "Ada"}]
    assert spanzoo.evaluate(reader, rows, collection=collection.directory)["retrieved"] == 100
