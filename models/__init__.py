"""The four model classes, the two-stage cascade, the networks of Hugging Face checkpoints, the loss and the presets."""

from spanzoo.layers.blueprint import Blueprint
from spanzoo.models.base import SpanModel
from spanzoo.models.baseline import Baseline
from spanzoo.models.baseline_plus_plus import BaselinePlusPlus
from spanzoo.models.boundary import Boundary
from spanzoo.models.cascade import Cascade
from spanzoo.models.checkpoint import CheckpointRanker, CheckpointReader
from spanzoo.models.dummy_batch import make_dummy_batch
from spanzoo.models.final import Final
from spanzoo.models.loss import PointerLoss
from spanzoo.models.presets import PRESETS, Preset, Recipe, from_preset
