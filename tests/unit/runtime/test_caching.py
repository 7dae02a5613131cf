import gc
import weakref

from autoaxiom.caching import Cache
from autoaxiom.domains import parse_source
from autoaxiom.language.check import check_law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.size import DOMAIN_CACHE_BYTES, flat_size, footprint

MB = 2**20


def test_what_was_used_longest_ago_is_dropped_by_size_and_the_newest_never():
    cache, computed = Cache(2 * MB), []
    sizes = {"a": MB, "b": MB, "c": MB, "L": 9 * MB}
    for key in "abacabLLb":
        cache.get(key, lambda key=key: computed.append(key) or key, sizes.get)
    assert computed == list("abcbLb")


def test_domains_with_long_vectors_are_let_go():
    alive = weakref.WeakSet()
    for number in range(7):
        text = f"control u in 0..1; u = 0; state v[1000] = {number}; next v = v + u; simulate 2 steps of 1"
        domain = parse_source(text + "".join(f"; state a{i}[1000] = 0" for i in range(3)), "long")
        assert check_law(domain, domain.law) == []
        assert len(flatten(domain, domain.law).symbols) == 4001
        alive.add(domain)
    gc.collect()
    assert flat_size(domain) == 6002
    assert len(alive) == DOMAIN_CACHE_BYTES // footprint(domain) == 2
