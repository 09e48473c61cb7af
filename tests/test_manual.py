"""What the README and the docs say that a program can check."""

import re
from pathlib import Path

import pytest

from lockcheck.cli import main
from lockcheck.config.registry import load_rules

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "bench/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_table_of_rules_is_complete():
    rows = re.findall(r"^\| `([\w-]+)` \| (\w+) \|", prose(ROOT / "docs/rules.md"), re.M)
    assert sorted(rows) == [(name, rule.severity) for name, rule in load_rules().items()]


def test_the_readme_shows_real_output(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    main(["testdata/example", "--no-cache", "--jobs", "1", "--color", "never"])
    excerpt = re.search(r"```\n(error\[.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    assert excerpt in capsys.readouterr().out
