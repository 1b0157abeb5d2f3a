"""The inference pipeline as one TensorFlow graph, with strings as its inputs and outputs."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from spanzoo.data.text.batches import Padding
from spanzoo.data.text.tf_tokenizer import TfWordTokenizer, count_characters, normalize_questions
from spanzoo.data.text.windows import get_text_ranges
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.backends.keras_backend import KerasBackend
from spanzoo.inference.calibration import score_predictions
from spanzoo.inference.input_validation import MAX_QUESTION_WORDS, MAX_TEXT_CHARACTERS, MAX_TOP_K
from spanzoo.inference.postprocessing import Logits
from spanzoo.inference.predictors.keras_predictor import build_pipeline
from spanzoo.inference.preprocessing import QuestionTextPairs
from spanzoo.storage.model_config import DecodingConfig


class ServingGraph:
    """The functions of a SavedModel. `tokenizer` and `table` are the resources that the SavedModel must track."""

    def __init__(self, model: Any, vectors: WordVectors, config: DecodingConfig) -> None:
        self.config = config
        self.tokenizer = TfWordTokenizer(vectors.vocabulary, vectors.uses_subwords)
        with tf.device("CPU"):
            self.table = tf.Variable(vectors.table, trainable=False, name="vectors")
        self._pipeline = build_pipeline(model, lambda network: _GraphBackend(network, vectors.size), self.table, config)

    def compute_answers(
        self,
        question: tf.Tensor,
        context: tf.Tensor,
        top_k: tf.Tensor,
        allow_no_answer: tf.Tensor,
        min_score: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """Returns tensors of shape (questions, top_k). A missing answer is an empty string with a score of 0."""
        texts, text_indices = tf.unique(context)
        normalized_questions, question_count = normalize_questions(question), tf.size(question)
        strings = tf.concat([texts, normalized_questions], axis=0)
        with (
            _assert_all_false(question_count != tf.size(context), "Pass as many questions as contexts."),
            _assert_all_false((top_k < 1) | (top_k > MAX_TOP_K), f"top_k must be from 1 to {MAX_TOP_K}."),
            _assert_all_false(
                allow_no_answer & (not self.config.supports_no_answer), "The model has no no-answer outcome."
            ),
            _assert_all_false(
                count_characters(strings) > MAX_TEXT_CHARACTERS,
                f"A text exceeds the limit of {MAX_TEXT_CHARACTERS:,} characters.",
            ),
        ):
            strings = tf.identity(strings)

        words = self.tokenizer(strings)
        added_question_marks = tf.cast(normalized_questions != question, tf.int32)
        word_counts = get_text_ranges(words.text_splits).lengths[tf.size(texts) :] - added_question_marks
        message = f"A question exceeds the limit of {MAX_QUESTION_WORDS} words."
        with _assert_all_false(word_counts > MAX_QUESTION_WORDS, message):
            pairs = QuestionTextPairs(tf.range(question_count), text_indices, tf.zeros([question_count]))
            top_k = tf.identity(top_k)

        predictions = self._pipeline(words, pairs, question_count, top_k, verify_exits=allow_no_answer)
        scores, mask = score_predictions(predictions, self.config.calibration, allow_no_answer, min_score)
        starts, ends = tf.where(mask, predictions.starts, 0), tf.where(mask, predictions.ends, 0)
        answers_by_rank = tf.map_fn(
            lambda span: tf.strings.substr(context, span[0], span[1] - span[0], unit="UTF8_CHAR"),
            (tf.transpose(starts), tf.transpose(ends)),
            fn_output_signature=tf.TensorSpec([None], tf.string),
        )
        scores = tf.where(mask, scores, 0.0)
        return {"answer": tf.transpose(answers_by_rank), "score": scores, "start": starts, "end": ends}


class _GraphBackend(KerasBackend):
    """Runs the network, and the loop over batches, as ops of the graph that is being traced."""

    def __init__(self, model: Any, vector_size: int) -> None:
        super().__init__(model, vector_size)
        self.padding = Padding.CPU

    def predict(self, inputs: dict[str, tf.Tensor]) -> Logits:
        return self.call_model(
            {name: tf.ensure_shape(inputs[name], spec.shape) for name, spec in self.signature.items()}
        )

    def map_batches(self, function: Callable[[tf.Tensor], Any], row_indices: tf.Tensor, empty_result: Any) -> Any:
        batch_count = (tf.size(row_indices) + self.batch_size - 1) // self.batch_size

        def run_batch(index: tf.Tensor, arrays: list[tf.TensorArray]) -> tuple[tf.Tensor, list[tf.TensorArray]]:
            result = function(row_indices[index * self.batch_size : (index + 1) * self.batch_size])
            outputs = zip(arrays, tf.nest.flatten(result), strict=True)
            return index + 1, [array.write(index + 1, tensor) for array, tensor in outputs]

        arrays = []
        for tensor in tf.nest.flatten(empty_result):
            shape = [None] * tensor.shape.rank
            array = tf.TensorArray(tensor.dtype, batch_count + 1, infer_shape=False, element_shape=shape)
            arrays.append(array.write(0, tensor))
        _, arrays = tf.while_loop(lambda index, _: index < batch_count, run_batch, (0, arrays), parallel_iterations=2)
        return tf.nest.pack_sequence_as(empty_result, [array.concat() for array in arrays])


def _assert_all_false(is_invalid: tf.Tensor, message: str) -> tf.control_dependencies:
    """Asserts in the graph that no element of `is_invalid` is true.

    Returns a context manager. Ops that are created inside it run only after the assertion has passed.
    """
    return tf.control_dependencies([tf.raw_ops.Assert(condition=~tf.reduce_any(is_invalid), data=[message])])
