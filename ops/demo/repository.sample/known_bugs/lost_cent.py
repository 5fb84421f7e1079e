from unittest import TestCase

from tally.split import split


class LostCent(TestCase):
    def test_the_shares_add_up_to_the_bill(self):
        self.assertEqual(sum(split(1000, 3)), 1000)
