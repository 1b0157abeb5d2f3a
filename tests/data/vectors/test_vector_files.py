import gzip
import hashlib
import io
import os
import zipfile

import numpy as np
import pytest

from spanzoo.data.errors import InputError
from spanzoo.data.vectors import cache, glove, parsing
from spanzoo.data.vectors.glove import read_vectors
from tests.conftest import CASES

VECTOR_CASES = CASES / "vectors"
TWO_VECTORS = b"the 0.1 -0.2 0.3\nlamp -0.7 0.8 0.9\n"


def assert_two_vectors(result):
    words, table = result
    assert words == ["the", "lamp"]
    np.testing.assert_array_equal(table, np.float16([[0.1, -0.2, 0.3], [-0.7, 0.8, 0.9]]), strict=True)


@pytest.fixture
def write_vector_file(tmp_path, directories):
    def write_vector_file(content):
        (tmp_path / "vectors.txt").write_bytes(content)
        return str(tmp_path / "vectors.txt")

    return write_vector_file


@pytest.fixture
def parse_calls(monkeypatch):
    """Enables caching for files of any size, and records each call to `parse_vectors`."""
    calls = []

    def record_parse_call(*args):
        calls.append(args)
        return parsing.parse_vectors(*args)

    monkeypatch.setattr(cache, "MIN_CACHED_BYTES", 0)
    monkeypatch.setattr(cache, "parse_vectors", record_parse_call)
    return calls


def test_glove_words_may_contain_spaces():
    words, table = read_vectors(str(VECTOR_CASES / "glove-spaces.txt"))
    assert words == ["the", ". . .", "lamp", "at name@example.com"]
    np.testing.assert_array_equal(table[[1, 3]], np.float16([[0.4, 0.5, -0.6], [0.0, 0.1, 0.2]]))


def test_word2vec_header_is_skipped():
    assert_two_vectors(read_vectors(str(VECTOR_CASES / "word2vec-header.txt")))


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + TWO_VECTORS.replace(b"\n", b"\r\n\r\n"),
        TWO_VECTORS.replace(b"\n", b"\r"),
        TWO_VECTORS.replace(b" ", b"\t"),
        TWO_VECTORS.replace(b" ", b"  "),
        TWO_VECTORS.replace(b"0.1", b"1e-1") + b"the 1 1 1",
        gzip.compress(TWO_VECTORS, mtime=0),
    ],
)
def test_format_variants_give_same_vectors(write_vector_file, content):
    assert_two_vectors(read_vectors(write_vector_file(content)))


def test_words_that_look_like_numbers_comments_or_spaces_are_preserved(write_vector_file):
    words = ["1904", "nan", "#", '"', "\u00a0", "\u0085", "route 66"]
    assert read_vectors(write_vector_file("".join(f"{word} 1 2\n" for word in words).encode()))[0] == words


def test_keep_argument_retains_words_beyond_vocabulary_limit(write_vector_file, monkeypatch):
    monkeypatch.setattr(glove, "VOCABULARY_SIZE", 2)
    monkeypatch.setattr(parsing, "_BLOCK_LINES", 2)
    words, table = read_vectors(write_vector_file(b"a 0.5\nb 1\nc 2\nd 3\ne 4\n"), keep=["e", "a", "z"])
    assert (words, table.tolist()) == (["a", "b", "e"], [[0.5], [1], [4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "doesn't start with a word vector"),
        (b"question,context\n", "doesn't start with a word vector"),
        (b"0 3\n", "no word vectors"),
        (b"3 3\n" + TWO_VECTORS, "has 2 vectors, but its first line says 3"),
        (b"1 3\nthe \x80\xff\x00", "is binary"),
        (TWO_VECTORS + b"oil 0.1 0.2", "line 3,.*3 numbers"),
        (TWO_VECTORS + b"oil 0.1 0.2 0.3 0.4", "line 3,"),
        (TWO_VECTORS + b"oil 0.1 nan 0.3", "line 3,"),
        (TWO_VECTORS + b"oil 0.1 1e6 0.3", "line 3,"),
        pytest.param(b"x" * 2**21, "line 1, is too long", id="long line"),
    ],
)
def test_malformed_file_is_rejected(write_vector_file, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(write_vector_file(content))


def test_oversized_file_is_rejected(write_vector_file, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="which is the limit"):
        read_vectors(write_vector_file(gzip.compress(TWO_VECTORS * 10)))


def test_unknown_source_error_lists_named_sets():
    with pytest.raises(InputError, match=r"glove\.6B\.100d"):
        read_vectors("glove.7B")


def test_cache_is_invalidated_when_file_changes(write_vector_file, parse_calls, directories):
    path = write_vector_file(TWO_VECTORS)
    assert_two_vectors(read_vectors(path))
    assert_two_vectors(read_vectors(path))
    assert len(parse_calls) == 1
    assert read_vectors(write_vector_file(TWO_VECTORS + b"oil 1 2 3"))[0][-1] == "oil"
    assert len(os.listdir(directories.cache / "vectors")) == 2


@pytest.mark.parametrize("suffix", ["npy", "json"])
@pytest.mark.parametrize("length", [0, -4])
def test_corrupt_cache_is_rebuilt(write_vector_file, parse_calls, directories, suffix, length):
    path = write_vector_file(TWO_VECTORS)
    read_vectors(path)
    (file,) = directories.cache.glob(f"vectors/*.{suffix}")
    file.write_bytes(file.read_bytes()[:length])
    assert_two_vectors(read_vectors(path))
    assert_two_vectors(read_vectors(path))
    assert len(parse_calls) == 2


def test_unwritable_cache_logs_warning(write_vector_file, parse_calls, directories, caplog):
    directories.cache.touch()
    assert_two_vectors(read_vectors(write_vector_file(TWO_VECTORS)))
    assert "parsed again next time" in caplog.text


@pytest.mark.parametrize(("name", "archive"), glove.GLOVE_SETS.items())
def test_named_set_is_downloaded_and_parsed_once(server, parse_calls, monkeypatch, name, archive):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("glove.6B.50d.txt", "other 0.5")
        file.writestr(f"{name}.txt", TWO_VECTORS)
    server.files[archive] = buffer.getvalue()
    with pytest.raises(InputError, match="checksum is wrong"):
        read_vectors(name)

    monkeypatch.setitem(glove.CHECKSUMS, archive, hashlib.sha256(buffer.getvalue()).hexdigest())
    assert_two_vectors(read_vectors(name))
    assert_two_vectors(read_vectors(name))
    assert (len(server.requests), len(parse_calls)) == (2, 1)


def test_named_set_in_data_directory_is_not_downloaded(server, parse_calls, directories):
    directories.data.mkdir()
    (directories.data / "glove.6B.100d.txt").write_bytes(TWO_VECTORS)
    assert_two_vectors(read_vectors("glove.6B.100d"))
    assert not server.requests
    assert os.listdir(directories.data) == ["glove.6B.100d.txt"]
