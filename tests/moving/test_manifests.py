import subprocess
import sys
import tomllib
import zipfile
from textwrap import dedent

import pytest

from splitter.manifests import follow_files, path_mentions
from splitter.project import Project
from splitter.project.changes import FileChange
from tests.moving.support import write_changes


def to_package(path):
    folder = path.removesuffix(".py")
    return [
        FileChange(path, b"", None),
        FileChange(f"{folder}/__init__.py", None, b"from .price import PRICE\n", origin=path, renamed=True),
        FileChange(f"{folder}/price.py", None, b"PRICE = 3\n", origin=path),
    ]


def to_sibling(path, piece, *inits):
    return [
        FileChange(piece, None, b"PRICE = 3\n", origin=path),
        *(FileChange(f"{folder}/__init__.py", None, b"") for folder in inits),
    ]


def follow(scratch, changes):
    edits, notes = follow_files(Project.open(scratch.root), changes)
    write_changes(scratch, [*changes, *edits])
    return notes


SHOP = {"shop/__init__.py": "", "shop/big.py": ""}
SUBPACKAGE = to_sibling("shop/big.py", "shop/model/price.py", "shop/model")
SPLIT = to_package("shop/big.py")
SIBLING = to_sibling("shop/big.py", "shop/price.py")

# The file, the change, and the text before and after.
EDITS = {
    "one line": (
        "pyproject.toml",
        SUBPACKAGE,
        '[tool.setuptools]\npackages = ["shop"]  # all\n',
        '[tool.setuptools]\npackages = ["shop", "shop.model"]  # all\n',
    ),
    "sorted lines without a last comma": (
        "pyproject.toml",
        SUBPACKAGE,
        "[tool.setuptools]\npackages = [\n  'app',\n  'shop'  # ours\n]\n",
        "[tool.setuptools]\npackages = [\n  'app',\n  'shop',  # ours\n  'shop.model'\n]\n",
    ),
    "a search that is commented out": (
        "pyproject.toml",
        SPLIT,
        '[tool.setuptools]\npackages = ["shop"]\n# [tool.setuptools.packages.find]\n',
        '[tool.setuptools]\npackages = ["shop", "shop.big"]\n# [tool.setuptools.packages.find]\n',
    ),
    "inline tables": (
        "pyproject.toml",
        SPLIT,
        'tool = { setuptools = { packages = ["shop"] } }\n',
        'tool = { setuptools = { packages = ["shop", "shop.big"] } }\n',
    ),
    "a variable that grows": (
        "setup.py",
        SPLIT,
        "ALL = ['shop']\nALL.append('zoo')\nsetup(packages=ALL)\n",
        "ALL = ['shop', 'shop.big']\nALL.append('zoo')\nsetup(packages=ALL)\n",
    ),
    "crlf and a bom": (
        "setup.cfg",
        SUBPACKAGE,
        "\ufeff[options]\r\npackages =\r\n    shop\r\n    zoo\r\nzip_safe = no\r\n",
        "\ufeff[options]\r\npackages =\r\n    shop\r\n    shop.model\r\n    zoo\r\nzip_safe = no\r\n",
    ),
    "a variable": (
        "setup.py",
        SUBPACKAGE,
        "NAME = 'shop'\nALL = [NAME]\nsetup(name=NAME, packages=ALL)\n",
        "NAME = 'shop'\nALL = [NAME, 'shop.model']\nsetup(name=NAME, packages=ALL)\n",
    ),
    "a narrow search": (
        "setup.py",
        SUBPACKAGE,
        'setup(packages=find_packages(include=("shop",)))\n',
        'setup(packages=find_packages(include=("shop", "shop.model",)))\n',
    ),
    "stubs": (
        "pyproject.toml",
        [*SPLIT, FileChange("shop/big/__init__.pyi", None, b"", origin="shop/big.pyi")],
        '[tool.setuptools.package-data]\nshop = ["*.pyi"]\n',
        '[tool.setuptools.package-data]\nshop = ["*.pyi", "big/__init__.pyi"]\n',
    ),
    "ruff": (
        "ruff.toml",
        SPLIT,
        '[lint.per-file-ignores]\n"shop/big.py" = ["E501"]  # long\n"x.py" = ["F"]\n',
        '[lint.per-file-ignores]\n"shop/big/*" = ["E501"]  # long\n"x.py" = ["F"]\n',
    ),
    "ruff inline": (
        "pyproject.toml",
        SIBLING,
        '[tool.ruff]\nlint.per-file-ignores = { "big.py" = ["E501"] }\n',
        '[tool.ruff]\nlint.per-file-ignores = { "big.py" = ["E501"], "shop/price.py" = ["E501"] }\n',
    ),
    "flake8": (
        ".flake8",
        SIBLING,
        "[flake8]\nper-file-ignores =\n    shop/big.py: E501, W503\n    x.py:F401\n",
        "[flake8]\nper-file-ignores =\n    shop/big.py: E501, W503\n    shop/price.py: E501, W503\n    x.py:F401\n",
    ),
    "mypy": (
        "pyproject.toml",
        SIBLING,
        '[[tool.mypy.overrides]]\nmodule = "shop.big"\nignore_errors = true\n',
        '[[tool.mypy.overrides]]\nmodule = ["shop.big", "shop.price"]\nignore_errors = true\n',
    ),
    "mypy section": ("mypy.ini", SPLIT, "[mypy-a,shop.big]\nx = 1\n", "[mypy-a,shop.big.*]\nx = 1\n"),
    "coverage": (".coveragerc", SPLIT, "[run]\nomit = */shop/big.py\n", "[run]\nomit = */shop/big/*\n"),
    "owners": (
        ".github/CODEOWNERS",
        SPLIT,
        "* @all\n/shop/big.py  @ann @bo\n/docs/ @cy\n",
        "* @all\n/shop/big/  @ann @bo\n/docs/ @cy\n",
    ),
    "owners overruled later": (
        "CODEOWNERS",
        SIBLING,
        "/shop/b*.py @ann\n/docs/ @cy",
        "/shop/b*.py @ann\n/shop/price.py @ann\n/docs/ @cy",
    ),
    "manifest": (
        "MANIFEST.in",
        SPLIT,
        "include LICENSE shop/big.py\n",
        "include LICENSE shop/big/__init__.py shop/big/price.py\n",
    ),
    "poetry": (
        "pyproject.toml",
        SIBLING,
        '[tool.poetry]\npackages = [\n  { include = "big.py", from = "shop" },\n]\n',
        '[tool.poetry]\npackages = [\n  { include = "big.py", from = "shop" },\n'
        '  { include = "price.py", from = "shop" },\n]\n',
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_lists_follow_in_their_own_layout(scratch, name):
    file, changes, before, after = EDITS[name]
    scratch.write({**SHOP, file: before.encode()})
    scratch.commit()
    assert follow(scratch, changes) == []
    assert (scratch.root / file).read_bytes().decode() == after


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("setup.py", "setup(packages=find_packages(exclude=['tests']))\n"),
        ("setup.cfg", "[options]\npackages = find:\n"),
        ("pyproject.toml", '[tool.setuptools.packages.find]\ninclude = ["shop*"]\n'),
        ("pyproject.toml", '[tool.setuptools]\npackages = ["other"]\n'),
        ("pyproject.toml", '[project]\nname = "shop"\nwhen = 1979-05-27 07:32:00.5\ntext = """a\n]"""'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["shop"]\n'),
        ("pyproject.toml", '[tool.ruff.lint.per-file-ignores]\n"shop/*" = ["E"]\n"other/big.py" = ["F"]\n'),
        ("pyproject.toml", '[[tool.mypy.overrides]]\nmodule = ["shop.*", "shop.bigger"]\n'),
        ("pyproject.toml", "[broken"),
        ("setup.py", "print 'old'"),
        ("CODEOWNERS", "/shop/ @ann\n"),
        ("MANIFEST.in", "recursive-include shop *.py\ngraft shop\n"),
    ],
)
def test_lists_that_already_hold_are_left_alone(scratch, file, text):
    scratch.write({**SHOP, file: text})
    assert follow_files(Project.open(scratch.root), SPLIT) == ([], [])


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("pyproject.toml", "[tool.mypy]\nexclude = ['^shop/big\\.py$']\n", "pyproject.toml:2"),
        (".pre-commit-config.yaml", "repos: []\nexclude: shop/big.py\n", ".pre-commit-config.yaml:2"),
        ("setup.py", "setup(\n  packages=mine(),\n)\n", "setup.py:2"),
        ("setup.py", "ALL = ['zoo']\nALL += ['shop']\nsetup(packages=ALL)\n", "setup.py:3"),
        ("setup.py", "ALL = []\nALL.append('shop')\nsetup(packages=ALL)\n", "setup.py:3"),
        ("setup.py", "ALL = ['shop']\nif FULL: ALL = ['shop', 'zoo']\nsetup(packages=ALL)\n", "setup.py:3"),
        ("setup.py", "given = {}\ngiven['packages'] = ['shop']\nsetup(name='shop', **given)\n", "setup.py:2"),
        ("setup.py", b"# coding: latin-1\nsetup(author='\xe9', packages=['shop'])\n", "setup.py:2"),
    ],
)
def test_what_cannot_be_updated_is_listed(scratch, file, text, place):
    scratch.write({**SHOP, file: text})
    (note,) = follow(scratch, SUBPACKAGE)
    assert note.startswith(f"{place}:")


