"""Top-level statements of the module to split. A writer gets the scope and the name to bind, and returns text."""

from collections import defaultdict
from textwrap import indent

from tests.fuzz.scope import NOUNS

WRITERS = defaultdict(list)
"""For each feature, its writers with the kind of symbol that each binds."""


def writes(feature, kind=None):
    def add(writer):
        WRITERS[feature].append((writer, kind))
        return writer

    return add


def block(head, *lines):
    return "\n".join([head, *(indent(line, "    ") for line in lines if line)])


def _annotation(s):
    if not s.sometimes("annotations", 2):
        return ""
    style = s.pick("plain", "quoted", "nested")
    named = s.bound("class") if style == "plain" and "postponed" not in s.features else s.anywhere("class")
    if not named:
        return ": int"
    return {"plain": f": {named.name}", "quoted": f': "{named.name}"', "nested": f': list["{named.name}"]'}[style]


def _decorator(s, kinds=("decorator",)):
    found = s.bound(*kinds) if s.sometimes("decorators", 2) else None
    return f"@{s.use(found, str(s.number()))}\n" if found else ""


def _effect(s, choose):
    """A statement that changes a list, a dict or an object."""
    target = choose("list", "dict", "box")
    if not target:
        return "pass"
    number = s.number()
    forms = {
        "list": [f"@.append({number})", f"@.insert(0, {number})", f"@.extend([{number}])", f"@[:0] = [{number}]"],
        "dict": [f"@[{number}] = 1", f"@.setdefault({number}, 2)", f"@.update(k{number}=3)"],
        "box": ["@.bump()", f"@.count += {number}", f"@.count = {number}"],
    }
    return s.pick(*forms[target.kind]).replace("@", target.name)


def _body(s):
    lines = [_effect(s, s.anywhere)] if s.sometimes("mutation") else []
    if s.sometimes("global") and (variable := s.anywhere("value", own=True)):
        change = s.pick(f"+= {s.number()}", f"= {s.number()}")
        return [f"global {variable.name}", f"{variable.name} {change}", *lines, f"return {s.later()}"]
    if s.sometimes("shadowing") and (hidden := s.anywhere("value")) and "." not in hidden.name:
        name = hidden.name
        return s.pick(
            [f"{name} = {s.number()}", f"return {name} + n"],
            [f"return sum({name} for {name} in range({name} % 5))"],
            [f"return (lambda {name}={name}: {name} + 1)()"],
            [block("class Local:", f"{name} = 1", f"own = {name}", f"outer = lambda: {name}"), "return Local.outer()"],
            [block("match n:", block(f"case {name}:", f"return {name}"))],
            [f"return [{name} := n + each for each in (1, 2)][0] + {name}"],
        )
    if s.sometimes("nesting") and "postponed" not in s.features and (local := s.anywhere("class")):
        return [block(f"def inner(item: {local.name} = None):", f"return {s.later()}"), "return inner()"]
    if s.sometimes("nesting"):
        return lines + s.pick(
            [block("def inner():", f"return {s.later()}"), "return inner()"],
            [f'return int(f"{{{s.later()}}}")'],
            [block("try:", f"return {s.later()}"), block("except KeyError as error:", "return len(error.args)")],
            [f"return sum([{s.later()} for _ in range(2)])"],
        )
    return [*lines, f"return {s.later()}"]


def function_text(s, name, first=""):
    default = f", extra={s.now()}" if s.sometimes("defaults") else ""
    head = f"{_decorator(s) if not first else ''}def {name}({first}n{_annotation(s)} = 1{default}):"
    lines = _body(s)
    if len(lines) == 1 and "\n" not in lines[0] and s.sometimes("formatting"):
        return f"{head} {lines[0]}"
    return block(head, '"""Works out a number."""' if s.one_in(4) else "", *lines)


@writes("plain", "function")
@writes("plain", "function")
def function(s, name):
    return function_text(s, name)


@writes("plain", "value")
def constant(s, name):
    return f"{name}{': int' if s.sometimes('annotations') else ''} = {s.now()}"


