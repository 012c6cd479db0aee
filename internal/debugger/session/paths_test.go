package session

import (
	"fmt"
	"strings"
	"testing"
)

func TestMappingsAreInferredFromTheTargetsOwnFiles(t *testing.T) {
	local := strings.Fields("/home/me/shop/app/main.py /home/me/shop/app/util.py /home/me/shop/app/__init__.py /home/me/shop/tests/util.py /home/me/shop/json.py")
	for remote, want := range map[string]string{
		"/srv/app/main.py /srv/app/util.py /usr/lib/python3.11/json.py": "{/home/me/shop /srv} true",
		"/code/main.py /code/util.py":                                   "{/home/me/shop/app /code} true",
		"/app/main.py":                                                  "{/home/me/shop /} true",
		`C:\work\app\main.py`:                                           `{/home/me/shop C:\work} true`,
		"/home/me/shop/app/main.py":                                     "{/home/me/shop /home/me/shop} false",
		"/x/__init__.py /v/site-packages/p/util.py <string>":            "{ } false",
	} {
		m, found := infer(strings.Fields(remote), local, "/home/me/shop")
		if got := fmt.Sprint(m, " ", found); got != want {
			t.Errorf("%s gives %s, want %s", remote, got, want)
		}
		s := &Session{mappings: []Mapping{m}}
		if first := strings.Fields(remote)[0]; found && (s.toTarget(local[0]) != first || s.toLocal(first) != local[0] || s.toTarget("/home/me/shop2/a") != "/home/me/shop2/a") {
			t.Errorf("under %v, main.py is at %s", m, s.toTarget(local[0]))
		}
	}
}

func TestAFloodOfOutputIsBounded(t *testing.T) {
	s := &Session{}
	for range 10_000 {
		s.output.add(strings.Repeat("é", 500))
	}
	news, page := s.output.news(reportOutput), s.Output(0, 11)
	if len(s.output.text) > 2*keptOutput || !strings.HasPrefix(news, "[9999000 bytes cut") || s.output.news(reportOutput) != "" {
		t.Errorf("%d bytes are kept, and the report has %.60s", len(s.output.text), news)
	}
	if page.Offset == 0 || page.Text != "ééééé" || page.Next != page.Offset+10 || page.Total != 10_000_000 {
		t.Errorf("the first page is %+v", page)
	}
}

func TestOnlyAnInterpretersOwnNameChoosesItsBackEnd(t *testing.T) {
	for name, want := range map[string]string{
		"python3.11": "debugpy", "#!/usr/bin/env python3 -u": "debugpy", "nodejs": "node", "#!/usr/bin/node": "node", "python_helper": "", "node_exporter": "",
	} {
		if got := interpreted(name); got != want {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestPlainNames(t *testing.T) {
	for name, want := range map[string]bool{
		"main": true, "Shop::~Shop": true, "example.com/my-shop/cart.(*Cart).Add": true, "--n/one": false, "n--/one": false, "f()": false, "f if x": false, "f\n": false,
	} {
		if IsFunction(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}
