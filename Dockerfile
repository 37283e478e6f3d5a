FROM python:3.12-slim AS build
RUN python -m venv /opt/solvent
COPY pyproject.toml constraints.txt README.md /source/
COPY app /source/app
COPY migrations /source/migrations
COPY models /source/models
RUN /opt/solvent/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home solvent && install -d -o solvent -m 700 /data
COPY --from=build /opt/solvent /opt/solvent
COPY models/train.py /opt/solvent/train.py
# Numba would cache beside the source, which this user cannot write to.
ENV PATH=/opt/solvent/bin:$PATH \
    SOLVENT_HOME=/data \
    NUMBA_CACHE_DIR=/data/numba \
    MLFLOW_DISABLE_TELEMETRY=true
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
CMD ["solvent", "serve", "--host", "0.0.0.0"]
