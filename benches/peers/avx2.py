"""The main rows again, with AVX-512 hidden from us and from the peers: `cargo xtask bench avx2`."""

import tempfile
from pathlib import Path

import common

import builds
import evaluation
import numpy as np
import solves

if __name__ == "__main__":
    found = set(np.show_config(mode="dicts")["SIMD Extensions"]["found"])
    if found & {"X86_V4", "AVX512F"} or not found & {"X86_V3", "AVX2"}:
        common.missing("a processor with AVX2 alone, or Linux and `cpuid_fault` in /proc/cpuinfo to hide AVX-512")
    with tempfile.TemporaryDirectory() as temporary:
        builds.compare(Path(temporary), ("1e-4", "1e-5"))
        evaluation.compare(Path(temporary), ("1e-4",))
        solves.compare(Path(temporary), 64, 8000)
