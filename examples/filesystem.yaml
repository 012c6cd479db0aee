# For @modelcontextprotocol/server-filesystem: read anything that the server
# offers, write only under one folder, and stop a loop.
version: "1"
default: deny

hide: [move_file] # it could carry a file out of the folder

all_tools:
  limits:
    - {counter: all_calls, window: minute, max: 120}

tools:
  "{read,list,get,search}_*": {}
  directory_tree: {}

  "{write_file,edit_file,create_directory}":
    require:
      - name: in_workspace
        conditions:
          - {path: args.path, op: within, value: /srv/app/workspace}
        on_deny: Write only in the workspace folder.

  write_file:
    limits:
      - {counter: writes, window: minute, max: 5}
