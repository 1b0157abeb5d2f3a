"""Chooses the validation examples and steps, so that validation takes at most about a third of a run.

Costs and budgets are measured in words that the model processes. They are not measured in seconds, because a run's
result would then depend on the machine.
"""

import dataclasses
import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanzoo.data.examples import Example, Span
from spanzoo.data.negatives import MAX_UNANSWERABLE_WINDOWS
from spanzoo.data.text.tokenizer import split_words
from spanzoo.training.index.examples import IndexExample
from spanzoo.training.validation.calibration import TEXTS_PER_QUESTION

INFERENCE_SPEEDUP = 2.5  # inference on a word is about this many times faster than training on it
_BUDGET_PER_TRAINED_WORD = INFERENCE_SPEEDUP / 3
# The minimum budget, in words. It takes a few seconds, which is small compared with a run's start-up time.
_MIN_BUDGET = 400_000
_WINDOW_OVERLAP_FACTOR = 4 / 3  # the windows of a long text overlap by a quarter
_SUBSET_SIZE = 1000
_MAX_CALIBRATION_EXAMPLES = 3000
_MIN_EXAMPLES_FOR_F1_SELECTION = 200


@dataclass(frozen=True)
class ValidationPlan:
    """The examples and steps of a run's validations.

    Attributes:
        examples: the examples of a full validation.
        subset_examples: the examples of a mid-epoch validation, and of the validation loss.
        training_examples: a sample of the training set that every validation also scores.
        calibration_examples: the examples on which the scores are calibrated at the end of the run.
        schedule: maps each validation step to True for a full validation, or to False for a subset validation.
        cost_by_context: the cost of one question on each context.
        loss_cost: the cost of computing the validation loss.
        log_message: describes what was reduced to meet the budget. It is empty if nothing was reduced.
    """

    examples: list[Example]
    subset_examples: list[Example]
    training_examples: list[Example]
    calibration_examples: list[Example]
    schedule: dict[int, bool]
    cost_by_context: dict[str, float]
    loss_cost: float
    log_message: str

    @functools.cached_property
    def validation_costs(self) -> dict[bool, float]:
        """The cost of one validation. The key is True for a full validation, and False for a subset validation."""
        shared_cost = _sum_costs(self.training_examples, self.cost_by_context) + self.loss_cost
        return {
            True: _sum_costs(self.examples, self.cost_by_context) + shared_cost,
            False: _sum_costs(self.subset_examples, self.cost_by_context) + shared_cost,
        }

    @property
    def selects_by_loss(self) -> bool:
        """Whether the best weights are selected by loss instead of by F1.

        This is true when fine-tuning with fewer than `_MIN_EXAMPLES_FOR_F1_SELECTION` validation examples. The noise in
        F1 then exceeds the gain from fine-tuning.
        """
        is_fine_tuning = 0 in self.schedule
        return is_fine_tuning and len(self.examples) < _MIN_EXAMPLES_FOR_F1_SELECTION

    def get_remaining_cost(self, current_step: int) -> float:
        """Returns the cost of the validations after `current_step`, plus the cost of calibration."""
        cost = TEXTS_PER_QUESTION * _sum_costs(self.calibration_examples, self.cost_by_context)
        for step, is_full_validation in self.schedule.items():
            if step > current_step:
                cost += self.validation_costs[is_full_validation]
        return cost


