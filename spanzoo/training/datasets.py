"""Loads a run's training examples, validation examples and soft labels."""

import logging
from typing import Literal

from spanzoo.data.corpus import Corpus
from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.files.home import expand_home
from spanzoo.data.formats.load import DataSource, load_examples
from spanzoo.data.soft_labels import SoftLabels, read_soft_labels
from spanzoo.data.split import remove_split_leakage, split_examples
from spanzoo.inference.input_validation import filter_valid_examples
from spanzoo.training.index.examples import IndexExample
from spanzoo.training.index.group_builder import GroupBuilder
from spanzoo.training.index.passage_file import open_collection
from spanzoo.training.settings import DEFAULT_GROUP_SIZE, Settings

logger = logging.getLogger(__name__)


def load_training_data(settings: Settings, group_near_duplicates: bool = True) -> tuple[list[Example], list[Example]]:
    """Returns the training examples and the validation examples.

    Without `--validation_data`, each `--data` source is split separately, so that even a small source has validation
    examples. If `group_near_duplicates` is true, near-duplicate texts stay in the same split. A question whose passages
    are retrieved from `--index` is returned as an `IndexExample`.
    """
    if settings.index is None:
        return _load_and_split_sources(settings, None, group_near_duplicates)
    with open_collection(settings.index) as collection:
        builder = GroupBuilder(collection, settings.group_size or DEFAULT_GROUP_SIZE, settings.skip_invalid)
        training_examples, validation_examples = _load_and_split_sources(settings, builder, group_near_duplicates)
    if not any(isinstance(example, IndexExample) for example in training_examples + validation_examples):
        raise InputError(
            "Every question has a context, so --index would not be used. Delete the context column, or pass the "
            "questions as --index_data to keep their contexts."
        )
    return training_examples, validation_examples


def _load_and_split_sources(
    settings: Settings, builder: GroupBuilder | None, group_near_duplicates: bool
) -> tuple[list[Example], list[Example]]:
    def load_source(source: DataSource, split: Literal["train", "dev"], is_index_data: bool = False) -> list[Example]:
        examples = load_examples(
            source, split=split, skip_invalid=settings.skip_invalid, with_contexts="optional" if builder else True
        )
        # Check the examples against the limits of `Reader` now. Validation also runs a `Reader` on training examples,
        # so an invalid example would otherwise stop the run at a later step.
        examples = filter_valid_examples(examples, settings.skip_invalid)
        return builder.build_examples(examples, use_contexts=is_index_data) if builder else examples

    training_examples: list[Example] = []
    validation_examples = load_source(settings.validation_data, "dev") if settings.validation_data else []
    for source_index, source in enumerate(settings.sources):
        is_index_data = source_index >= len(settings.data or ())
        examples = load_source(source, "train", is_index_data)
        if settings.validation_data:
            held_out_examples = []
        elif source == "sample":
            held_out_examples = load_source(source, "dev", is_index_data)
        else:
            examples, held_out_examples = split_examples(examples, group_near_duplicates)
        training_examples += examples
        validation_examples += held_out_examples
    if len(settings.sources) > 1 and not settings.validation_data:
        return remove_split_leakage(training_examples, validation_examples)
    return training_examples, validation_examples


def load_soft_labels(path: str, corpus: Corpus | None) -> SoftLabels:
    """Loads the `--soft_labels` file. Raises `InputError` if it labels none of the questions in `corpus`."""
    if corpus is None:
        raise InputError("--soft_labels doesn't apply to questions that are trained on --index. Leave it out.")
    labels = SoftLabels.from_offsets(read_soft_labels(expand_home(path)), corpus)
    if not labels.labelled_count:
        raise InputError(f"{path} matches no training question's id and text. Generate it from the same --data.")
    logger.info(
        "%s of %s training questions have soft labels.", f"{labels.labelled_count:,}", f"{len(corpus.examples):,}"
    )
    return labels
