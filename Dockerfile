# An image that serves the file mounted at /models/model.gallae. docs/serving.md shows its use.
FROM python:3.12-slim AS build
ARG EXTRAS=serve
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/gallae && /opt/gallae/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.12-slim
COPY --from=build /opt/gallae /opt/gallae
RUN useradd --uid 10001 --create-home gallae
ENV PATH=/opt/gallae/bin:$PATH NUMBA_CACHE_DIR=/home/gallae/kernels
# Kubernetes can tell that a user isn't root only from a number.
USER 10001
RUN gallae warmup
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["gallae", "serve", "/models/model.gallae", "--host", "0.0.0.0"]
