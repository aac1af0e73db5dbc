package proof

import "testing"

func TestRelocate(t *testing.T) {
	for command, want := range map[string]string{
		"cd /app && sh '/app/a.sh'":      "cd /new && sh '/new/a.sh'",
		"P=/app:/app/x make -C/app /app": "P=/new:/new/x make -C/new /new",
		"sh src/app/a.sh /apple /x/app":  "sh src/app/a.sh /apple /x/app",
	} {
		if got := relocate(command, "/app", "/new"); got != want {
			t.Errorf("%s: got %s", command, got)
		}
	}
}
