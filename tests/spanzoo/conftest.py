import io
import logging

import pytest

from spanzoo.cli import main


@pytest.fixture
def run_command(capsys, monkeypatch, tmp_path):
    """Returns a function that runs `spanzoo …` in this process, in an empty directory, and returns its stdout."""
    monkeypatch.chdir(tmp_path)
    # The command modifies the logger's `handlers` and `propagate`. `monkeypatch` restores both at teardown.
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(logging.getLogger("spanzoo"), name, getattr(logging.getLogger("spanzoo"), name))

    def run_cli(*arguments, stdin="", terminal=False):
        stream = io.TextIOWrapper(io.BytesIO(stdin.encode()))
        stream.isatty = lambda: terminal
        monkeypatch.setattr("sys.stdin", stream)
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run_cli


@pytest.fixture(scope="session")
def tiny_run_arguments(vector_file):
    """Returns the command-line arguments of a small training run: two epochs of eight steps each."""
    flags = "--data=sample --hidden_size=4 --epochs=2 --batch_size=16 --paragraph_length=200 --precision=float32"
    return ["train", *flags.split(), f"--vectors={vector_file}"]


@pytest.fixture(scope="session")
def one_block_run_arguments(tiny_run_arguments):
    """Returns `tiny_run_arguments` plus flags that reduce the network to a single block.

    Graph building takes most of the time of a tiny run, and fewer blocks make the graph smaller.
    """
    return [*tiny_run_arguments, "--set=encoder.blocks=", "--set=question_blocks=", "--set=fusion.blocks=attention"]
