package logs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"delegate/journal/plaintext"
)

// Tokens are put together here so that no scanner takes this file for a leak.
const (
	github    = "ghp_" + "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
	anthropic = "sk-ant-" + "api03-A1b2C3d4E5f6_G7h8-I9j0K1l2M3n4"
	aws       = "AKIA" + "A1B2C3D4E5F6G7H8"
	jwt       = "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
	begin     = "-----BEGIN RSA " + "PRIVATE KEY-----"
	end       = "-----END RSA PRIVATE KEY-----"
	keyRow    = "MIIEowIBAAKCAQEA0m59l2u9iDnMbrXH/qkOrn2dVQ3vfBJqcDuFUK03d+1PZGbV"
	key       = begin + "\n" + keyRow + "\n" + keyRow + "\nq8Zw==\n" + end
	maskedKey = begin + "\n#\n#\n#\n" + end
	plain     = "correct-horse-9"
	awkward   = `p"a\ss/<wörd>😀`
	twoLines  = "first-line-1\nsecond-line-2"
)

func testSecrets() []string {
	return []string{plain, awkward, twoLines, "1234567890", "nightly-9", `k":"v1234`, "abc123"}
}

func TestMasking(t *testing.T) {
	r := NewRedactor(testSecrets())
	// # stands for the mask. An empty want means unchanged.
	for _, c := range []struct {
		in, want string
		logOnly  bool
	}{
		{in: "a " + github + ", " + anthropic + "\n" + aws + " " + jwt + ".", want: "a #, #\n# #."},
		{in: "\x1b[31m" + aws + "\x1b[0m x%3D" + aws, want: "\x1b[31m#\x1b[0m x%3D#"},
		{in: "x" + plain + plain + "y " + awkward, want: "x#y #"},
		{in: `p\"a\\ss\/<w\u00f6rd>\ud83d\ude00`, want: "#"},
		{in: "only second-line-2 here", want: "only # here"},
		{in: key + "\n" + keyRow, want: maskedKey + "\n" + keyRow},
		{in: begin + "\nProc-Type: 4,ENCRYPTED\n\n" + keyRow + "\n", want: begin + "\nProc-Type: 4,ENCRYPTED\n\n#\n"},
		{in: "1→" + begin + "\n2→" + keyRow + "\n3→q8Zw\n", want: "1→" + begin + "\n2→#\n3→#\n"},
		{in: begin + "\nafter\n" + strings.Repeat("the log goes on\n", 30) + keyRow},
		{in: `if s == "` + begin + `" { return parsePrivateKey(s) }`},
		{in: "-----BEGIN PUBLIC KEY-----\n" + keyRow},
		{in: "task-0123456789abcdef0123456789 sk-some-long-css-class-name npm_config_registry"},

		{in: "export DB_PASSWORD=hunter2 A=b", want: "export DB_PASSWORD=# A=b", logOnly: true},
		{in: `STRIPE_KEY="a b\"c" secret = 'x y'`, want: `STRIPE_KEY="#" secret = '#'`, logOnly: true},
		{in: `{"apiKey": "abcdef", "n": 1}`, want: `{"apiKey": "#", "n": 1}`, logOnly: true},
		{in: "GET /?access_token=abcd&page=2", want: "GET /?access_token=#&page=2", logOnly: true},
		{in: "password: s3cr3tpw\naws_secret_access_key = ab/12cd", want: "password: #\naws_secret_access_key = #", logOnly: true},
		{in: "Authorization: Basic dXNlcjpwYXNzd29yZA==", want: "Authorization: Basic #", logOnly: true},
		{in: "use Bearer 0a1b2c3d4e5f6a7b8c", want: "use Bearer #", logOnly: true},
		{in: "psql --password s3cr3tpw postgres://me:p@ss@db:5432/x", want: "psql --password # postgres://me:#@db:5432/x", logOnly: true},
		{in: `{"input_tokens":12,"token":4096,"apiKeySource":"user","key":"name","author":"me"}`},
		{in: "MAX_TOKENS=4096 token=4096 TOKEN_FILE=/a/b PWD=/home/me API_KEY=$API_KEY AUTH=true http://host:80/a@b"},
		{in: "token := next(); if token == other { password: string }; the token expired1"},
	} {
		want := strings.ReplaceAll(c.want, "#", Mask)
		if want == "" {
			want = c.in
		}
		// Each case must also hold inside a JSON string, and inside JSON within that.
		for in, wantLog, depth := c.in, want, 0; depth < 3; in, wantLog, depth = plaintext.JSONString(in), plaintext.JSONString(wantLog), depth+1 {
			if got := r.Log(in); got != wantLog {
				t.Errorf("Log(%s)\n got %s\nwant %s", in, got, wantLog)
			}
		}
		if c.logOnly {
			want = c.in
		}
		if got := r.Answer(c.in); got != want {
			t.Errorf("Answer(%s)\n got %s\nwant %s", c.in, got, want)
		}
	}
}

func TestACutSecretIsMasked(t *testing.T) {
	r := NewRedactor(testSecrets())
	for _, c := range []struct {
		before, secret string
		// shortest is the length from which a cut one can be told from other text.
		shortest int
	}{
		{"curl -u ", plain, 3}, {"key ", github, 5}, {"key ", anthropic, 4}, {"key ", aws, 5}, {"key ", jwt, 4},
		{"use Bearer ", "0a1b2c3d4e5f6a7b8c", 1}, {"psql postgres://me:", "s3cr3tpw", 1},
	} {
		for n := c.shortest; n <= len(c.secret); n++ {
			in := c.before + c.secret[:n] + "…"
			if got := r.Phrase(in); got != c.before+Mask+"…" {
				t.Errorf("Phrase(%s) = %s", in, got)
			}
		}
	}
	for _, in := range []string{"…", "editing docs/task-li…", "see http://host:80/pa…", "Asia…", "the token…", "correct", "sk-learn is…"} {
		if got := r.Phrase(in); got != in {
			t.Errorf("Phrase(%s) = %s", in, got)
		}
	}
}

