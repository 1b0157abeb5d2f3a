"""Code shared by the parsers for Word, PowerPoint and OpenDocument files.

The anydoc library resolves list numbers, tables, notes, text boxes, charts and equations. It keeps hidden text, and it
drops headers, superscripts and several kinds of form field without a warning. Each parser therefore rewrites the file's
XML so that it contains exactly the visible text, in elements that anydoc reads, and then converts anydoc's output.
"""
