import tempfile
import threading
import unittest
from pathlib import Path
from wsgiref.simple_server import make_server

from bookshop import coupons, feeds, manuscripts, orders, suppliers


class BackOfficeTest(unittest.TestCase):
    def test_words_are_counted(self):
        with tempfile.NamedTemporaryFile("w") as manuscript:
            print("It was a quiet harbour", file=manuscript, flush=True)
            self.assertEqual(manuscripts.word_count(Path(manuscript.name)), 5)

    def test_feed_gives_titles(self):
        self.assertEqual(feeds.new_titles("- title: Tide Tables"), ["Tide Tables"])

    def test_coupon_has_ten_letters(self):
        self.assertRegex(coupons.new_code(), "^[A-Z]{10}$")

    def test_order_gives_quantities(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        orders.write_form(folder, {"1": 30})
        self.assertEqual(orders.quantities(folder), {"1": 30})

    def test_order_may_count_in_cartons(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "order.txt").write_text("{'1': 3 * 24}")
        self.assertEqual(orders.quantities(folder), {"1": 72})

    def test_stock_comes_from_the_wholesaler(self):
        def wholesaler(request, start):
            start("200 OK", [])
            return [b"7"]

        with make_server("127.0.0.1", 0, wholesaler) as server:
            serving = threading.Thread(target=server.handle_request, daemon=True)
            serving.start()
            self.assertEqual(suppliers.stock("1", f"http://127.0.0.1:{server.server_port}"), 7)
            serving.join()
