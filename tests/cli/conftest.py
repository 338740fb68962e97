import io
import shlex
import sys
from dataclasses import dataclass

import pandas as pd
import pytest

from renata.cli import main


@dataclass
class Outcome:
    failed: bool
    out: str
    err: str

    def csv(self, **options):
        assert not self.failed, self.err
        return pd.read_csv(io.StringIO(self.out), **options)


@pytest.fixture
def renata(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. Any exception but an exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["renata", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return Outcome(bool(code), out, err + (code if isinstance(code, str) else ""))

    return run
