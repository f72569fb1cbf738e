import subprocess
import sys

FAILING_WORKER = """
import numpy as np
from livedet.simd.threadpool import Tasks, _increment, _poll, first_task, next_task, run_tasks
from livedet.simd.jit import kernel

@kernel
def work(job, arrivals, fail):
    task = first_task(job)
    while task >= 0:
        _increment(arrivals, 0)
        while _poll(arrivals, 0) < job.tasks.free:  # so that each thread takes one task
            pass
        if fail and job.on_worker:
            raise MemoryError("no room")
        task = next_task(job)

run_tasks(work, Tasks(1), 1, np.zeros(1, np.int64), False)
try:
    run_tasks(work, Tasks(2), 2, np.zeros(1, np.int64), True)
except MemoryError as error:
    print(error)
run_tasks(work, Tasks(2), 2, np.zeros(1, np.int64), False)
print("the worker still works")
"""


def test_an_error_on_a_worker_is_raised_in_the_caller(tmp_path):
    (script := tmp_path / "script.py").write_text(FAILING_WORKER)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=90)
    assert done.stdout.splitlines() == ["no room", "the worker still works"], done.stderr
