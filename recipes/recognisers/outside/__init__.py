"""Other people's recognisers, behind our segmenter, simulated conditions, cache and scoring."""
