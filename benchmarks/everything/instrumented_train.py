"""Runs `spanzoo train` with measurement hooks in its `Monitor` callback. Unknown flags are passed to `train`."""

import os
import time
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.common import make_parser
from spanzoo import cli, runtime


def main() -> None:
    parser = make_parser(__doc__)
    parser.allow_abbrev = False  # Prevents a `train` flag from matching a prefix of this parser's flags.
    parser.add_argument("--exit_after_first_step", action="store_true")
    parser.add_argument(
        "--validation_fraction_path", type=Path, help="the output file for the fraction of time spent in validation"
    )
    options, train_flags = parser.parse_known_args()
    runtime.tune_memory()
    runtime.start_tensorflow()
    from spanzoo.training import trainer
    from spanzoo.training.monitor import Monitor

    validation_durations = []

    class InstrumentedMonitor(Monitor):
        def on_train_batch_end(self, batch: int, logs: dict[str, Any]) -> None:
            if options.exit_after_first_step:
                os._exit(0)  # skips cleanup, which is not part of the measurement
            super().on_train_batch_end(batch, logs)

        def _run_validation(self, is_full_validation: bool) -> Any:
            start_time = time.perf_counter()
            result = super()._run_validation(is_full_validation)
            validation_durations.append(time.perf_counter() - start_time)
            return result

    start_time = time.perf_counter()
    with mock.patch.object(trainer, "Monitor", InstrumentedMonitor):
        cli.main(["train", *train_flags])
    if options.validation_fraction_path:
        validation_fraction = sum(validation_durations) / (time.perf_counter() - start_time)
        options.validation_fraction_path.write_text(str(validation_fraction))


if __name__ == "__main__":
    main()
