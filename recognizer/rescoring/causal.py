"""A causal neural language model's probabilities of many texts that begin alike, as an N-best list's hypotheses do.

The texts' tokens are merged into a prefix tree, and the model runs once over its nodes. Each node attends to its own
ancestors and has its depth as its position, so it gets what it would in its text alone.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
lazy from transformers import AutoModelForCausalLM, AutoTokenizer
lazy from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from recognizer.neural.transformers_models import SAFELY, loading

_MOST_NODES = 1000  # of one tree; their logits are in memory together
_PROBE = ["one two three four", "one two five six", "one seven"]


class _Tree:
    """Node 0 is the start of a text. A node comes after its parent."""

    def __init__(self, start: int) -> None:
        self.tokens, self.parents, self.depths = [start], [0], [0]
        self.ends: list[int] = []  # the last node of each text
        self._children: dict[tuple[int, int], int] = {}

    def add(self, tokens: Sequence[int]) -> None:
        node = 0
        for token in tokens:
            if (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
                self.depths.append(self.depths[node] + 1)
            node = self._children[node, token]
        self.ends.append(node)

    def ancestors(self) -> torch.Tensor:
        """(nodes, nodes) whether the second is on the path to the first."""
        on_path = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            on_path[node] |= on_path[parent]
        return torch.from_numpy(on_path)


class CausalModel:
    def __init__(self, folder: Path, device: str) -> None:
        with loading(folder, MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, "a causal language model"):
            self._tokenizer = AutoTokenizer.from_pretrained(folder, **SAFELY)
            model: Any = AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, **SAFELY
            )
            start = self._tokenizer.bos_token_id
            self._start = int(self._tokenizer.eos_token_id if start is None else start)
        self._model, self._device = model.to(device).eval(), device
        self._takes_trees = False
        one_by_one, self._takes_trees = self.logprobs(_PROBE), True
        try:  # a recurrent model, or one that makes its own mask, cannot
            self._takes_trees = np.allclose(self.logprobs(_PROBE), one_by_one, atol=0.01)
        except RuntimeError, TypeError, ValueError:
            self._takes_trees = False

    def logprobs(self, texts: Sequence[str]) -> np.ndarray:
        """(texts,) the ln probability that a document begins with each."""
        trees: list[_Tree] = []
        for tokens in self._tokenizer(list(texts), add_special_tokens=False)["input_ids"] if texts else ():
            if not (trees and self._takes_trees and len(trees[-1].tokens) < _MOST_NODES):
                trees.append(_Tree(self._start))
            trees[-1].add(tokens)
        return np.concatenate([np.zeros(0), *map(self._scores, trees)])

    @torch.inference_mode()
    def _scores(self, tree: _Tree) -> np.ndarray:
        tokens, parents, depths = torch.tensor([tree.tokens, tree.parents, tree.depths], device=self._device)
        on_path, shape = tree.ancestors().to(self._device), {}
        if self._takes_trees:
            mask = torch.where(on_path, 0.0, torch.finfo(torch.float32).min)
            shape = {"attention_mask": mask[None, None], "position_ids": depths[None]}
        logits = self._model(tokens[None], use_cache=False, **shape).logits[0]
        steps = logits[parents, tokens] - logits.logsumexp(1)[parents]  # (nodes,) ln probability given the parent
        return (on_path[tree.ends, 1:].double() @ steps[1:].double()).cpu().numpy()
