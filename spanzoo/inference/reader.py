"""`spanzoo.Reader`, the entry point for answering questions. Importing it doesn't import TensorFlow."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.inference.answer_source import AnswerOptions, AnswerSource
from spanzoo.inference.answers import Answer, make_answers
from spanzoo.inference.batching import group_into_requests
from spanzoo.inference.calibration import score_predictions
from spanzoo.inference.cancellation import raise_if_cancelled
from spanzoo.inference.conversion.errors import ConversionError
from spanzoo.inference.input_validation import QuestionInput, validate_min_score, validate_pairs, validate_top_k
from spanzoo.inference.predictions import SpanPredictions, make_empty_predictions, merge_predictions
from spanzoo.inference.predictors.base import Predictor
from spanzoo.inference.predictors.loading import load_predictor
from spanzoo.inference.predictors.pickling import PickledPredictor
from spanzoo.inference.progress import open_progress_bar
from spanzoo.storage.locations import DEFAULT_MODEL, find_model
from spanzoo.storage.model_config import DecodingConfig
from spanzoo.storage.onnx_graphs import save_graphs

if TYPE_CHECKING:
    import keras

    from spanzoo.storage.model_directory import StoredModel

logger = logging.getLogger(__name__)


class Reader:
    """Answers questions about texts of any length. One reader may be called from several threads, and can be pickled.

    Use `Reader.load` for a stored model, and the constructor for a Keras model in memory.

    Args:
        model: A Keras model that takes a batch from `make_dataset`, and returns start and end logits. `Reader.load`
            passes a `Predictor` instead, which already contains `vectors` and `decoding_config`.
        vectors: The word vectors that the model was trained with.
        decoding_config: The settings for decoding the model's logits into answers.

    Example:
        >>> reader = Reader.load("final-squad")
        >>> reader.answer("Who built the mill?", "The mill was built by Ada Renn in 1802.")[0].text
        'Ada Renn'
    """

    def __init__(
        self,
        model: "keras.Model | Predictor",
        vectors: WordVectors | None = None,
        decoding_config: DecodingConfig | None = None,
    ) -> None:
        self._predictor: Predictor | PickledPredictor
        if isinstance(model, Predictor):
            self._predictor = model
        elif vectors is None:
            raise InputError("`Reader` takes a Keras model and its `vectors`. For a stored model, call `Reader.load`.")
        else:
            from spanzoo.inference.predictors.keras_predictor import KerasPredictor

            self._predictor = KerasPredictor(model, vectors, decoding_config or DecodingConfig(), type(model).__name__)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = DEFAULT_MODEL, backend: str | None = None) -> "Reader":
        """Loads a stored model.

        Args:
            model: The name of a shipped model, the name of a run under `runs/`, the path of a model directory or
                export, or a Hugging Face checkpoint's hub id or directory.
            backend: "onnx" or "keras". The default is "onnx" if the model has ONNX graphs, and otherwise "keras".
        """
        return cls(load_predictor(find_model(model), backend))

    @classmethod
    def cascade(
        cls, first: "Reader | str | os.PathLike[str]", second: "Reader | str | os.PathLike[str]", **settings: float
    ) -> "Reader":
        """Returns a reader in which `first` selects the relevant sentences, and the transformer `second` reads them.

        Args:
            first, second: The two stages. Each is a `Reader` or a value that `Reader.load` accepts. Each stage keeps
                its own tokenizer.
            **settings: Values for the arguments of `spanzoo.models.Cascade`, such as `max_sequence_length`.
        """
        from spanzoo.inference.predictors.cascade_predictor import CascadePredictor

        readers = [stage if isinstance(stage, Reader) else cls.load(stage) for stage in (first, second)]
        return cls(CascadePredictor(readers[0].predictor, readers[1].predictor, settings))

    @property
    def predictor(self) -> Predictor:
        if isinstance(self._predictor, PickledPredictor):
            self._predictor = self._predictor.restore_predictor()
        return self._predictor

    @property
    def backend(self) -> str:
        """The name of the backend: "onnx" or "keras"."""
        return self._predictor.backend_name

    @property
    def model(self) -> "keras.Model":
        """The Keras network.

        On the ONNX backend, the network is loaded on first access, and modifying it doesn't affect the answers.
        """
        return self.predictor.get_keras_model()

    @property
    def preset(self) -> str:
        return self.predictor.preset

    @property
    def vectors(self) -> WordVectors:
        return self.predictor.vectors

    @property
    def decoding_config(self) -> DecodingConfig:
        return self.predictor.decoding_config

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._predictor, PickledPredictor):
            return vars(self)
        return vars(self) | {"_predictor": PickledPredictor.from_predictor(self._predictor)}

    def save(self, directory: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Writes a model directory that loads offline. `overwrite` replaces only an existing model's files."""
        stored = self.to_stored_model()
        from spanzoo.storage.model_directory import write_model

        with write_model(expand_home(directory).resolve(), stored, overwrite) as staging_directory:
            self.save_graphs(staging_directory)

    def save_graphs(self, directory: Path) -> None:
        """Adds the model's ONNX graphs to its model directory. If the conversion fails, logs the cause."""
        try:
            save_graphs(directory, self.predictor.get_onnx_graphs())
        except ConversionError as error:
            logger.info("%s It will answer on the Keras backend.", error)

    def to_stored_model(self) -> "StoredModel":
        model = self.model  # imports TensorFlow, or raises an error if TensorFlow is not installed
        from spanzoo.storage.model_directory import StoredModel

        recipe = "tuned" if self.decoding_config.supports_no_answer else "paper"
        return StoredModel(self.preset, recipe, model, self.vectors, self.decoding_config)

    def answer(
        self,
        question: str,
        context: str | Sequence[str] | AnswerSource,
        top_k: int = 1,
        allow_no_answer: bool = False,
        min_score: float = 0.0,
    ) -> list[Answer]:
        """Returns the best non-overlapping answers, best first.

        By default, answers are returned even if their scores are low. If `context` is blank, the list is empty.

        Args:
            question: The question.
            context: A text, a list of texts or a `Collection`.
            top_k: The maximum number of answers.
            allow_no_answer: Whether the reader may abstain. It returns no answer if the no-answer probability exceeds
                the probability that the best span is correct.
            min_score: The minimum score of a returned answer.
        """
        return self.answer_many([(question, context)], top_k, allow_no_answer, min_score=min_score)[0]

    def answer_many(
        self,
        pairs: Iterable[QuestionInput],
        top_k: int = 1,
        allow_no_answer: bool = False,
        progress: bool = False,
        min_score: float = 0.0,
    ) -> list[list[Answer]]:
        """Returns the result of `answer` for each of `pairs`, in order. Batching makes it much faster than a loop.

        Args:
            pairs: (question, context) tuples, dicts with the keys "question" and "context", or `Example`s.
            progress: Whether to show a progress bar on a terminal.
        """
        options = AnswerOptions(validate_top_k(top_k), bool(allow_no_answer), validate_min_score(min_score), progress)
        if options.allow_no_answer and not self.decoding_config.supports_no_answer:
            raise InputError(
                "This model was trained without a no-answer outcome, as `paper` models are, so it always answers. "
                "Leave out `allow_no_answer`, or use a `tuned` model."
            )
        pairs_with_texts: dict[int, tuple[str, list[str]]] = {}
        questions_by_source: dict[AnswerSource, dict[int, str]] = defaultdict(dict)
        for index, (question, context) in enumerate(validate_pairs(pairs)):
            if isinstance(context, AnswerSource):
                questions_by_source[context][index] = question
            else:
                pairs_with_texts[index] = question, context

        answers = dict(zip(pairs_with_texts, self._read_texts(list(pairs_with_texts.values()), options), strict=True))
        for source, questions in questions_by_source.items():
            answers.update(
                zip(questions, source.answer_questions(self, list(questions.values()), options), strict=True)
            )
        return [answers[index] for index in range(len(answers))]

    def predict_spans(
        self,
        pairs: Sequence[tuple[str, Sequence[str]]],
        top_k: int = 1,
        progress: bool = False,
        priors: Sequence[Sequence[float]] | None = None,
        verify_exits: bool = False,
        prefix_lengths: Sequence[Sequence[int]] | None = None,
    ) -> SpanPredictions:
        """Returns the model's uncalibrated predictions for each (question, texts) pair in `pairs`.

        `priors[i][j]` is added to the log-score of every span in text j of pair i. `prefix_lengths[i][j]` is the length
        of that text's prefix, in characters. The model reads the prefix, but no answer can include it.

        Set `verify_exits` if the predictions will be used to decide whether to abstain. See `InferencePipeline`.
        """
        predictions = make_empty_predictions(len(pairs), top_k)
        contexts = [texts for _, texts in pairs]
        with open_progress_bar(sum(len(text) for texts in contexts for text in texts), progress) as advance:
            for request in group_into_requests(contexts):
                raise_if_cancelled()
                indices = request.get_question_indices()
                questions = [pairs[index][0] for index in indices]
                result = self.predictor.predict(
                    questions, request.get_texts(), request.make_pairs(priors, prefix_lengths), top_k, verify_exits
                )
                result = result._replace(text_indices=request.to_context_indices(result.text_indices))
                for field, values in zip(
                    predictions, merge_predictions(predictions.take(indices), result), strict=True
                ):
                    field[indices] = values
                advance(request.cost)
        return predictions

    def _read_texts(self, pairs: list[tuple[str, list[str]]], options: AnswerOptions) -> list[list[Answer]]:
        if not pairs:
            return []
        predictions = self.predict_spans(pairs, options.top_k, options.progress, verify_exits=options.allow_no_answer)
        calibration = self.decoding_config.calibration
        scores, mask = score_predictions(predictions, calibration, options.allow_no_answer, options.min_score)
        return make_answers([texts for _, texts in pairs], predictions, scores, mask)
