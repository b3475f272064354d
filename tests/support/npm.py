"""The packages of a folder's package.json, installed when a test first needs them."""

import fcntl
import subprocess
from functools import cache
from pathlib import Path

TESTS = Path(__file__).parents[1]


@cache
def node_modules(folder=TESTS):
    installed = folder / "node_modules/.installed.json"
    with open(folder / "package-lock.json") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        wanted = lock.read()
        if not installed.exists() or installed.read_text() != wanted:
            command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(command, cwd=folder, check=True)
            installed.write_text(wanted)
    return folder / "node_modules"
