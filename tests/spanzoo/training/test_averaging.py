import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spanzoo.storage.weight_files import load_weights
from spanzoo.storage.weights import get_named_weights
from spanzoo.training.averaging import select_averaging_steps
from spanzoo.training.monitor import Monitor


@given(st.integers(1, 10**7), st.floats(0, 1))
def test_averaging_steps_lie_in_final_fraction_of_run(total_steps, fraction):
    steps = select_averaging_steps(total_steps, fraction)
    assert len(steps) <= 31
    assert all(max((1 - fraction) * total_steps - 1, 0) < step <= total_steps for step in steps)
    if fraction * total_steps >= 1:
        assert total_steps in steps
    else:
        assert len(steps) <= 1
    assert not select_averaging_steps(total_steps, 0)


def test_run_saves_mean_of_final_weights(run_command, one_block_run_arguments, monkeypatch, tmp_path, eager_steps):
    weights_by_step = []
    on_train_batch_end = Monitor.on_train_batch_end

    def record_weights(monitor, *args, **kwargs):
        weights_by_step.append(get_named_weights(monitor.model))
        on_train_batch_end(monitor, *args, **kwargs)

    monkeypatch.setattr(Monitor, "on_train_batch_end", record_weights)
    monkeypatch.setattr("spanzoo.training.monitor.is_better_validation", lambda *_: True)
    run_command(*one_block_run_arguments, "--max_steps=6", "--averaging=0.5", "--run_dir=run")
    for name, saved_array in load_weights(tmp_path / "run").items():
        expected = np.mean([weights[name] for weights in weights_by_step[3:]], axis=0)
        np.testing.assert_allclose(saved_array, expected, atol=1e-6)
