"""Copied into the Python of pyrbridge's R for Windows, as sitecustomize.py.

Python does not look along PATH for what rpy2's extension needs: R.dll, and conda's libraries.
"""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    for name in ("lib/R/bin/x64", "lib/R/bin", "Library/bin"):
        if Path(sys.prefix, name).is_dir():
            os.add_dll_directory(str(Path(sys.prefix, name)))
