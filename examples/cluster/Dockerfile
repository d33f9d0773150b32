# From the repository's root:
#
#   docker build -f examples/cluster/Dockerfile -t allcheck .
#
# BASE is the image whose NCCL is to be tested. Your training image is a good choice, if its glibc is 2.36 or later.
ARG BASE=nvidia/cuda:12.9.1-runtime-ubuntu24.04

FROM golang:1.26-bookworm AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /allcheck ./cmd/allcheck

FROM ${BASE}
# NCCL reaches RDMA devices through libibverbs, and falls back to sockets if the image lacks it.
RUN ldconfig -p | grep -q libibverbs.so.1 || \
    (apt-get update && apt-get install -y --no-install-recommends libibverbs1 ibverbs-providers && rm -rf /var/lib/apt/lists/*)
COPY --from=build /allcheck /usr/local/bin/allcheck
ENTRYPOINT ["allcheck"]
CMD ["run"]
