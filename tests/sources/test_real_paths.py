import os

from lockcheck.sources.files import Sources


def test_they_are_those_of_the_system(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    for name, target in (("link", "a/b"), ("a/up", ".."), ("a/b/dangling", "/nowhere")):
        (tmp_path / name).symlink_to(target)
    monkeypatch.chdir(tmp_path)
    names = ["a", "a/b/", "link/x", "link/../b", "link/dangling/y", "a/up/link/.", "a//b", "missing/x"]
    paths = ["/", *names, *(f"{tmp_path}/{name}" for name in names)]
    assert list(map(Sources({}).real_path, paths)) == list(map(os.path.realpath, paths))
