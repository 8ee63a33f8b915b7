# docker build -t mpiga . && docker run --rm mpiga
# With your own run:  docker run --rm --user "$(id -u)" -v "$PWD:/run-here" mpiga
ARG BASE=python:3.14-slim
FROM ${BASE}

# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends openmpi-bin \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY mpiga /src/mpiga
RUN python3 -m venv /opt/mpiga \
    && /opt/mpiga/bin/pip install --no-cache-dir /src \
    && useradd --uid 1000 --create-home mpiga \
    && install -d -o mpiga /run-here

ENV PATH=/opt/mpiga/bin:$PATH
USER 1000
WORKDIR /run-here
COPY --chown=mpiga run.toml .
CMD ["mpirun", "--oversubscribe", "-n", "4", "python", "-m", "mpiga", "run.toml"]
