"""Converts a .keras file that `model.save` wrote with the layer names of format version 2."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import h5py

from spanzoo.data.files.writing import write_atomically
from spanzoo.storage.migrations import renames
from spanzoo.storage.migrations.models import migrate_network


def migrate_keras_file(source: str | os.PathLike[str], destination: str | os.PathLike[str]) -> None:
    """Writes a copy of `source` that `keras.saving.load_model` can load with the current layers.

    Keras loads these files without calling spanzoo's migrations, so users must call this function themselves.
    """
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"], object_hook=_migrate_keras_object)
    members["config.json"] = json.dumps(config).encode()
    weights_buffer = io.BytesIO(members["model.weights.h5"])
    with h5py.File(weights_buffer, "r+") as weights_file:
        _rename_groups(weights_file)
    members["model.weights.h5"] = weights_buffer.getvalue()
    with write_atomically(Path(destination)) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _migrate_keras_object(json_object: dict[str, Any]) -> dict[str, Any]:
    """Renames the arguments of a serialized Keras object. Returns any other `json_object` unchanged."""
    if not json_object.keys() >= {"registered_name", "config"} or not isinstance(json_object["config"], dict):
        return json_object
    migrated = migrate_network({"class": json_object["registered_name"], "arguments": json_object["config"]})
    return json_object | {"registered_name": migrated["class"], "config": migrated["arguments"]}


def _rename_groups(group: h5py.Group) -> None:
    """Renames every group below `group`. Keras names each group after the attribute that holds its layer."""
    for name, child in list(group.items()):
        if isinstance(child, h5py.Group):
            _rename_groups(child)
            if name in renames.LAYERS:
                group.move(name, renames.LAYERS[name])
