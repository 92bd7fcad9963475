import hashlib
import shutil
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from tests.experiments import save
from texcore import datasets


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A server on loopback that holds two tiny archives, and stands in for every database's site."""
    site, requests, mishaps = tmp_path / "site", [], []
    for name in ("cotton", "linen"):
        save(tmp_path / "kth" / "KTH_TIPS" / name / "46-scale_1_im_1_grey.png")
    for sample in ("02", "29"):
        save(tmp_path / "zip" / "curetcol" / f"sample{sample}" / f"{sample}-002.png")
    shutil.make_archive(site / "kth_tips_grey_200x200", "tar", tmp_path / "kth")
    shutil.make_archive(site / "curetcol", "zip", tmp_path / "zip")

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=site)

        def do_GET(self):
            if not mishaps:
                return super().do_GET()
            if isinstance(mishap := mishaps.pop(0), int):
                return self.send_error(mishap)
            data = (site / self.path[1:]).read_bytes()
            self.send_response(200)
            if mishap == "cut":
                self.send_header("Content-Length", len(data))
            self.end_headers()
            return self.wfile.write(data[: len(data) // 2])

        def log_request(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name, archive in datasets.DATABASES.items():
            monkeypatch.setitem(datasets.DATABASES, name, replace(archive, site=address))
        monkeypatch.delenv("TEXCORE_MIRROR", raising=False)
        monkeypatch.setenv("TEXCORE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("texcore.datasets._download._RETRY_SECONDS", (0, 0, 0))
        monkeypatch.chdir(site)
        yield SimpleNamespace(
            site=site, address=address, requests=requests, mishaps=mishaps, cache=tmp_path / "cache"
        )
        server.shutdown()


def test_a_database_is_checked_unpacked_and_fetched_only_once(mirror, monkeypatch):
    archive = datasets.DATABASES["kth-tips"]
    checksum = hashlib.md5((mirror.site / archive.file).read_bytes()).hexdigest()
    monkeypatch.setitem(datasets.DATABASES, "kth-tips", replace(archive, checksum=f"md5:{checksum}"))
    for spelling in ("KTH_TIPS", "kth-tips", "kth-tips-grey"):
        data = datasets.load(spelling)
        assert (data.classes, data.images[0].shape) == (["cotton", "linen"], (4, 4))
    assert mirror.requests == [f"/{archive.file}"]


def test_a_zip_comes_from_the_chosen_mirror(mirror, monkeypatch):
    (mirror.site / "copy").mkdir()
    shutil.move(mirror.site / "curetcol.zip", mirror.site / "copy")
    monkeypatch.setenv("TEXCORE_MIRROR", f"{mirror.address}/copy/")
    assert datasets.load("CUReT").values("scale") == [1, 1.75]


@pytest.mark.parametrize(("name", "cause"), [("kth-tips", "MD5"), ("kth-tips2-a", "404"), ("curet", "zip")])
def test_a_failed_download_names_its_cause_and_leaves_nothing(mirror, name, cause):
    (mirror.site / "curetcol.zip").write_text("<html>moved</html>")
    with pytest.raises(OSError, match=f"cannot fetch {name} from .*: .*{cause}"):
        datasets.load(name)
    assert not list(mirror.cache.iterdir())
    assert len(mirror.requests) == (1 if cause == "404" else 4)


@pytest.mark.parametrize("mishaps", [[503], ["cut"], ["cut, of no stated length"], [429, "cut", 502]])
def test_a_busy_server_or_a_cut_transfer_is_tried_again(mirror, mishaps):
    mirror.mishaps += mishaps
    assert len(datasets.load("curet")) == 2
    assert len(mirror.requests) == len(mishaps) + 1
    assert [path.name for path in mirror.cache.iterdir()] == ["curet"]


def test_a_folder_of_that_name_wins(mirror):
    save(mirror.site / "KTH_TIPS" / "mine" / "a.png")
    assert datasets.load("KTH_TIPS").classes == ["mine"]
    assert not mirror.requests
