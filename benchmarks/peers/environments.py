"""A virtual environment for each peer, made on first use. No peer is a dependency of tagindex."""

import subprocess
import sys
import venv
from pathlib import Path

NUMPY_1 = ["numpy<2", "scipy<1.14"]
# The arguments of each `pip install`. PECOS's own list would bring PyTorch, unused by XR-Linear.
INSTALLS = {
    "omikuji": [["omikuji==0.5.2", "numpy", "scipy"]],
    "pecos": [[*NUMPY_1, "scikit-learn"], ["--no-deps", "libpecos==1.2.8"]],
    "napkinxc": [["napkinxc==0.7.2"]],
    "fasttext": [["fasttext==0.9.3", *NUMPY_1]],
    "implicit": [["implicit==0.7.3"]],
}


def python_for(package: str, work: Path) -> Path:
    """The interpreter that can import the package."""
    if package == "tagindex":
        return Path(sys.executable)
    folder = work / "peers" / package
    python, receipt = folder / "bin" / "python", folder / "installed.txt"
    if not receipt.exists() or receipt.read_text() != repr(INSTALLS[package]):
        print(f"installing {package} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        for arguments in INSTALLS[package]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        receipt.write_text(repr(INSTALLS[package]))
    return python
