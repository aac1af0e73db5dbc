// Command fakecli is a scripted stand-in for an agent CLI. It calls no model. It
// speaks Codex's stream when its first argument is "exec", the Agent Client Protocol
// when it is "acp" or "--acp" (see acp.go), and else Claude Code's stream.
//
// Each line of the prompt that begins with "fake:" is a directive, except in the
// task and the findings that a reviewer is shown. These act at once, in order:
//
//	sh CMD        run a shell command, reported as a tool call; if it fails, so does the run
//	eval CMD      the same, and each line of its stdout is a further directive
//	raw LINE      print LINE on stdout as it is
//	stderr TEXT   print TEXT on stderr
//	flood BYTES   print about that many bytes of events
//	await FILE    wait until FILE exists
//	ask KIND      over ACP, ask permission for a tool of that kind, and say the reply
//	hang          wait for ever
//	fail MESSAGE  end the stream with an error, and exit 1
//
// These shape the ending, wherever they stand:
//
//	say TEXT      add a line to the answer; the last one is also the summary
//	status X      the result block's status (successful)
//	files TEXT    the result block's files_changed (none)
//	lesson TEXT   add a lesson to the result block
//	output JSON   the typed output ({"passed": true} if the prompt asks for one; "none" gives none)
//	stop REASON   over ACP, the stop reason (end_turn)
//	noblock       leave out the result block
//	noterminal    leave out the terminal event
//	tokens N      N fresh input tokens and N/10 output tokens (100)
//	cost USD      the cost, which only Claude Code reports (0.01)
//	linger        wait for ever after the terminal event
//	exit N        the exit code (0)
//
// The session's first event is printed before the first directive, unless that
// is "nostart". In say, raw and stderr, \n is a line break and \e an escape.
// $FAKE_ARGS holds the CLI's arguments and $FAKE_PROMPT (up to 64 KiB) its prompt,
// for sh and eval.
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const version = "0.0.0 (scripted stand-in, not a real agent)"

// agent is the ending that the directives have asked for so far.
type agent struct {
	stream                      stream
	prompt                      string
	said, lessons               []string
	status, files, output       string
	noBlock, noTerminal, linger bool
	tokens, exit                int
	cost                        float64
}

func main() {
	args := os.Args[1:]
	switch {
	case slices.Contains(args, "--version"):
		fmt.Println(version)
		return
	case slices.Equal(args, []string{"auth", "status"}), slices.Equal(args, []string{"login", "status"}):
		fmt.Println(`{"loggedIn": true}`)
		return
	}
	out, prompt := readPrompt(args)
	a := &agent{stream: out, prompt: prompt, status: "successful", files: "none", tokens: 100, cost: 0.01}
	if strings.Contains(prompt, "<<<DELEGATION_OUTPUT>>>") {
		a.output = `{"passed": true}`
		if strings.Contains(a.prompt, `"required":["findings"]`) {
			a.output = `{"findings": []}`
		}
	}
	var script []string
	quoted := false
	for line := range strings.Lines(prompt) {
		quoted = strings.HasPrefix(line, "The task that ") || strings.HasPrefix(line, "The findings of the last") || quoted && line != "```\n"
		if directive, ok := strings.CutPrefix(strings.TrimSpace(line), "fake:"); ok && !quoted {
			script = append(script, strings.TrimSpace(directive))
		}
	}
	if len(script) == 0 || script[0] != "nostart" {
		a.stream.begin()
	}
	for _, directive := range script {
		a.follow(directive)
	}
	a.finish()
}

func readPrompt(args []string) (stream, string) {
	if len(args) > 0 && strings.TrimPrefix(args[0], "--") == "acp" {
		return newACP(args)
	}
	return newStream(args), string(must(io.ReadAll(os.Stdin)))
}

func (a *agent) follow(directive string) {
	verb, arg, _ := strings.Cut(directive, " ")
	text := strings.NewReplacer(`\n`, "\n", `\e`, "\x1b").Replace(arg)
	switch verb {
	case "", "nostart":
	case "sh":
		a.shell(arg)
	case "eval":
		for line := range strings.Lines(a.shell(arg)) {
			a.follow(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "fake:")))
		}
	case "raw":
		fmt.Println(text)
	case "stderr":
		fmt.Fprintln(os.Stderr, text)
	case "flood":
		filler := strings.Repeat("filler ", 128)
		for left := must(strconv.Atoi(arg)); left > 0; {
			left -= a.stream.message(filler)
		}
	case "await":
		for _, err := os.Stat(arg); err != nil; _, err = os.Stat(arg) {
			time.Sleep(10 * time.Millisecond)
		}
	case "ask":
		a.said = append(a.said, a.stream.(*acp).ask(arg))
	case "stop":
		a.stream.(*acp).stop = arg
	case "hang":
		hang()
	case "fail":
		a.fail(arg)
	case "say":
		a.said = append(a.said, text)
	case "status":
		a.status = arg
	case "files":
		a.files = arg
	case "lesson":
		a.lessons = append(a.lessons, "\nlesson: "+text)
	case "output":
		a.output = arg
	case "noblock":
		a.noBlock = true
	case "noterminal":
		a.noTerminal = true
	case "linger":
		a.linger = true
	case "tokens":
		a.tokens = must(strconv.Atoi(arg))
	case "cost":
		a.cost = must(strconv.ParseFloat(arg, 64))
	case "exit":
		a.exit = must(strconv.Atoi(arg))
	default:
		a.fail("fakecli has no directive " + strconv.Quote(verb))
	}
}

func (a *agent) shell(command string) string {
	a.stream.call(command)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(shell, "-c", command)
	cmd.Env = append(os.Environ(), "FAKE_ARGS="+strings.Join(os.Args[1:], " "), "FAKE_PROMPT="+a.prompt[:min(len(a.prompt), 64<<10)])
	// A command left in the background keeps the pipes open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 200*time.Millisecond
	err := cmd.Run()
	ok := cmd.ProcessState != nil && cmd.ProcessState.Success()
	a.stream.returned(command, stdout.String()+stderr.String(), ok)
	if !ok {
		a.fail(fmt.Sprintf("the scripted command ended with %v: %s", err, stderr.String()))
	}
	return stdout.String()
}

func (a *agent) fail(message string) {
	a.stream.failed(message)
	os.Exit(1)
}

func (a *agent) finish() {
	if len(a.said) == 0 {
		a.said = []string{"The scripted stand-in is done."}
	}
	answer := strings.Join(a.said, "\n")
	if a.output != "" && a.output != "none" {
		answer += "\n\n<<<DELEGATION_OUTPUT>>>\n" + a.output + "\n<<<END_DELEGATION_OUTPUT>>>"
	}
	if !a.noBlock {
		answer += fmt.Sprintf("\n\n<<<DELEGATION_RESULT>>>\nstatus: %s\nsummary: %s\nfiles_changed: %s\n<<<END_DELEGATION_RESULT>>>",
			a.status, a.said[len(a.said)-1], a.files+strings.Join(a.lessons, ""))
	}
	a.stream.message(answer)
	if !a.noTerminal {
		a.stream.completed(answer, a.tokens, a.cost)
	}
	if a.linger {
		hang()
	}
	os.Exit(a.exit)
}

func hang() {
	for {
		time.Sleep(time.Hour)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, "fakecli:", err)
		os.Exit(70)
	}
	return v
}
