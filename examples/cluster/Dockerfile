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
COPY --from=build /allcheck /usr/local/bin/allcheck
ENTRYPOINT ["allcheck"]
CMD ["run"]
