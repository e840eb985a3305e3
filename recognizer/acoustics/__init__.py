"""The acoustic model: HMMs, their Gaussian mixtures, and how those are estimated."""
