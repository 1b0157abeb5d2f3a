"""Implements `spanzoo.train`, which loads the data, builds the network, trains it and saves the model."""

import contextlib
import dataclasses
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.text.tokenizer import split_words
from spanzoo.data.vectors.checkpoint_vectors import CheckpointVectors
from spanzoo.data.vectors.sources import MINILM, load_hub_vectors, load_vectors
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.exporting.saved_model import export_saved_model
from spanzoo.inference.reader import Reader
from spanzoo.models import PRESETS, PointerLoss, SpanModel
from spanzoo.models.overrides import apply_overrides
from spanzoo.runtime import check_runtime
from spanzoo.storage.model_config import DecodingConfig
from spanzoo.storage.model_directory import StoredModel, save_config
from spanzoo.storage.run_record import RunRecord
from spanzoo.storage.weight_files import Weights
from spanzoo.storage.weights import assign_weights
from spanzoo.training.averaging import select_averaging_steps
from spanzoo.training.datasets import load_soft_labels, load_training_data
from spanzoo.training.devices import Devices
from spanzoo.training.failures import wrap_training_errors
from spanzoo.training.fingerprint import compute_fingerprint
from spanzoo.training.freezing import freeze_lower_blocks
from spanzoo.training.hyperparameters import TrainingConfig, apply_flags, select_training_config
from spanzoo.training.index.examples import IndexExample
from spanzoo.training.initialization import Initialization, get_run_directory, resolve_initialization
from spanzoo.training.monitor import Monitor
from spanzoo.training.optimizers import make_optimizer, make_schedule
from spanzoo.training.pipelines import DISTILLATION_TEMPERATURE, TokenizedExamples, TrainingPipeline
from spanzoo.training.pretrained import load_pretrained_weights
from spanzoo.training.run_directory import LOGS, SAVED_MODEL, RunDirectory
from spanzoo.training.settings import Settings
from spanzoo.training.tensorboard import TensorBoardWriter, format_hparams
from spanzoo.training.validation.calibration import fit_calibration
from spanzoo.training.validation.plan import plan_validation
from spanzoo.training.validation.validator import Validator

logger = logging.getLogger(__name__)


@dataclass
class TrainingResult:
    """The result of a finished run.

    Attributes:
        directory: the run directory, which is also a model directory.
        best: the validation metrics of the weights that the run kept.
        before: the validation metrics of the initial weights, if the run started from trained weights.
    """

    directory: Path
    best: dict[str, Any]
    before: dict[str, Any] | None


