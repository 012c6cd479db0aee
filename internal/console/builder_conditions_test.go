package console

import "testing"

func TestAValueReadsAsTyped(t *testing.T) {
	for typed, want := range map[[3]string]string{
		{"within", "", "/a, /b,/c"}: `["/a","/b","/c"]`, {"within", "", "/reports, old"}: `"/reports, old"`,
		{"in", "number", "1, 2"}: `[1,2]`, {"eq", "string", "007"}: `"007"`, {"eq", "", "7"}: `7`, {"eq", "boolean", "True"}: `true`,
		{"in", "number", "1,000"}: "", {"gt", "", "5 kB"}: "",
	} {
		if c, err := conditionOf("args.x", typed[0], typed[1], typed[2]); (err != nil) != (want == "") || err == nil && string(c.Value) != want {
			t.Errorf("%q gives %s (%v), want %s", typed, c.Value, err, want)
		}
	}
}
