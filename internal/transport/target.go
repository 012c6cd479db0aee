package transport

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/secret"
)

// A Target is a server: a command, or else a URL. Any part of it may be a secret.
type Target struct {
	Command []string `json:"command,omitempty"`
	Env     []string `json:"env,omitempty"` // NAME=VALUE
	Dir     string   `json:"dir,omitempty"`
	URL     string   `json:"url,omitempty"`
	Headers []string `json:"headers,omitempty"` // Name: value
}

// A TokenSlot says where a server takes a caller's token: a variable of a command, or a header. The default is Authorization: Bearer.
type TokenSlot string

// Check returns a [*TargetError] if the slot does not suit t.
func (s TokenSlot) Check(t Target) error {
	switch filled := t.With(s, "token"); {
	case t.URL == "" && s == "":
		return &TargetError{"token_name", "name the variable in which the command takes each caller's token, with --token-name"}
	case strings.ContainsAny(string(s), ":=") || filled.Check() != nil:
		return &TargetError{"token_name", "this cannot name the variable or the header that takes the token"}
	}
	return nil
}

// With returns t with a token in its slot.
func (t Target) With(slot TokenSlot, token string) Target {
	if t.URL == "" {
		t.Env = append(slices.Clip(t.Env), string(slot)+"="+token)
	} else {
		name, value := slot.header(token)
		t.Headers = append(slices.Clip(t.Headers), name+": "+value)
	}
	return t
}

func (s TokenSlot) header(token string) (name, value string) {
	if s == "" || strings.EqualFold(string(s), "Authorization") {
		return "Authorization", "Bearer " + token
	}
	return string(s), token
}

