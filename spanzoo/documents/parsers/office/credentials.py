"""Detects tables that store passwords or secret keys."""

import itertools
import re
from collections.abc import Sequence

from spanzoo.data.formats.field_names import normalize_name
from spanzoo.data.formats.table_rows import Row

# Matches a normalized column name that ends with a word for a secret. For example, "login_password" matches, and
# "Password policy" doesn't.
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase|code)|pwd|passwort|kennwort|motdepasse|contraseña|wachtwoord|senha|secret|otpauth|totp"
    r"|(secret|access|private|api|recovery|encryption)key|(access|api|auth|bearer|refresh|session|secret)token"
    r"|connectionstring)s?(hash|value)?\d*$|^(pw|pin|cvv)$"
)
_MAX_NAME_WORDS = 4
_SECRET_VALUE = re.compile(r"(?=.*[^\W\d])(?=.*\d)\S{6,200}")  # Matches one token with letters and digits.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY")


def contains_secrets(header_rows: Sequence[Row], rows: Sequence[Row]) -> bool:
    """Returns whether a column is named like a secret, or a row has a private key or a labelled secret.

    Password managers and browsers export a column whose name ends in "password".

    Args:
        header_rows: The rows that name the columns.
        rows: All rows of the table.
    """
    if any(_is_secret_name(cell) for row in header_rows for cell in row.cells):
        return True
    for row in rows:
        if any(_PRIVATE_KEY.search(cell) for cell in row.cells):
            return True
        for label, value in itertools.pairwise(row.cells):
            if _SECRET_VALUE.fullmatch(value) and _is_secret_name(label):
                return True
    return False


def _is_secret_name(cell: str) -> bool:
    name = cell.partition("(")[0]
    return len(name.split()) <= _MAX_NAME_WORDS and _SECRET_NAME.search(normalize_name(name[:100])) is not None
