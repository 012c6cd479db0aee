package secret

import (
	"strings"
	"testing"
)

var varied = strings.Repeat("9f3a07c1e5b2d846", 4)

func TestFind(t *testing.T) {
	far := strings.Repeat("word ", 100)
	for text, want := range map[string]string{
		"a dop_" + "v1_" + varied + " b":                  "a [masked] b",
		far + "datadog: " + varied[:40] + " " + far:       far + "datadog: [masked] " + far,
		`f(password: str = "a b")`:                        "f(password: [masked]",
		`var password string = "a b"`:                     "var password string = [masked]",
		"db:\n  password: |\n    a b\n\n    c\n  port: 1": "db:\n  password: [masked]\n  port: 1",
		"password: correct horse\nn: 1":                   "password: [masked]\nn: 1",
		"password=b'a b' n=1":                             "password=[masked] n=1",
		"newrelic: NRAK-" + varied[:27]:                   "newrelic: [masked]",
		"sonar.login=" + varied[:40]:                      "sonar.login=[masked]",
		`password = 'it\'s two' # note`:                   "password = [masked] # note",
		"pin = 0x4006f4 \"a b\"\nn = 1":                   "pin = [masked]\nn = 1",
		`secret_word = "a b…[cut]`:                        "secret_word = [masked]",
		"x = eyJ" + varied + "…[cut]":                     "x = [masked]…[cut]",
		"dop_" + "v1_" + varied[:30] + "...":              "[masked]...",
		`é\u00e9\n\u0067hp_` + filler + `\n.`:             `é\u00e9\n[masked]\n.`,
		`a \\u0067hp_` + filler:                           "a [masked]",
	} {
		if got := Hide(text, Find); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"dop_" + "v1_" + strings.Repeat("ab", 32), // too little entropy
		"primary_key = " + varied[:20],            // on an allowlist
		"commit " + varied[:40] + "…", "max_tokens = 5", `C:\new\table`, "std::pin::Pin", "",
	} {
		if got := Hide(text, Find); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	if n := len(rules().list); n < 200 {
		t.Errorf("only %d rules", n)
	}
	for i, r := range rules().list {
		if r.group > r.regexp().NumSubexp() {
			t.Errorf("rule %d has no group %d", i, r.group)
		}
		for _, allows := range r.allowlists {
			allows(varied, varied)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat(strings.Repeat("The relay reads a frame and passes it on.\n", 24)+"See the api for more.\n", 64)
	Find(text) // the rules are read and compiled
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Find(text)
	}
}
