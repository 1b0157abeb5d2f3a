"""The `spanzoo` command: selects a subcommand, parses its flags, and prints user errors without a traceback."""

import importlib
import io
import logging
import os
import sys
import textwrap
from collections.abc import Sequence

from absl import flags

from spanzoo.commands.importing import import_user_modules
from spanzoo.data.errors import InputError
from spanzoo.runtime import ignore_keras_settings, limit_tensorflow_threads, tune_memory, tune_threads_for_answering

COMMANDS = {
    "train": "Train a model, fine-tune one, or resume an interrupted run.",
    "evaluate": "Score a model or a predictions file with the official SQuAD metric.",
    "predict": "Answer questions about a text, documents, an index or a data file.",
    "index": "Create or update an index of documents, for search, predict, evaluate and serve.",
    "search": "Print the passages of an index that best match a question.",
    "serve": "Start an HTTP server with a JSON API and a web page.",
    "export": "Export a model as a SavedModel, in ONNX format, or for transformers.",
    "report": "Write an HTML report with the figures and scores of one or more models.",
    "models": "List the presets and the shipped weights, with their scores.",
}
_HELP_FLAGS = {"-h", "--help"}
# The exit codes after a signal. By the shell's convention, each is 128 plus the signal number.
_SIGINT_EXIT_CODE = 130
_SIGPIPE_EXIT_CODE = 141


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command line `arguments`, which default to `sys.argv[1:]`."""
    _configure_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows, a pipe's encoding may not cover all of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run_command(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except BrokenPipeError:  # The reading process has exited, as in `spanzoo predict … | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_SIGPIPE_EXIT_CODE)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt as interrupt:
        print(f"\n{str(interrupt) or 'Interrupted.'}", file=sys.stderr)
        sys.exit(_SIGINT_EXIT_CODE)


def define_command_flags(name: str) -> flags.FlagValues:
    """Returns the flags of the subcommand `name`, with their default values."""
    values = flags.FlagValues()
    importlib.import_module(f"spanzoo.commands.{name}").define_flags(values)
    flags.DEFINE_multi_string(
        "import", [], "A Python file or module to import first, which defines custom classes.", flag_values=values
    )
    return values


def _configure_logging() -> None:
    logger = logging.getLogger("spanzoo")
    logger.handlers = [logging.StreamHandler()]
    logger.propagate = False
    logger.setLevel(logging.INFO)


def _run_command(arguments: list[str]) -> None:
    if not arguments or arguments[0] in {*_HELP_FLAGS, "help"}:
        listing = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
        print(f"Usage: spanzoo COMMAND [FLAGS]\n\n{listing}\n\n`spanzoo COMMAND --help` lists a command's flags.")
        return
    name = arguments[0]
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}. Choose from: {', '.join(COMMANDS)}.")
    command = importlib.import_module(f"spanzoo.commands.{name}")
    values = define_command_flags(name)
    positional_usage = getattr(command, "POSITIONAL_USAGE", "")
    if _HELP_FLAGS.intersection(arguments):
        usage = f"{name} {positional_usage}".strip()
        listing = "\n".join(_format_flag_help(values[flag_name]) for flag_name in values)
        print(f"Usage: spanzoo {usage} [FLAGS]\n\n{COMMANDS[name]}\n\n{listing}")
        return
    positional_arguments = _parse_flags(values, arguments, allow_positional=bool(positional_usage))

    ignore_keras_settings()
    tune_memory()
    if name != "train":
        tune_threads_for_answering()
    limit_tensorflow_threads()
    import_user_modules(getattr(values, "import"))
    command.run(values, *positional_arguments)


def _parse_flags(values: flags.FlagValues, arguments: list[str], allow_positional: bool) -> list[str]:
    """Parses `arguments`, which start with the subcommand's name, into `values`. Returns the positional arguments."""
    hint = f"See `spanzoo {arguments[0]} --help`."
    try:
        positional_arguments = values(arguments)[1:]
    except (flags.Error, ValueError) as error:  # absl raises ValueError for --noflag=value.
        raise InputError(f"{str(error).rstrip('.')}. {hint}") from error
    # absl keeps only the last value of a repeated flag, so reject repetitions. `flag.present` is the number of times
    # that the flag was passed, in any syntax.
    for flag_name in values:
        flag = values[flag_name]
        if flag.present > 1 and not isinstance(flag, flags.MultiFlag):
            raise InputError(f"--{flag_name} takes one value, but was passed {flag.present} times. {hint}")
    if positional_arguments and not allow_positional:
        raise InputError(
            f"{positional_arguments[0]!r} is not a flag. Write --flag=value, and quote a value with spaces. {hint}"
        )
    return positional_arguments


def _format_flag_help(flag: flags.Flag) -> str:
    """Formats one flag for --help.

    absl's help output isn't used, because it sorts the flags by name and so separates related flags.
    """
    text = flag.help
    default = flag.default
    if isinstance(flag, flags.MultiFlag):
        text = text.partition(";\n")[0] + " May be repeated."  # Replaces the sentence that absl appends.
        default = " ".join(flag.default or [])
    if default:
        text += f" Default: {default}."
    return textwrap.fill(f"  --{flag.name:<18}{text}", 100, subsequent_indent=" " * 22)
