"""Selects a run's distribution strategy and precision, and calls Keras's `fit` on the selected devices."""

import json
import os
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from spanzoo.data.base_pipeline import Shard
from spanzoo.data.errors import InputError
from spanzoo.training.pipelines import TrainingPipeline


class Devices:
    """The devices that a run trains on.

    By default, a run uses one device. If `distribute` is true, it uses all devices of every worker in $TF_CONFIG, or
    all devices of this machine if $TF_CONFIG is not set.
    """

    def __init__(self, distribute: bool) -> None:
        self.distribute = distribute
        self.gpus = tf.config.get_visible_devices("GPU")
        self.worker_count = 1
        self.is_chief = True
        if not distribute:
            self.strategy = tf.distribute.get_strategy()
        elif os.environ.get("TF_CONFIG"):
            self.worker_count, self.is_chief = _parse_tf_config(os.environ["TF_CONFIG"])
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        else:
            local_devices = tf.config.list_logical_devices("GPU" if self.gpus else "CPU")
            self.strategy = tf.distribute.MirroredStrategy([device.name for device in local_devices])

    def describe_hardware(self) -> str:
        """Returns text for the log, such as "CPU × 2 on 2 workers"."""
        description = "CPU"
        if self.gpus:
            description = tf.config.experimental.get_device_details(self.gpus[0]).get("device_name", "GPU")
        if self.strategy.num_replicas_in_sync > 1:
            description += f" × {self.strategy.num_replicas_in_sync}"
        if self.worker_count > 1:
            description += f" on {self.worker_count} workers"
        return description

    def get_dtype_policy(self, requested_precision: str, allow_mixed_on_cpu: bool = True) -> str:
        """Returns the name of the Keras dtype policy for `requested_precision`, the value of `--precision`.

        "auto" selects mixed precision on a GPU. On a CPU, "auto" selects "mixed_bfloat16" if `allow_mixed_on_cpu` is
        true and the CPU supports bfloat16, and otherwise "float32". Any other value is returned unchanged.
        """
        if requested_precision != "auto":
            return requested_precision
        if self.gpus:
            return "mixed_bfloat16" if all(map(_gpu_supports_bfloat16, self.gpus)) else "mixed_float16"
        return "mixed_bfloat16" if allow_mixed_on_cpu and _cpu_supports_bfloat16() else "float32"

    def fit(
        self,
        model: keras.Model,
        pipeline: TrainingPipeline,
        first_step: int,
        last_step: int,
        *callbacks: keras.callbacks.Callback,
    ) -> None:
        """Trains from `first_step` up to `last_step`.

        Keras runs all the steps as a single epoch, because `pipeline` implements the epochs over the data.

        The metrics are reset before each step, so `callbacks` receive that step's loss and not a running mean.
        """
        if first_step >= last_step:
            return
        if self.distribute:
            self._adapt_fit_to_replicas(model)
            dataset = self._make_sharded_dataset(pipeline, first_step, last_step)
        else:
            dataset = pipeline.make_dataset(first_step, last_step)
            _trace_with_dynamic_shapes(model, dataset)
            callbacks += (keras.callbacks.LambdaCallback(on_train_batch_begin=lambda *_, **__: model.reset_metrics()),)
        model.fit(dataset, steps_per_epoch=last_step - first_step, callbacks=list(callbacks), verbose=0, shuffle=False)

    def is_equal_on_all_workers(self, value: int) -> bool:
        """Returns whether every worker passed the same `value`. All workers must call this method."""
        if self.worker_count == 1:
            return True
        replica_values = tf.function(lambda: self.strategy.run(lambda: tf.constant([value])), autograph=False)()
        return bool(tf.reduce_all(self.strategy.gather(replica_values, axis=0) == value))

    def _make_sharded_dataset(self, pipeline: TrainingPipeline, first_step: int, last_step: int) -> Any:
        """Returns a distributed dataset in which each worker builds only the shards of its own replicas."""

        def make_worker_dataset(context: tf.distribute.InputContext) -> tf.data.Dataset:
            replicas_per_worker = context.num_replicas_in_sync // context.num_input_pipelines
            first_replica = context.input_pipeline_id * replicas_per_worker
            shard = Shard(first_replica, first_replica + replicas_per_worker, context.num_replicas_in_sync)
            return pipeline.make_dataset(first_step, last_step, shard)

        return self.strategy.distribute_datasets_from_function(make_worker_dataset)

    def _adapt_fit_to_replicas(self, model: keras.Model) -> None:
        """Makes `fit` work for an already built `model` whose replicas get batches of different shapes."""
        # Keras concatenates the replicas' batches to build the model, which fails (keras-team/keras#20585).
        model._maybe_symbolic_build = lambda *_, **__: None
        with self.strategy.scope():  # create the loss metrics, which `_maybe_symbolic_build` would have created
            model._compile_loss.build(*_make_dummy_labels_and_logits())

        # Sum the replicas' gradients before the optimizer receives them, so that the update is the same as on one
        # device. By default, Keras sums last: it first clips each replica's gradients separately, and checks only the
        # first replica's gradients for overflow.
        apply_gradients = model.optimizer.apply

        def apply_summed_gradients(gradients: list[tf.Tensor], weights: list[Any]) -> None:
            apply_gradients(tf.distribute.get_replica_context().all_reduce("SUM", list(gradients)), weights)

        model.optimizer.apply = apply_summed_gradients
        is_loss_scaled = isinstance(model.optimizer, keras.optimizers.LossScaleOptimizer)
        optimizer = model.optimizer.inner_optimizer if is_loss_scaled else model.optimizer
        optimizer._all_reduce_sum_gradients = lambda gradients_and_weights: gradients_and_weights

        def run_replica_step(batch: Any) -> dict[str, tf.Tensor]:
            # Reset the metrics in the step itself, because only the chief worker runs callbacks.
            model.reset_metrics()
            return tf.distribute.get_replica_context().all_reduce("MEAN", model.train_step(batch))

        # Replace Keras's train function, which can't reduce scalar logs across workers. `run_replica_step` has already
        # averaged the logs, so the first local replica's values are returned.
        @tf.function(autograph=False)
        def run_distributed_step(iterator: Any) -> dict[str, tf.Tensor]:
            logs = self.strategy.run(run_replica_step, (next(iterator),))
            return {name: self.strategy.experimental_local_results(value)[0] for name, value in logs.items()}

        model.train_function = run_distributed_step


