import pytest

from splitter.project import Project
from splitter.project.reach import loaded_by


@pytest.mark.parametrize(
    "text",
    [
        "x = 1\rimport shop.b\r",
        "from.b import*",
        "from \\\n  . b import x",
        "import os as o, shop . b as c",
        "from shop import \\\n  (c as d,  # not (this)\n  b)",
        '"""Notes.\n\nimport (or copy\n"""\nimport shop.b\nprint(end="")',
        "if __name__ == 'shop.a':\n    import shop.b",
        "if __name__ == '__main__' or True:\n    import shop.b",
        "if __name__ == '__main__':\n    import shop.b",
        "def f():\n    import shop.b",
        'if True:\n    text = """\ndef f():\n    """\n    import shop.b',
        'text = """\nimport shop.b\n"""',
        "import typing\nif typing.TYPE_CHECKING:\n    import shop.b\nelse:\n    import shop.c",
    ],
)
def test_the_files_that_an_import_runs_are_those_that_python_runs(scratch, text):
    scratch.write({"shop/__init__.py": "", "shop/a.py": text.encode(), "shop/b.py": "x = 1", "shop/c.py": ""})
    loaded = scratch.python("import shop.a, sys; print(*(name for name in sys.modules if 'shop.' in name))").split()
    expected = {"shop/__init__.py", *(f"{name.replace('.', '/')}.py" for name in loaded)}
    assert loaded_by(Project.open(), "shop/a.py") == expected
