"""Computes validation metrics during training."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from spanzoo.data.examples import Example
from spanzoo.evaluation.grading import predict, should_allow_no_answer
from spanzoo.evaluation.metrics import score
from spanzoo.inference.reader import Reader
from spanzoo.models import PointerLoss
from spanzoo.training.index.examples import IndexExample
from spanzoo.training.index.prediction import predict_from_hits
from spanzoo.training.pipelines import TokenizedExamples
from spanzoo.training.validation.plan import ValidationPlan

_SAMPLE_COUNT = 5
_MAX_LOSS_BATCH_SIZE = 32
# The number of words per chunk. A chunk takes less than a second of inference, so Ctrl-C takes effect promptly.
_CHUNK_WORDS = 100_000


class SamplePrediction(NamedTuple):
    question: str
    reference: str
    prediction: str


class Validator:
    """Scores a reader in the same way as `spanzoo evaluate`. Assign the weights to be scored to `model` first.

    Args:
        reader: the reader of the float32 network.
        plan: the examples to score.
        question_length: the number of question words that the loss uses, as in training.
        batch_size: the training batch size, which limits the loss's batch size.
    """

    def __init__(self, reader: Reader, plan: ValidationPlan, question_length: int, batch_size: int) -> None:
        self.reader = reader
        self.model = reader.model
        self.plan = plan
        supports_no_answer = reader.decoding_config.supports_no_answer
        paragraph_length = reader.decoding_config.paragraph_length
        tokenized = TokenizedExamples(plan.subset_examples, reader.vectors, paragraph_length, question_length)
        batch_size = min(batch_size, _MAX_LOSS_BATCH_SIZE)
        pipeline = tokenized.make_pipeline(batch_size, supports_no_answer, self.model.uses_subwords)
        self._loss_batch_count = pipeline.steps_per_epoch
        self._loss_question_count = pipeline.questions_per_epoch
        self._loss_dataset = pipeline.make_dataset(0, pipeline.steps_per_epoch)
        loss = PointerLoss(supports_no_answer, reduction="sum")

        @tf.function(input_signature=self._loss_dataset.element_spec, autograph=False)
        def compute_batch_loss(inputs: dict, labels: tuple, weights: tf.Tensor) -> tf.Tensor:
            start_labels, end_labels = labels
            start_logits, end_logits = self.model(inputs, training=False)
            return loss(start_labels, start_logits) + loss(end_labels, end_logits)

        self._compute_batch_loss = compute_batch_loss

    def compute_metrics(
        self, is_full_validation: bool, report_progress: Callable[[float], None]
    ) -> tuple[dict[str, Any], list[SamplePrediction]]:
        """Returns the metrics for history.json, and five sample predictions.

        Args:
            is_full_validation: whether EM and F1 use all validation examples. The loss always uses the subset.
            report_progress: a callback that receives the word count of each completed chunk. It may raise an exception
                to cancel the validation.
        """
        plan = self.plan
        examples = plan.examples if is_full_validation else plan.subset_examples
        predictions = self._predict_answers(examples, report_progress)
        scores = score(examples, predictions)
        training_scores = score(plan.training_examples, self._predict_answers(plan.training_examples, report_progress))
        metrics = {
            "is_full_validation": len(examples) == len(plan.examples),
            "loss": self._compute_loss(report_progress),
            "exact_match": scores["exact_match"],
            "f1": scores["f1"],
            "training_exact_match": training_scores["exact_match"],
            "training_f1": training_scores["f1"],
        }
        return metrics, _select_samples(plan.subset_examples, predictions)

    def _compute_loss(self, report_progress: Callable[[float], None]) -> float:
        mean_loss = 0.0
        for batch in self._loss_dataset:
            mean_loss += float(self._compute_batch_loss(*batch)) / self._loss_question_count
            report_progress(self.plan.loss_cost / self._loss_batch_count)
        return mean_loss

    def _predict_answers(self, examples: Sequence[Example], report_progress: Callable[[float], None]) -> dict[str, str]:
        predictions: dict[str, str] = {}
        allow_no_answer = should_allow_no_answer(self.reader, examples)
        for chunk, word_count in self._split_into_chunks(examples):
            ordinary_examples = [example for example in chunk if not isinstance(example, IndexExample)]
            index_examples = [example for example in chunk if isinstance(example, IndexExample)]
            predictions |= predict(self.reader, ordinary_examples, allow_no_answer=allow_no_answer)
            predictions |= predict_from_hits(self.reader, index_examples, allow_no_answer)
            report_progress(word_count)
        return predictions

    def _split_into_chunks(self, examples: Sequence[Example]) -> Iterator[tuple[list[Example], float]]:
        """Yields chunks of about `_CHUNK_WORDS` words, and their word counts. Sorting by length reduces padding."""
        chunk: list[Example] = []
        word_count = 0.0
        for example in sorted(examples, key=lambda example: (len(example.context), example.context)):
            chunk.append(example)
            word_count += self.plan.cost_by_context[example.context]
            if word_count > _CHUNK_WORDS:
                yield chunk, word_count
                chunk = []
                word_count = 0.0
        yield chunk, word_count


def is_better_validation(metrics: dict[str, Any], best_metrics: dict[str, Any] | None, by_loss: bool = False) -> bool:
    """Returns whether `metrics` has a higher F1 than `best_metrics`, or a lower loss if `by_loss` is true.

    Returns True if `best_metrics` is None. F1 on the subset is not comparable with F1 on the full set, so a full
    validation always outranks a subset validation.
    """
    if best_metrics is None:
        return True
    if by_loss:
        return metrics["loss"] < best_metrics["loss"]
    return (metrics["is_full_validation"], metrics["f1"]) > (best_metrics["is_full_validation"], best_metrics["f1"])


def _select_samples(examples: Sequence[Example], predictions: dict[str, str]) -> list[SamplePrediction]:
    """Returns the predictions of five evenly spaced `examples`."""
    stride = max(len(examples) // _SAMPLE_COUNT, 1)
    samples = []
    for example in examples[::stride][:_SAMPLE_COUNT]:
        reference = example.answers[0].text if example.answers else ""
        samples.append(SamplePrediction(example.question, reference, predictions[example.id]))
    return samples