def train(model: str | SpanModel | type[SpanModel] | None = None, **flags: Any) -> TrainingResult | None:
    """Trains a model, fine-tunes one, or resumes an interrupted run.

    Args:
        model: a preset's name, a subclass of `SpanModel`, or an instance of such a subclass. A built instance supplies
            the initial weights. After training, the best weights are assigned to the instance, unless `set` or
            `hidden_size` is passed.
        **flags: the other flags of `spanzoo train`.

    Returns:
        The result, or None on a worker that is not the chief.

    Example:
        >>> result = train(model="final", data="mine.csv", epochs=2, set={"decoder": "linear"})
        >>> reader = Reader.load(result.directory)
    """
    if unknown_flags := flags.keys() - {field.name for field in dataclasses.fields(Settings)}:
        raise InputError(f"There is no setting {unknown_flags.pop()!r}. `spanzoo train --help` lists the settings.")
    check_runtime()
    settings = Settings(model, **flags)

    # Check the devices, the model and the directory first, so that an invalid flag is reported before the data loads.
    devices = Devices(settings.distribute)
    initialization = resolve_initialization(settings)
    run = RunDirectory(get_run_directory(settings, initialization.name), settings.overwrite)
    record = run.interrupted_run or RunRecord()
    policy = devices.get_dtype_policy(settings.precision, allow_mixed_on_cpu=initialization.recipe == "tuned")
    logger.info(
        "Training %s (%s) on %s, in %s.",
        initialization.name,
        initialization.recipe,
        devices.describe_hardware(),
        policy,
    )

    # Load the data. `batch_size` differs from `config.batch_size` only if a resumed run has reduced it.
    training_examples, validation_examples = load_training_data(settings, record.group_near_duplicates)
    config = _select_config(settings, initialization, record, len(training_examples), len(devices.gpus))
    batch_size = settings.batch_size or config.batch_size
    vectors = _load_word_vectors(settings, initialization, config, training_examples)
    tokenized = TokenizedExamples(training_examples, vectors, config.paragraph_length, config.question_length)
    if not any(example.answers for example in training_examples):
        raise InputError("No training question has an answer. --data needs at least one answerable question.")

    # Build two copies of the network. `network` is trained. `stored.model` is a float32 copy, which is validated and
    # saved.
    decoding_config = _make_decoding_config(initialization, config, tokenized)
    float32_network = _build_network(settings, initialization, config, vectors, "float32")
    stored = StoredModel(initialization.name, initialization.recipe, float32_network, vectors, decoding_config)
    soft_labels = load_soft_labels(settings.soft_labels, tokenized.corpus) if settings.soft_labels else None
    pipeline = tokenized.make_pipeline(
        batch_size,
        supports_no_answer=decoding_config.supports_no_answer,
        uses_subwords=stored.model.uses_subwords,
        negatives=config.negatives,
        seed=settings.seed,
        variation=config.variation,
        soft_labels=soft_labels,
        excerpt_length=config.excerpt_length,
        max_unanswerable_windows=config.max_unanswerable_windows,
    )
    total_steps = _count_steps(settings, config, pipeline, batch_size)
    keras.utils.set_random_seed(settings.seed)
    schedule = make_schedule(config, total_steps, pipeline.steps_per_epoch)
    with devices.strategy.scope():
        network = _build_network(settings, initialization, config, vectors, policy)
        if config.pretrained and not initialization.weights:
            load_pretrained_weights(network, vectors)
        freeze_lower_blocks(network, config.frozen_blocks)
        loss = PointerLoss(decoding_config.supports_no_answer, DISTILLATION_TEMPERATURE)
        network.compile(make_optimizer(config, schedule, network), loss)
        network.optimizer.build(network.trainable_weights)
    fingerprint = compute_fingerprint(
        settings, initialization, stored, config, training_examples, validation_examples, soft_labels
    )

    with wrap_training_errors(run, batch_size), run.lock() if devices.is_chief else contextlib.nullcontext():
        # Restore the checkpoint, if there is one.
        run.check_fingerprint(fingerprint)
        state = run.restore_state(network, config.batch_size)
        if not devices.is_equal_on_all_workers(state.step):
            raise InputError(f"The workers see different checkpoints. Put {run.directory} on storage that they share.")
        if state.batch_size != batch_size:
            state.rescale_steps(_count_steps(settings, config, pipeline, state.batch_size), total_steps)
            state.batch_size = batch_size
            network.optimizer.iterations.assign(state.step)  # the learning-rate schedule reads this counter
        if not devices.is_chief:
            devices.fit(network, pipeline, state.step, total_steps)
            return None
        if run.interrupted_run:
            logger.info("Resuming %s at step %s of %s.", run.directory, f"{state.step:,}", f"{total_steps:,}")
        run.write_initial_files(fingerprint, stored, state)
        logger.info(
            "%s training questions, %s for validation, %s parameters.",
            f"{len(training_examples):,}",
            f"{len(validation_examples):,}",
            f"{network.count_params():,}",
        )

        # Plan the validation. The budget is computed from the initial batch size, so that a resumed run validates on
        # the same questions even if `--batch_size` was reduced.
        trained_question_count = _count_steps(settings, config, pipeline, config.batch_size) * config.batch_size
        trained_word_count = trained_question_count * pipeline.words_per_question
        plan = plan_validation(
            training_examples,
            validation_examples,
            total_steps=total_steps,
            steps_per_epoch=pipeline.steps_per_epoch,
            trained_word_count=trained_word_count * (config.validation_budget_ratio or math.inf),
            window_length=config.paragraph_length,
            validate_at_start=bool(initialization.weights),
            max_validations=config.max_validations,
        )
        if plan.log_message:
            logger.info(plan.log_message)

        # Train. The monitor validates, tracks the best weights and writes checkpoints.
        reader = Reader(stored.model, vectors, decoding_config)
        hparams = format_hparams(run.directory, settings, fingerprint)
        monitor = Monitor(
            run,
            state,
            total_steps=total_steps,
            averaging_steps=select_averaging_steps(total_steps, config.averaging),
            words_per_question=pipeline.words_per_question,
            schedule=schedule,
            validator=Validator(reader, plan, config.question_length, batch_size),
            writer=TensorBoardWriter(run.working_directory / LOGS, state.step, hparams),
        )
        with monitor.attach_to(network):
            devices.fit(network, pipeline, state.step, total_steps, monitor)

        # Calibrate the best weights' scores, and save the finished model.
        assign_weights(stored.model, state.best_weights)
        calibration = fit_calibration(reader, plan.calibration_examples)
        stored.decoding_config = dataclasses.replace(decoding_config, calibration=calibration)
        _save_finished_model(run.working_directory, stored)
        run.finish_run(fingerprint)

    _update_model_argument(settings, state.best_weights, vectors.size)
    initial_metrics = state.history["validation"][0] if initialization.weights else None
    return TrainingResult(run.directory, state.history["best"], initial_metrics)


