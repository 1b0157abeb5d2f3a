"""Extracts records from nested lists and objects, in the layouts of SQuAD, MRQA, pandas and Label Studio."""

from collections.abc import Iterator
from typing import Any

from spanzoo.data.errors import format_value
from spanzoo.data.formats.field_names import INPUT_FIELDS, Record, RequiredFields, match_fields

# SQuAD's keys for a dataset's articles, an article's paragraphs and a paragraph's questions.
_NESTING_KEYS = ("data", "paragraphs", "qas")
_INHERITED_FIELDS = ("title", "context", "heading_path")
_MAX_KEYS_SHOWN = 10


def extract_records(
    node: Any,
    location: str,
    required_fields: RequiredFields,
    parent_fields: dict[str, Any] | None = None,
    nesting_keys: tuple[str, ...] = _NESTING_KEYS,
) -> Iterator[Record]:
    """Yields a record for each question in `node` and its descendants.

    Args:
        node: A parsed JSON value or a Parquet row.
        location: The line, row or JSON path of `node`.
        required_fields: The fields that each question must have.
        parent_fields: The title and context that `node` inherits from its ancestors.
        nesting_keys: The keys of `_NESTING_KEYS` that can still occur at this depth.
    """
    parent_fields = parent_fields or {}
    node = _extract_dataframe_rows(node, required_fields) or node
    items = node if isinstance(node, list) else [node]
    for index, item in enumerate(items):
        item_location = f"{location}[{index}]" if isinstance(node, list) else location
        if not isinstance(item, dict):
            yield Record(item_location, {}, f"expected an object, but found {format_value(item)}")
            continue
        if list(item) == ["header"]:  # The first line of an MRQA file is metadata.
            continue
        item = _convert_label_studio_task(item)

        keys = tuple(item)
        if not nesting_keys and "context" in parent_fields:
            # Adds "context" to `keys`, so that a question's "text" or "document" key can't match the context field and
            # replace the paragraph's context.
            keys = ("context", *keys)
        fields = parent_fields | {field: item[key] for field, key in match_fields(keys).items() if key in item}

        nesting_key = next((key for key in nesting_keys if isinstance(item.get(key), list | dict)), None)
        if nesting_key:
            child_location = f"{item_location}.{nesting_key}".lstrip(".")
            inherited_fields = {field: fields[field] for field in _INHERITED_FIELDS if field in fields}
            deeper_keys = nesting_keys[nesting_keys.index(nesting_key) + 1 :]
            children = item[nesting_key]
            yield from extract_records(children, child_location, required_fields, inherited_fields, deeper_keys)
        else:
            yield _build_record(item, fields, item_location, required_fields)


def _build_record(
    item: dict[str, Any], fields: dict[str, Any], location: str, required_fields: RequiredFields
) -> Record:
    """Returns the record of the question `item`, with an error if `fields` lacks a required input field."""
    for field in INPUT_FIELDS:
        if field in required_fields and field not in fields:
            found_keys = ", ".join(map(format_value, list(item)[:_MAX_KEYS_SHOWN])) or "none"
            return Record(location, fields, f"it has no {field!r} field (found: {found_keys})")
    return Record(location, _merge_mrqa_answers(item, fields))


def _extract_dataframe_rows(node: Any, required_fields: RequiredFields) -> list[dict[str, Any]] | None:
    """Returns the rows of `node` if it is a serialized pandas DataFrame, and otherwise None.

    The supported values of pandas's `orient` are "split", "list", "columns" and "index".
    """
    if not isinstance(node, dict) or not node:
        return None
    if _is_list_of(str, node.get("columns")) and _is_list_of(list, node.get("data")):
        return [dict(zip(node["columns"], row, strict=False)) for row in node["data"]]

    values = list(node.values())
    required_inputs = set(INPUT_FIELDS) & set(required_fields)
    keys_are_columns = required_inputs <= match_fields(tuple(node)).keys()
    if keys_are_columns and _is_list_of(list, values) and len(set(map(len, values))) == 1:
        return [dict(zip(node, row, strict=True)) for row in zip(*values, strict=True)]
    if not _is_list_of(dict, values):
        return None
    if keys_are_columns:
        row_labels = list(dict.fromkeys(label for column in values for label in column))
        if all(label.isdecimal() for label in row_labels):
            row_labels.sort(key=lambda label: (len(label), label))  # Some tools sort "10" before "9".
        return [{name: column.get(label) for name, column in node.items()} for label in row_labels]

    if node.keys() & _NESTING_KEYS:
        return None
    values_are_rows = all("question" in match_fields(tuple(row)) for row in values)
    return values if values_are_rows else None


def _convert_label_studio_task(item: dict[str, Any]) -> dict[str, Any]:
    """Flattens a Label Studio task into a question, and returns any other `item` unchanged.

    A submitted annotation without a span marks the question as unanswerable.
    """
    is_json_min_format = "annotation_id" in item and "answer" not in match_fields(tuple(item))
    if is_json_min_format:
        spans: list[dict[str, Any]] = next((value for value in item.values() if _is_list_of(dict, value)), [])
        return item | {"answers": spans}
    if not isinstance(item.get("data"), dict) or not isinstance(item.get("annotations"), list):
        return item

    question = {"id": item.get("id")} | item["data"]
    submitted_annotations = [
        annotation
        for annotation in item["annotations"]
        if isinstance(annotation, dict) and not annotation.get("was_cancelled")
    ]
    if not submitted_annotations:
        return question
    return question | {"answers": _extract_label_studio_spans(submitted_annotations)}


def _extract_label_studio_spans(annotations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    spans = []
    for annotation in annotations:
        if _is_list_of(dict, annotation.get("result")):
            values = [result.get("value") for result in annotation["result"]]
            spans += [value for value in values if isinstance(value, dict) and "text" in value]
    return spans


def _merge_mrqa_answers(item: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """Combines MRQA's "detected_answers", which have offsets, with its "answers", which don't."""
    detected_answers = item.get("detected_answers", [])
    if not _is_list_of(dict, detected_answers):
        return fields
    spans = []
    for answer in detected_answers:
        if _is_list_of(list, answer.get("char_spans")):
            spans += [{"text": answer.get("text"), "start": offsets[0]} for offsets in answer["char_spans"] if offsets]
    if not spans:
        return fields
    span_texts = [span["text"] for span in spans]
    answer_texts = fields["answer"] if _is_list_of(str, fields.get("answer")) else []
    return fields | {"answer": spans + [text for text in answer_texts if text not in span_texts]}


def _is_list_of(item_type: type, value: Any) -> bool:
    """Returns whether `value` is a non-empty list whose items are all of `item_type`."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, item_type) for item in value)
