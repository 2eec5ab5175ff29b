"""Buys some tea, and checks the receipt."""

from decimal import Decimal
from unittest import mock

from shop.models import BulkDiscount, Order, order_receipt, read_catalogue

order = Order(read_catalogue("tea,$4.00,10\njam,$2.50,3"), [BulkDiscount(3)])
order.add("tea", 3)
order.add("jam")
assert order_receipt(order).endswith("Total $12.60")

with mock.patch("shop.models.TAX_RATE", Decimal(0)):
    assert order_receipt(order).endswith("Total $10.50")

print(order_receipt(order))
