"""Executes examples/tutorial.ipynb in a new kernel, and checks the results that its text describes."""

import json

import nbformat
import pytest
from nbclient import NotebookClient

import spanzoo
from tests.conftest import ROOT, USER_ENVIRONMENT

NOTEBOOK_PATH = ROOT / "examples/tutorial.ipynb"
# The source of an extra last cell, which prints the notebook's variables for the tests.
RESULTS_CELL = """
print(json.dumps({
    "metrics": final_metrics,
    "question": example.question,
    "context": example.context,
    "answer": keras_answer.text,
    "score": keras_answer.score,
}))
"""


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("tutorial")


@pytest.fixture(scope="module")
def outputs(working_directory):
    """Executes the notebook, and returns the outputs of all of its cells."""
    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(RESULTS_CELL))
    environment = {**USER_ENVIRONMENT, "PYTHONPATH": str(ROOT), "IPYTHONDIR": str(working_directory / "ipython")}
    client = NotebookClient(notebook, timeout=1200, startup_timeout=300, coalesce_streams=True)
    client.execute(cwd=str(working_directory), env=environment)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.fixture(scope="module")
def results(outputs):
    return json.loads(outputs[-1].text)


def test_notebook_is_valid_and_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        assert not cell.get("outputs")
        assert cell.get("execution_count") is None


def test_notebook_shows_summary_and_three_figures(outputs):
    assert any("(batch, words, 392)" in output.get("text", "") for output in outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3


def test_notebook_prints_no_tensorflow_log(outputs):
    lines = [line for output in outputs for line in output.get("text", "").splitlines()]
    assert not [line for line in lines if line.startswith(("INFO:", "I0000 "))]


@pytest.mark.parametrize("seed", [0, 1])
def test_full_model_overfits_and_ablation_lowers_training_f1(results, seed):
    full_metrics = results["metrics"][f"full-{seed}"]
    ablated_metrics = results["metrics"][f"no-coattention-{seed}"]
    assert full_metrics["training_f1"] > full_metrics["f1"] + 20
    assert full_metrics["training_f1"] > ablated_metrics["training_f1"] + 20


def test_export_matches_keras_model_without_its_class(results, working_directory):
    reader = spanzoo.Reader.load(working_directory / "runs/tutorial/export")
    [answer] = reader.answer(results["question"], results["context"])
    assert reader.backend == "onnx"
    assert answer.text == results["answer"]
    assert answer.score == pytest.approx(results["score"], abs=1e-3)
