"""Writes the tiny random checkpoints in `checkpoints/`, with the logits that transformers computes for them.

Unlike the tests, this script needs torch and transformers.
Pass the path of data/sample's JSON file of training questions.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

DIRECTORY = Path(__file__).parent / "checkpoints"
PAIRS = [
    ("Who built the mill?", "The mill (a corn mill). It was built by Ada Renn in 1802, and it doesn't turn."),
    ("When?", "Café Ünal opened in 1990."),
]
VOCABULARY_SIZE = 400
ROBERTA_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
SIZES = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 20}
ROBERTA_SETTINGS = SIZES | {"max_position_embeddings": 130, "type_vocab_size": 1, "layer_norm_eps": 1e-2}
SETTINGS = {
    "bert": SIZES | {"max_position_embeddings": 128},
    "distilbert": {"dim": 12, "n_layers": 2, "n_heads": 3, "hidden_dim": 20, "max_position_embeddings": 128},
    "electra": SIZES | {"max_position_embeddings": 128, "embedding_size": 8},
    "roberta": ROBERTA_SETTINGS,
    "xlm-roberta": ROBERTA_SETTINGS,
}


def train_tokenizer(model_type, texts):
    if model_type == "roberta":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=VOCABULARY_SIZE, special_tokens=ROBERTA_TOKENS, initial_alphabet=alphabet
        )
    elif model_type == "xlm-roberta":
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(vocab_size=VOCABULARY_SIZE, special_tokens=ROBERTA_TOKENS, unk_token="<unk>")
    else:
        tokenizer = Tokenizer(models.WordPiece())
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        trainer = trainers.WordPieceTrainer(vocab_size=VOCABULARY_SIZE, special_tokens=special_tokens)
    tokenizer.train_from_iterator(texts, trainer)
    if "roberta" in model_type:
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    else:
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def write_checkpoint(model_type, texts):
    """Writes a checkpoint that has both a span head and a ranking head on one encoder."""
    directory = DIRECTORY / model_type
    tokenizer = train_tokenizer(model_type, texts)
    config = transformers.AutoConfig.for_model(model_type, vocab_size=VOCABULARY_SIZE, **SETTINGS[model_type])
    reader = transformers.AutoModelForQuestionAnswering.from_config(config).eval()
    config.save_pretrained(directory)
    config.num_labels = 1
    ranker = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    torch.manual_seed(0)
    shapes = {name: tensor.shape for name, tensor in (reader.state_dict() | ranker.state_dict()).items()}
    tensors = {name: torch.randn(shape) / 2 for name, shape in shapes.items()}
    for model in (reader, ranker):
        model.load_state_dict(tensors, strict=False)
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})
    tokenizer.save(str(directory / "tokenizer.json"), pretty=False)

    cases = []
    for question, context in PAIRS:
        encoding = tokenizer.encode(question, context)
        inputs = {"input_ids": torch.tensor([encoding.ids])}
        if model_type in ("bert", "electra"):
            inputs["token_type_ids"] = torch.tensor([encoding.type_ids])
        output = reader(**inputs)
        case = {"question": question, "context": context, "ids": encoding.ids, "score": ranker(**inputs).logits.item()}
        cases.append(case | {"start": output.start_logits[0].tolist(), "end": output.end_logits[0].tolist()})
    (directory / "expected.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    articles = json.loads(Path(sys.argv[1]).read_text())["data"]
    contexts = [paragraph["context"] for article in articles for paragraph in article["paragraphs"]]
    for name in SETTINGS:
        write_checkpoint(name, contexts + 20 * [text for pair in PAIRS for text in pair])
