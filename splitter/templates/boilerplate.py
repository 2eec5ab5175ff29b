"""The few blocks of code that splitter writes itself. The mover fills them in, and the proof accepts only these."""

REGROUPED = "# Grouped by topic: the order across topics is free."
"""Stands first inside a literal whose entries are not in their old order."""

FORWARDER = "_Forwarder"
COPIES = "_COPIES"
"""`{module: (name, ...)}`: the modules that hold their own binding of a name that is assigned from outside."""
OWNERS = "_OWNERS"
"""`{name: module}`: variables that functions rebind, so that only the module that owns them has a binding."""
OWN_NAME = "_own_name"
"""Holds a module's `__name__` while moved definitions are made under their old one."""

COMPATIBILITY = "For compatibility: other code may still import these names from here."
REEXPORTED = "_REEXPORTED"
"""A tuple that reads the names which the old module has only for others, so that no linter calls them unused."""

FORWARDER_IMPORTS = "import sys as _sys\nfrom types import ModuleType as _ModuleType\n"

_READ_FROM_OWNERS = """
    def __dir__(self) -> "list[str]":
        owned = [name for name in _OWNERS if hasattr(_OWNERS[name], name)]
        return [*super().__dir__(), *owned]

    def __getattr__(self, name: str) -> object:
        return {lookup}
"""
_LOOKUP = ("getattr(_OWNERS[name], name)", "if name in _OWNERS", "else super().__getattribute__(name)")
_PASS_TO_OWNER = """\
        if name in _OWNERS:
            return {action}(_OWNERS[name], {arguments})
"""
_PASS_TO_COPIES = """\
        for module, names in _COPIES.items():
            if name in names:
                {action}(module, {arguments})
"""


def forwarder(copies: bool, owners: bool, width: int = 100) -> str:
    """Gives the class that keeps `old_module.NAME = value` working, for the tables that precede it."""
    text = f"class {FORWARDER}(_ModuleType):\n"
    text += '    """Passes assignments on to the modules that now use the name."""\n'
    lookup = " ".join(_LOOKUP)
    if len(f"        return {lookup}") > width:
        lookup = "(\n" + "".join(f"            {part}\n" for part in _LOOKUP) + "        )"
    text += _READ_FROM_OWNERS.format(lookup=lookup) if owners else ""
    for action, parameters, arguments in (("setattr", ", value: object", "name, value"), ("delattr", "", "name")):
        text += f"\n    def __{action}__(self, name: str{parameters}) -> None:\n"
        text += _PASS_TO_OWNER.format(action=action, arguments=arguments) if owners else ""
        text += _PASS_TO_COPIES.format(action=action, arguments=arguments) if copies else ""
        text += f"        {'return ' if owners else ''}super().__{action}__({arguments})\n"
    return f"{text}\n\n_sys.modules[__name__].__class__ = {FORWARDER}\n"


def name_keeper(name: str, owner: str, module: str) -> str:
    """Gives the decorator by which a method in a mixin goes by the name that it had. Pickle needs both parts."""
    return (
        f"def {name}(method):\n"
        f'    """Keep the name that a method had in the body of {owner}."""\n'
        f'    method.__module__ = "{module}"\n'
        f'    method.__qualname__ = "{owner}." + method.__name__\n'
        "    return method\n"
    )


def script_alias(module: str) -> str:
    """Lets the modules split from a script import it without running it a second time."""
    return (
        f'if __name__ != "{module}":\n'
        "    # Run as a script: the other modules must get this copy, not a second one.\n"
        "    import sys as _sys\n\n"
        f'    _sys.modules.setdefault("{module}", _sys.modules[__name__])\n'
    )


def script_path(depth: int) -> str:
    """Lets a script that lies `depth` packages deep, and is run by its path, import its new modules."""
    climb = ", ".join(['".."'] * (depth + 1))
    return (
        "if not __package__:  # run by its path: its package must be importable\n"
        "    import os as _os\n"
        "    import sys as _sys\n\n"
        f"    _sys.path.append(_os.path.abspath(_os.path.join(__file__, {climb})))\n"
    )


def own_folder_path() -> str:
    """Lets a test module in a folder without `__init__.py` import the package beside it, under either of its names."""
    condition = "if __package__:  # imported through a namespace package, so its folder is not on the path\n"
    return condition + script_path(0).partition("\n")[2]


def old_file(name: str, route: list[str]) -> str:
    """Binds `name` to the old `__file__`; `route` leads there from the new file, and so starts with `..`."""
    parts = ", ".join(f'"{part}"' for part in route)
    return f"{name} = _os.path.normpath(_os.path.join(__file__, {parts}))\n"


def computed_all(submodules: list[str], with_owners: bool = False) -> str:
    """Gives the `__all__` that earlier versions wrote in place of a literal and `more_names`."""
    hidden = ", ".join(f'"{name}"' for name in submodules)
    names = "[*dir(), *_OWNERS]" if with_owners else "dir()"
    unless = f" and name not in {{{hidden}}}" if hidden else ""
    return f'__all__ = [\n    name\n    for name in {names}\n    if not name.startswith("_"){unless}\n]\n'


def more_names(submodules: list[str], with_owners: bool = False) -> str:
    """Gives the statement that adds to a literal `__all__` the public names that depend on the run."""
    known = ", ".join(["*__all__", *(f'"{name}"' for name in submodules)])
    names = "[*dir(), *_OWNERS]" if with_owners else "dir()"
    condition = f'not name.startswith("_") and name not in {{{known}}}'
    return f"__all__ += [\n    name\n    for name in {names}\n    if {condition}\n]\n"
