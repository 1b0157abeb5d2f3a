import os
import subprocess

import pytest

from spanzoo import Collection
from spanzoo.retrieval import parse_pool, parse_worker
from spanzoo.retrieval.parse_worker import ParseRequest
from tests.spanzoo.retrieval.helpers import build_collection, list_names, write_files

UNGUARDED_SCRIPT = """
import spanzoo
print("started")
print(spanzoo.Collection("my.index").add("docs").read)
"""
FAILING_WORKER_PROGRAM = """
import os, signal
from spanzoo.retrieval import parse_worker

parse_document = parse_worker.parse_document

def parse_with_injected_errors(path, skip_secrets):
    print("noise from a library")
    if path.stem == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if path.stem == "bug":
        raise IndexError("bug")
    return parse_document(path, skip_secrets)

parse_worker.parse_document = parse_with_injected_errors
parse_worker.serve_requests()
"""


@pytest.fixture
def processes(monkeypatch):
    """Records each subprocess that the test starts."""
    started, start_process = [], subprocess.Popen

    def start_and_record(*arguments, **options):
        started.append(start_process(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start_and_record)
    monkeypatch.setenv("SPANZOO_THREADS", "2")
    return started


def make_requests(directory):
    """Returns parse requests whose `size` is inflated, so that the files are parsed in worker processes."""
    write_files(directory, {f"{number}.txt": f"Text number {number}." for number in range(40)})
    return [ParseRequest(path, True, parse_pool.MAX_IN_PROCESS_BYTES) for path in sorted(directory.iterdir())]


def test_workers_return_the_same_results_in_order_and_exit(processes, tmp_path):
    requests = make_requests(tmp_path)
    assert list(parse_pool.parse_files(requests)) == [parse_worker.parse_file(request) for request in requests]
    assert [process.returncode is not None for process in processes] == [True, True]


def test_closing_the_results_early_stops_the_workers(processes, tmp_path):
    results = parse_pool.parse_files(make_requests(tmp_path))
    next(results)
    results.close()
    assert {process.returncode is not None for process in processes} == {True}


def test_small_update_starts_no_process(processes, tmp_path):
    build_collection(tmp_path, {"a.txt": "Text.", "b.md": "Markdown."})
    assert processes == []


def test_parser_crash_skips_only_the_failing_file(tmp_path, monkeypatch):
    monkeypatch.setattr(parse_pool, "MAX_IN_PROCESS_BYTES", 0)
    monkeypatch.setattr(parse_pool, "_WORKER_PROGRAM", FAILING_WORKER_PROGRAM)
    collection = Collection(tmp_path / "my.index")
    texts = {f"{name}.txt": "Text." for name in ("a", "bug", "crash", "z")}
    bug_message, crash_message = collection.add(write_files(tmp_path / "docs", texts)).skipped
    assert "bug.txt can't be parsed: IndexError" in bug_message
    assert "crash.txt can't be parsed: the parser crashed" in crash_message
    assert list_names(collection) == ["docs/a.txt", "docs/z.txt"]


def test_script_without_a_main_guard_runs_once(start_python, tmp_path):
    text = "Some words. " * (parse_pool.MAX_IN_PROCESS_BYTES // 20)
    write_files(tmp_path, {"docs/a.txt": text, "docs/b.txt": text, "script/main.py": UNGUARDED_SCRIPT})
    write_files(tmp_path, {"pickle.py": "raise SystemExit('The working directory must not shadow a module.')"})
    output, errors = start_python(os.path.join("script", "main.py"), cwd=tmp_path).communicate()
    assert output.split() == ["started", "2"], errors
