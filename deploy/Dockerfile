# A worker that can build and test Go and Python. From the root of the repository:
#
#   docker build --file deploy/Dockerfile --tag mm .
#
# docs/deploy.md says how to add toolchains, and what bubblewrap needs of the container.
ARG GO_IMAGE=golang:1.26-trixie

FROM ${GO_IMAGE} AS build
ENV CGO_ENABLED=0 GOBIN=/out
RUN go install -trimpath golang.org/x/tools/gopls@v0.23.0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=
RUN go install -trimpath -ldflags "-X example.com/mm/internal/cli.version=${VERSION}" ./cmd/...

# Jobs use the worker's toolchains, so Go and its C compiler stay in the image.
FROM ${GO_IMAGE}
# More of Debian's packages, such as "nodejs npm".
ARG PACKAGES=
RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git git-lfs openssh-client tini \
      python3-pip python3-venv ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/mm mm \
 && install --directory --owner mm --group mm /var/lib/mm /var/cache/mm
COPY --from=build /out/ /usr/local/bin/
COPY LICENSE /usr/local/share/doc/mm/
# The worker writes only to these two folders and /tmp, so the rest can be read-only.
ENV HOME=/var/lib/mm GOPATH=/var/lib/mm/go MM_HOME=/var/lib/mm/state MM_CACHE=/var/cache/mm
VOLUME ["/var/lib/mm", "/var/cache/mm"]
WORKDIR /var/lib/mm
USER 10001:10001
EXPOSE 8080
# tini reaps the processes that git leaves behind. It passes SIGTERM to the worker alone, so jobs can drain.
ENTRYPOINT ["tini", "--", "mm-worker"]
