"""Certificates and proxies, with real TLS on loopback."""

import ipaddress
import os
import select
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reingest.errors import BadInput, TryLater
from reingest.sandbox.clock import VirtualClock
from reingest.sandbox.server import Sandbox
from tests.promises.auditor import assert_recovered_once
from tests.recoveries import Desk

LOOPBACK = "127.0.0.1"


@pytest.fixture(autouse=True)
def _no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def secure_desk(tmp_path):
    """A sandbox behind TLS, whose own certificate is in `desk.certificate`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN=sandbox {x509.random_serial_number()}")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    day = timedelta(days=1)
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = unsigned.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, certificate, secret = serialization.Encoding.PEM, tmp_path / "cert", tmp_path / "key"
    certificate.write_bytes(signed.public_bytes(pem))
    secret.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls, clock = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), VirtualClock()
    tls.load_cert_chain(certificate, secret)
    with Sandbox.open("forgot-reuse", clock=clock, tls=tls) as box:
        desk = Desk(box, clock, tmp_path)
        desk.certificate = str(certificate)
        yield desk


class Tunnel(StreamRequestHandler):
    """An HTTP proxy that knows CONNECT, to loopback only."""

    def handle(self):
        head = list(iter(lambda: self.rfile.readline().strip(), b""))
        self.server.heads.append(head)
        port = int(head[0].split()[1].rpartition(b":")[2])
        with socket.create_connection((LOOPBACK, port)) as far, suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {self.connection: far, far: self.connection}
            while data := (end := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[end].sendall(data)


@pytest.fixture
def proxy():
    with ThreadingTCPServer((LOOPBACK, 0), Tunnel) as server:
        server.daemon_threads, server.heads = True, []
        server.url = f"http://{LOOPBACK}:{server.server_address[1]}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_recovery_through_tls(secure_desk, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure_desk.certificate)
    assert all(url.startswith("https://") for url in secure_desk.world.urls.values())
    assert_recovered_once(secure_desk, secure_desk.recover())


def test_an_unknown_certificate_gets_no_request(secure_desk):
    with secure_desk.services() as services:
        for read in (services.mirror.fetch_base, services.github.profile):
            with pytest.raises(TryLater, match="CERTIFICATE_VERIFY_FAILED"):
                read()
    assert secure_desk.world.requests == []


@pytest.mark.parametrize("variable", ["ALL_PROXY", "https_proxy"])
@pytest.mark.parametrize("no_proxy", ["", LOOPBACK])
def test_git_takes_the_same_proxy_as_the_api(secure_desk, proxy, monkeypatch, variable, no_proxy):
    monkeypatch.setenv("SSL_CERT_FILE", secure_desk.certificate)
    monkeypatch.setenv(variable, proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    with secure_desk.services() as services:
        services.github.profile()
        assert str(services.mirror.fetch_base().id) == secure_desk.world.store.main
    lines = [line.lower() for head in proxy.heads for line in head]
    by_libgit2 = [line for line in lines if b"libgit2" in line]
    assert (bool(lines), bool(by_libgit2)) == (not no_proxy, not no_proxy)
    assert not any(line.startswith(b"authorization") for line in lines)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("ALL_PROXY", "socks5://me:secret@{}", "ALL_PROXY names a socks5 proxy, which git cannot"),
        ("ALL_PROXY", "socks://me:secret@{}", "ALL_PROXY names a socks proxy"),
        ("HTTP_PROXY", "http://me:secret@{}:x", "HTTP_PROXY is not a URL"),
        ("SSL_CERT_FILE", "/no/such/file", "SSL_CERT_FILE names /no/such/file, which cannot be"),
        ("SSL_CERT_FILE", __file__, "which holds no certificate"),
    ],
)
def test_a_variable_that_cannot_work_is_named(desk_for, proxy, monkeypatch, variable, value, cause):
    desk = desk_for("forgot-reuse")
    monkeypatch.setenv(variable, value.format(proxy.url.removeprefix("http://")))
    with desk.services() as services, pytest.raises(BadInput, match=cause) as caught:
        services.github, services.mirror.fetch_base()
    assert "secret" not in str(caught.value)
