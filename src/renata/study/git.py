"""Calling git."""

import os
import shutil
import subprocess
from pathlib import Path

from renata.errors import InputError

# A machine may have no identity set up, and nobody is there to sign.
AS_RENATA = ("-c", "user.name=renata", "-c", "user.email=", "-c", "commit.gpgsign=false")


def git(project: Path, *arguments: str, **variables: str) -> str:
    if not shutil.which("git"):
        raise InputError("a DVC project needs git, which is not installed")
    command, environment = ["git", *arguments], os.environ | variables
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"git failed in {project}: {done.stderr.strip()}")
    return done.stdout
