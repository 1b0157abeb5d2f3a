"""Tests the boundary constraints. In each text, « and » mark the span with the highest logits."""

import numpy as np
import pytest

from spanzoo.data.text.tokenizer import split_words
from tests.stub_backend import StubBackend, make_stub_reader


def get_answer(vectors, marked_text):
    text = marked_text.replace("«", "").replace("»", "")
    words = split_words([text])
    first = np.searchsorted(words.starts, marked_text.index("«"))
    last = np.searchsorted(words.ends, marked_text.index("»") - 1)

    def compute_logits(inputs):
        positions = np.arange(inputs["paragraph"].shape[1])[None]
        # The 0.1 shifts break ties, so that the second-best start and the second-best end lie inside the marked span.
        return np.float32(9 - abs(positions - first - 0.1)), np.float32(9 - abs(positions - last + 0.1))

    return make_stub_reader(StubBackend(compute_logits), vectors).answer("Who?", text)[0].text


@pytest.mark.parametrize(
    "marked_text, expected",
    [
        ("See («https»://example.org/a-b/c?d=1).", "https://example.org/a-b/c?d=1"),
        ("See [docs](https://«example».org/), or www.example.org.", "https://example.org/"),
        ("See www.«example».org.", "www.example.org"),
        ("Write to «jane.doe»@example.org, please.", "jane.doe@example.org"),
        ("It is in «C»++, not C#.", "C++"),
        ("The sum «a»+b holds.", "a"),
        ("It costs «3».50 or 1,200.", "3.50"),
        ("It rose «fifty percent (50%») in all.", "fifty percent (50%)"),
        ("It rose («50%) or more» in all.", "(50%) or more"),
        ("It rose («50%») in all.", "50%"),
        ('They sang «the "Mill Song»" twice.', 'the "Mill Song"'),
        ("It rose «by half (in» all, it says).", "by half"),
        ("By «Ada Renn,» a mason.", "Ada Renn"),
        ("By Ada Renn«, a mason».", "a mason"),
        ("It is «-5» or .NET in the U.S.", "-5"),
        ("By «Ada Renn\n\nHistory» of it", "Ada Renn"),
        ("By «Ada\nRenn» of it", "Ada\nRenn"),
        ("Use «#» for that.", "#"),
        ("It is in the .«gitmodules» file.", ".gitmodules"),
        ('Edit ".«gitmodules»" first.', ".gitmodules"),
        ("Add an __«init»__.py file.", "__init__.py"),
        ("Add an __init__.«py».", "__init__.py"),
        ("Run git commit --«amend».", "--amend"),
        ("Run «git commit --no»-verify, then push.", "git commit --no-verify"),
        ("Pass --format=«json» to it.", "json"),
        ("Set work_«mem»=4MB.", "work_mem"),
        ("Call `os.«getcwd»()` for it.", "os.getcwd"),
        ("It is in ~/.ssh/«config».", "~/.ssh/config"),
        ("See (/etc/«ssh»/sshd_config).", "/etc/ssh/sshd_config"),
        ("It needs v3.«1».0 or later.", "v3.1.0"),
        ("A «Danish»-built mill and/or a ferry.", "Danish"),
        ("A mill and/«or» a ferry.", "or"),
        ("It was «Ada»...and Jon.", "Ada"),
        ("首都は«東京»です。", "東京"),
    ],
)
def test_span_is_adjusted_to_valid_boundaries(vectors, marked_text, expected):
    assert get_answer(vectors, marked_text) == expected


@pytest.mark.parametrize("punctuation", [*".,;:!?()-", '"'])
@pytest.mark.parametrize("spacing", ["{}", " {}", "{} ", " {} "])
def test_punctuation_alone_is_never_the_answer(vectors, punctuation, spacing):
    assert get_answer(vectors, "Ada" + spacing.format(f"«{punctuation}»") + "Renn").strip(punctuation)
