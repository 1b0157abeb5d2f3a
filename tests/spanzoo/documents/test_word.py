import io
from pathlib import Path

import docx
import pytest
from PIL import Image

from spanzoo.documents.document import BlockType
from spanzoo.documents.parsers.word import parse_word
from tests.spanzoo.documents.office_files import (
    build_word,
    build_zip,
    get_texts,
    parse_word_elements,
    read_parts,
    serialize_document,
)

PATH = Path("file.docx")
NUMBERED = '<w:pStyle w:val="ListNumber"/>'


def make_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def make_paragraph(content, properties=""):
    runs = content if content.startswith("<") else make_run(content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


def make_row(*texts, properties=""):
    cells = "".join(f"<w:tc>{make_paragraph(text)}</w:tc>" for text in texts)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{cells}</w:tr>"


def make_field(instruction, result="", form_data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form_data}</w:ffData></w:fldChar></w:r>'
        f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
        f'<w:r><w:fldChar w:fldCharType="separate"/></w:r>{make_run(result)}'
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def parse_body(body, **parts):
    return parse_word(build_word(body, **parts), PATH)


def test_title_headings_and_paragraphs_are_extracted():
    source = docx.Document()
    source.core_properties.title = "Template 7"
    source.add_heading("Village guide", 0)
    source.add_heading("The mill", 2)
    source.add_paragraph("It was built in 1802.")
    document = parse_word(serialize_document(source), PATH)
    assert document.title == "Village guide"
    assert [(block.type, block.level, block.text) for block in document.blocks] == [
        (BlockType.HEADING, 1, "Village guide"),
        (BlockType.HEADING, 2, "The mill"),
        (BlockType.PARAGRAPH, 0, "It was built in 1802."),
    ]
    assert document.omissions == []


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("<w:r><w:t>555</w:t><w:noBreakHyphen/><w:t>0100</w:t></w:r>", ["555-0100"]),
        ("<w:r><w:t>mu</w:t><w:softHyphen/><w:t>seum</w:t></w:r>", ["museum"]),
        ("<w:r><w:t>Ann</w:t><w:tab/><w:t>Bo</w:t></w:r>", ["Ann Bo"]),
        ('<w:r><w:t>Ann</w:t><w:br w:type="page"/><w:t>Bo</w:t></w:r>', ["Ann", "Bo"]),
        ("<w:r><w:t>Ann paid</w:t><w:br/><w:t>the fee.</w:t></w:r>", ["Ann paid the fee."]),
        ('<w:r><w:t>5</w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>m</w:t></w:r>', ["5μm"]),
        (make_run("2") + make_run("31", '<w:vertAlign w:val="superscript"/>'), ["2³¹"]),
        (make_run("2") + make_run("n", '<w:vertAlign w:val="superscript"/>'), ["2^n"]),
        (make_run("1") + make_run("st", '<w:vertAlign w:val="superscript"/>'), ["1st"]),
        (make_run("To ") + make_field("MERGEFIELD name", "Ann"), ["To Ann"]),
        (make_field("FORMCHECKBOX", form_data="<w:checkBox><w:checked/></w:checkBox>") + make_run(" Yes"), ["☒ Yes"]),
        (make_field("FORMCHECKBOX", form_data='<w:checkBox><w:default w:val="0"/></w:checkBox>'), ["☐"]),
        (
            make_field(
                "FORMDROPDOWN",
                form_data='<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>',
            ),
            ["B"],
        ),
        ("<m:oMath><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath>",
         ["x^{2}"]),
    ],
)  # fmt: skip
def test_inline_content_is_converted_to_text(runs, expected):
    assert get_texts(parse_body(make_paragraph(runs))) == expected


