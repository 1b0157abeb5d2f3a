"""Computes the item markers that a browser shows in an ordered list."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

_ROMAN_NUMERALS = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


@dataclass
class ListCounter:
    """The numbering state of an `<ol>` element. `style` is the value of the element's `type` attribute."""

    next_number: int
    step: int
    style: str

    @classmethod
    def from_element(cls, element: LexborNode) -> "ListCounter":
        attributes = element.attributes
        is_reversed = "reversed" in attributes
        first_number = sum(child.tag == "li" for child in element.iter()) if is_reversed else 1
        step = -1 if is_reversed else 1
        return cls(parse_integer(attributes.get("start"), first_number), step, attributes.get("type") or "1")

    def generate_marker(self, value: str | None) -> str:
        """Returns the marker of the next item, such as "3." or "c.". `value` is the item's `value` attribute."""
        number = parse_integer(value, self.next_number)
        self.next_number = number + self.step
        if self.style in ("a", "A") and 1 <= number <= 26:
            return f"{chr(ord(self.style) + number - 1)}."
        if self.style in ("i", "I") and 1 <= number < 400:
            numeral = _format_roman(number)
            return f"{numeral.upper() if self.style == 'I' else numeral}."
        return f"{number}."


def parse_integer(value: str | None, default: int) -> int:
    """Returns the attribute `value` as an integer, or `default` if it is missing or invalid."""
    try:
        return int(value or "")
    except ValueError:
        return default


def _format_roman(number: int) -> str:
    numeral = ""
    for symbol, value in _ROMAN_NUMERALS.items():
        count, number = divmod(number, value)
        numeral += symbol * count
    return numeral
