import numpy as np
import pytest
import tensorflow as tf

from spanzoo.data.text.excerpts import compute_excerpt_mask, select_excerpt

# The token roles of one sequence: [CLS], two question tokens, [SEP], eight paragraph tokens, [SEP] and padding. The
# paragraph has seven words, and its second word has two tokens.
ROLES = np.array([[1, 2, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 5, 0]], "int32")
WORD_INDICES = np.array([[-1, -1, -1, -1, 0, 1, 1, 2, 3, 4, 5, 6, -1, -1]], "int32")
SENTENCE_IDS = np.array([[0, 0, 0, 1, 1, 1, 2]], "int32")
RELEVANCE = np.array([[0, 0, 0, 0, 1, 0, 0]], "float32")

pytestmark = pytest.mark.parametrize("convert", [np.asarray, tf.constant], ids=["numpy", "tensorflow"])


def select_positions(convert, length):
    return np.asarray(select_excerpt(*map(convert, (ROLES, WORD_INDICES, SENTENCE_IDS, RELEVANCE)), length))[0]


def test_excerpt_keeps_question_and_most_relevant_sentence_in_order(convert):
    positions = select_positions(convert, length=8)
    assert positions.tolist() == [0, 1, 2, 3, 8, 9, 10, 12]
    [mask] = np.asarray(compute_excerpt_mask(convert(WORD_INDICES[:, positions]), 7))
    assert np.flatnonzero(mask).tolist() == [3, 4, 5]


def test_padding_is_dropped_before_any_token(convert):
    assert select_positions(convert, length=13).tolist() == list(range(13))


def test_sequence_within_limit_is_unchanged(convert):
    assert select_positions(convert, length=50).tolist() == list(range(14))
