"""Predictors, each of which combines a model's tokenizer and backends into a function from strings to spans."""
