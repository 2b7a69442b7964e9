import os
import subprocess
import sys

PROGRAM = """
import sys, numpy as np
from partwise.kernels.cells import inner
print(inner(np.arange(4.0), np.ones(4)), len(inner.stats.cache_hits), "numba.np.linalg" in sys.modules)
"""


def test_a_second_process_takes_a_kernel_from_disk_without_loading_the_compiler(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True) for _ in range(2)
    )
    assert first.split() == ["6.0", "0", "True"]
    assert second.split() == ["6.0", "1", "False"]
