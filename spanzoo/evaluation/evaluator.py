"""`spanzoo.evaluate`, and the steps that it shares with the `spanzoo evaluate` command."""

import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import spanzoo
from spanzoo.data.errors import InputError, format_value
from spanzoo.data.examples import Example
from spanzoo.data.formats.load import DataSource, load_examples
from spanzoo.evaluation.grading import predict
from spanzoo.evaluation.metrics import score
from spanzoo.evaluation.perturbations import PERTURBATIONS, perturb_examples, restore_predictions
from spanzoo.evaluation.retrieval import RetrievalRecorder
from spanzoo.evaluation.whole_articles import expand_to_articles
from spanzoo.inference.input_validation import filter_valid_examples
from spanzoo.inference.reader import Reader

if TYPE_CHECKING:
    from spanzoo.retrieval.collection import Collection


@dataclasses.dataclass(frozen=True)
class EvaluationOptions:
    """The arguments of `evaluate` that control how the reader is run."""

    whole_articles: bool = False
    rewrite: str | None = None
    min_score: float = 0.0
    collection: "Collection | None" = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.rewrite is not None and self.rewrite not in PERTURBATIONS:
            raise InputError(f"`rewrite` must be one of {', '.join(PERTURBATIONS)}. Received: {self.rewrite!r}")
        if self.collection and (self.whole_articles or self.rewrite):
            raise InputError("`collection` cannot be combined with `whole_articles` or `rewrite`.")


class Evaluation(NamedTuple):
    """A reader's `{id: text}` predictions, and their scores."""

    predictions: dict[str, str]
    scores: dict[str, float]


def evaluate(
    reader: Reader | str | os.PathLike[str],
    data: DataSource,
    *,
    skip_invalid: bool = False,
    whole_articles: bool = False,
    rewrite: str | None = None,
    min_score: float = 0.0,
    collection: "Collection | str | os.PathLike[str] | None" = None,
    progress: bool = False,
) -> dict[str, float]:
    """Answers the questions in `data`, and returns the scores that `spanzoo evaluate` prints.

    Args:
        reader: A reader, or a name or path for `Reader.load`.
        data: Any source that `load_examples` accepts. For a named dataset, its dev split is used.
        skip_invalid: Whether to skip invalid questions and log their count, instead of raising an error.
        whole_articles: Whether to replace each question's context with all the contexts that have the same title.
        rewrite: The name of a perturbation of the input's case or punctuation, as for `--rewrite`.
        min_score: The score threshold. An answer with a lower score counts as no answer.
        collection: An index, or its path, to search instead of each question's context. If given, the result also has
            retrieval metrics.
        progress: Whether to show a progress bar on a terminal.

    Example:
        >>> evaluate("final-squad", [{"question": "Who built it?", "context": "Ada built it.", "answer": "Ada"}])
        {'exact_match': 100.0, 'f1': 100.0, 'total': 1}
    """
    if not isinstance(reader, Reader | str | os.PathLike):
        raise InputError(f"`reader` must be a Reader, or a model's name or path. Received: {format_value(reader)}")
    if isinstance(collection, str | os.PathLike):
        collection = spanzoo.Collection(collection)
    options = EvaluationOptions(whole_articles, rewrite, min_score, collection, progress)
    examples = load_evaluation_examples(data, skip_invalid, options)
    # `data` may join examples from several sources, whose ids are not unique.
    examples = [dataclasses.replace(example, id=str(index)) for index, example in enumerate(examples)]
    return evaluate_examples(reader if isinstance(reader, Reader) else Reader.load(reader), examples, options).scores


def load_evaluation_examples(data: DataSource, skip_invalid: bool, options: EvaluationOptions) -> list[Example]:
    """Loads the questions of `data`, and checks that they are within a reader's limits."""
    examples = load_examples(data, split="dev", skip_invalid=skip_invalid, with_contexts=not options.collection)
    return filter_valid_examples(examples, skip_invalid)


def evaluate_examples(reader: Reader, examples: Sequence[Example], options: EvaluationOptions) -> Evaluation:
    inputs = expand_to_articles(examples) if options.whole_articles else examples
    if options.rewrite:
        inputs = perturb_examples(inputs, options.rewrite)
    recorder = RetrievalRecorder(options.collection, examples) if options.collection else None
    predictions = predict(reader, inputs, options.progress, min_score=options.min_score, collection=recorder)
    if options.rewrite:
        predictions = restore_predictions(predictions, options.rewrite)
    scores = score(examples, predictions)
    if recorder:
        scores |= recorder.compute_metrics()
    return Evaluation(predictions, scores)
