# Runs mm on a label or a /mm comment, with no server. Copy it to .gitlab-ci.yml in a project of its own, which holds
# mm's secrets. docs/issues.md has the variables that it needs, and the webhook that starts it.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"

mm:
  image: golang:1.26
  timeout: 2h
  # Runs share no queue, so one must see the last one's comment before it starts.
  resource_group: mm
  variables:
    GIT_STRATEGY: none
    GITLAB_URL: $CI_SERVER_URL
  script:
    # This only saves runner time. mm-submit asks GitLab who has write access.
    - |
      if grep -Eq '"note": ?"(<|\\u003c)!-- mm:' "$TRIGGER_PAYLOAD" || ! grep -Eiq '/mm|"title": ?"mm"' "$TRIGGER_PAYLOAD"; then
        echo 'this event starts no job'
        exit 0
      fi
    # This is mm's source. Your repository is cloned by mm, and its code runs only in the sandbox.
    - |
      git clone --quiet "$MM_SOURCE" /tmp/mm-source
      git -C /tmp/mm-source checkout --quiet "$MM_SOURCE_REF"
      make -C /tmp/mm-source install
      apt-get update -qq
      apt-get install -y -qq bubblewrap
    # The event's text is read from its file, and never passes through the shell.
    - |
      MM_HOME=$(mktemp -d)
      export MM_HOME
      cat >"$MM_HOME/worker.yaml" <<END
      git: {name: mm, email: 'mm@$CI_SERVER_HOST'}
      sandbox: {mode: bubblewrap}
      limits: {maxWait: 10m}
      triggers: {label: mm, dailyCap: 20}
      END
      status=0
      mm-submit event "$TRIGGER_PAYLOAD" || status=$?
      # A question (3) and a change that needs review (4) are told in the comment, and are no failures.
      case $status in 3 | 4) ;; *) exit "$status" ;; esac
