"""What numerical libraries read from the environment as they load. It imports none of them."""

import os


def limit_threads(count: int) -> None:
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
