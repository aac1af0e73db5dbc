// Package route has what the page may ask for: a name, a JSON document in, and one out.
package route

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"

	"delegate/contracts"
)

// Route is served at POST /api/Name.
type Route struct {
	Name string
	// In and Out are the types of its documents, from which the page's types are made.
	In, Out reflect.Type
	// Changes is true if it does more than read. It then goes on to its end even if the page is closed.
	Changes bool
	Call    func(ctx context.Context, body []byte) ([]byte, error)
}

// Nothing is the document of a route that takes or gives none.
type Nothing struct{}

// Read makes a route that changes nothing.
func Read[In, Out any](name string, do func(context.Context, In) (Out, error)) Route {
	call := func(ctx context.Context, body []byte) ([]byte, error) {
		var in In
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			return nil, contracts.Refusef("the request for %s cannot be read (%v); reload the page", name, err)
		}
		out, err := do(ctx, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
	return Route{Name: name, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), Call: call}
}

// Change makes a route that acts.
func Change[In, Out any](name string, do func(context.Context, In) (Out, error)) Route {
	r := Read(name, do)
	r.Changes = true
	return r
}

// Failure is the document of a request that failed. ExitCode is what a command would have ended with.
type Failure struct {
	Error    string `json:"error"`
	ExitCode int    `json:"exit_code"`
}
