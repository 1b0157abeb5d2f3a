import json
import pickle
import shutil

import pytest

from spanzoo import InputError, Reader, export
from spanzoo.models import from_preset
from tests.conftest import FIXTURES
from tests.documents import MILL

QUESTION = "Who built the mill?"


@pytest.fixture
def version_1_export(tmp_path):
    return shutil.copytree(FIXTURES / "light_v1", tmp_path / "export")


def test_export_is_self_contained_and_gives_the_same_answers(reader, sample, tmp_path):
    export(reader, tmp_path, format="onnx")
    exported = Reader.load(tmp_path, backend="onnx")
    assert exported.answer_many(sample[:20], top_k=2) == reader.answer_many(sample[:20], top_k=2)
    assert json.loads((tmp_path / "config.json").read_text())["vectors"] == {"subwords": True}
    assert (tmp_path / "weights.safetensors").stat().st_size < 2.1 * reader.model.count_params()


def test_overwrite_replaces_only_an_export(reader, version_1_export, tmp_path):
    with pytest.raises(InputError, match="--overwrite"):
        export(reader, version_1_export, format="onnx")
    for _ in range(2):
        export(reader, version_1_export, overwrite=True, format="onnx")
    assert not (version_1_export / "light.json").exists()

    reader.save(tmp_path / "model")
    (version_1_export / "notes.txt").write_text("mine")
    for directory in (tmp_path / "model", version_1_export):
        with pytest.raises(InputError, match="not an ONNX export"):
            export(reader, directory, overwrite=True, format="onnx")


def test_unconvertible_model_can_be_saved_but_not_exported(vectors, tmp_path):
    model = from_preset("match_lstm", "paper", hidden_size=2)
    model.build_for(vectors.size)
    with pytest.raises(InputError, match="ONNX"):
        export(Reader(model, vectors), tmp_path / "export", format="onnx")
    assert not (tmp_path / "export").exists()
    Reader(model, vectors).save(tmp_path / "model")
    assert Reader.load(tmp_path / "model").backend == "keras"


@pytest.mark.parametrize("name, answer_name", [("light_v1", "model_v2"), ("onnx_export_v3", "model_v2")])
def test_stored_export_matches_recorded_answer(name, answer_name):
    expected = json.loads((FIXTURES / f"{answer_name}_answer.json").read_text())
    reader = pickle.loads(pickle.dumps(Reader.load(FIXTURES / name, backend="onnx")))
    [answer] = reader.answer(QUESTION, MILL)
    assert {field: getattr(answer, field) for field in expected} == pytest.approx(expected, abs=1e-4)


def test_filter_options_do_not_change_answer_of_version_1_cascade_export():
    expected = json.loads((FIXTURES / "cascade_v2_answer.json").read_text())
    reader = Reader.load(FIXTURES / "cascade_export_v1")
    [answer] = reader.answer(QUESTION, MILL)
    assert {field: getattr(answer, field) for field in expected} == pytest.approx(expected, abs=1e-4)
    assert reader.answer(QUESTION, MILL, min_score=answer.score) == [answer]
    assert reader.answer(QUESTION, MILL, allow_no_answer=True) in ([], [answer])


def test_corrupt_version_1_export_raises_input_error(version_1_export):
    (version_1_export / "pool.onnx").write_bytes(b"")
    with pytest.raises(InputError, match=r"damaged: pool\.onnx"):
        Reader.load(version_1_export)


def test_version_1_export_is_inference_only(version_1_export, run_command, tmp_path):
    with pytest.raises(InputError, match="supports only inference"):
        Reader.load(version_1_export).save(tmp_path / "model")
    for arguments in (("train", f"--init_from={version_1_export}"), ("export", f"--model={version_1_export}")):
        with pytest.raises(SystemExit, match="supports only inference"):
            run_command(*arguments)
