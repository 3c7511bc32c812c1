"""The server under load from h2load (Debian: nghttp2-client), on loopback."""
