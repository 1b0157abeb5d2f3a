import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanzoo.data.formats.alignment import Repair, align_answer


@pytest.mark.parametrize(
    ("context", "answer", "start", "expected"),
    [
        ("a cart, a car", "car", 2, (("car", 2), None)),
        ("a cart", "car", None, (("car", 2), None)),
        ("a cart, a car, a car", "car", None, (("car", 10), Repair.FIRST_OCCURRENCE)),
        ("a cart, a card", "car", None, (("car", 2), Repair.FIRST_OCCURRENCE)),
        ("cafe\u0301 cafe", "cafe", None, (("cafe", 6), Repair.FIRST_OCCURRENCE)),
        ("a car", "car", 10**30, (("car", 2), Repair.OFFSET_MOVED)),
        ("the old\r\nmill", "old\nmill", 4, (("old\r\nmill", 4), Repair.TEXT_REPLACED)),
        ("by Ine\u0301s", "In\u00e9s", None, (("Ine\u0301s", 3), Repair.TEXT_REPLACED)),
        ("3.5 floors and 5 rooms", "5", None, (("5", 15), Repair.FIRST_OCCURRENCE)),
        ("3.5 floors and 5 rooms", "5", 4, (("5", 15), Repair.OFFSET_MOVED)),
        ("5,000 bricks, 4/5 of them in 5 rooms", "5", None, (("5", 29), Repair.FIRST_OCCURRENCE)),
        ("3.5 floors", "5", None, None),
        ("3.5 floors", "5", 2, (("5", 2), None)),
        ("It is not known", "no", None, None),
        ("Only yesterday", "yes", None, None),
        ("no-one said no", "no", None, (("no", 12), Repair.FIRST_OCCURRENCE)),
        ("It is 38m tall", "38", None, (("38", 6), None)),
        ("首都是東京都", "東京", None, (("東京", 3), None)),
        (
            "At Harlow’s “Rye” – shop",
            'Harlow\'s "Rye" - shop',
            None,
            (("Harlow’s “Rye” – shop", 3), Repair.TEXT_REPLACED),
        ),
        ("the Guild, the guild", "the guild", 0, (("the Guild", 0), Repair.TEXT_REPLACED)),
        ("a car", "bus", 2, None),
    ],
)
def test_answer_is_aligned_with_expected_repair(context, answer, start, expected):
    assert align_answer(context, answer, start) == expected


@settings(derandomize=True, deadline=None)
@given(gaps=st.lists(st.integers(1, 600), max_size=5), start=st.integers(0, 2000))
def test_offset_moves_to_nearest_occurrence(gaps, start):
    context = "".join(" " * gap + "ab" for gap in gaps)
    offsets = [offset for offset in range(len(context)) if context.startswith("ab", offset)]
    alignment = align_answer(context, "ab", start)
    if offsets:
        assert alignment.span == ("ab", min(offsets, key=lambda offset: abs(offset - start)))
    else:
        assert alignment is None
