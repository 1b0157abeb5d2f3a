"""`spanzoo.pipeline`, a replacement for the question-answering pipeline of transformers 5.2 and earlier."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from spanzoo.data.errors import InputError, format_value
from spanzoo.huggingface.pipeline_arguments import (
    PipelineAnswer,
    PipelineInput,
    PipelineOptions,
    make_answer,
    parse_inputs,
    parse_record,
)
from spanzoo.huggingface.pipeline_engines import CheckpointEngine, Engine, ReaderEngine
from spanzoo.inference.reader import Reader
from spanzoo.inference.token_logits import load_token_model
from spanzoo.storage.checkpoint_files import is_checkpoint
from spanzoo.storage.locations import DEFAULT_MODEL, find_model

TASK = "question-answering"

_CPU_HINT = "The pipeline runs on the CPU. For a GPU, pass `model=Reader.load(name, backend='keras')`."
_DOWNLOAD_HINT = "Download the checkpoint with `hf download NAME --local-dir=DIRECTORY`, and pass that as `model`."
_REMOVAL_HINT = "Remove the argument."
# The loading arguments of transformers' `pipeline` that spanzoo only validates. Maps each argument's name to its
# supported values (besides None) and a hint for the error message.
_SUPPORTED_VALUES: dict[str, tuple[tuple[Any, ...], str]] = {
    "device": ((-1, "cpu"), _CPU_HINT),
    "device_map": (("auto", "cpu"), _CPU_HINT),
    "revision": (("main",), f"{_DOWNLOAD_HINT} That command has a --revision flag."),
    "token": ((True,), "Set $HF_TOKEN, or run `hf auth login`."),
    "use_fast": ((True,), _REMOVAL_HINT),
    "trust_remote_code": ((False,), f"A repository's code is never run. {_REMOVAL_HINT}"),
    "model_kwargs": (({},), _REMOVAL_HINT),
}


class QuestionAnsweringPipeline:
    """The callable that `pipeline` returns. It may be called from several threads."""

    task = TASK

    def __init__(self, engine: Engine, options: PipelineOptions) -> None:
        engine.validate_options(options)
        self._engine = engine
        self._options = options

    def __call__(
        self,
        *inputs: Any,
        question: str | list[str] | None = None,
        context: str | list[str] | None = None,
        **options: Any,
    ) -> Any:
        """Answers one question or several.

        Args:
            *inputs: A positional alternative to `question` and `context`. Either a question and a context, a dict with
                the keys "question" and "context", or an iterable of such dicts.
            question: A question, or a list of them.
            context: One text for all questions, or a list with one text per question.
            **options: Overrides of the pipeline's options for this call. See `PipelineOptions`.

        Returns:
            For one question, a `PipelineAnswer`. If `top_k` is greater than 1, a list of answers, best first. For
            several questions, a list with one result per question. For an iterator of inputs, an iterator of results.
        """
        call_options = self._options.apply_overrides(options)
        self._engine.validate_options(call_options)
        if len(inputs) == 1 and isinstance(inputs[0], Iterator) and question is None and context is None:
            return (self._compute_results([parse_record(record)], call_options)[0] for record in inputs[0])
        results = self._compute_results(parse_inputs(inputs, question, context), call_options)
        return results[0] if len(results) == 1 else results

    def _compute_results(
        self, inputs: Sequence[PipelineInput], options: PipelineOptions
    ) -> list[PipelineAnswer | list[PipelineAnswer]]:
        results: list[PipelineAnswer | list[PipelineAnswer]] = []
        for candidates in self._engine.find_answers(inputs, options):
            answers = sorted(candidates, key=lambda answer: -answer["score"]) or [make_answer("", 0, 0, 0.0)]
            results.append(answers[0] if options.top_k == 1 else answers[: options.top_k])
        return results


def pipeline(
    task: str | None = None,
    model: str | os.PathLike[str] | Reader | None = None,
    config: str | os.PathLike[str] | None = None,
    tokenizer: str | os.PathLike[str] | None = None,
    *,
    dtype: Any = "auto",
    **arguments: Any,
) -> QuestionAnsweringPipeline:
    """Loads a question-answering pipeline. `docs/pipeline.md` compares it with the pipeline in transformers 5.2.

    Args:
        task: "question-answering". It may be omitted if there is a `model`.
        model: A checkpoint's hub id or directory, a spanzoo model's name or directory, or a `Reader`. Defaults to the
            same model as `Reader.load`.
        config, tokenizer: Accepted for compatibility with transformers. If given, each must equal `model`.
        dtype: The precision of a checkpoint's weights. "float32" reproduces transformers' results. "auto" selects
            "int8", which is faster.
        **arguments: Defaults for the options of each call, and transformers' other loading arguments, such as `device`.

    Raises:
        InputError: An argument is unknown, or has a value that spanzoo can't apply.
        KeyError: `task` is not "question-answering".
        RuntimeError: There is neither a `task` nor a `model`.

    Example:
        >>> answer_question = pipeline("question-answering")
        >>> answer_question(question="Who built the mill?", context="The mill was built by Ada Renn.")["answer"]
        'Ada Renn'
    """
    if task is None and model is None:
        raise RuntimeError(f"Pass `task={TASK!r}`, a `model`, or both.")
    if task not in (None, TASK):
        raise KeyError(f"The only supported task is {TASK!r}. Received: {format_value(task)}")
    if not isinstance(model, str | os.PathLike | Reader | None):
        raise InputError(
            f"`model` must be a name, a path or a spanzoo.Reader, not a {type(model).__name__}. For a model of "
            "transformers, pass its hub id, or the directory in which `save_pretrained` saved it and its tokenizer."
        )
    for name, value in (("config", config), ("tokenizer", tokenizer)):
        if value is not None and str(value) != str(model):
            raise InputError(f"`{name}` must be the same name as `model`, whose own {name} is used. {_REMOVAL_HINT}")
    for name, (supported_values, hint) in _SUPPORTED_VALUES.items():
        value = arguments.pop(name, None)
        # Compare the values as strings, so that `torch.device("cpu")` matches "cpu".
        if value is not None and str(value) not in map(str, supported_values):
            # The message omits the value, which may be an access token.
            raise InputError(f"`{name}` must be one of {(None, *supported_values)}. {hint}")
    dtype_name = str(arguments.pop("torch_dtype", None) or dtype or "auto").removeprefix("torch.")
    options = PipelineOptions().apply_overrides(arguments)
    return QuestionAnsweringPipeline(_load_engine(DEFAULT_MODEL if model is None else model, dtype_name), options)


def _load_engine(model: str | os.PathLike[str] | Reader, dtype_name: str) -> Engine:
    if dtype_name not in ("auto", "int8", "float32"):
        raise InputError(f"`dtype` must be 'auto', 'int8' or 'float32'. Received: {dtype_name!r}")
    if not isinstance(model, Reader):
        model = find_model(model)
        if is_checkpoint(model):
            return CheckpointEngine(load_token_model(model, quantized=dtype_name != "float32"))
    if dtype_name != "auto":
        raise InputError(f"`dtype` applies only to a Hugging Face checkpoint's name or directory. {_REMOVAL_HINT}")
    return ReaderEngine(model if isinstance(model, Reader) else Reader.load(model))
