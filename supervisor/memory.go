package supervisor

import (
	"delegate/contracts/printed"
	"delegate/supervisor/memory"
)

// Memory is what earlier work under one name has learnt.
type Memory = memory.Memory

// OpenMemory finds one of this repository's memories. It creates nothing.
func OpenMemory(name string) (Memory, error) { return memory.Open(".", name) }

// Memories lists them.
func Memories() ([]printed.ListedMemory, error) { return memory.List(".") }
