# Any image with Python 3.11 or later, its venv module and CA certificates will do.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim

FROM ${BASE_IMAGE} AS build
# To call a cloud with the pod's identity: "--extra aws", "--extra azure", "--extra google" or "--all-extras".
ARG EXTRAS=""
ENV UV_PROJECT_ENVIRONMENT=/opt/sidecar UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.14.0
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-default-groups --no-install-project ${EXTRAS}
COPY README.md LICENSE NOTICE ./
COPY sidecar sidecar
RUN /opt/uv/bin/uv sync --frozen --no-default-groups --no-editable ${EXTRAS} && chmod -R a+rX,go-w /opt/sidecar

FROM ${BASE_IMAGE}
# Python's images ship the standard library without bytecode, and a read-only root could never cache it.
RUN python3 -m compileall -q -x '/(site-packages|tests?|idlelib|lib2to3|tkinter)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=build /opt/sidecar /opt/sidecar
ENV PATH=/opt/sidecar/bin:/usr/local/bin:/usr/bin:/bin SIDECAR_HOME=/etc/sidecar
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["sidecar"]
CMD ["serve", "--ops-host", "0.0.0.0", "--log", "-"]
