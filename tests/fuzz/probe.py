"""What a project's code does, as lines of text. It needs only the standard library, so a saved case can hold it."""

import importlib
import types


def describe(value, homes, depth=3):
    """`homes`: include each `__module__`."""

    def inner(item):
        return describe(item, homes, depth - 1)

    def attributes(owner):
        return {key: inner(item) for key, item in vars(owner).items() if key[0] != "_"} if depth > 0 else ""

    if isinstance(value, int | str | None):
        return repr(value)
    if isinstance(value, types.ModuleType):
        return "module"
    if isinstance(value, list | tuple | set | dict) and depth > 0:
        items = [inner(item) for item in (value.items() if isinstance(value, dict) else value)]
        return f"[{', '.join(sorted(items) if isinstance(value, set) else items)}]"
    if isinstance(value, types.FunctionType | type):
        shape = [base.__name__ for base in value.__mro__[1:-1]] if isinstance(value, type) else value.__defaults__
        home = f"{value.__module__}:" if homes and "<" not in value.__qualname__ else ""
        return f"{home}{value.__name__}({inner(shape)}){attributes(value)}"
    return f"a {type(value).__name__}{attributes(value) if type(value).__name__.endswith('Box') else ''}"


def call(value):
    """Every generated function takes a depth, and every generated class has `total`."""
    try:
        if isinstance(value, type):
            return value().total(2) if hasattr(value, "total") else None
        return value(2) if callable(value) and not type(value).__module__.startswith("typing") else None
    except Exception as error:
        return f"raises {type(error).__name__}"


def probe(names, first=None, homes=False):
    """`names`: what each module offered before the change. The module `first` is used before the others load."""

    def each(modules):
        for module in map(importlib.import_module, modules):
            yield from ((f"{module.__name__}.{n}", getattr(module, n, "MISSING")) for n in names[module.__name__])

    if first:
        for name, value in each([first]):
            print("alone", name, describe(call(value), homes))
    for module in names:
        importlib.import_module(module)
    for name, value in each(names):
        print("value", name, describe(value, homes))
    source, starred = next(iter(names)), {}
    exec(f"from {source} import *", starred)
    # A package's old submodules are there only if something happens to have loaded them.
    print("star", sorted(name for name in starred if name != "__builtins__" and f"{source}.{name}" not in names))
    for name, value in each(names):
        print("call", name, describe(call(value), homes))
    for name, value in each(names):
        print("state", name, describe(value, homes))
