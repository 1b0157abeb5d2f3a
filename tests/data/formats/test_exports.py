"""Tests loading of files that other tools export. The files in cases/exports are model-written."""

import datetime
import io
import json
import zipfile

import openpyxl
import pytest

from spanzoo import InputError, load_examples
from tests.conftest import CASES

EXPORTS = CASES / "exports"
VOSS = ("Edda Voss", 41)
MASON = ("Edda Voss, a mason", 41)
SPEED = ("6 km/h", 33)
EEL = ("smoked eel", 28)
ANSWERS = {
    "case-differs.json": [[("the River Guild", 20)]],
    "datasets-answer-list.csv": [[VOSS, MASON], [SPEED], [EEL]],
    "datasets-flattened.csv": [[VOSS, MASON], [SPEED], [EEL]],
    "datasets.parquet": [[VOSS, MASON], [SPEED], [EEL]],
    "feedback-offset.json": [[("Holm", 73)]],
    "label-studio-no-span-min.json": [[VOSS], []],
    "label-studio-plain.json": [[VOSS], [EEL]],
    "label-studio-slash.csv": [[SPEED], [EEL]],
    "label-studio-two-annotators.csv": [[VOSS, MASON], [EEL]],
    "mrqa-aliases.jsonl": [[("Norway", 22)], [EEL]],
    "mrqa-char-spans.jsonl": [[("Holm", 73)], [EEL]],
    "mrqa-header.jsonl": [[VOSS], [SPEED], [EEL]],
    "pandas-default.json": [[VOSS], [SPEED], [EEL]],
    "quac-cannotanswer.json": [[EEL], []],
}
HEADER = ["question", "context", "answer"]
ROW = ["Who paid?", "Ann paid Bo.", "Ann"]


@pytest.fixture
def load_answers(tmp_path):
    def write_and_load(content, **options):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return [list(example.answers) for example in load_examples(tmp_path / "file", **options)]

    return write_and_load


def build_workbook(*sheets, edit_sheet=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = workbook.create_sheet(f"Part {number}")
        for row in rows:
            sheet.append(row)
    edit_sheet(sheet)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ANSWERS)
def test_exported_file_loads_expected_answers(name):
    assert [list(example.answers) for example in load_examples(EXPORTS / name)] == ANSWERS[name]


def test_label_studio_keeps_ids_and_rejects_unlabelled_task(load_answers):
    assert [example.id for example in load_examples(EXPORTS / "label-studio-plain.json")] == ["1", "2"]
    tasks = json.loads((EXPORTS / "label-studio-plain.json").read_text())
    tasks[1]["annotations"][0]["was_cancelled"] = True
    with pytest.raises(InputError, match="answer is missing"):
        load_answers(tasks)


@pytest.mark.parametrize(
    "table",
    [
        {"columns": HEADER, "index": [0], "data": [ROW]},
        {"0": dict(zip(HEADER, ROW, strict=True))},
        {name: [cell] for name, cell in zip(HEADER, ROW, strict=True)},
    ],
    ids=["split", "index", "list"],
)
def test_every_pandas_orientation_is_parsed(load_answers, table):
    assert load_answers(table) == [[("Ann", 0)]]


def test_answer_marked_incorrect_is_invalid(load_answers):
    with pytest.raises(InputError, match="marked as wrong"):
        load_answers([dict(zip(HEADER, ROW, strict=True)) | {"is_correct_answer": False}])


def test_truncated_parquet_file_is_rejected(load_answers):
    with pytest.raises(InputError, match="Parquet file that is damaged"):
        load_answers((EXPORTS / "datasets.parquet").read_bytes()[:-40])


def test_workbook_loads_despite_notes_sheet_title_row_and_merged_cells(load_answers):
    rows = [["Quiz"], [], HEADER, ROW, ["Who was paid?", None, "Bo"], ["When?", "Not said.", None]]
    content = build_workbook([["Read me first"]], rows, edit_sheet=lambda sheet: sheet.merge_cells("B4:B5"))
    assert load_answers(content) == [[("Ann", 0)], [("Bo", 9)], []]


@pytest.mark.parametrize(
    "value, number_format, expected",
    [
        (1802, "General", "1802"),
        (0.1 + 0.2, "General", "0.3"),
        (0.5, "0%", "50%"),
        (4.5, '"€"#,##0.00', "€4.50"),
        (4.5, "[$€-407]#,##0.00", "€4.50"),
        (1234.5, "[$$-409]#,##0.00", "$1,234.50"),
        (12000, "#,##0", "12,000"),
        (4.5, "0.##", "4.5"),
        (1200, "#,##0.##", "1,200"),
        (4.5, "#0.00", "4.50"),
        (0.125, "0.0#%", "12.5%"),
        (2134, "00000", "02134"),
        (datetime.datetime(2020, 5, 1), "yyyy-mm-dd", "2020-05-01"),
    ],
)
def test_workbook_number_formats_are_applied(load_answers, value, number_format, expected):
    rows = [HEADER, ["What?", f"It is {expected} now.", value]]
    assert load_answers(
        build_workbook(rows, edit_sheet=lambda sheet: setattr(sheet["C2"], "number_format", number_format))
    ) == [[(expected, 6)]]


@pytest.mark.parametrize(
    "sheets, message",
    [
        (([HEADER, ROW], [HEADER, ROW]), "several sheets: 'Part 0', 'Part 1'"),
        (([HEADER, ["When?", "On 1 May 2020.", datetime.date(2020, 5, 1)]],), "row 2: .*converted it to a date"),
        (([["prompt", "context"], ["Who?", "Ann"]],), "no 'question' or 'answer' column"),
    ],
)
def test_invalid_workbook_error_names_cause(load_answers, sheets, message):
    with pytest.raises(InputError, match=message):
        load_answers(build_workbook(*sheets))


def build_office_file(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr(member, "")
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content, message",
    [
        (b"%PDF-1.7\n1 0 obj", "a PDF"),
        (build_office_file("word/document.xml"), "a Word document"),
        (build_office_file("xl/workbook.xml"), "a damaged workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r"\.xls"),
        (b"SQLite format 3\0", "an SQLite database"),
        (b"<!DOCTYPE html><table>", "an HTML file"),
    ],
    ids=range(6),
)
def test_error_names_unsupported_file_type(load_answers, content, message):
    with pytest.raises(InputError, match=message):
        load_answers(content)


def test_duplicate_questions_may_differ_in_whitespace(load_answers):
    first_row = dict(zip(HEADER, ROW, strict=True)) | {"id": 1}
    assert load_answers([first_row, first_row | {"context": " Ann paid  Bo.", "answer": "Bo"}]) == [
        [("Ann", 0), ("Bo", 9)]
    ]


def test_pandas_rows_are_sorted_by_numeric_index(load_answers):
    columns = {"question": {"10": "Who?", "9": "Who?"}, "context": {"10": "Bo", "9": "Al"}}
    assert load_answers(columns | {"answer": columns["context"]}) == [[("Al", 0)], [("Bo", 0)]]


def test_styled_empty_cell_does_not_count_towards_cell_limit(load_answers):
    content = build_workbook([HEADER, ROW], edit_sheet=lambda sheet: setattr(sheet["Z1048576"], "number_format", "0.0"))
    assert load_answers(content) == [[("Ann", 0)]]


def test_question_inherits_paragraph_context(load_answers):
    question = {"question": "Who paid?", "text": "Ann", "document": "a.pdf"}
    assert load_answers([{"context": "Ann paid Bo.", "qas": [question]}]) == [[("Ann", 0)]]
