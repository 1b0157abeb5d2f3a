"""Converts a run's examples to training batches.

An ordinary example is a question with its own context. A group is a question with several passages from an index. A run
may have ordinary examples, groups or both.
"""

from collections.abc import Sequence

import numpy as np

from spanzoo.data.base_pipeline import BasePipeline
from spanzoo.data.corpus import Corpus
from spanzoo.data.examples import Example
from spanzoo.data.group_corpus import GroupCorpus
from spanzoo.data.group_pipeline import GroupPipeline, MixedPipeline
from spanzoo.data.negatives import MAX_UNANSWERABLE_WINDOWS
from spanzoo.data.pipeline import Pipeline
from spanzoo.data.soft_labels import SoftLabels
from spanzoo.data.vectors.word_vectors import WordVectors
from spanzoo.training.excerpts import ExcerptSelector, GroupExcerptSelector
from spanzoo.training.index.examples import IndexExample

DISTILLATION_TEMPERATURE = 2.0

TrainingPipeline = BasePipeline | MixedPipeline


class TokenizedExamples:
    """A run's tokenized training examples, divided into ordinary examples and groups.

    Attributes:
        corpus: The ordinary examples, or None if there are none.
        group_corpus: The groups of the `IndexExample`s, or None if there are none.
    """

    def __init__(
        self, examples: Sequence[Example], vectors: WordVectors, paragraph_length: int, question_length: int
    ) -> None:
        ordinary_examples = [example for example in examples if not isinstance(example, IndexExample)]
        groups = [example.group for example in examples if isinstance(example, IndexExample)]
        arguments = vectors, paragraph_length, question_length
        self.corpus = Corpus(ordinary_examples, *arguments) if ordinary_examples else None
        self.group_corpus = GroupCorpus(groups, *arguments) if groups else None

    def compute_max_answer_words(self) -> int:
        """Computes the 99th percentile of the answer lengths in each corpus, and returns the higher value."""
        corpora = [self.corpus, self.group_corpus.corpus if self.group_corpus else None]
        answer_lengths = [corpus.answer_lengths for corpus in corpora if corpus and len(corpus.answer_lengths)]
        return max(int(np.percentile(lengths, 99, method="higher")) for lengths in answer_lengths)

    def make_pipeline(
        self,
        batch_size: int,
        supports_no_answer: bool,
        uses_subwords: bool,
        negatives: float = 0.0,
        seed: int = 0,
        variation: float = 0.0,
        soft_labels: SoftLabels | None = None,
        excerpt_length: int = 0,
        max_unanswerable_windows: int = MAX_UNANSWERABLE_WINDOWS,
    ) -> TrainingPipeline:
        """Returns the pipeline that produces the training batches.

        `TrainingConfig` documents `excerpt_length`, and `Pipeline` documents the other arguments.
        """
        uses_excerpts = uses_subwords and excerpt_length
        grouped = None
        if self.group_corpus:
            transform = GroupExcerptSelector(excerpt_length) if uses_excerpts else None
            grouped = GroupPipeline(self.group_corpus, batch_size, negatives, seed, variation, uses_subwords, transform)
        if self.corpus is None:
            assert grouped
            return grouped
        ordinary = Pipeline(
            self.corpus,
            batch_size,
            supports_no_answer=supports_no_answer,
            negatives=negatives,
            seed=seed,
            variation=variation,
            soft_labels=soft_labels,
            temperature=DISTILLATION_TEMPERATURE,
            uses_subwords=uses_subwords,
            transform=ExcerptSelector(excerpt_length) if uses_excerpts else None,
            max_unanswerable_windows=max_unanswerable_windows,
        )
        return MixedPipeline(ordinary, grouped) if grouped else ordinary
