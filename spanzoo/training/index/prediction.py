"""Answers validation questions from the passages that were retrieved at the start of the run."""

from collections.abc import Sequence

from spanzoo.inference.answer_source import AnswerOptions
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.pipeline import answer_from_hits
from spanzoo.training.index.examples import IndexExample


def predict_from_hits(reader: Reader, examples: Sequence[IndexExample], allow_no_answer: bool) -> dict[str, str]:
    """Returns `{id: text}` predictions, as `spanzoo evaluate --index` computes them."""
    if not examples:
        return {}
    questions = [example.question for example in examples]
    hits = [list(example.hits) for example in examples]
    options = AnswerOptions(top_k=1, allow_no_answer=allow_no_answer, min_score=0.0, progress=False)
    answer_lists = answer_from_hits(reader, questions, hits, options)
    return {
        example.id: answers[0].text if answers else "" for example, answers in zip(examples, answer_lists, strict=True)
    }
