package logs

import "bytes"

const (
	// maxKey bounds a private-key block. RSA with 16384 bits takes 12.7 KB.
	maxKey = 16 << 10
	// maxKeyGap is how much other text may stand between two lines of a key:
	// headers, line numbers, the JSON around each line.
	maxKeyGap = 320
	keyLine   = 40
)

// keyState follows a private-key block from line to line. Only the base64 in a
// block is masked, so a block that never ends hides nothing else.
type keyState struct {
	// Left and Gap count down maxKey and maxKeyGap. At zero the block is over.
	Left int `json:"left,omitempty"`
	Gap  int `json:"gap,omitempty"`
	// Short is true where a short line would be part of the key, and Body once
	// a full line has been seen.
	Short bool `json:"short,omitempty"`
	Body  bool `json:"body,omitempty"`
}

// scan moves the state over b and reports key material to found, if not nil.
func (k *keyState) scan(b []byte, found func(span)) {
	for i := 0; i < len(b); {
		// Every BEGIN starts afresh, so the state depends on the last one alone.
		next := nextKey(b, i)
		if next < 0 {
			k.body(b, i, found)
			return
		}
		k.body(b[:next], i, found)
		*k = keyState{Left: maxKey, Gap: maxKeyGap, Short: true}
		i = next
	}
}

// nextKey returns the end of the next BEGIN marker, or -1.
func nextKey(b []byte, i int) int {
	for {
		n := bytes.Index(b[i:], []byte("VATE KEY"))
		if n < 0 {
			return -1
		}
		before := b[max(i, i+n-32) : i+n]
		i += n + len("VATE KEY")
		if hasPrefix(b[i:], " BLOCK") {
			i += len(" BLOCK")
		}
		if end := skip(b, i, '-'); end > i && bytes.HasSuffix(before, []byte("PRI")) && bytes.Contains(before, []byte("-BEGIN ")) &&
			!bytes.Contains(before, []byte("-END ")) {
			return min(end, i+5)
		}
	}
}

func (k *keyState) body(b []byte, i int, found func(span)) {
	for i < len(b) && k.Left > 0 {
		end, refill := i+1, false
		switch {
		case hasPrefix(b[i:], "--END "):
			k.Left = 0
		case b[i] == '\\':
			end = skip(b, i, '\\')
			if at(b, end) == 'u' {
				end = runEnd(b[:min(len(b), end+5)], end, alnum)
			} else if class[at(b, end)]&lowerCase != 0 {
				end++
			}
		case class[b[i]]&base64 != 0:
			end = base64End(b, i)
			refill = k.material(b, i, end)
			if refill && found != nil {
				found(span{i, end})
			}
		}
		k.Left -= end - i
		k.Gap -= end - i
		if refill {
			k.Gap = maxKeyGap
		}
		if k.Left <= 0 || k.Gap <= 0 {
			*k = keyState{}
		}
		i = end
	}
}

// base64End reads on through \/, which some JSON encoders write for a slash.
func base64End(b []byte, i int) int {
	for {
		i = runEnd(b, i, base64)
		next := skip(b, i, '\\')
		if next == i || at(b, next) != '/' {
			return i
		}
		i = next
	}
}

// material reports whether the base64 in b[i:end] is a line of the key.
func (k *keyState) material(b []byte, i, end int) bool {
	n, classes := end-i, classesOf(b[i:end])
	if n >= keyLine && classes&upperCase != 0 {
		k.Short, k.Body = true, true
		return true
	}
	if classes == digit || classes == base64Sign { // a line number, a diff's sign
		return false
	}
	c := at(b, end)
	endsLine := c == 0 || c == '\n' || c == '\r' || c == '\\' || c == '"' && at(b, end+1) != ':' ||
		hasPrefix(b[skip(b, end, ' '):], "-----END")
	is := endsLine && n >= 4 && (k.Short && (k.Body || classes&upperCase != 0) || k.Body && b[end-1] == '=')
	k.Short = is && n >= 16
	return is
}
