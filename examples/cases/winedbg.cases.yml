policy: ../debugger/winedbg.yaml
cases:
  - name: thirty breakpoints a minute
    steps:
      - {call: break_at, repeat: 30, expect: allowed}
      - {call: break_at, expect: rate_limited}
  - name: ten session calls a minute
    steps:
      - {call: run, repeat: 10, expect: allowed}
      - {call: kill, expect: rate_limited}
  - name: moves share one limit
    steps:
      - {call: step, repeat: 30, expect: allowed}
      - {call: cont, expect: rate_limited}
  - name: watches and removals share one limit
    steps:
      - {call: watch, repeat: 30, expect: allowed}
      - {call: delete_breakpoint, expect: rate_limited}
  - {name: printing waits, call: print_var, expect: pending}
  - {name: looking is free, call: backtrace, expect: allowed}
  - {name: an unknown tool is denied, call: shell, expect: denied}
