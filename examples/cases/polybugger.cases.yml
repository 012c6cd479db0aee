policy: ../debugger/polybugger.yaml
cases:
  - name: ten pauses a minute
    steps:
      - {call: debug_pause, repeat: 10, expect: allowed}
      - {call: debug_pause, expect: rate_limited}
  - name: ten session calls a minute
    steps:
      - {call: debug_launch, repeat: 10, expect: allowed}
      - {call: debug_attach, expect: rate_limited}
  - name: moves share one limit
    steps:
      - {call: debug_step, repeat: 30, expect: allowed}
      - {call: debug_continue, expect: rate_limited}
  - name: breakpoints share one limit
    steps:
      - {call: debug_set_breakpoints, repeat: 30, expect: allowed}
      - {call: debug_clear_breakpoints, expect: rate_limited}
  - {name: a condition waits, call: debug_set_breakpoints, arguments: {conditions: [null, x > 1]}, expect: pending}
  - {name: a hit condition waits, call: debug_set_breakpoints, arguments: {hit_conditions: ["3"]}, expect: pending}
  - {name: a log message waits, call: debug_set_breakpoints, arguments: {log_messages: [here]}, expect: pending}
  - {name: evaluating waits, call: debug_evaluate, expect: pending}
  - {name: looking is free, call: debug_get_variables, expect: allowed}
  - {name: an unknown tool is denied, call: shell, expect: denied}
