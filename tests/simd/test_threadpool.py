import subprocess
import sys

FAILING_HELPER = """
import numpy as np
from livedet.simd.threadpool import _count, _watch, first_task, next_task, share
from livedet.simd.jit import kernel

@kernel
def work(turn, arrivals, fail):
    task = first_task(turn)
    while task >= 0:
        _count(arrivals, 0)
        while _watch(arrivals, 0) < turn.tasks:  # so that each thread takes one task
            pass
        if fail and turn.helping:
            raise MemoryError("no room")
        task = next_task(turn)

share(work, 1, 1, np.zeros(1, np.int64), False)
try:
    share(work, 2, 2, np.zeros(1, np.int64), True)
except MemoryError as error:
    print(error)
share(work, 2, 2, np.zeros(1, np.int64), False)
print("the helper still works")
"""


def test_an_error_on_a_helper_is_raised_in_the_caller(tmp_path):
    (script := tmp_path / "script.py").write_text(FAILING_HELPER)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=90)
    assert done.stdout.splitlines() == ["no room", "the helper still works"], done.stderr
