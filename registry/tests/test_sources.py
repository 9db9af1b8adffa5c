import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from attrs import evolve

import panelbench
from panelbench import Catalog, SetupError, Source
from panelbench_registry.sources import Sources

FILES = {"data.txt": b"one\r\ntwo\n", "LICENSE": b"Free to use"}


class FileHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        self.server.requested_files.append(name)
        if name == "flaky" and self.server.requested_files.count(name) == 2:
            return self.send_error(503)
        if name == "flaky":
            name = "cut-short" if self.server.requested_files.count(name) == 1 else "data.txt"
        if name not in FILES and name != "cut-short":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(FILES.get(name, FILES["data.txt"])))
        self.end_headers()
        return self.wfile.write(FILES.get(name, b"one"))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.requested_files, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("panelbench_registry.sources.INITIAL_BACKOFF_SECONDS", 0)
    monkeypatch.delenv("PANELBENCH_MIRROR")
    monkeypatch.setenv("PANELBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PANELBENCH_MIRROR", str(tmp_path / "mirror"))
    (tmp_path / "mirror/suite").mkdir(parents=True)
    return tmp_path / "mirror/suite"


def create_source(name, content, **options):
    return Source(
        path=f"suite/{name}", sha256=hashlib.sha256(content).hexdigest(), licence="MIT", credit="us", **options
    )


@pytest.fixture
def data_source(server):
    licence = create_source("LICENSE", FILES["LICENSE"], url=f"{server.url}/LICENSE")
    return create_source("data.txt", FILES["data.txt"], url=f"{server.url}/data.txt", beside=(licence,))


@pytest.fixture
def derived_source(data_source):
    return create_source(
        "upper.txt",
        b"ONE\r\nTWO\n",
        derived_from=(data_source,),
        derive=lambda parent_contents: parent_contents[0].upper(),
    )


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_source_is_downloaded_once_with_its_licence(server, data_source, cache_directory):
    download_notifications = []

    assert (
        Sources(download_notifications.append).read(data_source)
        == Sources(download_notifications.append).read(data_source)
        == FILES["data.txt"]
    )
    assert server.requested_files == ["LICENSE", "data.txt"]
    assert download_notifications == [*data_source.beside, data_source]
    assert read_files(cache_directory) == FILES


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [("LICENSE", "does not have the SHA-256"), ("gone", "404"), ("cut-short", "IncompleteRead")],
)
def test_a_bad_download_names_the_file_and_both_remedies_and_is_not_kept(
    server, data_source, cache_directory, path, expected_message
):
    with pytest.raises(
        SetupError, match=rf"suite/data\.txt .*{expected_message}.*panelbench fetch.*set PANELBENCH_MIRROR"
    ):
        Sources().read(evolve(data_source, url=f"{server.url}/{path}"))

    assert "data.txt" not in read_files(cache_directory)


def test_interrupted_download_is_retried(server, data_source):
    assert Sources().read(evolve(data_source, url=f"{server.url}/flaky")) == FILES["data.txt"]
    assert server.requested_files == ["LICENSE", "flaky", "flaky", "flaky"]


def test_a_connection_failure_gives_one_error_message(data_source, dead_url):
    with pytest.raises(SetupError, match="could not be downloaded from"):
        Sources().read(evolve(data_source, url=dead_url))


def test_an_altered_cache_is_refused_until_it_is_fetched_again(data_source, cache_directory):
    import panelbench_dealnodeal

    catalog = Catalog().register(panelbench_dealnodeal, "dealnodeal")
    catalog.panels["own"] = evolve(catalog.panels["dealnodeal/role0/000"], id="own", sources=(data_source,))
    path = panelbench.fetch("own", catalog=catalog)[data_source]
    path.write_bytes(b"one\ntwo\n")

    with pytest.raises(SetupError, match="was altered"):
        Sources().read(data_source)
    panelbench.fetch("own", catalog=catalog)
    assert read_files(cache_directory) == FILES


def test_mirror_is_read_only_and_has_no_fallback(server, data_source, mirror_directory, cache_directory):
    with pytest.raises(SetupError, match="is missing from the mirror"):
        Sources(repair=True).read(data_source)
    (mirror_directory / "data.txt").write_bytes(b"other")
    with pytest.raises(SetupError, match="was altered"):
        Sources(repair=True).read(data_source)
    (mirror_directory / "data.txt").write_bytes(FILES["data.txt"])

    assert Sources().read(data_source) == FILES["data.txt"]
    assert (server.requested_files, list(read_files(mirror_directory)), cache_directory.exists()) == (
        [],
        ["data.txt"],
        False,
    )


def test_a_derived_source_is_checked_and_cached(derived_source, cache_directory):
    with pytest.raises(SetupError, match="was derived, but does not have the SHA-256"):
        Sources().read(evolve(derived_source, derive=lambda parent_contents: parent_contents[0]))

    assert Sources().read(derived_source) == read_files(cache_directory)["upper.txt"] == b"ONE\r\nTWO\n"


@pytest.mark.parametrize("mirror_files", [{"data.txt": FILES["data.txt"]}, {"upper.txt": b"ONE\r\nTWO\n"}])
def test_a_mirror_may_hold_a_derived_source_or_its_inputs(derived_source, mirror_directory, mirror_files):
    for name, content in mirror_files.items():
        (mirror_directory / name).write_bytes(content)

    assert Sources().read(derived_source) == b"ONE\r\nTWO\n"
    assert read_files(mirror_directory) == mirror_files


def test_source_path_cannot_escape_the_cache(data_source, tmp_path):
    for path in ("../out.txt", str(tmp_path / "out.txt")):
        with pytest.raises(SetupError, match="points outside the cache or mirror directory"):
            Sources().read(evolve(data_source, path=path))
