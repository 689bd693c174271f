"""Imports run one way."""

import ast
from pathlib import Path

import pytest

import airsift

LAYERS = (
    *("storage", "audio", "features", "models", "analysis", "inputs", "tables", "engine"),
    *("training", "commands", "results", "cli"),
)


def imported_by(layer):
    for path in (Path(airsift.__file__).parent / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield path.name, node.module
            elif isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_above_it(layer):
    barred = [f"airsift.{below}" for below in LAYERS[LAYERS.index(layer) + 1 :]]
    barred += [] if layer in ("engine", "training", "commands") else ["dask", "distributed"]
    imports = list(imported_by(layer))
    assert imports
    assert [(file, module) for file, module in imports if module.startswith(tuple(barred))] == []
