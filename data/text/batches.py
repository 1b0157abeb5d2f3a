"""Builds a model's input: a padded batch of questions and paragraphs, with masks.

docs/architecture.md lists the keys of a batch.
"""

import enum
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.subwords import SUBWORD_KEYS, build_subword_sequences, round_up
from spanzoo.data.text.windows import Ranges
from spanzoo.data.text.word_features import WordFeatures

WORD_KEYS = frozenset(
    {f"{name}{suffix}" for name in ("paragraph", "question") for suffix in ("", "_mask", "_flags", "_keys")}
    | {"paragraph_sentences", "paragraph_index"}
)
LENGTH_KEYS = frozenset({"paragraph_index", "paragraph_mask", "question_mask", "piece_roles"})
BUCKET_WORDS = 16
_MAX_SMALL_BATCH_SIZE = 4


class Multiples(NamedTuple):
    """The multiple to which each dimension of a batch is rounded up."""

    paragraph_words: int
    question_words: int
    paragraph_count: int
    subwords: int


class Padding(enum.Enum):
    """The padding multiples for each runtime."""

    CPU = Multiples(BUCKET_WORDS, 4, 1, BUCKET_WORDS)  # TensorFlow compiles its matrix kernels for each new shape
    # cuDNN autotunes a convolution for each new shape, and padding is cheap on a GPU.
    GPU = Multiples(64, 32, 32, BUCKET_WORDS)
    NONE = Multiples(1, 1, 1, 1)  # ONNX Runtime has no overhead for a new shape


def get_batch_keys(uses_subwords: bool) -> frozenset[str]:
    return WORD_KEYS | SUBWORD_KEYS if uses_subwords else WORD_KEYS


def make_batch(
    features: WordFeatures,
    table: Array,
    questions: Ranges,
    paragraphs: Ranges,
    padding: Padding = Padding.CPU,
    keys: Collection[str] = WORD_KEYS,
) -> dict[str, Array]:
    """Returns the model inputs that pair each question with the paragraph at the same index.

    A paragraph that is shared by several questions appears only once in the batch. Padding is on the right.

    Args:
        features: The tokenized words and their features. `questions` and `paragraphs` are ranges of these words.
        table: The table of the word vectors.
        padding: The multiples to pad to.
        keys: The names of the inputs to return. Vectors are looked up only for these inputs.
    """
    xp = get_namespace(questions.starts)
    multiples = padding.value
    starts, paragraph_index = xp.unique(paragraphs.starts)
    paragraph_count = xp.size(starts)
    distinct = Ranges(starts, xp.segment_max(paragraphs.lengths, paragraph_index, paragraph_count))
    if multiples.paragraph_count > 1:  # copies of the last paragraph serve as padding
        rows = xp.arange(round_up(paragraph_count, multiples.paragraph_count))
        distinct = distinct.take(xp.minimum(rows, paragraph_count - 1))

    paragraph_multiple, question_multiple = multiples.paragraph_words, multiples.question_words
    if padding is Padding.CPU:  # small batches get more padding, which is much cheaper than compiling a new shape
        is_small = xp.size(paragraph_index) <= _MAX_SMALL_BATCH_SIZE
        paragraph_multiple *= xp.where(is_small, 2, 1)
        question_multiple *= xp.where(is_small, 4, 1)

    inputs = {"paragraph_index": paragraph_index}
    inputs |= _make_text_inputs("paragraph", features, table, distinct, paragraph_multiple, keys)
    inputs |= _make_text_inputs("question", features, table, questions, question_multiple, keys)
    if not SUBWORD_KEYS.isdisjoint(keys):
        inputs |= build_subword_sequences(features, questions, paragraphs, multiples.subwords).make_inputs(table)
    return {key: value for key, value in inputs.items() if key in keys}


def extract_row(inputs: dict[str, np.ndarray], index: int) -> dict[str, np.ndarray]:
    """Returns a batch of only the question at `index`, without padding. `inputs` must include `LENGTH_KEYS`."""
    paragraph = inputs["paragraph_index"][index]
    paragraph_slice = np.s_[None, paragraph, : inputs["paragraph_mask"][paragraph].sum()]
    question_slice = np.s_[None, index, : inputs["question_mask"][index].sum()]
    subword_slice = np.s_[None, index, : np.count_nonzero(inputs["piece_roles"][index])]
    row = {"paragraph_index": np.zeros(1, np.int32)}
    for key in inputs.keys() - row.keys():
        if key in SUBWORD_KEYS:
            row[key] = inputs[key][subword_slice]
        else:
            row[key] = inputs[key][paragraph_slice if key.startswith("paragraph") else question_slice]
    return row


def _make_text_inputs(
    name: str, features: WordFeatures, table: Array, texts: Ranges, length_multiple: Array, keys: Collection[str]
) -> dict[str, Array]:
    xp = get_namespace(texts.starts)
    positions, mask = texts.get_padded_positions(round_up(xp.reduce_max(texts.lengths), length_multiple))
    type_ids = xp.take(features.words.type_ids, positions)
    flags = [xp.take(features.type_flags, type_ids), xp.take(features.is_joined, positions)[..., None]]
    sentence_ids = xp.take(features.sentence_ids, positions)
    inputs = {
        f"{name}_mask": mask,
        f"{name}_flags": xp.cast(xp.concatenate(flags, axis=-1), "float32"),
        f"{name}_keys": xp.take(features.words.keys, type_ids),
        f"{name}_sentences": sentence_ids - sentence_ids[:, :1],
    }
    if name in keys:
        distinct_ids, indices = xp.unique(xp.reshape(type_ids, [-1]))
        vectors = features.embed_word_types(distinct_ids, table)
        inputs[name] = xp.take(vectors, xp.reshape(indices, [xp.shape(type_ids)[0], xp.shape(type_ids)[1]]))
    return inputs
