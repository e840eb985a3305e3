"""The stages of the neural recogniser."""
