import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tracer.recording import blobs, codec, patches, wire
from tracer.recording.contents import Contents
from tracer.recording.values import MISSING, UNREADABLE, Cut

quick = settings(max_examples=100, derandomize=True, database=None, deadline=None)
keys = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.text(st.characters()),
    st.binary(),
    st.datetimes().map(lambda moment: moment.replace(fold=0)),
    st.uuids(),
)
values = st.recursive(
    keys | st.floats(allow_nan=False) | st.timedeltas() | st.decimals(allow_nan=False),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=12,
)
digests = st.lists(st.integers(0, 9).map(lambda number: bytes([number]) * 16))


@quick
@given(values)
def test_a_value_comes_back_as_it_was(value):
    assert repr(codec.unpack(codec.pack(value))) == repr(value)


@quick
@given(digests, digests)
def test_a_delta_rebuilds_its_list(base, messages):
    first, second = b"1" * 16, b"2" * 16
    stored = {
        first: blobs.list_blob(blobs.Delta(None, list(base))),
        second: blobs.list_blob(blobs.Delta(first, blobs.pieces_from(base, messages))),
    }
    assert Contents(stored.get).message_digests(second) == messages


@quick
@given(st.sampled_from(b"tvpls?"), st.binary(max_size=60))
def test_a_damaged_blob_never_raises_and_always_reads_the_same(kind, body):
    def read():
        return repr(Contents(lambda digest: bytes([kind]) + body).value(b"0" * 16))

    assert read() == read()


def growing_versions(count):
    rng, log, stored, last = random.Random(0), [], {}, None
    for _ in range(count):
        log += [rng.randbytes(20).hex() for _ in range(1 if log else 20)]
        blob = blobs.VALUE + codec.pack({"log": log})
        digest = blobs.digest_of(blob)
        stored[digest] = patches.shortest(digest, blob, *last) if last else blob
        last = (digest, blob)
    return log, stored, last


def test_patches_rebuild_a_growing_value_from_far_fewer_bytes():
    log, stored, (digest, blob) = growing_versions(200)
    assert Contents(stored.get).value(digest) == {"log": log}
    assert sum(map(len, stored.values())) < 6 * len(blob)


def test_a_patch_without_its_base_is_missing_and_one_on_itself_is_unreadable():
    _, stored, (digest, _) = growing_versions(2)
    assert Contents({digest: stored[digest]}.get).value(digest) == MISSING
    assert Contents(lambda _: stored[digest]).value(digest) == UNREADABLE


def test_nesting_past_the_limit_is_cut():
    value = []
    for _ in range(10_000):
        value = [value]
    found = codec.unpack(codec.pack(value))
    while isinstance(found, list):
        [found] = found
    assert found == Cut("nested too deeply")


def test_a_batch_of_another_format_is_refused_by_name():
    with pytest.raises(wire.BadBatchError, match="format 99"):
        wire.unpack_batch(wire.pack_batch(wire.Batch(99, [])))
