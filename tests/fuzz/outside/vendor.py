"""A third party's package for generated programs. It lies outside their projects, so splitter can't read it."""

import os

LOG = []
LEVEL = [int(os.environ.get("FUZZ_LEVEL", 0))]


def configure(number):
    LEVEL[0] = LEVEL[0] * 3 + number
    os.environ["FUZZ_MODE"] = str(number)
    return True


def level():
    return LEVEL[0] + int(os.environ.get("FUZZ_LEVEL", 0))


def fill(items):
    items.append(len(items))
    return len(items)


def plugin(item):
    LOG.append(item.__name__)
    return item


class App:
    def __init__(self):
        self.routes = []
        self.level = level()

    def route(self, number):
        def add(item):
            self.routes.append(number)
            return item

        return add

    def digest(self):
        return self.level + sum(place * number for place, number in enumerate(self.routes, 1))


def declarative_base():
    class Base:
        tables = []

        def __init_subclass__(cls):
            cls.tables.append(cls.__name__)

    return Base


Model = declarative_base()
