"""Times the question-answering pipeline of spanzoo or of transformers.

`benchmarks.pipeline` runs this script in the library's Python environment. The script reads a JSON request from
standard input, and writes the answers and timings to standard output.
"""

import importlib
import json
import sys
import time


def main() -> None:
    request = json.load(sys.stdin)
    library = importlib.import_module(request["library"])
    answer_question = library.pipeline("question-answering", model=request["model"], dtype=request["dtype"])
    answer_question(question="What is loaded?", context="The model is loaded.")
    measurements = {}
    for workload, pairs in request["workloads"].items():
        start_time = time.perf_counter()
        start_cpu_time = time.process_time()
        if request["call_per_question"]:
            answers = [answer_question(question=question, context=context) for question, context in pairs]
        else:
            questions, contexts = map(list, zip(*pairs, strict=True))
            answers = answer_question(question=questions, context=contexts)
        measurements[workload] = {
            "answers": answers if isinstance(answers, list) else [answers],
            "seconds": time.perf_counter() - start_time,
            "cpu_seconds": time.process_time() - start_cpu_time,
        }
    json.dump(measurements, sys.stdout)


if __name__ == "__main__":
    main()
