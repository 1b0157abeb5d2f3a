"""Reads a page's rules: the drawn horizontal and vertical lines that outline tables."""

import ctypes
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from spanzoo.documents.parsers.pdf.page import Rule, rotate_point

# The maximum thickness of a rule, in points. Parallel lines within this distance are merged into one rule.
_MAX_THICKNESS = 2.5
_MIN_LENGTH = 5.0
_MAX_RULE_COUNT = 500  # A page with more rules in one direction is treated as a drawing.
_MAX_OBJECT_COUNT = 20_000
_MAX_SEGMENT_COUNT = 2000
_MAX_FORM_DEPTH = 4

_Point = tuple[float, float]


def read_rules(page: Any, direction: int) -> tuple[list[Rule], list[Rule]]:
    """Returns the horizontal and the vertical rules of `page`, in the coordinates of text in `direction`."""
    horizontal, vertical = [], []
    for start, end in _find_edges(_list_objects(page), pypdfium2.PdfMatrix(), depth=0):
        x1, y1 = rotate_point(*start, direction)
        x2, y2 = rotate_point(*end, direction)
        if abs(y1 - y2) < 1 and abs(x1 - x2) > _MIN_LENGTH:
            horizontal.append(Rule(y1, min(x1, x2), max(x1, x2)))
        elif abs(x1 - x2) < 1 and abs(y1 - y2) > _MIN_LENGTH:
            vertical.append(Rule(x1, min(y1, y2), max(y1, y2)))
    return _merge_rules(horizontal), _merge_rules(vertical)


def read_underscores(page: Any) -> dict[int, list[float]]:
    """Returns the x coordinates of the underscore-sized rules, keyed by the rounded y coordinate of their baseline."""
    underscores = defaultdict(list)
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for page_object in _list_objects(page):
        if pdfium.FPDFPageObj_GetType(page_object) == pdfium.FPDF_PAGEOBJ_PATH:
            pdfium.FPDFPageObj_GetBounds(page_object, left, bottom, right, top)
            if top.value - bottom.value < 1.5 and 2 < right.value - left.value < 7:
                for baseline in {math.floor(-bottom.value), math.ceil(-bottom.value)}:
                    underscores[baseline].append((left.value + right.value) / 2)
    return underscores


def _list_objects(page: Any) -> Iterator[Any]:
    object_count = min(pdfium.FPDFPage_CountObjects(page.raw), _MAX_OBJECT_COUNT)
    return (pdfium.FPDFPage_GetObject(page.raw, index) for index in range(object_count))


def _find_edges(objects: Iterator[Any], parent_matrix: Any, depth: int) -> Iterator[tuple[_Point, _Point]]:
    """Yields the end points of each straight path segment in `objects`, including the paths inside form XObjects.

    `parent_matrix` transforms the coordinates of the container of `objects` to page coordinates. `depth` is the number
    of enclosing form XObjects.
    """
    for page_object in objects:
        object_type = pdfium.FPDFPageObj_GetType(page_object)
        if object_type not in (pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_FORM):
            continue
        raw_matrix = pdfium.FS_MATRIX()
        pdfium.FPDFPageObj_GetMatrix(page_object, raw_matrix)
        matrix = pypdfium2.PdfMatrix.from_raw(raw_matrix).multiply(parent_matrix)
        if object_type == pdfium.FPDF_PAGEOBJ_PATH:
            yield from _find_path_edges(page_object, matrix)
        elif depth < _MAX_FORM_DEPTH:
            indices = range(min(pdfium.FPDFFormObj_CountObjects(page_object), _MAX_OBJECT_COUNT))
            children = (pdfium.FPDFFormObj_GetObject(page_object, index) for index in indices)
            yield from _find_edges(children, matrix, depth + 1)


def _find_path_edges(path: Any, matrix: Any) -> Iterator[tuple[_Point, _Point]]:
    segment_count = pdfium.FPDFPath_CountSegments(path)
    if segment_count > _MAX_SEGMENT_COUNT:
        return
    fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill_mode, is_stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    subpaths: list[list[_Point]] = [[]]
    for index in range(segment_count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        segment_type = pdfium.FPDFPathSegment_GetType(segment)
        if segment_type == pdfium.FPDF_SEGMENT_BEZIERTO:
            return
        if segment_type == pdfium.FPDF_SEGMENT_MOVETO:
            subpaths.append([])
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        subpaths[-1].append(matrix.on_point(x.value, y.value))
    for points in filter(None, subpaths):
        xs, ys = zip(*points, strict=True)
        is_thin = min(max(xs) - min(xs), max(ys) - min(ys)) <= _MAX_THICKNESS
        if is_stroked.value or is_thin:  # A larger filled shape is a background.
            yield from itertools.pairwise(points)


def _merge_rules(rules: list[Rule]) -> list[Rule]:
    """Returns `rules` sorted by position, after merging collinear rules that touch."""
    collinear_groups: list[list[Rule]] = []
    for rule in sorted(rules, key=lambda rule: rule.position):
        if not collinear_groups or rule.position - collinear_groups[-1][0].position > _MAX_THICKNESS:
            collinear_groups.append([])
        collinear_groups[-1].append(rule)
    merged: list[Rule] = []
    for group in collinear_groups:
        position = group[0].position
        for rule in sorted(group, key=lambda rule: rule.start):
            if merged and merged[-1].position == position and rule.start <= merged[-1].end + _MAX_THICKNESS:
                merged[-1] = Rule(position, merged[-1].start, max(merged[-1].end, rule.end))
            else:
                merged.append(Rule(position, rule.start, rule.end))
    return merged if len(merged) <= _MAX_RULE_COUNT else []
