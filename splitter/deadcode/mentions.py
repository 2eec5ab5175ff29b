"""Looks for signs of use that are not references: names in strings, settings, templates and documents."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from splitter.deadcode.grades import Grade, Reachability
from splitter.deadcode.modules import ScannedModule, ScannedModules, reached, stem_of
from splitter.manifests.mentions import may_be_text, pickles_naming
from splitter.model.resolver import Symbol
from splitter.model.statements import bound_name, dotted_parts, first_line, is_string_statement, last_name
from splitter.project.source import Source

_WORD = re.compile(rb"[\w\x80-\xff]+")
_DOTTED = re.compile(r"\w+(?:[.:]\w+)*")
_DOCUMENTS = (".md", ".rst", ".txt", ".adoc", ".pyi")
_FEW = 12


def words_in(data: bytes, words: set[bytes]) -> set[bytes]:
    """Those of the words that a text holds. Searching for a few is far quicker than listing all of the text's."""
    if len(words) > _FEW:
        return words.intersection(_WORD.findall(data))
    return {word for word in words if word in data and re.search(rb"(?<!\w)%b(?!\w)" % re.escape(word), data)}


class Mentions:
    """Looks for signs of `symbols` in every file of the project."""

    def __init__(self, modules: ScannedModules, reach: Reachability, symbols: Iterable[Symbol]) -> None:
        self._modules = modules
        self._reach = reach
        self._named: dict[str, list[Symbol]] = defaultdict(list)
        self._held: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in symbols:
            self._named[symbol.name].append(symbol)
            self._held[symbol.path].append(symbol)
        self._words = {word.encode() for word in (*self._named, *map(stem_of, self._held))}

    def search(self) -> None:
        project = self._modules.project
        for path in filter(may_be_text, project.paths()) if self._named else ():
            data = project.read_text(path)
            if path.endswith(".py") and b"getattr" in data and (b"import_module" in data or b"__import__" in data):
                self._note_prefixes(path, data)
            if not (words := words_in(data, self._words)):
                continue
            if path.endswith(".py") and (module := self._modules.get(path)):
                for statement in _statements_with(module.source, words):
                    self._in_statement(module, statement)
            else:
                self._in_text(path, data, words)
        for path, symbols in self._held.items():
            for file, data in pickles_naming(project, project.modules.name_of(path)):
                for symbol in (each for each in symbols if each.name.encode() in data):
                    self._reach.doubt(symbol, Grade.POSSIBLE, f"{file} may hold a pickle of it")

    def _note_prefixes(self, path: str, data: bytes) -> None:
        """Doubt the names that may be put together, as in `getattr(import_module(...), "_run_" + kind)`."""
        for found in re.finditer(rb"""["'](\w*[^\W_]\w*?)(?:["']\s*\+|[{%])""", data):
            for name in (name for name in self._named if name.startswith(found[1].decode())):
                line = data.count(b"\n", 0, found.start()) + 1
                self._doubt(name, Grade.POSSIBLE, f"{path}:{line} may put its name together")

    def _doubt(self, name: str, grade: Grade, reason: str, own: Symbol | None = None) -> None:
        for symbol in self._named.get(name, ()):
            # `json` in a string is about that module, and not about one file's import of it.
            module = self._modules.get(symbol.path)
            if symbol != own and not (module and self._is_from_outside(module, name)):
                self._reach.doubt(symbol, grade, reason)

    def _is_from_outside(self, module: ScannedModule, name: str) -> bool:
        imports = module.imports.get(name, ())
        return bool(imports) and not any(self._modules.resolver.loaded_by(one, module.path) for one in imports)

    def _in_text(self, path: str, data: bytes, words: set[bytes]) -> None:
        is_document = path.endswith(_DOCUMENTS) and not path.endswith("entry_points.txt")
        for number, line in enumerate(data.split(b"\n"), 1):
            if not words.isdisjoint(_WORD.findall(line)):
                text = line.decode(errors="replace")
                is_prose = is_document and not re.match(r"\s*(>>>|\.\.\.) ", text)
                for dotted in _DOTTED.findall(text):
                    self._in_name(dotted, path, number, Grade.LIKELY if is_prose else Grade.POSSIBLE, None)

    def _in_statement(self, module: ScannedModule, statement: ast.stmt) -> None:
        path = module.path
        own = Symbol(path, getattr(statement, "name", ""))
        nodes = list(ast.walk(statement))
        # What these lead to is known: an instance's own attributes, or a reference that has been followed.
        known = {"self", "cls", *(bound_name(node) for node in nodes if isinstance(node, ast.alias))}
        annotations = (getattr(node, field, None) for node in nodes for field in ("annotation", "returns"))
        followed = {inner for annotation in filter(None, annotations) for inner in ast.walk(annotation)}
        docstrings = set()
        for node in (node for node in nodes if node not in followed):
            if isinstance(node, ast.Expr) and is_string_statement(node):
                docstrings.add(node.value)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                for dotted in _names_in(node.value, node in docstrings):
                    self._in_name(dotted, path, node.lineno, Grade.POSSIBLE, own)
            elif isinstance(node, ast.Call) and last_name(node) == "multiple":  # `mock.patch.multiple`
                for keyword in node.keywords:
                    self._doubt(keyword.arg or "", Grade.POSSIBLE, f"{path}:{keyword.lineno} may patch it", own)
            elif isinstance(node, ast.Attribute) and node.attr in self._named:
                first = (dotted_parts(node) or [""])[0]
                if first not in known and first not in module.imports:
                    self._doubt(node.attr, Grade.LIKELY, f"{path}:{node.lineno} reads an attribute of this name", own)

    def _in_name(self, dotted: str, path: str, line: int, grade: Grade, own: Symbol | None) -> None:
        _, *rest = parts = re.split("[.:]", dotted)
        if not any(part.encode() in self._words for part in parts):
            return
        found = reached(self._modules.resolver.of_dotted(parts, path))
        is_exact = grade is Grade.POSSIBLE and rest[-1:] != ["py"]
        for symbol in found.symbols if is_exact else ():
            self._reach.keep(symbol)
        for held in found.modules if is_exact else ():
            for symbol in self._held.get(held, ()):
                is_private = symbol.name.startswith("_")
                if not is_private or (path.endswith(".py") and rest):
                    reason = f"{path}:{line} names its module, so it may be looked up there"
                    self._reach.doubt(symbol, Grade.LIKELY if is_private or not rest else Grade.POSSIBLE, reason)
        if not (is_exact and found.symbols):
            for part in parts:
                self._doubt(part, grade, f"{path}:{line} has its name", own)


def _statements_with(source: Source, words: set[bytes]) -> Iterator[ast.stmt]:
    """The top-level statements that hold any of the words."""
    for statement in source.tree.body:
        text = source.data[source.line_starts[first_line(statement) - 1] : source.span(statement)[1]]
        if words_in(text, words):
            yield statement


def _names_in(text: str, is_docstring: bool) -> list[str]:
    """The names in a string that may lead to code. Those in messages and in documentation are only about it."""
    if is_docstring:
        text = " ".join(re.findall(r"^\s*(?:>>>|\.\.\.) (.*)", text, re.M))
    elif re.search(r"\w \w+ \w", text) and not re.search(r"\bimport\b|[(=]", text):
        return [dotted for dotted in _DOTTED.findall(text) if not dotted.isidentifier()]
    return _DOTTED.findall(text)
