package policy

import _ "embed" // for the schema

// FormatSchema is a JSON Schema of policy documents, for editors. [Load] also
// takes some looser spellings, and finds faults that a schema cannot.
//
//go:embed format.schema.json
var FormatSchema string
