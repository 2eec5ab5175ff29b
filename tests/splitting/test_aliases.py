"""A change to an object counts, under whatever name it is made."""

import re

import pytest

CHANGES = {
    "an augmented alias": "A = L\nA += [1]",
    "a conditional expression": "A = L if D else []\nA.append(1)",
    "a fallback": "A = D.get('b') or L\nA.append(1)",
    "unpacking": "A, B = L, 1\nA.append(1)",
    "an assignment expression": "(A := L).append(1)",
    "an item, under a condition": "if D:\n    A = D['a']\nelse:\n    A = []\nA.append(1)",
    "a class attribute": "class C:\n    items = L\nC.items.append(1)",
    "an attribute that is set": "class C: ...\nC.items = L\nC.items.append(1)",
    "an item that is set": "H = {}\nH['k'] = L\nH['k'].append(1)",
    "a loop over values": "for A in D.values():\n    A.append(1)",
    "a comprehension": "DONE = [each.append(1) for each in (L,)]",
    "a local": "def f():\n    own = L\n    own.append(1)\nDONE = f()",
    "an augmented local": "def f():\n    own = L\n    own += [1]\nDONE = f()",
    "a default": "def f(own=L):\n    own.append(1)\nDONE = f()",
    "a parameter's other name": "def f(given):\n    own = given\n    own.append(1)\nDONE = f(L)",
    "an argument's item": "def f(**given):\n    given['a'].append(1)\nDONE = f(**D)",
    "a lambda": "DONE = (lambda own: own.append(1))(L)",
    "a method that is handed on": "DONE = list(map(L.append, [1]))",
    "a pattern": "match D:\n    case {'a': A}:\n        A.append(1)",
    "a result": "def get():\n    return L\nA = get()\nA.append(1)",
    "a local result": "def get():\n    return L\ndef f():\n    own = get()\n    own.append(1)\nDONE = f()",
    "a generator": "def fill():\n    yield L.append(1)\nG = fill()\nDONE = list(G)",
    "an instance's attribute": "class C:\n    def __init__(self):\n        self.own = L\n"
    "    def fill(self):\n        self.own.append(1)\nDONE = C().fill()",
    "a helper's helper": "def inner(own):\n    own.append(1)\ndef f():\n    inner(L)\nDONE = f()",
    "a numbered loop": "ALL = [L]\ndef f():\n    for n, own in enumerate(ALL):\n        own.append(n)\nDONE = f()",
    "a shallow copy": "E = dict(D)\nE['a'].append(1)",
    "an operator": "class C:\n    def __or__(self, other):\n        L.append(other)\nDONE = C() | 1",
    "a descriptor": "class F:\n    def __set_name__(self, owner, name):\n        L.append(name)\nclass C:\n    a = F()",
    "a member": "import enum\nclass E(enum.Enum):\n    A = 1\n    def __init__(self, value):\n        L.append(value)",
    "a local's local": "def f():\n    table = D\n    own = table['a']\n    own[:] = [1]\nDONE = f()",
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_reader_stays_behind_a_change_under_another_name(trial, case):
    trial.given(f"L = []\nD = {{'a': L}}\n{CHANGES[case]}\nN = len(L)\n", "big.N, big.L")
    trial.move("N")


HOLDERS = {
    "a list": ("H = [L]", "L.append(1)", "len(H[0])"),
    "a class": ("class H:\n    own = L", "L.append(1)", "len(H.own)"),
    "an instance": ("class C:\n    def __init__(self):\n        self.own = L\nH = C()", "L.append(1)", "len(H.own)"),
    "an instance's class": ("class C:\n    own = []\nH = C()", "H.own.append(1)", "len(C.own)"),
    "a base": ("class C:\n    own = []\nclass H(C): ...", "H.own.append(1)", "len(C.own)"),
}


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("case", HOLDERS)
def test_a_reader_stays_behind_a_change_of_what_its_object_holds(trial, case, is_imported):
    holder, change, read = HOLDERS[case]
    definitions, rest = f"L = []\n{holder}\n", f"{change}\nN = {read}\n"
    imported = f"from mill import kit\n{re.sub(r'(?=[LHC][.[])', 'kit.', rest)}--- mill/kit.py\n{definitions}"
    trial.given(imported if is_imported else definitions + rest, "big.N")
    trial.move("N")


@pytest.mark.parametrize("change", ["A = list(L)", "A = None\nA = L[:]"])
def test_a_copy_is_not_its_original(trial, change):
    trial.given(f"L = []\n{change}\nA.sort()\nN = len(L)\n", "big.N, big.L")
    assert "sort" not in trial.move("N")


@pytest.mark.parametrize("change", ["L.append(1)", "L[:] = [1]"])
def test_an_importer_that_changes_an_object_lets_its_readers_run_first(trial, change):
    trial.given(
        f"L = []\n\nN = len(L)\n--- app.py\nfrom mill.big import L\n{change}\n",
        "import app\nimport mill.big\nmill.big.N",
    )
    trial.move("L")
