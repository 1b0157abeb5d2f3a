"""The `spanzoo models` command. It reads only JSON files, so it needs neither TensorFlow nor Keras."""

from typing import NamedTuple

from absl import flags

import spanzoo
from spanzoo.evaluation.published_scores import PUBLISHED_SCORES
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import CONFIG, SCORES, SHIPPED, list_shipped_models

_ROW_FORMAT = "{:<13}{:<8}{:<18}{:>10}   {:<19}{:<14}{}"


class _Row(NamedTuple):
    preset: str
    recipe: str
    class_name: str
    parameter_count: str = ""
    weights_name: str = "none"
    dev_scores: str = ""
    published_scores: str = "none"


_HEADER = _Row("Preset", "Recipe", "Class", "Parameters", "Shipped weights", "Dev EM / F1", "Published")


def define_flags(values: flags.FlagValues) -> None:
    """The command has no flags of its own."""


def run(values: flags.FlagValues) -> None:
    rows = [_load_shipped_row(name) for name in list_shipped_models()]
    rows.sort(key=lambda row: (row.preset != "none", row.preset, row.recipe != "tuned"))
    if values["import"].value:  # The imported modules may have added presets.
        shipped_presets = {row.preset for row in rows}
        for name, preset in spanzoo.models.PRESETS.items():
            if name not in shipped_presets:
                rows.append(_Row(name, "tuned", preset.tuned.network.layer_class.__name__))
    for row in [_HEADER, *rows]:
        print(_ROW_FORMAT.format(*row))


def _load_shipped_row(weights_name: str) -> _Row:
    config = load_json(SHIPPED / weights_name / CONFIG)
    scores = load_json(SHIPPED / weights_name / SCORES)
    class_name = config["network"]["class"].removeprefix("spanzoo>")
    published_score = PUBLISHED_SCORES.get(config["preset"])
    return _Row(
        preset="none" if class_name == "Cascade" else config["preset"],  # `train --model` cannot build a cascade.
        recipe=config["recipe"],
        class_name=class_name,
        parameter_count=f"{scores['parameters']:,}",
        weights_name=weights_name,
        dev_scores=_format_scores(scores["squad"]["exact_match"], scores["squad"]["f1"]),
        published_scores=_format_scores(published_score.exact_match, published_score.f1) if published_score else "none",
    )


def _format_scores(exact_match: float, f1: float) -> str:
    return f"{exact_match:.1f} / {f1:.1f}"
