from unittest import TestCase

from tally.payees import tidy


class Payees(TestCase):
    def test_a_card_number_is_left_out(self):
        self.assertEqual(tidy("CORNER BAKERY *4411"), "Corner Bakery")
