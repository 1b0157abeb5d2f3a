"""The report's figures. Each function returns a matplotlib figure, or None if it doesn't apply to the model.

Example:
    >>> reader = spanzoo.Reader.load("final-squad")
    >>> coattention(reader, "Who built it?", "It was built by Ada Renn.").savefig("attention.png")
    >>> f1_histogram({"final": grade(reader, spanzoo.load_examples("sample"))}).savefig("f1.png")
"""

from spanzoo.evaluation.grading import grade
from spanzoo.figures.curves import training_curves
from spanzoo.figures.results import (
    f1_by_answer_length,
    f1_by_question_word,
    f1_histogram,
    length_against_f1,
    score_against_accuracy,
)
from spanzoo.figures.words import coattention, decoder_steps, rereading, word_probabilities

__all__ = [
    "coattention",
    "decoder_steps",
    "f1_by_answer_length",
    "f1_by_question_word",
    "f1_histogram",
    "grade",
    "length_against_f1",
    "rereading",
    "score_against_accuracy",
    "training_curves",
    "word_probabilities",
]
