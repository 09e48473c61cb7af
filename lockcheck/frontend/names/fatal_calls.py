"""Tells from its declaration that a function does not return, and from its body that it only seems not to."""

import re
from functools import lru_cache

from lockcheck.frontend.names.scope import Scope
from lockcheck.frontend.text.brackets import closing_paren
from lockcheck.frontend.text.declarations import BASIC_TYPES
from lockcheck.frontend.text.index import Body
from lockcheck.ir.graph import Call, Graph
from lockcheck.ir.terms import PARAM

_WORD = re.compile(r"(?:struct|union|enum)\s++\w++|(\w++)")
_STANDARD = ("_Noreturn", "noreturn", "__noreturn__")
_SPELT_SO = re.compile(r"(?:\A|_)no_?return_*\Z", re.I)
_DEEPEST = 4


def is_declared_fatal(scope: Scope, name: str) -> bool:
    return _says_so(scope, _around(name, scope.prototype(name)), _DEEPEST)


def is_defined_fatal(scope: Scope, body: Body) -> bool:
    name, head, _, _ = body
    return _says_so(scope, _around(name, head), _DEEPEST)


def is_a_stub(scope: Scope, body: Body, graph: Graph) -> bool:
    """It only traps, and stands for a real function in another configuration: it ignores what it is given or owes."""
    if len(graph.blocks) > 1 or sum(type(step) is Call for step in graph.blocks[0].code) > 1:
        return False
    # The graph has lost the messages, which are all that a fatal function makes of its parameters.
    parameters = {name for term, name in graph.names.items() if term[0] == PARAM and name}
    ignored = parameters.difference(_WORD.findall(body[3]))
    return graph.returns_value or bool(ignored) or (scope.path.endswith(".h") and not parameters)


@lru_cache(maxsize=2000)
def _around(name: str, prototype: str) -> str:
    """All but the name and the parameters."""
    if "(" not in prototype:
        # A typedef gives its type.
        return prototype.partition(f" {name} ")[2]
    before, found, rest = "(".join(map(str.rstrip, prototype.split("("))).partition(f"{name}(")
    after = rest[closing_paren(f"({rest}", 0) :] if rest.count(")") > 1 or not rest.endswith(")") else ""
    return f"{before} {after}" if found else ""


@lru_cache(maxsize=2000)
def _specifiers(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word and word not in BASIC_TYPES]


def _says_so(scope: Scope, text: str, depth: int) -> bool:
    for word in _specifiers(text):
        if word in _STANDARD or word in scope.language.knowledge.names.never_returns:
            return True
        home = scope.home(word) if depth and word not in scope.language.attributes else None
        if home is not None and word in home.index.macros:
            if _says_so(home, home.index.macros[word], depth - 1):
                return True
        elif home is None and _SPELT_SO.search(word):
            # Its header was not found, so its name is all there is to go by.
            return True
    return False
