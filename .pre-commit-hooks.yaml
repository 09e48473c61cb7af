# Both run serially: lockcheck has its own workers, and a finding can span the files that pre-commit would split up.
# Both always run: pre-commit passes on no deleted file, and a deleted header can break the files that include it.
- id: lockcheck
  name: lockcheck
  description: Report the lock bugs in the staged C files and in the users of staged headers, less those in the baseline.
  entry: lockcheck check --pre-commit=all
  language: python
  types: [c]
  always_run: true
  require_serial: true
  minimum_pre_commit_version: "3.2.0"

- id: lockcheck-new
  name: lockcheck (new findings)
  description: Report the lock bugs that the staged change or the range of commits introduces; with neither, all of them.
  entry: lockcheck check --pre-commit=new
  language: python
  types: [c]
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