def test_flit_cannot_ship_a_sibling(scratch):
    pyproject = '[build-system]\nbuild-backend = "flit_core.buildapi"\n[project]\nname = "big"\n'
    scratch.write({"big.py": "", "pyproject.toml": pyproject})
    assert follow_files(Project.open(scratch.root), to_package("big.py")) == ([], [])
    assert "big_price.py" in follow(scratch, to_sibling("big.py", "big_price.py"))[0]


PROJECT = '[project]\nname = "big"\nversion = "1"\n'
HATCH = f'[build-system]\nbuild-backend = "hatchling.build"\n{PROJECT}'
BUILDS = {
    "pyproject": {"pyproject.toml": f'{PROJECT}[tool.setuptools]\npy-modules = ["big"]\n'},
    "discovered": {"pyproject.toml": PROJECT},
    "indented table": {"pyproject.toml": f"{PROJECT}  [tool.setuptools]\n  zip-safe = false\n"},
    "setup.cfg": {"pyproject.toml": "", "setup.cfg": "[metadata]\nname = big\n[options]\npy_modules = big\n"},
    "setup.py": {"setup.py": "import setuptools\nsetuptools.setup(name='big', py_modules=['big'])\n"},
    "hatch": {"pyproject.toml": f'{HATCH}[tool.hatch.build.targets.wheel]\nonly-include = ["big.py"]\n'},
    "hatch discovered": {"pyproject.toml": HATCH},
}


