"""Formats the value of an Excel cell as Excel displays it."""

import datetime
import re
from typing import Any

from spanzoo.data.formats.workbooks import format_cell, format_number

_MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAY_NAMES = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MAX_FORMAT_LENGTH = 255  # Excel's own limit.
# Maps Excel's default date formats to ISO formats. Excel displays a default format in the viewer's regional order,
# whereas ISO order is unambiguous.
_ISO_FORMAT_BY_REGIONAL_FORMAT = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}

_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])*')
_LITERAL = r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^-\]]*)[^\]]*\]'
_IGNORED = r"(?P<ignored>\[[^\]]*\]|[_*].)"  # Matches a number format's colors, conditions and padding.
_NUMBER_TOKEN = re.compile(
    rf"{_LITERAL}|{_IGNORED}|(?P<code>General|[#0?][#0?,]*(?:\.[#0?]*)?,*(?:E[+-]0+|%)?)", re.IGNORECASE
)
_DATE_TOKEN = re.compile(
    rf"{_LITERAL}|(?P<code>\[(?:h+|m+|s+)\]|AM/PM|y+|m+|d+|h+|s+(?:\.0+)?)|{_IGNORED}", re.IGNORECASE
)


def format_displayed_cell(cell: Any) -> str:
    """Returns the value of a non-empty openpyxl cell with its number format applied, including units and dates."""
    value = cell.value
    number_format = cell.number_format[:_MAX_FORMAT_LENGTH]
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _format_number(value, number_format)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        number_format = _ISO_FORMAT_BY_REGIONAL_FORMAT.get(number_format, number_format)
        return _format_date(value, _split_sections(number_format)[0]) or format_cell(cell)
    return format_cell(cell)


def _split_sections(number_format: str) -> list[str]:
    """Splits `number_format` into its sections: positive numbers, then optionally negative numbers and zero."""
    sections = []
    position = 0
    while position <= len(number_format) and (match := _SECTION.match(number_format, position)):
        sections.append(match[0])
        position = match.end() + 1
    return sections


def _get_literal(token: re.Match[str]) -> str:
    return token["quoted"] or token["escaped"] or token["currency"] or ""


def _format_number(value: float, number_format: str) -> str:
    sections = _split_sections(number_format)
    section = sections[0]
    sign = "-" if value < 0 else ""
    has_conditions = re.search(r"\[[<>=]", number_format)
    if value < 0 and len(sections) > 1 and not has_conditions:
        section = sections[1]
        if re.search(r"[-−(]", re.sub(_IGNORED, "", section)):  # The section has its own minus sign or parentheses.
            sign = ""
    elif value == 0 and len(sections) > 2 and not has_conditions:
        section = sections[2]

    codes = [token["code"] for token in _NUMBER_TOKEN.finditer(section) if token["code"]]
    # Conditional formats, formats with several digit groups (fractions, telephone numbers) and the text format "@" are
    # not supported, so `value` is returned unformatted.
    if has_conditions or len(codes) > 1 or section == "@":
        return f"{value:.15g}"
    text = _NUMBER_TOKEN.sub(
        lambda token: _format_digits(abs(value), token["code"], section) if token["code"] else _get_literal(token),
        section,
    ).strip()
    return f"{sign}{text}" if text else ""


def _format_digits(value: float, code: str, section: str) -> str:
    """Formats the non-negative `value` with `code`, which is the group of digit placeholders in `section`."""
    if code.lower() == "general":
        return f"{value:.15g}"
    # The placeholder "?" only reserves space. Accounting formats combine "?" with a literal dash to display zero.
    if not code.strip("?"):
        return f"{value:.0f}" if value else ""
    if "e" in code.lower():
        decimal_count = len(code.lower().partition("e")[0].partition(".")[2])
        return f"{value:.{decimal_count}E}"
    if not code.endswith("%") and "%" in _NUMBER_TOKEN.sub("", section):
        value *= 100
    scale_count = len(code) - len(code.rstrip(","))  # Each trailing comma divides by 1,000.
    # The factor `1 + 2**-51` makes halves round away from zero, as in Excel. Without the factor, Python would round 2.5
    # and 1.005 down.
    return format_number(value / 1000**scale_count * (1 + 2**-51), code.rstrip(",").replace("?", "#"))


def _format_date(value: datetime.date | datetime.time | datetime.timedelta, section: str) -> str:
    """Returns `value` in the date or time format `section`, or an empty string if the format doesn't apply."""
    codes = [token["code"].lower() for token in _DATE_TOKEN.finditer(section) if token["code"]]
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, datetime.datetime | datetime.time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    else:
        seconds = 0

    texts = []
    for index, code in enumerate(codes):
        follows_hours = index > 0 and "h" in codes[index - 1]
        precedes_seconds = index + 1 < len(codes) and codes[index + 1].startswith("s")
        is_month = code[0] == "m" and (len(code) > 2 or not (follows_hours or precedes_seconds))
        if not is_month and code[0] not in "yd":
            texts.append(_format_time_field(seconds, code, uses_12_hours="am/pm" in codes))
        elif isinstance(value, datetime.date):
            texts.append(_format_date_field(value, code))
        else:
            return ""
    remaining_texts = iter(texts)
    return _DATE_TOKEN.sub(lambda token: next(remaining_texts) if token["code"] else _get_literal(token), section)


def _format_date_field(date: datetime.date, code: str) -> str:
    if code[0] == "y":
        return str(date.year) if len(code) > 2 else f"{date.year % 100:02}"
    if len(code) <= 2:
        return str(date.month if code[0] == "m" else date.day).zfill(len(code))
    name = _MONTH_NAMES[date.month - 1] if code[0] == "m" else _DAY_NAMES[date.weekday()]
    return name[:3] if len(code) == 3 else name


def _format_time_field(seconds: float, code: str, uses_12_hours: bool) -> str:
    """Formats one field of a time of day or a duration, which is given in `seconds`.

    `code` is the field's format code, such as "hh" or "am/pm". A code in brackets gives the total elapsed time. For
    example, "[h]" is not reduced modulo 24. `uses_12_hours` selects the 12-hour clock.
    """
    if code == "am/pm":
        return "AM" if seconds % 86400 < 43200 else "PM"
    letters, _, decimals = code.strip("[]").partition(".")
    if decimals:
        return f"{seconds % 60:0{len(letters) + 1 + len(decimals)}.{len(decimals)}f}"
    number = round(seconds) // {"h": 3600, "m": 60, "s": 1}[letters[0]]
    if code[0] == "h":
        number = (number - 1) % 12 + 1 if uses_12_hours else number % 24
    elif code[0] != "[":
        number %= 60
    return str(number).zfill(len(letters))
