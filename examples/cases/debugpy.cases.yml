policy: ../debugger/debugpy.yaml
cases:
  - name: ten session calls a minute
    steps:
      - {call: debugpy_session_start, repeat: 10, expect: allowed}
      - {call: debugpy_connect, expect: rate_limited}
  - name: moves share one limit
    steps:
      - {call: debugpy_step_over, repeat: 30, expect: allowed}
      - {call: debugpy_continue, expect: rate_limited}
  - name: thirty breakpoints a minute
    steps:
      - {call: debugpy_set_breakpoint, repeat: 30, expect: allowed}
      - {call: debugpy_set_breakpoint, expect: rate_limited}
  - name: thirty removals a minute
    steps:
      - {call: debugpy_remove_breakpoint, repeat: 30, expect: allowed}
      - {call: debugpy_remove_breakpoint, expect: rate_limited}
  - {name: a condition waits, call: debugpy_set_breakpoint, arguments: {condition: x > 1}, expect: pending}
  - {name: evaluating waits, call: debugpy_evaluate, expect: pending}
  - {name: looking is free, call: debugpy_variables, expect: allowed}
  - {name: an unknown tool is denied, call: shell, expect: denied}
