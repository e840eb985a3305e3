"""N-best rescoring (Ostendorf et al. 1991): lists from a word graph, knowledge sources, and confidences."""

from recognizer.rescoring.confidence import CUES, OWN_CUES, with_surroundings
from recognizer.rescoring.graph_lists import nbest_lists
from recognizer.rescoring.knowledge import KnowledgeSource, language_model_source
from recognizer.rescoring.lists import NBest, Token

__all__ = [
    "CUES",
    "OWN_CUES",
    "KnowledgeSource",
    "NBest",
    "Token",
    "language_model_source",
    "nbest_lists",
    "with_surroundings",
]
