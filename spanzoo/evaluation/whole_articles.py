"""Replaces each example's context with its whole article, for `evaluate --whole_articles`."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from spanzoo.data.examples import Example, Span

_PARAGRAPH_SEPARATOR = "\n\n"


def expand_to_articles(examples: Sequence[Example]) -> list[Example]:
    """Replaces each context with all the paragraphs that share its title, and shifts the answer offsets to match."""
    offsets: dict[str, dict[str, int]] = defaultdict(dict)
    lengths: dict[str, int] = defaultdict(int)
    for example in examples:
        article = example.title or example.context
        if example.context not in offsets[article]:
            offsets[article][example.context] = lengths[article]
            lengths[article] += len(example.context) + len(_PARAGRAPH_SEPARATOR)
    texts = {article: _PARAGRAPH_SEPARATOR.join(paragraphs) for article, paragraphs in offsets.items()}

    def expand_example(example: Example) -> Example:
        article = example.title or example.context
        offset = offsets[article][example.context]
        answers = tuple(Span(answer.text, answer.start + offset) for answer in example.answers)
        return dataclasses.replace(example, context=texts[article], answers=answers)

    return [expand_example(example) for example in examples]
