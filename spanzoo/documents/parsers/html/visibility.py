"""Classifies each element as content, navigation or hidden, based on its markup."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NAVIGATION_SELECTOR = """
    nav, [role=navigation], [role=search], [role=menu], [role=menubar], [role=doc-toc], [role=doc-index],
    .navheader, .navfooter, .indextable, .toctree-wrapper, table.menu, .nav-panel, table.index-cp, ul.index-cp,
    .printindex, .toplang, .bottomlang
"""
_DECORATION_SELECTOR = """
    dialog:not([open]), [role=dialog], .headerlink, .permalink, .viewcode-link, .footnote-reference, .footnote-backref,
    .viewcode-back, .linenos, .lineno, .mw-editsection, .tagline, .skip-link
"""
_HEADER_AND_FOOTER_SELECTOR = "header, footer, [role=banner], [role=contentinfo], div#footer, div.footer"
_HIDDEN_SELECTOR = '[hidden], [aria-hidden=true], [style*="none" i], [style*="hidden" i], del, s, strike'
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PANEL_CLASS = re.compile(r"(?<![a-z])(tab|tabs|tabbed|tabpanel|pane|panel|accordion|collapse|collapsible|answer)\b")
# Hidden text is reported as an omission only if it has more words than this value. Shorter hidden text is usually the
# label of an icon or a control.
_MIN_REPORTED_WORD_COUNT = 5


@dataclass
class Visibility:
    """The classification of a page's elements. Elements are identified by `LexborNode.mem_id`.

    Attributes:
        root: The element that has the main content.
        navigation: The elements that are marked as navigation.
        skipped: The other elements that are not extracted.
        panel_labels: The label of each tab panel.
        omissions: Descriptions of the skipped content.
    """

    root: LexborNode
    navigation: set[int] = field(default_factory=set)
    skipped: set[int] = field(default_factory=set)
    panel_labels: dict[int, str] = field(default_factory=dict)
    omissions: list[str] = field(default_factory=list)


def classify_elements(tree: LexborHTMLParser, is_fragment: bool) -> Visibility:
    """Finds the main content of `tree`, and the elements to skip within the main content."""
    assert tree.body is not None
    main_elements = _deduplicate_nodes(tree.body.css("main:not([hidden]), [role=main]"))
    has_main = len(main_elements) == 1 and not is_fragment
    root = main_elements[0] if has_main else tree.body
    visibility = Visibility(root)
    visibility.navigation.update(node.mem_id for node in root.css(_NAVIGATION_SELECTOR))
    visibility.skipped.update(node.mem_id for node in root.css(_DECORATION_SELECTOR))
    if not has_main and not is_fragment:
        visibility.skipped.update(node.mem_id for node in _find_site_headers_and_footers(root))
    _label_tab_panels(visibility)
    _skip_hidden_elements(visibility)

    if frame_count := len(root.css("iframe, object, embed")):
        visibility.omissions.append(f"{frame_count} embedded frame(s) or object(s) were not read")
    if root.css_first("svg") and root.css_first("text"):
        visibility.omissions.append("the labels of its SVG diagrams were omitted")
    return visibility


def _deduplicate_nodes(nodes: Iterable[LexborNode]) -> list[LexborNode]:
    return list({node.mem_id: node for node in nodes}.values())


def _find_site_headers_and_footers(body: LexborNode) -> list[LexborNode]:
    """Returns the site-wide headers and footers, excluding any that belong to an article or contain the page title."""
    candidates = body.css(_HEADER_AND_FOOTER_SELECTOR)
    if not candidates:
        return []
    content_ancestors: set[int] = set()
    for node in body.css("h1, main"):
        while (parent := node.parent) is not None and parent.mem_id not in content_ancestors:
            content_ancestors.add(parent.mem_id)
            node = parent
    in_content = {node.mem_id for node in body.css(":is(article, main, section, blockquote) :is(header, footer)")}
    return [node for node in candidates if node.mem_id not in content_ancestors and node.mem_id not in in_content]


def _label_tab_panels(visibility: Visibility) -> None:
    """Labels each tab panel with the text of its tab, because a tab and its panel may be far apart in the HTML."""
    tabs = {tab.id: tab for tab in visibility.root.css("[role=tab][id]")}
    if not tabs:
        return
    for panel in visibility.root.css("[role=tabpanel][aria-labelledby]"):
        if tab := tabs.pop(panel.attributes["aria-labelledby"], None):
            visibility.panel_labels[panel.mem_id] = " ".join(tab.text().split())
            visibility.skipped.add(tab.mem_id)


def _skip_hidden_elements(visibility: Visibility) -> None:
    """Skips hidden and struck-out elements, except for the closed tabs and accordions that a visitor can open."""
    hidden = [node for node in _deduplicate_nodes(visibility.root.css(_HIDDEN_SELECTOR)) if _is_hidden(node)]
    if not hidden:
        return
    controlled_ids = {
        target.lstrip("#")
        for control in visibility.root.css("[aria-controls], [data-target], [data-bs-target]")
        for name in ("aria-controls", "data-target", "data-bs-target")
        for target in (control.attributes.get(name) or "").split()
    }
    hidden = [node for node in hidden if node.id not in controlled_ids and not _is_panel(node)]
    visibility.skipped.update(node.mem_id for node in hidden)
    if any(_has_reportable_text(node) for node in hidden if node.mem_id not in visibility.navigation):
        visibility.omissions.append("hidden or struck-out text was omitted")


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    if node.tag in ("del", "s", "strike") or attributes.get("aria-hidden") == "true":
        return True
    if "hidden" in attributes:
        return attributes["hidden"] != "until-found"
    return bool(_HIDING_STYLE.search(attributes.get("style") or ""))


def _is_panel(node: LexborNode) -> bool:
    attributes = node.attributes
    if attributes.get("role") in ("tabpanel", "region"):
        return True
    names = (attributes.get("class") or "").lower().replace("_", "-")
    return node.tag in ("div", "section", "dd", "li") and bool(_PANEL_CLASS.search(names))


def _has_reportable_text(node: LexborNode) -> bool:
    if node.tag in ("del", "s", "strike"):
        return True
    return node.tag != "svg" and len(node.text().split(maxsplit=_MIN_REPORTED_WORD_COUNT)) > _MIN_REPORTED_WORD_COUNT
