"""From samples to the features that the Gaussians see."""
