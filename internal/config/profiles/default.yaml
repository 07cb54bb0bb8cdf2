strategy: auto
tries: 1
tools: [bash, read_file, write_file, edit_file, plan, lsp, ask_user]
toolCalls: native
maxTurns: 80
timeout: 30m
maxWait: 24h
commandTimeout: 2m
skillsDir: skills
validate:
  timeout: 20m
  repairs: 3
  protect: [.github/workflows/**, .gitea/workflows/**, .forgejo/workflows/**, .gitlab-ci.yml, .gitlab/ci/**, .mm.yaml]
pullRequest: {labels: [], reviewers: [], template: true, repairs: 2}
