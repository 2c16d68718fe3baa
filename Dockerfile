FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tracer \
    && /opt/tracer/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 10001 tracer \
    && install --directory --owner tracer --mode 700 /data
COPY --from=build /opt/tracer /opt/tracer
ENV PATH=/opt/tracer/bin:$PATH TRACER_DATA=/data PYTHONUNBUFFERED=1
USER tracer
WORKDIR /home/tracer
VOLUME /data
EXPOSE 8000
CMD ["tracer", "serve", "--host", "0.0.0.0"]
