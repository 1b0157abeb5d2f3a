"""The `spanzoo evaluate` command."""

import json
import logging
from pathlib import Path

from absl import flags

import spanzoo
from spanzoo.commands.common import (
    MODEL_HELP,
    define_backend_flag,
    define_data_flags,
    define_index_flag,
    define_min_score_flag,
    open_index,
)
from spanzoo.commands.outputs import OutputFile
from spanzoo.data.errors import InputError
from spanzoo.data.formats.field_names import match_fields
from spanzoo.data.formats.load import load_examples
from spanzoo.evaluation.evaluator import EvaluationOptions, evaluate_examples, load_evaluation_examples
from spanzoo.evaluation.metrics import load_predictions, score
from spanzoo.evaluation.perturbations import PERTURBATIONS
from spanzoo.storage.checkpoint_files import is_checkpoint
from spanzoo.storage.json_files import encode_json, load_json, save_json
from spanzoo.storage.locations import DEFAULT_MODEL, SCORES, find_model, is_inference_only, make_inference_only_error
from spanzoo.storage.weight_files import load_weights

logger = logging.getLogger(__name__)

_MODEL_ONLY_FLAGS = "backend", "output", "index", "whole_articles", "rewrite", "min_score", "record"


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, MODEL_HELP, values)
    define_backend_flag(values)
    flags.DEFINE_string("predictions", None, "Score this {id: text} JSON file instead of a model.", values)
    define_data_flags(values, "squad")
    define_index_flag(values)
    flags.DEFINE_string("output", None, "Write the model's predictions to this file, as {id: text} JSON.", values)
    flags.DEFINE_bool("whole_articles", False, "Use all the contexts that share a question's title.", values)
    flags.DEFINE_enum("rewrite", None, list(PERTURBATIONS), "Perturb the input's case or punctuation.", values)
    define_min_score_flag(values)
    flags.DEFINE_bool("record", False, f"Save the scores to {SCORES} in the model directory.", values)


def run(values: flags.FlagValues) -> None:
    model_name = values.model
    if values.index and not model_name and not values.predictions:
        model_name = DEFAULT_MODEL
    _validate_flags(values, model_name)
    model_directory = find_model(model_name) if model_name else None
    collection = open_index(values)
    if model_directory and values.record and is_inference_only(model_directory):
        raise make_inference_only_error(model_directory)
    if model_directory and values.record and is_checkpoint(model_directory):
        raise InputError(f"--record writes to a model directory, and {model_name} is a checkpoint. Omit --record.")
    output_file = OutputFile(values.output, _is_predictions_output, values.data) if values.output else None

    if model_directory:
        options = EvaluationOptions(values.whole_articles, values.rewrite, values.min_score, collection, progress=True)
        examples = load_evaluation_examples(values.data, values.skip_invalid, options)
        reader = spanzoo.Reader.load(model_directory, values.backend)
        predictions, scores = evaluate_examples(reader, examples, options)
        if output_file:
            output_file.write_bytes(encode_json(predictions))
    else:
        scores = _score_predictions_file(values)
    print(json.dumps(scores))
    if model_directory and values.record:
        scores_path = model_directory / SCORES
        recorded_scores = load_json(scores_path) if scores_path.exists() else {}
        recorded_scores["parameters"] = sum(array.size for array in load_weights(model_directory).values())
        recorded_scores[_format_scores_key(values)] = scores
        save_json(scores_path, recorded_scores)


def _validate_flags(values: flags.FlagValues, model_name: str | None) -> None:
    if bool(model_name) == bool(values.predictions):
        raise InputError("Pass either --model or --predictions, for example --model=final-squad.")
    for flag_name in _MODEL_ONLY_FLAGS:
        if values.predictions and values[flag_name].value:
            raise InputError(f"--{flag_name} requires --model, and cannot be combined with --predictions.")
    if values.index and (values.whole_articles or values.rewrite or values.record):
        raise InputError("--index cannot be combined with --whole_articles, --rewrite or --record.")


def _score_predictions_file(values: flags.FlagValues) -> dict[str, float]:
    examples = load_examples(values.data, split="dev", skip_invalid=values.skip_invalid)
    predictions = load_predictions(values.predictions)
    if missing_count := sum(example.id not in predictions for example in examples):
        logger.warning("%d of %d questions have no prediction, and score zero.", missing_count, len(examples))
    return score(examples, predictions)


def _format_scores_key(values: flags.FlagValues) -> str:
    """Returns this evaluation's key in scores.json, such as "squad" or "squad, whole articles"."""
    labels = [values.data]
    if values.whole_articles:
        labels.append("whole articles")
    if values.rewrite:
        labels.append(values.rewrite)
    if values.min_score:
        labels.append(f"≥ {values.min_score}")
    return ", ".join(labels)


def _is_predictions_output(path: Path) -> bool:
    """Returns whether this command wrote `path`.

    A predictions file has no metadata that identifies its writer. The file's bytes must therefore equal this command's
    serialization of the same predictions.
    """
    with path.open("rb") as file:
        if file.read(4) != b'{\n "':
            return False
    try:
        predictions = load_predictions(path)
    except InputError:
        return False
    is_data_file = "question" in match_fields(tuple(predictions)[:20])
    return not is_data_file and encode_json(predictions) == path.read_bytes()
