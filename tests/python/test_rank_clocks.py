"""Simulated hosts whose true times are known: a merge places them within the error that it states."""

import numpy as np
import pytest

import captures
import cutictoc

SECOND = 10**9


def job(seed, *, hosts=("a", "a", "b", "c", "c"), steps=20, drift=50e-6, device=-1):
    """The ranks' captures, and the true start of each of their samples.

    In each step a rank works, waits in `sync` for all the others, and passes the mark `go`. Each host has its own
    boot, its own rate, and a system clock that is 3 s ahead of the last one's.
    """
    random = np.random.default_rng(seed)
    work = random.uniform(1e5, 3e6, (steps, len(hosts)))
    lag = random.uniform(1e3, 2e4, work.shape)
    opens = np.cumsum(work.max(axis=1) + 3e4)[:, None]
    begins = opens - work.max(axis=1, keepdims=True)
    clocks = {
        host: (
            int(random.integers(SECOND, 10**6 * SECOND)),
            1 + bool(at) * random.uniform(-drift, drift),
            3 * SECOND * at,
        )
        for at, host in enumerate(dict.fromkeys(hosts))
    }
    ranks, truths = [], []
    for rank, host in enumerate(hosts):
        boot, rate, wrong = clocks[host]
        began = -int(random.integers(10**6, 10**8))
        enters, leaves = (begins + work)[:, rank], (opens + lag)[:, rank]
        start = np.concatenate([begins[:, 0], enters, leaves])
        end = np.concatenate([enters, leaves, leaves])
        info = dict(host=host, pid=rank, rank=rank, world_size=len(hosts), origin_steady_ns=boot + began)
        info["origin_unix_ns"] = 1_700_000_000 * SECOND + began + wrong
        regions = np.repeat(["work", "sync", "go"], steps)
        times = dict(duration_ns=(end - start) * rate, start_ns=start * rate - began)
        ranks.append(captures.build(regions, **times, device=device, kinds={"go": "mark"}, info=info))
        truths.append(start)
    return ranks, truths


def errors(merged, truths):
    """Each rank's worst distance from the truth, with rank 0 taken as right."""
    off = [merged.filter(rank=rank)._columns.start_ns - truth for rank, truth in enumerate(truths)]
    return [np.abs(each - off[0][0]).max() for each in off]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("option", "alignment"), [({"barrier": "sync"}, "barrier"), ({"mark": "go"}, "mark")])
def test_hosts_3_s_apart_are_aligned_within_the_stated_error(seed, option, alignment):
    ranks, truths = job(seed, device=seed % 2 - 1)
    merged = cutictoc.merge(ranks, **option)
    assert [each.alignment for each in merged.info.ranks] == ["steady_clock"] * 2 + [alignment] * 3
    for rank, error in zip(merged.info.ranks, errors(merged, truths), strict=True):
        assert error <= rank.error_ns + 1e-3 < 50_000


def test_one_pass_through_a_barrier_gives_a_bound_and_one_mark_none():
    ranks, truths = job(0, steps=1)
    merged = cutictoc.merge(ranks, barrier="sync")
    assert all(
        error <= rank.error_ns + 1e-3 for rank, error in zip(merged.info.ranks, errors(merged, truths), strict=True)
    )
    merged = cutictoc.merge(ranks, mark="go")
    assert (merged.info.ranks[2].alignment, merged.info.ranks[2].error_ns) == ("unaligned", None)
    assert max(errors(merged, truths)) < 50_000


def test_with_nothing_to_align_on_other_hosts_are_labelled_unaligned():
    ranks, truths = job(0, drift=0)
    merged = cutictoc.merge(ranks)
    assert [each.error_ns for each in merged.info.ranks] == [0, 0, None, None, None]
    assert errors(merged, truths) == pytest.approx([0, 0, 3e9, 6e9, 6e9], abs=1)
    assert any(note.text.startswith("Unaligned: ranks 2-4") for note in merged.info.notes)


def test_a_host_name_alone_does_not_make_one_clock():
    def process(rank, steady_s):
        info = dict(rank=rank, world_size=2, origin_steady_ns=steady_s * SECOND, origin_unix_ns=10**18)
        return captures.threads(info=info)

    assert cutictoc.merge([process(0, 500), process(1, 503)]).info.ranks[1].alignment == "unaligned"


def test_a_system_clock_that_was_never_set_costs_no_precision():
    ranks = [
        captures.threads(info=dict(rank=rank, world_size=2, host=str(rank), origin_unix_ns=unix_ns))
        for rank, unix_ns in enumerate([1_700_000_000 * SECOND, SECOND])
    ]
    assert np.array_equal(cutictoc.merge(ranks).filter(rank=1)._columns.start_ns, ranks[1]._columns.start_ns)


def test_what_cannot_be_a_barrier_is_refused():
    ranks, _ = job(0)
    fewer = [*ranks[:4], ranks[4].filter(iteration="1-")]
    for given, option, cause in (
        (ranks, dict(barrier="snyc"), "ranks 0-4 recorded no region or mark of that name"),
        (ranks, dict(barrier="go"), "does not enclose a barrier"),
        (fewer, dict(mark="go"), r"different numbers of passes \(ranks 0-3: 20; rank 4: 19\)"),
        (ranks, dict(barrier="sync", mark="go"), "not both"),
    ):
        with pytest.raises(cutictoc.UsageError, match=cause):
            cutictoc.merge(given, **option)
