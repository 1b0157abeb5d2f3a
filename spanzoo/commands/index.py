"""The `spanzoo index` command."""

import logging
import shlex
from typing import TYPE_CHECKING

from absl import flags

import spanzoo
from spanzoo.data.errors import InputError
from spanzoo.retrieval.paths import escape_unprintable

if TYPE_CHECKING:
    from spanzoo.retrieval.update import Changes

POSITIONAL_USAGE = "FILE_OR_DIRECTORY…"  # the positional arguments, for the usage line


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("index", None, "The directory of the index to create or update.", values)
    flags.DEFINE_multi_string(
        "exclude",
        None,
        "Exclude the files that match this pattern, such as '_sources/**'. Later updates of the same directory "
        "reuse the patterns, and an empty --exclude= clears them.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "base_url",
        None,
        "The URL at which the directory is published, which results then link to. Later updates of the same "
        "directory reuse it, and an empty --base_url= clears it.",
        values,
    )
    flags.DEFINE_multi_string("remove", [], "Delete the files under this path from the index.", flag_values=values)
    flags.DEFINE_bool("list", False, "Print the path of each indexed file.", values)


def run(values: flags.FlagValues, *paths: str) -> None:
    _check_arguments(values, paths)
    collection = spanzoo.Collection(values.index)
    if values.list:
        for file in collection.list_files():
            print(escape_unprintable(file.source))
        return
    if values.remove:
        print(f"Files: {collection.remove(*values.remove):,} removed.")
    else:
        from tqdm.contrib.logging import logging_redirect_tqdm

        exclude = None if values.exclude is None else [pattern for pattern in values.exclude if pattern]
        with logging_redirect_tqdm([logging.getLogger("spanzoo")]):
            print(_format_changes(collection.add(*paths, exclude=exclude, base_url=values.base_url, progress=True)))
    files = collection.list_files()
    passage_count = sum(file.passage_count for file in files)
    print(f"{values.index} contains {passage_count:,} passage(s) of {len(files):,} file(s). Next:")
    print(f'  spanzoo search --index={shlex.quote(values.index)} --question="…"')
    print(f'  spanzoo predict --index={shlex.quote(values.index)} --question="…"')
    print(f"  spanzoo serve --index={shlex.quote(values.index)}")


def _check_arguments(values: flags.FlagValues, paths: tuple[str, ...]) -> None:
    actions = [action for action in (paths, values.remove, values.list) if action]
    if not actions or not values.index:
        raise InputError("Name the documents and the index, as in `spanzoo index docs/ manual.pdf --index=my.index`.")
    if len(actions) > 1:
        raise InputError("Pass only one of: paths to add, --remove and --list. For several paths, repeat --remove.")
    for name in ("exclude", "base_url"):
        if values[name].value is not None and not paths:
            raise InputError(f"--{name} applies to the directories that are added. Pass one, or omit --{name}.")


def _format_changes(changes: "Changes") -> str:
    counts = {
        "unchanged": changes.unchanged,
        "deleted": changes.forgotten,
        "skipped": len(changes.skipped),
        "read incompletely": len(changes.omissions),
        "unreachable": changes.unreachable,
    }
    summaries = [f"{changes.read:,} read", *(f"{count:,} {label}" for label, count in counts.items() if count)]
    return f"Files: {', '.join(summaries)}."
