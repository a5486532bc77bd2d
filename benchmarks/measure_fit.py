"""Print the seconds and the peak resident bytes of one fit, on Linux.

python -m benchmarks.measure_fit ROW_COUNT
"""

import re
import sys
from functools import partial
from pathlib import Path

from sklearn_modularity import ModularityClustering

from .inputs import make_noisy_digits
from .timing import time_call

COLUMNS = slice(7, 57)


def read_peak_memory():
    """Return this process's peak resident bytes. `ru_maxrss` would include the parent's peak."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])


def main():
    row_count = int(sys.argv[1])
    X = make_noisy_digits(row_count)[0][:, COLUMNS].copy()
    seconds, _ = time_call(partial(ModularityClustering().fit, X))
    print(seconds, read_peak_memory())


if __name__ == "__main__":
    main()
