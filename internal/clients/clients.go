// Package clients finds the servers in MCP clients' config files, puts Sluice
// in front of them and takes it out. It changes no byte outside a server's entry.
package clients

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// A Client is a program that keeps MCP servers in a config file.
type Client struct {
	ID   string // also its grant
	Name string

	key        string // the member that holds the servers
	headersKey string // empty if the file cannot hold a remote server
	variables  dialect
	ignoresCwd bool
	homeRef    string // what stands for the home folder in an entry, if anything does
	projectRef string // likewise for the project's folder
}

var (
	claudeCode    = &Client{ID: "claude-code", Name: "Claude Code", key: "mcpServers", headersKey: "headers", variables: braced, ignoresCwd: true, homeRef: "${HOME}"}
	claudeDesktop = &Client{ID: "claude-desktop", Name: "Claude Desktop", key: "mcpServers", ignoresCwd: true}
	cursor        = &Client{ID: "cursor", Name: "Cursor", key: "mcpServers", headersKey: "headers", variables: editor, homeRef: "${userHome}", projectRef: "${workspaceFolder}"}
	vsCode        = &Client{ID: "vscode", Name: "VS Code", key: "servers", headersKey: "headers", variables: editor, homeRef: "${userHome}", projectRef: "${workspaceFolder}"}
	codex         = &Client{ID: "codex", Name: "Codex", key: "mcp_servers", headersKey: "http_headers"}
	gemini        = &Client{ID: "gemini", Name: "Gemini CLI", key: "mcpServers", headersKey: "headers", variables: shell}
	windsurf      = &Client{ID: "windsurf", Name: "Windsurf", key: "mcpServers", headersKey: "headers", variables: editor}
	zed           = &Client{ID: "zed", Name: "Zed", key: "context_servers", headersKey: "headers"}
)

// IDs lists the clients.
func IDs() (ids []string) {
	for _, c := range []*Client{claudeCode, claudeDesktop, cursor, vsCode, codex, gemini, windsurf, zed} {
		ids = append(ids, c.ID)
	}
	return ids
}

// A Machine is where configs are looked for.
type Machine struct {
	OS      string // as runtime.GOOS
	Home    string
	Project string // the current folder
	Lookup  func(variable string) (string, bool)
}

// ThisMachine describes the running process.
func ThisMachine() (Machine, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Machine{}, errors.New("there is no home folder to look for clients in; set HOME")
	}
	project, err := os.Getwd()
	return Machine{OS: runtime.GOOS, Home: home, Project: project, Lookup: os.LookupEnv}, err
}

func (m Machine) getenv(name string) string {
	value, _ := m.Lookup(name)
	return value
}

// folder is the one that variable names, or else one in the home folder.
func (m Machine) folder(variable string, otherwise ...string) string {
	return cmp.Or(m.getenv(variable), filepath.Join(slices.Concat([]string{m.Home}, otherwise)...))
}

// ConfigDir is where desktop apps keep their settings.
func (m Machine) ConfigDir() string {
	switch m.OS {
	case "darwin":
		return filepath.Join(m.Home, "Library", "Application Support")
	case "windows":
		return m.folder("APPDATA", "AppData", "Roaming")
	default:
		return m.folder("XDG_CONFIG_HOME", ".config")
	}
}

// places lists the files that may exist, the user's first.
func (m Machine) places() (files []*File) {
	add := func(c *Client, project string, path ...string) *File {
		files = append(files, &File{Client: c, Path: filepath.Join(path...), project: project, table: []string{c.key}, machine: m})
		return files[len(files)-1]
	}
	config := m.ConfigDir()
	add(claudeCode, "", m.folder("CLAUDE_CONFIG_DIR"), ".claude.json")
	add(claudeDesktop, "", config, "Claude", "claude_desktop_config.json")
	add(cursor, "", m.Home, ".cursor", "mcp.json")
	for _, edition := range []string{"Code", "Code - Insiders"} {
		user := filepath.Join(config, edition, "User")
		folders := []string{user}
		profiles, _ := os.ReadDir(filepath.Join(user, "profiles")) // most people have none
		for _, profile := range profiles {
			folders = append(folders, filepath.Join(user, "profiles", profile.Name()))
		}
		for _, folder := range folders {
			add(vsCode, "", folder, "mcp.json")
			add(vsCode, "", folder, "settings.json").table = []string{"mcp", "servers"}
		}
	}
	add(codex, "", m.folder("CODEX_HOME", ".codex"), "config.toml")
	add(gemini, "", m.Home, ".gemini", "settings.json")
	add(windsurf, "", m.Home, ".codeium", "windsurf", "mcp_config.json")
	add(windsurf, "", m.Home, ".config", "devin", "mcp_config.json")
	switch m.OS {
	case "windows":
		add(zed, "", config, "Zed", "settings.json")
	case "darwin":
		add(zed, "", m.Home, ".config", "zed", "settings.json")
	default:
		add(zed, "", config, "zed", "settings.json")
	}

	add(claudeCode, m.Project, m.Project, ".mcp.json")
	add(cursor, m.Project, m.Project, ".cursor", "mcp.json")
	add(vsCode, m.Project, m.Project, ".vscode", "mcp.json")
	add(vsCode, m.Project, m.Project, ".vscode", "settings.json").table = []string{"mcp", "servers"}
	add(codex, m.Project, m.Project, ".codex", "config.toml")
	add(gemini, m.Project, m.Project, ".gemini", "settings.json")
	add(zed, m.Project, m.Project, ".zed", "settings.json")
	return files
}
