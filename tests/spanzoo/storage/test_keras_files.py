import keras
import pytest

from spanzoo.models import Cascade
from spanzoo.storage.json_files import load_json
from spanzoo.storage.migrations.keras_files import migrate_keras_file
from tests.conftest import FIXTURES
from tests.equations import as_numpy, as_tensors, assert_close, make_random_batch


@pytest.mark.parametrize("name", ["baseline++", "dcn", "cascade"])
def test_migrated_keras_file_gives_recorded_logits(name, tmp_path):
    migrate_keras_file(FIXTURES / "keras_v2" / f"{name}.keras", tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras", compile=False)
    batch = as_tensors(make_random_batch())
    expected_logits = load_json(FIXTURES / "keras_v2" / "logits.json")[name]
    if isinstance(model, Cascade):
        assert_close(as_numpy([model.first_stage(batch), model.second_stage(batch)]), expected_logits, 1e-5)
    else:
        assert_close(as_numpy(model(batch)), expected_logits, 1e-5)
