"""Where a pretrained model's files are, and the precision that it runs in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
lazy import huggingface_hub

from recognizer.confinement import files_under
from recognizer.devices import has_avx2, has_bfloat16, has_int8
from scoring.files import InputError, read_text

PINNED = {
    "nvidia/parakeet-ctc-0.6b": "ad09ba1cc62743fbc9814de5d2016fca9096485a",
    "nvidia/parakeet-tdt-0.6b-v3": "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
}
CONFIG, WEIGHTS = "config.json", "model.safetensors"
_FILES = ["*.json", "*.safetensors"]  # never code or pickles
_SHARD, _REVISION = re.compile(r"[\w.-]+\.safetensors"), re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")
# With these, transformers reads other files or fetches code, even if it is told to trust no remote code.
_INDIRECT = ("transformers_weights", "configuration_files", "quantization_config")
_TRANSDUCER = "parakeet_tdt"
_ADAPTER = "adapter_config.json"


class Published(NamedTuple):
    """A model on Hugging Face. With a commit as its revision it stands for its content, as a folder's hash does."""

    name: str
    revision: str


Checkpoint = Published | Path


def folder_of(checkpoint: Checkpoint) -> Path:
    """The model's files, downloaded if this machine lacks them."""
    if isinstance(checkpoint, Path):
        files_under(checkpoint)  # refuses links out of it
    folder = checkpoint if isinstance(checkpoint, Path) else local_copy(checkpoint) or _downloaded(checkpoint)
    if not _is_whole(folder):
        name = checkpoint.name if isinstance(checkpoint, Published) else folder
        raise InputError(f"not a model in transformers' layout, with {CONFIG} and {WEIGHTS}", name)
    if indirect := next(_indirections(read_json(folder / CONFIG)), _ADAPTER * (folder / _ADAPTER).exists()):
        raise InputError(f"a model with {indirect} could fetch or run other files, so it is not loaded", folder)
    if is_conformer(folder):
        _check_shapes(folder)
    return folder


def local_copy(model: Published) -> Path | None:
    """The folder of a model that this machine has downloaded whole."""
    if not _REVISION.fullmatch(model.revision):
        raise InputError(f"a model's revision is a commit, a tag or a branch, not {model.revision!r}")
    with suppress(OSError, ValueError):
        if _is_whole(folder := _snapshot(model, offline=True)):
            return folder
    return None


def _is_whole(folder: Path) -> bool:
    shards = [WEIGHTS]
    if (index := folder / f"{WEIGHTS}.index.json").exists():
        places = read_json(index).get("weight_map")
        shards = list(map(str, places.values())) if isinstance(places, dict) else []
        if not shards or not all(map(_SHARD.fullmatch, shards)):
            raise InputError("its weight_map must name safetensors files in this folder", index)
    return all((folder / name).is_file() for name in {CONFIG, *shards})


def _indirections(config: dict[str, Any]) -> Iterator[str]:
    """The keys that point away from the model. An implementation with a slash in it is code on Hugging Face."""
    for key, value in config.items():
        if (key in _INDIRECT and value) or ("_implementation" in key and "/" in str(value)):
            yield key
        elif isinstance(value, dict):
            yield from _indirections(value)


def _snapshot(model: Published, offline: bool) -> Path:
    name, revision = model
    return Path(
        huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=_FILES, local_files_only=offline)
    )


def _downloaded(model: Published) -> Path:
    try:
        return _snapshot(model, offline=False)
    except Exception as error:  # the hub's client lets through the errors of whichever HTTP library it uses
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise InputError(
            f"the model {model.name} is not on this machine and cannot be downloaded ({cause}). "
            "Give a copy, as in --set neural.folder=FOLDER, or use --system classic, which needs no download"
        ) from None


def read_json(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError as error:
        raise InputError(f"not a JSON object ({error.errors()[0]['msg']})", path) from None


def is_conformer(folder: Path) -> bool:
    """Whether it is a FastConformer of the kind that `conformer.py` runs. Any other model is left to transformers."""
    config = read_json(folder / CONFIG)
    if not isinstance(encoder := config.get("encoder_config"), dict):
        return False
    usual = {
        "hidden_act": "silu",
        "subsampler_hidden_act": "relu",
        "subsampling_factor": 8,
        "subsampling_conv_stride": 2,
        "subsampling_conv_kernel_size": 3,
        "num_key_value_heads": encoder.get("num_attention_heads"),
    }
    plain = all(encoder.get(key, value) == value for key, value in usual.items())
    return config.get("model_type") in ("parakeet_ctc", _TRANSDUCER) and plain and (folder / WEIGHTS).is_file()


def is_transducer(folder: Path) -> bool:
    return read_json(folder / CONFIG).get("model_type") == _TRANSDUCER


def _check_shapes(folder: Path) -> None:
    """A conformer's kernels check no bounds, so the sizes in its file are checked against one another."""
    try:
        with safe_open(folder / WEIGHTS, "numpy") as file:
            shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"not a whole model ({error})", folder / WEIGHTS) from None
    config = read_json(folder / CONFIG)
    try:
        width, _ = shapes["encoder.subsampling.linear.weight"]
        inner, _ = shapes["encoder.layers.0.feed_forward1.linear1.weight"]
        heads, _ = shapes["encoder.layers.0.self_attn.bias_u"]
        *_, taps = shapes["encoder.layers.0.conv.depthwise_conv.weight"]
        layers, bands = (config["encoder_config"][key] for key in ("num_hidden_layers", "num_mel_bins"))
        is_sound = width % heads == 0 and taps % 2 == 1 and layers in range(1, 1000) and bands in range(8, 257)
    except KeyError, ValueError, ZeroDivisionError:
        is_sound = False
    if not is_sound:
        raise InputError("not a whole model: a part or a size is missing or impossible", folder)
    norms = ("norm", "norm_feed_forward1", "norm_self_att", "norm_conv", "norm_feed_forward2", "norm_out")
    weights = {  # by the layer's name; its other arrays are vectors of its outputs
        "ctc_head": [config.get("vocab_size"), width, 1],
        "linear1": [inner, width],
        "linear2": [width, inner],
        "pointwise_conv1": [2 * width, width, 1],
        "pointwise_conv2": [width, width, 1],
        "depthwise_conv": [width, 1, taps],
        **{f"{name}_proj": [width, width] for name in ("q", "k", "v", "o", "relative_k")},
        **{name: [width] for name in (*norms, "self_attn")},
    }
    for name, shape in shapes.items():
        *_, layer, part = f".{name}".split(".")
        if layer in weights and part != "num_batches_tracked":
            whole = weights[layer]
            expected = whole if part == "weight" else [heads, width // heads] if layer == "self_attn" else whole[:1]
            if shape != expected:
                raise InputError(f"{name} has the shape {shape}, where the model needs {expected}", folder / WEIGHTS)


def choose_precision(asked: str, folder: Path, device: str) -> str:
    """`auto` is the fastest that the device has instructions for. Without them, bfloat16 gives way to float32."""
    if asked == "int8" and not is_conformer(folder):
        raise InputError("the precision int8 is for Parakeet models; use auto, bfloat16 or float32")
    if asked in ("int8", "float32"):
        return asked
    if asked == "auto" and device == "cpu" and is_conformer(folder) and (has_int8() or has_avx2()):
        return "int8"
    return "bfloat16" if has_bfloat16(torch.device(device)) else "float32"
