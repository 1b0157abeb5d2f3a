"""Writes pipeline_results.json: the outputs of transformers' pipeline for the tiny checkpoints.

Unlike the tests, this script needs torch and transformers 5.2.
"""

import json
from pathlib import Path

import transformers

DIRECTORY = Path(__file__).parent
QUESTIONS = ["Who built the mill?", "When does the Tarn ferry leave for the island?"]
CONTEXTS = {
    "short": "The mill (a corn mill) was built by Ada Renn in 1802, and it doesn't turn.",
    "long": (
        "The Tarn ferry leaves at six.  It carries bicycles, prams and well-behaved dogs for free.\n\nCafé Ünal 🙂 "
        "opened beside the mill in 1990, and sells 茶 at €4.50 a pot. THE MILL is a museum now; the mill's wheel "
        "was rebuilt by Jon Aske's granddaughter. The well behind the chapel is 38 metres deep, and the ferry's "
        "timetable hangs on the chapel door from March until the end of October."
    ),
    "repetitive": 8 * "The mill and the Mill. ",
}
OPTIONS = [
    {},
    {"top_k": 3},
    {"top_k": 3, "align_to_words": False},
    {"top_k": 2, "max_answer_len": 2},
    {"max_seq_len": 48, "doc_stride": 0},
    {"max_seq_len": 48, "doc_stride": 9, "top_k": 2, "handle_impossible_answer": True},
    {"padding": "max_length", "batch_size": 2},
]

if __name__ == "__main__":
    inputs = {
        "question": [question for question in QUESTIONS for _ in CONTEXTS],
        "context": [context for _ in QUESTIONS for context in CONTEXTS.values()],
    }
    results = {}
    for model_type in ("bert", "roberta"):
        directory = str(DIRECTORY / "checkpoints" / model_type)
        # A real checkpoint has these settings in its tokenizer_config.json.
        settings = {"model_max_length": 128, "do_lower_case": model_type == "bert"}
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **settings)
        pipeline = transformers.pipeline("question-answering", directory, tokenizer=tokenizer)
        results[model_type] = [pipeline(**inputs, **options) for options in OPTIONS]
        if model_type == "bert":
            # A random model rarely ranks the empty answer first, so this call returns every candidate.
            arguments = {"question": QUESTIONS[0], "context": CONTEXTS["long"], "max_answer_len": 1, "top_k": 1000}
            arguments["handle_impossible_answer"] = True
            empty_answer = next(answer for answer in pipeline(**arguments) if not answer["answer"])
            no_answer = {"arguments": arguments, "result": empty_answer}
    content = {"inputs": inputs, "options": OPTIONS, "results": results, "no_answer": no_answer}
    (DIRECTORY / "pipeline_results.json").write_text(json.dumps(content) + "\n")
