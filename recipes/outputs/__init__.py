"""Writing results: the formats, and where the files may go."""
