"""Fetching the files that a data set's folder lacks. A file appears only once it is verified."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gdown
import pooch
from gdown.exceptions import DownloadError

from renata.datasets.files import Files
from renata.datasets.reader import Reader, Source, google_drive, kaggle
from renata.datasets.sources import describe, survey, verify, verify_copies
from renata.errors import InputError

TIMEOUT_S = (5, 60)  # to connect, and between two pieces of a file


def obtain(reader: Reader, folder: Path) -> list[dict[str, Any]]:
    """Find or fetch the reader's files, verify them, and say what is there."""
    found = survey(reader, Files(folder))
    official = {source: verify_copies(source, found.files) for source in reader.sources()}
    for source in found.missing:
        for name in source.names:
            if found.files.matching(re.escape(name)) or not source.url:
                continue
            try:
                official[source] = _fetch(source, name, folder)
            except (OSError, DownloadError, InputError) as error:
                advice = survey(reader, Files(folder)).advice()
                raise InputError(f"could not download {name}: {_reason(error)}\n{advice}") from None
    if found.missing and (found := survey(reader, Files(folder))).missing:
        raise InputError(f"{reader.reader} lacks files. {found.advice()}")
    return [describe(source, found.files, official[source]) for source in found.present]


def _fetch(source: Source, name: str, folder: Path) -> bool | None:
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {name} from {source.url}", file=sys.stderr)
    with TemporaryDirectory(prefix=".download-", dir=folder) as draft:
        _transfer(source.url, Path(draft) / name)
        arrived = Files(Path(draft))  # Kaggle's client may wrap the file in a zip
        if not (copies := arrived.matching(re.escape(name))):
            raise InputError("the file did not arrive")
        official = verify(source, copies[0], "the download", exact=True)
        if arrived.broken and not source.parts:
            raise InputError(f"the download is {next(iter(arrived.broken.values()))}")
        for path in Path(draft).iterdir():
            path.rename(folder / path.name)
    return official


def _transfer(url: str, target: Path) -> None:
    if url.startswith(google_drive("")):
        gdown.download(url, str(target), use_cookies=False, timeout=TIMEOUT_S)
    elif match := re.fullmatch(kaggle("(.+)"), url):
        _run_kaggle_client(match[1], target)
    else:
        pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_S)(url, str(target), None)


def _run_kaggle_client(competition: str, target: Path) -> None:
    if not find_spec("kaggle"):
        raise InputError("it needs Kaggle's client (pip install kaggle) and a Kaggle login")
    command = [sys.executable, "-m", "kaggle", "competitions", "download", competition]
    one_file = [] if target.stem == competition else ["--file", target.name]
    client = subprocess.run(
        [*command, *one_file, "--path", target.parent], stdin=subprocess.DEVNULL
    )
    if client.returncode:
        raise InputError("Kaggle's client failed. Log in and accept the competition's rules")


def _reason(error: BaseException) -> str:
    """The first cause, such as "Connection refused", without the layers that wrap it."""
    while not isinstance(error, InputError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return " ".join((getattr(error, "strerror", None) or str(error)).split())
