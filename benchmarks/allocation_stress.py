"""The five stress scenarios of the paper's Table 10: each law's SRA, anchored within its scenario."""

from autoaxiom.domains import load_domain
from autoaxiom.evolve.scoring import simulation_report
from autoaxiom.language.settings import with_params

SCENARIOS = {
    "S1 standard": {},
    "S2 scarcity": {"R_max": 30},
    "S3 load": {"W_min": 20, "W_max": 50},
    "S4 imbalance": {"W_max": 50},
    "S5 scale": {"R_max": 2000},
}

if __name__ == "__main__":
    baselines = [None, *load_domain("allocation").baselines]
    print("scenario".ljust(14), *((name or "start").rjust(16) for name in baselines))
    for scenario, settings in SCENARIOS.items():
        domain = with_params(load_domain("allocation"), settings)
        scores = [simulation_report(domain, baseline=name, anchors=True)["sra"] for name in baselines]
        print(scenario.ljust(14), *(f"{s['mean']:.3f} ± {s['ci95']:.3f}".rjust(16) for s in scores))
