"""Who spoke: the diarisation error, and the word error with speakers attributed."""
