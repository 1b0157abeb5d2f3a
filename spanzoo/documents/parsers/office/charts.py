"""Formats the values stored in a chart, before anydoc converts the chart to a table."""

from contextlib import suppress

from spanzoo.data.formats.workbooks import format_number
from spanzoo.documents.parsers.office.package import OfficePackage

_C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_MAX_FORMAT_LENGTH = 30


def format_chart_values(package: OfficePackage) -> None:
    """Applies each chart's number formats to its stored values, so that 0.45000000000000001 becomes "45%"."""
    for name, content in package.iterate_parts():
        if "/charts/" not in name or b"numCache" not in content:
            continue
        for cache in package.get_root(name).iter(f"{_C}numCache"):
            number_format = cache.findtext(f"{_C}formatCode", "")[:_MAX_FORMAT_LENGTH].split(";")[0]
            for value in cache.iterfind(f"{_C}pt/{_C}v"):
                with suppress(ValueError):  # An error value, such as #N/A, is left unchanged.
                    value.text = format_number(float(value.text or ""), number_format)
