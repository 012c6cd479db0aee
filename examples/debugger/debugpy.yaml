# For `sluice debugger --profile debugpy`, and for debugpy-mcp itself, which evaluates a condition.
version: "1"
default: deny
tools:
  debugpy_set_breakpoint:
    require_approval_if:
      - conditions: [{path: args.condition, op: exists, value: true}]
    limits: [{counter: debugpy_set_breakpoint_rate, window: minute, max: 30, scope: grant}]
  "debugpy_{session_start,session_stop,connect}":
    limits: [{counter: session_rate, window: minute, max: 10, scope: grant}]
  "debugpy_{pause,continue,step_*}":
    limits: [{counter: move_rate, window: minute, max: 30, scope: grant}]
  debugpy_remove_breakpoint:
    limits: [{counter: debugpy_remove_breakpoint_rate, window: minute, max: 30, scope: grant}]
  "debugpy_{session_status,list_breakpoints,threads,variables}": {}
  debugpy_evaluate: {action: require_approval}