var (
	envName     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*=`)
	ownHeaders  = []string{"Accept", "Connection", "Content-Length", "Content-Type", "Last-Event-Id", "Transfer-Encoding"}
	looksRandom = regexp.MustCompile(`[A-Za-z0-9_+=]{20,}|[0-9a-fA-F-]{32,}`)
	// A word of mixed case with digits, as base64url gives; and passwords as database clients take them.
	longWord  = regexp.MustCompile(`[A-Za-z0-9_-]{20,}`)
	passwords = regexp.MustCompile(`^-p(\S*[^0-9:\s]\S*)$|[^\s:/]:([^\s/]\S*)@(?:tcp|unix)\(|(?i:\bpwd\s*=\s*)([^;\s]+)`)
)

// A TargetError says what is wrong with one part of a [Target], named as in JSON. It quotes no value.
type TargetError struct{ Part, Problem string }

func (e *TargetError) Error() string { return e.Problem }

// Check returns a [*TargetError] if t will not do.
func (t Target) Check() error {
	switch {
	case (len(t.Command) == 0 || t.Command[0] == "") == (t.URL == ""):
		return &TargetError{"url", "name the server with either --upstream URL, or its command after --, as in: -- npx -y some-server"}
	case t.URL == "" && t.Command[0] != strings.TrimSpace(t.Command[0]):
		return &TargetError{"command", "the server's command has a space at one end; remove it"}
	case t.URL == "" && len(t.Headers) > 0:
		return &TargetError{"headers", "--header is for a server that is a URL"}
	case t.URL != "" && (len(t.Env) > 0 || t.Dir != ""):
		return &TargetError{"env", "--env and --dir are for a server that is a command"}
	}
	if u, err := url.Parse(t.URL); t.URL != "" && (err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https") {
		return &TargetError{"url", "the upstream is not a URL like https://example.com/mcp; special characters in a password need % escapes"}
	}
	for i, line := range t.Headers {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return &TargetError{"headers", fmt.Sprintf("header %d is not of the form 'Name: value', on one line", i+1)}
		}
		if name = http.CanonicalHeaderKey(name); slices.Contains(ownHeaders, name) || strings.HasPrefix(name, "Mcp-") {
			return &TargetError{"headers", fmt.Sprintf("the header %s belongs to the protocol, and Sluice sets it; leave it out", name)}
		}
	}
	for i, setting := range t.Env {
		if !envName.MatchString(setting) || strings.Contains(setting, "\x00") {
			return &TargetError{"env", fmt.Sprintf("variable %d is not of the form NAME=VALUE", i+1)}
		}
	}
	return nil
}

// HasCredential reports whether a URL comes with anything that may be one.
func (t Target) HasCredential() bool { return len(t.Headers) > 0 || strings.ContainsAny(t.URL, "@?") }

// Name derives a server's name. That of a URL is its host, and a digest of its whole path.
func (t Target) Name() string {
	u, err := url.Parse(t.URL)
	if t.URL == "" || err != nil {
		return CommandName(t.Command)
	}
	return strings.ToLower(u.Hostname()) + "-" + digest(strings.ToLower(u.Host)+strings.TrimSuffix(u.Path, "/"))
}

// Secrets returns the values of t that must not be shown.
func (t Target) Secrets() secret.Known {
	known := secret.KnownTo(t.Command, nil)
	for _, word := range slices.Concat(t.Command, t.Env, []string{t.URL}) {
		if u, err := url.Parse(word[strings.IndexByte(word[:max(strings.Index(word, "://"), 0)], '=')+1:]); err == nil && u.Host != "" {
			password, _ := u.User.Password()
			if known = known.With(password); password == "" {
				known = known.With(u.User.Username())
			}
			for name, values := range u.Query() {
				if known = known.With(values...); !strings.Contains(u.RawQuery, "=") {
					known = known.With(name)
				}
			}
		}
	}
	for _, word := range append(slices.Clone(t.Command[min(1, len(t.Command)):]), t.URL) {
		for _, found := range passwords.FindAllStringSubmatch(word, -1) {
			known = known.With(found[1:]...)
		}
		known = known.With(slices.DeleteFunc(longWord.FindAllString(word, -1), func(s string) bool {
			return !strings.ContainsAny(s, "0123456789") || s == strings.ToLower(s) || s == strings.ToUpper(s)
		})...)
		known = known.With(slices.DeleteFunc(looksRandom.FindAllString(word, -1), func(s string) bool { return !strings.ContainsAny(s, "0123456789") })...)
	}
	for _, setting := range t.Env {
		_, value, _ := strings.Cut(setting, "=")
		known = known.With(value)
	}
	headers := slices.Clone(t.Headers)
	for i := 1; i < len(t.Command); i++ {
		if flag := t.Command[i-1]; flag == "--header" || flag == "--headers" || flag == "-H" { // as a bridge to a URL takes them
			headers = append(headers, t.Command[i])
		}
	}
	for _, line := range headers {
		_, value, _ := strings.Cut(line, ":")
		_, credential, _ := strings.Cut(strings.TrimSpace(value), " ") // after Bearer
		known = known.With(strings.TrimSpace(value), credential)
	}
	return known
}

// Masked returns t as it may be shown.
func (t Target) Masked() Target {
	known := t.Secrets()
	shown := Target{Dir: t.Dir, URL: known.Mask(t.URL)}
	if base, query, found := strings.Cut(shown.URL, "?"); found {
		shown.URL = base + "?" + regexp.MustCompile(`=[^&]*`).ReplaceAllString(query, "="+secret.Masked)
	}
	for i, word := range t.Command {
		if i > 0 && secret.IsFlag(t.Command[i-1]) {
			word = secret.Masked
		}
		shown.Command = append(shown.Command, known.Mask(word))
	}
	for _, setting := range t.Env {
		shown.Env = append(shown.Env, envName.FindString(setting)+secret.Masked)
	}
	for _, line := range t.Headers {
		name, _, _ := strings.Cut(line, ":")
		shown.Headers = append(shown.Headers, name+": "+secret.Masked)
	}
	return shown
}
