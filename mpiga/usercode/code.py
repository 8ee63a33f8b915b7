"""A user's function, as something to send to another process, and to load and call there."""

import contextlib
import importlib
import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mpiga.errors import BadInput, MpigaError, RunFailed, suggestion, user_traceback
from mpiga.signals import SIGNALS
from mpiga.usercode.sources import Modules, Reach
from mpiga.usercode.tracing import TRACER
from mpiga.usercode.workspaces import WORKSPACES


@dataclass
class Code:
    """A function that the settings name. It carries its sources, so no later edit reaches it."""

    name: str  # as the run file gives it
    where: str  # the setting that names it
    folder: Path  # the run file's, which relative paths in the function start from
    reach: Reach
    module: str = ""
    attribute: str = ""
    root: Path | None = None  # the folder that its modules are imported from
    sources: Modules = field(default_factory=dict)
    given: Callable[..., Any] | None = None  # a callable that came in a dict of settings

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"given": None}  # every rank has its own

    def bind(self, function: Callable[..., Any]) -> None:
        """Use this rank's copy of a callable, which could not come with the rest."""
        self.given = function

    @contextlib.contextmanager
    def running(self, folder: Path | None = None) -> Iterator[None]:
        """Give it its modules and its working folder, and trace the files that it uses."""
        WORKSPACES.switch(self.root)
        with contextlib.chdir(folder or self.folder), TRACER:
            yield

    def load(self) -> Callable[..., Any]:
        """Get the function, ready to be called."""
        function = self.given or self._imported()
        if self.reach >= Reach.PROGRAMS:
            import multiprocessing

            # Python's default would hide the function's globals from the processes that it starts.
            if multiprocessing.get_start_method(allow_none=True) is None:
                multiprocessing.set_start_method("fork")
        return function

    def _imported(self) -> Callable[..., Any]:
        assert self.root
        WORKSPACES.add(self.root, self.sources)
        TRACER.begin_call()
        try:
            with self.running():
                module = importlib.import_module(self.module)
        except MpigaError:
            raise
        except (Exception, SystemExit) as error:
            raise RunFailed(f"{self.name} cannot be imported:\n{user_traceback(error)}") from None
        function: Any = module
        for part in self.attribute.split("."):
            function = getattr(function, part, None)
        if not callable(function):
            known = [name for name, value in vars(module).items() if callable(value)]
            hint = suggestion(self.attribute, known) if known else ""
            raise BadInput(f"{self.where} is {self.name}, but there is no such function. {hint}")
        return function

    def guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap it for rank 0 to call, so that a fault ends the run with the user's traceback."""

        def call(*arguments: Any, **options: Any) -> Any:
            try:
                with SIGNALS.at_once(), self.running():
                    return function(*arguments, **options)
            except MpigaError:
                raise
            except Exception as error:
                raise RunFailed(f"{self.name} raised an error:\n{user_traceback(error)}") from None

        return call


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Those of the user's function, whose annotations may name what only a type checker has."""
    return dict(inspect.signature(function, annotation_format=Format.STRING).parameters)


@contextlib.contextmanager
def loaded_afresh() -> Iterator[None]:
    """Keep a job from meeting an earlier job's modules, and from leaving any behind."""
    WORKSPACES.reset()
    TRACER.reset()
    try:
        yield
    finally:
        WORKSPACES.reset()
