from pathlib import Path

import pytest

from spanzoo.data.errors import InputError
from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers.opendocument import parse_opendocument
from tests.spanzoo.documents.office_files import build_opendocument, build_zip, get_texts

PATH = Path("file.odt")
STYLES = """
<style:style style:family="text" style:name="Base"><style:text-properties text:display="none"/></style:style>
<style:style style:family="text" style:name="Hidden" style:parent-style-name="Base"/>
<style:style style:family="text" style:name="Struck">
  <style:text-properties style:text-line-through-style="solid"/></style:style>
<style:style style:family="text" style:name="Raised">
  <style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:family="paragraph" style:name="Title"/>
<text:list-style style:name="Numbers">
  <text:list-level-style-number text:level="1" style:num-format="a" style:num-suffix=")"/></text:list-style>
"""


def parse_body(body, **parts):
    return parse_opendocument(build_opendocument(body, STYLES, **parts), PATH)


def make_row(*texts, attributes=""):
    cells = "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def test_document_structure_is_parsed():
    document = parse_body(
        f"""<text:p text:style-name="Title">Guide</text:p>
        <text:h text:outline-level="2">Fees</text:h>
        <text:p>Up to 10<text:span text:style-name="Raised">3</text:span>.<text:note text:id="n1">
          <text:note-citation>1</text:note-citation><text:note-body><text:p>Per year.</text:p></text:note-body>
        </text:note></text:p>
        <text:list text:style-name="Numbers"><text:list-item><text:p>Pay</text:p></text:list-item></text:list>
        <table:table>{make_row("Van", "Rate", "Deposit")}{make_row("Luton", "", "$310")}</table:table>""",
        header="<text:p>Owner: Ann, page <text:page-number>3</text:page-number></text:p>",
    )
    assert get_texts(document) == [
        "Owner: Ann",
        "Guide",
        "Fees",
        "Up to 10³.",
        "Per year.",
        "a) Pay",
        "Van: Luton; Deposit: $310",
    ]
    assert document.title == "Guide"
    assert (document.blocks[2].type, document.blocks[2].level) == (BlockType.HEADING, 2)


@pytest.mark.parametrize(
    ("body", "omission"),
    [
        ('<text:p>Ke<text:span text:style-name="Hidden">$5</text:span>pt</text:p>', "hidden"),
        ('<text:p>Ke<text:span text:style-name="Struck">$5</text:span>pt</text:p>', "struck-out"),
        ('<text:p>Ke<text:hidden-text text:is-hidden="true">$5</text:hidden-text>pt</text:p>', "hidden"),
        ('<text:p>Kept</text:p><text:p>$5<text:hidden-paragraph text:is-hidden="true"/></text:p>', "hidden"),
        ('<text:p>Kept</text:p><text:section text:display="none"><text:p>$5</text:p></text:section>', "hidden"),
        ("<text:p>Ke<office:annotation><text:p>$5</text:p></office:annotation>pt</text:p>", "comment"),
        ("<text:table-of-content><text:p>Fees 2</text:p></text:table-of-content><text:p>Kept</text:p>", "contents"),
        (
            "<text:tracked-changes><text:changed-region><text:deletion><text:p>$5</text:p></text:deletion>"
            "</text:changed-region></text:tracked-changes><text:p>Kept</text:p>",
            "deletion",
        ),
    ],
)
def test_invisible_text_is_omitted_and_reported(body, omission):
    document = parse_body(body)
    assert get_texts(document) == ["Kept"]
    (description,) = document.omissions
    assert omission in description


def test_form_controls_are_replaced_by_their_values():
    document = parse_body(
        """<office:forms><form:form>
          <form:text form:id="name" form:current-value="Ann"/>
          <form:checkbox form:id="paid" form:label="Paid" form:current-state="checked"/>
        </form:form></office:forms>
        <text:p>Name:<draw:control draw:control="name"/></text:p>
        <text:p><draw:control draw:control="paid"/></text:p>"""
    )
    assert get_texts(document) == ["Name: Ann", "☒ Paid"]


def test_repeated_rows_count_towards_size_limit():
    row = make_row("Mill", "1802", attributes='table:number-rows-repeated="300000"')
    with pytest.raises(InputError, match=r"file\.odt .*500,000 table cells"):
        parse_body(f"<table:table>{row}</table:table>")


def test_encrypted_file_is_rejected():
    content = build_zip(
        {"content.xml": b"\x9c\x01", "META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"}
    )
    with pytest.raises(InputError, match=r"encrypted.*without a password"):
        parse_opendocument(content, PATH)


def test_opendocument_spreadsheet_is_rejected():
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        parse_body("", body_type="spreadsheet")
