"""How the source's modules import each other. The layers are checked by `lint-imports`."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count too. Those that only a type checker follows do not."""
    graph = grimp.build_graph("worktray", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "worktray.client.robot.crew" in imports["worktray.client.robot"]  # one inside a function
    TopologicalSorter(imports).prepare()  # its error names a circle
