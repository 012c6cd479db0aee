# For @modelcontextprotocol/server-filesystem: the agent reads freely, and a person approves each change.
version: "1"
default: require_approval
approval_timeout: 8h
tools:
  "read_*": {}
  "list_*": {}
  write_file:
    action: require_approval
    reason: It replaces the whole file.
  create_directory:
    require_approval_if:
      - conditions: [{path: args.path, op: not_within, value: /tmp}]
    require:
      - conditions: [{path: args.path, op: exists, value: true}]
  move_file: {action: require_approval, approval_timeout: 30s}
