"""The scores that the original reports and papers give for the presets' architectures."""

from typing import NamedTuple


class PublishedScore(NamedTuple):
    """A published exact match and F1, from 0 to 100.

    The scores are on the SQuAD 1.1 dev set, except for the `last_state` preset, whose scores are on the validation
    set of Tepanyan's report.
    """

    exact_match: float
    f1: float


PUBLISHED_SCORES = {
    "baseline++": PublishedScore(11, 20.0),
    "boundary": PublishedScore(18, 28.1),
    "final": PublishedScore(47, 61.0),
    "last_state": PublishedScore(2, 4),
    "dcn_linear": PublishedScore(5.9, 9.5),
    "dcn_hmn": PublishedScore(44.5, 58.2),
    "dcn": PublishedScore(65.4, 75.6),
    "match_lstm": PublishedScore(63.0, 72.7),
}
