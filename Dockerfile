# A static binary and nothing else. Workers that run trials need an image with their programs: copy /bayesq into it.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /bayesq \
    -ldflags "-s -w -X github.com/bayesq/bayesq/internal/base/version.release=$VERSION" ./cmd/bayesq \
 && mkdir -p /empty/tmp && chmod 1777 /empty/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /empty/ /
COPY --from=build /bayesq /bayesq
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["/bayesq"]
