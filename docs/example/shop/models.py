"""Everything that the shop knows."""

from __future__ import annotations

import csv
import io
import logging
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

log = logging.getLogger(__name__)


# Errors


class ShopError(Exception):
    """Something that the customer should be told."""


class UnknownProductError(ShopError):
    """The catalogue has no such product."""


class OutOfStockError(ShopError):
    """There are fewer items than were ordered."""


# Money

CENT = Decimal("0.01")
TAX_RATE = Decimal("0.20")


def round_money(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_HALF_UP)


def parse_money(text: str) -> Decimal:
    return round_money(Decimal(text.strip().removeprefix("$")))


def format_money(amount: Decimal) -> str:
    return f"${round_money(amount):,}"


def money_with_tax(amount: Decimal) -> Decimal:
    return round_money(amount * (1 + TAX_RATE))


# Catalogue


@dataclass
class Product:
    """Something for sale."""

    name: str
    price: Decimal
    stock: int


class Catalogue:
    """The products, by name."""

    def __init__(self, products: list[Product]) -> None:
        self.products = {product.name: product for product in products}

    def find(self, name: str) -> Product:
        if name not in self.products:
            raise UnknownProductError(name)
        return self.products[name]

    def take(self, name: str, count: int) -> Product:
        product = self.find(name)
        if product.stock < count:
            raise OutOfStockError(f"{name}: {product.stock} left")
        product.stock -= count
        return product


def read_catalogue(text: str) -> Catalogue:
    rows = csv.reader(io.StringIO(text))
    return Catalogue([Product(name, parse_money(price), int(stock)) for name, price, stock in rows])


# Discounts


class Discount:
    """Takes something off an order's subtotal."""

    def amount(self, order: Order) -> Decimal:
        raise NotImplementedError


class PercentDiscount(Discount):
    def __init__(self, percent: int) -> None:
        self.percent = percent

    def amount(self, order: Order) -> Decimal:
        return round_money(order.subtotal() * self.percent / 100)


class BulkDiscount(Discount):
    """One item is free for each `size` that are bought."""

    def __init__(self, size: int) -> None:
        self.size = size

    def amount(self, order: Order) -> Decimal:
        return sum((line.product.price * (line.count // self.size) for line in order.lines), Decimal(0))


# Orders


@dataclass
class OrderLine:
    product: Product
    count: int


@dataclass
class Order:
    """What one customer buys."""

    catalogue: Catalogue
    discounts: list[Discount] = field(default_factory=list)
    lines: list[OrderLine] = field(default_factory=list)

    def add(self, name: str, count: int = 1) -> None:
        self.lines.append(OrderLine(self.catalogue.take(name, count), count))
        log.info("added %s x %s", count, name)

    def subtotal(self) -> Decimal:
        return sum((line.product.price * line.count for line in self.lines), Decimal(0))

    def total(self) -> Decimal:
        return money_with_tax(self.subtotal() - sum(discount.amount(self) for discount in self.discounts))


def order_receipt(order: Order) -> str:
    rows = [f"{line.count} x {line.product.name} at {format_money(line.product.price)}" for line in order.lines]
    return "\n".join([*rows, f"Total {format_money(order.total())}"])
