import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example, Span
from spanzoo.data.formats.load import load_examples
from spanzoo.evaluation.metrics import load_predictions, score, score_prediction


def make_example(question_id, *answers):
    return Example(question_id, "Who?", "A text", tuple(Span(answer, 0) for answer in answers))


@pytest.mark.parametrize(
    ("prediction", "references", "expected_version1", "expected_version2"),
    [
        ("The  old Mill!", ["an old mill"], (1, 1), (1, 1)),
        ("mill old", ["old mill"], (0, 1), (0, 1)),
        ("old old mill", ["bakery", "old mill"], (0, 0.8), (0, 0.8)),
        ("1871–1904", ["1871-1904"], (0, 0), (0, 0)),
        ("", ["the"], (1, 0), (1, 1)),
        ("", ["the", "mill"], (1, 0), (0, 0)),
        ("", [], (0, 0), (1, 1)),
        ("mill", [], (0, 0), (0, 0)),
    ],
)
def test_score_prediction_follows_official_rules(prediction, references, expected_version1, expected_version2):
    assert score_prediction(prediction, references, version2=False) == expected_version1
    assert score_prediction(prediction, references, version2=True) == expected_version2


@settings(derandomize=True, deadline=None)
@given(st.text("ab .T"), st.text("ab .T"))
def test_scores_are_symmetric_and_bounded(first, second):
    exact_match, f1 = score_prediction(first, [second], version2=True)
    assert 0 <= exact_match <= f1 <= 1
    assert score_prediction(second, [first], version2=True) == (exact_match, f1)


def test_missing_predictions_score_zero_and_unknown_ids_are_ignored():
    result = score([make_example("a", "mill"), make_example("b", "mill")], {"a": "mill", "c": "mill"})
    assert result == {"exact_match": 50, "f1": 50, "total": 2}


def test_answerable_and_unanswerable_scores_are_reported_separately():
    result = score(
        [make_example("a", "mill"), make_example("b"), make_example("c"), make_example("d")], {"a": "mill", "b": ""}
    )
    assert result == pytest.approx(
        {"exact_match": 50, "f1": 50, "total": 4}
        | {"answerable_exact_match": 100, "answerable_f1": 100, "answerable_total": 1}
        | {"unanswerable_exact_match": 100 / 3, "unanswerable_f1": 100 / 3, "unanswerable_total": 3}
    )


@pytest.mark.parametrize(
    ("question", "context", "reference", "prediction", "expected"),
    [
        ("谁建造了磨坊？", "磨坊由王小明建造。", "王小明", "小明", (0, 80)),
        ("谁建造了磨坊？", "磨坊由王小明建造。", "王小明", "“王 小明”。", (100, 100)),
        ("When was it built?", "这座磨坊建于1802年，现在是博物馆。", "1802年", "1802", (0, 200 / 3)),
        ("何を運びますか。", "", "フェリーの客", "フェリー", (0, 80)),
        ("Who built the mill?", "The mill was built by 王小明 in 1802.", "王小明", "小明", (0, 0)),
        ("누가 지었습니까?", "방앗간은 김민수가 지었습니다.", "김민수", "민수", (0, 0)),
    ],
)
def test_only_chinese_and_japanese_are_scored_by_character(question, context, reference, prediction, expected):
    result = score([Example("a", question, context, (Span(reference, 0),))], {"a": prediction})
    assert (result["exact_match"], result["f1"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('["mill"]', "isn't a predictions file"),
        ('{"a": 0.5}', "prediction for 'a'"),
        ('{"a": "mill", "a": "oil"}', "'a' twice"),
        ('{"a": "mi', "line 1"),
        (None, "no file"),
    ],
)
def test_malformed_predictions_are_rejected(tmp_path, content, message):
    if content:
        (tmp_path / "p.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_predictions(tmp_path / "p.json")


@pytest.mark.skipif(
    not (os.environ.get("SPANZOO_DATA") and os.environ.get("SPANZOO_REFEREE")),
    reason="needs $SPANZOO_DATA (the SQuAD files) and $SPANZOO_REFEREE (published systems' predictions)",
)
@pytest.mark.parametrize(
    ("name", "data", "exact_match", "f1"),
    [
        ("v1.1-logistic-regression.json", "squad", 40.14191106906339, 50.98153647324461),
        ("v1.1-match-lstm-ensemble.json", "squad", 67.63481551561021, 76.75556184979695),
        ("v1.1-bert-ensemble.json", "squad", 86.20624408703878, 92.19557978351145),
        ("v2.0-bert-single.json", "squad2", 78.74168280973637, 81.77528052374723),
    ],
)
def test_published_systems_get_their_official_scores(name, data, exact_match, f1):
    predictions = load_predictions(Path(os.environ["SPANZOO_REFEREE"]) / name)
    result = score(load_examples(data, split="dev"), predictions)
    assert (result["exact_match"], result["f1"]) == pytest.approx((exact_match, f1), rel=0, abs=1e-9)
