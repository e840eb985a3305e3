"""A model's folder runs no code, fetches nothing, and cannot send a kernel out of its arrays."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from recognizer.neural.checkpoint import Published, folder_of
from recognizer.neural.other_models import OtherModel
from recognizer.neural.tokens import read_tokens
from scoring.files import InputError


def changed(model, tmp_path, **settings):
    folder = shutil.copytree(model[1], tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | settings))
    return folder


@pytest.mark.parametrize(
    "settings",
    [
        {"transformers_weights": "adapter_model.bin"},
        {"configuration_files": ["config.4.0.0.json"]},
        {"_attn_implementation_internal": "somebody/kernel"},
        {"encoder_config": {"attn_implementation": "somebody/kernel"}},
    ],
)
def test_settings_that_lead_to_other_files_are_refused(tiny_wav2vec2, tmp_path, settings):
    with pytest.raises(InputError, match="could fetch or run other files"):
        folder_of(changed(tiny_wav2vec2, tmp_path, **settings))


def test_a_models_own_code_is_not_run(tiny_wav2vec2, tmp_path):
    folder = changed(tiny_wav2vec2, tmp_path, auto_map={"AutoConfig": "own.Config", "AutoModelForCTC": "own.Model"})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert OtherModel(folder_of(folder), torch.float32).step == 0.02
    (folder / "config.json").write_text((folder / "config.json").read_text().replace('"wav2vec2"', '"own"'))
    with pytest.raises(InputError, match="its model_type is own"):
        OtherModel(folder_of(folder), torch.float32)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("shard", [None, "pytorch_model.bin", "../model.safetensors"])
def test_weights_are_safetensors_in_the_folder(tiny_wav2vec2, tmp_path, shard):
    folder = changed(tiny_wav2vec2, tmp_path)
    torch.save(tiny_wav2vec2[0].state_dict(), folder / "pytorch_model.bin")
    shutil.move(folder / "model.safetensors", tmp_path)
    if shard:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"lm_head.bias": shard}}))
    with pytest.raises(InputError, match="safetensors"):
        folder_of(folder)


def test_a_revision_is_no_path():
    with pytest.raises(InputError, match="is a commit, a tag or a branch"):
        folder_of(Published("some/model", "../../elsewhere"))


@pytest.mark.parametrize(
    "name", ["ctc_head.bias", "encoder.layers.1.norm_out.weight", "encoder.layers.0.conv.norm.bias"]
)
def test_an_array_of_the_wrong_size_is_named(tiny_parakeet, tmp_path, name):
    folder = folder_of(changed(tiny_parakeet, tmp_path))
    arrays = load_file(tiny_parakeet[1] / "model.safetensors")
    save_file(arrays | {name: arrays[name][:1]}, folder / "model.safetensors")
    with pytest.raises(InputError, match=rf"{name} has the shape \[1\]"):
        folder_of(folder)


@pytest.mark.parametrize("settings", [{"pad_token_id": 4}, {"pad_token_id": -1}, {"vocab_size": 10**12}])
def test_the_blank_is_one_of_a_possible_number_of_tokens(tiny_wav2vec2, tmp_path, settings):
    with pytest.raises(InputError, match="one vocabulary and a blank"):
        read_tokens(changed(tiny_wav2vec2, tmp_path, **settings))