def _select_config(
    settings: Settings, initialization: Initialization, record: RunRecord, question_count: int, gpu_count: int
) -> TrainingConfig:
    """Returns the run's hyperparameters.

    If an interrupted run resumes with a smaller `--batch_size`, the result keeps the run's initial batch size.
    """
    initial_batch_size = record.fingerprint.get("batch_size")
    if settings.batch_size and initial_batch_size and settings.batch_size < initial_batch_size:
        settings = dataclasses.replace(settings, batch_size=initial_batch_size)
    if record.training_defaults:
        return apply_flags(TrainingConfig(**record.training_defaults), settings)
    config = select_training_config(initialization.regime, initialization.recipe, settings, question_count, gpu_count)
    source_model = initialization.source_model
    if source_model and not settings.paragraph_length:
        config = dataclasses.replace(config, paragraph_length=source_model.decoding_config.paragraph_length)
    return config


def _count_steps(settings: Settings, config: TrainingConfig, pipeline: TrainingPipeline, batch_size: int) -> int:
    """Returns the total number of steps that the run has with `batch_size`."""
    total_steps = config.epochs * pipeline.count_epoch_steps(batch_size)
    return min(total_steps, settings.max_steps or total_steps)


def _load_word_vectors(
    settings: Settings, initialization: Initialization, config: TrainingConfig, examples: Sequence[Example]
) -> WordVectors:
    if initialization.source_model:
        return initialization.source_model.vectors
    source = settings.vectors or "minilm"
    if source == "minilm":
        return load_hub_vectors(**MINILM, scale=config.vector_scale)
    passages = [passage for example in examples if isinstance(example, IndexExample) for passage in example.group]
    texts = {text for example in (*examples, *passages) for text in (example.question, example.context)}
    texts.update(heading for passage in passages for heading in passage.heading_path)
    words = set(split_words(list(texts)).spellings)
    return load_vectors(source, words | {word.lower() for word in words})


def _make_decoding_config(
    initialization: Initialization, config: TrainingConfig, tokenized: TokenizedExamples
) -> DecodingConfig:
    source_model = initialization.source_model
    initial_config = source_model.decoding_config if source_model else DecodingConfig()
    if initialization.recipe == "paper":
        # The original reports take the argmax of the start and of the end independently. Without length and boundary
        # constraints, decoding gives the same span whenever start <= end.
        return DecodingConfig(
            paragraph_length=config.paragraph_length,
            max_answer_words=config.paragraph_length,
            supports_no_answer=False,
            constrain_boundaries=False,
            calibration=initial_config.calibration,
        )
    return DecodingConfig(
        paragraph_length=config.paragraph_length,
        max_answer_words=max(initial_config.max_answer_words, tokenized.compute_max_answer_words()),
        calibration=initial_config.calibration,
        reads_heading_path=initial_config.reads_heading_path or tokenized.group_corpus is not None,
    )


def _build_network(
    settings: Settings, initialization: Initialization, config: TrainingConfig, vectors: WordVectors, policy: str
) -> SpanModel:
    """Builds the network with its initial weights.

    A preset gets `config.dropout`. A user's class keeps its own dropout rate, unless `--dropout` is passed.
    """
    blueprint = initialization.network
    overrides_dropout = initialization.name in PRESETS or settings.dropout is not None
    if overrides_dropout and blueprint.get_values("dropout"):
        blueprint = blueprint.changed("dropout", config.dropout)
        blueprint = apply_overrides(blueprint, settings.set or {})  # `--set` takes precedence
    try:
        with _disable_keras_error_decoration():
            network = blueprint.make(policy)
            network.build_for(vectors.size)
        if initialization.weights:
            assign_weights(network, initialization.weights)
    except (TypeError, ValueError, tf.errors.InvalidArgumentError) as error:
        if not (settings.set or initialization.weights):
            raise  # the class has a bug, and its author needs the traceback
        raise InputError(f"{initialization.name} can't be built with these settings: {error}") from error
    return network


@contextlib.contextmanager
def _disable_keras_error_decoration() -> Iterator[None]:
    """Stops Keras from appending each layer's call arguments to the message of an exception."""
    was_enabled = keras.config.is_traceback_filtering_enabled()
    keras.config.disable_traceback_filtering()
    try:
        yield
    finally:
        if was_enabled:
            keras.config.enable_traceback_filtering()


def _save_finished_model(directory: Path, stored: StoredModel) -> None:
    save_config(directory, stored)
    reader = Reader(stored.model, stored.vectors, stored.decoding_config)
    reader.save_graphs(directory)
    if not isinstance(stored.vectors, CheckpointVectors):  # a SavedModel can't contain a checkpoint's tokenizer
        export_saved_model(reader, directory / SAVED_MODEL, overwrite=True)


def _update_model_argument(settings: Settings, weights: Weights, vector_size: int) -> None:
    """Assigns `weights` to the model instance that the user passed to `train`.

    Does nothing if `settings.model` is not an instance, or if `set` or `hidden_size` changed the network.
    """
    if isinstance(settings.model, SpanModel) and not (settings.set or settings.hidden_size):
        if not settings.model.built:
            settings.model.build_for(vector_size)
        assign_weights(settings.model, weights)
