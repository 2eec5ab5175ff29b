import threading

import pytest

from splitter.editor.server import EditorServer

MARKUP = "</script><img src=x onerror=alert(1)>"
SOURCE = f'''
"""The shop."""

from decimal import Decimal

RATE = Decimal("0.2")
DOUBLE_RATE = RATE * 2


class Price:
    """{MARKUP}"""

    rate = RATE


def price_net(amount):
    return amount


def price_gross(amount):
    return price_net(amount) * (1 + Price.rate)


class Stock:
    size = 3


class SpareStock(Stock):
    rate = DOUBLE_RATE


def stock_value():
    return price_gross(Stock.size)


counter = 0


def count():
    global counter
    counter += 1
    return counter


def label():
    return "label"
'''
PLAN = """
version = 1

[[split]]
source = "shop/big.py"
max-lines = 30
stay = ["counter", "count", "label"]

# Agreed with the billing team.
[[split.module]]
path = "shop/big/prices.py"
other-names = ["pricing", "money"]
summary = "Defines `Price` and its helpers."
names = [
    "RATE",
    "DOUBLE_RATE",
    "Price",
    "price_net",  # before tax
    "price_gross",
]

[[split.module]]
path = "shop/big/stock.py"
summary = "What is on the shelves."
names = ["Stock", "SpareStock", "stock_value"]
"""
PROBE = "from shop import big; print(big.stock_value(), big.SpareStock.rate, big.count(), big.label())"


@pytest.fixture
def shop(scratch):
    scratch.write({"shop/__init__.py": "", "shop/big.py": SOURCE, "splitter-plan.toml": PLAN})
    return scratch


@pytest.fixture
def serve(shop):
    """Starts the editor on the plan as it then is."""
    servers = []

    def serve():
        servers.append(server := EditorServer(None))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
