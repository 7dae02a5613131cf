"""Results kept in a file, so that a long benchmark can be stopped and started again."""

import json


def kept(file, key, compute):
    lines = file.read_text().splitlines() if file and file.exists() else []
    known = dict(map(json.loads, lines))
    if key not in known:
        known[key] = compute()
        if file:
            with file.open("a") as stream:
                print(json.dumps([key, known[key]]), file=stream)
    return known[key]
