from datetime import date


def parse_date(text):
    day, month, year = map(int, text.split("/"))
    return date(year, month, day)
