import random

import pytest

from tests.store import hostile

pytestmark = pytest.mark.django_db


def test_batches_with_damaged_bytes_are_refused_or_stored_usably():
    rng, sample, stored = random.Random(0), hostile.samples()["ingest"], 0
    for _ in range(25):
        data = bytearray(sample)
        for place in rng.sample(range(len(data)), 6):
            data[place] ^= 1 << rng.randrange(8)
        stored += hostile.survive("ingest", bytes(data))

    assert stored


def test_files_with_odd_values_are_refused_or_stored_usably():
    rng, sample = random.Random(0), hostile.samples()["import"]

    stored = [hostile.survive("import", hostile.altered(sample, rng)) for _ in range(40)]

    assert set(stored) == {True, False}
