"""Rules for the source that no linter checks. `make lint` runs this file."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def refuse_circles(package):
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    TopologicalSorter(imports).prepare()


def test_no_files_import_each_other_in_a_circle():
    refuse_circles("aggplan")


@pytest.mark.parametrize(
    "back",
    ["from . import a", "def f():\n from .a import x", "if TYPE_CHECKING:\n from .a import x"],
)
def test_a_circle_is_found(tmp_path, monkeypatch, back):
    (package := tmp_path / "circle").mkdir()
    for name, text in {"__init__": "", "a": "from .b import x", "b": back}.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CycleError, match=r"circle\.a"):
        refuse_circles("circle")
