"""A change to an object counts, under whatever name it is made."""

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
    "a local's local": "def f():\n    table = D\n    own = table['a']\n    own[:] = [1]\nDONE = f()",
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_reader_stays_behind_a_change_under_another_name(trial, case):
    trial.given(f"L = []\nD = {{'a': L}}\n{CHANGES[case]}\nN = len(L)\n", "big.N, big.L")
    trial.move("N")


@pytest.mark.parametrize("change", ["A = list(L)", "A = None\nA = L[:]"])
def test_a_copy_is_not_its_original(trial, change):
    trial.given(f"L = []\n{change}\nA.sort()\nN = len(L)\n", "big.N, big.L")
    assert "sort" not in trial.move("N")
