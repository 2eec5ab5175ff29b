import pytest

from splitter.guard import cache, forbidden, new_violations
from splitter.project import Project
from splitter.project.changes import FileChange
from tests.guard.helpers import found, report

PACKAGE = dict.fromkeys(
    [f"src/app/{name}.py" for name in ("__init__", "web/__init__", "web/views", "db/__init__", "db/rows", "util")], ""
)
LAYERS = '[[layers]]\norder = ["app.web", "app.db"]\n'
ROWS = "src/app/db/rows.py"


@pytest.fixture
def app(scratch):
    scratch.write({**PACKAGE, "splitter.toml": LAYERS})
    return scratch


@pytest.mark.parametrize(
    "text",
    [
        "import app.web.views as v",
        "from app import web",
        "from app.web import anything",
        "from ..web.views import *",
        "from .. import util, web",
        "import app.web._compiled",
        "def broken(:import app.web",
    ],
)
def test_every_form_of_import_counts_upwards_only(app, text):
    app.write({ROWS: text, "src/app/web/views.py": "from app.db import rows"})
    assert found(app) == [f"{ROWS}:1 layers"]


@pytest.mark.parametrize("place", ["app.db", "src/app/db", "./src/app/db/", ROWS, "app.db.rows", "app.d*", "**/r*.py"])
def test_a_place_is_a_folder_a_file_a_dotted_name_or_a_glob(app, place):
    app.write({"splitter.toml": f'[[forbid]]\nfrom = "{place}"\nto = "app.web"', ROWS: "import app.web"})
    app.write({"src/app/util.py": "import app.web"})
    assert found(app) == [f"{ROWS}:1 forbid"]


def test_the_narrower_place_wins(app):
    app.write({"splitter.toml": '[[forbid]]\nfrom = "app"\nto = "app.db"', ROWS: "import app.db"})
    app.write({"src/app/util.py": "import app.db.rows"})
    assert found(app) == ["src/app/util.py:1 forbid"]


def test_namespace_packages_and_script_folders_have_layers_too(scratch):
    scratch.write({"ns/low/a.py": "from ns.high import b\nimport ns.high.b", "ns/high/b.py": ""})
    scratch.write({"tools/run.py": "import secret", "tools/secret.py": ""})
    scratch.write(
        {"splitter.toml": '[[forbid]]\nfrom = ["ns.low", "tools/run.py"]\nto = ["ns.high", "tools/secret.py"]'}
    )
    assert found(scratch) == ["ns/low/a.py:1 forbid", "ns/low/a.py:2 forbid", "tools/run.py:1 forbid"]


def test_a_chain_is_printed_with_files_and_lines(app):
    app.write({ROWS: "import os\nfrom app import util", "src/app/util.py": b"\n\nfrom .web import views"})
    output = app.splitter("check", exit_code=1).stdout
    assert f"    {ROWS}:2 imports src/app/util.py\n    src/app/util.py:3 imports src/app/web/views.py\n" in output
    assert found(app, "src/app/util.py") == [f"{ROWS}:2 layers"]
    assert found(app, "src/app/web") == []
    app.write({"splitter.toml": LAYERS + "indirect = false"})
    assert found(app) == []


@pytest.mark.parametrize(
    ("option", "counted"),
    [
        ("", [2, 4]),
        ("type-checking = false", [4]),
        ("function-imports = false", [2]),
        ('ignore = ["app.db -> app.web"]', []),
    ],
)
def test_some_imports_need_not_count(app, option, counted):
    app.write({"splitter.toml": LAYERS + option})
    app.write({ROWS: "if TYPE_CHECKING:\n    import app.web\ndef f():\n    import app.web\n"})
    assert found(app) == [f"{ROWS}:{line} layers" for line in counted]


def test_a_rule_that_names_nothing_fails(app):
    app.write({"splitter.toml": LAYERS + '[[forbid]]\nfrom = "app.util"\nto = "app.wbe"'})
    error = app.splitter("check", exit_code=2).stderr
    assert "splitter.toml:3: this rule names `app.wbe`" in error and "Did you mean `app.web`?" in error


