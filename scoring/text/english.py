"""How written English is read aloud: numbers, money, dates, units, abbreviations, acronyms and Roman numerals.

The rules see a phrase, which is a word with the neighbours that can change its reading, such as `$5 million`. Each
gives every reading, the commonest in American broadcasts first.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from scoring.numerals import (
    after_hundreds,
    amount,
    cardinal,
    digits,
    fraction,
    numbered,
    numeral,
    ordinal,
    plural,
    roman_value,
)
from scoring.text.readings import as_typed, bare_words, either, likeliest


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
# A currency, where `+` stands for a plural's s, and one and several of its hundredths.
_CURRENCIES = {
    "$": ("dollar+", "cent", "cents"),
    "£": ("pound+", "penny", "pence"),
    "€": ("euro+", "cent", "cents"),
    "₹": ("rupee+", "paisa", "paise"),
    "¥": ("yen", "sen", "sen"),
}
_SIGN = f"[{''.join(_CURRENCIES)}]"
_SCALES = _table("k thousand, m million, b billion, bn billion")
# Readings are separated by `|`, and `+` stands where a plural has its s.
_UNITS = _table(
    "km kilometer+, cm centimeter+, mm millimeter+, nm nanometer+, m m|meter+|million|minute+, mi mile+, yd yard+,"
    "ft feet|foot, kg kilogram+|kilo+, g g|gram+, mg milligram+, mcg microgram+, lb pound+, lbs pound+, oz ounce+,"
    "ml milliliter+, mL milliliter+, L l|liter+, gal gallon+, ha ha|hectare+, ms millisecond+, sec second+,"
    "min minute+, mins minute+, h h|hour+, hr hour+, hrs hour+, km/h kilometer+ per hour|kilometer+ an hour,"
    "kph kilometer+ per hour|kilometer+ an hour, mph mile+ per hour|mile+ an hour, m/s meter+ per second,"
    "km² square kilometer+, m² square meter+, ft² square feet|square foot, KB kilobyte+, MB megabyte+|meg+,"
    "GB gigabyte+|gig+, TB terabyte+, Mbps megabit+ per second, Hz hertz, kHz kilohertz, MHz megahertz,"
    "GHz gigahertz, W w|watt+, kW kilowatt+, MW megawatt+, GW gigawatt+, kWh kilowatt hour+, MWh megawatt hour+,"
    "V v|volt+, dB decibel+, bps basis point+|bit+ per second, k k|thousand, K k|thousand, M m|million,"
    "B b|billion, bn billion, x x|times, ° degree+, °C degree+ celsius|degree+ centigrade|degree+ c|degree+,"
    "°F degree+ fahrenheit|degree+ f|degree+, ¢ cent+"
)
_SYMBOLS = str.maketrans({"½": " 1/2", "¼": " 1/4", "¾": " 3/4"})
_SIGNS = str.maketrans(
    {"&": " and ", "%": " percent ", "+": either("", "plus"), "=": either("", "equals"), "/": either("", "slash")}
    | {"@": either("", "at"), "\u00d7": either("", "times", "by")}
)
# Words that a Roman numeral follows. After others, `I`, `V` and `X` are letters.
_COUNTED = "War|Part|Chapter|Volume|Book|Act|Scene|Article|Section|Title|Phase|Stage|Type|Class|Level|Tier|Bowl|Vatican"
_CROWNED = "Henry|Edward|George|Elizabeth|Charles|Louis|James|William|Richard|Philip|Napoleon|Paul|Pius|Benedict|Leo"
_ROMAN = "(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})"

_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,10}(?!\d)|\d+)(?:\.\d+)?"
_SCALE = "thousand|[mb]illion|trillion"
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_DAY = r"(3[01]|[12]\d|0?[1-9])"
_TITLE = "|".join(_TITLES)
_LETTER = r"[^\W\d_]"

# A word whose reading may depend on a neighbour, and what two neighbours look like when they are read together.
DEPENDENT = re.compile(rf"[\d½¼¾]|\b(?:(?=[A-Z])(?:{_TITLE}|[IVXL]+)\b|[A-Za-z]\.)")
TOGETHER = re.compile(
    rf"(?:\b(?:{_MONTH}|(?:{'|'.join(_SHORT_MONTHS)})\.?|No\.|to)|{_SIGN}) {_SIGN}?\d"
    rf"|\d (?:%|(?:{_UNIT}|{_MONTH}|(?i:{_SCALE}|[ap]\.?m)|o['\u2019]clock|dollars)(?!\w)|\d+/\d|[½¼¾])"
    rf"|(?:[\d%]|illion) to$|illion dollars|\(\d{{3}}\) \d{{3}}[-.]|\b(?:{_TITLE})\.? [A-Z]"
    rf"|\b(?:{_COUNTED}|{_CROWNED}) {_ROMAN}\b|\b[A-Za-z]\. [A-Za-z]\."
)


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    say: Callable[[re.Match[str]], str]


def _rule(pattern: str, say: Callable[[re.Match[str]], str]) -> _Rule:
    return _Rule(re.compile(pattern), lambda match: f" {say(match)} ")


def _counted(unit: str, number: str) -> list[str]:
    """A unit's readings after a number. Before a noun it is singular, as in `a five mile walk`."""
    endings = ["", "s"] if number == "1" else ["s", ""]
    return [reading.replace("+", ending) for reading in unit.split("|") for ending in endings]


