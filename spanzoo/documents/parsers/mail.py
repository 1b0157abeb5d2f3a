"""Parses e-mail messages in the .eml format."""

import codecs
import dataclasses
import email.parser
import email.policy
import re
from email.message import EmailMessage
from pathlib import Path
from typing import cast

from spanzoo.data.errors import InputError
from spanzoo.data.text.surrogates import replace_surrogates
from spanzoo.documents.document import Block, BlockType, Document
from spanzoo.documents.parsers.html import convert_html
from spanzoo.documents.parsers.text import convert_text

_EXTRACTED_HEADERS = ("From", "To", "Cc", "Date", "Subject")
# A header is truncated to this many characters, because the `email` package takes quadratic time to parse some headers.
_MAX_HEADER_LENGTH = 4000
_QUOTE_MARKER = re.compile(r"^(?:> ?)+", re.MULTILINE)


class _HeaderPolicy(email.policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> str:
        # The `email` package doesn't recognize a transfer encoding that is followed by whitespace.
        return super().header_fetch_parse(name, value[:_MAX_HEADER_LENGTH].rstrip())


def parse_email(content: bytes, path: Path) -> Document:
    """Returns the main headers and the body, including forwarded messages. Attachments are listed as omissions."""
    document = Document([])
    try:
        parser = email.parser.BytesParser(EmailMessage, policy=_HeaderPolicy())
        message = cast(EmailMessage, parser.parsebytes(_normalize_line_ends(content.removeprefix(codecs.BOM_UTF8))))
        document.title = _get_header(message, "Subject")
        _add_message(message, document, path)
    except InputError:
        raise
    # The standard library raises these exceptions for some malformed headers, and for parts that are nested too deeply.
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged e-mail message ({type(error).__name__}). Save it again.") from error
    return document


def _normalize_line_ends(content: bytes) -> bytes:
    """Ends each line with LF, and removes any whitespace after a quoted-printable soft line break, which is a "=".

    RFC 2045 allows that whitespace, but the `email` package doesn't. It also drops text after a "=" and a lone CR.
    """
    lines = [line.rstrip() if line.rstrip().endswith(b"=") else line for line in content.splitlines()]
    return b"\n".join(lines) + b"\n"


def _get_header(message: EmailMessage, name: str) -> str:
    return " ".join(replace_surrogates(str(message.get(name, ""))).split())


def _add_message(message: EmailMessage, document: Document, path: Path) -> None:
    lines = [f"{name}: {value}" for name in _EXTRACTED_HEADERS if (value := _get_header(message, name))]
    if lines:
        document.blocks.append(Block(BlockType.TABLE_ROW, "\n".join(lines)))
    _add_part(message, document, path)


def _add_part(part: EmailMessage, document: Document, path: Path) -> None:
    content_type = part.get_content_type()
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, EmailMessage)]
        if content_type == "multipart/alternative":
            children = children[-1:] if _has_html(children) else children[:1]
        for child in children:
            if content_type == "message/rfc822":
                _add_message(child, document, path)
            else:
                _add_part(child, document, path)
    elif part.is_attachment() or content_type not in ("text/plain", "text/html"):
        document.omissions.append(f"the attachment {part.get_filename() or content_type!r} was not read")
    else:
        _add_body(part, document, path)


def _has_html(alternatives: list[EmailMessage]) -> bool:
    """Returns whether the last of `alternatives` is HTML.

    Mail clients display the HTML alternative, so the plain-text alternative may be only a stub.
    """
    return any(part.get_content_type() in ("text/html", "multipart/related") for part in alternatives[-1:])


def _add_body(part: EmailMessage, document: Document, path: Path) -> None:
    payload = part.get_payload(decode=True)
    charset = part.get_content_charset("utf-8")
    try:
        text = payload.decode(charset, errors="replace") if isinstance(payload, bytes) else ""
    except LookupError:
        document.omissions.append(f"a part in the unknown encoding {charset!r} was not read")
        return
    if "\ufffd" in text:
        document.omissions.append(f"some characters are invalid in its encoding, {charset!r}")
    if part.get_content_type() == "text/html":
        body = convert_html(text, path, is_fragment=True)
    else:
        body = convert_text(_QUOTE_MARKER.sub("", text))
    document.blocks.extend(dataclasses.replace(block, anchor=None, offset=None) for block in body.blocks)
    document.omissions.extend(body.omissions)
