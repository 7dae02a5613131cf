"""CMA-ES, without the 40 MB of `scipy.stats` that `cmaes` would load into each worker.

It wants that module only for optimisers that we do not use, and does without when the import fails.
"""

import sys

_hidden = "scipy.stats" not in sys.modules
if _hidden:
    sys.modules["scipy.stats"] = None  # type: ignore[assignment]
try:
    from cmaes import CMA
finally:
    if _hidden:
        del sys.modules["scipy.stats"]

__all__ = ["CMA"]
