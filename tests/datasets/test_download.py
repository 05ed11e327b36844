import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from mne_kgti.datasets import download

NAME, CONTENT = "kramer2008/layout_coords_76ch.mat", b"positions"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one file of a loopback server that stands in for the real host."""
    root = tmp_path / "server"
    path = root / download._KRAMER / "PLV Functional Network/layout_coords_76ch.mat"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(download, "_HOST", f"http://127.0.0.1:{server.server_port}")
        digest = hashlib.sha256(CONTENT).hexdigest()
        monkeypatch.setattr(download, "registry", lambda: {NAME: digest})
        monkeypatch.setattr(download.pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MNE_KGTI_DATA", raising=False)
        yield path
        server.shutdown()


def test_downloads_once(served, tmp_path):
    assert download.fetch(NAME) == [tmp_path / "cache" / NAME]
    served.unlink()
    assert download.fetch(NAME)[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    "damage", [lambda p: p.write_bytes(b"x"), lambda p: p.unlink()]
)
def test_a_wrong_or_absent_download_leaves_nothing(served, tmp_path, damage):
    damage(served)
    with pytest.raises(OSError, match="set MNE_KGTI_DATA"):
        download.fetch(NAME)
    assert not (tmp_path / "cache" / NAME).exists()


@pytest.mark.parametrize(("writable", "where"), [(True, "mine"), (False, "cache")])
def test_local_folder(served, tmp_path, monkeypatch, writable, where):
    monkeypatch.setenv("MNE_KGTI_DATA", str(tmp_path / "mine"))
    # Permission bits would not stop a superuser.
    monkeypatch.setattr(download.os, "access", lambda *_: writable)
    assert download.fetch(NAME) == [tmp_path / where / NAME]


def test_a_users_file_is_never_replaced(served, tmp_path, monkeypatch):
    monkeypatch.setenv("MNE_KGTI_DATA", str(tmp_path))
    (tmp_path / NAME).parent.mkdir()
    (tmp_path / NAME).write_bytes(b"edited")
    with pytest.raises(ValueError, match="SHA-256"):
        download.fetch(NAME)
    assert (tmp_path / NAME).read_bytes() == b"edited"


def test_every_file_has_an_address_at_a_commit():
    for name in download.registry():
        parts = download._url(name).split("/")
        assert len(parts[5]) == 40 and parts[-1] == name.split("/")[-1]
