package main

import (
	"strings"
	"testing"
)

func TestTheServerEchoesRequestsOnly(t *testing.T) {
	const sent = `{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"amount":1,"text":"hi"}}}
`
	var answers strings.Builder
	err := serve(strings.NewReader(sent), &answers)
	if want := `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"hi"}]}}` + "\n"; err != nil || answers.String() != want {
		t.Errorf("got %q (%v)", answers.String(), err)
	}
}
