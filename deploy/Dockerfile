# From the repository's root: docker build -f deploy/Dockerfile -t sluice .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 go build -ldflags="-s -w" -o /out/sluice ./cmd/sluice && mkdir -m 700 /out/state

# Servers that are commands need their own programs: add those in an image that starts from this one.
FROM debian:12-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/sluice /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/state /var/lib/sluice
USER 65532:65532
ENV SLUICE_HOME=/var/lib/sluice
EXPOSE 8750
ENTRYPOINT ["sluice"]
CMD ["serve", "--listen=0.0.0.0:8750", "--behind-proxy", "--log-format=json"]
