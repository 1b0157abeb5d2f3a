"""The `spanzoo predict` command."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

import spanzoo
from spanzoo.commands.common import (
    MODEL_HELP,
    define_backend_flag,
    define_data_flags,
    define_index_flag,
    define_min_score_flag,
    open_index,
)
from spanzoo.commands.context_files import load_context_files
from spanzoo.data.errors import InputError
from spanzoo.data.files.compression import MAX_BYTES, open_text
from spanzoo.data.formats.load import load_examples
from spanzoo.inference.answers import Answer
from spanzoo.inference.display import format_answer, sanitize_text
from spanzoo.inference.input_validation import MAX_TOP_K, filter_valid_examples
from spanzoo.storage.locations import DEFAULT_MODEL, find_model


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", DEFAULT_MODEL, MODEL_HELP, values)
    define_backend_flag(values)
    flags.DEFINE_string("question", None, "The question. If omitted, the command prompts for questions.", values)
    flags.DEFINE_multi_string("context", [], "A text to read. Default: standard input.", values)
    flags.DEFINE_multi_string("context_file", [], "A document to read, or a directory of documents.", values)
    define_index_flag(values)
    define_data_flags(values, None)
    flags.DEFINE_integer("top_k", 1, "The number of answers to return.", 1, MAX_TOP_K, flag_values=values)
    flags.DEFINE_bool("allow_no_answer", False, "Return no answer if the text likely has none.", values)
    define_min_score_flag(values)
    flags.DEFINE_bool("json", False, "Print one JSON object per answer.", values)


def run(values: flags.FlagValues) -> None:
    model_directory = find_model(values.model)
    collection = open_index(values)
    if collection and (values.context or values.context_file):
        raise InputError("Pass either --index, or texts to read with --context or --context_file.")
    if values.data:
        if values.question is not None or values.context or values.context_file:
            raise InputError("--data has its own questions and texts. Omit --question and --context.")
        _answer_dataset(model_directory, collection, values)
        return
    if values.question is None and not sys.stdin.isatty():
        raise InputError('Pass --question="…", or --data for a file of questions.')
    _answer_questions(model_directory, collection, values)


def _answer_questions(model_directory: Path, collection: "spanzoo.Collection | None", values: flags.FlagValues) -> None:
    """Answers `--question`, or else each question that is typed on the terminal."""
    context_files = [file for name in values.context_file for file in load_context_files(name)]
    files_by_index = dict(enumerate(context_files, start=len(values.context)))
    texts = [*values.context, *(file.text for file in context_files)]
    if not (texts or collection):
        texts = [_read_standard_input()]

    reader = spanzoo.Reader.load(model_directory, values.backend)
    is_interactive = values.question is None
    for question in _prompt_for_questions() if is_interactive else [values.question]:
        try:
            answers = reader.answer(
                question, collection or texts, values.top_k, values.allow_no_answer, values.min_score
            )
        except InputError as error:
            if not is_interactive:
                raise
            print(f"Error: {error}", file=sys.stderr)
            continue
        for rank, answer in enumerate(answers):
            if answer.document in files_by_index:
                answers[rank] = files_by_index[answer.document].add_source(answer)
        _print_answers(answers, texts, values.json, {})


def _answer_dataset(model_directory: Path, collection: "spanzoo.Collection | None", values: flags.FlagValues) -> None:
    """Answers the questions of `--data`."""
    options = {"skip_invalid": values.skip_invalid, "labelled": False, "with_contexts": not collection}
    examples = filter_valid_examples(load_examples(values.data, split="dev", **options), values.skip_invalid)
    pairs = [(example.question, collection or example.context) for example in examples]
    reader = spanzoo.Reader.load(model_directory, values.backend)
    answer_lists = reader.answer_many(pairs, values.top_k, values.allow_no_answer, True, values.min_score)
    for example, answers in zip(examples, answer_lists, strict=True):
        if not values.json:
            print(sanitize_text(f"{example.id}: {example.question}"))
        _print_answers(answers, [example.context], values.json, {"id": example.id})


def _read_standard_input() -> str:
    if sys.stdin.isatty():
        raise InputError("Pass a text to read: --context, --context_file, --index, or standard input.")
    with open_text(sys.stdin.buffer.read(MAX_BYTES), Path("Standard input")) as stream:
        return stream.read()


def _print_answers(answers: Sequence[Answer], texts: list[str], as_json: bool, extra_fields: dict[str, str]) -> None:
    for answer in answers:
        if as_json:
            print(json.dumps(extra_fields | dataclasses.asdict(answer)))
        else:
            print(format_answer(answer, texts, sys.stdout.isatty()))
    if not answers and not as_json:
        print("No answer.")


def _prompt_for_questions() -> Iterator[str]:
    print("Ask questions, and end with an empty line.", file=sys.stderr)
    with contextlib.suppress(EOFError):
        while True:
            print("? ", end="", file=sys.stderr, flush=True)
            if not (question := input().strip()):
                return
            yield question