@pytest.mark.parametrize(("tag", "reason"), [("vanish", "hidden"), ("strike", "struck-out"), ("dstrike", "struck-out")])
def test_hidden_and_struck_out_text_is_omitted(tag, reason):
    styles = (
        f'<w:style w:type="character" w:styleId="Base"><w:rPr><w:{tag}/></w:rPr></w:style>'
        '<w:style w:type="character" w:styleId="Derived"><w:basedOn w:val="Base"/></w:style>'
        f'<w:style w:type="paragraph" w:styleId="Draft"><w:rPr><w:{tag}/></w:rPr></w:style>'
    )
    body = make_paragraph(
        make_run("Kept") + make_run("A", f"<w:{tag}/>") + make_run("B", '<w:rStyle w:val="Derived"/>')
    )
    body += make_paragraph(make_run("C") + make_run("Also kept", f'<w:{tag} w:val="0"/>'), '<w:pStyle w:val="Draft"/>')
    document = parse_body(body, styles=styles)
    assert get_texts(document) == ["Kept", "Also kept"]
    assert document.omissions == [f"3 character(s) of {reason} text omitted"]


def test_tracked_changes_are_accepted():
    deleted_run = "<w:del><w:r><w:delText>$5</w:delText></w:r></w:del>"
    deleted_mark = "<w:rPr><w:del/></w:rPr>"
    body = [
        make_paragraph(make_run("Pay ") + deleted_run + f"<w:ins>{make_run('$6')}</w:ins>", NUMBERED),
        make_paragraph(deleted_run, NUMBERED + deleted_mark),
        make_paragraph("Sign ", NUMBERED + deleted_mark),
        make_paragraph(
            f"<w:moveFrom>{make_run('there')}</w:moveFrom><w:moveTo>{make_run('here')}</w:moveTo>", NUMBERED
        ),
        f"<w:tbl>{make_row('Old', '1', properties='<w:del/>')}{make_row('New', '2')}</w:tbl>",
    ]
    assert get_texts(parse_body("".join(body))) == ["1. Pay $6", "2. Sign here", "New: 2"]


def test_hidden_paragraph_does_not_consume_a_list_number():
    hidden = make_paragraph(make_run("Draft", "<w:vanish/>"), f"{NUMBERED}<w:rPr><w:vanish/></w:rPr>")
    body = make_paragraph("Pay", NUMBERED) + hidden + make_paragraph("Sign", NUMBERED)
    assert get_texts(parse_body(body)) == ["1. Pay", "2. Sign"]


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [("decimal", "29. Pay"), ("lowerLetter", "cc. Pay"), ("upperRoman", "XXIX. Pay"), ("bullet", "Pay")],
)
def test_list_number_format_is_applied(number_format, expected):
    source = docx.Document()
    source.part.numbering_part.element[:] = parse_word_elements(
        '<w:abstractNum w:abstractNumId="1"><w:lvl w:ilvl="0"><w:start w:val="29"/>'
        f'<w:numFmt w:val="{number_format}"/><w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>'
    )
    source.element.body[:0] = parse_word_elements(make_paragraph("Pay", '<w:numPr><w:numId w:val="1"/></w:numPr>'))
    assert get_texts(parse_word(serialize_document(source), PATH)) == [expected]


def test_merged_cells_keep_their_column_names():
    source = docx.Document()
    table = source.add_table(3, 3)
    for row, texts in zip(
        table.rows, [["Site", "Van", "Rate"], ["Tarn", "Luton", "$92"], ["", "Courier", "$48"]], strict=True
    ):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert get_texts(parse_word(serialize_document(source), PATH)) == [
        "Site: Tarn; Van: Luton; Rate: $92",
        "Site: Tarn; Van: Courier; Rate: $48",
    ]


def test_form_table_has_no_header_and_keeps_rows_in_content_controls():
    repeated_row = f"<w:sdt><w:sdtContent>{make_row('Site', 'Tarn')}</w:sdtContent></w:sdt>"
    document = parse_body(f"<w:tbl>{make_row('Owner', 'Ann')}{repeated_row}</w:tbl>")
    assert get_texts(document) == ["Owner: Ann", "Site: Tarn"]


