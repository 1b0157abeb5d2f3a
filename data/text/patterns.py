"""The RE2 patterns and the result type that `tokenizer.py` and `tf_tokenizer.py` share."""

import enum
from typing import NamedTuple

from spanzoo.data.arrays import Array, get_namespace

# Character classes.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Matches punctuation, a symbol, or a character of a script that is written without spaces. Each match forms a separate
# word, together with any combining marks that follow it.
STANDALONE = rf"[\p{{P}}\p{{S}}{_UNSPACED_SCRIPTS}]"
COMBINING_MARK = r"\p{M}"
SPACE = r"[\p{Z}\p{Cc}\p{Co}\p{Cs}]"
INVISIBLE = r"\p{Cf}"  # a format character, such as a soft hyphen or a zero-width space
ACCENT = r"\p{Mn}"

# Matches a question of three or more words in which no word starts with a lower-case letter.
EVERY_WORD_CAPITALIZED = r"\s*([^\p{Ll}\s]\S*\s+){2,}[^\p{Ll}\s]\S*\s*"
# Matches a question that has no question mark. Group 1 excludes any trailing periods, exclamation marks and spaces.
NO_QUESTION_MARK = r"^([^?？]*[^?？.!\p{Z}\p{C}])[.!\p{Z}\p{C}]*$"

UNKNOWN = "[UNK]"
PREFIX_LENGTH = 5  # the number of characters that a word's prefix key compares
MAX_WORD_BYTES = 100  # a word with more UTF-8 bytes than this limit is tokenized as `UNKNOWN`


class TokenPattern(enum.Enum):
    """Regular expressions that are matched against a whole word.

    Add new members only at the end, because stored ONNX graphs depend on the order of the members.
    """

    # The shape flags that a model reads.
    CAPITALIZED = r"\p{Lu}.*"
    UPPERCASE = r"\p{Lu}+"
    DIGITS_ONLY = r"\p{N}+"
    FOUR_DIGITS = r"\p{N}{4}"
    CONTAINS_DIGIT = r".*\p{N}.*"
    PUNCTUATION = r"[\p{P}\p{S}].*"

    # The patterns for sentence splitting.
    STARTS_LOWERCASE = r"\p{Ll}.*"
    LIST_NUMBER = r"\d\d?|\p{Ll}"
    LIST_NUMBER_SUFFIX = "[.)]"
    BULLET = "[-*+•◦▪·–—]"
    ABBREVIATION = r"\p{Lu}|Mrs?|Ms|Dr|St|No"
    SENTENCE_END = "[.!?]"
    SENTENCE_END_SUFFIX = r"[\"'”’)\]]"
    FULLWIDTH_SENTENCE_END = "[。！？]"

    # The patterns that constrain where an answer may start and end.
    DELIMITER = r"""[.,;:!?…。，、/'"\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Pd}]"""
    NON_FINAL_DELIMITER = r"[,;:，、\p{Ps}\p{Pd}“]"
    OPENING_BRACKET = r"[\p{Ps}“]"
    CLOSING_BRACKET = r"[\p{Pe}”]"
    STRAIGHT_QUOTE = '"'
    STARTS_WITH_LETTER = r"\p{L}.*"
    ALPHANUMERIC = r"[\p{L}\p{N}].*"
    STARTS_WITH_DIGIT = r"\d.*"
    ENDS_WITH_DIGIT = r".*\d"
    DIGIT_SEPARATOR = "[.,]"
    NAME_SUFFIX = "[+#]"
    ADDRESS_DELIMITER = r"""[,;'"<>`*|\p{Ps}\p{Pe}\p{Pi}\p{Pf}]"""
    SLASH = "/"
    COLON = ":"
    DOT = r"\."
    AT_SIGN = "@"
    WWW = "www"
    UNDERSCORE = "_"
    PATH_PUNCTUATION = "[-./~]"
    LITERAL_PREFIX = "[=`'‘]"


_PATTERN_INDICES = {pattern: index for index, pattern in enumerate(TokenPattern)}


class SequenceLayout(NamedTuple):
    """How a question and a paragraph are joined into one sequence of subword tokens.

    Attributes:
        cls_id, sep_id: The rows of the vector table for the first token, and for the separators.
        separator_count: The number of separators between the question and the paragraph.
        max_length: The maximum number of tokens in a sequence.
    """

    cls_id: int = 0
    sep_id: int = 0
    separator_count: int = 1
    max_length: int = 512


class TokenizedTexts(NamedTuple):
    """The concatenated words of several texts. A word type is a distinct spelling.

    Attributes:
        type_ids: The type of each word, with the shape (words,).
        starts, ends: Offsets in code points from the start of the word's text, with the shape (words,). The end is
            exclusive.
        line_breaks: The number of line breaks since the previous word, capped at 2, as uint8 with the shape (words,).
        text_splits: The row splits of the words by text.
        pattern_matches: A mask with the shape (patterns, types) that is true where a type matches a `TokenPattern`.
        keys: Two ids per type, with the shape (types, 2). The first identifies the case-folded spelling, and the second
            identifies the first `PREFIX_LENGTH` characters of the case-folded spelling.
        subword_ids: The concatenated token ids of all types, which are row indices of the vector table.
        subword_splits: The row splits of `subword_ids` by type.
        layout: How the subwords of two texts are joined for a transformer.
    """

    type_ids: Array
    starts: Array
    ends: Array
    line_breaks: Array
    text_splits: Array
    pattern_matches: Array
    keys: Array
    subword_ids: Array
    subword_splits: Array
    layout: SequenceLayout = SequenceLayout()

    def match_pattern(self, pattern: TokenPattern) -> Array:
        """Returns whether each word matches `pattern`."""
        return get_namespace(self.type_ids).take(self.pattern_matches[_PATTERN_INDICES[pattern]], self.type_ids)
