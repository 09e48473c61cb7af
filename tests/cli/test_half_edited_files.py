"""An edit in progress costs the function that it is in, which is listed, and no other."""

import json

import pytest

BODY = """\
	mutex_lock(&p->lock);
	if (p->strokes > 99) {
		return -1;
	}
	p->strokes++;
	mutex_unlock(&p->lock);
	return 0;
}
"""
STYLES = {
    "kernel": lambda name, body: f"int {name}(struct pump *p)\n{{\n{body}\n",
    "brace-on-the-line": lambda name, body: f"int {name}(struct pump *p) {{\n{body}\n",
    "commented": lambda name, body: f"/* About {name}. */\nstatic int\n{name}(struct pump *p) /* why */\n{{\n{body}\n",
    "packed": lambda name, body: f"int {name}(struct pump *p,\n\t\tint n) {{\n{body}",
}
EDITS = {
    "inner-brace-not-closed": ("\t}\n", ""),
    "inner-brace-not-opened": ("99) {", "99)"),
    "last-brace-missing": ("0;\n}\n", "0;\n"),
    "cut-short": (BODY[BODY.index("return -1") :], "ret\n"),
    "comment-not-closed": ("p->strokes++;", "/* p->strokes++;"),
    "string-not-closed": ("mutex_unlock", 'puts("so far); mutex_unlock'),
    "parenthesis-not-closed": ("unlock(&p->lock)", "unlock(&p->lock"),
    "conflict": ("\tp->strokes++;\n", "<<<<<<< HEAD\n\tp->strokes++;\n=======\n\tp->strokes--;\n>>>>>>> topic\n"),
    "conflict-of-braces": (
        "\tif (p",
        "<<<<<<< HEAD\n\tif (a) {\n||||||| base\n=======\n\tif (b) {\n>>>>>>> b\n\tif (p",
    ),
    "if-0-not-closed": ("\tp->strokes++;\n", "#if 0\n\tp->strokes++;\n"),
}
NAMES = ["first", "second", "third"]
STRUCT = "struct pump {\n\tstruct mutex lock;\n\tint strokes;\n};\n\n"


def check(project, text):
    """The functions with a finding, and those that are skipped."""
    project.write("a.c", text)
    run = project.run("a.c", "--format", "json", "--jobs", "1", "--no-cache")
    assert run.status in (0, 1), run.err
    report = json.loads(run.out)
    return [finding["function"] for finding in report["findings"]], [entry["function"] for entry in report["skipped"]]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("edit", EDITS)
def test_inside_a_function(project, style, edit):
    for edited in NAMES:
        bodies = {name: BODY.replace(*EDITS[edit]) if name == edited else BODY for name in NAMES}
        text = STRUCT + "".join(STYLES[style](name, body) for name, body in bodies.items())
        assert check(project, text) == ([name for name in NAMES if name != edited], [edited])


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "fragment",
    [
        "struct half {\n\tint a;\n",
        "static int table[] = {\n\t1, 2,\n",
        "int half(struct pump *p,\n",
        "static int half =\n",
        "}\n",
        "/* Not finished\n",
        "#if 0\n",
        "<<<<<<< HEAD\nint a;\n=======\nint b;\n>>>>>>> topic\n",
        "\tmutex_lock(&p->lock);\n\tif (p->strokes) {\n\t\treturn 1;\n\t}\n}\n",
    ],
    ids=lambda fragment: fragment.split("\n")[0].strip(),
)
def test_between_functions(project, style, fragment):
    first, second, third = (STYLES[style](name, BODY) for name in NAMES)
    found, skipped = check(project, f"{STRUCT}{first}{fragment}\n{second}{third}")
    assert {"first", "third"} <= set(found)
    assert "second" in found or skipped


def test_a_function_on_each_side_of_a_conflict(project):
    ours, theirs, last = (STYLES["kernel"](name, BODY) for name in NAMES)
    text = f"{STRUCT}<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> topic\n{last}"
    assert check(project, text) == (NAMES, [""])


def test_a_comment_that_a_later_one_closes(project):
    first, second, third = (STYLES["kernel"](name, BODY) for name in NAMES)
    first = first.replace("p->strokes++;", "/* p->strokes++;")
    third = third.replace("p->strokes++;", "/* Counted. */")
    assert check(project, STRUCT + first + second + third) == (["second", "third"], ["first"])


@pytest.mark.parametrize("header", ["int second(struct pump *p", "int second", "struct second", "int second(void);"])
def test_an_unfinished_header(project, header):
    first, third = (STYLES["kernel"](name, BODY) for name in ("first", "third"))
    found, skipped = check(project, f"{STRUCT}{first}{header}\n{{\n{BODY}\n{third}")
    assert (found, len(skipped)) == (["first", "third"], 1)
