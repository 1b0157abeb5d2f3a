import json

import numpy as np
import pytest

from spanzoo import Example, InputError, Span
from spanzoo.data.corpus import Corpus
from spanzoo.data.pipeline import Pipeline
from spanzoo.data.soft_labels import SoftLabels, read_soft_labels
from tests.equations import assert_close, softmax

TEXT = "🔦 one two three four five six seven eight nine ten eleven"
EXAMPLES = [Example(name, "Which?", TEXT, (Span("two", 6),)) for name in ("labelled", "other")]
# A soft label for the example "labelled". Offsets 10 and 12 of `TEXT` are both in the word "three". Offset 51 is in the
# word "eleven", which is outside the answer's window.
ROW = {"id": "labelled", "question": "Which?", "start": [[6, 4], [10, 1], [12, 1], [51, 9]], "end": [[9, 2.0]]}


def write_and_read_labels(tmp_path, *rows):
    (tmp_path / "labels").write_text("\r\n\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    return read_soft_labels(tmp_path / "labels")


def test_teacher_logits_become_word_probabilities_at_temperature(tmp_path, vectors):
    corpus = Corpus(EXAMPLES, vectors, paragraph_length=8)
    labels = write_and_read_labels(tmp_path, ROW, ROW | {"id": "other", "question": "Another?"})
    soft_labels = SoftLabels.from_offsets(labels, corpus)
    _, (start, end), _ = next(iter(Pipeline(corpus, 2, soft_labels=soft_labels, temperature=2).make_dataset(0, 1)))
    assert soft_labels.labelled_count == 1
    assert np.argmax(start[:, 0], axis=1).tolist() == [3, 3]
    no_answer, word_two, *word_three = softmax(np.array([0, 4, 1, 1]) / 2)
    assert_close(start[0, 1, :6], [no_answer, 0, 0, word_two, sum(word_three), 0])
    assert_close(end[0, 1].numpy()[[0, 3]], softmax(np.array([0, 1])))
    assert not np.any(start[1, 1])
    assert not np.any(end[1, 1])


@pytest.mark.parametrize(
    "invalid_fields", [{"start": []}, {"end": [[1]]}, {"end": [[-1, 0]]}, {"start": [[1, float("nan")]]}]
)
def test_invalid_line_error_has_line_number(tmp_path, invalid_fields):
    with pytest.raises(InputError, match="line 3, is not a soft label"):
        write_and_read_labels(tmp_path, ROW, ROW | invalid_fields)


def test_offset_past_end_of_context_is_rejected(tmp_path, vectors):
    with pytest.raises(InputError, match="labelled have an offset past the end"):
        SoftLabels.from_offsets(write_and_read_labels(tmp_path, ROW | {"end": [[900, 1]]}), Corpus(EXAMPLES, vectors))
