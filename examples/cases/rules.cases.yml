policy: ../rules.yaml
cases:
  - {name: deleting is hidden, call: delete_project, expect: denied, rule: /hide}
  - {name: no issue in another project, call: create_issue, arguments: {project: main}, expect: denied}
  - name: five issues an hour
    steps:
      - {call: create_issue, arguments: {project: sandbox}, repeat: 5, expect: allowed}
      - {wait: 59m, call: create_issue, arguments: {project: sandbox}, expect: rate_limited}
      - {wait: 2m, call: create_issue, arguments: {project: sandbox}, expect: allowed}
  - name: a thousand calls a day
    steps:
      - {call: search_issues, repeat: 1000, expect: allowed}
      - {call: search_issues, expect: rate_limited}
