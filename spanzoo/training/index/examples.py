"""A question with the passages that were retrieved for it from an index."""

from dataclasses import dataclass

from spanzoo.data.examples import Example
from spanzoo.data.group_corpus import Group
from spanzoo.retrieval.hit import Hit


@dataclass(frozen=True, slots=True)
class IndexExample(Example):
    """A question that is trained and validated on several passages.

    `context` is the text of the first passage of `group`. It determines whether the example is in the training split or
    the validation split. In `answers`, only the texts are valid. The answer offsets are stored in `group`.

    Attributes:
        group: The training passages. The passages that contain the answer come first.
        hits: The passages that validation reads, in rank order.
    """

    group: Group = ()
    hits: tuple[Hit, ...] = ()
