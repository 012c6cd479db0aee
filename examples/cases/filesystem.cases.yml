policy: ../filesystem.yaml
cases:
  - {name: reading is free, call: read_text_file, arguments: {path: /etc/hosts}, expect: allowed}
  - {name: moving is hidden, call: move_file, expect: denied, rule: /hide}
  - {name: an unknown tool is denied, call: delete_file, expect: denied, rule: /default}
  - {name: no edit outside the workspace, call: edit_file, arguments: {path: /srv/app/main.go}, expect: denied}
  - {name: no climbing out, call: write_file, arguments: {path: /srv/app/workspace/../main.go}, expect: denied}
  - name: five writes a minute
    steps:
      - {call: write_file, arguments: &note {path: /srv/app/workspace/note.txt}, repeat: 5, expect: allowed}
      - {call: write_file, arguments: *note, expect: rate_limited, rule: /tools/write_file/limits/writes}
      - {wait: 61s, call: write_file, arguments: *note, expect: allowed}
  - name: a loop is stopped, whatever the tool
    steps:
      - {call: directory_tree, repeat: 120, expect: allowed}
      - {call: list_directory, expect: rate_limited, rule: /all_tools/limits/all_calls}
