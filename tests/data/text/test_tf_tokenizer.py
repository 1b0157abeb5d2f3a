"""Tests that the TensorFlow tokenizer returns the same arrays as the Python tokenizer."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.data.text.tf_tokenizer import TfWordTokenizer, normalize_questions
from spanzoo.data.text.tokenizer import count_words, has_words, normalize_question

EDGE_CASES = [*"aB1 \n\r\0.?'éİßΣﬁ½東ัก🔦\u0301\u0345\u00ad\u200d\ufe0f\u3164\ud800\u00a0", "mill", "Mill ", "x" * 60]
TEXTS = st.lists(st.characters() | st.sampled_from(EDGE_CASES), max_size=25).map("".join)


def make_tensor(texts):
    return tf.constant([text.encode(errors="replace") for text in texts], tf.string)


@pytest.fixture(scope="module", params=["subwords", "whole words"])
def tokenizers(request, reader, vectors):
    vectors = reader.vectors if request.param == "subwords" else vectors
    tf_tokenizer = TfWordTokenizer(vectors.vocabulary, vectors.uses_subwords)
    signature = [tf.TensorSpec([None], tf.string)]
    return vectors.tokenizer, tf.function(lambda texts: tf_tokenizer(texts), input_signature=signature, autograph=False)


@settings(max_examples=400)
@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_tensorflow_tokenizer_matches_python_tokenizer(tokenizers, texts):
    python_tokenizer, tf_tokenizer = tokenizers
    words = python_tokenizer(texts)
    for name, expected, actual in zip(words._fields, words, tf_tokenizer(make_tensor(texts)), strict=True):
        np.testing.assert_array_equal(actual, expected, name, strict=name != "layout")
    word_counts = np.diff(words.text_splits).tolist()
    assert [count_words(text) for text in texts] == word_counts
    assert [has_words(text) for text in texts] == [count > 0 for count in word_counts]


@settings(max_examples=300)
@given(TEXTS | st.lists(TEXTS.map(str.upper), min_size=3, max_size=4).map(" ".join))
def test_tensorflow_question_normalization_matches_python(question):
    assert normalize_questions(make_tensor([question]))[0].numpy().decode() == normalize_question(question)
