"""Splits examples into a training set and a validation set that have no context in common."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example
from spanzoo.data.near_duplicates import find_near_duplicates

logger = logging.getLogger(__name__)

VALIDATION_FRACTION = 0.15
MAX_VALIDATION_SIZE = 5000
# The minimum number of articles for a split by article, and of distinct contexts for a split by exact context. A split
# by exact context applies when all contexts are near duplicates, such as filled-in copies of one form.
MIN_GROUP_COUNT = 10


def split_examples(
    examples: Sequence[Example], group_near_duplicates: bool = True
) -> tuple[list[Example], list[Example]]:
    """Returns `(training, validation)`, each in the order of `examples`.

    The target size of the validation set is 15% of the questions, up to 5,000. Whole articles are held out, except for
    contexts that have a duplicate in a training article. Whole contexts are held out instead if there are fewer than
    `MIN_GROUP_COUNT` articles, or if a split by article misses the target size by more than a third. If all contexts
    are duplicates of one another, individual questions are held out, and a warning is logged.

    The split is deterministic, and independent of the order of `examples`.

    Args:
        examples: The examples to split.
        group_near_duplicates: Whether near-duplicate contexts count as duplicates. Contexts that differ only in
            case or whitespace are always duplicates.

    Raises:
        InputError: There is only one context and one answer, so nothing can be held out.
    """
    context_ids, group_ids = _compute_context_and_group_ids(examples, group_near_duplicates)
    target_size = min(MAX_VALIDATION_SIZE, VALIDATION_FRACTION * len(examples))

    article_ids = _compute_article_ids(context_ids, [example.title for example in examples])
    validation_articles = _select_groups(article_ids, target_size)
    validation_groups = set(group_ids)
    for group_id, article_id in zip(group_ids, article_ids, strict=True):
        if article_id not in validation_articles:
            validation_groups.discard(group_id)
    validation_size = sum(group_id in validation_groups for group_id in group_ids)
    if len(set(article_ids)) < MIN_GROUP_COUNT or abs(validation_size - target_size) > target_size / 3:
        validation_groups = _select_groups(group_ids, target_size)
    if len(set(group_ids)) < 2:
        group_ids = _compute_fallback_group_ids(examples, context_ids)
        validation_groups = _select_groups(group_ids, target_size)
        logger.warning(
            "The data has only one text%s, so validation is on %s of its questions, whose context is also in the "
            "training set. To measure accuracy on unseen texts, pass --validation_data.",
            " and near duplicates of it" if len(set(context_ids)) > 1 else "",
            f"{sum(group_id in validation_groups for group_id in group_ids):,}",
        )
    return _partition_examples(examples, [group_id in validation_groups for group_id in group_ids])


def remove_split_leakage(training: list[Example], validation: list[Example]) -> tuple[list[Example], list[Example]]:
    """Moves to `training` each validation example whose context has a near duplicate in `training`.

    Such leakage can occur after merging datasets that were split separately. If no validation example would remain, all
    examples are split again.
    """
    _, group_ids = _compute_context_and_group_ids(training + validation, group_near_duplicates=True)
    training_groups = set(group_ids[: len(training)])
    is_validation = [group_id not in training_groups for group_id in group_ids]
    if not any(is_validation):
        return split_examples(training + validation)
    return _partition_examples(training + validation, is_validation)


def _partition_examples(examples: Sequence[Example], is_validation: list[bool]) -> tuple[list[Example], list[Example]]:
    training = [example for example, is_held_out in zip(examples, is_validation, strict=True) if not is_held_out]
    validation = [example for example, is_held_out in zip(examples, is_validation, strict=True) if is_held_out]
    return training, validation


def _compute_context_and_group_ids(
    examples: Sequence[Example], group_near_duplicates: bool
) -> tuple[list[bytes], list[bytes]]:
    """Returns, for each example, the hash of its context and the id of that context's group of near duplicates."""
    hashes_by_context = {context: _hash_text(context) for context in sorted({example.context for example in examples})}
    contexts_by_hash = {context_hash: context for context, context_hash in hashes_by_context.items()}
    hashes = sorted(contexts_by_hash)
    edges = []
    if group_near_duplicates and hashes:
        index_pairs = find_near_duplicates([contexts_by_hash[context_hash] for context_hash in hashes])
        edges = [(hashes[first_index], hashes[second_index]) for first_index, second_index in index_pairs]
    roots = _find_connected_components(hashes, edges)
    context_ids = [hashes_by_context[example.context] for example in examples]
    return context_ids, [roots[context_id] for context_id in context_ids]


def _hash_text(text: str) -> bytes:
    """Returns a hash that ignores differences in case and whitespace."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode(errors="surrogatepass")).digest()


def _compute_fallback_group_ids(examples: Sequence[Example], context_ids: list[bytes]) -> list[bytes]:
    """Returns a group id for each example, for data in which all contexts are near duplicates of one another.

    If there are at least `MIN_GROUP_COUNT` distinct contexts, such as filled-in copies of one form, examples are
    grouped by exact context. With fewer contexts, examples are grouped by answer text.
    """
    if len(set(context_ids)) >= MIN_GROUP_COUNT:
        return context_ids
    answer_ids = [_hash_text(example.answers[0].text if example.answers else example.question) for example in examples]
    if len(set(answer_ids)) < 2:
        raise InputError(
            "The data has only one text and one answer, so nothing can be held out for validation. "
            "Add more questions, or pass a separate file as --validation_data."
        )
    return answer_ids


def _compute_article_ids(context_ids: list[bytes], titles: list[str]) -> list[bytes]:
    """Returns each example's article id. Articles that share a context get the same id."""
    first_contexts: dict[str, bytes] = {}
    edges = []
    for context_id, title in zip(context_ids, titles, strict=True):
        if title:
            edges.append((context_id, first_contexts.setdefault(title, context_id)))
    roots = _find_connected_components(context_ids, edges)
    # Each root is the minimum context hash in its article, so large articles would tend to sort first in
    # `_select_groups`. Hashing the root again removes this bias.
    article_ids = {context_id: hashlib.sha256(root).digest() for context_id, root in roots.items()}
    return [article_ids[context_id] for context_id in context_ids]


def _find_connected_components(nodes: Iterable[bytes], edges: Iterable[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """Maps each node to the minimum node of its connected component, using union-find."""
    parents = {node: node for node in nodes}

    def find_root(node: bytes) -> bytes:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for edge in edges:
        smaller_root, larger_root = sorted(map(find_root, edge))
        parents[larger_root] = smaller_root
    return {node: find_root(node) for node in parents}


def _select_groups(group_ids: list[bytes], target_size: float) -> set[bytes]:
    """Greedily selects groups, in id order, that bring the example count closer to `target_size`.

    If no group brings the count closer, selects the smallest group.
    """
    group_sizes = Counter(group_ids)
    selected_groups = set()
    selected_size = 0
    for group_id in sorted(group_sizes):
        if selected_size + group_sizes[group_id] / 2 < target_size:
            selected_groups.add(group_id)
            selected_size += group_sizes[group_id]
    return selected_groups or {min(sorted(group_sizes), key=group_sizes.__getitem__)}
