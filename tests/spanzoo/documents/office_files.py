"""Builds small office files for the tests of the office parsers."""

import io
import zipfile

import docx
import openpyxl
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

ODF_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "text": "text",
        "style": "style",
        "table": "table",
        "draw": "drawing",
        "form": "form",
    }.items()
)


def get_texts(document):
    return [block.text for block in document.blocks]


def serialize_document(document):
    """Returns the bytes of a python-docx, python-pptx or openpyxl document."""
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def read_parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_zip(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def parse_word_elements(markup):
    return list(parse_xml(f"<w:body {nsdecls('w', 'm')}>{markup}</w:body>"))


def build_word(body, styles="", header=""):
    """Returns a Word document with the XML fragments `body`, `styles` and `header`."""
    document = docx.Document()
    document.element.body[:0] = parse_word_elements(body)
    document.styles.element.extend(parse_word_elements(styles))
    if header:
        document.sections[0].header.is_linked_to_previous = False
        document.sections[0].header.part.element[:] = parse_word_elements(header)
    return serialize_document(document)


def build_opendocument(body, styles="", header="", body_type="text"):
    """Returns an OpenDocument file with the XML fragments `body`, `styles` and `header`."""
    content = f"<office:body><office:{body_type}>{body}</office:{body_type}></office:body>"
    master_page = f"<style:master-page><style:header>{header}</style:header></style:master-page>"
    styles = f"<office:styles>{styles}</office:styles><office:master-styles>{master_page}</office:master-styles>"
    return build_zip(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{body_type}",
            "content.xml": f"<office:document-content {ODF_NAMESPACES}>{content}</office:document-content>",
            "styles.xml": f"<office:document-styles {ODF_NAMESPACES}>{styles}</office:document-styles>",
        }
    )


def create_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook
