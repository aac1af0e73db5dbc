// Command vet type-checks packages and their tests, and runs the checks of go vet on them. It reads only source,
// where go vet would first compile every dependency for the system that GOOS names.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
