# From the top of the repository: docker build -f server/Dockerfile -t tagindex .
FROM python:3.11-slim

COPY pyproject.toml README.md /src/
COPY tagindex /src/tagindex
COPY server/tagindex_server /src/server/tagindex_server
RUN pip install --no-cache-dir /src \
    && useradd --create-home --uid 1000 tagindex \
    && install -d -o tagindex /data

USER tagindex
VOLUME /data
EXPOSE 50051 8080
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/health')"]
ENTRYPOINT ["tagindex"]
# This address needs TAGINDEX_TOKEN.
CMD ["serve", "/data", "--host", "0.0.0.0", "--http-port", "8080"]
