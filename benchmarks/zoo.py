"""Trains the presets from the course reports, ships their weights, and regenerates the tables in docs/models.md.

python -m benchmarks.zoo [--recipes paper]
python -m benchmarks.zoo --ship runs/final
python -m benchmarks.zoo --refit dcn-squad
python -m benchmarks.zoo --convert dcn-squad final-squad

By default, both recipes are trained. Run the script from the repository root. Rerun it to resume after an interruption.
"""

import re
import shutil
import time
from pathlib import Path

import spanzoo
from benchmarks.common import make_parser
from benchmarks.release import complete_run, record_scores, refit_calibration, regenerate_onnx_graphs, ship_run
from benchmarks.steps import list_paper_presets, measure_training_throughput
from spanzoo.evaluation.published_scores import PUBLISHED_SCORES
from spanzoo.runtime import tune_memory
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import CONFIG, HISTORY, SCORES, SHIPPED

_MODELS_PAGE = Path("docs/models.md")
_RECIPES = ("tuned", "paper")
# The `--max_steps` value of each `paper` run that is not shipped. Each value is high enough for the model to exceed the
# published F1, or to show that the model learns.
_PAPER_MAX_STEPS = {
    "baseline": 200,
    "baseline++": 300,
    "boundary": 1000,
    "last_state": 300,
    "dcn_linear": 300,
    "dcn": 150,
    "match_lstm": 200,
}


def get_training_flags(preset: str, recipe: str) -> list[str]:
    flags = [f"--model={preset}", f"--recipe={recipe}"]
    if recipe == "tuned":
        flags += ["--epochs=1", "--variation=0"]
    elif preset in _PAPER_MAX_STEPS:
        flags.append(f"--max_steps={_PAPER_MAX_STEPS[preset]}")
    return flags


def should_ship(preset: str, recipe: str) -> bool:
    if recipe == "tuned":
        return preset != "final"  # `final-squad` comes from a longer run in `benchmarks.weights`
    return preset not in _PAPER_MAX_STEPS


def train_and_score(preset: str, recipe: str, run_directory: Path) -> None:
    """Trains and scores one run, and ships the weights if `should_ship` is true. Completed steps are skipped."""
    complete_run(run_directory, *get_training_flags(preset, recipe))
    if (run_directory / SCORES).exists():
        return
    if should_ship(preset, recipe):
        shipped_directory = ship_run(run_directory)
        record_scores(shipped_directory, "squad")
        shutil.copy(shipped_directory / SCORES, run_directory)
    else:
        record_scores(run_directory, "squad")


def format_paper_cells(preset: str, run_directory: Path) -> list[str]:
    """Returns the table cells for the published scores and the run's step count."""
    published = PUBLISHED_SCORES.get(preset)
    step_count = load_json(run_directory / HISTORY)["validation"][-1]["step"]
    return [f"{published.exact_match:g} / {published.f1:.1f}" if published else "", f"{step_count:,}"]


def measure_throughput_cells(preset: str, run_directory: Path) -> list[str]:
    """Returns the table cells for training and inference throughput.

    Training is timed in a separate short run, because the original run may have been interrupted or may have shared the
    CPU with other processes.
    """
    reader = spanzoo.Reader.load(run_directory)
    examples = spanzoo.load_examples("squad", split="dev")
    reader.answer_many(examples[-100:])  # warm-up
    start_time = time.perf_counter()
    answers = reader.answer_many(examples[:1000])
    questions_per_second = len(answers) / (time.perf_counter() - start_time)
    return [f"{measure_training_throughput(preset, step_count=100):,.0f}", f"{questions_per_second:,.0f}"]


def make_table_row(preset: str, recipe: str, run_directory: Path) -> str:
    scores = load_json(run_directory / SCORES)
    cells = [
        f"`{preset}`",
        f"{scores['parameters'] / 1e6:.2f}M",
        f"{scores['squad']['exact_match']:.1f} / {scores['squad']['f1']:.1f}",
    ]
    if recipe == "paper":
        cells += format_paper_cells(preset, run_directory)
    else:
        cells += measure_throughput_cells(preset, run_directory)
    return f"| {' | '.join(cells)} |\n"


def rebuild_table(recipe: str, runs_directory: Path) -> None:
    """Completes every preset's run under `recipe`, and replaces the rows of that recipe's table in `_MODELS_PAGE`."""
    run_directories = {preset: runs_directory / f"{preset}-{recipe}" for preset in list_paper_presets()}
    for preset, run_directory in run_directories.items():
        train_and_score(preset, recipe, run_directory)
    rows = "".join(make_table_row(preset, recipe, run_directory) for preset, run_directory in run_directories.items())
    table_pattern = rf"(?m)(?P<header>^\| Preset \| Parameters \| `{recipe}` .*\n.*\n)(\|.*\n)*"
    page = re.sub(table_pattern, rf"\g<header>{rows}", _MODELS_PAGE.read_text("utf-8"))
    _MODELS_PAGE.write_text(page, "utf-8")
    print(rows)


def main() -> None:
    shipped_names = sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))
    parser = make_parser(__doc__)
    parser.add_argument(
        "--runs", type=Path, default=Path("runs/zoo"), help="the runs' parent directory; delete it to retrain"
    )
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--recipes", nargs="+", choices=_RECIPES, default=_RECIPES, help="the recipes to train")
    actions.add_argument("--ship", type=Path, metavar="RUN", help="only ship this run, which must use `minilm` vectors")
    actions.add_argument(
        "--refit", nargs="+", choices=shipped_names, metavar="NAME", help="only recalibrate these shipped models"
    )
    actions.add_argument(
        "--convert",
        nargs="+",
        choices=shipped_names,
        metavar="NAME",
        help="only regenerate the ONNX graphs of these shipped models",
    )
    options = parser.parse_args()
    tune_memory()
    if options.ship:
        record_scores(ship_run(options.ship), "squad")
    elif options.refit:
        for name in options.refit:
            refit_calibration(SHIPPED / name)
    elif options.convert:
        for name in options.convert:
            regenerate_onnx_graphs(SHIPPED / name)
    else:
        for recipe in options.recipes:
            rebuild_table(recipe, options.runs)


if __name__ == "__main__":
    main()
