import csv
import datetime
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from spanzoo.data.errors import InputError
from spanzoo.documents.document import BlockType
from spanzoo.documents.loading import parse_document
from spanzoo.documents.parsers import spreadsheet
from spanzoo.documents.parsers.spreadsheet import parse_csv, parse_excel
from tests.spanzoo.documents.office_files import build_zip, create_workbook, get_texts, read_parts, serialize_document

ROWS = [["Van", "Rate", "Deposit"], ["Luton", "4,50", "$310"], ["Courier", "", "$150"]]
ROW_TEXTS = ["Van: Luton; Rate: 4,50; Deposit: $310", "Van: Courier; Deposit: $150"]


def parse_csv_text(text):
    return parse_csv(text.encode(), Path("file.csv"))


def parse_workbook(workbook):
    return parse_excel(serialize_document(workbook), Path("file.xlsx"))


def get_row_texts(document):
    return [block.text for block in document.blocks if block.type == BlockType.TABLE_ROW]


@pytest.mark.parametrize(
    "text",
    [
        'Van,Rate,Deposit\nLuton,"4,50",$310\nCourier,,$150',
        "\ufeffVan;Rate;Deposit\r\nLuton;4,50;$310\r\n;;\r\nCourier;;$150\r\n",
        "sep=|\nVan|Rate|Deposit\nLuton|4,50|$310\nCourier||$150",
        "Van\tRate\tDeposit\t\nLuton\t4,50\t$310\t\nVan\tRate\tDeposit\t\nCourier\t\t$150\t",
        'Van, Rate, Deposit\nLuton, "4,50", $310\nCourier, , $150',
        "Vans, 2027\nExported by Ann\n\nVan;Rate;Deposit\nLuton;4,50;$310\n\nCourier;;$150",
    ],
)
def test_csv_dialects_give_same_rows(text):
    assert get_row_texts(parse_csv_text(text)) == ROW_TEXTS


CELLS = st.text("ab é,;|\"'", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@settings(derandomize=True, deadline=None)
@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), separator=st.sampled_from(",;|\t"))
def test_csv_writer_round_trip(rows, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("x", "y", "z"), *rows])
    assert get_texts(parse_csv_text(stream.getvalue())) == [f"x: {x}; y: {y}; z: {z}" for x, y, z in rows]


def test_title_row_becomes_caption():
    document = parse_workbook(create_workbook([["Van hire"], [], *ROWS]))
    assert get_texts(document) == ["Van hire", *ROW_TEXTS]
    assert document.blocks[-1].caption == "Van hire"


def test_first_row_of_data_is_not_a_header():
    assert get_texts(parse_csv_text("Luton,92,310\nCourier,48,150")) == ["Luton; 92; 310", "Courier; 48; 150"]


def test_second_table_has_its_own_header():
    document = parse_csv_text("Van,Rate\nLuton,92\n\nCourier,48\n\nDriver,Hours\nAnn,30\n")
    assert get_texts(document) == ["Van: Luton; Rate: 92", "Van: Courier; Rate: 48", "Driver: Ann; Hours: 30"]


def test_row_with_unquoted_separator_gets_no_column_names():
    document = parse_csv_text("Van,Rate,Site\nCourier,48,Holm\nLuton,1,200,Tarn")
    assert get_texts(document)[1] == "Luton; 1; 200; Tarn"
    assert "line 3" in document.omissions[0]


def test_merged_cells_apply_to_their_rows_and_columns():
    rows = [
        ["Site", "Van", "Rate"],
        [None, None, "Day", "Week"],
        ["Tarn", "Luton", 92, 500],
        [None, "Courier", 48, 260],
    ]
    workbook = create_workbook(rows)
    for cell_range in ("A1:A2", "B1:B2", "C1:D1", "A3:A4"):
        workbook.active.merge_cells(cell_range)
    assert get_texts(parse_workbook(workbook)) == [
        "Site: Tarn; Van: Luton; Rate Day: 92; Rate Week: 500",
        "Site: Tarn; Van: Courier; Rate Day: 48; Rate Week: 260",
    ]


def test_two_column_sheet_has_header_if_first_row_is_bold():
    workbook = create_workbook([["Owner", "Site"], ["Ann", "Tarn"]])
    assert get_texts(parse_workbook(workbook)) == ["Owner: Site", "Ann: Tarn"]
    for cell in workbook.active[1]:
        cell.font = Font(bold=True)
    assert get_texts(parse_workbook(workbook)) == ["Owner: Ann; Site: Tarn"]


