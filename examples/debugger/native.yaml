# For `sluice debugger`, as `sluice scan` recommends it. Allowing launch or attach allows any code.
version: "1"
default: deny

tools:
  attach:
    limits: [{counter: attach_rate, window: minute, max: 10, scope: grant}]
  evaluate:
    limits: [{counter: evaluate_rate, window: minute, max: 10, scope: grant}]
  launch:
    limits: [{counter: launch_rate, window: minute, max: 10, scope: grant}]
  open_core:
    limits: [{counter: open_core_rate, window: minute, max: 10, scope: grant}]
  pause:
    limits: [{counter: pause_rate, window: minute, max: 10, scope: grant}]
  record:
    limits: [{counter: record_rate, window: minute, max: 10, scope: grant}]
  resume:
    limits: [{counter: resume_rate, window: minute, max: 10, scope: grant}]
  set_conditional_breakpoint:
    limits: [{counter: set_conditional_breakpoint_rate, window: minute, max: 10, scope: grant}]
  set_variable:
    limits: [{counter: set_variable_rate, window: minute, max: 10, scope: grant}]
  start_replay_session:
    limits: [{counter: start_replay_session_rate, window: minute, max: 10, scope: grant}]
  step:
    limits: [{counter: step_rate, window: minute, max: 10, scope: grant}]
  end_session:
    limits: [{counter: end_session_rate, window: minute, max: 30, scope: grant}]
  remove_breakpoint:
    limits: [{counter: remove_breakpoint_rate, window: minute, max: 30, scope: grant}]
  set_breakpoint:
    limits: [{counter: set_breakpoint_rate, window: minute, max: 30, scope: grant}]
  watch:
    limits: [{counter: watch_rate, window: minute, max: 30, scope: grant}]
  disassemble: {}
  list_backends: {}
  list_breakpoints: {}
  list_sessions: {}
  memory: {}
  output: {}
  registers: {}
  source: {}
  stack: {}
  threads: {}
  variables: {}
  wait: {}
