"""Resolves the Word styles and run properties that determine whether and how text is extracted."""

from spanzoo.documents.parsers.office.package import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_RUN_PROPERTY_TAGS = (f"{W}vanish", f"{W}strike", f"{W}dstrike", f"{W}vertAlign")
_FALSE_VALUES = ("0", "false", "off")
_MAX_INHERITANCE_DEPTH = 64


def get_property_value(parent: Element, path: str) -> str | None:
    """Returns the `w:val` attribute of the first element at `path` under `parent`, or None if there is none."""
    element = parent.find(path)
    return None if element is None else str(element.get(f"{W}val", ""))


def is_enabled(value: str | None) -> bool:
    """Returns whether an on/off property is on. `value` is the result of `get_property_value`.

    None means that the property element is missing, so the property is off. An empty string means that the element has
    no `w:val` attribute, so the property is on.
    """
    return value is not None and value not in _FALSE_VALUES


class WordStyles:
    """The styles of a document.

    Args:
        root: The root element of the styles part, or None if the document has none.
    """

    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall(f"{W}style")
        self._style_by_id = {style.get(f"{W}styleId"): style for style in styles}
        self._properties_by_id: dict[str | None, dict[str, str]] = {None: {}}

    def get_name(self, style_id: str | None) -> str:
        """Returns the style's name in lowercase. Word localizes the ids of built-in styles, but not their names."""
        style = self._style_by_id.get(style_id)
        return "" if style is None else (get_property_value(style, f"{W}name") or "").lower()

    def resolve_run_properties(self, properties: Element | None, paragraph_style_id: str | None) -> dict[str, str]:
        """Returns the values of "vanish", "strike", "dstrike" and "vertAlign" that apply to a run.

        Args:
            properties: The run's `w:rPr` element, if it has one.
            paragraph_style_id: The style id of the run's paragraph.
        """
        paragraph_values = self._resolve_style(paragraph_style_id)
        if properties is None:
            return paragraph_values
        character_values = self._resolve_style(get_property_value(properties, f"{W}rStyle"))
        return paragraph_values | character_values | _read_run_properties(properties)

    def _resolve_style(self, style_id: str | None) -> dict[str, str]:
        """Returns the run properties of a style, including the inherited properties."""
        if style_id not in self._properties_by_id:
            values: dict[str, str] = {}
            ancestor_id = style_id
            for _ in range(_MAX_INHERITANCE_DEPTH):
                if ancestor_id is None or ancestor_id not in self._style_by_id:
                    break
                style = self._style_by_id[ancestor_id]
                if (properties := style.find(f"{W}rPr")) is not None:
                    values = _read_run_properties(properties) | values
                ancestor_id = get_property_value(style, f"{W}basedOn")
            self._properties_by_id[style_id] = values
        return self._properties_by_id[style_id]


def _read_run_properties(properties: Element) -> dict[str, str]:
    return {
        child.tag.removeprefix(W): child.get(f"{W}val", "") for child in properties.iterchildren(_RUN_PROPERTY_TAGS)
    }
