"""Defines the request and response bodies. The OpenAPI page shows their docstrings and field descriptions."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from spanzoo.inference.answers import Answer, SourcedAnswer
from spanzoo.inference.input_validation import MAX_QUESTION_WORDS, MAX_TOP_K
from spanzoo.retrieval.collection import DEFAULT_HIT_COUNT

EXAMPLE_QUESTION = "Who built the mill?"
EXAMPLE_CONTEXT = "The mill was built by Ada Renn."
MAX_TEXT_COUNT = 10_000
MAX_PASSAGE_COUNT = 1000
MAX_DOCUMENT_COUNT = 10_000

Question = Annotated[
    str, Field(description=f"From 1 to {MAX_QUESTION_WORDS} words.", json_schema_extra={"minLength": 1})
]
Directory = Annotated[
    str | None, Field(description="Limits a search of the index to one of the `directories` of GET /documents.")
]
Matches = Annotated[
    list[tuple[int, int]],
    Field(description="The start and end of each word in `text` that matches the question, in code points."),
]
Url = Annotated[str | None, Field(description="Null unless the file was indexed with --base_url.")]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class AnswerRequest(_Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"question": EXAMPLE_QUESTION, "context": EXAMPLE_CONTEXT}]}
    )

    question: Question
    context: str | Annotated[list[str], Field(max_length=MAX_TEXT_COUNT, fail_fast=True)] | None = Field(
        None, description="A text or a list of texts. If omitted, the server searches its index."
    )
    directory: Directory = None
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="The maximum number of answers.")
    allow_no_answer: bool = False
    min_score: float = Field(0.0, ge=0, le=1)


class SearchRequest(_Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"question": EXAMPLE_QUESTION}]})

    question: Question
    directory: Directory = None
    top_k: int = Field(DEFAULT_HIT_COUNT, ge=1, le=MAX_TOP_K, description="The maximum number of passages.")


class PassagesRequest(_Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "docs/guide.pdf"}]})

    name: str = Field(description="The name of an indexed file.")
    start: int = Field(0, ge=0, description="The position of the first passage.")
    count: int = Field(100, ge=1, le=MAX_PASSAGE_COUNT, description="The maximum number of passages.")


class FilePassage(BaseModel):
    """A passage of an indexed file."""

    text: str
    heading_path: list[str]
    page: int | None
    position: int = Field(description="The passage's index within its file, counted from 0.")


class SearchPassage(FilePassage):
    """A passage that matches the question."""

    score: float
    source: str = Field(description="The same as `name`. The server does not reveal absolute paths.")
    name: str = Field(description="The file's path, starting at the indexed directory.")
    url: Url
    matches: Matches


class ContextPassage(BaseModel):
    """A sentence of the request's `context` that contains an answer."""

    text: str
    score: float = Field(description="The score of its best answer.")
    document: int = Field(description="The index of its text, if `context` is a list.")
    start: int = Field(description="Its offset in that text, in code points.")
    matches: Matches


class AnswerResponse(BaseModel):
    answers: list[Answer | SourcedAnswer]
    passages: list[SearchPassage | ContextPassage]


class SearchResponse(BaseModel):
    passages: list[SearchPassage]


class Document(BaseModel):
    name: str
    url: Url
    passage_count: int


class PassagesResponse(BaseModel):
    passage_count: int = Field(description="The number of the file's passages, regardless of `start` and `count`.")
    passages: list[FilePassage]


class DirectorySummary(BaseModel):
    name: str
    document_count: int = Field(description="Includes the files in its subdirectories.")


class DocumentsResponse(BaseModel):
    document_count: int = Field(description="The number of files, regardless of `start` and `count`.")
    passage_count: int
    directories: list[DirectorySummary]
    documents: list[Document]


class HealthResponse(BaseModel):
    status: Literal["ready"]
    index: bool = Field(description="Whether the server has an index.")
    can_abstain: bool = Field(description="Whether the model supports `allow_no_answer`.")


class ErrorResponse(BaseModel):
    detail: str = Field(description="The cause.")
