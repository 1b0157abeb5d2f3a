import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example, Span
from spanzoo.data.split import split_examples


def make_articles(article_count, context_count, question_count):
    return [
        Example(f"{article}-{context}-{question}", "Who?", f"Text {article}-{context}", title=f"Article {article}")
        for article in range(article_count)
        for context in range(context_count)
        for question in range(question_count)
    ]


def collect_values(examples, field_name):
    return {getattr(example, field_name) for example in examples}


def test_large_dataset_holds_out_5000_questions_of_whole_articles():
    training, validation = split_examples(make_articles(200, 10, 25))
    assert len(validation) == 5000
    assert collect_values(training, "title").isdisjoint(collect_values(validation, "title"))


@pytest.mark.parametrize("article_count", [1, 4])
def test_few_articles_are_split_by_context(article_count):
    assert len(split_examples(make_articles(article_count, 40 // article_count, 5))[1]) == 30


def test_single_context_is_split_by_answer_with_warning(caplog):
    examples = [
        Example(str(index), f"Which {index}?", "a b c d" + " " * index, (Span("abcd"[index // 2], 0),))
        for index in range(8)
    ]
    training, validation = split_examples(examples)
    assert len(validation) == 2
    assert collect_values(training, "answers").isdisjoint(collect_values(validation, "answers"))
    assert "only one text, so validation is on 2 of its questions" in caplog.text
    with pytest.raises(InputError, match="--validation_data"):
        split_examples(examples[:2])


@pytest.mark.parametrize("has_titles", [False, True])
@pytest.mark.parametrize(
    "make_duplicate",
    [
        lambda text: text[:-1],
        lambda text: text.replace("e", "e\u200b", 1),
        lambda text: text + "\nPage 3 of 12. Printed by the River Guild, all rights reserved.",
        lambda text: text.replace(" the ", " a ", 1),
    ],
    ids=["full stop", "zero-width space", "footer", "a word"],
)
def test_near_duplicates_stay_in_same_split(sample, make_duplicate, has_titles):
    texts = list(dict.fromkeys(example.context for example in sample))
    examples = [
        Example(str(index), "Who?", version, title=f"{index} {len(version)}" if has_titles else "")
        for index, text in enumerate(texts)
        for version in (text, make_duplicate(text))
    ]
    training, validation = split_examples(examples)
    assert 0.1 < len(validation) / len(examples) < 0.2
    assert collect_values(training, "id").isdisjoint(collect_values(validation, "id"))


def test_shared_footer_does_not_make_contexts_duplicates(sample, caplog):
    footer = " Printed by the River Guild for its members, with all rights reserved."
    examples = [dataclasses.replace(example, context=example.context + footer) for example in sample]
    _, validation = split_examples(examples)
    assert 0.1 < len(validation) / len(sample) < 0.2
    assert not caplog.records


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=20, max_size=60), st.randoms())
def test_splits_are_disjoint_and_independent_of_order(pairs, random):
    examples = [
        Example(str(index), "Who?", f"Text {text}" + " " * (index % 2), title=str(title or ""))
        for index, (text, title) in enumerate([(0, 0), (1, 0), *pairs])
    ]
    training, validation = split_examples(examples)
    assert training
    assert validation
    assert sorted(training + validation, key=lambda example: int(example.id)) == examples
    training_contexts = {example.context.strip() for example in training}
    assert training_contexts.isdisjoint(example.context.strip() for example in validation)
    random.shuffle(examples)
    assert set(split_examples(examples)[1]) == set(validation)
