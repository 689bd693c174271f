"""A Dask graph, and which of its results are wanted."""

import os
from collections.abc import Callable
from typing import Any

from dask.task_spec import Task, TaskRef


class Graph:
    def __init__(self, *, width: int = 1) -> None:
        self.tasks: dict[Any, Task] = {}
        self.outputs: list[Any] = []
        """The keys whose results come back to the driver."""
        self.kept: list[Any] = []
        """The keys whose results stay on the workers, for later graphs."""
        self.width = width
        """How many workers it can keep busy."""

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: Any) -> Graph:
        graph = cls()
        graph.fetch(graph.add(function, *arguments))
        return graph

    def add(self, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """Each `TaskRef` or future among the arguments is an edge. Dask looks inside no other."""
        key = _new_key(function.__name__)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def fetch(self, *tasks: TaskRef) -> None:
        self.outputs += [task.key for task in tasks]

    def keep(self, *tasks: TaskRef) -> None:
        self.kept += [task.key for task in tasks]

    def again(self, outputs: list[Any]) -> Graph:
        """Under new keys, since the scheduler remembers that the old ones failed."""
        new: dict[Any, Any] = {key: _new_key(key[0]) for key in self.tasks}
        graph = Graph(width=self.width)
        graph.tasks = {new[key]: task.substitute(new, new[key]) for key, task in self.tasks.items()}
        graph.outputs, graph.kept = ([new[key] for key in keys] for keys in (outputs, self.kept))
        return graph


def _new_key(name: str) -> tuple[str, str]:
    # The dashboard shows the first element. The scheduler keeps totals for each, so it is no file.
    return name, os.urandom(8).hex()
