"""A document in the format that was asked for: as text, as files on disk, or as one download."""

import os
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from linewise.core.document import Document, Gallery
from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.core.output import whole_file
from linewise.documents.writers.html import to_html, to_page
from linewise.documents.writers.latex import to_article, to_latex
from linewise.documents.writers.markdown import to_markdown
from linewise.documents.writers.text import to_text

# Each name of a format, with its file's ending.
_ENDINGS = {"html": "html", "htm": "html", "docx": "docx", "word": "docx"}
_ENDINGS |= {"md": "md", "markdown": "md", "tex": "tex", "latex": "tex"}
_MEDIA_TYPES = {
    "html": "text/html; charset=utf-8",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "md": "text/markdown; charset=utf-8",
    "tex": "application/x-tex",
}

# Makes a document whose figures are in this image format.
Builder = Callable[[str], Document]


@dataclass(frozen=True)
class Download:
    """A file's name, its media type and its bytes."""

    name: str
    media_type: str
    content: bytes


def as_text(document: Document, format: str) -> str:
    """A document without figures, as text to paste."""
    ending = _ENDINGS.get(choice("format", format, ("text", *_ENDINGS)), "text")
    if ending == "docx":
        raise OptionError('A Word table is a file, not text. Use write_table, with a path such as "table.docx".')
    writers: dict[str, Callable[[Document], str]] = {
        "text": to_text,
        "html": to_html,
        "md": to_markdown,
        "tex": to_latex,
    }
    return writers[ending](document)


def named_format(format: str) -> str:
    """A format's ending, from any of its names."""
    return _ENDINGS[choice("format", format, _ENDINGS)]


def path_format(path: str | os.PathLike[str]) -> str:
    """The format that a file's ending asks for."""
    ending = Path(path).suffix.lower()[1:] if isinstance(path, str | os.PathLike) else ""
    if ending not in _ENDINGS or ending == "word":
        raise OptionError(f"A document is written as .html, .docx, .md or .tex; got {path}. Change its ending.")
    return _ENDINGS[ending]


def write(build: Builder, path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> list[Path]:
    """Write a document and any figures beside it, all or none, and give their paths."""
    ending = path_format(path)
    target, made = Path(os.path.expanduser(path)), None  # noqa: PTH111
    try:
        with ExitStack() as drafts:
            # Opened first, so that a bad path is refused before the work; and so it is replaced last.
            draft = drafts.enter_context(whole_file(path, inputs))
            content, figures = _files(build, ending, target.stem)
            draft.write_bytes(content)
            for name, image in figures.items():
                if not (folder := (target.parent / name).parent).is_dir():
                    folder.mkdir()
                    made = folder
                drafts.enter_context(whole_file(target.parent / name, inputs)).write_bytes(image)
    except BaseException:
        with suppress(OSError):
            if made:
                made.rmdir()
        raise
    return [target, *(target.parent / name for name in figures)]


def download(build: Builder, format: str, stem: str = "report") -> Download:
    """A document as one file: a zip archive where the format keeps its figures beside the text."""
    ending = named_format(format)
    content, figures = _files(build, ending, stem)
    if not figures:
        return Download(f"{stem}.{ending}", _MEDIA_TYPES[ending], content)
    from zipfile import ZIP_DEFLATED, ZipFile

    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, part in {f"{stem}.{ending}": content, **figures}.items():
            archive.writestr(name, part)
    return Download(f"{stem}-{ending}.zip", "application/zip", buffer.getvalue())


def _files(build: Builder, ending: str, stem: str) -> tuple[bytes, dict[str, bytes]]:
    document = build("pdf" if ending == "tex" else "png")
    if ending == "html":
        return to_page(document).encode(), {}
    if ending == "docx":
        from linewise.documents.writers.word import to_word  # Late, because it loads python-docx.

        return to_word(document), {}
    # The folder's name stands in LaTeX and Markdown source, so it is kept plain, yet distinct for each report.
    plain = re.sub(r"[^A-Za-z0-9_-]+", "", stem)[:80]
    mark = "" if plain == stem else f"{zlib.crc32(os.fsencode(stem)):08x}"
    folder = f"{plain}{mark}-figures"
    galleries = (element for element in document if isinstance(element, Gallery))
    figures = {name: image.content for gallery in galleries for name, image in gallery.files(folder)}
    return (to_markdown if ending == "md" else to_article)(document, folder).encode(), figures
