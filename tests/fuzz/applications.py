"""Statements of an application: set-up calls, and the objects of `vendor`, a third party that splitter can't read."""

from tests.fuzz.statements import block, function_text, writes

_DIGEST = "sum(place * len(name) for place, name in enumerate({}, 1))"


@writes("set-up")
@writes("set-up")
def set_up(s, _):
    s.standard |= {"os", "vendor"}
    number, helper = s.number(), s.declare("other", s.new_name("helper"), is_bound=True).name
    call = f"vendor.configure({number})"
    return s.pick(
        call,
        f"{helper} = {call}",
        f'os.environ["FUZZ_LEVEL"] = "{number}"',
        f'os.environ.setdefault("FUZZ_MODE", "{number}")',
        [block(f"def {helper}():", f"return {call}"), s.pick(f"{helper}()", f"_ = {helper}()")],
        [f"from vendor import configure as {helper}", block("if True:", f"{helper}({number})")],
        block(f"class {helper}:", f"ready = {call}"),
    )


@writes("set-up", "value")
@writes("set-up", "value")
def setting(s, name):
    s.standard |= {"os", "vendor"}
    values = ["vendor.level()", "vendor.App().level", 'int(os.getenv("FUZZ_MODE", 0))']
    values += ['int(os.environ.get("FUZZ_LEVEL", 0))', 'int("FUZZ_MODE" in os.environ)']
    values += [f"vendor.fill({items.name})"] if (items := s.bound("list")) else []
    return f"{name} = {s.pick(*values)}"


@writes("set-up", "function")
def setting_reader(s, name):
    s.standard |= {"os", "vendor"}
    reading = s.pick("vendor.level()", 'int(os.getenv("FUZZ_MODE", 0))')
    return s.pick(
        block(f"def {name}(n=1):", f"return {reading} + {s.later()}"),
        block(f"def {name}(n=1, extra={reading}):", "return n + extra"),
    )


@writes("registries", "value")
def application(s, name):
    s.standard.add("vendor")
    s.current.uses = ["@.digest()"]
    s.current.kind = "app"
    if other := s.bound("app"):
        return f"{name} = {other.name}"
    factory = s.declare("other", s.new_name("factory"), is_bound=True).name
    return s.pick(
        f"{name} = vendor.App()", [block(f"def {factory}():", "return vendor.App()"), f"{name} = {factory}()"]
    )


@writes("registries", "function")
@writes("registries", "function")
def registered_function(s, name):
    s.standard.add("vendor")
    app = s.bound("app")
    decorator = f"{app.name}.route({s.number()})" if app else "vendor.plugin"
    text = function_text(s, name)
    return s.pick(f"@{decorator}\n{text}", f"@{decorator}\n{text}", [text, f"{decorator}({name})"])


@writes("registries", "base")
def third_party_base(s, name):
    s.standard.add("vendor")
    s.current.uses = [_DIGEST.format("@.tables")]
    s.current.kind = "model"
    parent = s.bound("model")
    derived = f"class {name}({parent.name if parent else 'vendor.Model'}): pass"
    return derived if parent else s.pick(f"{name} = vendor.declarative_base()", derived)


@writes("registries", "class")
def model(s, name):
    s.standard.add("vendor")
    base = s.bound("model")
    head = f"class {name}({base.name if base else 'vendor.Model'}):"
    return block(head, f"size = {s.now()}", function_text(s, "total", "self, "))


@writes("registries", "function")
def registry_reader(s, name):
    s.standard.add("vendor")
    return block(f"def {name}(n=1):", f"return {_DIGEST.format(s.pick('vendor.LOG', 'vendor.Model.tables'))}")
