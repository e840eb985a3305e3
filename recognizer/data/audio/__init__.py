"""Audio of any kind that FFmpeg decodes, as mono samples at 16 kHz on its container's clock.

`container` opens a file, `tracks` chooses among its tracks, `packets` decodes around damage, `clock` gives each frame
its time, `reading` resamples and mixes, and `report` says what was met on the way.
"""

from recognizer.data.audio.names import recording_id, recordings
from recognizer.data.audio.reading import BLOCK, MOST_HOURS, RATE, Reading, duration, read_audio, read_blocks
from recognizer.data.audio.report import Report
from recognizer.data.audio.tracks import Track

__all__ = [
    "BLOCK",
    "MOST_HOURS",
    "RATE",
    "Reading",
    "Report",
    "Track",
    "duration",
    "read_audio",
    "read_blocks",
    "recording_id",
    "recordings",
]
