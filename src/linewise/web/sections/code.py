"""The Python and the command that give what the page shows."""

from collections.abc import Iterator

from linewise.core.advice import Change, python_literal
from linewise.core.document import Paragraph
from linewise.documents.sections.calls import python_fit, shell_command
from linewise.web.analysis import Analysis
from linewise.web.blocks import Block
from linewise.web.sections.settings import Settings

_MOST_INLINE_BYTES = 200_000


def code(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """Both, and where they run."""
    file, spec = analysis.file, analysis.fitted_spec
    path = file.name if file.origin in ("upload", "paste") else str(file.path.absolute())
    data, before = f'lw.example("{file.path.stem}")' if file.origin == "example" else python_literal(path), ""
    if file.origin == "upload":
        yield Paragraph(f"Run these in the folder that holds {file.name}.")
    elif file.origin == "paste":
        is_inline = file.path.stat().st_size <= _MOST_INLINE_BYTES
        if is_inline:
            cells = python_literal(file.path.read_text(encoding="utf-8", errors="replace"))
            before = f'from pathlib import Path\nPath({data}).write_text({cells}, encoding="utf-8")\n\n'
        needs = "The Python writes the pasted cells to a file, which the command needs" if is_inline else "Both need"
        yield {"type": "Save", "text": f"{needs}: {file.name}.", "name": file.name}
    per = {"per": analysis.steps} if analysis.steps else {}
    printing = f'print(model, model.explain({Change("", per)}), model.check(), sep="\\n\\n")'
    yield {"type": "Snippet", "title": "Python", "text": f"{before}{python_fit(spec, data)}\n{printing}"}
    yield {"type": "Snippet", "title": "Command", "text": shell_command("fit", path, spec, {"explain": True, **per})}
