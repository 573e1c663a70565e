import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from debiaskit.harness import RemoteFile, UserError, _download, data_dir, fetch

CONTENT = b"digits" * 1000


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """Describes the file at these paths of a server on loopback, which has `good` and `wrong`."""
    site = tmp_path / "site"
    site.mkdir()
    (site / "good").write_bytes(CONTENT)
    (site / "wrong").write_bytes(b"<html>Please sign in</html>")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_download, "_cache", lambda: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield lambda *paths: RemoteFile(
            "a.bin",
            f"sha256:{hashlib.sha256(CONTENT).hexdigest()}",
            [f"http://127.0.0.1:{server.server_port}/{path}" for path in paths],
        )
        server.shutdown()


def test_mirrors_are_tried_in_turn_and_a_file_is_fetched_once(remote, tmp_path):
    path = fetch(remote("absent", "wrong", "good"), tmp_path / "data", "set")
    assert (path, path.read_bytes()) == (tmp_path / "data/set/a.bin", CONTENT)
    assert fetch(remote("absent"), tmp_path / "data", "set") == path


def test_a_failure_leaves_no_file_and_says_where_to_put_one(remote, tmp_path):
    with pytest.raises(UserError, match=r"HTTP 404.*wrong checksum.*put it in .*set"):
        fetch(remote("absent", "wrong"), tmp_path / "data", "set")
    assert not list((tmp_path / "data").glob("set/*"))


def test_a_read_only_data_folder_sends_the_download_to_the_cache(remote, tmp_path, monkeypatch):
    monkeypatch.setattr(_download, "_writable", lambda folder: False)  # root ignores permissions
    assert fetch(remote("good"), tmp_path / "data", "set") == tmp_path / "cache/set/a.bin"


def test_the_flag_comes_before_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("DEBIASKIT_DATA", str(tmp_path / "variable"))
    assert (data_dir().name, data_dir(tmp_path / "flag").name) == ("variable", "flag")
