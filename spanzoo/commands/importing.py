"""The `--import` flag, which imports a user's modules to register their custom classes."""

import importlib.util
import sys
from collections.abc import Sequence

from spanzoo.data.errors import InputError
from spanzoo.data.files.home import expand_home
from spanzoo.runtime import start_tensorflow


def import_user_modules(names: Sequence[str]) -> None:
    """Imports each file path or module name. An exception in the user's code propagates with its traceback."""
    for name in names:
        path = expand_home(name)
        spec = importlib.util.spec_from_file_location(path.stem, path) if path.is_file() else None
        if spec and spec.loader:
            start_tensorflow()
            sys.path.append(str(path.resolve().parent))  # Lets the file import other modules in its directory.
            module = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(spec.name, module)
            spec.loader.exec_module(module)
        elif _is_installed_module(name):
            start_tensorflow()
            importlib.import_module(name)
        else:
            raise InputError(f"--import={name} is neither a Python file nor an installed module.")


def _is_installed_module(name: str) -> bool:
    """Returns whether the top-level package of `name` is installed.

    Submodules are not checked, because `find_spec` on a submodule would import its package.
    """
    components = name.split(".")
    if name.endswith(".py") or not all(component.isidentifier() for component in components):
        return False
    return importlib.util.find_spec(components[0]) is not None
