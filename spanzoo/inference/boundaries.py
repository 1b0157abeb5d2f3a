"""Computes the constraints on where an answer may start and end. They apply regardless of the model's logits.

An answer doesn't cross a blank line, has no stray punctuation at either end, and has balanced brackets and quotes. An
answer also doesn't split a literal. A literal is a number, a URL or email address, an identifier, a path, a
command-line option or a name like "C++".
"""

from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace
from spanzoo.data.text.patterns import TokenPattern
from spanzoo.data.text.ragged import get_group_bounds, get_group_max, shift_left, shift_right
from spanzoo.data.text.word_features import WordFeatures

# The amount added to the bracket depth at each blank line. A span across a blank line then counts as unbalanced.
_BLANK_LINE_DEPTH = 2**12


class Boundaries(NamedTuple):
    """The constraints at each word.

    Attributes:
        can_start, can_end: Whether a span may start or end at the word.
        depth_before, depth_after: The number of open brackets before and after the word.
        follows_opening: 1 if an opening bracket precedes the word without a space, and otherwise 0.
        precedes_closing: 1 if a closing bracket follows the word without a space, and otherwise 0.
        literal_first, literal_last: The positions of the first and last word of the literal that contains the word.
            Outside a literal, both are the word's own position.
    """

    can_start: Array
    can_end: Array
    depth_before: Array
    depth_after: Array
    follows_opening: Array
    precedes_closing: Array
    literal_first: Array
    literal_last: Array

    def take(self, positions: Array) -> "Boundaries":
        xp = get_namespace(positions)
        return Boundaries(*(xp.take(field, positions) for field in self))

    def expand_spans(self, first: Array, last: Array) -> tuple[Array, Array]:
        """Extends each span to whole literals, and then adds an adjacent bracket if the span is missing one.

        `first` and `last` are the positions of each span's first and last word. Returns the new `(first, last)`.
        """
        xp = get_namespace(first)
        first, last = xp.take(self.literal_first, first), xp.take(self.literal_last, last)
        unclosed_count = xp.take(self.depth_after, last) - xp.take(self.depth_before, first)
        first -= xp.where(unclosed_count == -1, xp.take(self.follows_opening, first), 0)
        last += xp.where(unclosed_count == 1, xp.take(self.precedes_closing, last), 0)
        return first, last


def find_boundaries(features: WordFeatures) -> Boundaries:
    xp = get_namespace(features.is_joined)
    match_pattern, is_joined = features.words.match_pattern, features.is_joined
    is_next_joined = shift_left(is_joined, False)

    is_straight_quote = match_pattern(TokenPattern.STRAIGHT_QUOTE)
    is_opening = match_pattern(TokenPattern.OPENING_BRACKET)
    is_opening |= is_straight_quote & is_next_joined & (~is_joined | shift_right(is_opening, False))
    is_closing = match_pattern(TokenPattern.CLOSING_BRACKET) | (is_straight_quote & is_joined & ~is_opening)
    depth_change = xp.cast(is_opening, "int32") - xp.cast(is_closing, "int32")
    depth = xp.cumsum(depth_change + _BLANK_LINE_DEPTH * xp.cast(features.words.line_breaks > 1, "int32"))

    continues_literal = (
        _find_number_continuations(features)
        | _find_identifier_continuations(features)
        | _find_address_continuations(features)
        | _find_path_continuations(features, is_opening)
    )
    literal_first, literal_last = get_group_bounds(xp.cumsum(xp.cast(~continues_literal, "int32")))

    is_delimiter = match_pattern(TokenPattern.DELIMITER)
    is_non_final = match_pattern(TokenPattern.NON_FINAL_DELIMITER)
    return Boundaries(
        can_start=~is_delimiter | is_opening | (is_next_joined & ~is_joined & ~is_closing),
        can_end=~is_delimiter | is_closing | (is_joined & ~is_opening & ~is_non_final),
        depth_before=depth - depth_change,
        depth_after=depth,
        follows_opening=xp.cast(shift_right(is_opening, False) & is_joined, "int32"),
        precedes_closing=xp.cast(shift_left(is_closing, False) & is_next_joined, "int32"),
        literal_first=literal_first,
        literal_last=literal_last,
    )


# Each `_find_…_continuations` function returns whether each word is part of the same literal as the word before it.


def _find_number_continuations(features: WordFeatures) -> Array:
    """Returns whether each word continues a number, such as "3.50" or "1,200"."""
    is_separator = _match_infix(
        features, TokenPattern.ENDS_WITH_DIGIT, TokenPattern.DIGIT_SEPARATOR, TokenPattern.STARTS_WITH_DIGIT
    )
    return is_separator | shift_right(is_separator, False)


