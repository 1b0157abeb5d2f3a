"""Loads a checkpoint's tokenizer."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, processors
from tokenizers.implementations import BertWordPieceTokenizer, ByteLevelBPETokenizer

from spanzoo.data.errors import StorageError
from spanzoo.storage.checkpoint_files import (
    BYTE_PAIR_FILES,
    TOKENIZER_CONFIG,
    TOKENIZER_JSON,
    WORD_PIECE_FILES,
    list_checkpoint_files,
)
from spanzoo.storage.json_files import load_json

_ROBERTA_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def load_tokenizer(directory: Path) -> tuple[Tokenizer, dict[str, Any]]:
    """Returns the tokenizer, without truncation or padding, and the content of tokenizer_config.json.

    Older checkpoints have no tokenizer.json, but only the vocabulary files of BERT's or RoBERTa's tokenizer.
    """
    file_names = list_checkpoint_files(directory)
    try:
        config = dict(load_json(directory / TOKENIZER_CONFIG)) if TOKENIZER_CONFIG in file_names else {}
        if TOKENIZER_JSON[0] in file_names:
            tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_JSON[0]))
        elif BYTE_PAIR_FILES[0] in file_names:
            tokenizer = _build_roberta_tokenizer(directory, config)
        else:
            tokenizer = _build_bert_tokenizer(directory, config)
    except Exception as error:  # The tokenizers library raises the base class `Exception`.
        raise StorageError(f"{directory} is damaged: its tokenizer doesn't load ({error}). Copy it again.") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer, config


def _build_roberta_tokenizer(directory: Path, config: dict[str, Any]) -> Tokenizer:
    add_prefix_space = config.get("add_prefix_space", False)
    vocabulary_path, merges_path = (str(directory / name) for name in BYTE_PAIR_FILES)
    tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(vocabulary_path, merges_path, add_prefix_space).to_str())
    tokenizer.add_special_tokens(_ROBERTA_SPECIAL_TOKENS)
    vocabulary = tokenizer.get_vocab()
    separator, first_token = ((token, vocabulary[token]) for token in ("</s>", "<s>"))
    tokenizer.post_processor = processors.RobertaProcessing(separator, first_token, add_prefix_space=add_prefix_space)
    return tokenizer


def _build_bert_tokenizer(directory: Path, config: dict[str, Any]) -> Tokenizer:
    tokenizer = BertWordPieceTokenizer(
        str(directory / WORD_PIECE_FILES[0]),
        handle_chinese_chars=config.get("tokenize_chinese_chars", True),
        strip_accents=config.get("strip_accents"),
        lowercase=config.get("do_lower_case", True),
    )
    return Tokenizer.from_str(tokenizer.to_str())