def test_includes_that_fit_several_headers_are_not_passed_over_in_silence(scratch):
    scratch.write(
        {"a/x.h": "", "b/x.h": "", "c/y.c": '#include "x.h"', "splitter.toml": 'forbid = [{from = "c", to = "b"}]'}
    )
    assert "c/y.c:1: `x.h` fits several headers" in scratch.splitter("check").stdout
    scratch.write({"splitter.toml": 'include-roots = ["b"]\n' + scratch.read("splitter.toml")})
    assert found(scratch) == ["c/y.c:1 forbid"]


def test_the_cache_follows_edits_survives_damage_and_stays_out_of_the_project(app, monkeypatch):
    monkeypatch.setattr(cache, "_BYTES_WORTH_SAVING", 0)
    app.write({ROWS: "import app.web"})
    app.commit()
    assert found(app) == [f"{ROWS}:1 layers"] and not app.git("status", "--porcelain", "--ignored")
    app.write({ROWS: "import app.wev"})
    assert found(app) == []
    [stored] = (app.root.parent / "cache" / "splitter").iterdir()
    stored.write_text("{")
    assert found(app) == []


class TestCycles:
    @pytest.fixture(autouse=True)
    def tangle(self, scratch):
        scratch.write({"splitter.toml": "[[acyclic]]", "a.py": "import b", "b.py": "import c", "c.py": "import a"})
        scratch.write({"d.py": "import e", "e.py": "def f():\n    import d"})

    def test_a_cycle_is_one_finding_and_late_imports_make_none(self, scratch):
        [finding] = report(scratch)["findings"]
        assert [link["target"] for link in finding["chain"]] == ["b.py", "c.py", "a.py"]

    def test_with_a_baseline_only_a_new_cycle_fails_even_inside_an_old_one(self, scratch):
        scratch.splitter("check", "--update-baseline")
        assert found(scratch) == []
        scratch.write({"b.py": "import c\nimport a"})
        assert found(scratch) == ["b.py:2 cycle"]

    def test_since_reports_only_new_cycles(self, scratch):
        scratch.commit()
        scratch.write({"a.py": "import b  # edited", "e.py": "import d"})
        assert [one["path"] for one in report(scratch, "--since", "HEAD")["findings"]] == ["e.py"]


class TestForEditingCommands:
    def introduced(self, changed):
        project = Project.open()
        changes = [FileChange(path, project.read(path), text and text.encode()) for path, text in changed.items()]
        return [str(finding) for finding in new_violations(project, project.after(changes), changed)]

    def test_files_that_do_not_exist_yet_have_a_layer(self, app):
        project = Project.open()
        assert "`app.db` must not depend on" in forbidden(project, "src/app/db/new.py", "src/app/web/new.py")
        assert forbidden(project, "src/app/web/new.py", "src/app/db/new.py") is None

    def test_a_change_that_breaks_a_rule_is_reported(self, app):
        [said] = self.introduced({ROWS: "from app.web.new import f", "src/app/web/new.py": "f = 1"})
        assert said.startswith(f"{ROWS}:1: imports src/app/web/new.py")

    def test_an_old_violation_may_travel_but_not_multiply(self, app):
        app.write({ROWS: "import app.web.views"})
        assert self.introduced({ROWS: "from . import new", "src/app/db/new.py": "import app.web.views"}) == []
        assert len(self.introduced({ROWS: "import app.web.views\nimport app.web"})) == 1


def test_move_refuses_to_break_a_layer(app):
    app.write({ROWS: "def row():\n    return 1\n\n\ndef rows():\n    return [row()]\n"})
    before = app.snapshot()
    error = app.splitter("move", ROWS, "row", "--to", "src/app/web/views.py", exit_code=1).stderr
    assert "must not depend on" in error and app.snapshot() == before
