"""SHIM: callers are moving to `start_call`, `Call` and `Executor`."""

from typing import Any

from pyrbridge.running.execution import Executor
from pyrbridge.running.start import start_call


class Run(Executor):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        call, executor = start_call(*arguments, **options)
        vars(self).update(vars(executor))
        self.verb, self.engine, self.options = call.verb, call.engine, call.options
        self.seed, self.provenance = call.seed, call.provenance