def _quantity(number: str) -> str:
    return either("one", "a", "an") if number == "1" else amount(number)


def _money(match: re.Match[str]) -> str:
    sign, number, upper, scale = match[1], match[2], match[3], (match[4] or match[5] or "").lower()
    name, coin, coins = _CURRENCIES[sign]
    units = _counted(name, "" if scale or upper else number.removesuffix(".00"))
    if match.string.startswith(f" to {sign}", match.end()):  # a range may name its currency once
        units.append("")
    unit = either(*units)
    if scale or upper:
        quantity = f"{amount(number)} to {amount(upper)}" if upper else _quantity(number)
        return f"{quantity} {either(_SCALES.get(scale, scale), scale)} {unit}"
    whole, _, cents = number.partition(".")
    if len(cents) != 2 or cents == "00":
        return f"{_quantity((whole or '0') if cents == '00' else number)} {unit}"
    small, change = cardinal(int(cents)), either(*((coin,) if cents == "01" else (coins, coin)))
    as_decimal = f"{amount(number)} {unit}"
    if whole in ("", "0"):
        return either(f"{small} {change}", as_decimal)
    in_full = f"{_quantity(whole)} {either(*_counted(name, whole))} {either('and', '')} {small}"
    return either(f"{in_full} {either(change, '')}", f"{amount(whole)} {after_hundreds(int(cents))}", as_decimal)


def _measure(match: re.Match[str]) -> str:
    number, unit = match[1], match[2].replace(" ", "")
    as_letters = [unit.lower(), " ".join(unit.lower())] if unit.isalpha() else []
    return f"{_quantity(number)} {either(*_counted(_UNITS[unit], number), *as_letters)}"


def _clock(match: re.Match[str]) -> str:
    hour, minute, half = int(match[1]), int(match[2] or 0), match[3].lower()
    on_the_hour = "" if half else "o'clock" if hour <= 12 else "hundred"
    rest = after_hundreds(minute) if minute else either(on_the_hour, "o'clock", "")
    return f"{cardinal(hour)} {rest} {either(f'{half} m', f'{half}m') if half else ''}"


def _day(number: str) -> str:
    return either(f"{either('', 'the')} {numbered(number)}", cardinal(int(number)))


def _date(month: str, day: str, year: str) -> str:
    last = numeral(year) if len(year) == 4 else after_hundreds(int(year))
    return f"{either(_MONTHS[int(month) - 1], cardinal(int(month)))} {_day(day)} {last}"


def _day_of_month(match: re.Match[str]) -> str:
    as_ordinal = f"{either('', 'the')} {numbered(match[1])} {either('', 'of')}"
    return as_ordinal if match[2] else either(cardinal(int(match[1])), as_ordinal)


def _ratio(match: re.Match[str]) -> str:
    above, below = int(match[2]), int(match[3])
    if not 0 < above < below or below not in (2, 3, 4, 5, 6, 8, 10, 16, 100):  # 9/11, 24/7, 50/50
        return match[0]
    if match[1]:
        return f"{amount(match[1])} and {fraction(above, below, after_whole=True)}"
    return either(fraction(above, below), f"{cardinal(above)} {either('', 'out of', 'over')} {cardinal(below)}")


