import hashlib
import io
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from debiaskit.harness import UserError
from debiaskit.harness.files import RemoteZip, fetch_zip, find_source, read_user_json


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inner/a.json", text)
    return buffer.getvalue()


@pytest.fixture
def site(monkeypatch):
    """A server on loopback that honours ranges, and hangs up after `cut` bytes."""
    state = SimpleNamespace(body=zipped(str(list(range(999)))), tag='"1"', cut=None, starts=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            ranged = self.headers["If-Range"] == state.tag
            start = int(self.headers["Range"].removeprefix("bytes=")[:-1]) if ranged else 0
            state.starts.append(start)
            self.send_response(206 if ranged else 200)
            self.send_header("ETag", state.tag)
            self.send_header("Content-Length", str(len(state.body) - start))
            self.end_headers()
            self.wfile.write(state.body[start : state.cut])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        state.zip = RemoteZip(f"http://127.0.0.1:{server.server_port}/a.zip", "set", 5000)
        yield state
        server.shutdown()


def break_off(site, data):
    site.cut = 1000
    with pytest.raises(UserError, match=r"after 1000 of \d+ bytes.*Repeat the command"):
        fetch_zip(site.zip, data)
    site.cut = None


def test_a_known_checksum_must_match(site, tmp_path):
    with pytest.raises(UserError, match="the checksum is wrong"):
        fetch_zip(replace(site.zip, sha256="0" * 64), tmp_path)
    right = replace(site.zip, sha256=hashlib.sha256(site.body).hexdigest())
    assert fetch_zip(right, tmp_path).read_bytes() == site.body


def test_a_broken_download_goes_on_where_it_ended(site, tmp_path):
    break_off(site, tmp_path)
    assert find_source(tmp_path, "set", "a.json") is None
    assert site.zip.still_to_fetch(tmp_path) == 4000
    assert fetch_zip(site.zip, tmp_path).read_bytes() == site.body
    fetch_zip(site.zip, tmp_path)
    assert site.starts == [0, 1000]
    assert read_user_json(find_source(tmp_path, "set", "a.json")) == list(range(999))


def test_a_file_that_changed_meanwhile_is_not_spliced(site, tmp_path):
    break_off(site, tmp_path)
    site.body, site.tag = zipped(str([7] * 999)), '"2"'
    assert fetch_zip(site.zip, tmp_path).read_bytes() == site.body


def test_an_error_page_is_not_kept(site, tmp_path):
    site.body = b"<html>Please sign in</html>"
    with pytest.raises(UserError, match=r"something else than a zip.*put it in"):
        fetch_zip(site.zip, tmp_path)
    assert not list(tmp_path.glob("set/*.zip")) + list(tmp_path.glob("set/*.partial"))


def test_a_full_disk_is_refused_before_any_request(site, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10))
    with pytest.raises(UserError, match="make room"):
        fetch_zip(site.zip, tmp_path)
    assert site.starts == []


def test_a_flipped_byte_in_a_member_is_noticed(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/a.zip").write_bytes(zipped("[12345]").replace(b"12345", b"12346"))
    with pytest.raises(UserError, match=r"a\.json is damaged"):
        read_user_json(find_source(tmp_path, "set", "a.json"))
