"""Every example in the README and the manual runs, and every link leads somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import linewise as lw
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, run, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, namespace, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
        elif language == "console":
            command, _, shown = code.partition("\n")
            capsys.readouterr()
            assert run(*shlex.split(command)[2:]).out == shown
        else:
            for line in re.findall(r"^linewise (.*)", code.replace("\\\n", " "), re.MULTILINE):
                done = run(*shlex.split(line, comments=True))
                assert done.code == 0, (line, done.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_lists_each_public_name_once():
    sections = (ROOT / "docs" / "reference.md").read_text().split("\n## ")[1:]
    listed = [sorted(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", text, re.M)))) for text in sections]
    members = [name for name in dir(lw.Model) if not name.startswith("_")]
    assert listed == [sorted(lw.__all__), sorted(FIT_OPTIONS | READ_OPTIONS), members]
