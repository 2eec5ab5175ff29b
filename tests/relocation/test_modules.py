import ast
import sys
import tomllib

import pytest

from splitter.errors import Refusal, UsageError
from tests.relocation.moving import move

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 2\n",
    "shop/old/__init__.py": "FEE = 5\n",
    "shop/old/mail.py": "from .. import tax\nfrom . import FEE\n\ndef send():\n    return tax.RATE + FEE\n",
    "shop/old/other.py": "from . import mail\nfrom .mail import send\n",
    "helper.py": "def rate():\n    return 7\n",
}
FORMS = {
    "plain": "import shop.old.mail\nresult = shop.old.mail.send(), shop.old.FEE",
    "aliased": "import os, shop.old.mail as m\nresult = m.send()",
    "from": "from shop.old.mail import send as go\nresult = go()",
    "star": "from shop.old.mail import *\nresult = send()",
    "parent": "from shop.old import FEE, mail, other\nresult = FEE, mail.send(), other.mail.send(), other.send()",
    "wrapped": "from shop.old import (\n    FEE,\n    mail,  # why\n)\nresult = FEE, mail.send()",
    "through": "import shop as s\nimport shop.old.other\nresult = s.old.mail.send()",
    "local": "def f(post=1, notify=2):\n    import shop.old.mail\n    return shop.old.mail.send() + post\nresult = f()",
    "shadowed": "import shop.old.mail\ndef f(shop):\n    return shop.old.mail\nresult = f.__code__.co_names",
    "one_line": "if True: from shop.old import mail, FEE; result = f'{mail.send()}'",
    "annotated": (
        "import typing\nimport shop.old.mail\ndef f(x: 'list[shop.old.mail.send]'): ...\n"
        "result = typing.get_type_hints(f)['x'].__args__[0]()"
    ),
    "patched": (
        "from unittest import mock\nfrom shop.old import mail\n"
        "with mock.patch('shop.old.mail.FEE', 1):\n    result = mail.send(), 'shop.old.mailing', 'shop.old.mail_x'"
    ),
    "dynamic": (
        "from importlib import import_module\n"
        "result = import_module('shop.old.mail').send(), import_module('.mail', 'shop.old').send()"
    ),
    "first_iterable": "import shop.old.mail\nresult = [shop for shop in [shop.old.mail.send()]]",
    "walrus": (
        "import shop.old.mail\ndef f(x):\n    [shop := x for _ in 'a']\n    return shop.old.mail\n"
        "result = f.__code__.co_names"
    ),
    "captured": "from shop.old import mail\nmatch {}:\n    case {**post}: result = mail.send()",
    "post": "post = 1\nresult = post",
    "starred": "from shop.old import mail\nfrom form_post import *\nresult = mail.send()",
    "top": "import helper\nfrom helper import rate\nresult = helper.rate(), rate(), 'helper', 'helper.txt'",
    "offered": "import form_top\nresult = form_top.helper.rate()",
}
PROBE = "".join(f"import form_{name}; print(form_{name}.result)\n" for name in FORMS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shop/old/mail.py", "shop/old/post.py"),
        ("shop/old/mail.py", "shop/notify/deep/post.py"),
        ("shop/old/mail.py", "notify/mail.py"),
        ("shop/old/mail.py", "post.py"),
        ("shop/old/mail.py", "shop/old/mail/core.py"),
        ("shop/old/mail.py", "shop/old/mail/__init__.py"),
        ("shop/old", "shop/new"),
        ("shop/old", "shop/a/b"),
        ("shop/old", "notify"),
        ("shop", "store"),
        ("shop", "company/shop"),
        ("helper.py", "shop/helper.py"),
        ("helper.py", "aid.py"),
    ],
)
def test_every_form_of_import_follows(scratch, old, new):
    scratch.write({**SHOP, **{f"form_{name}.py": f"{code}\n" for name, code in FORMS.items()}})
    before = scratch.python(PROBE)
    move(scratch, old, new)
    assert scratch.python(PROBE) == before
    assert (scratch.root / new).exists() and not (scratch.root / old).exists()


