"""A moved module meets other packages, and other code may go by its old folder or name."""

import pytest

from tests.relocation.moving import move

OLD, NEW = "shop/post/mail.py", "shop/notify/mail.py"
SHOP = {"shop/__init__.py": "", "shop/post/__init__.py": "", "shop/notify/__init__.py": "", OLD: "class Mail: ...\n"}
SET_UP = "import os\nos.environ['HOST'] = 'a'\n"

WARNED = {
    "a new package that sets things up": (
        {"shop/notify/__init__.py": SET_UP},
        "notify/__init__.py:2: this line now",
    ),
    "an old package that did": ({"shop/post/__init__.py": SET_UP}, "post/__init__.py:2: importing"),
    "a new package that needs a library": ({"shop/notify/__init__.py": "import vendor\n"}, "now needs `vendor`"),
    "a pickle": ({"saved.pkl": "cshop.post.mail\nMail\n."}, "saved.pkl:1"),
    "an import with a fallback": (
        {"app.py": "try:\n    from shop.notify import mail\nexcept ImportError:\n    mail = None\n"},
        "app.py:2: this does without",
    ),
    "a star import": ({"app.py": "mail = 1\nfrom shop.notify import *\n"}, "app.py:1: `import *`"),
    "a base that looks beside its subclass": (
        {
            OLD: "from shop.kit import Base\nclass Mail(Base): ...\n",
            "shop/kit.py": "import inspect, os\nclass Base:\n    def folder(self):\n"
            "        return os.path.dirname(inspect.getfile(type(self)))\n",
        },
        "shop/kit.py:4: this may look for files",
    ),
    "a registry by module": (
        {
            OLD: "from shop.kit import job\n@job\ndef send(): ...\n",
            "shop/kit.py": "JOBS = {}\ndef job(f):\n    JOBS[f.__module__ + f.__name__] = f\n",
        },
        "shop/kit.py:3: this may read a `__module__`",
    ),
}


@pytest.mark.parametrize("case", WARNED)
def test_what_may_notice_the_move_is_pointed_out(scratch, case):
    files, words = WARNED[case]
    scratch.write({**SHOP, **files})
    assert words in move(scratch, OLD, NEW)


@pytest.mark.parametrize(
    ("path", "is_warned"),
    [
        ("Path(__file__).parent / 'shop' / 'post' / 'a.txt'", True),
        ("os.path.join(settings.BASE, 'shop', 'post', name)", True),
        ("files('shop').joinpath('post/a.txt')", True),
        ("Path(__file__).parent / 'post' / 'a.txt'", False),
        ("os.path.join(URL, 'post')", False),
    ],
)
def test_a_path_that_is_put_together_is_pointed_out_if_it_led_into_the_package(scratch, path, is_warned):
    scratch.write({**SHOP, "shop/post/a.txt": "", "app.py": f"PATH = {path}\n"})
    assert ("app.py:1: this puts together" in move(scratch, "shop/post", "shop/notify/post")) is is_warned


def test_a_package_that_looks_above_its_own_path_is_pointed_out(scratch):
    scratch.write({**SHOP, "shop/post/__init__.py": "import os\nABOVE = os.path.join(__path__[0], '..')\n"})
    assert "__init__.py:2: `__path__`" in move(scratch, "shop/post", "shop/notify/post")


def test_a_package_that_the_module_imports_anyway_gives_no_warning(scratch):
    scratch.write({**SHOP, "shop/notify/__init__.py": SET_UP, OLD: "import shop.notify\n"})
    assert "__init__.py" not in move(scratch, OLD, NEW)


def test_a_test_that_is_renamed_out_of_sight_is_pointed_out(scratch):
    scratch.write({"tests/test_mail.py": "def test_it(): ...\n"})
    assert "pytest doesn't collect" in move(scratch, "tests/test_mail.py", "tests/mail_checks.py")


def test_a_test_that_comes_under_an_automatic_fixture_is_pointed_out(scratch):
    fixture = "import pytest\n@pytest.fixture(autouse=True)\ndef clean(): ...\n"
    scratch.write({"tests/test_mail.py": "def test_it(): ...\n", "tests/db/conftest.py": fixture})
    assert "tests/db/conftest.py:2" in move(scratch, "tests/test_mail.py", "tests/db/test_mail.py")
