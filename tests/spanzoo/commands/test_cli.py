import json
import re
from pathlib import Path

import pytest

from spanzoo.cli import COMMANDS
from tests.conftest import CASES

TEXT = "It rained all year. The mill was built by Ada Renn. It is now a museum."
PREDICT_COMMAND = "predict", "--model=final-squad"
QUESTION_FLAG = "--question=Who built the mill?"


def test_help_lists_flags_in_order_with_their_defaults(run_command):
    listing = " ".join(run_command("report", "--help").split())
    assert "such as final-squad. May be repeated. Default: final-squad. --data squad" in listing


def test_help_does_not_import_tensorflow_keras_or_matplotlib(start_python):
    script = f"""
import sys, spanzoo.cli
for arguments in [["--help"], *([name, "--help"] for name in {list(COMMANDS)})]:
    spanzoo.cli.main(arguments)
assert not {{"tensorflow", "keras", "matplotlib"}} & set(sys.modules)
"""
    output, errors = start_python("-c", script).communicate()
    assert errors == ""
    assert "--learning_rate" in output


def test_predict_prints_answer_in_its_sentence_and_nothing_on_stderr(start_python):
    # Without --model, the command uses the default model.
    output, errors = start_python("-m", "spanzoo", "predict", QUESTION_FLAG).communicate(TEXT)
    assert re.fullmatch(r"Ada Renn  \(score (0\.\d\d|1\.00)\)\n  The mill was built by \[Ada Renn\]\.\n", output)
    assert errors == ""


def test_predict_reads_several_files_and_prints_json(run_command):
    Path("a.txt").write_text("Nothing happened.")
    Path("b.txt").write_bytes(b"\xef\xbb\xbfOne.\r\n" + TEXT.encode())
    context_flags = "--context_file=a.txt", "--context_file=b.txt"
    output = run_command(*PREDICT_COMMAND, QUESTION_FLAG, *context_flags, "--json", "--top_k=2")
    best_answer, _ = map(json.loads, output.splitlines())
    assert best_answer | {"score": 1} == {
        "text": "Ada Renn",
        "score": 1,
        "start": 48,
        "end": 56,
        "document": 1,
        "sentence": [26, 57],
        "quote": "The mill was built by Ada Renn.",
        "heading_path": [],
        **dict.fromkeys(("source", "name"), "b.txt"),
        **dict.fromkeys(("page", "heading", "passage", "url")),
    }


def test_predict_accepts_unlabelled_data_file(run_command):
    Path("questions.csv").write_text(f"id,question,context\nq9,Who built the mill?,{TEXT}\n")
    answer = json.loads(run_command(*PREDICT_COMMAND, "--data=questions.csv", "--json"))
    assert (answer["id"], answer["text"]) == ("q9", "Ada Renn")


def test_overlong_question_is_reported_or_skipped(run_command):
    Path("questions.csv").write_text(f"id,question,context\nq8,{'why ' * 501},{TEXT}\nq9,Who built the mill?,{TEXT}\n")
    with pytest.raises(SystemExit, match=r"Question q8: .*limit of 500 words.*--skip_invalid"):
        run_command(*PREDICT_COMMAND, "--data=questions.csv")
    assert json.loads(run_command(*PREDICT_COMMAND, "--data=questions.csv", "--json", "--skip_invalid"))["id"] == "q9"


def test_interactive_predict_answers_each_line_and_strips_control_characters(run_command):
    input_lines = "Who built the mill?\n\u200b\nWhat is the mill now?\n"
    output = run_command(
        *PREDICT_COMMAND, "--context=" + TEXT.replace("built", "built\x1b\x07\u202e"), stdin=input_lines, terminal=True
    )
    assert output.count("(score") == 2
    assert not {"\x1b", "\u202e"} & set(output)


def test_model_and_its_predictions_file_get_equal_scores(run_command):
    scores = json.loads(run_command("evaluate", "--model=final-squad", "--data=sample", "--output=out/p.json"))
    assert scores["total"] == 35
    assert scores["f1"] > 60
    assert json.loads(run_command("evaluate", "--predictions=out/p.json", "--data=sample")) == scores


def test_rewrite_and_min_score_flags_are_applied(run_command):
    def evaluate_f1(*flags):
        return json.loads(run_command("evaluate", "--model=final-squad", "--data=sample", *flags))["f1"]

    assert evaluate_f1("--rewrite=soft_hyphens") == evaluate_f1() > 0
    assert evaluate_f1("--min_score=1") == 0
    assert run_command(*PREDICT_COMMAND, QUESTION_FLAG, f"--context={TEXT}", "--min_score=1") == "No answer.\n"


def test_evaluate_reports_unanswerable_questions_separately(run_command):
    scores = json.loads(run_command("evaluate", "--model=final-squad", f"--data={CASES}/unanswerable.json"))
    assert (scores["answerable_total"], scores["unanswerable_total"]) == (5, 1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("fit", "no command 'fit'"),
        ("train --model=finale", "no preset 'finale'"),
        ("train --epochs=0", "epochs"),
        ("train --precision=half", "precision"),
        ("train --colour=red", "colour"),
        ("train final", "not a flag"),
        ("train --data=absent.csv", "absent.csv"),
        (f"train --data={CASES}/bad/cut-short.json", "cut-short.json"),
        ("train --data=sample --vectors=absent.txt", "absent.txt"),
        ("train --data=sample --learning_rate=nan", "learning_rate"),
        ("train --init_from=final-squad --hidden_size=9", "Leave out --hidden_size"),
        ("train --recipe=paper --negatives=0.1", "negatives"),
        ("train --set=sentinels", "NAME=VALUE"),
        ("train --set=colour=red", "no setting 'colour'"),
        ("train --data=sample --set=encoder=recurrent", "can't be built.*BlockEncoder"),
        ("evaluate --import=absent.py", "neither a Python file"),
        ("evaluate", "--model or --predictions"),
        ("evaluate --model=final", "no trained model in runs/final"),
        ("evaluate --model=final-squad --data=a.json --output=a.json", "replace an input"),
        ("predict --context=x", "--question"),
        ("predict --model=final-squad --question= --context=x", "question is empty"),
        ("predict --question=Who --context_file=absent.txt", "absent.txt"),
        ("predict --question=Who --index=absent", "no index"),
        ("predict --nojson=true", "does not take an argument"),
        ("index --index=my.index", "Name the documents"),
        ("index absent --index=my.index", "no file or directory absent"),
        ("serve --host=", "--host is empty"),
        ("export --model=absent", "no model 'absent'"),
        ("report --data=sample --question_id=none", "no question with the id"),
        ("report --question=Who", "--context"),
    ],
)
def test_usage_error_exits_with_message_and_creates_no_files(run_command, arguments, message):
    with pytest.raises(SystemExit, match=f"^Error: .*{message}"):
        run_command(*arguments.split())
    assert not list(Path().iterdir())