@writes("plain", "class")
@writes("inheritance", "class")
def class_(s, name):
    base = s.bound("class", "base") if s.sometimes("inheritance", 2) else None
    meta = s.bound("metaclass") if not base and s.one_in(2) else None
    bases = f"({base.name})" if base else f"(metaclass={meta.name})" if meta else ""
    total = function_text(s, "total", "self, ")
    if base and base.kind == "class" and s.one_in(2):
        total = block("def total(self, n=1):", f"return super().total(n) + {s.later()}")
    setup = block("def __init__(self):", _effect(s, s.anywhere)) if s.sometimes("mutation", 4) else ""
    head = f"{_decorator(s, ['registrar'])}class {name}{bases}:"
    return block(head, f"size{_annotation(s)} = {s.now()}", setup, total)


@writes("inheritance", "base")
def registering_base(s, name):
    target = s.bound("list")
    hook = s.pick(f"{name}.known", "cls.known", target.name if target else "cls.known")
    return block(f"class {name}:", "known = []", block("def __init_subclass__(cls):", f"{hook}.append(cls.__name__)"))


@writes("inheritance", "metaclass")
def metaclass(s, name):
    hook = block("def __init__(cls, *args):", f"{name}.made += 1", f"cls.serial = {name}.made")
    return block(f"class {name}(type):", "made = 0", hook)


@writes("inheritance", "function")
def subclass_lister(s, name):
    base = s.bound("class", "base", own=True)
    names = f"''.join(each.__name__ for each in {base.name}.__subclasses__())" if base else "''"
    return block(f"def {name}(n=1):", f"return sum(i * ord(c) for i, c in enumerate({names}))")


@writes("mutation", "list")
@writes("decorators", "list")
def empty_list(s, name):
    return f"{name} = []"


@writes("mutation", "dict")
def empty_dict(s, name):
    return f"{name} = {s.pick('{}', 'dict()')}"


@writes("mutation", "box")
def box(s, name):
    kind = s.declare("other", f"{name.title().replace('_', '')[:-3]}{len(s.symbols)}Box", is_bound=True).name
    setup = block("def __init__(self):", "self.count = 0")
    bump = block("def bump(self):", "self.count += 1", "return self.count")
    return [block(f"class {kind}:", setup, bump), f"{name} = {kind}()"]


@writes("mutation")
@writes("mutation")
def effect(s, _):
    return _effect(s, s.bound)


@writes("mutation", "list")
def alias_or_copy(s, name):
    other = s.bound("list")
    return f"{name} = " + (s.pick("@", "list(@)", "@[:]", "@ + [1]").replace("@", other.name) if other else "[0]")


@writes("mutation")
def class_attribute(s, _):
    owner = s.bound("class", own=True)
    return owner and s.pick("@.size = #", "@.size += #", 'setattr(@, "size", #)').replace("@", owner.name).replace(
        "#", s.now()
    )


@writes("import-time calls")
def bare_call(s, _):
    called = s.bound("function", "class")
    return called and s.pick("@", "assert @ >= 0", "_ = @").replace("@", s.use(called, "1"))


@writes("hidden state", "function")
def stateful_function(s, name):
    """Each call changes state that no global name stands for."""
    helper = s.declare("other", s.new_name("function"), is_bound=True).name
    s.standard |= {"itertools", "functools"}
    step = block("def step(n=1):", "nonlocal count", "count += 1", "return count")
    return s.pick(
        [block(f"def {name}(n=1, seen=[]):", "seen.append(n)", "return len(seen)")],
        [block(f"def {name}(n=1):", f"{name}.calls += 1", f"return {name}.calls"), f"{name}.calls = 0"],
        [block(f"def {helper}(count=0):", step, "return step"), f"{name} = {helper}()"],
        [f"{helper}_ids = itertools.count()", block(f"def {name}(n=1):", f"return next({helper}_ids)")],
        [block(f"@functools.cache\ndef {name}(n=1):", f"return {s.later()}")],
    )


