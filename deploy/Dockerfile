# From the repository's root: docker build -f deploy/Dockerfile -t airsift .
FROM python:3.11-slim AS build
COPY . /source
# The wheel of PyAV holds FFmpeg, so no system package is needed.
RUN python -m venv /opt/airsift && /opt/airsift/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/airsift /opt/airsift
RUN useradd --uid 10001 --home-dir /tmp --no-create-home airsift
ENV PATH=/opt/airsift/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["airsift"]
CMD ["--help"]