def test_importers_keep_their_style(scratch):
    importer = (
        b"from .old import (\r\n\tFEE,\r\n\tmail,  # why\r\n)\r\nfrom shop.old.mail import send  # noqa\r\nmail.send()"
    )
    scratch.write({**SHOP, "shop/user.py": importer, "shop/old/mail.pyi": "from . import FEE as FEE\n"})
    move(scratch, "shop/old/mail.py", "shop/notify/post.py")
    assert (scratch.root / "shop/user.py").read_bytes() == (
        b"from .old import (\r\n\tFEE,\r\n)\r\nfrom .notify import post  # why\r\n"
        b"from shop.notify.post import send  # noqa\r\npost.send()"
    )
    assert scratch.read("shop/notify/post.pyi") == "from ..old import FEE as FEE\n"


@pytest.mark.parametrize(
    ("init", "probe"),
    [
        ("from .mail import mail\n", "from shop import mail; print(mail())"),
        ("__all__ = ['mail']\n", "from shop import *; print(mail.mail())"),
        ("from .mail import mail as go\nONE = mail.mail()\n", "import shop; print(shop.ONE)"),
        ("", "print(__import__('shop', fromlist=['mail']).mail.mail())"),
        ("from . import mail\n", "import shop; print(shop.mail.mail())"),
    ],
)
def test_the_old_package_offers_what_it_did(scratch, init, probe):
    scratch.write({"shop/__init__.py": init, "shop/mail.py": "def mail():\n    return 1\n", "app.py": probe})
    move(scratch, "shop/mail.py", "shop/notify/post.py")
    assert scratch.python("import app") == scratch.python(probe) == "1\n"


def test_a_package_that_never_names_the_module_still_offers_it_to_getattr(scratch):
    scratch.write({**SHOP, "app.py": "import shop.tax\nprint(getattr(shop, 'tax').RATE)\n"})
    before = scratch.python("import app")
    move(scratch, "shop/tax.py", "shop/money/vat.py")
    assert scratch.python("import app") == before


def test_data_files_are_still_found(scratch):
    reader = """
        import os
        import pkgutil
        from importlib import resources
        from pathlib import Path

        HERE = os.path.dirname(__file__)
        FOUND = (
            open(os.path.join(HERE, "a.txt")).read(),
            (Path(__file__).parents[1] / "b.txt").read_text(),
            resources.files(__package__).joinpath("a.txt").read_text(),
            pkgutil.get_data(__name__, "a.txt"),
            "FOUND" in open(__file__).read(),
        )
    """
    scratch.write({**SHOP, "shop/old/reader.py": reader, "shop/old/a.txt": "a", "shop/b.txt": "b"})
    scratch.write({"app.py": "from shop.old.reader import FOUND\nprint(FOUND)\n"})
    before, start = scratch.python("import app"), scratch.snapshot()
    move(scratch, "shop/old", "shop/deeper/new")
    assert scratch.python("import app") == before
    scratch.splitter("undo")
    assert scratch.snapshot() == start
    move(scratch, "shop/old/reader.py", "shop/io/reader.py")
    assert scratch.python("import app") == before


@pytest.mark.parametrize("new", ["shop/post.py", "shop/deep/mail.py"])
@pytest.mark.parametrize(
    "path",
    [
        "__file__[:-3] + '.txt'",
        "os.path.splitext(__file__)[0] + '.txt'",
        "__file__.replace('.py', '.txt')",
        "Path(__file__).with_name(Path(__file__).stem + '.txt')",
        "(me := Path(__file__).resolve().with_suffix('.txt'))",
        "__file__.replace('.pyc', '.py')",
    ],
)
def test_a_file_that_is_named_after_the_module_is_still_found(scratch, path, new):
    mail = f"import os\nfrom pathlib import Path\nprint(open({path}).read().replace('x', '')[:6])\n"
    scratch.write(
        {"shop/__init__.py": "", "shop/mail.py": mail, "shop/mail.txt": "hello", "app.py": "import shop.mail"}
    )
    before = scratch.python("import app")
    move(scratch, "shop/mail.py", new)
    assert scratch.python("import app") == before


