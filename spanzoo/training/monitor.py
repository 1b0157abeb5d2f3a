"""The Keras callback that reports progress, validates, tracks the best weights and writes checkpoints."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean, median
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from spanzoo.data.errors import InputError
from spanzoo.storage.weight_files import Weights
from spanzoo.storage.weights import assign_weights, get_named_weights
from spanzoo.training.averaging import update_running_mean
from spanzoo.training.checkpoint import TrainingState
from spanzoo.training.run_directory import RunDirectory
from spanzoo.training.tensorboard import TensorBoardWriter
from spanzoo.training.validation.plan import INFERENCE_SPEEDUP
from spanzoo.training.validation.validator import SamplePrediction, Validator, is_better_validation

_CHECKPOINT_INTERVAL_SECONDS = 120
_TRAINING_LOG_ENTRIES = 200
# The interval between validation progress messages, which replace the progress bar when stderr is not a terminal.
_VALIDATION_LOG_INTERVAL_SECONDS = 30
# tqdm's estimate of the remaining time is omitted, because it does not include validation.
_TRAINING_BAR_FORMAT = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}, {rate_fmt}{postfix}]"
_VALIDATION_BAR_FORMAT = "{l_bar}{bar}| [{elapsed}<{remaining}]"


class Monitor(keras.callbacks.Callback):
    """The callback for one call to `fit`, which trains from `state.step` to `total_steps`.

    Args:
        run: the directory for checkpoints.
        state: the run's state, which this callback updates in place.
        total_steps: the step at which the run ends.
        averaging_steps: the steps whose weights are averaged. The last validation scores the averaged weights.
        words_per_question: the mean length of a training window, used to estimate the remaining time.
        schedule: returns the learning rate of a step, for the log.
        validator: computes the validation metrics. `validator.plan` specifies the steps at which to validate.
        writer: receives the metrics for TensorBoard.
    """

    def __init__(
        self,
        run: RunDirectory,
        state: TrainingState,
        total_steps: int,
        averaging_steps: range,
        words_per_question: float,
        schedule: Callable[[int], Any],
        validator: Validator,
        writer: TensorBoardWriter,
    ) -> None:
        super().__init__()
        self.run = run
        self.state = state
        self.total_steps = total_steps
        self.averaging_steps = averaging_steps
        self.words_per_question = words_per_question
        self.schedule = schedule
        self.validator = validator
        self.writer = writer
        self._log_interval = max(total_steps // _TRAINING_LOG_ENTRIES, 1)
        self._losses_since_log: list[float] = []
        self._has_validated = False
        self._validation_words_per_second: float | None = None
        self._stop_requested = False
        self._last_clock_time = self._last_checkpoint_time = self._last_log_time = time.monotonic()

    @contextmanager
    def attach_to(self, model: keras.Model) -> Iterator[None]:
        """Shows the progress bar, and defers Ctrl-C or SIGTERM until a checkpoint is written.

        A second signal interrupts immediately.
        """
        previous_handlers = {}
        if threading.current_thread() is threading.main_thread():
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                previous_handlers[signal_number] = signal.signal(signal_number, self._request_stop)
        self._progress_bar = tqdm(
            desc="Training",
            total=self.total_steps,
            initial=self.state.step,
            unit=" steps",
            bar_format=_TRAINING_BAR_FORMAT,
            disable=None,
        )
        self.set_model(model)
        try:
            # Run the current step's validation if it is scheduled but not in the history. This happens at step 0 of
            # fine-tuning, and when a run resumes after being interrupted during a validation.
            validated_steps = {entry["step"] for entry in self.state.history["validation"]}
            if self.state.step not in validated_steps:
                self._validate_if_scheduled()
            yield
        finally:
            self._progress_bar.close()
            for signal_number, handler in previous_handlers.items():
                signal.signal(signal_number, handler)
            self.writer.close()

    def on_train_batch_end(self, batch: int, logs: dict[str, Any]) -> None:
        state = self.state
        state.step += 1
        loss = float(logs["loss"])
        self._check_finite(loss)
        self._losses_since_log.append(loss)
        self._progress_bar.update()
        if state.step in self.averaging_steps:
            sample_count = self.averaging_steps.index(state.step)
            state.mean_weights = update_running_mean(state.mean_weights, sample_count, self._get_finite_weights())
        if state.step % self._log_interval == 0 or state.step in self.validator.plan.schedule:
            self._log_training_metrics()
        self._validate_if_scheduled()
        self._stop_if_requested()
        if time.monotonic() - self._last_checkpoint_time > _CHECKPOINT_INTERVAL_SECONDS:
            self._save_checkpoint()

    def _validate_if_scheduled(self) -> None:
        state = self.state
        plan = self.validator.plan
        if state.step not in plan.schedule:
            return
        uses_mean_weights = self.averaging_steps and state.step == self.total_steps
        weights = state.mean_weights if uses_mean_weights else self._get_finite_weights()
        assign_weights(self.validator.model, weights)
        metrics, samples = self._run_validation(plan.schedule[state.step])
        self._check_finite(metrics["loss"])
        entry = {"step": state.step, "minutes": self._update_elapsed_seconds() / 60, **metrics}
        state.history["validation"].append(entry)
        if is_better_validation(entry, state.history["best"], plan.selects_by_loss):
            state.history["best"] = entry
            state.best_weights = weights
        self._log_validation_metrics(entry, samples)
        self._save_checkpoint()
        self._last_log_time = time.monotonic()

    def _run_validation(self, is_full_validation: bool) -> tuple[dict[str, Any], list[SamplePrediction]]:
        """Runs the validator with a progress bar, and records its speed."""
        total_words = self.validator.plan.validation_costs[is_full_validation]
        completed_words = 0.0
        start_time = last_message_time = time.monotonic()

        def report_progress(word_count: float) -> None:
            nonlocal completed_words, last_message_time
            completed_words += word_count
            bar.update(min(word_count, total_words - bar.n))
            if bar.disable and time.monotonic() - last_message_time > _VALIDATION_LOG_INTERVAL_SECONDS:
                print(f"Validating: {completed_words / total_words:.0%}", file=sys.stderr)
                last_message_time = time.monotonic()
            self._stop_if_requested()

        with tqdm(
            desc="Validating", total=total_words, bar_format=_VALIDATION_BAR_FORMAT, leave=False, disable=None
        ) as bar:
            metrics, samples = self.validator.compute_metrics(is_full_validation, report_progress)
        if self._has_validated:  # the first validation includes tracing, so its speed is not representative
            self._validation_words_per_second = total_words / (time.monotonic() - start_time)
        self._has_validated = True
        return metrics, samples

    def _log_training_metrics(self) -> None:
        step = self.state.step
        now = time.monotonic()
        example_count = len(self._losses_since_log) * self.state.batch_size
        metrics = {
            "loss": fmean(self._losses_since_log),
            "learning_rate": float(self.schedule(step - 1)),
            "examples_per_second": example_count / (now - self._last_log_time),
        }
        self._last_log_time = now
        self._losses_since_log.clear()
        self.state.history["training"].append({"step": step, "minutes": self._update_elapsed_seconds() / 60, **metrics})
        self.writer.write_scalars("train", step, metrics)
        self._progress_bar.set_postfix_str(f"loss {metrics['loss']:.2f}, {self._format_time_left()}", refresh=False)

    def _log_validation_metrics(self, entry: dict[str, Any], samples: list[SamplePrediction]) -> None:
        step = self.state.step
        best = self.state.history["best"]
        self.writer.write_samples(step, samples)
        self.writer.write_scalars(
            "validation",
            step,
            {
                "loss": entry["loss"],
                "exact_match": entry["exact_match"],
                "f1": entry["f1"],
                "kept/exact_match": best["exact_match"],
                "kept/f1": best["f1"],
            },
        )
        self.writer.write_scalars(
            "train", step, {"exact_match": entry["training_exact_match"], "f1": entry["training_f1"]}
        )
        message = (
            f"Step {step:,} of {self.total_steps:,}: "
            f"validation loss {entry['loss']:.2f}, EM {entry['exact_match']:.1f}, F1 {entry['f1']:.1f}"
        )
        if not entry["is_full_validation"]:
            message += " (subset)"
        if self.state.history["training"] and step < self.total_steps:
            message += f"; {self._format_time_left()}"
        self._progress_bar.write(message, file=sys.stderr)

    def _format_time_left(self) -> str:
        # The median ignores the first steps, which include tracing.
        examples_per_second = median(entry["examples_per_second"] for entry in self.state.history["training"])
        training_seconds = (self.total_steps - self.state.step) * self.state.batch_size / examples_per_second
        estimated_words_per_second = INFERENCE_SPEEDUP * examples_per_second * self.words_per_question
        words_per_second = self._validation_words_per_second or estimated_words_per_second
        validation_seconds = self.validator.plan.get_remaining_cost(self.state.step) / words_per_second
        return f"{tqdm.format_interval(training_seconds + validation_seconds)} left"

    def _request_stop(self, *_: object) -> None:
        if self._stop_requested:
            raise KeyboardInterrupt
        self._stop_requested = True

    def _stop_if_requested(self) -> None:
        if self._stop_requested:
            self._save_checkpoint()
            raise KeyboardInterrupt(
                f"Stopped at step {self.state.step:,} of {self.total_steps:,}. {self.run.get_resume_hint()}"
            )

    def _save_checkpoint(self) -> None:
        self._get_finite_weights()  # raises on NaN weights, so that they never replace a valid checkpoint
        self._update_elapsed_seconds()
        self.run.save_state(self.state, self.model)
        self._last_checkpoint_time = time.monotonic()

    def _update_elapsed_seconds(self) -> float:
        now = time.monotonic()
        self.state.elapsed_seconds += now - self._last_clock_time
        self._last_clock_time = now
        return self.state.elapsed_seconds

    def _get_finite_weights(self) -> Weights:
        """Returns the model's current weights. Raises `InputError` if any is NaN or infinite."""
        weights = get_named_weights(self.model)
        for array in weights.values():
            self._check_finite(array)
        return weights

    def _check_finite(self, values: float | np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise InputError(
                f"The loss became NaN or infinite at step {self.state.step:,}. {self.run.describe_saved_weights()}"
                "Train again with --overwrite, and a lower --learning_rate or --precision=float32."
            )
