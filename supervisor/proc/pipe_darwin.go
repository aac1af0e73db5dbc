package proc

import (
	"errors"
	"os"
)

func splice(_, _ *os.File, _ int) (int, error) { return 0, errors.ErrUnsupported }
