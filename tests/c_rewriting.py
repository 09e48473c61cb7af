"""Changes to C sources that change no meaning, or add only what is unrelated. It shares no code with lockcheck.

Each takes a project, as texts by path, and a random generator. It gives the new project and the names that it changed.
"""

import re
import string
from pathlib import PurePosixPath

import tree_sitter_c
from tree_sitter import Language, Parser

PARSER = Parser(Language(tree_sitter_c.language()))
WORD = re.compile(r"[A-Za-z_]\w*")
TOKEN = re.compile(
    r"""^[ \t]*#(?:\\\n|[^\n])*|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\s|.""", re.S | re.M
)
DEAD_CODE = (
    "if (0) return 0;",
    "while (0) { msleep(1); }",
    "if (0) { mutex_lock(&never_taken); pthread_mutex_lock(&never_taken); }",
    "\n#if 0\nreturn 0;\n#endif\n",
)
BUGS = (
    "mutex_lock(&x->outer); if (x->level) return -1; x->level++; mutex_unlock(&x->outer);",
    "if (x->level) mutex_lock(&x->outer); x->level++; mutex_unlock(&x->outer);",
    "mutex_lock(&x->outer); mutex_lock(&x->outer); x->level++; mutex_unlock(&x->outer);",
)
KERNEL_BUGS = (*BUGS, "spin_lock(&x->inner); msleep(1); spin_unlock(&x->inner);")
ADDED = "unrelated"


def top_level(text):
    return PARSER.parse(text.encode()).root_node.children


def nodes(node):
    yield node
    for child in node.children:
        yield from nodes(child)


def declared_name(node):
    while node is not None and node.type != "identifier":
        node = node.child_by_field_name("declarator") or next(iter(node.named_children), None)
    return node and node.text.decode()


def is_function(node):
    declarator = node.child_by_field_name("declarator")
    is_plain = node.type == "function_definition" and not node.has_error
    return is_plain and any(part.type == "function_declarator" for part in nodes(declarator))


def functions(text):
    return [node for node in top_level(text) if is_function(node)]


def name_of(function):
    return declared_name(function.child_by_field_name("declarator"))


def spliced(text, edits):
    data = text.encode()
    for start, end, new in sorted(edits, reverse=True):
        data = data[:start] + new.encode() + data[end:]
    return data.decode()


def new_name(random):
    return "".join(random.choices(string.ascii_lowercase, k=random.randint(7, 14)))


def renamed(project, random, platform):
    """Functions and variables. The platform's words stay, and so do those that its macros put together."""
    kept, endings = platform
    names = set()
    for text in project.values():
        if "##" in text:
            # A macro may put a name together from pieces.
            return project, {}
        for node in (node for top in top_level(text) if not top.has_error for node in nodes(top)):
            if is_function(node):
                names.add(name_of(node))
            elif node.type in ("declaration", "parameter_declaration"):
                variables = node.children_by_field_name("declarator")
                names |= {declared_name(v) for v in variables if all(n.type != "function_declarator" for n in nodes(v))}
    # A word that also names a member or a type keeps all its meanings, and members are part of what is reported.
    others = {
        node.text.decode()
        for text in project.values()
        for top in top_level(text)
        for node in nodes(top)
        if node.type in ("field_identifier", "type_identifier")
    }
    others |= {name.removesuffix(ending) for name in names - {None} for ending in endings if name.endswith(ending)}
    new = {name: new_name(random) for name in sorted(names - others - kept - {None}) if not name.endswith(endings)}

    def rename(line):
        return line if "#include" in line else WORD.sub(lambda word: new.get(word[0], word[0]), line)

    return {path: "".join(map(rename, text.splitlines(True))) for path, text in project.items()}, new


def moved(project, random):
    """Gives the C files other names, and so another order. Those that are included keep theirs."""
    included = {name for text in project.values() for name in re.findall(r'#include "(?:.*/)?(.*)"', text)}
    found = {}
    for path, text in project.items():
        is_free = path.endswith(".c") and PurePosixPath(path).name not in included
        found[str(PurePosixPath(path).with_stem(new_name(random))) if is_free else path] = text
    return found, {}


