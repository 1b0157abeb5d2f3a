"""Writes small test documents, using libraries that are independent of spanzoo's parsers."""

import docx
from reportlab.pdfgen.canvas import Canvas

MILL = "The mill, now a museum, was built in 1802 by Ada Renn."
FERRY = "The Tarn ferry leaves at six and carries bicycles for free."
WELL = "The well behind the chapel is 38 metres deep."


def write_pdf(path, pages, **options):
    """Writes a PDF of `pages`, in which each page is a list of lines.

    A line that starts with "# " is drawn as a heading, and an empty line adds vertical space.
    """
    canvas = Canvas(str(path), **options)
    for number, lines in enumerate(pages, 1):
        if len(pages) > 2:
            canvas.setFont("Helvetica", 9)
            canvas.drawString(72, 800, "Village guide")
            canvas.drawString(280, 40, f"Page {number} of {len(pages)}")
        for row, line in enumerate(lines):
            canvas.setFont("Helvetica", 16 if line.startswith("# ") else 11)
            canvas.drawString(72, 740 - 14 * row, line.removeprefix("# "))
        canvas.showPage()
    canvas.save()
    return path


def write_word(path, heading, text):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Village guide"
    document.add_heading(heading)
    document.add_paragraph(text)
    document.save(path)
    return path


def write_village(directory):
    directory.mkdir(parents=True)
    (directory / "ferry.md").write_text(f"# Getting there\n\n{FERRY.replace('bicycles', '**bicycles**')}\n")
    write_word(directory / "well.docx", "Water", WELL)
    pages = [["# Welcome", "", "It rains all year."], ["# The mill", "", MILL], ["Please shut the gates."]]
    write_pdf(directory / "guide.pdf", pages)
    return directory
