"""Hours, dates and cadences from lower-case text. A ValueError's text is the fix."""

import contextlib
import re
from datetime import date, datetime, time

from pm.book.schema import Cadence, Hours

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_CADENCES = {
    "nightly": Cadence(),
    "daily": Cadence(),
    "every night": Cadence(),
    "every other night": Cadence(2),
    "every second night": Cadence(2),
    "every third night": Cadence(3),
    "weekly": Cadence(7),
    "every week": Cadence(7),
    "weekdays": Cadence(weekdays=(0, 1, 2, 3, 4)),
    "weekends": Cadence(weekdays=(5, 6)),
}


def time_of_day(text: str) -> time:
    match = re.fullmatch(r"([0-9]{1,2})(?:[:.h]([0-5][0-9])(?::00)?)? ?(?:([ap])\.?m\.?)?", text.strip())
    if match:
        hour, minute = int(match[1]), int(match[2] or 0)
        if match[3] and 1 <= hour <= 12:
            return time(hour % 12 + (12 if match[3] == "p" else 0), minute)
        if not match[3] and match[2] and (hour < 24 or (hour, minute) == (24, 0)):
            return time(hour % 24, minute)
    raise ValueError("Write times as `22:00` or `10pm`.")


def hours(text: str) -> Hours:
    ends = re.split(r"[-–—]+|\bto\b|\buntil\b", text)
    if len(ends) != 2:
        raise ValueError("Write a start and an end, such as `22:00-07:00`.")
    start, end = map(time_of_day, ends)
    if start == end:
        raise ValueError("It starts when it ends. Leave it blank for any hour.")
    return Hours(start, end)


def day(text: str) -> date:
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)|,", "", text)
    for spelling in _DATES:
        with contextlib.suppress(ValueError):
            return datetime.strptime(plain, spelling).date()
    raise ValueError("Write a date that exists, year first, such as `2027-01-31`.")


def cadence(text: str) -> Cadence:
    spaced = re.sub(r"[\s_-]+", " ", text)
    if spaced in _CADENCES:
        return _CADENCES[spaced]
    if every := re.fullmatch(r"every ([1-9][0-9]{0,2})(?:st|nd|rd|th)? (?:night|day)s?", spaced):
        return Cadence(int(every[1]))
    days: set[int] = set()
    named = re.sub(r"\b(?:every|weekly|on|and|nights?)\b-?", " ", text)
    for span in re.findall(r"\w+(?: ?(?:[-–]|to ) ?\w+)*", named):
        ends = [_weekday(word) for word in re.findall(r"\w+", span) if word != "to"]
        if len(ends) == 2:
            ends = [(ends[0] + step) % 7 for step in range((ends[1] - ends[0]) % 7 + 1)]
        days.update(ends)
    return Cadence(weekdays=tuple(sorted(days or [_weekday("")])))


def _weekday(word: str) -> int:
    for number, name in enumerate(_WEEKDAYS):
        if len(word) >= 3 and f"{name}s".startswith(word):
            return number
    raise ValueError("Write `nightly`, `every-2nd-night`, `weekly`, or weekdays such as `mon, thu`.")
