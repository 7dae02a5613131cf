"""A controller's part in a sealed plan, without a cluster."""

import pickle

opened = pickle.loads


def in_turn(task, jobs):
    """Last job first, since workers keep no order."""
    return [task(job) for job in reversed(jobs)][::-1]
