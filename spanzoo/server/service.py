"""Computes the API's response bodies. The calls block, so the routes run them in worker threads."""

from collections.abc import Sequence
from typing import Any

from spanzoo.data.errors import InputError
from spanzoo.inference.answers import Answer, SourcedAnswer
from spanzoo.inference.reader import Reader
from spanzoo.retrieval.analysis import analyze_query
from spanzoo.retrieval.catalog import IndexedFile, NotIndexedError, count_files_by_directory
from spanzoo.retrieval.collection import Collection, SearchResults
from spanzoo.retrieval.highlighting import find_matches
from spanzoo.retrieval.hit import Hit
from spanzoo.server.schemas import AnswerRequest, PassagesRequest, SearchRequest

JsonObject = dict[str, Any]


class Service:
    """Computes the response body of each API route.

    A response identifies a file by its relative `name`, and never by its absolute path.
    """

    def __init__(self, reader: Reader, collection: Collection | None) -> None:
        self._reader = reader
        self._collection = collection

    def answer_question(self, request: AnswerRequest) -> JsonObject:
        options = request.top_k, request.allow_no_answer, request.min_score
        if request.context is not None:
            if request.directory is not None:
                raise InputError("`directory` applies only to the index. Omit either it or `context`.")
            texts = [request.context] if isinstance(request.context, str) else request.context
            answers = self._reader.answer(request.question, texts, *options)
            passages = _serialize_sentences(request.question, texts, answers)
        elif self._collection is None:
            raise InputError("`context` is required, because the server was started without --index.")
        else:
            hits = self._collection.search(request.question, directory=request.directory)
            answers = self._reader.answer(request.question, SearchResults(hits), *options)
            passages = list(map(_serialize_hit, hits))
        return {"answers": list(map(_serialize_answer, answers)), "passages": passages}

    def search_passages(self, request: SearchRequest) -> JsonObject:
        hits = self._get_collection().search(request.question, request.top_k, request.directory)
        return {"passages": list(map(_serialize_hit, hits))}

    def list_documents(self, directory: str | None, start: int, count: int) -> JsonObject:
        files = self._get_collection().list_files(directory)
        file_counts = count_files_by_directory(files)
        return {
            "document_count": len(files),
            "passage_count": sum(file.passage_count for file in files),
            "directories": [{"name": name, "document_count": file_counts[name]} for name in sorted(file_counts)],
            "documents": list(map(_serialize_file, files[start : start + count])),
        }

    def load_passages(self, request: PassagesRequest) -> JsonObject:
        passages = self._get_collection().load_passages(request.name)
        selected = passages[request.start : request.start + request.count]
        return {
            "passage_count": len(passages),
            "passages": [
                {"text": passage.text, "heading_path": passage.heading_path, "page": passage.page, "position": position}
                for position, passage in enumerate(selected, request.start)
            ],
        }

    def _get_collection(self) -> Collection:
        if self._collection is None:
            raise NotIndexedError("The server was started without --index.")
        return self._collection


def _serialize_answer(answer: Answer) -> JsonObject:
    return vars(answer) | ({"source": answer.name} if isinstance(answer, SourcedAnswer) else {})


def _serialize_hit(hit: Hit) -> JsonObject:
    return hit.to_dict() | {"source": hit.name}


def _serialize_file(file: IndexedFile) -> JsonObject:
    return {"name": file.name, "url": file.url, "passage_count": file.passage_count}


def _serialize_sentences(question: str, texts: Sequence[str], answers: Sequence[Answer]) -> list[JsonObject]:
    """Returns the distinct sentences of `texts` that contain `answers`, as JSON objects in the order of `answers`.

    Each object's "matches" value has the offsets of the words that match `question`.
    """
    query_terms = set(analyze_query(question))
    sentences: dict[tuple[int, int], JsonObject] = {}
    for answer in answers:
        start, end = answer.sentence
        if (answer.document, start) not in sentences:
            text = texts[answer.document][start:end]
            sentences[answer.document, start] = {
                "text": text,
                "score": answer.score,
                "document": answer.document,
                "start": start,
                "matches": find_matches(text, query_terms),
            }
    return list(sentences.values())
