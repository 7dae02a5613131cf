"""The soft robot's reward as the integrator's step is halved, for every baseline and any laws given.

python benchmarks/softrobot_convergence.py ['u = ...' ...]
"""

import sys

from autoaxiom.domains import load_domain
from autoaxiom.language.overrides import with_params
from autoaxiom.system import System

STEPS = (0.005, 0.0025, 0.00125)

if __name__ == "__main__":
    domain = load_domain("softrobot")
    choices = {"start": {}} | {name: {"baseline": name} for name in domain.baselines}
    choices |= {f"law {number}": {"law": law} for number, law in enumerate(sys.argv[1:], 1)}
    print("law".ljust(8), *(f"{step * 1e3:g} ms".rjust(14) for step in STEPS))
    for name, choice in choices.items():
        reports = [
            System(with_params(domain, {"physics_step": step})).simulate(**choice).model_dump()
            for step in STEPS
        ]
        print(name.ljust(8), *("{mean:.1f} ± {ci95:.1f}".format(**r["objective"]).rjust(14) for r in reports))
