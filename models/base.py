"""The base class of all models."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from spanzoo.layers import CheckpointEncoder, Encoded, TransformerEncoder
from spanzoo.layers.base import Layer
from spanzoo.layers.blueprint import Blueprint, use_dtype_policy
from spanzoo.layers.masking import Tensor, gather_paragraphs
from spanzoo.models.dummy_batch import make_dummy_batch
from spanzoo.models.loss import PointerLoss
from spanzoo.models.summary import format_summary


class SpanModel(Layer, keras.Model):
    """A model that takes a batch and returns float32 start and end logits. docs/architecture.md describes a batch."""

    regime = "recurrent"  # The name of the training config that applies when a subclass is trained without a preset.

    @property
    def uses_subwords(self) -> bool:
        """Whether the model contains a transformer, and therefore needs subword tokens in its batches."""
        return any(isinstance(layer, TransformerEncoder | CheckpointEncoder) for layer in self._flatten_layers())

    def masks(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Returns the paragraph mask and the question mask, each with one row per question."""
        return gather_paragraphs(inputs["paragraph_mask"], inputs), inputs["question_mask"]

    def encode(self, inputs: dict[str, Tensor], training: bool) -> Encoded:
        """Calls `self.encoder`, which returns P, Q and optionally a dict with other fields of `Encoded`."""
        paragraph, question, *extra_outputs = self.encoder(inputs, training=training)
        paragraph_mask, question_mask = self.masks(inputs)
        sentences = gather_paragraphs(inputs["paragraph_sentences"], inputs)
        encoded = Encoded(paragraph, question, paragraph_mask, question_mask, sentences)
        return encoded._replace(**extra_outputs[0]) if extra_outputs else encoded

    def decode(self, paragraph: Tensor, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """Calls `self.decoder` on `paragraph`, and passes `encoded.query` if the decoder has a `query` parameter."""
        if "query" in inspect.signature(self.decoder.call).parameters:
            return self.decoder(paragraph, encoded.paragraph_mask, encoded.query)
        return self.decoder(paragraph, encoded.paragraph_mask)

    def build_for(self, vector_size: int) -> None:
        """Creates the weights for word vectors with `vector_size` dimensions."""
        self.build({"paragraph": (None, None, vector_size)})

    def build(self, input_shape: dict[str, tuple]) -> None:
        self.vector_size = input_shape["paragraph"][-1]
        # Marks the layers without a `build` method as built, because Keras would otherwise trace them, which is slow.
        # `self.call` on the dummy batch creates the weights of their sublayers.
        for layer in self._flatten_layers():
            if type(layer).build is keras.layers.Layer.build:
                layer.built = True
        with use_dtype_policy(self.dtype_policy):
            self.call(keras.tree.map_structure(keras.ops.convert_to_tensor, make_dummy_batch(self.vector_size)))

    def compile(self, optimizer: Any = "adamw", loss: Any = None, jit_compile: Any = False, **kwargs: Any) -> None:
        """Configures the model for training. `loss` defaults to `PointerLoss()`.

        `jit_compile` defaults to false, because XLA would recompile the model for every sequence length.
        """
        loss = loss or PointerLoss()
        start_and_end_losses = loss if isinstance(loss, list | tuple) else (loss, loss)
        super().compile(optimizer, start_and_end_losses, jit_compile=jit_compile, **kwargs)

    def summary(
        self,
        line_length: int | None = None,
        *,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
        vector_size: int | None = None,
    ) -> None:
        """Prints each layer's output shapes and parameter count, in the order in which `call` runs the layers.

        For an unbuilt model, the summary describes a temporary copy, so the model stays unbuilt.

        Args:
            line_length: the minimum width of the table, in characters.
            print_fn: the function that receives the summary's text. The default is `print`.
            expand_nested: whether to also list the sublayers of each layer. The layers of a nested model, such as a
                cascade's stage, are always listed.
            show_trainable: whether to add a column with each layer's trainable parameter count.
            vector_size: the size of the word vectors. The default is the size that the model was built for, or 384,
                the size of the `minilm` vectors, for an unbuilt model.
        """
        (print_fn or print)(format_summary(self, vector_size, expand_nested, show_trainable, line_length or 0))

    def __reduce__(self) -> tuple[Callable[..., Any], tuple]:
        """Pickles the model deterministically. Keras's implementation gives different bytes each time."""
        return _unpickle_model, (self.blueprint, self.dtype_policy.name, self.vector_size, self.get_weights())


def _unpickle_model(blueprint: Blueprint, policy: str, vector_size: int, weights: list[np.ndarray]) -> SpanModel:
    model = blueprint.make(policy)
    model.build_for(vector_size)
    model.set_weights(weights)
    return model
