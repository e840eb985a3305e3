"""What turns speech into words. `protocol.py` says what a recogniser does, and `recipes/registry.py` lists them."""
