package proc

// Shell returns c as it runs a user's own shell command.
func (c Command) Shell(script string) Command {
	c.Path, c.Argv = "/bin/sh", []string{"sh", "-c", "--", script}
	return c
}