def test_prompt_of_empty_form_field_is_omitted():
    prompt = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{make_run('Click')}</w:sdtContent></w:sdt>"
    document = parse_body(make_paragraph(make_run("Name:") + prompt))
    assert get_texts(document) == ["Name:"]
    assert document.omissions == ["1 prompt(s) of empty form fields omitted"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Meal:", "☐ Beef", "☐ Fish", "☒ Soup"], ["Meal:", "☒ Soup. Not selected: Beef; Fish"]),
        (["Meal: ☐ Beef ☒ Soup"], ["Meal: ☒ Soup. Not selected: Beef"]),
        (["Yes ☐ No ☒"], ["Yes ☐ No ☒"]),
        (["☐ Beef", "☐ Fish"], ["☐ Beef", "☐ Fish"]),
    ],
)
def test_selected_options_come_first(lines, expected):
    assert get_texts(parse_body("".join(map(make_paragraph, lines)))) == expected


def test_text_box_is_read_once():
    box = f"<w:txbxContent>{make_paragraph('In the box.')}</w:txbxContent>"
    alternatives = (
        '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        f'<mc:Choice Requires="w"><w:drawing>{box}</w:drawing></mc:Choice>'
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent>"
    )
    document = parse_body(make_paragraph(make_run("Outside.") + f"<w:r>{alternatives}</w:r>"))
    assert get_texts(document) == ["Outside.", "In the box."]


@pytest.mark.parametrize("note_type", ["footnote", "endnote"])
def test_footnote_or_endnote_follows_its_paragraph(note_type):
    reference = f'<w:r><w:{note_type}Reference w:id="2"/></w:r>'
    parts = read_parts(build_word(make_paragraph(make_run("It costs $40.") + reference) + make_paragraph("Next.")))
    note = make_paragraph(make_run("Before tax.") + make_run(" Or $30.", "<w:vanish/>"))
    parts[f"word/{note_type}s.xml"] = (
        f'<w:{note_type}s xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
        f'<w:{note_type} w:id="2">{note}</w:{note_type}></w:{note_type}s>'
    )
    relationship_type = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{note_type}s"
    relationship = f'<Relationship Id="notes" Type="{relationship_type}" Target="{note_type}s.xml"/></Relationships>'
    name = "word/_rels/document.xml.rels"
    parts[name] = parts[name].replace(b"</Relationships>", relationship.encode())
    assert get_texts(parse_word(build_zip(parts), PATH)) == ["It costs $40.", "Before tax.", "Next."]


def test_header_appears_once_without_page_numbers():
    page_label = make_run("Page ") + make_field("PAGE", "2") + make_run(" of ") + make_field("NUMPAGES", "9")
    header = make_paragraph(make_run("Owner: Ann | ") + page_label) + make_paragraph(page_label)
    source = docx.Document(io.BytesIO(build_word(make_paragraph("Body."), header=header)))
    section = source.add_section()
    section.footer.paragraphs[0].text = "Version 4"
    section.first_page_footer.paragraphs[0].text = "Never displayed"
    section.header.is_linked_to_previous = False
    section.header.part.element[:] = parse_word_elements(header)
    assert get_texts(parse_word(serialize_document(source), PATH)) == ["Owner: Ann", "Version 4", "Body."]


def test_table_of_contents_images_and_comments_are_reported():
    styles = '<w:style w:type="paragraph" w:styleId="Verzeichnis1"><w:name w:val="toc 1"/></w:style>'
    body = make_paragraph("The mill 2", '<w:pStyle w:val="Verzeichnis1"/>')
    body += make_paragraph(make_run("Body.") + '<w:r><w:commentReference w:id="1"/></w:r>')
    source = docx.Document(io.BytesIO(build_word(body, styles)))
    image = io.BytesIO()
    Image.new("1", (1, 1)).save(image, "png")
    source.add_picture(image)
    document = parse_word(serialize_document(source), PATH)
    assert get_texts(document) == ["Body."]
    assert sorted(document.omissions) == [
        "1 comment(s) omitted",
        "1 image(s) omitted",
        "1 line(s) of a table of contents or an index omitted",
    ]


def test_strict_ooxml_namespaces_are_supported():
    parts = read_parts(build_word(make_paragraph(make_run("Kept") + make_run("Hidden", "<w:vanish/>"))))
    parts["word/document.xml"] = parts["word/document.xml"].replace(
        b"schemas.openxmlformats.org/wordprocessingml/2006/main", b"purl.oclc.org/ooxml/wordprocessingml/main"
    )
    assert get_texts(parse_word(build_zip(parts), PATH)) == ["Kept"]
