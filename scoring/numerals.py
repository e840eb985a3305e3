"""Numbers as English speakers say them.

`cardinal`, `ordinal` and `plural` give plain words. The others give every reading, the commonest American one first.
"""

from functools import lru_cache

from scoring.text.readings import either

_SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_SMALL += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_ORDINALS["twelve"] = "twelfth"
_LONGEST_QUANTITY = 15  # digits; a longer number is read digit by digit


def cardinal(value: int) -> str:
    """142 is `one hundred forty two`."""
    if value < 20:
        return _SMALL[value]
    for size, name in _SCALES:
        if value >= size:
            head, rest = f"{cardinal(value // size)} {name}", value % size
            break
    else:
        head, rest = _TENS[value // 10 - 2], value % 10
    return f"{head} {cardinal(rest)}" if rest else head


def _with_and(value: int, leads: bool = True) -> str:
    """`cardinal`, or as in `a hundred and five`. Only the word that `leads` a number can be `a`."""
    if value < 100:
        return cardinal(value)
    size, name = next(scale for scale in _SCALES if value >= scale[0])
    count, rest = divmod(value, size)
    head = either("one", "a") if count == 1 and leads else _with_and(count, leads)
    return f"{head} {name} {_remainder(rest)}"


def _remainder(value: int) -> str:
    if value >= 100:
        return _with_and(value, leads=False)
    return f"{either('', 'and')} {cardinal(value)}" if value else ""


def digits(text: str) -> str:
    """`07` is `zero seven` or `oh seven`."""
    values = (int(digit) for digit in text if digit.isdecimal())
    return " ".join(_SMALL[value] if value else either("zero", "oh", "o") for value in values)


def after_hundreds(value: int) -> str:
    """The second half of a year or a time of day: 5 is `oh five`."""
    return f"{either('oh', 'o', 'zero')} {_SMALL[value]}" if value < 10 else cardinal(value)


def _in_pairs(value: int) -> str:
    """747 is `seven forty seven`, and 1500 is `fifteen hundred`."""
    hundreds, rest = divmod(value, 100)
    return f"{cardinal(hundreds)} {after_hundreds(rest) if rest else 'hundred'}"


def _whole(text: str) -> str:
    plain = text.replace(",", "")
    if len(plain) > _LONGEST_QUANTITY or plain[0] == "0":
        return digits(plain)
    value = int(plain)
    hundreds, rest = divmod(value, 100)
    readings = [_with_and(value)]
    if 10 < hundreds < 100 and hundreds % 10:
        readings.append(f"{cardinal(hundreds)} hundred {_remainder(rest)}")
    if 0 < hundreds < 100 and rest:
        readings.append(_in_pairs(value))
    return either(*readings)


@lru_cache(maxsize=1 << 16)
def amount(text: str) -> str:
    """A quantity, perhaps with commas and a decimal point: `1,200.5` is `one thousand two hundred point five`."""
    whole, _, decimals = text.partition(".")
    if not decimals:
        return _whole(whole)
    after = digits(decimals)
    if len(decimals) == 2 and int(decimals) >= 10:
        after = either(after, cardinal(int(decimals)))
    if decimals.endswith("0") and (shorter := decimals.rstrip("0")):  # `1.80` is also `one point eight`
        after = either(after, digits(shorter))
    if whole in ("", "0"):
        return f"{either('zero' if whole else '', 'zero', 'oh', 'nought', '')} point {after}"
    others = {"": [""], "5": ["and a half"]}.get(decimals.rstrip("0"), [])
    return f"{_whole(whole)} {either(f'point {after}', *others)}"


def _is_year(text: str) -> bool:
    return len(text) == 4 and text.isdecimal() and (1100 <= int(text) < 2000 or 2010 <= int(text) < 2100)


@lru_cache(maxsize=1 << 16)
def numeral(text: str) -> str:
    """A number with no unit, which may be a name or a code. Most from 1100 to 2099 are years: `nineteen oh five`."""
    if len(text) < 3 or not text.isdecimal():
        return amount(text)
    if _is_year(text):
        return either(_in_pairs(int(text)), amount(text), digits(text))
    return either(amount(text), digits(text))


def numbered(text: str) -> str:
    """The ordinal of a whole number: `101` is `one hundred first`, or `a hundred and first`."""
    plain = text.replace(",", "")
    if len(plain) > _LONGEST_QUANTITY:
        return digits(plain)
    hundreds, rest = divmod(int(plain), 100)
    if hundreds and rest:
        return f"{_with_and(100 * hundreds)} {either('', 'and')} {ordinal(cardinal(rest))}"
    words = ordinal(cardinal(int(plain)))
    return either(words, words.removeprefix("one "))


def roman_value(text: str) -> int:
    """`XIV` is 14."""
    values = [{"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}[letter] for letter in text]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))


def ordinal(words: str) -> str:
    """`twenty one` becomes `twenty first`."""
    head, space, last = words.rpartition(" ")
    return head + space + _ORDINALS.get(last, last[:-1] + "ieth" if last.endswith("y") else last + "th")


def plural(words: str) -> str:
    """`nineteen sixty` becomes `nineteen sixties`."""
    return words[:-1] + "ies" if words.endswith("y") else words + ("es" if words.endswith("x") else "s")


def fraction(above: int, below: int, after_whole: bool = False) -> str:
    """3 and 4 are `three quarters` or `three fourths`."""
    part = ordinal(cardinal(below)).removeprefix("one ")
    parts = {2: ["half" if above == 1 else "halve"], 4: ["quarter", part]}.get(below, [part])
    if above > 1:
        return f"{cardinal(above)} {either(*map(plural, parts))}"
    return f"{either('a', 'one', 'an') if after_whole else either('one', 'a', 'an', '')} {either(*parts)}"
