"""An exact product of int8 matrices on an x86 processor without VNNI, at about twice the speed of float32.

AVX2 multiplies unsigned bytes by signed ones and adds each two neighbours into 16 bits, which can overflow. It cannot
if the two weights sum to 128 at the most, as all but a few in a thousand do. So oneDNN gets the weights cut down to
that, and the product with the little that was cut off is added afterwards.
"""

import numpy as np
import torch

from scoring.kernels import lean_kernel

_LARGEST_PAIR = 128  # 255 times this fits in 16 bits
_EXACT = 2**24  # oneDNN gives its sums as float32, which holds every integer below this
_ZERO = 128  # as an unsigned byte


class PackedMatrix:
    def __init__(self, weight: np.ndarray) -> None:
        """`weight` is (inputs, outputs) int8."""
        pairs = np.add(weight[:-1:2], weight[1::2], dtype=np.int16)
        pair, self._outputs = np.divmod(np.flatnonzero(abs(pairs) > _LARGEST_PAIR), weight.shape[1])
        large, self._inputs = pairs[pair, self._outputs], 2 * pair
        self._excess = (large - large.clip(-_LARGEST_PAIR, _LARGEST_PAIR)).astype(np.int8)
        cut = weight.copy()
        cut[self._inputs, self._outputs] -= self._excess
        self._packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(cut).T.contiguous(), None)
        self._scales, self._zeros = torch.ones(weight.shape[1]), torch.zeros(weight.shape[1], dtype=torch.int64)

    def multiply(self, rows: np.ndarray, sums: np.ndarray) -> bool:
        """Make the int32 `sums` the product with (frames, inputs) int8 `rows`. False if it is too large to be exact."""
        unsigned = torch.from_numpy(rows.view(np.uint8) ^ _ZERO)
        product = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _ZERO, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return _complete(product.numpy(), rows, self._inputs, self._outputs, self._excess, sums) < _EXACT


@lean_kernel
def _complete(
    product: np.ndarray, rows: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, excess: np.ndarray, sums: np.ndarray
) -> int:
    """Write the product to `sums`, with that of the excess weights added. Returns the product's largest size."""
    largest = np.int32(0)
    for t in range(len(rows)):
        row, row_product, row_sums = rows[t], product[t], sums[t]
        for n in range(len(row_sums)):
            row_sums[n] = np.int32(row_product[n])
            largest = max(largest, np.int32(abs(row_sums[n])))
        for n in range(len(excess)):
            row_sums[np.uint64(outputs[n])] += row[np.uint64(inputs[n])] * excess[n]
    return int(largest)
