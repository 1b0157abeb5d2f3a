import pytest

from spanzoo import Example
from spanzoo.evaluation.perturbations import perturb_examples


@pytest.mark.parametrize(
    "name, question, context",
    [
        ("no_question_mark", "Who built Ada's weir", "A Straße stonemason."),
        ("lower_question", "who built ada's weir?", "A Straße stonemason."),
        ("title_question", "Who Built Ada's Weir?", "A Straße stonemason."),
        ("upper_question", "WHO BUILT ADA'S WEIR?", "A Straße stonemason."),
        ("upper", "WHO BUILT ADA'S WEIR?", "A STRAßE STONEMASON."),
        ("soft_hyphens", "Who built Ada's weir?", "A Straße ston\u00ademason."),
    ],
)
def test_perturbation_transforms_question_and_context(name, question, context):
    [example] = perturb_examples([Example("1", "Who built Ada's weir?", "A Straße stonemason.")], name)
    assert (example.question, example.context) == (question, context)
