"""Indexes the three manuals."""

import argparse
import sys
from pathlib import Path

import spanzoo
from benchmarks.manuals.questions import get_manual_roots


def add_manual_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manuals", type=Path, required=True, help="the directory that the packages are unpacked in")
    parser.add_argument(
        "--indexes", type=Path, default=Path("runs/manuals"), help="the directory that stores the indexes"
    )


def index_manuals(manuals_directory: Path, indexes_directory: Path) -> dict[str, Path]:
    """Creates or updates each manual's index, and returns the index directories by corpus name."""
    index_directories = {}
    for corpus, root in get_manual_roots(manuals_directory).items():
        if not root.is_dir():
            sys.exit(f"There is no directory {root}. See benchmarks/manuals/README.md.")
        index_directories[corpus] = indexes_directory / f"{corpus}.index"
        spanzoo.Collection(index_directories[corpus]).add(root, progress=True)
    return index_directories
