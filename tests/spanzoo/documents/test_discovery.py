import os

import pytest

from spanzoo.documents.discovery import find_documents


def create_files(directory, names):
    for name in names.split():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()


def get_relative_paths(scan, directory):
    return [path.relative_to(directory).as_posix() for path in scan.files]


def test_scan_finds_documents_and_reports_skipped_files(tmp_path):
    create_files(tmp_path, "b/a.MD README GPL-3 Apache-2.0 LICENSE-MIT NEWS.gz passwords.html")
    create_files(tmp_path, ".env.txt .git/a.txt ~$a.docx node_modules/a.md a.png id_rsa tls.key old.doc passwords.txt")
    scan = find_documents(tmp_path)
    expected = ["Apache-2.0", "GPL-3", "LICENSE-MIT", "NEWS.gz", "README", "passwords.html", "b/a.MD"]
    assert get_relative_paths(scan, tmp_path) == expected
    assert [message.split()[0] for message in scan.skipped] == [f"{tmp_path}/old.doc", f"{tmp_path}/passwords.txt"]
    assert scan.other_file_counts == {".png": 1, ".key": 1, "no suffix": 1}


@pytest.mark.parametrize(
    "target, reason",
    [
        ("../secret.txt", "leads out"),
        (".private/bank", "hidden"),
        ("alias/bank.txt", "hidden"),
        ("id_rsa", "isn't read"),
        ("passwords.txt", "isn't read"),
        ("drafts/a.txt", "excluded"),
        ("absent.txt", "broken link"),
        ("notes.txt", "broken link"),
    ],
)
def test_symlink_does_not_bypass_scan_filters(target, reason, tmp_path):
    create_files(tmp_path, "secret.txt")
    directory = tmp_path / "docs"
    create_files(directory, ".private/bank .private/bank.txt id_rsa passwords.txt drafts/a.txt a.txt")
    (directory / "alias").symlink_to(".private")
    (directory / "loop").symlink_to(directory)
    (directory / "b.txt").symlink_to("a.txt")
    (directory / "notes.txt").symlink_to(target)
    scan = find_documents(directory, ["drafts/"])
    assert get_relative_paths(scan, directory) == ["a.txt", "b.txt"]
    (message,) = [message for message in scan.skipped if message.startswith(f"{directory}/notes.txt")]
    assert reason in message


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("_sources/**", ["a.pdf", "api/b.pdf", "api/_sources/c.txt"]),
        ("_sources", ["a.pdf", "api/b.pdf"]),
        ("*.pdf", ["_sources/a.txt", "api/_sources/c.txt"]),
    ],
)
def test_exclude_patterns_filter_files(pattern, expected, tmp_path):
    create_files(tmp_path, "a.pdf _sources/a.txt api/b.pdf api/_sources/c.txt")
    assert get_relative_paths(find_documents(tmp_path, [pattern]), tmp_path) == expected


def test_unreadable_directory_does_not_abort_the_scan(tmp_path, monkeypatch):
    create_files(tmp_path, "a/a.txt b/b.txt")
    scandir = os.scandir

    def deny_first_directory(path):  # File modes don't restrict the root user.
        if path == tmp_path / "a":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny_first_directory)
    scan = find_documents(tmp_path)
    assert get_relative_paths(scan, tmp_path) == ["b/b.txt"]
    assert scan.unreadable_directories == [tmp_path / "a"]
    assert "Permission denied" in scan.skipped[0]
