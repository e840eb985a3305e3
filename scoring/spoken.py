"""Written English to spoken form: lower case, no punctuation, and numbers and abbreviations in words.

    >>> spoken("Dr. Lee paid $3.50 on May 2, 1996.")
    'doctor lee paid three dollars and fifty cents on may second nineteen ninety six'

Where a form has several readings, this gives the commonest in American broadcasts. Line breaks are kept and no rule
reaches across one, so a whole file of sentences can be given at once, which is the fastest way.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from scoring.numerals import after_hundreds, amount, cardinal, digits, fraction, numeral, ordinal, plural


def _table(entries: str) -> dict[str, str]:
    return dict(entry.strip().split(" ", 1) for entry in entries.split(","))


_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_MONTHS = _MONTH.split("|")
_SHORT_MONTHS = {month[:3]: month for month in _MONTHS if month != "May"} | {"Sept": "September"}
_ALWAYS = _table(
    "mr mister, mrs missus, jr junior, sr senior, vs versus, etc et cetera, dept department, blvd boulevard,"
    "ltd limited, mph miles per hour, govt government, approx approximately"
)
_WITH_STOP = _table("Inc incorporated, Corp corporation, Co company, Ave avenue, Rd road, Bros brothers")
_TITLES = _table(
    "Dr doctor, St saint, Mt mount, Ft fort, Prof professor, Gov governor, Sen senator, Rep representative,"
    "Gen general, Lt lieutenant, Col colonel, Sgt sergeant, Capt captain, Maj major, Adm admiral, Rev reverend,"
    "Pres president, Hon honorable, Amb ambassador"
)
_CURRENCIES = {"$": ("dollar", "cent", "cents"), "£": ("pound", "penny", "pence"), "€": ("euro", "cent", "cents")}
_SCALES = _table("k thousand, m million, b billion, bn billion")
_UNITS = _table(
    "km kilometer, cm centimeter, mm millimeter, kg kilogram, mg milligram, lb pound, lbs pound, oz ounce,"
    "° degree, ¢ cent"
)
_SYMBOLS = {"&": " and ", "%": " percent ", "\u2019": "'", "\u2018": "'", "\u02bc": "'", "\u00ad": "", "\u2212": "-"}
_SYMBOLS |= {"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "\u00a0": " ", "\t": " ", "\u2013": "-"}
_ELISIONS = frozenset(["'em", "'til", "'tis", "'twas", "'cause", "'bout"])

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,10}(?!\d)|\d+)(?:\.\d+)?"
Rule = tuple[re.Pattern[str], Callable[[re.Match[str]], str]]


def _money(match: re.Match[str]) -> str:
    sign, number, upper, scale = match[1], match[2], match[3], (match[4] or match[5] or "").lower()
    unit, coin, coins = _CURRENCIES[sign]
    if scale or upper:
        return f"{amount(number)} {'to ' + amount(upper) if upper else ''} {_SCALES.get(scale, scale)} {unit}s"
    whole, _, cents = number.partition(".")
    if len(cents) != 2:
        return f"{amount(number)} {unit}{'s' * (number != '1')}"
    large = f"{amount(whole)} {unit}{'s' * (whole != '1')}"
    small = f"{cardinal(int(cents))} {coin if cents == '01' else coins}"
    return large if cents == "00" else small if whole == "0" else f"{large} and {small}"


def _clock(match: re.Match[str]) -> str:
    hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
    rest = after_hundreds(minute) if minute else "" if half else "o'clock" if hour <= 12 else "hundred"
    return f"{cardinal(hour)} {rest} {half + ' m' if half else ''}"


def _date(month: str, day: str, year: str) -> str:
    last = numeral(year) if len(year) == 4 else after_hundreds(int(year))
    return f"{_MONTHS[int(month) - 1]} {ordinal(cardinal(int(day)))} {last}"


def _ratio(match: re.Match[str]) -> str:
    above, below = int(match[2]), int(match[3])
    if not 0 < above < below or below not in (2, 3, 4, 5, 6, 8, 10, 16, 100):  # 9/11, 24/7, 50/50
        return match[0]
    words = fraction(above, below)
    return f"{amount(match[1])} and {'a' + words[3:] if above == 1 else words}" if match[1] else words


def _rule(pattern: str, say: Callable[[re.Match[str]], str]) -> Rule:
    return re.compile(pattern), lambda match: f" {say(match)} "


_DAY = r"(3[01]|[12]\d|0?[1-9])"
_NUMBER_RULES = [
    _rule(r"(?<![\w.,%)-])-(?=[$£€]?\d)", lambda _: "minus"),
    _rule(r"(?:\bNo\. ?|#)(?=\d)", lambda _: "number"),
    _rule(
        rf"([$£€]) ?({_NUMBER})(?:-[$£€]?({_NUMBER}))?(?i:[ -]((?:thousand|[mb]illion|trillion))\b|(k|m|bn?)\b)?"
        r"(?: dollars\b)?",
        _money,
    ),
    _rule(r"(?:\b1-)?(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-.]\d{4}\b", lambda match: digits(match[0])),
    _rule(rf"\b(\d{{4}})-(1[0-2]|0[1-9])-{_DAY}\b", lambda match: _date(match[2], match[3], match[1])),
    _rule(rf"\b(1[0-2]|0?[1-9])/{_DAY}/(\d{{4}}|\d\d)\b", lambda match: _date(*match.groups())),
    _rule(r"(?<![\d.,:])(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))? ?([AaPp])\.?[Mm]\b", _clock),
    _rule(r"(?<![\d:])(2[0-3]|[01]?\d):([0-5]\d)(?![\d])()(?: o'clock)?", _clock),
    _rule(rf"\b({_MONTH}) {_DAY}\b(?![.,:]\d)", lambda match: f"{match[1]} {ordinal(cardinal(int(match[2])))}"),
    _rule(r"(?<![\d/.,])(?:(\d{1,3})[ -]+)?(\d{1,2})/(\d{1,3})(?![\d/])(?:(?:st|nd|rd|th)s?\b)?", _ratio),
    _rule(r"(?<=\d)(?<!\b9)-(?=\d)|(?<=\b9)-(?!11\b)(?=\d)", lambda _: "to"),
    _rule(rf"(?<!\d)({_NUMBER})(?i:st|nd|rd|th)\b", lambda match: ordinal(amount(match[1]))),
    _rule(r"\b401 ?\(?[kK]\)?(s?)", lambda match: "four oh one k" + "'s" * len(match[1])),
    _rule(r"(?<!\d)(\d*[1-9])'s\b", lambda match: numeral(match[1]) + "'s"),
    _rule(r"(?<!\d)(\d+)'?s\b", lambda match: plural(numeral(match[1]))),
    _rule(
        rf"(?<!\d)({_NUMBER}) ?({'|'.join(_UNITS)})(?:(?<=°) ?([CF]))?(?!\w)",
        lambda match: (
            f"{amount(match[1])} {_UNITS[match[2]]}{'s' * (match[1] != '1')} "
            + {"C": "celsius", "F": "fahrenheit"}.get(match[3], "")
        ),
    ),
    _rule(rf"{_NUMBER}|(?<![\w.])\.\d+", lambda match: numeral(match[0])),
]
# A number, with the neighbours that can change its reading. Only these stretches pay for the rules above.
_WITH_DIGIT = r"[^\s\d]*+\d\S*"
_NEAR_NUMBER = re.compile(
    rf"(?<!\S)(?:\(?[A-Z$£€]\S{{0,9}} )?{_WITH_DIGIT}(?: (?:\S+ )?{_WITH_DIGIT})*(?: \S+(?: dollars)?)?"
)
_ABBREVIATION = re.compile(
    rf"\b(?:(?P<title>{'|'.join(_TITLES)})\b(?P<stop>\.?)(?P<name>(?= [A-Z]))?"
    rf"|(?P<firm>{'|'.join(_WITH_STOP)})\.|(?P<month>{'|'.join(_SHORT_MONTHS)})\.?(?= \d))"
)
_ADDRESS = re.compile(r"\.(?<=\w\.)(?=(?:com|org|gov|net|edu)\b)")


def _abbreviation(match: re.Match[str]) -> str:
    if not match["title"]:
        return _WITH_STOP[match["firm"]] + "." if match["firm"] else _SHORT_MONTHS[match["month"]]
    title, before_name = match["title"], match["name"] is not None
    if title == "St" and not before_name:
        return "street"
    return _TITLES[title] if title in ("Dr", "St") or (before_name and match["stop"]) else match[0]


def _numbers(match: re.Match[str]) -> str:
    text = match[0]
    for pattern, say in _NUMBER_RULES:
        text = pattern.sub(say, text)
    return text


@lru_cache(maxsize=1 << 17)
def _cleaned(token: str) -> str:
    """The words of a blank-separated token."""
    kept = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in token.lower())
    words = (word if word in _ELISIONS else word.strip("'") for word in kept.split())
    return " ".join(_ALWAYS.get(word, word) for word in words if word)


def spoken(text: str) -> str:
    """The words of each line of `text`, with one space between them."""
    text = unicodedata.normalize("NFC", text)
    for symbol, replacement in _SYMBOLS.items():
        text = text.replace(symbol, replacement)
    text = _ADDRESS.sub(" dot ", _ABBREVIATION.sub(_abbreviation, text))
    has_digit = re.compile(r"\d").search
    lines = (_NEAR_NUMBER.sub(_numbers, line) if has_digit(line) else line for line in text.split("\n"))
    return "\n".join(" ".join(filter(None, map(_cleaned, line.split()))) for line in lines)
