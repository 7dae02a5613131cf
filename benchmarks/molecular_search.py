"""What 100 seeds of `molecular` cost with empty caches, and on average within a default search."""

import resource
import time

import autoaxiom
from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.domains.molecular import chemistry, plant
from autoaxiom.simulate.seeds import seed_set


def main():
    domain = load_domain("molecular")
    simulator = simulator_for(domain)
    simulator.run(domain.law, [0])  # loads the kernels and the SA score's table
    for name, law in {"start": domain.law, **domain.baselines}.items():
        chemistry.clear_caches()
        started = time.process_time()
        simulator.run(law, seed_set("search", 100))
        print(f"empty caches, {name}: {time.process_time() - started:.2f} s")

    simulate, runs = plant.simulate, []

    def timed(loop):
        started = time.process_time()
        metrics = simulate(loop)
        runs.append((time.process_time() - started, len(loop.seeds)))
        return metrics

    plant.simulate = timed
    chemistry.clear_caches()
    result = autoaxiom.Study(autoaxiom.load("molecular")).run().best
    seconds, seeds = map(sum, zip(*runs, strict=True))
    print(f"within a search: {100 * seconds / seeds:.2f} s for each 100 of its {seeds} seeds")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print(f"{result.law}\nscores {result.objective.mean:.3f} on the test seeds, from {result.start.mean:.3f}")


if __name__ == "__main__":
    main()
