import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from spanzoo.data.errors import InputError
from spanzoo.data.files import compression
from spanzoo.data.formats.load import load_examples
from tests.conftest import CASES


def make_zip(*contents, names=("questions", "more")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in zip(names, contents, strict=False):
            archive.writestr(name, content)
    return buffer.getvalue()


def make_macos_zip(content):
    return make_zip(content, b"\0", names=("questions", "__MACOSX/._questions"))


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, make_zip, make_macos_zip]


@pytest.fixture
def load_content(tmp_path):
    def load_content(content):
        (tmp_path / "file").write_bytes(content)
        return load_examples(tmp_path / "file")

    return load_content


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("name", ["squad.json", "datasets.jsonl", "excel.csv"])
def test_compression_and_format_are_detected_from_content(load_content, name, compress):
    assert load_content(compress((CASES / name).read_bytes())) == load_examples(CASES / name)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_truncated_archive_is_rejected(load_content, compress):
    with pytest.raises(InputError, match="corrupt or truncated"):
        load_content(compress((CASES / "squad.json").read_bytes())[:-30])


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
def test_size_limit_applies_to_decompressed_bytes(load_content, compress, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="which is the limit"):
        load_content(compress(b" " * 1001))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (make_zip(b"a", b"b"), "contains 2 files"),
        (make_zip(b"", names=["[Content_Types].xml"]), "Office workbook or document.*CSV UTF-8"),
        ("question,context,answer".encode("utf-16"), "isn't UTF-8"),
        (
            b"question,context,answer\n" + b"Who?,Ann,Ann\n" * 2000 + b"Who?,In\xe9s,s",
            "line 2002, isn't UTF-8",
        ),
    ],
    ids=["empty", "two files", "workbook", "UTF-16", "Latin-1"],
)
def test_unreadable_content_is_rejected(load_content, content, message):
    with pytest.raises(InputError, match=message):
        load_content(content)


def test_directory_or_missing_path_is_rejected(tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        load_examples(tmp_path)
    with pytest.raises(InputError, match=r"'sqaud' is neither.*squad, squad2, sample"):
        load_examples("sqaud")
