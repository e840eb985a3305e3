"""Commands start without a part of torch, which comes back before other people's code runs."""

import subprocess
import sys

CODE = """
import sys
from recognizer.outside.plugged import find
from recognizer.torch_import import import_torch_quickly

import_torch_quickly()
import torch

print("torch._meta_registrations" in sys.modules, sys.get_lazy_imports(), sys.get_lazy_imports_filter())
find("math:sqrt")
print("torch._meta_registrations" in sys.modules, torch.fft.rfft(torch.empty(8, device="meta")).shape)
"""


def test_the_shape_rules_wait_for_a_plug_in():
    done = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["False normal None", "True torch.Size([5])"], done.stderr
