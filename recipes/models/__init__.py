"""The models that settings name, each loaded once in a process."""
