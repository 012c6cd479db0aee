policy: ../list-directory.json
cases:
  - {name: nothing else is allowed, call: read_text_file, expect: denied, rule: /default}
  - name: each grant has ten listings a minute
    steps:
      - {call: list_directory, repeat: 10, expect: allowed}
      - {call: list_directory, session: second, expect: rate_limited}
      - {call: list_directory, grant: other, expect: allowed}
