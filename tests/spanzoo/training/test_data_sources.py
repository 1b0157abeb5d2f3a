import datasets
import pandas as pd
import pytest

from spanzoo.training.datasets import load_training_data
from spanzoo.training.settings import Settings


def make_rows(examples):
    return [
        {
            "id": example.id,
            "title": example.title,
            "question": example.question,
            "context": example.context,
            "answers": [answer._asdict() for answer in example.answers],
        }
        for example in examples
    ]


@pytest.mark.parametrize("convert", [list, iter, pd.DataFrame, datasets.Dataset.from_list])
def test_tables_give_the_same_training_data_as_examples(convert, sample):
    first, second = sample[:40], sample[40:]

    def assert_same_data(make_settings):
        expected = load_training_data(make_settings(list))
        assert load_training_data(make_settings(lambda examples: convert(make_rows(examples)))) == expected

    assert_same_data(lambda make_source: Settings(data=make_source(sample)))
    assert_same_data(lambda make_source: Settings(data=[make_source(first), make_source(second)]))
    assert_same_data(lambda make_source: Settings(data=make_source(first), validation_data=make_source(second)))
