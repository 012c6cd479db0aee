policy: ../approvals.yaml
cases:
  - {name: reading is free, call: read_text_file, expect: allowed}
  - {name: listing is free, call: list_directory, expect: allowed}
  - {name: an unlisted tool waits, call: edit_file, expect: pending, rule: /default}
  - {name: a move waits, call: move_file, expect: pending}
  - name: a write runs only with a yes
    steps:
      - {call: write_file, expect: pending}
      - {call: write_file, approved: true, expect: allowed}
  - {name: a scratch folder is free, call: create_directory, arguments: {path: /tmp/build}, expect: allowed}
  - {name: any other folder waits, call: create_directory, arguments: {path: /srv/new}, expect: pending}
  - {name: a folder needs a path, call: create_directory, expect: denied}
