"""Provides sample files in the text formats, and helpers that parse the samples."""

import io
import json
import zipfile
from email.message import EmailMessage
from pathlib import Path

from spanzoo.documents.chunking import chunk_document


def get_passages(parse, source):
    """Returns the heading path and the text of each passage of `source`, which is text or bytes."""
    content = source.encode() if isinstance(source, str) else source
    return [(passage.heading_path, passage.text) for passage in chunk_document(parse(content, Path("sample")))]


def get_passage_texts(parse, source):
    return [text for _, text in get_passages(parse, source)]


def build_epub(chapters, extra_members=None):
    """Returns an EPUB book of `chapters`.

    The chapters' file names sort in the reverse of the spine order. If a chapter is None, its file is omitted.
    """
    items = "".join(
        f'<item id="c{index}" href="c%20{index}.xhtml" media-type="application/xhtml+xml"/>'
        for index in range(len(chapters))
    )
    spine = "".join(f'<itemref idref="c{index}"/>' for index in reversed(range(len(chapters))))
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="book/package.opf"/></container>',
        "book/package.opf": f"<package><title>Mills</title>{items}{spine}</package>",
        **{f"book/c {index}.xhtml": text for index, text in enumerate(reversed(chapters)) if text is not None},
        **(extra_members or {}),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def build_email():
    """Returns a message with an HTML alternative in Latin-1, an attachment and a forwarded message."""
    forwarded = EmailMessage()
    forwarded["From"] = "ada@example.org"
    forwarded.set_content("> The key is under\n> the mat.")
    message = EmailMessage()
    message["From"] = "Zoë <zoe@example.org>"
    message["Subject"] = "Café hours"
    message.set_content("Open this message in a browser.")
    message.add_alternative("<p>The café opens at <b>nine</b>.</p>", subtype="html", charset="iso-8859-1")
    message.set_boundary("inner")
    message.add_attachment(b"%PDF-", maintype="application", subtype="pdf", filename="menu.pdf")
    message.add_attachment(forwarded)
    message.set_boundary("outer")
    return message.as_bytes()


def build_notebook():
    table = "<table><tr><th></th><th>rain</th></tr><tr><th>May</th><td>40</td></tr></table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
        {"output_type": "execute_result", "data": {"text/html": table, "text/plain": "rain May 40"}},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Rainfall\n", "Load the readings:"]},
        {"cell_type": "code", "source": "load()", "outputs": outputs},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()


RESTRUCTUREDTEXT = """\
.. _mill:

=====
Mills
=====

.. toctree::

   wheels

See :ref:`the guide <guide>` and ``mill.start()``, rated for 10\\ :sup:`6` turns. Run::

    mill --start
      --fast

Settings
--------

.. setting:: SPEED
   :noindex:

   Turns a minute.

   .. note:: Stop the wheel first.

.. include:: other.rst

====== =====
Name   Built
====== =====
Mill   1802
====== =====

+------+-------+
| Name | Depth |
+======+=======+
| Well | 38    |
|      | m     |
+------+-------+

.. list-table::
   :header-rows: 1

   * - Name
     - Leaves
   * - Ferry
     - six

Steps
-----

1. Open the
   sluice.
2. Wait.
"""

ASCIIDOC = """\
= Mills
:owner: Ada Renn

// A comment.
Built by *{owner}*, see link:map.html[the map]. Run:

[source,sh]
----
mill --start
  --fast
----

include::other.adoc[]

[[settings]]
== Settings

speed::
Turns a minute.
+
The default is 4.

[cols="1,1",options="header"]
|===
|Name
|Built

|Mill
|1802
|===

== Steps

. Open the
  sluice.
. Wait.
"""

MDX = """\
---
title: Mills
---
import {Tabs,
  TabItem} from '@theme/Tabs'

{/* A comment. */}

<Tabs onChange={() => go({a: 1})}>
  <TabItem label="Linux">
    Run `<Mill>` first.
  </TabItem>
</Tabs>

:::tip
Oil the wheel.
:::

```js
import mill from 'mill'
```
"""
