# A worker's settings, for Compose and systemd. docs/configuration.md lists them all.
allowRepos: [github.com/acme/*]
git: {name: mm, email: mm@example.com}
concurrency: 2
retention: 2160h
cacheMB: 20000
sandbox:
  memoryMB: 3072
