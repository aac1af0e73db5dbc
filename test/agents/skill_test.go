package agents

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/test/rig"
)

func TestSkillNamesOnlyWhatExists(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	short, full := r.Want(0, "skill").Stdout, r.Want(0, "skill", "--full").Stdout
	if !strings.HasPrefix(full, short) || strings.Contains(short, "task add") || !strings.Contains(full, "task add") {
		t.Error("--full is not the guide and then flows")
	}
	if problems := rig.Unknown(full, r.Want(0, "contract").Get("flags")); len(problems) > 0 {
		t.Errorf("the guide names %q", problems)
	}
	if problems := rig.Unknown("`delegate colect ID`, `delegate diff ID --wait 3` and `--sandbx`", r.Want(0, "contract").Get("flags")); len(problems) != 3 {
		t.Errorf("of three mistakes, the check found %q", problems)
	}
	fields := r.Want(0, "contract").Get("[result_fields,fields.@values].@flatten.@flatten").Array()
	for _, name := range regexp.MustCompile("`([a-z]+_[a-z_]+)`").FindAllStringSubmatch(short, -1) {
		if !slices.ContainsFunc(fields, func(field gjson.Result) bool { return field.Str == name[1] }) {
			t.Errorf("the guide names the field %s", name[1])
		}
	}
	_, plan, _ := strings.Cut(full, "```yaml\n")
	plan, _, _ = strings.Cut(plan, "```")
	r.Want(0, "flow", "start", r.Write("../plan.yaml", plan), "--dry-run")
}

func TestSkillInstall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Want(0, "skill", "install")
	path := filepath.Join(r.Home, ".claude/skills/delegate/SKILL.md")
	if text := r.Read(path); text != r.Want(0, "skill").Stdout || !strings.HasPrefix(text, "---\nname: delegate\ndescription: ") {
		t.Errorf("SKILL.md is %q", text)
	}
	if kept := r.Want(0, "skill", "install", "--json").Get("kept.#").Int(); kept != 0 {
		t.Errorf("installing twice set %d files aside", kept)
	}
	r.Write("skills/delegate/SKILL.md", "my own notes")
	r.Want(0, "skill", "install", "--dir", "skills")
	if r.Read("skills/delegate/SKILL.md") != r.Read(path) || r.Read("skills/delegate/SKILL.md.old") != "my own notes" {
		t.Error("an edited skill was lost, or not replaced")
	}
	r.Write("skills/delegate/SKILL.md", "newer notes")
	r.Want(0, "skill", "install", "--dir", "skills")
	if r.Read("skills/delegate/SKILL.md.old") != "my own notes" || r.Read("skills/delegate/SKILL.md.old.2") != "newer notes" {
		t.Error("one edit took the place of another")
	}
	r.Want(2, "skill", "install", "--dir", "README.md")
}
