"""Other people's recognisers: how a program is run and its output read, and what a Python object may answer."""
