import gzip
import zipfile
from pathlib import Path

import pytest

from spanzoo import InputError
from spanzoo.documents import archives, loading
from spanzoo.documents.chunking import chunk_document
from spanzoo.documents.loading import parse_document
from tests.documents import MILL, write_pdf, write_word
from tests.spanzoo.documents.text_files import build_epub

TEXTS = {
    "a.txt": "The mill\r\n========\r\n\r\nThe mill, now a mu-\r\n  seum, was built\r\nin 1802 by Ada Renn.\r\n",
    "cr.txt": "The mill\r---\rThe mill, now a mu-\rseum, was built\rin 1802 by Ada Renn.",
    "a.rst": "The mill\r\n========\r\n\r\nThe mill, now a museum, was built\r\nin ``1802`` by *Ada* Renn.",
    "a.adoc": "= The mill\r\n\r\nThe mill, now a museum, was built\r\nin `1802` by *Ada* Renn.",
    "a.md": "\ufeff---\nlayout: x\n---\n# The *mill*\n\nThe mill, now a [museum](m.html), was built\n"
    "in `1802` by **Ada** Renn.",
    "a.html": """<?xml version="1.0" encoding="utf-8"?><html><head><style>p {}</style></head><body>
        <header><a href="/">Home</a></header><nav>Built by Bob</nav><div class="sidebar"><a href="x">Ferry</a></div>
        <ul><li><a href="a">One</a><li><a href="b">Two</a><li><a href="#c">Three</a></ul>
        <h1>The mill<a href="#m">¶</a></h1><!-- no --><script>var built = 1;</script><p hidden>Or by Bob.</p>
        <p>The mill, now a mu&shy;seum, was&nbsp;built <b>in</b>
        <i>1802</i> by Ada Renn.<sup><a href="#n">[1]</a></sup></p><footer>Built with love</footer></body></html>""",
}


@pytest.mark.parametrize("name", [*TEXTS, "a.md.gz", "a.pdf", "a.docx"])
def test_every_format_gives_the_same_passage(name, tmp_path):
    path = tmp_path / name
    if name == "a.pdf":
        write_pdf(path, [["# The mill", "", "The mill, now a mu-", "seum, was built in 1802", "by Ada Renn."]])
    elif name == "a.docx":
        write_word(path, "The mill", MILL)
    else:
        path.write_bytes(TEXTS[name].encode() if name in TEXTS else gzip.compress(TEXTS["a.md"].encode()))
    passage = list(chunk_document(parse_document(path)))[-1]
    assert passage.text == MILL
    assert passage.heading_path[-1] == "The mill"
    assert passage.page == (1 if name == "a.pdf" else None)


def write_zip(path, member, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, text)


@pytest.mark.parametrize(
    "name, write, message",
    [
        ("empty.docx", Path.touch, "damaged"),
        ("bad.docx", lambda path: write_zip(path, "word/document.xml", "<"), "damaged"),
        ("numbered.zip", lambda path: write_zip(path, "word/document2.xml", "<"), "damaged"),
        ("bad.epub", lambda path: write_zip(path, "META-INF/container.xml", "<"), "damaged EPUB"),
        ("app.html", lambda path: path.write_text("<script>show()</script>"), "no text of its own"),
        ("old.doc", lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0"), "old format"),
        ("latin.txt", lambda path: path.write_bytes("café au lait".encode("latin-1")), "UTF-8"),
        ("cut.ipynb", lambda path: path.write_text('{"cells":\n['), "line 2"),
        ("bomb.txt.gz", lambda path: path.write_bytes(gzip.compress(b" " * 2**23)), "4 MiB uncompressed"),
        ("bomb.docx", lambda path: write_word(path, "", " " * 2**21), "1 MiB uncompressed"),
        ("bomb.epub", lambda path: path.write_bytes(build_epub([" " * 2**21])), "1 MiB uncompressed"),
    ],
)
def test_error_names_the_file_and_the_cause(name, write, message, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_DOCUMENT_BYTES", 2**22)
    monkeypatch.setattr(archives, "MAX_MARKUP_BYTES", 2**20)
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        parse_document(tmp_path / name)


def test_private_key_is_rejected_only_with_skip_secrets(tmp_path):
    path = tmp_path / "deploy.txt"
    path.write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n-----END OPENSSH PRIVATE KEY-----\n")
    assert parse_document(path).blocks
    with pytest.raises(InputError, match="passwords or keys"):
        parse_document(path, skip_secrets=True)
