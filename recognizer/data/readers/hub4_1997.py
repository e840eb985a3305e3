"""LDC's 1997 Broadcast News transcripts. They mark no mode or fidelity, and so give no focus conditions.

<episode filename=show1.sph program="News" language=english>
<section type=report startTime=0 endTime=9>
<turn speaker=Ann_Lee spkrtype=female startTime=1 endTime=4>
<time sec=1> ^Lee of the _U_N {breath} ((today))
<overlap startTime=3 endTime=4> thank you </overlap>
</turn>
"""

from recognizer.data.readers.episodes import read_episodes as read

__all__ = ["read"]