def _find_identifier_continuations(features: WordFeatures) -> Array:
    """Returns whether each word continues an identifier.

    Examples are "work_mem", "os.getcwd", "__init__.py", "C++" and "C#".
    """
    match_pattern, is_joined = features.words.match_pattern, features.is_joined
    is_next_joined = shift_left(is_joined, False)
    is_alphanumeric, is_underscore = match_pattern(TokenPattern.ALPHANUMERIC), match_pattern(TokenPattern.UNDERSCORE)
    is_name_part = is_alphanumeric | is_underscore
    continues_name = is_joined & is_name_part & shift_right(is_name_part, False)
    # Require an adjacent underscore. Chinese words have no spaces between them, so a whole sentence would otherwise
    # match as one identifier.
    continues_name &= is_underscore | shift_right(is_underscore, False)

    is_dot = is_joined & is_next_joined & match_pattern(TokenPattern.DOT)
    is_dot &= shift_right(is_name_part, False) & shift_left(is_name_part, False)

    is_sign = (
        is_joined & match_pattern(TokenPattern.NAME_SUFFIX) & ~(is_next_joined & shift_left(is_alphanumeric, False))
    )
    is_suffix = is_sign & shift_right(match_pattern(TokenPattern.STARTS_WITH_LETTER), False)
    is_suffix |= is_sign & shift_right(is_suffix, False)
    return continues_name | is_dot | shift_right(is_dot, False) | is_suffix


def _find_address_continuations(features: WordFeatures) -> Array:
    """Returns whether each word continues a URL or an email address.

    An address is a run of words that contains "://", "www." or "@", and has no spaces, brackets or quotes.
    """
    is_marker = (
        _match_infix(features, TokenPattern.COLON, TokenPattern.SLASH, TokenPattern.SLASH)
        | _match_infix(features, TokenPattern.WWW, TokenPattern.DOT, TokenPattern.ALPHANUMERIC)
        | _match_infix(features, TokenPattern.ALPHANUMERIC, TokenPattern.AT_SIGN, TokenPattern.ALPHANUMERIC)
    )
    is_alphanumeric = features.words.match_pattern(TokenPattern.ALPHANUMERIC)
    return _find_run_continuations(
        features,
        can_contain=~features.words.match_pattern(TokenPattern.ADDRESS_DELIMITER),
        is_marker=is_marker,
        can_start=is_alphanumeric,
        can_end=is_alphanumeric | features.words.match_pattern(TokenPattern.SLASH),
    )


def _find_path_continuations(features: WordFeatures, is_opening: Array) -> Array:
    """Returns whether each word continues a path or an option that starts with punctuation.

    Examples are "--no-verify", ".gitmodules" and "~/.ssh/config".
    """
    match_pattern = features.words.match_pattern
    is_punctuation = match_pattern(TokenPattern.PATH_PUNCTUATION)
    is_name_part = match_pattern(TokenPattern.ALPHANUMERIC) | match_pattern(TokenPattern.UNDERSCORE)
    is_prefix = is_punctuation & (
        ~features.is_joined | shift_right(is_opening | match_pattern(TokenPattern.LITERAL_PREFIX), False)
    )
    return _find_run_continuations(
        features,
        can_contain=is_punctuation | is_name_part,
        is_marker=is_prefix,
        can_start=is_prefix,
        can_end=is_name_part | match_pattern(TokenPattern.SLASH),
    )


def _find_run_continuations(
    features: WordFeatures, can_contain: Array, is_marker: Array, can_start: Array, can_end: Array
) -> Array:
    """Returns whether each word continues a literal that lies inside a run.

    A run is a maximal sequence of `can_contain` words with no space between them. A run has a literal only if it
    contains an `is_marker` word. The literal extends from the run's first `can_start` word to its last `can_end` word.
    """
    xp = get_namespace(can_contain)
    continues_run = features.is_joined & can_contain & shift_right(can_contain, False)
    run_ids = xp.cumsum(xp.cast(~continues_run, "int32"))
    positions = xp.arange(xp.size(run_ids))
    has_marker = get_group_max(xp.cast(is_marker, "int32"), run_ids) > 0
    first = -get_group_max(-xp.where(can_start, positions, xp.size(run_ids)), run_ids)
    last = get_group_max(xp.where(can_end, positions, -1), run_ids)
    return has_marker & (first < positions) & (positions <= last)


def _match_infix(features: WordFeatures, before: TokenPattern, infix: TokenPattern, after: TokenPattern) -> Array:
    """Returns whether each word matches `infix`, and is joined to neighbours that match `before` and `after`."""
    match_pattern = features.words.match_pattern
    is_joined_on_both_sides = features.is_joined & shift_left(features.is_joined, False)
    return (
        is_joined_on_both_sides
        & match_pattern(infix)
        & shift_right(match_pattern(before), False)
        & shift_left(match_pattern(after), False)
    )
