"""Which language a transcript is in, by its commonest words (Grefenstette 1995)."""

# ruff: noqa: RUF001

import re
from collections import Counter
from collections.abc import Iterable

UNDETERMINED = "und"
_COMMONEST = {
    "en": "the and of to that is it you was for with this have are not he we they in a i",
    "bg": "и на да се за от не че са това като ще във със беше",
    "cs": "a se na je že to v s z do jsem jako ale pro jsou který byl také",
    "da": "og i det er at en til på af ikke jeg som med har der hvad meget blev",
    "de": "der die und das ist nicht ich zu den ein eine mit es sie auf wir von in er dem sich auch",
    "el": "και το να η της του την ο με για είναι που από δεν τα",
    "es": "de la que el en y los las un una por con del se es para no pero a",
    "et": "ja on et ei see ka kui oli mis aga ma ta siis oma või",
    "fi": "ja on että ei se oli hän mutta kun niin myös ovat tämä joka",
    "fr": "de le la les et des est que un une il je dans pour pas qui du vous à en",
    "hr": "i je u da se na su za od ne što koji bi sam kao ali će",
    "hu": "a az és hogy nem is egy van meg volt ez csak már de még",
    "it": "di che il la e è un per non una sono della con del si gli le in a",
    "lt": "ir kad yra į su tai iš buvo kaip bet o aš jis ar labai",
    "lv": "un ir ka ar par no uz bet kas arī bija es tas lai vai",
    "mt": "il li u ta l fil ma biex kien minn dan jew ukoll huwa tal",
    "nl": "de het een en van dat is ik niet je op te zijn met voor maar in",
    "pl": "i w nie się na że z to jest do jak ale po co tak przez",
    "pt": "de que o a e do da em um uma não os para com é no na se",
    "ro": "și de în la că este nu cu o un pe să din care mai a",
    "ru": "и в не на что я с он это как по но из был мы то",
    "sk": "a sa na je že to v s z do som ako ale pre sú ktorý bol aj",
    "sl": "in je da se na v so za ki pa ne tudi bi sem kot z",
    "sv": "och i det är att en som på av inte jag för med har till ett",
    "uk": "і в не на що я з це та до у як він але ми й",
}
_WORDS = {language: words.split() for language, words in _COMMONEST.items()}
_ENOUGH_WORDS = 50  # to tell that a transcript is in none of these languages
_LEAST_SHARE = 0.08  # of a text's words that its language's list has; a quarter is usual
_FEWEST_DISTINCT = 3  # of them, since one or two may be words of another language as well
_LEAST_LEAD = 2  # words by which another language must beat English
_SENTENCE = 6  # words: one is lead enough if so many have none of the English list


def identify_language(words: Iterable[str]) -> str:
    """A code such as `es`, or `und`. Too few words to tell are taken for English."""
    counts = Counter(re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?", " ".join(words).lower()))
    hits = {language: sum(counts[word] for word in listed) for language, listed in _WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    is_chance = hits[best] < _LEAST_SHARE * counts.total() or len(counts.keys() & _WORDS[best]) < _FEWEST_DISTINCT
    if is_chance and counts.total() >= _ENOUGH_WORDS:
        return UNDETERMINED
    lacks_english = not hits["en"] and counts.total() >= _SENTENCE
    return best if hits[best] >= hits["en"] + (1 if lacks_english else _LEAST_LEAD) else "en"
