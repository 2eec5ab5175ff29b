"""Hand-made plans for the reports to show."""

from splitter.planning.result import Cut, Member, Module, Split

MARKUP = "</script></svg><img src=x onerror=alert(1)>\"'&amp;|*_"


def module(path, lines, members, imports=(), reason="they use each other"):
    return Module(path, lines, 40 * lines, "What it holds.", reason, tuple(members), tuple(imports))


def small():
    core = module("shop/ops/core.py", 50, [Member("Op", "class", 5, 45, "every entry is an `Op`")])
    members = [Member("sample_fft_long", "function", 50, 100), Member("op_db[fft]", "entry", 160, 40)]
    fft = module("shop/ops/fft.py", 150, members, [core.path], "entries under `fft`")
    staying = [Member("import os", "import", 1, 1), Member("op_db", "assignment", 150, 2, "reads `__file__`")]
    remainder = module("shop/ops/__init__.py", 12, staying, [core.path, fft.path], "the old path")
    cut = Cut(core.path, "sample_fft_long", fft.path, "function", "one import a call")
    return Split("shop/ops.py", 200, 8000, 100, 10**6, remainder, (core, fft), (cut,), ("A note.",), ("`fft` is big.",))


def large(units=1500, modules=30):
    """Neighbours go to different modules, which makes the most ribbons."""
    members = [Member(f"name_{number}", "function", 1 + 10 * number, 10) for number in range(units)]
    paths = [f"big/part_{number}.py" for number in range(modules)]
    parts = tuple(module(path, 500, members[at::modules], paths[:at]) for at, path in enumerate(paths))
    return Split("big.py", 10 * units, 400 * units, 1000, 10**6, module("big/__init__.py", 90, [], paths), parts)


def marked_up():
    """Markup in every place that the user's text can reach."""
    text = MARKUP
    part = Module(f"{text}/{text}.py", 5, 5, text, text, (Member(text, "entry", 1, 5, text),), ())
    remainder = module(f"{text}/old.py", 1, [Member("kept", "function", 6, 1, f"`{text}`")], [part.path])
    cut = Cut(part.path, text, remainder.path, "foot", text)
    return Split(f"{text}.py", 6, 6, 10, 100, remainder, (part,), (cut,), (text,), (text,))
