"""Tests that a user's `SpanModel` subclass, like the example in docs/architecture.md, has every feature of a preset."""

import json
import re
import signal
from pathlib import Path

import keras
import pytest
import tensorflow as tf

import spanzoo
from spanzoo import layers, models
from tests.conftest import ROOT
from tests.equations import as_numpy, as_tensors, assert_close, make_random_batch

QUESTION = "Who built the mill?"
CONTEXT = "The mill was built by Ada Renn."


def test_documented_class_trains_resumes_evaluates_and_exports(start_python, run_command, vector_file):
    source_code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)[0]
    Path("mine.py").write_text(source_code)
    flags = "--model=Mine --set=size=6 --data=sample --epochs=2 --batch_size=16 --precision=float32"
    train_arguments = ("train", "--import=mine.py", *flags.split(), f"--vectors={vector_file}")
    process = start_python("-m", "spanzoo", *train_arguments, cwd=Path.cwd())
    next(line for line in process.stderr if line.startswith("Step "))
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate()
    assert "The same command resumes" in stderr
    with pytest.raises(SystemExit, match=r"needs the class 'Mine'.*--import"):
        run_command("evaluate", "--model=Mine", "--data=sample")
    with pytest.raises(SystemExit, match=r"set was \{'size': '6'\}"):
        run_command(*train_arguments, "--set=size=7")

    first_validation = json.loads(Path("runs/Mine/history.json").read_text())["validation"][0]
    assert "spanzoo evaluate --import=mine.py --model=runs/Mine" in run_command(*train_arguments)
    history = json.loads(Path("runs/Mine/history.json").read_text())
    assert history["validation"][0] == first_validation
    assert list(Path("runs/Mine/logs/train").iterdir())

    model_flags = ("--import=mine.py", "--model=runs/Mine")
    assert json.loads(run_command("evaluate", *model_flags, "--data=sample"))["f1"] == history["best"]["f1"]
    run_command("report", *model_flags, f"--question={QUESTION}", f"--context={CONTEXT}")
    assert {"coattention_1", "training_curves"} <= {path.stem for path in Path("report_figures").iterdir()}
    run_command("export", *model_flags)
    saved_model = tf.saved_model.load("exported")
    outputs = saved_model.signatures["serving_default"](
        question=tf.constant([QUESTION]), context=tf.constant([CONTEXT])
    )
    reader = spanzoo.Reader.load("Mine")
    [answer] = reader.answer(QUESTION, CONTEXT)
    assert outputs["answer"][0] == answer.text
    assert float(outputs["score"][0]) == pytest.approx(answer.score, rel=1e-4)
    assert reader.model.decoder.hidden_size == 6


class UnnamedLayersModel(models.SpanModel):
    """A model that accepts no Keras keyword arguments, and does not name its layers."""

    def __init__(self, size=3):
        super().__init__()
        self.encoder = layers.VectorEncoder()
        self.decoder = layers.LinearDecoder()
        self.dense_layers = [keras.layers.Dense(size), keras.layers.Dense(size)]

    def call(self, inputs, training=False):
        encoded = self.encode(inputs, training)
        hidden = encoded.paragraph
        for dense in self.dense_layers:
            hidden = dense(hidden)
        return self.decode(hidden, encoded)


def test_instance_is_trained_in_place_and_saves_in_both_formats(sample, vector_file, vectors, tmp_path):
    model = UnnamedLayersModel(5)
    flags = {"data": iter(sample), "vectors": vector_file, "epochs": 1, "precision": "mixed_bfloat16"}
    result = spanzoo.train(model, **flags, run_dir=tmp_path / "run")
    spanzoo.Reader(model, vectors).save(tmp_path / "saved")
    model.save(tmp_path / "model.keras")
    batch = as_tensors(make_random_batch(vector_size=vectors.size))
    for restored in (
        spanzoo.Reader.load(result.directory).model,
        spanzoo.Reader.load(tmp_path / "saved").model,
        keras.saving.load_model(tmp_path / "model.keras"),
    ):
        assert_close(as_numpy(restored(batch)), as_numpy(model(batch)), 1e-6)


def test_class_without_dtype_argument_gets_dtype_policy():
    model = models.Blueprint(UnnamedLayersModel).make("mixed_bfloat16")
    assert {layer.dtype_policy.name for layer in model._flatten_layers()} == {"mixed_bfloat16"}
    assert keras.config.dtype_policy().name == "float32"


def test_unserializable_argument_is_rejected_before_training(vector_file, tmp_path):
    class Unserializable(UnnamedLayersModel):
        def __init__(self, activation):
            super().__init__()

    with pytest.raises(spanzoo.InputError, match="Unserializable can't be stored"):
        spanzoo.train(Unserializable(keras.ops.relu), data="sample", vectors=vector_file, run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()
