"""Whisper (Radford et al. 2023), run by CTranslate2 on the speech that a segmenter has found."""
