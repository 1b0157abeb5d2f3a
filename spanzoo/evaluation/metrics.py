"""Exact match and F1, as the official SQuAD 1.1 and 2.0 scripts compute them.

The official scripts split text at whitespace. Chinese and Japanese have no spaces, so they are scored by character.
"""

import os
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from spanzoo.data.errors import InputError, format_value
from spanzoo.data.examples import Example
from spanzoo.data.files.compression import open_text, read_bytes
from spanzoo.data.files.home import expand_home
from spanzoo.data.formats.json_text import parse_json

_PUNCTUATION = str.maketrans("", "", string.punctuation)
MIN_CORRECT_F1 = 0.5  # an answer with a higher F1 counts as correct
_ARTICLES = re.compile(r"\b(a|an|the)\b")
# Matches a Han ideograph, an iteration mark, or a hiragana or katakana character. Hangul is excluded, because Korean
# has spaces between words.
_CHINESE_OR_JAPANESE_CHARACTER = re.compile(
    "[\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)


def is_chinese_or_japanese(example: Example) -> bool:
    """Returns whether the question and context have more Chinese or Japanese characters than words.

    Words are counted by splitting at whitespace. English text that quotes a Chinese name returns False, so the scores
    on SQuAD still match the official scripts.
    """
    if example.question.isascii() and example.context.isascii():
        return False
    text = f"{example.question} {example.context}"
    return len(_CHINESE_OR_JAPANESE_CHARACTER.findall(text)) > len(text.split())


def score_prediction(
    prediction: str, references: Sequence[str], version2: bool, by_character: bool = False
) -> tuple[float, float]:
    """Returns one answer's exact match and F1, from 0 to 1. Each is the maximum over the references.

    Args:
        prediction: The predicted answer, or "" for no answer.
        references: The reference answers, which are empty if the question is unanswerable.
        version2: Whether to use the rules of SQuAD 2.0. They differ from SQuAD 1.1 only if an answer has no words.
        by_character: Whether each Chinese or Japanese character is a word, and all Unicode punctuation is ignored.
    """
    predicted = _tokenize_answer(prediction, by_character)
    expected = [_tokenize_answer(reference, by_character) for reference in references]
    if version2:
        expected = [words for words in expected if words]
        if not expected:
            return float(not predicted), float(not predicted)
    return float(predicted in expected), max((compute_token_f1(predicted, words) for words in expected), default=0.0)


def score(examples: Sequence[Example], predictions: Mapping[str, str]) -> dict[str, float]:
    """Scores `{id: text}` predictions over every example.

    A question with no prediction scores zero, and predictions for other ids are ignored.

    Returns:
        `exact_match` and `f1`, from 0 to 100, and the `total` number of questions. If any question is
        unanswerable, the 2.0 rules apply, and the same three keys are also returned with the prefixes
        `answerable_` (if there are such questions) and `unanswerable_`.
    """
    if not examples:
        raise InputError("There are no questions to score: `examples` is empty.")
    version2 = any(not example.answers for example in examples)
    answerable_scores: list[tuple[float, float]] = []
    unanswerable_scores: list[tuple[float, float]] = []
    for example in examples:
        scores = (0.0, 0.0)
        if example.id in predictions:
            references = [answer.text for answer in example.answers]
            scores = score_prediction(predictions[example.id], references, version2, is_chinese_or_japanese(example))
        if example.answers:
            answerable_scores.append(scores)
        else:
            unanswerable_scores.append(scores)

    result = _summarize_scores(answerable_scores + unanswerable_scores)
    if version2:
        result |= _summarize_scores(answerable_scores, "answerable_")
        result |= _summarize_scores(unanswerable_scores, "unanswerable_")
    return result


def normalize_answer(text: str, by_character: bool = False) -> str:
    """Lowercases `text`, and removes punctuation, articles and extra whitespace, as exact match does."""
    return " ".join(_tokenize_answer(text, by_character))


def load_predictions(path: str | os.PathLike[str]) -> dict[str, str]:
    """Reads a predictions file in the official format, a JSON object `{id: text}`, plain or compressed."""
    path = expand_home(path)
    with open_text(read_bytes(path), path) as text:
        predictions = parse_json(text.read(), path)
    hint = 'Write one JSON object, {"question id": "answer", …}, with "" for no answer.'
    if not isinstance(predictions, dict):
        raise InputError(f"{path} isn't a predictions file. {hint}")
    for question_id, answer in predictions.items():
        if not isinstance(answer, str):
            raise InputError(f"{path} has a non-string prediction for {format_value(question_id)}. {hint}")
    return predictions


def _tokenize_answer(text: str, by_character: bool) -> list[str]:
    if by_character:
        text = "".join(character for character in text if not unicodedata.category(character).startswith("P"))
        text = _CHINESE_OR_JAPANESE_CHARACTER.sub(r" \g<0> ", text)
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def compute_token_f1(predicted: list[str], expected: list[str]) -> float:
    """Returns the F1 of the `predicted` tokens against the `expected` tokens, from 0 to 1."""
    overlap_count = (Counter(predicted) & Counter(expected)).total()
    return 2 * overlap_count / (len(predicted) + len(expected)) if overlap_count else 0.0


def _summarize_scores(scores: list[tuple[float, float]], prefix: str = "") -> dict[str, float]:
    if not scores:
        return {}
    return {
        f"{prefix}exact_match": 100 * fmean(exact_match for exact_match, _ in scores),
        f"{prefix}f1": 100 * fmean(f1 for _, f1 in scores),
        f"{prefix}total": len(scores),
    }
