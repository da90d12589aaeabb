"""`pyrbridge r install` and `pyrbridge r status`."""

import argparse
from typing import Any


def add_commands(subparsers: Any) -> None:
    """Add `r` and its commands to the main parser's `subparsers`."""
    parser = subparsers.add_parser("r", help="install R, or see which R is used")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    install = commands.add_parser(
        "install", help="add R packages, or fetch all that pyrbridge uses"
    )
    install.add_argument("packages", nargs="*", metavar="NAME[==VERSION]", help="packages to add")
    install.add_argument(
        "--source",
        metavar="PATH",
        help="the package's folder or .tar.gz file, or a repository folder, instead of CRAN",
    )
    install.set_defaults(handler=_install)

    status = commands.add_parser("status", help="show which R is used; never fetches it")
    status.set_defaults(handler=_status)


def _install(arguments: argparse.Namespace) -> int:
    from pyrbridge import r_deps
    from pyrbridge.r.packages.installation import install
    from pyrbridge.r.runtime.first_need import provide
    from pyrbridge.r.runtime.locate import current_runtime

    if not arguments.packages and arguments.source is None:
        provide(current_runtime(), r_deps.needed_packages())
        return _status(arguments)
    for name, version in install(*arguments.packages, source=arguments.source).items():
        print(f"Installed {name} {version}.")
    return 0


def _status(arguments: argparse.Namespace) -> int:
    from pyrbridge.r.packages.calls import installed_versions
    from pyrbridge.r.packages.installation import r_folders
    from pyrbridge.r.runtime.locate import current_runtime, home

    runtime = current_runtime()
    rows = {"Runtime": "pyrbridge's own R" if runtime.prefix else "your own R", "Cache": home()}
    if runtime.installed:
        rows |= {"R home": r_folders(runtime).home, "Python": runtime.python}
        for name, version in installed_versions().items():
            rows[name] = version or f"not installed (pyrbridge r install {name})"
    else:
        rows["R"] = "not installed; it is fetched on first need, or by `pyrbridge r install`"
    for label, value in rows.items():
        print(f"{label:<8} {value}")
    return 0
