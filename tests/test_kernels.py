import os
import subprocess
import sys

import pytest

SOURCE = """
from tagindex.kernels import kernel
@kernel
def double(number):
    return 2 * number
print(double(21))
"""


@pytest.mark.parametrize(("mode", "is_cached"), [(0o700, True), (0o777, False)])
def test_kernels_run_with_a_read_only_install_and_no_home(tmp_path, mode, is_cached):
    (tmp_path / "program.py").write_text(SOURCE)
    (blocked := tmp_path / "__pycache__").touch()  # Permissions would not stop root.
    (cache := tmp_path / f"tagindex-kernels-{os.getuid()}").mkdir()
    cache.chmod(mode)
    variables = {"HOME": str(blocked), "TMPDIR": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, tmp_path / "program.py"], env=variables) == b"42\n"
    )
    assert any(cache.rglob("*.nbi")) == is_cached