def laid_out(project, random):
    """Other indentation and line breaks, and comments that look like code."""
    gaps = (" ", " ", " ", "  ", "\t", "\n", "\n\t\t", " /* mutex_unlock(&m); } */ ", " // return; {\n")

    def lay_out(token):
        if token.lstrip(" \t").startswith(("#", "//")):
            return f"\n{token}\n"
        if token in ("(", ")", ",", ";", "{", "}"):
            return random.choice(("", "", "", *gaps)) + token + random.choice(("", "", "", *gaps))
        return random.choice(gaps) if token.isspace() else token

    return {path: "".join(map(lay_out, TOKEN.findall(text))) for path, text in project.items()}, {}


def prototype(function):
    """With its annotations left to the definition."""
    declarator = next(part for part in nodes(function) if part.type == "function_declarator")
    return function.text[: declarator.child_by_field_name("parameters").end_byte - function.start_byte].decode() + ";"


def movable(text):
    """The functions that no directive follows, as one may change what their words mean."""
    last = max((node.end_byte for node in top_level(text) if node.type.startswith("preproc")), default=0)
    is_readable = not any(node.has_error for node in top_level(text))
    return [function for function in functions(text) if function.start_byte >= last and is_readable]


def reordered(project, random):
    """Each function leaves a prototype behind, and all follow at the end in another order."""
    found = {}
    for path, text in project.items():
        chosen = movable(text) if path.endswith(".c") else []
        bodies = [function.text.decode() for function in random.sample(chosen, len(chosen))]
        found[path] = "\n".join(
            [spliced(text, [(f.start_byte, f.end_byte, prototype(f)) for f in chosen]), *bodies, ""]
        )
    return found, {}


def defines_something(node):
    """Two files that include it would each have one of their own."""
    if node.type == "declaration":
        return not node.text.startswith(b"extern") and bool(re.search(rb"\Astatic|=|\A[^(]*\Z", node.text))
    return node.type in ("expression_statement", "function_definition", "ERROR") or node.type.startswith("preproc_if")


def split(project, random):
    """A lone file becomes a header with its declarations, and two files with its functions."""
    if len(project) > 1:
        return project, {}
    ((path, text),) = project.items()
    chosen = movable(text)
    starts = {function.start_byte for function in chosen}
    others = [node for node in top_level(text) if node.start_byte not in starts]
    if len(chosen) < 2 or any(map(defines_something, others)):
        return project, {}

    def public(source):
        return re.sub(r"\Astatic\s+(inline\s+)?", "", source)

    stem, halves = path.removesuffix(".c"), ([], [])
    for function in chosen:
        random.choice(halves).append(public(function.text.decode()))
    found = {f"{stem}.h": spliced(text, [(f.start_byte, f.end_byte, public(prototype(f))) for f in chosen])}
    for number, half in enumerate(halves):
        found[f"{stem}{number}.c"] = "\n".join([f'#include "{PurePosixPath(stem).name}.h"', *half, ""])
    return found, {}


def with_dead_code(project, random):
    found = {}
    for path, text in project.items():
        blocks = [node for f in functions(text) for node in nodes(f) if node.type == "compound_statement"]
        statements = [
            node
            for block in blocks
            for node in block.children
            if node.type in ("expression_statement", "if_statement", "return_statement")
            # What follows an iterator macro is its body.
            and node.prev_sibling.text[-1:] in b";{}"
        ]
        chosen = random.sample(statements, len(statements) // 3)
        found[path] = spliced(text, [(s.start_byte, s.start_byte, random.choice(DEAD_CODE) + " ") for s in chosen])
    return found, {}


def with_bugs(project, random):
    """Faulty functions with locks of their own, between the others."""
    found = {}
    for number, (path, text) in enumerate(project.items()):
        edits, bugs = [], BUGS if "<pthread.h>" in text else KERNEL_BUGS
        for at, function in enumerate(functions(text) if path.endswith(".c") else []):
            name = f"{ADDED}{number}_{at}"
            bug = f"struct {name} {{ struct mutex outer; spinlock_t inner; int level; }};\n"
            bug += f"int {name}(struct {name} *x) {{ {random.choice(bugs)} return 0; }}\n"
            edits.append((function.end_byte, function.end_byte, f"\n{bug}"))
        found[path] = spliced(text, edits)
    return found, {}
