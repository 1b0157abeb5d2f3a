from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanzoo import Example, Span
from spanzoo.training.validation.plan import INFERENCE_SPEEDUP, plan_validation, schedule_validations
from spanzoo.training.validation.validator import is_better_validation


def make_articles(article_count, word_count, question_count):
    """Returns `question_count` examples per article. Every seventh example is unanswerable."""
    examples = []
    for article in range(article_count):
        context = " ".join(f"a{article}w{index}" for index in range(word_count))
        for number in range(question_count):
            answer = f"a{article}w{number * (word_count - 2) // question_count}"
            answers = (Span(answer, context.index(f"{answer} ")),) if number % 7 else ()
            examples.append(Example(str(number), "Which?", context, answers))
    return examples


def make_checked_plan(examples, validation_count, total_steps, words_per_step):
    """Returns the validation plan of a five-epoch fine-tuning run, and asserts that the plan fits the time budget."""
    trained_word_count = total_steps * words_per_step
    plan = plan_validation(
        examples[validation_count:],
        examples[:validation_count],
        total_steps,
        steps_per_epoch=total_steps // 5,
        trained_word_count=trained_word_count,
        window_length=250,
        validate_at_start=True,
        max_validations=10,
    )
    # The validation budget is half of the training time, and therefore a third of the total time.
    assert plan.get_remaining_cost(-1) / INFERENCE_SPEEDUP <= trained_word_count / 2
    assert plan.schedule[0]
    assert plan.schedule[total_steps]
    return plan


def count_answers(examples):
    return Counter(answer.text for example in examples for answer in example.answers)


def test_long_contexts_are_cropped_to_passages_with_their_answers():
    examples = make_articles(article_count=20, word_count=5000, question_count=70)
    plan = make_checked_plan(examples, validation_count=210, total_steps=430, words_per_step=16 * 250)
    assert len(plan.examples) == len({example.id for example in plan.examples}) == 210
    assert len(plan.schedule) >= 4
    assert "passage of about" in plan.log_message
    assert count_answers(plan.examples) == count_answers(examples[:210])
    for example in (*plan.examples, *plan.training_examples):
        assert 250 < len(example.context.split()) < 1500
        assert all(example.context[start : start + len(text)] == text for text, start in example.answers)


@pytest.mark.parametrize("total_steps, fits_budget", [(3000, True), (100, False)])
def test_short_run_uses_fewer_questions_without_cropping_short_contexts(total_steps, fits_budget):
    examples = make_articles(article_count=1400, word_count=140, question_count=5)
    plan = make_checked_plan(examples, validation_count=5000, total_steps=total_steps, words_per_step=32 * 140 * 3)
    original_pairs = {(example.context, example.answers) for example in examples}
    assert {(example.context, example.answers) for example in plan.examples} <= original_pairs
    assert (len(plan.examples) == 5000) == fits_budget
    assert (len(plan.schedule) == 11) == fits_budget
    assert (plan.log_message == "") == fits_budget


@given(st.integers(1, 5000), st.integers(1, 40))
def test_schedule_has_about_ten_steps_and_full_validation_at_epoch_ends(steps_per_epoch, epochs):
    total_steps = steps_per_epoch * epochs
    schedule = schedule_validations(total_steps, steps_per_epoch, 10)
    assert min(total_steps, 5) <= len(schedule) <= 10
    assert min(schedule) >= 1
    assert max(schedule) == total_steps
    assert all(is_full == (step % steps_per_epoch == 0) for step, is_full in schedule.items())


def test_subset_f1_never_outranks_full_validation():
    best = {"is_full_validation": True, "f1": 60}
    assert not is_better_validation({"is_full_validation": False, "f1": 90}, best)
    assert not is_better_validation({"is_full_validation": True, "f1": 60}, best)
    assert is_better_validation({"is_full_validation": True, "f1": 61}, best)


@pytest.mark.parametrize("copies, is_fine_tuning, by_loss", [(1, True, True), (1, False, False), (3, True, False)])
def test_fine_tuning_on_few_questions_selects_by_loss(sample, copies, is_fine_tuning, by_loss):
    plan = plan_validation(
        sample,
        sample * copies,
        total_steps=10,
        steps_per_epoch=5,
        trained_word_count=1e9,
        window_length=250,
        validate_at_start=is_fine_tuning,
        max_validations=10,
    )
    higher_f1 = {"is_full_validation": True, "f1": 60, "loss": 3.0}
    lower_loss = {"is_full_validation": True, "f1": 58, "loss": 2.5}
    assert is_better_validation(lower_loss, higher_f1, plan.selects_by_loss) == by_loss
    assert is_better_validation(higher_f1, lower_loss, plan.selects_by_loss) != by_loss
