"""A quicker start for commands that only compute with torch.

A quarter of `import torch` goes on teaching it the shape of each operator's result, for tensors that hold no data.
Compilers need that, and so do libraries that build a model before they read its weights. Our own code does not.
"""

import gc
import sys
from importlib import import_module

_SHAPE_RULES = "_meta_registrations"


def import_torch_quickly() -> None:
    """For a process of our own. Call `complete_torch` before anyone else's code runs in it."""
    if "torch" in sys.modules:
        return
    mode, earlier = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(lambda importer, _, names: importer == "torch" and names == (_SHAPE_RULES,))
    sys.set_lazy_imports("all")
    gc.disable()
    try:
        import_module("torch")
    finally:
        gc.freeze()  # all that it made is here to stay, so the collector need never look at it
        gc.enable()
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(earlier)


def complete_torch() -> None:
    """Import what `import_torch_quickly` left out, if it left out anything."""
    getattr(import_module("torch"), _SHAPE_RULES, None)
