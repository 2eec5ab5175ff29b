"""What a project's code does, as lines of text. It needs only the standard library, so a saved case can hold it."""

import importlib
import inspect
import os
import sys
import types


class Probe:
    """`names`: what each module must still export, the source's first. The options say what a step may change."""

    def __init__(self, names, module_names=False, tidy=False, regroup=False, split_classes=False, tests=None):
        self.names, self.module_names, self.tidy = names, module_names, tidy
        self.regroup, self.split_classes, self.tests = regroup, split_classes, tests

    def run(self, first=None):
        """The module `first` is used before the others load."""
        if self.tests is not None:
            self.run_tests()
            return
        if first:
            for name, value in self.each([first]):
                print("alone", name, self.describe(call(value)))
        for module in self.names:
            importlib.import_module(module)
        for name, value in self.each(self.names):
            print("value", name, self.describe(value))
        print("star", self.starred())
        for name, value in self.each(self.names):
            print("call", name, self.describe(call(value)))
        for name, value in self.each(self.names):
            print("state", name, self.describe(value))
        if (vendor := sys.modules.get("vendor")) and (vendor.LOG or vendor.LEVEL[0] or vendor.Model.tables):
            print("outside", vendor.LOG, vendor.LEVEL, vendor.Model.tables)

    def each(self, modules):
        for module in map(importlib.import_module, modules):
            for name in self.names[module.__name__]:
                yield f"{module.__name__}.{name}", getattr(module, name, "MISSING")

    def starred(self):
        source, found = next(iter(self.names)), {}
        exec(f"from {source} import *", found)
        if self.tidy:
            return sorted(found.keys() & set(self.names[source]))
        # A package's old submodules are there only if something happens to have loaded them.
        return sorted(name for name in found if name != "__builtins__" and f"{source}.{name}" not in self.names)

    def describe(self, value, depth=3):
        if isinstance(value, int | str | None):
            return repr(value)
        if isinstance(value, types.ModuleType):
            return "module"
        if isinstance(value, list | tuple | set | dict) and depth > 0:
            items = [self.describe(item, depth - 1) for item in (value.items() if isinstance(value, dict) else value)]
            is_unordered = isinstance(value, set) or (self.regroup and len(items) > 20)
            return f"[{', '.join(sorted(items) if is_unordered else items)}]"
        if isinstance(value, types.FunctionType | type):
            shape = self.bases(value) if isinstance(value, type) else value.__defaults__
            module = f"{value.__module__}:" if self.module_names and "<" not in value.__qualname__ else ""
            return f"{module}{value.__name__}({self.describe(shape, depth - 1)}){self.attributes(value, depth)}"
        return f"a {type(value).__name__}{self.attributes(value, depth) if type(value).__name__[-3:] == 'Box' else ''}"

    def bases(self, cls):
        names = [base.__name__ for base in cls.__mro__[1:-1]]
        # A mixin says what it is, or has the name of its class but for underscores, to keep private names.
        own = {f"_{name}" for name in (cls.__name__, *names)} | {f"__{name}" for name in (cls.__name__, *names)}
        return [name for name in names if not (self.split_classes and ("Mixin" in name or name in own))]

    def attributes(self, owner, depth):
        if depth <= 0:
            return ""
        found = vars(owner)
        if self.split_classes and isinstance(owner, type):
            found = dict(
                sorted({key: item for cls in owner.__mro__[-2::-1] for key, item in vars(cls).items()}.items())
            )
        return {key: self.describe(item, depth - 1) for key, item in found.items() if key[0] != "_"}

    def run_tests(self):
        """Collects and runs the tests under the package `self.tests` as pytest would, and prints what each returns."""
        paths = [os.path.join(folder, file) for folder, _, files in os.walk(self.tests or ".") for file in files]
        modules = {path: os.path.normpath(path[:-3]).replace(os.sep, ".") for path in paths if path.endswith(".py")}
        results = []
        for path in sorted(path for path in modules if os.path.basename(path).startswith("test_")):
            shared = sorted(each for each in modules if each.endswith("conftest.py") and path.startswith(each[:-11]))
            visible = {}
            for module in (*shared, path):
                own = vars(importlib.import_module(modules[module]))
                visible |= own
            for name, value in own.items():
                if name.lower().startswith("test") and callable(value):
                    results.append(f"test {name} {run_test(value, visible)}")
        print("\n".join(sorted(results)))


def call(value):
    """Every generated function takes a depth, and every generated class has `total`."""
    try:
        if isinstance(value, type):
            return value().total(2) if hasattr(value, "total") else None
        return value(2) if callable(value) and not type(value).__module__.startswith(("typing", "_pytest")) else None
    except Exception as error:
        return f"raises {type(error).__name__}"


def run_test(test, visible):
    def called(function):
        return function(*(called(inspect.unwrap(visible[name])) for name in inspect.signature(function).parameters))

    markers = ((name, getattr(value, "_fixture_function_marker", None)) for name, value in visible.items())
    automatic = sorted(name for name, marker in markers if marker and marker.autouse)
    try:
        return automatic, called(test().test_it if isinstance(test, type) else test)
    except Exception as error:
        return f"raises {type(error).__name__}"
