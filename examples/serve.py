"""Answers a question with an exported SavedModel. It needs only `tensorflow` and `tensorflow_text`.

python serve.py DIRECTORY QUESTION CONTEXT
"""

import os
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Disables oneDNN, which compiles kernels for each new input shape. For a single question, compilation takes more time
# than the kernels save.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the tokenizer's ops)

directory, question, context = sys.argv[1:]
model = tf.saved_model.load(directory)
result = model.signatures["serving_default"](question=tf.constant([question]), context=tf.constant([context]))
answer = result["answer"][0].numpy().decode()
score = float(result["score"][0])
print(f"The SavedModel answers: {answer} (score {score:.2f})")
