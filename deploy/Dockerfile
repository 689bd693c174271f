# From the repository's root: docker build -f deploy/Dockerfile -t airsift .
# Another base needs `python` 3.14 with venv, `useradd`, `sh` and the CA certificates of your store.
ARG BASE=python:3.14-slim

FROM $BASE AS build
RUN python -m venv /opt/airsift
ENV PATH=/opt/airsift/bin:$PATH PIP_NO_CACHE_DIR=1
# The wheel of PyAV holds FFmpeg, so no system package is needed.
COPY deploy/requirements.lock /
RUN pip install --no-deps --requirement /requirements.lock \
    && cd /opt/airsift/lib/python*/site-packages && rm -r pyarrow/include \
    && find networkx pandas pyarrow scipy sklearn statsmodels -name tests -prune -exec rm -r {} +
COPY . /source
RUN pip install --no-deps /source && pip check

FROM $BASE
COPY --from=build /opt/airsift /opt/airsift
RUN useradd --uid 10001 --home-dir /tmp --no-create-home airsift
ENV PATH=/opt/airsift/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["airsift"]
CMD ["--help"]
