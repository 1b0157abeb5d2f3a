"""Loads the benchmark's questions, locates their manuals, and adds seeded typos to questions."""

import dataclasses
import json
import random
import re
import string
from dataclasses import dataclass
from pathlib import Path

from spanzoo.storage.json_files import load_json

_DIRECTORY = Path(__file__).parent
# Matches a word that `add_typo` may change: five or more lower-case letters, optionally followed by "?" or ",".
_TYPO_WORD = re.compile(r"(?<!\S)[a-z]{5,}(?=[?,]?(?:\s|$))")


@dataclass(frozen=True)
class Question:
    """A line of questions.jsonl."""

    id: str
    corpus: str
    kind: str
    question: str
    answers: list[str]
    files: list[str]


def load_questions() -> list[Question]:
    lines = (_DIRECTORY / "questions.jsonl").read_text("utf-8").splitlines()
    return [Question(**json.loads(line)) for line in lines]


def get_manual_roots(manuals_directory: Path) -> dict[str, Path]:
    """Returns each corpus's root directory. The packages have been unpacked into `manuals_directory`."""
    corpora = load_json(_DIRECTORY / "corpora.json")
    return {name: (manuals_directory / corpus["root"]).resolve() for name, corpus in corpora.items()}


def add_typo(question: Question, seed: int) -> Question:
    """Deletes, inserts, replaces or transposes a random letter in one lower-case word of five or more letters.

    Returns `question` unchanged if it has no such word.
    """
    generator = random.Random(f"{seed} {question.id}")
    text = question.question
    words = list(_TYPO_WORD.finditer(text))
    if not words:
        return question
    word = generator.choice(words)
    offset = generator.randrange(word.start(), word.end() - 1)
    first, second = text[offset], text[offset + 1]
    letter = generator.choice(string.ascii_lowercase)
    replacement = generator.choice([second, first + letter + second, letter + second, second + first])
    return dataclasses.replace(question, question=text[:offset] + replacement + text[offset + 2 :])
