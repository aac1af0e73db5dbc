package wine

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"delegate/journal/plaintext"
	"delegate/test/rig"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// talk starts a command, which is killed when the test ends.
func talk(t *testing.T, cmd *exec.Cmd) (io.WriteCloser, *bufio.Reader) {
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return in, bufio.NewReader(out)
}

func TestTodoAndWatchShowATaskAsPowerShellSavedIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	r.Write(r.Home+`\task.txt`, must(encoder.String("Mend the café\r\nfake: sh seq 100000 >a.txt\r\n")))
	id := r.Want(0, "run", "-H", "claude", "--space", "--json", "--task-file", `~\task.txt`).Get("run_id").Str
	r.Has(r.Want(0, "todo").Stdout, "Mend the café", id[len(id)-6:])
	r.Has(r.Want(0, "watch").Stdout, "Mend the café")

	diff := r.Command("diff", id)
	var said strings.Builder
	diff.Stderr = &said
	out := must(diff.StdoutPipe())
	if err := diff.Start(); err != nil {
		t.Fatal(err)
	}
	must(out.Read(make([]byte, 1)))
	_, _ = out.Close(), diff.Wait()
	if code := diff.ProcessState.ExitCode(); code != 141 || said.Len() > 0 {
		t.Errorf("when its reader leaves, diff exits %d and says %q", code, said.String())
	}
}

func TestMCPFromTheEntryThatIsInstalled(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Has(r.Want(0, "mcp", "install", "codex", "--print").Stdout, "command = "+plaintext.JSONString(rig.Binary()), "LOCALAPPDATA")
	r.Has(r.Want(0, "mcp", "install", "claude", "--print").Stdout, `--scope user delegate "--" "`+rig.Binary()+`" mcp`)
	in, out := talk(t, r.Command("mcp"))
	call := func(method, params string) gjson.Result {
		fmt.Fprintf(in, "\ufeff"+`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\r\n", method, params)
		return gjson.Parse(must(out.ReadString('\n')))
	}
	r.Has(call("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`).Raw, "serverInfo")
	fmt.Fprint(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\r\n")
	started := call("tools/call", `{"name":"start","arguments":{"harness":"claude","space":true,"cwd":`+plaintext.JSONString(r.Repo)+
		`,"task":"fake: sh echo hi >a.txt"}}`)
	id := started.Get("result.structuredContent.run_id").Str
	r.Has(started.Raw, "claude-")
	r.Collect(id)
	call("tools/call", `{"name":"apply","arguments":{"id":"`+id+`"}}`)
	r.Has(r.Read("a.txt"), "hi")
}

func TestThePageIsOpenedAndKeepsToPlans(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Want(0, "run", "-H", "claude", "--space", "-t", "Show me\nfake: sh echo hi >a.txt")
	browser := r.Write(r.Home+`\browser.cmd`, `@echo %*>"%~dp0opened"`+"\r\n")
	_, out := talk(t, r.With("BROWSER="+browser).Command("ui", "--port", "0"))
	printed := must(out.ReadString('\n'))
	if strings.Contains(printed, "without its page") {
		t.Skip("it needs `make page` first")
	}
	origin, _, _ := strings.Cut(printed, "/?")
	r.UntilFile(r.Home + `\opened`)
	r.Until("the browser has its address", func() bool { return strings.HasSuffix(r.Read(r.Home+`\opened`), "\n") })
	client := &http.Client{Jar: must(cookiejar.New(nil))}
	send := func(req *http.Request) (fragment, text string) {
		reply, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		return reply.Request.URL.Fragment, reply.Status + " " + reply.Header.Get("Content-Type") + " " + string(must(io.ReadAll(reply.Body)))
	}
	get := func(url string) (fragment, text string) {
		return send(must(http.NewRequest(http.MethodGet, url, nil)))
	}
	_, refused := get(origin)
	r.Has(refused, "401")
	entered, page := get(strings.Trim(r.Read(r.Home+`\opened`), "\"\r\n"))
	_, script, _ := strings.Cut(page, `src="`)
	script, _, _ = strings.Cut(script, `"`)
	_, asset := get(origin + script)
	r.Has(asset[:50], "200 OK text/javascript")

	post := func(route string, in map[string]string) string {
		in["repo"] = r.Repo
		req := must(http.NewRequest(http.MethodPost, origin+"/api/"+route, strings.NewReader(string(must(json.Marshal(in))))))
		req.Header.Set("Origin", origin)
		req.Header.Set("X-Delegate-Key", strings.TrimPrefix(entered, "key="))
		_, text := send(req)
		return text
	}
	plan := "tasks: {a: {prompt: Do it}}\n"
	saved := post("save_plan", map[string]string{"path": `plans\a.yaml`, "text": plan})
	r.Has(saved, "200 OK", `"plans/a.yaml"`)
	version := gjson.Get(saved[strings.Index(saved, "{"):], "version").Str
	r.Has(post("save_plan", map[string]string{"path": "plans/a.yaml", "text": plan + "# more\n", "version": version}), "200 OK")
	r.Has(r.Read("plans/a.yaml"), "# more")
	r.Has(post("plans", map[string]string{}), `"plans/a.yaml"`)
	for _, name := range []string{
		`.git\a.yaml`, `.git.\a.yaml`, `GIT~1/a.yaml`, `..\a.yaml`, `\a.yaml`, `C:a.yaml`, `README.md:a.yaml`, `NUL.yaml`, `.Delegate.yaml`,
	} {
		r.Has(post("save_plan", map[string]string{"path": name, "text": plan})+name, "422")
	}
}
