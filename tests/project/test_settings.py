import pytest

from splitter.errors import UsageError
from splitter.project import Project
from splitter.project.settings import NO_LIMIT

EXAMPLE = """\
max-lines = 800
max-bytes = 1_000_000
exclude = ["vendor/**"]

[[forbid]]  # folders or dotted names
from = "paddle/pten"
to = "paddle/fluid"
"""


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("splitter.toml", EXAMPLE.encode()),
        ("splitter.toml", EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("splitter.toml", EXAMPLE.encode("utf-16")),
        ("splitter.toml", EXAMPLE.replace("/", "\\").replace('"', "'").encode()),
        ("pyproject.toml", f"[tool.splitter]\n{EXAMPLE}".replace("[[", "[[tool.splitter.").encode()),
        ("pyproject.toml", f"[tool.splitter]\n{EXAMPLE}".replace("[[", "[[tool.splitter.").encode("utf-16")),
        ("splitter.toml", f"[tool.splitter]\n{EXAMPLE}".replace("[[", "[[tool.splitter.").encode()),
    ],
)
def test_settings_read_the_same_however_they_were_saved(scratch, name, data):
    scratch.write({name: data})
    settings = Project.open().settings
    assert settings.limits_for("a.py") == (800, 1_000_000)
    assert settings.excludes("vendor/a/b.py") and not settings.excludes("src/vendor/b.py")
    assert settings.dependency_rules[0].layers == (("paddle/fluid",), ("paddle/pten",))


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("# limits\nmax-line = 3", 2, "unknown key `max-line`. Did you mean `max-lines`?"),
        ("max_bytes = 3", 1, "Did you mean `max-bytes`?"),
        ('\n\nmax-lines = "3"', 3, '`max-lines` must be a whole number above 0, not the string "3"'),
        ("max-lines = true", 1, "not true"),
        ("max-lines = 0", 1, "above 0"),
        ("warn-percent = 101", 1, "between 1 and 100"),
        ('regroup = "yes"', 1, "true or false"),
        ('exclude = "a"', 1, "a list of strings"),
        ('[[forbid]]\nfrom = "a"\nto = "b"\n[[forbid]]\nfrom = "a"\ntoo = "b"', 6, "Did you mean `to`?"),
        ('[[forbid]]\nfrom = "a"\nto = "b"\n\n[[forbid]]\nfrom = "a"', 5, "`to` is missing"),
        ('[[forbid]]\nfrom = "a"\nto = "b"\nmax-lines = 3', 4, "The keys here are `from`, `to`"),
        ('[[forbid]]\nreason = """\nto = 1\n[x]"""\nfrom = "a"\nto = 1', 6, "`to` must be"),
        ('forbid = [\n{from = "a", to = "b"},\n{from = "a", to = "c", indirect = 1},\n]', 3, "`indirect` must be"),
        ('[forbid]\nfrom = "a"', 1, "headed `[[forbid]]`"),
        ('forbid = ["a"]', 1, "needs a table"),
        ('[[layers]]\norder = [\n["a"],\n"b"]\nignore = [\n"a -> b",\n"c"]', 7, "importer -> imported"),
        ('[[layers]]\norder = ["a"]', 2, "two or more layers"),
        ('[[layers]]\norder = ["a", ["b", "a"]]', 1, "`a` twice"),
        ('[[forbid]]\nfrom = "a"\nto = "b/[z-a]*"', 3, "a pattern that can't be read"),
        ('[[acyclic]]\nignore = ["a -> b.*.[z-a]"]', 2, "a pattern that can't be read"),
        ('[[limits]]\npaths = "a"', 1, "set nothing"),
        ("[pin]\ncore = 3", 2, "`core` must be"),
        ('roots = [\n"missing"]', 2, "not a folder"),
        ('baseline = "../b.toml"', 1, "inside the project"),
        ('baseline = ".git/config"', 1, "inside the project"),
        ('\nexclude = ["src\\models"]', 2, "Write paths with `/`"),
        ('\nexclude = ["src\\tests"]', 2, "Write paths with `/`"),
        ("max-lines =\xa03", 1, "has a no-break space"),
        ("into = \u201ca\u201d", 1, "has a left double quotation mark"),
        ("a = 1\nb = [", 2, "not valid TOML"),
        ("novelty = 1\nversion = 2", 2, "Upgrade splitter"),
    ],
)
def test_a_mistake_is_named_with_its_line(scratch, text, line, said):
    scratch.write({"splitter.toml": text.encode()})
    with pytest.raises(UsageError) as raised:
        Project.open()
    assert (raised.value.path, raised.value.line) == ("splitter.toml", line)
    assert said in raised.value.message


def test_the_line_in_pyproject_is_that_of_our_own_table(scratch):
    scratch.write({"pyproject.toml": "[tool.other]\nmax-lins = 1\n\n[tool.splitter]\nmax-lins = 1\n"})
    assert "pyproject.toml:5: unknown key `max-lins`" in scratch.splitter("check", exit_code=2).stderr


def test_a_broken_pyproject_without_our_table_is_not_our_concern(scratch):
    scratch.write({"pyproject.toml": 'name = "splitter\n'})
    assert Project.open().settings.path is None


def test_the_last_limits_that_match_win(scratch):
    text = """
        [[limits]]
        paths = "tests/**"
        max-lines = inf
        max-bytes = 9
        [[limits]]
        paths = ["*.h"]
        max-lines = 7
    """
    scratch.write({"splitter.toml": text})
    limits = Project.open().settings.limits_for
    assert [limits("a.py"), limits("tests/a.py"), limits("tests/a.h")] == [(1000, 10**6), (NO_LIMIT, 9), (7, 9)]


def test_paths_start_at_the_folder_of_the_settings(scratch):
    scratch.write({"lib/src/a.py": "", "lib/splitter.toml": 'roots = ["src"]\nexclude = ["*.c"]\ninto = "src/new"'})
    scratch.commit()
    settings = Project.open("lib/src/a.py").settings
    assert (settings.roots, settings.into) == (("lib/src",), "lib/src/new")
    assert settings.excludes("lib/x/y.c") and not settings.excludes("y.c")
