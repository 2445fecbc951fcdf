# From the top of the source: docker build -f docs/deploy/Dockerfile -t toolpipe .

# build makes the static binary.
FROM --platform=$BUILDPLATFORM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -o /out/toolpipe \
    -ldflags "-s -w -X github.com/toolpipe/toolpipe/cmd/internal/cli.version=$VERSION" ./cmd/toolpipe

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/toolpipe toolpipe
COPY --from=build /out/toolpipe /usr/local/bin/toolpipe

# Only HOME and /tmp are written. Every command finds /etc/toolpipe/config.json by itself.
ENV HOME=/var/lib/toolpipe XDG_CONFIG_HOME=/etc
WORKDIR /var/lib/toolpipe
USER 10001:10001
EXPOSE 8080

# tini passes signals on, and collects the orphans of upstream servers and CLIs.
ENTRYPOINT ["tini", "--", "toolpipe"]
CMD ["serve", "--config", "/etc/toolpipe/config.json", "--http", "0.0.0.0:8080"]
