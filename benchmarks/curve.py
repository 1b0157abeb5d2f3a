"""Plots the validation F1 of training runs against wall-clock time. Use runs that trained on an idle machine.

python -m benchmarks.curve runs/quick runs/final

Filled markers are full validations. Hollow markers are validations on a subset of the questions.
"""

from pathlib import Path

from benchmarks.common import describe_hardware, make_parser
from spanzoo.figures.style import create_figure, get_color, get_marker
from spanzoo.storage.json_files import load_json
from spanzoo.storage.locations import HISTORY


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="run directories")
    parser.add_argument("--output", default="docs/f1_by_minutes.png")
    options = parser.parse_args()
    figure, (axis,) = create_figure(f"Training on {describe_hardware()}", 4)
    for run_index, run_directory in enumerate(options.runs):
        entries = load_json(run_directory / HISTORY)["validation"]
        minutes = [entry["minutes"] for entry in entries]
        f1_scores = [entry["f1"] for entry in entries]
        is_full_validation = [entry["is_full_validation"] for entry in entries]
        style = {"color": get_color(run_index), "marker": get_marker(run_index)}
        axis.plot(minutes, f1_scores, **style, markerfacecolor="white")
        axis.plot(minutes, f1_scores, **style, markevery=is_full_validation, label=run_directory.name)
    axis.set(xlabel="Minutes since the first step", ylabel="Validation F1 (one reference answer)", xlim=(0, None))
    axis.grid(alpha=0.3)
    axis.legend(frameon=False, loc="lower right")
    figure.savefig(options.output, dpi=90)


if __name__ == "__main__":
    main()
