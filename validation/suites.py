"""Running the suites."""

from collections.abc import Iterable
from importlib import import_module

from pyrbridge.errors import RUnavailableError
from pyrbridge.options import check_choice
from pyrbridge.running.start import start_call
from pyrbridge.studies.claims import Claim, ValidationResult

from .claims import not_run

SUITES = ("bodyfat", "spambase", "cars", "friedman", "hockey")

_R_PACKAGES = ("BMS", "BART", "dbarts", "rpart")


def validate(
    names: str | Iterable[str] = (),
    *,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ValidationResult:
    """Check the published claims of the named suites, or of all. The rules hold for any seed."""
    from pyrbridge.r.transport.bridge import r_versions

    asked = [names] if isinstance(names, str) else list(names) or SUITES
    chosen = list(dict.fromkeys(check_choice("suite", name, SUITES) for name in asked))
    options = {"suites": chosen}
    call, _ = start_call("validate", None, options, engine="native and r", seed=seed, n_jobs=n_jobs)
    claims: dict[str, tuple[Claim, ...]]
    try:
        versions = r_versions(*_R_PACKAGES)
    except RUnavailableError as error:
        versions = {}
        claims = {name: (not_run(name, "Every claim", str(error)),) for name in chosen}
    else:
        claims = {name: _run_suite(name, call.seed, n_jobs, progress) for name in chosen}
    return ValidationResult(claims=claims, provenance=call.provenance(versions))


def _run_suite(
    name: str, seed: int, n_jobs: int | None, progress: bool | None
) -> tuple[Claim, ...]:
    return tuple(import_module(f"pyrbridge.validation.{name}").run(seed, n_jobs, progress))
