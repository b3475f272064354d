"""Programs from conda-forge, installed under .tools when a test first needs them."""

import fcntl
import os
import shutil
import subprocess

import pytest
from harness import TOP


def program(prefix, name, packages):
    """The path of a program. Without micromamba the test is skipped, but never in CI."""
    path = TOP / ".tools" / prefix / "bin" / name
    (TOP / ".tools").mkdir(exist_ok=True)
    with open(TOP / ".tools" / f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not path.exists():
            if not shutil.which("micromamba") and os.environ.get("CI") != "true":
                pytest.skip(f"{prefix} comes through micromamba, which is not installed")
            command = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            subprocess.run([*command, "--prefix", path.parent.parent, *packages], check=True)
    return path
