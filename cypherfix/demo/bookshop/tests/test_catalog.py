import json
import unittest

from bookshop import catalog, web


class CatalogTest(unittest.TestCase):
    def setUp(self):
        self.db = catalog.open_catalog()
        self.addCleanup(self.db.close)
        catalog.add(self.db, "1", "Tide Tables", 900)
        catalog.add(self.db, "2", "Knots for Beginners", 1200)

    def test_search_matches_part_of_a_title(self):
        self.assertEqual(catalog.search(self.db, "for"), ["Knots for Beginners"])

    def test_price_is_looked_up_by_isbn(self):
        self.assertEqual(catalog.price(self.db, "1"), 900)
        self.assertIsNone(catalog.price(self.db, "3"))

    def test_search_page_lists_titles(self):
        request = {"PATH_INFO": "/search", "QUERY_STRING": "q=tide"}
        (page,) = web.application(self.db)(request, lambda *_: None)
        self.assertEqual(json.loads(page), ["Tide Tables"])
