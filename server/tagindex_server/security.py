"""Who may call: tokens, TLS, and the checks that keep web pages away from the HTTP port."""

import hashlib
import hmac
import ipaddress
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import grpc

from tagindex.errors import Denied, InvalidInput
from tagindex.wire.status import Unauthenticated
from tagindex_server.options import ServerOptions


@dataclass(frozen=True)
class Tokens:
    """Holds digests only. With none at all, every caller may do everything."""

    full: tuple[bytes, ...] = ()
    read: tuple[bytes, ...] = ()

    @classmethod
    def load(cls, options: ServerOptions) -> Self:
        tokens = cls(
            _digests(options.token_file, "TAGINDEX_TOKEN"),
            _digests(options.read_token_file, "TAGINDEX_READ_TOKEN"),
        )
        if set(tokens.full) & set(tokens.read):
            raise InvalidInput("a read token must differ from the tokens that may write")
        if tokens and options.no_auth:
            raise InvalidInput("--no-auth says that there is no token, but one is set")
        if not (tokens or options.no_auth or is_loopback(options.host)):
            raise InvalidInput(
                f"listening on {options.host} needs a token: set TAGINDEX_TOKEN or "
                "--token-file, or pass --no-auth to let anyone in"
            )
        return tokens

    def __bool__(self) -> bool:
        return bool(self.full or self.read)

    def check(self, authorization: str, writes: bool) -> None:
        if not self:
            return
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("send a token in the header 'authorization: Bearer TOKEN'")
        digest = _digest(token.strip().encode(errors="replace"))
        full, read = (
            sum(hmac.compare_digest(digest, known) for known in digests)
            for digests in (self.full, self.read)
        )
        if not (full or read):
            raise Unauthenticated("the token is not one of this server's")
        if writes and not full:
            raise Denied("a read token cannot write or train")


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


def _digests(file: Path | None, variable: str) -> tuple[bytes, ...]:
    if file is None and variable not in os.environ:
        return ()
    try:
        text = Path(file).read_text("utf-8-sig", "replace") if file else os.environ[variable]
    except OSError as error:
        raise InvalidInput(f"cannot read the token file {file}: {error.strerror}") from None
    tokens = [line.strip() for line in text.splitlines() if line.strip()]
    if not tokens or not all(token.isascii() and token.isprintable() for token in tokens):
        raise InvalidInput(f"{file or variable} must hold one or more tokens, in ASCII")
    return tuple(_digest(token.encode()) for token in tokens)


def load_tls(options: ServerOptions) -> tuple[grpc.ServerCredentials | None, ssl.SSLContext | None]:
    """The certificate, for gRPC and for HTTP."""
    if options.tls_cert is None or options.tls_key is None:
        return None, None
    cert, key = Path(options.tls_cert), Path(options.tls_key)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")
        return grpc.ssl_server_credentials([(key.read_bytes(), cert.read_bytes())]), context
    except OSError as error:
        raise InvalidInput(
            f"{cert} and {key} must be a PEM certificate and its unencrypted key: {error.strerror}"
        ) from None


def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost"


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def check_site(host: str, origin: str | None, options: ServerOptions, has_tokens: bool) -> None:
    """Refuses what a page of another site can send, directly or by pointing its name at us."""
    if origin is not None and origin.partition("://")[2] != host:
        raise Denied("calls from web pages of another origin are refused")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if is_loopback(name) or name in map(str.lower, (options.host, *options.allowed_hosts)):
        return
    if is_loopback(options.host) or not (has_tokens or _ip_address(name)):
        raise Denied("that Host is not this server's: name it with --allowed-host")
