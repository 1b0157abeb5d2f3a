"""Provides access to the tiny random checkpoints that `make_checkpoints.py` writes."""

import json
import shutil
from pathlib import Path

CHECKPOINTS = Path(__file__).parent / "checkpoints"
QUESTION = "Who built the mill?"
CONTEXT = "The mill (a corn mill). It was built by Ada Renn in 1802, and it doesn't turn."


def load_expected_outputs(model_type):
    return json.loads((CHECKPOINTS / model_type / "expected.json").read_text())


def copy_checkpoint(model_type, directory, /, **config_changes):
    shutil.copytree(CHECKPOINTS / model_type, directory)
    config = json.loads((directory / "config.json").read_text())
    (directory / "config.json").write_text(json.dumps(config | config_changes))
    return directory