def test_sheets_are_headings_and_hidden_cells_are_reported():
    workbook = create_workbook([[*ROWS[0], "Cost", "Margin"], [*ROWS[1], 1, 2], [*ROWS[2], 3, 4], ["Old", 5, 6]])
    workbook.active.title = "Vans"
    workbook.active.row_dimensions[4].hidden = True
    workbook.active.column_dimensions.group("D", "E", hidden=True)
    workbook.create_sheet("Salaries").append(["Ann", 50000])
    workbook["Salaries"].sheet_state = "veryHidden"
    workbook.create_sheet("Notes").append(["Closed on Sundays.", "=1+1"])
    document = parse_workbook(workbook)
    assert get_texts(document) == ["Vans", *ROW_TEXTS, "Notes", "Closed on Sundays."]
    assert [block.text for block in document.blocks if block.type == BlockType.HEADING] == ["Vans", "Notes"]
    assert sorted(document.omissions) == [
        "1 formula(s) without a saved result omitted",
        "1 hidden row(s) omitted",
        "1 hidden sheet(s) omitted",
        "2 hidden column(s) omitted",
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (0.125, "0.0%", "12.5%"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (123456789012345, "0", "123456789012345"),
        (2134, "00000", "02134"),
        (5, '0.0 "kg"', "5.0 kg"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (-12, '_("$"* #,##0_);_("$"* \\(#,##0\\)', "$(12)"),
        (-12, "0;[Red]0", "-12"),
        (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_)', "-"),
        (2500000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.25, "# ?/?", "1.25"),
        (datetime.date(2027, 3, 4), "dddd, d mmmm yyyy", "Thursday, 4 March 2027"),
        (datetime.date(2027, 3, 4), "[$-409]mmm\\-yy;@", "Mar-27"),
        (datetime.date(2027, 3, 4), "mm-dd-yy", "2027-03-04"),
        (datetime.datetime(2027, 3, 4, 9, 5), "dd/mm/yyyy hh:mm", "04/03/2027 09:05"),
        (datetime.time(12, 30), "h:mm AM/PM", "12:30 PM"),
        (datetime.timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
    ],
)
def test_cells_are_formatted_as_displayed(value, number_format, expected):
    workbook = create_workbook([[value]])
    workbook.active["A1"].number_format = number_format
    assert get_texts(parse_workbook(workbook)) == [expected]


def test_strict_ooxml_workbook_is_parsed():
    parts = read_parts(serialize_document(create_workbook(ROWS)))
    for name, content in parts.items():
        parts[name] = content.replace(
            b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"
        )
    assert get_texts(parse_excel(build_zip(parts), Path("file.xlsx"))) == ROW_TEXTS


@pytest.mark.parametrize(
    ("text", "contains_secrets"),
    [
        ("name,url,username,password,note\nShop,shop.example,ann,tulip,", True),
        ("folder,type,name,login_uri,login_username,login_password\n,login,Shop,shop.example,ann,tulip", True),
        ("Logins\n\nSite;User;Password (old)\nShop;ann;tulip", True),
        ("Access key ID,Secret access key\nAAAA,bbbb", True),
        ("Service,API Key\nMaps,abcd", True),
        ("Setting,Value\nNetwork,Depot\nWi-Fi password,tulip42", True),
        ('Host,Notes\nMill,"-----BEGIN OPENSSH PRIVATE KEY-----"', True),
        ("Site,Password policy,Key\nShop,Twelve characters,K1", False),
        ("Ticket,Status\nReset password,Closed", False),
        ("Pupil,Pass,Pins\nAnn,Yes,4", False),
    ],
)
def test_secrets_are_detected(text, contains_secrets):
    assert parse_csv_text(text).contains_secrets == contains_secrets


def test_workbook_of_passwords_is_skipped_only_in_directory_scan(tmp_path):
    path = tmp_path / "logins.xlsx"
    create_workbook([["Site", "User", "Password"], ["Shop", "ann", "tulip"]]).save(path)
    assert get_texts(parse_document(path)) == ["Site: Shop; User: ann; Password: tulip"]
    with pytest.raises(InputError, match="passwords"):
        parse_document(path, skip_secrets=True)


@pytest.mark.parametrize(("limit", "message"), [("MAX_CELLS", "7 cells"), ("MAX_CHARACTERS", "7 characters")])
def test_size_limits_are_enforced(monkeypatch, limit, message):
    monkeypatch.setattr(spreadsheet, limit, 7)
    with pytest.raises(InputError, match=message):
        parse_csv_text("\n".join(";".join(row) for row in ROWS))
    with pytest.raises(InputError, match=message):
        parse_workbook(create_workbook(ROWS))


def test_merged_range_counts_towards_cell_limit():
    workbook = create_workbook(ROWS)
    workbook.active.merge_cells("A5:B5")
    parts = read_parts(serialize_document(workbook))
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(b'"A5:B5"', b'"A5:B600000"')
    with pytest.raises(InputError, match="1,000,000 cells"):
        parse_excel(build_zip(parts), Path("file.xlsx"))