def _percentages(match: re.Match[str]) -> str:
    return f"{either('percent', '')} {'to' if match[1] else _TO}"


def _telephone(match: re.Match[str]) -> str:
    return " ".join(either(digits(group), amount(group)) for group in re.findall(r"\d+", match[0]))


def _plural_number(match: re.Match[str]) -> str:
    words = plural(likeliest(numeral(match[1].replace(",", ""))))
    return either(words.removeprefix("one "), words)


_TO = either("to", "", "through", "and")
_NUMBER_RULES = [
    _rule(rf"(?<![\w.,%)-])-(?={_SIGN}?\d)", lambda _: either("minus", "negative", "")),
    _rule(r"(?:\bNo\. ?|#)(?=\d)", lambda _: "number"),
    _rule(rf"(?<![\d.,])(?<!{_SIGN})({_NUMBER}) ?({_SIGN})(?![\d.])", lambda match: match[2] + match[1]),
    _rule(r"(?<=\d) ?%(?:-|( to ))(?=\d)", _percentages),
    _rule(rf"(?<=illion)-(?={_SIGN})", lambda _: "to"),
    _rule(
        rf"({_SIGN}) ?({_NUMBER}|\.\d+)(?:-{_SIGN}?({_NUMBER}))?(?i:[ -]({_SCALE})\b|(k|m|bn?)\b)?(?: dollars\b)?",
        _money,
    ),
    _rule(r"(?:\b1-)?(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-.]\d{4}\b", _telephone),
    _rule(rf"\b(\d{{4}})-(1[0-2]|0[1-9])-{_DAY}\b", lambda match: _date(match[2], match[3], match[1])),
    _rule(rf"\b(1[0-2]|0?[1-9])/{_DAY}/(\d{{4}}|\d\d)\b", lambda match: _date(*match.groups())),
    _rule(r"(?<=\d:\d\d)-(?=\d)", lambda _: _TO),
    _rule(r"(?<![\d.,:])(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))? ?([AaPp])\.?[Mm]\b", _clock),
    _rule(r"(?<![\d:])(2[0-3]|[01]?\d):([0-5]\d)(?![\d])()(?: o'clock)?", _clock),
    _rule(r"(?<=\d):(?=\d)", lambda _: either("", "to")),
    _rule(r"\b([1-7])'(1[01]|\d)\b", lambda match: f"{match[1]} {either('', 'foot', 'feet')} {match[2]}"),
    _rule(
        rf"\b({_MONTH}) {_DAY}(?:st|nd|rd|th)?\b(?![.,:]\d)(?:-{_DAY}\b)?",
        lambda match: f"{match[1]} {_day(match[2])} {f'{_TO} {_day(match[3])}' if match[3] else ''}",
    ),
    _rule(rf"(?<![\w.,:]){_DAY}(st|nd|rd|th)?(?= (?:{_MONTH})\b)", _day_of_month),
    _rule(r"(?<![\d/.,])(?:(\d{1,3})[ -]+)?(\d{1,2})/(\d{1,3})(?![\d/])(?:(?:st|nd|rd|th)s?\b)?", _ratio),
    _rule(r"(?<=\d)(?<!\b9)-(?=\d)|(?<=\b9)-(?!11\b)(?=\d)", lambda _: _TO),
    _rule(r"(?<![\d.,])(\d{1,3}(?:,\d{3}){1,10}|\d+)(?i:st|nd|rd|th)\b", lambda match: numbered(match[1])),
    _rule(r"\b401 ?\(?[kK]\)?(s?)", lambda match: "four oh one k's" if match[1] else "four oh one k"),
    _rule(r"(?<!\d)(\d*[1-9])'s\b", lambda match: likeliest(numeral(match[1])) + "'s"),
    _rule(r"(?<!\d)(\d{1,3}(?:,\d{3}){1,10}|\d+)'?s\b", _plural_number),
    _rule(rf"(?<![\d.,])({_NUMBER})[ -]?(° [CF]|{_UNIT})(?![\w'-]|\.\w)", _measure),
    _rule(rf"(?<![\d.,])1(?= (?i:{_SCALE})\b)", lambda _: either("one", "a")),
    _rule(rf"{_NUMBER}|(?<![\w.])\.\d+", lambda match: numeral(match[0])),
]


