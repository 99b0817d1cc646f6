"""The XML parts of a zipped workbook."""

import posixpath
from collections.abc import Iterator
from xml.parsers import expat
from zipfile import ZipFile

BLOCK_BYTES = 2**18


def start_tags(archive: ZipFile, part: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each element's name, without its prefix, and its attributes. The part is never held whole."""
    tags: list[tuple[str, dict[str, str]]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, attributes: tags.append((name.rpartition(":")[2], attributes))
    with archive.open(part) as stream:
        while block := stream.read(BLOCK_BYTES):
            parser.Parse(block)
            yield from tags
            tags.clear()
    parser.Parse(b"", True)
    yield from tags


def related_parts(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that an Office part refers to, by identifier. "" is the package itself."""
    folder, name = posixpath.split(part)
    # Office ignores letter case in paths.
    stored = {path.casefold(): path for path in archive.namelist()}
    parts = {}
    for tag, attributes in start_tags(archive, stored[posixpath.join(folder, "_rels", f"{name}.rels").casefold()]):
        if tag == "Relationship":
            path = posixpath.normpath(posixpath.join(folder, attributes["Target"])).lstrip("/").casefold()
            if path in stored:
                parts[attributes["Id"]] = posixpath.basename(attributes["Type"]), stored[path]
    return parts
