"""Files around the code that name the source, and git's own view of the tree."""

import pytest

from splitter.project import Project

SOURCE = "def price():\n    return RATE\n\n\ndef stock():\n    return 2\n\n\nRATE = 1\n"
SHOP = {"shop/__init__.py": "", "shop/big.py": SOURCE}


def moved(scratch, to="shop/prices.py"):
    return scratch.splitter("move", "shop/big.py", "price", "--to", to).stdout


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Dockerfile", "FROM scratch\nCOPY shop/big.py ./\n"),
        (".github/workflows/ci.yml", "steps:\n  - run: pylint shop/big.py\n"),
        ("Makefile", "all:\n\tpytest --cov=shop.big\n"),
        ("shop/BUILD", 'py_library(\n  srcs = glob(["b*.py"]),\n)\n'),
        ("tools/files.txt", "shop/__init__.py\nshop/big.py\n"),
        ("docs/api.rst", "API\n.. automodule:: shop.big\n   :members:\n"),
        ("docs/api.md", "# API\n::: shop.big\n"),
        ("pytest.ini", "[pytest]\nfilterwarnings = ignore::UserWarning:shop.big\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\nfilterwarnings = ["ignore:old:UserWarning:shop\\\\.b.*"]\n'),
        ("run.sh", "set -e\npython -W error -W ignore:::shop.big main.py\n"),
        ("test_shop.py", 'import pytest\npytestmark = pytest.mark.filterwarnings("error::UserWarning:shop.big")\n'),
        ("README.md", "# Shop\nSee [prices](shop/big.py#L1).\n"),
    ],
)
def test_a_file_that_names_the_source_gets_a_warning(scratch, file, text):
    scratch.write({**SHOP, file: text})
    scratch.commit()
    assert f"{file}:2: " in moved(scratch)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("Dockerfile", "COPY shop/*.py ./\n"),
        ("Makefile", "all:\n\tfind . -name '*.py'  # shop/big.py\n"),
        ("pytest.ini", "[pytest]\nfilterwarnings = ignore::UserWarning:shop\n    ignore:::shop.(\n"),
        ("CHANGELOG.md", "Fixed shop/big.py.\n"),
        ("run.sh", "lint shop/big.py shop/prices.py\n"),
    ],
)
def test_a_file_that_covers_the_new_module_gets_none(scratch, file, text):
    scratch.write({**SHOP, "shop/prices.py": "", file: text})
    assert file not in moved(scratch)


def test_a_pattern_that_would_miss_a_package_keeps_the_source_a_file(scratch):
    scratch.write({**SHOP, "Dockerfile": "COPY shop/*.py ./\n"})
    scratch.splitter("plan", "shop/big.py", "--pin", "price=prices")
    assert "Dockerfile" not in scratch.splitter("apply").stdout
    assert (scratch.root / "shop/big.py").exists()


def test_a_link_to_the_source_is_named(scratch):
    scratch.write(SHOP)
    (scratch.root / "tool").symlink_to("shop/big.py")
    assert "tool:1: is a link to shop/big.py" in moved(scratch)


def test_each_section_of_codeowners_keeps_its_owners(scratch):
    scratch.write({**SHOP, "CODEOWNERS": "[Security]\n/shop/big.py @sec\n\n[Backend]\n/shop/ @back\n"})
    moved(scratch)
    assert scratch.read("CODEOWNERS").startswith("[Security]\n/shop/big.py @sec\n/shop/prices.py @sec\n\n[Backend]")


def test_a_patch_outside_a_sparse_checkout_still_works(scratch):
    test = """
        from unittest import mock
        import shop.big

        with mock.patch("shop.big.RATE", 7):
            print(shop.big.price())
    """
    scratch.write({**SHOP, "tests/rate.py": test, "tests/__init__.py": ""})
    scratch.commit()
    scratch.git("sparse-checkout", "set", "shop")
    moved(scratch)
    assert not (scratch.root / "tests").exists()
    scratch.commit("Move")
    scratch.git("sparse-checkout", "disable")
    assert scratch.python("import tests.rate") == "7\n"


def test_a_module_that_hidden_files_import_is_not_moved(scratch):
    scratch.write({**SHOP, "tests/rate.py": "import shop.big\n"})
    scratch.commit()
    scratch.git("sparse-checkout", "set", "shop")
    said = scratch.splitter("move", "shop/big.py", "--to", "shop/large.py", exit_code=1).stderr
    assert "git sparse-checkout add tests" in said


def test_git_answers_for_ignores_and_attributes(scratch):
    scratch.write({**SHOP, ".gitignore": "a\ncore.*\n", ".gitattributes": "shop/* linguist-generated\n"})
    (scratch.root / "link").symlink_to("shop")
    scratch.commit()
    git = Project.open().git
    assert git.ignoring_rule("link/beyond.py") is None
    assert git.ignoring_rule("shop/core.py") == (".gitignore", 2, "core.*")
    assert git.ignoring_rule("shop/base.py") is None
    assert [git.attribute(path, "linguist-generated") for path in ("shop/a.py", "shop/b/a.py")] == [
        "set",
        "unspecified",
    ]