def _abbreviation(match: re.Match[str]) -> str:
    if match["month"]:
        return _SHORT_MONTHS[match["month"]]
    if firm := match["firm"]:
        return either(_WITH_STOP[firm], firm) if match["firm_stop"] else either(firm, _WITH_STOP[firm])
    title, before_name = match["title"], match["name"] is not None
    if title == "St":
        return either("saint", "street") if before_name else either("street", "saint")
    if title == "Dr":
        return either("doctor", "drive")
    return either(_TITLES[title], title) if before_name and match["stop"] else either(title, _TITLES[title])


def _roman(match: re.Match[str]) -> str:
    counted, crowned, letters = match[1] or "", match[2] or "", match[3]
    if not (counted or crowned) and (len(letters) == 1 or "L" in letters):
        return match[0]
    number = cardinal(roman_value(letters))
    regnal, as_word = f"{either('the', '')} {ordinal(number)}", letters.lower()
    first = as_word  # `an IV`, and `Paul I think`
    if crowned and letters != "I":
        first = regnal
    elif counted or letters.endswith("II"):
        first = number
    return f"{counted}{crowned} {either(first, number, regnal, as_word, ' '.join(as_word))}"


def _letters(match: re.Match[str]) -> str:
    """`FBI` is first a word and `F.B.I.` first three letters, but each may be the other."""
    letters, ending = re.sub(r"[. ]", "", match[1]).lower(), match[2] or ""
    apart = " ".join(letters)
    spelt = [apart + ending, f"{apart}'s", f"{apart}s", f"{apart} s"] if ending else [apart]
    if "." not in match[1]:
        return either(letters + ending, *spelt)
    return either(*spelt, *([] if letters == "us" else [letters + ending]))


_WORD_RULES = [
    _rule(r"\bwww\.(?=\w)", lambda _: f"{either('www', 'w w w')} {either('', 'dot')}"),
    _rule(r"\.(?<=\w\.)(?=(?:com|org|gov|net|edu)\b)", lambda _: "dot"),
    _rule(rf"\b(?:({_COUNTED}) |({_CROWNED}) )?({_ROMAN})(?![\w']|\.\w|\. [A-Z]\.)", _roman),
    _rule(r"(?<![\w'])([A-Za-z]\.(?: ?[A-Za-z]\.)*+(?:[A-Za-z](?!\w)|(?<=[. ][A-Za-z]\.)))('s\b)?", _letters),
    _rule(rf"(?<!{_LETTER})(?<!')([A-Z]{{2,6}})('?s)?(?!{_LETTER}|'{_LETTER})", _letters),
]
_ABBREVIATION = re.compile(
    rf"\b(?:(?P<title>{_TITLE})\b(?!')(?P<stop>\.?)(?P<name>(?= [A-Z]))?"
    rf"|(?P<firm>{'|'.join(_WITH_STOP)})\b(?![-'])(?P<firm_stop>\.?)|(?P<month>{'|'.join(_SHORT_MONTHS)})\.?(?= \d))"
)
_ORDINARY = re.compile(r"([A-Za-z][a-z]+)[,.?!]?")
_SHORT_FORMS = {*_ALWAYS, *map(str.capitalize, _ALWAYS), *_TITLES, *_WITH_STOP}
_DIGIT = re.compile(r"\d")
_CAPITAL_OR_STOP = re.compile(r"[A-Z][A-Z]|\..|\b[IVXL]\b")


def readings(phrase: str) -> str:
    """Every reading of a phrase, in lower-case words."""
    if (word := _ORDINARY.fullmatch(phrase)) and word[1] not in _SHORT_FORMS:  # as most are
        return word[1].lower()
    text = _ABBREVIATION.sub(_abbreviation, as_typed(phrase).translate(_SYMBOLS))
    for pattern, say in _NUMBER_RULES if _DIGIT.search(text) else ():
        text = pattern.sub(say, text)
    for pattern, say in _WORD_RULES if _CAPITAL_OR_STOP.search(text) else ():
        text = pattern.sub(say, text)
    return " ".join(_ALWAYS.get(word, word) for word in bare_words(text.translate(_SIGNS)))
