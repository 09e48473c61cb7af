# Both run serially: lockcheck has its own workers, and a finding can span the files that pre-commit would split up.
- id: lockcheck
  name: lockcheck
  description: Report the lock bugs in the staged C files, less those in the baseline.
  entry: lockcheck check
  language: python
  types: [c]
  require_serial: true
  minimum_pre_commit_version: "3.2.0"

- id: lockcheck-new
  name: lockcheck (new findings)
  description: Report the lock bugs that this commit introduces.
  entry: lockcheck check --since HEAD
  language: python
  types: [c]
  require_serial: true
  # At any later stage, HEAD already holds the change.
  stages: [pre-commit, pre-merge-commit]
  minimum_pre_commit_version: "3.2.0"
