"""`apply` takes the change that `plan` saved, proves it in full, and never takes one that is out of date."""

import shutil
from dataclasses import replace

import pytest

import splitter
from splitter.api import plan_steps, saved_change

FUNCTIONS = "\n\n".join(
    f"def {topic}_{number}():\n    return len('é') + {number}\n" for topic in ("price", "stock") for number in range(12)
)
METHODS = "\n".join(
    f"    def {topic}_{number}(self):\n        return {number}\n" for topic in ("load", "save") for number in range(15)
)
SOURCE = f"import vendor\n\nvendor.start()\nvendor.stop()\n\n\n{FUNCTIONS}\n\nclass Store:\n{METHODS}"
FILES = {
    "pyproject.toml": "",
    "shop/__init__.py": "",
    "shop/big.py": SOURCE,
    "shop/user.py": "from shop.big import price_1, stock_1\n\nprint(price_1, stock_1)\n",
    "docs/big.rst": ".. automodule:: shop.big\n",
}


@pytest.fixture
def drafts(scratch, monkeypatch):
    """Has an entry for each time that `apply` worked the change out for itself."""
    monkeypatch.setattr(saved_change, "LARGE_FILE_BYTES", 0)
    made, steps = [], plan_steps.proved_steps
    monkeypatch.setattr(plan_steps, "proved_steps", lambda *given: made.append(given) or steps(*given))
    scratch.write(FILES)
    return made


def without_cache(scratch, **options):
    shutil.rmtree(scratch.root.parent / "cache")
    return splitter.apply(dry_run=True, **options)


@pytest.mark.parametrize("options", [{}, {"split_classes": True}, {"tidy": True}, {"into": "shop/parts"}])
def test_the_saved_change_is_the_one_that_apply_would_build(scratch, drafts, options):
    splitter.plan("shop/big.py", max_lines=60, **options)
    saved = splitter.apply(dry_run=True)
    assert not drafts
    assert saved.diff and saved.warnings and saved.risks
    assert saved == without_cache(scratch)
    assert len(drafts) == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"shop/big.py": SOURCE.replace("+ 3", "+ 4")},
        {"shop/user.py": "from shop.big import price_2\n\nprint(price_2)\n"},
        {"shop/another.py": "from shop.big import price_2\n\nprint(price_2)\n"},
        {"docs/big.rst": "Nothing\n"},
        {"pyproject.toml": '[tool.splitter]\nexclude = ["shop/user.py"]\n'},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_an_edit_since_the_plan_is_noticed(scratch, drafts, edit):
    splitter.plan("shop/big.py", max_lines=60)
    earlier = splitter.apply(dry_run=True)
    scratch.write(edit)
    assert earlier != splitter.apply(dry_run=True) == without_cache(scratch)


def test_an_edited_plan_and_the_options_of_apply_are_followed(scratch, drafts):
    splitter.plan("shop/big.py", max_lines=60, modules=["prices", "stocks"])
    assert "shop/user.py" in splitter.apply(dry_run=True).changed
    assert "shop/user.py" not in splitter.apply(dry_run=True, keep_importers=True).changed
    scratch.write({"splitter-plan.toml": scratch.read("splitter-plan.toml").replace("prices.py", "costs.py")})
    assert "shop/big/costs.py" in splitter.apply(dry_run=True).created


def test_a_wrong_saved_change_fails_the_proof_and_is_built_again(scratch, drafts, monkeypatch):
    splitter.plan("shop/big.py", max_lines=60)
    right, decoded = splitter.apply(dry_run=True), saved_change._decoded

    def damaged(*given):
        change = decoded(*given)
        files = (replace(file, after=file.after and file.after.replace(b"+ 3", b"+ 4")) for file in change.files)
        return replace(change, files=tuple(files))

    monkeypatch.setattr(saved_change, "_decoded", damaged)
    assert splitter.apply(dry_run=True) == right
    assert len(drafts) == 1
