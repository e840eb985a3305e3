"""NIST's Universal Transcription Format, for broadcasts or conversations.

<utf dtd_version="utf-1.0" audio_filename="show1.sph" language="english">
<bn_episode_trans program="news">
<section type="report" startTime="0" endTime="9">
<turn speaker="ann" spkrtype="female" dialect="native" mode="planned" fidelity="high" startTime="1" endTime="4">
%uh <contraction e_form="[we=>we]['re=>are]">we're at the _U_N {breath <b_unclear>today<e_unclear>
</turn>
"""

from recognizer.data.readers.episodes import read_episodes as read

__all__ = ["read"]
