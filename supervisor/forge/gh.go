// Package forge talks to GitHub through the user's gh, which brings the login.
// Requests go on gh's stdin, so no text is ever an argument, and they use `gh api`, which is the same in old releases.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/proc"
	"delegate/supervisor/proc/launch"
)

const (
	// callTimeout bounds one call of gh, which has no timeout of its own.
	callTimeout = time.Minute
	// maxReply is more than a page of the longest texts that GitHub takes.
	maxReply = 64 << 20
	// exitLogin is gh's exit code when it has no login.
	exitLogin = 4
)

// gh runs the program in dir, and copies what it prints to out.
func gh(ctx context.Context, dir string, input []byte, out io.Writer, args ...string) error {
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	said := plaintext.Head{Limit: 64 << 10, Drain: true}
	cmd := launch.Command("gh", args...)
	cmd.Dir, cmd.Env = dir, environment()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), out, &said
	code, err := proc.RunGroup(bounded, cmd)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return contracts.Interrupted("stopped while waiting for GitHub")
	case bounded.Err() != nil:
		return contracts.OutOfReach("GitHub did not answer in time; check the connection, and try again")
	case errors.Is(err, exec.ErrNotFound):
		return contracts.Refusef("GitHub is reached through gh, which is not on PATH; install it from https://cli.github.com")
	case err != nil:
		return fmt.Errorf("running gh: %w", err)
	case code != 0:
		return failure(code, said.String())
	}
	return nil
}

// environment leaves out the variables that would colour gh's JSON, or fill its stderr.
func environment() []string {
	kept := git.WithoutRepository(os.Environ(), "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
	return append(kept, "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1")
}

// failure words what gh said. Its exit code tells only a missing login from all the rest.
func failure(code int, stderr string) error {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(stderr, phrase) })
	}
	said := oneLine(strings.TrimPrefix(stderr, "gh: "))
	switch {
	case code == exitLogin || has("HTTP 401"):
		return contracts.Refusef("gh is not logged in to GitHub, or its login has expired; run `gh auth login`")
	case has("not a git repository"):
		return contracts.Refusef("this folder is not in a git repository; run this in a clone of a GitHub repository")
	case has("no git remotes"):
		return contracts.Refusef("this repository has no remote; add one with `git remote add origin URL`")
	case has("none of the git remotes"):
		return contracts.Refusef("no remote of this repository is on a GitHub that gh knows; add one, or run `gh auth login`")
	case has("error connecting", "dial tcp", "connection reset", "HTTP 5", "rate limit"):
		return contracts.Errorf[contracts.OutOfReach]("GitHub cannot be used now (%s); try again later", said)
	}
	return contracts.Refusef("GitHub refused: %s; `gh auth status` shows whose login gh uses", said)
}

// masked is text with no secret of our environment, none of a known shape, and no control character.
func masked(text string) string {
	return logs.OwnRedactor().Log(plaintext.Printable(text))
}

func oneLine(text string) string { return plaintext.OneLine(masked(text), 400) }

// ask is gh for a command that prints JSON. A refusal can have a reply too.
func ask[T any](ctx context.Context, dir string, input []byte, args ...string) (reply T, err error) {
	out := plaintext.Head{Limit: maxReply}
	err = gh(ctx, dir, input, &out, args...)
	unread := json.Unmarshal([]byte(out.String()), &reply)
	if err == nil && unread != nil {
		return reply, fmt.Errorf("gh printed what is not the expected JSON: %w", unread)
	}
	return reply, err
}
