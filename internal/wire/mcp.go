package wire

import (
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Revision is a version of MCP. Revisions are dates, so they order as text.
// The empty one is not known yet.
type Revision string

// The revisions at which something that the gateway writes changes.
const (
	Revision20251125 Revision = "2025-11-25"
	Revision20260728 Revision = "2026-07-28"
)

// Revisions lists those that the gateway relays.
var Revisions = []Revision{"2024-11-05", "2025-03-26", "2025-06-18", Revision20251125, Revision20260728}

// Modern reports whether r is stateless: no initialize, and a resultType in every result.
func (r Revision) Modern() bool { return r >= Revision20260728 }

// Settle returns the revision to answer an initialize with.
func (r Revision) Settle() Revision {
	if slices.Contains(Revisions, r) && !r.Modern() {
		return r
	}
	return Revision20251125
}

// Lists names those of whose changes a client can hear, as capabilities do.
var Lists = [...]string{"tools", "prompts", "resources"}

// ListChanged returns the method that announces a change to one of [Lists].
func ListChanged(list string) string { return "notifications/" + list + "/list_changed" }

// Version returns Sluice's, as the go command stamped it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Self is how Sluice introduces itself, as a client or a server.
var Self = sync.OnceValue(func() Value { return Value(`{"name":"sluice"}`).With(Quote(Version()), "version") })

// OwnMeta is the _meta of a stateless request that Sluice makes, with no capabilities.
var OwnMeta = sync.OnceValue(func() Value {
	return Value(nil).With(Quote(string(Revision20260728)), MetaRevision).With(Value("{}"), MetaCapabilities).With(Self(), MetaClient)
})

// Keys of _meta.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
)

// The methods that the gateway tells apart.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	SetLogLevel   = "logging/setLevel"
	ListTools     = "tools/list"
	CallTool      = "tools/call"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	Listen        = "subscriptions/listen"
	Complete      = "completion/complete"
	ListTasks     = "tasks/list"
	GetTask       = "tasks/get"
	TaskResult    = "tasks/result"
	UpdateTask    = "tasks/update"
	CancelTask    = "tasks/cancel"
	Sample        = "sampling/createMessage"

	Initialized     = "notifications/initialized"
	LogMessage      = "notifications/message"
	Progress        = "notifications/progress"
	Cancelled       = "notifications/cancelled"
	Acknowledged    = "notifications/subscriptions/acknowledged"
	ResourceUpdated = "notifications/resources/updated"
	ToolsChanged    = "notifications/tools/list_changed"
	TaskChanged     = "notifications/tasks"
)

var knownMethods = []string{
	CallTool, Initialize, Discover, Ping, SetLogLevel, ListTools, ListPrompts, GetPrompt, ListResources,
	ListTemplates, ReadResource, Subscribe, Unsubscribe, Listen, Complete, ListTasks, GetTask, TaskResult,
	UpdateTask, CancelTask, Sample, Cancelled, Acknowledged, ResourceUpdated, TaskChanged,
}

// IsNotification reports whether MCP sends method without an id.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// IsChangeNotice reports whether method says that a list or a resource has changed, which is no one request's news.
func IsChangeNotice(method string) bool {
	return strings.HasSuffix(method, "/list_changed") || method == ResourceUpdated
}

// NamedRevision returns the revision that a message names in its _meta, as those of the stateless one do.
func (m *Message) NamedRevision() Revision {
	return Revision(m.Params.Peek("_meta", MetaRevision).Text())
}

// IsRequest reports whether method is one that the gateway knows to need an id.
func IsRequest(method string) bool {
	return !IsNotification(method) && slices.Contains(knownMethods, method)
}

// checkMethodName refuses a method that a lenient peer could take for one that the gateway checks.
func checkMethodName(method string) *Error {
	if slices.Contains(knownMethods, method) {
		return nil
	}
	if strings.ContainsFunc(method, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return Errorf(CodeInvalidRequest, "the method holds a space or a control character")
	}
	name := []byte(method)
	for _, known := range knownMethods {
		if EqualFold(name, known) {
			return Errorf(CodeInvalidRequest, "the method %q differs only by case from %q", method, known)
		}
	}
	return nil
}
