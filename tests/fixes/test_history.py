"""An unlock goes back where the last commit had it."""

import subprocess

import pytest

from lockcheck.config.request import Request
from lockcheck.run.mending import mend
from lockcheck.run.pipeline import analyse

UNLOCK = "\tspin_unlock(&p->lock);\n"
COMMITTED = f"""\
struct pump {{ spinlock_t lock; int strokes; }};
void stroke(struct pump *p, int n)
{{
	spin_lock(&p->lock);
	if (n) {{
		warn(p);
	{UNLOCK}		complain(p);
		return;
	}}
	prime(p);
{UNLOCK}	announce(p);
	rest(p);
}}
"""
LOST = COMMITTED.replace(f"\n{UNLOCK}", "\n")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("history").resolve() / "src" / "pump.c"
    file.parent.mkdir()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "init"], cwd=file.parent, check=True, capture_output=True)
    for text in (COMMITTED, LOST):
        file.write_bytes(text.replace("\n", "\r\n").encode())
        for words in (["add", "."], ["commit", "--no-verify", "-m", "change"]):
            subprocess.run([*git, *words], cwd=file.parent, check=True, capture_output=True)
    return str(file)


def mended(file, text, since="HEAD~"):
    request = Request((file,), overlay={file: text.encode()})
    files = mend(request, analyse(request).findings, request.paths, since).files
    return files[0].new.decode() if files else None


def test_each_unlock_goes_back_to_its_place(file):
    assert mended(file, LOST.replace(f"\t{UNLOCK}", "")) == COMMITTED


@pytest.mark.parametrize("since", [None, "no-such-commit"])
def test_without_a_commit_that_has_it_the_place_is_in_doubt(file, since):
    assert mended(file, LOST, since) is None


@pytest.mark.parametrize("edit", [("prime(p)", "prime(p, n)"), ("\tspin_lock", "\tcheck(p);\n\tspin_lock")])
def test_other_edits_do_not_hide_the_place(file, edit):
    assert mended(file, LOST.replace(*edit)) == COMMITTED.replace(*edit)


def test_new_work_after_the_old_place_may_be_meant_to_have_the_lock(file):
    assert mended(file, LOST.replace("rest(p);", "rest(p);\n\tadjust(p);")) is None
