"""Tests `spanzoo models`."""

from pathlib import Path

from spanzoo import models
from spanzoo.evaluation.published_scores import PUBLISHED_SCORES
from spanzoo.storage.locations import list_shipped_models


def parse_rows(output):
    return [line.split() for line in output.splitlines()[1:]]


def test_lists_every_preset_and_all_shipped_weights(run_command):
    rows = parse_rows(run_command("models"))
    assert [row[0] for row in rows if row[1] == "tuned"] == ["none", *sorted(models.PRESETS)]
    assert sorted(row[4] for row in rows) == list_shipped_models()
    assert {row[0] for row in rows if row[-1] != "none"} == set(PUBLISHED_SCORES)


def test_lists_presets_from_imported_modules(run_command, monkeypatch):
    monkeypatch.setitem(models.PRESETS, "custom", None)  # Removes the imported preset after the test.
    Path("custom_preset.py").write_text(
        "from spanzoo import models\nmodels.PRESETS['custom'] = models.Preset(models.PRESETS['final'].tuned)"
    )
    rows = parse_rows(run_command("models", "--import=custom_preset.py"))
    assert rows[-1] == ["custom", "tuned", "Final", "none", "none"]


def test_does_not_import_tensorflow_or_keras(start_python):
    script = (
        "import sys, spanzoo.cli; spanzoo.cli.main(['models']); assert not {'tensorflow', 'keras'} & {*sys.modules}"
    )
    output, errors = start_python("-c", script).communicate()
    assert errors == ""
    assert "final-squad" in output
