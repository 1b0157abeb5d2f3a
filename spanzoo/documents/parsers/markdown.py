"""Parses Markdown and MDX by rendering the text to HTML and passing the result to the HTML parser."""

import functools
import html
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from spanzoo.data.errors import InputError
from spanzoo.documents.document import Document
from spanzoo.documents.parsers.front_matter import split_front_matter
from spanzoo.documents.parsers.html import convert_html
from spanzoo.documents.parsers.text import decode_text

MAX_MARKDOWN_CHARACTERS = 50_000_000
# The maximum nesting depth of tokens. Each list level counts twice: once for the list and once for its item.
MAX_NESTING_DEPTH = 100

# Matches the tags that are treated as inline HTML. Any other tag is literal text, as in "pass <name>" or "paste the
# <script> tag".
_INLINE_TAG = re.compile(
    r"<!--|</?(a|abbr|b|big|br|cite|code|del|details|div|em|font|i|img|ins|kbd|li|mark|ol|p|picture|s|samp|small|source"
    r"|span|strike|strong|sub|summary|sup|tt|u|ul|var|wbr)[\s/>]",
    re.IGNORECASE,
)
# Matches the start of a comment or of an element such as `<script>`. An HTML parser treats all text up to the matching
# end marker as the content of that comment or element.
_RAW_TEXT_START = re.compile(
    r"<!--|<(script|style|textarea|title|iframe|noscript|noembed|noframes|xmp|plaintext|template|select|svg)\b",
    re.IGNORECASE,
)
_CUSTOM_HEADING_ID = re.compile(r" \{:? ?#([\w.:-]+) ?\}$")
_ALERT_MARKER = re.compile(r"\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]")
_CODE = r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)(?s:.*?)(?:^[ \t]*+(?P=fence)|\Z)|`[^`\n]++`"
_CONTAINER_FENCE = re.compile(rf"{_CODE}|^[ \t]*+:::++[ \t]*+(?P<label>[^\n]*+)", re.MULTILINE)
_MDX_SYNTAX = re.compile(
    rf"""{_CODE}
    | (?P<removed>^(?:import|export)\ [^\n]*+(?:\n[^\n]++)*+ | \{{/\*(?:[^*{{]|\*(?!/))*+\*/\}})
    | </?(?P<component>[A-Z][\w.]*+(?:[^<>{{}}]|\{{(?:[^{{}}]|\{{[^{{}}]*+\}})*+\}})*+)>""",
    re.MULTILINE | re.VERBOSE,
)
_COMPONENT_LABEL = re.compile(r"""\b(?:label|title)=["']([^"']+)["']""")


def parse_markdown(content: bytes, path: Path) -> Document:
    return _parse_page(decode_text(content, path), path, is_mdx=False)


def parse_mdx(content: bytes, path: Path) -> Document:
    """Parses Markdown with JSX. The text inside components is read, and nothing is evaluated."""
    return _parse_page(decode_text(content, path), path, is_mdx=True)


def convert_markdown(text: str, path: Path, is_mdx: bool = False) -> Document:
    """Converts Markdown without front matter. `path` is for error messages."""
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        raise InputError(f"{path} has more than {MAX_MARKDOWN_CHARACTERS:,} characters, which is the limit. Split it.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if is_mdx:
        text = _MDX_SYNTAX.sub(_replace_mdx_syntax, text)
    if ":::" in text:
        text = _CONTAINER_FENCE.sub(_replace_container_fence, text)
    parser = _create_parser(is_mdx)
    environment: dict[str, Any] = {}
    tokens = parser.parse(text, environment)
    if any(token.nesting == 1 and token.level >= MAX_NESTING_DEPTH - 1 for token in tokens):
        raise InputError(f"{path} nests lists or quotes past the limit of {MAX_NESTING_DEPTH // 2 - 1} list levels.")
    _add_heading_anchors(tokens)
    _replace_alert_markers(tokens)
    return convert_html(parser.renderer.render(tokens, parser.options, environment), path, is_fragment=True)


def _parse_page(text: str, path: Path, is_mdx: bool) -> Document:
    front_matter, body = split_front_matter(text)
    document = convert_markdown(body, path, is_mdx)
    document.blocks[:0] = front_matter.blocks
    document.title = front_matter.title or document.title
    return document


@functools.cache
def _create_parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING_DEPTH}).enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    parser.block.ruler.at("html_block", _parse_html_block, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.add_render_rule("html_inline", _render_inline_html)
    parser.add_render_rule("html_block", _render_html_block)
    parser.add_render_rule("footnote_reference_open", lambda *_: "<div>")
    parser.add_render_rule("footnote_reference_close", lambda *_: "</div>")
    # Indented code blocks are disabled for MDX, because MDX files indent the content of components.
    return parser.disable("code") if is_mdx else parser


def _get_end_marker(start: re.Match[str]) -> str:
    return f"</{start[1].lower()}" if start[1] else "-->"


def _parse_html_block(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Applies CommonMark's HTML block rule, unless the line opens an unclosed element that would hide later text."""
    offset = state.bMarks[start_line] + state.tShift[start_line]
    if start := _RAW_TEXT_START.match(state.src, offset):
        last_offsets = state.env.setdefault("last_end_marker_offsets", {})
        end_marker = _get_end_marker(start)
        if end_marker not in last_offsets:
            last_offsets[end_marker] = state.src.lower().rfind(end_marker)
        if last_offsets[end_marker] < offset:
            return False
    return html_block(state, start_line, end_line, silent)


def _render_html_block(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    markup = tokens[index].content
    is_closed = functools.cache(markup.lower().__contains__)
    return _RAW_TEXT_START.sub(lambda tag: tag[0] if is_closed(_get_end_marker(tag)) else html.escape(tag[0]), markup)


def _render_inline_html(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    markup = tokens[index].content
    return markup if _INLINE_TAG.match(markup) else html.escape(markup)


def _add_heading_anchors(tokens: list[Token]) -> None:
    """Sets the `id` attribute of each heading token.

    The id is the heading's explicit `{#id}`, if any. Otherwise the id is derived from the heading's text, as GitHub and
    most site generators do.
    """
    slug_counts: Counter[str] = Counter()
    for token, inline in itertools.pairwise(tokens):
        if token.type != "heading_open" or not inline.children:
            continue
        last_child = inline.children[-1]
        if last_child.type == "text" and (custom_id := _CUSTOM_HEADING_ID.search(last_child.content)):
            last_child.content = last_child.content[: custom_id.start()]
            token.attrSet("id", custom_id[1])
            continue
        text = "".join(child.content for child in inline.children if child.type in ("text", "code_inline"))
        slug = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
        token.attrSet("id", f"{slug}-{slug_counts[slug]}" if slug_counts[slug] else slug)
        slug_counts[slug] += 1


def _replace_alert_markers(tokens: list[Token]) -> None:
    """Turns GitHub's "[!NOTE]" into "Note:"."""
    for token in tokens:
        if token.children and (marker := _ALERT_MARKER.fullmatch(token.children[0].content)):
            token.children[0].content = f"{marker[1].capitalize()}:"


def _replace_container_fence(match: re.Match[str]) -> str:
    """Turns a line such as ":::tip" into a label, and its closing ":::" into a blank line."""
    if match["label"] is None:
        return match[0]
    label = " ".join(re.sub(r"[\[\]{}]", " ", match["label"]).split())
    return f"\n{label[0].upper()}{label[1:]}:\n" if label else ""


def _replace_mdx_syntax(match: re.Match[str]) -> str:
    if match["component"]:
        label = _COMPONENT_LABEL.search(match["component"])
        return f"\n\n{label[1]}:\n\n" if label else ""
    return "" if match["removed"] else match[0]
