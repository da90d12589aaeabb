"""The packages that pyrbridge itself uses are added when they are first needed."""

from collections.abc import Iterable

from pyrbridge.r.runtime.add import add
from pyrbridge.r.runtime.inventory import find_package, libraries, own_folders
from pyrbridge.r.runtime.locate import Runtime
from pyrbridge.r.runtime.requirement import engine_requirements


def provide(runtime: Runtime, names: Iterable[str]) -> bool:
    """Add those of `names` that are pyrbridge's own and absent. Say whether there were any.

    Nothing else is ever installed unasked, and nothing at all in the user's own R.
    """
    needs = [engine_requirements()[name] for name in names if name in engine_requirements()]
    if not needs or runtime.prefix is None:
        return False
    runtime.install()
    r = own_folders(runtime)
    searched = libraries(runtime, r)
    absent = [need for need in needs if find_package(searched, need.name) is None]
    if absent:
        add(runtime, r, absent, named=False)
    return bool(absent)
