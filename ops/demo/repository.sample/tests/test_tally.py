from datetime import date
from unittest import TestCase

from tally.amounts import parse_cents
from tally.dates import parse_date
from tally.split import split


class Tally(TestCase):
    def test_the_day_comes_first(self):
        self.assertEqual(parse_date("01/02/2024"), date(2024, 2, 1))

    def test_an_amount_is_whole_cents(self):
        self.assertEqual(parse_cents("19.99"), 1999)

    def test_an_even_split(self):
        self.assertEqual(split(900, 3), [300, 300, 300])
