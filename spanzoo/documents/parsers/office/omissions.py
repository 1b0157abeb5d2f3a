"""Counts the content that is omitted from an office file."""

from collections import Counter


class Omissions:
    """Counts omitted content by type, and describes it for `Document.omissions`."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, content_type: str, count: int = 1) -> None:
        """Records `count` omitted items. `content_type` is the noun for the description, such as "image(s)"."""
        self._counts[content_type] += count

    def add_text(self, reason: str, text: str) -> None:
        """Records that `text` was omitted for a `reason` such as "hidden". Only the length of `text` is stored."""
        self.add(f"character(s) of {reason} text", len(text.strip()))

    def format_descriptions(self) -> list[str]:
        return [f"{count:,} {content_type} omitted" for content_type, count in self._counts.items() if count]
