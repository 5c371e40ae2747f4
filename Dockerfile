FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . /src/
RUN make package

FROM debian:12-slim
COPY --from=build /src/build/tidemark_*.deb /tmp/
# A fixed id, so that a volume keeps its owner from one image to the next.
RUN groupadd --gid 9092 tidemark \
    && useradd --uid 9092 --gid 9092 --home-dir /var/lib/tidemark --shell /usr/sbin/nologin tidemark \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends curl /tmp/tidemark_*.deb \
    && rm -rf /tmp/tidemark_*.deb /var/lib/apt/lists/*
COPY packaging/container.properties /etc/tidemark/server.properties
USER 9092:9092
WORKDIR /var/lib/tidemark
VOLUME /var/lib/tidemark
EXPOSE 9092 9292
HEALTHCHECK --interval=5s --start-period=60s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:9292/readyz"]
ENTRYPOINT ["tidemark"]
CMD ["serve", "/etc/tidemark/server.properties"]
