# One image for the API, the Ray head and the workers. Build it from the repository's root.
# Z3's wheel for ARM needs glibc 2.38, and trixie has 2.41.
FROM python:3.11.13-slim-trixie AS base

FROM base AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY api api
COPY examples examples
COPY migrations migrations
COPY services services
COPY workers workers
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM base
# No virtual environment: KubeRay looks for `ray` from a login shell, which resets PATH.
RUN --mount=from=build,source=/wheels,target=/wheels \
    --mount=source=requirements.lock,target=/requirements.lock \
    --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /requirements.lock /wheels/*.whl
RUN useradd --uid 10001 --create-home --home-dir /var/lib/autoaxiom autoaxiom
USER 10001
WORKDIR /var/lib/autoaxiom
ENV AUTOAXIOM_HOME=/var/lib/autoaxiom \
    NUMBA_CACHE_DIR=/var/lib/autoaxiom/kernels \
    PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["autoaxiom", "serve", "--host=0.0.0.0", "--port=8000"]
