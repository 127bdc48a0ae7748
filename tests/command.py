"""Our command, for the tests that drive it."""

import subprocess
from pathlib import Path

BINARY = Path(__file__).resolve().parents[1] / "target" / "release" / "certnet"


def run(*arguments, status=0):
    """Run `certnet`, and require this exit status."""
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, done.stderr
    return done
