"""The `spanzoo report` command."""

from collections.abc import Sequence

from absl import flags

from spanzoo.commands.common import MODEL_HELP, define_data_flags, define_min_score_flag
from spanzoo.commands.context_files import load_context_file
from spanzoo.commands.outputs import OutputFile
from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.formats.load import load_examples
from spanzoo.inference.input_validation import filter_valid_examples
from spanzoo.report.inputs import ReportInputs
from spanzoo.report.saving import check_figures_directory, is_report, save_figures
from spanzoo.runtime import start_tensorflow
from spanzoo.storage.locations import find_model


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("model", ["final-squad"], MODEL_HELP, values)
    define_data_flags(values, None)
    flags.DEFINE_string("question_id", None, "The id of the question in --data to plot. Default: the first.", values)
    flags.DEFINE_string("question", None, "A question to plot. Without it, --data defaults to squad.", values)
    flags.DEFINE_string("context", None, "The context for --question.", values)
    flags.DEFINE_string("context_file", None, "A document to use as the context for --question.", values)
    define_min_score_flag(values)
    flags.DEFINE_string("output", "report.html", "The HTML file to write. Figures are saved in <name>_figures.", values)


def run(values: flags.FlagValues) -> None:
    _validate_flags(values)
    model_names = list(dict.fromkeys(values.model))
    for model_name in model_names:
        find_model(model_name)  # Raises for an unknown model, before any data is loaded.
    output_file = OutputFile(values.output, is_report, values.data, values.context_file)
    figures_directory = None if output_file.is_stream else check_figures_directory(output_file.path)
    data_source = values.data
    if values.question is None:
        data_source = data_source or "squad"
        examples = _load_valid_examples(data_source, values.skip_invalid)
        selected_example = _find_example(examples, values.question_id, data_source)
    else:
        examples = _load_valid_examples(data_source, values.skip_invalid) if data_source else []
        selected_example = Example("", values.question, _read_context(values))

    start_tensorflow()
    from spanzoo.report.page import make_report

    inputs = ReportInputs(
        selected_example=selected_example,
        is_custom_question=values.question is not None,
        context_file=values.context_file,
        examples=examples,
        data_source=data_source,
        skip_invalid=values.skip_invalid,
        min_score=values.min_score,
    )
    report = make_report(model_names, inputs)
    output_file.write_bytes(report.html)
    if figures_directory:
        save_figures(figures_directory, report.figure_files)
        print(f"Wrote {output_file.path}, and its figures to {figures_directory}.")


def _validate_flags(values: flags.FlagValues) -> None:
    context_count = sum(context is not None for context in (values.context, values.context_file))
    if values.question is None:
        if context_count:
            raise InputError("--context and --context_file require --question.")
    elif values.question_id:
        raise InputError("Pass either --question_id or --question, not both.")
    elif context_count != 1:
        raise InputError("--question requires exactly one of --context and --context_file.")


def _load_valid_examples(data_source: str, skip_invalid: bool) -> list[Example]:
    return filter_valid_examples(load_examples(data_source, split="dev", skip_invalid=skip_invalid), skip_invalid)


def _find_example(examples: Sequence[Example], question_id: str | None, data_source: str) -> Example:
    """Returns the example with `question_id`, or the first example if `question_id` is None.

    Raises `InputError` if no example has `question_id`. `data_source` names the dataset in the error message.
    """
    for example in examples:
        if question_id is None or example.id == question_id:
            return example
    raise InputError(f"{data_source} has no question with the id {question_id!r}. Its first id is {examples[0].id!r}.")


def _read_context(values: flags.FlagValues) -> str:
    if values.context_file is None:
        return str(values.context)
    return load_context_file(values.context_file).text
