"""Averages the weights over the last steps of a run, to reduce the noise from individual batches."""

from spanzoo.storage.weight_files import Weights

_SAMPLE_COUNT = 20


def select_averaging_steps(total_steps: int, fraction: float) -> range:
    """Returns about 20 evenly spaced steps in the last `fraction` of a run. The last step is `total_steps`."""
    interval = max(round(fraction * total_steps / _SAMPLE_COUNT), 1)
    first_excluded_step = round((1 - fraction) * total_steps)
    return range(total_steps, first_excluded_step, -interval)[::-1]


def update_running_mean(mean_weights: Weights, sample_count: int, weights: Weights) -> Weights:
    """Returns the running mean after adding `weights`. `mean_weights` is the mean of `sample_count` earlier samples."""
    if not mean_weights:
        return weights
    return {name: mean + (weights[name] - mean) / (sample_count + 1) for name, mean in mean_weights.items()}
