import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.data.text.subwords import Role
from spanzoo.data.text.tokenizer import has_words, normalize_question, split_words
from spanzoo.data.text.word_features import FLAG_NAMES, compute_word_features
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.layers import excerpts
from spanzoo.models import make_dummy_batch


def get_words(texts):
    split = split_words(texts)
    return [split.spellings[type_id] for type_id in split.type_ids]


def embed_words(vectors, *words):
    return compute_word_features(vectors.tokenizer(words)).embed_word_types(np.arange(len(words)), vectors.table)


def get_first_words_of_sentences(vectors, texts):
    _, positions = np.unique(compute_word_features(vectors.tokenizer(texts)).sentence_ids, return_index=True)
    return " ".join(get_words(texts)[position] for position in positions)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Harlow's loaf: €4.50!", ["Harlow", "'", "s", "loaf", ":", "€", "4", ".", "50", "!"]),
        ("38m\r\n tall\u00a0é\u200bIne\u0301s", ["38m", "tall", "éIne\u0301s"]),
        ("\ufeffbak\u00ader\u00ady\u200b \u200b 👩\u200d👧", ["bakery", "👩", "👧"]),
        ("東京タワーis 🔦🔦", ["東", "京", "タ", "ワ", "ー", "is", "🔦", "🔦"]),
        ("one\0two", ["one", "two"]),
        (" \t\n", []),
    ],
)
def test_text_is_split_into_expected_words(text, expected):
    assert get_words([text]) == expected
    assert has_words(text) == bool(expected)


CHARACTERS = st.characters(codec="utf-8", exclude_categories=["Cn"]) | st.sampled_from("a\u00ad\u200b ")


@given(st.lists(st.text(CHARACTERS), min_size=1, max_size=4))
def test_offsets_count_code_points(texts):
    split = split_words(texts)
    text_indices = np.repeat(np.arange(len(texts)), np.diff(split.text_splits))
    for word, start, end, text_index in zip(get_words(texts), split.starts, split.ends, text_indices, strict=True):
        raw_word = texts[text_index][start:end]
        assert "".join(character for character in raw_word if unicodedata.category(character) != "Cf") == word
        assert (word[0], word[-1]) == (raw_word[0], raw_word[-1])


def test_chunk_size_does_not_change_the_words(sample, monkeypatch):
    texts = [text for example in sample[:9] for text in (example.context, "", example.question)]
    expected = split_words(texts)
    monkeypatch.setattr("spanzoo.data.text.tokenizer._CHUNK_CHARACTERS", 900)
    for actual_field, expected_field in zip(split_words(texts), expected, strict=True):
        np.testing.assert_array_equal(actual_field, expected_field)


def test_words_get_expected_shape_flags_and_keys(vectors):
    texts = ["NATO built 3.5 in 1904. Builtin built"]
    features = compute_word_features(vectors.tokenizer(texts))
    type_ids = dict(zip(get_words(texts), features.words.type_ids, strict=True))

    def get_flags(word):
        return {FLAG_NAMES[index] for index in np.flatnonzero(features.type_flags[type_ids[word]])}

    assert get_flags("NATO") == {"capitalized", "uppercase"}
    assert get_flags("1904") == {"digits_only", "four_digits", "contains_digit"}
    keys = features.words.keys
    assert (keys[type_ids["Builtin"]] == keys[type_ids["built"]]).tolist() == [False, True]


def test_layers_and_batches_define_same_flags_and_roles():
    assert make_dummy_batch(3)["paragraph_flags"].shape[-1] == len(FLAG_NAMES)
    assert {role.name: getattr(excerpts, role.name) for role in Role} == {role.name: role.value for role in Role}


@pytest.mark.parametrize(
    "texts, expected",
    [
        (['Dr. J. Renn said "Go." NATO built 3.5 in 1904. Builtin built', "Next"], "Dr NATO Builtin Next"),
        (["A hard\nwrap. Then\r\nmore in\n1802. Done"], "A Then Done"),
        (["Heading\n \nbody text\r\n\r\nnext\r\rlast"], "Heading body next last"),
        (["Buy:\n- eggs\n* milk\n2. Rye\nb) oats\n-5 is cold"], "Buy - * 2 b"),
        (["東京。大阪"], "東 大"),
    ],
)
def test_text_is_split_into_expected_sentences(vectors, texts, expected):
    assert get_first_words_of_sentences(vectors, texts) == expected


@pytest.mark.parametrize(
    "question, expected",
    [
        ("Who", "Who?"),
        ("Who \n", "Who?"),
        ("Name it.", "Name it?"),
        ("WHO IS ÉVA?", "who is éva?"),
        ("Who Is Éva?", "who is éva?"),
        *((question, question) for question in ("Who?", "Who? Say.", "誰？", " ", "...", "Who is Éva?", "NATO HQ?")),
    ],
)
def test_question_case_and_punctuation_are_normalized(question, expected):
    assert normalize_question(question) == expected


def test_word_vector_is_the_scaled_sum_of_its_subwords():
    vectors = WordVectors(["[UNK]", "lamp", "##s", "ines"], np.eye(4), uses_subwords=True)
    expected = [[0, 0.5**0.5, 0.5**0.5, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
    np.testing.assert_allclose(embed_words(vectors, "Lamps", "INÉS", "🔦"), expected, 1e-6)


def test_whole_word_lookup_falls_back_to_lower_case():
    vectors = WordVectors(["Mill", "mill", "[UNK]"], np.eye(3), uses_subwords=False)
    assert embed_words(vectors, "Mill", "MILL", "mills").argmax(axis=1).tolist() == [0, 1, 2]
