"""Builds the HTML tree, and guards against markup that takes the HTML5 algorithm quadratic time to parse."""

import re
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from spanzoo.data.errors import InputError

MAX_HTML_BYTES = 64 * 2**20
MAX_NESTING_DEPTH = 20_000

_MIN_GUARDED_TAG_COUNT = 1000
_MAX_UNCLOSED_FORMATTING_TAGS = 50
_VOID_TAGS = rb"area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr"
_SELF_CLOSING_TAG = re.compile(rb"<(?!(?:%s)\b)([A-Za-z][\w:-]*+)([^<>]*+)(?<=/)>" % _VOID_TAGS)
_FORMATTING_TAGS = rb"b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
_FORMATTING_START_TAG = re.compile(rb"<(%s)(?:\s[^<>]*+)?>" % _FORMATTING_TAGS, re.IGNORECASE)
_FORMATTING_END_TAG = re.compile(rb"</(?:%s)>" % _FORMATTING_TAGS, re.IGNORECASE)
_SELF_ENDING_TAGS = rb"a|caption|colgroup|dd|dt|h[1-6]|li|optgroup|option|p|param|rp|rt|tbody|td|tfoot|th|thead|tr"
_CONTAINER_TAG = re.compile(
    rb"<(/?)(?!(?:%s|%s|%s)[\s>])[a-z][\w:-]*+(?:\s[^<>]*+)?(?<!/)>"
    % (_VOID_TAGS, _FORMATTING_TAGS, _SELF_ENDING_TAGS),
    re.IGNORECASE,
)
_HIDING_ATTRIBUTE = re.compile(rb"\shidden\b|display\s*:\s*none", re.IGNORECASE)
_XML_ENCODING = re.compile(rb"""<\?xml [^>]{0,40}encoding=["']([\w-]{1,30})["']""")


def build_tree(markup: bytes | str, path: Path, is_xhtml: bool) -> LexborHTMLParser:
    """Parses `markup` as a browser with scripting enabled does, but without running or fetching anything."""
    content = markup.encode(errors="replace") if isinstance(markup, str) else markup
    if len(content) > MAX_HTML_BYTES:
        raise InputError(f"{path} has more than {MAX_HTML_BYTES // 2**20} MiB of HTML, which is the limit. Split it.")
    if is_xhtml or content.startswith(b"<?xml"):
        content = _SELF_CLOSING_TAG.sub(rb"<\1\2></\1>", content)
    if declaration := _XML_ENCODING.match(content):
        content = b'<meta charset="%s">%s' % (declaration[1], content)
    tag_count = content.count(b"<")
    if tag_count > MAX_NESTING_DEPTH:
        _check_nesting_depth(content, path)
    if tag_count > _MIN_GUARDED_TAG_COUNT:
        content = _simplify_unclosed_formatting(content)
    return LexborHTMLParser(content, encoding=isinstance(markup, bytes), scripting=True)


def _check_nesting_depth(content: bytes, path: Path) -> None:
    depth = 0
    for end_marker in _CONTAINER_TAG.findall(content):
        depth = max(depth - 1, 0) if end_marker else depth + 1
        if depth > MAX_NESTING_DEPTH:
            raise InputError(
                f"{path} nests elements more than {MAX_NESTING_DEPTH:,} deep, which is the limit. Close its tags."
            )


def _simplify_unclosed_formatting(content: bytes) -> bytes:
    """Removes the attributes of the formatting tags in `content`, such as `<font>`.

    Returns `content` unchanged if at most `_MAX_UNCLOSED_FORMATTING_TAGS` formatting tags are unclosed.

    HTML5 reopens every unclosed formatting element in each later paragraph, but keeps at most three identical elements.
    Removing the attributes makes the elements identical, which bounds the number of reopened elements.
    """
    unclosed_count = len(_FORMATTING_START_TAG.findall(content)) - len(_FORMATTING_END_TAG.findall(content))
    if unclosed_count <= _MAX_UNCLOSED_FORMATTING_TAGS:
        return content
    return _FORMATTING_START_TAG.sub(_simplify_tag, content)


def _simplify_tag(tag: re.Match[bytes]) -> bytes:
    return (b"<%s hidden>" if _HIDING_ATTRIBUTE.search(tag[0]) else b"<%s>") % tag[1]
