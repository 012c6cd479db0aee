version: "1"
default: deny
tools:
  launch: {}
  step: {}
  resume: {}
  variables: {rate_limit: 5/minute}
  set_variable: {action: deny, reason: Look but do not touch.}
  evaluate: {action: require_approval, reason: An expression can run any code.}
