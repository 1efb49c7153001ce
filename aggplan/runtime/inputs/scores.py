"""A score as people write it: a number, a percentage or an amount of money."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from ...errors import InputError
from .numerals import EITHER_WAY, decimal_mark, plain_number

_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|MYR|"
    "NGN|NOK|NZD|PHP|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_UNIT = re.compile(rf"%|[A-Z]{{0,2}}\$|[¢£¥฿\u20a0-\u20c0円元\uffe5]|{_CODES}|kr\.?|zł|Kč")
_AMOUNT = re.compile(
    r"(?P<sign>[-+\u2212(]?)\s*(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?)\s*(?P<end>\)?)"
)
_WITH_DECIMAL_POINT = ("$", "£", "¥", "₹")
_LONGEST_AMOUNT = 100
_OPEN = ("1.500", "1,500")
"""Numerals that leave the decimal mark open."""


class Score(NamedTuple):
    value: Decimal | None
    """None if the text is no score."""
    unit: str
    text: str
    """What to write for it."""


def number(text: str) -> Decimal | None:
    """The value of a number that is written plainly."""
    try:
        value = Decimal(text)
    except ArithmeticError:
        return None
    return None if value.is_nan() or "_" in text else value


def read_score(text: str, mark: str | None) -> Score:
    """Only a bare number is rewritten."""
    numeral, unit = without_unit(text)
    plain = plain_number(numeral, mark)
    return Score(number(plain), unit, text if unit else plain)


def without_unit(text: str) -> tuple[str, str]:
    """`($1,200)` is `-1,200` and `$`. Text that is no amount comes back with no unit."""
    if len(text) > _LONGEST_AMOUNT:
        return text, ""
    found = _UNIT.search(text)
    before, unit, after = text.partition(found[0]) if found else (text, "", "")
    bare = before.strip() + after.strip()
    if unit and bare == "-":  # The zero of a spreadsheet's accounting format.
        return "0", unit
    amount = _AMOUNT.fullmatch(bare)
    if not amount or (amount["sign"] == "(") != (amount["end"] == ")"):
        return text, ""
    if re.search(r"\d", before) and re.search(r"\d", after):
        return text, ""
    return amount["sign"].replace("(", "-") + amount["digits"], unit


def score_mark(scores: Iterable[str], delimiter: str = ",") -> str | None:
    """The decimal mark of a column of scores."""
    return decimal_mark(_numerals(scores), delimiter)


def common_unit(ours: str | None, theirs: str | None) -> str | None:
    """The unit of scores that are ranked together. None is that of zero, which fits any."""
    if ours is None or theirs is None or ours == theirs:
        return theirs if ours is None else ours
    # Beside money a bare number is money, but beside a percentage 0.5 may mean 50%.
    if "" in (ours, theirs) and "%" not in (ours, theirs):
        return ours or theirs
    first, second = sorted(unit or "no unit" for unit in (ours, theirs))
    raise InputError(
        f"some scores have {first} and others have {second}, so they cannot be compared. "
        "Write them all in one unit."
    )


def _numerals(scores: Iterable[str]) -> Iterator[str]:
    """Numerals that show the same decimal mark as the scores, and leave it open if they do."""
    has_whole_amount = has_dotted_dollars = False
    for score in scores:
        if score.isdigit():
            has_whole_amount = True
            continue
        numeral, unit = without_unit(score.strip())
        if unit in ("", "%") or not (either := EITHER_WAY.fullmatch(numeral)):
            has_whole_amount |= numeral.lstrip("+-").isdigit()
            yield numeral
        elif unit in _WITH_DECIMAL_POINT:
            has_dotted_dollars |= unit == "$"
            yield f"{numeral}.0" if either[1] == "," else numeral
        else:
            # Money seldom has three decimals, so the file's separator does not settle 1.500 €.
            yield from _OPEN
    if has_dotted_dollars and has_whole_amount:
        # Pesos are written with $ too, and $1.500 of them are more than $999.
        yield from _OPEN
