ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/ tools/
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends make \
    && tools/need-packages.sh build
COPY . .
RUN make -s -j"$(nproc)" CFLAGS='-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2' \
    LDFLAGS='-s -Wl,-z,relro,-z,now'

FROM ${BASE}
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        ca-certificates libcurl4 libevent-2.1-7 \
        libhiredis0.14 libjansson4 libmicrohttpd12 libssl3 redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin holdfast \
    && install -d -m 700 -o holdfast -g holdfast /var/lib/holdfast
COPY --from=build /src/build/holdfast /usr/local/bin/holdfast

# Beyond loopback the service starts only with HOLDFAST_API_KEY or HOLDFAST_NO_AUTH=true.
ENV HOLDFAST_LISTEN=0.0.0.0:7200 HOLDFAST_DATA_DIR=/var/lib/holdfast
USER 10001:10001
VOLUME /var/lib/holdfast
EXPOSE 7200
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["holdfast", "ready", "--timeout", "3s"]
ENTRYPOINT ["holdfast"]
CMD ["serve"]
