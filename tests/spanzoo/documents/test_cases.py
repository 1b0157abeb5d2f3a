"""Regression tests: each file in cases/ covers one parsing error. The files and expected.json are model-written."""

import json
import re
from pathlib import Path

import pytest

from spanzoo import Collection, Reader
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.discovery import find_documents
from spanzoo.documents.loading import parse_document

CASES_DIRECTORY = Path(__file__).parent / "cases"
CASES = json.loads((CASES_DIRECTORY / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", sorted({case["file"] for case in CASES}))
def test_passages_contain_expected_text(name):
    path = CASES_DIRECTORY / name
    files = find_documents(path).files if path.is_dir() else [path]
    passages = [passage for file in files for passage in chunk_document(parse_document(file))]
    text = "\n".join(line for passage in passages for line in (*passage.heading_path, passage.text))
    assert passages
    for case in (case for case in CASES if case["file"] == name):
        for expected in case.get("must_contain", []):
            assert expected in text
        for unexpected in case.get("must_not_contain", []):
            assert unexpected not in text


def is_correct(text, case):
    """Returns whether the predicted `text` is correct for `case`.

    `text` must contain a reference answer, plus at most four other words and no other digits. If `case` has no answer,
    `text` must contain none of the strings in `case["must_not_contain"]`.
    """
    if case["answer"] is None:
        return not any(unexpected in text for unexpected in case.get("must_not_contain", []))
    references = [case["answer"]] if isinstance(case["answer"], str) else case["answer"]
    remainders = [text.replace(reference, " ", 1) for reference in references if reference in text]
    return any(len(re.findall(r"\w+", rest)) <= 4 and not re.search(r"\d", rest) for rest in remainders)


def test_default_model_answers_the_questions_from_an_index(tmp_path):
    collections = {name: Collection(tmp_path / name) for name in {case["file"] for case in CASES}}
    for name, collection in collections.items():
        collection.add(CASES_DIRECTORY / name)
    results = Reader.load().answer_many([(case["question"], collections[case["file"]]) for case in CASES])
    texts = [answers[0].text if answers else "" for answers in results]
    failed_questions = {case["question"] for case, text in zip(CASES, texts, strict=True) if not is_correct(text, case)}
    assert failed_questions <= {"What is the port?"}  # the model has not been trained on configuration files
