package clients

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
)

// A Config is what one client needs to reach a gateway.
type Config struct {
	*Client
	File string // where people usually keep it
	Text string
}

type gatewayEntry struct {
	Type      string            `json:"type,omitzero" toml:"-"`
	URL       string            `json:"url,omitzero" toml:"url"`
	HTTPURL   string            `json:"httpUrl,omitzero" toml:"-"`
	ServerURL string            `json:"serverUrl,omitzero" toml:"-"`
	Headers   map[string]string `json:"headers,omitzero" toml:"http_headers,inline"`
	Command   string            `json:"command,omitzero" toml:"-"`
	Args      []string          `json:"args,omitzero" toml:"-"`
	Env       map[string]string `json:"env,omitzero" toml:"-"`
}

func (c *Client) gatewayEntry(url, token string) gatewayEntry {
	e := gatewayEntry{Headers: map[string]string{"Authorization": "Bearer " + token}}
	switch c {
	case claudeCode, vsCode:
		e.Type, e.URL = "http", url
	case gemini:
		e.HTTPURL = url
	case windsurf:
		e.ServerURL = url
	case claudeDesktop: // its file holds only commands, and on Windows it splits an argument at a space
		args := []string{"-y", "mcp-remote", url, "--header", "Authorization:${SLUICE_AUTHORIZATION}"}
		return gatewayEntry{Command: "npx", Args: args, Env: map[string]string{"SLUICE_AUTHORIZATION": "Bearer " + token}}
	default:
		e.URL = url
	}
	return e
}

// Configs returns, for each client, the entries of the given URLs, by name.
func Configs(urls map[string]string, token string) (configs []Config, err error) {
	for _, c := range []Config{
		{Client: claudeCode, File: ".mcp.json"}, {Client: cursor, File: "~/.cursor/mcp.json"}, {Client: vsCode, File: ".vscode/mcp.json"},
		{Client: claudeDesktop, File: "claude_desktop_config.json"}, {Client: codex, File: "~/.codex/config.toml"},
		{Client: gemini, File: "~/.gemini/settings.json"}, {Client: windsurf, File: "~/.codeium/windsurf/mcp_config.json"}, {Client: zed, File: "~/.config/zed/settings.json"},
	} {
		document := map[string]map[string]gatewayEntry{c.key: {}}
		for name, url := range urls {
			document[c.key][name] = c.gatewayEntry(url, token)
		}
		text, err := json.Marshal(document, jsontext.WithIndent("  "), json.Deterministic(true))
		if c.Client == codex {
			text, err = toml.Marshal(document)
		}
		if c.Text = string(text); err != nil {
			return nil, err
		}
		configs = append(configs, c)
	}
	return configs, nil
}
