package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/clients"
	"github.com/sluice/sluice/internal/visible"
)

// A plan is what protect or unprotect will do, and then what it did.
type plan struct {
	Servers  []plannedServer `json:"servers"`
	Policies []plannedPolicy `json:"policies"`
	Files    []plannedFile   `json:"files"`
	Notes    []string        `json:"notes"`

	machine clients.Machine
	found   []*clients.File  // all of them
	files   []*clients.File  // those that the flags select, and that parse
	entries []*clients.Entry // likewise
}

type serverStatus string

const (
	protected        serverStatus = "protected"
	alreadyProtected serverStatus = "already_protected"
	unprotected      serverStatus = "unprotected"
	leftAlone        serverStatus = "left_alone"
)

type plannedServer struct {
	Client string       `json:"client"`
	File   string       `json:"file"`
	Key    string       `json:"key"`
	Status serverStatus `json:"status"`
	Name   string       `json:"name,omitempty"`
	Policy string       `json:"policy,omitempty"`
	Reason string       `json:"reason,omitempty"`

	clientName string
}

type plannedPolicy struct {
	Server  string   `json:"server"`
	Path    string   `json:"path"`
	Tools   int      `json:"tools"`
	Kept    bool     `json:"kept"` // it was there before
	Summary []string `json:"summary"`

	text []byte
}

type plannedFile struct {
	Client  string `json:"client"`
	Path    string `json:"path"`
	Diff    string `json:"diff,omitempty"`
	Written bool   `json:"written"`
	Backup  string `json:"backup,omitempty"`
	Error   string `json:"error,omitempty"`

	change *clients.Change // nil for a file that cannot be read
}

func planned(e *clients.Entry, status serverStatus) plannedServer {
	s := plannedServer{Client: e.File.Client.ID, clientName: e.File.Client.Name, File: e.File.Path, Key: e.Key, Status: status}
	if e.Guard != nil {
		s.Name = e.Guard.Name
		_, s.Policy = e.GuardPaths()
	}
	return s
}

func (p *plan) leave(e *clients.Entry, why error) {
	s := planned(e, leftAlone)
	s.Reason = why.Error()
	p.Servers = append(p.Servers, s)
}

func (p *plan) note(text string) {
	if !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

func (p *plan) include(change *clients.Change) {
	if !change.Empty() {
		p.Files = append(p.Files, plannedFile{Client: change.File.Client.ID, Path: change.File.Path, Diff: change.Diff(), change: change})
	}
}

// String words the plan. What needs the reader's eye comes last, beside the question.
func (p *plan) String() string {
	const widest = 600 // a file may be one line of megabytes
	var out strings.Builder
	line := func(format string, args ...any) {
		for part := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
			out.WriteString(visible.Prose(visible.Short(strings.TrimSuffix(part, "\r"), widest)) + "\n")
		}
	}
	label := func(s plannedServer) string { return visible.Line(s.Key) + " in " + s.clientName }
	for _, f := range p.Files {
		if f.change != nil {
			line("%s", f.Diff)
		}
	}
	for _, policy := range p.Policies {
		var users []string
		for _, s := range p.Servers {
			if s.Status == protected && s.Policy == policy.Path {
				users = append(users, label(s))
			}
		}
		line("Protect %s (%s): %s\n  Policy: %s", policy.Server, visible.Count(policy.Tools, "tool"), strings.Join(users, ", "), policy.Path)
		if policy.Kept {
			line("  That policy exists, and applies as it is. Delete it first for a new one.")
		}
		for _, text := range policy.Summary {
			line("  %s", text)
		}
		line("")
	}
	for _, s := range p.Servers {
		switch s.Status {
		case protected:
		case alreadyProtected:
			line("Already protected: %s", label(s))
		case unprotected:
			line("Unprotect %s; its policy stays in %s", label(s), s.Policy)
		case leftAlone:
			line("Left alone: %s: %s", label(s), strings.ReplaceAll(s.Reason, "\n", "\n    "))
		}
	}
	for _, f := range p.Files {
		if f.change == nil {
			line("Left alone: %s: %s", f.Path, f.Error)
		}
	}
	for _, note := range p.Notes {
		line("%s", note)
	}
	return out.String()
}
