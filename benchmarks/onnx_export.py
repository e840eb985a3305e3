"""Make the model of `neural` into its peer in ONNX Runtime, with each matrix in int8.

    python -m benchmarks.onnx_export FOLDER              needs onnx
    python -m benchmarks.onnx_export FOLDER --quantise   needs onnx and onnxruntime, and nothing of hub4

The steps are apart since ONNX Runtime may have no build for hub4's Python. Give FOLDER to the peer as PARAKEET_ONNX.
"""

import argparse
import shutil
from pathlib import Path


def export(folder: Path) -> None:
    """Pointwise convolutions become matrix products, which ONNX Runtime does far faster in int8."""
    import numpy as np
    import torch
    from transformers import AutoModelForCTC, AutoTokenizer

    from recipes.recognisers.neural import Neural
    from recognizer.neural.checkpoint import folder_of
    from recognizer.neural.log_mel import slaney_filters

    class Pointwise(torch.nn.Linear):
        def forward(self, channels: torch.Tensor) -> torch.Tensor:
            return super().forward(channels.transpose(1, 2)).transpose(1, 2)

    source = folder_of(Neural().checkpoint())
    model = AutoModelForCTC.from_pretrained(source, dtype=torch.float32, attn_implementation="eager").eval()
    for layer in model.encoder.layers:
        for name in ("pointwise_conv1", "pointwise_conv2"):
            convolution = getattr(layer.conv, name)
            linear = Pointwise(convolution.in_channels, convolution.out_channels, device="meta")
            linear.weight, linear.bias = torch.nn.Parameter(convolution.weight[..., 0]), convolution.bias
            setattr(layer.conv, name, linear)
    bands, blank = model.config.encoder_config.num_mel_bins, model.config.pad_token_id
    tokens = AutoTokenizer.from_pretrained(source).convert_ids_to_tokens(range(model.config.vocab_size))
    (folder / "float32").mkdir(parents=True, exist_ok=True)
    np.savez(folder / "tables.npz", filters=slaney_filters(bands), tokens=[*tokens[:blank], "", *tokens[blank + 1 :]])
    names = {"input_names": ["features"], "output_names": ["logits"], "dynamic_axes": {"features": {1: "frames"}}}
    with torch.no_grad():
        torch.onnx.export(
            model, (torch.zeros(1, 200, bands),), str(folder / "float32/model.onnx"), dynamo=False, **names
        )


def quantise(folder: Path) -> None:
    """The weights get 7 bits. With 8, ONNX Runtime's fast product saturates without VNNI, and no word comes out."""
    from onnxruntime.quantization import quantize_dynamic

    source, target = folder / "float32/model.onnx", folder / "model.onnx"
    quantize_dynamic(source, target, ["MatMul"], per_channel=True, reduce_range=True)
    shutil.rmtree(folder / "float32")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quantise", action="store_true")
    options = parser.parse_args()
    (quantise if options.quantise else export)(options.folder)
