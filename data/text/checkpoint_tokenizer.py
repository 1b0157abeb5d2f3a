"""A word tokenizer whose subword tokens come from a Hugging Face checkpoint's own tokenizer."""

import itertools
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from spanzoo.data.errors import InputError
from spanzoo.data.text.patterns import UNKNOWN, SequenceLayout, TokenizedTexts
from spanzoo.data.text.surrogates import replace_surrogates
from spanzoo.data.text.tokenizer import WordTokenizer

# The maximum number of words per tokenizer call. A call needs about 500 bytes of memory per word.
_CHUNK_WORDS = 20_000


class CheckpointTokenizer(WordTokenizer):
    """Splits texts into the same words as `WordTokenizer`, and assigns each token to the word in which it starts.

    A word's tokens depend on the neighboring words, so each occurrence of a word gets a distinct type id. A token that
    spans several words is assigned only to the first word, so a word may have no tokens.

    Args:
        tokenizer_json: The content of a tokenizer.json.
        max_length: The maximum number of tokens in a sequence.
    """

    def __init__(self, tokenizer_json: str, max_length: int) -> None:
        super().__init__([UNKNOWN], uses_subwords=False)
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.encode_special_tokens = True  # so that "[SEP]" in a text is not a separator
        self.layout = find_sequence_layout(self._tokenizer, max_length)

    def __call__(self, texts: Sequence[str]) -> TokenizedTexts:
        words = super().__call__(texts)
        token_ids: list[int] = []
        token_counts = np.zeros(len(words.starts), np.int32)
        for text, (text_start, text_stop) in zip(texts, itertools.pairwise(words.text_splits), strict=True):
            for start in range(text_start, text_stop, _CHUNK_WORDS):
                chunk = slice(start, min(start + _CHUNK_WORDS, text_stop))
                ids, token_counts[chunk] = self._encode_words(text, words.starts[chunk], words.ends[chunk])
                token_ids += ids
        return words._replace(
            type_ids=np.arange(len(token_counts), dtype=np.int32),
            pattern_matches=words.pattern_matches[:, words.type_ids],
            keys=words.keys[words.type_ids],
            # `subword_ids` must not be empty, because `build_subword_sequences` reads index 0 for special tokens.
            subword_ids=np.array(token_ids or [self.layout.sep_id], np.int32),
            subword_splits=np.concatenate([[0], np.cumsum(token_counts)]).astype(np.int32),
            layout=self.layout,
        )

    def _encode_words(self, text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[list[int], np.ndarray]:
        """Returns the token ids of the words, and each word's token count. Whitespace is collapsed to one space."""
        has_space = starts > np.concatenate([starts[:1], ends[:-1]])
        fields = zip(starts.tolist(), ends.tolist(), has_space.tolist(), strict=True)
        joined_text = "".join(f" {text[start:end]}" if space else text[start:end] for start, end, space in fields)
        encoding = self._tokenizer.encode(replace_surrogates(joined_text), add_special_tokens=False)
        word_ends = np.cumsum(ends - starts + has_space)
        token_words = np.searchsorted(word_ends[:-1], [start for start, _ in encoding.offsets], side="right")
        return encoding.ids, np.bincount(token_words, minlength=len(starts))


def find_sequence_layout(tokenizer: Tokenizer, max_length: int) -> SequenceLayout:
    """Returns the layout in which `tokenizer` joins two texts. Raises `InputError` for an unsupported layout."""
    encoding = tokenizer.encode("a", "a")
    token_runs = [(sequence_id, len(list(tokens))) for sequence_id, tokens in itertools.groupby(encoding.sequence_ids)]
    match token_runs:
        case [(None, 1), (0, _), (None, separator_count), (1, _), (None, 1)]:
            return SequenceLayout(encoding.ids[0], encoding.ids[-1], separator_count, max_length)
    raise InputError(
        f"The checkpoint's tokenizer joins two texts as {' '.join(encoding.tokens)!r}. Only the forms of BERT and "
        "RoBERTa are supported, with special tokens before, between and after the texts."
    )