@writes("indirection", "function")
def dispatcher(s, name):
    """Calls a function through a container, an argument or an attribute."""
    called = s.bound("function")
    if not called or called.uses != ["@(#)"]:
        return function_text(s, name)
    holder = s.declare("other", s.new_name("holder"), is_bound=True).name
    holding, calling = s.pick(
        (f'{holder} = {{"run": {called.name}}}', f'{holder}["run"](n)'),
        (f"{holder} = [{called.name}]", f"sum(each(n) for each in {holder})"),
        (block(f"class {holder}:", f"run = staticmethod({called.name})"), f"{holder}.run(n)"),
        (block(f"def {holder}(n=1, run=int):", "return run(n)"), f"{holder}(n, {called.name})"),
        (block(f"def {holder}(n=1, run={called.name}):", "return run(n)"), f"{holder}(n)"),
        (f"{holder} = 1", f"sum(map({called.name}, [n]))"),
    )
    return [holding, block(f"def {name}(n=1):", f"return {calling}")]


@writes("indirection", "function")
def special_method(s, name):
    """Runs a method without a call that names it."""
    kind = s.declare("other", s.new_name("class"), is_bound=True).name
    instance = s.declare("other", s.new_name("instance"), is_bound=True).name
    head, use = s.pick(
        ("@property\ndef amount(self, n=0):", "@.amount"),
        ("def __getitem__(self, n):", "@[#]"),
        ("def __add__(self, n):", "(@ + (#))"),
        ("def __call__(self, n):", "@(#)"),
        ("@classmethod\ndef amount(cls, n):", "@.amount(#)"),
    )
    made = [block(f"class {kind}:", block(head, *_body(s))), f"{instance} = {kind}()"]
    s.symbols[instance].needs.add(name)
    s.symbols[instance].kind, s.symbols[instance].uses = "function", [use]
    return [*made, block(f"def {name}(n=1):", f"return {use.replace('@', instance).replace('#', 'n')}")]


@writes("indirection")
def indirect_effect(s, _):
    target = s.bound("list")
    if not target:
        return None
    name, number, helper = target.name, s.number(), s.declare("other", s.new_name("helper"), is_bound=True).name
    return s.pick(
        [block(f"def {helper}(items):", f"items.append({number})"), f"{helper}({name})"],
        [f"{helper} = {name}.append", f"{helper}({number})"],
        [f'{helper} = {{"items": {name}}}', f'{helper}["items"].append({number})'],
        [block(f"for each in [{name}]:", f"each.append({number})")],
        [block(f"class {helper}:", f"{name}.append({number})")],
        [f"{helper} = [{name}.append(each) for each in ({number}, 0)]"],
        [f"{name} += [{number}]"] if "." not in name else [],
    )


@writes("printing")
def printing(s, _):
    return f'print("loading", {s.now()})'


@writes("printing", "function")
def printing_function(s, name):
    return block(f"def {name}(n=1):", f'print("{name}")', f"return {s.later()}")


@writes("decorators", "decorator")
def wrapping_decorator(s, name):
    s.current.uses = ["@"]
    wraps = "@functools.wraps(function)\n" if s.one_in(2) else ""
    s.standard |= {"functools"} if wraps else set()
    wrapper = block(f"{wraps}def wrapper(n=1):", f"return function(n) + {s.later()}")
    return block(f"def {name}(function):", wrapper, "return wrapper")


@writes("decorators", "decorator")
@writes("decorators", "registrar")
def registering_decorator(s, name):
    registry = s.bound("list", "dict")
    entry = {"list": "@.append(item.__name__)", "dict": "@[item.__name__] = len(@)"}
    lines = [entry[registry.kind].replace("@", registry.name) if registry else "", "return item"]
    if s.one_in(2):
        s.current.uses = ["@"]
        return block(f"def {name}(item):", *lines)
    s.current.uses = ["@(#)"]
    return block(f"def {name}(rank):", block("def add(item):", "item.rank = rank", *lines), "return add")


