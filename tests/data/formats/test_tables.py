import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spanzoo.data.errors import InputError
from spanzoo.data.examples import Example, Span
from spanzoo.data.formats.load import load_examples


@pytest.fixture
def load_csv(tmp_path):
    def write_and_load(content, **options):
        (tmp_path / "file.csv").write_bytes(content.encode())
        return load_examples(tmp_path / "file.csv", **options)

    return write_and_load


def build_csv(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'question,context,answer\rWho?,"Ann, Bo",Bo\r',
        'Question, Passage, Answer Text\nWho?, "Ann, Bo", Bo',
        "sep=;\nQuery;Text;Answer\nWho?;Ann, Bo;Bo",
        "[Draft] Quiz, part 1\n\nquestion|context|text\nWho?|Ann, Bo|Bo",
        ',question,context,answer,notes\n0,Who?,"Ann, Bo",Bo\n,,,,\n,question,context,answer,notes',
        "question\tcontext\tanswer\nWho?\tAnn, Bo\tBo\t\n",
    ],
)
def test_every_csv_layout_is_parsed(load_csv, content):
    assert load_csv(content) == [Example("question-1", "Who?", "Ann, Bo", (Span("Bo", 5),))]


def test_unquoted_tsv_keeps_literal_quotes(load_csv):
    content = 'question\tcontext\tanswer\nWho?\t"Go, said Bo\tBo\nWho?\t"No" said Cy\tCy\n'
    assert [example.context for example in load_csv(content)] == ['"Go, said Bo', '"No" said Cy']


@pytest.mark.parametrize("offset", ["1200", " 1200 ", "1200.0", "1200,00", "1,200", "1.200", "1 200", "1.2E+03"])
def test_offset_is_parsed_in_every_number_format(load_csv, offset, caplog):
    content = build_csv(["question", "context", "answer", "start"], ["Who?", "Bo " * 500, "Bo", offset])
    assert load_csv(content)[0].answers == (("Bo", 1200),)
    assert not caplog.records


@pytest.mark.parametrize(
    ("answers", "start", "expected"),
    [
        ("{'text': ['Bo'], 'answer_start': [7]}", "", [("Bo", 7)]),
        ("{'text': array(['Bo'], dtype=object), 'answer_start': array([7], dtype=int32)}", "", [("Bo", 7)]),
        ('["Bo", "Bo"]', "[0, 7]", [("Bo", 0), ("Bo", 7)]),
        ("['Bo']", "[7]", [("Bo", 7)]),
        ("[7]", "", [("[7]", 3)]),
        ("", "", []),
    ],
)
def test_list_literals_in_cells_are_parsed(load_csv, answers, start, expected):
    content = build_csv(["question", "context", "answers", "start"], ["Who?", "Bo [7] Bo", answers, start])
    assert list(load_csv(content)[0].answers) == expected


def test_context_may_exceed_csv_field_limit(load_csv):
    assert load_csv("question,context,answer\nWho?," + "x " * 100_000 + "Bo,Bo")[0].answers == (("Bo", 200_000),)


def test_answer_column_is_required_only_if_labelled(load_csv):
    assert len(load_csv("question,context\nWho?,Bo", labelled=False)) == 1
    with pytest.raises(InputError, match="no 'answer' column"):
        load_csv("question,context\nWho?,Bo")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,context,answer\n", "has no questions"),
        ("question,context,answer\nWho?,Ann, Bo,Bo", "line 2: it has 4 cells"),
        ('question,context,answer\nWho?,"Ann\nBo",Bo\nWho?,Bo', "line 4: its answer is missing"),
        ('question,context,answer\nWho?,"Bo,Bo\nWho?,Cy,Cy', "line 2, has an unmatched quotation mark"),
        ("question,context,answer,Answer\nWho?,Ann Bo,Ann,Bo", "several columns named"),
        ("Quiz\nprompt;context;answer\nWho?;Bo;Bo", "found are: 'prompt', 'context', 'answer'"),
    ],
)
def test_malformed_table_is_rejected(load_csv, content, message):
    with pytest.raises(InputError, match=message):
        load_csv(content)


@pytest.mark.parametrize(
    "content, field",
    [
        ("question,context,answer\nWho?,The mill, now a museum.", "context"),
        ("question,context,answer\nWho?,The mill, now a museum.,", "context"),
        ("question,context,notes\nHow many?,It has 1,200 rooms.,", "context"),
        ("question,context,answer\nIn 1802, who built it?,Ada did.", "question"),
    ],
)
def test_unquoted_comma_in_unlabelled_row_is_reported(load_csv, content, field):
    with pytest.raises(InputError, match=f"line 2: its {field} seems to continue.*quote the cells"):
        load_csv(content, labelled=False)


def test_valid_rows_are_not_reported_as_unquoted_commas(load_csv):
    rows = 'Who?,Ann paid, Ann,\nWho?,"Ann, Bo", see p. 3,\nWho?,Ann paid., see p. 3,\nWho?,Ann paid,unsure,'
    assert len(load_csv("question,context,notes\n" + rows, labelled=False)) == 4


CELLS = st.text("ab é🔦\",;|\t\r\n'[{\u2028", min_size=1).filter(str.strip)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), separator=st.sampled_from(",;|\t"))
def test_csv_writer_output_round_trips(load_csv, rows, separator):
    cells = [(question, prefix + answer, answer, len(prefix)) for question, prefix, answer in rows]
    examples = load_csv(build_csv(["question", "context", "answer", "answer_start"], *cells, delimiter=separator))
    assert [(example.question, example.context, example.answers[0].text) for example in examples] == [
        (question.strip(), context, answer.strip()) for question, context, answer, _ in cells
    ]
