"""The installed package as a whole: its stubs and its import."""

import subprocess
import sys


def test_the_stubs_match_the_native_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "certnet._native"], cwd=tmp_path, check=True)


def test_importing_needs_only_numpy():
    script = "import certnet, sys; assert not {'scipy', 'pandas', 'typing_extensions'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
