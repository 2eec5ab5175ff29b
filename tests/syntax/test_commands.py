from tests.syntax.test_limits import DEEP


def test_newer_syntax_moves_with_what_it_needs(scratch):
    moved = 'def first[T: Row = Row](rows: list[T]) -> str:\n    return f"{json.dumps(rows[0]["é"])}"\n'
    text = (
        f"import json\nimport os\n\ntype Row = dict[str, int]\n\n\n{moved}\n\ndef home():\n    return t'{{os.sep}}'\n"
    )
    scratch.write({"shop/__init__.py": "", "shop/big.py": text})
    scratch.splitter("move", "shop/big.py", "first", "--to", "shop/rows.py")
    new = scratch.read("shop/rows.py")
    assert moved in new and "import json" in new and "type Row = " in new and "import os" not in new


def test_long_chains_move(scratch):
    bodies = ["".join(f"    {line}\n" for line in text.splitlines()) for text in DEEP.values()]
    functions = "".join(f"def {name}(a):\n{body}\n\n" for name, body in zip(DEEP, bodies, strict=True))
    scratch.write({"shop/__init__.py": "", "shop/big.py": f"{functions}def stays():\n    return 1\n"})
    scratch.splitter("move", "shop/big.py", *DEEP, "--to", "shop/deep.py")
    assert scratch.python("from shop.big import sum; print(sum(1), sum.__module__)") == "None shop.deep\n"