def test_a_path_that_can_not_be_followed_is_pointed_out(scratch):
    scratch.write({**SHOP, "shop/tax.py": "import loader\nloader.beside(__file__)\n"})
    scratch.write({"app.py": "import helper\n\nprint(helper.__file__)\n"})
    assert "shop/money/tax.py:2: `__file__` now gives" in move(scratch, "shop/tax.py", "shop/money/tax.py")
    assert "app.py:3: `__file__` now gives" in move(scratch, "helper.py", "shop/helper.py")


def test_entry_points_settings_and_packaging_follow(scratch):
    pyproject = """
        [project.scripts]
        send = "shop.old.mail:send"  # shop.old is the way in
        other = "shop.older:send"
        [tool.setuptools]
        packages = ["shop", "shop.old"]
        package-data = { "shop.old" = ["*.txt"] }
        [tool.ruff.lint.per-file-ignores]
        "shop/old/*" = ["E501"]
        [[tool.mypy.overrides]]
        module = ["shop.old.*"]
    """
    others = {"log.yaml": "class: shop.old.mail.send\n", "README.md": "Hi.\nSee `shop.old.mail`.\n"}
    scratch.write({**SHOP, **others, "pyproject.toml": pyproject, "Makefile": "a: shop/old/mail.py\n"})
    notes = move(scratch, "shop/old", "shop/new")
    settings = tomllib.loads(scratch.read("pyproject.toml"))
    assert settings["project"]["scripts"] == {"send": "shop.new.mail:send", "other": "shop.older:send"}
    assert settings["tool"] == {
        "setuptools": {"packages": ["shop", "shop.new"], "package-data": {"shop.new": ["*.txt"]}},
        "ruff": {"lint": {"per-file-ignores": {"shop/new/*": ["E501"]}}},
        "mypy": {"overrides": [{"module": ["shop.new.*"]}]},
    }
    assert scratch.read("log.yaml") == "class: shop.new.mail.send\n"
    assert "README.md:2:" in notes and "Makefile:1:" in notes and "pyproject.toml:2:" in notes


def test_a_name_that_is_given_outright_stays(scratch):
    mail = "import logging\nlog = logging.getLogger('shop.mail')\n"
    app = "import shop.mail\nprint(shop.mail.log.name == 'shop.mail', shop.mail.log.name, 'shop.mail.sent')\n"
    scratch.write({"shop/__init__.py": "", "shop/mail.py": mail, "app.py": app})
    move(scratch, "shop/mail.py", "shop/post.py")
    assert scratch.python("import app") == "True shop.mail shop.mail.sent\n"


def test_namesakes_in_script_folders_are_told_apart(scratch):
    for folder in "ab":
        scratch.write({f"{folder}/util.py": f"X = '{folder}'\n", f"{folder}/run.py": "import util\nprint(util.X)\n"})
    move(scratch, "a/util.py", "a/lib/tools.py")
    assert [scratch.run(sys.executable, f"{folder}/run.py") for folder in "ab"] == ["a\n", "b\n"]
    assert not (scratch.root / "a/lib/__init__.py").exists()


def test_a_shim_is_the_same_module_and_still_a_script(scratch):
    scratch.write({**SHOP, "shop/tool.py": "if __name__ == '__main__':\n    print('ran')\n"})
    move(scratch, "shop/tool.py", "shop/cli/tool.py", shim=True)
    move(scratch, "shop/tax.py", "shop/money/tax.py", shim=True)
    assert scratch.run(sys.executable, "-m", "shop.tool") == "ran\n"
    same = "print(shop.tool is shop.cli.tool, shop.tax is shop.money.tax)"
    assert scratch.python(f"import shop.tool, shop.tax, shop.cli.tool; {same}") == "True True\n"