@writes("rebinding")
@writes("rebinding")
def rebind(s, _):
    old = s.bound("value", "function", own=not s.one_in(4))
    if not old or not old.name.isidentifier() or old.uses[0] not in ("@", "@(#)"):
        return None
    if old.kind == "value":
        return s.pick(f"{old.name} = {s.now()}", f"{old.name} += {s.number()}")
    s.current = old
    decorator = s.bound("decorator")
    return f"{old.name} = {s.use(decorator, '1')}({old.name})" if decorator else function_text(s, old.name)


@writes("rebinding", "value")
def temporary(s, name):
    return s.pick(
        [f"scratch = {s.now()}", f"{name} = scratch * 2", "del scratch"],
        [f"scratch = {s.now()}", f"{name} = scratch + 1"],
        [f"{name} = 0", block("for index in range(3):", f"{name} += index + {s.now()}")],
        [block("def _build():", f"return {s.now()}"), f"{name} = _build()", "del _build"],
        [f"{name}, spare = {s.now()}, {s.number()}"],
        [f"{name} = (spare := {s.now()}) + 1"],
    )


@writes("global", "value")
def bound_by_a_function(s, name):
    setter = s.declare("other", s.new_name("function"), is_bound=True).name
    return [block(f"def {setter}(n=1):", f"global {name}", f"{name} = n + {s.now()}"), f"{setter}()"]


@writes("conditions", "function")
def conditional_function(s, name):
    return f"{block(f'if ({s.now()}) % 2:', function_text(s, name))}\n{block('else:', function_text(s, name))}"


@writes("conditions", "function")
def guarded_import(s, name):
    wanted = s.pick(f"from absent import {name}", f"from operator import abs as {name}")
    return f"{block('try:', wanted)}\n{block('except ImportError:', function_text(s, name))}"


@writes("conditions", "function")
def optional_module(s, name):
    module = s.pick("absent", "math")
    guard = f"{block('try:', f'import {module}')}\n{block('except ImportError:', f'{module} = None')}"
    return [guard, block(f"def {name}(n=1):", f"return {s.later()} if {module} else 0")]


@writes("conditions", "function")
def perhaps_bound(s, name):
    maybe = s.declare("other", s.new_name("value"), is_bound=True).name
    reading = [block("try:", f"return {maybe}"), block("except NameError:", "return 0")]
    return [block(f"if ({s.now()}) % 2:", f"{maybe} = {s.number()}"), block(f"def {name}(n=1):", *reading)]


@writes("shadowing", "function")
def shadowed_builtin(s, name):
    builtin = s.pick("abs", "round")
    parts = [f"{name.upper()}_EARLY = {builtin}(-3)", block(f"def {builtin}(n=1):", f"return {s.number()}")]
    return [*parts[s.pick(0, 1) :], block(f"def {name}(n=1):", f"return {builtin}(n)")]


@writes("nesting", "function")
def lambda_or_alias(s, name):
    if (other := s.bound("function")) and other.uses == ["@(#)"] and s.one_in(2):
        s.standard.add("functools")
        return f"{name} = {s.pick(other.name, f'functools.partial({other.name})')}"
    return f"{name} = lambda n=1: {s.later()}"


@writes("annotations", "function")
def hint_reader(s, name):
    s.standard.add("typing")
    read = s.anywhere("function", "class", own=True)
    return block(f"def {name}(n=1):", f"return len(typing.get_type_hints({read.name if read else name}))")


@writes("annotations", "class")
def dataclass(s, name):
    s.standard.add("dataclasses")
    fields = [f"size: int = {s.now()}", f"link{_annotation(s) or ': object'} = None"]
    return block(f"@dataclasses.dataclass\nclass {name}:", *fields, function_text(s, "total", "self, "))


@writes("typing", "function")
def overloaded(s, name):
    s.standard.add("typing")
    return [*(f"@typing.overload\ndef {name}(n: {kind}): ..." for kind in ("int", "str")), function_text(s, name)]


@writes("typing", "function")
def single_dispatch(s, name):
    s.standard.add("functools")
    head = s.pick(f"@{name}.register\ndef _(n: int):", f"@{name}.register(int)\ndef _(n):")
    return [block(f"@functools.singledispatch\ndef {name}(n):", "return 0"), block(head, *_body(s))]


