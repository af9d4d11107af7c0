"""A `/v1/videos` server as a generator. docs/video-servers.md describes it."""
