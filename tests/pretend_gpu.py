"""A stand-in for a GPU: tensors that say they are on torch's meta device, but hold real numbers.

Like CUDA's, they refuse to meet a CPU tensor or to become a numpy array. So whole recognisers can run on them, and
their results be compared with the CPU's.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
aten = torch.ops.aten
_INDEXING = {aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}  # indices may be on the CPU


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        strides = None if held.layout != torch.strided else held.stride()
        offset = None if strides is None else held.storage_offset()
        with torch.inference_mode(False):
            remote = cls._make_wrapper_subclass(cls, held.shape, strides, offset, dtype=held.dtype, device=DEVICE)
        remote.held = held
        return remote

    def __repr__(self):
        return f"Remote({self.held})"

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, _types, arguments=(), options=None):
        return _perform(operation, arguments, options or {})


def _perform(operation, arguments, options):
    if operation.overloadpacket is aten.to:  # which reaches here whole in inference mode
        with Pretending():
            return operation.decompose(*arguments, **options)
    tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, torch.Tensor)]
    remote = [tensor for tensor in tensors if isinstance(tensor, Remote)]
    local = [tensor for tensor in tensors if not isinstance(tensor, Remote) and tensor.ndim]
    if operation.overloadpacket in _INDEXING and isinstance(arguments[0], Remote):
        local = [tensor for tensor in local if all(tensor is not index for index in arguments[1])]
    if remote and local and operation.overloadpacket is not aten.copy_:
        raise RuntimeError(f"{operation} was given tensors on two devices")
    stays = options["device"] == DEVICE if options.get("device") else bool(remote)
    if not stays and not remote:
        return operation(*arguments, **options)
    Pretending.operations += 1
    options = options | {"device": torch.device("cpu")} if options.get("device") else options
    arguments, options = tree_map(lambda leaf: getattr(leaf, "held", leaf), (arguments, options))
    result, given = operation(*arguments, **options), {id(getattr(one, "held", one)): one for one in tensors}

    def placed(leaf):
        if not isinstance(leaf, torch.Tensor):
            return leaf
        return given[id(leaf)] if id(leaf) in given else Remote(leaf) if stays else leaf

    return tree_map(placed, result)


class Pretending(TorchDispatchMode):
    operations = 0  # on the device, so far

    def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
        return _perform(operation, arguments, options or {})


class _Uploads(TorchFunctionMode):
    """torch drops the data that it is asked to put on the meta device, before any operation is dispatched."""

    def __torch_function__(self, function, _types, arguments=(), options=None):
        options = dict(options or {})
        if function in (torch.tensor, torch.as_tensor) and not isinstance(arguments[0], torch.Tensor):
            device = options.pop("device", None)
            return function(*arguments, **options).to(device)
        if function is torch.stft and isinstance(arguments[0], Remote):  # it reshapes in place, which a Remote cannot
            assert isinstance(options["window"], Remote)
            return function(arguments[0].cpu(), *arguments[1:], **options | {"window": options["window"].cpu()}).to(
                DEVICE
            )
        return function(*arguments, **options)


@contextmanager
def pretending():
    """In this thread."""
    with _Uploads(), Pretending():
        yield
