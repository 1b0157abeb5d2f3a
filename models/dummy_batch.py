"""A batch of zeros, for creating a model's weights and for finding its layers' output shapes."""

import numpy as np

from spanzoo.layers.excerpts import CLS, FINAL_SEP, PARAGRAPH, QUESTION, SEP

_SHAPE_FLAG_COUNT = 8


def make_dummy_batch(
    vector_size: int,
    *,
    question_count: int = 1,
    paragraph_count: int = 1,
    paragraph_length: int = 2,
    question_length: int = 2,
) -> dict[str, np.ndarray]:
    """Returns a batch without padding, whose word vectors are zero. Each word has one subword token.

    By default, the batch has one two-word question on one two-word paragraph.
    """
    batch = {
        "paragraph_index": np.arange(question_count, dtype="int32") % paragraph_count,
        "paragraph_sentences": np.zeros((paragraph_count, paragraph_length), "int32"),
    }
    shapes = {"paragraph": (paragraph_count, paragraph_length), "question": (question_count, question_length)}
    for name, shape in shapes.items():
        batch[name] = np.zeros((*shape, vector_size), "float32")
        batch[f"{name}_mask"] = np.ones(shape, "bool")
        batch[f"{name}_flags"] = np.zeros((*shape, _SHAPE_FLAG_COUNT), "float32")
        batch[f"{name}_keys"] = np.zeros((*shape, 2), "int32")

    roles = [CLS, *[QUESTION] * question_length, SEP, *[PARAGRAPH] * paragraph_length, FINAL_SEP]
    batch["pieces"] = np.zeros((question_count, len(roles), vector_size), "float32")
    batch["piece_roles"] = np.array([roles] * question_count, "int32")
    batch["piece_words"] = np.full((question_count, len(roles)), -1, "int32")
    batch["piece_words"][:, np.equal(roles, PARAGRAPH)] = np.arange(paragraph_length)
    return batch
