"""Trains and ships `final-squad`, `transformer-squad` and `cascade-squad`. Needs the `bench` extra.

python -m benchmarks.weights --data=squad2 --data=queries.json [--index_data=questions.jsonl --index=passages.jsonl]

Run it again to resume after an interruption.
"""

import dataclasses
import shutil
from pathlib import Path

from benchmarks.common import make_parser
from benchmarks.release import complete_run, record_scores, run_module, ship_run
from spanzoo.storage.json_files import save_json
from spanzoo.storage.locations import CONFIG, SCORES, SHIPPED
from spanzoo.storage.model_config import load_config

_TRANSFORMER_FINE_TUNING_FLAGS = [
    "--epochs=1",
    "--optimizer=adamw",
    "--learning_rate=1e-4",
    "--batch_size=32",
    "--dropout=0",
    "--variation=0",
    "--negatives=0.1",
    "--seed=1",
]
# For each preset, a list of flags per training run. Each run after the first starts from the previous run's weights.
_RUN_FLAGS = {"final": [["--epochs=10"]], "transformer": [["--epochs=1"], _TRANSFORMER_FINE_TUNING_FLAGS]}
_EVALUATION_DATASETS = {"final": ["squad", "squad2"], "transformer": ["squad"]}


def train_preset(preset: str, runs_directory: Path, shared_flags: list[str]) -> Path:
    """Completes the runs of `preset` in order, and returns the last run's directory."""
    initialization_flag = f"--model={preset}"
    for run_number, flags in enumerate(_RUN_FLAGS[preset], start=1):
        run_directory = runs_directory / f"{preset}-{run_number}"
        complete_run(run_directory, *shared_flags, initialization_flag, *flags)
        initialization_flag = f"--init_from={run_directory}"
    return run_directory


def update_cascade_decoding(directory: Path) -> None:
    """Updates the decoding config of the cascade in `directory` to match the configs of its trained stages."""
    config = load_config(directory)
    stage_configs = [load_config(directory.parent / name).decoding_config for name in config.parts.values()]
    decoding_config = dataclasses.replace(
        config.decoding_config,
        max_answer_words=max(stage.max_answer_words for stage in stage_configs),
        reads_heading_path=all(stage.reads_heading_path for stage in stage_configs),
    )
    save_json(directory / CONFIG, dataclasses.replace(config, decoding_config=decoding_config).to_json())


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--data", action="append", required=True, help="a training dataset; can be repeated")
    parser.add_argument("--index_data", action="append", default=[], help="passed to `spanzoo train`; can be repeated")
    parser.add_argument("--index", help="the index or file of passages that --index_data takes negatives from")
    parser.add_argument(
        "--runs", type=Path, default=Path("runs/weights"), help="the runs' parent directory; delete it to retrain"
    )
    options = parser.parse_args()
    if bool(options.index) != bool(options.index_data):
        parser.error("Pass both --index and --index_data, or neither.")
    options.runs.mkdir(parents=True, exist_ok=True)
    soft_labels_path = options.runs / "tinyroberta.jsonl"
    data_flags = [f"--data={source}" for source in options.data]
    training_flags = [*data_flags, f"--soft_labels={soft_labels_path}"]
    if options.index:
        training_flags += [f"--index={options.index}", *(f"--index_data={source}" for source in options.index_data)]
    run_module("--data=squad", f"--output={soft_labels_path}", module="benchmarks.teacher")
    for preset in _RUN_FLAGS:
        run_directory = train_preset(preset, options.runs, training_flags)
        if not (run_directory / SCORES).exists():
            shipped_directory = ship_run(run_directory)
            record_scores(shipped_directory, *_EVALUATION_DATASETS[preset])
            shutil.copy(shipped_directory / SCORES, run_directory)  # marks the run as shipped
    update_cascade_decoding(SHIPPED / "cascade-squad")
    run_module(*data_flags, module="benchmarks.cascade")


if __name__ == "__main__":
    main()
