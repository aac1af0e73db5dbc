package options

import (
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal/plaintext"
	"delegate/status/glob"
	"delegate/supervisor/proc/launch"
)

// Check judges every option that flags have given.
func Check(r *contracts.Request) error {
	for _, o := range All() {
		if err := o.Check(r, "--"+o.Flag()); err != nil {
			return err
		}
	}
	return nil
}

// Check judges the option's value in r. name is what the user called it.
func (o *Option) Check(r *contracts.Request, name string) error {
	if o.Kind == Time && o.given(r) {
		seconds := o.field(r).Elem().Float()
		valid := seconds > 0 && seconds <= contracts.MaxSeconds || seconds == 0 && o.ZeroIsOff
		if !valid {
			return contracts.Refusef("%s is %v; give a time above 0, such as 90s, 30m or 2h", name, seconds)
		}
	}
	if o.checkList != nil {
		return o.checkList(name, o.texts(r))
	}
	if o.check == nil {
		return nil
	}
	for _, text := range o.texts(r) {
		if err := o.check(name, text); err != nil {
			return err
		}
	}
	return nil
}

// CheckPortable refuses text that JSON would alter on its way to another host.
// A task's text is mended instead, there as here.
func CheckPortable(r contracts.Request) error {
	r.Task = nil
	for _, o := range All() {
		for _, text := range o.texts(&r) {
			if !utf8.ValidString(text) {
				return contracts.Refusef("%q is not UTF-8, so it cannot travel to another host; give plain text", plaintext.Cut(text, 60))
			}
		}
	}
	return nil
}

func checkText(name, text string) error {
	if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		return contracts.Refusef("%s %q holds NUL or is not UTF-8; give plain text", name, plaintext.Cut(text, 60))
	}
	return nil
}

func checkName(name, text string) error {
	if strings.HasPrefix(strings.TrimSpace(text), "-") {
		return contracts.Refusef("%s takes a name, not a flag; pass other flags with --harness-arg", name)
	}
	return checkText(name, text)
}

// CheckMemory refuses what cannot name a memory, which is a folder.
func CheckMemory(name, text string) error {
	if slices.Contains([]string{"true", "false", "on", "off"}, text) {
		return contracts.Refusef("%s is %s, but a memory has a name, such as main; an empty one turns it off", name, text)
	}
	if len(text) > 64 || !plaintext.Alphanumeric(text, "._-") || !plaintext.Alphanumeric(text[:1], "") || text != strings.ToLower(text) {
		return contracts.Refusef("%s is %q; give up to 64 lower-case letters, digits, dots, dashes and underscores, "+
			"with a letter or a digit first", name, plaintext.Cut(text, 70))
	}
	return nil
}

func checkMemoryOrNone(name, text string) error {
	if text == "" {
		return nil
	}
	return CheckMemory(name, text)
}

func checkVariable(name, text string) error {
	if text == "" || strings.ContainsAny(text, "=, \x00") {
		// What follows an = may be a secret.
		variable, _, _ := strings.Cut(text, "=")
		return contracts.Refusef("%s takes one variable's name, with no value (near %q); repeat it for more",
			name, plaintext.Cut(variable, 60))
	}
	return nil
}

// checkFolder keeps an unset variable in a script from meaning the current directory.
func checkFolder(name, text string) error {
	if text == "" {
		return contracts.Refusef("%s is empty; name an existing directory", name)
	}
	return nil
}

func checkScript(name, text string) error {
	if len(text) > launch.MaxScriptBytes {
		return contracts.Refusef("the command of %s is over the limit of 64 KiB; put it in a script, and name that", name)
	}
	return checkText(name, text)
}

func checkShell(name, text string) error {
	if text != "" && !slices.Contains(launch.Shells, text) {
		return contracts.Refusef("%s is %q; give one of %s", name, plaintext.Cut(text, 60), strings.Join(launch.Shells, ", "))
	}
	return nil
}

func checkCheck(name, text string) error {
	if strings.TrimSpace(text) == "" {
		return contracts.Refusef("%s is empty, and an empty command would pass without checking anything; give a command", name)
	}
	return checkScript(name, text)
}

func checkGlobs(name string, globs []string) error {
	if err := glob.CheckAnywhere(globs); err != nil {
		return contracts.Refusef("%s: %v", name, err)
	}
	return checkText(name, strings.Join(globs, " "))
}

// CheckHosts judges the value of --on, which may have several.
func CheckHosts(on string) error {
	hosts := host.Split(on)
	for i, name := range hosts {
		if err := CheckHost(name); err != nil {
			return err
		} else if slices.Contains(hosts[:i], name) {
			return contracts.Refusef("the host %s is given twice; give it once, and set its `limit` under `hosts` in the config", name)
		}
	}
	return nil
}

// CheckHost refuses what ssh could take for an option, or hand to a ProxyCommand's shell.
func CheckHost(host string) error {
	_, name, _ := strings.Cut(host, "@")
	if strings.HasPrefix(host, "-") || strings.HasPrefix(name, "-") {
		return contracts.Refusef("the host %q starts with -, as an option of ssh does; name a host, "+
			"and put options in ~/.ssh/config or DELEGATE_SSH",
			plaintext.Cut(host, 80))
	}
	if len(host) > 255 || !plaintext.Alphanumeric(host, "._-@:/[]%+") {
		return contracts.Refusef("%q is not a host; give a name from ~/.ssh/config, user@host, or ssh://user@host:port",
			plaintext.Cut(host, 80))
	}
	return nil
}
