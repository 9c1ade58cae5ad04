from cypherfix.demo import create_bookshop
from cypherfix.service.context import Context
from cypherfix.service.setup import projects
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project


def test_deleted_project_takes_its_own_demo_with_it():
    gone, kept = (Context(Home.from_environment(), Project(key, "u")) for key in ("demo", "kept"))
    for context in (gone, kept):
        create_bookshop(projects.demo_folder(context))

    projects.delete(gone)

    assert not projects.demo_folder(gone).exists()
    assert (projects.demo_folder(kept) / "README.md").exists()
