"""Load-tests `spanzoo serve` with concurrent loopback clients, and compares it with sequential `Reader.answer` calls.

python -m benchmarks.server [--model=final-squad]
python -m benchmarks.server --index=my.index --data=questions.jsonl
"""

import http.client
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import spanzoo
from benchmarks.common import describe_hardware, get_memory_megabytes, make_parser, print_row, sample_dev_examples
from benchmarks.workers import TimedAnswers
from spanzoo.server.access import API_KEY_VARIABLE
from spanzoo.storage.locations import DEFAULT_MODEL

_MEMORY_SAMPLE_COUNT = 4


class Request(NamedTuple):
    """A request body, and the expected response.

    `expected_passages` has the texts of the expected search results. It is None if the request includes a context.
    """

    body: bytes
    expected_answer: str
    expected_passages: list[str] | None


class Server(NamedTuple):
    address: str  # host:port
    pid: int


def answer_sequentially(
    model: str, examples: Sequence[spanzoo.Example], collection: spanzoo.Collection | None
) -> TimedAnswers:
    """Times one `Reader.answer` call per example in this process, after a warm-up call."""
    spanzoo.runtime.tune_threads_for_answering()
    reader = spanzoo.Reader.load(model)
    reader.answer("Who?", "Ada.")
    start_time = time.perf_counter()
    answer_lists = [reader.answer(example.question, collection or example.context) for example in examples]
    questions_per_second = len(examples) / (time.perf_counter() - start_time)
    return TimedAnswers([answers[0].text if answers else "" for answers in answer_lists], questions_per_second)


def make_request(example: spanzoo.Example, expected_answer: str, collection: spanzoo.Collection | None) -> Request:
    body = json.dumps({"question": example.question, "context": None if collection else example.context}).encode()
    expected_passages = [hit.text for hit in collection.search(example.question)] if collection else None
    return Request(body, expected_answer, expected_passages)


@contextmanager
def start_server(model: str, index: str | None) -> Iterator[Server]:
    """Runs `spanzoo serve` on a free port, without an API key, until the context exits."""
    command = [sys.executable, "-m", "spanzoo", "serve", f"--model={model}", "--port=0"]
    if index:
        command.append(f"--index={index}")
    environment = {name: value for name, value in os.environ.items() if name != API_KEY_VARIABLE}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout is not None
            ready_message = process.stdout.readline()  # "Ready at http://host:port/"
            if not ready_message:
                sys.exit("`spanzoo serve` exited before it was ready.")
            yield Server(address=ready_message.split("/")[2], pid=process.pid)
        finally:
            process.terminate()


def is_expected_response(request: Request, body: dict[str, Any]) -> bool:
    answer = body["answers"][0]["text"] if body["answers"] else ""
    passages = [passage["text"] for passage in body["passages"]]
    return answer == request.expected_answer and request.expected_passages in (None, passages)


def run_client(address: str, requests: Iterator[Request], deadline: float) -> list[bool]:
    """Sends `requests` to `address`, and returns whether each response has the expected status and content.

    The client stops at `deadline`, which is a value of `time.perf_counter()`.
    """
    outcomes = []
    with closing(http.client.HTTPConnection(address)) as connection:
        while time.perf_counter() < deadline:
            request = next(requests)
            connection.request("POST", "/answer", request.body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            body = json.load(response)
            outcomes.append(response.status == 200 and is_expected_response(request, body))
    return outcomes


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--clients", type=int, default=32, help="the number of concurrent clients")
    parser.add_argument("--seconds", type=float, default=60, help="the duration of the load test")
    parser.add_argument("--questions", type=int, default=1000, help="the number of distinct requests")
    parser.add_argument("--index", help="an index to query, instead of each question's own context")
    parser.add_argument("--data", help="a file of questions, in place of SQuAD's dev set")
    options = parser.parse_args()
    collection = spanzoo.Collection(options.index) if options.index else None
    if options.data:
        examples = spanzoo.load_examples(options.data, labelled=False, with_contexts=not collection)[
            : options.questions
        ]
    else:
        examples = sample_dev_examples(options.questions)
    sequential = answer_sequentially(options.model, examples, collection)
    distinct_requests = [
        make_request(example, answer, collection) for example, answer in zip(examples, sequential.answers, strict=True)
    ]
    requests = itertools.cycle(distinct_requests)  # shared by all clients

    with start_server(options.model, options.index) as server, ThreadPoolExecutor(options.clients) as executor:
        start_time = time.perf_counter()
        deadline = start_time + options.seconds
        clients = [executor.submit(run_client, server.address, requests, deadline) for _ in range(options.clients)]
        memory_samples = []
        for _ in range(_MEMORY_SAMPLE_COUNT):
            time.sleep(options.seconds / _MEMORY_SAMPLE_COUNT)
            memory_samples.append(get_memory_megabytes(server.pid))
        outcomes = [outcome for client in clients for outcome in client.result()]
        requests_per_second = len(outcomes) / (time.perf_counter() - start_time)

    print(f"{options.clients} clients and the server, on {describe_hardware()}\n")
    headers = "Requests", "Failed or incorrect", "Requests/s", "Sequential `Reader` calls/s", "Memory by quarter, MB"
    print_row(*headers, header=True)
    print_row(
        f"{len(outcomes):,}",
        outcomes.count(False),
        f"{requests_per_second:.0f}",
        f"{sequential.questions_per_second:.0f}",
        ", ".join(map(str, memory_samples)),
    )


if __name__ == "__main__":
    main()
