"""Tests that repeating a flag never silently overwrites the flag's earlier value."""

from pathlib import Path

import pytest
from absl import flags

from spanzoo.cli import COMMANDS, define_command_flags


@pytest.fixture
def parsed_flags(monkeypatch):
    """Replaces each subcommand's `run` with a function that records its flags."""
    calls = []
    for name in COMMANDS:
        monkeypatch.setattr(f"spanzoo.commands.{name}.run", calls.append)
    return calls


def list_flag_syntaxes(flag):
    """Returns a valid occurrence of `flag` in each syntax that the parser accepts."""
    value = flag.parser.enum_values[0] if isinstance(flag, flags.EnumFlag) else "1"
    syntaxes = [[f"--{flag.name}={value}"], [f"-{flag.name}={value}"]]
    if flag.boolean:
        return [*syntaxes, [f"--{flag.name}"], [f"-{flag.name}"], [f"--no{flag.name}"], [f"-no{flag.name}"]]
    return [*syntaxes, [f"--{flag.name}", value], [f"-{flag.name}", value]]


@pytest.mark.parametrize("name", COMMANDS)
def test_single_valued_flags_reject_a_second_value(run_command, parsed_flags, name):
    values = define_command_flags(name)
    for flag_name in values:
        if isinstance(values[flag_name], flags.MultiFlag):
            continue
        syntaxes = list_flag_syntaxes(values[flag_name])
        for syntax in syntaxes:
            with pytest.raises(SystemExit, match=f"--{flag_name} takes one value, but was passed 2 times"):
                run_command(name, *syntaxes[0], *syntax)
    assert parsed_flags == []


def test_flag_file_counts_as_an_occurrence(run_command, parsed_flags):
    Path("flags.txt").write_text("--index=a.index\n")
    with pytest.raises(SystemExit, match="--index takes one value"):
        run_command("serve", "--flagfile=flags.txt", "--index=b.index")


def test_repeatable_flag_keeps_every_value(run_command, parsed_flags):
    run_command("predict", "--context=a", "-context", "b", "--question=--question")
    assert parsed_flags[0].context == ["a", "b"]
    assert parsed_flags[0].question == "--question"
