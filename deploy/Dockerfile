# One image for every role. From the repository's root:
#   docker build -f deploy/Dockerfile -t tutelage:0.1.0 .
# The base needs glibc, and a python3 of 3.11 or newer with venv.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
# "tracing,deep" adds JAX, which workers need only to fit the deep model.
ARG EXTRAS=tracing
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/tutelage \
    && /opt/tutelage/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]" \
    && /opt/tutelage/bin/tutelage compile

FROM ${BASE_IMAGE}
COPY --from=build /opt/tutelage /opt/tutelage
# Celery takes a group with no name for root's, and warns.
RUN echo tutelage:x:10001:10001::/tmp:/usr/sbin/nologin >>/etc/passwd \
    && echo tutelage:x:10001: >>/etc/group \
    && install -d -o 10001 -g 0 -m 770 /data
ENV PATH=/opt/tutelage/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/tmp \
    PYTHONUNBUFFERED=1
# A number, so that the kubelet can tell that it is not root.
USER 10001:10001
WORKDIR /data
EXPOSE 50051 50052 8080
ENTRYPOINT ["tutelage"]
CMD ["--help"]
