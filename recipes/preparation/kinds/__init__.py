"""One module for each kind of corpus. Each has `read(request: Request) -> Iterator[Annotation]`."""

KINDS = {
    "hub4-1995": "LDC's 1995 Marketplace transcripts",
    "hub4-1996": "LDC's 1996 Broadcast News transcripts",
    "hub4-1997": "LDC's 1997 Broadcast News transcripts",
    "utf": "NIST's Universal Transcription Format",
    "stm": "NIST's STM files",
    "kaldi": "a Kaldi data folder",
    "lhotse": "Lhotse manifests",
    "librispeech": "a part of LibriSpeech",
    "tedlium": "a part of TED-LIUM",
    "srt": "audio beside SubRip captions",
    "vtt": "audio beside WebVTT captions",
    "text": "audio beside text files",
    "simulated": "a copy of a corpus under a simulated condition",
    "shows": "shows with every focus condition, assembled from a corpus of clean speech",
}
