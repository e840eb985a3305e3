"""A reference recogniser for broadcast speech, with its own evaluation harness."""
