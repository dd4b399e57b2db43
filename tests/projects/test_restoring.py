import shutil

from squad_core import projects
from tests.repositories import contents, write


def test_every_kind_of_change_is_undone_and_nothing_is_written_through_a_link(source, copy_of, tmp_path):
    copy, outside = copy_of(source), write(tmp_path / "outside", {"b.py": "mine"})
    shutil.rmtree(copy.folder / "src")
    (copy.folder / "src").symlink_to(outside)
    (copy.folder / "a.txt").unlink()
    write(
        copy.folder, {"a.txt/inner": "x", ".gitignore": "*.log\nhidden\n", "hidden": "x", "build.log": "kept"}
    )
    assert projects.put_back(copy.run, copy.project.base)
    assert contents(copy.folder) == contents(source) | {"build.log": b"kept"}
    assert contents(outside) == {"b.py": b"mine"}
    assert not projects.put_back(copy.run, copy.project.base)
