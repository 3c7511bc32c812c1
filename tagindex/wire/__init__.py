"""The library's values as protobuf messages and back, for both the server and the client."""
