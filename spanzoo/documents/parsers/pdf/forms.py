"""Reads form field values and text box annotations, which PDFium excludes from a page's text."""

import ctypes
from collections.abc import Callable
from typing import Any

import pypdfium2.raw as pdfium

from spanzoo.documents.parsers.pdf.page import Span, rotate_point

_INVISIBLE_FLAGS = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


def read_annotations(page: Any, direction: int, size: float) -> tuple[list[Span], bool]:
    """Returns the spans of the form values and text boxes on `page`, and whether `page` has comments.

    Each span has the font size `size`, and uses the coordinates of the text direction `direction` (see `rotate_point`).
    """
    spans = []
    has_comments = False
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        try:
            subtype = pdfium.FPDFAnnot_GetSubtype(annotation)
            if subtype == pdfium.FPDF_ANNOT_LINK or pdfium.FPDFAnnot_GetFlags(annotation) & _INVISIBLE_FLAGS:
                continue
            if subtype == pdfium.FPDF_ANNOT_WIDGET:
                text = _read_field_value(page.formenv, annotation)
            else:
                text = _read_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if text and subtype in (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT):
                spans.append(_make_span(text, annotation, direction, size))
            elif text:
                has_comments = True
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)
    return spans, has_comments


def _read_field_value(form: Any, annotation: Any) -> str:
    # There is no form environment if the PDF has no AcroForm, or if its form uses XFA, which is not loaded.
    if not form:
        state = _read_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"AS")
        if state:
            return "☐" if state == "Off" else "☒"
        return _read_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"V")
    field_type = pdfium.FPDFAnnot_GetFormFieldType(form, annotation)
    if field_type in (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON):
        return "☒" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "☐"
    if field_type == pdfium.FPDF_FORMFIELD_TEXTFIELD:
        is_password = pdfium.FPDFAnnot_GetFormFieldFlags(form, annotation) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
        if is_password:
            return ""
    labels = [
        _read_string(pdfium.FPDFAnnot_GetOptionLabel, form, annotation, index)
        for index in range(pdfium.FPDFAnnot_GetOptionCount(form, annotation))
        if pdfium.FPDFAnnot_IsOptionSelected(form, annotation, index)
    ]
    return ", ".join(labels) or _read_string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _read_string(function: Callable[..., int], *arguments: Any) -> str:
    """Calls a PDFium `function` that writes UTF-16 into a buffer, and returns the text on one line."""
    byte_count = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(byte_count)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), byte_count)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _make_span(text: str, annotation: Any, direction: int, size: float) -> Span:
    box = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, box)
    x1, y1 = rotate_point(box.left, box.top, direction)
    x2, y2 = rotate_point(box.right, box.bottom, direction)
    first_line_height = min(abs(y1 - y2), 2.2 * size)
    baseline = min(y1, y2) + first_line_height / 2 + 0.35 * size
    left = min(x1, x2) + 1
    return Span(text, left, min(max(x1, x2), left + 0.5 * size * (len(text) + 1)), baseline, size)
