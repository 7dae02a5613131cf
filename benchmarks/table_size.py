"""CPU seconds to read and fit a CSV file of 1,000 and of 100,000 rows: python benchmarks/table_size.py"""

from __future__ import annotations

import io
import time

import numpy as np

from autoaxiom.regress.fit import fit_table
from autoaxiom.regress.tables import read_table


def table(rows: int, noise: float) -> bytes:
    random = np.random.default_rng(0)
    a, b, c, d = random.uniform(1, 3, (4, rows))
    y = 2.7 * a * np.exp(-0.43 * b) / (1 + c) + random.normal(0, noise, rows)
    np.savetxt(file := io.BytesIO(), np.column_stack([a, b, c, d, y]), delimiter=",", header="a,b,c,d,y")
    return file.getvalue()


def main() -> None:
    fit_table(read_table(table(50, 0), "warm.csv"))  # imports, and loads the kernels
    print(f"{'rows':>8}{'noise':>7}{'read s':>8}{'fit s':>8}  formula")
    for noise in (0, 0.01):
        for rows in (1000, 100_000):
            content, started = table(rows, noise), time.process_time()
            data, read = read_table(content, "table.csv"), time.process_time()
            formula, fitted = fit_table(data).formula, time.process_time()
            print(f"{rows:8}{noise:7}{read - started:8.2f}{fitted - read:8.2f}  {formula}")


if __name__ == "__main__":
    main()