def installed(scratch, backend):
    """Build the wheel and unpack it, which is all that installing a pure wheel does for its modules."""
    scratch.python(f"import {backend} as backend; backend.build_wheel('../wheels')")
    (wheel,) = (scratch.root.parent / "wheels").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch.root.parent / "site")
    return scratch.root.parent / "site"


@pytest.mark.parametrize("piece", ["big.price", "big_price"])
@pytest.mark.parametrize("name", BUILDS)
def test_the_wheel_has_every_piece(scratch, name, piece):
    scratch.write({"big.py": "", **BUILDS[name]})
    assert follow(scratch, to_package("big.py") if "." in piece else to_sibling("big.py", "big_price.py")) == []
    site = installed(scratch, "hatchling.build" if "hatch" in name else "setuptools.build_meta")
    code = f"import big, {piece}; print({piece}.PRICE)"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=site, text=True) == "3\n"


def test_a_table_that_cannot_be_opened_again_is_left_to_the_user(scratch):
    text = f"{HATCH}[tool.hatch.build]\ntargets.wheel.reproducible = true\n"
    scratch.write({"big.py": "", "pyproject.toml": text})
    (note,) = follow(scratch, to_sibling("big.py", "big_price.py"))
    assert '`packages = ["big.py", "big_price.py"]`' in note
    assert scratch.read("pyproject.toml") == text


def test_a_move_passes_over_settings_with_short_keys(scratch):
    pyproject = '[tool]\nsetuptools = { packages = ["shop"] }\n'
    scratch.write({**SHOP, "pyproject.toml": pyproject, "CODEOWNERS": "setuptools @ann\nshop @bo\n"})
    scratch.splitter("move", "shop", "--to", "store")
    assert scratch.read("pyproject.toml") == pyproject.replace("shop", "store")


def test_the_pieces_of_an_installed_script_are_shipped(scratch):
    scratch.write({"big.py": "", "pyproject.toml": f'{PROJECT}[tool.setuptools]\nscript-files = ["big.py"]\n'})
    assert follow(scratch, to_sibling("big.py", "big_price.py")) == []
    assert tomllib.loads(scratch.read("pyproject.toml"))["tool"]["setuptools"]["py-modules"] == ["big_price"]


def test_only_places_that_need_the_path_are_mentions(scratch):
    runner = '''
        """Run python shop/big.py first."""
        run([sys.executable, "shop/big.py"])  # shop/big.py
        print("the list is in shop/big.py, sorted")
        load(join(HERE, "shop", "big.py"))
        run("python other/big.py")
        system("python3 -u shop/big.py --all")
    '''
    scratch.write(
        {
            **SHOP,
            "other/big.py": "",
            "other/BUILD": 'srcs = ["big.py"]',
            "shop/BUILD": 'srcs = ["big.py", "notbig.py"]',
            "Makefile": "# shop/big.py\nall:\n\tpython $(TOP)/shop/big.py\n",
            "README.md": "python shop/big.py",
            "CODEOWNERS": "shop/big.py @ann",
            "ruff.toml": 'exclude = ["shop/big.py"]',
            "setup.py": "setup(\n  packages=['shop'],\n  scripts=['shop/big.py'],\n)",
            "tools/run.py": dedent(runner),
        }
    )
    assert path_mentions(Project.open(scratch.root), "shop/big.py") == [
        ("Makefile", 3),
        ("setup.py", 3),
        ("shop/BUILD", 1),
        *(("tools/run.py", line) for line in (2, 4, 6)),
    ]
