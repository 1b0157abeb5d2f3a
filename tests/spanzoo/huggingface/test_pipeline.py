import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

import spanzoo
from spanzoo.huggingface.pipeline_arguments import PipelineInput
from spanzoo.huggingface.pipeline_windows import split_into_windows
from tests.conftest import ROOT
from tests.spanzoo.huggingface.checkpoint_fixtures import CHECKPOINTS

STORED = json.loads(Path(__file__).with_name("pipeline_results.json").read_text())
QUESTION = "Who built the mill?"
CONTEXT = "The mill was built by Ada Renn in 1802."


@pytest.fixture(scope="module", autouse=True)
def use_temporary_cache(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("spanzoo.inference.conversion.checkpoint_cache.get_cache_directory", lambda: directory)
        yield


@pytest.fixture(scope="module")
def checkpoint_pipeline():
    return spanzoo.pipeline("question-answering", CHECKPOINTS / "bert", dtype="float32")


@pytest.fixture(scope="module")
def reader_pipeline(reader):
    return spanzoo.pipeline(model=reader)


def approximate_score(answer):
    return answer | {"score": pytest.approx(answer["score"], rel=1e-3)}


def flatten_results(results):
    return [answer for result in results for answer in (result if isinstance(result, list) else [result])]


@pytest.mark.parametrize("model_type", STORED["results"])
def test_float32_results_match_transformers(model_type):
    pipeline = spanzoo.pipeline("question-answering", CHECKPOINTS / model_type, dtype="float32")
    for options, expected_results in zip(STORED["options"], STORED["results"][model_type], strict=True):
        results = json.loads(json.dumps(pipeline(**STORED["inputs"], **options)))
        assert list(map(type, results)) == list(map(type, expected_results))
        expected_answers = [approximate_score(answer) for answer in flatten_results(expected_results)]
        assert flatten_results(results) == expected_answers, options


def test_no_answer_score_matches_transformers(checkpoint_pipeline):
    stored = STORED["no_answer"]
    answers = checkpoint_pipeline(**stored["arguments"])
    assert next(answer for answer in answers if not answer["answer"]) == approximate_score(stored["result"])


def test_default_dtype_approximates_float32_in_any_batch(checkpoint_pipeline):
    pipeline = spanzoo.pipeline("question-answering", CHECKPOINTS / "bert")
    results = pipeline(**STORED["inputs"])
    pairs = zip(STORED["inputs"]["question"], STORED["inputs"]["context"], strict=True)
    assert results == [pipeline(question=question, context=context) for question, context in pairs]
    float_scores = [answer["score"] for answer in checkpoint_pipeline(**STORED["inputs"])]
    assert [answer["score"] for answer in results] == pytest.approx(float_scores, rel=0.5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(1, 60), st.integers(16, 40), st.integers(0, 5), st.sampled_from(["bert", "roberta", "xlm-roberta"]))
def test_windows_match_tokenizer_overflow(word_count, max_seq_len, doc_stride, model_type):
    tokenizer = Tokenizer.from_file(str(CHECKPOINTS / model_type / "tokenizer.json"))
    pair = PipelineInput("Who?", " ".join((10 * CONTEXT.split())[:word_count]))
    windows = split_into_windows(tokenizer, pair, max_seq_len, doc_stride, None)
    question, context = (tokenizer.encode(text, add_special_tokens=False) for text in pair)
    context.truncate(max_seq_len - len(question) - tokenizer.num_special_tokens_to_add(True), doc_stride)
    expected_parts = [context, *context.overflowing]
    assert [window.ids[window.context_indices].tolist() for window in windows] == [part.ids for part in expected_parts]
    assert all(len(window.ids) <= max_seq_len for window in windows)


@pytest.mark.parametrize("fixture_name", ["checkpoint_pipeline", "reader_pipeline"])
def test_all_input_formats_give_equal_results(fixture_name, request):
    pipeline = request.getfixturevalue(fixture_name)
    record = {"question": QUESTION, "context": CONTEXT}
    answer = pipeline(**record)
    assert list(answer) == ["score", "start", "end", "answer"]
    assert answer["answer"] == CONTEXT[answer["start"] : answer["end"]]
    assert pipeline(QUESTION, CONTEXT) == answer
    assert pipeline(record) == answer
    assert pipeline(question=[QUESTION], context=[CONTEXT]) == answer
    expected = 2 * [approximate_score(answer)]
    assert pipeline(question=2 * [QUESTION], context=CONTEXT) == expected
    assert pipeline([record, record]) == expected
    assert pipeline(pd.DataFrame([record, record])) == expected
    assert list(pipeline(iter([record, record]))) == expected
    assert pipeline(question=[], context=[]) == []
    assert pipeline(question=QUESTION, context=" ") == {"score": 0.0, "start": 0, "end": 0, "answer": ""}


def test_call_options_override_pipeline_defaults_for_one_call(reader):
    pipeline = spanzoo.pipeline("question-answering", reader, top_k=2, device=-1, batch_size=np.int64(4))
    assert isinstance(pipeline(QUESTION, CONTEXT, top_k=1), dict)
    assert len(pipeline(QUESTION, CONTEXT, top_k=None)) == 2


def test_reader_pipeline_matches_the_reader(reader, reader_pipeline):
    expected = [
        {"score": answer.score, "start": answer.start, "end": answer.end, "answer": answer.text}
        for answer in reader.answer(QUESTION, CONTEXT, top_k=2)
    ]
    assert reader_pipeline(QUESTION, CONTEXT, top_k=2) == expected
    assert reader_pipeline(QUESTION, CONTEXT, handle_impossible_answer=True) == expected[0]
    unanswerable = "What colour is the ferry?"
    assert reader.answer(unanswerable, CONTEXT, allow_no_answer=True) == []
    assert reader_pipeline(unanswerable, CONTEXT, handle_impossible_answer=True)["answer"] == ""
    assert reader_pipeline(unanswerable, CONTEXT)["answer"]


def test_max_question_len_truncates_the_question(checkpoint_pipeline):
    token_count = len(Tokenizer.from_file(str(CHECKPOINTS / "bert/tokenizer.json")).encode(QUESTION)) - 2
    answer = checkpoint_pipeline(100 * QUESTION, CONTEXT, max_question_len=token_count)
    assert answer == checkpoint_pipeline(QUESTION, CONTEXT)


def test_unpaired_surrogates_preserve_offsets(checkpoint_pipeline):
    answer = checkpoint_pipeline(QUESTION, f"\ud83d {CONTEXT}")
    assert answer["start"] == checkpoint_pipeline(QUESTION, CONTEXT)["start"] + 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"question": ""}, "`question` must be a string that is not empty"),
        ({"context": None}, "`context` must be a string"),
        ({"context": [CONTEXT]}, "`context` must be a string"),
        ({"question": [QUESTION], "context": 2 * [CONTEXT]}, "has 1 items, but `context` has 2"),
        ({"question": 100 * QUESTION}, "leaves 0 of `max_seq_len`=128"),
        ({"top_k": 0}, "`top_k` must be an integer of at least 1"),
        ({"topk": 2}, "no argument `topk`"),
        ({"max_answer_len": 0}, "`max_answer_len` must be"),
        ({"max_seq_len": 129}, "limit is 128"),
        ({"max_seq_len": 64, "doc_stride": 64}, "must be less than"),
        ({"handle_impossible_answer": "no"}, "must be one of"),
    ],
)
def test_invalid_calls_are_rejected(checkpoint_pipeline, arguments, message):
    with pytest.raises(ValueError, match=message):
        checkpoint_pipeline(**{"question": QUESTION, "context": CONTEXT} | arguments)


