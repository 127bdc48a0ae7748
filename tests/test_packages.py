"""The crates as an outside project gets them."""

import subprocess
from pathlib import Path

import pytest


def cargo(*arguments):
    root = Path(__file__).parents[1]
    return subprocess.run(["cargo", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(("crate", "others"), [("certnet-gpc", {"certnet-bound"}), ("certnet-relu", set())])
def test_a_small_crate_does_not_pull_in_the_rest(crate, others):
    names = {line.split()[0] for line in cargo("tree", "-p", crate, "-e", "normal", "--prefix", "none").splitlines()}
    assert {name for name in names if name.startswith(("certnet", "faer", "rayon"))} == {crate, *others}


@pytest.mark.parametrize("crate", ["certnet-cli", "certnet-py"])
def test_explanations_can_be_left_out(crate):
    assert "certnet-explain" in cargo("tree", "-p", crate)
    assert "certnet-explain" not in cargo("tree", "-p", crate, "--no-default-features")


def test_the_packaged_command_holds_its_examples():
    assert (
        "templates/examples/chip/chip.msh" in cargo("package", "--list", "--allow-dirty", "-p", "certnet-cli").split()
    )