func TestEveryShapeIsMasked(t *testing.T) {
	r := NewRedactor(nil)
	for _, s := range shapes {
		if got := r.Answer("<" + s.prefix + strings.Repeat("A1", 24) + ">"); got != "<"+Mask+">" {
			t.Errorf("%s: got %s", s.prefix, got)
		}
	}
}

func TestMaskedJSONStaysValid(t *testing.T) {
	r := NewRedactor(testSecrets())
	for in, want := range map[string]string{
		`{"n":-1234567890.5,"s":"1234567890"}`: `{"n":"#","s":"#"}`,
		`{"a":"x\nightly-9"}`:                  `{"a":"x#"}`,
		`{"k":"v1234"}`:                        `{"#":"#"}`,
		`["\u0abc123"]`:                        `["#"]`,
		`{"a":"TOKEN=","b":"c"}`:               `{"a":"TOKEN=","b":"c"}`,
		`{"a":"TOKEN=\"open","b":"c"}`:         `{"a":"TOKEN=\"#","b":"c"}`,
		`{"a":"TOKEN='open","b":"it's"}`:       `{"a":"TOKEN='#","b":"it's"}`,
		plaintext.JSONString(twoLines):         `"#"`,
	} {
		if got := r.Log(in); got != strings.ReplaceAll(want, "#", Mask) {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	for pair, want := range map[string][]string{
		"ANTHROPIC_API_KEY=abc123def": {"abc123def"}, "PGPASSWORD=hunter2 ": {"hunter2"}, "npm_config__authToken=abc123def": {"abc123def"},
		"AWS_SECRET_ACCESS_KEY=/Ab3dEf6hIj9LmN2pQ": {"/Ab3dEf6hIj9LmN2pQ"}, "DEPLOY_KEY=" + twoLines: {twoLines},
		"DATABASE_URL=postgres://me:p%40ss-w0rd@db/x": {"p%40ss-w0rd", "p@ss-w0rd"},
		"AUTH=Bearer abc123def":                       {"Bearer abc123def", "abc123def"},

		"SSH_AUTH_SOCK=/tmp/ssh-XXab12/agent.1": nil, "PWD=/home/me/project": nil, "OLDPWD=/home/me": nil, "SSH_KEY=~/.ssh/id": nil,
		"GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json": nil, "USE_AUTH=true": nil, "MAX_THINKING_TOKENS=31999000": nil,
		"TOKEN_LIMIT=10000000000": nil, "GIT_AUTHOR_NAME=Some Body": nil, "POSTGRES_PASSWORD=postgres": nil, "API_KEY=": nil,
		"GIT_CONFIG_KEY_0=user.name": nil, "TOKEN_URL=https://example.invalid/t": nil, "KEYBOARD=us-intl1": nil, "broken": nil,
	} {
		if got := Secrets([]string{pair}); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", pair, got, want)
		}
	}
}

func TestFingerprintsFindTheSecretsAgain(t *testing.T) {
	stored, err := json.Marshal(Fingerprint(testSecrets()))
	if again, _ := json.Marshal(Fingerprint(testSecrets())); err != nil || string(again) == string(stored) || strings.Contains(string(stored), plain) {
		t.Fatalf("not salted, or holds a value: %s, %v", stored, err)
	}
	var f Fingerprints
	if err := json.Unmarshal(stored, &f); err != nil {
		t.Fatal(err)
	}
	// The padding moves the secrets across the seam between two reads.
	for pad := 256<<10 - 120; pad < 256<<10+200; pad += 11 {
		raw := strings.Repeat(".", pad) + plaintext.JSONString(plaintext.JSONString(awkward)) + "\n" + plain + "\nsecond-line-2 abc123"
		found, err := f.Find(iotest.HalfReader(strings.NewReader(raw)))
		if want := []string{awkward, plain, "second-line-2", "abc123"}; err != nil || !slices.Equal(found, want) {
			t.Fatalf("at %d: got %q, %v", pad, found, err)
		}
	}
	if _, err := f.Find(iotest.ErrReader(iotest.ErrTimeout)); err == nil {
		t.Error("a read error was lost")
	}
	f.Prints[0].Length = -1
	if _, err := f.Find(strings.NewReader("")); err == nil {
		t.Error("damage went unnoticed")
	}
}

func FuzzRedactor(f *testing.F) {
	for _, seed := range []string{key, jwt, `{"token":"a\"b","n":[1234567890,"\u0abc123"]}`, "a://b:c@d --password x1y2z3 Bearer " + github, awkward} {
		f.Add(seed)
	}
	r := NewRedactor(testSecrets())
	f.Fuzz(func(t *testing.T, s string) {
		for _, in := range []string{s, plaintext.JSONString(s), `{"a":` + plaintext.JSONString(plaintext.JSONString(s)) + "}"} {
			if got := r.Log(in); !strings.Contains(in, "\n") && isJSON([]byte(in)) && !json.Valid([]byte(got)) {
				t.Fatalf("%s became %s", in, got)
			} else if strings.Count(got, "\n") != strings.Count(in, "\n") {
				t.Fatalf("%q became %q", in, got)
			}
		}
		in := s + plain + s + " " + aws + " " + s
		for _, got := range []string{r.Log(in), r.Answer(in), r.Log(plaintext.JSONString(in))} {
			if strings.Contains(got, plain) || strings.Contains(got, " "+aws+" ") {
				t.Fatalf("%q became %q", in, got)
			}
		}
	})
}
