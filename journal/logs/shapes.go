package logs

// A shape is a kind of token: a prefix, then at least min characters of body.
type shape struct {
	prefix string
	body   uint8
	min    int
	// ambiguous is set for a prefix that ordinary names hold too. Such a token must
	// start a word, and have a digit or a capital in its body.
	ambiguous bool
}

var shapes = [...]shape{
	{"sk-", wordDash, 20, true},
	{"sk-ant-api", wordDash, 12, false},
	{"sk-ant-oat", wordDash, 12, false},
	{"sk-ant-ort", wordDash, 12, false},
	{"sk-ant-", wordDash, 12, true},
	{"sk-proj-", wordDash, 12, true},
	{"xai-", alnum, 32, true},
	{"gsk_", alnum, 32, true},
	{"pplx-", alnum, 32, false},
	{"hf_", alnum, 30, true},
	{"ghp_", alnum, 20, false},
	{"gho_", alnum, 20, false},
	{"ghu_", alnum, 20, false},
	{"ghs_", alnum, 20, false},
	{"ghr_", alnum, 20, false},
	{"github_pat_", alnum | underscore, 22, true},
	{"glpat-", wordDash, 20, false},
	{"xoxa-", wordDash, 10, false},
	{"xoxb-", wordDash, 10, false},
	{"xoxp-", wordDash, 10, false},
	{"xoxr-", wordDash, 10, false},
	{"xoxs-", wordDash, 10, false},
	{"xapp-", wordDash, 24, true},
	{"AKIA", upperCase | digit, 16, true},
	{"ASIA", upperCase | digit, 16, true},
	{"AIza", wordDash, 30, true},
	{"ya29.", wordDash | dot, 20, false},
	{"GOCSPX-", wordDash, 20, false},
	{"sk_live_", alnum, 16, true},
	{"sk_test_", alnum, 16, true},
	{"rk_live_", alnum, 16, true},
	{"whsec_", alnum, 24, false},
	{"npm_", alnum, 36, true},
	{"pypi-AgE", wordDash, 32, false},
	{"dop_v1_", alnum, 32, false},
	{"dckr_pat_", wordDash, 20, false},
	{"AGE-SECRET-KEY-1", alnum, 32, false},
}

// token masks the token of this shape at i, if it is one.
func (m *masker) token(b []byte, i int, s *shape) {
	body := i + len(s.prefix)
	if s.ambiguous && (i < m.plainUntil || !startsWord(b, i)) {
		return
	}
	end := runEnd(b, body, s.body)
	switch {
	case end-body < s.min:
	case s.ambiguous && classesOf(b[body:end])&(upperCase|digit) == 0:
		m.plainUntil = end - len("github_pat_")
	default:
		m.add(span{i, end})
	}
}

// webToken masks the JSON Web Token at i, if it is one.
func (m *masker) webToken(b []byte, i int) {
	if i < m.noWebTokenUntil || !startsWord(b, i) {
		return
	}
	header := runEnd(b, i, wordDash)
	m.noWebTokenUntil = header
	if header-i < 10 || !hasPrefix(b[header:], ".eyJ") {
		return
	}
	if claims := runEnd(b, header+1, wordDash); at(b, claims) == '.' {
		m.add(span{i, runEnd(b, claims+1, wordDash)})
	}
}

// bearer masks the credential that starts at i, after the word Bearer.
func (m *masker) bearer(b []byte, i int) {
	if end := runEnd(b, i, wordDash|dot|base64Sign); end-i >= 16 && classesOf(b[i:end])&digit != 0 {
		m.add(span{i, end})
	}
}

// urlPassword finds the password of the URL whose authority starts at i. The
// span is empty when there is none.
func urlPassword(b []byte, i int) span {
	colon, sign := 0, 0
	for ; i < len(b) && b[i] != '/' && class[b[i]]&delimiter == 0; i++ {
		if b[i] == ':' && colon == 0 && sign == 0 {
			colon = i
		} else if b[i] == '@' {
			sign = i
		}
	}
	if colon == 0 || sign < colon || b[colon+1] == '$' {
		return span{}
	}
	return span{colon + 1, sign}
}
