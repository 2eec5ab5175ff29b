"""What stays at the old path under `--shim`."""

import posixpath

_MODULE = '''\
"""Moved to `{new}`. This path gives the very same module."""

import sys

import {new} as _moved

sys.modules[__name__] = _moved
'''
_SCRIPT = '''\
"""Moved to `{new}`. This path gives the very same module."""

import runpy
import sys
from importlib import import_module

if __name__ == "__main__":
    runpy.run_module("{new}", run_name="__main__", alter_sys=True)
else:
    sys.modules[__name__] = import_module("{new}")
'''
_PACKAGE = '''\
"""Moved to `{new}`. This path gives the very same package, and the very same modules in it."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec

_OLD, _NEW = __name__, "{new}"


class _Alias:
    """Without this, Python would load a second copy of each module under its old name."""

    def find_spec(self, name, path=None, target=None):
        real = find_spec(_NEW + name[len(_OLD) :]) if name.startswith(_OLD + ".") else None
        if real is None:
            return None
        return ModuleSpec(name, self, origin=real.origin, is_package=real.submodule_search_locations is not None)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        _alias(module.__name__)

    def get_code(self, name):  # for `python -m`
        real = find_spec(_NEW + name[len(_OLD) :])
        return real.loader.get_code(real.name)


def _alias(name):
    sys.modules[name] = import_module(_NEW + name[len(_OLD) :])
    for loaded, module in list(sys.modules.items()):
        if loaded.startswith(_NEW + "."):
            sys.modules[_OLD + loaded[len(_NEW) :]] = module


sys.meta_path.insert(0, _Alias())
_alias(_OLD)
'''


def module_shim(new: str, is_package: bool, is_script: bool, is_hidden: bool) -> bytes:
    """Gives a shim's text. `is_hidden`: its package binds the name to something else, as `import a.b as c` sees."""
    text = (_PACKAGE if is_package else _SCRIPT if is_script else _MODULE).format(new=new)
    if is_hidden:
        text = text.replace(" as _moved", "").replace("= _moved", f'= sys.modules["{new}"]')
    return text.encode()


def header_shim(old: str, new: str) -> bytes:
    """Gives a forwarding header. It needs no guard, since the header that it includes has its own."""
    relative = posixpath.relpath(f"/{new}", f"/{posixpath.dirname(old)}")
    return f'/* Moved to {new}. */\n#include "{relative}"\n'.encode(errors="surrogateescape")
