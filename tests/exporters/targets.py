"""An index and a table behind the same few calls, so that one contract test runs on both."""

import threading
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from tagindex.exporters.opensearch import SearchIndex
from tagindex.exporters.postgres import PostgresTable


class Index:
    def __init__(self, server, ids, bits=64):
        from opensearchpy import OpenSearch, helpers

        self.server, self.name, self.helpers = server, uuid.uuid4().hex, helpers
        self.client = OpenSearch(server.url, timeout=120)
        self.engine = SearchIndex("opensearch", server.url, self.name, knn=False)
        helpers.bulk(self.client, ({"_index": self.name, "_id": id_, "own": 1} for id_ in ids))
        self.client.indices.put_mapping(index=self.name, body=self.engine.schema(bits))

    def delete(self, id_):
        self.client.delete(index=self.name, id=id_)

    def documents(self):
        """Each id's own field, suggested tags, code in hex and version."""
        self.client.indices.refresh(index=self.name)
        found = self.client.search(index=self.name, body={"size": 10_000})["hits"]["hits"]
        return {document["_id"]: self._values(document["_source"]) for document in found}

    def _values(self, source):
        code = source.get("tagindex_code")
        code = code and np.array(code, np.int8).tobytes().hex()
        return source["own"], source.get("tagindex_suggested"), code, source.get("tagindex_version")


class Table:
    def __init__(self, server, ids, bits=64, id_type="text"):
        self.server, name = server, f'My "table" %s {uuid.uuid4().hex}'
        self.table = '"{}"'.format(name.replace('"', '""'))
        self.engine = PostgresTable(server.url, f"public.{name}")
        self.sql(f"CREATE TABLE {self.table} (id {id_type} PRIMARY KEY, own int DEFAULT 1)")
        self.sql(f"INSERT INTO {self.table} SELECT unnest($1::text[])::{id_type}", ids)
        self.sql(self.engine.schema(bits))

    def sql(self, query, *values):
        import psycopg

        options = {"client_encoding": "utf8", "cursor_factory": psycopg.RawCursor}
        with psycopg.connect(self.server.url, **options) as connection:
            cursor = connection.execute(query, values or None)
            return cursor.description and cursor.fetchall()

    def delete(self, id_):
        self.sql(f"DELETE FROM {self.table} WHERE id = $1", id_)

    def documents(self):
        columns = "id, own, tagindex_suggested, tagindex_code::text, tagindex_version"
        return {
            id_: (own, tags, bits and f"{int(bits, 2):0{len(bits) // 4}x}", version)
            for id_, own, tags, bits, version in self.sql(f"SELECT {columns} FROM {self.table}")
        }


@contextmanager
def adapter(url, alter=lambda request, reply: reply):
    """A proxy that makes OpenSearch pass for Elasticsearch. `alter` may change each reply."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(url + self.path, body, headers, method=self.command)
            try:
                response = urllib.request.urlopen(request)
            except urllib.error.HTTPError as error:
                response = error
            with response:
                status, reply = alter(self, (response.status, response.read()))
            self.send_response(status)
            for header in {**headers, "X-Elastic-Product": "Elasticsearch"}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = do_PUT = forward

        def log_message(self, *line):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
