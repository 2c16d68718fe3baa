import pytest
from cryptography.exceptions import InvalidTag
from django.core.management import CommandError, call_command

from tests.store.stored import questions, store
from tracer.errors import InvalidError
from tracer.store import keys, sealing, threads
from tracer.store.models import Thread

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def key_file(settings, tmp_path, monkeypatch):
    settings.TRACER_KEY, settings.TRACER_KEY_FILE = "", tmp_path / "key"
    monkeypatch.setattr(keys, "_current", None)
    return settings.TRACER_KEY_FILE


def test_an_empty_store_gets_a_key_that_only_its_owner_can_read(key_file):
    keys.check()

    assert key_file.stat().st_mode & 0o777 == 0o600


def test_a_missing_or_wrong_key_is_refused_and_never_replaced(key_file, settings):
    store("Hello")
    right = key_file.read_text()
    key_file.unlink()

    with pytest.raises(keys.WrongKeyError, match="missing"):
        keys.check()
    assert not key_file.exists()

    settings.TRACER_KEY = keys.new_phrase()
    with pytest.raises(keys.WrongKeyError, match="TRACER_KEY is not the one"):
        threads.create("support")

    settings.TRACER_KEY = ""
    key_file.write_text(f"\ufeff {right.strip()} \r\n")
    keys.check()
    assert questions() == ["Hello"]


def test_a_short_key_is_refused(settings):
    settings.TRACER_KEY = "secret"
    with pytest.raises(InvalidError, match="at least"):
        keys.check()


def test_one_threads_key_does_not_open_anothers_data():
    one, other = threads.create("support"), threads.create("support")
    sealed = sealing.seal(one, b"text")

    assert sealing.unseal(one, sealed) == b"text"
    with pytest.raises(InvalidTag):
        sealing.unseal(other, sealed)


def test_rotation_keeps_data_search_and_threads_and_retires_the_old_key(key_file, settings):
    thread = store("Walnut", label="1")
    old = key_file.read_text()

    call_command("rotate_key")

    assert key_file.read_text() != old
    assert Thread.objects.get().key != thread.key
    assert questions(q="walnut") == ["Walnut"]
    assert store("Hazel", label="1") == thread
    settings.TRACER_KEY = old
    with pytest.raises(keys.WrongKeyError):
        keys.check()


def test_a_process_that_still_has_the_old_key_cannot_write_after_rotation(settings, monkeypatch):
    settings.TRACER_KEY, new = keys.new_phrase(), keys.new_phrase()
    store("Walnut")
    with pytest.raises(CommandError, match="TRACER_NEW_KEY"):
        call_command("rotate_key")
    monkeypatch.setenv("TRACER_NEW_KEY", new)
    call_command("rotate_key")

    with pytest.raises(keys.WrongKeyError):
        store("Hazel")

    settings.TRACER_KEY = new
    assert questions() == ["Walnut"]