@pytest.mark.parametrize(
    ("arguments", "error_type", "message"),
    [
        ({"task": "summarization"}, KeyError, "only supported task"),
        ({"task": None, "model": None}, RuntimeError, "Pass `task"),
        ({"model": object()}, ValueError, "`model` must be a name"),
        ({"tokenizer": "other"}, ValueError, "`tokenizer` must be the same name"),
        ({"device": 0}, ValueError, "runs on the CPU"),
        ({"revision": "v1"}, ValueError, "hf download"),
        ({"dtype": "float16"}, ValueError, "`dtype` must be"),
        ({"torch_dtype": "torch.float32"}, ValueError, "`dtype` applies only to"),
        ({"doc_stride": 64}, ValueError, "`doc_stride` applies only to"),
        ({"align_to_words": False}, ValueError, "`align_to_words` applies only to"),
        ({"framework": "tf"}, ValueError, "no argument `framework`"),
    ],
)
def test_unsupported_arguments_are_rejected(reader, arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        spanzoo.pipeline(**{"task": "question-answering", "model": reader} | arguments)


def test_documented_example_runs_with_the_default_model(capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.DOTALL)[1]
    exec(re.sub(r', model=".*?"', "", example), {})
    assert "'answer': 'Ada Renn'" in capsys.readouterr().out
