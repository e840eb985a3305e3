import json
import string

import pytest
import torch

from recipes.experiments.recipe import DEMO
from recognizer.data.audio import RATE, read_audio
from recognizer.neural.log_mel import log_mel

NAMES = ["<unk>", "▁", "▁the", "at", "'", *(mark + c for mark in ("", "▁") for c in string.ascii_lowercase), "<pad>"]


def _shaken(model):
    """With no parameter left at the 0 or 1 that would hide a slip in using it."""
    with torch.no_grad():
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                scale = 0.2 if value.dim() == 1 or "bias" in name else value[0].numel() ** -0.5
                base = 1.0 if value.dim() == 1 and name.endswith(("weight", "running_var")) else 0.0
                value.copy_(base + scale * torch.randn(value.shape))
    return model.eval()


@pytest.fixture(scope="session")
def tiny_parakeet(tmp_path_factory):
    """A random model, and the folder that it is saved in."""
    from transformers import ParakeetCTCConfig, ParakeetForCTC

    torch.manual_seed(0)
    encoder = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder |= {"subsampling_conv_channels": 16}
    config = ParakeetCTCConfig(vocab_size=len(NAMES), pad_token_id=len(NAMES) - 1, encoder_config=encoder)
    model, folder = _shaken(ParakeetForCTC(config)), tmp_path_factory.mktemp("parakeet")
    with torch.no_grad():
        model.ctc_head.weight *= 8  # as sure of itself as a trained one
    model.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {name: n for n, name in enumerate(NAMES)}}}))
    return model, folder


@pytest.fixture(scope="session")
def tiny_transducer(tmp_path_factory):
    """A random token-and-duration transducer, whose encoder has no biases and no scaling, and its folder."""
    from transformers import ParakeetForTDT, ParakeetTDTConfig

    torch.manual_seed(0)
    names = [*NAMES[:-1], "▁The", ",", ".", "7", "<blank>"]
    encoder = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder |= {"subsampling_conv_channels": 16, "num_mel_bins": 128, "scale_input": False}
    encoder |= {"attention_bias": False, "convolution_bias": False}
    sizes = {"vocab_size": len(names), "blank_token_id": len(names) - 1, "pad_token_id": 0, "decoder_hidden_size": 32}
    speech = log_mel(read_audio(DEMO / "demo.opus")[7 * RATE : 15 * RATE], 128)[None]
    model = _shaken(ParakeetForTDT(ParakeetTDTConfig(encoder_config=encoder, **sizes)))
    with torch.no_grad():
        # What is the same at every frame is taken away, or one token would always win.
        frames = model.encoder_projector(model.encoder(speech).last_hidden_state[0])
        model.encoder_projector.bias.sub_(frames.mean(0)).div_(frames.std(0))
        model.encoder_projector.weight /= frames.std(0)[:, None]
        model.decoder.embedding.weight *= 20
        model.decoder.decoder_projector.weight *= 3
        model.joint.head.weight.sub_(model.joint.head.weight.mean(1, keepdim=True)).mul_(4)
        model.joint.head.bias[len(names) - 1 : len(names) + 1] += torch.tensor([5, -2])  # the blank; no duration
    model.save_pretrained(folder := tmp_path_factory.mktemp("transducer"))
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": {name: n for n, name in enumerate(names)}}}))
    return model, folder


@pytest.fixture(scope="session")
def tiny_wav2vec2(tmp_path_factory):
    from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = Wav2Vec2ForCTC(Wav2Vec2Config(vocab_size=4, conv_dim=(8,) * 7, **sizes)).eval()
    model.save_pretrained(folder := tmp_path_factory.mktemp("wav2vec2"))
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "A": 2, "B": 3}))
    return model, folder
