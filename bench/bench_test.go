package main

import (
	"strings"
	"testing"
)

func TestTheServerEchoesRequestsOnly(t *testing.T) {
	var sent, answers strings.Builder
	sent.WriteString(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n")
	if err := (&client{out: &sent}).send(1, smallText); err != nil {
		t.Fatal(err)
	}
	err := serve(strings.NewReader(sent.String()), &answers)
	want := `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"` + smallText + `"}]}}` + "\n"
	if err != nil || answers.String() != want {
		t.Errorf("got %q (%v)", answers.String(), err)
	}
}
