"""Implements case augmentation, which changes the letter case of a seeded random sample of the training texts.

Both questions and paragraphs are augmented. The default word vectors and word matching ignore case, so only the shape
flags `capitalized` and `uppercase` have to change.
"""

from typing import NamedTuple

import tensorflow as tf

from spanzoo.data.text.word_features import FLAG_NAMES


class _CaseRates(NamedTuple):
    """The fractions of texts that are converted to lower case, title case and upper case when `variation` is 1."""

    lower: float
    title: float
    upper: float


_CASE_RATES = {"question": _CaseRates(0.2, 0.07, 0.07), "paragraph": _CaseRates(0.02, 0.0, 0.06)}
_SAMPLE_COUNT = 1021  # the number of random values per step; a row's id selects one value


def augment_case(
    inputs: dict[str, tf.Tensor], row_ids: dict[str, tf.Tensor], variation: float, seed: tf.Tensor
) -> dict[str, tf.Tensor]:
    """Returns a copy of `inputs` whose shape flags simulate a different letter case for some of the texts.

    Args:
        inputs: The model inputs of one batch.
        row_ids: Maps "question" and "paragraph" to one integer id per row. The case selected for a row depends only on
            the row's id and `seed`.
        variation: A multiplier for `_CASE_RATES`.
        seed: A seed for TensorFlow's stateless random ops.
    """
    augmented = dict(inputs)
    for (name, rates), text_seed in zip(_CASE_RATES.items(), tf.unstack(tf.random.split(seed)), strict=True):
        flags = dict(zip(FLAG_NAMES, tf.unstack(inputs[f"{name}_flags"], len(FLAG_NAMES), axis=-1), strict=True))
        padding_row_count = tf.shape(inputs[name])[0] - tf.size(row_ids[name])
        ids = tf.pad(row_ids[name], [[0, padding_row_count]])
        samples = tf.gather(tf.random.stateless_uniform([_SAMPLE_COUNT, 1], text_seed), ids % _SAMPLE_COUNT) / variation

        is_converted = samples < sum(rates)
        is_capitalized = tf.cast(samples >= rates.lower, tf.float32)
        is_uppercase = tf.cast(samples >= rates.lower + rates.title, tf.float32)
        is_alphabetic = 1 - tf.maximum(flags["punctuation"], flags["contains_digit"])
        flags["capitalized"] = tf.where(is_converted, is_alphabetic * is_capitalized, flags["capitalized"])
        flags["uppercase"] = tf.where(is_converted, is_alphabetic * is_uppercase, flags["uppercase"])
        augmented[f"{name}_flags"] = tf.stack(list(flags.values()), axis=-1)
    return augmented