@writes("typing", "function")
def for_type_checkers(s, name):
    guard = block("if TYPE_CHECKING:", "from absent import Missing")
    function = block(f'def {name}(n: "Missing" = 1):', f"return typing.cast('Missing', {s.later()})")
    s.standard.add("typing")
    return ["from typing import TYPE_CHECKING", guard, function]


@writes("typing", "value")
def special_class(s, name):
    kind = s.declare("other", s.new_name("class"), is_bound=True).name
    s.standard |= {"enum", "typing"}
    return s.pick(
        [block(f"class {kind}(enum.Enum):", f"FIRST = {s.now()}"), f"{name} = {kind}.FIRST.value"],
        [block(f"class {kind}(typing.NamedTuple):", f"size: int = {s.now()}"), f"{name} = {kind}().size"],
        [
            'T = typing.TypeVar("T")',
            block(f"class {kind}(typing.Generic[T]):", "size = 2"),
            f"{name} = {kind}[int].size",
        ],
    )


@writes("scattered imports", "function")
def scattered_import(s, name):
    statement, use = s.pick(
        ("import math", "math.floor(n)"),
        ("import os.path", "len(os.path.sep)"),
        ("import os", "len(os.sep)"),
        ("from operator import neg as change", "change(-n)"),
        ("from operator import abs as change", "change(n)"),
        ("from math import floor; import math", "floor(math.pi)"),
    )
    if s.one_in(4):
        return block(f"def {name}(n=1):", statement, f"return {use}")
    early = [f"{name.upper()}_EARLY = {use.replace('n)', '3)')}"] if s.one_in(3) else []
    return [statement, *early, block(f"def {name}(n=1):", f"return {use} + {s.later()}")]


@writes("reflection", "function")
def reflective(s, name):
    read = s.anywhere("value", own=True)
    forms = ["len(__name__)", "len(__doc__ or '')"]
    if read:
        forms += [f'globals()["{read.name}"]', f"sys.modules[__name__].{read.name}"]
    form = s.pick(*forms)
    s.standard |= {"sys"} if "sys" in form else set()
    return block(f"def {name}(n=1):", f"return {form}")


@writes("formatting", "value")
def oddly_written(s, name):
    other = s.declare("value")
    text = s.pick(
        f"{name} = {s.now()}; {other.name} = {name} + 1",
        f"{name} = {s.now()}; {other.name} = {s.now()};",
        f"{name} = {other.name} = \\\n    {s.now()}",
        f'{name} = len("é日"); {other.name} = {s.now()}  # größe',
        f'{name} = {other.name} = len("""\ndef fake():\n# no comment\n""")',
        f"\f\n({name}, {other.name}) = (\n    {s.now()},  # first\n\n2)",
        f"if True: {name} = 1; {other.name} = {s.now()}",
    )
    other.is_bound = True
    return text


@writes("tables", "table")
def table(s, name):
    is_dict, entries = s.one_in(2), []
    for row in range(s.random.randint(30, 36)):
        topic = NOUNS[row // 9 if "forward" in s.features else row % 3]
        value = s.now() if s.one_in(4) else f"lambda n=1: {s.later()}" if s.one_in(8) else str(row)
        key = f'"{topic}.{row if not s.one_in(20) else 0}"'
        entry = f"{key}: {value}," if is_dict else f"dict(name={key}, value={value}),"
        entries.append(f"# {topic}\n{entry}" if s.sometimes("formatting", 10) else entry)
    rows = "@.values()" if is_dict else "(row['value'] for row in @)"
    s.current.kind = "function"
    called = "1" if "regroup" in s.features else "each(#)"  # The user has agreed to another order of entries.
    s.current.uses = ["len(@)", f"sum({called} if callable(each) else each for each in {rows})"]
    return block(f"{name} = {'{' if is_dict else '['}", *entries) + ("\n}" if is_dict else "\n]")
