policy: ../session-limit.json
cases:
  - {name: no killing, call: kill, expect: denied}
  - name: each session has ten steps a minute
    steps:
      - {call: step, repeat: 10, expect: allowed}
      - {call: step, expect: rate_limited}
      - {call: step, session: second, expect: allowed}
  - name: a new session does not lift the ceiling
    steps:
      - {call: stack, repeat: 2000, expect: allowed}
      - {call: step, session: second, expect: rate_limited, rule: /all_tools/limits/all_calls}
