# For `sluice debugger --profile gdb`, and for gdb-mcp itself, which evaluates locations and hands arguments to a shell.
version: "1"
default: deny
tools:
  step:
    limits: [{counter: step_rate, window: minute, max: 10, scope: grant}]
  start_replay_session:
    limits: [{counter: start_replay_session_rate, window: minute, max: 10, scope: grant}]
  "{start_session,rr_record,stop_session}":
    limits: [{counter: session_rate, window: minute, max: 10, scope: grant}]
  run:
    require_approval_if:
      - conditions: [{path: args.args, op: exists, value: true}]
    limits: [{counter: move_rate, window: minute, max: 30, scope: grant}]
  "{continue_exec,next,finish,interrupt,reverse-*}":
    limits: [{counter: move_rate, window: minute, max: 30, scope: grant}]
  breakpoint:
    require:
      - conditions: [{path: args.location, op: regex, value: '^([A-Za-z_][\w:]*|[\w./-]+:\d+)$'}]
        on_deny: Give a plain name or place, not an expression.
    require_approval_if:
      - conditions: [{path: args.condition, op: exists, value: true}]
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  watch:
    require:
      - conditions: [{path: args.expression, op: regex, value: '^[A-Za-z_][\w.]*$'}]
        on_deny: Give a plain name or place, not an expression.
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  delete_breakpoints:
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  "{list_sessions,list_threads,list_variables,select_thread,select_frame,backtrace,up,down,context}": {}
  print: {action: require_approval}
