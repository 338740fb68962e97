"""What a data set's folder holds, what it lacks, and whether its files are the published ones."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from renata.datasets.archives import BadFile, File, Stream
from renata.datasets.files import Files
from renata.datasets.reader import Reader, Source
from renata.errors import InputError

WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    files: Files
    present: list[Source]
    missing: list[Source]  # what the download stage would fetch

    @property
    def download_bytes(self) -> int:
        return sum(source.size_bytes for source in self.missing)

    def advice(self) -> str:
        """The files to get and where to put them."""
        lines = [f"Put these in {self.files.folder}, or set RENATA_DATA:"]
        for source in self.missing:
            name = f"{source.names[0]} to .{source.parts:03}" if source.parts else source.name
            origin = f"from {source.url}" if source.url else "your own file"
            lines.append(f"  {name}, {origin}{' (optional)' if source.optional else ''}")
        broken = [f"  Cannot use {name}: {why}" for name, why in self.files.broken.items()]
        return "\n".join(lines + broken)


def survey(reader: Reader, files: Files) -> Survey:
    """Looks at names only. Nothing is downloaded or written."""
    sources = reader.sources()
    present = [source for source in sources if files.matching(source.pattern)]
    absent = [source for source in sources if source not in present]
    return Survey(files, present, [s for s in absent if not s.optional or sources[-1] in absent])


def verify(source: Source, file: File, where: str, exact: bool) -> bool | None:
    """Whether the file is the published one, or None if no checksum is known."""
    algorithm, _, expected = source.checksum.partition(":")
    try:
        is_page = WEB_PAGE.match(file.read(0, 1024))
        actual = _digest(file, algorithm) if expected else ""
    except BadFile as error:
        raise InputError(f"{where}: {error}. Get it again from {source.url}") from None
    if is_page or not file.size:
        fault = "it is a web page, such as a quota or login notice" if is_page else "it is empty"
    elif exact and actual != expected:
        fault = f"its {algorithm} is {actual}, and the published file's is {expected}"
    else:
        return actual == expected if expected else None
    origin = f" with the file from {source.url}" if source.url else ""
    raise InputError(f"{where} fails its checksum test: {fault}. Replace it{origin}")


def verify_copies(source: Source, files: Files) -> bool | None:
    """Check every file that bears one of the source's published names."""
    copies = files.matching("|".join(map(re.escape, source.names)))
    verdicts = [verify(source, f, str(files.folder / f.name), source.exact) for f in copies]
    return verdicts[0] if verdicts else None


def describe(source: Source, files: Files, official: bool | None) -> dict[str, Any]:
    """A source's entry in data/sources/<data set>.json."""
    found = files.matching(source.pattern)
    entry = {"source": source.name, "matches_published_checksum": official}
    if len({file.name.rpartition("/")[2] for file in found}) == 1:
        return entry | {"file": found[0].name, "sha256": _digest(found[0], "sha256")}
    # Reading 88 GB of pictures twice would be slow, and the prepared digest covers their pixels.
    listing = "\n".join(sorted(f"{file.name} {file.size}" for file in found))
    digest = hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
    return entry | {"files": len(found), "names_and_sizes_sha256": digest}


def _digest(file: File, algorithm: str) -> str:
    return hashlib.file_digest(Stream(file), algorithm).hexdigest()
