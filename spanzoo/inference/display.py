"""Formats answers for a terminal."""

import re
from collections.abc import Sequence

from spanzoo.inference.answers import Answer, SourcedAnswer

_SPACES_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
# Matches invisible characters: the bidirectional controls and the soft hyphen.
_INVISIBLE = re.compile(r"[\u202a-\u202e\u2066-\u2069\u00ad]")
_MAX_CONTEXT_CHARACTERS = 200  # the maximum number of characters shown on each side of an answer


def sanitize_text(text: str) -> str:
    """Returns `text` on one line, without the control characters that a terminal interprets or that XML forbids."""
    return _SPACES_AND_CONTROLS.sub(" ", _INVISIBLE.sub("", text))


def format_answer(answer: Answer, texts: Sequence[str], use_color: bool) -> str:
    """Returns up to three lines: the answer with its score and source, its sentence, and its URL."""
    context = answer.passage if isinstance(answer, SourcedAnswer) and answer.passage else texts[answer.document]
    sentence_start, sentence_end = answer.sentence
    start = max(answer.start - _MAX_CONTEXT_CHARACTERS, sentence_start)
    end = min(answer.end + _MAX_CONTEXT_CHARACTERS, sentence_end)
    before = ("…" if start > sentence_start else "") + context[start : answer.start]
    after = context[answer.end : end] + ("…" if end < sentence_end else "")

    text = sanitize_text(answer.text)
    highlighted = f"\x1b[1;7m{text}\x1b[0m" if use_color else f"[{text}]"
    sentence = sanitize_text(before).lstrip() + highlighted + sanitize_text(after).rstrip()
    source = _describe_source(answer, len(texts))
    location = f", in {sanitize_text(source)}" if source else ""
    lines = [f"{text}  (score {answer.score:.2f}{location})", sentence]
    if isinstance(answer, SourcedAnswer) and answer.url:
        lines.append(sanitize_text(answer.url))
    return "\n  ".join(lines)


def _describe_source(answer: Answer, text_count: int) -> str:
    if not isinstance(answer, SourcedAnswer):
        return f"text {answer.document + 1}" if text_count > 1 else ""
    location_labels = [answer.name]
    if answer.page:
        location_labels.append(f"page {answer.page}")
    if answer.heading:
        location_labels.append(f"under “{answer.heading}”")
    return ", ".join(location_labels)
