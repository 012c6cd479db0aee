# For `sluice debugger --profile winedbg`.
version: "1"
default: deny
tools:
  break_at:
    limits: [{counter: break_at_rate, window: minute, max: 30, scope: grant}]
  "{run,attach,quit,detach,kill}":
    limits: [{counter: session_rate, window: minute, max: 10, scope: grant}]
  "{cont,step,next,stepi,nexti,finish}":
    limits: [{counter: move_rate, window: minute, max: 30, scope: grant}]
  "{watch,delete_breakpoint}":
    limits: [{counter: breakpoint_rate, window: minute, max: 30, scope: grant}]
  "{info_*,backtrace,frame,up,down,examine_memory}": {}
  print_var: {action: require_approval}
