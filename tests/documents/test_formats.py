"""Users' text stays text in every format, read back with that format's own parser."""

import io
import shutil
import subprocess

import docx
import pytest
from lxml import html
from markdown_it import MarkdownIt
from narrative.samples import flat

from linewise.core.advice import Change
from linewise.core.document import Bullets, Callout, Code, Grid, Heading, Paragraph
from linewise.documents.writers.html import to_page
from linewise.documents.writers.latex import to_article
from linewise.documents.writers.markdown import to_markdown
from linewise.documents.writers.text import to_text
from linewise.documents.writers.word import to_word

TEXTS = [
    *("<script>alert(1)</script>", "\\input{x}", "a_b|c", "$x$", "[red]", "=1+1", "*a* _b_ `c` ~~d~~", "&amp; %#^"),
    *("# h", "1. one", "- item", "---", "> q", "```", "![i](u) <http://x.org>", "x\\", "a--b,,c", "\\end{document}"),
]


def everywhere(text):
    grid = Grid((text, "n"), ((text, "1"), ("2", text)), "ll", text, text, frozenset([0]))
    return Heading(text, 1), Paragraph(text), Bullets((text,)), Code(text), Callout("ok", "Lead.", text), grid


DOCUMENT = tuple(element for text in TEXTS for element in everywhere(text))
PLACES = 10


def from_markdown(document):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(document))


@pytest.mark.parametrize("write", [to_page, from_markdown])
@pytest.mark.parametrize("text", TEXTS)
def test_html_and_markdown(write, text):
    def parsed(text):
        return html.document_fromstring(write(everywhere(text))).body

    assert [node.tag for node in parsed(text).iter()] == [node.tag for node in parsed("plain").iter()]
    assert parsed(text).text_content() == parsed("plain").text_content().replace("plain", text)


def test_word():
    file = docx.Document(io.BytesIO(to_word((*DOCUMENT, Paragraph("bell \x07 \ufffe")))))
    cells = [cell.text for table in file.tables for row in table.rows for cell in row.cells]
    texts = [paragraph.text.removeprefix("Lead. ") for paragraph in file.paragraphs] + cells
    assert all(texts.count(text) == PLACES for text in TEXTS) and "bell \\x07 \\ufffe" in texts
    assert {"Title", "List Bullet", "Caption", "Code"} <= {paragraph.style.name for paragraph in file.paragraphs}


def test_latex_source_has_no_command_of_the_users():
    source = to_article(DOCUMENT)
    assert "\\input" not in source and source.count("\\end{document}") == 1 and "$" not in source.replace("\\$", "")


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles_to_the_same_text(engine, tmp_path):
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} or pdftotext is not installed")
    long = Grid(("a", "b"), (("[x]", "*"),) * 60, "", "A long table")
    source = to_article((*DOCUMENT, long, Paragraph("β₁ ≠ χ² − ŷ é 体 ж")))
    (tmp_path / "r.tex").write_text(source, encoding="utf-8")
    subprocess.run([engine, "-halt-on-error", "r.tex"], cwd=tmp_path, check=True, capture_output=True, input=b"")
    text = flat(subprocess.check_output(["pdftotext", "r.pdf", "-"], cwd=tmp_path, encoding="utf-8"))
    assert [wanted for wanted in TEXTS if wanted not in text] == []


@pytest.mark.parametrize("dialect", ["python", "shell"])
@pytest.mark.parametrize(
    "options",
    [
        {"formula": "`body weight` ~ " + " + ".join(f"log(x{at})" for at in range(20))},
        {"formula": 'y ~ I(site != "St. Ives") + dose * age + sex', "cluster": "home town", "se": "cr2"},
        {"missing": {"pain at rest": [-9, 99], "note": ["don't know"]}, "dates": "dmy"},
    ],
)
def test_a_remedy_stays_on_one_line_so_that_it_can_be_pasted(options, dialect):
    change, after = Change("mend it", options), "Then more words follow, which are wrapped as any others are."
    lines = to_text((Bullets((f"It is so. {change.sentence(dialect)} {after}",)),), columns=40).splitlines()
    assert [line.strip() for line in lines if len(line) > 40] == [f"{change.spell(dialect)}."]
