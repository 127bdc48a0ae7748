"""The main rows again, with AVX-512 hidden from us and from the peers: `cargo xtask bench avx2`."""

import tempfile
from pathlib import Path

import common

import builds
import evaluation
import solves
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[attr-defined, unused-ignore]

if __name__ == "__main__":
    if __cpu_features__.get("AVX512F") or not __cpu_features__.get("AVX2"):
        common.missing("a processor with AVX2 alone, or Linux and `cpuid_fault` in /proc/cpuinfo to hide AVX-512")
    with tempfile.TemporaryDirectory() as temporary:
        builds.compare(Path(temporary), ("1e-4", "1e-5"))
        evaluation.compare(Path(temporary), ("1e-4",))
        solves.compare(Path(temporary), 64, 8000)
