"""`pyrbridge r install` and `pyrbridge r status`."""

import argparse
from typing import Any


def add_commands(subparsers: Any) -> None:
    """Add `r` and its commands to the main parser's `subparsers`."""
    parser = subparsers.add_parser("r", help="install R, or see which R is used")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    install = commands.add_parser("install", help="fetch R now, or add an R package such as mfp")
    install.add_argument("package", nargs="?", help="a package to add, such as mfp")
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
    from pyrbridge.r.packages.calls import installed_versions
    from pyrbridge.r.packages.installation import install_package
    from pyrbridge.r.runtime.locate import current_runtime

    current_runtime().install()
    packages = [arguments.package]
    if arguments.package is None and arguments.source is None:
        # pyrbridge's own R comes with these. The user's may lack some.
        found = installed_versions()
        packages = [name for name in r_deps.needed_packages() if found[name] is None]
    for package in packages:
        print("Installed {} {}.".format(*install_package(package, arguments.source)))
    return 0 if arguments.package or arguments.source else _status(arguments)


def _status(arguments: argparse.Namespace) -> int:
    from pyrbridge.r.packages.calls import installed_versions
    from pyrbridge.r.packages.installation import r_folders
    from pyrbridge.r.runtime.locate import current_runtime, home

    runtime = current_runtime()
    rows = {"Runtime": "pyrbridge's own R" if runtime.prefix else "your own R", "Cache": home()}
    if runtime.installed:
        r = r_folders()
        rows |= {"R home": r.home, "Python": runtime.python, "Library": r.library}
        for name, version in installed_versions().items():
            rows[name] = version or f"not installed (pyrbridge r install {name})"
    else:
        rows["R"] = "not installed; it is fetched on first need, or by `pyrbridge r install`"
    for label, value in rows.items():
        print(f"{label:<8} {value}")
    return 0
