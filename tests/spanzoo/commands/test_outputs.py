"""Tests that `--output` overwrites only a file that the same command wrote."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.conftest import FIXTURES

MODEL_FLAG = f"--model={FIXTURES}/model_v1"
EVALUATE_ARGUMENTS = "evaluate", MODEL_FLAG, f"--data={FIXTURES}/run_v1_data.json"
REPORT_ARGUMENTS = "report", MODEL_FLAG, "--question=Who?", "--context=Ada did."


@pytest.mark.parametrize("arguments", [EVALUATE_ARGUMENTS, REPORT_ARGUMENTS], ids=["evaluate", "report"])
@pytest.mark.parametrize(
    "name", ["labelled.json", "one.json", "model/weights.safetensors", "model/config.json", "link"]
)
def test_unrelated_file_is_never_replaced(run_command, arguments, name):
    shutil.copytree(FIXTURES / "model_v1", "model")
    shutil.copy(FIXTURES / "run_v1_data.json", "labelled.json")
    Path("one.json").write_text(json.dumps({"question": "Who?", "context": "Ada", "answer": "Ada"}, indent=1) + "\n")
    Path("link").symlink_to("labelled.json")
    original_content = Path(name).read_bytes()
    with pytest.raises(SystemExit, match="didn't write it"):
        run_command(*arguments, f"--output={name}")
    assert Path(name).read_bytes() == original_content


@pytest.mark.parametrize("arguments", [EVALUATE_ARGUMENTS, REPORT_ARGUMENTS], ids=["evaluate", "report"])
def test_previous_output_is_replaced_through_symlink_with_same_permissions(run_command, arguments):
    Path("result").touch(0o600)
    Path("link").symlink_to("result")
    run_command(*arguments, "--output=link")
    first_stat = Path("result").stat()
    run_command(*arguments, "--output=link")
    second_stat = Path("result").stat()
    assert Path("link").is_symlink()
    assert second_stat.st_size > 0
    assert second_stat.st_ino != first_stat.st_ino
    assert second_stat.st_mode & 0o777 == 0o600


def test_output_may_be_named_pipe(run_command):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        run_command(*EVALUATE_ARGUMENTS, "--output=pipe")
        assert Path("pipe").is_fifo()
        assert len(json.load(pipe)) == 5


def test_report_overwrites_only_its_own_figure_files(run_command):
    run_command(*REPORT_ARGUMENTS)
    Path("report.html").unlink()
    run_command(*REPORT_ARGUMENTS)
    Path("custom_figures").mkdir()
    Path("custom_figures/training_curves.png").write_text("custom")
    with pytest.raises(SystemExit, match=r"training_curves\.png exists"):
        run_command(*REPORT_ARGUMENTS, "--output=custom.html")