@pytest.mark.parametrize("first", ["shop.old.mail", "shop.new.mail", "shop.old"])
def test_a_package_shim_gives_the_same_submodules(scratch, first):
    scratch.write({**SHOP, "shop/old/__main__.py": "from .mail import send\nprint(send())\n"})
    move(scratch, "shop/old", "shop/new", shim=True)
    probe = f"""
        import {first}, shop.old.other, shop.new.other, pickle
        from shop.old.mail import send
        print(shop.old is shop.new, send is shop.new.mail.send, shop.old.other.__spec__.name)
        print(pickle.loads(b"cshop.old.mail\\nsend\\n.") is send)
    """
    assert scratch.python(probe) == "True True shop.new.other\nTrue\n"
    assert scratch.run(sys.executable, "-m", "shop.old") == "7\n"


@pytest.mark.parametrize(
    ("files", "old", "new", "error", "words"),
    [
        ({}, "shop/taxes.py", "x.py", UsageError, "Did you mean `shop/tax.py`"),
        ({}, "shop/tax.py", "shop/class.py", UsageError, "not a name"),
        ({}, "shop/old", "shop/old/in", UsageError, "into itself"),
        ({}, "shop/__init__.py", "x.py", UsageError, "package itself"),
        ({}, "shop/tax.py", "helper.py", Refusal, "exists already"),
        ({}, "shop/tax.py", "shop/old.py", Refusal, "clash"),
        ({}, "shop/tax.py", "json.py", Refusal, "standard library"),
        ({"app.py": "import yaml\n"}, "shop/tax.py", "yaml.py", Refusal, "app.py:1"),
        ({"app.py": "__import__('helper').rate()\n"}, "helper.py", "shop/helper.py", Refusal, "app.py:1"),
        ({"shop/a.py": "print(__spec__.parent)\n"}, "shop/a.py", "shop/old/a.py", Refusal, "`__spec__.parent`"),
        ({}, "shop/tax.py", "shop/old/FEE.py", Refusal, "shop/old/__init__.py:1"),
        ({"bin/a.py": "import b\n", "bin/b.py": ""}, "bin/a.py", "shop/a.py", Refusal, "bin/a.py:1"),
        (
            {"shop/api/__init__.py": "from shop.old.mail import send\n"},
            "shop/tax.py",
            "shop/api/tax.py",
            Refusal,
            "send",
        ),
    ],
)
def test_what_would_break_is_refused(scratch, files, old, new, error, words):
    scratch.write({**SHOP, **files})
    before = scratch.snapshot()
    with pytest.raises(error) as raised:
        move(scratch, old, new)
    assert words in str(raised.value)
    assert scratch.snapshot() == before


def test_dotted_names_and_folders_say_where_too(scratch):
    scratch.write({**SHOP, "broken.py": "print shop.tax\n"})
    assert "broken.py:1" in move(scratch, "shop.tax", "shop.money.vat")
    move(scratch, "shop/money/vat.py", "shop/old")
    assert scratch.python("from shop.old import mail, vat; print(mail.send())") == "7\n"


@pytest.mark.parametrize("shim", [False, True])
def test_setup_py_follows_a_top_level_module(scratch, shim):
    setup = """
        setup(
            name="helper",
            py_modules=["helper"],
            entry_points={"console_scripts": ["helper = helper:rate"], "pytest11": ["aid=helper"]},
        )
    """
    scratch.write({"helper.py": SHOP["helper.py"], "setup.py": setup})
    scratch.splitter("move", "helper.py", "--to", "aid/core.py", *["--shim"] * shim)
    given = scratch.python("setup = lambda **given: print(given); exec(open('setup.py').read())")
    assert ast.literal_eval(given) == {
        "name": "helper",
        "packages": ["aid"],
        "entry_points": {"console_scripts": ["helper = aid.core:rate"], "pytest11": ["aid=aid.core"]},
        **({"py_modules": ["helper"]} if shim else {}),
    }
