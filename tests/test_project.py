"""Project-wide tests of the import order, the wheel's contents and the examples in the docs."""

import ast
import re
import shutil
import zipfile

import pytest

from tests.conftest import ROOT

TOP_LEVEL_PACKAGES = ("layers", "models", "data")
# A package may import only itself and the packages listed before it.
IMPORT_ORDER = (
    "data",
    "layers",
    "models",
    "documents",
    "storage",
    "huggingface",
    "inference",
    "huggingface.pipeline",
    "retrieval",
    "evaluation",
    "exporting",
    "training",
    "figures",
    "report",
    "server",
    "commands",
)
FORBIDDEN_IMPORTS = {
    "layers": r"tensorflow|spanzoo(?!\.layers)",
    "models": r"tensorflow|spanzoo(?!\.layers|\.models)",
    "data": r"keras|spanzoo(?!\.data)",
}


def list_modules(package):
    """Returns the paths of the Python files in `package`.

    The modules under `huggingface/pipeline` count as the separate package "huggingface.pipeline".
    """
    pipeline_paths = {
        path for path in (ROOT / "spanzoo/huggingface").rglob("*.py") if "huggingface/pipeline" in str(path)
    }
    if package == "huggingface.pipeline":
        return pipeline_paths
    return set((ROOT / "spanzoo" / package).rglob("*.py")) - pipeline_paths


def list_imports(package):
    """Returns every name that the package's modules import, including inside functions."""
    names = set()
    for path in list_modules(package):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


@pytest.mark.parametrize("package", IMPORT_ORDER)
def test_imports_follow_the_package_order(package):
    later_packages = IMPORT_ORDER[IMPORT_ORDER.index(package) + 1 :]
    prefixes = tuple(f"spanzoo.{name}." for name in later_packages)
    assert not {name for name in list_imports(package) if name.startswith(prefixes)}


@pytest.mark.parametrize("package", FORBIDDEN_IMPORTS)
def test_top_level_packages_are_independent(package):
    names = list_imports(package)
    assert names
    assert not {name for name in names if re.match(FORBIDDEN_IMPORTS[package], name)}


def test_wheel_contains_exactly_the_package_files(start_python, tmp_path):
    source = tmp_path / "source"
    ignore = shutil.ignore_patterns(".*", "runs", "tests", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, symlinks=True, ignore=ignore)
    output, errors = start_python(
        "-m", "build", "--no-isolation", "--outdir", tmp_path, source, cwd=tmp_path
    ).communicate()
    assert "Successfully built" in output, errors
    names = {name for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist() if ".dist-info/" not in name}
    files = [
        path for package in ("spanzoo", *TOP_LEVEL_PACKAGES) for path in (source / package).rglob("*") if path.is_file()
    ]
    assert names == {f"spanzoo/{path.relative_to(source).as_posix().removeprefix('spanzoo/')}" for path in files}


@pytest.mark.parametrize("page, expected", [("README.md", "Ada Renn"), ("docs/architecture.md", "Answer(text=")])
def test_documented_python_examples_run(page, expected, capsys, monkeypatch, tmp_path, skip_exports):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec("\n".join(examples).replace("from mine import Mine", "").replace("Mine(", "Shown("), {"__name__": "example"})
    assert expected in capsys.readouterr().out


def test_readme_and_metadata_state_the_same_python_versions():
    assert "python_requires = >=3.11,<3.15" in (ROOT / "setup.cfg").read_text()
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert "Python 3.11 to 3.14" in readme
    assert "Apple Silicon" in readme
