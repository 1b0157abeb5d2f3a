"""Perturbs the case and punctuation of questions and contexts, for `evaluate --rewrite`."""

import dataclasses
import functools
import re
import string
from collections.abc import Callable, Sequence

from spanzoo.data.examples import Example

SOFT_HYPHEN = "\u00ad"


@dataclasses.dataclass(frozen=True)
class Perturbation:
    """The functions to apply to each question and each context. The default, `str`, changes nothing."""

    transform_question: Callable[[str], str] = str
    transform_context: Callable[[str], str] = str


def _remove_question_mark(question: str) -> str:
    return question.rstrip("? ") or question


def _convert_to_uppercase(text: str) -> str:
    """Uppercases `text`, except for letters whose uppercase form is longer.

    For example, converting "ß" to "SS" would stop a predicted answer from matching the reference answer.
    """
    return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in text)


def _insert_soft_hyphens(text: str) -> str:
    """Inserts a soft hyphen after the fourth letter of each word of seven or more letters."""
    return re.sub(r"[^\W\d]{7,}", lambda match: f"{match[0][:4]}{SOFT_HYPHEN}{match[0][4:]}", text)


PERTURBATIONS = {
    "no_question_mark": Perturbation(transform_question=_remove_question_mark),
    "lower_question": Perturbation(transform_question=str.lower),
    "title_question": Perturbation(transform_question=string.capwords),
    "upper_question": Perturbation(transform_question=_convert_to_uppercase),
    "upper": Perturbation(transform_question=_convert_to_uppercase, transform_context=_convert_to_uppercase),
    "soft_hyphens": Perturbation(transform_context=_insert_soft_hyphens),
}


def perturb_examples(examples: Sequence[Example], name: str) -> list[Example]:
    """Applies the perturbation `name`. The reference answers are unchanged, so their offsets may become invalid."""
    transform_question = PERTURBATIONS[name].transform_question
    transform_context = functools.cache(PERTURBATIONS[name].transform_context)
    return [
        dataclasses.replace(
            example, question=transform_question(example.question), context=transform_context(example.context)
        )
        for example in examples
    ]


def restore_predictions(predictions: dict[str, str], name: str) -> dict[str, str]:
    """Removes the characters that the perturbation `name` inserted. Case is not restored, since scoring ignores it."""
    if name != "soft_hyphens":
        return predictions
    return {question_id: text.replace(SOFT_HYPHEN, "") for question_id, text in predictions.items()}
