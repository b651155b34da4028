# From the repository's root: docker build -f deploy/Dockerfile -t otelrdma:0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN GOARCH=$TARGETARCH make build

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/otelrdma /src/LICENSE /
USER 65534:65534
ENTRYPOINT ["/otelrdma"]
CMD ["run"]
