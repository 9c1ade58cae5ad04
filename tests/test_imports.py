import tomllib
from pathlib import Path

import grimp
import networkx


def test_no_module_is_in_an_import_circle():
    """Imports inside functions, and those only for type checking, count too."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    graph = grimp.build_graph(*project["tool"]["importlinter"]["root_packages"], cache_dir=None)
    imports = networkx.DiGraph(
        {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    )
    # `serving` imports `serve_app` by its name, and that imports the application.
    imports.add_edge("cypherfix.service.server.serving", "cypherfix.api.app")

    assert imports.has_edge("cypherfix.service.context", "actors.cluster")  # inside a function
    assert [part for part in networkx.strongly_connected_components(imports) if len(part) > 1] == []
