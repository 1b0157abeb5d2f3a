"""The `spanzoo train` command."""

import dataclasses
import shlex
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

import spanzoo
from spanzoo.data.files.home import expand_home
from spanzoo.data.formats.named_datasets import NAMED_DATASETS
from spanzoo.training.settings import Settings

if TYPE_CHECKING:  # importing the trainer loads TensorFlow
    from spanzoo.training.trainer import TrainingResult

_FLAG_DEFINERS: dict[type, Callable[..., Any]] = {
    str: flags.DEFINE_string,
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    list: flags.DEFINE_multi_string,
    dict: flags.DEFINE_multi_string,
}


def define_flags(values: flags.FlagValues) -> None:
    for field in dataclasses.fields(Settings):
        spec = field.metadata["spec"]
        help_text = f"<{'|'.join(spec.choices)}>: {spec.help_text}" if spec.choices else spec.help_text
        _FLAG_DEFINERS[spec.value_type](field.name, field.default, help_text, flag_values=values)


def run(values: flags.FlagValues) -> None:
    flag_values = values.flag_values_dict()
    # Validate the flags before `spanzoo.train` spends seconds importing TensorFlow.
    settings = Settings(**{field.name: flag_values[field.name] for field in dataclasses.fields(Settings)})
    result = spanzoo.train(**vars(settings))
    if result is not None:
        _print_scores(result, settings)
        _print_next_commands(result, settings, flag_values["import"])


def _print_scores(result: "TrainingResult", settings: Settings) -> None:
    best = result.best
    before = result.before
    if before:
        print(f"Before: validation EM {before['exact_match']:.1f}, F1 {before['f1']:.1f}.")
    print(f"Best:   validation EM {best['exact_match']:.1f}, F1 {best['f1']:.1f}, at step {best['step']:,}.")
    if before and best["f1"] < before["f1"]:
        print(
            "F1 is too noisy on so few questions. The run keeps these weights because the loss fell "
            f"from {before['loss']:.2f} to {best['loss']:.2f}."
        )
    if best["step"] == 0:
        print("Training did not improve on the initial weights, so the run keeps those.")
    if settings.sources == ("squad",) and not settings.validation_data:
        print("Expect dev F1 to be several points higher: dev questions have about three reference answers, not one.")


def _print_next_commands(result: "TrainingResult", settings: Settings, imported_modules: Sequence[str]) -> None:
    directory = shlex.quote(str(result.directory))
    import_flags = [f"--import={shlex.quote(name)}" for name in imported_modules]
    model_flags = " ".join([*import_flags, f"--model={directory}"])
    first_source = settings.sources[0]
    evaluation_data = first_source if first_source in NAMED_DATASETS else settings.validation_data
    has_index = settings.index is not None and expand_home(settings.index).is_dir()
    index_flag = f" --index={shlex.quote(settings.index)}" if has_index else ""
    if (result.directory / "saved_model").is_dir():
        print(f"The best weights are in {directory}, and their SavedModel is in its saved_model directory. Next:")
    else:
        print(f"The best weights are in {directory}. Next:")
    if evaluation_data:
        evaluation_flag = "" if first_source in NAMED_DATASETS else index_flag
        print(f"  spanzoo evaluate {model_flags} --data={shlex.quote(evaluation_data)}{evaluation_flag}")
    print(f'  spanzoo predict {model_flags} --question="…"' + (index_flag or ' --context="…"'))
    print(f"  tensorboard --logdir {directory}")
