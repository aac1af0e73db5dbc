# An image for delegate's pods. From the root of a clone:
#
#   docker build -f docs/kubernetes/Dockerfile -t example.com/agents:1 .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags '-s -w' -o /delegate ./cmd/delegate

FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git git-lfs make procps \
 && rm -rf /var/lib/apt/lists/*
RUN npm install -g @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 && npm cache clean --force

# Add what your setup and checks need here. Keep it out of any home folder: each run gets a new, empty HOME.

COPY --from=build /delegate /usr/local/bin/delegate
USER 1000:1000
