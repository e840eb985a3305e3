"""Machine code on disk is used for just as long as nothing that went into it has changed."""

import importlib
import sys

import pytest

PARTS = '''
from typing import NamedTuple
import numpy as np
from scoring.kernels import kernel

SCALE, OFFSET, UNUSED = 2, 100, 5
TABLE = np.array([0, 1000])

class Pair(NamedTuple):
    left: int
    right: int

@kernel
def scaled(number):
    """Times the scale."""
    return SCALE * number + TABLE[0]

@kernel
def unrelated(number):
    return number + UNUSED
'''
CALLER = """
import edited_parts
from edited_parts import scaled
from scoring.kernels import kernel

@kernel
def total(pair):
    return scaled(pair.left) + edited_parts.OFFSET
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Import both modules afresh. Returns the kernel's answer, and whether it had to be compiled."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "edited_caller.py").write_text(CALLER)

    def run(parts):
        (folder / "edited_parts.py").write_text(parts)
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            patch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache misses edits within one second
            caller = importlib.import_module("edited_caller")
            answer = caller.total(caller.edited_parts.Pair(left=3, right=4))
        del sys.modules["edited_caller"], sys.modules["edited_parts"]
        return answer, bool(caller.total.stats.cache_misses)

    assert run(PARTS) == (106, True)
    return run


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("SCALE * number", "SCALE + number", 105),
        ("= 2, 100", "= 3, 100", 109),
        ("= 2, 100", "= 2, 200", 206),
        ("[0, 1000]", "[1, 1000]", 107),
        ("left: int\n    right: int", "right: int\n    left: int", 106),
    ],
    ids=["callee", "callee's constant", "module's attribute", "array", "order of fields"],
)
def test_an_edit_in_another_file_reaches_the_kernel(run, old, new, answer):
    assert run(PARTS.replace(old, new)) == (answer, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [("number + UNUSED", "number - UNUSED"), ("100, 5", "100, 6"), ("Times the", "By the"), ("@", "# A comment.\n@")],
    ids=["another kernel", "another constant", "docstring", "comment"],
)
def test_an_edit_that_the_kernel_does_not_reach_compiles_nothing(run, old, new):
    assert old in PARTS
    assert run(PARTS.replace(old, new)) == (106, False)
