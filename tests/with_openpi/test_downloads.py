"""Checkpoints at gs://, from a stand-in for the bucket."""

import json

import pytest

from probes.policies.openpi import downloads
from probes.policies.openpi.files import files_below
from probes.policies.specs import open_source
from probes.support.cache import Cache
from probes.support.errors import SetupError

FILES = {"params/_METADATA": b"{}", "params/d/weights": bytes(range(100)), "assets/droid/norm_stats.json": b"{}"}


@pytest.fixture
def address(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "PIECE", 10)
    return f"gs://lab/{tmp_path.name}/a::b/run[v2]"


@pytest.fixture
def opened(tmp_path):
    return lambda address: open_source(address, "small_openpi:pi05", Cache.at(tmp_path / "cache"))


def kept(address):
    folder = downloads.local_path(address)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files_below(folder)}


def test_only_what_inference_reads_is_fetched_and_only_once(bucket, address, opened):
    bucket.put(address, FILES | {"train_state/large": b"x", "params/": b"", "params_old/weights": b"x"})
    assert opened(address).fingerprint() == opened(address).fingerprint()
    assert kept(address) == FILES
    assert sum(size for _, size in bucket.sent) == 104


def test_an_overwritten_checkpoint_is_fetched_again(bucket, address, opened):
    bucket.put(address, FILES | {"params/d/old": b"x"})
    first = opened(address).fingerprint()
    bucket.objects.clear()
    bucket.put(address, new := FILES | {"params/d/weights": bytes(100)})
    assert opened(address).fingerprint() != first
    assert kept(address) == new


def test_a_whole_copy_serves_when_the_bucket_does_not_and_says_so(bucket, address, opened, capsys):
    bucket.put(f"{address}/7", FILES)
    first = opened(address).fingerprint()
    bucket.refuses = True
    assert opened(address).fingerprint() == first
    assert capsys.readouterr().err.count("may be out of date") == 1
    (downloads.local_path(address) / "7/params/d/weights").write_bytes(b"cut")
    with pytest.raises(SetupError, match=r"cannot be reached .* no whole copy"):
        opened(address)


@pytest.mark.parametrize("overwritten", [False, True])
def test_an_interrupted_download_is_never_used_and_goes_on_where_it_stopped(bucket, address, opened, overwritten):
    if overwritten:
        bucket.put(address, FILES | {"params/d/weights": bytes(100)})
        opened(address).fingerprint()
    bucket.put(address, FILES)
    bucket.sent.clear()
    bucket.on_read = lambda name, piece: None if piece[0] == 60 else piece
    with pytest.raises(SetupError, match=r"cannot be downloaded .* Check the network"):
        opened(address).fingerprint()
    bucket.refuses = True
    with pytest.raises(SetupError, match="no whole copy"):
        opened(address)
    bucket.refuses, bucket.on_read = False, lambda name, piece: piece
    opened(address).fingerprint()
    assert kept(address) == FILES
    assert sum(size for name, size in bucket.sent if name.endswith("weights")) == 100


def test_of_a_copy_that_openpi_left_the_sound_files_are_kept(bucket, address, opened):
    bucket.put(address, FILES)
    for name, content in (FILES | {"params/d/weights": b"cut"}).items():
        (path := downloads.local_path(address) / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    opened(address).fingerprint()
    assert kept(address) == FILES
    assert {name.rpartition("/")[2] for name, _ in bucket.sent} == {"weights"}


def test_bytes_that_arrive_wrong_or_a_checkpoint_that_changes_meanwhile_are_not_kept(bucket, address, opened):
    bucket.put(address, FILES)
    bucket.on_read = lambda name, piece: piece[::-1] if name.endswith("weights") else piece
    with pytest.raises(SetupError, match="another checksum"):
        opened(address).fingerprint()
    bucket.on_read = lambda name, piece: bucket.put(address, {"params/d/more": b"x"}) or piece
    with pytest.raises(SetupError, match="changed while it was read"):
        opened(address).fingerprint()
    assert kept(address) == {}


def test_a_training_run_gives_its_latest_finished_step_and_its_config(bucket, tmp_path):
    run = f"gs://lab/{tmp_path.name}/pi05_droid_finetune/cups"

    def latest():
        source = open_source(run, None, Cache.at(tmp_path))
        return source.name, source.config

    def committed(when):
        return {"_CHECKPOINT_METADATA": json.dumps({"commit_timestamp_nsecs": when}).encode()}

    bucket.put(f"{run}/3000", FILES | committed(None))
    bucket.put(f"{run}/4000", {"params/d/weights": b"x"})
    bucket.put(f"{run}/5000.orbax-checkpoint-tmp-1", FILES)
    with pytest.raises(SetupError, match="no finished step"):
        latest()
    bucket.put(f"{run}/999", FILES | committed(1))
    assert latest() == ("cups/999", "pi05_droid_finetune")
    bucket.put(f"{run}/2000", FILES | {"commit_success.txt": b""})
    assert latest() == ("cups/2000", "pi05_droid_finetune")


def test_the_tokenizer_is_whole_or_absent(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENPI_DATA_HOME", str(tmp_path))
    bucket.put("gs://big_vision", {"paligemma_tokenizer.model": b"tokens"})
    bucket.on_read = lambda name, piece: None
    with pytest.raises(SetupError, match="cannot be downloaded"):
        downloads.tokenizer()
    bucket.on_read = lambda name, piece: piece
    assert downloads.tokenizer().read_bytes() == b"tokens"