def plan_validation(
    training_examples: Sequence[Example],
    validation_examples: Sequence[Example],
    total_steps: int,
    steps_per_epoch: int,
    trained_word_count: float,
    window_length: int,
    validate_at_start: bool,
    max_validations: int,
) -> ValidationPlan:
    """Returns a plan whose cost is within a budget that is proportional to `trained_word_count`.

    To meet the budget, the plan first crops long contexts, then uses fewer examples, and then validates less often.
    """
    budget = max(_BUDGET_PER_TRAINED_WORD * trained_word_count, _MIN_BUDGET)
    reductions = []
    examples = _assign_unique_ids(_shuffle_by_context(validation_examples))
    training_sample = _assign_unique_ids(_shuffle_by_context(training_examples)[: _SUBSET_SIZE // 2])
    cost_by_context = _compute_context_costs([*examples, *training_sample], window_length)

    # Crop the contexts if they are long, and one full validation would cost more than a tenth of the budget.
    if _sum_costs(examples, cost_by_context) > max(budget / 10, 2 * window_length * len(examples)):
        passage_length = max(budget / 10 / len(examples) / _WINDOW_OVERLAP_FACTOR, window_length)
        examples = _crop_contexts(examples, int(passage_length))
        training_sample = _crop_contexts(training_sample, int(passage_length))
        cost_by_context = _compute_context_costs([*examples, *training_sample], window_length)
        reductions.append(f"a passage of about {passage_length:,.0f} words around each answer")

    cost_by_context |= _compute_retrieval_costs([*examples, *training_sample], window_length)

    # A full validation may cost a sixth of the budget, and calibration a fifth.
    cumulative_costs = np.cumsum([cost_by_context[example.context] for example in examples])
    example_count = int(np.searchsorted(cumulative_costs, budget / 6)) + 1
    calibration_count = int(np.searchsorted(cumulative_costs, budget / 5 / TEXTS_PER_QUESTION)) + 1
    if example_count < len(examples):
        reductions.append(f"{example_count:,} of its {len(examples):,} questions")
    examples = examples[:example_count]
    subset_examples = examples[:_SUBSET_SIZE]

    loss_cost = 0.0
    for example in subset_examples:
        window_count = 1 if example.answers else MAX_UNANSWERABLE_WINDOWS
        if isinstance(example, IndexExample):
            window_count = len(example.group)
        loss_cost += min(cost_by_context[example.context], window_count * window_length)

    for validation_count in range(max_validations, 0, -1):
        schedule = {0: True} if validate_at_start else {}
        schedule |= schedule_validations(total_steps, steps_per_epoch, validation_count)
        plan = ValidationPlan(
            examples=examples,
            subset_examples=subset_examples,
            training_examples=training_sample[: (len(subset_examples) + 1) // 2],
            calibration_examples=examples[: min(calibration_count, _MAX_CALIBRATION_EXAMPLES)],
            schedule=schedule,
            cost_by_context=cost_by_context,
            loss_cost=loss_cost,
            log_message=f"To save time, validation uses {' and '.join(reductions)}." if reductions else "",
        )
        if plan.get_remaining_cost(current_step=-1) <= budget:
            break
    return plan


def schedule_validations(total_steps: int, steps_per_epoch: int, validation_count: int) -> dict[int, bool]:
    """Returns about `validation_count` evenly spaced steps, each mapped to whether it gets a full validation.

    A step near an epoch boundary is moved to the boundary. The last step of an epoch or of the run gets a full
    validation.
    """
    interval = total_steps / validation_count
    schedule = {}
    for index in range(1, validation_count):
        step = round(index * interval)
        nearest_epoch_end = round(step / steps_per_epoch) * steps_per_epoch
        if 0 < nearest_epoch_end <= total_steps and abs(nearest_epoch_end - step) <= interval / 2:
            step = nearest_epoch_end
        if step > 0:
            schedule[step] = step % steps_per_epoch == 0
    return schedule | {total_steps: True}


def _list_contexts(examples: Sequence[Example]) -> list[str]:
    """Returns the distinct contexts, in order of first occurrence."""
    return list(dict.fromkeys(example.context for example in examples))


def _sum_costs(examples: Sequence[Example], cost_by_context: dict[str, float]) -> float:
    return sum(cost_by_context[example.context] for example in examples)


def _shuffle_by_context(examples: Sequence[Example]) -> list[Example]:
    """Shuffles the contexts, and keeps each context's questions adjacent, so that the context is encoded once."""
    contexts = _list_contexts(examples)
    random.Random(0).shuffle(contexts)
    index_by_context = {context: index for index, context in enumerate(contexts)}
    return sorted(examples, key=lambda example: index_by_context[example.context])


def _assign_unique_ids(examples: Sequence[Example]) -> list[Example]:
    """Renumbers `examples`, because scoring needs unique ids, and two data sources may use the same id."""
    return [dataclasses.replace(example, id=str(index)) for index, example in enumerate(examples)]


def _compute_context_costs(examples: Sequence[Example], window_length: int) -> dict[str, float]:
    return _compute_text_costs(_list_contexts(examples), window_length)


def _compute_retrieval_costs(examples: Sequence[Example], window_length: int) -> dict[str, float]:
    """Maps the context of each `IndexExample` to the cost of reading the example's hits."""
    hits_by_context = {example.context: example.hits for example in examples if isinstance(example, IndexExample)}
    texts = list(dict.fromkeys(hit.passage.text for hits in hits_by_context.values() for hit in hits))
    cost_by_text = _compute_text_costs(texts, window_length)
    return {context: sum(cost_by_text[hit.passage.text] for hit in hits) for context, hits in hits_by_context.items()}


def _compute_text_costs(contexts: list[str], window_length: int) -> dict[str, float]:
    word_counts = np.diff(split_words(contexts).text_splits).tolist()
    return {
        context: word_count * _WINDOW_OVERLAP_FACTOR if word_count > window_length else word_count
        for context, word_count in zip(contexts, word_counts, strict=True)
    }


def _crop_contexts(examples: Sequence[Example], passage_length: int) -> list[Example]:
    """Crops each context to about `passage_length` words around the first answer, or around a random offset."""
    contexts = _list_contexts(examples)
    words = split_words(contexts)
    word_starts = dict(zip(contexts, np.split(words.starts, words.text_splits[1:-1]), strict=True))
    word_ends = dict(zip(contexts, np.split(words.ends, words.text_splits[1:-1]), strict=True))
    generator = random.Random(0)
    cropped_examples: list[Example] = []
    for example in examples:
        if isinstance(example, IndexExample):  # an `IndexExample` is validated on its hits, so it is not cropped
            cropped_examples.append(example)
            continue
        anchor = example.answers[0] if example.answers else Span("", generator.randrange(len(example.context)))
        cropped_examples.append(
            _crop_context(example, anchor, word_starts[example.context], word_ends[example.context], passage_length)
        )
    return cropped_examples


def _crop_context(
    example: Example, anchor: Span, word_starts: np.ndarray, word_ends: np.ndarray, passage_length: int
) -> Example:
    """Returns `example` with its context cropped to about `passage_length` words that contain `anchor`.

    Answers outside the cropped context are dropped. `word_starts` and `word_ends` are the character offsets of the
    original context's words.
    """
    # Passages start at multiples of half their length, so that questions with nearby answers share a passage.
    stride = passage_length // 2
    anchor_word = int(np.searchsorted(word_starts, anchor.start))
    first_word = round((anchor_word - passage_length / 2) / stride) * stride
    first_word = max(min(first_word, len(word_starts) - passage_length), 0)
    last_word = min(first_word + passage_length, len(word_ends)) - 1
    start = min(int(word_starts[first_word]), anchor.start)
    end = max(int(word_ends[last_word]), anchor.start + len(anchor.text))
    answers = tuple(
        Span(answer.text, answer.start - start)
        for answer in example.answers
        if start <= answer.start <= end - len(answer.text)
    )
    return dataclasses.replace(example, context=example.context[start:end], answers=answers)
