"""Builds command lines for tests."""

from absl import flags

from spanzoo.cli import define_command_flags


def override_flags(command_name, *arguments):
    """Returns the command line with only the last `--flag=value` of each flag that is not repeatable."""
    values = define_command_flags(command_name)
    retained_arguments = {}
    for index, argument in enumerate(arguments):
        flag_name = str(argument).partition("=")[0].removeprefix("--")
        is_single_valued = flag_name in values and not isinstance(values[flag_name], flags.MultiFlag)
        retained_arguments[flag_name if is_single_valued else index] = argument
    return [command_name, *retained_arguments.values()]
