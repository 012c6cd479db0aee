policy: ../debugger/gdb.yaml
cases:
  - name: ten steps a minute
    steps:
      - {call: step, repeat: 10, expect: allowed}
      - {call: step, expect: rate_limited}
  - name: ten replays a minute
    steps:
      - {call: start_replay_session, repeat: 10, expect: allowed}
      - {call: start_replay_session, expect: rate_limited}
  - name: ten session calls a minute
    steps:
      - {call: start_session, repeat: 10, expect: allowed}
      - {call: stop_session, expect: rate_limited}
  - name: moves share one limit
    steps:
      - {call: next, repeat: 30, expect: allowed}
      - {call: run, expect: rate_limited}
  - name: breakpoints share one limit
    steps:
      - {call: breakpoint, arguments: {location: "main.c:12"}, repeat: 30, expect: allowed}
      - {call: delete_breakpoints, expect: rate_limited}
  - {name: arguments wait, call: run, arguments: {args: -v}, expect: pending}
  - {name: a condition waits, call: breakpoint, arguments: {location: main, condition: x > 1}, expect: pending}
  - {name: a location is no expression, call: breakpoint, arguments: {location: "*f()"}, expect: denied}
  - {name: a variable can be watched, call: watch, arguments: {expression: total}, expect: allowed}
  - {name: a call cannot be watched, call: watch, arguments: {expression: "f()"}, expect: denied}
  - {name: printing waits, call: print, expect: pending}
  - {name: looking is free, call: backtrace, expect: allowed}
  - {name: an unknown tool is denied, call: shell, expect: denied}
