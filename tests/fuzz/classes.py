"""Classes that are large enough for `--split-classes` to gather their methods into mixins."""

from tests.fuzz.scope import NOUNS
from tests.fuzz.statements import block, function_text, writes


@writes("large classes", "class")
def large_class(s, name):
    base = s.bound("class", "base", "model") if s.one_in(3) else None
    members, calls = [f"size = {s.now()}"], []
    for row in range(s.random.randint(8, 14)):
        method = f"{NOUNS[row // 4]}_step{row}"
        method = f"__{method}" if s.one_in(12) else method
        earlier = s.pick("self.size", *calls)
        text, call = s.pick(
            *[(function_text(s, method, "self, "), f"self.{method}(n)")] * 3,
            (block(f"def {method}(self, n=1):", f"found = {earlier}", "return found + 1"), f"self.{method}(n)"),
            (block(f"@property\ndef {method}(self, n=0):", f"return {s.later()}"), f"self.{method}"),
            (block(f"@staticmethod\ndef {method}(n=1):", f"return {s.later()}"), f"{name}.{method}(n)"),
            (block(f"@classmethod\ndef {method}(cls, n=1):", "return len(cls.__name__)"), f"self.{method}(n)"),
            (block(f"def {method}(self, n=1, extra=size):", "return extra"), f"self.{method}(n)"),
            (block(f"def {method}(self, n=1):", "return len(__class__.__name__)"), f"self.{method}(n)"),
            (block(f"def {method}(self, n=1):", 'return int(hasattr(super(), "total"))'), f"self.{method}(n)"),
        )
        members += [text, *([f"other_name{row} = {method}"] if s.one_in(12) else [])]
        calls.append(call)
    members.append(block("def total(self, n=1):", f"return {' + '.join(s.random.sample(calls, 4))}"))
    return block(f"class {name}({base.name}):" if base else f"class {name}:", *members)
