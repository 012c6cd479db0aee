# For `sluice debugger --profile polybugger`, and for polybugger-mcp itself, which evaluates conditions and log messages.
version: "1"
default: deny
tools:
  debug_pause:
    limits: [{counter: debug_pause_rate, window: minute, max: 10, scope: grant}]
  "debug_{create_session,launch,attach,terminate_session}":
    limits: [{counter: session_rate, window: minute, max: 10, scope: grant}]
  "debug_{continue,step}":
    limits: [{counter: move_rate, window: minute, max: 30, scope: grant}]
  debug_set_breakpoints:
    require_approval_if:
      - conditions: [{path: "args.conditions[*]", op: exists, value: true}]
      - conditions: [{path: "args.hit_conditions[*]", op: exists, value: true}]
      - conditions: [{path: "args.log_messages[*]", op: exists, value: true}]
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  debug_clear_breakpoints:
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  "debug_{get_*,list_*,poll_events}": {}
  debug_evaluate: {action: require_approval}
