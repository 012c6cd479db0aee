# The "rules" spelling of PolicyLayer's Intercept, which loads unchanged.
version: "1"
description: An issue tracker that the agent may add to, slowly.

hide: [delete_project]

tools:
  search_issues:
    rules: []

  create_issue:
    rules:
      - name: a few an hour
        rate_limit: 5/hour
      - name: our project only
        conditions:
          - {path: args.project, op: eq, value: sandbox}
        on_deny: File issues only in the sandbox project.

  "*":
    rules:
      - name: daily ceiling
        conditions:
          - {path: state._global.calls, op: lte, value: 1000}
        state: {counter: calls, window: day}
