package contracts

// Overlay settles the two flags that are another's opposite: --bypass of
// --sandbox, and --no-verify of --verify.
func (r *Request) Overlay(bypass *bool, noVerify bool) error {
	switch {
	case bypass != nil && r.Sandbox != nil && *bypass == *r.Sandbox:
		return Refusef("--bypass and --sandbox contradict each other; drop one")
	case noVerify && len(r.Verify) > 0:
		return Refusef("--verify and --no-verify contradict each other; drop one")
	}
	if bypass != nil {
		r.Sandbox = new(!*bypass)
	}
	if noVerify {
		r.Verify = []string{}
	}
	return nil
}
