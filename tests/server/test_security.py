import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import pytest

from tagindex.client import Client, connection
from tagindex.errors import Busy, Denied, InvalidInput, Unavailable
from tagindex.owner import connect_to_owner, private_folder
from tagindex.wire.methods import METHODS
from tagindex_server import ServerOptions
from tagindex_server.security import Tokens, check_site
from tests.server.running import Server, command, eventually

FULL, READ = "full-token-for-tests", "read-token-for-tests"
READS = {
    *("Predict", "Complete", "LookupRadius", "Encode", "RelatedTags", "ListTags"),
    *("Get", "Search", "Export", "GetJob", "ListVersions", "Describe"),
}


@pytest.fixture(scope="module")
def guarded(copy_of, tmp_path_factory):
    """Two workers behind tokens and TLS, in a folder too deep for a socket's name."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    files = tmp_path_factory.mktemp("secrets")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=files, check=True, capture_output=True)
    (files / "read").write_text(f"\ufeff{READ}\r\nanother\r\n")
    folder = copy_of().rename(files / ("deep #1? " * 12))
    flags = ["--tls-cert", files / "cert", "--tls-key", files / "key", "--log-calls"]
    flags += ["--read-token-file", files / "read", "--workers", 2]
    with Server(folder, *flags, trust=files / "cert", TAGINDEX_TOKEN=FULL) as server:
        yield server


def grpc_code(server, method, headers):
    request = iter([method.request()]) if method.takes_stream else method.request()
    try:
        answer = server.stub(method.name)(request, metadata=tuple(headers.items()))
        if method.gives_stream:
            list(answer)
    except grpc.RpcError as failure:
        return failure.code().name
    return "OK"


def http_code(server, method, headers):
    status, text = server.http(method.path, "{}", **headers)
    code = "OK" if status == 200 else json.loads(text)["error"]["code"]
    assert (status == 401, status == 403) == (
        code == "UNAUTHENTICATED",
        code == "PERMISSION_DENIED",
    )
    return code


@pytest.mark.parametrize("code_of", [grpc_code, http_code])
@pytest.mark.parametrize("name", METHODS)
def test_every_rpc_with_no_token_a_wrong_one_and_a_read_token(guarded, name, code_of):
    method = METHODS[name]
    assert code_of(guarded, method, {}) == "UNAUTHENTICATED"
    for wrong in ("Bearer wrong", "Bearer", f"Bearer {FULL[:-1]}", FULL, "Bearer forwarded"):
        assert code_of(guarded, method, {"authorization": wrong}) == "UNAUTHENTICATED"
    with_read = code_of(guarded, method, {"authorization": f"Bearer {READ}"})
    assert with_read in (
        {"OK", "INVALID_ARGUMENT", "NOT_FOUND"} if name in READS else {"PERMISSION_DENIED"}
    )


def test_the_client_with_tokens_and_a_log_without_them(guarded):
    with Client(guarded.address, token=FULL, tls=guarded.trust) as client:
        client.block_tag("t7")
        assert client.predict("word1 confidential", top_k=1)[0]
        with pytest.raises(LookupError):
            client.get(["confidential"])
    with Client(guarded.address, token=READ, tls=guarded.trust) as client, pytest.raises(Denied):
        client.unblock_tag("t7")
    eventually(lambda: any(call["method"] == "UnblockTag" for call in guarded.events("call")))
    assert not any(secret in guarded.log for secret in (FULL, READ, "confidential"))


def test_health_needs_no_token_and_metrics_do(guarded):
    assert guarded.is_healthy()
    assert guarded.http("/health")[0] == 200
    assert guarded.http("/metrics")[0] == 401
    assert guarded.http("/metrics", Authorization=f"Bearer {READ}")[0] == 200


def test_tls_is_not_optional(guarded, monkeypatch):
    monkeypatch.setattr(connection, "_PAUSES", ())
    for tls in (False, True):  # Plain text, and a certificate that nobody vouches for.
        with Client(guarded.address, token=FULL, tls=tls) as client, pytest.raises(Unavailable):
            client.describe()


def test_commands_reach_the_owner_without_a_token(guarded, tmp_path):
    done = command("train", guarded.folder, "--bits", 64)
    assert done.returncode == 0, done.stderr
    assert command("backup", guarded.folder, tmp_path / "copy").returncode == 0
    assert len(command("export", tmp_path / "copy").stdout.splitlines()) == 300
    with Client(guarded.address, token=READ, tls=guarded.trust) as client:
        assert client.predict("word1").version == 2


def test_other_users_cannot_reach_the_owner(copy_of):
    with tempfile.TemporaryDirectory() as public:
        folder = shutil.move(copy_of(), Path(public) / "c")
        for path in (Path(public), folder):
            path.chmod(0o777)
        with Server(folder):
            assert stat.S_IMODE(private_folder(folder).stat().st_mode) == 0o700
            if os.geteuid() == 0:  # Only root can act as another user.
                os.seteuid(65534)
                try:
                    with pytest.raises(Busy, match="another user"):
                        connect_to_owner(folder)
                finally:
                    os.seteuid(0)


def test_finding_no_owner_imports_no_grpc(tmp_path):
    code = (
        "import sys; from tagindex.owner import connect_to_owner;"
        "assert connect_to_owner(sys.argv[1]) is None and 'grpc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Host": "other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "127.0.0.1.other.example"},
    ],
    ids=str,
)
def test_web_pages_are_refused(served, headers):
    server, _ = served()
    assert server.http("/v1/Describe", "{}", **headers)[0] == 403
    assert server.http("/metrics", **headers)[0] == 403
    assert server.http("/v1/Describe", "{}", Host="localhost:80")[0] == 200


def test_host_names_past_loopback():
    options = ServerOptions(Path(), host="0.0.0.0", allowed_hosts=("Tagger",))
    check_site("any.example", None, options, has_tokens=True)
    check_site("tagger:8080", None, options, has_tokens=False)
    check_site("192.0.2.1:8080", None, options, has_tokens=False)
    with pytest.raises(Denied):
        check_site("any.example", None, options, has_tokens=False)


def test_another_address_needs_a_token_or_the_flag(monkeypatch):
    for variable in ("TAGINDEX_TOKEN", "TAGINDEX_READ_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    public = ServerOptions(Path(), host="0.0.0.0")
    with pytest.raises(InvalidInput, match="needs a token"):
        Tokens.load(public)
    assert not Tokens.load(ServerOptions(Path(), host="0.0.0.0", no_auth=True))
    monkeypatch.setenv("TAGINDEX_TOKEN", " ")
    with pytest.raises(InvalidInput, match="one or more tokens"):
        Tokens.load(public)
    monkeypatch.setenv("TAGINDEX_TOKEN", FULL)
    assert Tokens.load(public)
    monkeypatch.setenv("TAGINDEX_READ_TOKEN", FULL)
    with pytest.raises(InvalidInput, match="must differ"):
        Tokens.load(public)
