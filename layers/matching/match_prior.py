from spanzoo.layers.base import Layer
from spanzoo.layers.masking import Tensor


class MatchPrior(Layer):
    """A bias for `Coattention`'s affinity matrix: a trained weighted sum of `WordMatch`'s `cosine` and `prefix`.

    Example:
        >>> from spanzoo.layers import WordMatch
        >>> from spanzoo.models import make_dummy_batch
        >>> tuple(MatchPrior()(WordMatch()(make_dummy_batch(8))).shape)
        (1, 2, 2)
    """

    def build(self, matches_shape: dict[str, tuple]) -> None:
        self.factors = self.add_weight((2,), "ones", name="factors")

    def call(self, matches: dict[str, Tensor]) -> Tensor:
        return 4 * self.factors[0] * matches["cosine"] + 2 * self.factors[1] * matches["prefix"]