def _trace_with_dynamic_shapes(model: keras.Model, dataset: tf.data.Dataset) -> None:
    """Traces the train step once, for `dataset.element_spec`.

    By default, Keras retraces the train step for each of the first few batch shapes.
    """
    labels, logits = _make_dummy_labels_and_logits()
    # Create the loss metrics now. If the train step created them, `tf.function` would trace the step twice.
    model.compute_loss(y=labels, y_pred=logits)
    model.make_train_function()
    train_step = tf.function(lambda batch: model.train_function(iter([batch])), autograph=False)
    train_step.get_concrete_function(dataset.element_spec)


def _make_dummy_labels_and_logits() -> tuple[tuple[tf.Tensor, ...], tuple[tf.Tensor, ...]]:
    """Returns (start, end) labels and (start, end) logits for one question on one word."""
    return (tf.zeros([1]), tf.zeros([1])), (tf.zeros([1, 1]), tf.zeros([1, 1]))


def _parse_tf_config(text: str) -> tuple[int, bool]:
    """Returns the number of workers in $TF_CONFIG's cluster, and whether this process is the chief."""
    try:
        config = json.loads(text)
        cluster = config["cluster"]
        task_type = config["task"]["type"]
        task_index = config["task"]["index"]
        cluster[task_type][task_index]  # raises LookupError if the task is not in the cluster
        worker_count = len(cluster.get("chief", [])) + len(cluster["worker"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            '$TF_CONFIG must be JSON like {"cluster": {"worker": ["host1:2222", "host2:2222"]}, '
            '"task": {"type": "worker", "index": 0}}, and its task must be in its cluster.'
        ) from error
    chief_type = "chief" if "chief" in cluster else "worker"
    return worker_count, task_type == chief_type and task_index == 0


def _gpu_supports_bfloat16(gpu: tf.config.PhysicalDevice) -> bool:
    return tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0)) >= (8, 0)


def _cpu_supports_bfloat16() -> bool:
    # TensorFlow has fast bfloat16 kernels only for x86 Linux, where /proc/cpuinfo exists.
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.exists() and bool({"avx512_bf16", "amx_bf16"} & set(cpu_info.read_text().split()))
